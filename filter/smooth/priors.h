/* Internal: the problem that a filter's calibration and settings pose. */
#pragma once

#include "filter/setup.h"
#include "filter/smooth/problem.h"

/* Ways in which a run may depart from its calibration. They may be combined. */
enum {
    RCAL_DEPARTS_IN_RADIOS = 1, /* a tag is swapped, a beacon replaced, the air warmer */
    RCAL_DEPARTS_IN_MOTION = 2, /* a current sets in, a clock slips, a tag is moved, the wheels are changed */
    RCAL_DEPARTS_BY_WALLS = 4,
    RCAL_DEPARTS_BY_MULTIPATH = 8
};

/* It points into itself. */
typedef struct {
    rcal_problem_spec spec;
    rcal_leg leg;
    unsigned departures;
    rcal_link *links;
    rcal_unknown *unknowns;
} rcal_smoothing_priors;

/* In the user's frame, and complete but for the leg's start. The run has a range, and the filter has been
 * through it. Free it even after a failure. */
rcal_status rcal_smoothing_priors_create(rcal_smoothing_priors *priors, rcal_filter *filter,
                                         const rcal_run *run, unsigned departures, rcal_error *error);
void rcal_smoothing_priors_free(rcal_smoothing_priors *priors);

/* Gives the paths' unknowns a dispersion. */
void rcal_smoothing_priors_temper(rcal_smoothing_priors *priors, const rcal_setup *setup, double dispersion);
