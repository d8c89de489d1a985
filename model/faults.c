#include "model/faults.h"

#include "model/kind.h"
#include "model/numeric/circle.h"
#include "model/numeric/order.h"

#include <math.h>

/* Noise takes a range a little below 0, but never to a whole number. */
bool rcal_is_no_reply(const rcal_range *row) {
    const double value = row->range;
    return fabs(value) > 1e9 || (rcal_is_distance(row->kind) && value <= 0 && value == floor(value));
}

/* A robot at rest may repeat itself, but then its other radios do too. */
bool rcal_is_stuck(size_t repeats, size_t changes) {
    return repeats > RCAL_LONGEST_REPEAT && (double)changes > 0.8 * (double)repeats;
}

rcal_step_verdict rcal_step_judge(rcal_odometry_step *step, double duration, double *last_length) {
    const double least_leap = 2; /* m */
    const double length = fabs(step->distance) + fabs(step->lateral), turn = fabs(step->dheading);
    if (length > fmax(RCAL_TOP_SPEED * duration, least_leap) + 10 * *last_length ||
        turn > RCAL_TOP_TURN_RATE * duration + 3 * RCAL_PI)
        return RCAL_STEP_IMPOSSIBLE;
    *last_length = length;
    if (turn <= 1.5 * RCAL_PI || turn <= RCAL_TOP_TURN_RATE * duration)
        return RCAL_STEP_SOUND;
    step->dheading = rcal_principal_angle(step->dheading);
    return RCAL_STEP_WRAPPED;
}

double rcal_step_period(double *gaps, size_t count, bool *in_bursts) {
    const double median = rcal_median(gaps, count), longest = rcal_step_patience(median);
    double total = 0;
    for (size_t k = 0; k < count; k++)
        total += gaps[k] < longest ? gaps[k] : longest;
    const double mean = total / (double)count;
    if (in_bursts)
        *in_bursts = 3 * median < mean;
    return 3 * median < mean ? mean : median;
}

/* In steps of one period. */
static double pace_of(const rcal_odometry_step *step, double period) {
    return hypot(step->distance, step->lateral) * period / fmax(step->time - step[-1].time, period);
}

/* None are if the step is long enough for its time, or if its neighbours make that time up, as after a late
 * stamp. Nor if the one before has the travel: two rows shared a stamp, and the reader has joined them. */
double rcal_steps_lost(const rcal_odometry_step *steps, size_t count, size_t i, double period) {
    enum { NEIGHBOURS = 7 };
    if (i < 2 || i + 1 >= count || !rcal_step_is_long(steps[i].time - steps[i - 1].time, period))
        return 0;
    const double extra = (steps[i].time - steps[i - 1].time) / period - 1;
    const double before = pace_of(steps + i - 1, period), after = pace_of(steps + i + 1, period);
    const double length = hypot(steps[i].distance, steps[i].lateral);
    if (length > (1 + extra / 2) * (before + after) / 2 || before > 1.6 * length)
        return 0;
    double lost = extra;
    for (size_t first = i; first > 0 && (first + 1 >= i || steps[first].time == steps[i - 1].time); first--)
        for (size_t last = i; last < count && (double)(last - i) < extra + NEIGHBOURS; last++)
            lost =
                fmin(lost, (steps[last].time - steps[first - 1].time) / period - (double)(last - first + 1));
    return lost < 0.5 ? 0 : lost;
}
