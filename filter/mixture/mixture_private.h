/* Internal: the mixture engine, a Gaussian sum filter (Alspach and Sorenson 1972). Its belief has three
 * parts, whose weights add to 1:
 *
 *   anywhere   one number: the robot could be anywhere. When the ranges raise it, it seeds a ring.
 *   search     up to thousands of hypotheses over the pose alone. When few are left they join the tracks.
 *   tracks     a handful over the pose, the calibration's errors, the correlated noise and the map.
 */
#ifndef RCAL_FILTER_MIXTURE_MIXTURE_PRIVATE_H
#define RCAL_FILTER_MIXTURE_MIXTURE_PRIVATE_H

#include "filter/mixture/update_private.h"

typedef struct {
    size_t misses; /* its latest ranges that were all misses: likelier from anywhere than from the belief */
    bool in_burst; /* its latest range was wild */
    size_t place;  /* of an unsurveyed beacon in the tracks; 0 until it first joins them */
    bool mapped;   /* it is in the tracks now */
} rcal_site_record;

typedef struct {
    double anywhere;
    double wild_rate; /* the running share of wild ranges */
    size_t misses;    /* the latest ranges, of any beacon, that were all misses */
} rcal_mixture_tally;

typedef struct {
    const rcal_setup *setup;
    rcal_noise_sum noise;
    size_t offsets, colours; /* where each begins in a track; 0 when tracks have none */
    rcal_mixture_tally tally;
    rcal_bank search, tracks;
    rcal_bank *surveys; /* one for each unsurveyed beacon; empty unless it is being found */
    rcal_site_record *records;
    double *scratch;
    rcal_blob *blobs;
} rcal_mixture;

/* The weight that is not "anywhere". */
static inline double rcal_mixture_placed(const rcal_mixture *mixture) {
    return rcal_bank_mass(&mixture->tracks) + rcal_bank_mass(&mixture->search);
}

/* The beacon as the tracks see it, and as a bank does that has no states for it. */
rcal_target rcal_mixture_track_target(const rcal_mixture *mixture, size_t site);
rcal_target rcal_mixture_plain_target(const rcal_mixture *mixture, size_t site);

/* The engine's calls that change the belief... */
void rcal_mixture_reset(void *engine, const rcal_start *start, rcal_random random);
void rcal_mixture_predict(void *engine, const rcal_motion *motion);
void rcal_mixture_update(void *engine, const rcal_observation *observation);

/* ...and those that read it. */
void rcal_mixture_moments(void *engine, const rcal_view *view, rcal_moments *moments);
size_t rcal_mixture_belief(void *engine, const rcal_view *view, rcal_blob *blobs);
size_t rcal_mixture_site_belief(void *engine, size_t site, rcal_blob *blobs);
size_t rcal_mixture_forecast(void *engine, size_t site, const rcal_view *tag, rcal_forecast *forecasts);

#endif
