/* A check's result as text and as JSON, for `check` and `calibrate --holdout`. */
#ifndef RCAL_CALIB_CLI_CHECK_OUTPUT_H
#define RCAL_CALIB_CLI_CHECK_OUTPUT_H

#include "calib/check/check.h"

void cli_print_check(const rcal_check *check);
json_t *cli_check_json(const rcal_check *check);

#endif
