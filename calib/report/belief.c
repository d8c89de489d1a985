/* The filter's belief as snapshots and as an animation. */
#include "calib/report/replay.h"
#include "model/truth/truth.h"

#include <math.h>

static void include_frame(rcal_box *box, const rcal_frame *frame) {
    rcal_box_include_points(box, frame->robot.count, frame->robot.x, frame->robot.y);
    rcal_box_include_points(box, frame->beacons.count, frame->beacons.x, frame->beacons.y);
}

static void draw_frame(rcal_panel *panel, const rcal_replay_evidence *replay, const rcal_frame *frame,
                       bool named) {
    rcal_draw_beacons(panel, replay->run, named);
    rcal_draw_cloud(panel, frame->beacons.count, frame->beacons.x, frame->beacons.y, true);
    rcal_draw_cloud(panel, frame->robot.count, frame->robot.x, frame->robot.y, false);
    rcal_truth truth = rcal_truth_over(replay->run->truth, replay->run->truth_count);
    rcal_pose real;
    if (replay->score && rcal_truth_at(&truth, frame->estimate.time, &real))
        rcal_draw_true_position(panel, real.x, real.y);
}

static const char *frame_title(rcal_page *page, const rcal_replay_evidence *replay, const rcal_frame *frame) {
    const char *state = frame->settled ? "found" : "mapping";
    if (frame->estimate.lost || frame->estimate.ambiguous)
        state = frame->estimate.lost ? "lost" : "ambiguous";
    return rcal_page_format(page, "%.2f s: %s", frame->estimate.time - replay->track->start, state);
}

/* The most telling frame between the first and the one that settles: the first with two places. */
static size_t middle_frame(const rcal_belief_log *beliefs, size_t first, size_t last) {
    for (size_t i = first + 1; i < last; i++)
        if (beliefs->frames[i].places == 2)
            return i;
    return (first + last) / 2;
}

static void report_snapshots(rcal_page *page, const rcal_replay_evidence *replay) {
    const rcal_belief_log *beliefs = replay->beliefs;
    size_t first = 0;
    while (beliefs->followed_count > 0 && first + 1 < beliefs->frame_count &&
           beliefs->frames[first].beacons.count == 0)
        first++;
    size_t last = first;
    while (last + 1 < beliefs->frame_count && !beliefs->frames[last].settled)
        last++;
    if (last == first)
        return;
    const size_t middle = middle_frame(beliefs, first, last), shown[] = {first, middle, last};
    rcal_box box = rcal_box_of_beacons(replay->run);
    for (size_t i = 0; i < RCAL_COUNT(shown); i++)
        include_frame(&box, &beliefs->frames[shown[i]]);
    const int columns = middle > first ? 3 : 2;
    rcal_figure *figure =
        rcal_add_figure(page, "belief", "How the belief forms", columns, rcal_map_height(box, columns));
    for (size_t i = middle > first ? 0 : 1; i < RCAL_COUNT(shown); i++) {
        const rcal_frame *frame = &beliefs->frames[shown[i]];
        draw_frame(rcal_figure_panel(figure, rcal_map_axes(frame_title(page, replay, frame), box)), replay,
                   frame, false);
    }
    if (beliefs->followed_count > 0)
        rcal_figure_caption(figure, "Points are drawn from the belief. A beacon's first range puts it on a "
                                    "ring. Driving straight leaves two mirror images, and a turn picks one.");
    else if (replay->track->z_variances || rcal_filter_settings(replay->filter)->differences)
        rcal_figure_caption(figure, "Points are drawn from the belief, seen from above. Each measurement "
                                    "leaves a curve or a surface, and the robot is where they all meet.");
    else
        rcal_figure_caption(
            figure,
            "Points are drawn from the belief. One range leaves a ring, a second from another place leaves "
            "the two points where the rings cross, and a third, or the edge of the site, picks one.");
    rcal_figure_caption(figure, "Here the belief %s in one place %.2f s into the replay.",
                        beliefs->frames[last].settled ? "is" : "is still not",
                        beliefs->frames[last].estimate.time - replay->track->start);
}

static void report_animation(rcal_page *page, const rcal_replay_evidence *replay) {
    const rcal_belief_log *beliefs = replay->beliefs;
    const rcal_replay_track *track = replay->track;
    rcal_box box = rcal_box_of_beacons(replay->run);
    for (size_t i = 0; i < beliefs->frame_count; i++)
        include_frame(&box, &beliefs->frames[i]);
    rcal_figure *figure = rcal_page_animation(page, "belief-animation", "The belief through the run", 0.4);
    for (size_t i = 0; i < beliefs->frame_count; i++) {
        const rcal_frame *frame = &beliefs->frames[i];
        rcal_panel *panel = rcal_figure_panel(figure, rcal_map_axes(frame_title(page, replay, frame), box));
        rcal_series *trail = ADD_LINE(panel, .label = "recent track", .colour = RCAL_SKY, .size = 0.7);
        for (size_t row = beliefs->frames[i < 2 ? 0 : i - 2].row; row <= frame->row && row < track->count;
             row++)
            rcal_series_point(trail, track->flags[row] ? NAN : track->poses[row].x, track->poses[row].y);
        draw_frame(panel, replay, frame, true);
    }
    rcal_figure_caption(figure,
                        "The first %d frames follow the track row by row, and the rest are evenly spaced in "
                        "time. Each belief is what the filter knew at that moment.",
                        (int)fmin((double)beliefs->frame_count, RCAL_OPENING_FRAMES));
}

void rcal_report_belief(rcal_page *page, const rcal_replay_evidence *replay) {
    if (!replay->beliefs || replay->beliefs->frame_count == 0)
        return;
    rcal_page_add(page, RCAL_HEADING, "The belief");
    report_snapshots(page, replay);
    report_animation(page, replay);
}
