#include "data/run_file.h"

#include "data/run/import.h"
#include "data/run/run_folder.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

/* Leaves in the listing only the files to read. */
static rcal_status choose_files(const char *folder, unsigned wanted, unsigned needed, rcal_run_listing *files,
                                rcal_error *error) {
    static const char *const columns[RCAL_LOG_KINDS] = {
        [RCAL_LOG_RANGES] = ("time,beacon,range (or tdoa.csv, with time,beacon,reference,difference; or "
                             "pairs.csv, with distance,range)"),
        [RCAL_LOG_BEACONS] = "beacon,x,y; x and y may be empty",
        [RCAL_LOG_TRUTH] = "time,x,y",
        [RCAL_LOG_ODOMETRY] = "time,distance,dheading"};
    bool *has = files->has;
    for (size_t kind = 0; kind < RCAL_LOG_KINDS; kind++)
        has[kind] = has[kind] && wanted & (kind == RCAL_LOG_TRUTH      ? RCAL_RUN_TRUTH
                                           : kind == RCAL_LOG_ODOMETRY ? RCAL_RUN_ODOMETRY
                                                                       : RCAL_RUN_RANGES);
    const bool moves = files->moves && wanted & RCAL_RUN_RANGES;
    if (!moves && has[RCAL_LOG_PAIRS]) {
        has[RCAL_LOG_BEACONS] = has[RCAL_LOG_TRUTH] = has[RCAL_LOG_ODOMETRY] = false;
        return RCAL_OK;
    }
    has[RCAL_LOG_BEACONS] &= moves;
    const bool needs[RCAL_LOG_KINDS] = {[RCAL_LOG_RANGES] = !moves && (needed & RCAL_RUN_RANGES),
                                        [RCAL_LOG_BEACONS] = moves && !has[RCAL_LOG_PAIRS],
                                        [RCAL_LOG_TRUTH] = needed & RCAL_RUN_TRUTH,
                                        [RCAL_LOG_ODOMETRY] = needed & RCAL_RUN_ODOMETRY};
    for (size_t kind = 0; kind < RCAL_LOG_KINDS; kind++)
        if (needs[kind] && !has[kind])
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: %s is missing; it holds the columns %s", folder,
                             files->names[kind], columns[kind]);
    return RCAL_OK;
}

rcal_status rcal_run_read(const char *folder, unsigned wanted, unsigned needed, rcal_run *run,
                          rcal_notes *notes, rcal_error *error) {
    *run = (rcal_run){0};
    rcal_run_listing files;
    if (!rcal_run_list(folder, &files))
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot open the run: %s%s", folder, strerror(errno),
                         errno == ENOTDIR ? "; a run is a folder, which `rangecal import` makes from files"
                                          : "");
    RCAL_TRY(choose_files(folder, wanted | needed, needed, &files, error));
    rcal_import import = {.is_run = true, .verbatim = wanted & RCAL_RUN_VERBATIM};
    char texts[RCAL_LOG_KINDS][PATH_MAX];
    const char *paths[RCAL_LOG_KINDS];
    for (size_t kind = 0; kind < RCAL_LOG_KINDS; kind++) {
        snprintf(texts[kind], PATH_MAX, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                 files.names[kind]);
        paths[kind] = texts[kind];
        import.files[kind] = (rcal_import_files){.paths = &paths[kind], .count = files.has[kind]};
    }
    /* A static run needs no beacons.csv, so one that cannot be read is as good as none. */
    RCAL_AUTO(rcal_run) survey = {0};
    if (files.has[RCAL_LOG_PAIRS] && !files.moves &&
        rcal_beacons_read(paths[RCAL_LOG_BEACONS], &survey, NULL, NULL) == RCAL_OK)
        import.survey = &survey;
    RCAL_TRY(rcal_import_run(&import, run, notes, error));
    if (!(run->name = strdup(folder))) {
        rcal_run_free(run);
        return RCAL_OUT_OF_MEMORY(error);
    }
    return RCAL_OK;
}

rcal_status rcal_beacons_read(const char *path, rcal_run *run, rcal_notes *notes, rcal_error *error) {
    const rcal_import import = {.files[RCAL_LOG_BEACONS] = {.paths = &path, .count = 1}, .is_run = true};
    return rcal_import_run(&import, run, notes, error);
}
