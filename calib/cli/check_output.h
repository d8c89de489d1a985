/* A check's result as text and as JSON, for `check` and `calibrate --holdout`. */
#pragma once

#include "calib/check/check.h"

void cli_print_check(const rcal_check *check);
json_t *cli_check_json(const rcal_check *check);
