/* Whether the beacons, seen from above, leave positions that no range can tell apart. */
#pragma once

#include "model/numeric/status.h"
#include "model/run.h"

typedef enum {
    RCAL_SYMMETRY_NONE,
    RCAL_SYMMETRY_MIRROR,  /* the beacons are on one line */
    RCAL_SYMMETRY_ROTATION /* the beacons are at one spot */
} rcal_symmetry;

typedef struct {
    rcal_symmetry symmetry;
    size_t surveyed;  /* beacons with a position; the others break no symmetry */
    double x, y;      /* their centroid */
    double direction; /* rad; of the line through it that fits them best */
    double reach;     /* m; the furthest beacon from the centroid */
    double off_line;  /* m; the furthest beacon from that line */
} rcal_layout;

/* Mirroring a position changes its range to a beacon by at most twice that beacon's distance from the line,
 * so a beacon within `range_sd` of it counts as on it. When `range_sd` is NaN, 2% of the reach stands in. */
rcal_layout rcal_layout_of(const rcal_beacon *beacons, size_t count, double range_sd);

/* The same for the beacons that a run has ranges from. */
rcal_layout rcal_layout_of_run(const rcal_run *run, double range_sd);

/* Adds a warning that says what is ambiguous and what would cure it, unless there is no symmetry. */
void rcal_layout_warn(const rcal_layout *layout, rcal_notes *notes);

static inline size_t rcal_surveyed_count(const rcal_run *run) {
    size_t count = 0;
    for (size_t j = 0; j < run->beacon_count; j++)
        count += !isnan(run->beacons[j].x);
    return count;
}
