#include "calib/screen/inspect.h"
#include "calib/cli/command.h"
#include "data/json.h"
#include "data/run_file.h"

#include <math.h>

static const char *const heading_names[] = {[RCAL_HEADING_GIVEN] = "given",
                                            [RCAL_HEADING_REVERSED] = "reversed",
                                            [RCAL_HEADING_DERIVED] = "from the course",
                                            [RCAL_HEADING_REPLACED] = "unusable",
                                            [RCAL_HEADING_UNKNOWN] = "unknown"};

static json_t *beacons_json(const rcal_run *run, const rcal_inspection *found) {
    json_t *object = json_object();
    for (size_t j = 0; j < run->beacon_count; j++) {
        const rcal_beacon_inspection *own = &found->beacons[j];
        json_t *beacon = rcal_json_child(object, run->beacons[j].id);
        rcal_json_set_number(beacon, "x", run->beacons[j].x);
        rcal_json_set_number(beacon, "y", run->beacons[j].y);
        rcal_json_set_number(beacon, "z", run->beacons[j].z);
        rcal_json_set_count(beacon, "ranges", own->count);
        rcal_json_set_number(beacon, "min_range_m", own->shortest);
        rcal_json_set_number(beacon, "max_range_m", own->longest);
        rcal_json_set_number(beacon, "median_error_m", own->median_error);
        rcal_json_set_number(beacon, "robust_sd_m", own->error_sd);
    }
    return object;
}

static json_t *shifts_json(const rcal_run *run) {
    json_t *array = json_array();
    for (size_t k = 0; k < run->shift_count; k++) {
        const rcal_shift *shift = &run->shifts[k];
        json_t *entry = json_object();
        rcal_json_set_number(entry, "time", shift->time);
        rcal_json_set_number(entry, "size_m", shift->size);
        rcal_json_set_text(entry, "beacon", shift->beacon < 0 ? NULL : run->beacons[shift->beacon].id);
        json_array_append_new(array, entry);
    }
    return array;
}

static json_t *inspection_json(const rcal_run *run, const rcal_inspection *found, const rcal_notes *notes) {
    json_t *object = json_object();
    rcal_json_set_count(object, "ranges", found->ranges);
    rcal_json_set_count(object, "differences", found->differences);
    rcal_json_set_count(object, "tags", run->tag_count);
    rcal_json_set_number(object, "start_time", found->start_time);
    rcal_json_set_number(object, "duration_s", found->duration);
    rcal_json_set_number(object, "longest_silence_s", found->longest_silence);
    rcal_json_set_count(object, "links", found->links);
    rcal_json_set_count(object, "truth_poses", found->poses);
    rcal_json_set_number(object, "truth_coverage", found->coverage);
    rcal_json_set_text(object, "truth_heading", found->poses ? heading_names[found->heading] : NULL);
    rcal_json_set_number(object, "speed_m_s", found->speed);
    rcal_json_set_number(object, "height_sd_m", found->height_sd);
    rcal_json_set_count(object, "odometry_steps", found->steps);
    rcal_json_set_number(object, "odometry_path_m", found->path);
    rcal_json_set_number(object, "reverse_share", found->reverse_share);
    rcal_json_set_number(object, "lateral_share", found->lateral_share);
    rcal_json_set_number(object, "gyro_drift_deg_s", found->gyro_drift * RCAL_DEGREES);
    rcal_json_set_number(object, "turn_gain", found->turn_gain);
    rcal_json_set(object, "beacons", beacons_json(run, found));
    rcal_json_set(object, "shifts", shifts_json(run));
    rcal_json_set(object, "notes", rcal_json_notes(notes));
    return object;
}

