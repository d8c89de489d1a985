/* How a model's residuals are correlated, as measured from them alone. */
#pragma once

#include "calib/fit/likelihood.h"

enum { RCAL_SHOWN_LAGS = 50 };

typedef struct {
    double autocorrelation[RCAL_SHOWN_LAGS + 1]; /* by lag, in rows of one series */
    double nearest;                              /* that at lag 1, or its mean with the next if larger */
    double inflation;                            /* rows that are worth one independent row; 1 or more */
    double repeats;    /* how many more times those errors return where they were; 0 unless that is clear */
    double robust_sd;  /* m; of the residuals */
    double clipped_sd; /* m; the same, with the tails that reach three of those */
    double shared_sd;  /* m; of the slow error that a run's beacons have in common */
    double common;     /* the share of their slow errors' variance that this is */
    bool correlated;   /* that inflation would make intervals 14% too narrow */
} rcal_dependence;

rcal_status rcal_dependence_find(const rcal_range_state *state, rcal_dependence *dependence,
                                 rcal_error *error);

/* The ranges of a stop share their multipath, as those of a placement do. Where the robot mostly stood, the
 * offsets take that up and the residuals do not show it. This is the size of a usual row's stop, or else 1.
 */
double rcal_rows_of_a_stop(const rcal_observations *rows);
