/* Faults that the ranges show by themselves. */
#include "calib/screen/screener_private.h"
#include "model/numeric/order.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_REPEAT = 24, SAMPLES = 512, LEAST_SAMPLES = 16 };

/* Noise takes a range a little below 0, but never to a whole number: those are codes for "no reply". */
static bool is_impossible(double range) {
    return range > 1e9 || range < -100 || (range <= 0 && range == floor(range));
}

void rcal_screen_impossible_ranges(rcal_screener *s) {
    const rcal_range *first = NULL;
    bool alike = true;
    for (size_t i = 0; i < s->count; i++) {
        const rcal_range *row = &s->rows[i];
        s->aside[i] = is_impossible(row->range);
        first = !first && s->aside[i] ? row : first;
        alike &= !s->aside[i] || (row->beacon == first->beacon && row->range == first->range);
    }
    if (first && alike)
        rcal_screen_set_aside(s, "in which beacon %s reads %g, which cannot be a distance",
                              s->run->beacons[first->beacon].id, first->range);
    else if (first)
        rcal_screen_set_aside(s, "that cannot be distances, such as %g from beacon %s", first->range,
                              s->run->beacons[first->beacon].id);
}

typedef struct {
    double range;
    size_t repeats, changes_before;
} streak;

/* A robot at rest may repeat itself, but then its other beacons do too. */
rcal_status rcal_screen_repeating_ranges(rcal_screener *s) {
    streak *streaks = calloc(s->run->beacon_count + 1, sizeof *streaks);
    if (!streaks)
        return RCAL_OUT_OF_MEMORY(s->error);
    rcal_range first = {.beacon = -1};
    size_t changes = 0;
    for (size_t i = 0; i < s->count; i++) {
        streak *own = &streaks[s->rows[i].beacon];
        if (s->rows[i].range != own->range)
            *own = (streak){.range = s->rows[i].range, .changes_before = ++changes};
        own->repeats++;
        const double others = (double)(changes - own->changes_before);
        s->aside[i] = own->repeats > LONGEST_REPEAT && others > 0.8 * (double)own->repeats;
        first = first.beacon < 0 && s->aside[i] ? s->rows[i] : first;
    }
    free(streaks);
    if (first.beacon >= 0)
        rcal_screen_set_aside(s, "from a beacon stuck at one value, as beacon %s is at %g",
                              s->run->beacons[first.beacon].id, first.range);
    return RCAL_OK;
}

/* Two ranges from nearly one place and the line between their beacons must make a triangle. */
rcal_status rcal_screen_ranges_against_layout(const rcal_screener *s) {
    const double offsets = 1, speed = 5; /* m and m/s: the slack allowed */
    double too_unlike[SAMPLES], too_short[SAMPLES];
    size_t count = 0;
    for (size_t i = 1; i < s->count; i += (s->count / SAMPLES + 1) | 1) {
        const rcal_range *a = &s->rows[i - 1], *b = &s->rows[i];
        const rcal_beacon *p = &s->run->beacons[a->beacon], *q = &s->run->beacons[b->beacon];
        const double rise = isnan(p->z - q->z) ? 0 : p->z - q->z;
        const double apart = hypot(hypot(p->x - q->x, p->y - q->y), rise);
        if (p == q || isnan(apart))
            continue;
        const double slack = offsets + speed * (b->time - a->time);
        too_unlike[count] = fabs(a->range - b->range) / (apart + slack);
        too_short[count++] = apart / (fabs(a->range + b->range) + slack);
    }
    if (count < LEAST_SAMPLES)
        return RCAL_OK;
    const double unlike = rcal_median(too_unlike, count), shortfall = rcal_median(too_short, count);
    if (unlike > 2)
        return rcal_screen_refuse(
            s, s->file,
            "ranges to two beacons differ by %.0f times the distance between those beacons; "
            "ranges and beacons.csv must be in metres, not millimetres or centimetres",
            unlike);
    if (shortfall > 2)
        return rcal_screen_refuse(
            s, "beacons.csv",
            "the beacons are %.0f times too far apart for the ranges to reach; positions and "
            "ranges must be in metres, not millimetres or centimetres",
            shortfall);
    return RCAL_OK;
}
