/* The replicates of the binned predictive check, at a cost that does not grow with the log. */
#include "calib/fit/binned.h"

#include "calib/fit/errors.h"
#include "model/sensor/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    REPLICATES = 2000,
    ROWS_PER_BIN = 48,
    MOST_SAMPLED = 2 * ROWS_PER_BIN * RCAL_MAX_BINS,
    MOST_SIMULATED = 100
};

/* Streams apart from the chains', which count up from 0. */
static const uint64_t first_stream = (uint64_t)1 << 32;

/* A bin's mean prediction is known over all its rows at the mode; a sample shows how a draw moves it. */
typedef struct {
    const rcal_range_fit *fit;
    rcal_bins bins;
    rcal_measurement_kind kind; /* the commonest */
    double inflation;
    uint64_t seed;
    double predicted[RCAL_MAX_BINS], distance[RCAL_MAX_BINS], blocked[RCAL_MAX_BINS], sampled[RCAL_MAX_BINS];
    rcal_observations sample;
    size_t row[MOST_SAMPLED];
    int bin[MOST_SAMPLED];
    double residual[MOST_SAMPLED];
} replicator;

/* The mean of `count` noises: simulated when they are few, else by the central limit. */
static double draw_mean_noise(const rcal_noise *noise, const rcal_noise_component *parts, size_t part_count,
                              double distance, double count, rcal_random *random) {
    if (part_count > 1 && count <= MOST_SIMULATED) {
        const int whole = (int)ceil(count);
        double sum = 0;
        for (int k = 0; k < whole; k++)
            sum += rcal_noise_draw(noise, distance, random);
        return sum / whole;
    }
    double mean = 0, square = 0;
    for (size_t k = 0; k < part_count; k++) {
        mean += parts[k].weight * parts[k].mean;
        square += parts[k].weight * (parts[k].variance + parts[k].mean * parts[k].mean);
    }
    const double sd = sqrt(fmax(0, square - mean * mean) / fmax(count, 1));
    return rcal_noise_stretch(noise, distance) * (mean + sd * rcal_random_normal(random));
}

static void fill_replicate(const void *context, size_t replicate, double *means) {
    const replicator *r = context;
    double point[r->sample.slot_count], residual[r->sample.count + 1];
    rcal_range_fit_point(r->fit, replicate * r->fit->draws.chains * r->fit->draws.length / REPLICATES, point);
    const rcal_range_state state = {&r->sample, r->fit->estimate->state.model, point};
    rcal_range_evaluate(&state, 0, r->sample.count, &(rcal_range_pointwise){.residual = residual});
    rcal_noise noise = rcal_range_state_noise(&state);
    noise = rcal_row_noise(&noise, r->kind);
    rcal_noise_component parts[RCAL_MAX_NOISE_COMPONENTS];
    size_t part_count = rcal_noise_components(&noise, parts);
    rcal_random random = rcal_random_seed(r->seed, first_stream + replicate);
    for (size_t b = 0; b < r->bins.count; b++) {
        if (state.model.terms & RCAL_TERM_BLOCKED) {
            noise.value[RCAL_PI_NLOS] = r->blocked[b];
            part_count = rcal_noise_components(&noise, parts);
        }
        means[b] = r->predicted[b] + draw_mean_noise(&noise, parts, part_count, r->distance[b],
                                                     (double)r->bins.bin[b].count / r->inflation, &random);
    }
    for (size_t i = 0; i < r->sample.count; i++)
        means[r->bin[i]] += (r->residual[i] - residual[i]) / r->sampled[r->bin[i]];
}

/* `values` has room for every row. */
static rcal_status prepare(replicator *r, double *values, rcal_error *error) {
    const rcal_range_state *mode = &r->fit->estimate->state;
    const rcal_observations *rows = mode->rows;
    const double *distance = rows->column[RCAL_COLUMN_TRUE], *range = rows->column[RCAL_COLUMN_RANGE];
    for (size_t i = 0; i < rows->count; i++)
        values[i] = range[i] - distance[i];
    RCAL_TRY(rcal_bins_lay(distance, values, rows->count, &r->bins, error));
    rcal_range_evaluate(mode, 0, rows->count, &(rcal_range_pointwise){.residual = values});
    const rcal_noise noise = rcal_range_state_noise(mode);
    size_t seen[RCAL_MAX_BINS] = {0}, count = 0;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const rcal_paths paths = rcal_group_paths(group);
        rcal_error_model errors;
        rcal_error_model_at(rows, group, mode->model, mode->point, &errors);
        for (size_t i = group->begin; i < group->end; i++) {
            const int b = rcal_bins_find(&r->bins, distance[i]);
            if (b < 0)
                continue;
            const size_t size = r->bins.bin[b].count;
            r->predicted[b] += (range[i] - distance[i] - values[i]) / (double)size;
            r->distance[b] += rows->column[RCAL_COLUMN_DISTANCE][i] / (double)size;
            for (size_t k = 0; mode->model.terms & RCAL_TERM_BLOCKED && k < paths.count; k++) {
                const double share = rcal_errors_blockage_chance(&errors, paths.count, k, i) / (double)size;
                r->blocked[b] += share / (double)paths.count;
                /* A difference's noise is drawn about 0, though its longer path is blocked more often. */
                if (paths.count > 1)
                    r->predicted[b] += paths.sign[k] * share * noise.value[RCAL_TAU] *
                                       rcal_noise_stretch(&noise, rows->column[RCAL_COLUMN_DISTANCE][i]);
            }
            if (seen[b]++ % (size / ROWS_PER_BIN + 1) == 0) {
                r->sampled[b]++;
                r->row[count] = i;
                r->bin[count] = b;
                r->residual[count++] = values[i];
            }
        }
    }
    r->kind = rcal_usual_kind(rows->kind_count);
    return rcal_observations_pick(rows, r->row, count, &r->sample, error);
}

rcal_status rcal_range_binned_check(const rcal_range_fit *fit, double inflation, uint64_t seed,
                                    rcal_binned_check *check, rcal_error *error) {
    replicator *r = calloc(1, sizeof *r);
    double *values = malloc(fit->estimate->state.rows->count * sizeof *values);
    rcal_status status = r && values ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK) {
        r->fit = fit;
        r->inflation = inflation;
        r->seed = seed;
        status = prepare(r, values, error);
        if (status == RCAL_OK)
            status = rcal_binned_check_run(&r->bins, &(rcal_replicates){REPLICATES, fill_replicate, r}, check,
                                           error);
        rcal_observations_free(&r->sample);
    }
    free(values);
    free(r);
    return status;
}
