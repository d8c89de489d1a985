/* The ids of beacons and tags: text that is kept as typed, yet matches across the ways of writing
 * one number. */
#pragma once

#include "data/table/records.h"

#include <jansson.h>

/* A run's radios while its files are read. Starts zeroed but for the run and the two lists. */
typedef struct {
    rcal_run *run;
    const char *renamed, *ignored; /* see rcal_import */
    json_t *beacon_of, *tag_of;    /* the index of each spelling met so far */
    const char *survey;            /* the file that listed the beacons; when null, any id is a new beacon */
    double sds[RCAL_MAX_BEACONS];
    const char *untagged_path; /* with the line, the first measurement that names no tag */
    int untagged_line;
    bool has_empty_tag; /* that one is in a file with a column of tags */
} rcal_roster;

/* Whatever the letter case, and under any spelling of one whole number. */
bool rcal_is_same_id(const char *a, const char *b);

/* The index of the beacon or tag that the current row names, or -1 for one to ignore, which it counts. */
rcal_status rcal_roster_find(rcal_roster *roster, rcal_records *records, const char *id, int *index);
rcal_status rcal_roster_find_tag(rcal_roster *roster, rcal_records *records, size_t field, int *index);

/* Makes the beacons so far the only ones. */
void rcal_roster_close_survey(rcal_roster *roster, const char *path);

/* Puts the beacons and tags in id order, and renumbers the run's ranges and pairs. In a run
 * with either, it drops beacons that have no position and no ranges, such as a footer taken for one. */
rcal_status rcal_roster_finish(const rcal_roster *roster, rcal_notes *notes, rcal_error *error);

/* Leaves the run alone. */
void rcal_roster_free(rcal_roster *roster);
