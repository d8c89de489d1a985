/* An rcal_noise's density, cdf and draws, for the sampler, the checks, the simulator and the filter. */
#pragma once

#include "model/calibration.h"
#include "model/kind.h"
#include "model/numeric/random.h"

bool rcal_family_uses(rcal_family_kind family, rcal_parameter_id parameter);

/* The noise of the difference of two such ranges: root 2 times as wide, and with delays on either side. */
rcal_noise rcal_difference_noise(const rcal_noise *noise);

/* The noise of a row of this kind, given that of one path. */
static inline rcal_noise rcal_row_noise(const rcal_noise *path, rcal_measurement_kind kind) {
    return rcal_is_distance(kind) ? *path : rcal_difference_noise(path);
}

/* The first parameter outside its domain, or RCAL_NOISE_PARAMETERS when all are valid. */
rcal_parameter_id rcal_noise_find_invalid(const rcal_noise *noise);

/* Batch calls, of any count, with no allocation. `distance` is read only when the noise grows.
 * Outputs may not overlap inputs. */
void rcal_noise_log_density(const rcal_noise *noise, size_t count, const double *residual,
                            const double *distance, double *log_density);
void rcal_noise_cdf(const rcal_noise *noise, size_t count, const double *residual, const double *distance,
                    double *cdf);

/* Of the noise at distance 0. Returns the weighted sum of log densities, adds its partials to `d_parameter`,
 * and fills each row's weighted partial in `d_residual`. */
double rcal_noise_gradient(const rcal_noise *noise, size_t count, const double *residual,
                           const double *weight, double *d_residual,
                           double d_parameter[RCAL_NOISE_PARAMETERS]);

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

/* Of the family's core at this distance, with the tails left out. */
static inline double rcal_noise_sigma_at(const rcal_noise *noise, double distance) {
    return noise->value[RCAL_SIGMA] * rcal_noise_stretch(noise, distance);
}
