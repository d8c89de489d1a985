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
    {"output", CLI_OUTPUT, "TRACK.csv", "write the track", 0, 0},
    {"tum", CLI_OUTPUT, "FILE", "write the track in the TUM format", 0, 0},
    {"map", CLI_OUTPUT, "BEACONS.csv", "write the beacons, with those that were mapped, for the next run", 0,
     0},
    {"gif", CLI_OUTPUT, "FILE.gif", "write an animation of the belief", 0, 0},
    {"smooth", CLI_FLAG, NULL, "let each row use later measurements too", 0, 0},
    {"policy", CLI_TEXT, "NAME", "which beacon to ping in each window (default all: every range)", 0, 0},
    {"window", CLI_NUMBER, "S", "a row at each window's end (default: 2 with a policy, else a row a range)",
     1e-6, 1e9},
    {"from", CLI_NUMBER, "S", "start this long after the first range (default 0)", 0, 1e12},
    {"duration", CLI_NUMBER, "S", "stop after this long (default: the whole run)", 1e-6, 1e12},
    {"no-odometry", CLI_FLAG, NULL, "leave odometry.csv unread, and track at constant velocity", 0, 0},
    {"kidnap", CLI_TEXT, "S,DX,DY[,TURN]", "test recovery: displace the belief this long into the replay", 0,
     0},
    {0}};

typedef struct {
    const cli_arguments *arguments;
    rcal_filter_options filter_options;
    rcal_replay_options options;
    rcal_score_options score_options;
    rcal_policy policy;
    cli_report_request report;
    cli_tracking_inputs inputs;
    cli_range_tally *tally;
    rcal_filter *filter;
    rcal_scheduler *scheduler;
    rcal_film *film;
    rcal_replay_track track;
} replay_job;

static size_t choose(void *context, rcal_filter *filter, const rcal_decision *decision) {
    const replay_job *job = context;
    return rcal_scheduler_choose(job->scheduler, filter, decision->start, decision->beacons, decision->count);
}

static void observe(void *context, rcal_filter *filter, const rcal_estimate *row) {
    replay_job *job = context;
    if (job->options.window == 0)
        cli_range_tally_add(job->tally, filter, row);
    rcal_film_observe(job->film, filter, row);
}

static bool read_options(replay_job *job) {
    const cli_arguments *arguments = job->arguments;
    double kidnap[4] = {NAN, 0, 0, 0};
    if (!cli_read_policy(arguments, &job->policy) || cli_numbers(arguments, "kidnap", 3, 4, kidnap) < 0)
        return false;
    const bool chooses = job->policy != RCAL_POLICY_ALL;
    job->options =
        (rcal_replay_options){.from = cli_number(arguments, "from", 0),
                              .duration = cli_number(arguments, "duration", INFINITY),
                              .window = cli_number(arguments, "window", chooses ? default_window : 0),
                              .kidnap = {kidnap[0], kidnap[1], kidnap[2], kidnap[3]},
                              .choose = chooses ? choose : NULL,
                              .observe = observe,
                              .context = job,
                              .smooth = cli_given(arguments, "smooth")};
    return cli_read_filter_options(arguments, &job->filter_options) &&
           cli_read_report_request(arguments, &job->report);
}

static rcal_status make_track(replay_job *job, rcal_error *error) {
    const rcal_calibration *calibration = &job->inputs.file.calibration;
    const rcal_run *run = &job->inputs.run;
    job->tally = cli_range_tally_create(calibration, run);
    if (!job->tally)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_status status = rcal_filter_create(&job->filter, calibration, run->beacons, run->beacon_count,
                                            &job->filter_options, error);
    if (status == RCAL_OK && job->options.choose)
        status = rcal_scheduler_create(&job->scheduler, job->filter, job->policy, error);
    if (status == RCAL_OK && (cli_report_wanted(&job->report) || cli_given(job->arguments, "gif"))) {
        job->film = rcal_film_create(&job->inputs.run, &job->options);
        status = job->film ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
    }
    return status == RCAL_OK ? rcal_replay(job->filter, &job->inputs.run, &job->options, &job->track, error)
                             : status;
}

/* The track stands without a truth, so one that does not overlap it is only a warning. */
static bool score_track(replay_job *job, rcal_score *score) {
    rcal_error reason;
    if (job->inputs.run.truth_count == 0)
        return false;
    if (rcal_replay_score(&job->track, &job->inputs.run, &job->score_options, score, &reason) == RCAL_OK)
        return true;
    rcal_notes_add(&job->inputs.notes, RCAL_NOTE_WARNING, "The track is not scored: %s", reason.message);
    return false;
}

static cli_exit do_job(replay_job *job) {
    rcal_error error;
    if (!read_options(job))
        return CLI_BAD_USAGE;
    const unsigned parts =
        RCAL_RUN_ALL & ~(cli_given(job->arguments, "no-odometry") ? RCAL_RUN_ODOMETRY : 0U);
    const cli_exit outcome =
        cli_read_tracking_inputs(job->arguments, parts, RCAL_RUN_RANGES, &job->filter_options, &job->inputs);
    if (outcome != CLI_DONE)
        return outcome;
    if (!cli_read_score_options(job->arguments, &job->inputs.run, &job->inputs.notes, &job->score_options))
        return CLI_BAD_USAGE;
    if (make_track(job, &error) != RCAL_OK)
        return cli_fail(&error);
    cli_note_replay(job->tally, job->filter, &job->filter_options, &job->track, &job->inputs.notes);
    rcal_run as_surveyed = job->inputs.run;
    as_surveyed.beacons = job->inputs.surveyed;
    rcal_score score;
    const rcal_replay_evidence replay = {.run = &as_surveyed,
                                         .filter = job->filter,
                                         .track = &job->track,
                                         .score = score_track(job, &score) ? &score : NULL,
                                         .film = job->film,
                                         .notes = &job->inputs.notes,
                                         .policy = rcal_policy_names[job->policy],
                                         .smoothed = job->options.smooth};
    cli_print_warnings(&job->inputs.notes);
    if (cli_write_replay(job->arguments, &replay, &error) != RCAL_OK ||
        (cli_report_wanted(&job->report) &&
         cli_write_report(&job->report, rcal_report_replay(&replay), &error) != RCAL_OK))
        return cli_fail(&error);
    if (job->arguments->json)
        return cli_print_json(cli_replay_json(&replay));
    cli_print_replay(&replay);
    return CLI_DONE;
}

static cli_exit run_replay(const cli_arguments *arguments) {
    replay_job job = {.arguments = arguments};
    const cli_exit outcome = do_job(&job);
    rcal_replay_track_free(&job.track);
    free(job.film);
    rcal_scheduler_free(job.scheduler);
    rcal_filter_free(job.filter);
    free(job.tally);
    cli_tracking_inputs_free(&job.inputs);
    return outcome;
}

const cli_command cli_command_replay = {
    .name = "replay",
    .operands = "CALIBRATION RUN",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "filter a log with a calibration, and score the track",
    .description =
        "Feeds the run's odometry, ranges and time differences to the filter in time order, as a robot "
        "would. Without "
        "odometry.csv it tracks at constant velocity. The filter never sees truth.csv; when there is "
        "one, the finished track is scored against it.\n\n"
        "The track has a row after each range, or at each window's end, on the truth's clock. Beacons "
        "that are unsurveyed, or named by --unknown, are mapped on the way.",
    .options = {replay_options, cli_start_options, cli_filter_options, cli_score_options, cli_report_options},
    .run = run_replay};
