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

double rcal_odometry_period(const rcal_run *run) {
    double duration[SAMPLES];
    size_t count = 0;
    for (size_t i = 1; i < run->step_count; i += sample_stride(run->step_count))
        if (run->steps[i].time > run->steps[i - 1].time)
            duration[count++] = run->steps[i].time - run->steps[i - 1].time;
    return count ? rcal_median(duration, count) : 0;
}

static void add_step(rcal_odometry_total *total, const rcal_odometry_step *step, double share) {
    total->forward += share * step->distance;
    total->left += share * step->lateral;
    total->turned += share * step->dheading;
}

static void total_steps(const rcal_run *run, rcal_odometry_total *totals) {
    const double period = rcal_odometry_period(run), longest = rcal_longest_interval(period);
    const double first = run->steps[0].time - period, last = run->steps[run->step_count - 1].time;
    const rcal_odometry_step *step = run->steps, *end = step + run->step_count;
    rcal_odometry_total sum = {0};
    double began = first, gap_end = -INFINITY;
    for (size_t i = 0; i < run->truth_count; i++) {
        const double time = run->truth[i].time, before = i ? run->truth[i - 1].time : -INFINITY;
        for (; step < end && step->time <= time; began = step->time, step++) {
            add_step(&sum, step, 1);
            gap_end = step->time - began > longest ? step->time : gap_end;
        }
        totals[i] = sum;
        totals[i].covered = before >= first - period / 4 && time <= last + period / 4 && before >= gap_end;
        if (step < end && time > began) {
            add_step(&totals[i], step, (time - began) / (step->time - began));
            totals[i].covered &= step->time - began <= longest;
        }
    }
}

static double reported(const rcal_odometry_total *a, const rcal_odometry_total *b) {
    const double forward = b->forward - a->forward, left = b->left - a->left;
    return sqrt(forward * forward + left * left);
}

/* False for a leg in which the odometry goes to and fro. */
static bool measure_leg(const rcal_pose *poses, const rcal_odometry_total *totals, size_t steps,
                        rcal_course_leg *leg) {
    const rcal_odometry_total *last = totals + steps;
    bool covered = true;
    for (size_t i = 1; i <= steps; i++)
        covered &= totals[i].covered;
    double path = 0, time = 0, heading = 0, turned = 0;
    for (size_t i = 1; i <= steps; i++) {
        const rcal_pose *a = &poses[i - 1], *b = &poses[i];
        const double weight = covered ? reported(totals + i - 1, totals + i) + 1e-300 : between(a, b);
        path += weight;
        time += weight * ((a->time - poses->time) + (b->time - a->time) / 2);
        heading += weight * (rcal_wrap_angle(a->heading - poses->heading) +
                             rcal_wrap_angle(b->heading - a->heading) / 2);
        turned += weight * (totals[i - 1].turned + totals[i].turned) / 2;
    }
    const double sideslip = covered ? atan2(last->left - totals->left, last->forward - totals->forward) : 0;
    *leg = (rcal_course_leg){.time = poses->time + time / path,
                             .length = between(poses, poses + steps),
                             .travelled = covered ? reported(totals, last) : NAN,
                             .sideslip = sideslip,
                             .course = atan2(poses[steps].y - poses->y, poses[steps].x - poses->x) - sideslip,
                             .heading = poses->heading + heading / path,
                             .turned = turned / path};
    return leg->travelled == 0 || !(leg->travelled < 0.8 * path);
}

/* A robot that slides, drifts or is carried shows nothing of where it points. */
static void drop_unreported_legs(rcal_course *course) {
    const double factor = rcal_course_distance_factor(course).value;
    size_t kept = 0;
    for (const rcal_course_leg *leg = course->legs; leg < course->legs + course->leg_count; leg++)
        if (!(factor * leg->travelled < leg->length / 2))
            course->legs[kept++] = *leg;
    course->unreported = course->leg_count - kept;
    course->leg_count = kept;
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
            rcal_course_leg *leg = &course->legs[course->leg_count];
            course->leg_count += measure_leg(poses + start, course->totals + start, i - start, leg);
            start = i;
        }
    }
}

rcal_status rcal_course_create(const rcal_run *run, rcal_course *course, rcal_error *error) {
    const rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    *course = (rcal_course){.scale = rcal_track_scale_of(&truth),
                            .totals = calloc(truth.count + 1, sizeof *course->totals),
                            .legs = malloc((truth.count + 1) * sizeof *course->legs)};
    if (!course->totals || !course->legs) {
        rcal_course_free(course);
        return RCAL_OUT_OF_MEMORY(error);
    }
    if (run->step_count >= 2)
        total_steps(run, course->totals);
    if (course->scale.speed > 0)
        cut_legs(&truth, course);
    drop_unreported_legs(course);
    return RCAL_OK;
}

void rcal_course_free(rcal_course *course) {
    free(course->totals);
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
            ratio[count++] = course->legs[k].travelled / course->legs[k].length;
    return summarise(ratio, count);
}

/* The legs on either side must bear a bend out, so that one noisy leg makes none. */
static double confirmed_bend(const rcal_course_leg *from, const rcal_course_leg *to) {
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
        const rcal_course_leg *from = &course->legs[start], *to = &course->legs[k];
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
