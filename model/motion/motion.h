/* The one model of motion. Over t seconds in which the odometry sums to a step (forward, left) and a turn,
 *
 *     position += R(heading) step (1 + scale error) + velocity t
 *     heading  += turn (1 + gain error) + rate t
 *
 * and the velocity and the rate take random walks. A robot has the states that its sensors can show:
 *
 *     odometry       position, heading, rate | errors, velocity
 *     several tags   position, velocity, heading, rate
 *     one tag        position, velocity
 *
 * With odometry the rate is the gyro's bias, and the velocity a current or a climb.
 * Positions and velocities have two axes or three. The states before the bar are the core, which is enough to
 * search for a robot with. */
#pragma once

#include "model/numeric/circle.h"

#include <math.h>
#include <stdbool.h>

enum { RCAL_X, RCAL_Y, RCAL_Z, RCAL_MOST_CORE_STATES = 8, RCAL_MOST_MOTION_STATES = 10 };

enum { RCAL_SCALE_ERROR, RCAL_GAIN_ERROR, RCAL_ODOMETRY_ERRORS };

typedef struct {
    size_t axes;
    size_t velocity, heading, errors; /* where each begins, or 0; the rate follows the heading */
    size_t core, size;
    double velocity_sd[3];  /* m/s, before any measurement */
    double acceleration[3]; /* m/s per root second */
    double rate, rate_sd;   /* rad/s, before any measurement */
    double rate_walk;       /* rad/s per root second */
    double rate_decay;      /* 1/s */
    double climb_decay;     /* 1/s; a floor and a ceiling end every climb */
    double error_sd[RCAL_ODOMETRY_ERRORS];
} rcal_motion_model;

static inline bool rcal_motion_has_odometry(const rcal_motion_model *model) {
    return model->errors != 0;
}

/* Numbers the states, and leaves the noise at 0. */
RCAL_INLINE rcal_motion_model rcal_motion_states(size_t axes, bool odometry, bool several_tags) {
    if (odometry)
        return (rcal_motion_model){.axes = axes,
                                   .heading = axes,
                                   .errors = axes + 2,
                                   .velocity = axes + 2 + RCAL_ODOMETRY_ERRORS,
                                   .core = axes + 2,
                                   .size = 2 * axes + 2 + RCAL_ODOMETRY_ERRORS};
    const size_t size = 2 * axes + (several_tags ? 2 : 0);
    return (rcal_motion_model){
        .axes = axes, .velocity = axes, .heading = several_tags ? 2 * axes : 0, .core = size, .size = size};
}

/* The odometry steps of a second or so, composed into one, in the body frame at their start. With rate b and
 * noise e ~ Normal(0, covariance), the step is (forward + b forward_by_bias + e[0], left + b left_by_bias +
 * e[1]) and the turn gains e[2]. Without odometry only the duration is set. It is negative for a
 * look back. */
typedef struct {
    double duration;
    double forward, left, turn;
    double forward_by_bias, left_by_bias;
    double covariance[3][3];
} rcal_motion;

/* Where a motion takes a state. Each slope says that one state gains so much of another. */
typedef struct {
    double position[3], heading;
    rcal_direction facing; /* before the motion */
    double step[2];        /* in the world */
    size_t count;
    struct {
        size_t to, from;
        double slope;
    } slopes[12];
} rcal_transition;

RCAL_INLINE void rcal_transition_add(rcal_transition *out, size_t to, size_t from, double slope) {
    out->slopes[out->count].to = to;
    out->slopes[out->count].from = from;
    out->slopes[out->count++].slope = slope;
}

