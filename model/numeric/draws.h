/* Named columns of posterior draws, as the sampler, the diagnostics and the files exchange them. */
#ifndef RCAL_MODEL_NUMERIC_DRAWS_H
#define RCAL_MODEL_NUMERIC_DRAWS_H

#include "model/numeric/status.h"

#include <stddef.h>

RCAL_BEGIN_C

enum { RCAL_NAME_SIZE = 96 };

/* A name that ends in two underscores is a statistic of the sampler, spelt as CmdStan spells it:
 * lp__, accept_stat__, stepsize__, treedepth__, n_leapfrog__, divergent__, energy__. */
typedef struct {
    size_t columns, chains, length; /* `length` draws in each chain */
    char (*names)[RCAL_NAME_SIZE];
    double *values; /* [column][chain][draw] */
} rcal_draws;

/* Allocates zeroed names and values. */
rcal_status rcal_draws_create(rcal_draws *draws, size_t columns, size_t chains, size_t length,
                              rcal_error *error);
void rcal_draws_free(rcal_draws *draws);

static inline double *rcal_draws_column(const rcal_draws *draws, size_t column) {
    return draws->values + column * draws->chains * draws->length;
}

/* Copies `count` columns with their names, between draws of one length. */
void rcal_draws_copy_columns(const rcal_draws *from, size_t first, size_t count, rcal_draws *to, size_t at);

/* The column with this name, or null. */
double *rcal_draws_find(const rcal_draws *draws, const char *name);

RCAL_END_C

#endif
