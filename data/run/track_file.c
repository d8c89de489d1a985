#include "data/run/track_file.h"

#include "data/table/csv_write.h"

#include <math.h>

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
