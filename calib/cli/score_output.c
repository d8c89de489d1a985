#include "calib/cli/score_output.h"

#include "data/json.h"

#include <math.h>
#include <stdio.h>

const cli_option cli_score_options[] = {
    {"between", CLI_TEXT, "T0,T1", "score only these times on the log's own clock, both included"},
    {"lock-radius", CLI_NUMBER, "M", "the error below which the robot is found (default: from the ranges)",
     1e-6, 1e9},
    {"align", CLI_FLAG, NULL, "score after the rigid motion that best fits the track to the truth"},
    {0}};

rcal_score_options cli_read_score_options(cli_call *call, const rcal_run *run) {
    double window[2] = {-INFINITY, INFINITY};
    cli_numbers(call, "between", 2, 2, window);
    if (window[0] > window[1])
        cli_bad_usage("--between needs its earlier time first");
    if (cli_given(call, "from") || cli_given(call, "duration")) {
        if (run->range_count == 0)
            cli_bad_usage(
                "--from and --duration count from the first range, and the run has none; use --between");
        const double start = run->ranges[0].time + cli_number(call, "from", 0);
        window[0] = fmax(window[0], start);
        window[1] = fmin(window[1], start + cli_number(call, "duration", INFINITY));
    }
    return (rcal_score_options){.from = window[0],
                                .to = window[1],
                                .lock_radius = cli_number(call, "lock-radius", 0),
                                .align = cli_given(call, "align"),
                                .notes = &call->notes};
}

static void print_errors(const char *label, const rcal_error_summary *errors, double coverage) {
    if (errors->count == 0)
        return;
    printf("%-12s %8zu %9.3f %9.3f %9.3f %9.3f", label, errors->count, errors->rmse, errors->median,
           errors->p95, errors->max);
    if (!isnan(coverage))
        printf(" %9.1f%%", 100 * coverage);
    putchar('\n');
}

static double turn_of(const rcal_alignment *alignment) {
    const double(*r)[3] = alignment->rotation;
    const double sine = hypot(hypot(r[2][1] - r[1][2], r[0][2] - r[2][0]), r[1][0] - r[0][1]);
    return copysign(atan2(sine, r[0][0] + r[1][1] + r[2][2] - 1), r[1][0] - r[0][1]) * 180 / RCAL_PI;
}

void cli_print_score(const rcal_score *score) {
    const double *from = score->alignment.from, *to = score->alignment.to;
    if (score->aligned)
        printf("The track is turned by %.2f degrees, and its centre moved by (%.3f, %.3f, %.3f) m.\n",
               turn_of(&score->alignment), to[0] - from[0], to[1] - from[1], to[2] - from[2]);
    printf("%-12s %8s %9s %9s %9s %9s%s\n", "error (m)", "points", "rmse", "median", "95%", "max",
           isnan(score->coverage_90) ? "" : "   cover_90");
    print_errors("all", &score->all, score->coverage_90);
    print_errors("in height", &score->height, score->height_coverage_90);
    print_errors("in space", &score->spatial, NAN);
    print_errors("after lock", &score->after_lock, score->coverage_90_after_lock);
    if (!isnan(score->coverage_90))
        printf("Over the whole track, the 90%% ellipses hold the truth %.1f%% of the time.\n",
               100 * score->coverage_90);
    if (score->locked)
        printf("The error stays below %g m after %.1f s, which leaves %zu of %zu points.\n",
               score->lock_radius, score->lock_time, score->after_lock.count, score->all.count);
    else
        printf("Never locked: the last error is %g m or more.\n", score->lock_radius);
    printf("The truth covers %zu of the track's %zu points (%.1f%%).\n", score->all.count, score->points,
           100 * score->truth_covered);
}

static void set_errors(json_t *object, const rcal_error_summary *errors, double coverage) {
    rcal_json_set_number(object, "rmse_m", errors->rmse);
    rcal_json_set_number(object, "median_m", errors->median);
    rcal_json_set_number(object, "p95_m", errors->p95);
    rcal_json_set_number(object, "max_m", errors->max);
    rcal_json_set_count(object, "scored_points", errors->count);
    rcal_json_set_number(object, "coverage_90", coverage);
}

/* A point p of the track becomes rotation p + translation. */
static void set_alignment(json_t *object, const rcal_alignment *alignment) {
    json_t *rows = json_array();
    for (int i = 0; i < 3; i++)
        json_array_append_new(rows, rcal_json_numbers(alignment->rotation[i], 3));
    double translation[3];
    rcal_alignment_apply(alignment, (double[3]){0}, translation);
    rcal_json_set(object, "rotation", rows);
    rcal_json_set(object, "translation_m", rcal_json_numbers(translation, 3));
    rcal_json_set_number(object, "turn_deg", turn_of(alignment));
}

json_t *cli_score_json(const rcal_score *score) {
    json_t *object = json_object();
    set_errors(object, &score->all, score->coverage_90);
    rcal_json_set_number(object, "rmse_3d_m", score->spatial.rmse);
    rcal_json_set_count(object, "points", score->points);
    rcal_json_set_number(object, "truth_covered", score->truth_covered);
    rcal_json_set(object, "locked", json_boolean(score->locked));
    rcal_json_set_number(object, "lock_s", score->lock_time);
    rcal_json_set_number(object, "lock_radius_m", score->lock_radius);
    set_errors(rcal_json_child(object, "after_lock"), &score->after_lock, score->coverage_90_after_lock);
    if (score->height.count > 0)
        set_errors(rcal_json_child(object, "height"), &score->height, score->height_coverage_90);
    if (score->aligned)
        set_alignment(rcal_json_child(object, "alignment"), &score->alignment);
    return object;
}
