/* Mistakes in the odometry. With a truth each is a hypothesis, scored by how well short stretches of dead
 * reckoning take the shape of the true path. That needs no true heading, and a drifting gyro
 * hardly counts. */
#include "calib/joint/rough.h"
#include "calib/screen/screener.h"
#include "model/faults.h"
#include "model/layout.h"
#include "model/numeric/circle.h"
#include "model/numeric/order.h"
#include "model/truth/course.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 1024, LEAST_STEPS = 16, LEAST_REVERSALS = 5, PROBES = 96, LEAST_PROBES = 12, KNOTS = 9 };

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
    if (fast > RCAL_TOP_SPEED)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "a tenth of the steps are faster than %.3g m/s; distance must be each step's own "
            "length in metres, not millimetres or a running total",
            fast);
    if (sharp > RCAL_TOP_TURN_RATE)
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
    const double period = rcal_odometry_period(run);
    tally wild = {0}, wrapped = {0};
    size_t kept = 0;
    double began = run->step_count ? run->steps[0].time : 0, before = 0;
    for (size_t i = 0; i < run->step_count; i++) {
        rcal_odometry_step step = run->steps[i];
        const rcal_step_verdict verdict = rcal_step_judge(&step, fmax(step.time - began, period), &before);
        began = step.time;
        if (verdict != RCAL_STEP_SOUND)
            count_step(verdict == RCAL_STEP_WRAPPED ? &wrapped : &wild, &run->steps[i]);
        if (verdict != RCAL_STEP_IMPOSSIBLE)
            run->steps[kept++] = step;
    }
    run->step_count = kept;
    if (wild.count)
        rcal_screen_warn(
            s, "odometry.csv",
            "left out %zu impossible step%s; the first, at time %.3f, has distance %g and dheading %g",
            wild.count, rcal_plural(wild.count), wild.first.time, wild.first.distance, wild.first.dheading);
    if (wrapped.count)
        rcal_screen_warn(
            s, "odometry.csv",
            "took a whole turn off %zu step%s where the heading seems to wrap round; the first, at "
            "time %.3f, has dheading %g",
            wrapped.count, rcal_plural(wrapped.count), wrapped.first.time, wrapped.first.dheading);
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
    const char *name;     /* of what stands for the truth */
    bool of_antenna;      /* it is a rough track from the ranges */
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

typedef struct {
    double before, after; /* mean misfits; NaN when the run is too short to tell */
    double z;             /* of the probes' improvements, were their signs a matter of chance */
} paired_test;

static paired_test compare(const comparison *c, step_amendment from, step_amendment to, size_t probes) {
    const size_t taken = 2 * c->reach + KNOTS * c->stride;
    const size_t room = c->s->truth.count > taken ? c->s->truth.count - taken : 0;
    const bool same =
        from.forward == to.forward && from.left == to.left && from.turn == to.turn && from.late == to.late;
    double before = 0, after = 0, squares = 0, count = 0;
    for (size_t i = 0; i < room; i += room / probes + (KNOTS / 2) * c->stride) {
        const double a = probe_misfit(c, c->reach + i, &from),
                     b = same ? a : probe_misfit(c, c->reach + i, &to);
        if (isnan(a + b))
            continue;
        before += a;
        after += b;
        squares += (a - b) * (a - b);
        count++;
    }
    if (count < LEAST_PROBES)
        return (paired_test){NAN, NAN, NAN};
    return (paired_test){before / count, after / count, (before - after) / sqrt(squares)};
}

static double misfit(const comparison *c, step_amendment a) {
    return compare(c, a, a, PROBES).before;
}

/* A noisy truth or a current leaves a misfit that no change halves, but a real one still helps nearly every
 * probe that it touches. */
