/* What the steps of an export share. */
#pragma once

#include "calib/calibrate_private.h"

#include <gsl/gsl_statistics_double.h>

/* What the runs say of one beacon. */
typedef struct {
    double runs, rows;
    double variance; /* of its predicted range on this site, in one run */
    double moved;    /* m that its fitted position adds to a range, on average */
} rcal_beacon_evidence;

typedef struct {
    const rcal_calibrate_result *result;
    const rcal_range_fit *fit;
    const rcal_range_posterior *posterior;
    const rcal_observations *rows;
    rcal_calibration *calibration;
    rcal_beacon_calibration *entries;
    size_t draws;
    double *common;  /* by draw: the mean of all the offsets */
    double *scratch; /* a value for each draw */
    double sds[RCAL_MAX_SLOTS];
    double shared_variance; /* without a truth, of the offset that all beacons share */
    rcal_beacon_evidence beacons[RCAL_MAX_BEACONS];
} rcal_exporter;

static inline double sd_of(const double *values, size_t count) {
    const double mean = rcal_sum(count, values) / (double)count;
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
}

static inline const rcal_slot *slot_of(const rcal_exporter *e, size_t parameter) {
    return &e->rows->slots[e->posterior->parameters[parameter].slot];
}

static inline bool is_latest_offset(const rcal_slot *slot) {
    return slot->id == RCAL_BETA && slot->beacon >= 0 && !slot->superseded;
}

/* The mean range at a distance, less the distance and the offsets, and its slope, in one draw. */
static inline double bias_at(const rcal_exporter *e, size_t draw, double distance, double *gain) {
    double value[RCAL_PATH_END] = {0};
    for (size_t k = 0; e->posterior->parameters[k].id <= RCAL_CURVE; k++)
        value[e->posterior->parameters[k].id] = rcal_draws_column(&e->fit->draws, k)[draw];
    return rcal_path_range_at(value, e->posterior->model.terms, distance, gain) - distance;
}

/* Sets each beacon's offset for another run, with its sds. The entries hold the posterior means. */
rcal_status rcal_export_offsets(rcal_exporter *e, rcal_error *error);

/* Sets each radio's antenna delay, with its sd. */
void rcal_export_delays(const rcal_exporter *e);
