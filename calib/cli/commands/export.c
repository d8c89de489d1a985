/* rangecal export: writes a calibration as a C header. */
#include "calib/cli/command.h"
#include "data/calibration/header.h"
#include "data/json.h"
#include "data/output.h"

static const cli_option options[] = {
    {"output", CLI_OUTPUT, "HEADER.h", "the file to write (default: standard output)", 0, 0},
    {"name", CLI_TEXT, "NAME", "the constant's name in C (default robot_calibration)", 0, 0},
    {0}};

static rcal_status write_header(const char *path, const rcal_calibration_file *file, const char *name,
                                rcal_error *error) {
    rcal_output output = {0};
    FILE *stream = stdout;
    const rcal_status status = path ? rcal_output_add(&output, path, &stream, error) : RCAL_OK;
    if (status == RCAL_OK)
        rcal_calibration_header_write(stream, file, name);
    return rcal_output_finish(&output, status, error);
}

static cli_exit run_export(const cli_arguments *arguments) {
    const char *path = cli_text(arguments, "output", NULL);
    const char *name = cli_text(arguments, "name", "robot_calibration");
    if (!rcal_calibration_header_accepts(name))
        return cli_bad_usage("--name must be a C identifier of at most 48 characters");
    if (arguments->json && !path)
        return cli_bad_usage("--json takes standard output, so name the header with -o");
    rcal_calibration_file file;
    rcal_error error;
    rcal_status status = rcal_calibration_file_read(arguments->operands[0], &file, &error);
    if (status == RCAL_OK)
        status = write_header(path, &file, name, &error);
    cli_exit result = status == RCAL_OK ? CLI_DONE : cli_fail(&error);
    if (status == RCAL_OK && arguments->json)
        result = cli_print_json(json_pack("{s:o, s:s, s:s, s:I}", "header", rcal_json_text(path), "name",
                                          name, "model", file.model, "beacons",
                                          (json_int_t)file.calibration.beacon_count));
    rcal_calibration_file_free(&file);
    return result;
}

const cli_command cli_command_export = {
    .name = "export",
    .operands = "CALIBRATION",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "write a calibration as a C header for firmware",
    .description = "Writes the calibration as a constant that the filter library takes as it is, for a robot "
                   "with no file system. Every number is exact. The header compiles as C or as C++20.",
    .options = {options},
    .run = run_export};
