#include "filter/smooth/sites_private.h"

/* Sites that all move at once overshoot without it. */
static const double damping = 0.7;

bool rcal_sites_next(const rcal_problem *p, rcal_site_batch *b) {
    for (b->count = 0; b->kind < RCAL_KIND_COUNT; b->kind++, b->next = b->leg = 0) {
        for (; b->next < p->measurement_count && b->count < RCAL_SITE_BATCH; b->next++) {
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
    if (kind == RCAL_KIND_DIFFERENCE)
        noise = rcal_difference_noise(&noise);
    if (kind == RCAL_KIND_DIFFERENCE && value[RCAL_DIFFERENCE_SIGMA] > 0)
        noise.value[RCAL_SIGMA] = value[RCAL_DIFFERENCE_SIGMA];
    return rcal_noise_components(&noise, out);
}

RCAL_KERNEL static void tilt(const rcal_noise_component *components, size_t count, double growth,
                             const rcal_site_batch *restrict b, rcal_tilted *restrict out) {
    double precision[RCAL_MAX_NOISE_COMPONENTS][RCAL_SITE_BATCH],
        miss[RCAL_MAX_NOISE_COMPONENTS][RCAL_SITE_BATCH];
    double nearest[RCAL_SITE_BATCH], total[RCAL_SITE_BATCH];
    const size_t n = b->count;
    for (size_t i = 0; i < n; i++) {
        nearest[i] = INFINITY;
        total[i] = out->pull[i] = out->stiffness[i] = 0;
    }
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < n; i++) {
            const double stretch = 1 + growth * b->distance[i];
            precision[k][i] = 1 / (b->variance[i] + stretch * stretch * components[k].variance);
            miss[k][i] = b->residual[i] - stretch * components[k].mean;
            const double squared = miss[k][i] * miss[k][i] * precision[k][i];
            nearest[i] = squared < nearest[i] ? squared : nearest[i];
        }
    for (size_t k = 0; k < count; k++) {
        const double weight = components[k].weight + 1e-100;
        for (size_t i = 0; i < n; i++) {
            const double pull = miss[k][i] * precision[k][i], beyond = 0.5 * (miss[k][i] * pull - nearest[i]);
            const double density = weight * sqrt(precision[k][i]) * rcal_exp(beyond < 300 ? -beyond : -300);
            total[i] += density;
            out->pull[i] += density * pull;
            out->stiffness[i] += density * (precision[k][i] - pull * pull);
        }
    }
    for (size_t i = 0; i < n; i++) {
        const double inverse = 1 / total[i];
        out->pull[i] *= inverse;
        out->stiffness[i] = out->stiffness[i] * inverse + out->pull[i] * out->pull[i];
        out->log_density[i] = rcal_log(total[i]) - 0.5 * nearest[i] - RCAL_LOG_ROOT_2PI;
    }
}

size_t rcal_sites_tilt(const rcal_problem *p, const double *value, const rcal_site_batch *batch,
                       rcal_tilted *out) {
    rcal_noise_component components[RCAL_MAX_NOISE_COMPONENTS];
    const size_t count = components_of(p, value, batch->kind, components);
    tilt(components, count, value[RCAL_NOISE_GROWTH], batch, out);
    return count;
}

void rcal_sites_update(rcal_problem *p) {
    const double sigma = p->spec.value[RCAL_SIGMA];
    for (rcal_site_batch batch = {0}; rcal_sites_next(p, &batch);) {
        rcal_tilted tilted;
        rcal_sites_tilt(p, p->spec.value, &batch, &tilted);
        for (size_t i = 0; i < batch.count; i++) {
            rcal_row *row = &p->rows[batch.row[i]];
            const double residual = batch.residual[i], pull = tilted.pull[i];
            const double cavity = row->spread / (1 - p->left_out[batch.row[i]].leverage);
            /* Where the likelihood is not concave the site keeps its pull and a little stiffness, so that the
             * equations stay definite and it cannot pull for ever. */
            const double least =
                0.1 * fabs(pull) / (fabs(residual) + sigma) + 1e-6 / (sigma * sigma + cavity);
            const double stiffness = tilted.stiffness[i] > least ? tilted.stiffness[i] : least;
            const double open = 1 / stiffness - cavity, narrowest = 0.1 * sigma * sigma;
            const double variance = open > narrowest ? open : narrowest;
            const double shift = residual - pull * (variance + cavity);
            const double precision = damping / variance + (1 - damping) / row->variance;
            row->shift =
                (damping * shift / variance + (1 - damping) * row->shift / row->variance) / precision;
            row->variance = 1 / precision;
        }
    }
}

void rcal_sites_predict(rcal_problem *p) {
    for (rcal_site_batch batch = {0}; rcal_sites_next(p, &batch);) {
        rcal_tilted tilted;
        rcal_sites_tilt(p, p->spec.value, &batch, &tilted);
        for (size_t i = 0; i < batch.count; i++)
            p->left_out[batch.row[i]].log_density = tilted.log_density[i];
    }
}

void rcal_problem_pit(const rcal_problem *p, size_t leg, double *pit) {
    const rcal_run *run = p->legs[leg].given.run;
    const rcal_left_out *left_out = rcal_problem_left_out(p, leg);
    for (rcal_measurement_kind kind = 0; kind < RCAL_KIND_COUNT; kind++) {
        rcal_noise_component components[RCAL_MAX_NOISE_COMPONENTS];
        const size_t count = components_of(p, p->spec.value, kind, components);
        for (size_t i = 0; i < run->range_count; i++) {
            if (run->ranges[i].kind != kind)
                continue;
            const double stretch = 1 + p->spec.value[RCAL_NOISE_GROWTH] * left_out[i].distance;
            pit[i] = 0;
            for (const rcal_noise_component *c = components; c < components + count; c++)
                pit[i] += c->weight / 2 *
                          erfc((stretch * c->mean - left_out[i].residual) /
                               sqrt(2 * (left_out[i].variance + stretch * stretch * c->variance)));
        }
    }
}
