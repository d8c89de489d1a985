/* Internal: a measurement as a linear function of one hypothesis's states, by the sensor's own Jacobians. The
 * sphere's curvature enters to second order (Athans, Wishner and Bertolini 1968). All is inline,
 * for kernels. */
#pragma once

#include "filter/mixture/update.h"

/* Each path's parameters and multipath, what all paths share, and a mapped beacon's x and y. */
enum { RCAL_MOST_LINEAR_TERMS = RCAL_MOST_PATHS * (RCAL_PATH_END - RCAL_KAPPA + 1) + 3 };

/* The mean of a measurement as a linear function of the states, about one hypothesis. */
typedef struct {
    double by_motion[RCAL_MOST_MOTION_STATES];
    size_t count, state[RCAL_MOST_LINEAR_TERMS]; /* the other states that it depends on */
    double slope[RCAL_MOST_LINEAR_TERMS];
    double value, distance[RCAL_MOST_PATHS];
    double stretch;  /* of the noise at that distance */
    double bulge;    /* m^2; the squares of what each sphere's curvature adds to the value */
    double variance; /* that the linear function leaves out */
} rcal_linear_model;

RCAL_INLINE void add_term(rcal_linear_model *line, size_t state, double slope) {
    line->state[line->count] = state;
    line->slope[line->count++] = slope;
}

/* The variance of the robot's position across a unit vector. */
RCAL_INLINE double variance_across(const rcal_bank *bank, rcal_hypothesis h, const double u[3]) {
    double across = 0;
    for (size_t i = 0; i < bank->model->axes; i++) {
        across += h.covariance[i * (bank->width + 1)];
        for (size_t j = 0; j < bank->model->axes; j++)
            across -= u[i] * u[j] * h.covariance[i * bank->width + j];
    }
    return across;
}

/* What a mapped beacon adds to that. A map that turns with the robot's heading bends no ring, so that part is
 * left out. */
RCAL_INLINE double map_variance_across(const rcal_bank *bank, rcal_hypothesis h, size_t place,
                                       const double u[3]) {
    const size_t heading = bank->model->heading;
    const double tx = -u[1], ty = u[0], *x = h.covariance, *y = x + bank->width;
    const double *bx = h.covariance + place * bank->width, *by = bx + bank->width;
    const double beacon = tx * tx * bx[place] + 2 * tx * ty * bx[place + 1] + ty * ty * by[place + 1];
    const double cross = tx * (tx * bx[0] + ty * bx[1]) + ty * (tx * by[0] + ty * by[1]);
    const double with_heading = tx * (x[heading] - bx[heading]) + ty * (y[heading] - by[heading]);
    const double turning = h.covariance[heading * (bank->width + 1)];
    return beacon - 2 * cross - (heading && turning > 0 ? with_heading * with_heading / turning : 0);
}

RCAL_INLINE size_t rcal_error_state_of(const rcal_error_states *errors, const rcal_observation *observation,
                                       const rcal_observed_path *path) {
    return errors->first + (errors->each == RCAL_EACH_BEACON ? path->beacon
                            : errors->each == RCAL_EACH_TAG  ? observation->tag
                                                             : 0);
}

/* The errors of kappa and the curve leave the mean at the pivot distance as it is, and the curve's
 * its slope. */
typedef struct {
    double distance, curve_slope, curve_intercept;
} pivot;

RCAL_INLINE pivot pivot_of(const rcal_reading *reading) {
    const double distance = reading->setup->calibration.pivot_distance;
    if (reading->setup->largest_sd[RCAL_CURVE] == 0)
        return (pivot){distance, 0, 0};
    return (pivot){distance, 1 / (1 + distance), rcal_log(1 + distance) - distance / (1 + distance)};
}