static bool is_decisive(const comparison *c, step_amendment from, step_amendment to) {
    const paired_test result = compare(c, from, to, 8 * (size_t)PROBES);
    if (!(result.after < result.before / 2 || (result.z > 3.5 && result.after < 0.95 * result.before)))
        return false;
    /* Curling the odometry up into a point is no explanation, however wrong it was. */
    return result.after < compare(c, (step_amendment){.late = to.late}, to, 8 * (size_t)PROBES).before / 2;
}

/* A sharp minimum where the log stands spares the search. */
static step_amendment best_clock(const comparison *c, step_amendment a) {
    const ptrdiff_t reach = (ptrdiff_t)c->reach;
    const ptrdiff_t near = (ptrdiff_t)fmin(ceil(2 * noted_lag / c->s->truth.period), (double)reach);
    step_amendment early = a, late = a, best = a;
    early.late = -near;
    late.late = near;
    double least = misfit(c, a);
    if (!(fmin(misfit(c, early), misfit(c, late)) < 1.1 * least))
        return a;
    for (a.late = -reach; a.late <= reach; a.late += near / 4 + 1 + labs(a.late) / 32) {
        const double own = misfit(c, a);
        best = own < least ? a : best;
        least = fmin(least, own);
    }
    return best;
}

/* A track of the antenna leads or trails the wheels by its lever arm, which a lag would mimic. */
static rcal_status judge_clock(const comparison *c, step_amendment a, step_amendment shifted) {
    const double period = c->s->truth.period, lag = -(double)shifted.late * period,
                 longest_lever = 1.5; /* m */
    const bool halved = misfit(c, shifted) < misfit(c, a) / 2;
    const bool far = fabs(lag) * c->course->scale.speed > longest_lever;
    if (fabs(lag) < fmax(noted_lag, 1.5 * period) || !is_decisive(c, a, shifted) || !(far || halved))
        return RCAL_OK;
    if (fabs(lag) > longest_lag && (far || !c->of_antenna))
        return rcal_screen_refuse(c->s, "odometry.csv",
                                  "it is not on the %s's clock; they agree when %.1f s is added to its times",
                                  c->name, lag);
    rcal_screen_warn(c->s, "odometry.csv", "it agrees best with the %s when %.1f s is added to its times",
                     c->name, lag);
    return RCAL_OK;
}

/* Skid steering can halve a turn, so only what no wheels explain is refused. */
static rcal_status judge_turns(const comparison *c, double factor) {
    const rcal_screener *s = c->s;
    const double rate = 1 / factor;
    if (rate < 0)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "dheading has the wrong sign: it turns the wrong way, at %.2g times the %s's rate. "
            "Anticlockwise is positive, so multiply it by %.2g",
            -rate, c->name, factor);
    if (rate > 3 || rate < 1.0 / 3)
        return rcal_screen_refuse(
            s, "odometry.csv",
            "dheading turns %.3g times as far as the %s, but must be each step's turn in radians%s", rate,
            c->name, fabs(log(rate * RCAL_PI / 180)) < 0.4 ? "; is the unit degrees?" : "");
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
    if (backwards > 0 || flips < LEAST_REVERSALS || 120 * flips < course->leg_count ||
        rcal_course_is_coarse(course))
        return RCAL_OK;
    return rcal_screen_refuse(
        s, "odometry.csv",
        "distance stays positive though the truth changes direction %zu times, first at "
        "time %.1f; it must be negative in reverse",
        flips, first);
}

