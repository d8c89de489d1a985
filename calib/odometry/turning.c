/* Each turn's error is a random walk plus the difference of two errors of the truth's heading: a moving
 * average of order one. Generalised least squares give the gain and the bias, and the walk's share of the
 * error is chosen by maximum likelihood (the local level model of Durbin and Koopman 2012, chapter 2). A
 * gyro's walk goes with time, and that of wheels with turning; the same likelihood shares it between them. A
 * stamp that is off errs by about a step, but that error does not add up. */
#include "calib/odometry/turning.h"

#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAST_TURNS = 10, TURNS_FOR_A_SHAPE = 1800 };

/* Estimates that are less sure than this tell a filter no more than its defaults do. */
static const double vaguest_gain = 0.02, vaguest_bias = 0.005;
static const double least_gain = 0.25; /* below it the reported turns are mostly noise */
static const double rounding = 2e-4;   /* rad */
static const double log_walk_reach = 12;

static size_t sample_headings(const rcal_run *run, const rcal_course *course, const rcal_pose *poses,
                              rcal_turn *turns) {
    const double max_gap = rcal_truth_over(poses, run->truth_count).max_gap;
    size_t count = 0;
    bool follows = false;
    for (size_t start = 0, i = 1; i < run->truth_count; i++) {
        if (!course->totals[i].covered || poses[i].time - poses[i - 1].time > max_gap) {
            start = i;
            follows = false;
        } else if (poses[i].time - poses[start].time > 0.999) {
            turns[count++] = (rcal_turn){poses[i].time, poses[i].time - poses[start].time,
                                         poses[i].heading - poses[start].heading,
                                         course->totals[i].turned - course->totals[start].turned, follows};
            start = i;
            follows = true;
        }
    }
    return count;
}

/* A leg's course is its mean heading only when the turning is even about it. */
static bool is_lopsided(const rcal_course *course, const rcal_course_leg *leg, double gain) {
    return leg > course->legs && leg + 1 < course->legs + course->leg_count &&
           fabs(gain * (leg[1].turned - 2 * leg->turned + leg[-1].turned)) > 0.2;
}

/* A course is known only up to whole turns; the odometry settles those. */
static size_t sample_courses(const rcal_course *course, double gain, rcal_turn *turns) {
    const rcal_course_leg *start = NULL;
    size_t count = 0;
    bool follows = false;
    for (const rcal_course_leg *leg = course->legs; leg < course->legs + course->leg_count; leg++) {
        if (isnan(leg->travelled) || !start) {
            start = isnan(leg->travelled) ? NULL : leg;
            follows = false;
        } else if (leg->time - start->time > 0.999 && !is_lopsided(course, leg, gain)) {
            const double reported = leg->turned - start->turned;
            const double turn =
                gain * reported + rcal_wrap_angle(leg->course - start->course - gain * reported);
            turns[count++] = (rcal_turn){leg->time, leg->time - start->time, turn, reported, follows};
            start = leg;
            follows = true;
        }
    }
    return count;
}

static void measure_sweeps(const rcal_run *run, rcal_turning *turning) {
    const rcal_odometry_step *step = run->steps, *end = step + run->step_count;
    for (rcal_turn *turn = turning->turns; turn < turning->turns + turning->turn_count; turn++) {
        for (; step < end && step->time <= turn->time; step++)
            turn->swept += step->time > turn->time - turn->duration ? fabs(step->dheading) : 0;
        if (step > run->steps && step < end)
            turn->at_stake = pow(step[-1].dheading, 2) + pow(step->dheading, 2);
        turning->at_stake += turn->at_stake / (double)turning->turn_count;
        turning->duration += turn->duration;
        turning->swept += turn->swept;
    }
}

