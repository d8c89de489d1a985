/* Turns the chosen fit into what a filter needs for another run. */
#include "calib/export/exporter.h"
#include "calib/fit/stored.h"
#include "calib/joint/joint.h"
#include "calib/odometry/motion.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/sensor/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { STORED_DRAWS = 200 };

static void measure_draws(rcal_exporter *e) {
    rcal_calibration *c = e->calibration;
    double offsets = 0;
    for (size_t k = 0; k < e->posterior->dimension; k++) {
        const double *column = rcal_draws_column(&e->fit->draws, k);
        e->sds[e->posterior->parameters[k].slot] = sd_of(column, e->draws);
        if (!is_latest_offset(slot_of(e, k)))
            continue;
        e->beacons[slot_of(e, k)->beacon].runs++;
        offsets++;
        for (size_t s = 0; s < e->draws; s++)
            e->common[s] += (column[s] - e->common[s]) / offsets;
    }
    gsl_stats_minmax(&c->min_distance, &c->max_distance, e->rows->column[RCAL_COLUMN_DISTANCE], 1,
                     e->rows->count);
    c->pivot_distance = fmax(c->min_distance, fmin(c->max_distance, e->rows->usual_distance));
    const double *kappa = rcal_draws_find(&e->fit->draws, "kappa"), kappa_sd = e->sds[RCAL_KAPPA];
    if (kappa_sd > 0 && e->sds[RCAL_CURVE] == 0 && rcal_distance_count(e->rows->kind_count) > 0) {
        const double pivot = -gsl_stats_covariance(kappa, 1, e->common, 1, e->draws) / (kappa_sd * kappa_sd);
        c->pivot_distance = fmax(c->min_distance, fmin(c->max_distance, pivot));
    }
    /* With a curve, kappa alone is the slope far away, which is much less sure than the slope among
     * the data. */
    for (size_t s = 0; s < e->draws; s++)
        bias_at(e, s, c->pivot_distance, &e->scratch[s]);
    e->sds[RCAL_KAPPA] = sd_of(e->scratch, e->draws);
}

/* A lag is its run's, since buffers and clocks start afresh. The next one's may differ as much as these did,
 * or as far as a clock drifted within one. A single run shows only the size of what may change, taken as
 * three sds. */
static void spread_lag(const rcal_exporter *e) {
    const rcal_observations *rows = e->rows;
    rcal_range_mean *mean = &e->calibration->mean;
    double lags[RCAL_MAX_RUNS] = {0}, drifted = 0;
    for (const rcal_group *group = rows->groups; !rows->is_static && group < rows->groups + rows->group_count;
         group++) {
        const rcal_run *run = &rows->source.runs[group->run];
        const double whole =
            e->fit->mean[group->slot[0][RCAL_CLOCK_DRIFT]] * (group->last_time - run->ranges[0].time);
        lags[group->run] = e->fit->mean[group->slot[0][RCAL_TIME_OFFSET]] - whole / 2;
        drifted = fmax(drifted, fabs(whole));
    }
    const size_t runs = rows->source.run_count;
    mean->time_offset = rcal_sum(runs, lags) / (double)runs;
    const double between = runs > 1 ? sd_of(lags, runs) * sqrt(1 + 1 / (double)runs) : fabs(lags[0]) / 3;
    mean->time_offset_sd = hypot(hypot(mean->time_offset_sd, drifted), between);
}

/* A field that is smooth between two ranges passes for an exponential one with more of the variance and a
 * longer tail. A filter averages, so it needs the autocorrelations' sum. Where the residuals' is the
 * smaller by over a standard error, the tail gives way. A smaller share would leave white noise, which a fast
 * radio averages away. */
static void match_smoothness(const rcal_exporter *e) {
    const rcal_dependence *seen = &e->result->details->dependence;
    rcal_correlation *correlation = &e->calibration->correlation;
    if (e->posterior->model.inflation > 0 || e->rows->is_static || !seen->correlated)
        return;
    const double largest = seen->inflation * (1 + sqrt(6 * seen->inflation / (double)e->rows->count));
    const double kept = rcal_correlation_kept(correlation, e->rows->usual_period, e->rows->usual_travel);
    const double most_kept = (largest - 1) / (largest - 1 + 2 * correlation->share);
    const double shortened = most_kept < kept && kept < 1 ? log(kept) / log(most_kept) : 1;
    correlation->length *= shortened;
    correlation->time *= shortened;
}

/* A composite likelihood fits no correlation, so the filter is given the one with the residuals' first
 * autocorrelation, share * kept, and their sum, share * kept / (1 - kept). */
