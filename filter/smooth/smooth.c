/* Two filters in place of a backward sweep over stored gains: it works with either engine, needs no more
 * memory than the rows, and mends the stretches where one filter was still searching. Errors that both
 * filters share are fused as if independent, so the covariance gives back part of what fusing gained. */
#include "filter/smooth/smooth_private.h"

#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>

enum { N = RCAL_STATES };

/* The backward filter starts at the forward one's last pose, with so wide a doubt that little is reused. */
static const double start_widening = 5;
/* A squared Mahalanobis distance past which two estimates are of different places. */
static const double disagreement = 100;

typedef struct {
    double state[N];
    double covariance[N][N];
} gaussian;

static rcal_start backward_start(const rcal_estimate *last, bool odometry) {
    const double heading_sd = start_widening * sqrt(last->covariance[2][2]);
    return (rcal_start){.x = last->x,
                        .y = last->y,
                        .heading = odometry && heading_sd < 0.5 ? last->heading : NAN,
                        .position_sd = start_widening * sqrt(last->covariance[0][0] + last->covariance[1][1]),
                        .heading_sd = heading_sd};
}

/* The same filter for a clock that runs backwards, with the finished map taken as surveyed. A beacon that
 * never settled stays unsurveyed. */
static rcal_status create_backward(rcal_filter **backward, rcal_filter *filter, const rcal_estimate *last,
                                   rcal_error *error) {
    const size_t count = rcal_filter_beacon_count(filter);
    rcal_beacon *beacons = malloc(count * sizeof *beacons);
    if (!beacons)
        return RCAL_OUT_OF_MEMORY(error);
    bool maps = false;
    for (size_t j = 0; j < count; j++) {
        rcal_mapped_beacon mapped;
        beacons[j] = *rcal_filter_beacon(filter, j);
        if (rcal_filter_mapped(filter, j, &mapped) && mapped.settled) {
            beacons[j].x = mapped.x;
            beacons[j].y = mapped.y;
        }
        maps |= isnan(beacons[j].x);
    }
    rcal_filter_options options = *rcal_filter_settings(filter);
    rcal_calibration calibration = *rcal_filter_calibration(filter);
    calibration.mean.time_offset *= -1;
    calibration.odometry.gyro_bias *= -1;
    if (!options.odometry) {
        calibration.mean.lever_x *= -1;
        calibration.mean.lever_y *= -1;
    }
    options.box = rcal_filter_defaults().box;
    options.start = backward_start(last, options.odometry);
    if ((last->lost || last->ambiguous) && !maps)
        options.start.x = NAN;
    options.stream = ~options.stream;
    const rcal_status status = rcal_filter_create(backward, &calibration, beacons, count, &options, error);
    free(beacons);
    return status;
}

/* Rates change sign with the clock: the gyro bias, or the velocity. */
static gaussian gaussian_of(const rcal_estimate *estimate, bool odometry, double clock_sign) {
    const double sign[N] = {1, 1, odometry ? 1 : clock_sign, clock_sign};
    gaussian g = {.state = {estimate->x, estimate->y, odometry ? estimate->heading : estimate->vx,
                            odometry ? estimate->gyro_bias : estimate->vy}};
    for (int i = 0; i < N; i++) {
        g.state[i] *= sign[i];
        for (int j = 0; j < N; j++)
            g.covariance[i][j] = sign[i] * sign[j] * estimate->covariance[i][j];
    }
    return g;
}

static void store(rcal_estimate *row, const gaussian *g, bool odometry) {
    row->x = g->state[0];
    row->y = g->state[1];
    row->heading = odometry ? rcal_wrap_angle(g->state[2]) : atan2(g->state[3], g->state[2]);
    *(odometry ? &row->gyro_bias : &row->vy) = g->state[3];
    row->vx = odometry ? NAN : g->state[2];
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            row->covariance[i][j] = g->covariance[i][j];
}

/* Conditions `a` on equalling `b`, by eliminating one coordinate of their difference at a time. Returns the
 * squared Mahalanobis distance between their positions. */
