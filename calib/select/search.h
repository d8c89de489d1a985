/* The forward search: from `scale`, change one term or the family at a time while held-out blocks ask for it.
 */
#ifndef RCAL_CALIB_SELECT_SEARCH_H
#define RCAL_CALIB_SELECT_SEARCH_H

#include "calib/fit/dependence.h"

RCAL_BEGIN_C

enum { RCAL_MAX_TRIALS = 192 };

typedef struct {
    size_t round; /* from 0 */
    char from[RCAL_RANGE_NAME_SIZE], name[RCAL_RANGE_NAME_SIZE];
    rcal_range_model model;
    rcal_range_gain gain; /* over `from` */
    bool clear, taken;
} rcal_range_trial;

typedef struct {
    rcal_range_trial trials[RCAL_MAX_TRIALS];
    size_t count;
} rcal_range_search;

/* The caller frees `found`. */
rcal_status rcal_range_search_run(const rcal_observations *rows, const rcal_priors *priors,
                                  rcal_range_search *search, rcal_range_estimate **found, rcal_error *error);

RCAL_END_C

#endif
