/* The likelihood is a sum over windows of data times 1 / variance or log variance. As functions of log |u|
 * both are analytic within pi of the real axis, whatever sig0 and sig1 are, so their interpolants on
 * Chebyshev nodes converge geometrically (Trefethen 2013, Approximation Theory and Approximation Practice,
 * chapter 8). Each window therefore hands its data to the nodes, once, by its Lagrange weights. */
#include "model/motion/odometry.h"

#include "model/numeric/vector.h"

#include <math.h>

enum { NODES = RCAL_ODOMETRY_NODES };

const char *rcal_odometry_parameter_name(rcal_odometry_parameter parameter) {
    static const char *const names[] = {
        [RCAL_S] = "s", [RCAL_ALPHA] = "alpha", [RCAL_SIG0] = "sig0", [RCAL_SIG1] = "sig1"};
    return names[parameter];
}

RCAL_INLINE double variance_at(const double *value, double length) {
    return value[RCAL_SIG0] * value[RCAL_SIG0] + value[RCAL_SIG1] * value[RCAL_SIG1] * length;
}

rcal_odometry_window rcal_odometry_mean(const double value[RCAL_ODOMETRY_PARAMETERS], double length) {
    const double moved = value[RCAL_S] * length;
    return (rcal_odometry_window){length, moved * cos(value[RCAL_ALPHA]), moved * sin(value[RCAL_ALPHA])};
}

double rcal_odometry_sd(const double value[RCAL_ODOMETRY_PARAMETERS], double length) {
    return sqrt(variance_at(value, length));
}

rcal_odometry_window rcal_odometry_draw(const double value[RCAL_ODOMETRY_PARAMETERS], double length,
                                        rcal_random *random) {
    rcal_odometry_window window = rcal_odometry_mean(value, length);
    window.along += rcal_odometry_sd(value, length) * rcal_random_normal(random);
    window.across += rcal_odometry_sd(value, length) * rcal_random_normal(random);
    return window;
}

/* The barycentric form of the Lagrange weights. */
RCAL_KERNEL static void share_out(const rcal_odometry_window *windows, size_t count, const double *log_node,
                                  const double *barycentric, rcal_odometry_sums *sums) {
    for (const rcal_odometry_window *w = windows; w < windows + count; w++) {
        const double at = rcal_log(w->length), ahead = w->along - w->length, aside = sums->grip * w->across;
        double weight[NODES], total = 0;
#pragma omp simd reduction(+ : total)
        for (int k = 0; k < NODES; k++) {
            const double apart = at - log_node[k];
            weight[k] = barycentric[k] / (apart == 0 ? 1e-100 : apart);
            total += weight[k];
        }
        const double scale = 1 / total;
#pragma omp simd
        for (int k = 0; k < NODES; k++) {
            const double share = weight[k] * scale;
            sums->count[k] += share;
            sums->e_squared[k] += share * (ahead * ahead + aside * aside);
            sums->u_squared[k] += share * (w->length * w->length);
            sums->u_dot_e[k] += share * (w->length * ahead);
            sums->u_cross_e[k] += share * (w->length * aside);
        }
    }
}

void rcal_odometry_summarise(const rcal_odometry_window *windows, size_t count, double grip,
                             rcal_odometry_sums *sums) {
    double shortest = count ? windows[0].length : 1, longest = shortest;
    for (size_t i = 1; i < count; i++) {
        shortest = fmin(shortest, windows[i].length);
        longest = fmax(longest, windows[i].length);
    }
    /* The margin keeps the nodes apart when every window is equally long. */
    const double middle = log(longest * shortest) / 2, reach = log(longest / shortest) / 2 + 0.1;
    double log_node[NODES], barycentric[NODES];
    *sums = (rcal_odometry_sums){.grip = grip};
    for (int k = 0; k < NODES; k++) {
        const double angle = RCAL_PI * (k + 0.5) / NODES;
        log_node[k] = middle + reach * cos(angle);
        barycentric[k] = k % 2 ? -sin(angle) : sin(angle);
        sums->length[k] = exp(log_node[k]);
    }
    share_out(windows, count, log_node, barycentric, sums);
}

/* The mean of e is (stretch, swing) times |u|. The first two partials are by those. */
RCAL_KERNEL static double sum_nodes(const rcal_odometry_sums *sums, const double *value, double stretch,
                                    double swing, double *partial) {
    double total = 0, d_stretch = 0, d_swing = 0, d_floor = 0, d_growth = 0;
#pragma omp simd reduction(+ : total, d_stretch, d_swing, d_floor, d_growth)
    for (int k = 0; k < NODES; k++) {
        const double variance = variance_at(value, sums->length[k]), precision = 1 / variance;
        const double along = sums->u_dot_e[k] - stretch * sums->u_squared[k];
        const double across = sums->u_cross_e[k] - swing * sums->u_squared[k];
        const double squares =
            sums->e_squared[k] - stretch * (sums->u_dot_e[k] + along) - swing * (sums->u_cross_e[k] + across);
        total -= sums->count[k] * (rcal_log(variance / sums->grip) + 2 * RCAL_LOG_ROOT_2PI) +
                 0.5 * squares * precision;
        d_stretch += along * precision;
        d_swing += across * precision;
        const double d_variance = (0.5 * squares * precision - sums->count[k]) * precision;
        d_floor += d_variance;
        d_growth += d_variance * sums->length[k];
    }
    partial[0] = d_stretch;
    partial[1] = d_swing;
    partial[RCAL_SIG0] = 2 * value[RCAL_SIG0] * d_floor;
    partial[RCAL_SIG1] = 2 * value[RCAL_SIG1] * d_growth;
    return total;
}

double rcal_odometry_log_likelihood(const rcal_odometry_sums *sums,
                                    const double value[RCAL_ODOMETRY_PARAMETERS],
                                    double gradient[RCAL_ODOMETRY_PARAMETERS]) {
    const double s = value[RCAL_S], cosine = cos(value[RCAL_ALPHA]), sine = sin(value[RCAL_ALPHA]);
    const double total = sum_nodes(sums, value, s * cosine - 1, sums->grip * s * sine, gradient);
    const double d_stretch = gradient[0], d_swing = sums->grip * gradient[1];
    gradient[RCAL_S] = d_stretch * cosine + d_swing * sine;
    gradient[RCAL_ALPHA] = s * (d_swing * cosine - d_stretch * sine);
    return isnormal(variance_at(value, 1)) ? total : NAN;
}
