/* The binned predictive check: each bin's observed mean against the same mean in replicated data. */
#ifndef RCAL_DIAG_BINNED_H
#define RCAL_DIAG_BINNED_H

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stddef.h>

RCAL_BEGIN_C

enum { RCAL_MAX_BINS = 64, RCAL_BIN_MINIMUM = 20 };
#define RCAL_BINNED_BAND 0.94

typedef struct {
    double from, to; /* from <= x < to */
    size_t count;
    double mean_y;
} rcal_bin;

/* The bins that hold RCAL_BIN_MINIMUM observations or more, ascending. There may be none. */
typedef struct {
    double width; /* 1, 2 or 5 times a power of ten; edges are multiples of it */
    size_t count;
    rcal_bin bin[RCAL_MAX_BINS];
} rcal_bins;

/* Bins finite pairs (x, y) by x, choosing the width that gives about a dozen bins. */
rcal_status rcal_bins_lay(const double *x, const double *y, size_t count, rcal_bins *bins, rcal_error *error);

/* The index of the bin that holds x, or -1. */
int rcal_bins_find(const rcal_bins *bins, double x);

typedef struct {
    size_t count;
    /* Writes each bin's mean of y in one replicated data set; called from several threads at once, so it
     * should seed its random stream from `replicate`. */
    void (*fill)(const void *context, size_t replicate, double *means);
    const void *context;
} rcal_replicates;

typedef struct {
    rcal_bins bins;
    double low[RCAL_MAX_BINS], median[RCAL_MAX_BINS], high[RCAL_MAX_BINS]; /* of the replicated means */
    bool is_outside[RCAL_MAX_BINS];
    size_t outside;
    double p_value; /* of at least that many outside, were the model right and the bins independent */
} rcal_binned_check;

rcal_status rcal_binned_check_run(const rcal_bins *bins, const rcal_replicates *replicates,
                                  rcal_binned_check *check, rcal_error *error);

RCAL_END_C

#endif