/* `state` holds the first `states` of the model's: its core, or all. The position's slopes come first. */
RCAL_INLINE void rcal_motion_locate(const rcal_motion_model *model, size_t states, const double *state,
                                    const rcal_motion *motion, rcal_transition *out) {
    const size_t heading = model->heading, rate = heading + 1, errors = model->errors;
    const bool has_errors = errors && errors < states;
    out->count = 0;
    out->position[RCAL_X] = out->position[RCAL_Y] = out->position[RCAL_Z] = 0;
    out->heading = out->step[0] = out->step[1] = 0;
    out->facing = heading ? rcal_direction_of(state[heading]) : (rcal_direction){1, 0};
    for (size_t axis = 0; axis < model->axes; axis++) {
        out->position[axis] = state[axis];
        if (model->velocity < states) {
            out->position[axis] += motion->duration * state[model->velocity + axis];
            rcal_transition_add(out, axis, model->velocity + axis, motion->duration);
        }
    }
    if (errors) {
        const double c = out->facing.c, s = out->facing.s;
        const double scale = has_errors ? 1 + state[errors + RCAL_SCALE_ERROR] : 1;
        const double forward = motion->forward + state[rate] * motion->forward_by_bias;
        const double left = motion->left + state[rate] * motion->left_by_bias;
        const double dx = c * forward - s * left, dy = s * forward + c * left;
        out->position[RCAL_X] += out->step[0] = scale * dx;
        out->position[RCAL_Y] += out->step[1] = scale * dy;
        rcal_transition_add(out, RCAL_X, heading, -out->step[1]);
        rcal_transition_add(out, RCAL_Y, heading, out->step[0]);
        rcal_transition_add(out, RCAL_X, rate,
                            scale * (c * motion->forward_by_bias - s * motion->left_by_bias));
        rcal_transition_add(out, RCAL_Y, rate,
                            scale * (s * motion->forward_by_bias + c * motion->left_by_bias));
        if (has_errors) {
            rcal_transition_add(out, RCAL_X, errors + RCAL_SCALE_ERROR, dx);
            rcal_transition_add(out, RCAL_Y, errors + RCAL_SCALE_ERROR, dy);
            rcal_transition_add(out, heading, errors + RCAL_GAIN_ERROR, motion->turn);
            out->heading = motion->turn * state[errors + RCAL_GAIN_ERROR];
        }
    }
    if (heading) {
        const double span = motion->duration / (1 + model->rate_decay * fabs(motion->duration));
        out->heading += state[heading] + motion->turn + state[rate] * span;
        rcal_transition_add(out, heading, rate, span);
    }
}

/* A Gaussian whose first `states` are the model's. It has `size` in all, and rows `width` apart. */
typedef struct {
    double *mean, *covariance;
    size_t states, size, width;
} rcal_gaussian;

RCAL_INLINE void rcal_gaussian_add(rcal_gaussian g, size_t i, size_t j, double covariance) {
    g.covariance[j * g.width + i] = g.covariance[i * g.width + j] += covariance;
}

/* P becomes F P F'. Only the rows and columns of the model's states change. */
RCAL_INLINE void rcal_gaussian_shear(rcal_gaussian g, const rcal_transition *moved) {
#pragma GCC unroll 12
    for (size_t k = 0; k < moved->count; k++) {
        double *restrict to = g.covariance + moved->slopes[k].to * g.width;
        const double *restrict from = g.covariance + moved->slopes[k].from * g.width;
        for (size_t j = 0; j < g.size; j++)
            to[j] += moved->slopes[k].slope * from[j];
    }
#pragma GCC unroll 12
    for (size_t k = 0; k < moved->count; k++)
        for (size_t i = 0; i < g.states; i++)
            g.covariance[i * g.width + moved->slopes[k].to] +=
                moved->slopes[k].slope * g.covariance[i * g.width + moved->slopes[k].from];
    const size_t last_changed = moved->count ? moved->slopes[moved->count - 1].to : 0;
    for (size_t i = 0; i <= last_changed; i++)
        for (size_t j = i + 1; j < g.size; j++)
            g.covariance[j * g.width + i] = g.covariance[i * g.width + j];
}

/* Lets states keep only so much of themselves, and makes up `variance` in the long
 * run (Ornstein-Uhlenbeck). */
RCAL_INLINE void rcal_gaussian_relax(rcal_gaussian g, size_t first, size_t count, double kept,
                                     double variance) {
    for (size_t i = 0; i < g.size; i++)
        for (size_t j = first; j < first + count; j++)
            g.covariance[i * g.width + j] *= kept;
    for (size_t i = first; i < first + count; i++) {
        double *row = g.covariance + i * g.width;
        for (size_t j = 0; j < g.size; j++)
            row[j] *= kept;
        row[i] += (1 - kept * kept) * variance;
        g.mean[i] *= kept;
    }
}

