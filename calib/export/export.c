/* Turns the chosen fit into what a filter needs for another run. */
#include "calib/calibrate_private.h"
#include "calib/fit/stored.h"
#include "calib/joint/joint.h"
#include "calib/odometry/motion.h"
#include "model/numeric/order.h"

#include <gsl/gsl_statistics_double.h>
#include <stdio.h>
#include <stdlib.h>

enum { STORED_DRAWS = 200, PROBING_DRAWS = 200, PROBED_ROWS = 24, LEAST_SQUARES_PASSES = 50 };

/* What the runs say of one beacon. */
typedef struct {
    double runs, rows;
    double variance; /* of its predicted range on this site, in one run */
    double moved;    /* m that its fitted position adds to a range, on average */
} beacon_estimate;

typedef struct {
    const rcal_calibrate_result *result;
    const rcal_range_fit *fit;
    const rcal_range_posterior *posterior;
    const rcal_observations *rows;
    rcal_calibration *calibration;
    rcal_beacon_calibration *entries;
    size_t draws;
    double *common, *scratch; /* by draw: the mean of all the offsets */
    double sds[RCAL_MAX_SLOTS], shared_variance;
    beacon_estimate beacons[RCAL_MAX_BEACONS];
} exporter;

static double sd_of(const double *values, size_t count) {
    return count > 1 ? gsl_stats_sd(values, 1, count) : 0;
}

static const rcal_slot *slot_of(const exporter *e, size_t parameter) {
    return &e->rows->slots[e->posterior->parameters[parameter].slot];
}

static bool is_latest_offset(const rcal_slot *slot) {
    return slot->id == RCAL_BETA && slot->beacon >= 0 && !slot->superseded;
}

/* The mean range at a distance, less the distance and the offsets, and its slope, in one draw. */
static double bias_at(const exporter *e, size_t draw, double distance, double *gain) {
    double value[RCAL_PATH_END] = {0};
    for (size_t k = 0; e->posterior->parameters[k].id <= RCAL_CURVE; k++)
        value[e->posterior->parameters[k].id] = rcal_draws_column(&e->fit->draws, k)[draw];
    return rcal_path_range_at(value, RCAL_TERM_CURVE, distance, gain) - distance;
}

static void measure_draws(exporter *e) {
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
    if (kappa_sd > 0 && e->sds[RCAL_CURVE] == 0 && e->rows->kind_count[RCAL_KIND_RANGE] > 0) {
        const double pivot = -gsl_stats_covariance(kappa, 1, e->common, 1, e->draws) / (kappa_sd * kappa_sd);
        c->pivot_distance = fmax(c->min_distance, fmin(c->max_distance, pivot));
    }
    /* With a curve, kappa alone is the slope far away, which is much less sure than the slope among the data.
     */
    for (size_t s = 0; s < e->draws; s++)
        bias_at(e, s, c->pivot_distance, &e->scratch[s]);
    e->sds[RCAL_KAPPA] = sd_of(e->scratch, e->draws);
}

/* Without a truth the scale and the offset that all beacons share are far less sure than what tells one
 * beacon from another. The filter has a state for each, so they are taken out of a draw's errors. Returns the
 * shared offset's. */
static double remove_shared(const exporter *e, const rcal_observations *rows, const double *point,
                            double *error) {
    const double kappa = point[RCAL_KAPPA] - e->fit->mean[RCAL_KAPPA],
                 *truth = rows->column[RCAL_COLUMN_TRUE];
    const bool ranges = rows->kind_count[RCAL_KIND_DIFFERENCE] == 0;
    for (size_t i = 0; i < rows->count; i++)
        error[i] += kappa * (truth[i] - (ranges ? e->calibration->pivot_distance : 0));
    const double shared = ranges ? rcal_sum(rows->count, error) / (double)rows->count : 0;
    for (size_t i = 0; i < rows->count; i++)
        error[i] -= shared;
    return shared;
}

