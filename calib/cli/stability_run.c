/* `rangecal stability run`. */
#include "calib/cli/stability.h"

#include "calib/cli/filter_options.h"
#include "calib/report/stability.h"
#include "data/json.h"
#include "data/run_file.h"

#include <stdlib.h>
#include <string.h>

/* The values of a list, which must each be one that the filter's option `single` accepts. */
static void read_list(const cli_call *call, const char *name, const char *single, double *values,
                      size_t *count) {
    const cli_option *option = cli_filter_options;
    while (strcmp(option->name, single) != 0)
        option++;
    const int given = cli_numbers(call, name, 1, RCAL_MAX_SWEEP_VALUES, values);
    for (int i = 0; i < given; i++)
        if (values[i] < option->low || values[i] > option->high)
            cli_bad_usage("each of --%s must be from %g to %g, not %g", name, option->low, option->high,
                          values[i]);
    if (given > 0)
        *count = (size_t)given;
}

static void read_options(const cli_call *call, rcal_sweep_options *options) {
    *options = rcal_sweep_defaults();
    options->trials = cli_count(call, "trials", options->trials);
    options->from = cli_number(call, "from", options->from);
    options->duration = cli_number(call, "duration", options->duration);
    options->horizon = cli_number(call, "horizon", options->horizon);
    options->progress = cli_progress;
    cli_read_filter_options(call, &options->filter);
    if (options->filter.engine == RCAL_ENGINE_BOOTSTRAP)
        options->slip_count = 0; /* it recovers by sensor resetting, whatever the slip */
    read_list(call, "slips", "slip", options->slips, &options->slip_count);
    read_list(call, "inflations", "inflate", options->inflations, &options->inflation_count);
}

static void print_sweep(const rcal_sweep *sweep) {
    cli_print_paragraph(rcal_sweep_sentence(sweep, RCAL_SWEEP_METHOD).text);
    printf("\n%7s %7s %8s %8s %10s %4s %7s %8s %11s\n", "slip", "inflate", "rate_1/s", "memory_s",
           "recovery_s", "lost", "rmse_m", "cover_90", "wild_rmse_m");
    for (size_t i = 0; i < sweep->slip_count * sweep->inflation_count; i++) {
        const rcal_setting *setting = &sweep->settings[i];
        printf("%7g %7g %8.3f %8.1f %10.1f %4zu %7.3f %8.2f %11.3f%s%s\n", setting->slip, setting->inflation,
               setting->rate, setting->memory, setting->recovery, setting->unrecovered, setting->rmse,
               setting->coverage, setting->wild_rmse, setting->good ? "  good" : "",
               i == sweep->current ? "  current" : "");
    }
    putchar('\n');
    cli_print_paragraph(rcal_sweep_sentence(sweep, RCAL_SWEEP_CURRENT).text);
    cli_print_paragraph(rcal_sweep_sentence(sweep, RCAL_SWEEP_ADVICE).text);
}

static json_t *setting_json(const rcal_setting *setting) {
    json_t *object = json_object();
    rcal_json_set_number(object, "slip", setting->slip);
    rcal_json_set_number(object, "inflate", setting->inflation);
    rcal_json_set_number(object, "forgetting_rate_per_s", setting->rate);
    rcal_json_set_number(object, "memory_s", setting->memory);
    rcal_json_set_number(object, "recovery_s", setting->recovery);
    rcal_json_set_count(object, "stayed_lost", setting->unrecovered);
    rcal_json_set_number(object, "rmse_m", setting->rmse);
    rcal_json_set_number(object, "coverage_90", setting->coverage);
    rcal_json_set_number(object, "wild_rmse_m", setting->wild_rmse);
    rcal_json_set(object, "good", json_boolean(setting->good));
    return object;
}

static json_t *sweep_json(const rcal_sweep *sweep, const rcal_notes *notes) {
    json_t *object = json_object(), *settings = json_array();
    for (size_t i = 0; i < sweep->slip_count * sweep->inflation_count; i++)
        json_array_append_new(settings, setting_json(&sweep->settings[i]));
    rcal_json_set_text(object, "measure",
                       "2-Wasserstein distance between Gaussians with the beliefs' moments");
    rcal_json_set_text(object, "rmse_against", sweep->scored_by_truth ? "truth" : "smoothed track");
    rcal_json_set_count(object, "trials", sweep->trials);
    rcal_json_set_number(object, "duration_s", sweep->duration);
    rcal_json_set_number(object, "horizon_s", sweep->horizon);
    rcal_json_set_number(object, "nudge_m", sweep->nudge);
    rcal_json_set_number(object, "least_jump_m", sweep->least_jump);
    rcal_json_set_number(object, "most_jump_m", sweep->most_jump);
    rcal_json_set_number(object, "recovery_radius_m", sweep->radius);
    rcal_json_set(object, "current", setting_json(&sweep->settings[sweep->current]));
    rcal_json_set(object, "recommended", setting_json(&sweep->settings[sweep->recommended]));
    rcal_json_set(object, "settings", settings);
    rcal_json_set(object, "notes", rcal_json_notes(notes));
    return object;
}

cli_exit cli_stability_run(cli_call *call, const cli_report_request *report) {
    rcal_sweep_options options;
    read_options(call, &options);
    RCAL_AUTO(cli_inputs) inputs = cli_read_inputs(call, RCAL_RUN_ALL, RCAL_RUN_RANGES, &options.filter);
    rcal_sweep *sweep = cli_allocated(malloc(sizeof *sweep));
    cli_require(call, rcal_sweep_run(&inputs.file.calibration, &inputs.run, &options, sweep, &call->error));
    rcal_sweep_warn(sweep, &call->notes);
    cli_warn(call);
    if (cli_report_wanted(report))
        cli_write_report(call, report, rcal_report_sweep(call->operands[2], sweep, &call->notes));
    if (call->json)
        cli_print_json(sweep_json(sweep, &call->notes));
    else
        print_sweep(sweep);
    free(sweep);
    return CLI_DONE;
}
