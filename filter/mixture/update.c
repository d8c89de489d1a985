/* Each noise component gives its own Kalman update along the same direction, so their mixture collapses to
 * one update of rank one (moment matching, as in Masreliez 1975). The ring's curvature enters to second
 * order (Athans, Wishner and Bertolini 1968). */
#include "filter/mixture/update_private.h"

#include "filter/mixture/motion_private.h"
#include "model/numeric/vector.h"
#include "model/sensor/range_mean.h"

#include <math.h>

enum { MOST_TERMS = RCAL_STATES + 7, MOST_FORECASTS = 601 };

/* The mean range as a linear function of a few states, about one hypothesis. */
typedef struct {
    size_t count, state[MOST_TERMS];
    double slope[MOST_TERMS];
    double range, distance;
    double variance; /* that the linear function leaves out */
} linear_range;

rcal_noise_sum rcal_noise_sum_of(const rcal_calibration *calibration) {
    rcal_noise_sum sum = {0};
    sum.count = rcal_noise_components(&calibration->noise, sum.components);
    if (calibration->correlation.time > 0)
        sum.colour_sd = sqrt(calibration->correlation.share) * calibration->noise.value[RCAL_SIGMA];
    return sum;
}

RCAL_INLINE void add_term(linear_range *line, size_t state, double slope) {
    line->state[line->count] = state;
    line->slope[line->count++] = slope;
}

/* The variance of the robot's place along the ring. A map that turns with the robot's heading bends no ring,
 * so for a mapped beacon that part is left out. */
RCAL_INLINE double variance_along(const rcal_bank *bank, rcal_hypothesis h, size_t width, size_t place,
                                  double tx, double ty) {
    const double *x = h.covariance, *y = x + width;
    const double robot = tx * tx * x[0] + 2 * tx * ty * x[1] + ty * ty * y[1];
    if (!place)
        return robot;
    const double *bx = h.covariance + place * width, *by = bx + width;
    const double beacon = tx * tx * bx[place] + 2 * tx * ty * bx[place + 1] + ty * ty * by[place + 1];
    const double cross = tx * (tx * bx[0] + ty * bx[1]) + ty * (tx * by[0] + ty * by[1]);
    const double with_heading =
        tx * (x[RCAL_HEADING] - bx[RCAL_HEADING]) + ty * (y[RCAL_HEADING] - by[RCAL_HEADING]);
    const double heading = h.covariance[RCAL_HEADING * (width + 1)];
    return robot + beacon - 2 * cross -
           (bank->turns && heading > 0 ? with_heading * with_heading / heading : 0);
}

/* log(1 + distance) less its tangent at the pivot: what kappa and an offset cannot stand in for. */
RCAL_INLINE double bend_at(double distance, double pivot) {
    const double ratio = (1 + distance) / (1 + pivot);
    return rcal_log(ratio) - (ratio - 1);
}

RCAL_INLINE linear_range linearise(const rcal_bank *bank, rcal_hypothesis h, size_t width,
                                   const rcal_target *target, const rcal_setup *setup,
                                   const rcal_noise_sum *noise, const rcal_view *tag) {
    const rcal_calibration *calibration = &setup->calibration;
    const rcal_point point = rcal_hypothesis_point(bank, h, tag);
    const double dx = point.x - (target->place ? h.mean[target->place] : target->x);
    const double dy = point.y - (target->place ? h.mean[target->place + 1] : target->y);
    const double rise = target->site->rise, squared = dx * dx + dy * dy + rise * rise + 1e-30;
    const double direct = sqrt(squared), ux = dx / direct, uy = dy / direct;
    const double along = variance_along(bank, h, width, target->place, -uy, ux);
    const double distance = sqrt(squared + (along > 0 ? along : 0));
    double range, gain;
    rcal_range_mean_at(&calibration->mean, target->site->offset, 1, &distance, &range, &gain);
    linear_range line;
    line.count = 0;
    line.distance = distance;
    line.range = range;
    const double bulge = line.distance - direct;
    const double bob = calibration->motion.height_sd > 0 ? calibration->motion.height_sd * rise / direct : 0;
    line.variance = gain * gain * (2 * bulge * bulge + point.variance + bob * bob) + target->variance;
    add_term(&line, RCAL_X, gain * ux);
    add_term(&line, RCAL_Y, gain * uy);
    for (size_t k = 0; k < 2; k++)
        add_term(&line, RCAL_HEADING + k, gain * (ux * point.by_rates[0][k] + uy * point.by_rates[1][k]));
    if (width == RCAL_STATES)
        return line;
    if (target->kappa) {
        add_term(&line, target->kappa, line.distance - calibration->pivot_distance);
        add_term(&line, RCAL_TAG_STATE, 1);
    }
    if (target->kappa && calibration->mean.curve != 0)
        add_term(&line, RCAL_CURVE_STATE, bend_at(line.distance, calibration->pivot_distance));
    if (target->offset)
        add_term(&line, target->offset, 1);
    if (target->colour)
        add_term(&line, target->colour,
                 noise->colour_sd * rcal_noise_stretch(&calibration->noise, line.distance));
    for (size_t k = RCAL_STATES; k < line.count; k++)
        line.range += line.slope[k] * h.mean[line.state[k]];
    if (target->place) {
        add_term(&line, target->place, -gain * ux);
        add_term(&line, target->place + 1, -gain * uy);
    }
    return line;
}