static double multiply(gaussian *a, const gaussian *b, bool odometry) {
    double gap[N], sum[N][N], cross[N][N], distance = 0;
    for (int i = 0; i < N; i++) {
        gap[i] = b->state[i] - a->state[i];
        for (int j = 0; j < N; j++) {
            cross[i][j] = a->covariance[i][j];
            sum[i][j] = a->covariance[i][j] + b->covariance[i][j];
        }
    }
    if (odometry)
        gap[2] = rcal_wrap_angle(gap[2]);
    for (int k = 0; k < N; k++) {
        if (!(sum[k][k] > 0))
            continue;
        distance += k < 2 ? gap[k] * gap[k] / sum[k][k] : 0;
        for (int i = 0; i < N; i++) {
            a->state[i] += cross[k][i] * gap[k] / sum[k][k];
            for (int j = 0; j < N; j++)
                a->covariance[i][j] -= cross[k][i] * cross[k][j] / sum[k][k];
        }
        for (int i = k + 1; i < N; i++) {
            const double factor = sum[i][k] / sum[k][k];
            gap[i] -= factor * gap[k];
            for (int j = 0; j < N; j++) {
                sum[i][j] -= factor * sum[k][j];
                cross[i][j] -= factor * cross[k][j];
            }
        }
    }
    return distance;
}

static int doubt_of(const rcal_estimate *estimate) {
    return 4 * estimate->lost + 2 * (estimate->misses > 0) + estimate->ambiguous;
}

/* Around a kidnap the two filters are sure of different places. The one that has crossed it is
 * missing ranges, so the forward one stands unless it is the more doubtful. */
static void fuse(rcal_estimate *row, const rcal_estimate *later, bool odometry, double shared) {
    const gaussian forward = gaussian_of(row, odometry, 1), backward = gaussian_of(later, odometry, -1);
    gaussian fused = forward;
    const bool later_is_surer = doubt_of(later) < doubt_of(row);
    if (multiply(&fused, &backward, odometry) < disagreement && row->lost == later->lost) {
        const gaussian *surer = later_is_surer ? &backward : &forward;
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                fused.covariance[i][j] += shared * (surer->covariance[i][j] - fused.covariance[i][j]);
        store(row, &fused, odometry);
    } else if (later_is_surer) {
        store(row, &backward, odometry);
    }
    if (later_is_surer) {
        row->lost = later->lost;
        row->ambiguous = later->ambiguous;
    }
}

/* Both filters lean on the same map, and near a row on the same stretch of correlated noise. */
static double shared_error(const rcal_filter *filter) {
    for (size_t j = 0; j < rcal_filter_beacon_count(filter); j++)
        if (isnan(rcal_filter_beacon(filter, j)->x))
            return 1;
    return rcal_filter_calibration(filter)->correlation.share / 2;
}

typedef struct {
    rcal_filter *filter;
    const rcal_run *run;
    size_t first_step, next_step; /* the next to undo is the one before next_step */
    bool begun;                   /* the odometry's clock has been set */
} rewinder;

/* Undoes each step that began at or after `time`. The step before it in the log says when it began. Odometry
 * that ends before the ranges do is, backwards, odometry that starts late. */
static void rewind_to(rewinder *rewind, double time) {
    if (!rewind->begun && rewind->next_step > rewind->first_step) {
        const double end = rewind->run->steps[rewind->next_step - 1].time;
        rewind->begun = end >= time && rcal_filter_odometry(rewind->filter, -end, 0, 0);
    }
    for (; rewind->next_step > rewind->first_step && rewind->next_step > 1; rewind->next_step--) {
        const rcal_odometry_step *step = &rewind->run->steps[rewind->next_step - 1];
        if (step[-1].time < time)
            break;
        rcal_filter_odometry(rewind->filter, -step[-1].time, -step->distance, -step->dheading);
    }
}

rcal_status rcal_smooth(rcal_filter *filter, const rcal_run *run, rcal_forward_pass *pass,
                        rcal_error *error) {
    const bool odometry = rcal_filter_settings(filter)->odometry;
    const double lag = rcal_filter_calibration(filter)->mean.time_offset;
    rewinder rewind = {.run = run, .first_step = pass->first_step, .next_step = pass->last_step};
    const rcal_status status =
        create_backward(&rewind.filter, filter, &pass->rows[pass->row_count - 1], error);
    if (status != RCAL_OK)
        return status;
    const double shared = shared_error(filter);
    size_t unseen = pass->range_count;
    for (size_t k = pass->row_count - 1; k-- > 0;) {
        for (; unseen > pass->ranges_before[k]; unseen--) {
            const rcal_range *range = &run->ranges[pass->ranges[unseen - 1]];
            rewind_to(&rewind, range->time + lag);
            rcal_filter_range(rewind.filter, -range->time, (size_t)range->beacon, range->range);
        }
        rewind_to(&rewind, pass->rows[k].time);
        const rcal_estimate later = rcal_filter_estimate(rewind.filter, -pass->rows[k].time);
        fuse(&pass->rows[k], &later, odometry, shared);
    }
    rcal_filter_free(rewind.filter);
    return RCAL_OK;
}
