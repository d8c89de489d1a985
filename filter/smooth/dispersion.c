/* Multipath is fixed in space, and a radio's bias changes with direction, so some of an error that lasts
 * returns on every lap and never averages away. A long log would take that part for an error of the
 * calibration, and move the whole track to fit it. */
#include "filter/smooth/problem_private.h"

#include <stdlib.h>

enum { FEW_PATCHES = 4, QUARTERS = 4 };

/* Independent errors leave residuals that are correlated negatively, through the track that they share. */
double rcal_problem_inflation(const rcal_problem *p) {
    enum { LAGS = 3 };
    const double *value = p->spec.value;
    double sum[LAGS] = {0}, squares = 1e-9;
    for (const rcal_leg_state *leg = p->legs; leg < p->legs + p->spec.leg_count; leg++) {
        const rcal_run *run = leg->given.run;
        double(*recent)[LAGS] = calloc(rcal_link_count(run), sizeof *recent);
        for (size_t i = 0; recent && i < run->range_count; i++) {
            const rcal_left_out *one = &p->left_out[leg->first_row + i];
            const double sigma = value[RCAL_SIGMA] * (1 + value[RCAL_NOISE_GROWTH] * one->distance);
            const double z = one->residual / sqrt(one->variance + sigma * sigma), kept = fabs(z) < 3 ? z : 0;
            double *before = recent[rcal_link_index(run, &run->ranges[i], run->ranges[i].beacon)];
            squares += kept * kept;
            for (size_t lag = 0; lag < LAGS; lag++)
                sum[lag] += kept * before[lag];
            memmove(before + 1, before, (LAGS - 1) * sizeof *before);
            *before = kept;
        }
        free(recent);
    }
    /* Later lags are taken to fade as these do. */
    const double fading = fmax(0, fmin((sum[1] + sum[2]) / (sum[0] + sum[1]), 0.8));
    return rcal_sum(LAGS, sum) > 0
               ? 1 + 2 * fmax(0, rcal_sum(LAGS, sum) + sum[LAGS - 1] * fading / (1 - fading)) / squares
               : 1;
}

double rcal_problem_dispersion(const rcal_problem *p) {
    const double *value = p->spec.value, lasting = pow(value[RCAL_CORRELATED_SIGMA], 2);
    const double share = lasting / (lasting + pow(value[RCAL_SIGMA], 2));
    double patches = 0;
    for (const rcal_leg_state *leg = p->legs; leg < p->legs + p->spec.leg_count; leg++) {
        const double most = (double)leg->given.run->range_count / (double)leg->given.run->beacon_count;
        double fading = 0, travel = 0;
        for (size_t k = leg->first_keyframe; k + 1 < leg->end_keyframe; k++) {
            fading += p->keyframes[k].fading;
            travel += p->keyframes[k].travel;
        }
        /* Walls are fixed in space too. Without odometry to tell them from offsets, they stand for half the
         * error. */
        const double walls = p->blocking && !leg->given.odometry ? travel / value[RCAL_BLOCKAGE_LENGTH] : 0;
        patches += fmax(share * fmin(fading, most), fmin(walls, most) / 2);
    }
    return 1 + patches / FEW_PATCHES;
}

/* Each quarter's pull on the unknowns, in their own sds, is the shared part of a forward substitution. The
 * sum of their squares is chi-squared if the model is right (the sandwich of Liang and Zeger 1986). */
double rcal_problem_discord(const rcal_problem *p) {
    const rcal_banded *shape = &p->factor;
    double *pull = malloc(shape->length * sizeof *pull), squares = 0, freedom = 0;
    for (size_t quarter = 0; pull && quarter < QUARTERS; quarter++) {
        memset(pull, 0, shape->length * sizeof *pull);
        for (const rcal_row *row = p->rows; row < p->rows + p->first_baseline; row++)
            if (row->jacobian.keyframe * (size_t)QUARTERS / shape->keyframes == quarter)
                rcal_sparse_add_to(shape, &row->jacobian, row->fitted / row->variance, pull);
        rcal_banded_forward(shape, pull);
        const double *shared = pull + rcal_banded_shared_start(shape);
        squares += rcal_dot(shape->shared, shared, shared);
    }
    free(pull);
    for (const rcal_row *row = p->rows + p->first_prior; row < p->rows + p->row_count; row++)
        freedom += 1 - row->spread / row->variance;
    const double ratio = squares * QUARTERS / ((QUARTERS - 1) * freedom);
    return ratio > 1 + 3 * sqrt(2 / ((QUARTERS - 1) * freedom)) ? ratio : 1;
}

void rcal_problem_widen(rcal_problem *p, const bool *left_out) {
    double factors[RCAL_MAX_UNKNOWNS];
    for (size_t j = 0; j < p->spec.unknown_count; j++)
        factors[j] = left_out && left_out[j] ? 0 : rcal_widening_of(p, j);
    rcal_banded_invert(&p->factor, factors, &p->covariance, p->front);
}
