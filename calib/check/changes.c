/* A difference counts as a change when it is beyond both chance and the calibration's own uncertainty, and
 * matters: the calibration's own density of the ranges must rise when it is undone. The run that a
 * calibration was fitted to offers no such rise, however poorly the model describes it. */
#include "calib/check/changes.h"

#include "calib/check/causes.h"
#include "calib/check/dates.h"
#include "diag/pit.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/numeric/text.h"

#include <stdio.h>
#include <stdlib.h>

static const double chance_sds = 4;
static const double allowed_sds = 2;     /* of a term in the calibration; its intervals cover that much */
static const double wide = 1.25;         /* times the noise */
static const double mattering_sds = 0.3; /* of the noise; so small a bias widens the errors by 4% */

/* A series' latest state. Densities and coverages are sums over its rows. */
typedef struct {
    double count;
    double level, level_variance; /* m; the offset that the changed causes leave unexplained */
    double bare_level;            /* m; and that all the causes leave */
    double gain;                  /* nats, by the calibration's noise, once every difference is undone */
    double spread, raw_spread;    /* robust sds in the noise's own, with the differences undone and not */
    double inside[3];             /* of the noise's central intervals, by the better of the two */
    bool is_explained;            /* the causes leave noise alone, up to the last rows */
    bool blamed;
} summary;

static const double masses[] = {0.5, 0.9, 0.98};

typedef struct {
    rcal_expectation *e;
    rcal_check *check;
    summary *series;
    rcal_causes causes;
    bool changed[RCAL_MOST_ADJUSTMENTS];
    rcal_series_errors errors;
    double slopes[RCAL_SERIES_ROWS][RCAL_MOST_ADJUSTMENTS];
} judge;

/* Returns the log density of the errors, and raises the coverages to theirs. */
static double score(const rcal_expected_series *series, const rcal_series_errors *errors, summary *sum) {
    double value[RCAL_SERIES_ROWS], total = 0;
    rcal_noise_cdf(&series->noise, errors->count, errors->residual, errors->distance, value);
    for (size_t k = 0; k < RCAL_COUNT(masses); k++)
        sum->inside[k] =
            fmax(sum->inside[k], sum->count * rcal_pit_coverage(value, errors->count, masses[k]));
    rcal_noise_log_density(&series->noise, errors->count, errors->residual, errors->distance, value);
    /* An outlier that the noise does not allow for has no more say than a range 6 sds out. */
    for (size_t i = 0; i < errors->count; i++)
        total += fmax(value[i] + log(series->spread), -19);
    return total;
}

static void summarise(judge *j, size_t g) {
    const rcal_expected_series *series = &j->e->series[g];
    rcal_series_errors *errors = &j->errors;
    summary *sum = &j->series[g];
    rcal_series_errors_of(j->e, series, &(rcal_adjustments){0}, errors, NULL);
    *sum = (summary){.count = (double)errors->count,
                     .raw_spread = hypot(errors->spread, errors->median - series->centre) / series->spread};
    sum->gain = -score(series, errors, sum);
    rcal_series_errors_of(j->e, series, &j->causes.chosen, errors, NULL);
    for (size_t i = 0; i < errors->count; i++)
        errors->residual[i] += series->centre - errors->median;
    sum->gain += score(series, errors, sum);
    sum->spread = errors->spread / series->spread;
    sum->bare_level = errors->median - series->centre;
    const size_t last = (errors->count + 19) / 20;
    const double at_end = rcal_median(errors->residual + errors->count - last, last) - series->centre;
    sum->is_explained = sum->spread < wide && fabs(at_end) < series->spread;
}

static bool matters(const summary *total) {
    return total->gain > total->count * mattering_sds * mattering_sds / 2;
}

