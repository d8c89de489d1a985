#include "sampler/start.h"

#include "sampler/arrays.h"

static const double DISPERSION = 2;
/* The last attempt is the centre itself. */
enum { ATTEMPTS = 40 };

static double shrinkage(int attempt) {
    return attempt < ATTEMPTS - 1 ? ldexp(1, -attempt / 2) : 0;
}

static double evaluate_current(rcal_nuts *nuts) {
    rcal_point *point = &nuts->current;
    nuts->gradients++;
    point->log_density =
        evaluate_checked(nuts->density, (double *)point->position, (double *)point->gradient);
    return point->log_density;
}

void rcal_start_near_mode(rcal_nuts *nuts, const rcal_mode *mode, const rcal_metric *laplace) {
    const size_t n = mode->dimension;
    double *position = (double *)nuts->current.position, *round = (double *)nuts->velocity;
    rcal_metric_copy(&nuts->metric, laplace);
    /* A start far lower than the Gaussian foretells is on a wall that the Hessian did not see. */
    const double lowest = mode->log_density - 2 * DISPERSION * DISPERSION * ((double)n + 5);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        for (size_t i = 0; i < n; i++)
            round[i] = DISPERSION * shrinkage(attempt) * rcal_random_normal(&nuts->random);
        rcal_metric_velocity(laplace, nuts->velocity, nuts->current.position);
        add_scaled(n, position, 1, mode->position);
        if (evaluate_current(nuts) > lowest)
            break;
    }
    rcal_nuts_refresh(nuts);
}

bool rcal_start_near_point(rcal_nuts *nuts, const double *initial, const double *scales) {
    const size_t n = nuts->density->dimension;
    double *position = (double *)nuts->current.position, *sds = (double *)nuts->velocity;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        for (size_t i = 0; i < n; i++) {
            const double shift =
                DISPERSION * shrinkage(attempt) * (2 * rcal_random_uniform(&nuts->random) - 1);
            position[i] = (initial ? initial[i] : 0) + (scales ? scales[i] : 1) * shift;
        }
        if (isfinite(evaluate_current(nuts)))
            break;
    }
    if (!isfinite(nuts->current.log_density))
        return false;
    /* A steep coordinate is a narrow one: at a distance near 1 the gradient is near 1 / variance. */
    const double *gradient = (const double *)nuts->current.gradient;
    for (size_t i = 0; i < n; i++)
        sds[i] = scales ? scales[i] : 1 / sqrt(1 + fabs(gradient[i]));
    rcal_metric_set_diagonal(&nuts->metric, sds);
    rcal_nuts_refresh(nuts);
    return true;
}
