/* Faults that take a fit to see: a wrong clock, a misplaced beacon, a shift in every range. */
#include "calib/screen/change.h"
#include "calib/screen/survey_private.h"
#include "model/numeric/order.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_RANGES = 24 };

/* A longer lag is no latency for a calibration to learn, but a clock to correct. */
static const double longest_lag = 1.5;
static const double least_shift = 0.1, shift_p_value = 1e-4;
static const double largest_odd_offset = 1, largest_offset = 10;

typedef struct {
    rcal_screener *s;
    rcal_sightings sample;
    rcal_rough_fit common;
    rcal_change shift; /* of size 0 when there is none */
    rcal_beacon_survey *surveys;
} findings;

static rcal_status find_change(const findings *f, rcal_change *change) {
    const rcal_sightings *sample = &f->sample;
    double *time = sample->scratch, *value = time + sample->count;
    for (const rcal_sighting *at = sample->items; at < sample->items + sample->count; at++) {
        time[at->rank] = at->time;
        value[at->rank] =
            at->residual + (at->time >= f->common.step_time ? f->common.value[RCAL_ROUGH_STEP] : 0);
    }
    return rcal_change_find(time, value, sample->count, change, f->s->error);
}

/* Errors that wander make small or brief plateaus of their own, so among them a shift must be larger and
 * last. */
static bool is_clear(const findings *f, const rcal_change *change) {
    const double count = (double)f->sample.count, share = (double)change->index / count,
                 size = fabs(change->size);
    if (change->p_value > shift_p_value || size < fmax(least_shift, 0.4 * f->common.sd))
        return false;
    const bool wanders = change->sd > 2.5 * f->common.sd / sqrt(count * share * (1 - share));
    return !wanders || (size > 2.5 * least_shift && fmin(share, 1 - share) > 0.15);
}

/* Whether most beacons that span the step show it. */
static bool is_shared(const findings *f) {
    const double step = f->common.value[RCAL_ROUGH_STEP];
    size_t spanning = 0, showing = 0;
    for (size_t j = 0; j < f->s->run->beacon_count; j++) {
        const rcal_sighting *own = f->sample.items + f->sample.first[j];
        const size_t count = f->sample.first[j + 1] - f->sample.first[j];
        size_t before = 0;
        for (size_t i = 0; i < count; i++) {
            f->sample.scratch[i] = own[i].residual;
            before += own[i].time < f->common.step_time;
        }
        if (before < 5 || count - before < 5)
            continue;
        const double extra =
            rcal_median(f->sample.scratch + before, count - before) - rcal_median(f->sample.scratch, before);
        spanning++;
        showing += fabs(extra) < 0.6 * fabs(step);
    }
    return 4 * showing >= 3 * spanning;
}

/* The other terms take up part of a step that is not in the model, so a likely one is fitted and judged
 * again. */
static rcal_status find_shift(findings *f) {
    const rcal_rough_fit plain = f->common;
    rcal_change change;
    rcal_status status = find_change(f, &change);
    for (int pass = 0;
         pass < 2 && status == RCAL_OK && fabs(change.size) > fmax(least_shift / 2, 2 * change.sd); pass++) {
        f->common.step_time = change.time;
        f->common.value[RCAL_ROUGH_STEP] = change.size;
        f->common.prior_sd[RCAL_ROUGH_STEP] = 10;
        rcal_rough_fit_run(&f->common, f->sample.items, f->sample.count, f->sample.scratch);
        status = find_change(f, &change);
    }
    if (is_clear(f, &change) && is_shared(f))
        f->shift = change;
    else
        f->common = plain;
    return status;
}

/* The latest state of the radios is the one to calibrate, unless little of the run shows it. Rows so near the
 * shift that their side is in doubt go too. */
static void set_aside_shifted(const findings *f) {
    rcal_screener *s = f->s;
    const rcal_change *shift = &f->shift;
    const bool keep_later = 4 * shift->index < 3 * f->sample.count;
    const double period = (s->rows[s->count - 1].time - s->rows[0].time) / (double)f->sample.count;
    const double doubt =
        fmin(2 + 10 * pow(f->common.sd / shift->size, 2), 0.05 * (double)f->sample.count) * period;
    for (size_t i = 0; i < s->count; i++)
        s->aside[i] =
            keep_later ? s->rows[i].time < shift->time + doubt : s->rows[i].time > shift->time - doubt;
    rcal_screen_set_aside(
        s,
        "%s a shift of %+.2f m in every range, about %.0f s into the run; no one calibration fits "
        "both sides, so this one describes the %s part",
        keep_later ? "before" : "after", shift->size, shift->time - s->start,
        keep_later ? "later" : "earlier");
}

