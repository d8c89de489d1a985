#include "calib/cli/score_output.h"
#include "data/json.h"
#include "data/run/track_file.h"
#include "data/run_file.h"
#include "filter/replay/track.h"

#include <math.h>
#include <stdlib.h>

static const cli_option options[] = {
    {"from", CLI_NUMBER, "S", "score from this many seconds after the run's first range", 0, 1e12},
    {"duration", CLI_NUMBER, "S", "score this many seconds (default: to the end)", 1e-9, 1e12},
    {0}};

static rcal_status score_file(const char *path, const rcal_run *run, const rcal_score_options *window,
                              rcal_score *score, rcal_notes *notes, rcal_error *error) {
    rcal_track_point *points = NULL;
    size_t count = 0;
    rcal_status status = rcal_track_read(path, &points, &count, notes, error);
    if (status != RCAL_OK)
        return status;
    rcal_replay_track track = {0};
    const bool allocated = rcal_track_allocate(&track, count, true);
    for (size_t i = 0; allocated && i < count; i++) {
        const rcal_track_point *point = &points[i];
        track.poses[i] = point->pose;
        track.covariances[i][0] = point->sd_x * point->sd_x;
        track.covariances[i][1] = point->cov_xy;
        track.covariances[i][2] = point->sd_y * point->sd_y;
        track.z_variances[i] = point->sd_z * point->sd_z;
    }
    rcal_error cause;
    status = allocated ? rcal_replay_score(&track, run, window, score, &cause) : RCAL_OUT_OF_MEMORY(&cause);
    rcal_replay_track_free(&track);
    free(points);
    return status == RCAL_OK ? status : RCAL_FAIL(error, status, "%s: %s", path, cause.message);
}

static cli_exit score_against(const cli_arguments *arguments, const rcal_run *run, rcal_notes *notes) {
    rcal_score_options window;
    if (!cli_read_score_options(arguments, run, notes, &window))
        return CLI_BAD_USAGE;
    rcal_score score;
    rcal_error error;
    const rcal_status status = score_file(arguments->operands[0], run, &window, &score, notes, &error);
    cli_print_warnings(notes);
    if (status != RCAL_OK)
        return cli_fail(&error);
    if (!arguments->json) {
        cli_print_score(&score);
        return CLI_DONE;
    }
    json_t *object = json_object();
    rcal_json_set(object, "score", cli_score_json(&score));
    rcal_json_set(object, "notes", rcal_json_notes(notes));
    return cli_print_json(object);
}

static cli_exit run_score(const cli_arguments *arguments) {
    rcal_run run;
    rcal_notes notes = {0};
    rcal_error error;
    const rcal_status status = rcal_run_read(arguments->operands[1], RCAL_RUN_RANGES | RCAL_RUN_TRUTH,
                                             RCAL_RUN_TRUTH, &run, &notes, &error);
    const cli_exit outcome = status == RCAL_OK ? score_against(arguments, &run, &notes) : cli_fail(&error);
    rcal_run_free(&run);
    rcal_notes_free(&notes);
    return outcome;
}

const cli_command cli_command_score = {
    .name = "score",
    .operands = "TRACK RUN",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "score anyone's track against a run's truth",
    .description =
        "Measures the distance in the plane from each point of TRACK to the truth of RUN at that time, and "
        "in "
        "space too when the track has a z. TRACK is a table with the columns time, x and y, or a TUM "
        "trajectory, "
        "on the truth's clock. It is in the truth's frame, unless --align is given.\n\n"
        "The truth is interpolated linearly, but never across a gap; the output says how much of the track "
        "it "
        "covered. The lock time is that of the last point whose error is the lock radius or more, and the "
        "errors are given again for the points after it.",
    .options = {options, cli_score_options},
    .run = run_score};
