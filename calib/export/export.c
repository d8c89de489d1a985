/* Turns the chosen fit into what a filter needs for another run. */
#include "calib/calibrate_private.h"
#include "calib/odometry/motion.h"
#include "model/numeric/vector.h"
#include "model/sensor/range_mean.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { STORED_DRAWS = 200 };

/* What the runs say of one beacon's mean range at the pivot distance. */
typedef struct {
    double runs, offset;
    double variance, own_variance; /* of that estimate; and of its difference from the other beacons' */
} beacon_estimate;

typedef struct {
    const rcal_calibrate_result *result;
    const rcal_range_fit *fit;
    const rcal_observations *rows;
    size_t draws;
    double *common, *scratch; /* by draw: the mean of all the offsets */
    beacon_estimate beacons[RCAL_MAX_BEACONS];
} distiller;

static const double *offset_draws(const distiller *d, size_t group) {
    return rcal_draws_column(&d->fit->draws, d->fit->estimate->posterior.first_offset + group);
}

static double variance_of(const double *values, size_t count) {
    return count > 1 ? gsl_stats_variance(values, 1, count) : 0;
}

const rcal_summary *rcal_calibrate_other_kappa(const rcal_calibrate_result *result) {
    const rcal_summary *kappa = NULL;
    for (size_t k = 0; !kappa && k < result->fit_count; k++)
        kappa = rcal_diagnosis_find(&result->fits[k].diagnosis, "kappa");
    return kappa;
}

/* With a curve, kappa alone is the slope far away, which is much less sure than the slope among the data. */
static double slope_sd(const distiller *d, const double *kappa, double distance) {
    const double *curve = rcal_draws_find(&d->fit->draws, "curve");
    for (size_t s = 0; s < d->draws; s++) {
        const rcal_range_mean mean = {.kappa = kappa[s], .curve = curve ? curve[s] : 0};
        double range;
        rcal_range_mean_at(&mean, 0, 1, &distance, &range, &d->scratch[s]);
    }
    return sqrt(variance_of(d->scratch, d->draws));
}

static void describe_distances(distiller *d, rcal_calibration *c) {
    const double *distance = d->rows->column[RCAL_COLUMN_DISTANCE],
                 *kappa = rcal_draws_find(&d->fit->draws, "kappa");
    gsl_stats_minmax(&c->min_distance, &c->max_distance, distance, 1, d->rows->count);
    for (size_t g = 0; g < d->rows->group_count; g++)
        for (size_t s = 0; s < d->draws; s++)
            d->common[s] += offset_draws(d, g)[s] / (double)d->rows->group_count;
    c->pivot_distance = rcal_sum(d->rows->count, distance) / (double)d->rows->count;
    c->kappa_sd = kappa ? slope_sd(d, kappa, c->pivot_distance) : 0;
    /* A scale error that the run was too short to show may still be there. */
    const rcal_summary *unseen = kappa ? NULL : rcal_calibrate_other_kappa(d->result);
    if (unseen)
        c->kappa_sd = hypot(unseen->mean, unseen->sd);
    if (kappa && c->kappa_sd > 0 && !rcal_draws_find(&d->fit->draws, "curve")) {
        const double pivot =
            -gsl_stats_covariance(kappa, 1, d->common, 1, d->draws) / (c->kappa_sd * c->kappa_sd);
        c->pivot_distance = fmax(c->min_distance, fmin(c->max_distance, pivot));
    }
}

static void estimate_beacons(distiller *d, double pivot) {
    const double *kappa = rcal_draws_find(&d->fit->draws, "kappa"),
                 *curve = rcal_draws_find(&d->fit->draws, "curve");
    for (size_t j = 0; j < d->rows->beacon_count; j++) {
        char name[RCAL_NAME_SIZE];
        snprintf(name, sizeof name, "beta[%s]", d->rows->beacons[j].id);
        const double *offset = rcal_draws_find(&d->fit->draws, name);
        beacon_estimate *beacon = &d->beacons[j];
        beacon->offset = rcal_sum(d->draws, offset) / (double)d->draws;
        for (size_t s = 0; s < d->draws; s++) {
            const rcal_range_mean mean = {.kappa = kappa ? kappa[s] : 0, .curve = curve ? curve[s] : 0};
            rcal_range_mean_at(&mean, offset[s], 1, &pivot, &d->scratch[s], NULL);
        }
        beacon->variance = variance_of(d->scratch, d->draws);
        for (size_t s = 0; s < d->draws; s++)
            d->scratch[s] = offset[s] - d->common[s];
        beacon->own_variance = variance_of(d->scratch, d->draws);
    }
    for (size_t g = 0; g < d->rows->group_count; g++)
        d->beacons[d->rows->groups[g].beacon].runs++;
}

/* Variances from run to run: of an offset, and of the part that the run's other beacons do not share. */
typedef struct {
    double whole, own;
    bool measured;
} drift;

