/* What `diagnose` and `compare` share: LOO and LOO-PIT from the columns of draws files. */
#pragma once

#include "calib/cli/command.h"
#include "diag/compare.h"
#include "diag/draws_loo.h"
#include "diag/pit.h"

extern const cli_option cli_stored_loo_options[];

typedef struct {
    rcal_loo loo;
    rcal_uniformity uniformity; /* of loo.pit, if there is one */
} cli_stored_loo;

/* The caller frees `observed`. */
rcal_draws_loo_options cli_read_stored_loo_options(cli_call *call);

/* `source` names the draws in a message. The caller frees `result->loo` either way. */
rcal_status cli_stored_loo_run(const char *source, const rcal_draws_source *draws,
                               const rcal_draws_loo_options *options, cli_stored_loo *result,
                               rcal_error *error);

/* The `loo` object, with each observation's results under `pointwise`. `comparison` may be null. */
json_t *cli_stored_loo_json(const cli_stored_loo *result, const rcal_comparison *comparison);

/* One line, or nothing without LOO-PIT. */
void cli_print_loo_pit(const char *name, const cli_stored_loo *result);