static size_t count_verdicts(const findings *f, rcal_beacon_verdict verdict) {
    size_t count = 0;
    for (size_t j = 0; j < f->s->run->beacon_count; j++)
        count += f->surveys[j].verdict == verdict;
    return count;
}

static rcal_status check_clock(const findings *f) {
    const size_t wrong =
        count_verdicts(f, RCAL_BEACON_MISPLACED) + count_verdicts(f, RCAL_BEACON_UNEXPLAINED);
    double worst = 0;
    for (size_t j = 0; j < f->s->run->beacon_count; j++)
        worst = fmax(worst, f->surveys[j].sd / f->surveys[j].distance_sd);
    const bool lags = fabs(f->common.value[RCAL_ROUGH_LAG]) > 0.6 * longest_lag;
    if (wrong == 0 && !lags && worst < 0.25)
        return RCAL_OK;
    double lag;
    const rcal_status status = rcal_screen_find_lag(f->s, (lags ? 1.5 : 1) * f->common.sd, &lag);
    if (status != RCAL_OK || !(fabs(lag) > longest_lag))
        return status;
    return rcal_screen_refuse(
        f->s, "truth.csv",
        "it is not on the clock of ranges.csv; they agree when %.2f s is added to the times of the ranges",
        lag);
}

/* The beacon whose survey is where this one's ranges put it, or -1. */
static int find_namesake(const findings *f, size_t j) {
    const rcal_beacon *beacons = f->s->run->beacons;
    const rcal_beacon_survey *survey = &f->surveys[j];
    double nearest = 0.35 * hypot(survey->move_x, survey->move_y);
    int found = -1;
    for (size_t k = 0; k < f->s->run->beacon_count; k++) {
        const double apart =
            hypot(beacons[j].x + survey->move_x - beacons[k].x, beacons[j].y + survey->move_y - beacons[k].y);
        if (apart < nearest) {
            nearest = apart;
            found = (int)k;
        }
    }
    return found;
}

static rcal_status refuse_misplaced(const findings *f, size_t j, size_t misplaced) {
    const rcal_beacon *beacons = f->s->run->beacons;
    const rcal_beacon_survey *survey = &f->surveys[j];
    const int other = find_namesake(f, j);
    if (other >= 0 && find_namesake(f, other) == (int)j)
        return rcal_screen_refuse(
            f->s, "beacons.csv",
            "beacons %s and %s are swapped: the ranges of each fit the position of the other%s",
            beacons[j].id, beacons[other].id, misplaced > 2 ? "; other beacons are out of place too" : "");
    if (other >= 0 && count_verdicts(f, RCAL_BEACON_IN_PLACE) + misplaced > 1)
        return rcal_screen_refuse(
            f->s, "beacons.csv",
            "the ranges of beacon %s fit the position given for beacon %s; are ids swapped?", beacons[j].id,
            beacons[other].id);
    const char *others = misplaced == 1 ? "" : "; other beacons are out of place too";
    if (misplaced > 2 && count_verdicts(f, RCAL_BEACON_IN_PLACE) <= misplaced / 3)
        others = "; most beacons are out of place, so is truth.csv in another frame?";
    return rcal_screen_refuse(
        f->s, "beacons.csv",
        "beacon %s is surveyed at (%.2f, %.2f), but its ranges put it %.1f m away, near (%.2f, %.2f)%s",
        beacons[j].id, beacons[j].x, beacons[j].y, hypot(survey->move_x, survey->move_y),
        beacons[j].x + survey->move_x, beacons[j].y + survey->move_y, others);
}

static rcal_status check_positions(const findings *f) {
    const size_t misplaced = count_verdicts(f, RCAL_BEACON_MISPLACED),
                 unexplained = count_verdicts(f, RCAL_BEACON_UNEXPLAINED);
    if (unexplained > 0 && unexplained >= count_verdicts(f, RCAL_BEACON_IN_PLACE))
        return rcal_screen_refuse(
            f->s, "ranges.csv",
            "the ranges do not follow the truth, wherever the beacons stand and at any clock offset "
            "tried; are truth.csv and ranges.csv from the same run?");
    size_t furthest = 0;
    double most = 0;
    for (size_t j = 0; j < f->s->run->beacon_count; j++) {
        const double move = hypot(f->surveys[j].move_x, f->surveys[j].move_y);
        if (f->surveys[j].verdict == RCAL_BEACON_MISPLACED && move > most) {
            most = move;
            furthest = j;
        }
    }
    const rcal_status status = misplaced ? refuse_misplaced(f, furthest, misplaced) : RCAL_OK;
    if (status == RCAL_OK || f->s->purpose != RCAL_SCREEN_FOR_CHECK)
        return status;
    rcal_notes_add(f->s->notes, RCAL_NOTE_WARNING, "%s", f->s->error->message);
    return RCAL_OK;
}