/* The totals, or for the spreads the means, over the series that an adjustment bears on; null for all. */
static summary total_of(const judge *j, const rcal_adjustment *adjustment) {
    summary total = {0};
    for (size_t g = 0; g < j->e->rows->group_count; g++) {
        const summary *own = &j->series[g];
        if (adjustment && !rcal_adjustment_bears_on(adjustment, &j->e->series[g]))
            continue;
        total.count += own->count;
        total.gain += own->gain;
        total.spread += own->count * log(own->spread);
        total.raw_spread += own->count * log(own->raw_spread);
        for (size_t k = 0; k < RCAL_COUNT(masses); k++)
            total.inside[k] += own->inside[k];
    }
    total.spread = exp(total.spread / total.count);
    total.raw_spread = exp(total.raw_spread / total.count);
    return total;
}

/* Whether a cause is one that the calibration's model left out. In the run that it was fitted to, that is any
 * term it lacks, and the others' bias short of half the noise again. In another, it shows in errors no wider
 * than the noise that was fitted in its place, or for all beacons than the calibration's own intervals. */
static bool was_left_out(const judge *j, const rcal_adjustment *cause, const summary *total) {
    const rcal_parameter *parameter = rcal_parameter_at(cause->id);
    const bool lacked = parameter->each == RCAL_EACH_BEACON || cause->id == RCAL_TAG_HEIGHT ||
                        j->e->series->path->value[cause->id] == 0;
    const bool covers = j->check->coverage_50 >= masses[0] && j->check->coverage_90 >= masses[1];
    return j->check->fitted_to ? lacked || total->raw_spread < 1.5
                               : total->raw_spread < hypot(1, mattering_sds) ||
                                     (covers && parameter->each != RCAL_EACH_BEACON);
}

static double calibrated_sd(const judge *j, const rcal_adjustment *adjustment) {
    for (const rcal_expected_series *series = j->e->series; series < j->e->series + j->e->rows->group_count;
         series++)
        if (rcal_adjustment_bears_on(adjustment, series))
            return series
                ->path[series->paths.count > 1 && (size_t)series->paths.beacon[1] == adjustment->owner]
                .sd[adjustment->id];
    return 0;
}

/* Lists an adjustment, and marks the series that it bears on if it has changed. Its date is the earliest of
 * theirs, if most have one. */
static rcal_parameter_change *list_change(judge *j, const rcal_adjustment *a, double sd, bool changed) {
    const rcal_observations *rows = j->e->rows;
    const rcal_parameter *parameter = rcal_parameter_at(a->id);
    const bool named =
        parameter->each == RCAL_EACH_BEACON || (parameter->each == RCAL_EACH_TAG && rows->tag_count > 1);
    rcal_parameter_change *change = &j->check->changes[j->check->change_count++];
    *change = (rcal_parameter_change){.change = a->value, .sd = sd, .changed = changed, .since = NAN};
    if (named)
        snprintf(change->name, sizeof change->name, "%s[%s]", parameter->name,
                 parameter->each == RCAL_EACH_BEACON ? rows->beacons[a->owner].id : rows->tags[a->owner]);
    else
        snprintf(change->name, sizeof change->name, "%s", parameter->name);
    double count = 0, dated = 0, earliest = NAN;
    for (size_t g = 0; changed && g < rows->group_count; g++) {
        if (!rcal_adjustment_bears_on(a, &j->e->series[g]))
            continue;
        j->series[g].blamed = true;
        count++;
        const double since = rcal_series_since(j->e, &j->e->series[g]);
        dated += !isnan(since);
        earliest = fmin(earliest, since);
    }
    change->since = 2 * dated >= count ? earliest : NAN;
    return change;
}

static rcal_text date_of(const judge *j, double since) {
    if (isnan(since))
        return rcal_format("from the start of the run");
    return rcal_format("from %.1f s into the run (time %.3f)", since - j->check->run.ranges[0].time, since);
}

