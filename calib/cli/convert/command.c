/* rangecal-convert: the formats whose libraries are too heavy to load with every command. */
#include "calib/cli/convert/convert.h"
#include "calib/cli/frame.h"
#include "data/json.h"

#include <sys/stat.h>

static const cli_option options[] = {
    {"log-likelihood", CLI_FLAG, NULL,
     "add what LOO and LOO-PIT need: a log-likelihood and a replicate for every draw"},
    {0}};

static cli_exit run_convert(cli_call *call) {
    const char *source = call->operands[0];
    const char *target = call->operands[1];
    const bool log_likelihood = cli_given(call, "log-likelihood");
    struct stat file;
    const bool exists = stat(source, &file) == 0;
    const bool is_folder = exists && S_ISDIR(file.st_mode);
    if (exists && !is_folder && log_likelihood)
        cli_bad_usage("--log-likelihood applies to a folder from `rangecal calibrate`");
    json_auto_t *result = json_pack("{s:o}", "output", rcal_json_text(target));
    cli_require(call, is_folder
                          ? convert_to_netcdf(source, target, &(convert_request){log_likelihood, call->seed},
                                              &call->error)
                          : convert_from_mat(source, target, result, &call->error));
    if (call->json)
        cli_print_json(json_incref(result));
    else
        printf("Wrote %s.\n", target);
    return CLI_DONE;
}

const cli_command cli_command_convert = {
    .name = "rangecal-convert",
    .operands = "SOURCE TARGET",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "turn a MATLAB log into a run, or a fit into netCDF for ArviZ",
    .description = "`rangecal-convert Plaza1.mat RUN` writes the variables TD, TL, GT and DR of a CMU "
                   "ranging log as a run. Their names may have a prefix, as in Plaza1_GT.\n\n"
                   "`rangecal-convert DIR fit.nc` writes the chosen model from the folder that `rangecal "
                   "calibrate` made, as a file that ArviZ opens with from_netcdf.",
    .options = {options},
    .run = run_convert,
    .input_files = "calibration.json draws/*.csv",
    .writes_last_operand = true};
