/* The two halves of `rangecal stability`. */
#pragma once

#include "calib/cli/report_options.h"

cli_exit cli_stability_corridor(cli_call *call, const cli_report_request *report);
cli_exit cli_stability_run(cli_call *call, const cli_report_request *report);
