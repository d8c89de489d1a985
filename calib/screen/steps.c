/* Faults in the odometry. */
#include "calib/screen/screener_private.h"
#include "model/numeric/order.h"

#include <math.h>

enum { SAMPLES = 1024, LEAST_STEPS = 16, LEAST_REVERSALS = 8 };

/* No ground robot keeps these up. */
static const double top_speed = 100, top_turn_rate = 12;

rcal_status rcal_screen_step_units(const rcal_screener *s) {
    const rcal_run *run = s->run;
    if (run->step_count < LEAST_STEPS)
        return RCAL_OK;
    /* Rates are over several steps, since steps that arrive in a burst have almost no duration. */
    const size_t span = 8;
    double speed[SAMPLES], turn_rate[SAMPLES];
    size_t count = 0;
    for (size_t i = span; i < run->step_count; i += run->step_count / SAMPLES + 1) {
        const double duration = (run->steps[i].time - run->steps[i - span].time) / (double)span;
        if (duration <= 0)
            continue;
        speed[count] = fabs(run->steps[i].distance) / duration;
        turn_rate[count++] = fabs(run->steps[i].dheading) / duration;
    }
    const double fast = rcal_quantile(speed, count, 0.9), sharp = rcal_quantile(turn_rate, count, 0.9);
    if (fast > top_speed)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "a tenth of the steps are faster than %.3g m/s; distance must be each step's own "
            "length in metres, not millimetres or a running total",
            fast);
    if (sharp > top_turn_rate)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "a tenth of the steps turn faster than %.3g rad/s; dheading must be each step's "
            "own turn in radians, not degrees or a heading",
            sharp);
    return RCAL_OK;
}

typedef struct {
    size_t count;
    rcal_odometry_step first;
} tally;

static void count_step(tally *t, const rcal_odometry_step *step) {
    if (t->count++ == 0)
        t->first = *step;
}

/* A wild step takes the last good one's value: dropping it would lose real motion. */
void rcal_screen_wild_steps(rcal_run *run, rcal_notes *notes) {
    tally wild = {0}, wrapped = {0};
    rcal_odometry_step good = {0};
    double usual = 0.1; /* s; a running mean of the steps' durations */
    for (size_t i = 0; i < run->step_count; i++) {
        rcal_odometry_step *step = &run->steps[i];
        const double duration = fmax(i ? step->time - step[-1].time : 0, usual);
        usual += 0.1 * (fmin(i ? step->time - step[-1].time : usual, 10 * usual + 0.1) - usual);
        if (fabs(step->distance) > fmax(top_speed * duration, 2) + 10 * fabs(good.distance) ||
            fabs(step->dheading) > top_turn_rate * duration + 3 * RCAL_PI) {
            count_step(&wild, step);
            step->distance = good.distance;
            step->dheading = good.dheading;
        } else if (fabs(step->dheading) > fmax(1.5 * RCAL_PI, top_turn_rate * duration)) {
            count_step(&wrapped, step);
            step->dheading = rcal_wrap_angle(step->dheading);
        }
        good = *step;
    }
    if (wild.count)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "%s/odometry.csv: replaced %zu impossible step%s with the step before; the first, at time "
            "%.3f, has distance %g and dheading %g",
            run->name, wild.count, wild.count == 1 ? "" : "s", wild.first.time, wild.first.distance,
            wild.first.dheading);
    if (wrapped.count)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "%s/odometry.csv: took a whole turn off %zu step%s where the heading seems to wrap round; the "
            "first, at time %.3f, has dheading %g",
            run->name, wrapped.count, wrapped.count == 1 ? "" : "s", wrapped.first.time,
            wrapped.first.dheading);
}

/* A step that took two periods but is as short as its neighbours has lost a row, which would pass for a
 * scale error. A late stamp differs: the next step makes up the time. */
void rcal_screen_lost_steps(rcal_run *run, rcal_notes *notes) {
    if (run->step_count < LEAST_STEPS)
        return;
    const double usual = run->steps[0].time - rcal_odometry_start(run),
                 longest = rcal_odometry_longest_step(run);
    tally filled = {0};
    for (rcal_odometry_step *step = run->steps + 2; step + 1 < run->steps + run->step_count; step++) {
        const double duration = step->time - step[-1].time, periods = duration / usual;
        const bool on_time = fmin(step[-1].time - step[-2].time, step[1].time - step->time) > 0.8 * usual;
        const double beside = fabs(step[-1].distance + step[1].distance) / 2;
        if (periods < 1.8 || duration > longest || !on_time || fabs(step->distance) >= 1.4 * beside)
            continue;
        count_step(&filled, step);
        step->distance *= round(periods);
        step->dheading *= round(periods);
    }
    if (filled.count)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "%s/odometry.csv: rows are missing before %zu step%s, first at time %.3f; each is taken to "
            "equal the step after it",
            run->name, filled.count, filled.count == 1 ? "" : "s", filled.first.time);
}

