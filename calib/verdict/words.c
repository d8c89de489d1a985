/* The verdict for the terminal, the report and JSON. */
#include "calib/verdict/verdict.h"
#include "data/json.h"
#include "model/kind.h"
#include "model/numeric/text.h"

#include <math.h>
#include <stdio.h>

rcal_benefit rcal_verdict_benefit(const rcal_verdict *verdict) {
    return verdict->positions != RCAL_BENEFIT_UNKNOWN ? verdict->positions : verdict->ranges;
}

static size_t add_row(rcal_verdict_text *text, const char *name, int decimals, const char *unit, double raw,
                      double calibrated) {
    snprintf(text->rows[text->row_count].name, sizeof text->rows->name, "%s", name);
    for (int side = 0; side < RCAL_SIDES; side++)
        snprintf(text->rows[text->row_count].cell[side], sizeof text->rows->cell[side], "%.*f%s", decimals,
                 side == RCAL_RAW ? raw : calibrated, unit);
    return text->row_count++;
}

/* Two digits of the smaller, and as many decimals of the other. */
static size_t add_metres(rcal_verdict_text *text, const char *name, double raw, double calibrated) {
    return add_row(text, name, (int)fmin(fmax(1 - floor(log10(fmin(raw, calibrated))), 0), 6), " m", raw,
                   calibrated);
}

static void add_coverage(rcal_verdict_text *text, const rcal_verdict *v) {
    const size_t row =
        add_row(text, "90% ellipses that hold the truth", 0, "%", 100 * v->side[RCAL_RAW].score.coverage_90,
                100 * v->side[RCAL_CALIBRATED].score.coverage_90);
    /* Errors last, so a short track's coverage scatters widely about 90%. */
    if (v->side[RCAL_CALIBRATED].score.coverage_90 < 0.6)
        rcal_append(text->headline, " ",
                    "The filter is too sure of itself: its 90%% ellipses hold the truth %s of the time.",
                    text->rows[row].cell[RCAL_CALIBRATED]);
}

static void say_change(rcal_verdict_text *text, size_t row) {
    rcal_append(text->headline, " ", "The %s goes from %s to %s.", text->rows[row].name,
                text->rows[row].cell[RCAL_RAW], text->rows[row].cell[RCAL_CALIBRATED]);
}

/* Whether the track keeps within a few range errors of one place. */
static bool stays_put(const rcal_trial_side *side) {
    const rcal_replay_track *track = &side->track;
    for (size_t i = 0; i < track->count; i++)
        if (!track->flags[i] &&
            hypot(track->poses[i].x - track->poses[track->count / 2].x,
                  track->poses[i].y - track->poses[track->count / 2].y) > 5 * side->range_median)
            return false;
    return track->count > 0;
}

static const char *opening(const rcal_verdict *v) {
    const rcal_benefit benefit = rcal_verdict_benefit(v);
    if (benefit == RCAL_BENEFIT_NONE && v->ranges == RCAL_BENEFIT_BETTER)
        return "Calibration does not clearly help the positions, though it helps the ranges.";
    if (benefit == RCAL_BENEFIT_NONE)
        return v->has_truth ? "Calibration does not clearly help."
                            : "Calibration does not clearly help to predict the ranges.";
    if (benefit == RCAL_BENEFIT_WORSE)
        return "Calibration does not help: it makes the errors larger.";
    if (v->ranges != RCAL_BENEFIT_BETTER)
        return "Calibration helps the positions, though not the ranges.";
    return v->has_truth ? "Calibration helps." : "Calibration helps to predict the ranges.";
}

