/* Internal: the mixture engine, a Gaussian sum filter (Alspach and Sorenson 1972). Its belief has three
 * parts, whose weights add to 1:
 *
 *   uniform   one number: the robot could be anywhere. When the measurements raise it, it seeds a search.
 *   search    up to `particles` hypotheses over the motion's core. When few are left they join the tracks.
 *   tracks    a handful over the motion, the calibration's errors, multipath, blockages and the map. */
#pragma once

#include "filter/mixture/update.h"

typedef struct {
    size_t misses; /* its latest measurements that were all likelier from the uniform component */
    size_t search; /* the number of the last search that heard it */
    size_t place;  /* of an unsurveyed beacon in the tracks; 0 until it first joins them */
    double drift;  /* the running mean of its innovations, in sds */
    double miss;   /* m; the running median of their size, or 0 until it is heard */
    bool mapped;   /* it is in the tracks */
    bool in_burst; /* its latest measurement was wild */
} rcal_beacon_record;

/* See departure.c. */
typedef struct {
    double alarm;      /* the evidence so far that innovations are correlated */
    double variant;    /* that won the last trial */
    size_t variants;   /* tried so far */
    size_t trial;      /* measurements left in this one */
    size_t calm;       /* measurements since the last one */
    unsigned failures; /* trials in a row that changed nothing */
} rcal_watch;

/* See refit.c. */
typedef struct {
    double variant;    /* of the tracks that wait to take over; or 0 */
    double evidence;   /* nats in their favour */
    double change;     /* m; the size of the change in the radios that they allow for; 0 if they go by the
                          calibration */
    double travel;     /* m since they began to wait */
    size_t heard;      /* measurements since then */
    unsigned failures; /* copies in a row that lost */
    unsigned upsets;   /* times that the calibration's radios have won back */
} rcal_rival;

typedef struct {
    rcal_watch watch;
    rcal_rival rival;
    double uniform;
    double wild_rate; /* the running share of wild measurements */
    double missing;   /* s since the first of the latest misses */
    double unaged;    /* s since the slow errors last aged */
    size_t misses;    /* the latest measurements, of any beacon, that were all misses */
    size_t searches;  /* seeded so far */
} rcal_mixture_tally;

typedef struct {
    const rcal_setup *setup;
    rcal_noise_sum noise[RCAL_KIND_COUNT];
    rcal_error_layout layout;
    rcal_mixture_tally tally;
    rcal_bank search, tracks;
    rcal_bank *mappings; /* one for each unsurveyed beacon; empty unless it is being found */
    rcal_beacon_record *records;
    double *scratch;
    rcal_blob *blobs;
} rcal_mixture;

/* The weight that is not uniform. */
static inline double rcal_mixture_placed(const rcal_mixture *mixture) {
    return rcal_bank_mass(&mixture->tracks) + rcal_bank_mass(&mixture->search);
}

/* The calls that read the belief (read.c). */
rcal_reading rcal_mixture_reading(const rcal_mixture *mixture, const rcal_bank *bank,
                                  const rcal_observation *observation);
double rcal_mixture_speed(const void *engine);
void rcal_mixture_moments(void *engine, const rcal_motion *motion, rcal_moments *moments);
size_t rcal_mixture_belief(void *engine, const rcal_motion *motion, rcal_blob *blobs);
size_t rcal_mixture_beacon_belief(void *engine, size_t beacon, rcal_blob *blobs);
size_t rcal_mixture_forecast(void *engine, const rcal_observation *observation, rcal_forecast *forecasts);

/* Each takes an observation's mean of one of rcal_update_sums, and in time tries tracks that depart from the
 * calibration: in the radios (refit.c), and in all else (departure.c). */
void rcal_mixture_watch_radios(rcal_mixture *mixture, const rcal_observation *observation, double miss);
void rcal_mixture_watch(rcal_mixture *mixture, const rcal_observation *observation, double score);

/* Whether innovations have kept their sign for too long. */
bool rcal_watch_is_alarmed(const rcal_watch *watch);

/* Widens every state of a path's parameter by so much, in the parameter's own unit. */
void rcal_mixture_widen(const rcal_mixture *mixture, rcal_hypothesis h, rcal_parameter_id id, double sd);

/* The calls that change the belief (step.c). */
void rcal_mixture_reset(void *engine, const rcal_start *start, rcal_random random);
void rcal_mixture_predict(void *engine, const rcal_motion *motion);
void rcal_mixture_update(void *engine, const rcal_observation *observation);
