/* Beacon ids: text that is kept as typed, yet matches across the ways of writing one number. */
#ifndef RCAL_DATA_RUN_IDS_PRIVATE_H
#define RCAL_DATA_RUN_IDS_PRIVATE_H

#include "data/table/records_private.h"

#include <jansson.h>

/* A run's beacons while its files are read. Starts zeroed but for the run. */
typedef struct {
    rcal_run *run;
    json_t *index_of;   /* each spelling met so far */
    const char *survey; /* the file that listed the beacons; when null, any id is a new beacon */
} rcal_roster;

/* The index of the beacon that the current row names. */
rcal_status rcal_roster_find(rcal_roster *roster, const rcal_records *records, const char *id, int *index);

/* Drops the beacons that have no position and no ranges, such as a footer taken for one. */
void rcal_roster_drop_idle(rcal_roster *roster, rcal_notes *notes);

/* Puts the beacons in id order, renumbering the run's ranges and pairs, and frees the roster. */
void rcal_roster_finish(rcal_roster *roster);

#endif