/* Predicts a path with its parameters as the hypothesis has learnt them. Returns the range. */
RCAL_INLINE double predict_learnt(rcal_hypothesis h, const rcal_reading *reading,
                                  const rcal_observed_path *path, const rcal_body *body, rcal_prediction *out,
                                  rcal_linear_model *line) {
    const rcal_error_layout *layout = reading->layout;
    const double *nominal = path->path->value, *sd = path->path->sd;
    const pivot turn = pivot_of(reading);
    double value[RCAL_PATH_END];
    memcpy(value, nominal, sizeof value);
    for (const rcal_error_states *errors = layout->errors; errors < layout->errors + layout->count; errors++)
        if (errors->first)
            value[errors->id] +=
                sd[errors->id] * h.mean[rcal_error_state_of(errors, reading->observation, path)];
    const double curve = value[RCAL_CURVE] - nominal[RCAL_CURVE];
    value[RCAL_BETA] -=
        (value[RCAL_KAPPA] - nominal[RCAL_KAPPA]) * turn.distance + curve * turn.curve_intercept;
    value[RCAL_KAPPA] -= curve * turn.curve_slope;
    rcal_path_predict(value, reading->setup->terms, body, out);
    out->by[RCAL_CURVE] -= turn.curve_intercept + turn.curve_slope * out->distance;
    out->by[RCAL_KAPPA] -= turn.distance;
    for (const rcal_error_states *errors = layout->errors; errors < layout->errors + layout->count;
         errors++) {
        const double slope = path->sign * sd[errors->id] * out->by[errors->id];
        if (errors->first)
            add_term(line, rcal_error_state_of(errors, reading->observation, path), slope);
        else
            line->variance += slope * slope;
    }
    /* Over a learnt lag the robot is taken to keep its speed, as it is past the last step. */
    const double lag = value[RCAL_TIME_OFFSET] - nominal[RCAL_TIME_OFFSET],
                 bend = reading->setup->acceleration * lag;
    line->variance += bend * bend * fabs(lag) / 3;
    return out->range + lag * out->by[RCAL_TIME_OFFSET];
}

/* Relative to the beacon, when that is unsurveyed. With no heading, a bias by bearing fades as the course
 * says less. */
RCAL_INLINE rcal_body body_of(const rcal_bank *bank, rcal_hypothesis h, const rcal_reading *reading,
                              const rcal_transition *at) {
    const unsigned terms = reading->setup->terms;
    const double *rates = reading->observation->rates;
    const size_t v = bank->model->velocity, diagonal = bank->width + 1;
    rcal_direction facing = {1, 0};
    if (bank->model->heading && (terms & (RCAL_TERM_LEVER | RCAL_TERM_BEARING)))
        facing = rcal_direction_of(at->heading);
    else if (terms & RCAL_TERM_BEARING)
        facing = rcal_setup_facing(reading->setup, h.mean + v,
                                   h.covariance[v * diagonal] + h.covariance[(v + 1) * diagonal]);
    rcal_body body =
        rcal_level_body(at->position[RCAL_X] - (reading->place ? h.mean[reading->place] : reading->x),
                        at->position[RCAL_Y] - (reading->place ? h.mean[reading->place + 1] : reading->y),
                        at->position[RCAL_Z], facing.c, facing.s);
    body.velocity[RCAL_X] = facing.c * rates[0] - facing.s * rates[1];
    body.velocity[RCAL_Y] = facing.s * rates[0] + facing.c * rates[1];
    body.turn_rate = rates[2];
    return body;
}

/* What the motion adds that has no state: its own noise, a lever arm that swings with an unsure heading, and
 * in the plane the bobbing of the tag. */
RCAL_INLINE double motion_variance(const rcal_bank *bank, rcal_hypothesis h, const rcal_reading *reading,
                                   const double by_position[3]) {
    const double *value = reading->observation->paths[0].path->value;
    const double height_sd = reading->setup->calibration.motion.height_sd;
    const double bob = bank->model->axes == 2 && height_sd > 0 ? height_sd * by_position[RCAL_Z] : 0;
    const double arm = value[RCAL_LEVER_X] * value[RCAL_LEVER_X] + value[RCAL_LEVER_Y] * value[RCAL_LEVER_Y];
    const double turning = h.covariance[bank->model->heading * (bank->width + 1)];
    const double swing = turning < 1 ? turning * turning / 2 : 0.5;
    return (by_position[0] * by_position[0] + by_position[1] * by_position[1]) *
               (reading->observation->motion_variance + arm * swing) +
           bob * bob;
}

