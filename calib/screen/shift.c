#include "calib/screen/shift_private.h"
#include "model/numeric/order.h"

#include <math.h>

enum { LEAST_OWN_RANGES = 100 };

static const double least_shift = 0.1, greatest_p_value = 1e-4, greatest_own_p_value = 1e-6;
static const double least_duration = 10; /* s, on each side */

/* Errors that wander make small or brief plateaus of their own, so among them a shift must be larger and
 * last. */
static bool is_clear(const rcal_change *change, size_t count, double sd) {
    const double share = (double)change->index / (double)count, size = fabs(change->size);
    if (change->p_value > greatest_p_value || size < fmax(least_shift, 0.4 * sd))
        return false;
    const bool wanders = change->sd > 2.5 * sd / sqrt((double)count * share * (1 - share));
    return !wanders || (size > 3 * least_shift && fmin(share, 1 - share) > 0.15);
}

/* Lays the times, and after them the residuals with the fit's step put back, in the scratch. */
static double *lay_out_by_time(const rcal_sightings *sample, const rcal_rough_fit *fit) {
    double *time = sample->scratch, *value = time + sample->count;
    for (const rcal_sighting *at = sample->items; at < sample->items + sample->count; at++) {
        time[at->rank] = at->time;
        value[at->rank] = at->residual + (at->time >= fit->step_time ? fit->value[RCAL_ROUGH_STEP] : 0);
    }
    return value;
}

static double clip(double value, double limit) {
    return fabs(value) < limit ? value : copysign(limit, value);
}

/* Where neighbouring stretches differ most. When the distance rises with time, the scale takes up a step so
 * well that only its edge is left. */
static rcal_change sharpest_edge(const double *time, const double *value, size_t count, double sd) {
    const size_t width = count / 64 + 4;
    rcal_change edge = {.sd = sd * sqrt(2 / (double)width)};
    double before = 0, after = 0;
    for (size_t i = 0; i < count; i++) {
        const double entering = clip(value[i], 4 * sd),
                     passing = i >= width ? clip(value[i - width], 4 * sd) : 0;
        after += entering - passing;
        before += passing - (i >= 2 * width ? clip(value[i - 2 * width], 4 * sd) : 0);
        const double size = (after - before) / (double)width;
        if (i >= width + count / 8 && i < count - count / 8 && fabs(size) > fabs(edge.size)) {
            edge.size = size;
            edge.time = time[i + 1 - width];
        }
    }
    return edge;
}

/* Whether most beacons that span the fit's step show it. */
static bool is_shared(const rcal_sightings *sample, size_t beacon_count, const rcal_rough_fit *fit) {
    size_t spanning = 0, showing = 0;
    for (size_t j = 0; j < beacon_count; j++) {
        const rcal_sighting *own = sample->items + sample->first[j];
        const size_t count = sample->first[j + 1] - sample->first[j];
        size_t before = 0;
        for (size_t i = 0; i < count; i++) {
            sample->scratch[i] = own[i].residual;
            before += own[i].time < fit->step_time;
        }
        if (before < 5 || count - before < 5)
            continue;
        const double extra =
            rcal_median(sample->scratch + before, count - before) - rcal_median(sample->scratch, before);
        spanning++;
        showing += fabs(extra) < 0.6 * fabs(fit->value[RCAL_ROUGH_STEP]);
    }
    return 4 * showing >= 3 * spanning;
}

/* On a slow run a curved bias would pass for a step, so it is set free too. */
static void fit_step(const rcal_sightings *sample, const rcal_change *change, rcal_rough_fit *fit) {
    fit->step_time = change->time;
    fit->value[RCAL_ROUGH_STEP] = change->size;
    fit->prior_sd[RCAL_ROUGH_STEP] = 10;
    fit->prior_sd[RCAL_ROUGH_CURVE] = 0.3;
    rcal_rough_fit_run(fit, sample->items, sample->count, sample->scratch);
}

/* The other terms take up part of a step that is not in the model, so a likely one is fitted and judged
 * again. */
static rcal_status try_step(const rcal_screener *s, const rcal_sightings *sample, rcal_rough_fit *fit,
                            rcal_change *change) {
    rcal_status status = RCAL_OK;
    for (int pass = 0; pass < 2 && status == RCAL_OK; pass++) {
        fit_step(sample, change, fit);
        status =
            rcal_change_find(sample->scratch, lay_out_by_time(sample, fit), sample->count, change, s->error);
        if (fabs(change->size) < least_shift)
            break;
    }
    const double *time = sample->scratch;
    const bool lasts = fmin(change->time - time[0], time[sample->count - 1] - change->time) > least_duration;
    if (!lasts || !is_clear(change, sample->count, fit->sd) || !is_shared(sample, s->run->beacon_count, fit))
        change->size = 0;
    return status;
}