/* Drops turns that no noise explains, as when the robot is picked up. */
static void drop_wild_turns(rcal_turning *turning, double gain, double *scratch) {
    rcal_turn *turns = turning->turns;
    for (size_t k = 0; k < turning->turn_count; k++)
        scratch[k] = turns[k].turn - gain * turns[k].reported;
    double usual;
    const double limit = fmax(8 * rcal_robust_sd(scratch, turning->turn_count, &usual), 0.25);
    size_t kept = 0;
    bool follows = true;
    for (size_t k = 0; k < turning->turn_count; k++) {
        const bool tame =
            fabs(turns[k].turn - gain * turns[k].reported - usual) <= limit + 0.1 * fabs(turns[k].turn);
        turns[kept] = turns[k];
        turns[kept].follows &= follows;
        kept += tame;
        follows = tame;
    }
    turning->turn_count = kept;
}

/* Whether truth and odometry differ by no more than a file's rounding, now or in sum. */
static bool is_copy(const rcal_turning *turning, double *scratch) {
    double sum = 0;
    for (size_t k = 0; k < turning->turn_count; k++) {
        sum += turning->turns[k].turn - turning->turns[k].reported;
        scratch[k] = fabs(turning->turns[k].turn - turning->turns[k].reported);
    }
    return rcal_quantile(scratch, turning->turn_count, 0.9) < rounding &&
           fabs(sum) < 2e-5 * turning->duration + 1e-3;
}

typedef struct {
    double by_turning; /* the share of the walk's variance that comes of turning */
    double by_stamps;  /* a stamp's mean variance, over the walk's and the truth's together */
} error_shape;

typedef struct {
    double excess, excess_sd; /* of the gain over 1 */
    double bias, bias_sd;
    double noise, scatter; /* the walk in an average second, and that with the truth's own error */
    double per_stake;      /* a stamp's variance, over what is at stake */
    error_shape shape;
    double log_walk, log_likelihood;
} regression;

/* How many average seconds' worth of the walk a turn holds. */
static double exposure(const rcal_turning *turning, const rcal_turn *turn, double by_turning) {
    return (1 - by_turning) * turn->duration +
           by_turning * turn->swept * turning->duration / (turning->swept + 1e-30);
}

/* `walk` is the walk's variance in a second over the variance of the truth's heading. */
static regression regress(const rcal_turning *turning, double walk, error_shape shape, bool with_gain) {
    double yy = 0, hh = 0, tt = 0, hy = 0, ty = 0, ht = 0, determinant = 1, log_determinant = 0;
    double y = 0, h = 0, t = 0, precision = 0, earlier = 1;
    const double by_stamps = shape.by_stamps * (1 + walk),
                 per_stake = by_stamps / (turning->at_stake + 1e-30);
    for (const rcal_turn *turn = turning->turns; turn < turning->turns + turning->turn_count; turn++) {
        /* The innovations, by the Cholesky factor of a tridiagonal covariance. */
        const double later = 1 + per_stake * turn->at_stake,
                     carried = turn->follows ? earlier * precision : 0;
        const double variance =
            walk * exposure(turning, turn, shape.by_turning) + earlier * (1 - carried) + later;
        earlier = later;
        y = turn->turn - turn->reported + carried * y;
        h = turn->reported + carried * h;
        t = turn->duration + carried * t;
        precision = 1 / variance;
        determinant *= variance;
        if (determinant > 1e200) { /* each factor is over 1 */
            log_determinant += log(determinant);
            determinant = 1;
        }
        yy += precision * y * y;
        hh += precision * h * h;
        tt += precision * t * t;
        hy += precision * h * y;
        ty += precision * t * y;
        ht += precision * h * t;
    }
    const double count = (double)turning->turn_count, own_hh = fmax(hh - ht * ht / tt, 1e-30);
    regression fit = {.excess = with_gain ? (hy - ht * ty / tt) / own_hh : 0, .shape = shape};
    fit.bias = (ty - fit.excess * ht) / tt;
    const double variance = fmax(yy - fit.excess * hy - fit.bias * ty, 1e-14 * yy + 1e-30) / (count - 2);
    fit.excess_sd = sqrt(variance / own_hh);
    fit.bias_sd = sqrt(variance / tt + (with_gain ? pow(fit.excess_sd * ht / tt, 2) : 0));
    fit.noise = sqrt(walk * variance);
    fit.scatter = sqrt((walk + 2) * variance);
    fit.per_stake = per_stake * variance;
    fit.log_likelihood = -0.5 * (count * log(variance) + log_determinant + log(determinant));
    return fit;
}

