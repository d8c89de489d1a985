/* Internal: smoothing by two filters, one run forwards and one backwards (Fraser and Potter 1969). */
#ifndef RCAL_FILTER_SMOOTH_SMOOTH_PRIVATE_H
#define RCAL_FILTER_SMOOTH_SMOOTH_PRIVATE_H

#include "filter/replay/replay.h"

/* What the forward pass leaves for the backward one. */
typedef struct {
    rcal_estimate *rows;
    size_t *ranges_before; /* for each row, how many of `ranges` it had seen */
    size_t *ranges;        /* the indices of those that the filter was given */
    size_t row_count, range_count;
    size_t first_step, last_step; /* the steps it was given, the last excluded */
} rcal_forward_pass;

/* Replaces each row with the estimate from all the measurements. `filter` is as the pass left it. */
rcal_status rcal_smooth(rcal_filter *filter, const rcal_run *run, rcal_forward_pass *pass, rcal_error *error);

#endif