/* A beacon's offset and fitted position are each far less sure than the ranges that they predict together. */
static rcal_status probe_predictions(exporter *e, rcal_error *error) {
    rcal_observations rows;
    rcal_status status = rcal_observations_thin(e->rows, PROBED_ROWS * e->rows->group_count, 1, &rows, error);
    double *usual = status == RCAL_OK ? calloc(3 * rows.count, sizeof *usual) : NULL, point[RCAL_MAX_SLOTS];
    if (!usual) {
        rcal_observations_free(&rows);
        return RCAL_OUT_OF_MEMORY(error);
    }
    double *residual = usual + rows.count, *squares = residual + rows.count;
    const rcal_range_model model = e->posterior->model;
    rcal_range_evaluate(&(rcal_range_state){&rows, model, e->fit->mean}, 0, rows.count,
                        &(rcal_range_pointwise){.residual = usual});
    for (size_t s = 0; s < PROBING_DRAWS; s++) {
        rcal_range_fit_point(e->fit, s * e->draws / PROBING_DRAWS, point);
        rcal_range_evaluate(&(rcal_range_state){&rows, model, point}, 0, rows.count,
                            &(rcal_range_pointwise){.residual = residual});
        for (size_t i = 0; i < rows.count; i++)
            residual[i] -= usual[i];
        if (e->result->details->joint)
            e->shared_variance += pow(remove_shared(e, &rows, point, residual), 2) / PROBING_DRAWS;
        for (size_t i = 0; i < rows.count; i++)
            squares[i] += residual[i] * residual[i] / PROBING_DRAWS;
    }
    for (size_t k = 0; k < rows.slot_count; k++)
        point[k] = rows.slots[k].term == RCAL_TERM_SURVEY ? 0 : e->fit->mean[k];
    rcal_range_evaluate(&(rcal_range_state){&rows, model, point}, 0, rows.count,
                        &(rcal_range_pointwise){.residual = residual});
    for (const rcal_group *group = rows.groups; group < rows.groups + rows.group_count; group++) {
        const int ends[] = {group->slot[0][RCAL_BETA],
                            rows.is_static ? group->slot[0][RCAL_TAG_OFFSET] : group->slot[1][RCAL_BETA]};
        for (size_t p = 0; p < RCAL_COUNT(ends); p++) {
            if (ends[p] < 0 || rows.slots[ends[p]].superseded)
                continue;
            beacon_estimate *beacon = &e->beacons[rows.slots[ends[p]].beacon];
            for (size_t i = group->begin; i < group->end; i++) {
                beacon->variance += (squares[i] / (ends[1] < 0 ? 1 : 2) - beacon->variance) / ++beacon->rows;
                beacon->moved += ((p ? -1 : 1) * (residual[i] - usual[i]) - beacon->moved) / beacon->rows;
            }
        }
    }
    free(usual);
    rcal_observations_free(&rows);
    return RCAL_OK;
}

/* Variances from run to run: of an offset, and of the part that the run's other beacons do not share. */
typedef struct {
    double whole, own;
    bool measured;
} drift;

/* Two-way analysis of variance on the offsets, less what their own errors explain. */
static drift measure_drift(const exporter *e) {
    double whole = 0, shared = 0, noise = 0, freedom = 0, run_sum[RCAL_MAX_RUNS] = {0},
           run_size[RCAL_MAX_RUNS] = {0};
    for (size_t k = 0; k < e->rows->slot_count; k++) {
        const rcal_slot *slot = &e->rows->slots[k];
        if (!is_latest_offset(slot) || e->beacons[slot->beacon].runs < 2)
            continue;
        const beacon_estimate *beacon = &e->beacons[slot->beacon];
        const double gap = e->fit->mean[k] - e->entries[slot->beacon].offset, share = 1 - 1 / beacon->runs;
        whole += gap * gap;
        noise += share * beacon->variance;
        freedom += share;
        run_sum[slot->run] += gap;
        run_size[slot->run]++;
    }
    if (freedom == 0)
        return (drift){0};
    for (size_t run = 0; run < e->rows->source.run_count; run++)
        shared += run_size[run] > 0 ? run_sum[run] * run_sum[run] / run_size[run] : 0;
    const double own_freedom = fmax(1, freedom - (double)e->rows->source.run_count + 1);
    return (drift){fmax(0, whole - noise) / freedom,
                   fmax(0, (whole - shared) / own_freedom - noise / freedom), true};
}

