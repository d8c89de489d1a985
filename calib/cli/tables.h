/* The tables that an ArviZ user knows, on stdout. */
#pragma once

#include "diag/compare.h"
#include "diag/diagnosis.h"

/* A row a parameter, with as many decimals as its posterior sd calls for. `sampled` adds the columns that
 * only draws have. */
void cli_print_summaries(const rcal_summary *summaries, size_t count, bool sampled);

/* A line on the sampler's health, then the verdict. */
void cli_print_verdict(const rcal_diagnosis *diagnosis);

/* Both of the above, for all the parameters. */
void cli_print_diagnosis(const rcal_diagnosis *diagnosis);

/* A line each on subsampling and on high Pareto k, where they apply. */
void cli_print_loo_cautions(const char *name, const rcal_loo *loo);

/* A row a model, best first, then each model's cautions. */
void cli_print_comparison(const char *const *names, const rcal_loo *const *models,
                          const rcal_comparison *rows, size_t count);
