#include "filter/smooth/solution.h"

#include "filter/filter_private.h"

#include <stdlib.h>

enum { MOST_SOLVES = 12, MOST_ATTEMPTS = 3, NEIGHBOURS = 8 };

/* The solves end when the estimate moves by less than this many of its sds. */
static const double tolerance = 0.2;
/* The prior sd of the log of a noise scale, about the calibration's. */
static const double log_scale_sd = 0.7;
/* The scales move only for so many nats, and by a factor that makes a difference to the track. */
static const double least_gain = 2, least_factor = 1.15;
/* A scale that rose by this factor suggests a departure, which must then gain so many nats. No model is
 * exact, so any added freedom gains a little on each measurement, and it must gain more than that too. */
static const double telling_rise = 1.25, departure_penalty = 5, inexactness = 0.03;

static const rcal_parameter_id adapted[] = {RCAL_SIGMA,
                                            RCAL_DIFFERENCE_SIGMA,
                                            RCAL_CORRELATED_SIGMA,
                                            RCAL_SLIP_BY_DISTANCE,
                                            RCAL_HEADING_NOISE,
                                            RCAL_ACCELERATION_NOISE,
                                            RCAL_VERTICAL_NOISE,
                                            RCAL_CURRENT,
                                            RCAL_TAU};

/* A start that the user gave, or that fixes the frame of a map, holds unless the track began elsewhere. */
static void anchor(const rcal_forward_pass *pass, rcal_pose *start, rcal_leg *leg) {
    const rcal_setup *setup = &pass->filter->setup;
    const rcal_estimate *prior = &pass->prior;
    const double variance = (prior->covariance[0][0] + prior->covariance[1][1]) / 2;
    const double gap = hypot(prior->x - start->x, prior->y - start->y);
    const bool fixes_frame =
        setup->unsurveyed_count + 1 >= setup->beacon_count && setup->unsurveyed_count > 0;
    if (isnan(setup->options.start.x) || (!fixes_frame && gap > setup->mode_radius + 5 * sqrt(variance)))
        return;
    const double turn = fabs(rcal_principal_angle(prior->heading - start->heading));
    const double heading_sd = sqrt(prior->covariance[2][2]) + 1e-4;
    const bool faces =
        leg->odometry && !isnan(setup->options.start.heading) && (fixes_frame || turn < 5 * heading_sd);
    leg->position_sd = sqrt(variance) + 1e-3 * setup->noise_sd;
    leg->heading_sd = faces ? heading_sd : 0;
    for (size_t k = 0; k < leg->start_count && start[k].time < start->time + 1e-6; k++) {
        start[k].x = prior->x;
        start[k].y = prior->y;
        start[k].heading = faces ? prior->heading : start[k].heading;
    }
}

/* Errors that last look like motion, so a log can show more noise than the calibration measured but not less.
 * It may only take back the margin that the filter puts on the acceleration. */
static double least_scale(const double *given, rcal_parameter_id id) {
    const bool has_margin = id == RCAL_ACCELERATION_NOISE || id == RCAL_VERTICAL_NOISE;
    return has_margin ? given[id] / 2 : given[id];
}

/* Takes each noise scale a step towards its posterior mode. Returns whether the step was worth taking. */
static bool adapt_noise(const rcal_solution *s) {
    const double *given = s->priors.spec.value;
    double *value = rcal_problem_values(s->problem);
    rcal_noise_slopes slopes = {0};
    for (size_t k = 0; k < RCAL_COUNT(adapted); k++)
        if (given[adapted[k]] > 0 &&
            (adapted[k] != RCAL_TAU || s->priors.departures & RCAL_DEPARTS_BY_WALLS) &&
            (adapted[k] != RCAL_ACCELERATION_NOISE || !s->priors.leg.odometry))
            slopes.id[slopes.count++] = adapted[k];
    if (!rcal_problem_noise_slopes(s->problem, &slopes))
        return false;
    rcal_noise_step step;
    bool held[RCAL_MAX_TUNED] = {false};
    for (size_t k = 0; k < slopes.count; k++) {
        const double excess = log(value[slopes.id[k]] / given[slopes.id[k]]);
        held[k] = value[slopes.id[k]] < 1.001 * least_scale(given, slopes.id[k]) && slopes.gradient[k] < 0;
        step.prior_curvature[k] = held[k] ? 1e12 : 1 / (log_scale_sd * log_scale_sd);
        step.prior_slope[k] = -excess / (log_scale_sd * log_scale_sd);
    }
    rcal_noise_step_find(&slopes, &step);
    double largest = 1;
    for (size_t k = 0; k < slopes.count; k++) {
        step.factor[k] =
            held[k] ? 1 : fmax(step.factor[k], least_scale(given, slopes.id[k]) / value[slopes.id[k]]);
        /* The track's sd follows about the root of the motion's noise. */
        const double effect = slopes.id[k] < RCAL_RADIO_END ? step.factor[k] : sqrt(step.factor[k]);
        largest = fmax(largest, fmax(effect, 1 / effect));
    }
    if (step.gain < least_gain || largest < least_factor)
        return false;
    for (size_t k = 0; k < slopes.count; k++)
        value[slopes.id[k]] *= step.factor[k];
    return true;
}

