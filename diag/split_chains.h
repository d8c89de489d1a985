/* R_hat and the effective sample size of one series. Each chain counts as its first and last
 * length / 2 draws, so a chain of odd length loses its middle draw. */
#pragma once

#include <stddef.h>

/* A workspace for series of one shape; one a thread. */
typedef struct rcal_split_chains rcal_split_chains;

/* Null when memory runs out. */
rcal_split_chains *rcal_split_chains_create(size_t chains, size_t length);
void rcal_split_chains_free(rcal_split_chains *split);

/* Takes a finite series, [chain][draw], for the two functions below. */
void rcal_split_chains_set(rcal_split_chains *split, const double *series);

/* NaN for a constant series, and for chains of under four draws. */
double rcal_split_chains_r_hat(const rcal_split_chains *split);

/* NaN for a constant series, and for chains of under six draws. */
double rcal_split_chains_ess(rcal_split_chains *split);
