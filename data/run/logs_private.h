/* A reader for each kind of log, shared by run folders, tracks and imports. */
#ifndef RCAL_DATA_RUN_LOGS_PRIVATE_H
#define RCAL_DATA_RUN_LOGS_PRIVATE_H

#include "data/run/ids_private.h"
#include "data/run/import.h"
#include "data/run/track_file.h"
#include "data/table/rows_private.h"

#define RCAL_TIME_FIELD                                                                                 \
    {                                                                                                   \
        "time", RCAL_QUANTITY_TIME,                                                                     \
            "time timestamp stamp headerstamp t ts datetime timeutc unixtime epoch seconds receipttime" \
    }
#define RCAL_BEACON_FIELD                                                                                \
    {                                                                                                    \
        "beacon", RCAL_QUANTITY_ID,                                                                      \
            "beacon beaconid anchor anchorid landmark landmarkid responder id address addr node nodeid " \
            "name anchorname beaconname"                                                                 \
    }
#define RCAL_X_FIELD \
    { "x", RCAL_QUANTITY_LENGTH, "x positionx posx xpos px tx translationx east easting" }
#define RCAL_Y_FIELD \
    { "y", RCAL_QUANTITY_LENGTH, "y positiony posy ypos py ty translationy north northing" }
#define RCAL_Z_FIELD \
    { "z", RCAL_QUANTITY_LENGTH, "z positionz posz zpos pz tz translationz height up" }
#define RCAL_RANGE_ALIASES "range measuredrange measured measureddistance distancefromtag"

/* Makes the file the roster's survey. */
rcal_status rcal_read_beacons(const rcal_source *source, rcal_roster *roster);

/* Adds a file's ranges to `ranges`, as rcal_range. When the roster has no survey, a file with no beacon
 * column is one beacon's, named as the file is, and any x, y and z are the beacon's. */
rcal_status rcal_read_ranges(const rcal_source *source, rcal_roster *roster, rcal_rows *ranges);

/* The same for a file with a column a beacon. The mapping's fields are `time` and the ids. */
rcal_status rcal_read_wide_ranges(const rcal_source *source, rcal_roster *roster, rcal_rows *ranges);

/* What a file of pairs need not hold itself. */
typedef struct {
    double distance; /* m, or NaN; with it, a lone column "distance" is the measured range */
    double rise;     /* m; a height that the distances leave out */
    int links;       /* how many placements there are so far; a file at one distance is one */
} rcal_placement;

/* Adds a file's pairs to `pairs`, as rcal_pair. */
rcal_status rcal_read_pairs(const rcal_source *source, rcal_placement *placement, rcal_roster *roster,
                            rcal_rows *pairs);

/* Each fills its array even on failure, for the caller to free. */
rcal_status rcal_read_truth(const rcal_source *source, rcal_pose **poses, size_t *count);
rcal_status rcal_read_track(const rcal_source *source, rcal_track_point **points, size_t *count);
rcal_status rcal_read_steps(const rcal_source *source, rcal_speeds_at speeds_at, rcal_odometry_step **steps,
                            size_t *count);

#endif