/* Two-way analysis of variance on the offsets, less what their own errors explain. */
static drift measure_drift(const distiller *d) {
    double whole = 0, shared = 0, noise = 0, own_noise = 0, run_sum[RCAL_MAX_RUNS] = {0},
           run_size[RCAL_MAX_RUNS] = {0};
    const double freedom = (double)(d->rows->group_count - d->rows->beacon_count);
    if (freedom == 0)
        return (drift){0};
    for (size_t g = 0; g < d->rows->group_count; g++) {
        const beacon_estimate *beacon = &d->beacons[d->rows->groups[g].beacon];
        const double gap = d->fit->mean[RCAL_SLOT_OFFSETS + g] - beacon->offset;
        whole += gap * gap;
        noise += (beacon->runs - 1) * beacon->variance;
        own_noise += (beacon->runs - 1) * beacon->own_variance;
        run_sum[d->rows->groups[g].run] += gap;
        run_size[d->rows->groups[g].run] += beacon->runs > 1;
    }
    for (size_t run = 0; run < d->rows->source.run_count; run++)
        shared += run_size[run] > 0 ? run_sum[run] * run_sum[run] / run_size[run] : 0;
    const double own_freedom = fmax(1, freedom - (double)d->rows->source.run_count + 1);
    return (drift){fmax(0, whole - noise) / freedom, fmax(0, whole - shared - own_noise) / own_freedom, true};
}

/* Errors that wander within a run also differ between runs: the drift is at least half their sd. */
static drift expect_drift(const distiller *d) {
    const rcal_dependence *dependence = &d->result->dependence;
    const double least = 0.25 * dependence->correlation.share * dependence->robust_sd * dependence->robust_sd;
    const drift seen = measure_drift(d);
    return (drift){fmax(seen.whole, least), seen.measured ? seen.own : least, seen.measured};
}

/* Each offset moves towards the beacons' mean by the share of their scatter that drift and error explain.
 * One run cannot tell a lasting difference from a passing one, so it gives up at most half. */
static void shrink_offsets(const distiller *d, rcal_beacon_calibration *out, rcal_calibration *c) {
    const size_t count = d->rows->beacon_count;
    const double n = (double)count, noise = d->result->dependence.robust_sd;
    const drift expected = expect_drift(d);
    double mean = 0, squares = 0, passing = 0;
    for (size_t j = 0; j < count; j++) {
        mean += d->beacons[j].offset / n;
        passing += (d->beacons[j].own_variance + expected.own / d->beacons[j].runs) / n;
    }
    for (size_t j = 0; j < count; j++)
        squares += (d->beacons[j].offset - mean) * (d->beacons[j].offset - mean);
    const double lasting = fmax(squares / fmax(n - 1, 1) - passing, expected.measured ? 0 : passing);
    for (size_t j = 0; j < count; j++) {
        const beacon_estimate *beacon = &d->beacons[j];
        const double own = beacon->own_variance + expected.own / beacon->runs;
        const double kept = lasting + own > 0 ? lasting / (lasting + own) : 1;
        memcpy(out[j].id, d->rows->beacons[j].id, RCAL_ID_SIZE);
        out[j].offset = mean + kept * (beacon->offset - mean);
        out[j].offset_sd = sqrt(beacon->variance + expected.whole * (1 + 1 / beacon->runs));
        out[j].height = d->fit->mean[rcal_height_slot(d->rows, j)];
        c->unseen.offset_sd = fmax(c->unseen.offset_sd, out[j].offset_sd);
    }
    /* The noise's sd stands in for one more beacon, so that a few alike do not claim too much. */
    c->unseen.offset = mean;
    c->unseen.offset_sd = hypot(c->unseen.offset_sd, sqrt((squares + noise * noise) / n * (1 + 1 / n)));
    c->offset_drift = sqrt(expected.whole);
}

static rcal_status thin_draws(const rcal_draws *all, rcal_draws *thinned, rcal_error *error) {
    const size_t total = all->chains * all->length, count = total < STORED_DRAWS ? total : STORED_DRAWS;
    const rcal_status status = rcal_draws_create(thinned, all->columns - RCAL_STATISTICS, 1, count, error);
    for (size_t k = 0; status == RCAL_OK && k < thinned->columns; k++) {
        memcpy(thinned->names[k], all->names[k], RCAL_NAME_SIZE);
        for (size_t s = 0; s < count; s++)
            rcal_draws_column(thinned, k)[s] = rcal_draws_column(all, k)[s * total / count];
    }
    return status;
}

rcal_status rcal_calibrate_distil(rcal_calibrate_result *result, rcal_error *error) {
    const rcal_range_fit *fit = &result->fits[result->chosen];
    const rcal_observations *rows = fit->estimate->state.rows;
    distiller d = {result, fit, rows, .draws = fit->draws.chains * fit->draws.length};
    rcal_calibration *c = &result->file.calibration;
    rcal_beacon_calibration *beacons = calloc(rows->beacon_count, sizeof *beacons);
    *c = rcal_calibration_ideal(1);
    c->beacons = beacons;
    c->beacon_count = rows->beacon_count;
    d.common = calloc(2 * d.draws, sizeof *d.common);
    if (!beacons || !d.common) {
        free(d.common);
        return RCAL_OUT_OF_MEMORY(error);
    }
    d.scratch = d.common + d.draws;
    snprintf(result->file.model, sizeof result->file.model, "%s", fit->name);
    c->mean = rcal_point_mean(fit->mean, rows->source.tag_height);
    c->noise = rcal_point_noise(fit->estimate->state.model, fit->mean);
    c->correlation = result->dependence.correlation;
    if (result->has_odometry)
        c->odometry = result->odometry.calibration;
    describe_distances(&d, c);
    estimate_beacons(&d, c->pivot_distance);
    shrink_offsets(&d, beacons, c);
    free(d.common);
    const rcal_status status =
        rcal_motion_calibrate(rows->source.runs, rows->source.run_count, &c->motion, error);
    return status == RCAL_OK ? thin_draws(&fit->draws, &result->file.draws, error) : status;
}
