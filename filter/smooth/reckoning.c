#include "filter/smooth/reckoning.h"

#include "model/faults.h"
#include "model/numeric/circle.h"

#include <math.h>
#include <stdlib.h>

/* Steps that share a stamp took the time that is missing beside it, on whichever side has more. */
static void spread_stamps(rcal_reckoned *nodes, size_t count) {
    for (size_t first = 1, last; first + 1 < count; first = last + 1) {
        for (last = first; last + 1 < count && nodes[last + 1].time == nodes[first].time;)
            last++;
        const double stamp = nodes[first].time, before = stamp - nodes[first - 1].time;
        const double after = last + 1 < count ? nodes[last + 1].time - stamp : 0;
        for (size_t i = first; last > first && i <= last; i++)
            nodes[i].time =
                stamp + (after > before ? after * (double)(i - first) : -before * (double)(last - i)) /
                            (double)(last - first + 1);
    }
}

static double length_of(const rcal_odometry_step *step) {
    return step->lateral == 0 ? fabs(step->distance) : hypot(step->distance, step->lateral);
}

/* The steps' period, and the mean speed with each step weighted by its length, so that stops do not count. */
static bool find_pace(rcal_reckoning *r, double *period) {
    const size_t steps = r->count - 1;
    double *durations = malloc(steps * sizeof *durations), travel = 0, weighted = 0;
    if (!durations)
        return false;
    for (size_t i = 0; i < steps; i++)
        durations[i] = r->nodes[i + 1].time - r->nodes[i].time;
    *period = fmax(rcal_step_period(durations, steps, NULL), 1e-6);
    free(durations);
    for (size_t i = 0; i < steps; i++) {
        const double length = length_of(&r->steps[i]), duration = r->nodes[i + 1].time - r->nodes[i].time;
        travel += length;
        weighted += length * length / (duration > *period ? duration : *period);
    }
    r->speed = travel > 0 ? weighted / travel : 0;
    return true;
}

bool rcal_reckoning_create(rcal_reckoning *reckoning, const rcal_run *run, double origin) {
    const size_t steps = run->step_count;
    rcal_reckoned *nodes = calloc(steps + 1, sizeof *nodes);
    *reckoning = (rcal_reckoning){run->steps, nodes, steps + 1, 0};
    if (!nodes)
        return false;
    for (size_t i = 0; i < steps; i++)
        nodes[i + 1].time = run->steps[i].time - origin;
    nodes[0] = (rcal_reckoned){.time = nodes[1].time - (nodes[steps].time - nodes[1].time) / (double)steps};
    spread_stamps(nodes, steps + 1);
    double period;
    if (!find_pace(reckoning, &period))
        return false;
    const double patience = rcal_step_patience(period), crawl = 0.1 * reckoning->speed + 1e-12;
    for (size_t i = 0; i < steps; i++) {
        const rcal_reckoned *from = &nodes[i];
        const double length = length_of(&run->steps[i]), duration = from[1].time - from->time;
        const double lost = duration > patience ? 0 : rcal_steps_lost(run->steps, steps, i, period);
        nodes[i + 1] =
            (rcal_reckoned){.time = from[1].time,
                            .travel = from->travel + length,
                            .turn = from->turn + run->steps[i].dheading,
                            .swept = from->swept + fabs(run->steps[i].dheading),
                            .moving = from->moving + (length < crawl * duration ? length / crawl : duration),
                            .silent = from->silent + (duration > patience ? duration - period : 0),
                            .missed_travel = from->missed_travel + lost * length,
                            .missed_turn = from->missed_turn + lost * fabs(run->steps[i].dheading)};
    }
    return true;
}

void rcal_reckoning_free(rcal_reckoning *reckoning) {
    free(reckoning->nodes);
    *reckoning = (rcal_reckoning){0};
}

RCAL_KERNEL static void integrate(const rcal_reckoning *r, double gain, double bias, double angle) {
    enum { BATCH = 64 };
    const double lead = r->turn_lead;
    r->nodes[0].heading = bias * r->nodes[0].time;
    for (size_t start = 0; start + 1 < r->count; start += BATCH) {
        const size_t count = r->count - 1 - start < BATCH ? r->count - 1 - start : BATCH;
        rcal_reckoned *nodes = r->nodes + start;
        double course[BATCH], c[BATCH], s[BATCH];
        for (size_t i = 0; i < count; i++) {
            nodes[i + 1].heading = gain * nodes[i + 1].turn + bias * nodes[i + 1].time;
            course[i] = (0.5 - lead) * nodes[i].heading + (0.5 + lead) * nodes[i + 1].heading + angle;
        }
        for (size_t i = 0; i < count; i++) {
            const rcal_direction direction = rcal_direction_of(course[i]);
            c[i] = direction.c;
            s[i] = direction.s;
        }
        for (size_t i = 0; i < count; i++) {
            const rcal_odometry_step *step = &r->steps[start + i];
            nodes[i + 1].x = nodes[i].x + (step->distance * c[i] - step->lateral * s[i]);
            nodes[i + 1].y = nodes[i].y + (step->distance * s[i] + step->lateral * c[i]);
        }
    }
}

void rcal_reckoning_integrate(rcal_reckoning *reckoning, double gain, double bias, double angle) {
    integrate(reckoning, gain, bias, angle);
}

static size_t seek(const rcal_reckoning *r, double time, size_t near) {
    size_t low = near, high = near + 1;
    for (size_t reach = 1; low > 0 && r->nodes[low].time > time; reach *= 2) {
        high = low;
        low -= reach < low ? reach : low;
    }
    for (size_t reach = 1; high < r->count && r->nodes[high].time <= time; reach *= 2) {
        low = high;
        high = high + reach < r->count ? high + reach : r->count;
    }
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(r->nodes[middle].time <= time ? &low : &high) = middle;
    }
    return low;
}

rcal_reckoned rcal_reckoning_at(const rcal_reckoning *reckoning, double time, size_t *cursor) {
    *cursor = seek(reckoning, time, *cursor);
    const rcal_reckoned *a = &reckoning->nodes[*cursor], *b = a + 1;
    if (time < a->time || *cursor + 1 == reckoning->count) {
        rcal_reckoned outside = *a;
        outside.silent += time - a->time;
        outside.time = time;
        return outside;
    }
    const double w = (time - a->time) / (b->time - a->time);
    /* An arc bulges from its chord, away from the turn. */
    const double bulge = b->silent > a->silent ? 0 : w * (1 - w) * (b->heading - a->heading) / 2;
    return (rcal_reckoned){time,
                           a->x + w * (b->x - a->x) + bulge * (b->y - a->y),
                           a->y + w * (b->y - a->y) - bulge * (b->x - a->x),
                           a->heading + w * (b->heading - a->heading),
                           a->travel + w * (b->travel - a->travel),
                           a->turn + w * (b->turn - a->turn),
                           a->swept + w * (b->swept - a->swept),
                           a->moving + w * (b->moving - a->moving),
                           a->silent + w * (b->silent - a->silent),
                           a->missed_travel + w * (b->missed_travel - a->missed_travel),
                           a->missed_turn + w * (b->missed_turn - a->missed_turn),
                           b->silent > a->silent ? 0 : w * (b->time - time)};
}
