/* rangecal-convert: the formats whose libraries are too heavy to load with every command. */
#include "calib/cli/command_list.h"
#include "calib/cli/convert/mat_import.h"
#include "data/json.h"

static cli_exit run_convert(const cli_arguments *arguments) {
    const char *source = arguments->operands[0];
    const char *target = arguments->operands[1];
    json_t *result = json_pack("{s:o}", "output", rcal_json_text(target));
    rcal_error error;
    const rcal_status status = convert_from_mat(source, target, result, &error);
    if (status == RCAL_OK && arguments->json)
        return cli_print_json(result);
    json_decref(result);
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
    .summary = "turn a MATLAB log into a run",
    .description =
        "`rangecal-convert Plaza1.mat RUN` writes the variables TD, TL, GT and DR of a CMU ranging "
        "log as a run. Their names may have a prefix, as in Plaza1_GT.",
    .run = run_convert};
