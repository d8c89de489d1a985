#include "data/run_file.h"

#include "data/run/import.h"
#include "data/run/run_folder.h"
#include "data/table/csv_write.h"
#include "model/kind.h"
#include "model/layout.h"
#include "model/truth/truth.h"

#include <limits.h>
#include <math.h>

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
    double sds[RCAL_MAX_BEACONS];
    const bool has_sds = run->beacon_sds && run->beacon_count <= RCAL_MAX_BEACONS;
    for (size_t j = 0; has_sds && j < run->beacon_count; j++)
        sds[j] = run->beacon_sds[j] > 0 ? run->beacon_sds[j] : NAN;
    rcal_beacons_write(stream, run->beacons, run->beacon_count, (const char *[]){"sd"}, sds, has_sds);
}

static void write_measurements(FILE *stream, const rcal_run *run, rcal_measurement_kind kind) {
    const bool is_range = rcal_is_distance(kind);
    fprintf(stream, "time,beacon,%s%s%s\n", is_range ? "" : "reference,", rcal_kinds[kind].column,
            run->tag_count ? ",tag" : "");
    for (const rcal_range *row = run->ranges; row < run->ranges + run->range_count; row++) {
        if (row->kind != kind)
            continue;
        rcal_csv_write_number(stream, row->time, ',');
        rcal_csv_write_text(stream, run->beacons[row->beacon].id, ',');
        if (!is_range)
            rcal_csv_write_text(stream, run->beacons[row->reference].id, ',');
        rcal_csv_write_number(stream, row->range, run->tag_count ? ',' : '\n');
        if (run->tag_count)
            rcal_csv_write_text(stream, run->tags[row->tag], '\n');
    }
}

static void write_truth(FILE *stream, const rcal_run *run) {
    bool has_z = false;
    bool has_heading = false;
    bool has_quaternion = false;
    bool has_sd = false;
    for (const rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++) {
        has_z |= pose->z != 0;
        has_heading |= !isnan(pose->heading);
        has_quaternion |= rcal_pose_is_oriented(pose);
        has_sd |= pose->sd > 0;
    }
    fprintf(stream, "time,x,y%s%s%s%s\n", has_z ? ",z" : "", has_heading ? ",heading" : "",
            has_quaternion ? ",qx,qy,qz,qw" : "", has_sd ? ",sd" : "");
    const bool written[] = {true,           true,           true,           has_z,          has_heading,
                            has_quaternion, has_quaternion, has_quaternion, has_quaternion, has_sd};
    for (const rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++) {
        double cells[] = {pose->time, pose->x,  pose->y,  pose->z,  pose->heading,
                          pose->qx,   pose->qy, pose->qz, pose->qw, pose->sd > 0 ? pose->sd : NAN};
        size_t count = 0;
        for (size_t i = 0; i < RCAL_COUNT(cells); i++)
            if (written[i])
                cells[count++] = cells[i];
        rcal_csv_write_numbers(stream, cells, count, '\n');
    }
}

static void write_steps(FILE *stream, const rcal_run *run) {
    bool has_lateral = false;
    for (size_t i = 0; i < run->step_count; i++)
        has_lateral |= run->steps[i].lateral != 0;
    fprintf(stream, "time,distance,dheading%s\n", has_lateral ? ",lateral" : "");
    for (const rcal_odometry_step *step = run->steps; step < run->steps + run->step_count; step++)
        rcal_csv_write_numbers(stream,
                               (const double[]){step->time, step->distance, step->dheading, step->lateral},
                               3U + has_lateral, '\n');
}

static bool has_both_ends(const rcal_run *run) {
    for (size_t i = 0; i < run->pair_count; i++)
        if (run->pairs[i].has_from)
            return true;
    return false;
}

static void write_pairs(FILE *stream, const rcal_run *run) {
    const bool has_from = has_both_ends(run);
    fprintf(stream, "distance,range,%s,link\n", has_from ? "from,to" : "beacon");
    for (const rcal_pair *pair = run->pairs; pair < run->pairs + run->pair_count; pair++) {
        rcal_csv_write_numbers(stream, (const double[]){pair->distance, pair->range}, 2, ',');
        if (has_from)
            rcal_csv_write_text(stream, pair->has_from ? run->beacons[pair->from].id : "", ',');
        rcal_csv_write_text(stream, run->beacons[pair->beacon].id, ',');
        rcal_csv_write_number(stream, pair->link < 0 ? NAN : (double)pair->link, '\n');
    }
}

