/* The options and inputs that every command with a filter shares. */
#pragma once

#include "calib/cli/command.h"
#include "data/calibration_file.h"
#include "filter/policy.h"

/* --engine, --particles, --box, --no-resetting, --slip, --inflate and --dimensions. */
extern const cli_option cli_filter_options[];

/* --start and --unknown. */
extern const cli_option cli_start_options[];

/* The defaults, changed by whichever of those options the command has, --unknown aside, and
 * by --seed. */
void cli_read_filter_options(const cli_call *call, rcal_filter_options *options);
rcal_policy cli_parse_policy(const char *name);

typedef struct {
    rcal_calibration_file file;
    rcal_run run;          /* with the beacons of --unknown unsurveyed */
    rcal_beacon *surveyed; /* as beacons.csv gives them */
} cli_inputs;

/* Reads the last two operands: a calibration, and these parts of a run or, with no parts, a beacons.csv.
 * Screens the run, and fits the options to it. */
cli_inputs cli_read_inputs(cli_call *call, unsigned wanted, unsigned needed, rcal_filter_options *options);
void cli_inputs_free(cli_inputs *inputs);