/* The noise that no state explains, ready for a vector loop. */
typedef struct {
    size_t count;
    double weight[RCAL_MAX_NOISE_COMPONENTS], mean[RCAL_MAX_NOISE_COMPONENTS];
    double variance[RCAL_MAX_NOISE_COMPONENTS];
    double wild_density;
} fresh_noise;

/* With a state for the correlated part, that part leaves the noise. Without one the noise widens until the
 * range counts only for its share of news. */
static fresh_noise fresh_noise_of(const rcal_target *target, const rcal_reading *reading) {
    const rcal_noise_sum *sum = reading->noise;
    const double core = reading->setup->noise_sd * reading->setup->noise_sd;
    const double colour = sum->colour_sd * sum->colour_sd, white_share = fmax(1 - colour / core, 0.01);
    fresh_noise fresh = {.count = sum->count, .wild_density = reading->wild_share / reading->setup->reach};
    for (size_t k = 0; k < sum->count; k++) {
        const double variance = sum->components[k].variance;
        fresh.weight[k] = (1 - reading->wild_share) * sum->components[k].weight / sqrt(2 * RCAL_PI);
        fresh.mean[k] = sum->components[k].mean;
        fresh.variance[k] = target->colour ? fmax(variance - colour, white_share * variance)
                                           : variance + core * (1 / reading->observation->power - 1);
    }
    return fresh;
}

/* The likelihood of a residual, with minus the first and second derivatives of its logarithm. */
typedef struct {
    double likelihood, pull, curvature;
} evidence;

RCAL_INLINE evidence weigh(const fresh_noise *noise, double residual, double variance, double stretch) {
    double likelihood = noise->wild_density, pull = 0, bend = 0;
#pragma omp simd reduction(+ : likelihood, pull, bend)
    for (size_t k = 0; k < noise->count; k++) {
        const double precision = 1 / (variance + stretch * stretch * noise->variance[k]);
        const double miss = residual - stretch * noise->mean[k], score = miss * precision;
        const double exponent = -0.5 * miss * score;
        /* The floor is far below any wild density, and keeps the products clear of subnormal numbers. */
        const double density =
            noise->weight[k] * sqrt(precision) * rcal_exp(exponent < -200 ? -200 : exponent);
        likelihood += density;
        pull += density * score;
        bend += density * (precision - score * score);
    }
    pull /= likelihood;
    return (evidence){likelihood, pull, bend / likelihood + pull * pull};
}

/* Ranges can hardly tell the whole scene from the same scene turned: a map with its robot, or a robot far
 * from beacons that stand close together. A plain Kalman filter moves its mean and leaves that direction of
 * doubt behind, and so comes to believe that it knows the angle. This carries the direction along with the
 * mean, as an invariant filter does (Barrau and Bonnabel 2015). `scratch` holds the step, and has room for as
 * much again. */
RCAL_INLINE void carry_rotation(const rcal_bank *bank, rcal_hypothesis h, size_t size, size_t width,
                                const rcal_setup *setup, double *restrict scratch) {
    double *swing = scratch, *with_angle = scratch + size;
    const double x = h.mean[RCAL_X], y = h.mean[RCAL_Y], layout = 2 * setup->layout_radius;
    const bool by_heading = bank->turns && bank->map < size;
    if (!by_heading && x * x + y * y <= layout * layout)
        return;
    const double lever = x * x + y * y + h.covariance[0] + h.covariance[width + 1];
    const double angle[3] = {by_heading ? 0 : -y / lever, by_heading ? 0 : x / lever, by_heading};
    const double turn = angle[0] * swing[0] + angle[1] * swing[1] + angle[2] * swing[2];
    for (size_t j = 0; j < size; j++)
        with_angle[j] = angle[0] * h.covariance[j] + angle[1] * h.covariance[width + j] +
                        angle[2] * h.covariance[2 * width + j];
    const double variance = angle[0] * with_angle[0] + angle[1] * with_angle[1] + angle[2] * with_angle[2];
    for (size_t i = 0; i < size; i++)
        if (i < (bank->turns ? RCAL_HEADING : RCAL_STATES) || i >= bank->map) {
            const double dx = swing[i];
            swing[i] = -swing[i + 1];
            swing[++i] = dx;
        } else {
            swing[i] = 0;
        }
    for (size_t j = 0; j < size; j++)
        with_angle[j] += variance / 2 * swing[j];
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < size; j++)
            h.covariance[i * width + j] += swing[i] * with_angle[j] + with_angle[i] * swing[j];
        h.mean[i] += turn / 2 * swing[i];
    }
}