static void note_cause(const judge *j, const rcal_adjustment *cause, const rcal_parameter_change *listed,
                       size_t size) {
    char text[RCAL_MESSAGE_SIZE] = "";
    double since = NAN;
    for (size_t k = 0; k < size; k++) {
        const rcal_parameter *parameter = rcal_parameter_at(cause[k].id);
        if (!listed[k].changed)
            continue;
        since = listed[k].since;
        rcal_append(text, ", ", "%s (%s) by %+.3g%s%s", listed[k].name, parameter->label, listed[k].change,
                    *parameter->unit ? " " : "", parameter->unit);
    }
    const rcal_scope scope = rcal_parameter_at(cause->id)->scope;
    rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING, "%s, %s: %s.",
                   scope == RCAL_SCOPE_SITE    ? "A beacon has moved"
                   : scope == RCAL_SCOPE_ROBOT ? "The tag is mounted differently"
                   : scope == RCAL_SCOPE_RUN   ? "The timing has changed"
                                               : "The radios have changed",
                   date_of(j, since).text, text);
}

/* What belongs to one log and has no place in a calibration, such as a clock's drift, cannot change. */
static void judge_causes(judge *j) {
    const rcal_adjustments *chosen = &j->causes.chosen;
    for (size_t first = 0, size; first < chosen->count; first += size) {
        const rcal_adjustment *cause = chosen->items + first;
        const summary total = total_of(j, cause);
        const bool counts =
            rcal_parameter_at(cause->id)->value.path && matters(&total) && !was_left_out(j, cause, &total);
        const rcal_parameter_change *listed = j->check->changes + j->check->change_count;
        bool any = false;
        size = rcal_cause_size(chosen, first);
        /* Coordinates that trade against each other may each be unsure, though the move is plain. */
        const rcal_adjustment *clearest = cause;
        for (const rcal_adjustment *a = cause; a < cause + size; a++)
            clearest = fabs(a->value) / a->sd > fabs(clearest->value) / clearest->sd ? a : clearest;
        const bool plain = size > 1 && total.raw_spread > 2 * total.spread;
        for (const rcal_adjustment *a = cause; a < cause + size; a++) {
            const double allowed = calibrated_sd(j, a),
                         limit =
                             hypot(plain && a == clearest ? 0 : chance_sds * a->sd, allowed_sds * allowed);
            any |= list_change(j, a, hypot(a->sd, allowed), counts && fabs(a->value) > limit)->changed;
        }
        for (size_t k = first; k < first + size; k++)
            j->changed[k] = any;
        if (any)
            note_cause(j, cause, listed, size);
    }
    const rcal_adjustments *others = &j->causes.others;
    for (const rcal_adjustment *a = others->items; a < others->items + others->count; a++)
        if (rcal_parameter_at(a->id)->value.path && a->sd > 0 &&
            a->sd < rcal_parameter_at(a->id)->prior.b / 2)
            list_change(j, a, hypot(a->sd, calibrated_sd(j, a)), false);
}

/* A cause that is no change may have been taken up by the calibration's offsets, or may not, so an offset
 * differs by no more than both accounts agree on. A drift or a creep is undone in both, which dates it to the
 * run's end. */
static void measure_level(judge *j, size_t g) {
    const rcal_expected_series *series = &j->e->series[g];
    rcal_adjustments undone = j->causes.chosen;
    summary *sum = &j->series[g];
    for (size_t k = 0; k < undone.count; k++)
        undone.items[k].value *= j->changed[k] || !rcal_parameter_at(undone.items[k].id)->value.path;
    rcal_series_errors_of(j->e, series, &undone, &j->errors, j->slopes);
    const double median_efficiency = 2 / RCAL_PI;
    sum->level = j->errors.median - series->centre;
    sum->level = fmin(fmax(sum->level, fmin(sum->bare_level, 0)), fmax(sum->bare_level, 0));
    sum->level_variance =
        pow(fmax(j->errors.spread, series->spread), 2) * series->inflation / (median_efficiency * sum->count);
    for (size_t k = 0; k < undone.count; k++) {
        double slope = 0;
        for (size_t i = 0; undone.items[k].value != 0 && i < j->errors.count; i++)
            slope += j->slopes[i][k] / sum->count;
        sum->level_variance += pow(slope * undone.items[k].sd, 2);
    }
}

