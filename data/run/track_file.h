/* Tracks: anyone's to read, as CSV or in the TUM format, and ours to write. */
#pragma once

#include "model/numeric/status.h"
#include "model/run.h"

#include <stdio.h>

typedef struct {
    rcal_pose pose;
    double sd_x, sd_y; /* m; NaN when not given */
    double cov_xy;     /* m^2; 0 when not given */
    double sd_z;       /* m; NaN when not given */
} rcal_track_point;

/* Reads `time,x,y[,z][,heading][,sd_x,sd_y[,cov_xy]][,sd_z]` in any spelling, or TUM's `time x y z qx qy qz
 * qw`. The points are sorted by time; those that share a time all stay, in the file's order. The caller frees
 * them. */
rcal_status rcal_track_read(const char *path, rcal_track_point **points, size_t *count, rcal_notes *notes,
                            rcal_error *error);

/* Writes the poses in the TUM format, level, with a comment that names the columns. */
void rcal_track_write_tum(FILE *stream, const rcal_pose *poses, size_t count);
