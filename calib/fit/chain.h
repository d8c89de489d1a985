/* Which of a series' paths are blocked: a Markov chain for each path (model/sensor/memory.h), by the forward
 * algorithm and its reverse. A difference's two chains keep only their marginals after each row (Boyen and
 * Koller 1998). This is inline for errors.c's kernels, where `paths` is a constant. */
#pragma once

#include "calib/fit/errors.h"
#include "model/sensor/memory.h"

/* Bit k of a state says that path k is blocked. */
enum { RCAL_MOST_STATES = 1 << RCAL_MOST_PATHS };

typedef double rcal_row_values[RCAL_STRETCH];

typedef struct {
    size_t begin, lead_in, count;
    rcal_row_values stays, top, mixed; /* a row's density is mixed exp(top) */
    rcal_row_values beyond[RCAL_MOST_STATES], density[RCAL_MOST_STATES];
    /* The chance with no past, with the rows before, and with this row too. */
    rcal_row_values chance[RCAL_MOST_PATHS], prior[RCAL_MOST_PATHS], blocked[RCAL_MOST_PATHS];
} rcal_chain;

/* In a state, an innovation is `sign` times the sum of `least` and a draw of `noise`. */
typedef struct {
    rcal_noise noise;
    double sign, least;
} rcal_state_error;

/* On a blocked path the Kalman filter has nothing to go by. With both blocked, the least delays cancel. */
RCAL_INLINE rcal_state_error rcal_error_in_state(const rcal_error_model *m, size_t state) {
    static const rcal_family_kind families[] = {RCAL_FAMILY_NORMAL, RCAL_FAMILY_NLOS, RCAL_FAMILY_NLOS,
                                                RCAL_FAMILY_NLOS_DIFFERENCE};
    rcal_state_error in = {m->noise, state == 2 ? -1 : 1};
    in.noise.family = families[state];
    in.noise.value[RCAL_PI_NLOS] = 1;
    in.noise.value[RCAL_SIGMA] = state ? sqrt(m->white + m->lasting) : m->noise.value[RCAL_SIGMA];
    in.least = in.noise.family == RCAL_FAMILY_NLOS ? m->point[RCAL_BLOCKAGE_DELAY] : 0;
    return in;
}

/* Given the rows before row i. */
RCAL_INLINE double rcal_chain_weight(const rcal_chain *c, size_t paths, size_t state, size_t i) {
    double weight = 1;
    for (size_t k = 0; k < paths; k++)
        weight *= state >> k & 1 ? c->prior[k][i] : 1 - c->prior[k][i];
    return weight;
}

/* Leaves each state's share of the row's density in `density`, but for the division by `mixed`. */
RCAL_INLINE void rcal_chain_update(rcal_chain *restrict c, size_t paths, size_t i, const double *before,
                                   double *after) {
    double mixed = 1e-100, blocked[RCAL_MOST_PATHS] = {0};
    for (size_t k = 0; k < paths; k++)
        c->prior[k][i] = c->stays[i] * before[k] + (1 - c->stays[i]) * c->chance[k][i];
    for (size_t state = 0; state < (size_t)1 << paths; state++) {
        const double part = c->density[state][i] *= rcal_chain_weight(c, paths, state, i);
        mixed += part;
        for (size_t k = 0; k < paths; k++)
            blocked[k] += state >> k & 1 ? part : 0;
    }
    c->mixed[i] = mixed;
    for (size_t k = 0; k < paths; k++)
        after[k] = c->blocked[k][i] = blocked[k] / mixed;
}

/* `begin`, `lead_in` and `count` are set. */
RCAL_INLINE void rcal_chain_run(const rcal_error_model *model, size_t paths,
                                const double *restrict innovation, rcal_chain *restrict c) {
    const rcal_error_model m = *model;
    const size_t n = c->count, states = (size_t)1 << paths;
    const double *restrict travel = m.rows->column[RCAL_COLUMN_TRAVEL] + c->begin;
    for (size_t state = 0; state < states; state++) {
        const rcal_state_error in = rcal_error_in_state(&m, state);
        for (size_t i = 0; i < n; i++)
            c->beyond[state][i] = in.sign * innovation[i] - in.least;
        rcal_noise_log_density(&in.noise, n, c->beyond[state], NULL, c->density[state]);
    }
    c->stays[0] = 0;
    for (size_t i = 1; i < n; i++)
        c->stays[i] = rcal_blockage_kept(&m.blockage, travel[i] - travel[i - 1]);
    for (size_t k = 0; k < paths; k++)
        for (size_t i = 0; i < n; i++)
            c->chance[k][i] = rcal_errors_blockage_chance(&m, paths, k, c->begin + i);
    for (size_t i = 0; i < n; i++) {
        double top = c->density[0][i];
        for (size_t state = 1; state < states; state++)
            top = c->density[state][i] > top ? c->density[state][i] : top;
        c->top[i] = top;
        for (size_t state = 0; state < states; state++) {
            const double gap = c->density[state][i] - top;
            c->density[state][i] = rcal_exp_within_range(gap > -200 ? gap : -200);
        }
    }
    /* With no memory no row waits for the one before, and the second loop runs in vectors. */
    double blocked[RCAL_MOST_PATHS] = {0};
    if (m.blockage.length > 0)
        for (size_t i = 0; i < n; i++)
            rcal_chain_update(c, paths, i, blocked, blocked);
    else
        for (size_t i = 0; i < n; i++)
            rcal_chain_update(c, paths, i, (const double[RCAL_MOST_PATHS]){0}, (double[RCAL_MOST_PATHS]){0});
}