size_t rcal_run_rows(const rcal_run *run, rcal_log_kind kind) {
    size_t rows[RCAL_LOG_KINDS] = {
        [RCAL_LOG_BEACONS] = run->beacon_count, run->truth_count, run->step_count, run->pair_count};
    rcal_count_kinds(run, rows);
    return rows[kind];
}

/* The radios of a static run are listed in its pairs. */
static bool has_file(const rcal_run *run, rcal_log_kind kind) {
    const bool is_static = run->pair_count > 0 && run->range_count == 0;
    if (kind == RCAL_LOG_BEACONS && is_static && (!has_both_ends(run) || rcal_surveyed_count(run) == 0))
        return false;
    return rcal_run_rows(run, kind) > 0;
}

static rcal_status stage_file(rcal_output *output, const char *folder, const char *name, const rcal_run *run,
                              rcal_log_kind kind, rcal_error *error) {
    static void (*const writers[])(FILE *, const rcal_run *) = {
        [RCAL_LOG_BEACONS] = write_beacons, write_truth, write_steps, write_pairs};
    FILE *stream = NULL;
    RCAL_TRY(rcal_output_add_in(output, folder, name, &stream, error));
    if (kind < RCAL_LOG_BEACONS)
        write_measurements(stream, run, (rcal_measurement_kind)kind);
    else
        writers[kind](stream, run);
    return RCAL_OK;
}

rcal_status rcal_run_stage(rcal_output *output, const char *folder, const rcal_run *run, rcal_error *error) {
    rcal_run_listing there;
    rcal_run_list(folder, &there);
    for (rcal_log_kind kind = 0; kind < RCAL_LOG_KINDS; kind++)
        RCAL_TRY(has_file(run, kind) ? stage_file(output, folder, there.names[kind], run, kind, error)
                                     : rcal_output_remove_in(output, folder, there.names[kind], error));
    return RCAL_OK;
}

rcal_status rcal_run_write(const char *folder, const rcal_run *run, rcal_error *error) {
    RCAL_AUTO(rcal_output) output = {0};
    RCAL_TRY(rcal_run_stage(&output, folder, run, error));
    return rcal_output_finish(&output, RCAL_OK, error);
}

/* Whether the folder's beacons.csv has a position, or else at least lists all of the run's beacons. */
static bool is_worth_keeping(const char *folder, const char *name, const rcal_run *run) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    rcal_run listed;
    if (rcal_beacons_read(path, &listed, NULL, NULL) != RCAL_OK)
        return true;
    bool lists_all = true;
    for (size_t j = 0; j < run->beacon_count; j++)
        lists_all &= rcal_run_find_beacon(&listed, run->beacons[j].id) >= 0;
    const bool has_positions = rcal_surveyed_count(&listed) > 0;
    rcal_run_free(&listed);
    return lists_all || has_positions;
}

rcal_status rcal_run_update(const char *folder, const rcal_run *run, rcal_notes *notes, rcal_error *error) {
    rcal_run_listing there;
    rcal_run_list(folder, &there);
    if (run->pair_count > 0 && !has_both_ends(run) && there.moves)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s holds a robot's ranges, so taped pairs need a folder of their own", folder);
    RCAL_AUTO(rcal_output) output = {0};
    for (rcal_log_kind kind = 0; kind < RCAL_LOG_KINDS; kind++) {
        const bool has_rows = has_file(run, kind);
        if (there.has[kind] && (!has_rows || (kind == RCAL_LOG_BEACONS && rcal_surveyed_count(run) == 0 &&
                                              is_worth_keeping(folder, there.names[kind], run))))
            rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s: kept the %s that was already there", folder,
                           there.names[kind]);
        else if (has_rows)
            RCAL_TRY(stage_file(&output, folder, there.names[kind], run, kind, error));
    }
    return rcal_output_finish_as(&output, folder, "import", RCAL_OK, error);
}
