/* The density of a series' residuals, each given those before it, in the form that the filter uses.
 *
 * A residual is divided by the noise's growth. A Kalman filter then predicts its correlated part, and what is
 * left, the innovation, has the family's density. Whether the `nlos` family delays it may follow a Markov
 * chain. */
#pragma once

#include "calib/fit/observations.h"
#include "model/calibration.h"
#include "model/numeric/random.h"
#include "model/sensor/memory.h"

/* A stretch has at most so many rows. Its first RCAL_LEAD_IN may serve only to bring the filters up to date,
 * which bounds the memory and keeps every conditional density a true one (Vecchia 1988). */
enum { RCAL_STRETCH = 512, RCAL_LEAD_IN = 48 };

/* A series' error model at a point. */
typedef struct {
    const rcal_observations *rows;
    const rcal_group *group;
    unsigned terms;
    const double *point;
    rcal_noise noise;      /* of an innovation, at distance 0 */
    double white, lasting; /* variances */
    rcal_correlation correlation;
    double usual_kept; /* the correlation across a usual step */
    double centre;     /* the mean of an innovation, as the Kalman filter weighs it */
    rcal_blockage blockage;
    double odds[RCAL_MOST_PATHS];
} rcal_error_model;

void rcal_error_model_at(const rcal_observations *rows, const rcal_group *group, rcal_range_model model,
                         const double *point, rcal_error_model *errors);

/* The chance that the kth of a row's `paths` is blocked, knowing nothing of its past. */
RCAL_INLINE double rcal_errors_blockage_chance(const rcal_error_model *m, size_t paths, size_t k,
                                               size_t row) {
    return rcal_blockage_chance(&m->blockage, m->odds[k], rcal_path_distance(m->rows, paths, k, row),
                                m->rows->usual_distance);
}

/* What an innovation's mean comes to for this noise, once the filter has discounted the long delays. */
double rcal_innovation_centre(const rcal_noise *noise);
void rcal_innovation_centre_pull_back(const rcal_noise *noise, double by_centre, double *by_noise);

/* The slot of a series' white sigma. */
static inline size_t rcal_sigma_slot(const rcal_observations *rows, const rcal_group *group) {
    return !rcal_is_distance(group->kind) && rows->slots[RCAL_DIFFERENCE_SIGMA].name[0]
               ? RCAL_DIFFERENCE_SIGMA
               : RCAL_SIGMA;
}

/* Outputs for the rows after the lead-in, from index 0. Each may be null. */
typedef struct {
    double *innovation; /* scaled to have the model's `noise` */
    double *log_density, *cdf;
    double *redrawn; /* how far a new draw from `random`, given the same rows before, lies above this row */
    rcal_random *random;
} rcal_error_outputs;

/* Both take the residuals of `count` rows from `begin`, the first `lead_in` of which are not scored. */
void rcal_errors_evaluate(const rcal_error_model *errors, size_t begin, size_t lead_in, size_t count,
                          const double *residual, const rcal_error_outputs *out);

/* Returns the log density, fills its partial by each residual, and adds those by slot to `gradient`. */
double rcal_errors_gradient(const rcal_error_model *errors, size_t begin, size_t lead_in, size_t count,
                            const double *residual, double *by_residual, double *gradient);

/* Draws the errors of a whole series. */
void rcal_errors_draw(const rcal_error_model *errors, rcal_random *random, double *error);
