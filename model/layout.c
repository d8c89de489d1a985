#include "model/layout.h"
#include "model/kind.h"

#include <math.h>

static const double TOLERANCE_PER_REACH = 0.02;

/* Beacons, and which of them count; a null `heard` means all. */
typedef struct {
    const rcal_beacon *beacons;
    const bool *heard;
    size_t count;
} beacon_set;

static bool counts(const beacon_set *set, size_t j) {
    return (!set->heard || set->heard[j]) && isfinite(set->beacons[j].x) && isfinite(set->beacons[j].y);
}

static void find_centroid(const beacon_set *set, rcal_layout *layout) {
    for (size_t j = 0; j < set->count; j++) {
        if (!counts(set, j))
            continue;
        layout->surveyed++;
        layout->x += (set->beacons[j].x - layout->x) / (double)layout->surveyed;
        layout->y += (set->beacons[j].y - layout->y) / (double)layout->surveyed;
    }
}

/* The principal axis, which is the line of least squared distances. */
static double find_direction(const beacon_set *set, const rcal_layout *layout) {
    double xx = 0, xy = 0, yy = 0;
    for (size_t j = 0; j < set->count; j++) {
        if (!counts(set, j))
            continue;
        const double dx = set->beacons[j].x - layout->x, dy = set->beacons[j].y - layout->y;
        xx += dx * dx;
        xy += dx * dy;
        yy += dy * dy;
    }
    return atan2(2 * xy, xx - yy) / 2;
}

static rcal_layout describe(const beacon_set *set, double range_sd) {
    rcal_layout layout = {.symmetry = RCAL_SYMMETRY_NONE};
    find_centroid(set, &layout);
    if (layout.surveyed == 0)
        return layout;
    layout.direction = find_direction(set, &layout);
    const double along_x = cos(layout.direction), along_y = sin(layout.direction);
    for (size_t j = 0; j < set->count; j++) {
        if (!counts(set, j))
            continue;
        const double dx = set->beacons[j].x - layout.x, dy = set->beacons[j].y - layout.y;
        layout.reach = fmax(layout.reach, hypot(dx, dy));
        layout.off_line = fmax(layout.off_line, fabs(along_x * dy - along_y * dx));
    }
    const double tolerance = isnan(range_sd) ? TOLERANCE_PER_REACH * layout.reach : range_sd;
    if (layout.reach <= tolerance)
        layout.symmetry = RCAL_SYMMETRY_ROTATION;
    else if (layout.surveyed == 2 || layout.off_line <= tolerance)
        layout.symmetry = RCAL_SYMMETRY_MIRROR;
    return layout;
}

rcal_layout rcal_layout_of(const rcal_beacon *beacons, size_t count, double range_sd) {
    return describe(&(beacon_set){beacons, NULL, count}, range_sd);
}

rcal_layout rcal_layout_of_run(const rcal_run *run, double range_sd) {
    bool heard[RCAL_MAX_BEACONS] = {false};
    const size_t count = run->beacon_count < RCAL_MAX_BEACONS ? run->beacon_count : RCAL_MAX_BEACONS;
    for (const rcal_range *row = run->ranges; row < run->ranges + run->range_count; row++) {
        if ((size_t)row->beacon < count)
            heard[row->beacon] = true;
        if (!rcal_is_distance(row->kind) && (size_t)row->reference < count)
            heard[row->reference] = true;
    }
    return describe(&(beacon_set){run->beacons, heard, count}, range_sd);
}

void rcal_layout_warn(const rcal_layout *layout, rcal_notes *notes) {
    static const char circle[] =
        "so no range can tell a position from its mirror image or from any other on the "
        "same circle. Give the filter a known start, or add beacons elsewhere.";
    static const char mirror[] =
        "so no range can tell a position from its mirror image across their line. Only a "
        "known start, a turn in the odometry or a beacon off that line settles the side.";
    if (layout->symmetry == RCAL_SYMMETRY_NONE)
        return;
    if (layout->surveyed == 1)
        rcal_notes_add(notes, RCAL_NOTE_WARNING, "There is only one surveyed beacon with ranges, %s", circle);
    else if (layout->symmetry == RCAL_SYMMETRY_ROTATION)
        rcal_notes_add(notes, RCAL_NOTE_WARNING,
                       "Seen from above, all %zu beacons are within %.2f m of one spot, %s", layout->surveyed,
                       layout->reach, circle);
    else if (layout->surveyed == 2)
        rcal_notes_add(notes, RCAL_NOTE_WARNING, "There are only two surveyed beacons with ranges, %s",
                       mirror);
    else
        rcal_notes_add(notes, RCAL_NOTE_WARNING, "All %zu beacons are collinear to within %.2f m, %s",
                       layout->surveyed, layout->off_line, mirror);
}
