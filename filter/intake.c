#include "filter/intake.h"

#include "filter/setup.h"
#include "model/faults.h"

#include <math.h>
#include <string.h>

/* Seconds. A stamp this far from the rest is a fault or follows a silence; a range may be this late. */
static const double least_horizon = 3;
/* Seconds by which delivery may reorder steps. */
static const double step_disorder = 0.5;

void rcal_intake_reset(rcal_intake *intake, rcal_streak *streaks, size_t beacon_count, double least_offset) {
    /* Until the log has shown its pace, pauses and steps may be long. */
    *intake = (rcal_intake){
        .longest_pause = 4 * least_horizon, .least_range = fmin(least_offset, 0) - 100, .step_period = 0.1};
    for (size_t k = 0; k < RCAL_SOURCE_COUNT; k++)
        intake->clocks[k] = (rcal_source_clock){.latest = -INFINITY, .stray = NAN};
    memset(streaks, 0, beacon_count * sizeof *streaks);
}

static void count_rejection(rcal_intake *intake, rcal_rejection why, const rcal_input *input) {
    if (intake->counts.rejected[why]++ > 0)
        return;
    intake->counts.first[why] =
        input->source == RCAL_SOURCE_RADIO
            ? input->range
            : (rcal_range){.time = input->time, .range = input->step.distance, .beacon = -1};
}

bool rcal_intake_reject(rcal_intake *intake, rcal_rejection why, const rcal_input *input) {
    intake->counts.latest = why;
    count_rejection(intake, why, input);
    return false;
}

static uint64_t hash_of(const double values[4]) {
    uint64_t hash = 0, bits;
    for (size_t k = 0; k < 4; k++) {
        memcpy(&bits, &values[k], sizeof bits);
        hash = (hash ^ hash >> 29 ^ bits) * 0x9e3779b97f4a7c15;
    }
    return hash;
}

/* Equal steps with one stamp are real if they were held up together, which the time before them shows. */
static bool is_repeat(rcal_intake *intake, const rcal_input *input) {
    const rcal_range *range = &input->range;
    const rcal_odometry_step *step = &input->step;
    const bool is_step = input->source == RCAL_SOURCE_ODOMETRY;
    const uint64_t hash =
        is_step ? hash_of((double[]){step->time, step->distance, step->dheading, step->lateral})
                : hash_of((double[]){range->time, range->range, range->beacon + 0.5 * range->kind,
                                     range->reference * RCAL_MAX_TAGS + range->tag + 1});
    const rcal_source_clock *clock = &intake->clocks[input->source];
    const bool fresh = input->time + clock->shift > clock->latest && isnan(clock->stray);
    if (!fresh && !(is_step && intake->steps_due > 0.5))
        for (size_t k = 0; k < RCAL_REMEMBERED_LINES; k++)
            if (intake->lines[k] == hash)
                return true;
    intake->lines[intake->line_count++ % RCAL_REMEMBERED_LINES] = hash;
    return false;
}

static bool is_stuck(rcal_intake *intake, rcal_streak *streak, double value) {
    if (value != streak->value)
        *streak = (rcal_streak){.value = value, .changes_before = ++intake->changes};
    return rcal_is_stuck(++streak->repeats, intake->changes - streak->changes_before);
}

static bool is_possible(rcal_intake *intake, rcal_odometry_step *step) {
    const rcal_source_clock *clock = &intake->clocks[RCAL_SOURCE_ODOMETRY];
    const double elapsed = isinf(clock->latest) ? 1 : step->time + clock->shift - clock->latest;
    const rcal_step_verdict verdict =
        rcal_step_judge(step, fmax(elapsed, intake->step_period), &intake->step_length);
    intake->counts.unwrapped_turns += verdict == RCAL_STEP_WRAPPED;
    return verdict != RCAL_STEP_IMPOSSIBLE;
}

static rcal_rejection judge(rcal_intake *intake, rcal_streak *streaks, rcal_input *input) {
    const rcal_range *range = &input->range;
    const rcal_odometry_step *step = &input->step;
    const bool is_step = input->source == RCAL_SOURCE_ODOMETRY;
    const double size =
        is_step ? fabs(step->distance) + fabs(step->lateral) + fabs(step->dheading) : fabs(range->range);
    if (!(fabs(input->time) < RCAL_ABSURD && size < RCAL_ABSURD))
        return RCAL_REJECTED_INVALID;
    if (intake->unscreened)
        return RCAL_ACCEPTED;
    if (is_repeat(intake, input))
        return RCAL_REJECTED_REPEAT;
    if (is_step)
        return is_possible(intake, &input->step) ? RCAL_ACCEPTED : RCAL_REJECTED_IMPOSSIBLE_STEP;
    if (rcal_is_no_reply(range) || (rcal_is_distance(range->kind) && range->range < intake->least_range))
        return RCAL_REJECTED_NO_REPLY;
    return is_stuck(intake, &streaks[range->beacon], range->range) ? RCAL_REJECTED_STUCK : RCAL_ACCEPTED;
}

