/* Which checks each purpose makes, and in what order. */
#include "calib/screen/screener_private.h"

#include <math.h>
#include <stdlib.h>

static rcal_status require_rows(const rcal_screener *s) {
    return s->count > 0 ? RCAL_OK : rcal_screen_refuse(s, s->file, "no usable range is left");
}

static rcal_status screen_ranges_alone(rcal_screener *s) {
    rcal_status status = rcal_screen_repeating_ranges(s);
    if (status == RCAL_OK)
        status = rcal_screen_ranges_against_layout(s);
    return status == RCAL_OK ? rcal_screen_ranges_meet(s) : status;
}

static rcal_status screen_ranges_against_truth(rcal_screener *s) {
    const bool moving = s->run->pair_count == 0;
    rcal_status status = moving ? rcal_screen_coverage(s) : RCAL_OK;
    if (status == RCAL_OK)
        status = rcal_screen_stuck_ranges(s);
    if (status == RCAL_OK)
        status = rcal_screen_range_units(s);
    if (status == RCAL_OK)
        status = rcal_screen_wild_ranges(s);
    if (status == RCAL_OK)
        status = require_rows(s);
    if (status == RCAL_OK && moving)
        status = rcal_screen_geometry(s);
    if (status == RCAL_OK)
        status = require_rows(s);
    if (status != RCAL_OK)
        return status;
    /* One model's posterior is honest about a run at one spot; choosing among models is not. */
    status = rcal_screen_variety(s);
    return s->purpose == RCAL_SCREEN_FOR_RANGE_FIT ? rcal_screen_forgive(s, status) : status;
}

static rcal_status screen_ranges(rcal_screener *s) {
    rcal_screen_impossible_ranges(s);
    const rcal_status status = require_rows(s);
    if (status != RCAL_OK)
        return status;
    if (s->run->pair_count || s->truth.count >= 2)
        return screen_ranges_against_truth(s);
    if (s->purpose == RCAL_SCREEN_FOR_TRACKING || s->purpose == RCAL_SCREEN_FOR_INSPECTION)
        return screen_ranges_alone(s);
    return rcal_screen_refuse(s, "truth.csv", "two true poses or more are needed");
}

static rcal_status screen_odometry(const rcal_screener *s) {
    rcal_status status = rcal_screen_step_units(s);
    if (status != RCAL_OK)
        return status;
    rcal_screen_wild_steps(s->run, s->notes);
    if (s->truth.count == 0)
        return rcal_screen_odometry_clock(s);
    rcal_screen_lost_steps(s->run, s->notes);
    return rcal_screen_odometry_against_truth(s);
}

static rcal_status screen_for_purpose(rcal_screener *s) {
    if (s->purpose != RCAL_SCREEN_FOR_TRACKING) {
        rcal_screen_wild_poses(s->run, s->notes);
        s->truth = rcal_truth_over(s->run->truth, s->run->truth_count);
    }
    rcal_status status = s->purpose == RCAL_SCREEN_FOR_ODOMETRY_FIT ? RCAL_OK : screen_ranges(s);
    if (s->purpose == RCAL_SCREEN_FOR_INSPECTION)
        status = rcal_screen_forgive(s, status);
    if (status != RCAL_OK)
        return status;
    /* These use the odometry for nothing but a heading. */
    if (s->purpose == RCAL_SCREEN_FOR_RANGE_FIT || s->purpose == RCAL_SCREEN_FOR_CHECK) {
        rcal_screen_wild_steps(s->run, NULL);
        return RCAL_OK;
    }
    status = screen_odometry(s);
    return s->purpose == RCAL_SCREEN_FOR_INSPECTION ? rcal_screen_forgive(s, status) : status;
}

static void load_rows(rcal_screener *s) {
    const rcal_run *run = s->run;
    for (size_t i = 0; i < s->count; i++)
        s->distance[i] = run->pair_count ? run->pairs[i].distance : NAN;
    for (size_t i = 0; i < run->pair_count; i++)
        s->rows[i] = (rcal_range){(double)i, run->pairs[i].range, run->pairs[i].beacon, (int)i + 1};
    s->start = s->count ? s->rows[0].time : 0;
}

static void store_rows(const rcal_screener *s) {
    rcal_run *run = s->run;
    if (run->pair_count == 0) {
        run->range_count = s->count;
        return;
    }
    for (size_t i = 0; i < s->count; i++)
        run->pairs[i] = run->pairs[s->rows[i].line - 1];
    run->pair_count = s->count;
}

rcal_status rcal_screen(rcal_run *run, rcal_screen_purpose purpose, double tag_height, rcal_notes *notes,
                        rcal_error *error) {
    rcal_error refusal;
    rcal_range *pair_rows = malloc((run->pair_count + 1) * sizeof *pair_rows);
    const size_t count = run->pair_count ? run->pair_count : run->range_count;
    rcal_screener s = {.run = run,
                       .purpose = purpose,
                       .tag_height = tag_height,
                       .notes = notes,
                       .error = &refusal,
                       .rows = run->pair_count ? pair_rows : run->ranges,
                       .count = count,
                       .file = run->pair_count ? "pairs.csv" : "ranges.csv",
                       .distance = malloc((count + 1) * sizeof *s.distance),
                       .aside = calloc(count + 1, sizeof *s.aside)};
    rcal_status status = pair_rows && s.distance && s.aside ? RCAL_OK : RCAL_OUT_OF_MEMORY(&refusal);
    if (status == RCAL_OK) {
        load_rows(&s);
        status = screen_for_purpose(&s);
        store_rows(&s);
    }
    free(pair_rows);
    free(s.distance);
    free(s.aside);
    return status == RCAL_OK ? RCAL_OK : RCAL_FAIL(error, status, "%s", refusal.message);
}
