/* The options and inputs that every command with a filter shares. */
#pragma once

#include "calib/cli/command.h"
#include "data/calibration_file.h"
#include "filter/policy.h"

/* --engine, --particles, --box, --no-resetting, --slip, --inflate and --dimensions. */
extern const cli_option cli_filter_options[];

/* --start and --unknown. */
extern const cli_option cli_start_options[];

/* The defaults, changed by whichever of those options the command has, --unknown aside, and by --seed.
 * False after reporting bad usage. */
bool cli_read_filter_options(const cli_arguments *arguments, rcal_filter_options *options);

/* --policy, likewise. */
bool cli_read_policy(const cli_arguments *arguments, rcal_policy *policy);

/* Starts zeroed. */
typedef struct {
    rcal_calibration_file file;
    rcal_run run;          /* with the beacons of --unknown unsurveyed */
    rcal_beacon *surveyed; /* as beacons.csv gives them */
    rcal_notes notes;
} cli_tracking_inputs;

/* Reads the last two operands: a calibration, and these parts of a run or, with no parts, a beacons.csv.
 * Screens the run, and fits the options to it. Reports any failure. */
cli_exit cli_read_tracking_inputs(const cli_arguments *arguments, unsigned wanted, unsigned needed,
                                  rcal_filter_options *options, cli_tracking_inputs *inputs);
void cli_tracking_inputs_free(cli_tracking_inputs *inputs);
