/* A straight line between sparse poses lies inside the path's bends, which passes for a scale error. */
#include "calib/screen/rough_fit_private.h"
#include "model/numeric/order.h"

#include <math.h>

/* A cut of this many noise sds biases a calibration by less than a long run's own error. */
static const double harmless_cut = 0.1, least_kept = 0.25;

typedef struct {
    double x, y; /* m; from the line between two poses to the path, by the mean acceleration at those poses */
    double most; /* m; its length by the larger acceleration */
} cut;

static cut cut_at(rcal_truth *truth, double time) {
    cut found = {0};
    rcal_pose pose;
    if (!rcal_truth_at(truth, time, &pose))
        return found;
    const rcal_pose *from = &truth->poses[truth->cursor];
    const double sag = (time - from->time) * (from[1].time - time);
    for (const rcal_pose *p = from; p <= from + 1; p++) {
        if (p == truth->poses || p == truth->poses + truth->count - 1)
            continue;
        const double before = p->time - p[-1].time, after = p[1].time - p->time;
        const double x = sag * ((p->x - p[-1].x) / before - (p[1].x - p->x) / after) / (before + after);
        const double y = sag * ((p->y - p[-1].y) / before - (p[1].y - p->y) / after) / (before + after);
        found = (cut){found.x + x / 2, found.y + y / 2, fmax(found.most, hypot(x, y))};
    }
    return found;
}

/* Regresses the residuals on what the cuts would add to the ranges. A robot that drives straight from pose to
 * pose gives a slope of 0. */
static bool ranges_show_cuts(rcal_truth truth, const rcal_sightings *sample, double lag, double sd) {
    double squares = 0, products = 0, scatter = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const rcal_sighting *at = &sample->items[i];
        const cut c = cut_at(&truth, at->time + lag);
        const double added = (c.x * at->x + c.y * at->y) / (hypot(hypot(at->x, at->y), at->rise) + 1e-9);
        const double product = added * fmax(-5 * sd, fmin(5 * sd, at->residual));
        squares += added * added;
        products += product;
        scatter += product * product;
        sample->scratch[i] = c.most;
    }
    return products > fmax(0.2 * squares, 4 * sqrt(scatter)) &&
           squares > pow(2 * harmless_cut * sd, 2) * (double)sample->count;
}

bool rcal_screen_cut_corners(rcal_screener *s, const rcal_sightings *sample, const rcal_rough_fit *fit) {
    const double lag = fit->value[RCAL_ROUGH_LAG];
    if (!rcal_truth_is_sparse(&s->truth) || !ranges_show_cuts(s->truth, sample, lag, fit->sd))
        return false;
    const double limit =
        fmax(harmless_cut * fit->sd, rcal_quantile(sample->scratch, sample->count, least_kept));
    rcal_screen_uncovered_ranges(s);
    rcal_truth truth = s->truth;
    for (size_t i = 0; i < s->count; i++)
        s->aside[i] = cut_at(&truth, s->rows[i].time + lag).most > limit;
    rcal_screen_set_aside(
        s,
        "where truth.csv, with its poses %.2g s apart, cuts a corner of the path by over %.2g "
        "m; a faster truth would keep them",
        truth.period, limit);
    return true;
}
