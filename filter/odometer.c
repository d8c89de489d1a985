#include "filter/odometer.h"

#include "model/faults.h"

#include <math.h>

/* A step is on time within this share of a period. */
static const double on_time = 0.3;
/* rad/s^2; how fast the turn rate may change while steps are lost. */
static const double turn_acceleration = 0.5;
/* Seconds over which lost steps add up before ranges can tell of them: their errors all have one sign. */
static const double loss_memory = 1;
enum { FEWEST_FOR_A_PERIOD = 8, STEPS_FOR_A_PERIOD = 31, MOST_PERIODS_BY_SIZE = 8 };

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
    return rcal_step_patience(odometer->step_count ? step_back(odometer, 0)->duration : 0);
}

/* From the heading at a step's start to its travel, which on an arc is along the chord. */
static double course_of(const rcal_setup *setup, double turn) {
    const rcal_odometry_calibration *odometry = &setup->calibration.odometry;
    return rcal_known_or(odometry->alpha, 0) + (0.5 + rcal_known_or(odometry->turn_lead, 0)) * turn;
}

static double length_of(const rcal_past_step *step) {
    return sqrt(square(step->distance) + square(step->lateral));
}

/* The calibration gives sig0 for a second of travel, so a robot at rest has none of it. */
static double step_variance(const rcal_setup *setup, const rcal_past_step *step) {
    const double sig0 = setup->calibration.odometry.sig0, length = length_of(step);
    const double moving_time = fmin(step->duration, length / (0.1 * setup->speed_sd));
    return square(setup->position_noise) * length +
           (isnan(sig0) ? 0 : square(setup->options.inflation * sig0) * moving_time);
}

