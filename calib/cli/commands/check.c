#include "calib/cli/check_output.h"
#include "calib/cli/fit_options.h"
#include "calib/cli/report_options.h"
#include "calib/report/report.h"
#include "data/run/match.h"

#include <math.h>

static cli_exit run(cli_call *call) {
    const cli_report_request request = cli_read_report_request(call);
    RCAL_AUTO(rcal_calibration_file) file = {0};
    cli_require(call, rcal_calibration_file_read(call->operands[0], &file, &call->error));
    const double tag_height = cli_number(call, "tag-height", file.calibration.mean.tag_height);
    const char *folder = call->operands[1];
    RCAL_AUTO(rcal_run) log = cli_load_run(call, folder, RCAL_RUN_ALL, RCAL_SCREEN_FOR_CHECK, tag_height);
    rcal_match_calibration(&file, &log, &call->notes);
    RCAL_AUTO(rcal_check) check = {0};
    cli_require(call, rcal_check_run(&file, &log, tag_height, &check, &call->error));
    /* A check's findings are its changes, which those of reading the run are not. */
    for (const rcal_note *note = call->notes.items; note < call->notes.items + call->notes.count; note++)
        rcal_notes_add(&check.notes, note->kind == RCAL_NOTE_FINDING ? RCAL_NOTE_UNSEEN : note->kind, "%s",
                       note->text);
    rcal_notes_append(&call->notes, &check.notes);
    cli_warn(call);
    if (cli_report_wanted(&request))
        cli_write_report(call, &request, rcal_report_check(&file.calibration, &check));
    if (call->json)
        cli_print_json(cli_check_json(&check));
    else
        cli_print_check(&check);
    return check.holds ? CLI_DONE : CLI_BAD_VERDICT;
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
