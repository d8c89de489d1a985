/* The distribution of a residual (range minus its mean), for the sampler, the checks, the simulator and
 * the filter. It is a family, mixed with gross outliers, and stretched with distance:
 *
 *     residual = (1 + noise_growth d) * (with probability pi_outlier Laplace(outlier_scale), else family)
 */
#ifndef RCAL_MODEL_NOISE_H
#define RCAL_MODEL_NOISE_H

#include "model/numeric/random.h"
#include "model/parameter.h"

RCAL_BEGIN_C

typedef enum {
    RCAL_FAMILY_NORMAL,  /* sigma */
    RCAL_FAMILY_NLOS,    /* sigma; with probability pi_nlos, plus an exponential delay of mean tau */
    RCAL_FAMILY_STUDENT, /* sigma, nu */
    RCAL_FAMILY_COUNT,
    RCAL_FAMILY_NLOS_DIFFERENCE = RCAL_FAMILY_COUNT /* what rcal_difference_noise makes of `nlos` */
} rcal_family_kind;

typedef struct {
    rcal_family_kind family;
    double value[RCAL_NOISE_PARAMETERS]; /* those the family does not use are ignored */
} rcal_noise;

/* "normal", "nlos", "student". */
const char *rcal_family_name(rcal_family_kind family);
bool rcal_family_uses(rcal_family_kind family, rcal_parameter_id parameter);

/* The noise of the difference of two such ranges: root 2 times as wide, and with delays on either side. */
rcal_noise rcal_difference_noise(const rcal_noise *noise);

/* The first parameter outside its domain, or RCAL_NOISE_PARAMETERS when all are valid. */
rcal_parameter_id rcal_noise_find_invalid(const rcal_noise *noise);

/* Batch calls, of any count, with no allocation. `distance` is read only when the noise grows.
 * Outputs may not overlap inputs. */
void rcal_noise_log_density(const rcal_noise *noise, size_t count, const double *residual,
                            const double *distance, double *log_density);
void rcal_noise_cdf(const rcal_noise *noise, size_t count, const double *residual, const double *distance,
                    double *cdf);

/* Returns the weighted sum of log densities and adds its partials to `d_parameter`. Fills each
 * row's weighted partial in `d_residual`, and in `d_distance` when the noise grows. */
double rcal_noise_gradient(const rcal_noise *noise, size_t count, const double *residual,
                           const double *distance, const double *weight, double *d_residual,
                           double *d_distance, double d_parameter[RCAL_NOISE_PARAMETERS]);

double rcal_noise_draw(const rcal_noise *noise, double distance, rcal_random *random);

typedef struct {
    double weight, mean, variance;
} rcal_noise_component;

enum { RCAL_MAX_NOISE_COMPONENTS = 12 };

/* The noise at distance 0 as a sum of Gaussians whose weights add to 1, for Kalman updates. Exact for the
 * normal family. At distance d, scale each mean and sd by rcal_noise_stretch. Returns the count. */
size_t rcal_noise_components(const rcal_noise *noise, rcal_noise_component out[RCAL_MAX_NOISE_COMPONENTS]);

static inline double rcal_noise_stretch(const rcal_noise *noise, double distance) {
    return 1 + noise->value[RCAL_NOISE_GROWTH] * distance;
}

RCAL_END_C

#endif