/* The factor by which a noise scale has come to exceed its prior's. */
static double rise_of(const rcal_solution *s, rcal_parameter_id id) {
    const double given = s->priors.spec.value[id];
    return given > 0 ? rcal_problem_values(s->problem)[id] / given : 1;
}

static double log_evidence_of(const rcal_solution *s) {
    double log_evidence = rcal_problem_evidence(s->problem);
    for (size_t k = 0; k < RCAL_COUNT(adapted); k++)
        log_evidence -= pow(log(rise_of(s, adapted[k])) / log_scale_sd, 2) / 2;
    return log_evidence;
}

/* False when the equations are singular, or as soon as the evidence rises too slowly to pass the rival's. */
static bool converge(rcal_solution *s, double rival) {
    double last = INFINITY;
    s->log_evidence = -INFINITY;
    for (int k = 0; k < MOST_SOLVES; k++) {
        const double moved = rcal_problem_solve(s->problem), before = s->log_evidence;
        if (isnan(moved))
            return false;
        s->log_evidence = log_evidence_of(s);
        if (k > 1 && s->log_evidence + 4 * fabs(s->log_evidence - before) < rival)
            return false;
        /* What is left of a slow creep is small beside the errors. */
        const bool still = moved < tolerance || (moved < 2 * tolerance && moved > 0.8 * last);
        if ((k > 0 || still) && k + 1 < MOST_SOLVES && !adapt_noise(s) && still)
            break;
        last = moved;
    }
    return s->log_evidence > rival;
}

/* Whether a solution shows the signs of a departure that it does not allow for. */
static bool suggests(const rcal_solution *s, unsigned departure) {
    const rcal_left_out *left_out = rcal_problem_left_out(s->problem, 0);
    const size_t count = s->priors.leg.run->range_count;
    const bool slips = fmax(rise_of(s, RCAL_SLIP_BY_DISTANCE), rise_of(s, RCAL_HEADING_NOISE)) > telling_rise;
    const bool noisy = fmax(rise_of(s, RCAL_SIGMA), rise_of(s, RCAL_CORRELATED_SIGMA)) > telling_rise;
    if (departure == RCAL_DEPARTS_IN_MOTION)
        return slips;
    if (departure == RCAL_DEPARTS_BY_MULTIPATH)
        return (slips || noisy) && s->priors.spec.value[RCAL_CORRELATED_SIGMA] == 0;
    const double chance = log(2 * s->priors.spec.wild_density);
    size_t wild = 0, early = 0, late = 0;
    for (size_t i = 0; i < count; i++) {
        const double sigma = s->priors.spec.value[RCAL_SIGMA], residual = left_out[i].residual;
        const bool far = residual * residual > 9 * (left_out[i].variance + sigma * sigma);
        const bool short_range = residual < 0 && rcal_is_distance(s->priors.leg.run->ranges[i].kind);
        wild += left_out[i].log_density < chance;
        early += far && short_range;
        late += far && !short_range;
    }
    /* Heavy tails take a wall's delays in without any rise of the noise. */
    const bool unforeseen = s->priors.spec.value[RCAL_BLOCKAGE_LENGTH] == 0 && 50 * late > count;
    return ((noisy || unforeseen) && late > 2 * early) || 20 * wild > count;
}

bool rcal_solution_is_supported(const rcal_solution *s, size_t range) {
    const rcal_left_out *left_out = rcal_problem_left_out(s->problem, 0);
    const size_t count = s->priors.leg.run->range_count, first = range > NEIGHBOURS ? range - NEIGHBOURS : 0;
    const size_t end = range + NEIGHBOURS < count ? range + NEIGHBOURS : count;
    const double chance = log(2 * s->priors.spec.wild_density);
    size_t explained = 0;
    for (size_t i = first; i < end; i++)
        explained += left_out[i].log_density > chance;
    return 2 * explained > end - first;
}

/* Odometry is at fault where it had to yield, and where it has held the track away from the ranges. */
static bool find_faults(const rcal_solution *s, bool *suspect) {
    bool found = rcal_problem_find_slips(s->problem, 0, suspect);
    for (size_t i = 0; s->priors.leg.odometry && i < s->priors.leg.run->range_count; i++)
        if (!suspect[i] && !rcal_solution_is_supported(s, i))
            found = suspect[i] = true;
    return found;
}

typedef struct {
    const rcal_forward_pass *pass;
    rcal_pose *start;
    bool *suspect;
    rcal_solution *best;
    rcal_error *error;
} search;

