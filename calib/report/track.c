/* A replayed track: on its map, and its error over time. */
#include "filter/replay/track.h"
#include "calib/report/replay.h"
#include "model/truth/truth.h"

#include <math.h>

/* The 90% ellipse of a Gaussian in the plane lies at sqrt(-2 log 0.1) standard deviations. */
static const double sds_90 = 2.145966026289347;

/* Half of the central 90% interval of a Gaussian on a line. */
static const double interval_90 = 1.6448536269514722;

static const rcal_pen truth_pen = {.label = "truth", .colour = RCAL_GREY, .size = 2.6, .faint = true};

const char *rcal_score_in_words(rcal_page *page, const rcal_score *score) {
    const char *text =
        rcal_page_format(page, "Over the whole track the RMSE is %s%s, and the median error %s.",
                         rcal_metres(page, score->all.rmse),
                         score->height.count ? rcal_page_format(page, " in the plane and %s in height",
                                                                rcal_metres(page, score->height.rmse))
                                             : "",
                         rcal_metres(page, score->all.median));
    if (!isnan(score->coverage_90))
        text = rcal_page_format(page, "%s The 90%% ellipses hold the truth %.0f%% of the time.", text,
                                100 * score->coverage_90);
    if (!score->locked)
        return rcal_page_format(page, "%s The track does not end within %g m of the truth.", text,
                                score->lock_radius);
    if (score->lock_time < 0.05)
        return text;
    return rcal_page_format(page, "%s From %.1f s on it stays within %g m, with an RMSE of %s.", text,
                            score->lock_time, score->lock_radius, rcal_metres(page, score->after_lock.rmse));
}

/* A lost or ambiguous estimate jumps about, so those rows are points and not part of the line. */
static void draw_track(rcal_panel *panel, const rcal_replay_track *track, const char *label,
                       rcal_colour colour) {
    rcal_series *line = ADD_LINE(panel, .label = label, .colour = colour, .size = 0.65);
    rcal_series *unsure = ADD_POINTS(panel, .label = "lost or ambiguous", .colour = RCAL_PINK,
                                     .marker = RCAL_CROSS, .size = 0.8);
    for (size_t i = 0; i < track->count; i++) {
        rcal_series_point(line, track->flags[i] ? NAN : track->poses[i].x, track->poses[i].y);
        if (track->flags[i])
            rcal_series_point(unsure, track->poses[i].x, track->poses[i].y);
    }
}

static void draw_mapped_beacons(rcal_panel *panel, const rcal_replay_evidence *replay) {
    rcal_series *marks =
        ADD_POINTS(panel, .label = "mapped beacon", .colour = RCAL_GREEN, .marker = RCAL_DIAMOND);
    rcal_series *ellipses = ADD_LINE(panel, .colour = RCAL_GREEN, .size = 0.6);
    for (size_t i = 0; i < replay->run->beacon_count; i++) {
        rcal_mapped_beacon at;
        if (!rcal_track_mapped(replay->track, replay->filter, i, &at))
            continue;
        rcal_series_point(marks, at.x, at.y);
        rcal_series_ellipse(ellipses, at.x, at.y, (double[]){at.xx, at.xy, at.yy}, sds_90);
        if (isnan(replay->run->beacons[i].x))
            rcal_panel_text(panel, at.x, at.y, replay->run->beacons[i].id);
    }
}

static rcal_box track_box(const rcal_replay_evidence *replay) {
    const rcal_replay_track *track = replay->track;
    rcal_box box = rcal_box_of_beacons(replay->run);
    for (size_t i = 0; i < track->count; i++)
        if (!track->flags[i] || i + 1 == track->count)
            rcal_box_include(&box, track->poses[i].x, track->poses[i].y);
    for (size_t i = 0; replay->score && i < replay->run->truth_count; i++) {
        const rcal_pose *real = &replay->run->truth[i];
        if (real->time >= track->start && real->time <= track->poses[track->count - 1].time)
            rcal_box_include(&box, real->x, real->y);
    }
    rcal_mapped_beacon at;
    for (size_t i = 0; replay->filter && i < replay->run->beacon_count; i++)
        if (rcal_track_mapped(replay->track, replay->filter, i, &at))
            rcal_box_include(&box, at.x, at.y);
    return box;
}

