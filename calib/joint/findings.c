/* What a calibration with no exact truth rests on, in sentences. */
#include "calib/joint/joint.h"
#include "calib/joint/soundness.h"
#include "model/layout.h"

static double sd_of(const rcal_joint_estimate *e, rcal_parameter_id id, int owner) {
    const int j = rcal_joint_unknown_find(&e->unknowns, id, owner);
    return j == RCAL_KNOWN ? NAN : sqrt(rcal_problem_covariance(e->problem, (size_t)j, (size_t)j));
}

static void describe_track(const rcal_joint_estimate *e, rcal_notes *notes) {
    const rcal_joint_log *log = e->log;
    if (log->truth)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "The truth is not exact, or some run has none, so it is taken as one more sensor, "
                       "with jitter of %.2g m and "
                       "drift of %.2g m.",
                       e->value[RCAL_TRUTH_NOISE], e->value[RCAL_TRUTH_DRIFT]);
    rcal_notes_add(notes, RCAL_NOTE_FINDING,
                   "%s track is estimated with the calibration, %s%s, to about %.2g m.",
                   log->truth ? "The" : "There is no truth, so the",
                   log->odometry ? "from the ranges and the odometry" : "from the ranges and a smooth motion",
                   e->model.spatial ? " in three dimensions" : "", sqrt(rcal_joint_track_variance(e)));
    if (e->model.current)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "A drift of about %.2g m/s carries the robot without its odometry seeing it.",
                       e->value[RCAL_CURRENT]);
    if (!e->settled)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "The estimate of the track did not settle in %zu steps, so the intervals may be too narrow.",
            e->solves);
}

static void describe_frame(const rcal_joint_estimate *e, rcal_notes *notes) {
    const rcal_joint_log *log = e->log;
    const bool placed = e->unknowns.legs->position_sd > 0;
    if (!log->rough->mapped) {
        const rcal_layout layout = rcal_layout_of(log->rough->beacons, log->runs->beacon_count, NAN);
        if (!log->truth && (!log->odometry || layout.symmetry == RCAL_SYMMETRY_ROTATION))
            rcal_layout_warn(&layout, notes);
        if (log->rows.forced_terms & RCAL_TERM_SURVEY)
            rcal_notes_add(notes, RCAL_NOTE_FINDING,
                           "The frame and the scale of the map are those of the %s.",
                           log->truth ? "truth" : "surveyed beacons");
        return;
    }
    rcal_notes_add(notes, RCAL_NOTE_FINDING, "%s fixes the frame, so %s, and %s.",
                   placed ? "No survey" : "One known point alone",
                   placed ? "the robot starts at the origin" : "the map turns about that point",
                   log->odometry
                       ? "x is the way that the robot faces at its first range"
                       : "x lies along the longest range between beacons; the map may be a mirror image");
    if (!e->unknowns.scale_held)
        rcal_notes_add(notes, RCAL_NOTE_FINDING, "The scale comes from the taped distances in pairs.csv.");
    else if (log->odometry)
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN,
                       "Nothing measures a metre, so the odometry's scale is held at 1: the map, the track "
                       "and kappa are "
                       "all wrong by as much as the odometry is. Survey two beacons to fix that.");
    else
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN,
                       "Nothing measures a metre, so kappa is held at 0: the map and the track are wrong by "
                       "as much as the "
                       "radios' scale is. Survey two beacons to fix that.");
}

static void describe_limits(const rcal_joint_estimate *e, rcal_notes *notes) {
    const rcal_joint_log *log = e->log;
    const rcal_observations *rows = &log->rows;
    if (!log->odometry && !log->facing)
        rcal_notes_add(
            notes, RCAL_NOTE_UNSEEN,
            "Without odometry%s cannot be told from the track, which is therefore the antenna's%s.",
            log->truth ? ", a lever arm" : " or a truth, a lag and a lever arm",
            log->truth ? "" : " on the ranges' clock");
    else if (!log->odometry && !log->truth)
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN,
                       "Without odometry or a truth, a lag cannot be told from the track, and the body is "
                       "midway between the "
                       "first two tags, with the first on its left.");
    else if (!log->truth && e->model.range.terms & (RCAL_TERM_LAG | RCAL_TERM_LEVER))
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN,
                       "The lag is by the odometry's clock, and the lever arm is from the point that the "
                       "robot turns about.");
    if (!log->odometry && !log->truth && !e->model.spatial && !rcal_joint_may_climb(log))
        rcal_notes_add(
            notes, RCAL_NOTE_UNSEEN,
            "The track is taken to be level, since a climb shows only among four or more beacons that "
            "each have a z in beacons.csv. If the robot flies, its climbs count as errors of the "
            "ranges, and tracks have no height.");
    if (e->model.centred)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "The odometry shows no lag or lever arm that matters, so tracks are the antenna's.");
    const double kappa = sd_of(e, RCAL_KAPPA, RCAL_KAPPA), common = sd_of(e, RCAL_BETA, RCAL_NO_SLOT);
    if (kappa > 0.5 * rcal_parameter_at(RCAL_KAPPA)->typical_sd ||
        (rcal_distance_count(rows->kind_count) > 0 && common > rcal_parameter_at(RCAL_BETA)->typical_sd))
        rcal_notes_add(
            notes, RCAL_NOTE_UNSEEN,
            "This drive says little of the scale error or of the offset that all beacons share, as when the "
            "beacons are close together or all on one side, so they stay near their priors. Drive among the "
            "beacons.");
    for (size_t slot = RCAL_RADIO_END, told = 0; slot < rows->slot_count && told < 8; slot++) {
        if (rows->slots[slot].id != RCAL_BEACON_X || rows->slots[slot].term)
            continue;
        const double sd = hypot(sd_of(e, RCAL_BEACON_X, (int)slot), sd_of(e, RCAL_BEACON_Y, (int)slot + 1));
        if (sd > 0.1 * rows->usual_distance && ++told)
            rcal_notes_add(
                notes, RCAL_NOTE_WARNING,
                "Beacon %s was heard from too few places to be mapped: it may be %.2g m off, or on the other "
                "side of the track.",
                rows->beacons[rows->slots[slot].beacon].id, sd);
    }
}

void rcal_joint_describe(const rcal_joint *joint, rcal_notes *notes) {
    describe_track(joint->leader, notes);
    describe_frame(joint->leader, notes);
    describe_limits(joint->leader, notes);
}