/* The noise is NaN unless the walk is plainly there. */
static regression best_walk(const rcal_turning *turning, error_shape shape, bool with_gain) {
    const regression still = regress(turning, 0, shape, with_gain);
    regression best = still;
    best.log_walk = -log_walk_reach;
    for (int stride = 8; stride >= 1; stride /= 2) {
        const double from = stride == 8 ? 0 : best.log_walk;
        const int reach = stride == 8 ? 3 : 1;
        for (int k = -reach; k <= reach; k += stride == 8 ? 1 : 2) {
            const double log_walk = from + 0.5 * stride * k;
            const regression fit = regress(turning, exp(log_walk), shape, with_gain);
            if (fit.log_likelihood > best.log_likelihood) {
                best = fit;
                best.log_walk = log_walk;
            }
        }
    }
    if (best.log_likelihood < still.log_likelihood + 3)
        best.noise = NAN;
    return best;
}

/* Under a coarse truth the likeliest walk is often 0, so the errors are those of the largest walk within one
 * nat of it, or four for a course, whose own errors last. */
static regression widened(const rcal_turning *turning, regression best, bool with_gain) {
    for (int k = 1; best.log_walk + 0.5 * k <= log_walk_reach; k++) {
        const regression wider = regress(turning, exp(best.log_walk + 0.5 * k), best.shape, with_gain);
        if (wider.log_likelihood < best.log_likelihood - (turning->source <= RCAL_HEADING_REVERSED ? 1 : 4))
            break;
        best.excess_sd = fmax(best.excess_sd, wider.excess_sd);
        best.bias_sd = fmax(best.bias_sd, wider.bias_sd);
    }
    return best;
}

/* Tries each size of the stamps' errors, then each share of turning, and a size must gain a nat. The stamps
 * go first, since their errors would pass for slip in turns, and again last, to give back what was slip. */
static regression best_regression(const rcal_turning *whole, bool with_gain) {
    static const double by_stamps[] = {0, 0.25, 2, 16}, by_turning[] = {0, 0.75, 0.94, 0.985};
    rcal_turning opening = *whole;
    opening.turn_count = whole->turn_count < TURNS_FOR_A_SHAPE ? whole->turn_count : TURNS_FOR_A_SHAPE;
    regression best = best_walk(&opening, (error_shape){0}, with_gain);
    /* Where the gain does not show, the reported turns are mostly noise, and weighing by them would tilt the
     * bias. */
    for (int round = 0; round < (!with_gain ? 1 : best.shape.by_turning > 0 ? 3 : 2); round++)
        for (size_t k = round < 2; k < RCAL_COUNT(by_stamps); k++) {
            const error_shape shape = round == 1 ? (error_shape){by_turning[k], best.shape.by_stamps}
                                                 : (error_shape){best.shape.by_turning, by_stamps[k]};
            const regression fit = best_walk(&opening, shape, with_gain);
            best = fit.log_likelihood > best.log_likelihood + 1 ? fit : best;
        }
    if (opening.turn_count < whole->turn_count)
        best = best_walk(whole, best.shape, with_gain);
    return widened(whole, best, with_gain);
}

/* Least squares through the running sum of the turns' errors. */
static double drift_slope(const rcal_turning *turning) {
    const double count = (double)turning->turn_count;
    double t = 0, y = 0, sum_t = 0, sum_y = 0, sum_tt = 0, sum_ty = 0;
    for (const rcal_turn *turn = turning->turns; turn < turning->turns + turning->turn_count; turn++) {
        t += turn->duration;
        y += turn->turn - turn->reported;
        sum_t += t;
        sum_y += y;
        sum_tt += t * t;
        sum_ty += t * y;
    }
    return (sum_ty - sum_t * sum_y / count) / (sum_tt - sum_t * sum_t / count);
}

/* Noise in the reported turns pulls the gain towards 0 by its share of their variance; slip does not. A run
 * cannot tell the two apart, so that share counts as uncertainty. On a straight run it is all of the
 * variance. */