/* The lower medians over the beacons, which stay sound when half of them are wrong. */
static rcal_beacon_survey typical_beacon(const findings *f) {
    double *values = f->sample.scratch, *sd = values + f->sample.count;
    size_t count = 0;
    for (const rcal_beacon_survey *own = f->surveys; own < f->surveys + f->s->run->beacon_count; own++)
        if (own->verdict == RCAL_BEACON_IN_PLACE) {
            values[count] = own->offset;
            sd[count++] = own->sd;
        }
    return (rcal_beacon_survey){.offset = rcal_median(values, count),
                                .sd = count ? rcal_select(sd, count, (count - 1) / 2) : NAN};
}

static void set_aside_beacon(rcal_screener *s, size_t j, const char *why) {
    for (size_t i = 0; i < s->count; i++)
        s->aside[i] = s->rows[i].beacon == (int)j;
    rcal_screen_set_aside(s, "from beacon %s, %s", s->run->beacons[j].id, why);
}

static void judge_beacons(const findings *f) {
    const rcal_beacon_survey typical = typical_beacon(f);
    rcal_screener *s = f->s;
    for (size_t j = 0; j < s->run->beacon_count; j++) {
        const rcal_beacon_survey *own = &f->surveys[j];
        const bool odd = fabs(own->offset - typical.offset) >
                         largest_odd_offset + (own->verdict == RCAL_BEACON_UNCHECKED ? 4 * typical.sd : 0);
        if (own->verdict == RCAL_BEACON_UNEXPLAINED ||
            (own->sd > 10 * typical.sd && own->sd > 0.5 * own->distance_sd))
            set_aside_beacon(s, j, "which do not follow the truth from any position");
        else if (odd && own->verdict == RCAL_BEACON_UNCHECKED)
            set_aside_beacon(s, j, "which are metres off and too few to tell an offset from a wrong survey");
        else if (odd)
            rcal_notes_add(
                s->notes, RCAL_NOTE_WARNING,
                "%s/beacons.csv: beacon %s reads %+.1f m against the others; unless its radio differs, check "
                "its survey and its height",
                s->run->name, s->run->beacons[j].id, own->offset - typical.offset);
    }
    if (fabs(typical.offset) > largest_offset)
        rcal_notes_add(
            s->notes, RCAL_NOTE_WARNING,
            "%s/ranges.csv: every range is off by about %+.0f m, far outside the default prior of an offset; "
            "set the antenna delay, or widen that prior with --prior",
            s->run->name, typical.offset);
}

static rcal_status examine(findings *f) {
    rcal_rough_fit_run(&f->common, f->sample.items, f->sample.count, f->sample.scratch);
    rcal_status status = find_shift(f);
    for (size_t j = 0; j < f->s->run->beacon_count; j++)
        f->surveys[j] = rcal_screen_locate(&f->sample, j, &f->common);
    if (status == RCAL_OK)
        status = check_clock(f);
    if (status == RCAL_OK)
        status = check_positions(f);
    if (status != RCAL_OK)
        return status;
    rcal_screen_uncovered_ranges(f->s);
    if (f->s->purpose == RCAL_SCREEN_FOR_CHECK)
        return RCAL_OK;
    judge_beacons(f);
    if (f->shift.size != 0 && f->s->count > 0)
        set_aside_shifted(f);
    return RCAL_OK;
}

rcal_status rcal_screen_geometry(rcal_screener *s) {
    findings f = {
        .s = s, .common = rcal_rough_fit_start(), .surveys = calloc(s->run->beacon_count, sizeof *f.surveys)};
    rcal_status status = f.surveys ? rcal_sightings_create(s, 0, &f.sample) : RCAL_OUT_OF_MEMORY(s->error);
    if (status == RCAL_OK && f.sample.count >= LEAST_RANGES)
        status = examine(&f);
    else if (status == RCAL_OK)
        rcal_screen_uncovered_ranges(s);
    rcal_sightings_free(&f.sample);
    free(f.surveys);
    return status;
}
