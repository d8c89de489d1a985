/* What a calibration shows of the radios, in sentences. */
#include "calib/calibrate_private.h"
#include "calib/joint/joint.h"
#include "model/numeric/vector.h"
#include "model/sensor/site.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    const rcal_calibrate_result *result;
    const rcal_range_fit *fit;
    const rcal_calibration *calibration;
    rcal_notes *notes;
} writer;

typedef struct {
    char text[160];
} phrase;

static const rcal_summary *summary_of(const writer *w, const char *name) {
    return rcal_diagnosis_find(&w->fit->diagnosis, name);
}

/* "6.94% (6.84 to 7.04)", with the decimals that the interval calls for. */
static phrase quote(const rcal_summary *summary, double factor, const char *unit) {
    const double a = factor * summary->eti89_lb, b = factor * summary->eti89_ub;
    const int decimals = (int)fmax(0, fmin(6, ceil(-log10(fabs(b - a) / 10))));
    phrase p;
    snprintf(p.text, sizeof p.text, "%.*f%s (%.*f to %.*f)", decimals, factor * summary->mean, unit, decimals,
             fmin(a, b), decimals, fmax(a, b));
    return p;
}

static phrase metres(const writer *w, const char *name) {
    return quote(summary_of(w, name), 1, " m");
}

static phrase percent(const writer *w, const char *name) {
    return quote(summary_of(w, name), 100, "%");
}

static void describe_line(const writer *w) {
    const rcal_calibration *c = w->calibration;
    const rcal_summary *kappa = summary_of(w, "kappa");
    if (summary_of(w, "curve")) {
        const double ends[] = {c->min_distance, c->pivot_distance, c->max_distance};
        const double value[RCAL_PATH_END] = {
            [RCAL_KAPPA] = c->mean.kappa, [RCAL_CURVE] = c->mean.curve, [RCAL_BETA] = c->unseen.offset};
        double ranges[RCAL_COUNT(ends)], slopes[RCAL_COUNT(ends)];
        for (size_t k = 0; k < RCAL_COUNT(ends); k++)
            ranges[k] = rcal_path_range_at(value, RCAL_TERM_CURVE, ends[k], &slopes[k]);
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "The bias curves with distance: ranges are off by %+.3f m at %.3g m, %+.3f m at %.3g "
                       "m and %+.3f m at %.3g m. At the middle one the scale error is %+.2f%%.",
                       ranges[0] - ends[0], ends[0], ranges[1] - ends[1], ends[1], ranges[2] - ends[2],
                       ends[2], 100 * (slopes[1] - 1));
    } else if (kappa) {
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "Ranges run %s by %s of the distance; each bracket is an 89%% interval.",
                       kappa->mean < 0 ? "short" : "long",
                       quote(kappa, kappa->mean < 0 ? -100 : 100, "%").text);
    } else {
        rcal_notes_add(w->notes, RCAL_NOTE_UNSEEN,
                       "This model has no scale error; the filter allows for one of %.2g%%.",
                       100 * c->kappa_sd);
    }
}

static void describe_offsets(const writer *w) {
    const rcal_calibration *c = w->calibration;
    size_t lowest = 0, highest = 0;
    const rcal_summary *offsets[RCAL_MAX_BEACONS] = {0};
    for (size_t j = 0; j < c->beacon_count; j++) {
        char name[RCAL_NAME_SIZE];
        snprintf(name, sizeof name, "beta[%s]", c->beacons[j].id);
        offsets[j] = summary_of(w, name);
        snprintf(name, sizeof name, "delay[%s]", c->beacons[j].id);
        offsets[j] = offsets[j] ? offsets[j] : summary_of(w, name);
        lowest = offsets[j]->mean < offsets[lowest]->mean ? j : lowest;
        highest = offsets[j]->mean > offsets[highest]->mean ? j : highest;
    }
    if (c->beacon_count == 1)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "The offset is %s.", quote(offsets[0], 1, " m").text);
    else if (rcal_distance_count(w->result->details->rows.kind_count) == 0)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "From their mean, which differences cannot show, offsets run from %+.3f m (sd %.3f) "
                       "for beacon %s to %+.3f m (sd %.3f) for beacon %s.",
                       c->beacons[lowest].delay, c->beacons[lowest].delay_sd, c->beacons[lowest].id,
                       c->beacons[highest].delay, c->beacons[highest].delay_sd, c->beacons[highest].id);
    else if (c->beacon_count > 1)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "Offsets run from %s for beacon %s to %s for beacon %s.",
                       quote(offsets[lowest], 1, " m").text, c->beacons[lowest].id,
                       quote(offsets[highest], 1, " m").text, c->beacons[highest].id);
    if (w->result->details->rows.source.run_count > 1)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "Offsets drift by %.3f m (sd) from run to run; the filter's are shrunk towards their "
                       "mean to allow for it.",
                       c->offset_drift);
    else if (c->offset_drift > 0)
        rcal_notes_add(w->notes, RCAL_NOTE_UNSEEN,
                       "One run cannot show how offsets drift between runs. The errors wander within this "
                       "one, so the filter allows for %.3f m; calibrate on several runs to measure it.",
                       c->offset_drift);
    else
        rcal_notes_add(w->notes, RCAL_NOTE_UNSEEN, "One run cannot show how offsets drift between runs.");
}

