#include "data/run_file.h"

#include "data/run/run_folder_private.h"
#include "data/table/csv_write.h"

#include <limits.h>
#include <math.h>
#include <sys/stat.h>

void rcal_beacons_write(FILE *stream, const rcal_beacon *beacons, size_t count,
                        const char *const *extra_names, const double *extra, size_t extra_count) {
    bool has_z = false;
    for (size_t j = 0; j < count; j++)
        has_z |= !isnan(beacons[j].z);
    const char after_position = extra_count > 0 ? ',' : '\n';
    fprintf(stream, "beacon,x,y%s%c", has_z ? ",z" : "", after_position);
    for (size_t i = 0; i < extra_count; i++)
        rcal_csv_write_text(stream, extra_names[i], i + 1 < extra_count ? ',' : '\n');
    for (size_t j = 0; j < count; j++) {
        const double position[] = {beacons[j].x, beacons[j].y, beacons[j].z};
        rcal_csv_write_text(stream, beacons[j].id, ',');
        rcal_csv_write_numbers(stream, position, has_z ? 3 : 2, after_position);
        if (extra_count > 0)
            rcal_csv_write_numbers(stream, extra + j * extra_count, extra_count, '\n');
    }
}

static void write_beacons(FILE *stream, const rcal_run *run) {
    rcal_beacons_write(stream, run->beacons, run->beacon_count, NULL, NULL, 0);
}

static void write_ranges(FILE *stream, const rcal_run *run) {
    fputs("time,beacon,range\n", stream);
    for (const rcal_range *range = run->ranges; range < run->ranges + run->range_count; range++) {
        rcal_csv_write_number(stream, range->time, ',');
        rcal_csv_write_text(stream, run->beacons[range->beacon].id, ',');
        rcal_csv_write_number(stream, range->range, '\n');
    }
}

static void write_truth(FILE *stream, const rcal_run *run) {
    bool has_z = false;
    bool has_heading = false;
    for (size_t i = 0; i < run->truth_count; i++) {
        has_z |= run->truth[i].z != 0;
        has_heading |= !isnan(run->truth[i].heading);
    }
    fprintf(stream, "time,x,y%s%s\n", has_z ? ",z" : "", has_heading ? ",heading" : "");
    for (const rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++) {
        const double cells[] = {pose->time, pose->x, pose->y, has_z ? pose->z : pose->heading, pose->heading};
        rcal_csv_write_numbers(stream, cells, 3U + has_z + has_heading, '\n');
    }
}

static void write_steps(FILE *stream, const rcal_run *run) {
    fputs("time,distance,dheading\n", stream);
    for (const rcal_odometry_step *step = run->steps; step < run->steps + run->step_count; step++)
        rcal_csv_write_numbers(stream, (const double[]){step->time, step->distance, step->dheading}, 3, '\n');
}

static void write_pairs(FILE *stream, const rcal_run *run) {
    fputs("distance,range,beacon,link\n", stream);
    for (const rcal_pair *pair = run->pairs; pair < run->pairs + run->pair_count; pair++) {
        rcal_csv_write_numbers(stream, (const double[]){pair->distance, pair->range}, 2, ',');
        rcal_csv_write_text(stream, run->beacons[pair->beacon].id, ',');
        rcal_csv_write_number(stream, pair->link < 0 ? NAN : (double)pair->link, '\n');
    }
}

static size_t count_rows(const rcal_run *run, file_kind kind) {
    const size_t rows[FILE_KINDS] = {[RANGES] = run->range_count,
                                     [BEACONS] = run->pair_count > 0 ? 0 : run->beacon_count,
                                     [TRUTH] = run->truth_count,
                                     [ODOMETRY] = run->step_count,
                                     [PAIRS] = run->pair_count};
    return rows[kind];
}

static rcal_status stage_file(rcal_output *output, const char *folder, const char *name, const rcal_run *run,
                              file_kind kind, rcal_error *error) {
    static void (*const writers[FILE_KINDS])(FILE *, const rcal_run *) = {
        write_ranges, NULL, write_beacons, write_truth, write_steps, write_pairs};
    FILE *stream = NULL;
    const rcal_status status = rcal_output_add_in(output, folder, name, &stream, error);
    if (status == RCAL_OK)
        writers[kind](stream, run);
    return status;
}

rcal_status rcal_run_stage(rcal_output *output, const char *folder, const rcal_run *run, rcal_error *error) {
    rcal_run_listing there;
    rcal_run_list(folder, &there);
    rcal_status status = RCAL_OK;
    for (file_kind kind = 0; status == RCAL_OK && kind < FILE_KINDS; kind++)
        status = count_rows(run, kind) > 0 ? stage_file(output, folder, there.names[kind], run, kind, error)
                                           : rcal_output_remove_in(output, folder, there.names[kind], error);
    return status;
}

rcal_status rcal_run_write(const char *folder, const rcal_run *run, rcal_error *error) {
    rcal_output output = {0};
    const rcal_status status = rcal_run_stage(&output, folder, run, error);
    return rcal_output_finish(&output, status, error);
}

static bool has_survey(const rcal_run *run) {
    for (size_t j = 0; j < run->beacon_count; j++)
        if (!isnan(run->beacons[j].x))
            return true;
    return false;
}

rcal_status rcal_run_update(const char *folder, const rcal_run *run, rcal_notes *notes, rcal_error *error) {
    rcal_run_listing there;
    rcal_run_list(folder, &there);
    if (run->pair_count > 0 && there.has[RANGES])
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s holds ranges.csv, so pairs need a folder of their own",
                         folder);
    rcal_output output = {0};
    rcal_status status = RCAL_OK;
    for (file_kind kind = 0; status == RCAL_OK && kind < FILE_KINDS; kind++) {
        const bool has_rows = count_rows(run, kind) > 0;
        if ((!has_rows || (kind == BEACONS && !has_survey(run))) && there.has[kind])
            rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s: kept the %s that was already there", folder,
                           there.names[kind]);
        else if (has_rows)
            status = stage_file(&output, folder, there.names[kind], run, kind, error);
    }
    return rcal_output_finish_as(&output, folder, "import", status, error);
}

bool rcal_run_holds(const char *folder, const char *path) {
    rcal_run_listing there;
    struct stat given;
    struct stat file;
    rcal_run_list(folder, &there);
    for (file_kind kind = 0; stat(path, &given) == 0 && kind < FILE_KINDS; kind++) {
        char own[PATH_MAX];
        snprintf(own, sizeof own, "%s/%s", folder, there.names[kind]);
        if (stat(own, &file) == 0 && file.st_dev == given.st_dev && file.st_ino == given.st_ino)
            return true;
    }
    return false;
}