/* With several tags, the one whose ranges differ least is taken to be as it was. */
static void judge_tags(judge *j) {
    const rcal_observations *rows = j->e->rows;
    double level[RCAL_MAX_TAGS] = {0}, variance[RCAL_MAX_TAGS] = {0}, count[RCAL_MAX_TAGS] = {0},
           least = INFINITY;
    for (size_t g = 0; g < rows->group_count; g++) {
        const double counts = rcal_common_gain(rows->groups[g].kind);
        level[rows->groups[g].tag] += counts * j->series[g].level;
        variance[rows->groups[g].tag] += counts * j->series[g].level_variance;
        count[rows->groups[g].tag] += counts;
    }
    for (size_t t = 0; t < rows->tag_count; t++)
        least = fabs(level[t] / count[t]) < fabs(least) ? level[t] / count[t] : least;
    for (size_t t = 0; rows->tag_count > 1 && t < rows->tag_count; t++) {
        if (count[t] == 0)
            continue;
        const rcal_adjustment a = {RCAL_TAG_OFFSET, t, level[t] / count[t] - least,
                                   sqrt(2 * variance[t]) / count[t]};
        const summary total = total_of(j, &a);
        const double sd = hypot(a.sd, hypot(calibrated_sd(j, &a), j->e->calibration->offset_drift));
        const rcal_parameter_change *listed =
            list_change(j, &a, sd, matters(&total) && fabs(a.value) > chance_sds * sd);
        if (listed->changed)
            note_cause(j, &a, listed, 1);
        for (size_t g = 0; g < rows->group_count; g++)
            j->series[g].level -=
                rows->groups[g].tag == t ? rcal_common_gain(rows->groups[g].kind) * a.value : 0;
    }
}

typedef struct {
    double offset, step, count;
    double variance, weight; /* a sum over its series, and how many they are */
    double spread;           /* of its noise */
} beacon_level;

/* Least squares for the offsets whose signed sums are the levels, by damped Jacobi sweeps. Differences fix
 * them only up to a constant, for which most beacons are taken to be as they were. So are they for ranges, as
 * far as the calibration is unsure of the offset that all share. */
static void share_levels(const judge *j, beacon_level *beacons) {
    enum { SWEEPS = 200 };
    const rcal_observations *rows = j->e->rows;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t g = 0; g < rows->group_count; g++) {
            const rcal_paths *ends = &j->e->series[g].offsets;
            double left = j->series[g].level;
            for (size_t p = 0; p < ends->count; p++)
                left -= ends->sign[p] * beacons[ends->beacon[p]].offset;
            for (size_t p = 0; p < ends->count; p++) {
                beacons[ends->beacon[p]].step +=
                    j->series[g].count * ends->sign[p] * left / (double)ends->count;
                beacons[ends->beacon[p]].count += sweep == 0 ? j->series[g].count : 0;
            }
        }
        for (beacon_level *b = beacons; b < beacons + rows->beacon_count; b++) {
            b->offset += b->step / b->count;
            b->step = 0;
        }
    }
    double sorted[RCAL_MAX_BEACONS];
    for (size_t b = 0; b < rows->beacon_count; b++)
        sorted[b] = beacons[b].offset;
    const double allowed = rcal_distance_count(rows->kind_count)
                               ? allowed_sds * j->e->calibration->mean.tag_offset_sd
                               : INFINITY;
    const double common = fmax(-allowed, fmin(allowed, rcal_median(sorted, rows->beacon_count)));
    for (size_t b = 0; b < rows->beacon_count; b++)
        beacons[b].offset -= common;
}