RCAL_INLINE void rcal_motion_add_step_noise(const rcal_motion_model *model, rcal_gaussian g,
                                            const rcal_motion *motion, const rcal_transition *moved,
                                            double heading_variance, double agility) {
    const double c = moved->facing.c, s = moved->facing.s;
    double q[3][3];
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            q[i][j] = agility * motion->covariance[i][j];
    const double dx = moved->step[0], dy = moved->step[1];
    /* An unsure heading bends the step into an arc, whose depth the tangent misses. */
    const double arc = heading_variance * heading_variance < 2 ? heading_variance * heading_variance / 2 : 1;
    rcal_gaussian_add(g, RCAL_X, RCAL_X,
                      c * c * q[0][0] - 2 * c * s * q[0][1] + s * s * q[1][1] + arc * dx * dx);
    rcal_gaussian_add(g, RCAL_Y, RCAL_Y,
                      s * s * q[0][0] + 2 * c * s * q[0][1] + c * c * q[1][1] + arc * dy * dy);
    rcal_gaussian_add(g, RCAL_X, RCAL_Y,
                      c * s * (q[0][0] - q[1][1]) + (c * c - s * s) * q[0][1] + arc * dx * dy);
    rcal_gaussian_add(g, RCAL_X, model->heading, c * q[0][2] - s * q[1][2]);
    rcal_gaussian_add(g, RCAL_Y, model->heading, s * q[0][2] + c * q[1][2]);
    rcal_gaussian_add(g, model->heading, model->heading, q[2][2]);
}

/* The noise of a value whose rate of change takes a random walk of this variance over t. */
RCAL_INLINE void rcal_motion_add_walk(rcal_gaussian g, size_t value, size_t rate, double variance, double t) {
    rcal_gaussian_add(g, value, value, variance * t * t / 3);
    rcal_gaussian_add(g, value, rate, variance * t / 2);
    rcal_gaussian_add(g, rate, rate, variance);
}

/* The prediction of an extended Kalman filter. `agility` multiplies the variances of the acceleration and of
 * the steps, and the time that a climb lasts. */
RCAL_INLINE void rcal_motion_predict(const rcal_motion_model *model, rcal_gaussian g,
                                     const rcal_motion *motion, double agility) {
    /* With no state for it, a velocity is a noise that lasts about as long as a search (s). */
    const double velocity_memory = 2, t = motion->duration;
    const size_t heading = model->heading;
    const double heading_variance = g.covariance[heading * (g.width + 1)];
    rcal_transition moved;
    rcal_motion_locate(model, g.states, g.mean, motion, &moved);
    rcal_gaussian_shear(g, &moved);
    for (size_t axis = 0; axis < model->axes; axis++) {
        const double walk = model->acceleration[axis], sd = model->velocity_sd[axis];
        g.mean[axis] = moved.position[axis];
        if (model->velocity < g.states && axis == RCAL_Z)
            rcal_gaussian_relax(g, model->velocity + axis, 1,
                                1 / (1 + model->climb_decay / agility * fabs(t)), 0);
        if (model->velocity < g.states)
            rcal_motion_add_walk(g, axis, model->velocity + axis, agility * walk * walk * fabs(t), t);
        else
            rcal_gaussian_add(g, axis, axis, sd * sd * velocity_memory * fabs(t));
    }
    if (!heading)
        return;
    g.mean[heading] = rcal_principal_angle(moved.heading);
    if (model->rate_decay > 0) {
        const double faded = model->rate_decay * fabs(t), variance = model->rate_sd * model->rate_sd;
        rcal_gaussian_relax(g, heading + 1, 1, 1 / (1 + faded), variance);
        rcal_gaussian_add(g, heading, heading, 2 * variance * t * t * faded / (3 + faded * faded));
    } else {
        rcal_gaussian_add(g, heading + 1, heading + 1, model->rate_walk * model->rate_walk * fabs(t));
    }
    if (model->errors)
        rcal_motion_add_step_noise(model, g, motion, &moved, heading_variance, agility);
}
