/* The options and inputs that every command with a filter shares. */
#ifndef RCAL_CALIB_CLI_FILTER_OPTIONS_H
#define RCAL_CALIB_CLI_FILTER_OPTIONS_H

#include "calib/cli/command.h"
#include "filter/filter.h"

/* --engine, --particles, --box, --no-resetting, --slip and --inflate. */
extern const cli_option cli_filter_options[];

/* --start and --unknown. */
extern const cli_option cli_start_options[];

/* The defaults, changed by whichever of those options the command has, --unknown aside, and by --seed.
 * False after reporting bad usage. */
bool cli_read_filter_options(const cli_arguments *arguments, rcal_filter_options *options);

/* Makes the beacons that --unknown names unsurveyed. False after reporting bad usage. */
bool cli_hide_beacons(const cli_arguments *arguments, rcal_beacon *beacons, size_t count);

/* Notes the beacons that the calibration has not seen, and a layout that has mirror images. */
void cli_note_beacons(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count,
                      rcal_notes *notes);

#endif
