#include "filter/odometer_private.h"

#include "model/numeric/order.h"

#include <math.h>

/* While the odometry is silent: how long a speed persists (s), and how the heading wanders (rad / root s). */
static const double coasting_memory = 2, coasting_heading_noise = 0.2;

/* rad/s; steps that are stamped closer than this allows came in a burst. */
static const double fastest_turn = 5;

/* A step that comes this many periods after the last may have lost others on the way. */
static const double late_periods = 1.7, early_periods = 0.7;
/* Of the travel put in for lost steps: its sd as a share of itself, and how the turn rate changes (rad/s^2).
 */
static const double stand_in_doubt = 1.0 / 3, turn_acceleration = 0.5;
enum { FEWEST_FOR_A_PERIOD = 8 };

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
        lately.distance += fabs(step_back(odometer, age)->distance);
        lately.turn += fabs(step_back(odometer, age)->turn);
    }
    const double speed = fmax(setup->speed_sd, lately.distance / lately.duration);
    return (variances){
        square(speed) * coasting_memory * seconds,
        (square(coasting_heading_noise) + square(lately.turn / lately.duration) * coasting_memory) * seconds};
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

/* The time between steps, or 0 when their stamps jitter or come in bursts, so that a late one says nothing.
 */
static double steady_period(const rcal_odometer *odometer, double latest) {
    double durations[RCAL_STEP_HISTORY];
    const size_t count = steps_held(odometer) - 1; /* the first of all has no duration */
    for (size_t age = 0; age < count; age++)
        durations[age] = step_back(odometer, age)->duration;
    const double period = rcal_median(durations, count), longest = fmax(1, 3 * period);
    double total = fmin(latest, longest);
    size_t early = 0;
    for (size_t k = 0; k < count; k++) {
        total += fmin(durations[k], longest);
        early += durations[k] < early_periods * period;
    }
    return 20 * early <= count && total < 2 * period * (double)count ? period : 0;
}

/* How unlike `times` the last step this one is, with a radian as far as a second's travel. */
static double unlikeness(const rcal_setup *setup, const rcal_past_step *step, const rcal_past_step *last,
                         double times) {
    return square(step->distance - times * last->distance) +
           square(setup->speed_sd * (step->turn - times * last->turn));
}

/* A late step either tells of all the travel since the last, or of one period's, the rest being lost. Its
 * size says which. Returns the seconds that are lost. */
static double time_lost(const rcal_odometer *odometer, const rcal_setup *setup, const rcal_past_step *step) {
    if (odometer->step_count < FEWEST_FOR_A_PERIOD)
        return 0;
    const rcal_past_step *last = step_back(odometer, 0);
    if (step->duration <= late_periods * last->duration)
        return 0;
    const double period = steady_period(odometer, step->duration);
    const bool lost =
        period > 0 && step->duration > late_periods * period && last->duration < late_periods * period &&
        unlikeness(setup, step, last, 1) < unlikeness(setup, step, last, step->duration / period);
    return lost ? step->duration - period : 0;
}

static void remember(rcal_odometer *odometer, rcal_past_step step) {
    odometer->history[odometer->step_count++ % RCAL_STEP_HISTORY] = step;
}

/* The robot goes on as before for as long as a view takes it to, and coasts for the rest. */
static void stand_in(rcal_odometer *odometer, const rcal_setup *setup, double lost,
                     const rcal_past_step *next) {
    const rcal_past_step *last = step_back(odometer, 0);
    const double driven = fmin(lost, patience(odometer)), times = driven / next->duration;
    const rcal_past_step step = {lost, times * last->distance, times * last->turn};
    compose(&odometer->pending, setup, &step,
            step_variance(setup, &step) + square(stand_in_doubt * step.distance) +
                square(times * (next->distance - last->distance) / 2));
    odometer->pending.covariance[2][2] +=
        square(stand_in_doubt * step.turn) + square(turn_acceleration * driven * driven / 2);
    rcal_odometer_coast(odometer, setup, odometer->time + lost);
    remember(odometer, step);
    odometer->lent = step;
    odometer->period = next->duration;
}

/* Steps that follow in a rush were only held up, and replace what stood in for them. */
static void repay(rcal_odometer *odometer, rcal_past_step *step) {
    rcal_past_step *lent = &odometer->lent;
    if (lent->duration == 0 || step->duration >= early_periods * odometer->period) {
        lent->duration = 0;
        return;
    }
    const double share = fmin(1, (odometer->period - step->duration) / lent->duration), kept = 1 - share;
    step->distance -= share * lent->distance;
    step->turn -= share * lent->turn;
    *lent = (rcal_past_step){kept * lent->duration, kept * lent->distance, kept * lent->turn};
}

void rcal_odometer_step(rcal_odometer *odometer, const rcal_setup *setup, double time, double distance,
                        double dheading) {
    const rcal_odometry_calibration *calibration = &setup->calibration.odometry;
    rcal_past_step step = {.duration = fmax(0, time - odometer->time),
                           .distance = distance * (isnan(calibration->s) ? 1 : calibration->s),
                           .turn = dheading * (isnan(calibration->turn_gain) ? 1 : calibration->turn_gain)};
    repay(odometer, &step);
    const double lost = time_lost(odometer, setup, &step);
    step.duration -= lost;
    if (lost > 0)
        stand_in(odometer, setup, lost, &step);
    /* Ranges have followed the robot through a silence, so this step may tell of travel already counted. */
    const double repeated = odometer->coasted > odometer->time ? square(step.distance) : 0;
    compose(&odometer->pending, setup, &step, step_variance(setup, &step) + repeated);
    /* Nothing says when the first step began, so it gives no speed. */
    if (odometer->step_count == 0)
        step.distance = step.turn = 0;
    remember(odometer, step);
    odometer->time = odometer->coasted = time;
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
                                  coasting_variances(odometer, setup, time).position};
    if (ahead > 0)
        extrapolate(odometer, setup, ahead, &view);
    else
        retrace(odometer, setup, -ahead, &view);
    return view;
}
