/* A reader for each kind of log, shared by run folders, tracks and imports. */
#pragma once

#include "data/run/ids.h"
#include "data/run/import.h"
#include "data/run/rows.h"
#include "data/run/track_file.h"

/* Aliases that several kinds of log share. */
#define RCAL_TIME_NAMES \
    "time timestamp stamp headerstamp t ts datetime timeutc unixtime epoch seconds sec secs tv receipttime"
#define RCAL_BEACON_NAMES                                                                                \
    "beacon beaconid anchor anchorid landmark landmarkid responder responderid to toid id address addr " \
    "node nodeid name anchorname beaconname anc anchors from fromid arrayindex topic"
#define RCAL_RANGE_NAMES "range measuredrange measured measureddistance distancefromtag"
#define RCAL_X_NAMES "x positionx posx xpos px tx translationx pointx east easting"
#define RCAL_Y_NAMES "y positiony posy ypos py ty translationy pointy north northing"
#define RCAL_Z_NAMES "z positionz posz zpos pz tz translationz pointz height up"

/* Makes the file the roster's survey. */
rcal_status rcal_read_beacons(const rcal_source *source, rcal_roster *roster);

/* Adds a file's measurements to `ranges`, as rcal_range. In an import, a file of ranges with no beacon
 * column is one beacon's, named as the file is; with no survey, any x, y and z are the beacon's. */
rcal_status rcal_read_ranges(const rcal_source *source, rcal_measurement_kind kind, rcal_roster *roster,
                             rcal_rows *ranges);

/* The same for a file with a column a beacon. The mapping's fields are `time`, `tag` and the ids. */
rcal_status rcal_read_wide_ranges(const rcal_source *source, rcal_roster *roster, rcal_rows *ranges);

/* What a file of pairs need not hold itself. */
typedef struct {
    double distance;        /* m, or NaN; with it, a lone column "distance" is the measured range */
    double rise;            /* m; a height that the distances leave out */
    int links;              /* how many placements there are so far; a file at one distance is one */
    bool beside_ranges;     /* so only ranges between two beacons count, and they need no distance */
    const rcal_run *survey; /* of a static run, or null; it gives the distances that rows leave empty */
} rcal_placement;

/* Adds a file's pairs to `pairs`, as rcal_pair. */
rcal_status rcal_read_pairs(const rcal_source *source, rcal_placement *placement, rcal_roster *roster,
                            rcal_rows *pairs);

/* Each sets its array only on success. The caller frees it. */
rcal_status rcal_read_truth(const rcal_source *source, rcal_pose **poses, size_t *count);
rcal_status rcal_read_steps(const rcal_source *source, rcal_speeds_at speeds_at, rcal_odometry_step **steps,
                            size_t *count);

/* A schema of poses or odometry starts with these. */
enum { POSE_TIME, POSE_X, POSE_Y, POSE_Z, POSE_HEADING, POSE_QX, POSE_QY, POSE_QZ, POSE_QW, POSE_FIELDS };
#define RCAL_POSE_FIELDS                                                                      \
    {"time", RCAL_QUANTITY_TIME, RCAL_TIME_NAMES}, {"x", RCAL_QUANTITY_LENGTH, RCAL_X_NAMES}, \
        {"y", RCAL_QUANTITY_LENGTH, RCAL_Y_NAMES}, {"z", RCAL_QUANTITY_LENGTH, RCAL_Z_NAMES}, \
        {"heading", RCAL_QUANTITY_ANGLE, "heading yaw theta psi orientation"},                \
        {"qx", RCAL_QUANTITY_PLAIN, "qx orientationx rotationx quatx"},                       \
        {"qy", RCAL_QUANTITY_PLAIN, "qy orientationy rotationy quaty"},                       \
        {"qz", RCAL_QUANTITY_PLAIN, "qz orientationz rotationz quatz"}, {                     \
        "qw", RCAL_QUANTITY_PLAIN, "qw orientationw rotationw quatw"                          \
    }
#define RCAL_TUM_MAPPING "time=1,x=2,y=3,z=4,qx=5,qy=6,qz=7,qw=8"

/* Adds the poses of records with that schema to `rows` in time order. */
rcal_status rcal_collect_poses(rcal_records *records, rcal_rows *rows);

/* The sd of a position from three fields: sd, or else sd_x and sd_y. 0 when the row gives none. */
rcal_status rcal_position_sd(const rcal_records *records, size_t first, double *sd);
