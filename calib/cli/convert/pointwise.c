#include "calib/cli/convert/convert.h"

#include "calib/fit/errors.h"

#include <math.h>

/* Draws a measurement's own noise, given its sum with a normal error of this variance. */
static double draw_own_part(const rcal_noise_component *parts, size_t count, double sum, double variance,
                            rcal_random *random) {
    const rcal_noise_component *part = parts;
    double best = -INFINITY;
    for (size_t k = 0; count > 1 && k < count; k++) { /* the Gumbel-max trick picks one by its weight */
        const double total = variance + parts[k].variance, miss = sum - parts[k].mean;
        const double score = log(parts[k].weight / (sqrt(total) * rcal_random_exponential(random))) -
                             miss * miss / (2 * total);
        part = score > best ? &parts[k] : part;
        best = fmax(best, score);
    }
    const double share = part->variance / (variance + part->variance);
    return part->mean + share * (sum - part->mean) + sqrt(share * variance) * rcal_random_normal(random);
}

/* The draws leave out an estimated track. So each row's mean is drawn from its posterior: the other rows'
 * prediction of it, updated by the row itself. That prediction holds any correlated error. */
static void with_estimated_track(const rcal_range_saved *saved, const double *point, rcal_random *random,
                                 double *log_likelihood, double *change) {
    const rcal_observations *rows = &saved->rows;
    rcal_range_model white = saved->points.model;
    white.terms &= ~(unsigned)RCAL_MEMORY_TERMS;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        rcal_error_model errors;
        rcal_error_model_at(rows, group, white, point, &errors);
        rcal_noise noise = errors.noise;
        noise.value[RCAL_NOISE_GROWTH] = point[RCAL_NOISE_GROWTH];
        rcal_noise_component parts[RCAL_MAX_NOISE_COMPONENTS];
        const size_t count = rcal_noise_components(&noise, parts);
        const double *distance = rows->column[RCAL_COLUMN_DISTANCE];
        for (size_t i = group->begin; i < group->end; i++) {
            const double stretch = rcal_noise_stretch(&noise, distance[i]), *left_out = saved->left_out[i];
            change[i] = stretch * draw_own_part(parts, count, left_out[0] / stretch,
                                                left_out[1] / (stretch * stretch), random);
        }
        const size_t first = group->begin;
        rcal_noise_log_density(&noise, group->end - first, change + first, distance + first,
                               log_likelihood + first);
        for (size_t i = first; i < group->end; i++)
            change[i] = rcal_noise_draw(&noise, distance[i], random) - change[i];
    }
}

void convert_pointwise(const rcal_range_saved *saved, size_t draw, uint64_t seed, double *log_likelihood,
                       double *replicate) {
    const rcal_observations *rows = &saved->rows;
    double point[rows->slot_count];
    rcal_random random = rcal_random_seed(seed, draw + 1);
    rcal_range_points_at(&saved->points, draw, point);
    if (saved->left_out)
        with_estimated_track(saved, point, &random, log_likelihood, replicate);
    else
        rcal_range_evaluate(
            &(rcal_range_state){rows, saved->points.model, point}, 0, rows->count,
            &(rcal_range_pointwise){.log_density = log_likelihood, .redrawn = replicate, .random = &random});
    for (size_t i = 0; i < rows->count; i++)
        replicate[i] += rows->column[RCAL_COLUMN_RANGE][i];
}
