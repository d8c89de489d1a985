#include "calib/fit/predictive.h"

#include <math.h>
#include <stdlib.h>

enum { LOO_SAMPLE = 3000, PIT_DRAWS = 500, TILE_ROWS = 256, TILE_DRAWS = 8 };

rcal_status rcal_range_points_create(const rcal_observations *rows, rcal_range_model model,
                                     const rcal_draws *draws, size_t stride, rcal_range_points *points,
                                     rcal_error *error) {
    const size_t slots = rcal_slot_count(rows), length = (draws->length + stride - 1) / stride;
    *points = (rcal_range_points){rows, model, draws->chains, length,
                                  calloc(draws->chains * length * slots, sizeof(double))};
    rcal_range_parameter *parameters = calloc(slots, sizeof *parameters);
    rcal_status status = points->points && parameters ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    const size_t count = status == RCAL_OK ? rcal_range_parameters(rows, model, NULL, parameters) : 0;
    for (size_t k = 0; status == RCAL_OK && k < count; k++) {
        const double *column = rcal_draws_find(draws, parameters[k].name);
        if (!column)
            status = RCAL_FAIL(error, RCAL_BAD_INPUT, "the draws have no column %s", parameters[k].name);
        for (size_t s = 0; column && s < draws->chains * length; s++)
            points->points[s * slots + parameters[k].slot] =
                column[s / length * draws->length + s % length * stride];
    }
    free(parameters);
    if (status != RCAL_OK)
        rcal_range_points_free(points);
    return status;
}

void rcal_range_points_free(rcal_range_points *points) {
    if (!points)
        return;
    free(points->points);
    *points = (rcal_range_points){0};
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
    const size_t draws = p->chains * p->length, slots = rcal_slot_count(p->rows);
    for (size_t row = 0; row < count; row += TILE_ROWS)
        for (size_t draw = 0; draw < draws; draw += TILE_DRAWS) {
            double density[TILE_DRAWS][TILE_ROWS], cdf[TILE_DRAWS][TILE_ROWS];
            const size_t width = count - row < TILE_ROWS ? count - row : TILE_ROWS;
            const size_t height = draws - draw < TILE_DRAWS ? draws - draw : TILE_DRAWS;
            for (size_t s = 0; s < height; s++) {
                const rcal_range_state state = {p->rows, p->model, p->points + (draw + s) * slots};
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

static rcal_status loo_on(const rcal_range_fit *fit, const rcal_observations *rows, size_t stride,
                          const rcal_loo_options *options, rcal_loo *loo, rcal_error *error) {
    rcal_range_points points;
    rcal_status status =
        rcal_range_points_create(rows, fit->estimate->state.model, &fit->draws, stride, &points, error);
    if (status != RCAL_OK)
        return status;
    const rcal_pointwise_likelihood likelihood = rcal_range_pointwise_likelihood(&points);
    status = rcal_loo_compute(&likelihood, options, loo, error);
    rcal_range_points_free(&points);
    return status;
}

rcal_status rcal_range_loo(const rcal_range_fit *fit, uint64_t seed, rcal_loo *loo, rcal_error *error) {
    const rcal_observations *rows = fit->estimate->state.rows;
    rcal_loo_options options = rcal_loo_defaults();
    double *at_mode = NULL;
    if (rows->count > RCAL_FULL_LOO_ROWS) {
        at_mode = malloc(rows->count * sizeof *at_mode);
        if (!at_mode)
            return RCAL_OUT_OF_MEMORY(error);
        rcal_range_evaluate(&fit->estimate->state, 0, rows->count,
                            &(rcal_range_pointwise){.log_density = at_mode});
        options.approximate_elpd = at_mode;
        options.sample_size = LOO_SAMPLE;
        options.seed = seed;
    }
    const rcal_status status = loo_on(fit, rows, 1, &options, loo, error);
    free(at_mode);
    return status;
}

rcal_status rcal_range_loo_pit(const rcal_range_fit *fit, size_t most, rcal_loo *loo, rcal_error *error) {
    rcal_observations thinned;
    rcal_status status = rcal_observations_thin(fit->estimate->state.rows, most, &thinned, error);
    if (status != RCAL_OK)
        return status;
    rcal_loo_options options = rcal_loo_defaults();
    options.pit = true;
    status = loo_on(fit, &thinned, (fit->draws.chains * fit->draws.length + PIT_DRAWS - 1) / PIT_DRAWS,
                    &options, loo, error);
    rcal_observations_free(&thinned);
    return status;
}
