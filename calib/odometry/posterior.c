/* Windows of like length fix sig0^2 + sig1^2 |u| and little else. That ridge is an arc, which logarithms
 * would bend into a corner where trajectories diverge. So the sampler sees the two in polar form: the log of
 * the radius, and the logit of the angle. */
#include "calib/odometry/posterior.h"

#include <math.h>
#include <stdio.h>

enum { LOG_RADIUS = RCAL_SIG0, ANGLE_LOGIT = RCAL_SIG1 };

/* Returns the angle's share of a right angle. */
static double constrain(const rcal_odometry_posterior *posterior, const double *position, double *value) {
    const double radius = exp(position[LOG_RADIUS]), share = 1 / (1 + exp(-position[ANGLE_LOGIT]));
    value[RCAL_S] = position[RCAL_S];
    value[RCAL_ALPHA] = position[RCAL_ALPHA];
    value[RCAL_SIG0] = radius * cos(share * RCAL_PI / 2);
    value[RCAL_SIG1] = radius * sin(share * RCAL_PI / 2) / posterior->root_length;
    return share;
}

static double evaluate(const void *context, const double *position, double *gradient) {
    const rcal_odometry_posterior *posterior = context;
    double value[RCAL_ODOMETRY_PARAMETERS];
    const double share = constrain(posterior, position, value);
    double total = rcal_odometry_log_likelihood(&posterior->sums, value, gradient);
    for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++) {
        double derivative;
        total += rcal_prior_log_density(&posterior->prior[p], value[p], &derivative);
        gradient[p] += derivative;
    }
    const double d_sig0 = gradient[RCAL_SIG0], d_sig1 = gradient[RCAL_SIG1], root = posterior->root_length;
    const double d_angle = d_sig1 * value[RCAL_SIG0] / root - d_sig0 * value[RCAL_SIG1] * root;
    gradient[LOG_RADIUS] = d_sig0 * value[RCAL_SIG0] + d_sig1 * value[RCAL_SIG1] + 2;
    gradient[ANGLE_LOGIT] = d_angle * (RCAL_PI / 2) * share * (1 - share) + 1 - 2 * share;
    return total + 2 * position[LOG_RADIUS] + log(share * (1 - share));
}

void rcal_odometry_posterior_init(rcal_odometry_posterior *posterior, const rcal_odometry_window *windows,
                                  size_t count, const rcal_priors *priors) {
    for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++)
        posterior->prior[p] = rcal_priors_get(priors, rcal_odometry_parameter_name(p));

    /* Least squares give the start. One imagined metre, exact but for a millimetre, keeps it finite. */
    double length = 1, along = 1, across = 0, ahead = 5e-7, aside = 5e-7;
    for (size_t i = 0; i < count; i++) {
        length += windows[i].length;
        along += windows[i].along;
        across += windows[i].across;
    }
    for (size_t i = 0; i < count; i++) {
        ahead += pow(windows[i].along - along / length * windows[i].length, 2);
        aside += pow(windows[i].across - across / length * windows[i].length, 2);
    }
    /* Narrow errors across the path say nothing of s, and pooling them would make it too sure. The log of the
     * ratio has an sd of 2 over the root of the count. */
    const double grip = log(ahead / aside) * sqrt((double)count) > 3 * 2 ? sqrt(ahead / aside) : 1;
    const double squares = ahead + grip * grip * aside;
    rcal_odometry_summarise(windows, count, grip, &posterior->sums);
    posterior->root_length = sqrt(length / ((double)count + 1));
    posterior->initial[RCAL_S] = hypot(along, across) / length;
    posterior->initial[RCAL_ALPHA] = atan2(across, along);
    posterior->initial[LOG_RADIUS] = log(squares / (2 * (double)count + 1)) / 2;
    posterior->initial[ANGLE_LOGIT] = 0;
}

rcal_density rcal_odometry_density(const rcal_odometry_posterior *posterior) {
    return (rcal_density){.dimension = RCAL_ODOMETRY_PARAMETERS, .evaluate = evaluate, .context = posterior};
}

rcal_status rcal_odometry_sample(const rcal_odometry_posterior *posterior, const rcal_sample_options *options,
                                 rcal_sample_result *result, rcal_error *error) {
    const rcal_density density = rcal_odometry_density(posterior);
    rcal_sample_options own = *options;
    own.initial = posterior->initial;
    own.scales = NULL;
    own.mode = NULL;
    if (own.target_acceptance == 0)
        own.target_acceptance = rcal_sample_defaults().target_acceptance;
    RCAL_TRY(rcal_sample(&density, &own, result, error));

    double *column[RCAL_ODOMETRY_PARAMETERS];
    for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++) {
        column[p] = rcal_draws_column(&result->draws, p);
        snprintf(result->draws.names[p], RCAL_NAME_SIZE, "%s", rcal_odometry_parameter_name(p));
    }
    for (size_t i = 0; i < result->draws.chains * result->draws.length; i++) {
        double position[RCAL_ODOMETRY_PARAMETERS], value[RCAL_ODOMETRY_PARAMETERS];
        for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++)
            position[p] = column[p][i];
        constrain(posterior, position, value);
        for (int p = 0; p < RCAL_ODOMETRY_PARAMETERS; p++)
            column[p][i] = value[p];
    }
    return RCAL_OK;
}

rcal_status rcal_odometry_posterior_mode(const rcal_odometry_posterior *posterior, double *value, double *sd,
                                         rcal_error *error) {
    enum { N = RCAL_ODOMETRY_PARAMETERS };
    const rcal_density density = rcal_odometry_density(posterior);
    const double step = 1e-7;
    RCAL_AUTO(rcal_mode) mode = {0};
    RCAL_TRY(rcal_mode_find(&density, posterior->initial, NULL, &mode, error));
    double moved[N][N];
    constrain(posterior, mode.position, value);
    for (int k = 0; k < N; k++) {
        mode.position[k] += step;
        constrain(posterior, mode.position, moved[k]);
        mode.position[k] -= step;
    }
    for (int p = 0; p < N; p++) {
        double variance = 0;
        for (int k = 0; k < N * N; k++)
            variance += (moved[k / N][p] - value[p]) * mode.covariance[k] * (moved[k % N][p] - value[p]);
        sd[p] = sqrt(variance) / step;
    }
    return RCAL_OK;
}
