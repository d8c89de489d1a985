#include "calib/cli/stability.h"

#include "calib/cli/filter_options.h"
#include "filter/study/stability/corridor.h"
#include "filter/study/stability/sweep.h"

#include <string.h>

static const cli_option own_options[] = {
    {"trials", CLI_INTEGER, "N", "repeats of each experiment (default 96 for corridor, 12 for run)", 1,
     RCAL_MAX_SWEEP_TRIALS},
    {"cells", CLI_INTEGER, "N", "corridor: cells in the ring (default 40)", RCAL_MIN_CELLS, RCAL_MAX_CELLS},
    {"doors", CLI_TEXT, "A,B,...",
     "corridor: cells with a door, from 0 (default 3,10,23,30, scaled to the ring)"},
    {"sensor-error", CLI_NUMBER, "P", "corridor: the chance that the door sensor errs (default 0.1)", 1e-6,
     0.5},
    {"slips", CLI_TEXT, "A,B,...", "run: slips to sweep (default 0,1e-12,1e-8,1e-6,1e-4,0.01)"},
    {"inflations", CLI_TEXT, "A,B,...", "run: noise inflations to sweep (default 0.25,0.5,1,2,4)"},
    {"from", CLI_NUMBER, "S", "run: seconds to skip after the earliest range (default 0)", 0, 1e9},
    {"duration", CLI_NUMBER, "S", "run: seconds of log to use (default: all, up to 40000 ranges)", 1e-3, 1e9},
    {"horizon", CLI_NUMBER, "S",
     "run: seconds to follow each disturbance (default: 20 s, but 200 to 2000 ranges)", 1e-3, 1e9},
    {0},
};

/* The first given option that belongs to the other half of the command, or null. */
static const char *misplaced_option(const cli_call *call, bool corridor) {
    const char *other = corridor ? "run:" : "corridor:";
    for (const cli_option *option = own_options; option->name; option++)
        if (strncmp(option->help, other, strlen(other)) == 0 && cli_given(call, option->name))
            return option->name;
    for (const cli_option *option = cli_filter_options; corridor && option->name; option++)
        if (strcmp(option->name, "slip") != 0 && cli_given(call, option->name))
            return option->name;
    return NULL;
}

static cli_exit run(cli_call *call) {
    static const char *const halves[] = {"corridor", "run"};
    const int half = cli_choose("experiment", call->operands[0], halves, RCAL_COUNT(halves));
    const cli_report_request report = cli_read_report_request(call);
    const bool corridor = half == 0;
    if (call->operand_count != (corridor ? 1 : 3))
        cli_bad_usage("stability %s takes %s", halves[half], corridor ? "options alone" : "CALIBRATION RUN");
    const char *misplaced = misplaced_option(call, corridor);
    if (misplaced)
        cli_bad_usage("--%s does not apply to stability %s", misplaced, halves[half]);
    return corridor ? cli_stability_corridor(call, &report) : cli_stability_run(call, &report);
}

const cli_command cli_command_stability = {
    .name = "stability",
    .operands = "(corridor | run CALIBRATION RUN)",
    .min_operands = 1,
    .max_operands = 3,
    .summary = "measure how fast a filter forgets a wrong prior",
    .description = "Measures how fast a filter forgets a wrong prior.\n\n"
                   "'stability corridor' runs four experiments with an exact filter in a ring of cells: "
                   "forgetting against Birkhoff's bound, the staircase of prediction and update, slip "
                   "against symmetry, and a kidnap. There, --slip is the chance in each step that the robot "
                   "lands in any cell (default 0.05).\n\n"
                   "'stability run' asks the same of the filter that replay uses, on a recorded run. It "
                   "sweeps the slip and the noise inflation, reports each setting's forgetting rate, memory, "
                   "time to recover from a kidnap and tracking error, and recommends one. --slip and "
                   "--inflate give the current setting, which joins the sweep.",
    .options = {own_options, cli_filter_options, cli_report_options},
    .run = run,
};