/* Errors that wander in time within a run also differ between runs, by at least half their sd. */
static drift expect_drift(const exporter *e) {
    const bool wanders = e->posterior->model.terms & RCAL_TERM_TIMED || e->rows->is_static;
    const double lasting = wanders ? e->fit->mean[RCAL_CORRELATED_SIGMA] : 0,
                 least = 0.25 * lasting * lasting;
    const drift seen = measure_drift(e);
    return (drift){fmax(seen.whole, least), seen.measured ? seen.own : least, seen.measured};
}

/* The sd of what all offsets may creep together: anything up to as far again. */
static double expect_creep(const exporter *e) {
    double crept = 0;
    for (const rcal_group *group = e->rows->groups;
         !e->rows->is_static && group < e->rows->groups + e->rows->group_count; group++)
        crept = fmax(crept, fabs(e->fit->mean[group->slot[0][RCAL_CREEP]] *
                                 (group->last_time - e->rows->column[RCAL_COLUMN_TIME][group->begin])));
    return crept / sqrt(3);
}

/* The variance of a beacon's mean range at the pivot, wherever it stands. Differences fix only its offset
 * from the rest. */
static double variance_elsewhere(const exporter *e, size_t beacon) {
    memset(e->scratch, 0, e->draws * sizeof *e->scratch);
    for (size_t k = 0; k < e->posterior->first_noise; k++)
        for (size_t s = 0;
             is_latest_offset(slot_of(e, k)) && slot_of(e, k)->beacon == (int)beacon && s < e->draws; s++)
            e->scratch[s] += rcal_draws_column(&e->fit->draws, k)[s] / e->beacons[beacon].runs;
    for (size_t s = 0; s < e->draws; s++) {
        double gain;
        e->scratch[s] += e->rows->kind_count[RCAL_KIND_RANGE]
                             ? bias_at(e, s, e->calibration->pivot_distance, &gain)
                             : -e->common[s];
    }
    return pow(sd_of(e->scratch, e->draws), 2);
}

/* Each offset moves towards the beacons' mean by the share of their scatter that drift explains. One run
 * cannot tell a lasting difference from a passing one, so it gives up at most half. */
static void shrink_offsets(const exporter *e) {
    rcal_calibration *c = e->calibration;
    const double n = (double)c->beacon_count, noise = e->result->details->dependence.robust_sd;
    const drift expected = expect_drift(e);
    double mean = 0, squares = 0, passing = 0;
    for (size_t j = 0; j < c->beacon_count; j++) {
        mean += e->entries[j].offset / n;
        passing += (e->beacons[j].variance + expected.own) / e->beacons[j].runs / n;
    }
    for (size_t j = 0; j < c->beacon_count; j++)
        squares += (e->entries[j].offset - mean) * (e->entries[j].offset - mean);
    const double lasting = fmax(squares / fmax(n - 1, 1) - passing, expected.measured ? 0 : passing);
    for (size_t j = 0; j < c->beacon_count; j++) {
        const beacon_estimate *beacon = &e->beacons[j];
        rcal_beacon_calibration *entry = &e->entries[j];
        const double variance = beacon->variance / beacon->runs, own = variance + expected.own / beacon->runs;
        entry->offset = mean + (lasting + own > 0 ? lasting / (lasting + own) : 1) * (entry->offset - mean);
        entry->offset_sd = sqrt(variance + expected.whole * (1 + 1 / beacon->runs));
        /* A move along the line of sight may be the antenna's pattern and not the survey, and the offset took
         * up the rest. */
        entry->offset_sd_elsewhere =
            hypot(sqrt(fmax(0, variance_elsewhere(e, j) - variance - e->shared_variance)), beacon->moved);
        c->unseen.offset_sd = fmax(c->unseen.offset_sd, hypot(entry->offset_sd, entry->offset_sd_elsewhere));
    }
    /* The noise's sd stands in for one more beacon, so that a few alike do not claim too much. */
    c->unseen.offset = mean;
    c->unseen.offset_sd = hypot(c->unseen.offset_sd, sqrt((squares + noise * noise) / n * (1 + 1 / n)));
    c->offset_drift = sqrt(expected.whole);
    /* What the beacons' errors share does not average out over them. */
    c->mean.tag_offset_sd =
        hypot(hypot(e->result->details->dependence.shared_sd, expect_creep(e)), sqrt(e->shared_variance));
}

