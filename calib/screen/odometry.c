/* Mistakes in the odometry. With a truth each is a hypothesis, scored by how well short stretches of dead
 * reckoning take the shape of the true path. That needs no true heading, and a drifting gyro hardly counts.
 */
#include "calib/screen/screener_private.h"
#include "model/numeric/circle.h"
#include "model/numeric/order.h"
#include "model/truth/course.h"

#include <math.h>

enum { SAMPLES = 1024, LEAST_STEPS = 16, LEAST_REVERSALS = 8, PROBES = 96, LEAST_PROBES = 12, KNOTS = 9 };

/* m/s and rad/s. No robot that has odometry keeps these up. */
static const double top_speed = 100, top_turn_rate = 12;

/* s. A shorter lag hardly moves the odometry's parameters, and a longer one spoils them. */
static const double noted_lag = 0.4, longest_lag = 1.5, widest_search = 40;

rcal_status rcal_screen_step_rates(const rcal_screener *s) {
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
        speed[count] = hypot(run->steps[i].distance, run->steps[i].lateral) / duration;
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

/* The motion in an impossible step is unknown, so its row is lost like any other. */
void rcal_screen_wild_steps(const rcal_screener *s) {
    rcal_run *run = s->run;
    const double period = rcal_odometry_period(run), least_leap = 2; /* m */
    tally wild = {0}, wrapped = {0};
    size_t kept = 0;
    double began = run->step_count ? run->steps[0].time : 0, before = 0;
    for (size_t i = 0; i < run->step_count; i++) {
        rcal_odometry_step step = run->steps[i];
        const double duration = fmax(step.time - began, period),
                     travel = fabs(step.distance) + fabs(step.lateral);
        began = step.time;
        if (travel > fmax(top_speed * duration, least_leap) + 10 * before ||
            fabs(step.dheading) > top_turn_rate * duration + 3 * RCAL_PI) {
            count_step(&wild, &step);
            continue;
        }
        if (fabs(step.dheading) > fmax(1.5 * RCAL_PI, top_turn_rate * duration)) {
            count_step(&wrapped, &step);
            step.dheading = rcal_wrap_angle(step.dheading);
        }
        before = travel;
        run->steps[kept++] = step;
    }
    run->step_count = kept;
    if (wild.count)
        rcal_screen_warn(
            s, "odometry.csv",
            "left out %zu impossible step%s; the first, at time %.3f, has distance %g and dheading %g",
            wild.count, wild.count == 1 ? "" : "s", wild.first.time, wild.first.distance,
            wild.first.dheading);
    if (wrapped.count)
        rcal_screen_warn(
            s, "odometry.csv",
            "took a whole turn off %zu step%s where the heading seems to wrap round; the first, at "
            "time %.3f, has dheading %g",
            wrapped.count, wrapped.count == 1 ? "" : "s", wrapped.first.time, wrapped.first.dheading);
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

/* Factors for the steps' columns, and by how many true poses their times are late. */
typedef struct {
    double forward, left, turn;
    ptrdiff_t late;
} step_amendment;

typedef struct {
    const rcal_screener *s;
    const rcal_course *course;
    size_t stride, reach; /* in poses: between a probe's knots, and of the search for a clock each way */
} comparison;

/* The root mean square distance from the truth to the dead reckoning that is best laid over it. */
static double probe_misfit(const comparison *c, size_t first, const step_amendment *a) {
    const rcal_pose *origin = c->s->truth.poses + first, *pose = origin;
    const rcal_odometry_total *total = c->course->totals + first + a->late;
    double x = 0, y = 0, heading = 0, dot = 0, cross = 0, squares = 0, sum[4] = {0};
    for (int knot = 1; knot < KNOTS; knot++, total += c->stride) {
        const rcal_odometry_total *next = total + c->stride;
        pose += c->stride;
        if (!next->covered ||
            pose->time - pose[-(ptrdiff_t)c->stride].time > 2 * (double)c->stride * c->s->truth.period)
            return NAN;
        const double turn = a->turn * (next->turned - total->turned);
        const double forward = a->forward * (next->forward - total->forward),
                     left = a->left * (next->left - total->left);
        const rcal_direction way = rcal_direction_of(heading + turn / 2);
        const double gx = pose->x - origin->x, gy = pose->y - origin->y;
        x += forward * way.c - left * way.s;
        y += forward * way.s + left * way.c;
        heading += turn;
        dot += x * gx + y * gy;
        cross += x * gy - y * gx;
        squares += x * x + y * y + gx * gx + gy * gy;
        sum[0] += x;
        sum[1] += y;
        sum[2] += gx;
        sum[3] += gy;
    }
    dot -= (sum[0] * sum[2] + sum[1] * sum[3]) / KNOTS;
    cross -= (sum[0] * sum[3] - sum[1] * sum[2]) / KNOTS;
    squares -= (sum[0] * sum[0] + sum[1] * sum[1] + sum[2] * sum[2] + sum[3] * sum[3]) / KNOTS;
    return sqrt(fmax(squares - 2 * sqrt(dot * dot + cross * cross), 0) / KNOTS);
}

/* NaN when the run is too short to tell. */
static double misfit(const comparison *c, step_amendment a) {
    const size_t taken = 2 * c->reach + KNOTS * c->stride;
    const size_t room = c->s->truth.count > taken ? c->s->truth.count - taken : 0;
    double sum = 0, count = 0;
    for (size_t i = 0; i < room; i += room / PROBES + c->stride) {
        const double own = probe_misfit(c, c->reach + i, &a);
        sum += isnan(own) ? 0 : own;
        count += !isnan(own);
    }
    return count < LEAST_PROBES ? NAN : sum / count;
}

static bool is_decisive(const comparison *c, step_amendment from, step_amendment to) {
    return misfit(c, to) < misfit(c, from) / 2;
}

/* A sharp minimum where the log stands spares the search. */
static rcal_status check_clock(const comparison *c, step_amendment a) {
    const double period = c->s->truth.period, as_logged = misfit(c, a);
    const ptrdiff_t reach = (ptrdiff_t)c->reach,
                    near = (ptrdiff_t)fmin(ceil(2 * noted_lag / period), (double)reach);
    step_amendment early = a, late = a, best = a;
    early.late = -near;
    late.late = near;
    if (!(fmin(misfit(c, early), misfit(c, late)) < 1.2 * as_logged))
        return RCAL_OK;
    double least = as_logged;
    for (a.late = -reach; a.late <= reach; a.late += near / 4 + 1) {
        const double own = misfit(c, a);
        best = own < least ? a : best;
        least = fmin(least, own);
    }
    const double lag = -(double)best.late * period;
    if (!(least < as_logged / 2) || fabs(lag) < fmax(noted_lag, 1.5 * period))
        return RCAL_OK;
    if (fabs(lag) > longest_lag)
        return rcal_screen_refuse(
            c->s, "odometry.csv",
            "it is not on the truth's clock; they agree when %.1f s is added to its times", lag);
    rcal_screen_warn(c->s, "odometry.csv", "it agrees best with the truth when %.1f s is added to its times",
                     lag);
    return RCAL_OK;
}

/* Skid steering can halve a turn, so only what no wheels explain is refused. */
static rcal_status check_turns(const comparison *c, step_amendment *a) {
    const rcal_screener *s = c->s;
    const rcal_course_factor factor = rcal_course_turn_factor(c->course);
    const double rate = 1 / factor.value;
    step_amendment turned = *a;
    turned.turn = factor.value;
    if (rate == 0)
        rcal_screen_warn(s, "odometry.csv", "dheading is 0 where the truth turns");
    if (!is_decisive(c, *a, turned))
        return RCAL_OK;
    *a = turned;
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
        rcal_screen_warn(
            s, "odometry.csv",
            "dheading turns %.2g times as far as the truth; check the wheel base. The calibration's "
            "turn gain corrects it",
            rate);
    return RCAL_OK;
}

/* Odometry that gives every distance as positive makes the course seem to turn round on the spot. */
static rcal_status check_directions(const rcal_screener *s, const rcal_course *course) {
    const double factor = rcal_course_turn_factor(course).value, gain = isfinite(factor) ? factor : 1;
    size_t flips = 0, backwards = 0, wheeled = 0;
    double first = NAN;
    for (size_t k = 1; k < course->leg_count; k++) {
        const rcal_course_leg *leg = &course->legs[k], *before = leg - 1;
        const double turned = gain * (leg->turned - before->turned);
        wheeled += !isnan(leg->travelled);
        backwards += fabs(leg->sideslip) > 0.75 * RCAL_PI;
        if (!isnan(leg->travelled + before->travelled) && fabs(turned) < 2 && leg->time - before->time < 20 &&
            fabs(rcal_wrap_angle(leg->course - before->course - turned)) > 2.6) {
            flips++;
            first = fmin(first, leg->time);
        }
    }
    if (wheeled >= LEAST_STEPS && 5 * backwards > 4 * wheeled)
        rcal_screen_warn(
            s, "odometry.csv",
            "distance is negative for %zu%% of the path; unless the robot drove backwards it has the "
            "wrong sign, and so will a lever arm",
            100 * backwards / wheeled);
    if (course->unreported >= LEAST_STEPS && 10 * course->unreported > wheeled)
        rcal_screen_warn(
            s, "odometry.csv",
            "it reports under half of the motion on %zu%% of the path; sideways travel belongs in a "
            "column `lateral`",
            100 * course->unreported / (wheeled + course->unreported));
    if (backwards > 0 || flips < LEAST_REVERSALS || 60 * flips < course->leg_count ||
        rcal_course_is_coarse(course))
        return RCAL_OK;
    return rcal_screen_refuse(
        s, "odometry.csv",
        "distance stays positive though the truth changes direction %zu times, first at "
        "time %.1f; it must be negative in reverse",
        flips, first);
}

static rcal_status compare_with_truth(const rcal_screener *s, const rcal_course *course) {
    const double knot_time = fmax(0.4, 4 * course->scale.jitter / course->scale.speed),
                 poses = (double)s->truth.count;
    const comparison c = {s, course, (size_t)fmin(ceil(0.99 * knot_time / s->truth.period), poses),
                          (size_t)fmin(widest_search / s->truth.period, poses / 8)};
    const double factor = rcal_course_distance_factor(course).value;
    step_amendment a = {1, 1, 1, 0};
    /* Worn or wrongly sized wheels are calibrated; half or double is a radius taken for a diameter. */
    if (fabs(log(factor)) > log(1.6) && is_decisive(&c, a, (step_amendment){factor, factor, 1, 0}))
        return rcal_screen_refuse(
            s, "odometry.csv",
            "its distances are %.3g times the truth's, but must be each step's length in metres%s",
            1 / factor, rcal_hint_at_unit(1 / factor).text);
    a.forward = a.left = isfinite(factor) ? factor : 1;
    if (is_decisive(&c, a, (step_amendment){a.forward, -a.left, 1, 0}))
        return rcal_screen_refuse(s, "odometry.csv",
                                  "lateral has the wrong sign; travel to the left is positive");
    rcal_status status = check_turns(&c, &a);
    if (status == RCAL_OK)
        status = check_clock(&c, a);
    return status == RCAL_OK ? check_directions(s, course) : status;
}

rcal_status rcal_screen_odometry(const rcal_screener *s) {
    const rcal_truth *truth = &s->truth;
    if (s->run->step_count < 2)
        return RCAL_OK;
    if (truth->count < 2)
        return s->count ? check_overlap(s, s->file, s->rows[0].time, s->rows[s->count - 1].time) : RCAL_OK;
    rcal_status status =
        check_overlap(s, "truth.csv", truth->poses[0].time, truth->poses[truth->count - 1].time);
    rcal_course course = {0};
    if (status == RCAL_OK)
        status = rcal_course_create(s->run, &course, s->error);
    if (status == RCAL_OK && course.scale.speed > 0)
        status = compare_with_truth(s, &course);
    rcal_course_free(&course);
    return status;
}