/* Spans that miss each other by less than their length may be one log cut short. */
static rcal_status check_overlap(const rcal_screener *s, const char *other, double first, double last) {
    const double from = s->run->steps[0].time, to = s->run->steps[s->run->step_count - 1].time;
    if (fmax(from - last, first - to) <= fmin(10, fmax(to - from, 1)))
        return RCAL_OK;
    return rcal_screen_refuse(
        s, "odometry.csv",
        "its times, %.1f to %.1f, do not overlap those of %s, %.1f to %.1f: the files are on "
        "different clocks",
        from, to, other, first, last);
}

rcal_status rcal_screen_odometry_clock(const rcal_screener *s) {
    if (s->run->step_count == 0 || s->count == 0)
        return RCAL_OK;
    return check_overlap(s, s->file, s->rows[0].time, s->rows[s->count - 1].time);
}

static rcal_status check_distances(const rcal_screener *s, const rcal_course *course) {
    const rcal_course_factor factor = rcal_course_distance_factor(course);
    if (factor.value < 0.6 || factor.value > 1.6)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "its distances are %.3g times the truth's, but must be each step's length in metres%s",
            1 / factor.value, rcal_screen_length_hint(1 / factor.value));
    double backwards = 0, all = 0;
    for (const rcal_leg *leg = course->legs; leg < course->legs + course->leg_count; leg++) {
        backwards += leg->travelled < 0;
        all += !isnan(leg->travelled);
    }
    if (backwards > 0.8 * all && all >= LEAST_STEPS)
        rcal_notes_add(
            s->notes, RCAL_NOTE_WARNING,
            "%s/odometry.csv: distance is negative for %.0f%% of the path; unless the robot drove backwards "
            "it has the wrong sign, and so will a lever arm",
            s->run->name, 100 * backwards / all);
    return RCAL_OK;
}

/* Odometry that gives every distance as positive makes the course seem to turn round on the spot. */
static rcal_status check_reversals(const rcal_screener *s, const rcal_course *course) {
    const double factor = rcal_course_turn_factor(course).value, gain = isfinite(factor) ? factor : 1;
    size_t unreported = 0, backwards = 0;
    double first = NAN;
    for (size_t k = 1; k < course->leg_count; k++) {
        const rcal_leg *leg = &course->legs[k], *before = leg - 1;
        const double turned = gain * (leg->turned - before->turned);
        backwards += leg->travelled < 0;
        if (leg->travelled > 0 && before->travelled > 0 && fabs(turned) < 2 &&
            leg->time - before->time < 20 &&
            fabs(rcal_wrap_angle(leg->course - before->course - turned)) > 2.6) {
            unreported++;
            first = fmin(first, leg->time);
        }
    }
    if (backwards > 0 || unreported < LEAST_REVERSALS || 60 * unreported < course->leg_count)
        return RCAL_OK;
    return rcal_screen_refuse(
        s, "odometry.csv",
        "distance stays positive though the truth changes direction %zu times, first at time "
        "%.1f; it must be negative in reverse",
        unreported, first);
}

/* Skid steering can halve a turn, so only what no wheels explain is refused. */
static rcal_status check_turns(const rcal_screener *s, const rcal_course *course) {
    const rcal_course_factor factor = rcal_course_turn_factor(course);
    const double rate = 1 / factor.value;
    if (factor.spread > 0.5 && rcal_course_is_coarse(course))
        return RCAL_OK;
    if (factor.spread > 1 || rate == 0)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "dheading does not follow the truth's turns; it must be each step's own turn in "
            "radians, on the truth's clock. Correct the file or remove it");
    if (rate < 0)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "dheading has the wrong sign: it turns the wrong way, at %.2g times the truth's rate. "
            "Anticlockwise is positive, so multiply it by %.2g",
            -rate, factor.value);
    if (rate > 3 || rate < 1.0 / 3)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "dheading turns %.3g times as far as the truth, but must be each step's turn in radians%s", rate,
            fabs(log(rate * RCAL_PI / 180)) < 0.4 ? "; is the unit degrees?" : "");
    if (rate > 1.5 || rate < 1 / 1.5)
        rcal_notes_add(
            s->notes, RCAL_NOTE_WARNING,
            "%s/odometry.csv: dheading turns %.2g times as far as the truth; check the wheel base. The "
            "calibration's turn gain corrects it",
            s->run->name, rate);
    return RCAL_OK;
}

rcal_status rcal_screen_odometry_against_truth(const rcal_screener *s) {
    const rcal_run *run = s->run;
    if (run->step_count == 0 || run->truth_count == 0)
        return RCAL_OK;
    rcal_status status =
        check_overlap(s, "truth.csv", run->truth[0].time, run->truth[run->truth_count - 1].time);
    if (status != RCAL_OK)
        return status;
    rcal_course course;
    status = rcal_course_create(run, &course, s->error);
    if (status == RCAL_OK)
        status = check_distances(s, &course);
    if (status == RCAL_OK)
        status = rcal_screen_step_lag(s, &course);
    if (status == RCAL_OK)
        status = check_reversals(s, &course);
    if (status == RCAL_OK)
        status = check_turns(s, &course);
    rcal_course_free(&course);
    return status;
}
