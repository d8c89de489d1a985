#include "data/run_file.h"

#include "data/run/logs_private.h"
#include "data/run/run_folder_private.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *folder;
    rcal_run_listing listing;
    char paths[FILE_KINDS][PATH_MAX];
    rcal_notes *notes;
    rcal_error *error;
} run_folder;

static rcal_status list_files(run_folder *self) {
    if (!rcal_run_list(self->folder, &self->listing))
        return RCAL_FAIL(
            self->error, RCAL_IO_FAILURE, "%s: cannot open the run: %s%s", self->folder, strerror(errno),
            errno == ENOTDIR ? "; a run is a folder, which `rangecal import` makes from files" : "");
    const char *slash = self->folder[strlen(self->folder) - 1] == '/' ? "" : "/";
    for (size_t kind = 0; kind < FILE_KINDS; kind++)
        snprintf(self->paths[kind], PATH_MAX, "%s%s%s", self->folder, slash, self->listing.names[kind]);
    return RCAL_OK;
}

static bool has(const run_folder *self, file_kind kind) {
    return self->listing.has[kind];
}

static rcal_source source_of(const run_folder *self, file_kind kind) {
    return (rcal_source){.path = self->paths[kind], .notes = self->notes, .error = self->error};
}

static rcal_status check_needed(const run_folder *self, unsigned wanted, unsigned needed) {
    const bool is_static = has(self, PAIRS) && !has(self, RANGES) && (wanted & RCAL_RUN_RANGES);
    const bool needs[FILE_KINDS] = {[RANGES] = needed & RCAL_RUN_RANGES,
                                    [BEACONS] = (wanted & RCAL_RUN_RANGES) && has(self, RANGES),
                                    [TRUTH] = needed & RCAL_RUN_TRUTH,
                                    [ODOMETRY] = needed & RCAL_RUN_ODOMETRY};
    static const char *const columns[FILE_KINDS] = {"time,beacon,range (or pairs.csv, with distance,range)",
                                                    "", "beacon,x,y", "time,x,y", "time,distance,dheading"};
    for (file_kind kind = 0; !is_static && kind < FILE_KINDS; kind++)
        if (needs[kind] && !has(self, kind))
            return RCAL_FAIL(self->error, RCAL_BAD_INPUT, "%s: %s is missing; it holds the columns %s",
                             self->folder, self->listing.names[kind], columns[kind]);
    return RCAL_OK;
}

static rcal_status read_ranges(const run_folder *self, rcal_run *run) {
    const rcal_source beacons = source_of(self, BEACONS);
    const rcal_source ranges = source_of(self, RANGES);
    rcal_roster roster = {.run = run};
    rcal_rows rows = {.size = sizeof(rcal_range)};
    rcal_status status = rcal_read_beacons(&beacons, &roster);
    if (status == RCAL_OK)
        status = rcal_read_ranges(&ranges, &roster, &rows);
    run->ranges = rcal_rows_release(&rows, &run->range_count);
    if (status == RCAL_OK)
        rcal_roster_drop_idle(&roster, self->notes);
    rcal_roster_finish(&roster);
    if (has(self, PAIRS))
        rcal_notes_add(self->notes, RCAL_NOTE_WARNING, "%s is ignored, because the run has ranges.csv",
                       self->paths[PAIRS]);
    return status;
}

static rcal_status read_pairs(const run_folder *self, rcal_run *run) {
    const rcal_source source = source_of(self, PAIRS);
    rcal_roster roster = {.run = run};
    rcal_rows rows = {.size = sizeof(rcal_pair)};
    rcal_placement placement = {.distance = NAN};
    const rcal_status status = rcal_read_pairs(&source, &placement, &roster, &rows);
    run->pairs = rcal_rows_release(&rows, &run->pair_count);
    rcal_roster_finish(&roster);
    return status;
}

static rcal_status read_parts(const run_folder *self, unsigned wanted, rcal_run *run) {
    rcal_status status = RCAL_OK;
    if ((wanted & RCAL_RUN_RANGES) && has(self, RANGES))
        status = read_ranges(self, run);
    else if ((wanted & RCAL_RUN_RANGES) && has(self, PAIRS))
        return read_pairs(self, run);
    if (status == RCAL_OK && (wanted & RCAL_RUN_TRUTH) && has(self, TRUTH)) {
        const rcal_source source = source_of(self, TRUTH);
        status = rcal_read_truth(&source, &run->truth, &run->truth_count);
    }
    if (status == RCAL_OK && (wanted & RCAL_RUN_ODOMETRY) && has(self, ODOMETRY)) {
        const rcal_source source = source_of(self, ODOMETRY);
        status = rcal_read_steps(&source, RCAL_SPEEDS_MEAN, &run->steps, &run->step_count);
    }
    return status;
}

rcal_status rcal_run_read(const char *folder, unsigned wanted, unsigned needed, rcal_run *run,
                          rcal_notes *notes, rcal_error *error) {
    run_folder self = {.folder = folder, .notes = notes, .error = error};
    *run = (rcal_run){.name = strdup(folder)};
    rcal_status status = run->name ? list_files(&self) : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK)
        status = check_needed(&self, wanted | needed, needed);
    if (status == RCAL_OK)
        status = read_parts(&self, wanted | needed, run);
    if (status != RCAL_OK)
        rcal_run_free(run);
    return status;
}
