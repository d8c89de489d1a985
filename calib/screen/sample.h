/* A few hundred rows of a log, scored as they stand or after one change to the log. */
#pragma once

#include "calib/models.h"
#include "calib/screen/screener.h"

/* What would mend a mistake. */
typedef struct {
    double range_factor;
    double lag;           /* s, added to the times of the ranges */
    double axes[3][3];    /* takes the truth's positions to their new ones */
    double rise;          /* m, then added to its z */
    rcal_beacon *beacons; /* in place of the run's; the sample owns them */
} rcal_amendment;

/* Rows of one series, in order of time. */
typedef struct {
    size_t begin, end;
    double error_sd, range_sd, expected_sd; /* robust, as the log stands; NaN with too few expected values */
} rcal_sample_series;

typedef struct {
    const rcal_screener *s;
    rcal_range *rows; /* series by series */
    size_t *by_time;  /* their indices, in order of time */
    rcal_pose *poses; /* at the rows' own times; x is NaN where there is no truth */
    double *expected, *scratch;
    size_t count, series_count;
    rcal_sample_series *series;
    rcal_beacon *beacons;
} rcal_row_sample;

/* The sample must be freed on failure too. */
rcal_status rcal_row_sample_create(const rcal_screener *s, size_t wanted, rcal_row_sample *sample);
void rcal_row_sample_free(rcal_row_sample *sample);

/* Fills each series' spreads, which a gain needs. */
void rcal_row_sample_measure(rcal_row_sample *sample);

/* A view of the series from `first` on: all of them, or on a large site a dozen or so, since a fit's cost
 * grows with the cube of its beacons. */
rcal_row_sample rcal_row_sample_part(const rcal_row_sample *sample, size_t first);

/* Changes nothing. It resets the sample's beacons, so only the latest amendment is valid. */
rcal_amendment rcal_no_amendment(const rcal_row_sample *sample);

/* The mean log of the factor by which an amendment narrows the errors of ideal radios, each series about its
 * own offset. Only the series of beacons `a` and `b` count, unless `a` is -1. Where the log as it stands has
 * no truth, the spread of the ranges themselves is the one to beat. */
double rcal_amendment_gain(const rcal_row_sample *sample, const rcal_amendment *amendment, int a, int b);

/* The calibration's own model at its mode, on the amended sample. */
typedef struct {
    double log_posterior; /* of the ranges as logged; -infinity when the fit fails */
    double lag, lag_sd;   /* s, beyond the amendment's */
    size_t count;         /* of the rows that were fitted */
} rcal_sample_fit;

/* Student noise, a scale, a lever arm and heights, and these terms. */
rcal_range_model rcal_screening_model(unsigned terms);

/* Terms that the rows cannot show are left out. Unless null, `residuals` gets one for
 * each row (with its series' offset left in) or NaN, and `placed` each beacon where the fit puts it. */
rcal_status rcal_row_sample_fit(const rcal_row_sample *sample, const rcal_amendment *amendment,
                                rcal_range_model model, rcal_sample_fit *fit, double *residuals,
                                rcal_beacon *placed);
