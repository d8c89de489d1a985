/* Faults that take a fit to see. Each can pass for another, so the one that explains most is named first: a
 * wrong clock, then a misplaced beacon, then a shift. */
#include "calib/screen/shift_private.h"
#include "calib/screen/survey_private.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_RANGES = 24, MOST_ROUNDS = 5 };

/* A longer lag is no latency for a calibration to learn, but a clock to correct. */
static const double longest_lag = 1.5;
static const double longest_lever = 2.5; /* m */

typedef struct {
    rcal_sightings sample;
    rcal_rough_fit common;
    rcal_found_shift shift;
    rcal_survey survey;
} findings;

static bool fits_badly(const rcal_screener *s, const findings *f) {
    bool bad = f->shift.change.size != 0 || f->common.sd > 2 * f->survey.sd + 0.1;
    for (const rcal_beacon_survey *own = f->survey.beacons; own < f->survey.beacons + s->run->beacon_count;
         own++)
        bad |= own->verdict > RCAL_BEACON_IN_PLACE || own->sd > fmin(0.25 * own->distance_sd, 1);
    return bad;
}

static rcal_status check_clock(const rcal_screener *s, const findings *f) {
    const double speed = rcal_track_scale_of(&s->truth).speed;
    /* At a steady speed a lag looks like a lever arm, but no robot has one this long. */
    const double lead =
        fabs(f->common.value[RCAL_ROUGH_LAG] * speed) + fabs(f->common.value[RCAL_ROUGH_AHEAD]);
    const bool leads = lead > fmax(longest_lever, 0.6 * longest_lag * speed);
    const bool lags = fabs(f->common.value[RCAL_ROUGH_LAG]) >
                      longest_lag + 10 * sqrt(f->common.covariance[RCAL_ROUGH_LAG][RCAL_ROUGH_LAG]);
    if (speed == 0 || !(leads || lags || fits_badly(s, f)))
        return RCAL_OK;
    double lag;
    const double to_beat = fmin((leads || lags ? 1.2 : 0.7) * f->common.sd, 1.5 * f->survey.sd + 0.05);
    const rcal_status status = rcal_screen_find_lag(s, to_beat, &lag);
    if (status != RCAL_OK || !(fabs(lag) > longest_lag))
        return status;
    return rcal_screen_refuse(
        s, "truth.csv",
        "it is not on the clock of ranges.csv; they agree when %.2f s is added to the times of the ranges",
        lag);
}

/* A misplaced beacon seems to shift too, and the reverse. The step must then fit clearly better. */
static bool has_own_shift(const rcal_screener *s, const findings *f) {
    if (f->shift.change.size == 0 || f->shift.beacon < 0 || s->purpose == RCAL_SCREEN_FOR_CHECK)
        return false;
    bool misplaced = false;
    for (size_t j = 0; j < s->run->beacon_count; j++)
        misplaced |= f->survey.beacons[j].verdict == RCAL_BEACON_MISPLACED;
    const rcal_beacon_survey *own = &f->survey.beacons[f->shift.beacon];
    return f->shift.sd < 0.8 * own->sd || (!misplaced && own->verdict == RCAL_BEACON_IN_PLACE);
}

/* Sets `again` when it has left out rows that bent the fit, so that the rest need a fresh look. */
static rcal_status examine(rcal_screener *s, findings *f, int round, bool *again) {
    rcal_rough_fit_run(&f->common, f->sample.items, f->sample.count, f->sample.scratch);
    *again = round == 0 && rcal_screen_cut_corners(s, &f->sample, &f->common);
    if (*again)
        return RCAL_OK;
    rcal_status status = rcal_shift_find(s, &f->sample, &f->common, &f->shift);
    if (status != RCAL_OK)
        return status;
    rcal_survey_fill(&f->survey, &f->sample, s->run->beacon_count, &f->common);
    status = check_clock(s, f);
    *again = status == RCAL_OK && round + 1 < MOST_ROUNDS && has_own_shift(s, f);
    if (*again) {
        rcal_screen_uncovered_ranges(s);
        rcal_shift_set_aside(s, &f->shift);
        return RCAL_OK;
    }
    if (status == RCAL_OK)
        status = rcal_survey_check(s, &f->survey);
    if (status != RCAL_OK)
        return status;
    rcal_screen_uncovered_ranges(s);
    if (s->purpose == RCAL_SCREEN_FOR_CHECK)
        return RCAL_OK;
    rcal_survey_judge_beacons(s, &f->survey, &f->common);
    if (f->shift.change.size != 0 && s->count > 0)
        rcal_shift_set_aside(s, &f->shift);
    return RCAL_OK;
}

static rcal_status run_round(rcal_screener *s, int round, bool *again) {
    findings f = {.common = rcal_rough_fit_start(),
                  .survey.beacons = calloc(s->run->beacon_count, sizeof *f.survey.beacons)};
    rcal_status status =
        f.survey.beacons ? rcal_sightings_create(s, 0, &f.sample) : RCAL_OUT_OF_MEMORY(s->error);
    *again = false;
    if (status == RCAL_OK && f.sample.count >= LEAST_RANGES)
        status = examine(s, &f, round, again);
    else if (status == RCAL_OK)
        rcal_screen_uncovered_ranges(s);
    rcal_sightings_free(&f.sample);
    free(f.survey.beacons);
    return status;
}

rcal_status rcal_screen_geometry(rcal_screener *s) {
    rcal_status status = RCAL_OK;
    bool again = true;
    for (int round = 0; status == RCAL_OK && again; round++)
        status = run_round(s, round, &again);
    return status;
}
