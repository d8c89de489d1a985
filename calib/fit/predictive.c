#include "calib/fit/predictive.h"

#include "calib/fit/binned.h"
#include "model/numeric/scratch.h"

#include <stdlib.h>

/* Above so many rows PSIS runs on a sample of them. A correlated model costs four times as much a row. */
enum { FULL_LOO_ROWS = 20000, FULL_CORRELATED_LOO_ROWS = 2500, LOO_SAMPLE = 3072, LOO_STRETCH = 64 };
/* The first leave an error of about 0.1 nats, far under a sample's own or what decides between rivals. */
enum { FEW_DRAWS = 1000, MOST_CORRELATED_DRAWS = 4000 };
enum { PIT_DRAWS = 500, TILE_ROWS = 256, TILE_DRAWS = 8 };

rcal_status rcal_range_points_create(const rcal_observations *rows, rcal_range_model model,
                                     const rcal_draws *draws, size_t stride, rcal_range_points *points,
                                     rcal_error *error) {
    RCAL_SCRATCH(rcal_range_parameter, parameters, rows->slot_count, error);
    *points = (rcal_range_points){rows,
                                  model,
                                  draws->chains,
                                  (draws->length + stride - 1) / stride,
                                  stride,
                                  draws->length,
                                  calloc(rows->slot_count, sizeof *points->columns)};
    if (!points->columns)
        return RCAL_OUT_OF_MEMORY(error);
    const size_t count = rcal_range_parameters(rows, model, NULL, parameters);
    for (size_t k = 0; k < count; k++)
        if (!(points->columns[parameters[k].slot] = rcal_draws_find(draws, parameters[k].name))) {
            rcal_range_points_free(points);
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "the draws have no column %s", parameters[k].name);
        }
    return RCAL_OK;
}

void rcal_range_points_free(rcal_range_points *points) {
    if (!points)
        return;
    free((void *)points->columns);
    *points = (rcal_range_points){0};
}

static size_t index_of(const rcal_range_points *p, size_t draw) {
    return draw / p->length * p->whole_length + draw % p->length * p->stride;
}

void rcal_range_points_at(const rcal_range_points *points, size_t draw, double *point) {
    const size_t index = index_of(points, draw);
    for (size_t slot = 0; slot < points->rows->slot_count; slot++)
        point[slot] = points->columns[slot] ? points->columns[slot][index] - points->rows->slots[slot].origin
                                            : points->rows->rest[slot];
}

/* The fitted slots that some rows depend on. */
static size_t list_slots(const rcal_range_points *p, size_t begin, size_t end, size_t *slots) {
    bool needed[p->rows->slot_count];
    memset(needed, 0, p->rows->slot_count);
    const rcal_group *groups = p->rows->groups;
    for (size_t g = rcal_observations_group_of(p->rows, begin);
         g < p->rows->group_count && groups[g].begin < end; g++) {
        needed[groups[g].blockage_slot[0]] = needed[groups[g].blockage_slot[1]] = true;
        for (size_t k = 0; k < RCAL_MOST_PATHS * (size_t)RCAL_PATH_END; k++)
            if (groups[g].slot[k / RCAL_PATH_END][k % RCAL_PATH_END] >= 0)
                needed[groups[g].slot[k / RCAL_PATH_END][k % RCAL_PATH_END]] = true;
    }
    size_t count = 0;
    for (size_t slot = 0; slot < p->rows->slot_count; slot++)
        if ((slot < RCAL_RADIO_END || needed[slot]) && p->columns[slot])
            slots[count++] = slot;
    return count;
}

static void turn_tile(double (*tile)[TILE_ROWS], size_t height, size_t width, double *out, size_t stride) {
    for (size_t i = 0; i < width; i++)
        for (size_t s = 0; s < TILE_DRAWS; s++)
            if (s < height)
                out[i * stride + s] = tile[s][i];
}