/* The partial by a path's prior at row i, given those by the row's `blocked`. */
RCAL_INLINE double rcal_chain_by_prior(const rcal_chain *c, size_t paths, size_t k, size_t i,
                                       const double *by_blocked) {
    const double prior = c->prior[k][i], blocked = c->blocked[k][i];
    const double per_odds = 1 / (prior * (1 - prior) + 1e-100);
    double partial = (i >= c->lead_in ? blocked - prior : 0) * per_odds;
    for (size_t j = 0; j < paths; j++) {
        const double both = j == k ? blocked : c->density[RCAL_MOST_STATES - 1][i] / c->mixed[i];
        partial += (both - blocked * c->blocked[j][i]) * per_odds * by_blocked[j];
    }
    return partial;
}

/* Adds the partials by the chains' own parameters. `by_blocked` takes those by each row's `blocked`. */
RCAL_INLINE void rcal_chain_reverse_odds(const rcal_error_model *model, size_t paths,
                                         const rcal_chain *restrict c, rcal_row_values *restrict by_blocked,
                                         double *gradient) {
    const rcal_error_model m = *model;
    const size_t n = c->count;
    const double *restrict travel = m.rows->column[RCAL_COLUMN_TRAVEL] + c->begin, pi = m.point[RCAL_PI_NLOS],
                           length = m.blockage.length;
    for (size_t k = 0; k < paths; k++)
        memset(by_blocked[k], 0, n * sizeof **by_blocked);
    double later[RCAL_MOST_PATHS] = {0};
    for (size_t i = n - 1; length > 0 && i > 0; i--) {
        for (size_t k = 0; k < paths; k++)
            by_blocked[k][i - 1] = c->stays[i] * rcal_chain_by_prior(c, paths, k, i, later);
        for (size_t k = 0; k < paths; k++)
            later[k] = by_blocked[k][i - 1];
    }
    for (size_t k = 0; k < paths; k++) {
        rcal_row_values by_odds, factor;
        for (size_t i = 0; i < n; i++) {
            const double after[RCAL_MOST_PATHS] = {by_blocked[0][i], by_blocked[paths - 1][i]};
            by_odds[i] = rcal_chain_by_prior(c, paths, k, i, after) * (1 - c->stays[i]) * c->chance[k][i] *
                         (1 - c->chance[k][i]);
            factor[i] = rcal_log((rcal_path_distance(m.rows, paths, k, c->begin + i) + 1e-9) /
                                 (m.rows->usual_distance + 1e-9));
        }
        gradient[RCAL_BLOCKAGE_GROWTH] += rcal_dot(n, by_odds, factor);
        gradient[m.group->blockage_slot[k]] += rcal_sum(n, by_odds);
        gradient[RCAL_PI_NLOS] += rcal_sum(n, by_odds) / (pi * (1 - pi));
        for (size_t i = 1; i < n; i++)
            factor[i - 1] = (c->blocked[k][i - 1] - c->chance[k][i]) * (travel[i] - travel[i - 1]);
        if (length > 0 && n > 1)
            gradient[RCAL_BLOCKAGE_LENGTH] += rcal_dot(n - 1, by_blocked[k], factor) / (length * length);
    }
}

/* Fills the partials by the innovations, and those by the noise of a clear path in `by_noise`. The rest are
 * added to `gradient`, but for the one that it returns: that by the variance of a blocked path. */
RCAL_INLINE double rcal_chain_reverse(const rcal_error_model *m, size_t paths, const rcal_chain *restrict c,
                                      double *restrict pull, double *by_noise, double *gradient) {
    const size_t n = c->count;
    rcal_row_values by_blocked[RCAL_MOST_PATHS], weight, by_beyond;
    rcal_chain_reverse_odds(m, paths, c, by_blocked, gradient);
    memset(pull, 0, n * sizeof *pull);
    double by_variance = 0;
    for (size_t state = (size_t)1 << paths; state-- > 0;) {
        for (size_t i = 0; i < n; i++) {
            double effect = i >= c->lead_in;
            for (size_t k = 0; k < paths; k++)
                effect += by_blocked[k][i] * ((double)(state >> k & 1) - c->blocked[k][i]);
            weight[i] = effect * c->density[state][i] / c->mixed[i];
        }
        const rcal_state_error in = rcal_error_in_state(m, state);
        by_noise[RCAL_SIGMA] = 0;
        rcal_noise_gradient(&in.noise, n, c->beyond[state], weight, by_beyond, by_noise);
        by_variance += state ? by_noise[RCAL_SIGMA] / (2 * in.noise.value[RCAL_SIGMA]) : 0;
        gradient[RCAL_BLOCKAGE_DELAY] -= in.noise.family == RCAL_FAMILY_NLOS ? rcal_sum(n, by_beyond) : 0;
        for (size_t i = 0; i < n; i++)
            pull[i] += in.sign * by_beyond[i];
    }
    by_noise[RCAL_PI_NLOS] = 0;
    return by_variance;
}
