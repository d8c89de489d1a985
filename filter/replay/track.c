#include "filter/replay/track.h"

#include <math.h>
#include <stdlib.h>

bool rcal_track_allocate(rcal_replay_track *track, size_t rows, bool height) {
    track->count = rows;
    track->poses = calloc(rows + 1, sizeof *track->poses);
    track->covariances = calloc(rows + 1, sizeof *track->covariances);
    track->gyro_biases = calloc(rows + 1, sizeof *track->gyro_biases);
    track->flags = calloc(rows + 1, sizeof *track->flags);
    track->z_variances = height ? calloc(rows + 1, sizeof *track->z_variances) : NULL;
    return track->poses && track->covariances && track->gyro_biases && track->flags &&
           (track->z_variances || !height);
}

void rcal_replay_track_free(rcal_replay_track *track) {
    free(track->poses);
    free(track->covariances);
    free(track->gyro_biases);
    free(track->flags);
    free(track->z_variances);
    free(track->map);
    *track = (rcal_replay_track){0};
}

void rcal_track_set_row(rcal_replay_track *track, size_t index, const rcal_estimate *row) {
    track->poses[index] = (rcal_pose){.time = row->time, .x = row->x, .y = row->y, .heading = row->heading};
    track->covariances[index][0] = row->covariance[0][0];
    track->covariances[index][1] = row->covariance[0][1];
    track->covariances[index][2] = row->covariance[1][1];
    track->gyro_biases[index] = row->gyro_bias;
    track->flags[index] = (row->lost ? RCAL_ROW_LOST : 0) | (row->ambiguous ? RCAL_ROW_AMBIGUOUS : 0);
    if (track->z_variances) {
        track->poses[index].z = row->z;
        track->z_variances[index] = row->sd_z * row->sd_z;
    }
}

bool rcal_track_mapped(const rcal_replay_track *track, rcal_filter *filter, size_t beacon,
                       rcal_mapped_beacon *mapped) {
    if (!track->map)
        return rcal_filter_mapped(filter, beacon, mapped);
    *mapped = track->map[beacon];
    return !isnan(mapped->x);
}