/* A register takes one constant, which must also stand for the scale error at the distances that were
 * measured. Each radio gets the share of those distances that least squares gives it, by coordinate descent.
 */
static void share_distances(const exporter *e, double *distance) {
    const rcal_observations *rows = e->rows;
    memset(distance, 0, rows->beacon_count * sizeof *distance);
    for (int pass = 0; pass < (rows->is_static ? LEAST_SQUARES_PASSES : 1); pass++) {
        double sum[RCAL_MAX_BEACONS] = {0}, weight[RCAL_MAX_BEACONS] = {0};
        bool paired = false;
        for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
            const bool from = rows->is_static && group->slot[0][RCAL_TAG_OFFSET] >= 0;
            const double size = (double)(group->end - group->begin);
            const double left =
                rcal_sum(group->end - group->begin, rows->column[RCAL_COLUMN_DISTANCE] + group->begin) -
                size * (distance[group->beacon] + (from ? distance[group->reference] : 0));
            for (int end = 0; end < (from ? 2 : 1); end++) {
                sum[end ? group->reference : group->beacon] += left;
                weight[end ? group->reference : group->beacon] += size;
            }
            paired |= from;
        }
        for (size_t j = 0; j < rows->beacon_count; j++)
            distance[j] += weight[j] > 0 ? sum[j] / weight[j] / (paired ? 2 : 1) : 0;
    }
}

static void find_delays(const exporter *e) {
    double distance[RCAL_MAX_BEACONS], gain;
    share_distances(e, distance);
    const double usual = fmax(e->rows->usual_distance, 1e-9);
    for (size_t k = 0; k < e->posterior->first_noise; k++) {
        if (!is_latest_offset(slot_of(e, k)))
            continue;
        const int j = slot_of(e, k)->beacon;
        const bool paired = strncmp(slot_of(e, k)->name, "delay", 5) == 0;
        for (size_t s = 0; s < e->draws; s++)
            e->scratch[s] = rcal_draws_column(&e->fit->draws, k)[s] +
                            (!e->rows->kind_count[RCAL_KIND_RANGE] ? -e->common[s]
                             : paired ? bias_at(e, s, usual, &gain) * distance[j] / usual
                                      : bias_at(e, s, distance[j], &gain));
        e->entries[j].delay += rcal_sum(e->draws, e->scratch) / (double)e->draws / e->beacons[j].runs;
        e->entries[j].delay_sd =
            hypot(e->entries[j].delay_sd, sd_of(e->scratch, e->draws) / e->beacons[j].runs);
    }
}

/* A lag is its run's, since buffers and clocks start afresh. The next one's may differ as much as these did,
 * or as far as a clock drifted within one. A single run shows only the size of what may change, taken as
 * three sds. */
