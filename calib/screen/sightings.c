/* A sample of the ranges, each with where the tag was and how it moved. */
#include "calib/screen/rough_fit_private.h"

#include <math.h>
#include <stdlib.h>

enum { BUDGET = 4096, LEAST_QUOTA = 160 };

static double rise_of(double tag_height, const rcal_beacon *beacon, const rcal_pose *pose) {
    return tag_height + (isnan(beacon->z) ? 0 : pose->z - beacon->z);
}

double rcal_screen_distance(const rcal_run *run, double tag_height, rcal_truth *truth, const rcal_range *row,
                            double lag) {
    const rcal_beacon *beacon = &run->beacons[row->beacon];
    rcal_pose pose;
    if (!rcal_truth_at(truth, row->time + lag, &pose))
        return NAN;
    const double x = pose.x - beacon->x, y = pose.y - beacon->y, rise = rise_of(tag_height, beacon, &pose);
    return sqrt(x * x + y * y + rise * rise);
}

/* Three cursors, so that each moves only forwards. */
typedef struct {
    rcal_truth before, now, after;
    double reach;            /* s each way, over which the velocity is taken */
    double still;            /* m/s; a speed that the truth's jitter could give */
    double along_x, along_y; /* the last known facing, which a robot at rest keeps */
} observer;

static bool observe(const rcal_screener *s, observer *o, const rcal_range *row, double lag,
                    rcal_sighting *sighting) {
    const rcal_beacon *beacon = &s->run->beacons[row->beacon];
    const double time = row->time + lag;
    rcal_pose before, pose, after;
    if (!rcal_truth_at(&o->now, time, &pose))
        return false;
    if (!rcal_truth_at(&o->before, time - o->reach, &before))
        before = pose;
    if (!rcal_truth_at(&o->after, time + o->reach, &after))
        after = pose;
    const double dx = after.x - before.x, dy = after.y - before.y, moved = sqrt(dx * dx + dy * dy);
    const double span = after.time - before.time;
    const bool moving = moved > o->still * span;
    if (moving || !isnan(pose.heading)) {
        o->along_x = isnan(pose.heading) ? dx / moved : cos(pose.heading);
        o->along_y = isnan(pose.heading) ? dy / moved : sin(pose.heading);
    }
    *sighting = (rcal_sighting){.time = row->time,
                                .range = row->range,
                                .x = pose.x - beacon->x,
                                .y = pose.y - beacon->y,
                                .rise = rise_of(s->tag_height, beacon, &pose),
                                .velocity_x = moving ? dx / span : 0,
                                .velocity_y = moving ? dy / span : 0,
                                .along_x = o->along_x,
                                .along_y = o->along_y,
                                .beacon = row->beacon};
    return true;
}

typedef struct {
    size_t rows, seen, taken;
} share;

/* Fills `in_order` by time and counts what each beacon gave. */
static size_t take_rows(const rcal_screener *s, double lag, size_t quota, share *shares,
                        rcal_sighting *in_order) {
    const rcal_track_scale scale = rcal_track_scale_of(&s->truth);
    const double reach = fmax(0.25, s->truth.period / 2);
    observer o = {s->truth, s->truth, s->truth, reach, fmax(0.05 * scale.speed, 2 * scale.jitter / reach),
                  0,        0};
    const double from = s->truth.poses[0].time - lag, to = s->truth.poses[s->truth.count - 1].time - lag;
    for (const rcal_range *row = s->rows; row < s->rows + s->count; row++)
        shares[row->beacon].rows += row->time >= from && row->time <= to;
    size_t count = 0;
    for (const rcal_range *row = s->rows; row < s->rows + s->count; row++) {
        share *own = &shares[row->beacon];
        if (row->time < from || row->time > to || own->seen++ * quota < own->taken * own->rows)
            continue;
        if (own->taken < quota && observe(s, &o, row, lag, &in_order[count])) {
            in_order[count].rank = count;
            count++;
            own->taken++;
        }
    }
    return count;
}

rcal_status rcal_sightings_create(const rcal_screener *s, double lag, rcal_sightings *sample) {
    const size_t beacons = s->run->beacon_count;
    const size_t quota = BUDGET / beacons > LEAST_QUOTA ? BUDGET / beacons : LEAST_QUOTA;
    const size_t room = (quota * beacons < s->count ? quota * beacons : s->count) + 1;
    *sample = (rcal_sightings){.items = malloc(room * sizeof *sample->items),
                               .first = calloc(beacons + 1, sizeof *sample->first),
                               .scratch = malloc(2 * room * sizeof *sample->scratch)};
    rcal_sighting *in_order = malloc(room * sizeof *in_order);
    share *shares = calloc(beacons, sizeof *shares);
    const bool allocated = sample->items && sample->first && sample->scratch && in_order && shares;
    if (allocated) {
        sample->count = take_rows(s, lag, quota, shares, in_order);
        for (size_t j = 0; j < beacons; j++)
            sample->first[j + 1] = sample->first[j] + shares[j].taken;
        for (size_t i = sample->count; i-- > 0;) {
            const int j = in_order[i].beacon;
            sample->items[sample->first[j] + --shares[j].taken] = in_order[i];
        }
    } else {
        rcal_sightings_free(sample);
    }
    free(in_order);
    free(shares);
    return allocated ? RCAL_OK : RCAL_OUT_OF_MEMORY(s->error);
}

void rcal_sightings_free(rcal_sightings *sample) {
    free(sample->items);
    free(sample->first);
    free(sample->scratch);
    *sample = (rcal_sightings){0};
}
