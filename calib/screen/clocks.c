/* Searches for the offset between the clock of the ranges and the clock of the truth. */
#include "calib/screen/rough_fit_private.h"
#include "model/numeric/order.h"

#include <math.h>
#include <stdio.h>

enum { PROBES = 64, HALF_GRID = 1000 };

/* The robust sd of range less distance, over rows that the truth covers at this lag. They must be half of the
 * shorter file, or chance would win. */
static double misfit_at(const rcal_screener *s, double lag) {
    const rcal_range *rows = s->rows;
    const double first = s->truth.poses[0].time - lag, last = s->truth.poses[s->truth.count - 1].time - lag;
    const double from = fmax(first, rows[0].time), to = fmin(last, rows[s->count - 1].time);
    if (to - from < 0.5 * fmin(last - first, rows[s->count - 1].time - rows[0].time))
        return INFINITY;
    rcal_truth truth = s->truth;
    double excess[PROBES];
    size_t count = 0;
    for (size_t k = 0, row = 0; k < PROBES; k++) {
        const double time = from + (to - from) * ((double)k + 0.5) / PROBES;
        for (size_t stride = s->count / 2 + 1; stride > 0; stride /= 2)
            while (row + stride < s->count && rows[row + stride].time <= time)
                row += stride;
        excess[count] =
            rows[row].range - rcal_screen_distance(s->run, s->tag_height, &truth, &rows[row], lag);
        count += !isnan(excess[count]);
    }
    return count < PROBES / 2 ? INFINITY : rcal_robust_sd(excess, count, NULL);
}

typedef struct {
    double lag, misfit;
} candidate;

/* From the centre outwards, and only for a clear gain, so that a path that repeats gives the nearest lag. */
static void scan(const rcal_screener *s, double centre, double step, int reach, candidate *best) {
    for (int k = 0; k <= 2 * reach; k++) {
        const int steps = k % 2 ? (k + 1) / 2 : -k / 2;
        const double lag = centre + step * steps, misfit = misfit_at(s, lag);
        if (misfit < 0.9 * best->misfit)
            *best = (candidate){lag, misfit};
    }
}

static rcal_status fit_at(const rcal_screener *s, double *lag, double *sd) {
    rcal_sightings sample;
    const rcal_status status = rcal_sightings_create(s, *lag, &sample);
    *sd = INFINITY;
    if (status == RCAL_OK && sample.count >= PROBES / 2) {
        rcal_rough_fit fit = rcal_rough_fit_start();
        fit.prior_sd[RCAL_ROUGH_AHEAD] = 0;
        rcal_rough_fit_run(&fit, sample.items, sample.count, sample.scratch);
        *lag += fit.value[RCAL_ROUGH_LAG];
        *sd = fabs(fit.value[RCAL_ROUGH_SCALE]) < 0.3 ? fit.sd : INFINITY;
    }
    rcal_sightings_free(&sample);
    return status;
}

/* Clocks are usually near each other, or near where the files would start together. */
rcal_status rcal_screen_find_lag(const rcal_screener *s, double sd, double *lag) {
    const double together = s->truth.poses[0].time - s->rows[0].time;
    const double span = fmax(s->truth.poses[s->truth.count - 1].time - s->truth.poses[0].time,
                             s->rows[s->count - 1].time - s->rows[0].time);
    candidate best = {NAN, INFINITY};
    scan(s, 0, 0.25, HALF_GRID / 4, &best);
    scan(s, together, 0.25, HALF_GRID / 4, &best);
    scan(s, together, span / HALF_GRID, HALF_GRID, &best);
    *lag = NAN;
    if (isnan(best.lag))
        return RCAL_OK;
    scan(s, best.lag, span / HALF_GRID / 50, 50, &best);
    rcal_status status = RCAL_OK;
    double found_sd = INFINITY;
    for (int pass = 0; pass < 3 && status == RCAL_OK; pass++)
        status = fit_at(s, &best.lag, &found_sd);
    *lag = found_sd < sd ? best.lag : NAN;
    return status;
}

rcal_status rcal_screen_advise_on_clocks(const rcal_screener *s, char *text, size_t size) {
    double range[PROBES], lag;
    for (size_t k = 0; k < PROBES; k++)
        range[k] = s->rows[k * s->count / PROBES].range;
    const rcal_status status = rcal_screen_find_lag(s, rcal_robust_sd(range, PROBES, NULL) / 4, &lag);
    text[0] = '\0';
    if (!isnan(lag))
        snprintf(text, size, "; they agree when %.2f s is added to the times of the ranges", lag);
    return status;
}
