/* Recording a filter's belief as a replay goes, in bounded memory. */
#include "calib/report/replay.h"
#include "filter/replay/belief_points.h"

#include <math.h>
#include <stdlib.h>

rcal_film *rcal_film_create(const rcal_run *run, const rcal_replay_options *options) {
    rcal_film *film = calloc(1, sizeof *film);
    if (film && run->range_count > 0)
        film->duration = fmin(options->duration,
                              run->ranges[run->range_count - 1].time - run->ranges[0].time - options->from);
    return film;
}

static void add_to_cloud(rcal_frame_points *cloud, const rcal_blob *blobs, size_t blob_count, size_t points) {
    cloud->count +=
        rcal_belief_points(blobs, blob_count, points, cloud->x + cloud->count, cloud->y + cloud->count);
}

static void record_frame(rcal_film *film, rcal_filter *filter, const rcal_estimate *row) {
    rcal_frame *frame = &film->frames[film->frame_count++];
    frame->estimate = *row;
    frame->row = film->rows;
    rcal_blob modes[8];
    const size_t mode_count = rcal_filter_modes(filter, row->time, modes, RCAL_COUNT(modes));
    for (size_t i = 0; i < mode_count; i++)
        frame->places += modes[i].weight >= 0.05 ? 1 : 0;
    frame->settled = !row->lost && !row->ambiguous;
    const rcal_blob *blobs = NULL;
    size_t count = rcal_filter_belief(filter, row->time, &blobs);
    add_to_cloud(&frame->robot, blobs, count, RCAL_FRAME_POINTS);
    for (size_t i = 0; i < film->followed_count; i++) {
        rcal_mapped_beacon mapped;
        frame->settled =
            frame->settled && rcal_filter_mapped(filter, film->followed[i], &mapped) && mapped.settled;
        count = rcal_filter_beacon_belief(filter, film->followed[i], &blobs);
        add_to_cloud(&frame->beacons, blobs, count, RCAL_FRAME_POINTS / film->followed_count);
    }
}

static void record_map(rcal_film *film, rcal_filter *filter, double time) {
    rcal_map_sample *sample = &film->samples[film->sample_count++];
    sample->time = time;
    for (size_t i = 0; i < film->followed_count; i++)
        if (!rcal_filter_mapped(filter, film->followed[i], &sample->beacon[i]))
            sample->beacon[i] = (rcal_mapped_beacon){.x = NAN, .y = NAN, .xx = NAN};
}

static void follow_unsurveyed(rcal_film *film, const rcal_filter *filter) {
    for (size_t i = 0; i < rcal_filter_beacon_count(filter) && film->followed_count < RCAL_FOLLOWED_BEACONS;
         i++)
        if (isnan(rcal_filter_beacon(filter, i)->x))
            film->followed[film->followed_count++] = i;
}

/* Whether a record that holds `count` entries, and wants `timed` of them at even times, takes this row. */
static bool due(const rcal_film *film, double time, size_t count, size_t timed) {
    if (count < RCAL_OPENING_FRAMES)
        return true;
    const double share = (double)(count - RCAL_OPENING_FRAMES + 1) / ((double)timed + 0.5);
    return count < RCAL_OPENING_FRAMES + timed &&
           time - film->frames[0].estimate.time >= share * film->duration;
}

void rcal_film_observe(void *film, rcal_filter *filter, const rcal_estimate *row) {
    rcal_film *record = film;
    if (!record)
        return;
    if (record->rows == 0)
        follow_unsurveyed(record, filter);
    if (due(record, row->time, record->frame_count, RCAL_TIMED_FRAMES))
        record_frame(record, filter, row);
    if (record->followed_count > 0 && due(record, row->time, record->sample_count, RCAL_MAP_SAMPLES))
        record_map(record, filter, row->time);
    record->rows++;
}