static void report_map(rcal_page *page, const rcal_replay_evidence *replay) {
    const rcal_replay_track *track = replay->track;
    const double end = track->poses[track->count - 1].time;
    const rcal_dead_reckoning reckoning =
        replay->score ? rcal_dead_reckon(page, replay->run, track->start, end) : (rcal_dead_reckoning){0};
    rcal_box box = track_box(replay);
    rcal_box_include_reckoning(&box, &reckoning);
    rcal_figure *figure = rcal_add_figure(page, "track", "The track", 1, rcal_map_height(box, 1));
    rcal_panel *panel = rcal_figure_panel(figure, rcal_map_axes(NULL, box));
    rcal_draw_reckoning(panel, &reckoning);
    if (replay->score)
        rcal_draw_truth(panel, replay->run, track->start, end, truth_pen);
    draw_track(panel, track, "filter", RCAL_BLUE);
    rcal_draw_beacons(panel, replay->run, true);
    draw_mapped_beacons(panel, replay);
    if (replay->score)
        rcal_figure_caption(figure, "A good track lies on the grey truth, which the filter never sees.");
    else
        rcal_figure_caption(figure, "Where the filter puts the robot. There is no truth to compare it with.");
    if (reckoning.count > 0)
        rcal_figure_caption(figure, "Odometry alone, even from the true start, has a median error of %s.",
                            rcal_metres(page, reckoning.median_error));
}

/* The longer half-axis of the 90% ellipse. */
static double reach_90(const double covariance[3]) {
    const double mean = (covariance[0] + covariance[2]) / 2;
    return sds_90 * sqrt(mean + hypot(covariance[0] - mean, covariance[1]));
}

static void draw_error(rcal_panel *panel, const rcal_run *run, const rcal_replay_track *track, rcal_pen pen) {
    rcal_series *line = rcal_panel_series(panel, RCAL_LINE, pen);
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    for (const rcal_pose *pose = track->poses; pose < track->poses + track->count; pose++) {
        rcal_pose real;
        rcal_series_point(line, pose->time - track->start,
                          rcal_truth_at(&truth, pose->time, &real) ? hypot(pose->x - real.x, pose->y - real.y)
                                                                   : NAN);
    }
}

/* `raw` may be null. */
static void report_error(rcal_page *page, const rcal_replay_evidence *replay, const rcal_replay_track *raw) {
    const rcal_replay_track *track = replay->track;
    const rcal_score *score = replay->score;
    rcal_figure *figure =
        rcal_add_figure(page, "error", score ? "Error over time" : "Uncertainty over time", 1, 260);
    const rcal_axis metres = {
        .label = "distance (m)", .log = true, .low = score ? score->all.median / 20 : NAN, .high = NAN};
    rcal_panel *panel = ADD_PANEL(figure, .x.label = "time into the replay (s)", .y = metres);
    if (raw)
        draw_error(panel, replay->run, raw, (rcal_pen){.label = "raw", .colour = RCAL_RED, .size = 0.55});
    if (score)
        draw_error(panel, replay->run, track,
                   (rcal_pen){.label = raw ? "calibrated" : "error", .size = 0.55});
    rcal_series *claimed = ADD_LINE(panel, .label = raw ? "its own 90% bound" : "the filter's own 90% bound",
                                    .colour = raw ? RCAL_BLACK : RCAL_ORANGE, .size = 0.7);
    for (size_t i = 0; i < track->count; i++)
        rcal_series_point(claimed, track->poses[i].time - track->start, reach_90(track->covariances[i]));
    rcal_figure_caption(figure, "The bound is the longer half-axis of the filter's 90%% ellipse.%s",
                        score ? " An honest filter's error seldom rises above it." : "");
    if (score && !raw)
        rcal_panel_level(panel, score->lock_radius, rcal_reference_pen("lock radius"));
}