static void match_correlation(const rcal_exporter *e) {
    const rcal_dependence *seen = &e->result->details->dependence;
    const double first = seen->nearest, kept = 1 - 2 * first / (seen->inflation - 1);
    if (e->posterior->model.inflation == 0 || !seen->correlated || !(first > 0 && kept > 0))
        return;
    const double length =
        e->rows->is_static ? e->rows->rest[RCAL_CORRELATION_LENGTH] : -e->rows->usual_travel / log(kept);
    rcal_calibration *c = e->calibration;
    const double *noise = c->noise.value, pi = noise[RCAL_PI_NLOS];
    const double share = fmin(first / kept, sqrt(first)), sigma = noise[RCAL_SIGMA];
    const size_t distances = rcal_distance_count(e->rows->kind_count);
    double lasting = share * sigma * sigma, total = sigma * sigma;
    if (c->noise.family == RCAL_FAMILY_NLOS && distances == e->rows->count &&
        pi * (2 - pi) * noise[RCAL_TAU] * noise[RCAL_TAU] > sigma * sigma) {
        /* Delays make most of the variance, so they last too. Once one range foretells half the variance of
         * the next, a state for the rest would learn them. It stays white, as wide as it is in a sum of two.
         */
        const double white = fmin(1, 2 * first * first);
        c->blockage.length = c->blockage.length > 0 ? c->blockage.length : length;
        lasting *= 1 - white;
        total *= 1 + white * first;
    } else if (noise[RCAL_NOISE_GROWTH] == 0 && c->difference_sigma == 0) {
        /* The filter's lasting part is Gaussian, so it holds the tails too, as far as it makes up the error.
         */
        const double tails = share * share * fmax(0, pow(seen->clipped_sd, 2) / (distances ? 1 : 2) - total);
        lasting += tails;
        total += tails;
    }
    c->noise.value[RCAL_SIGMA] = sqrt(total);
    c->correlation = (rcal_correlation){lasting / total, length / RCAL_STANDING_SPEED, length};
}

/* Residuals are smaller than the next run's errors by what the fit took from them: Akaike's final prediction
 * error, which matters once correlation leaves few rows to a parameter. */
static void widen_for_new_runs(const rcal_exporter *e) {
    const double inflation = e->posterior->model.inflation, rows = (double)e->rows->count;
    const double factor = sqrt(1 + 2 * fmin(0.5, (double)e->posterior->first_noise * inflation / rows));
    e->calibration->noise.value[RCAL_SIGMA] *= factor;
    e->calibration->difference_sigma *= factor;
}

/* Without exact truth, only the survey places the beacons as a whole. This is the sd of their centre. */
static double frame_sd(const rcal_exporter *e) {
    double variance = 0;
    for (rcal_parameter_id axis = RCAL_BEACON_X; axis <= RCAL_BEACON_Y; axis++) {
        double count = 0;
        memset(e->scratch, 0, e->draws * sizeof *e->scratch);
        for (size_t k = 0; k < e->posterior->first_noise; k++) {
            if (slot_of(e, k)->id != axis || isnan(e->entries[slot_of(e, k)->beacon].surveyed_x))
                continue;
            count++;
            for (size_t s = 0; s < e->draws; s++)
                e->scratch[s] += (rcal_draws_column(&e->fit->draws, k)[s] - e->scratch[s]) / count;
        }
        variance += pow(sd_of(e->scratch, e->draws), 2) / 2;
    }
    return sqrt(variance);
}

/* What the model leaves out is not thereby zero. */
static void allow_for_unseen(const rcal_exporter *e, const double *bound) {
    rcal_calibration *c = e->calibration;
    const unsigned left_out = ~(e->posterior->model.terms | e->rows->forced_terms);
    bool driven = e->rows->is_static;
    for (size_t k = 0; k < e->rows->source.run_count; k++)
        driven |= e->rows->source.runs[k].step_count > 0 || e->result->has_odometry;
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        const rcal_parameter *parameter = rcal_parameter_at(id);
        /* Without odometry nothing turns an arm, and the point that is tracked is the one that the
         * truth had. */
        const bool matters =
            parameter->each != RCAL_EACH_BEACON && (driven || parameter->term != RCAL_TERM_LEVER);
        if (parameter->term & left_out && parameter->sd.path && matters) {
            double *sd = (void *)((char *)c + parameter->sd.offset);
            *sd = hypot(*sd, bound[id]);
        }
    }
    /* A bend in the bias is often the site's as much as the radios'. */
    c->mean.curve_sd = fabs(c->mean.curve);
    double moves[RCAL_MAX_BEACONS];
    size_t count = 0;
    for (const rcal_beacon_calibration *b = c->beacons; b < c->beacons + c->beacon_count; b++)
        if (b->x_sd > 0 && !isnan(b->surveyed_x))
            moves[count++] =
                hypot(hypot(b->x - b->surveyed_x, b->y - b->surveyed_y), hypot(b->x_sd, b->y_sd)) / sqrt(2);
    c->site.survey_sd =
        count ? rcal_median(moves, count) : hypot(bound[RCAL_BEACON_X], bound[RCAL_BEACON_Y]) / sqrt(2);
}

