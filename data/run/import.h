/* Logs in other layouts, gathered into a run; docs/importing.md describes them. */
#ifndef RCAL_DATA_RUN_IMPORT_H
#define RCAL_DATA_RUN_IMPORT_H

#include "model/numeric/notes.h"
#include "model/run.h"

RCAL_BEGIN_C

/* Which speeds hold between two rows of odometry. */
typedef enum { RCAL_SPEEDS_MEAN, RCAL_SPEEDS_AT_START, RCAL_SPEEDS_AT_END } rcal_speeds_at;

/* Files of one kind. The mapping, which may be null, is a list with commas of FIELD=COLUMN[:UNIT],
 * FIELD=:UNIT or FIELD=@VALUE. A column is a name, or a number from 1. */
typedef struct {
    const char *const *paths;
    size_t count;
    const char *mapping;
} rcal_import_files;

/* Pairs take the place of all the others. There is at most one file each of beacons, truth and odometry. */
typedef struct {
    rcal_import_files ranges, beacons, truth, odometry, pairs;
    bool wide; /* the ranges have a column a beacon */
    rcal_speeds_at speeds_at;
    const double *distances; /* m; one for each file of pairs, or null to read them or the files' names */
    double rise;             /* m; the difference in height that the distances leave out */
} rcal_import;

/* On failure the run is zeroed. */
rcal_status rcal_import_run(const rcal_import *import, rcal_run *run, rcal_notes *notes, rcal_error *error);

RCAL_END_C

#endif
