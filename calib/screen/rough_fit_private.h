/* A quick, robust fit of the range model to a sample of the run. It has every innocent term that a
 * calibration might add, so that what it cannot explain is a mistake in the log. */
#ifndef RCAL_CALIB_SCREEN_ROUGH_FIT_PRIVATE_H
#define RCAL_CALIB_SCREEN_ROUGH_FIT_PRIVATE_H

#include "calib/screen/screener_private.h"

/* NaN when the truth has no pose at the row's time plus `lag`. */
double rcal_screen_distance(const rcal_run *run, double tag_height, rcal_truth *truth, const rcal_range *row,
                            double lag);

typedef struct {
    double time, range;
    double x, y, rise; /* of the tag from the beacon */
    double velocity_x, velocity_y;
    double along_x, along_y; /* the truth's heading, or else its course */
    double offset, residual; /* of the last fit */
    int beacon;
    size_t rank; /* in order of time */
} rcal_sighting;

/* Sightings grouped by beacon: those of beacon j run from first[j] to first[j + 1]. */
typedef struct {
    rcal_sighting *items;
    size_t *first;
    size_t count;
    double *scratch; /* twice `count` */
} rcal_sightings;

/* Takes rows evenly from each beacon, with `lag` added to their times. */
rcal_status rcal_sightings_create(const rcal_screener *s, double lag, rcal_sightings *sample);
void rcal_sightings_free(rcal_sightings *sample);

typedef enum {
    RCAL_ROUGH_SCALE,
    RCAL_ROUGH_CURVE, /* a bias in the root of the distance, which is quicker than its log */
    RCAL_ROUGH_LAG,
    RCAL_ROUGH_AHEAD, /* a lever arm */
    RCAL_ROUGH_ASIDE,
    RCAL_ROUGH_RISE_SQUARED, /* a height that the files omit */
    RCAL_ROUGH_STEP,         /* in the ranges, from `step_time` on */
    RCAL_ROUGH_MOVE_X,       /* of the beacon from its survey */
    RCAL_ROUGH_MOVE_Y,
    RCAL_ROUGH_TERMS
} rcal_rough_term;

typedef struct {
    double value[RCAL_ROUGH_TERMS];    /* the start, and then the result */
    double prior_sd[RCAL_ROUGH_TERMS]; /* about the start; 0 holds a term there */
    double step_time;
    int step_beacon;                                       /* whose ranges take the step, or -1 for all */
    double sd;                                             /* robust, of the residuals */
    double covariance[RCAL_ROUGH_TERMS][RCAL_ROUGH_TERMS]; /* were the residuals independent */
} rcal_rough_fit;

/* No step, and the beacons where they were surveyed. */
rcal_rough_fit rcal_rough_fit_start(void);

/* Each beacon has an offset of its own. `scratch` holds `count` values. */
void rcal_rough_fit_run(rcal_rough_fit *fit, rcal_sighting *sightings, size_t count, double *scratch);

/* Leaves out the ranges for which a sparse truth cuts a corner of the path, if the residuals of `fit`, just
 * run on the sample, show that it does. Returns whether it did. */
bool rcal_screen_cut_corners(rcal_screener *s, const rcal_sightings *sample, const rcal_rough_fit *fit);

/* The lag at which the ranges fit the truth with a residual sd under `sd`, or NaN when there is none. */
rcal_status rcal_screen_find_lag(const rcal_screener *s, double sd, double *lag);

/* For files that do not overlap: "; add ... s", or "" when no lag fits. */
rcal_status rcal_screen_advise_on_clocks(const rcal_screener *s, char *text, size_t size);

#endif
