/* Faults that take a fit to see. Each can pass for another, so the one that explains most is named first: a
 * wrong clock, then a misplaced beacon, then a shift. */
#include "calib/screen/shift_private.h"
#include "calib/screen/survey_private.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_RANGES = 24 };

/* A longer lag is no latency for a calibration to learn, but a clock to correct. */
static const double longest_lag = 1.5;

typedef struct {
    rcal_sightings sample;
    rcal_rough_fit common;
    rcal_change shift;
    rcal_survey survey;
    rcal_notes own_shifts; /* held back, since a misplaced beacon seems to shift too */
} findings;

static bool fits_badly(const rcal_screener *s, const findings *f) {
    bool bad = f->shift.size != 0 || f->own_shifts.count > 0 || f->common.sd > 2 * f->survey.sd + 0.1;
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
    const bool leads = lead > fmax(1, 0.6 * longest_lag * speed);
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

static rcal_status examine(rcal_screener *s, findings *f) {
    rcal_rough_fit_run(&f->common, f->sample.items, f->sample.count, f->sample.scratch);
    rcal_status status = rcal_shift_find(s, &f->sample, &f->common, &f->shift, &f->own_shifts);
    if (status != RCAL_OK)
        return status;
    rcal_survey_fill(&f->survey, &f->sample, s->run->beacon_count, &f->common);
    status = check_clock(s, f);
    if (status == RCAL_OK)
        status = rcal_survey_check(s, &f->survey);
    if (status != RCAL_OK)
        return status;
    rcal_screen_uncovered_ranges(s);
    if (s->purpose == RCAL_SCREEN_FOR_CHECK)
        return RCAL_OK;
    rcal_survey_judge_beacons(s, &f->survey, &f->common);
    for (size_t k = 0; k < f->own_shifts.count; k++)
        rcal_notes_add(s->notes, RCAL_NOTE_WARNING, "%s", f->own_shifts.items[k].text);
    if (f->shift.size != 0 && s->count > 0)
        rcal_shift_set_aside(s, &f->shift, f->sample.count, f->common.sd);
    return RCAL_OK;
}

rcal_status rcal_screen_geometry(rcal_screener *s) {
    findings f = {.common = rcal_rough_fit_start(),
                  .survey.beacons = calloc(s->run->beacon_count, sizeof *f.survey.beacons)};
    rcal_status status =
        f.survey.beacons ? rcal_sightings_create(s, 0, &f.sample) : RCAL_OUT_OF_MEMORY(s->error);
    if (status == RCAL_OK && f.sample.count >= LEAST_RANGES)
        status = examine(s, &f);
    else if (status == RCAL_OK)
        rcal_screen_uncovered_ranges(s);
    rcal_sightings_free(&f.sample);
    rcal_notes_free(&f.own_shifts);
    free(f.survey.beacons);
    return status;
}
