/* What a calibration shows of the radios, in sentences. */
#include "calib/calibrate_private.h"
#include "model/numeric/vector.h"
#include "model/sensor/range_mean.h"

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
        double ranges[RCAL_COUNT(ends)], slopes[RCAL_COUNT(ends)];
        rcal_range_mean_at(&c->mean, c->unseen.offset, RCAL_COUNT(ends), ends, ranges, slopes);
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
    } else if (rcal_calibrate_other_kappa(w->result)) {
        rcal_notes_add(w->notes, RCAL_NOTE_UNSEEN,
                       "No scale error shows: when fitted it is %s, an 89%% interval.",
                       quote(rcal_calibrate_other_kappa(w->result), 100, "%").text);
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
        lowest = offsets[j]->mean < offsets[lowest]->mean ? j : lowest;
        highest = offsets[j]->mean > offsets[highest]->mean ? j : highest;
    }
    if (c->beacon_count == 1)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "The offset is %s.", quote(offsets[0], 1, " m").text);
    else if (c->beacon_count > 1)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "Offsets run from %s for beacon %s to %s for beacon %s.",
                       quote(offsets[lowest], 1, " m").text, c->beacons[lowest].id,
                       quote(offsets[highest], 1, " m").text, c->beacons[highest].id);
    if (w->result->rows.group_count > c->beacon_count)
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
    if (summary_of(w, "pi_outlier"))
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "%s of ranges are gross errors, on average %s off.",
                       percent(w, "pi_outlier").text, metres(w, "outlier_scale").text);
}

/* How alike a lag and a forward lever arm move the ranges: the correlation of their effects, and the speed
 * that turns one into the other. */
static double lag_lever_likeness(const rcal_observations *rows, double *speed) {
    double *const *c = rows->column, lag_lag = 0, lag_lever = 0, lever_lever = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const double inverse = 1 / fmax(c[RCAL_COLUMN_DISTANCE][i], 1e-9);
        const double x = c[RCAL_COLUMN_DX][i] * inverse, y = c[RCAL_COLUMN_DY][i] * inverse;
        const double lag = x * c[RCAL_COLUMN_VX][i] + y * c[RCAL_COLUMN_VY][i];
        const double lever = x * c[RCAL_COLUMN_COS][i] + y * c[RCAL_COLUMN_SIN][i];
        lag_lag += lag * lag;
        lag_lever += lag * lever;
        lever_lever += lever * lever;
    }
    *speed = lag_lever / lever_lever;
    return fabs(lag_lever) / sqrt(lag_lag * lever_lever);
}

static void describe_geometry(const writer *w) {
    const rcal_summary *lag = summary_of(w, "time_offset"), *forward = summary_of(w, "lever_x");
    if (lag)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "Ranges are stamped %s %s than the truth that they match.",
                       quote(lag, lag->mean < 0 ? -1 : 1, " s").text, lag->mean < 0 ? "later" : "earlier");
    if (forward)
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING,
                       "The antenna is %s forward of the tracked point, and %s to its left.",
                       metres(w, "lever_x").text, metres(w, "lever_y").text);
    if (summary_of(w, "tag_rise"))
        rcal_notes_add(w->notes, RCAL_NOTE_FINDING, "The tag is %s above its stated height of %g m.",
                       metres(w, "tag_rise").text, w->result->options.tag_height);
    if (w->fit->estimate->state.model.terms & RCAL_TERM_HEIGHTS)
        rcal_notes_add(
            w->notes, RCAL_NOTE_FINDING,
            "The beacons are not level with the tag: height[ID] is how far above or below each is. It holds "
            "only while they stay at that height; a z column in beacons.csv replaces it.");
    double speed = 0;
    if ((lag || forward) && lag_lever_likeness(w->fit->estimate->state.rows, &speed) > 0.9)
        rcal_notes_add(w->notes, RCAL_NOTE_UNSEEN,
                       "At this nearly constant speed a time offset and a forward lever arm can hardly be "
                       "told apart: 0.1 s acts as %.2f m. Their joint effect holds only near %.2g m/s; a run "
                       "with stops, or a measured antenna position, would separate them.",
                       0.1 * fabs(speed), fabs(speed));
}

/* Terms whose draws trade against one another. Offsets always trade against the scale, and are left out. */
static void describe_trades(const writer *w) {
    const rcal_draws *draws = &w->fit->draws;
    const size_t terms = w->fit->estimate->posterior.first_offset, count = draws->chains * draws->length;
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

static void describe_limits(const writer *w) {
    const rcal_dependence *dependence = &w->result->dependence;
    const rcal_range_fit *fit = w->fit;
    rcal_range_fit_explain(fit, dependence, w->notes);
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
    describe_trades(&w);
    describe_limits(&w);
}
