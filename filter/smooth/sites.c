#include "filter/smooth/sites.h"

/* Sites that all move at once overshoot without it. */
static const double damping = 0.7;

bool rcal_sites_next(const rcal_problem *p, rcal_site_batch *b) {
    const size_t parts = rcal_problem_parts(p), first = b->part * p->measurement_count / parts,
                 end = (b->part + 1) * p->measurement_count / parts;
    for (b->count = 0; b->kind < RCAL_KIND_COUNT; b->kind++, b->next = b->leg = 0) {
        for (b->next = b->next > first ? b->next : first; b->next < end && b->count < RCAL_SITE_BATCH;
             b->next++) {
            while (b->next >= p->legs[b->leg].first_row + p->legs[b->leg].given.run->range_count)
                b->leg++;
            if (p->legs[b->leg].given.run->ranges[b->next - p->legs[b->leg].first_row].kind != b->kind)
                continue;
            const rcal_left_out *left_out = &p->left_out[b->next];
            b->row[b->count] = b->next;
            b->residual[b->count] = left_out->residual;
            b->variance[b->count] = left_out->variance;
            b->distance[b->count++] = left_out->distance;
        }
        if (b->count > 0)
            return true;
    }
    return false;
}

static size_t components_of(const rcal_problem *p, const double *value, rcal_measurement_kind kind,
                            rcal_noise_component out[RCAL_MAX_NOISE_COMPONENTS]) {
    rcal_noise noise = {.family = p->spec.family};
    memcpy(noise.value, value, sizeof noise.value);
    noise = rcal_row_noise(&noise, kind);
    if (!rcal_is_distance(kind) && value[RCAL_DIFFERENCE_SIGMA] > 0)
        noise.value[RCAL_SIGMA] = value[RCAL_DIFFERENCE_SIGMA];
    return rcal_noise_components(&noise, out);
}

/* Which of a measurement's paths a component of the noise delays. When both are, either may be the longer. */
enum { NEITHER, FIRST, SECOND, UNTOLD, DELAYS };

static size_t delay_of(const rcal_noise_component *components, size_t k) {
    return k == 0 ? NEITHER : components[k].mean > 0 ? FIRST : components[k].mean < 0 ? SECOND : UNTOLD;
}

/* Each path's chance of being blocked, and the factor that this puts on the weight of each delay. `news`
 * is the share of a delay's pull that counts. */
typedef struct {
    double chance[RCAL_MOST_PATHS][RCAL_SITE_BATCH], factor[DELAYS][RCAL_SITE_BATCH],
        news[DELAYS][RCAL_SITE_BATCH];
} expectation;

RCAL_INLINE void expect(const rcal_problem *p, const double *value, const rcal_site_batch *b,
                        expectation *out) {
    const double pi = rcal_usual_blockage(value), other = !rcal_is_distance(b->kind) ? pi : 0;
    for (size_t delay = 0; delay < DELAYS; delay++)
        for (size_t i = 0; i < b->count; i++)
            out->factor[delay][i] = out->news[delay][i] = 1;
    for (size_t i = 0; p->blocking && i < b->count; i++) {
        const rcal_blocking *paths = p->blocking[b->row[i]];
        const double first = out->chance[0][i] = pi * paths[0].lift / (pi * paths[0].lift + 1 - pi);
        const double second = out->chance[1][i] = other * paths[1].lift / (other * paths[1].lift + 1 - other);
        for (size_t k = 0; p->spec.delays_last && k < RCAL_MOST_PATHS; k++) {
            const double news = paths[k].usual * (1 - pi) / ((1 - paths[k].usual) * pi * paths[k].lift);
            out->news[FIRST + k][i] = news < 1 ? news : 1;
        }
        out->factor[NEITHER][i] = (1 - first) * (1 - second) / ((1 - pi) * (1 - other));
        out->factor[FIRST][i] = first * (2 - second) / (pi * (2 - other));
        out->factor[SECOND][i] = second * (2 - first) / (pi * (2 - other));
    }
}

