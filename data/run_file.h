/* A run as a folder of CSV files; docs/file-formats.md describes them. */
#ifndef RCAL_DATA_RUN_FILE_H
#define RCAL_DATA_RUN_FILE_H

#include "data/output.h"
#include "model/numeric/status.h"
#include "model/run.h"

RCAL_BEGIN_C

/* The files that a run may have, with spaces between them. */
#define RCAL_RUN_FILES "ranges.csv tdoa.csv beacons.csv truth.csv odometry.csv pairs.csv"

typedef enum {
    RCAL_RUN_RANGES = 1, /* ranges.csv, tdoa.csv, beacons.csv and pairs.csv; or pairs.csv alone */
    RCAL_RUN_TRUTH = 2,
    RCAL_RUN_ODOMETRY = 4,
    RCAL_RUN_ALL = 7,
    RCAL_RUN_VERBATIM = 8 /* keeps repeated rows and stamps, for a filter to judge as it would in a stream */
} rcal_run_part;

/* Reads the `wanted` parts and opens no other file. A part that is absent is left empty, unless it is also
 * `needed`; a static run needs neither truth nor odometry, so callers that cannot use one check
 * `range_count`. Rows that are left out are reported in `notes`, which may be null. On failure the run is
 * zeroed. */
rcal_status rcal_run_read(const char *folder, unsigned wanted, unsigned needed, rcal_run *run,
                          rcal_notes *notes, rcal_error *error);

/* Writes the parts that the run has, all or none, and removes the folder's files for the others. */
rcal_status rcal_run_write(const char *folder, const rcal_run *run, rcal_error *error);

/* The same as part of a larger output. */
rcal_status rcal_run_stage(rcal_output *output, const char *folder, const rcal_run *run, rcal_error *error);

/* Writes the parts that the run has and keeps the folder's other files, noting each. It also keeps a
 * beacons.csv when the run knows no beacon's position. It fails rather than replace a file that an
 * earlier update did not write. */
rcal_status rcal_run_update(const char *folder, const rcal_run *run, rcal_notes *notes, rcal_error *error);

/* Writes a beacons.csv. `extra` holds `extra_count` further numbers for each beacon, a beacon at a time;
 * it and `extra_names` may be null when there are none. */
void rcal_beacons_write(FILE *stream, const rcal_beacon *beacons, size_t count,
                        const char *const *extra_names, const double *extra, size_t extra_count);

RCAL_END_C

#endif