static void compose(rcal_motion *motion, const rcal_setup *setup, const rcal_past_step *step,
                    double variance) {
    const double course = motion->turn + course_of(setup, step->turn);
    const double along = cos(course), across = sin(course);
    const double dx = step->distance * along - step->lateral * across,
                 dy = step->distance * across + step->lateral * along;
    const double turn_variance =
        square(setup->heading_noise) * step->duration + square(setup->turning_noise) * fabs(step->turn);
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

static double silence_before(const rcal_odometer *odometer, double time) {
    return fmax(0, time - fmax(odometer->coasted, odometer->time + patience(odometer)));
}

typedef struct {
    double position, heading;
} variances;

/* A robot that has lately been faster than the calibration's strays further. The silence dilutes that. */
static variances coasting_variances(const rcal_odometer *odometer, const rcal_setup *setup, double time) {
    const double seconds = silence_before(odometer, time);
    if (seconds == 0)
        return (variances){0};
    rcal_past_step lately = {.duration = time - odometer->time};
    for (size_t age = 0; age < steps_held(odometer); age++) {
        lately.duration += step_back(odometer, age)->duration;
        lately.distance += length_of(step_back(odometer, age));
        lately.turn += fabs(step_back(odometer, age)->turn);
    }
    const double speed = fmax(setup->speed_sd, lately.distance / lately.duration);
    return (variances){
        square(speed) * RCAL_SILENT_MEMORY * seconds,
        (square(RCAL_SILENT_HEADING_NOISE) + square(lately.turn / lately.duration) * RCAL_SILENT_MEMORY) *
            seconds};
}

void rcal_odometer_coast(rcal_odometer *odometer, const rcal_setup *setup, double time) {
    const variances added = coasting_variances(odometer, setup, time);
    if (added.heading == 0)
        return;
    odometer->pending.covariance[0][0] += added.position;
    odometer->pending.covariance[1][1] += added.position;
    odometer->pending.covariance[2][2] += added.heading;
    odometer->coasted = time;
}

static double measure_period(rcal_odometer *odometer) {
    double gaps[STEPS_FOR_A_PERIOD];
    const size_t count =
        odometer->step_count < STEPS_FOR_A_PERIOD ? odometer->step_count : STEPS_FOR_A_PERIOD;
    for (size_t age = 0; age < count; age++)
        gaps[age] = step_back(odometer, age)->gap;
    return odometer->period = rcal_step_period(gaps, count, &odometer->in_bursts);
}

/* The seconds that a step would take at the last one's rates, in least squares, with a radian as far as a
 * second's travel. NaN after a step that went nowhere. */
static double time_by_size(const rcal_setup *setup, const rcal_past_step *step, const rcal_past_step *last) {
    const double arm = square(setup->speed_sd);
    return last->duration *
           (step->distance * last->distance + step->lateral * last->lateral + arm * step->turn * last->turn) /
           (square(last->distance) + square(last->lateral) + arm * square(last->turn));
}

/* A step that is early or late tells either of the time that no step has yet, or of one period: its stamp is
 * off, or rows before it are lost. Its size says which. Of a repeated stamp the size is all that is known. */
static double time_told(rcal_odometer *odometer, const rcal_setup *setup, const rcal_past_step *step) {
    if (odometer->step_count < FEWEST_FOR_A_PERIOD)
        return step->gap;
    const rcal_past_step *last = step_back(odometer, 0);
    const double untold = fmax(step->gap - odometer->stamped_early, 0);
    if (fabs(untold - odometer->period) < on_time * untold)
        return untold;
    const double period = measure_period(odometer);
    const double sized = last->duration > 0 ? time_by_size(setup, step, last) : period;
    if (step->gap == 0)
        return period * fmin(fmax(round(sized / period), 1), MOST_PERIODS_BY_SIZE);
    return fabs(sized - period) < fabs(sized - untold) ? period : untold;
}

/* The robot may have gone on as in the last step, or stopped, so that travel is an sd along its course. */
static void allow_for_loss(rcal_odometer *odometer, const rcal_setup *setup) {
    const rcal_past_step *last = step_back(odometer, 0);
    const double seconds = fmin(odometer->missing_time, patience(odometer)), times = seconds / last->duration;
    const double travel = times * length_of(last), turn = times * fabs(last->turn);
    const double course = odometer->pending.turn + course_of(setup, 0) + atan2(last->lateral, last->distance);
    const double direction[2] = {cos(course), sin(course)};
    double(*c)[3] = odometer->pending.covariance;
    for (int i = 0; i < 2; i++) {
        for (int j = 0; j < 2; j++)
            c[i][j] += direction[i] * direction[j] * travel * (travel + 2 * odometer->missing_travel);
        c[i][i] += square(setup->acceleration) * seconds * seconds * seconds / 3;
    }
    c[2][2] += turn * (turn + 2 * odometer->missing_turn) + square(turn_acceleration * seconds * seconds / 2);
    odometer->missing_travel += travel;
    odometer->missing_turn += turn;
    odometer->missing_time = 0;
}

/* Steps that were held up come in a rush, so time counts as lost only once a step has come without haste. */
static void account_for_time(rcal_odometer *odometer, const rcal_setup *setup, const rcal_past_step *step) {
    const double period = odometer->period, kept = loss_memory / (loss_memory + step->gap);
    if (odometer->missing_time > 2 * on_time * period && step->duration - step->gap < on_time * period &&
        step_back(odometer, 0)->duration > 0)
        allow_for_loss(odometer, setup);
    const double early = odometer->stamped_early;
    odometer->missing_time +=
        step->gap - step->duration - (1 - kept) * fmin(odometer->missing_time + early, 0);
    odometer->room = (step->gap > 0 ? fmax(step->gap - early, 0) : odometer->room) - step->duration;
    odometer->stamped_early = step->gap > 0 || odometer->in_bursts ? 0 : fmax(-odometer->room, 0);
    odometer->missing_travel *= kept;
    odometer->missing_turn *= kept;
}

void rcal_odometer_step(rcal_odometer *odometer, const rcal_setup *setup, const rcal_odometry_step *row) {
    const rcal_odometry_calibration *calibration = &setup->calibration.odometry;
    const double scale = rcal_known_or(calibration->s, 1);
    rcal_past_step step = {.gap = fmax(0, row->time - odometer->time),
                           .distance = scale * row->distance,
                           .lateral = scale * row->lateral,
                           .turn = row->dheading * (rcal_known_or(calibration->turn_gain, 1))};
    step.duration = time_told(odometer, setup, &step);
    account_for_time(odometer, setup, &step);
    if (step.duration < step.gap)
        rcal_odometer_coast(odometer, setup, row->time);
    /* Ranges have followed the robot through a silence, so this step may tell of travel already counted. */
    const double repeated = odometer->coasted > odometer->time ? square(length_of(&step)) : 0;
    compose(&odometer->pending, setup, &step, step_variance(setup, &step) + repeated);
    /* Nothing says when the first step began, so it gives no speed. */
    if (odometer->step_count == 0)
        step.distance = step.lateral = step.turn = 0;
    odometer->history[odometer->step_count++ % RCAL_STEP_HISTORY] = step;
    odometer->time = odometer->coasted = row->time;
}

static void travel(rcal_motion *motion, const rcal_setup *setup, const rcal_past_step *step, double share) {
    const double course = motion->turn + course_of(setup, share * step->turn);
    const double along = share * cos(course), across = share * sin(course);
    motion->forward += step->distance * along - step->lateral * across;
    motion->left += step->distance * across + step->lateral * along;
    motion->turn += share * step->turn;
}

/* The speed is that of the last `ahead` seconds, so that steps stamped in bursts give no wild one. */
static void extrapolate(const rcal_odometer *odometer, const rcal_setup *setup, double ahead,
                        rcal_motion *motion) {
    rcal_past_step recent = {0};
    for (size_t age = 0; age < steps_held(odometer) && recent.duration < ahead; age++) {
        recent.duration += step_back(odometer, age)->duration;
        recent.distance += step_back(odometer, age)->distance;
        recent.lateral += step_back(odometer, age)->lateral;
        recent.turn += step_back(odometer, age)->turn;
    }
    const double share = ahead / fmax(recent.duration, ahead);
    travel(motion, setup, &recent, share);
    motion->covariance[0][0] += square(setup->acceleration) * ahead * ahead * ahead / 3;
}

static void retrace(const rcal_odometer *odometer, const rcal_setup *setup, double behind,
                    rcal_motion *motion) {
    for (size_t age = 0; age < steps_held(odometer) && behind > 0; age++) {
        const rcal_past_step *step = step_back(odometer, age);
        const double share = behind < step->duration ? behind / step->duration : 1;
        travel(motion, setup, step, -share);
        behind -= step->duration;
    }
    motion->covariance[0][0] += square(setup->speed_sd * fmax(behind, 0));
}

rcal_motion rcal_odometer_motion_to(const rcal_odometer *odometer, const rcal_setup *setup, double time) {
    const rcal_motion *pending = &odometer->pending;
    const double ahead = fmin(time - odometer->time - odometer->stamped_early, patience(odometer));
    rcal_motion motion = {.forward = pending->forward,
                          .left = pending->left,
                          .turn = pending->turn,
                          .duration = pending->duration + ahead,
                          .covariance[0][0] = (pending->covariance[0][0] + pending->covariance[1][1]) / 2 +
                                              coasting_variances(odometer, setup, time).position};
    const double mistimed = fmin(odometer->missing_time + odometer->stamped_early, patience(odometer));
    if (mistimed != 0 && step_back(odometer, 0)->duration > 0)
        motion.covariance[0][0] +=
            square(mistimed * length_of(step_back(odometer, 0)) / step_back(odometer, 0)->duration);
    if (ahead > 0)
        extrapolate(odometer, setup, ahead, &motion);
    else
        retrace(odometer, setup, -ahead, &motion);
    motion.covariance[1][1] = motion.covariance[0][0];
    return motion;
}

void rcal_odometer_rates(const rcal_odometer *odometer, const rcal_setup *setup, double time, double span,
                         double rates[3]) {
    rcal_past_step sum = {0};
    double behind = odometer->time - time;
    for (size_t age = 0; age < steps_held(odometer) && sum.duration < span && -behind < patience(odometer);
         age++) {
        const rcal_past_step *step = step_back(odometer, age);
        if (behind > step->duration) {
            behind -= step->duration;
            continue;
        }
        behind = 0;
        sum.duration += step->duration;
        sum.distance += step->distance;
        sum.lateral += step->lateral;
        sum.turn += step->turn;
    }
    const double per_second = 1 / fmax(sum.duration, span);
    const rcal_direction slip = rcal_direction_of(course_of(setup, 0));
    rates[0] = (slip.c * sum.distance - slip.s * sum.lateral) * per_second;
    rates[1] = (slip.s * sum.distance + slip.c * sum.lateral) * per_second;
    rates[2] = sum.turn * per_second;
}