static void describe_noise(const writer *w) {
    if (summary_of(w, "nu"))
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "The noise has heavy tails: Student's t with scale %s and %s degrees of freedom.",
                       metres(w, "sigma").text, quote(summary_of(w, "nu"), 1, "").text);
    else
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "The noise has an sd of %s.", metres(w, "sigma").text);
    if (summary_of(w, "noise_growth"))
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "That is at distance 0: it grows by %s of it with each metre.",
                       percent(w, "noise_growth").text);
    if (summary_of(w, "tau"))
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "%s of ranges come by an indirect path, on average %s longer.",
                       percent(w, "pi_nlos").text, metres(w, "tau").text);
    if (summary_of(w, "blockage_length"))
        rcal_notes_add(
            w->notes, RCAL_NOTE_FINDING,
            "A wall adds a further %s to each. Their share differs by beacon and by distance, and a "
            "path stays blocked or clear for about %s of travel.",
            metres(w, "blockage_delay").text, metres(w, "blockage_length").text);
    if (summary_of(w, "pi_outlier"))
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "%s of ranges are gross errors, on average %s off.",
                       percent(w, "pi_outlier").text, metres(w, "outlier_scale").text);
    rcal_range_fit_explain(w->fit, &w->result->details->dependence, w->notes);
}

static void describe_geometry(const writer *w) {
    const rcal_summary *lag = summary_of(w, "time_offset");
    if (lag)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "Ranges are stamped %s %s than the %s that they match.",
                       quote(lag, lag->mean < 0 ? -1 : 1, " s").text, lag->mean < 0 ? "later" : "earlier",
                       w->result->details->joint && !w->result->details->joint->log.truth ? "odometry"
                                                                                          : "truth");
    if (summary_of(w, "lever_x"))
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "The antenna is %s forward of the tracked point, and %s to its left.",
                       metres(w, "lever_x").text, metres(w, "lever_y").text);
    if (summary_of(w, "tag_rise"))
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "The tag is %s above its stated height of %g m.",
                       metres(w, "tag_rise").text, w->result->options.tag_height);
}

/* A sentence from the table for each parameter that has none of its own, and a warning for any that its prior
 * all but rules out. Past a few dozen parameters the tables serve better than sentences. */
static void describe_others(const writer *w) {
    const rcal_range_posterior *posterior = &w->fit->estimate->posterior;
    for (size_t k = 0, told = 0; k < posterior->first_noise; k++) {
        const rcal_range_parameter *p = &posterior->parameters[k];
        const rcal_parameter *row = rcal_parameter_at(p->id);
        const rcal_summary *summary = summary_of(w, p->name);
        const bool own_sentence =
            p->id == RCAL_BETA || p->id >= RCAL_BEACON_X || p->id <= RCAL_CURVE || p->id == RCAL_TAG_HEIGHT ||
            (p->name[strlen(row->name)] == '\0' &&
             (p->id == RCAL_TIME_OFFSET || p->id == RCAL_LEVER_X || p->id == RCAL_LEVER_Y));
        char unit[16];
        snprintf(unit, sizeof unit, " %s", row->unit);
        if (!own_sentence && told++ < 24)
            rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "%s, the %s, is %s.", p->name, row->label,
                           quote(summary, 1, unit).text);
        if (p->prior.kind == RCAL_PRIOR_NORMAL &&
            fabs(w->fit->mean[p->slot] - p->prior.a) > 3.5 * p->prior.b && p->id != RCAL_BETA)
            rcal_notes_add(w->notes, RCAL_NOTE_WARNING,
                           "%s is %.3g, which is %.1f sds outside its prior: check the log, or widen the "
                           "prior with --prior.",
                           p->name, summary->mean, fabs(w->fit->mean[p->slot] - p->prior.a) / p->prior.b);
    }
}

