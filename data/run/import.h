/* Logs in other layouts, gathered into a run; docs/importing.md describes them. */
#pragma once

#include "model/numeric/status.h"
#include "model/run.h"

/* Each kind of measurement is a kind of log, with the same number. */
typedef enum {
    RCAL_LOG_RANGES = RCAL_KIND_RANGE,
    RCAL_LOG_BEACONS = RCAL_KIND_COUNT,
    RCAL_LOG_TRUTH,
    RCAL_LOG_ODOMETRY,
    RCAL_LOG_PAIRS,
    RCAL_LOG_KINDS
} rcal_log_kind;

/* Which speeds hold between two rows of odometry. */
typedef enum { RCAL_SPEEDS_MEAN, RCAL_SPEEDS_AT_START, RCAL_SPEEDS_AT_END } rcal_speeds_at;

/* Files of one kind. A column is a name, or a number from 1. Lists have commas, and may be null. */
typedef struct {
    const char *const *paths;
    size_t count;
    const char *mapping; /* a list of FIELD=COLUMN[:UNIT], FIELD=:UNIT or FIELD=@VALUE */
    const char *where;   /* a list of COLUMN=VALUE[|VALUE] or COLUMN!=VALUE, which a row must all meet */
} rcal_import_files;

/* There is at most one file each of beacons, truth and odometry. */
typedef struct {
    rcal_import_files files[RCAL_LOG_KINDS];
    bool wide;     /* the ranges have a column a beacon */
    bool y_up;     /* in the truth and the beacons' positions */
    bool is_run;   /* the files are a run's own, so nothing is guessed about them */
    bool verbatim; /* see RCAL_RUN_VERBATIM */
    rcal_speeds_at speeds_at;
    const double *distances; /* m; one for each file of pairs, or null to read them or the files' names */
    double rise;             /* m; the difference in height that the distances leave out */
    const char *renamed;     /* a list of OLD=NEW, for the ids in measurements */
    const char *ignored;     /* a list of ids whose rows are left out */
    const rcal_run *survey;  /* gives the distances that a static run's pairs leave empty; may be null */
} rcal_import;

/* Its name in a run's folder. */
const char *rcal_log_file(rcal_log_kind kind);

/* How many rows the run has of this kind. */
size_t rcal_run_rows(const rcal_run *run, rcal_log_kind kind);

/* On failure the run is zeroed. */
rcal_status rcal_import_run(const rcal_import *import, rcal_run *run, rcal_notes *notes, rcal_error *error);

/* Reads a beacons.csv on its own, as a run with beacons alone, in id order. On failure it is zeroed. */
rcal_status rcal_beacons_read(const char *path, rcal_run *run, rcal_notes *notes, rcal_error *error);
