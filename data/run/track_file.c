#include "data/run/track_file.h"

#include "data/run/logs.h"
#include "data/table/csv_write.h"

#include <math.h>
#include <stdlib.h>

rcal_status rcal_track_read(const char *path, rcal_track_point **points, size_t *count, rcal_notes *notes,
                            rcal_error *error) {
    const rcal_source source = {.path = path, .is_run = true, .notes = notes, .error = error};
    const rcal_status status = rcal_read_track(&source, points, count);
    if (status != RCAL_OK) {
        free(*points);
        *points = NULL;
        *count = 0;
    }
    return status;
}

void rcal_track_write_tum(FILE *stream, const rcal_pose *poses, size_t count) {
    fputs("# timestamp tx ty tz qx qy qz qw\n", stream);
    for (const rcal_pose *pose = poses; pose < poses + count; pose++) {
        const double half = isnan(pose->heading) ? 0 : pose->heading / 2;
        const double cells[] = {pose->time, pose->x, pose->y,   isnan(pose->z) ? 0 : pose->z,
                                0,          0,       sin(half), cos(half)};
        for (size_t i = 0; i < RCAL_COUNT(cells); i++)
            rcal_csv_write_number(stream, cells[i], i + 1 < RCAL_COUNT(cells) ? ' ' : '\n');
    }
}