/* The kernels run along rows and PSIS along draws, so tiles are turned, a cache line of draws at a time. */
static void fill_pointwise(const void *context, size_t first, size_t count, double *log_likelihood,
                           double *below) {
    const rcal_range_points *p = context;
    const size_t draws = p->chains * p->length;
    double point[p->rows->slot_count];
    size_t slots[p->rows->slot_count];
    const size_t needed = list_slots(p, first, first + count, slots);
    const rcal_range_state state = {p->rows, p->model, point};
    rcal_range_points_at(p, 0, point);
    for (size_t row = 0; row < count; row += TILE_ROWS)
        for (size_t draw = 0; draw < draws; draw += TILE_DRAWS) {
            double density[TILE_DRAWS][TILE_ROWS], cdf[TILE_DRAWS][TILE_ROWS];
            const size_t width = count - row < TILE_ROWS ? count - row : TILE_ROWS;
            const size_t height = draws - draw < TILE_DRAWS ? draws - draw : TILE_DRAWS;
            for (size_t s = 0; s < height; s++) {
                const size_t index = index_of(p, draw + s);
                for (size_t k = 0; k < needed; k++)
                    point[slots[k]] = p->columns[slots[k]][index] - p->rows->slots[slots[k]].origin;
                rcal_range_evaluate(
                    &state, first + row, first + row + width,
                    &(rcal_range_pointwise){.log_density = density[s], .cdf = below ? cdf[s] : NULL});
            }
            turn_tile(density, height, width, log_likelihood + row * draws + draw, draws);
            if (below)
                turn_tile(cdf, height, width, below + row * draws + draw, draws);
        }
}

rcal_pointwise_likelihood rcal_range_pointwise_likelihood(const rcal_range_points *points) {
    return (rcal_pointwise_likelihood){points->rows->count, points->chains, points->length, fill_pointwise,
                                       points};
}

static rcal_status loo_on(const rcal_range_fit *fit, const rcal_observations *rows, size_t most_draws,
                          const rcal_loo_options *options, rcal_loo *loo, rcal_error *error) {
    const size_t stride = 1 + (fit->draws.chains * fit->draws.length - 1) / most_draws;
    RCAL_AUTO(rcal_range_points) points = {0};
    RCAL_TRY(rcal_range_points_create(rows, fit->estimate->state.model, &fit->draws, stride, &points, error));
    const rcal_pointwise_likelihood likelihood = rcal_range_pointwise_likelihood(&points);
    return rcal_loo_compute(&likelihood, options, loo, error);
}

/* By the model's own memory, or as a composite likelihood. */
static bool allows_for_correlation(rcal_range_model model) {
    return model.terms & RCAL_MEMORY_TERMS || model.inflation > 0;
}

static rcal_status score(const rcal_range_fit *fit, bool is_rival, uint64_t seed, rcal_loo *loo,
                         rcal_error *error) {
    const rcal_observations *rows = fit->estimate->state.rows;
    rcal_loo_options options = rcal_loo_defaults();
    const rcal_range_model model = fit->estimate->state.model;
    const bool correlated = allows_for_correlation(model);
    const bool subsampled = rows->count > (correlated ? FULL_CORRELATED_LOO_ROWS : FULL_LOO_ROWS);
    RCAL_SCRATCH(double, at_mode, subsampled ? rows->count : 0, error);
    if (subsampled) {
        rcal_range_evaluate(&fit->estimate->state, 0, rows->count,
                            &(rcal_range_pointwise){.log_density = at_mode});
        options.approximate_elpd = at_mode;
        options.sample_size = correlated ? LOO_SAMPLE / 2 : LOO_SAMPLE;
        options.sample_stretch = LOO_STRETCH;
        options.seed = seed;
    }
    const bool dear = model.terms & RCAL_MEMORY_TERMS;
    const size_t most = subsampled || (dear && is_rival) ? FEW_DRAWS
                        : dear                           ? MOST_CORRELATED_DRAWS
                                                         : SIZE_MAX;
    return loo_on(fit, rows, most, &options, loo, error);
}

rcal_status rcal_range_assess(rcal_range_fit *fit, const rcal_range_fit_options *options, double inflation,
                              rcal_error *error) {
    const uint64_t seed = options->sampler.seed;
    const bool remembers = allows_for_correlation(fit->estimate->state.model);
    RCAL_TRY(score(fit, options->is_rival, seed, &fit->loo, error));
    return rcal_range_binned_check(fit, remembers ? inflation : 1, seed, &fit->ppc, error);
}

rcal_status rcal_range_loo_pit(const rcal_range_fit *fit, size_t most, rcal_loo *loo, rcal_error *error) {
    if (fit->loo.pit) {
        const size_t count = fit->loo.evaluated < most ? fit->loo.evaluated : most;
        *loo = (rcal_loo){.observations = count, .evaluated = count, .pit = malloc(count * sizeof *loo->pit)};
        for (size_t k = 0; loo->pit && k < count; k++)
            loo->pit[k] = fit->loo.pit[k * fit->loo.evaluated / count];
        return loo->pit ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    }
    RCAL_AUTO(rcal_observations) thinned = {0};
    RCAL_TRY(rcal_observations_thin(fit->estimate->state.rows, most, 1, &thinned, error));
    rcal_loo_options options = rcal_loo_defaults();
    options.pit = true;
    return loo_on(fit, &thinned, PIT_DRAWS, &options, loo, error);
}
