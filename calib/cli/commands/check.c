#include "calib/cli/check_output.h"
#include "calib/cli/fit_options.h"
#include "calib/cli/report_options.h"
#include "calib/report/report.h"

#include <math.h>

static cli_exit run(const cli_arguments *arguments) {
    cli_report_request request;
    if (!cli_read_report_request(arguments, &request))
        return CLI_BAD_USAGE;
    rcal_calibration_file file;
    rcal_run log = {0};
    rcal_notes notes = {0};
    rcal_check check = {0};
    rcal_error error;
    rcal_status status = rcal_calibration_file_read(arguments->operands[0], &file, &error);
    const double tag_height = cli_number(arguments, "tag-height", file.calibration.mean.tag_height);
    if (status == RCAL_OK)
        status = cli_load_run(arguments, arguments->operands[1], RCAL_RUN_ALL, RCAL_SCREEN_FOR_CHECK,
                              tag_height, &log, &notes, &error);
    if (status == RCAL_OK)
        status = rcal_check_run(&file, &log, tag_height, &check, &error);
    /* A check's findings are its changes, which those of reading the run are not. */
    for (rcal_note *note = notes.items; note < notes.items + notes.count; note++)
        note->kind = note->kind == RCAL_NOTE_FINDING ? RCAL_NOTE_UNSEEN : note->kind;
    rcal_notes_append(&check.notes, &notes);
    cli_print_warnings(&check.notes);
    if (status == RCAL_OK && cli_report_wanted(&request))
        status = cli_write_report(&request, rcal_report_check(&file.calibration, &check), &error);
    cli_exit result = status == RCAL_OK ? CLI_DONE : cli_fail(&error);
    if (result == CLI_DONE && arguments->json)
        result = cli_print_json(cli_check_json(&check));
    else if (result == CLI_DONE)
        cli_print_check(&check);
    if (result == CLI_DONE && !check.holds)
        result = CLI_BAD_VERDICT;
    rcal_check_free(&check);
    rcal_notes_free(&notes);
    rcal_run_free(&log);
    rcal_calibration_file_free(&file);
    return result;
}

static const cli_option options[] = {
    {"tag-height", CLI_NUMBER, "H", "metres added to the truth's z (default: the calibration's)", -1e5, 1e5},
    CLI_NO_SCREEN_OPTION,
    {0}};

const cli_command cli_command_check = {
    .name = "check",
    .operands = "CALIBRATION RUN",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "test whether a calibration holds on another run",
    .description =
        "Measures how many of a run's ranges lie in the calibration's predictive intervals, and says which "
        "beacon or parameter has changed, and since when. With no truth, the smoothed track stands in.\n\n"
        "The exit status is 3 when the calibration does not hold.",
    .options = {options, cli_report_options},
    .run = run};