/* `given` is the density from each delay. The ratio is bounded, since no noise model is right that
 * far out. */
RCAL_INLINE void weigh_blockage(size_t count, const expectation *expected,
                                double given[DELAYS][RCAL_SITE_BATCH], rcal_tilted *restrict out) {
    for (size_t k = 0; k < RCAL_MOST_PATHS; k++)
        for (size_t i = 0; i < count; i++) {
            const double chance = expected->chance[k][i], other = given[SECOND - k][i] / (2 - chance);
            const double blocked = given[FIRST + k][i] / (chance + 1e-300) + other + given[UNTOLD][i];
            const double clear = given[NEITHER][i] / (1 - chance + 1e-300) + 2 * other + given[UNTOLD][i];
            out->blocked[k][i] = (blocked + 1e-9 * clear) / (clear + 1e-9 * blocked);
        }
}

RCAL_KERNEL static void tilt(const rcal_problem *p, const double *value,
                             const rcal_noise_component *components, size_t count,
                             const rcal_site_batch *restrict b, rcal_tilted *restrict out) {
    double precision[RCAL_MAX_NOISE_COMPONENTS][RCAL_SITE_BATCH],
        miss[RCAL_MAX_NOISE_COMPONENTS][RCAL_SITE_BATCH];
    double nearest[RCAL_SITE_BATCH], given[DELAYS][RCAL_SITE_BATCH];
    const size_t n = b->count;
    const double growth = value[RCAL_NOISE_GROWTH];
    /* Densities are scaled by that of the nearest component, or of a wild measurement if none is so near. */
    const double wild =
        p->spec.wild_density > 0 ? -2 * (log(p->spec.wild_density) + RCAL_LOG_ROOT_2PI) : 1e300;
    expectation expected;
    expect(p, value, b, &expected);
    for (size_t i = 0; i < n; i++) {
        nearest[i] = wild;
        given[NEITHER][i] = given[FIRST][i] = given[SECOND][i] = out->pull[i] = out->stiffness[i] = 0;
    }
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < n; i++) {
            const double stretch = 1 + growth * b->distance[i];
            precision[k][i] = 1 / (b->variance[i] + stretch * stretch * components[k].variance);
            miss[k][i] = b->residual[i] - stretch * components[k].mean;
            const double squared = miss[k][i] * miss[k][i] * precision[k][i];
            nearest[i] = squared < nearest[i] ? squared : nearest[i];
        }
    for (size_t i = 0; i < n; i++)
        given[UNTOLD][i] = rcal_exp(wild - nearest[i] < 600 ? (nearest[i] - wild) / 2 : -300);
    for (size_t k = 0; k < count; k++) {
        const size_t delay = delay_of(components, k);
        const double weight = components[k].weight + 1e-100;
        for (size_t i = 0; i < n; i++) {
            const double pull = miss[k][i] * precision[k][i], beyond = 0.5 * (miss[k][i] * pull - nearest[i]);
            const double density = weight * expected.factor[delay][i] * sqrt(precision[k][i]) *
                                   rcal_exp(beyond < 300 ? -beyond : -300);
            given[delay][i] += density;
            const double told = expected.news[delay][i] * pull;
            out->pull[i] += density * told;
            out->stiffness[i] += density * (expected.news[delay][i] * precision[k][i] - told * told);
        }
    }
    for (size_t i = 0; i < n; i++) {
        const double total = given[NEITHER][i] + given[FIRST][i] + given[SECOND][i] + given[UNTOLD][i];
        const double inverse = 1 / total;
        out->pull[i] *= inverse;
        out->stiffness[i] = out->stiffness[i] * inverse + out->pull[i] * out->pull[i];
        out->log_density[i] = rcal_log(total) - 0.5 * nearest[i] - RCAL_LOG_ROOT_2PI;
    }
    if (p->blocking)
        weigh_blockage(n, &expected, given, out);
}