static bool has_moved(const judge *j, size_t beacon) {
    const rcal_adjustments *chosen = &j->causes.chosen;
    for (size_t k = 0; k < chosen->count; k++)
        if (j->changed[k] && rcal_parameter_at(chosen->items[k].id)->each == RCAL_EACH_BEACON &&
            chosen->items[k].owner == beacon)
            return true;
    return false;
}

/* A beacon that has moved, or whose ranges no change explains, has its offset marked too. */
static void judge_offsets(judge *j, beacon_level *beacons) {
    const rcal_observations *rows = j->e->rows;
    share_levels(j, beacons);
    for (size_t g = 0; g < rows->group_count; g++) {
        const rcal_expected_series *series = &j->e->series[g];
        const rcal_expected_row usual =
            rcal_expect_row(j->e, series, (series->first + series->group->end) / 2);
        for (size_t p = 0; p < series->offsets.count; p++) {
            beacon_level *b = &beacons[series->offsets.beacon[p]];
            const double share = j->series[g].count / b->count;
            b->variance += share * (share * (double)series->offsets.count * j->series[g].level_variance +
                                    usual.offset_sd * usual.offset_sd / (double)series->paths.count);
            b->spread += share * series->spread;
        }
    }
    const summary all = total_of(j, NULL);
    const size_t listed = j->check->change_count;
    j->check->change_count = 0;
    for (size_t b = 0; b < rows->beacon_count; b++) {
        const rcal_adjustment a = {RCAL_BETA, b, beacons[b].offset, sqrt(beacons[b].variance)};
        const summary total = total_of(j, &a);
        const bool shifted =
            matters(&total) && fabs(a.value) > fmax(chance_sds * a.sd, mattering_sds * beacons[b].spread);
        const bool scattered = total.count > 40 && total.inside[2] < total.count / 2 &&
                               all.inside[2] > all.count / 2 && !j->check->fitted_to;
        const bool moved = has_moved(j, b);
        const rcal_text when = date_of(j, list_change(j, &a, a.sd, shifted || scattered || moved)->since);
        if (scattered && !moved)
            rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING,
                           "Beacon %s: its errors are %.2g times as wide as the calibration's, %s, and no "
                           "offset or position explains them.",
                           rows->beacons[b].id, total.spread, when.text);
        else if (shifted && !moved)
            rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING,
                           "Beacon %s reads %+.3f m (sd %.3f) from its calibration, %s.", rows->beacons[b].id,
                           a.value, a.sd, when.text);
    }
    j->check->change_count = listed;
}

/* The series that are blamed already have no say. Noise that has narrowed harms nothing. */
static void judge_noise(judge *j) {
    static const double slack[] = {0.1, 0.05};         /* what a noise a quarter wider loses, less chance */
    static const double by_log_sigma[] = {0.43, 0.34}; /* the slopes of those coverages */
    double count = 0, inflation = 0, log_ratio = 0, inside[2] = {0};
    for (size_t g = 0; g < j->e->rows->group_count; g++) {
        const summary *own = &j->series[g];
        if (own->blamed && own->inside[2] < own->count / 2)
            continue;
        count += own->count;
        inflation += own->count * j->e->series[g].inflation;
        log_ratio += own->count * log(own->spread);
        inside[0] += own->inside[0];
        inside[1] += own->inside[1];
    }
    const double each = sqrt(inflation) / count; /* the sd of a mean of unit variances */
    bool wider = false;
    for (size_t k = 0; k < 2; k++)
        wider |= inside[k] / count <
                 masses[k] - fmax(slack[k], hypot(chance_sds * each * sqrt(masses[k] * (1 - masses[k])),
                                                  chance_sds * by_log_sigma[k] * j->check->log_sigma_sd));
    const double robust_sd_error = 1.17;
    const rcal_adjustment a = {RCAL_SIGMA, 0, log_ratio / count, robust_sd_error * each};
    const rcal_text when = date_of(j, list_change(j, &a, a.sd, wider)->since);
    if (wider)
        rcal_notes_add(&j->check->notes, RCAL_NOTE_FINDING,
                       "The noise is wider than the calibration's, %s: its robust sd is %.2f times as large, "
                       "and %.0f%% of errors lie in the 90%% interval once all else is allowed for.",
                       when.text, exp(a.value), 100 * inside[1] / count);
}

