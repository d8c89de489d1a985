#include "model/truth/course.h"

#include "model/numeric/order.h"

#include <math.h>
#include <stdlib.h>

/* Robust summaries look at no more rows than this, evenly spaced. */
enum { SAMPLES = 1024, LEAST_RATIOS = 5 };

static size_t sample_stride(size_t count) {
    return count / SAMPLES + 1;
}

static double between(const rcal_pose *a, const rcal_pose *b) {
    const double dx = b->x - a->x, dy = b->y - a->y;
    return sqrt(dx * dx + dy * dy);
}

/* From how far each pose lies off the line between its neighbours. */
static double jitter_of(const rcal_truth *truth) {
    double off[SAMPLES];
    size_t count = 0;
    for (size_t i = 1; i + 1 < truth->count; i += sample_stride(truth->count)) {
        const rcal_pose *a = &truth->poses[i - 1], *b = a + 1, *c = a + 2;
        const double w = (b->time - a->time) / (c->time - a->time);
        const rcal_pose line = {.x = a->x + w * (c->x - a->x), .y = a->y + w * (c->y - a->y)};
        off[count++] = between(b, &line) / sqrt(1 + w * w + (1 - w) * (1 - w));
    }
    const double rayleigh_median = 1.1774;
    return count ? rcal_median(off, count) / rayleigh_median : 0;
}

rcal_track_scale rcal_track_scale_of(const rcal_truth *truth) {
    rcal_track_scale scale = {.jitter = jitter_of(truth)};
    if (truth->count < 3)
        return scale;
    /* Over a second at first, and over longer if the robot is too slow to outrun the jitter in that. */
    for (int seconds = 1; seconds <= 16 && scale.speed == 0; seconds *= 4) {
        const size_t ahead = (size_t)fmin(ceil(seconds / truth->period), (double)truth->count - 2);
        double speed[SAMPLES];
        size_t count = 0;
        for (size_t i = 0; i + ahead + 1 < truth->count; i += sample_stride(truth->count)) {
            const rcal_pose *a = &truth->poses[i], *b = a + ahead;
            /* The lesser of two neighbouring chords, so that a stray pose has no say. */
            const double moved = fmin(between(a, b), between(a + 1, b + 1));
            if (moved > 8 * scale.jitter)
                speed[count++] = moved / (b->time - a->time);
        }
        scale.speed = count ? rcal_quantile(speed, count, 0.9) : 0;
    }
    return scale;
}

static double usual_step(const rcal_run *run) {
    double duration[SAMPLES];
    size_t count = 0;
    for (size_t i = 1; i < run->step_count; i += sample_stride(run->step_count))
        if (run->steps[i].time > run->steps[i - 1].time)
            duration[count++] = run->steps[i].time - run->steps[i - 1].time;
    return count ? rcal_median(duration, count) : 0;
}

double rcal_odometry_start(const rcal_run *run) {
    return run->steps[0].time - usual_step(run);
}

double rcal_odometry_longest_step(const rcal_run *run) {
    return fmax(5.5 * usual_step(run), 0.5);
}

static void read_odometer(const rcal_run *run, rcal_odometer *odometer) {
    const double longest = rcal_odometry_longest_step(run), slack = 0.25 * usual_step(run);
    const double first = rcal_odometry_start(run), last = run->steps[run->step_count - 1].time;
    const rcal_odometry_step *step = run->steps, *end = step + run->step_count;
    double began = first, travelled = 0, turned = 0, gap_end = -INFINITY;
    for (size_t i = 0; i < run->truth_count; i++) {
        const double time = run->truth[i].time, before = i ? run->truth[i - 1].time : -INFINITY;
        for (; step < end && step->time <= time; began = step->time, step++) {
            travelled += step->distance;
            turned += step->dheading;
            gap_end = step->time - began > longest ? step->time : gap_end;
        }
        odometer[i] = (rcal_odometer){travelled, turned,
                                      before >= first - slack && time <= last + slack && before >= gap_end};
        if (step < end && time > began) {
            const double share = (time - began) / (step->time - began);
            odometer[i].travelled += share * step->distance;
            odometer[i].turned += share * step->dheading;
            odometer[i].covered &= step->time - began <= longest;
        }
    }
}

