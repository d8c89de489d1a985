/* How fast the product's filter forgets on a recorded run, and what forgetting faster costs in accuracy.
 *
 * At each setting a filter starts from the right pose and follows the log. At each of several moments one
 * copy of it is nudged and one is carried far off; then all get the same measurements. */
#pragma once

#include "filter/filter.h"

enum {
    RCAL_MAX_SWEEP_VALUES = 12, /* slips, and inflations */
    RCAL_MAX_SETTINGS = (RCAL_MAX_SWEEP_VALUES + 1) * (RCAL_MAX_SWEEP_VALUES + 1),
    RCAL_MAX_SWEEP_TRIALS = 200,
    RCAL_SWEEP_RANGES = 40000, /* by default the sweep ends after this many */
    RCAL_BURST_PERIOD = 50,    /* ranges from one burst of wild ones to the next */
    RCAL_LONGEST_BURST = 3,
    RCAL_WILD_RANGES = 1200,    /* the bursts end after this many */
    RCAL_RECOVERED_RANGES = 10, /* in a row, for which a kidnapped copy is near the undisturbed */
    RCAL_SWEEP_POINTS = 240
};

/* 90% ellipses that hold the truth less often than this are overconfident. */
#define RCAL_HONEST_COVERAGE 0.8

typedef struct {
    rcal_filter_options filter; /* its slip and inflation are the current setting, and join the sweep */
    double slips[RCAL_MAX_SWEEP_VALUES], inflations[RCAL_MAX_SWEEP_VALUES];
    size_t slip_count, inflation_count;
    size_t trials;   /* from 1 to RCAL_MAX_SWEEP_TRIALS */
    double from;     /* s after the run's earliest range */
    double duration; /* s; NaN for the time that RCAL_SWEEP_RANGES take */
    double horizon;  /* s for which the copies are compared; NaN derives it from the rate of ranges */
    void (*progress)(const char *stage, double share); /* may be null; called from any thread */
} rcal_sweep_options;

rcal_sweep_options rcal_sweep_defaults(void);

typedef struct {
    double slip, inflation;
    double rate;     /* 1/s; a nudge decays as exp(-rate t), at the current slip */
    double memory;   /* s for a nudge to fall to 1% at that rate; infinite when it does not fall */
    double recovery; /* s; the mean over kidnaps, counting the horizon for one never recovered from */
    size_t unrecovered;
    double rmse;      /* m; of an undisturbed filter over the whole stretch */
    double coverage;  /* the share of its 90% ellipses that hold the truth */
    double wild_rmse; /* m; with bursts of wild ranges, which a filter with much slip takes for kidnaps */
    bool good;        /* near the best in both recovery and RMSE */
    /* Median distances from the undisturbed copy, at even times from 0 to the horizon: after a nudge at the
     * current slip, and after a kidnap at the current inflation. */
    double nudged[RCAL_SWEEP_POINTS + 1], kidnapped[RCAL_SWEEP_POINTS + 1];
} rcal_setting;

typedef struct {
    rcal_setting settings[RCAL_MAX_SETTINGS]; /* by rising slip, and within it by rising inflation */
    size_t slip_count, inflation_count;
    size_t current, recommended; /* indices into the settings */
    size_t trials;
    double duration, horizon;     /* s */
    double range_interval;        /* s; the mean time between ranges */
    double nudge;                 /* m */
    double least_jump, most_jump; /* m; the kidnaps are spread between these */
    double radius;        /* m; a kidnapped copy has recovered once it stays this near the undisturbed */
    bool cut_short;       /* the run goes on past the default duration */
    bool scored_by_truth; /* otherwise by the current setting's smoothed track, which favours it */
} rcal_sweep;

/* The truth, if the run has any, is used for the RMSE alone. */
rcal_status rcal_sweep_run(const rcal_calibration *calibration, const rcal_run *run,
                           const rcal_sweep_options *options, rcal_sweep *sweep, rcal_error *error);

/* Marks the good settings and recommends one; docs/stability.md gives the rule. The current setting stays if
 * it is good. */
void rcal_sweep_recommend(rcal_sweep *sweep);
