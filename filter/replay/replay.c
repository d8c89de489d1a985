#include "filter/replay/replay.h"

#include "filter/replay/player.h"
#include "filter/replay/track.h"
#include "filter/smooth/smooth.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    rcal_player player;
    const rcal_replay_options *options;
    double start;                   /* on the ranges' clock */
    size_t first_range, last_range; /* the last is excluded */
    size_t row_count, rows_done;
    rcal_replay_track *track;
    rcal_forward_pass pass; /* empty unless smoothing */
} session;

rcal_replay_options rcal_replay_defaults(void) {
    return (rcal_replay_options){.duration = INFINITY, .kidnap = {.after = NAN}};
}

void rcal_filter_options_for(rcal_filter_options *options, const rcal_run *run) {
    options->odometry = run->step_count > 0;
    options->beacon_sds = run->beacon_sds;
    options->tags = (const char(*)[RCAL_ID_SIZE])run->tags;
    options->tag_count = run->tag_count;
    options->differences = false;
    for (size_t i = 0; i < run->range_count; i++)
        options->differences |= !rcal_is_distance(run->ranges[i].kind);
}

static rcal_status check_request(const rcal_filter *filter, const rcal_run *run,
                                 const rcal_replay_options *options, rcal_error *error) {
    if (run->range_count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s has no timed ranges to replay",
                         run->name ? run->name : "the run");
    if (run->beacon_count != rcal_filter_beacon_count(filter))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the filter has %zu beacons and the run %zu",
                         rcal_filter_beacon_count(filter), run->beacon_count);
    if (!(options->from >= 0 && options->duration > 0 && options->window >= 0 && isfinite(options->window)))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a replay needs from >= 0, duration > 0 and window >= 0");
    if (options->choose && rcal_filter_settings(filter)->differences)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s/tdoa.csv: a ping policy chooses among ranges, and cannot take time differences",
                         run->name ? run->name : "the run");
    if (options->choose && options->window == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a ping policy needs a window");
    return RCAL_OK;
}

/* Only whole windows are played, so that cutting a log short changes no row before the cut. */
static rcal_status plan(session *replay, const rcal_run *run, rcal_error *error) {
    const rcal_replay_options *options = replay->options;
    const double length = run->ranges[run->range_count - 1].time - run->ranges[0].time;
    replay->start = run->ranges[0].time + options->from;
    replay->first_range = rcal_first_range_from(run, replay->start);
    replay->last_range = rcal_first_range_from(run, replay->start + options->duration);
    if (replay->first_range == replay->last_range && (options->window == 0 || options->from > length))
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "no range falls in the time asked for, from %g s; the run lasts %g s", options->from,
                         length);
    replay->row_count = replay->last_range - replay->first_range;
    if (options->window == 0)
        return RCAL_OK;
    const double span = fmin(options->duration, length - options->from);
    const double windows = floor((span + RCAL_CLOCK_SLACK) / options->window);
    if (windows < 1)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a window of %g s is longer than the %g s to replay",
                         options->window, span);
    if (windows > RCAL_MAX_WINDOWS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "windows of %g s make %.0f rows, past the limit of %d",
                         options->window, windows, RCAL_MAX_WINDOWS);
    replay->row_count = (size_t)windows;
    return RCAL_OK;
}

static bool allocate(session *replay, rcal_filter *filter, const rcal_run *run) {
    rcal_replay_track *track = replay->track;
    const size_t rows = replay->row_count, ranges = replay->last_range - replay->first_range;
    if (!track)
        return true;
    if (!rcal_track_allocate(track, rows, rcal_filter_settings(filter)->dimensions == 3))
        return false;
    return !replay->options->smooth ||
           ((track->map = calloc(run->beacon_count, sizeof *track->map)) &&
            rcal_forward_pass_begin(&replay->pass, filter, ranges, run->step_count,
                                    rows + (replay->options->window > 0 ? ranges : 0)));
}

