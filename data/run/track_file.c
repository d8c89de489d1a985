#include "data/run/track_file.h"

#include "data/run/logs_private.h"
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

void rcal_track_write_header(const rcal_track_writer *writer) {
    if (writer->format == RCAL_TRACK_TUM) {
        fputs("# timestamp tx ty tz qx qy qz qw\n", writer->stream);
        return;
    }
    fputs(writer->extra_count > 0 ? "time,x,y,heading," : "time,x,y,heading\n", writer->stream);
    for (size_t i = 0; i < writer->extra_count; i++)
        rcal_csv_write_text(writer->stream, writer->extra_names[i], i + 1 < writer->extra_count ? ',' : '\n');
}

static void write_tum_row(FILE *stream, const rcal_pose *pose) {
    const double half = isnan(pose->heading) ? 0 : pose->heading / 2;
    const double cells[] = {pose->time, pose->x, pose->y,   isnan(pose->z) ? 0 : pose->z,
                            0,          0,       sin(half), cos(half)};
    for (size_t i = 0; i < RCAL_COUNT(cells); i++)
        rcal_csv_write_number(stream, cells[i], i + 1 < RCAL_COUNT(cells) ? ' ' : '\n');
}

void rcal_track_write_row(const rcal_track_writer *writer, const rcal_pose *pose, const double *extra) {
    if (writer->format == RCAL_TRACK_TUM) {
        write_tum_row(writer->stream, pose);
        return;
    }
    const double cells[] = {pose->time, pose->x, pose->y, pose->heading};
    rcal_csv_write_numbers(writer->stream, cells, RCAL_COUNT(cells), writer->extra_count > 0 ? ',' : '\n');
    rcal_csv_write_numbers(writer->stream, extra, writer->extra_count, '\n');
}
