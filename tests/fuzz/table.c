/* The table reader, through all that is built on it: run folders, tracks and imported logs.
 * A run that is accepted must keep the promises of model/run.h. */
#include "data/run/import.h"
#include "data/run/track_file.h"
#include "data/run_file.h"
#include "tests/fuzz/scratch.h"

#include <math.h>
#include <stdlib.h>

static void check_poses(const rcal_pose *poses, size_t count, bool distinct) {
    for (size_t i = 0; i < count; i++) {
        FUZZ_REQUIRE(isfinite(poses[i].time) && isfinite(poses[i].x) && isfinite(poses[i].y));
        FUZZ_REQUIRE(isfinite(poses[i].z) && !isinf(poses[i].heading));
        FUZZ_REQUIRE(i == 0 || poses[i].time > poses[i - 1].time ||
                     (!distinct && poses[i].time == poses[i - 1].time));
    }
}

static void check_run(const rcal_run *run) {
    for (size_t i = 0; i < run->beacon_count; i++) {
        const rcal_beacon *beacon = &run->beacons[i];
        FUZZ_REQUIRE(rcal_run_find_beacon(run, beacon->id) == (int)i);
        FUZZ_REQUIRE(!isinf(beacon->x) && !isinf(beacon->y) && !isinf(beacon->z));
        FUZZ_REQUIRE(!isnan(beacon->x) == !isnan(beacon->y));
    }
    for (size_t i = 0; i < run->range_count; i++) {
        const rcal_range *range = &run->ranges[i];
        FUZZ_REQUIRE(isfinite(range->time) && isfinite(range->range));
        FUZZ_REQUIRE((size_t)range->beacon < run->beacon_count && (i == 0 || range->time >= range[-1].time));
    }
    for (size_t i = 0; i < run->step_count; i++) {
        const rcal_odometry_step *step = &run->steps[i];
        FUZZ_REQUIRE(isfinite(step->time) && isfinite(step->distance) && isfinite(step->dheading));
        FUZZ_REQUIRE(i == 0 || step->time >= step[-1].time);
    }
    for (size_t i = 0; i < run->pair_count; i++) {
        const rcal_pair *pair = &run->pairs[i];
        FUZZ_REQUIRE(isfinite(pair->distance) && isfinite(pair->range));
        FUZZ_REQUIRE((size_t)pair->beacon < run->beacon_count && pair->link >= -1);
    }
    check_poses(run->truth, run->truth_count, true);
}

static void read_track(const fuzz_files *files, rcal_notes *notes) {
    rcal_track_point *points = NULL;
    size_t count = 0;
    rcal_error error;
    if (fuzz_accepted(rcal_track_read(files->paths[0], &points, &count, notes, &error), &error,
                      files->folder))
        for (size_t i = 0; i < count; i++)
            check_poses((rcal_pose[]){points[i - (i > 0)].pose, points[i].pose}, 2, false);
    free(points);
}

static rcal_import describe_import(const fuzz_files *files, char mode) {
    rcal_import import = {.wide = mode == 'w' && files->count > 1};
    for (size_t i = 0; i < files->count; i++)
        import.files[i] = (rcal_import_files){.paths = &files->paths[i], .count = 1};
    return import;
}

/* The first byte picks the reader: t for a track; i, w or p for an import, plain, wide or of pairs; and
 * anything else for a run folder. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"ranges.csv", "beacons.csv", "truth.csv", "odometry.csv",
                                        "pairs.csv"};
    if (size == 0)
        return 0;
    const char mode = (char)data[0];
    const fuzz_files files = fuzz_split(data + 1, size - 1, names, RCAL_COUNT(names));
    rcal_notes notes = {0};
    if (mode == 't') {
        read_track(&files, &notes);
    } else {
        const rcal_import import = describe_import(&files, mode);
        rcal_run run;
        rcal_error error;
        const rcal_status status = mode == 'i' || mode == 'w' || mode == 'p'
                                       ? rcal_import_run(&import, &run, &notes, &error)
                                       : rcal_run_read(files.folder, RCAL_RUN_ALL, 0, &run, &notes, &error);
        if (fuzz_accepted(status, &error, files.folder))
            check_run(&run);
        rcal_run_free(&run);
    }
    rcal_notes_free(&notes);
    return 0;
}