/* The first problem also makes the start. `rival` is the evidence to beat. */
static rcal_status attempt(search *at, unsigned departures, double rival) {
    const rcal_forward_pass *pass = at->pass;
    rcal_solution *s = calloc(1, sizeof *s);
    if (!s)
        return RCAL_OUT_OF_MEMORY(at->error);
    rcal_status status =
        rcal_smoothing_priors_create(&s->priors, pass->filter, &pass->run, departures, at->error);
    rcal_leg *leg = &s->priors.leg;
    leg->start = at->start;
    leg->start_count = pass->fix_count;
    leg->suspect = at->suspect;
    if (status == RCAL_OK && !at->best &&
        !rcal_forward_pass_retrace(pass, &s->priors.spec, at->start, at->suspect))
        status = RCAL_OUT_OF_MEMORY(at->error);
    if (status == RCAL_OK) {
        anchor(pass, at->start, leg);
        status = rcal_problem_create(&s->priors.spec, &s->problem, at->error);
    }
    if (status == RCAL_OK)
        rcal_smoothing_priors_temper(&s->priors, &pass->filter->setup, rcal_problem_dispersion(s->problem));
    const bool wins = status == RCAL_OK && converge(s, rival);
    rcal_solution_free(wins ? at->best : s);
    at->best = wins ? s : at->best;
    return status;
}

/* Solves again without trusting the odometry where the best solution finds it at fault. */
static rcal_status distrust_faults(search *at) {
    for (int k = 1; k < MOST_ATTEMPTS && find_faults(at->best, at->suspect); k++)
        RCAL_TRY(attempt(at, at->best->priors.departures, -INFINITY));
    return RCAL_OK;
}

/* Until walls were allowed for, the motion took the blame for them. It is cleared if the log agrees. */
static rcal_status acquit_motion(search *at) {
    const size_t count = at->pass->run.range_count;
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= at->suspect[i];
    if (!any)
        return RCAL_OK;
    bool *blamed = at->suspect, *cleared = calloc(count, sizeof *cleared);
    if (!cleared)
        return RCAL_OUT_OF_MEMORY(at->error);
    at->suspect = cleared;
    const rcal_status status = attempt(at, at->best->priors.departures, at->best->log_evidence);
    const bool acquitted = at->best->priors.leg.suspect == cleared;
    at->suspect = acquitted ? cleared : blamed;
    free(acquitted ? blamed : cleared);
    return status == RCAL_OK && acquitted ? distrust_faults(at) : status;
}

/* Errors that last, where the model has none, say less than it thinks: of the track, and so of the paths. A
 * state for them would learn any walls' delays too. */
static void allow_for_lingering(rcal_solution *s, const rcal_setup *setup) {
    s->inflation = s->priors.spec.value[RCAL_CORRELATED_SIGMA] > 0 ? 1 : rcal_problem_inflation(s->problem);
    if (s->inflation > telling_rise) {
        const double dispersion = rcal_problem_dispersion(s->problem);
        rcal_smoothing_priors_temper(&s->priors, setup, dispersion * s->inflation);
        converge(s, -INFINITY);
        rcal_smoothing_priors_temper(&s->priors, setup, dispersion);
    }
    rcal_problem_widen(s->problem, NULL);
}

rcal_status rcal_solution_find(const rcal_forward_pass *pass, rcal_pose *start, rcal_solution **solution,
                               rcal_error *error) {
    search at = {pass, start, calloc(pass->run.range_count, sizeof(bool)), .error = error};
    /* Free offsets would pass for walls here, so only the filter's longer trial brings them in. */
    const unsigned radios =
        pass->fixes[pass->fix_count - 1].estimate.radios_changed ? RCAL_DEPARTS_IN_RADIOS : 0;
    rcal_status status = at.suspect ? attempt(&at, radios, -INFINITY) : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK && at.best)
        status = distrust_faults(&at);
    const double penalty = departure_penalty + inexactness * (double)pass->run.range_count;
    for (unsigned kind = RCAL_DEPARTS_IN_MOTION; kind <= RCAL_DEPARTS_BY_MULTIPATH; kind *= 2) {
        if (status == RCAL_OK && at.best && suggests(at.best, kind))
            status = attempt(&at, at.best->priors.departures | kind, at.best->log_evidence + penalty);
        if (status == RCAL_OK && at.best && at.best->priors.departures & kind & RCAL_DEPARTS_BY_WALLS)
            status = acquit_motion(&at);
    }
    if (at.best)
        allow_for_lingering(at.best, &pass->filter->setup);
    free(at.suspect);
    *solution = at.best;
    return status;
}

void rcal_solution_free(rcal_solution *s) {
    if (!s)
        return;
    rcal_problem_free(s->problem);
    rcal_smoothing_priors_free(&s->priors);
    free(s);
}