static rcal_status thin_draws(const rcal_draws *all, rcal_draws *thinned, rcal_error *error) {
    const size_t total = all->chains * all->length, columns = all->columns - RCAL_STATISTICS;
    const size_t count =
        (size_t)fmin(fmin((double)total, STORED_DRAWS), RCAL_MAX_CALIBRATION_VALUES / 2.0 / (double)columns);
    RCAL_TRY(rcal_draws_create(thinned, columns, 1, count, error));
    for (size_t k = 0; k < thinned->columns; k++) {
        memcpy(thinned->names[k], all->names[k], RCAL_NAME_SIZE);
        for (size_t s = 0; s < count; s++)
            rcal_draws_column(thinned, k)[s] = rcal_draws_column(all, k)[s * total / count];
    }
    return RCAL_OK;
}

static rcal_status export_ranges(rcal_exporter *e, rcal_tag_calibration *tags, rcal_error *error) {
    double bound[RCAL_PATH_END];
    for (rcal_parameter_id id = 0; id < RCAL_PATH_END; id++)
        bound[id] = rcal_parameter_at(id)->typical_sd;
    /* An estimated track has absorbed whatever the model leaves out. */
    if (!e->result->details->joint)
        RCAL_TRY(rcal_range_bound_unseen(e->fit->estimate, &e->result->options.priors, bound, error));
    measure_draws(e);
    rcal_point_store(&(rcal_range_state){e->rows, e->posterior->model, e->fit->mean}, e->sds, e->entries,
                     tags, e->calibration);
    match_smoothness(e);
    match_correlation(e);
    e->calibration->correlation.common = e->result->details->dependence.common;
    widen_for_new_runs(e);
    RCAL_TRY(rcal_export_offsets(e, error));
    rcal_export_delays(e);
    spread_lag(e);
    e->calibration->site.frame_sd = e->result->details->joint ? frame_sd(e) : 0;
    allow_for_unseen(e, bound);
    for (size_t t = 0; t < e->calibration->tag_count; t++) {
        tags[t].mean.tag_offset_sd = hypot(tags[t].mean.tag_offset_sd, e->calibration->mean.tag_offset_sd);
        e->calibration->mean.lever_x_sd = e->calibration->mean.lever_y_sd =
            fmax(e->calibration->mean.lever_x_sd, hypot(tags[t].mean.lever_x, tags[t].mean.lever_y));
    }
    return RCAL_OK;
}

rcal_status rcal_calibrate_export(rcal_calibrate_result *result, rcal_error *error) {
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const rcal_observations *rows = fit->estimate->state.rows;
    const size_t draws = fit->draws.chains * fit->draws.length;
    rcal_calibration *c = &result->file.calibration;
    RCAL_SCRATCH(rcal_exporter, e, 1, error);
    RCAL_SCRATCH(double, common, 2 * draws, error);
    rcal_beacon_calibration *entries = calloc(rows->beacon_count, sizeof *entries);
    rcal_tag_calibration *tags = calloc(RCAL_MAX_TAGS, sizeof *tags);
    *c = rcal_calibration_ideal(1);
    c->beacons = entries;
    c->tags = tags;
    if (!entries || !tags)
        return RCAL_OUT_OF_MEMORY(error);
    *e = (rcal_exporter){result, fit,           &fit->estimate->posterior, rows, c, entries, draws,
                         common, common + draws};
    RCAL_TRY(export_ranges(e, tags, error));
    snprintf(result->file.model, sizeof result->file.model, "%s", fit->name);
    if (result->has_odometry)
        c->odometry = result->details->odometry.calibration;
    RCAL_TRY(rcal_motion_calibrate(rows->source.runs, rows->source.run_count, &c->motion, error));
    if (result->details->joint)
        rcal_joint_amend(result->details->joint, c);
    return thin_draws(&fit->draws, &result->file.draws, error);
}
