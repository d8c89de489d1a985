#include "filter/replay/score.h"

#include "model/numeric/order.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>

rcal_score_options rcal_score_defaults(void) {
    return (rcal_score_options){.from = -INFINITY, .to = INFINITY};
}

/* The nearest, on a log scale, of 1, 2, 3 and 5 times a power of ten. */
static double round_number(double value) {
    static const double steps[] = {1, 2, 3, 5, 10};
    const double exponent = floor(log10(value)), unit = pow(10, fabs(exponent));
    const double leading = exponent < 0 ? value * unit : value / unit;
    size_t k = 0;
    while (k + 1 < RCAL_COUNT(steps) && leading * leading > steps[k] * steps[k + 1])
        k++;
    return exponent < 0 ? steps[k] / unit : steps[k] * unit;
}

double rcal_lock_radius(const rcal_run *run) {
    enum { SAMPLES = 1001 };
    double ranges[SAMPLES];
    const size_t count = run->range_count < SAMPLES ? run->range_count : SAMPLES;
    for (size_t k = 0; k < count; k++)
        ranges[k] = run->ranges[k * run->range_count / count].range;
    const double median = rcal_median(ranges, count);
    return median > 0 ? round_number(median / 12) : 1;
}

/* Reorders the errors. */
static rcal_error_summary summarise(double *errors, size_t count) {
    double squares = 0, largest = NAN;
    for (size_t i = 0; i < count; i++) {
        squares += errors[i] * errors[i];
        largest = fmax(largest, errors[i]);
    }
    return (rcal_error_summary){.count = count,
                                .rmse = count ? sqrt(squares / (double)count) : NAN,
                                .median = rcal_median(errors, count),
                                .p95 = rcal_quantile(errors, count, 0.95),
                                .max = largest};
}

/* A squared Mahalanobis distance in the plane is exponential with mean 2. */
static bool inside_ellipse_90(const rcal_scored_point *point, double dx, double dy) {
    const double xx = point->sd_x * point->sd_x, yy = point->sd_y * point->sd_y, xy = point->cov_xy;
    return yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy < -2 * log(0.1) * (xx * yy - xy * xy);
}

typedef struct {
    size_t points, compared;
    size_t unlocked; /* the compared points up to the last that is too far */
    double unlocked_until;
    size_t ellipses, held; /* since then */
} tally;

static tally compare(const rcal_scored_point *track, size_t count, const rcal_run *run,
                     const rcal_score_options *options, double radius, double *errors) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    tally sums = {.unlocked_until = -INFINITY};
    for (const rcal_scored_point *point = track; point < track + count; point++) {
        if (point->time < options->from || point->time > options->to)
            continue;
        sums.points++;
        rcal_pose pose;
        if (!rcal_truth_at(&truth, point->time, &pose))
            continue;
        const double dx = point->x - pose.x, dy = point->y - pose.y, distance = hypot(dx, dy);
        errors[sums.compared++] = distance;
        if (distance >= radius) {
            sums.unlocked = sums.compared;
            sums.unlocked_until = point->time;
            sums.ellipses = sums.held = 0;
        } else if (isfinite(point->sd_x) && isfinite(point->sd_y)) {
            sums.ellipses++;
            sums.held += inside_ellipse_90(point, dx, dy);
        }
    }
    return sums;
}

static rcal_status explain_no_overlap(const rcal_scored_point *track, size_t count, const rcal_run *run,
                                      size_t points, rcal_error *error) {
    if (points == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "the track, from %.3f to %.3f s, has no point in the time window", track[0].time,
                         track[count - 1].time);
    return RCAL_FAIL(error, RCAL_BAD_INPUT,
                     "no point to score has a truth: the track runs from %.3f to %.3f s, and the truth from "
                     "%.3f to %.3f s",
                     track[0].time, track[count - 1].time, run->truth[0].time,
                     run->truth[run->truth_count - 1].time);
}

rcal_status rcal_score_track(const rcal_scored_point *track, size_t count, const rcal_run *run,
                             const rcal_score_options *options, rcal_score *score, rcal_error *error) {
    if (count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the track has no points");
    if (run->truth_count < 2)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: there is no truth to score against",
                         run->name ? run->name : "the run");
    for (size_t i = 0; i < count; i++)
        if (!isfinite(track[i].time + track[i].x + track[i].y))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "point %zu of the track is not finite", i + 1);
    double *errors = malloc(count * sizeof *errors);
    if (!errors)
        return RCAL_OUT_OF_MEMORY(error);
    const double radius = options->lock_radius > 0 ? options->lock_radius : rcal_lock_radius(run);
    const tally sums = compare(track, count, run, options, radius, errors);
    const double start = fmax(options->from, run->range_count ? run->ranges[0].time : track[0].time);
    *score = (rcal_score){.points = sums.points,
                          .truth_covered = sums.points ? (double)sums.compared / (double)sums.points : 0,
                          .lock_radius = radius,
                          .lock_time = fmax(0, sums.unlocked_until - start),
                          .locked = sums.unlocked < sums.compared,
                          .coverage_90 = sums.ellipses ? (double)sums.held / (double)sums.ellipses : NAN};
    score->after_lock = summarise(errors + sums.unlocked, sums.compared - sums.unlocked);
    score->all = summarise(errors, sums.compared);
    free(errors);
    return sums.compared ? RCAL_OK : explain_no_overlap(track, count, run, sums.points, error);
}