size_t rcal_sites_tilt(const rcal_problem *p, const double *value, const rcal_site_batch *batch,
                       rcal_tilted *out) {
    rcal_noise_component components[RCAL_MAX_NOISE_COMPONENTS];
    const size_t count = components_of(p, value, batch->kind, components);
    tilt(p, value, components, count, batch, out);
    return count;
}

void rcal_sites_update(rcal_problem *p) {
    const double sigma = p->spec.value[RCAL_SIGMA];
#pragma omp parallel for if (rcal_problem_parts(p) > 1)
    for (size_t part = 0; part < rcal_problem_parts(p); part++)
        for (rcal_site_batch batch = {.part = part}; rcal_sites_next(p, &batch);) {
            rcal_tilted tilted;
            rcal_sites_tilt(p, p->spec.value, &batch, &tilted);
            for (size_t i = 0; i < batch.count; i++) {
                rcal_row *row = &p->rows[batch.row[i]];
                const double residual = batch.residual[i], pull = tilted.pull[i];
                const double cavity = row->spread / (1 - p->left_out[batch.row[i]].leverage);
                /* Where the likelihood is not concave the site keeps its pull and a little stiffness, so that
                 * the equations stay definite and it cannot pull for ever. */
                const double least =
                    0.1 * fabs(pull) / (fabs(residual) + sigma) + 1e-6 / (sigma * sigma + cavity);
                const double stiffness = tilted.stiffness[i] > least ? tilted.stiffness[i] : least;
                const double open = 1 / stiffness - cavity, narrowest = 0.1 * sigma * sigma;
                const double variance = open > narrowest ? open : narrowest;
                const double shift = residual - pull * (variance + cavity);
                const double share = isinf(row->variance) && p->spec.starts_near ? 1 : damping,
                             kept = (1 - share) / row->variance;
                const double precision = share / variance + kept;
                row->shift = (share * shift / variance + kept * row->shift) / precision;
                row->variance = 1 / precision;
            }
        }
}

void rcal_sites_predict(rcal_problem *p) {
#pragma omp parallel for if (rcal_problem_parts(p) > 1)
    for (size_t part = 0; part < rcal_problem_parts(p); part++)
        for (rcal_site_batch batch = {.part = part}; rcal_sites_next(p, &batch);) {
            rcal_tilted tilted;
            rcal_sites_tilt(p, p->spec.value, &batch, &tilted);
            for (size_t i = 0; i < batch.count; i++) {
                p->left_out[batch.row[i]].log_density = tilted.log_density[i];
                for (size_t k = 0; p->blocking && k < RCAL_MOST_PATHS; k++)
                    p->blocking[batch.row[i]][k].ratio = tilted.blocked[k][i];
            }
        }
    if (p->blocking)
        rcal_blockage_update(p);
}

void rcal_problem_pit(const rcal_problem *p, size_t leg, double *pit) {
#pragma omp parallel for if (rcal_problem_parts(p) > 1)
    for (size_t part = 0; part < rcal_problem_parts(p); part++)
        for (rcal_site_batch b = {.part = part}; rcal_sites_next(p, &b);) {
            rcal_noise_component components[RCAL_MAX_NOISE_COMPONENTS];
            const size_t count = components_of(p, p->spec.value, b.kind, components);
            expectation expected;
            expect(p, p->spec.value, &b, &expected);
            for (size_t i = 0; i < b.count; i++) {
                const size_t index = b.row[i] - p->legs[leg].first_row;
                if (index >= p->legs[leg].given.run->range_count)
                    continue;
                const double stretch = 1 + p->spec.value[RCAL_NOISE_GROWTH] * b.distance[i];
                pit[index] = 0;
                for (size_t k = 0; k < count; k++)
                    pit[index] +=
                        components[k].weight * expected.factor[delay_of(components, k)][i] / 2 *
                        erfc((stretch * components[k].mean - b.residual[i]) /
                             sqrt(2 * (b.variance[i] + stretch * stretch * components[k].variance)));
            }
        }
}
