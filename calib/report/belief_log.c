/* Recording a filter's belief as a replay goes, in bounded memory. */
#include "calib/report/replay.h"
#include "filter/replay/belief_points.h"

#include <math.h>
#include <stdlib.h>

rcal_belief_log *rcal_belief_log_create(const rcal_run *run, const rcal_replay_options *options) {
    rcal_belief_log *beliefs = calloc(1, sizeof *beliefs);
    if (beliefs && run->range_count > 0)
        beliefs->duration = fmin(options->duration, run->ranges[run->range_count - 1].time -
                                                        run->ranges[0].time - options->from);
    return beliefs;
}

static void add_to_cloud(rcal_frame_points *cloud, const rcal_blob *blobs, size_t blob_count, size_t points) {
    cloud->count +=
        rcal_belief_points(blobs, blob_count, points, cloud->x + cloud->count, cloud->y + cloud->count);
}

static void record_frame(rcal_belief_log *beliefs, rcal_filter *filter, const rcal_estimate *row) {
    rcal_frame *frame = &beliefs->frames[beliefs->frame_count++];
    frame->estimate = *row;
    frame->row = beliefs->rows;
    rcal_blob modes[8];
    const size_t mode_count = rcal_filter_modes(filter, row->time, modes, RCAL_COUNT(modes));
    for (size_t i = 0; i < mode_count; i++)
        frame->places += modes[i].weight >= 0.05 ? 1 : 0;
    frame->settled = !row->lost && !row->ambiguous;
    const rcal_blob *blobs = NULL;
    size_t count = rcal_filter_belief(filter, row->time, &blobs);
    add_to_cloud(&frame->robot, blobs, count, RCAL_FRAME_POINTS);
    for (size_t i = 0; i < beliefs->followed_count; i++) {
        rcal_mapped_beacon mapped;
        frame->settled =
            frame->settled && rcal_filter_mapped(filter, beliefs->followed[i], &mapped) && mapped.settled;
        count = rcal_filter_beacon_belief(filter, beliefs->followed[i], &blobs);
        add_to_cloud(&frame->beacons, blobs, count, RCAL_FRAME_POINTS / beliefs->followed_count);
    }
}

static void record_map(rcal_belief_log *beliefs, rcal_filter *filter, double time) {
    rcal_map_sample *sample = &beliefs->samples[beliefs->sample_count++];
    sample->time = time;
    for (size_t i = 0; i < beliefs->followed_count; i++)
        if (!rcal_filter_mapped(filter, beliefs->followed[i], &sample->beacon[i]))
            sample->beacon[i] = (rcal_mapped_beacon){.x = NAN, .y = NAN, .xx = NAN};
}

static void follow_unsurveyed(rcal_belief_log *beliefs, const rcal_filter *filter) {
    for (size_t i = 0;
         i < rcal_filter_beacon_count(filter) && beliefs->followed_count < RCAL_FOLLOWED_BEACONS; i++)
        if (isnan(rcal_filter_beacon(filter, i)->x))
            beliefs->followed[beliefs->followed_count++] = i;
}

/* Whether a record that holds `count` entries, and wants `timed` of them at even times, takes this row. */
static bool due(const rcal_belief_log *beliefs, double time, size_t count, size_t timed) {
    if (count < RCAL_OPENING_FRAMES)
        return true;
    const double share = (double)(count - RCAL_OPENING_FRAMES + 1) / ((double)timed + 0.5);
    return count < RCAL_OPENING_FRAMES + timed &&
           time - beliefs->frames[0].estimate.time >= share * beliefs->duration;
}

void rcal_belief_log_observe(void *beliefs, rcal_filter *filter, const rcal_estimate *row) {
    rcal_belief_log *record = beliefs;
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
