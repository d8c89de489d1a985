/* Tries a calibration and its absence on one run. */
#include "calib/verdict/verdict.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/sensor/path.h"
#include "model/sensor/site.h"
#include "model/truth/heading.h"
#include "model/truth/truth.h"

#include <string.h>

enum { MOST_TRIED = 20000, STRETCHES = 10 };

typedef struct {
    const rcal_run *run;
    const rcal_beacon *beacons; /* with fitted positions where the run has none */
    rcal_calibration calibration;
    rcal_floor floor;
    rcal_path *paths; /* to each beacon from the first tag, then from the next */
    double *error;    /* of each measurement, or NaN */
    size_t next;      /* the measurement that the filter has yet to see */
} candidate;

static size_t row_count(const rcal_run *run) {
    return run->range_count ? run->range_count : run->pair_count;
}

/* What only the fit could supply stays: missing coordinates, and the arms of several tags. */
static rcal_calibration uncalibrated(const rcal_calibration *c, double tag_height,
                                     rcal_beacon_calibration *beacons, rcal_tag_calibration *tags) {
    rcal_calibration raw = rcal_calibration_ideal(c->noise.value[RCAL_SIGMA]);
    raw.mean.tag_height = tag_height;
    raw.motion = c->motion;
    raw.site.dimensions = c->site.dimensions;
    raw.max_distance = c->max_distance;
    for (size_t j = 0; j < c->beacon_count; j++) {
        const rcal_beacon_calibration *b = &c->beacons[j];
        beacons[j] = (rcal_beacon_calibration){.surveyed_x = b->surveyed_x,
                                               .surveyed_y = b->surveyed_y,
                                               .surveyed_z = b->surveyed_z,
                                               .x = isnan(b->surveyed_x) ? b->x : b->surveyed_x,
                                               .y = isnan(b->surveyed_y) ? b->y : b->surveyed_y,
                                               .z = isnan(b->surveyed_z) ? b->z : b->surveyed_z};
        memcpy(beacons[j].id, b->id, RCAL_ID_SIZE);
    }
    for (size_t t = 0; t < c->tag_count; t++) {
        const rcal_range_mean *m = &c->tags[t].mean;
        tags[t] = c->tags[t];
        tags[t].mean = (rcal_range_mean){.lever_x = m->lever_x, .lever_y = m->lever_y, .lever_z = m->lever_z};
    }
    raw.beacons = beacons;
    raw.beacon_count = c->beacon_count;
    raw.tags = tags;
    raw.tag_count = c->tag_count > 1 ? c->tag_count : 0;
    return raw;
}

static void list_paths(candidate *c) {
    const rcal_run *run = c->run;
    c->floor = rcal_floor_of(&c->calibration, c->beacons, run->beacon_count);
    for (size_t t = 0, k = 0; t == 0 || t < run->tag_count; t++)
        for (size_t j = 0; j < run->beacon_count; j++)
            c->paths[k++] = rcal_path_of(&c->calibration, &c->floor, run->tag_count ? run->tags[t] : NULL,
                                         &c->beacons[j]);
}

static double error_at(const candidate *c, const rcal_range *row, const rcal_pose *pose) {
    const rcal_paths sum = rcal_paths_of(row);
    const rcal_body body = rcal_body_of(pose);
    double error = row->range;
    for (size_t k = 0; k < sum.count; k++) {
        const rcal_path *path = &c->paths[(size_t)row->tag * c->run->beacon_count + (size_t)sum.beacon[k]];
        rcal_prediction mean;
        rcal_path_predict(path->value, path->terms, &body, &mean);
        error -= sum.sign[k] * mean.range;
    }
    return error;
}

static void compare_with_tape(candidate *c) {
    for (size_t i = 0; i < c->run->pair_count; i++) {
        const rcal_pair *pair = &c->run->pairs[i];
        rcal_path path = c->paths[pair->beacon];
        if (pair->has_from)
            path.value[RCAL_TAG_OFFSET] = c->paths[pair->from].value[RCAL_BETA];
        double gain;
        c->error[i] = pair->range - rcal_path_range_at(path.value, path.terms, pair->distance, &gain);
    }
}

