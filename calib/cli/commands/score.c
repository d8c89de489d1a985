#include "calib/cli/score_output.h"
#include "data/json.h"
#include "data/run/track_file.h"
#include "data/run_file.h"
#include "filter/replay/track.h"

#include <stdlib.h>

static const cli_option options[] = {
    {"from", CLI_NUMBER, "S", "score from this many seconds after the run's first range", 0, 1e12},
    {"duration", CLI_NUMBER, "S", "score this many seconds (default: to the end)", 1e-9, 1e12},
    {0}};

static rcal_replay_track read_track(cli_call *call, const char *path) {
    rcal_track_point *points = NULL;
    size_t count = 0;
    cli_require(call, rcal_track_read(path, &points, &count, &call->notes, &call->error));
    rcal_replay_track track = {0};
    if (!rcal_track_allocate(&track, count, true))
        cli_fail(call, "out of memory");
    for (size_t i = 0; i < count; i++) {
        const rcal_track_point *point = &points[i];
        track.poses[i] = point->pose;
        track.covariances[i][0] = point->sd_x * point->sd_x;
        track.covariances[i][1] = point->cov_xy;
        track.covariances[i][2] = point->sd_y * point->sd_y;
        track.z_variances[i] = point->sd_z * point->sd_z;
    }
    free(points);
    return track;
}

static cli_exit run_score(cli_call *call) {
    RCAL_AUTO(rcal_run) run = {0};
    cli_require(call, rcal_run_read(call->operands[1], RCAL_RUN_RANGES | RCAL_RUN_TRUTH, RCAL_RUN_TRUTH, &run,
                                    &call->notes, &call->error));
    const rcal_score_options window = cli_read_score_options(call, &run);
    RCAL_AUTO(rcal_replay_track) track = read_track(call, call->operands[0]);
    rcal_score score;
    if (rcal_replay_score(&track, &run, &window, &score, &call->error) != RCAL_OK)
        cli_fail(call, "%s: %s", call->operands[0], call->error.message);
    cli_warn(call);
    if (call->json)
        cli_print_json(
            json_pack("{s:o, s:o}", "score", cli_score_json(&score), "notes", rcal_json_notes(&call->notes)));
    else
        cli_print_score(&score);
    return CLI_DONE;
}

const cli_command cli_command_score = {
    .name = "score",
    .operands = "TRACK RUN",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "score anyone's track against a run's truth",
    .description =
        "Measures the distance in the plane from each point of TRACK to the truth of RUN at that time, and "
        "in space too when the track has a z. TRACK is a table with the columns time, x and y, or a TUM "
        "trajectory, on the truth's clock. It is in the truth's frame, unless --align is given.\n\n"
        "The truth is interpolated linearly, but never across a gap; the output says how much of the track "
        "it covered. The lock time is that of the last point whose error is the lock radius or more, and the "
        "errors are given again for the points after it.",
    .options = {options, cli_score_options},
    .run = run_score};
