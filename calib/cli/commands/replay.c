/* rangecal replay: filters a log with a calibration, and scores the track if there is a truth. */
#include "calib/cli/filter_options.h"
#include "calib/cli/replay_output.h"
#include "calib/cli/replay_warnings.h"
#include "calib/cli/report_options.h"
#include "calib/cli/score_output.h"
#include "data/run_file.h"

#include <math.h>
#include <stdlib.h>

static const double default_window = 2;

static const cli_option replay_options[] = {
    {"output", CLI_OUTPUT, "TRACK.csv", "write the track"},
    {"tum", CLI_OUTPUT, "FILE", "write the track in the TUM format"},
    {"map", CLI_OUTPUT, "BEACONS.csv", "write the beacons, with those that were mapped, for the next run"},
    {"gif", CLI_OUTPUT, "FILE.gif", "write an animation of the belief"},
    {"smooth", CLI_FLAG, NULL, "let each row use later measurements too"},
    {"policy", CLI_TEXT, "NAME", "which beacon to ping in each window (default all: every range)"},
    {"window", CLI_NUMBER, "S", "a row at each window's end (default: 2 with a policy, else a row a range)",
     1e-6, 1e9},
    {"from", CLI_NUMBER, "S", "start this long after the first range (default 0)", 0, 1e12},
    {"duration", CLI_NUMBER, "S", "stop after this long (default: the whole run)", 1e-6, 1e12},
    {"no-odometry", CLI_FLAG, NULL, "leave odometry.csv unread, and track at constant velocity"},
    {"kidnap", CLI_TEXT, "S,DX,DY[,TURN]", "test recovery: displace the belief this long into the replay"},
    {0}};

/* What follows the filter as it goes. */
typedef struct {
    cli_range_tally *tally;
    rcal_scheduler *scheduler; /* null without a policy */
    rcal_belief_log *beliefs;  /* null with nothing to draw */
    bool has_windows;
} followers;

static size_t choose(void *context, rcal_filter *filter, const rcal_decision *decision) {
    const followers *each = context;
    return rcal_scheduler_choose(each->scheduler, filter, decision->start, decision->beacons,
                                 decision->count);
}

static void observe(void *context, rcal_filter *filter, const rcal_estimate *row) {
    const followers *each = context;
    if (!each->has_windows)
        cli_range_tally_add(each->tally, filter, row);
    rcal_belief_log_observe(each->beliefs, filter, row);
}

static rcal_replay_options read_options(const cli_call *call, bool chooses, followers *each) {
    double kidnap[4] = {NAN, 0, 0, 0};
    cli_numbers(call, "kidnap", 3, 4, kidnap);
    each->has_windows = chooses || cli_given(call, "window");
    return (rcal_replay_options){.from = cli_number(call, "from", 0),
                                 .duration = cli_number(call, "duration", INFINITY),
                                 .window = cli_number(call, "window", chooses ? default_window : 0),
                                 .kidnap = {kidnap[0], kidnap[1], kidnap[2], kidnap[3]},
                                 .choose = chooses ? choose : NULL,
                                 .observe = observe,
                                 .context = each,
                                 .smooth = cli_given(call, "smooth")};
}

/* The track stands without a truth, so one that does not overlap it is only a warning. */
static void score_and_tell(cli_call *call, rcal_replay_evidence replay, const rcal_score_options *options,
                           const cli_report_request *report) {
    rcal_score score;
    if (replay.run->truth_count > 0 &&
        rcal_replay_score(replay.track, replay.run, options, &score, &call->error) == RCAL_OK)
        replay.score = &score;
    else if (replay.run->truth_count > 0)
        rcal_notes_add(&call->notes, RCAL_NOTE_WARNING, "The track is not scored: %s", call->error.message);
    cli_warn(call);
    cli_write_replay(call, &replay);
    if (cli_report_wanted(report))
        cli_write_report(call, report, rcal_report_replay(&replay));
    if (call->json)
        cli_print_json(cli_replay_json(&replay));
    else
        cli_print_replay(&replay);
}

static cli_exit run_replay(cli_call *call) {
    const rcal_policy policy = cli_parse_policy(cli_text(call, "policy", "all"));
    followers each = {0};
    const rcal_replay_options options = read_options(call, policy != RCAL_POLICY_ALL, &each);
    rcal_filter_options settings;
    cli_read_filter_options(call, &settings);
    const cli_report_request report = cli_read_report_request(call);
    const unsigned parts = RCAL_RUN_ALL & ~(cli_given(call, "no-odometry") ? RCAL_RUN_ODOMETRY : 0U);
    RCAL_AUTO(cli_inputs) inputs = cli_read_inputs(call, parts, RCAL_RUN_RANGES, &settings);
    const rcal_run *run = &inputs.run;
    const rcal_score_options score_options = cli_read_score_options(call, run);

    rcal_filter *filter = NULL;
    RCAL_AUTO(rcal_replay_track) track = {0};
    cli_require(call, rcal_filter_create(&filter, &inputs.file.calibration, run->beacons, run->beacon_count,
                                         &settings, &call->error));
    each.tally = cli_range_tally_create(&inputs.file.calibration, run);
    if (options.choose)
        cli_require(call, rcal_scheduler_create(&each.scheduler, filter, policy, &call->error));
    if (cli_report_wanted(&report) || cli_given(call, "gif"))
        each.beliefs = cli_allocated(rcal_belief_log_create(run, &options));
    cli_require(call, rcal_replay(filter, run, &options, &track, &call->error));
    cli_note_replay(each.tally, filter, &settings, &track, &call->notes);

    rcal_run as_surveyed = *run;
    as_surveyed.beacons = inputs.surveyed;
    const rcal_replay_evidence replay = {.run = &as_surveyed,
                                         .filter = filter,
                                         .track = &track,
                                         .beliefs = each.beliefs,
                                         .notes = &call->notes,
                                         .policy = rcal_policy_names[policy],
                                         .smoothed = options.smooth};
    score_and_tell(call, replay, &score_options, &report);
    free(each.beliefs);
    rcal_scheduler_free(each.scheduler);
    free(each.tally);
    rcal_filter_free(filter);
    return CLI_DONE;
}

const cli_command cli_command_replay = {
    .name = "replay",
    .operands = "CALIBRATION RUN",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "filter a log with a calibration, and score the track",
    .description = "Feeds the run's odometry, ranges and time differences to the filter in time order, as a "
                   "robot would. Without odometry.csv it tracks at constant velocity. The filter never sees "
                   "truth.csv; when there is one, the finished track is scored against it.\n\n"
                   "The track has a row after each range, or at each window's end, on the truth's clock. "
                   "An unsurveyed beacon stands where the calibration found it. Others, and those named by "
                   "--unknown, are mapped on the way.",
    .options = {replay_options, cli_start_options, cli_filter_options, cli_score_options, cli_report_options},
    .run = run_replay};