static void report_height(rcal_page *page, const rcal_replay_evidence *replay) {
    const rcal_replay_track *track = replay->track;
    rcal_figure *figure = rcal_add_figure(page, "height", "Height over time", 1, 260);
    rcal_panel *panel = ADD_PANEL(figure, .x.label = "time into the replay (s)", .y.label = "z (m)");
    rcal_series *band = ADD_BAND(panel, .label = "90% interval", .faint = true);
    rcal_series *real = ADD_LINE(panel, .label = "truth", .colour = RCAL_GREY, .size = 1.6);
    rcal_series *line = ADD_LINE(panel, .label = "filter", .size = 0.65);
    rcal_truth truth = rcal_truth_over(replay->run->truth, replay->run->truth_count);
    for (size_t i = 0; i < track->count; i++) {
        const rcal_pose *pose = &track->poses[i];
        const double time = pose->time - track->start, reach = interval_90 * sqrt(track->z_variances[i]);
        rcal_pose at;
        if (!track->flags[i])
            rcal_series_span(band, time, pose->z - reach, pose->z + reach);
        rcal_series_point(line, time, track->flags[i] ? NAN : pose->z);
        rcal_series_point(real, time, replay->score && rcal_truth_at(&truth, pose->time, &at) ? at.z : NAN);
    }
    rcal_figure_caption(figure, "The interval widens near the beacons' own level, where ranges say little of "
                                "height. Rows that are lost or ambiguous are left out.");
    if (replay->score && !isnan(replay->score->height_coverage_90))
        rcal_figure_caption(figure, "It holds the true height %.0f%% of the time.",
                            100 * replay->score->height_coverage_90);
}

void rcal_report_track(rcal_page *page, const rcal_replay_evidence *replay) {
    if (replay->track->count == 0)
        return;
    report_map(page, replay);
    if (replay->track->z_variances)
        report_height(page, replay);
    report_error(page, replay, NULL);
}

void rcal_report_both_tracks(rcal_page *page, const rcal_verdict *verdict) {
    const rcal_trial_side *raw = &verdict->side[RCAL_RAW], *calibrated = &verdict->side[RCAL_CALIBRATED];
    const rcal_replay_track *track = &calibrated->track;
    const bool scored = verdict->positions != RCAL_BENEFIT_UNKNOWN;
    if (raw->track.count == 0 || track->count == 0)
        return;
    const rcal_replay_evidence replay = {
        .run = &verdict->run, .track = track, .score = scored ? &calibrated->score : NULL};
    const rcal_box box = track_box(&replay);
    rcal_figure *figure = rcal_add_figure(page, "track", "The held-out track", 2, rcal_map_height(box, 2));
    for (const rcal_trial_side *side = raw; side <= calibrated; side++) {
        const char *name = side == raw ? "Raw" : "Calibrated";
        const char *title =
            scored ? rcal_page_format(page, "%s: RMSE %s", name, rcal_metres(page, side->score.all.rmse))
                   : name;
        rcal_panel *panel = rcal_figure_panel(figure, rcal_map_axes(title, box));
        if (scored)
            rcal_draw_truth(panel, replay.run, track->start, track->poses[track->count - 1].time, truth_pen);
        draw_track(panel, &side->track, side == raw ? "raw" : "calibrated",
                   side == raw ? RCAL_RED : RCAL_BLUE);
        rcal_draw_beacons(panel, replay.run, true);
    }
    rcal_figure_caption(
        figure, "The same filter on the same measurements, without the calibration and with it. %s",
        scored ? "A good track lies on the grey truth." : "There is no exact truth to compare them with.");
    if (scored)
        report_error(page, &replay, &raw->track);
    if (track->z_variances)
        report_height(page, &replay);
}