/* Of any noise beyond the calibration's, two thirds are taken to last. */
RCAL_INLINE void add_multipath(rcal_hypothesis h, const rcal_reading *reading, rcal_linear_model *line) {
    const size_t first = reading->layout->multipath;
    const double variance = reading->noise->path_variance * line->stretch * line->stretch;
    const double lasting = first ? 2 * h.extras->noise / 3 : 0;
    const rcal_correlation *correlation = &reading->setup->calibration.correlation;
    const size_t common = rcal_is_distance(reading->observation->kind) ? reading->layout->common : 0;
    const double shared = common ? correlation->share * correlation->common : 0;
    const double sd = sqrt(variance * (correlation->share - shared + lasting));
    if (common) {
        add_term(line, common, sqrt(variance * shared));
        line->value += sqrt(variance * shared) * h.mean[common];
    }
    for (size_t k = 0; k < reading->observation->count; k++) {
        const rcal_observed_path *path = &reading->observation->paths[k];
        line->variance += variance * (h.extras->noise - lasting);
        if (first) {
            add_term(line, first + path->link, path->sign * sd);
            line->value += path->sign * sd * h.mean[first + path->link];
        }
    }
}

RCAL_INLINE void rcal_linearise(const rcal_bank *bank, rcal_hypothesis h, const rcal_reading *reading,
                                bool learns, rcal_linear_model *line) {
    const rcal_observation *observation = reading->observation;
    rcal_transition at;
    rcal_motion_locate(bank->model, bank->motion, h.mean, &observation->motion, &at);
    const rcal_body body = body_of(bank, h, reading, &at);
    double by_position[3] = {0}, by_heading = 0, distance = 0;
    line->count = 0;
    line->value = line->bulge = 0;
    line->variance = reading->variance;
    for (size_t k = 0; k < observation->count; k++) {
        const rcal_observed_path *path = &observation->paths[k];
        rcal_prediction p;
        if (!learns)
            rcal_path_predict(path->path->value, reading->setup->terms, &body, &p);
        const double range = learns ? predict_learnt(h, reading, path, &body, &p, line) : p.range;
        const double per_gain = 1 / p.gain;
        const double u[3] = {p.by_position[0] * per_gain, p.by_position[1] * per_gain,
                             p.by_position[2] * per_gain};
        const double across = variance_across(bank, h, u) +
                              (reading->place ? map_variance_across(bank, h, reading->place, u) : 0);
        const double bulge =
            p.gain * (sqrt(p.distance * p.distance + (across > 0 ? across : 0)) - p.distance);
        line->value += path->sign * (range + bulge);
        line->bulge += bulge * bulge;
        distance += line->distance[k] = p.distance;
        by_heading += path->sign * p.by_heading;
        for (size_t i = 0; i < 3; i++)
            by_position[i] += path->sign * p.by_position[i];
    }
    line->stretch = rcal_noise_stretch(&reading->setup->calibration.noise,
                                       observation->count > 1 ? distance / 2 : distance);
    line->variance += 2 * line->bulge + motion_variance(bank, h, reading, by_position);
    for (size_t i = 0; i < bank->motion; i++)
        line->by_motion[i] = i < bank->model->axes       ? by_position[i]
                             : i == bank->model->heading ? by_heading
                                                         : 0;
#pragma GCC unroll 12
    for (size_t k = 0; k < at.count; k++)
        line->by_motion[at.slopes[k].from] +=
            at.slopes[k].slope *
            (at.slopes[k].to < bank->model->axes ? by_position[at.slopes[k].to] : by_heading);
    for (size_t i = 0; reading->place && i < 2; i++)
        add_term(line, reading->place + i, -by_position[i]);
    if (learns)
        add_multipath(h, reading, line);
}

/* Sets `shared` to each state's covariance with the linear function, and returns that function's variance. */
RCAL_INLINE double rcal_linear_project(const rcal_bank *bank, rcal_hypothesis h,
                                       const rcal_linear_model *line, double *restrict shared) {
    for (size_t j = 0; j < bank->size; j += 4) {
        rcal_quad first = {0}, second = {0};
        for (size_t i = 0; i < bank->motion; i++)
            first += line->by_motion[i] * *(const rcal_quad *)(h.covariance + i * bank->width + j);
        for (size_t t = 0; t < line->count; t++)
            second += line->slope[t] * *(const rcal_quad *)(h.covariance + line->state[t] * bank->width + j);
        *(rcal_quad *)(shared + j) = first + second;
    }
    double variance = 0;
    for (size_t i = 0; i < bank->motion; i++)
        variance += line->by_motion[i] * shared[i];
    for (size_t t = 0; t < line->count; t++)
        variance += line->slope[t] * shared[line->state[t]];
    return variance > 0 ? variance : 0;
}