static rcal_status find_shared(const rcal_screener *s, const rcal_sightings *sample, rcal_rough_fit *fit,
                               rcal_change *shift) {
    const double *value = lay_out_by_time(sample, fit);
    rcal_change likely[2] = {[1] = sharpest_edge(sample->scratch, value, sample->count, fit->sd)};
    rcal_status status = rcal_change_find(sample->scratch, value, sample->count, &likely[0], s->error);
    const double least_z[] = {2.5, 5};
    bool refitted = false;
    for (size_t k = 0; k < RCAL_COUNT(likely) && status == RCAL_OK; k++) {
        if (fabs(likely[k].size) < fmax(0.7 * least_shift, least_z[k] * likely[k].sd))
            continue;
        rcal_rough_fit stepped = *fit;
        refitted = true;
        *shift = likely[k];
        status = try_step(s, sample, &stepped, shift);
        if (shift->size != 0) {
            *fit = stepped;
            return status;
        }
    }
    shift->size = 0;
    if (refitted)
        rcal_rough_fit_run(fit, sample->items, sample->count, sample->scratch);
    return status;
}

/* The likeliest step in one beacon's residuals, with the fit's own step put back. */
static rcal_status measure_own(const rcal_screener *s, const rcal_sightings *sample,
                               const rcal_rough_fit *fit, int beacon, rcal_found_shift *shift) {
    const rcal_sighting *own = sample->items + sample->first[beacon];
    *shift = (rcal_found_shift){.beacon = beacon, .count = sample->first[beacon + 1] - sample->first[beacon]};
    if (shift->count < LEAST_OWN_RANGES)
        return RCAL_OK;
    double *time = sample->scratch, *value = time + shift->count;
    for (size_t i = 0; i < shift->count; i++)
        value[i] = own[i].residual;
    shift->sd = rcal_robust_sd(value, shift->count, NULL);
    for (size_t i = 0; i < shift->count; i++) {
        time[i] = own[i].time;
        value[i] = own[i].residual + (time[i] >= fit->step_time ? fit->value[RCAL_ROUGH_STEP] : 0);
    }
    return rcal_change_find(time, value, shift->count, &shift->change, s->error);
}

/* One beacon's errors wander more than the mean of all, and few of them do not show how much. */
static bool is_own_clear(const rcal_found_shift *shift) {
    const double size = fabs(shift->change.size);
    const bool plain =
        size > 7 * shift->sd || (shift->count >= 2 * (size_t)LEAST_OWN_RANGES && size > 3 * least_shift);
    return plain && shift->change.p_value < greatest_own_p_value &&
           is_clear(&shift->change, shift->count, shift->sd);
}

/* The shared terms take up part of one beacon's step, and pass some of it to the other beacons. So the
 * largest likely step is fitted and judged again. */
static rcal_status find_own(const rcal_screener *s, const rcal_sightings *sample, rcal_rough_fit fit,
                            rcal_found_shift *shift) {
    rcal_status status = RCAL_OK;
    for (int j = 0; j < (int)s->run->beacon_count && status == RCAL_OK; j++) {
        rcal_found_shift own;
        status = measure_own(s, sample, &fit, j, &own);
        if (fabs(own.change.size) >
            fmax(fmax(0.7 * least_shift, 3 * own.change.sd), fabs(shift->change.size)))
            *shift = own;
    }
    for (int pass = 0; pass < 2 && status == RCAL_OK && shift->change.size != 0; pass++) {
        fit.step_beacon = shift->beacon;
        fit_step(sample, &shift->change, &fit);
        status = measure_own(s, sample, &fit, shift->beacon, shift);
    }
    if (!is_own_clear(shift))
        shift->change.size = 0;
    return status;
}

rcal_status rcal_shift_find(const rcal_screener *s, const rcal_sightings *sample, rcal_rough_fit *fit,
                            rcal_found_shift *shift) {
    *shift = (rcal_found_shift){.beacon = -1, .count = sample->count};
    const rcal_status status = find_shared(s, sample, fit, &shift->change);
    shift->sd = fit->sd;
    return status == RCAL_OK && shift->change.size == 0 ? find_own(s, sample, *fit, shift) : status;
}

/* The latest state of the radios is the one to calibrate, unless little of the run shows it. Rows so near the
 * shift that their side is in doubt go too. */
void rcal_shift_set_aside(rcal_screener *s, const rcal_found_shift *shift) {
    const rcal_change *step = &shift->change;
    const bool keep_later = 4 * step->index < 3 * shift->count;
    const double period = (s->rows[s->count - 1].time - s->rows[0].time) / (double)shift->count;
    const double doubt = fmin(2 + 10 * pow(shift->sd / step->size, 2), 0.05 * (double)shift->count) * period;
    for (size_t i = 0; i < s->count; i++)
        s->aside[i] =
            (shift->beacon < 0 || s->rows[i].beacon == shift->beacon) &&
            (keep_later ? s->rows[i].time < step->time + doubt : s->rows[i].time > step->time - doubt);
    const char *side = keep_later ? "before" : "after", *kept = keep_later ? "later" : "earlier";
    if (shift->beacon < 0)
        rcal_screen_set_aside(s,
                              "%s a shift of %+.2f m in every range, about %.0f s into the run; no one "
                              "calibration fits both sides, so this one describes the %s part",
                              side, step->size, step->time - s->start, kept);
    else
        rcal_screen_set_aside(
            s,
            "of beacon %s %s they shift by %+.2f m, about %.0f s into the run; was it knocked "
            "or blocked? Its offset describes the %s part",
            s->run->beacons[shift->beacon].id, side, step->size, step->time - s->start, kept);
}