static void spread_lag(const exporter *e) {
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

/* A composite likelihood fits no correlation, so the filter is given the one with the residuals' first
 * autocorrelation, share * kept, and their sum, share * kept / (1 - kept). */
static void match_correlation(const exporter *e) {
    const rcal_dependence *seen = &e->result->details->dependence;
    const double first = seen->autocorrelation[1], kept = 1 - 2 * first / (seen->inflation - 1);
    if (e->posterior->model.inflation == 0 || !seen->correlated || !(first > 0 && kept > 0))
        return;
    const double length = -e->rows->usual_travel / log(kept);
    rcal_calibration *c = e->calibration;
    const double *noise = c->noise.value, pi = noise[RCAL_PI_NLOS];
    /* Where delays make most of the variance, it is they that last. */
    if (c->noise.family == RCAL_FAMILY_NLOS && !e->rows->kind_count[RCAL_KIND_DIFFERENCE] &&
        pi * (2 - pi) * noise[RCAL_TAU] * noise[RCAL_TAU] > noise[RCAL_SIGMA] * noise[RCAL_SIGMA])
        c->blockage.length = c->blockage.length > 0 ? c->blockage.length : length;
    else
        c->correlation =
            (rcal_correlation){fmin(first / kept, sqrt(first)), length / RCAL_STANDING_SPEED, length};
}

/* Residuals are smaller than the next run's errors by what the fit took from them: Akaike's final prediction
 * error, which matters once correlation leaves few rows to a parameter. */
static void undo_optimism(const exporter *e) {
    const double inflation = e->posterior->model.inflation, rows = (double)e->rows->count;
    const double factor = sqrt(1 + 2 * fmin(0.5, (double)e->posterior->first_noise * inflation / rows));
    e->calibration->noise.value[RCAL_SIGMA] *= factor;
    e->calibration->difference_sigma *= factor;
}

/* Without exact truth, only the survey places the beacons as a whole. This is the sd of their centre. */
static double frame_sd(const exporter *e) {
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
static void allow_for_unseen(const exporter *e, const double *bound) {
    rcal_calibration *c = e->calibration;
    const unsigned left_out = ~(e->posterior->model.terms | e->rows->forced_terms);
    bool driven = e->rows->is_static;
    for (size_t k = 0; k < e->rows->source.run_count; k++)
        driven |= e->rows->source.runs[k].step_count > 0 || e->result->has_odometry;
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        const rcal_parameter *parameter = rcal_parameter_at(id);
        /* Without odometry nothing turns an arm, and the point that is tracked is the one that the truth had.
         */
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
    const rcal_status status = rcal_draws_create(thinned, columns, 1, count, error);
    for (size_t k = 0; status == RCAL_OK && k < thinned->columns; k++) {
        memcpy(thinned->names[k], all->names[k], RCAL_NAME_SIZE);
        for (size_t s = 0; s < count; s++)
            rcal_draws_column(thinned, k)[s] = rcal_draws_column(all, k)[s * total / count];
    }
    return status;
}

static rcal_status export_ranges(exporter *e, rcal_tag_calibration *tags, rcal_error *error) {
    double bound[RCAL_PATH_END];
    for (rcal_parameter_id id = 0; id < RCAL_PATH_END; id++)
        bound[id] = rcal_parameter_at(id)->typical_sd;
    /* An estimated track has absorbed whatever the model leaves out. */
    rcal_status status =
        e->result->details->joint
            ? RCAL_OK
            : rcal_range_bound_unseen(e->fit->estimate, &e->result->options.priors, bound, error);
    measure_draws(e);
    rcal_point_store(&(rcal_range_state){e->rows, e->posterior->model, e->fit->mean}, e->sds, e->entries,
                     tags, e->calibration);
    if (status == RCAL_OK)
        status = probe_predictions(e, error);
    if (status != RCAL_OK)
        return status;
    match_correlation(e);
    undo_optimism(e);
    find_delays(e);
    shrink_offsets(e);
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
    exporter *e = calloc(1, sizeof *e);
    rcal_beacon_calibration *entries = calloc(rows->beacon_count, sizeof *entries);
    rcal_tag_calibration *tags = calloc(RCAL_MAX_TAGS, sizeof *tags);
    double *common = calloc(2 * draws, sizeof *common);
    *c = rcal_calibration_ideal(1);
    c->beacons = entries;
    c->tags = tags;
    rcal_status status = e && entries && tags && common ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK) {
        *e = (exporter){result, fit,           &fit->estimate->posterior, rows, c, entries, draws,
                        common, common + draws};
        status = export_ranges(e, tags, error);
    }
    free(common);
    free(e);
    snprintf(result->file.model, sizeof result->file.model, "%s", fit->name);
    if (result->has_odometry)
        c->odometry = result->details->odometry.calibration;
    if (status == RCAL_OK)
        status = rcal_motion_calibrate(rows->source.runs, rows->source.run_count, &c->motion, error);
    if (status == RCAL_OK && result->details->joint)
        rcal_joint_amend(result->details->joint, entries, c);
    return status == RCAL_OK ? thin_draws(&fit->draws, &result->file.draws, error) : status;
}