static rcal_status judge_all(judge *j, rcal_error *error) {
    const rcal_observations *rows = j->e->rows;
    RCAL_SCRATCH(beacon_level, beacons, rows->beacon_count, error);
    RCAL_TRY(rcal_causes_find(j->e, &j->causes, error));
    rcal_notes_free(&j->check->notes);
    j->check->change_count = rows->beacon_count;
    for (size_t g = 0; g < rows->group_count; g++)
        summarise(j, g);
    judge_causes(j);
    for (size_t g = 0; g < rows->group_count; g++)
        measure_level(j, g);
    judge_tags(j);
    judge_offsets(j, beacons);
    judge_noise(j);
    return RCAL_OK;
}

/* A beacon that was moved looks like a staircase of steps, so later steps count only where no cause explains
 * a series, and only if they explain it better. What is found then dates each suspect series: boldly at
 * first, since a fit across a change takes it for correlated errors. */
static rcal_status judge_and_date(judge *j, const rcal_run *run, rcal_error *error) {
    rcal_expectation *e = j->e;
    const size_t groups = e->rows->group_count;
    const bool dates = !e->rows->is_static && !j->check->fitted_to;
    if (dates)
        RCAL_TRY(rcal_date_by_rises(e, j->check->pit, error));
    for (size_t g = 0; g < groups; g++) {
        rcal_date_by_shifts(e, &e->series[g], run, !dates);
        e->series[g].stepped = e->series[g].first;
    }
    RCAL_TRY(judge_all(j, error));
    for (int pass = 0; dates && pass < 2; pass++) {
        bool differs = false;
        for (size_t g = 0; g < groups; g++) {
            rcal_expected_series *series = &e->series[g];
            const summary *own = &j->series[g];
            const size_t first = series->first;
            if (pass == 0 && !own->is_explained) {
                rcal_date_by_shifts(e, series, run, true);
                series->has_stairs = series->first != first;
                series->spread_before_stairs = own->spread;
            } else if (series->has_stairs && own->spread > series->spread_before_stairs) {
                series->first = series->stepped;
                differs = true;
                continue;
            }
            if (!series->has_stairs && (own->blamed || own->raw_spread > wide || first != series->stepped))
                series->first = rcal_first_row_of(
                    e, series, &(rcal_found_state){&j->causes.chosen, own->bare_level, own->spread},
                    j->check->residual, pass ? series->inflation * (double)series->stride : 1,
                    series->stepped);
            differs |= series->first != first;
        }
        if (differs)
            RCAL_TRY(judge_all(j, error));
    }
    return RCAL_OK;
}

rcal_status rcal_check_changes(rcal_expectation *e, const rcal_run *run, rcal_check *check,
                               rcal_error *error) {
    const rcal_observations *rows = e->rows;
    RCAL_SCRATCH(judge, j, 1, error);
    RCAL_SCRATCH(summary, series, rows->group_count, error);

    check->changes = calloc(rows->beacon_count + 2 * (size_t)RCAL_MOST_ADJUSTMENTS + RCAL_MAX_TAGS + 1,
                            sizeof *check->changes);
    if (!check->changes)
        return RCAL_OUT_OF_MEMORY(error);
    j->e = e;
    j->check = check;
    j->series = series;
    RCAL_TRY(judge_and_date(j, run, error));
    /* Thinned rows are further apart, and so less alike. */
    for (size_t g = 0; g < rows->group_count; g++) {
        const rcal_expected_series *own = &e->series[g];
        const double share = (double)(own->group->end - own->group->begin) / (double)rows->count;
        check->inflation += share * (own->inflation - 1) * (double)own->stride;
    }

    return RCAL_OK;
}
