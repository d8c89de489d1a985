/* The report on a replay. */
#include "calib/report/replay.h"
#include "filter/replay/track.h"

#include <math.h>

static void add_error_row(rcal_page *page, const char *name, const rcal_error_summary *errors, int decimals) {
    rcal_page_add(page, RCAL_CELL, "%s", name);
    rcal_page_add(page, RCAL_CELL, "%zu", errors->count);
    rcal_page_number(page, RCAL_CELL, errors->rmse, decimals);
    rcal_page_number(page, RCAL_CELL, errors->median, decimals);
    rcal_page_number(page, RCAL_CELL, errors->p95, decimals);
    rcal_page_number(page, RCAL_CELL, errors->max, decimals);
}

static void report_verdict(rcal_page *page, const rcal_replay_evidence *replay) {
    const rcal_replay_track *track = replay->track;
    const rcal_score *score = replay->score;
    const bool ends_found = track->count > 0 && track->flags[track->count - 1] == 0;
    if (score)
        rcal_page_add(page, score->locked ? RCAL_GOOD_VERDICT : RCAL_BAD_VERDICT, "%s",
                      rcal_score_in_words(page, score));
    else
        rcal_page_add(page, ends_found ? RCAL_GOOD_VERDICT : RCAL_BAD_VERDICT,
                      "The filter ends %s. There is no truth to score it against.",
                      ends_found ? "sure of one place" : "lost, or torn between places");
    rcal_page_add(
        page, RCAL_PARAGRAPH, "The %s engine used %s (policy %s) and %s.%s",
        rcal_engine_name(rcal_filter_settings(replay->filter)->engine),
        rcal_counted(page, track->ranges_used,
                     rcal_filter_settings(replay->filter)->differences ? "measurement" : "range"),
        replay->policy,
        track->steps_used > 0 ? rcal_counted(page, track->steps_used, "odometry step") : "no odometry",
        replay->smoothed ? " The track is smoothed, so each pose also uses later measurements." : "");
    if (score) {
        const int decimals = rcal_decimals_for(score->all.median);
        rcal_page_table(
            page, (const char *[]){"error", "poses", "RMSE (m)", "median (m)", "95% (m)", "worst (m)", NULL});
        add_error_row(page, "whole track", &score->all, decimals);
        if (score->height.count > 0) {
            add_error_row(page, "its height", &score->height, decimals);
            add_error_row(page, "in three dimensions", &score->spatial, decimals);
        }
        add_error_row(page, "after lock", &score->after_lock, decimals);
    }
    rcal_report_notes(page, replay->notes);
}

static void report_gyro_bias(rcal_page *page, const rcal_replay_track *track) {
    if (track->count == 0 || isnan(track->gyro_biases[track->count - 1]))
        return;
    rcal_figure *figure = rcal_add_figure(page, "gyro-bias", "Gyro bias", 1, 200);
    rcal_panel *panel = ADD_PANEL(figure, .x.label = "time into the replay (s)", .y.label = "bias (deg/s)");
    rcal_panel_level(panel, 0, rcal_reference_pen(NULL));
    rcal_series *line = ADD_LINE(panel, .size = 0.8);
    for (size_t i = 0; i < track->count; i++)
        rcal_series_point(line, track->poses[i].time - track->start, RCAL_DEGREES * track->gyro_biases[i]);
    rcal_figure_caption(figure,
                        "The turn rate that the filter adds to the odometry's. It can be learned only while "
                        "the robot moves, and should level off. It ends at %.2f deg/s.",
                        RCAL_DEGREES * track->gyro_biases[track->count - 1]);
}

static void report_map_table(rcal_page *page, const rcal_replay_evidence *replay) {
    rcal_page_table(page, (const char *[]){"beacon", "x (m)", "y (m)", "sd x (m)", "sd y (m)",
                                           "from its survey (m)", "belief", NULL});
    for (size_t i = 0; i < replay->run->beacon_count; i++) {
        const rcal_beacon *surveyed = &replay->run->beacons[i];
        rcal_mapped_beacon at;
        if (!rcal_track_mapped(replay->track, replay->filter, i, &at))
            continue;
        const double numbers[] = {at.x, at.y, sqrt(at.xx), sqrt(at.yy),
                                  hypot(at.x - surveyed->x, at.y - surveyed->y)};
        rcal_page_add(page, RCAL_CELL, "%s", surveyed->id);
        for (size_t j = 0; j < RCAL_COUNT(numbers); j++)
            rcal_page_number(page, RCAL_CELL, numbers[j], 3);
        rcal_page_add(page, at.settled ? RCAL_CELL : RCAL_ALARM_CELL,
                      at.settled ? "one place" : "several places");
    }
}

static void report_map_convergence(rcal_page *page, const rcal_replay_evidence *replay) {
    const rcal_belief_log *beliefs = replay->beliefs;
    rcal_figure *figure = rcal_page_figure(page, "map-convergence", "Map convergence", 1);
    rcal_panel *panel =
        ADD_PANEL(figure, .x.label = "time into the replay (s)", .y = {.label = "distance (m)", .log = true});
    bool any_surveyed = false;
    for (size_t j = 0; j < beliefs->followed_count; j++) {
        const rcal_beacon *surveyed = &replay->run->beacons[beliefs->followed[j]];
        const rcal_colour colour = rcal_nth_colour(j);
        rcal_series *spread =
            ADD_LINE(panel, .label = rcal_page_format(page, "beacon %s", surveyed->id), .colour = colour);
        rcal_series *error = ADD_LINE(panel, .colour = colour, .size = 0.7, .dashed = true);
        for (size_t i = 0; i < beliefs->sample_count; i++) {
            const rcal_mapped_beacon *at = &beliefs->samples[i].beacon[j];
            const double time = beliefs->samples[i].time - replay->track->start;
            rcal_series_point(spread, time, sqrt(at->xx + at->yy));
            rcal_series_point(error, time, hypot(at->x - surveyed->x, at->y - surveyed->y));
        }
        any_surveyed = any_surveyed || !isnan(surveyed->x);
    }
    rcal_figure_caption(
        figure,
        "A solid line is the filter's own root mean square uncertainty about a beacon. It starts at the size "
        "of a ring and falls as the robot hears the beacon from other directions.%s",
        any_surveyed ? " A dashed line is the distance from the surveyed position." : "");
}

rcal_page *rcal_report_replay(const rcal_replay_evidence *replay) {
    rcal_page *page = rcal_page_create("Replay of %s", rcal_shorten(replay->run->name).text);
    report_verdict(page, replay);
    rcal_page_add(page, RCAL_HEADING, "The track");
    rcal_report_track(page, replay);
    report_gyro_bias(page, replay->track);
    rcal_report_belief(page, replay);
    if (replay->beliefs && replay->beliefs->followed_count > 0) {
        rcal_page_add(page, RCAL_HEADING, "The map");
        report_map_table(page, replay);
        report_map_convergence(page, replay);
    }
    return page;
}