static double gain_sd_of(const rcal_turning *turning, const regression *fit) {
    const double gain = 1 + fit->excess,
                 noise = isnan(fit->noise) ? 0 : fit->noise * sqrt(1 - fit->shape.by_turning);
    const rcal_turn *end = turning->turns + turning->turn_count;
    double rate = 0, squares = 0;
    for (const rcal_turn *turn = turning->turns; turn < end; turn++)
        rate += turn->reported / turning->duration;
    for (const rcal_turn *turn = turning->turns; turn < end; turn++)
        squares += pow(turn->reported - rate * turn->duration, 2);
    if (fabs(gain) < least_gain)
        return INFINITY;
    return hypot(fit->excess_sd, noise * noise * turning->duration / (gain * squares));
}

/* Errors that last for seconds add up faster than a walk fitted to single seconds says, so the walk is also
 * read from sums of turns, as Allan's variance is. Each sum holds the error of two true headings, and
 * counts for less as its two stamps may err. */
static double lasting_noise(const rcal_turning *turning, const regression *fit) {
    double squares = 0, time = 0, count = 0;
    for (size_t first = 1; first + RCAL_LASTING_SPAN <= turning->turn_count; first++) {
        double sum = 0, duration = 0;
        bool joined = true;
        for (const rcal_turn *turn = turning->turns + first;
             turn < turning->turns + first + RCAL_LASTING_SPAN; turn++) {
            sum += turn->turn - (1 + fit->excess) * turn->reported - fit->bias * turn->duration;
            joined &= turn->follows;
            duration += exposure(turning, turn, fit->shape.by_turning);
        }
        const double stamps = fit->per_stake * (turning->turns[first - 1].at_stake +
                                                turning->turns[first + RCAL_LASTING_SPAN - 1].at_stake);
        const double weight =
            joined ? 1 / pow(1 + stamps / (RCAL_LASTING_SPAN * fit->noise * fit->noise), 2) : 0;
        squares += weight * (sum * sum - stamps - (fit->scatter * fit->scatter - fit->noise * fit->noise));
        time += weight * duration;
        count += weight;
    }
    return fit->noise * sqrt(rcal_lasting_factor(squares / time / (fit->noise * fit->noise), count));
}

double rcal_lasting_factor(double ratio, double sums) {
    /* The relative variance of a mean square of overlapping sums is 4/3 of their span over their number. */
    return ratio > 1 + 3 * sqrt(4.0 / 3 * RCAL_LASTING_SPAN / sums) ? ratio : 1;
}

static void estimate(rcal_turning *turning) {
    const regression full = best_regression(turning, true);
    const double gain_sd = gain_sd_of(turning, &full);
    const bool gain_shown = gain_sd < fmax(vaguest_gain, fabs(full.excess) / 2);
    const regression fit = gain_shown ? full : best_regression(turning, false);
    if (gain_shown) {
        turning->gain = 1 + full.excess;
        turning->gain_sd = gain_sd;
    }
    if (fit.bias_sd < vaguest_bias) {
        turning->bias = fit.bias;
        turning->bias_sd = fit.bias_sd;
    }
    /* A truth that agrees with the odometry this closely got its heading from the same gyro. */
    const double noise = fit.scatter > 2 * rounding ? lasting_noise(turning, &fit) : NAN;
    turning->noise = noise * sqrt(1 - fit.shape.by_turning);
    turning->turning_noise =
        noise * sqrt(fit.shape.by_turning * turning->duration / (turning->swept + 1e-30));
    turning->drift = drift_slope(turning);
}

static void fit_turns(const rcal_run *run, const rcal_course *course, rcal_turning *turning,
                      double *scratch) {
    const rcal_course_factor factor = rcal_course_turn_factor(course);
    const double gain = isfinite(factor.value) && factor.spread < 0.5 ? factor.value : 1;
    turning->source = rcal_heading_from_course(run, course, turning->poses);
    const bool given = turning->source == RCAL_HEADING_GIVEN || turning->source == RCAL_HEADING_REVERSED;
    turning->turn_count = given ? sample_headings(run, course, turning->poses, turning->turns)
                                : sample_courses(course, gain, turning->turns);
    drop_wild_turns(turning, gain, scratch);
    measure_sweeps(run, turning);
    if (turning->turn_count < LEAST_TURNS)
        return;
    turning->copied = given && is_copy(turning, scratch);
    if (!turning->copied)
        estimate(turning);
}