static void compare_with_truth(candidate *c, rcal_truth truth) {
    for (size_t i = 0; i < c->run->range_count; i++) {
        const rcal_range *row = &c->run->ranges[i];
        rcal_pose pose;
        if (!rcal_truth_at(&truth, row->time + c->calibration.mean.time_offset, &pose))
            continue;
        /* Such a beacon's height is from the tag, so the truth's z has no part in it. */
        if (isnan(c->beacons[row->beacon].z) && c->calibration.site.dimensions < 3)
            pose.z = c->floor.z;
        c->error[i] = error_at(c, row, &pose);
    }
}

static void predict_next(void *context, rcal_filter *filter, const rcal_estimate *row) {
    candidate *c = context;
    const rcal_range *ranges = c->run->ranges;
    const double lag = c->calibration.mean.time_offset, slack = 1e-6;
    while (c->next < c->run->range_count && ranges[c->next].time + lag <= row->time + slack)
        c->next++;
    for (size_t i = c->next; i < c->run->range_count && ranges[i].time <= ranges[c->next].time + slack; i++) {
        if (!isnan(c->error[i]))
            return;
        const rcal_estimate at = rcal_filter_estimate(filter, ranges[i].time + lag);
        const rcal_pose pose = {
            .x = at.x, .y = at.y, .z = isnan(at.z) ? c->floor.z : at.z, .heading = at.heading};
        c->error[i] = error_at(c, &ranges[i], &pose);
    }
}

/* Fails quietly: a run that the filter cannot take still has ranges to judge. */
static void track(candidate *c, const rcal_pose *start, rcal_trial_side *side) {
    rcal_filter_options options = rcal_filter_defaults();
    rcal_filter_options_for(&options, c->run);
    rcal_replay_options replay = rcal_replay_defaults();
    rcal_score_options whole = rcal_score_defaults();
    /* Only odometry says which way the truth's body faces, and then roughly. */
    if (start)
        options.start = (rcal_start){start->x, start->y, options.odometry ? start->heading : NAN, NAN, 0.2};
    else
        replay.observe = predict_next;
    replay.context = c;
    rcal_filter *filter = NULL;
    if (rcal_filter_create(&filter, &c->calibration, c->beacons, c->run->beacon_count, &options, NULL) ==
            RCAL_OK &&
        rcal_replay(filter, c->run, &replay, &side->track, NULL) == RCAL_OK && start &&
        rcal_replay_score(&side->track, c->run, &whole, &side->score, NULL) != RCAL_OK)
        side->score = (rcal_score){0};
    rcal_filter_free(filter);
}

/* Returns the sd of the Gaussian whose 90% interval holds 90% of the errors. */
static double summarise(const candidate *c, double *sizes, rcal_trial_side *side, size_t *count) {
    double squares = 0;
    *count = 0;
    for (size_t i = 0; i < row_count(c->run); i++)
        if (isfinite(c->error[i])) {
            sizes[(*count)++] = fabs(c->error[i]);
            squares += c->error[i] * c->error[i];
        }
    side->range_rmse = sqrt(squares / (double)*count);
    side->range_median = *count ? rcal_median(sizes, *count) : NAN;
    return *count ? rcal_quantile(sizes, *count, 0.9) / 1.645 : NAN;
}

static void assume_noise(candidate *raw, double sd) {
    if (sd > 0)
        raw->calibration.noise.value[RCAL_SIGMA] = raw->calibration.difference_sigma = sd;
}

/* Errors are correlated, so the scatter that counts is between stretches of the log. */
static rcal_benefit judge(double size[RCAL_SIDES][STRETCHES], double overall_ratio) {
    const double least_change = log(1.1), overall = log(overall_ratio);
    double count = 0, sum = 0, squares = 0;
    for (size_t k = 0; k < STRETCHES; k++) {
        const double change = log(size[RCAL_CALIBRATED][k] / size[RCAL_RAW][k]);
        if (!isfinite(change))
            continue;
        count++;
        sum += change;
        squares += change * change;
    }
    if (!isfinite(overall))
        return RCAL_BENEFIT_UNKNOWN;
    const double se = count > 1 ? sqrt(fmax(squares - sum * sum / count, 0) / (count - 1) / count) : 0;
    if (fabs(overall) < fmax(least_change, 2 * se))
        return RCAL_BENEFIT_NONE;
    return overall < 0 ? RCAL_BENEFIT_BETTER : RCAL_BENEFIT_WORSE;
}