/* Names the beacons that are over three sds from their survey. */
static void describe_beacons(const writer *w) {
    const rcal_calibration *c = w->calibration;
    size_t found = 0, moved = 0;
    for (const rcal_beacon_calibration *b = c->beacons; b < c->beacons + c->beacon_count; b++) {
        const double step[] = {b->x - b->surveyed_x, b->y - b->surveyed_y,
                               b->z_sd > 0 ? b->z - b->surveyed_z : 0};
        const double length = sqrt(rcal_dot(3, step, step)), sd = hypot(hypot(b->x_sd, b->y_sd), b->z_sd);
        found += sd > 0 && isnan(length);
        if (sd > 0 && length > 3 * sd && moved++ < 24)
            rcal_notes_add(
                w->notes, RCAL_NOTE_FINDING,
                "Beacon %s is %.3f m (sd %.3f) from its survey: by %+.3f in x, %+.3f in y and %+.3f in z.",
                b->id, length, sd, step[0], step[1], step[2]);
    }
    if (found > 0 || w->fit->estimate->state.model.terms & RCAL_TERM_SURVEY)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "Beacon positions were estimated, and are in estimated_beacons.csv. The filter uses "
                       "them on this site; on another it allows for a survey error of %.2g m.",
                       c->site.survey_sd);
}

/* Terms whose draws trade against one another. Offsets always trade against the scale, and are left out. */
static void describe_trades(const writer *w) {
    const rcal_draws *draws = &w->fit->draws;
    const size_t count = draws->chains * draws->length;
    size_t terms = 0;
    while (terms < 24 && w->fit->estimate->posterior.parameters[terms].id < RCAL_BETA)
        terms++;
    for (size_t a = 0; a < terms; a++)
        for (size_t b = a + 1; b < terms && count > 2; b++) {
            const double r =
                gsl_stats_correlation(rcal_draws_column(draws, a), 1, rcal_draws_column(draws, b), 1, count);
            if (fabs(r) > 0.9)
                rcal_notes_add(w->notes, RCAL_NOTE_UNSEEN,
                               "%s and %s trade against each other (correlation %.2f): use them together, "
                               "and trust neither alone.",
                               draws->names[a], draws->names[b], r);
        }
}

void rcal_range_fit_explain(const rcal_range_fit *fit, const rcal_dependence *dependence, rcal_notes *notes) {
    const writer w = {.fit = fit};
    const rcal_summary *time = summary_of(&w, "correlation_time"),
                       *length = summary_of(&w, "correlation_length");
    if (summary_of(&w, "sigma_correlated"))
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "%s of the noise %s%s%s, so about %.3g ranges tell as much as one independent range. "
                       "The intervals allow for it.",
                       metres(&w, "sigma_correlated").text,
                       time || length ? "lasts for " : "is shared within a placement",
                       time     ? quote(time, 1, " s").text
                       : length ? quote(length, 1, " m").text
                                : "",
                       length ? " of travel" : "", dependence->inflation);
    if (fit->estimate->state.model.inflation > 0)
        rcal_notes_add(
            notes, RCAL_NOTE_FINDING,
            "The errors are correlated over more than one scale, so each range counts as 1/%.3g of an "
            "independent one. The intervals allow for it.",
            fit->estimate->state.model.inflation);
    if (fit->estimate->state.model.repeats > 0)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "The log meets each lasting error about %.2g times, as it returns to the same places. "
                       "The intervals allow for it: new ground would narrow them, and more laps would not.",
                       1 + fit->estimate->state.model.repeats);
    if (fit->efficiency < 0.3)
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN,
                       "The log is too long for exact sampling of this model, and the expansion that stood "
                       "in for its likelihood is rough (importance efficiency %.2f): the ends of the "
                       "intervals are approximate.",
                       fit->efficiency);
    if (fit->estimate->moved_prior)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "Offsets far outside their default prior have that prior centred on them.");
}

static void describe_limits(const writer *w) {
    const rcal_range_fit *fit = w->fit;
    rcal_notes_add(w->notes, RCAL_NOTE_UNSEEN, "Nothing is known of distances outside %.3g to %.3g m.",
                   w->calibration->min_distance, w->calibration->max_distance);
    if (fit->ppc.bins.count > 0 && fit->ppc.p_value < 0.002)
        rcal_notes_add(w->notes, RCAL_NOTE_WARNING,
                       "Even the chosen model misses the mean error in %zu of %zu distance bins, so some "
                       "bias remains that it does not describe.",
                       fit->ppc.outside, fit->ppc.bins.count);
    if (!fit->diagnosis.converged)
        rcal_notes_add(w->notes, RCAL_NOTE_WARNING, "%s: %s", fit->name, fit->diagnosis.verdict);
    if (w->result->has_odometry && !w->result->odometry_diagnosis.converged)
        rcal_notes_add(w->notes, RCAL_NOTE_WARNING, "odometry: %s", w->result->odometry_diagnosis.verdict);
}

void rcal_calibrate_describe(const rcal_calibrate_result *result, rcal_notes *notes) {
    const writer w = {result, &result->fits[result->chosen], &result->file.calibration, notes};
    describe_line(&w);
    describe_offsets(&w);
    describe_noise(&w);
    describe_geometry(&w);
    describe_others(&w);
    describe_beacons(&w);
    describe_trades(&w);
    describe_limits(&w);
}
