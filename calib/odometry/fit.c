#include "calib/odometry/fit.h"

#include "calib/odometry/evidence.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

enum { LEAST_WINDOWS = 10, MOST_CURRENT_ROUNDS = 8 };

/* A weighted mean over the runs that show a quantity, and its sd. */
typedef struct {
    double weight, sum, variance;
} pool;

typedef struct {
    rcal_odometry_windows windows;
    pool gain, bias, drift, noise_squared, turning_squared, current_squared, lost_share;
    rcal_odometry_posterior posterior;
} gathered;

static void pool_add(pool *p, double value, double sd, double weight) {
    if (isnan(value))
        return;
    p->weight += weight;
    p->sum += weight * value;
    p->variance += weight * weight * sd * sd;
}

static double pool_mean(const pool *p) {
    return p->weight > 0 ? p->sum / p->weight : NAN;
}

static double pool_sd(const pool *p) {
    return p->weight > 0 ? sqrt(p->variance) / p->weight : NAN;
}

/* Fits the turning and cuts the windows in the frame of the water: a steady current is taken out of the truth
 * until none is left. More than one round is needed where the heading comes from the course. */
static rcal_status cut_in_still_water(const rcal_run *run, rcal_odometry_windows *windows,
                                      rcal_turning *turning, double *speed, rcal_notes *notes,
                                      rcal_error *error) {
    const size_t earlier = windows->count;
    rcal_run adrift = *run;
    rcal_pose *poses = NULL;
    RCAL_AUTO(rcal_notes) said = {0};
    rcal_status status = RCAL_OK;
    double x = 0, y = 0;
    for (int round = 0; status == RCAL_OK; round++) {
        status = rcal_turning_fit(&adrift, turning, error);
        if (status == RCAL_OK)
            status = rcal_odometry_windows_add(windows, &adrift, turning, &said, error);
        const rcal_current left = rcal_current_of(windows, earlier);
        const double least = round ? left.sd : fmax(5 * left.sd, left.noise / 2);
        if (status != RCAL_OK || round == MOST_CURRENT_ROUNDS || !(hypot(left.x, left.y) > least))
            break;
        adrift.truth = poses = poses ? poses : malloc(run->truth_count * sizeof *poses);
        status = poses ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
        x += left.x;
        y += left.y;
        for (size_t i = 0; poses && i < run->truth_count; i++) {
            poses[i] = run->truth[i];
            poses[i].x -= x * (run->truth[i].time - run->truth[0].time);
            poses[i].y -= y * (run->truth[i].time - run->truth[0].time);
        }
        windows->count = earlier;
        rcal_turning_free(turning);
        rcal_notes_free(&said);
    }
    *speed = hypot(x, y);
    if (*speed > 0)
        rcal_notes_add(&said, RCAL_NOTE_FINDING,
                       "In %s a current of %.2g m/s, or (%.2g, %.2g), carries the robot without its odometry "
                       "seeing it. The odometry's parameters are those of still water.",
                       run->name, *speed, x, y);
    rcal_notes_append(notes, &said);
    free(poses);
    return status;
}

static rcal_status gather(const rcal_run *run, gathered *all, rcal_odometry_evidence *evidence,
                          rcal_notes *notes, rcal_error *error) {
    const size_t earlier = all->windows.count;
    RCAL_AUTO(rcal_turning) turning = {0};
    double current;
    RCAL_TRY(cut_in_still_water(run, &all->windows, &turning, &current, notes, error));
    if (all->windows.count == earlier)
        return RCAL_OK;
    rcal_turning_note(&turning, run->name, notes);
    /* Lost rows take their turns with them. */
    turning.gain_sd = hypot(turning.gain_sd, all->windows.lost_share);
    pool_add(&all->lost_share, all->windows.lost_share, 0, (double)(all->windows.count - earlier));
    pool_add(&all->current_squared, current * current / 2, 0, 1);
    pool_add(&all->gain, turning.gain, turning.gain_sd, 1 / pow(turning.gain_sd, 2));
    /* A gyro has a new bias each time it is switched on, so a precise run gets no more say than its
     * length. */
    pool_add(&all->bias, turning.bias, turning.bias_sd, turning.duration);
    pool_add(&all->drift, turning.drift, 0, turning.duration);
    pool_add(&all->noise_squared, turning.noise * turning.noise, 0, turning.duration);
    pool_add(&all->turning_squared, pow(turning.turning_noise, 2), 0, turning.swept);
    return earlier > 0 ? RCAL_OK
                       : rcal_odometry_evidence_create(run, &turning, &all->windows, evidence, error);
}

/* The factor by which the windows' errors add up faster than independent ones, as when a wheel slips for
 * seconds. */
static double lasting_variance(const rcal_odometry_windows *windows, const double *value, double grip) {
    double squares = 0, variance = 0, count = 0;
    for (size_t first = 0; first + RCAL_LASTING_SPAN <= windows->count; first++) {
        double along = 0, across = 0;
        for (const rcal_odometry_window *w = windows->items + first;
             w < windows->items + first + RCAL_LASTING_SPAN; w++) {
            const rcal_odometry_window mean = rcal_odometry_mean(value, w->length);
            along += w->along - mean.along;
            across += w->across - mean.across;
            variance += (1 + 1 / (grip * grip)) * pow(rcal_odometry_sd(value, w->length), 2);
        }
        squares += along * along + across * across;
        count += 2;
    }
    return rcal_lasting_factor(squares / variance, count);
}

