#include "filter/odometer_private.h"

#include <math.h>

/* While the odometry is silent: how long a speed persists (s), and how the heading wanders (rad / root s). */
static const double coasting_memory = 2, coasting_heading_noise = 0.2;

/* rad/s; steps that are stamped closer than this allows came in a burst. */
static const double fastest_turn = 5;

static double square(double x) {
    return x * x;
}

static const rcal_past_step *step_back(const rcal_odometer *odometer, size_t age) {
    return &odometer->history[(odometer->step_count - 1 - age) % RCAL_STEP_HISTORY];
}

static size_t steps_held(const rcal_odometer *odometer) {
    return odometer->step_count < RCAL_STEP_HISTORY ? odometer->step_count : RCAL_STEP_HISTORY;
}

/* How long after the latest step the next is overdue. */
static double patience(const rcal_odometer *odometer) {
    return odometer->step_count == 0 ? 1 : fmax(1, 3 * step_back(odometer, 0)->duration);
}

static double slip_angle(const rcal_setup *setup) {
    return isnan(setup->calibration.odometry.alpha) ? 0 : setup->calibration.odometry.alpha;
}

/* The calibration gives sig0 for a second of travel, so a robot at rest has none of it. */
static double step_variance(const rcal_setup *setup, const rcal_past_step *step) {
    const double sig0 = setup->calibration.odometry.sig0, length = fabs(step->distance);
    const double moving_time = fmin(step->duration, length / (0.1 * setup->speed_sd));
    return square(setup->position_noise) * length +
           (isnan(sig0) ? 0 : square(setup->options.inflation * sig0) * moving_time);
}

/* The robot travels along the chord, at the heading of the step's middle. */
static void compose(rcal_motion *motion, const rcal_setup *setup, const rcal_past_step *step,
                    double variance) {
    const double course = motion->turn + step->turn / 2 + slip_angle(setup);
    const double dx = step->distance * cos(course), dy = step->distance * sin(course);
    const double turn_variance = square(setup->heading_noise) * step->duration +
                                 square(setup->turning_noise * step->turn) /
                                     fmax(step->duration, fabs(step->turn) / fastest_turn + 1e-9);
    /* An error in the heading so far swings this step; its own error swings half of it. */
    const double swing[2] = {-dy, dx};
    double(*c)[3] = motion->covariance;
    for (int i = 0; i < 2; i++) {
        for (int j = 0; j < 2; j++)
            c[i][j] +=
                swing[i] * c[2][j] + swing[j] * c[2][i] + swing[i] * swing[j] * (c[2][2] + turn_variance / 3);
        c[i][i] += variance;
    }
    for (int i = 0; i < 2; i++)
        c[i][2] = c[2][i] += swing[i] * (c[2][2] + turn_variance / 2);
    c[2][2] += turn_variance;
    motion->forward += dx;
    motion->left += dy;
    motion->forward_by_bias -= dy * (motion->duration + step->duration / 2);
    motion->left_by_bias += dx * (motion->duration + step->duration / 2);
    motion->turn += step->turn;
    motion->duration += step->duration;
}

void rcal_odometer_step(rcal_odometer *odometer, const rcal_setup *setup, double time, double distance,
                        double dheading) {
    const rcal_odometry_calibration *calibration = &setup->calibration.odometry;
    rcal_past_step step = {.duration = fmax(0, time - odometer->time),
                           .distance = distance * (isnan(calibration->s) ? 1 : calibration->s),
                           .turn = dheading * (isnan(calibration->turn_gain) ? 1 : calibration->turn_gain)};
    /* Ranges have followed the robot through a silence, so this step may tell of travel already counted. */
    const double repeated = odometer->coasted > odometer->time ? square(step.distance) : 0;
    compose(&odometer->pending, setup, &step, step_variance(setup, &step) + repeated);
    /* Nothing says when the first step began, so it gives no speed. */
    if (odometer->step_count == 0)
        step.distance = step.turn = 0;
    odometer->history[odometer->step_count++ % RCAL_STEP_HISTORY] = step;
    odometer->time = odometer->coasted = time;
}

static double silence_before(const rcal_odometer *odometer, double time) {
    return fmax(0, time - fmax(odometer->coasted, odometer->time + patience(odometer)));
}

static double coasting_variance(const rcal_setup *setup, double seconds) {
    return square(setup->speed_sd) * coasting_memory * seconds;
}

void rcal_odometer_coast(rcal_odometer *odometer, const rcal_setup *setup, double time) {
    const double silence = silence_before(odometer, time);
    if (silence == 0)
        return;
    odometer->pending.covariance[0][0] += coasting_variance(setup, silence);
    odometer->pending.covariance[1][1] += coasting_variance(setup, silence);
    odometer->pending.covariance[2][2] += square(coasting_heading_noise) * silence;
    odometer->coasted = time;
}

void rcal_view_shift(rcal_view *view, double forward, double left) {
    const double c = cos(view->turn), s = sin(view->turn);
    view->forward += c * forward - s * left;
    view->left += s * forward + c * left;
}

static void travel(rcal_view *view, const rcal_setup *setup, double distance, double turn) {
    const double course = view->turn + turn / 2 + slip_angle(setup);
    view->forward += distance * cos(course);
    view->left += distance * sin(course);
    view->turn += turn;
}

/* The speed is that of the last `ahead` seconds, so that steps stamped in bursts give no wild one. */
static void extrapolate(const rcal_odometer *odometer, const rcal_setup *setup, double ahead,
                        rcal_view *view) {
    rcal_past_step recent = {0};
    for (size_t age = 0; age < steps_held(odometer) && recent.duration < ahead; age++) {
        recent.duration += step_back(odometer, age)->duration;
        recent.distance += step_back(odometer, age)->distance;
        recent.turn += step_back(odometer, age)->turn;
    }
    const double share = ahead / fmax(recent.duration, ahead);
    travel(view, setup, share * recent.distance, share * recent.turn);
    view->variance += square(setup->acceleration) * ahead * ahead * ahead / 3;
}

static void retrace(const rcal_odometer *odometer, const rcal_setup *setup, double behind, rcal_view *view) {
    for (size_t age = 0; age < steps_held(odometer) && behind > 0; age++) {
        const rcal_past_step *step = step_back(odometer, age);
        const double share = behind < step->duration ? behind / step->duration : 1;
        travel(view, setup, -share * step->distance, -share * step->turn);
        behind -= step->duration;
    }
    view->variance += square(setup->speed_sd * fmax(behind, 0));
}

rcal_view rcal_odometer_view(const rcal_odometer *odometer, const rcal_setup *setup, double time) {
    const rcal_motion *pending = &odometer->pending;
    const double ahead = fmin(time - odometer->time, patience(odometer));
    rcal_view view = {.forward = pending->forward,
                      .left = pending->left,
                      .turn = pending->turn,
                      .lead = pending->duration + ahead,
                      .variance = (pending->covariance[0][0] + pending->covariance[1][1]) / 2 +
                                  coasting_variance(setup, silence_before(odometer, time))};
    if (ahead > 0)
        extrapolate(odometer, setup, ahead, &view);
    else
        retrace(odometer, setup, -ahead, &view);
    return view;
}
