#include "calib/cli/score_output.h"

#include "data/json.h"

#include <math.h>
#include <stdio.h>

const cli_option cli_score_options[] = {
    {"between", CLI_TEXT, "T0,T1", "score only these times on the log's own clock, both included", 0, 0},
    {"lock-radius", CLI_NUMBER, "M", "the error below which the robot is found (default: from the ranges)",
     1e-6, 1e9},
    {0}};

bool cli_read_score_options(const cli_arguments *arguments, const rcal_run *run,
                            rcal_score_options *options) {
    *options = rcal_score_defaults();
    options->lock_radius = cli_number(arguments, "lock-radius", 0);
    double window[2] = {options->from, options->to};
    if (cli_numbers(arguments, "between", 2, 2, window) < 0)
        return false;
    if (window[0] > window[1]) {
        cli_bad_usage("--between needs its earlier time first");
        return false;
    }
    options->from = window[0];
    options->to = window[1];
    if (!cli_given(arguments, "from") && !cli_given(arguments, "duration"))
        return true;
    if (run->range_count == 0) {
        cli_bad_usage(
            "--from and --duration count from the first range, and the run has none; use --between");
        return false;
    }
    const double start = run->ranges[0].time + cli_number(arguments, "from", 0);
    options->from = fmax(options->from, start);
    options->to = fmin(options->to, start + cli_number(arguments, "duration", INFINITY));
    return true;
}

static void print_errors(const char *label, const rcal_error_summary *errors) {
    printf("%-12s %8zu %9.3f %9.3f %9.3f %9.3f\n", label, errors->count, errors->rmse, errors->median,
           errors->p95, errors->max);
}

void cli_print_score(const rcal_score *score) {
    printf("%-12s %8s %9s %9s %9s %9s\n", "error (m)", "points", "rmse", "median", "95%", "max");
    print_errors("all", &score->all);
    if (score->locked) {
        print_errors("after lock", &score->after_lock);
        printf("The error stays below %g m after %.1f s.", score->lock_radius, score->lock_time);
    } else
        printf("Never locked: the last error is %g m or more.", score->lock_radius);
    if (!isnan(score->coverage_90))
        printf(" The 90%% ellipses then hold the truth %.1f%% of the time.", 100 * score->coverage_90);
    printf("\nThe truth covers %zu of the track's %zu points (%.1f%%).\n", score->all.count, score->points,
           100 * score->truth_covered);
}

static void set_errors(json_t *object, const rcal_error_summary *errors) {
    rcal_json_set_number(object, "rmse_m", errors->rmse);
    rcal_json_set_number(object, "median_m", errors->median);
    rcal_json_set_number(object, "p95_m", errors->p95);
    rcal_json_set_number(object, "max_m", errors->max);
    rcal_json_set_count(object, "scored_points", errors->count);
}

json_t *cli_score_json(const rcal_score *score) {
    json_t *object = json_object();
    set_errors(object, &score->all);
    rcal_json_set_count(object, "points", score->points);
    rcal_json_set_number(object, "truth_covered", score->truth_covered);
    rcal_json_set(object, "locked", json_boolean(score->locked));
    rcal_json_set_number(object, "lock_s", score->lock_time);
    rcal_json_set_number(object, "lock_radius_m", score->lock_radius);
    rcal_json_set_number(object, "coverage_90", score->coverage_90);
    set_errors(rcal_json_child(object, "after_lock"), &score->after_lock);
    return object;
}
