/* Faults that the truth shows by itself: poses that leap away from the track and come back, as when a tracker
 * loses sight, and a frame with y up. */
#include "calib/screen/screener.h"
#include "model/truth/course.h"

#include <math.h>

enum { LONGEST_GLITCH = 200 };

typedef struct {
    double speed, slack;
} reach;

static bool within(reach r, const rcal_pose *a, const rcal_pose *b) {
    const double limit = r.slack + r.speed * fabs(b->time - a->time);
    const double dx = b->x - a->x, dy = b->y - a->y, dz = b->z - a->z;
    return dx * dx + dy * dy + dz * dz / 9 <= limit * limit;
}

/* The pose at which the track takes up again after leaping away at `leap`, or `leap` when it has moved for
 * good. */
static size_t find_return(const rcal_run *run, const rcal_pose *last, size_t leap, reach plausible) {
    const size_t end = leap + LONGEST_GLITCH < run->truth_count ? leap + LONGEST_GLITCH : run->truth_count;
    const reach brisk = {plausible.speed / 4, plausible.slack};
    for (size_t i = leap + 1; i < end; i++)
        if (!within(plausible, &run->truth[i - 1], &run->truth[i]) && within(brisk, last, &run->truth[i]))
            return i;
    return run->truth_count - leap <= 2 ? run->truth_count : leap;
}

void rcal_screen_wild_poses(rcal_run *run, rcal_notes *notes) {
    if (run->truth_count < 10)
        return;
    const rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    const rcal_track_scale scale = rcal_track_scale_of(&truth);
    const reach plausible = {10 * scale.speed, 30 * scale.jitter + 0.5};
    size_t kept = 0;
    double first_lost = NAN;
    for (size_t i = 0; i < run->truth_count;) {
        const rcal_pose *pose = &run->truth[i];
        size_t next = i;
        if (fabs(pose->x) + fabs(pose->y) + fabs(pose->z) > 1e12)
            next = i + 1;
        else if (kept > 0 && !within(plausible, &run->truth[kept - 1], pose))
            next = find_return(run, &run->truth[kept - 1], i, plausible);
        else if (i == 0 && !within(plausible, pose, pose + 1) && within(plausible, pose + 1, pose + 2) &&
                 !within(plausible, pose, pose + 3))
            next = 1;
        if (next == i)
            run->truth[kept++] = run->truth[next++];
        else
            first_lost = fmin(first_lost, pose->time);
        i = next;
    }
    const size_t lost = run->truth_count - kept;
    run->truth_count = kept;
    if (lost)
        rcal_notes_add(notes, RCAL_NOTE_WARNING,
                       "%s/truth.csv: left out %zu pose%s that leap%s off the track, the first at time %.3f",
                       run->name, lost, rcal_plural(lost), lost == 1 ? "s" : "", first_lost);
}

typedef struct {
    double lowest[3], highest[3];
} extent;

static void include(extent *e, double x, double y, double z) {
    const double place[] = {x, y, z};
    for (int axis = 0; axis < 3; axis++) {
        e->lowest[axis] = place[axis] < e->lowest[axis] ? place[axis] : e->lowest[axis];
        e->highest[axis] = place[axis] > e->highest[axis] ? place[axis] : e->highest[axis];
    }
}

/* The extent along y, as a share of the lesser of those along x and z. */
static double flatness(const extent *e) {
    const double across = fmin(e->highest[0] - e->lowest[0], e->highest[2] - e->lowest[2]);
    return across > 0 ? (e->highest[1] - e->lowest[1]) / across : INFINITY;
}

/* Turning the truth and the beacons together changes no range, so only their shape can tell: robots move on
 * floors, and sites are wider than they are high. */
rcal_status rcal_screen_up_axis(const rcal_screener *s) {
    const rcal_run *run = s->run;
    extent path = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}}, site = path;
    for (const rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++)
        include(&path, pose->x, pose->y, pose->z);
    for (const rcal_beacon *beacon = run->beacons; beacon < run->beacons + run->beacon_count; beacon++)
        include(&site, beacon->x, beacon->y, beacon->z);
    static const char advice[] = "z must be up, and `rangecal import --up y` turns a log that has y up";
    if (flatness(&path) < 0.1 && flatness(&site) < 1)
        return rcal_screen_refuse(s, "truth.csv",
                                  "the robot moves in x and z while y stays within %.2g m; %s",
                                  path.highest[1] - path.lowest[1], advice);
    if (flatness(&site) < 0.5 && (run->truth_count == 0 || flatness(&path) < 0.5))
        rcal_screen_warn(s, "beacons.csv", "the site is over twice as high as it is wide along y; %s",
                         advice);
    return RCAL_OK;
}
