/* rangecal-convert: the formats whose libraries are too heavy to load with every command. */
#include "calib/cli/command_list.h"
#include "calib/cli/convert/mat_import.h"
#include "calib/cli/convert/netcdf_export.h"
#include "data/json.h"

#include <stdlib.h>
#include <sys/stat.h>

static const cli_option options[] = {
    {"log-likelihood", CLI_FLAG, NULL,
     "add what LOO and LOO-PIT need: a log-likelihood and a replicate for every draw", 0, 0},
    {0}};

static cli_exit run_convert(const cli_arguments *arguments) {
    const char *source = arguments->operands[0];
    const char *target = arguments->operands[1];
    const bool log_likelihood = cli_given(arguments, "log-likelihood");
    struct stat file;
    const bool exists = stat(source, &file) == 0;
    const bool is_folder = exists && S_ISDIR(file.st_mode);
    if (exists && !is_folder && log_likelihood)
        return cli_bad_usage("--log-likelihood applies to a folder from `rangecal calibrate`");
    json_t *result = json_pack("{s:o}", "output", rcal_json_text(target));
    rcal_error error;
    const rcal_status status =
        is_folder
            ? convert_to_netcdf(source, target, &(convert_request){log_likelihood, arguments->seed}, &error)
            : convert_from_mat(source, target, result, &error);
    if (status == RCAL_OK && arguments->json)
        return cli_print_json(result);
    json_decref(result);
    /* HDF5's exit handler crashes on a file that a full disk kept it from closing. */
    if (is_folder && status == RCAL_IO_FAILURE)
        _Exit(cli_fail(&error));
    if (status != RCAL_OK)
        return cli_fail(&error);
    printf("Wrote %s.\n", target);
    return CLI_DONE;
}

const cli_command cli_command_convert = {
    .name = "rangecal-convert",
    .operands = "SOURCE TARGET",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "turn a MATLAB log into a run, or a fit into netCDF for ArviZ",
    .description =
        "`rangecal-convert Plaza1.mat RUN` writes the variables TD, TL, GT and DR of a CMU ranging "
        "log as a run. Their names may have a prefix, as in Plaza1_GT.\n\n"
        "`rangecal-convert DIR fit.nc` writes the chosen model from the folder that `rangecal calibrate` "
        "made, "
        "as a file that ArviZ opens with from_netcdf.",
    .options = {options},
    .run = run_convert,
    .input_files = "calibration.json draws/*.csv",
    .writes_last_operand = true};