static void emit_row(session *replay, double time) {
    const rcal_estimate row = rcal_filter_estimate(replay->player.filter, time);
    if (replay->pass.filter)
        rcal_forward_pass_note(&replay->pass, &row, true);
    else if (replay->track)
        rcal_track_set_row(replay->track, replay->rows_done++, &row);
    if (replay->options->observe)
        replay->options->observe(replay->options->context, replay->player.filter, &row);
}

/* The smoother starts from the filter's track, which windows alone would leave too coarse. */
static void play_range(session *replay, size_t index) {
    rcal_player *player = &replay->player;
    rcal_player_range(player, index);
    if (replay->pass.filter && replay->options->window > 0) {
        const rcal_estimate fix =
            rcal_filter_estimate(player->filter, player->run->ranges[index].time + player->lag);
        rcal_forward_pass_note(&replay->pass, &fix, false);
    }
}

static void play_ranges(session *replay) {
    for (size_t i = replay->first_range; i < replay->last_range; i++) {
        play_range(replay, i);
        emit_row(replay, replay->player.run->ranges[i].time + replay->player.lag);
    }
}

static void play_windows(session *replay) {
    const rcal_replay_options *options = replay->options;
    rcal_player *player = &replay->player;
    rcal_window window;
    rcal_window_begin(&window, player, replay->start, options->window);
    for (size_t k = 0; k < replay->row_count; k++) {
        const rcal_decision decision = rcal_window_next(&window, player);
        if (!options->choose) {
            for (size_t i = window.first; i < window.last; i++)
                play_range(replay, i);
        } else if (decision.count > 0) {
            const size_t choice = options->choose(options->context, player->filter, &decision);
            if (choice < decision.count)
                play_range(replay, decision.ranges[choice]);
        }
        rcal_player_advance(player, decision.end);
        emit_row(replay, decision.end);
    }
}

void rcal_replay_branch(const rcal_decision *decision, size_t candidate, rcal_filter *branch) {
    rcal_player player = *decision->player;
    rcal_filter_copy(branch, player.filter);
    player.filter = branch;
    rcal_player_range(&player, decision->ranges[candidate]);
    rcal_player_advance(&player, decision->end);
}

static rcal_status play(session *replay, rcal_filter *filter, const rcal_run *run, rcal_error *error) {
    const double start = replay->start + rcal_filter_calibration(filter)->mean.time_offset;
    rcal_player *player = &replay->player;
    rcal_forward_pass *pass = &replay->pass;
    *player = rcal_player_at(filter, run, replay->options->from > 0 ? start : -INFINITY);
    pass->may_thin = replay->options->window == 0;
    player->kidnap = replay->options->kidnap;
    player->kidnap.after += start;
    (replay->options->window > 0 ? play_windows : play_ranges)(replay);
    rcal_replay_track *track = replay->track;
    if (!track)
        return RCAL_OK;
    track->start = start;
    track->ranges_used = player->ranges_used;
    track->steps_used = player->steps_used;
    track->steps_refused = player->steps_refused;
    if (!pass->filter)
        return RCAL_OK;
    RCAL_TRY(rcal_smooth(pass, track->map, error));
    for (const rcal_fix *fix = pass->fixes; fix < pass->fixes + pass->fix_count; fix++) {
        if (fix->is_row)
            rcal_track_set_row(track, replay->rows_done++, &fix->estimate);
        track->rows_smoothed += fix->is_smoothed;
    }
    return RCAL_OK;
}

rcal_status rcal_replay(rcal_filter *filter, const rcal_run *run, const rcal_replay_options *options,
                        rcal_replay_track *track, rcal_error *error) {
    session replay = {.options = options, .track = track};
    if (track)
        *track = (rcal_replay_track){0};
    rcal_status status = check_request(filter, run, options, error);
    if (status == RCAL_OK)
        status = plan(&replay, run, error);
    if (status == RCAL_OK)
        status =
            allocate(&replay, filter, run) ? play(&replay, filter, run, error) : RCAL_OUT_OF_MEMORY(error);
    rcal_forward_pass_end(&replay.pass);
    if (status != RCAL_OK && track)
        rcal_replay_track_free(track);
    return status;
}