static rcal_benefit judge_ranges(const candidate *both, double *sizes, const rcal_verdict *verdict) {
    const size_t rows = row_count(both->run);
    double median[RCAL_SIDES][STRETCHES];
    for (int side = 0; side < RCAL_SIDES; side++)
        for (size_t k = 0; k < STRETCHES; k++) {
            size_t count = 0;
            for (size_t i = k * rows / STRETCHES; i < (k + 1) * rows / STRETCHES; i++)
                if (isfinite(both[side].error[i]))
                    sizes[count++] = fabs(both[side].error[i]);
            median[side][k] = count ? rcal_median(sizes, count) : NAN;
        }
    return judge(median, verdict->side[RCAL_CALIBRATED].range_median / verdict->side[RCAL_RAW].range_median);
}

static rcal_benefit judge_positions(rcal_truth truth, const rcal_verdict *verdict) {
    double rmse[RCAL_SIDES][STRETCHES], overall[RCAL_SIDES];
    for (int side = 0; side < RCAL_SIDES; side++) {
        const rcal_replay_track *track = &verdict->side[side].track;
        const rcal_score *score = &verdict->side[side].score;
        overall[side] = score->spatial.count ? score->spatial.rmse : score->all.count ? score->all.rmse : NAN;
        for (size_t k = 0; k < STRETCHES; k++) {
            double squares = 0, count = 0;
            for (size_t i = k * track->count / STRETCHES; i < (k + 1) * track->count / STRETCHES; i++) {
                const rcal_pose *at = &track->poses[i];
                rcal_pose real;
                if (!rcal_truth_at(&truth, at->time, &real))
                    continue;
                squares += pow(at->x - real.x, 2) + pow(at->y - real.y, 2) +
                           (score->spatial.count ? pow(at->z - real.z, 2) : 0);
                count++;
            }
            rmse[side][k] = sqrt(squares / count);
        }
    }
    return judge(rmse, overall[RCAL_CALIBRATED] / overall[RCAL_RAW]);
}

/* Over the rows at which both filters know where they are. */
static double track_shift(const rcal_replay_track *a, const rcal_replay_track *b) {
    double squares = 0, count = 0;
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!a->flags[i] && !b->flags[i]) {
            squares += pow(a->poses[i].x - b->poses[i].x, 2) + pow(a->poses[i].y - b->poses[i].y, 2);
            count++;
        }
    return sqrt(squares / count);
}

static void try_both(candidate *both, const rcal_pose *poses, double *sizes, rcal_verdict *v) {
    const rcal_run *run = &v->run;
    const rcal_truth truth = rcal_truth_over(poses, v->has_truth ? run->truth_count : 0);
    rcal_truth cursor = truth;
    rcal_pose start;
    const bool starts = v->has_truth && run->range_count > 0;
    if (starts)
        rcal_truth_at(&cursor, run->ranges->time + both[RCAL_CALIBRATED].calibration.mean.time_offset,
                      &start);
    for (candidate *c = both; c < both + RCAL_SIDES; c++) {
        list_paths(c);
        for (size_t i = 0; i < row_count(run); i++)
            c->error[i] = NAN;
        if (run->range_count == 0)
            compare_with_tape(c);
        else if (v->has_truth)
            compare_with_truth(c, truth);
    }
    /* With no truth, the raw errors are measured from the calibrated track. */
    if (!v->has_truth) {
        track(&both[RCAL_CALIBRATED], NULL, &v->side[RCAL_CALIBRATED]);
        const rcal_replay_track *best = &v->side[RCAL_CALIBRATED].track;
        for (size_t i = 0; !best->z_variances && i < best->count; i++)
            best->poses[i].z = both[RCAL_RAW].floor.z;
        compare_with_truth(&both[RCAL_RAW], rcal_truth_over(best->poses, best->count));
    }
    assume_noise(&both[RCAL_RAW], summarise(&both[RCAL_RAW], sizes, &v->side[RCAL_RAW], &v->range_count));
    for (size_t i = 0; !v->has_truth && i < run->range_count; i++)
        both[RCAL_RAW].error[i] = NAN;
    const int tracked = run->range_count == 0 ? 0 : v->has_truth ? RCAL_SIDES : 1;
#pragma omp parallel for if (tracked > 1)
    for (int side = 0; side < tracked; side++)
        track(&both[side], starts ? &start : NULL, &v->side[side]);
    for (int side = 0; side < RCAL_SIDES; side++)
        summarise(&both[side], sizes, &v->side[side], &v->range_count);
    v->ranges = judge_ranges(both, sizes, v);
    v->positions = starts ? judge_positions(truth, v) : RCAL_BENEFIT_UNKNOWN;
    v->track_shift = track_shift(&v->side[RCAL_RAW].track, &v->side[RCAL_CALIBRATED].track);
}

