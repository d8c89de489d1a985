#include "model/truth/truth.h"

#include "model/numeric/order.h"

#include <math.h>

enum { PERIOD_SAMPLES = 255 };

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
    /* A few dropped poses are no gap, and nor is half a second of a fast tracker. */
    truth.max_gap = fmax(5.5 * truth.period, 0.5);
    return truth;
}

/* The last pose at or before `time`, short of the final one. */
static size_t locate(const rcal_truth *truth, double time) {
    const rcal_pose *poses = truth->poses;
    size_t low = 0, high = truth->count - 1;
    if (poses[truth->cursor].time <= time) {
        low = truth->cursor;
        size_t stride = 1;
        for (; low + stride < high && poses[low + stride].time <= time; stride *= 2)
            low += stride;
        high = low + stride < high ? low + stride : high;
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
    /* q and -q are one orientation. Users of the blend normalise it. */
    const double later = copysign(share, a->qx * b->qx + a->qy * b->qy + a->qz * b->qz + a->qw * b->qw);
    pose->qx = (1 - share) * a->qx + later * b->qx;
    pose->qy = (1 - share) * a->qy + later * b->qy;
    pose->qz = (1 - share) * a->qz + later * b->qz;
    pose->qw = (1 - share) * a->qw + later * b->qw;
    return true;
}

bool rcal_truth_is_sparse(const rcal_truth *truth) {
    return truth->period > 0.3;
}

double rcal_wrap_angle(double angle) {
    return fabs(angle) <= RCAL_PI ? angle : remainder(angle, 2 * RCAL_PI);
}
