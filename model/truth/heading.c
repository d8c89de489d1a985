#include "model/truth/heading.h"

#include "model/numeric/order.h"

#include <math.h>
#include <string.h>

enum { LEAST_LEGS = 8, SMOOTHING_REACH = 4 };

static bool has_heading(const rcal_run *run) {
    size_t given = 0;
    for (size_t i = 0; i < run->truth_count; i++)
        given += !isnan(run->truth[i].heading);
    return given > 0.9 * (double)run->truth_count;
}

/* Whether the heading turns from pose to pose as the odometry does. */
static bool turns_with_odometry(const rcal_run *run, const rcal_course *course) {
    double agreement = 0, count = 0;
    for (size_t i = 1; i < run->truth_count; i++) {
        const double own = cos(run->truth[i].heading - run->truth[i - 1].heading - course->totals[i].turned +
                               course->totals[i - 1].turned);
        agreement += isnan(own) || !course->totals[i].covered ? 0 : own;
        count += !isnan(own) && course->totals[i].covered;
    }
    return agreement > 0.95 * count;
}

/* A wheeled robot moves the way its odometry says. One without odometry may fly sideways, so its heading is
 * believed unless it plainly points against the motion, and a whole orientation always. */
static rcal_heading_source judge_heading(const rcal_run *run, const rcal_course *course) {
    const rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    const bool oriented = rcal_pose_is_oriented(run->truth);
    double along = 0, on_axis = 0, count = 0, wheeled = 0;
    for (const rcal_course_leg *leg = course->legs; leg < course->legs + course->leg_count; leg++) {
        if (isnan(leg->heading))
            continue;
        const double agreement = cos(leg->course - leg->heading);
        along += agreement;
        on_axis += agreement * agreement;
        wheeled += !isnan(leg->travelled);
        count++;
    }
    if (count < LEAST_LEGS || wheeled < count / 2)
        return !oriented && along < -0.8 * count ? RCAL_HEADING_REVERSED : RCAL_HEADING_GIVEN;
    /* Where the path bends within a leg, a right heading agrees with the course only on the whole. */
    const bool coarse = rcal_truth_is_sparse(&truth) || rcal_course_is_coarse(course);
    if (rcal_truth_is_sparse(&truth) && rcal_course_is_coarse(course) && turns_with_odometry(run, course))
        return along < -0.3 * count ? RCAL_HEADING_REVERSED : RCAL_HEADING_GIVEN;
    if (on_axis < 0.8 * count && !(coarse && fabs(along) > 0.3 * count))
        return RCAL_HEADING_REPLACED;
    return along < 0 ? RCAL_HEADING_REVERSED : RCAL_HEADING_GIVEN;
}

/* Unwraps the truth's own heading, and holds it over the odd pose that has none. */
static void unwrap_given(rcal_pose *poses, size_t count, double turn) {
    size_t first = 0;
    while (isnan(poses[first].heading))
        first++;
    double heading = rcal_wrap_angle(poses[first].heading + turn), given = poses[first].heading;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(poses[i].heading)) {
            heading += rcal_wrap_angle(poses[i].heading - given);
            given = poses[i].heading;
        }
        poses[i].heading = heading;
    }
}

static double leg_offset(const rcal_course_leg *leg, double gain) {
    return leg->course - gain * leg->turned;
}

/* Course less odometry near leg k: the mean of the middle values, so that a wild leg has no say. */
static double smoothed_offset(const rcal_course *course, size_t k, double gain) {
    const rcal_course_leg *legs = course->legs;
    if (gain == 0 || isnan(legs[k].travelled))
        return leg_offset(&legs[k], gain);
    const size_t first = k > SMOOTHING_REACH ? k - SMOOTHING_REACH : 0;
    double offset[2 * SMOOTHING_REACH + 1], sum_cos = 0, sum_sin = 0;
    size_t count = 0;
    for (size_t i = first; i <= k + SMOOTHING_REACH && i < course->leg_count; i++) {
        offset[count] = leg_offset(&legs[i], gain);
        sum_cos += cos(offset[count]);
        sum_sin += sin(offset[count++]);
    }
    const double centre = atan2(sum_sin, sum_cos);
    for (size_t i = 0; i < count; i++)
        offset[i] = rcal_wrap_angle(offset[i] - centre);
    const double middle = rcal_median(offset, count);
    return centre + (rcal_quantile(offset, count, 0.25) + middle + rcal_quantile(offset, count, 0.75)) / 3;
}

/* 0 when there is no odometry, or its turns have nothing to do with the truth's. */
static double usable_gain(const rcal_course *course) {
    const rcal_course_factor factor = rcal_course_turn_factor(course);
    if (isnan(factor.value))
        return isnan(rcal_course_distance_factor(course).value) ? 0 : 1;
    return isfinite(factor.value) && factor.spread < 0.5 ? factor.value : 0;
}

/* The odometry gives the quick turns, on the spot too; the course removes its drift. */
static void derive(const rcal_course *course, rcal_pose *poses, size_t count) {
    const double gain = usable_gain(course);
    double before = rcal_wrap_angle(smoothed_offset(course, 0, gain)), after = before;
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        while (next < course->leg_count && course->legs[next].time <= poses[i].time) {
            before = after;
            if (++next < course->leg_count)
                after += rcal_wrap_angle(smoothed_offset(course, next, gain) - after);
        }
        double share = 0;
        if (next > 0 && next < course->leg_count) {
            const rcal_course_leg *leg = &course->legs[next];
            share = (poses[i].time - leg[-1].time) / (leg->time - leg[-1].time);
        }
        poses[i].qx = poses[i].qy = poses[i].qz = poses[i].qw = 0;
        poses[i].heading = gain * course->totals[i].turned + before + share * (after - before);
    }
}

rcal_heading_source rcal_heading_from_course(const rcal_run *run, const rcal_course *course,
                                             rcal_pose *poses) {
    if (run->truth_count == 0)
        return RCAL_HEADING_UNKNOWN;
    memcpy(poses, run->truth, run->truth_count * sizeof *poses);
    const rcal_heading_source source = has_heading(run)    ? judge_heading(run, course)
                                       : course->leg_count ? RCAL_HEADING_DERIVED
                                                           : RCAL_HEADING_UNKNOWN;
    if (source == RCAL_HEADING_GIVEN || source == RCAL_HEADING_REVERSED)
        unwrap_given(poses, run->truth_count, source == RCAL_HEADING_REVERSED ? RCAL_PI : 0);
    else if (source == RCAL_HEADING_UNKNOWN)
        for (size_t i = 0; i < run->truth_count; i++)
            poses[i].heading = 0;
    else
        derive(course, poses, run->truth_count);
    return source;
}

rcal_status rcal_heading_along_truth(const rcal_run *run, rcal_pose *poses, rcal_heading_source *source,
                                     rcal_error *error) {
    RCAL_AUTO(rcal_course) course = {0};
    RCAL_TRY(rcal_course_create(run, &course, error));
    *source = rcal_heading_from_course(run, &course, poses);
    return RCAL_OK;
}