static void print_files(const rcal_run *run, const rcal_inspection *found) {
    printf("%s\n  ranges    %zu from %zu beacon%s", run->name, found->ranges, run->beacon_count,
           rcal_plural(run->beacon_count));
    if (run->tag_count > 1)
        printf(" and %zu tags", run->tag_count);
    if (found->differences)
        printf(", %s of them time differences,", found->differences == found->ranges ? "all" : "some");
    if (isnan(found->duration)) {
        printf(", at measured distances, in %zu link%s\n", found->links, rcal_plural(found->links));
        return;
    }
    printf(" over %.1f s, from time %.3f; the longest silence is %.1f s\n", found->duration,
           found->start_time, found->longest_silence);
    printf("  truth     ");
    if (found->poses)
        printf("%zu poses, covering %.1f%% of the ranges; heading %s", found->poses, 100 * found->coverage,
               heading_names[found->heading]);
    else
        printf("none, so calibrate estimates the track, and a replay is not scored");
    if (!isnan(found->speed))
        printf("; %.2g m/s", found->speed);
    if (found->height_sd >= 0.005)
        printf("; the height varies by %.2f m (sd)", found->height_sd);
    printf("\n  odometry  ");
    if (found->steps)
        printf("%zu steps over %.4g m, %.0f%% of it in reverse", found->steps, found->path,
               100 * found->reverse_share);
    else
        printf("none");
    if (found->lateral_share > 0)
        printf(" and %.0f%% sideways", 100 * found->lateral_share);
    if (!isnan(found->gyro_drift))
        printf("; its heading drifts %.2f deg/s from the truth's", found->gyro_drift * RCAL_DEGREES);
    printf("\n");
}

static void print_cell(double value) {
    if (isnan(value))
        printf(" %11s", "-");
    else
        printf(fabs(value) < 1e8 ? " %11.2f" : " %11.3g", value);
}

static void print_beacons(const rcal_run *run, const rcal_inspection *found) {
    printf("\n%-10s %8s %11s %11s %11s %11s %11s %11s %11s\n", "beacon", "ranges", "x", "y", "z", "shortest",
           "longest", "error", "error sd");
    for (size_t j = 0; j < run->beacon_count; j++) {
        const rcal_beacon_inspection *own = &found->beacons[j];
        const double cells[] = {run->beacons[j].x, run->beacons[j].y, run->beacons[j].z, own->shortest,
                                own->longest,      own->median_error, own->error_sd};
        printf("%-10s %8zu", run->beacons[j].id, own->count);
        for (size_t k = 0; k < RCAL_COUNT(cells); k++)
            print_cell(cells[k]);
        printf("\n");
    }
    printf("In metres. The error is the median of range less true distance, and its sd is robust.\n");
    if (found->differences)
        printf("A time difference counts for its beacon, and negated for its reference.\n");
    printf("\n");
}

static void print_notes(const rcal_notes *notes, bool screened) {
    size_t warnings = 0;
    for (size_t k = 0; k < notes->count; k++) {
        warnings += notes->items[k].kind == RCAL_NOTE_WARNING;
        if (notes->items[k].kind != RCAL_NOTE_WARNING)
            printf("%s\n", notes->items[k].text);
    }
    if (warnings)
        printf("%zu warning%s.\n", warnings, rcal_plural(warnings));
    else if (screened)
        printf("Nothing looks wrong.\n");
    fflush(stdout);
}

static cli_exit run_inspect(cli_call *call) {
    const bool screen = !cli_given(call, "no-screen");
    RCAL_AUTO(rcal_run) run = {0};
    RCAL_AUTO(rcal_inspection) found = {0};
    cli_require(call, rcal_run_read(call->operands[0], RCAL_RUN_ALL, RCAL_RUN_RANGES, &run, &call->notes,
                                    &call->error));
    cli_require(call, rcal_inspect(&run, cli_number(call, "tag-height", 0), screen, &found, &call->notes,
                                   &call->error));
    if (call->json) {
        cli_print_json(inspection_json(&run, &found, &call->notes));
    } else {
        print_files(&run, &found);
        print_beacons(&run, &found);
        print_notes(&call->notes, screen);
    }
    cli_warn(call);
    return CLI_DONE;
}

static const cli_option options[] = {
    {"tag-height", CLI_NUMBER, "H", "metres added to the truth's z (default 0)", -1e4, 1e4},
    CLI_NO_SCREEN_OPTION,
    {0}};

const cli_command cli_command_inspect = {
    .name = "inspect",
    .operands = "RUN",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "describe a run and what looks wrong in it",
    .description =
        "Counts what each file holds, compares the ranges and the odometry with the truth, and makes every "
        "check that calibrate makes. What calibrate would refuse is a warning here, and the exit status is 0 "
        "whenever the files can be read.",
    .options = {options},
    .run = run_inspect};
