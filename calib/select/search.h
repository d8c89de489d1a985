/* The search: from `scale`, change a term or the family at a time while the evidence asks for it. */
#pragma once

#include "calib/select/worth.h"

enum { RCAL_MAX_TRIALS = 256 };

typedef struct {
    size_t round;                                                /* from 0 */
    char from[RCAL_RANGE_NAME_SIZE], name[RCAL_RANGE_NAME_SIZE]; /* these show the correlation's terms too */
    rcal_range_model model;
    double gain; /* of log evidence over `from` */
    bool clear, taken;
} rcal_range_trial;

typedef struct {
    rcal_range_trial trials[RCAL_MAX_TRIALS];
    size_t count;
} rcal_range_search;

/* Adds a trial, unless `search` is null or full. The models' names go before any that the trial has. */
void rcal_range_search_note(rcal_range_search *search, rcal_range_model from, rcal_range_trial trial);

/* Changes only the terms in `open`, and the family if `open` has RCAL_TERM_SCALE. `search` may be null. Gives
 * the result's estimate on all the rows, which the caller frees. */
rcal_status rcal_range_search_run(const rcal_observations *rows, rcal_range_model start, unsigned open,
                                  const rcal_priors *priors, rcal_range_search *search,
                                  rcal_range_estimate **found, rcal_error *error);

/* The estimate of a named model, with the correlation that its errors show unless `independent`. A missing
 * scale term would pass for correlation, so that is judged with one. */
rcal_status rcal_range_estimate_named(const rcal_observations *rows, rcal_range_model model, bool independent,
                                      const rcal_priors *priors, rcal_range_estimate **estimate,
                                      rcal_error *error);

/* How large each parameter of the mean may be that the estimate's model leaves out: the root mean square of
 * its posterior when it is tried, at most its typical sd, and that where the rows cannot show it. */
rcal_status rcal_range_bound_unseen(const rcal_range_estimate *estimate, const rcal_priors *priors,
                                    double bound[RCAL_PATH_END], rcal_error *error);
