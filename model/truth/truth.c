#include "model/truth/truth.h"

#include "model/numeric/order.h"

#include <math.h>

enum { PERIOD_SAMPLES = 255 };

/* A few dropped rows are no gap, and nor is half a second of a fast sensor. */
double rcal_longest_interval(double period) {
    return fmax(5.5 * period, 0.5);
}

rcal_truth rcal_truth_over(const rcal_pose *poses, size_t count) {
    rcal_truth truth = {.poses = poses, .count = count};
    if (count < 2)
        return truth;
    double steps[PERIOD_SAMPLES];
    const size_t samples = count - 1 < PERIOD_SAMPLES ? count - 1 : PERIOD_SAMPLES;
    for (size_t k = 0; k < samples; k++) {
        const size_t i = k * (count - 1) / samples;
        steps[k] = poses[i + 1].time - poses[i].time;
    }
    truth.period = rcal_median(steps, samples);
    truth.max_gap = rcal_longest_interval(truth.period);
    return truth;
}

/* The last pose at or before `time`, short of the final one. Each probe of a long truth misses the cache, so
 * the search spreads from where the period puts that time. */
static size_t locate(const rcal_truth *truth, double time) {
    const rcal_pose *poses = truth->poses;
    const size_t last = truth->count - 1;
    const double ahead = time - poses[truth->cursor].time;
    size_t low = truth->cursor;
    if (fabs(ahead) > 4 * truth->period)
        low = (size_t)fmin(fmax((double)low + ahead / truth->period, 0), (double)last - 1);
    size_t high = low;
    for (size_t stride = 1; low > 0 && poses[low].time > time; stride *= 2) {
        high = low;
        low -= stride < low ? stride : low;
    }
    for (size_t stride = 1; high < last && poses[high].time <= time; stride *= 2) {
        low = high;
        high = high + stride < last ? high + stride : last;
    }
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (poses[middle].time <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static double yaw_of(const rcal_pose *p) {
    return atan2(2 * (p->qx * p->qy + p->qz * p->qw),
                 p->qw * p->qw + p->qx * p->qx - p->qy * p->qy - p->qz * p->qz);
}

/* The normalised blend is within a thousandth of a radian of the great arc for turns of 30 degrees. The
 * heading follows it, because a body whose x axis is near the vertical does not yaw evenly. */
static void blend_orientations(const rcal_pose *a, const rcal_pose *b, double share, rcal_pose *pose) {
    /* q and -q are one orientation. */
    const double later = copysign(share, a->qx * b->qx + a->qy * b->qy + a->qz * b->qz + a->qw * b->qw);
    const double x = (1 - share) * a->qx + later * b->qx, y = (1 - share) * a->qy + later * b->qy;
    const double z = (1 - share) * a->qz + later * b->qz, w = (1 - share) * a->qw + later * b->qw;
    const double scale = 1 / sqrt(x * x + y * y + z * z + w * w);
    pose->qx = scale * x;
    pose->qy = scale * y;
    pose->qz = scale * z;
    pose->qw = scale * w;
    pose->heading = a->heading + rcal_wrap_angle(yaw_of(pose) - yaw_of(a));
}

bool rcal_truth_at(rcal_truth *truth, double time, rcal_pose *pose) {
    if (truth->count < 2 || !(time >= truth->poses[0].time && time <= truth->poses[truth->count - 1].time))
        return false;
    truth->cursor = locate(truth, time);
    const rcal_pose *a = &truth->poses[truth->cursor], *b = a + 1;
    if (b->time - a->time > truth->max_gap && time > a->time && time < b->time)
        return false;
    const double share = (time - a->time) / (b->time - a->time);
    *pose = (rcal_pose){.time = time,
                        .x = a->x + share * (b->x - a->x),
                        .y = a->y + share * (b->y - a->y),
                        .z = a->z + share * (b->z - a->z),
                        .heading = a->heading + share * rcal_wrap_angle(b->heading - a->heading),
                        .sd = a->sd + share * (b->sd - a->sd)};
    if (rcal_pose_is_oriented(a) && rcal_pose_is_oriented(b))
        blend_orientations(a, b, share, pose);
    return true;
}

bool rcal_truth_is_sparse(const rcal_truth *truth) {
    return truth->period > 0.3;
}

/* A satellite receiver's one fix a second is still a track. */
bool rcal_truth_is_waypoints(const rcal_truth *truth) {
    return truth->count < 2 || truth->period > 1.5;
}

double rcal_wrap_angle(double angle) {
    return fabs(angle) <= RCAL_PI ? angle : remainder(angle, 2 * RCAL_PI);
}