/* From the first measurement that has a truth, if any has, with the odometry of the same span. */
static void choose_span(double lag, bool trust_truth, rcal_verdict *v) {
    rcal_run *run = &v->run;
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    rcal_pose pose;
    size_t first = trust_truth && run->truth_count > 0 ? 0 : run->range_count;
    while (first < run->range_count && !rcal_truth_at(&truth, run->ranges[first].time + lag, &pose))
        first++;
    v->has_truth = run->range_count == 0 || first < run->range_count;
    if (run->range_count == 0)
        return;
    first = v->has_truth ? first : 0;
    run->ranges += first;
    run->range_count = run->range_count - first < MOST_TRIED ? run->range_count - first : MOST_TRIED;
    while (run->step_count > 1 && run->steps[1].time <= run->ranges->time + lag) {
        run->steps++;
        run->step_count--;
    }
}

rcal_status rcal_verdict_try(const rcal_calibration *calibration, double tag_height, const rcal_run *run,
                             bool trust_truth, rcal_verdict *verdict, rcal_error *error) {
    *verdict = (rcal_verdict){.run = *run};
    choose_span(calibration->mean.time_offset, trust_truth, verdict);
    const size_t rows = row_count(&verdict->run),
                 paths = (run->tag_count ? run->tag_count : 1) * run->beacon_count;
    rcal_tag_calibration tags[RCAL_MAX_TAGS];
    RCAL_SCRATCH(rcal_beacon_calibration, radios, calibration->beacon_count + 1, error);
    RCAL_SCRATCH(rcal_beacon, beacons, run->beacon_count, error);
    RCAL_SCRATCH(rcal_path, path, RCAL_SIDES * paths, error);
    RCAL_SCRATCH(double, numbers, (RCAL_SIDES + 1) * rows, error);
    RCAL_SCRATCH(rcal_pose, poses, run->truth_count + 1, error);
    rcal_heading_source source = RCAL_HEADING_GIVEN;
    if (verdict->has_truth && run->truth_count > 0)
        RCAL_TRY(rcal_heading_along_truth(run, poses, &source, error));
    for (size_t i = 0; source == RCAL_HEADING_UNKNOWN && i < run->truth_count; i++)
        poses[i].heading = NAN;
    for (size_t j = 0; j < run->beacon_count; j++) {
        const rcal_beacon_calibration *fitted = rcal_calibration_beacon(calibration, run->beacons[j].id);
        beacons[j] = run->beacons[j];
        if (isnan(beacons[j].x) && fitted != &calibration->unseen && calibration->site.dimensions > 0) {
            beacons[j].x = fitted->x;
            beacons[j].y = fitted->y;
            beacons[j].z = fitted->z;
        }
    }
    candidate both[RCAL_SIDES] = {
        {&verdict->run, beacons, uncalibrated(calibration, tag_height, radios, tags), .paths = path,
         .error = numbers},
        {&verdict->run, beacons, *calibration, .paths = path + paths, .error = numbers + rows}};
    try_both(both, poses, numbers + RCAL_SIDES * rows, verdict);
    return RCAL_OK;
}

void rcal_verdict_free(rcal_verdict *verdict) {
    for (int side = 0; side < RCAL_SIDES; side++)
        rcal_replay_track_free(&verdict->side[side].track);
}