/* After absurd input a covariance can span more orders than a double holds. Keeping the range's variance to
 * the Cauchy-Schwarz bound stops the update from taking more of a state's variance than there is. */
RCAL_INLINE double range_variance(const linear_range *line, rcal_hypothesis h, size_t size, size_t width,
                                  double *restrict shared) {
    double variance = 0;
    for (size_t t = 0; t < line->count; t++)
        variance += line->slope[t] * shared[line->state[t]];
    variance = variance > 0 ? variance : 0;
    for (size_t i = 0; i < size; i++) {
        const double own = h.covariance[i * (width + 1)];
        if (own <= 0)
            shared[i] = 0;
        else if (shared[i] * shared[i] > own * variance)
            variance = shared[i] * shared[i] / own;
    }
    return variance;
}

RCAL_INLINE double update_all(rcal_bank *bank, size_t size, size_t width, const rcal_target *target,
                              const rcal_reading *reading, double *restrict shared) {
    const fresh_noise noise = fresh_noise_of(target, reading);
    const rcal_observation *observation = reading->observation;
    double wild = 0;
    for (size_t k = 0; k < bank->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(bank, k);
        const linear_range line =
            linearise(bank, h, width, target, reading->setup, reading->noise, &observation->tag);
        /* `shared` is each state's covariance with the mean range. */
        for (size_t j = 0; j < size; j++)
            shared[j] = 0;
        for (size_t t = 0; t < line.count; t++)
            for (size_t j = 0; j < size; j++)
                shared[j] += line.slope[t] * h.covariance[line.state[t] * width + j];
        const double variance = range_variance(&line, h, size, width, shared);
        const evidence found = weigh(&noise, observation->range - line.range, variance + line.variance,
                                     rcal_noise_stretch(&reading->setup->calibration.noise, line.distance));
        wild += *h.weight * noise.wild_density;
        *h.weight *= found.likelihood;
        for (size_t i = 0; i < size; i++) {
            double *restrict row = h.covariance + i * width;
            for (size_t j = 0; j < size; j++)
                row[j] -= found.curvature * (shared[i] * shared[j]);
        }
        for (size_t i = 0; i < size; i++)
            h.mean[i] += shared[i] *= found.pull;
        carry_rotation(bank, h, size, width, reading->setup, shared);
    }
    return wild;
}

RCAL_KERNEL static double update_kernel(rcal_bank *bank, const rcal_target *target,
                                        const rcal_reading *reading) {
    double shared[2 * RCAL_STATES];
    if (bank->width == RCAL_STATES)
        return update_all(bank, RCAL_STATES, RCAL_STATES, target, reading, shared);
    return update_all(bank, bank->size, bank->width, target, reading, reading->scratch);
}

double rcal_bank_update(rcal_bank *bank, const rcal_target *target, const rcal_reading *reading) {
    return bank->count == 0 ? 0 : update_kernel(bank, target, reading);
}

/* A policy asks about every beacon, so in a large bank the light hypotheses are sampled systematically:
 * one stands for its neighbours each time their weights add up to `quantum`. */
RCAL_INLINE size_t forecast_all(const rcal_bank *bank, size_t width, const rcal_target *target,
                                const rcal_setup *setup, const rcal_noise_sum *noise, const rcal_view *tag,
                                rcal_forecast *forecasts) {
    const double quantum = bank->count > MOST_FORECASTS ? rcal_bank_mass(bank) / MOST_FORECASTS : 0;
    double owed = quantum / 2;
    size_t count = 0;
    for (size_t k = 0; k < bank->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(bank, k);
        if (*h.weight < quantum) {
            owed += *h.weight;
            if (owed < quantum)
                continue;
            owed -= quantum;
        }
        const linear_range line = linearise(bank, h, width, target, setup, noise, tag);
        double variance = 0;
        for (size_t s = 0; s < line.count; s++)
            for (size_t t = 0; t < line.count; t++)
                variance +=
                    line.slope[s] * line.slope[t] * h.covariance[line.state[s] * width + line.state[t]];
        forecasts[count++] =
            (rcal_forecast){fmax(*h.weight, quantum), line.range, fmax(variance, 0) + line.variance};
    }
    return count;
}

size_t rcal_bank_forecast(const rcal_bank *bank, const rcal_target *target, const rcal_setup *setup,
                          const rcal_noise_sum *noise, const rcal_view *tag, rcal_forecast *forecasts) {
    if (bank->width == RCAL_STATES)
        return forecast_all(bank, RCAL_STATES, target, setup, noise, tag, forecasts);
    return forecast_all(bank, bank->width, target, setup, noise, tag, forecasts);
}

void rcal_bank_relax(rcal_bank *bank, size_t state, double kept, double variance) {
    for (size_t k = 0; k < bank->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(bank, k);
        double *row = h.covariance + state * bank->width;
        const double own = row[state];
        for (size_t j = 0; j < bank->size; j++)
            h.covariance[j * bank->width + state] = row[j] *= kept;
        row[state] = variance + kept * kept * (own - variance);
        h.mean[state] *= kept;
    }
}