rcal_status rcal_turning_fit(const rcal_run *run, rcal_turning *turning, rcal_error *error) {
    const size_t room = run->truth_count + 1;
    RCAL_SCRATCH(double, scratch, room, error);
    *turning = (rcal_turning){.gain = NAN,
                              .gain_sd = NAN,
                              .bias = NAN,
                              .bias_sd = NAN,
                              .noise = NAN,
                              .turning_noise = NAN,
                              .drift = NAN,
                              .turns = malloc(room * sizeof *turning->turns),
                              .poses = malloc(room * sizeof *turning->poses)};
    if (!turning->turns || !turning->poses)
        return RCAL_OUT_OF_MEMORY(error);
    RCAL_AUTO(rcal_course) course = {0};
    RCAL_TRY(rcal_course_create(run, &course, error));
    fit_turns(run, &course, turning, scratch);
    return RCAL_OK;
}

void rcal_turning_free(rcal_turning *turning) {
    free(turning->turns);
    free(turning->poses);
    *turning = (rcal_turning){0};
}

static void note_source(rcal_heading_source source, const char *name, rcal_notes *notes) {
    if (source == RCAL_HEADING_REVERSED)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "The truth's heading in %s points backwards, so it is turned round.", name);
    if (source == RCAL_HEADING_REPLACED)
        rcal_notes_add(notes, RCAL_NOTE_WARNING,
                       "%s/truth.csv: the heading does not point along the motion (it should be in radians, "
                       "anticlockwise from the x axis), so the course is used instead",
                       name);
    if (source == RCAL_HEADING_DERIVED || source == RCAL_HEADING_REPLACED)
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN,
                       "The heading in %s comes from the course, so the run cannot show an angle between the "
                       "two (alpha).",
                       name);
}

static void note_drift(const rcal_turning *turning, const char *name, rcal_notes *notes) {
    const bool geared = fabs(turning->gain - 1) > fmax(3 * turning->gain_sd, 0.005);
    if (geared)
        rcal_notes_add(notes, RCAL_NOTE_FINDING,
                       "In %s the robot turns %.3f times as far as its odometry reports.", name,
                       turning->gain);
    if (!(fabs(turning->bias) > 3 * turning->bias_sd))
        return;
    char parts[128] = "";
    if (geared && fabs(turning->drift - turning->bias) > 0.1 * fabs(turning->bias))
        snprintf(parts, sizeof parts, ": a gyro bias of %#.2g deg/s, and the rest from that turn gain",
                 turning->bias * RCAL_DEGREES);
    rcal_notes_add(notes, RCAL_NOTE_FINDING,
                   "In %s the gyro drift is %#.2g deg/s, or %.0f degrees over the run%s.", name,
                   turning->drift * RCAL_DEGREES, turning->drift * turning->duration * RCAL_DEGREES, parts);
}

void rcal_turning_note(const rcal_turning *turning, const char *run_name, rcal_notes *notes) {
    note_source(turning->source, run_name, notes);
    if (turning->copied) {
        rcal_notes_add(
            notes, RCAL_NOTE_UNSEEN,
            "The odometry's heading in %s is the truth's own, so the run says nothing about a gyro: turn "
            "gain, gyro bias and heading noise are left unknown.",
            run_name);
        return;
    }
    note_drift(turning, run_name, notes);
    if (isnan(turning->gain))
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN, "The turning in %s varies too little to show a turn gain.",
                       run_name);
    if (isnan(turning->bias))
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN, "The run %s is too short or too noisy to show a gyro bias.",
                       run_name);
    if (isnan(turning->noise))
        rcal_notes_add(notes, RCAL_NOTE_UNSEEN,
                       "The truth in %s cannot show the heading noise: its own heading is too coarse, or "
                       "comes from the same gyro.",
                       run_name);
}
