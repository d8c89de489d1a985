/* The table reader, through all that is built on it: run folders, tracks and imported logs.
 * A run that is accepted must keep the promises of model/run.h. */
#include "data/run/import.h"
#include "data/run/track_file.h"
#include "tests/fuzz/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void check_poses(const rcal_pose *poses, size_t count, bool distinct) {
    for (size_t i = 0; i < count; i++) {
        FUZZ_REQUIRE(isfinite(poses[i].time) && isfinite(poses[i].x) && isfinite(poses[i].y));
        FUZZ_REQUIRE(isfinite(poses[i].z) && !isinf(poses[i].heading));
        const double length = hypot(hypot(poses[i].qx, poses[i].qy), hypot(poses[i].qz, poses[i].qw));
        FUZZ_REQUIRE((length == 0 || fabs(length - 1) < 1e-6) && isfinite(poses[i].sd) && poses[i].sd >= 0);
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
        FUZZ_REQUIRE(!run->beacon_sds || (isfinite(run->beacon_sds[i]) && run->beacon_sds[i] >= 0));
    }
    for (size_t i = 0; i < run->range_count; i++) {
        const rcal_range *range = &run->ranges[i];
        FUZZ_REQUIRE(isfinite(range->time) && isfinite(range->range));
        FUZZ_REQUIRE((size_t)range->beacon < run->beacon_count && (i == 0 || range->time >= range[-1].time));
        FUZZ_REQUIRE(range->tag == 0 || (size_t)range->tag < run->tag_count);
        FUZZ_REQUIRE(range->kind == RCAL_KIND_RANGE ||
                     ((size_t)range->reference < run->beacon_count && range->reference != range->beacon));
    }
    for (size_t i = 0; i < run->step_count; i++) {
        const rcal_odometry_step *step = &run->steps[i];
        FUZZ_REQUIRE(isfinite(step->time) && isfinite(step->distance + step->dheading + step->lateral));
        FUZZ_REQUIRE(i == 0 || step->time >= step[-1].time);
    }
    for (size_t i = 0; i < run->pair_count; i++) {
        const rcal_pair *pair = &run->pairs[i];
        FUZZ_REQUIRE((isfinite(pair->distance) || isnan(pair->distance)) && isfinite(pair->range));
        FUZZ_REQUIRE((size_t)pair->beacon < run->beacon_count && pair->link >= -1);
        FUZZ_REQUIRE(pair->has_from ? (size_t)pair->from < run->beacon_count && pair->from != pair->beacon
                                    : !isnan(pair->distance));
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

/* An input is a line of options and then a table or two, which keeps each trial short. The line has a digit
 * for the kind of log, a letter for how to read it, and then "mapping&rows&renamed&ignored". */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { RUN = 'r', TRACK = 't', WIDE = 'w', Y_UP = 'y', VERBATIM = 'v' };
    static const char *const names[] = {"log.csv", "beacons.csv"};
    const uint8_t *end = memchr(data, '\n', size);
    char options[128];
    if (!end || end - data < 2 || end - data >= (ptrdiff_t)sizeof options)
        return -1;
    *(char *)mempcpy(options, data, (size_t)(end - data)) = '\0';
    const fuzz_files files = fuzz_split(end + 1, size - (size_t)(end + 1 - data), names, RCAL_COUNT(names));
    const char mode = options[1];
    const char *lists[4] = {NULL};
    char *rest = options + 2;
    for (size_t i = 0; i < RCAL_COUNT(lists) && rest && mode != RUN; i++)
        if (!*(lists[i] = strsep(&rest, "&")))
            lists[i] = NULL;
    rcal_import import = {.files[RCAL_LOG_BEACONS] = {.paths = &files.paths[1], .count = files.count - 1},
                          .wide = mode == WIDE && files.count > 1,
                          .y_up = mode == Y_UP,
                          .is_run = mode == RUN || mode == VERBATIM,
                          .verbatim = mode == VERBATIM,
                          .renamed = lists[2],
                          .ignored = lists[3]};
    import.files[(unsigned char)options[0] % RCAL_LOG_KINDS] =
        (rcal_import_files){files.paths, 1, lists[0], lists[1]};
    rcal_notes notes = {0};
    rcal_run run = {0};
    rcal_error error;
    if (mode == TRACK)
        read_track(&files, &notes);
    else if (fuzz_accepted(rcal_import_run(&import, &run, &notes, &error), &error,
                           lists[0] || lists[1] ? "" : files.folder))
        check_run(&run);
    rcal_run_free(&run);
    rcal_notes_free(&notes);
    return 0;
}