static void summarise(const gathered *all, rcal_odometry_fit *fit, rcal_notes *notes) {
    const rcal_draws *draws = &fit->sampled.draws;
    const size_t count = draws->chains * draws->length;
    double mean[RCAL_ODOMETRY_PARAMETERS] = {0};
    for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++)
        for (size_t i = 0; i < count; i++)
            mean[p] += rcal_draws_column(draws, p)[i] / (double)count;
    const double grip = all->posterior.sums.grip, lasting = sqrt(lasting_variance(&all->windows, mean, grip));
    /* A filter takes one sd for both axes. */
    const double factor = lasting * sqrt((1 + 1 / (grip * grip)) / 2);
    fit->calibration =
        (rcal_odometry_calibration){.s = mean[RCAL_S],
                                    .alpha = mean[RCAL_ALPHA],
                                    .sig0 = factor * mean[RCAL_SIG0],
                                    .sig1 = factor * mean[RCAL_SIG1],
                                    .turn_gain = pool_mean(&all->gain),
                                    .gyro_bias = pool_mean(&all->bias),
                                    .heading_noise = sqrt(pool_mean(&all->noise_squared)),
                                    .turn_gain_sd = pool_sd(&all->gain),
                                    .current = sqrt(pool_mean(&all->current_squared)),
                                    .turn_lead = rcal_turn_lead_of(&all->windows),
                                    .turning_noise = sqrt(fmax(pool_mean(&all->turning_squared), 0))};
    /* The next log from this robot may lose rows too. */
    fit->calibration.s_sd = hypot(lasting * gsl_stats_sd(rcal_draws_column(draws, RCAL_S), 1, count),
                                  pool_mean(&all->lost_share));
    fit->turn_gain_sd = pool_sd(&all->gain);
    fit->gyro_drift = pool_mean(&all->drift);
    fit->gyro_bias_sd = pool_sd(&all->bias);
    fit->window_count = all->windows.count;
    rcal_odometry_evidence_centre(&fit->evidence, mean, grip);
    rcal_notes_add(
        notes, RCAL_NOTE_FINDING,
        "The robot goes %.3f times as far as its odometry reports, give or take %.2g m over a metre.",
        mean[RCAL_S], rcal_odometry_sd(mean, 1));
    if (lasting > 1)
        rcal_notes_add(
            notes, RCAL_NOTE_FINDING,
            "The odometry's errors last for seconds, so the filter is given %.1f times sig0 and sig1.",
            lasting);
}

static rcal_status gather_all(const rcal_run *runs, size_t run_count, const rcal_priors *priors,
                              gathered *all, rcal_odometry_evidence *evidence, rcal_notes *notes,
                              rcal_error *error) {
    const rcal_run *candidate = NULL;
    for (size_t r = 0; r < run_count; r++) {
        if (runs[r].step_count == 0 || runs[r].truth_count == 0)
            continue;
        candidate = &runs[r];
        RCAL_TRY(gather(candidate, all, evidence, notes, error));
    }
    if (!candidate)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "no run has both odometry.csv and truth.csv, so the odometry cannot be fitted");
    if (all->windows.count < LEAST_WINDOWS)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "%s/odometry.csv: the robot moves in only %zu one-second windows that have truth, and "
            "fitting the odometry needs %d",
            candidate->name, all->windows.count, LEAST_WINDOWS);
    rcal_odometry_posterior_init(&all->posterior, all->windows.items, all->windows.count, priors);
    return RCAL_OK;
}

rcal_status rcal_odometry_mode(const rcal_run *run, const rcal_priors *priors, double *value, double *sd,
                               rcal_notes *notes, rcal_error *error) {
    gathered all = {0};
    rcal_odometry_evidence evidence = {0};
    rcal_status status = gather_all(run, 1, priors, &all, &evidence, notes, error);
    if (status == RCAL_OK)
        status = rcal_odometry_posterior_mode(&all.posterior, value, sd, error);
    rcal_odometry_evidence_free(&evidence);
    rcal_odometry_windows_free(&all.windows);
    return status;
}

rcal_status rcal_odometry_calibrate(const rcal_run *runs, size_t run_count, const rcal_priors *priors,
                                    const rcal_sample_options *options, rcal_odometry_fit *fit,
                                    rcal_notes *notes, rcal_error *error) {
    *fit = (rcal_odometry_fit){0};
    gathered all = {0};
    rcal_status status = gather_all(runs, run_count, priors, &all, &fit->evidence, notes, error);
    if (status == RCAL_OK)
        status = rcal_odometry_sample(&all.posterior, options, &fit->sampled, error);
    if (status == RCAL_OK)
        summarise(&all, fit, notes);
    else
        rcal_odometry_fit_free(fit);
    rcal_odometry_windows_free(&all.windows);
    return status;
}

void rcal_odometry_fit_free(rcal_odometry_fit *fit) {
    rcal_sample_result_free(&fit->sampled);
    rcal_odometry_evidence_free(&fit->evidence);
    *fit = (rcal_odometry_fit){0};
}