static rcal_status compare_with_truth(const rcal_screener *s, const rcal_course *course, bool rough) {
    const double knot_time = fmax(0.4, 4 * course->scale.jitter / course->scale.speed),
                 poses = (double)s->truth.count;
    const comparison c = {s,
                          course,
                          (size_t)fmin(ceil(0.99 * knot_time / s->truth.period), poses),
                          (size_t)fmin(widest_search / s->truth.period, poses / 8),
                          rough ? "ranged track" : "truth",
                          rough};
    const double factor = rcal_course_distance_factor(course).value;
    step_amendment a = {1, 1, 1, 0};
    /* Worn or wrongly sized wheels are calibrated; half or double is a radius taken for a diameter. */
    if (isfinite(factor) && fabs(log(factor)) > log(1.6) &&
        is_decisive(&c, a, (step_amendment){factor, factor, 1, 0}))
        return rcal_screen_refuse(
            s, "odometry.csv",
            "its distances are %.3g times the %s's, but must be each step's length in metres%s", 1 / factor,
            c.name, rcal_hint_at_unit(1 / factor).text);
    a.forward = a.left = isfinite(factor) ? factor : 1;
    if (is_decisive(&c, a, (step_amendment){a.forward, -a.left, 1, 0}))
        return rcal_screen_refuse(s, "odometry.csv",
                                  "lateral has the wrong sign; travel to the left is positive");
    step_amendment turned = a, mirrored = a;
    turned.turn = rcal_course_turn_factor(course).value;
    mirrored.turn = -1;
    if (isinf(turned.turn))
        rcal_screen_warn(s, "odometry.csv", "dheading is 0 where the truth turns");
    turned = isfinite(turned.turn) && misfit(&c, turned) <= misfit(&c, mirrored) ? turned : mirrored;
    /* Turns at the wrong time fit no better than wrong turns, so the two mistakes compete. */
    step_amendment shifted = best_clock(&c, a);
    if (is_decisive(&c, a, turned) && !(shifted.late != 0 && misfit(&c, shifted) < misfit(&c, turned))) {
        RCAL_TRY(judge_turns(&c, turned.turn));
        a = turned;
        shifted = shifted.late != 0 ? best_clock(&c, a) : a;
    }
    RCAL_TRY(judge_clock(&c, a, shifted));
    return rough ? RCAL_OK : check_directions(s, course);
}

static rcal_status compare_with(const rcal_screener *s, bool rough) {
    RCAL_AUTO(rcal_course) course = {0};
    RCAL_TRY(rcal_course_create(s->run, &course, s->error));
    return course.scale.speed > 0 ? compare_with_truth(s, &course, rough) : RCAL_OK;
}

/* With no truth, the track that the ranges alone give stands in, unless its mirror image fits as well. It is
 * too rough for warnings. */
static rcal_status compare_with_ranges(const rcal_screener *s) {
    rcal_run run = *s->run;
    run.range_count = s->count;
    run.truth_count = run.step_count = 0;
    const rcal_layout layout = rcal_layout_of_run(&run, NAN);
    rcal_rough rough;
    rcal_status status = RCAL_BAD_INPUT;
    if (layout.surveyed >= 3 && layout.symmetry == RCAL_SYMMETRY_NONE)
        status = rcal_rough_find(&run, s->tag_height, NULL, 0, &rough, s->error);
    if (status != RCAL_OK)
        return status == RCAL_NO_MEMORY ? status : RCAL_OK;
    rcal_screener ranged = *s;
    run.step_count = s->run->step_count;
    run.truth = rough.poses;
    run.truth_count = rough.count;
    ranged.run = &run;
    ranged.notes = NULL;
    ranged.truth = rcal_truth_over(rough.poses, rough.count);
    if (rough.count >= 2 && rough.spread < layout.off_line / 5)
        status = compare_with(&ranged, true);
    rcal_rough_free(&rough);
    return status;
}

rcal_status rcal_screen_odometry(const rcal_screener *s, bool may_estimate) {
    const rcal_truth *truth = &s->truth;
    if (s->run->step_count < 2 || (truth->count < 2 && s->count == 0))
        return RCAL_OK;
    if (truth->count < 2) {
        RCAL_TRY(check_overlap(s, s->file, s->rows[0].time, s->rows[s->count - 1].time));
        return may_estimate ? compare_with_ranges(s) : RCAL_OK;
    }
    RCAL_TRY(check_overlap(s, "truth.csv", truth->poses[0].time, truth->poses[truth->count - 1].time));
    return compare_with(s, false);
}