rcal_verdict_text rcal_verdict_in_words(const rcal_verdict *v) {
    const rcal_trial_side *raw = &v->side[RCAL_RAW], *calibrated = &v->side[RCAL_CALIBRATED];
    rcal_verdict_text text = {0};
    if (rcal_verdict_benefit(v) == RCAL_BENEFIT_UNKNOWN) {
        rcal_append(text.headline, "", "Whether calibration helps is untested: %s.", v->held_out);
        return text;
    }
    rcal_append(text.headline, "", "%s", opening(v));
    rcal_append(text.method, "", "Measured on %s.", v->held_out);
    size_t counts[RCAL_KIND_COUNT];
    rcal_count_kinds(&v->run, counts);
    const rcal_measurement_kind kind = rcal_usual_kind(counts);
    const rcal_text name = rcal_format(!v->has_truth            ? "median miss of the next %s"
                                       : rcal_is_distance(kind) ? "median %s error"
                                                                : "median error of a %s",
                                       rcal_kinds[kind].column);
    say_change(&text, add_metres(&text, name.text, raw->range_median, calibrated->range_median));
    if (v->positions != RCAL_BENEFIT_UNKNOWN) {
        const bool spatial = calibrated->score.spatial.count > 0 && raw->score.spatial.count > 0;
        size_t row = add_metres(&text, spatial ? "position RMSE in the plane" : "position RMSE",
                                raw->score.all.rmse, calibrated->score.all.rmse);
        if (spatial)
            row = add_metres(&text, "position RMSE in 3D", raw->score.spatial.rmse,
                             calibrated->score.spatial.rmse);
        say_change(&text, row);
        add_coverage(&text, v);
        rcal_append(text.method, " ",
                    "Both filters start from the true pose, and every row of the track counts.");
    } else if (!v->has_truth) {
        rcal_append(text.method, " ", "With no exact truth, position errors are unknown");
        if (isfinite(v->track_shift))
            rcal_append(text.method, "", "; calibration moves the track by %.2g m (RMS)", v->track_shift);
        rcal_append(text.method, "", ".");
    }
    if (stays_put(calibrated))
        rcal_append(text.method, " ", "The robot hardly moves there, so this says little of other places.");
    return text;
}

static json_t *side_json(const rcal_trial_side *side) {
    const rcal_score *score = &side->score;
    json_t *object = json_object();
    rcal_json_set_number(object, "range_median_m", side->range_median);
    rcal_json_set_number(object, "range_rmse_m", side->range_rmse);
    rcal_json_set_number(object, "rmse_m", score->all.count ? score->all.rmse : NAN);
    rcal_json_set_number(object, "rmse_3d_m", score->spatial.count ? score->spatial.rmse : NAN);
    rcal_json_set_number(object, "coverage_90", score->all.count ? score->coverage_90 : NAN);
    return object;
}

json_t *rcal_verdict_json(const rcal_verdict *verdict) {
    static const char *const names[] = {"unknown", "worse", "no clear change", "better"};
    const rcal_benefit benefit = rcal_verdict_benefit(verdict);
    const rcal_verdict_text text = rcal_verdict_in_words(verdict);
    json_t *object = json_object();
    rcal_json_set(object, "helps",
                  benefit == RCAL_BENEFIT_UNKNOWN ? json_null()
                                                  : json_boolean(benefit == RCAL_BENEFIT_BETTER));
    rcal_json_set_text(object, "text", text.headline);
    rcal_json_set_text(object, "ranges", names[verdict->ranges]);
    rcal_json_set_text(object, "positions", names[verdict->positions]);
    if (benefit == RCAL_BENEFIT_UNKNOWN)
        return object;
    rcal_json_set_text(object, "held_out", verdict->held_out);
    rcal_json_set_count(object, "measurements", verdict->range_count);
    rcal_json_set(object, "has_truth", json_boolean(verdict->has_truth));
    rcal_json_set_number(object, "track_shift_m", verdict->track_shift);
    rcal_json_set(object, "raw", side_json(&verdict->side[RCAL_RAW]));
    rcal_json_set(object, "calibrated", side_json(&verdict->side[RCAL_CALIBRATED]));
    return object;
}