static double now_of(const rcal_intake *intake) {
    return fmax(intake->clocks[RCAL_SOURCE_ODOMETRY].latest, intake->clocks[RCAL_SOURCE_RADIO].latest);
}

static double horizon_of(const rcal_intake *intake) {
    return fmax(least_horizon, 3 * intake->longest_pause);
}

/* The two sources usually share a clock, so a jump that one has shown may explain the other's stamp. */
static double best_shift(const rcal_intake *intake, rcal_input_source source, double stamp) {
    const double own = intake->clocks[source].shift, other = intake->clocks[1 - source].shift;
    const double behind = now_of(intake) - stamp;
    return fabs(other - behind) < fabs(own - behind) ? other : own;
}

double rcal_intake_time(const rcal_intake *intake, double time) {
    return time + best_shift(intake, RCAL_SOURCE_ODOMETRY, time);
}

/* Steps cannot overlap, so one that is out of order ends with the last. */
static rcal_input take_at(rcal_intake *intake, rcal_input input, double time) {
    rcal_source_clock *clock = &intake->clocks[input.source];
    const double pause = time - now_of(intake), elapsed = fmax(time - clock->latest, 0);
    if (isfinite(pause))
        intake->longest_pause = fmax(0.98 * intake->longest_pause, fmin(pause, horizon_of(intake)));
    if (input.source == RCAL_SOURCE_ODOMETRY && isfinite(elapsed)) {
        double *period = &intake->step_period;
        intake->steps_due = (elapsed > 0 ? elapsed / *period : intake->steps_due) - 1;
        *period += (fmin(elapsed, 10 * *period + 0.1) - *period) / 16 + 1e-9;
    }
    clock->latest = fmax(clock->latest, time);
    input.time = input.source == RCAL_SOURCE_ODOMETRY ? clock->latest : time;
    return input;
}

/* A stamp far ahead follows a silence if the next is as late, and is a fault if not. A step's travel is real
 * either way. */
static size_t settle_held(rcal_intake *intake, double next_time, rcal_input *due) {
    const rcal_input *held = &intake->held;
    rcal_source_clock *clock = &intake->clocks[held->source];
    const double time = held->time + clock->shift;
    intake->holding = false;
    if (next_time > fmax(time - horizon_of(intake), (time + now_of(intake)) / 2)) {
        clock->stray = NAN;
        *due = take_at(intake, *held, time);
        return 1;
    }
    if (held->source == RCAL_SOURCE_RADIO) {
        count_rejection(intake, RCAL_REJECTED_STAMP, held);
        return 0;
    }
    intake->counts.restamped_steps++;
    *due = take_at(intake, *held, now_of(intake));
    return 1;
}

/* Two stray stamps in a row that agree mean that their source's clock has jumped: it goes on from now. */
static size_t place(rcal_intake *intake, rcal_input input, rcal_input *due) {
    rcal_source_clock *clock = &intake->clocks[input.source];
    const bool is_step = input.source == RCAL_SOURCE_ODOMETRY;
    const double stamp = input.time, now = now_of(intake), horizon = horizon_of(intake);
    clock->shift = best_shift(intake, input.source, stamp);
    const double time = stamp + clock->shift;
    const bool ahead = time > now + horizon && isfinite(now);
    if (!ahead && time >= clock->latest - (is_step ? step_disorder : horizon)) {
        clock->stray = NAN;
        *due = take_at(intake, input, time);
        return 1;
    }
    if (stamp > clock->stray && stamp < clock->stray + horizon) {
        const double resumed = fmax(now, clock->latest + stamp - clock->stray);
        clock->shift = resumed - stamp;
        clock->stray = NAN;
        intake->counts.clock_jumps++;
        *due = take_at(intake, input, resumed);
        return 1;
    }
    clock->stray = stamp;
    if (ahead) {
        intake->held = input;
        intake->holding = true;
        return 0;
    }
    if (!is_step)
        return rcal_intake_reject(intake, RCAL_REJECTED_STAMP, &input);
    intake->counts.restamped_steps++;
    *due = take_at(intake, input, now);
    return 1;
}

size_t rcal_intake_admit(rcal_intake *intake, rcal_streak *streaks, rcal_input input, rcal_input due[2]) {
    const rcal_rejection why = intake->counts.latest = judge(intake, streaks, &input);
    if (why != RCAL_ACCEPTED)
        return rcal_intake_reject(intake, why, &input);
    const double time = input.time + best_shift(intake, input.source, input.time);
    const size_t count = intake->holding ? settle_held(intake, time, due) : 0;
    return count + place(intake, input, due + count);
}