/* False for a leg that goes both forwards and backwards, or in which the wheels report nothing. */
static bool measure_leg(const rcal_pose *poses, const rcal_odometer *odometer, size_t steps, rcal_leg *leg) {
    bool covered = true;
    for (size_t i = 1; i <= steps; i++)
        covered &= odometer[i].covered;
    double total = 0, time = 0, heading = 0, turned = 0;
    for (size_t i = 1; i <= steps; i++) {
        const rcal_pose *a = &poses[i - 1], *b = &poses[i];
        const double weight =
            covered ? fabs(odometer[i].travelled - odometer[i - 1].travelled) : between(a, b);
        total += weight;
        time += weight * ((a->time - poses->time) + (b->time - a->time) / 2);
        heading += weight * (rcal_wrap_angle(a->heading - poses->heading) +
                             rcal_wrap_angle(b->heading - a->heading) / 2);
        turned += weight * (odometer[i - 1].turned + odometer[i].turned) / 2;
    }
    const double travelled = covered ? odometer[steps].travelled - odometer->travelled : NAN;
    const double sign = travelled < 0 ? -1 : 1;
    *leg = (rcal_leg){.time = poses->time + time / total,
                      .length = between(poses, poses + steps),
                      .course = atan2(sign * (poses[steps].y - poses->y), sign * (poses[steps].x - poses->x)),
                      .heading = poses->heading + heading / total,
                      .turned = turned / total,
                      .travelled = travelled};
    return total > 0 && !(fabs(travelled) < 0.8 * total);
}

static void cut_legs(const rcal_truth *truth, rcal_course *course) {
    const double length = fmax(12 * course->scale.jitter, 0.4 * course->scale.speed);
    const double longest = fmax(10 * length / course->scale.speed, truth->max_gap);
    const rcal_pose *poses = truth->poses;
    for (size_t start = 0, i = 1; i < truth->count; i++) {
        if (poses[i].time - poses[i - 1].time > truth->max_gap ||
            poses[i].time - poses[start].time > longest) {
            start = i;
        } else if (between(poses + start, poses + i) >= length) {
            rcal_leg *leg = &course->legs[course->leg_count];
            course->leg_count += measure_leg(poses + start, course->odometer + start, i - start, leg);
            start = i;
        }
    }
}

rcal_status rcal_course_create(const rcal_run *run, rcal_course *course, rcal_error *error) {
    const rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    *course = (rcal_course){.scale = rcal_track_scale_of(&truth),
                            .odometer = calloc(truth.count + 1, sizeof *course->odometer),
                            .legs = malloc((truth.count + 1) * sizeof *course->legs)};
    if (!course->odometer || !course->legs) {
        rcal_course_free(course);
        return RCAL_OUT_OF_MEMORY(error);
    }
    if (run->step_count >= 2)
        read_odometer(run, course->odometer);
    if (course->scale.speed > 0)
        cut_legs(&truth, course);
    return RCAL_OK;
}

void rcal_course_free(rcal_course *course) {
    free(course->odometer);
    free(course->legs);
    *course = (rcal_course){0};
}

bool rcal_course_is_coarse(const rcal_course *course) {
    double bend[SAMPLES];
    size_t count = 0;
    for (size_t k = 1; k < course->leg_count; k += sample_stride(course->leg_count))
        bend[count++] = fabs(rcal_wrap_angle(course->legs[k].course - course->legs[k - 1].course));
    return count > 0 && rcal_quantile(bend, count, 0.75) > 0.9;
}

/* The ratios are odometry over truth, which stay finite when the odometry reports nothing. */
static rcal_course_factor summarise(double *ratio, size_t count) {
    if (count < LEAST_RATIOS)
        return (rcal_course_factor){NAN, NAN};
    const double median = rcal_median(ratio, count);
    const double width = rcal_quantile(ratio, count, 0.75) - rcal_quantile(ratio, count, 0.25);
    return (rcal_course_factor){.value = 1 / median, .spread = width > 0 ? width / 2 / fabs(median) : 0};
}

rcal_course_factor rcal_course_distance_factor(const rcal_course *course) {
    double ratio[SAMPLES];
    size_t count = 0;
    for (size_t k = 0; k < course->leg_count; k += sample_stride(course->leg_count))
        if (!isnan(course->legs[k].travelled))
            ratio[count++] = fabs(course->legs[k].travelled) / course->legs[k].length;
    return summarise(ratio, count);
}

/* The legs on either side must bear a bend out, so that one noisy leg makes none. */
static double confirmed_bend(const rcal_leg *from, const rcal_leg *to) {
    const double bend = rcal_wrap_angle(to->course - from->course);
    const double wider = rcal_wrap_angle(to[1].course - from[-1].course);
    return wider / bend > 0.7 ? bend : 0;
}

rcal_course_factor rcal_course_turn_factor(const rcal_course *course) {
    /* A bend is clear of the course's noise, yet too small to be mistaken for one the other way round. */
    const double least_bend = 0.6, greatest_bend = 2.2;
    const size_t longest_bend = 24; /* legs */
    double ratio[SAMPLES];
    size_t count = 0;
    for (size_t start = 1, k = 2; k + 1 < course->leg_count && count < SAMPLES; k++) {
        start += k - start > longest_bend;
        const rcal_leg *from = &course->legs[start], *to = &course->legs[k];
        const double bend = confirmed_bend(from, to);
        const bool usable = !isnan(from->travelled) && !isnan(to->travelled) && fabs(bend) < greatest_bend;
        if (usable && fabs(bend) < least_bend)
            continue;
        if (usable)
            ratio[count++] = (to->turned - from->turned) / bend;
        start = k;
    }
    return summarise(ratio, count);
}
