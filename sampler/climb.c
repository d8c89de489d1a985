/* BFGS with a line search for the weak Wolfe conditions (Nocedal and Wright 2006, chapters 3 and 6). */
#include "sampler/arrays.h"
#include "sampler/search.h"

/* In nats. A rise of 1e-7 is left when the mode is 0.0004 sd away. */
static const double LEAST_RISE = 1e-7;
enum { LINE_ATTEMPTS = 40, SADDLE_ATTEMPTS = 4 };

static double try_step(rcal_search *search, double length) {
    const size_t n = search->density->dimension;
    copy(n, search->trial, search->position);
    add_scaled(n, search->trial, length, search->direction);
    search->gradients++;
    return evaluate_checked(search->density, search->trial, search->trial_gradient);
}

static void accept_trial(rcal_search *search, double log_density) {
    const size_t n = search->density->dimension;
    copy(n, search->position, search->trial);
    copy(n, search->gradient, search->trial_gradient);
    search->log_density = log_density;
}

/* Leaves a higher point in `trial` and returns its log density, or returns minus infinity. */
static double search_line(rcal_search *search, double slope, double *length) {
    const size_t n = search->density->dimension;
    double good = 0, step = 1;
    bool shortened = false;
    for (int attempt = 0; attempt < LINE_ATTEMPTS && step * slope > 1e-3 * LEAST_RISE; attempt++) {
        const double value = try_step(search, step), rise = value - search->log_density;
        if (rise >= 1e-4 * step * slope) {
            *length = good = step;
            if (shortened || rcal_dot(n, search->trial_gradient, search->direction) < 0.9 * slope)
                return value;
            step *= 4;
        } else if (good > 0) {
            break;
        } else {
            /* The top of the parabola through what is known, unless a cliff makes that absurdly near. */
            const double top = 0.5 * slope * step / (slope * step - rise);
            step *= fmin(fmax(top, attempt < 2 ? 0.1 : 0.02), 0.5);
            shortened = true;
        }
    }
    return good > 0 ? try_step(search, good) : -INFINITY;
}

/* The step was length * direction, and ended at `trial`. */
RCAL_KERNEL static void update_inverse(rcal_search *search, double length) {
    const size_t n = search->density->dimension;
    double *step = search->direction, *change = search->gradient, *mapped = search->spare;
    for (size_t i = 0; i < n; i++) {
        step[i] *= length;
        change[i] -= search->trial_gradient[i];
    }
    const double curvature = rcal_dot(n, step, change);
    if (!(curvature > 0))
        return;
    for (size_t i = 0; i < n; i++)
        mapped[i] = rcal_dot(n, search->inverse + i * n, change) / curvature;
    const double weight = (1 + rcal_dot(n, change, mapped)) / curvature;
    for (size_t i = 0; i < n; i++) {
        add_scaled(n, search->inverse + i * n, weight * step[i] - mapped[i], step);
        add_scaled(n, search->inverse + i * n, -step[i], mapped);
    }
}

RCAL_KERNEL static double aim(rcal_search *search) {
    const size_t n = search->density->dimension;
    for (size_t i = 0; i < n; i++)
        search->direction[i] = rcal_dot(n, search->inverse + i * n, search->gradient);
    return 0.5 * rcal_dot(n, search->gradient, search->direction);
}

double rcal_search_aim(rcal_search *search) {
    return aim(search);
}

void rcal_search_climb(rcal_search *search, size_t max_steps) {
    for (size_t step = 0; step < max_steps; step++) {
        const double promise = rcal_search_aim(search);
        if (!(promise > LEAST_RISE && isfinite(promise)))
            return;
        double length = 0;
        const double value = search_line(search, 2 * promise, &length);
        if (!isfinite(value))
            return;
        update_inverse(search, length);
        accept_trial(search, value);
    }
}

bool rcal_search_leave_saddle(rcal_search *search) {
    double length = 1;
    for (int attempt = 0; attempt < SADDLE_ATTEMPTS; attempt++) {
        const double value = try_step(search, length);
        if (value > search->log_density + LEAST_RISE) {
            accept_trial(search, value);
            return true;
        }
        length *= -0.3;
    }
    return false;
}
