#include "calib/joint/estimate.h"

#include "calib/fit/estimate.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_SOLVES = 40, MOST_TRIAL_SOLVES = 14, SOLVES_FOR_A_SPACING = 3, MOST_PROFILE_STEPS = 5 };

/* Keyframes are laid again when the noise asks for a spacing that is this many times other than theirs. */
static const double spacing_tolerance = 1.6;

static bool uses_spread(const rcal_joint_unknowns *u, rcal_parameter_id id) {
    for (size_t j = 0; j < u->spec.unknown_count; j++)
        if (u->unknowns[j].spread == id)
            return true;
    return false;
}

/* Where to start a noise parameter that the model has, or 0 for one that it lacks. */
static double first_guess(const rcal_joint_estimate *e, rcal_parameter_id id, double sigma) {
    const rcal_joint_log *log = e->log;
    const rcal_range_model range = e->model.range;
    const double speed = log->speed + 1e-3;
    bool coasts = false;
    for (size_t k = 0; k < log->run_count; k++)
        coasts |= !e->unknowns.legs[k].odometry;
    if (id < RCAL_RADIO_END && !rcal_slot_is_fitted(&log->rows, range, id))
        return 0;
    const double guesses[RCAL_PARAMETER_COUNT] = {
        [RCAL_SIGMA] = sigma,
        [RCAL_PI_NLOS] = 0.1,
        [RCAL_TAU] = 3 * sigma,
        [RCAL_NU] = 5,
        [RCAL_PI_OUTLIER] = 0.01,
        [RCAL_OUTLIER_SCALE] = 20 * sigma,
        [RCAL_NOISE_GROWTH] = 0.5 / log->rows.usual_distance,
        [RCAL_DIFFERENCE_SIGMA] = sigma * sqrt(2),
        [RCAL_CORRELATED_SIGMA] = 0.6 * sigma,
        [RCAL_SLIP_BY_TIME] = log->odometry * 0.015 * speed,
        [RCAL_SLIP_BY_DISTANCE] = log->odometry * 0.02 * sqrt(speed),
        [RCAL_HEADING_NOISE] = log->odometry * 0.005,
        [RCAL_TURNING_NOISE] = log->odometry * 0.01,
        [RCAL_GYRO_WANDER] = e->model.wander * 0.002,
        [RCAL_CURRENT] = e->model.current * 0.05 * speed,
        [RCAL_ACCELERATION_NOISE] = coasts * 0.4 * speed,
        [RCAL_VERTICAL_NOISE] = e->model.spatial * 0.2 * speed,
        [RCAL_SPIN_NOISE] = (coasts && log->facing) * 0.3,
        [RCAL_TRUTH_NOISE] = log->truth * sigma,
        [RCAL_TRUTH_DRIFT] = log->truth * sigma,
        [RCAL_OFFSET_SPREAD] = uses_spread(&e->unknowns, RCAL_OFFSET_SPREAD) * 0.2,
        [RCAL_SURVEY_SD] = uses_spread(&e->unknowns, RCAL_SURVEY_SD) * 2 * sigma};
    return guesses[id];
}

static void list_noise(rcal_joint_estimate *e, const rcal_joint_estimate *start) {
    const rcal_observations *rows = &e->log->rows;
    const unsigned terms = e->model.range.terms;
    double *value = e->unknowns.spec.value, sigma = start ? start->value[RCAL_SIGMA] : 0;
    for (size_t k = 0; !start && k < e->log->run_count; k++)
        sigma += (e->log->rough[k].spread + 1e-6 * rows->usual_distance) / (double)e->log->run_count;
    for (rcal_parameter_id id = 0; id < RCAL_PARAMETER_COUNT; id++) {
        const double guess = first_guess(e, id, sigma);
        if (guess == 0)
            continue;
        value[id] = start && start->value[id] > 0 ? start->value[id] : guess;
        e->priors[e->slopes.count] = rcal_priors_at(e->log->priors, id, terms & RCAL_TERM_SCALE);
        e->slopes.id[e->slopes.count++] = id;
    }
    if (start && value[RCAL_NOISE_GROWTH] > 0 && start->value[RCAL_NOISE_GROWTH] == 0)
        value[RCAL_SIGMA] /= 1 + value[RCAL_NOISE_GROWTH] * rows->usual_distance;
    value[RCAL_ODOMETRY_SCALE] = value[RCAL_TURN_GAIN] = 1;
    value[RCAL_TRUTH_DRIFT_TIME] = exp(rcal_priors_at(e->log->priors, RCAL_TRUTH_DRIFT_TIME, true).a);
    value[RCAL_BLOCKAGE_GROWTH] = rcal_priors_at(e->log->priors, RCAL_BLOCKAGE_GROWTH, true).a;
    value[RCAL_CORRELATION_TIME] = rows->rest[RCAL_CORRELATION_TIME];
    static const rcal_parameter_id memories[] = {RCAL_CORRELATION_LENGTH, RCAL_CORRELATION_TIME,
                                                 RCAL_BLOCKAGE_LENGTH};
    for (const rcal_parameter_id *id = memories; id < memories + RCAL_COUNT(memories); id++) {
        if (!rcal_slot_is_fitted(rows, e->model.range, *id))
            continue;
        const double step = *id == RCAL_CORRELATION_TIME ? rows->usual_period : rows->usual_travel;
        rcal_memory_profile *profile = &e->profiles[e->profile_count++];
        *profile = (rcal_memory_profile){*id, 1};
        value[*id] = 5 * step + 1e-3;
        for (size_t k = 0; start && k < start->profile_count; k++)
            if (start->profiles[k].id == *id) {
                value[*id] = start->value[*id];
                profile->sd = start->profiles[k].sd;
            }
    }
}

/* The prior as a density of the logarithm, with its slope. */
static double log_prior(const rcal_prior *prior, double value, double *slope) {
    const double density =
        rcal_prior_log_density(prior, value, slope) + rcal_prior_log_constant(prior) + log(value);
    *slope = *slope * value + 1;
    return density;
}

static bool weigh_noise(rcal_joint_estimate *e) {
    if (!rcal_problem_noise_slopes(e->problem, &e->slopes))
        return false;
    e->log_evidence = rcal_problem_evidence(e->problem);
    double slope;
    for (size_t k = 0; k < e->slopes.count; k++) {
        const double value = e->value[e->slopes.id[k]], below = 0.99;
        e->log_evidence += log_prior(&e->priors[k], value, &e->step.prior_slope[k]) + RCAL_LOG_ROOT_2PI;
        log_prior(&e->priors[k], value * below, &slope);
        e->step.prior_curvature[k] = fmax(0, (slope - e->step.prior_slope[k]) / -log(below));
    }
    for (size_t k = 0; k < e->profile_count; k++) {
        const rcal_prior prior = rcal_priors_at(e->log->priors, e->profiles[k].id, true);
        e->log_evidence += log_prior(&prior, e->value[e->profiles[k].id], &slope);
    }
    rcal_noise_step_find(&e->slopes, &e->step);
    e->log_evidence += e->step.log_determinant / 2 + fmin(e->step.gain, 1);
    return true;
}

static void move_noise(rcal_joint_estimate *e) {
    double *value = rcal_problem_values(e->problem);
    for (size_t k = 0; k < e->slopes.count; k++) {
        const rcal_parameter_id id = e->slopes.id[k];
        const double moved = value[id] * e->step.factor[k];
        value[id] = e->priors[k].kind == RCAL_PRIOR_BETA ? fmin(moved, (0.95 + value[id]) / 2)
                    : id == RCAL_NU                      ? fmax(moved, 0.5)
                                                         : fmax(moved, 1e-9);
    }
}

static rcal_status singular(const rcal_joint_estimate *e, rcal_error *error) {
    return RCAL_FAIL(error, RCAL_NUMERIC_FAILURE,
                     "%s: no track fits these ranges: check their units and the beacons' positions",
                     e->log->runs[0].name);
}

/* Alternates a solve with a step of the noise, until the last promises under `tolerance` nats. The
 * determinant's correction is renewed once the estimate has moved by an sd. */
static rcal_status converge(rcal_joint_estimate *e, int most, double tolerance, bool correct,
                            rcal_error *error) {
    double since_corrected = INFINITY;
    e->settled = false;
    for (int k = 0; k < most && !e->settled; k++) {
        if (k > 0)
            move_noise(e);
        const double moved = rcal_problem_solve(e->problem);
        if (isnan(moved))
            return singular(e, error);
        if (!weigh_noise(e))
            return RCAL_OUT_OF_MEMORY(error);
        e->solves++;
        if (getenv("JT")) {
            fprintf(stderr, "  %d moved %.2f gain %.2f ev %.1f k %.4f", k, moved, e->step.gain,
                    e->log_evidence, rcal_problem_unknowns(e->problem)[0]);
            for (size_t j = 0; j < e->slopes.count; j++)
                fprintf(stderr, " %.9s %.3g", rcal_parameter_at(e->slopes.id[j])->name,
                        e->value[e->slopes.id[j]]);
            fprintf(stderr, " L %.3g sp %.2f\n", e->value[RCAL_CORRELATION_LENGTH], e->unknowns.spec.spacing);
        }
        const bool stale = correct && since_corrected + moved > 1.5;
        e->settled = !stale && k > 0 && e->step.gain < tolerance && moved * moved < 2 * tolerance;
        since_corrected += moved;
        if (stale && k + 1 < most) {
            rcal_problem_correct(e->problem);
            since_corrected = 0;
        }
    }
    return RCAL_OK;
}

/* Creates the problem on the start's track and unknowns, or on the rough ones. `start` may be the estimate
 * itself. */
static rcal_status pose_problem(rcal_joint_estimate *e, const rcal_joint_estimate *start, rcal_error *error) {
    rcal_joint_unknowns *u = &e->unknowns;
    rcal_pose *tracks[RCAL_MAX_RUNS] = {NULL};
    rcal_status status = RCAL_OK;
    for (size_t k = 0; k < e->log->run_count; k++) {
        u->legs[k].start_count = e->log->rough[k].count;
        if (start)
            tracks[k] = rcal_problem_track(start->problem, k, u->spec.spacing / 2, &u->legs[k].start_count);
        u->legs[k].start = start ? tracks[k] : e->log->rough[k].poses;
        status = u->legs[k].start ? status : RCAL_OUT_OF_MEMORY(error);
    }
    for (size_t j = 0; start && j < u->spec.unknown_count; j++) {
        const int known = rcal_joint_unknown_find(&start->unknowns, u->unknowns[j].id, u->unknowns[j].owner);
        if (known != RCAL_KNOWN)
            u->unknowns[j].value = rcal_problem_unknowns(start->problem)[known];
    }
    rcal_problem_free(e->problem);
    e->problem = NULL;
    if (status == RCAL_OK)
        status = rcal_problem_create(&u->spec, &e->problem, error);
    for (size_t k = 0; k < e->log->run_count; k++)
        free(tracks[k]);
    e->value = status == RCAL_OK ? rcal_problem_values(e->problem) : NULL;
    return status;
}

static rcal_status start_roughly(rcal_joint_estimate *e, rcal_error *error) {
    rcal_problem_spec *spec = &e->unknowns.spec;
    const double rough = spec->value[RCAL_SIGMA];
    /* What the rough track leaves unexplained includes all that is not yet calibrated. */
    spec->value[RCAL_SIGMA] = rough / 3;
    spec->spacing = rcal_problem_spacing(spec);
    spec->value[RCAL_SIGMA] = rough / 100;
    const rcal_status status = pose_problem(e, NULL, error);
    const double spread = status == RCAL_OK ? rcal_problem_settle(e->problem) : 0;
    if (status != RCAL_OK || isnan(spread))
        return status != RCAL_OK ? status : singular(e, error);
    for (size_t k = 0; k < e->slopes.count; k++)
        rcal_problem_values(e->problem)[e->slopes.id[k]] =
            first_guess(e, e->slopes.id[k], fmax(1.1 * spread, rough / 100));
    return RCAL_OK;
}

static rcal_status respace(rcal_joint_estimate *e, rcal_error *error) {
    rcal_problem_spec *spec = &e->unknowns.spec;
    memcpy(spec->value, e->value, sizeof spec->value);
    const double spacing = rcal_problem_spacing(spec);
    if (fabs(log(spacing / spec->spacing)) < log(spacing_tolerance))
        return RCAL_OK;
    spec->spacing = spacing;
    return pose_problem(e, e, error);
}

/* The evidence and the noise at one length of memory. */
typedef struct {
    double place, evidence, noise[RCAL_MAX_TUNED];
} probe;

static rcal_status probe_at(rcal_joint_estimate *e, rcal_parameter_id id, double place, probe *out,
                            rcal_error *error) {
    rcal_problem_values(e->problem)[id] = exp(place);
    const rcal_status status = converge(e, SOLVES_FOR_A_SPACING + 1, 1, false, error);
    *out = (probe){place, e->log_evidence - fmin(e->step.gain, 1) + e->step.gain};
    for (size_t k = 0; k < e->slopes.count; k++)
        out->noise[k] = log(e->value[e->slopes.id[k]] * e->step.factor[k]);
    return status;
}

/* Doubles or halves the length while the evidence rises, then fits a parabola to the three best. */
static rcal_status profile_memory(rcal_joint_estimate *e, rcal_memory_profile *profile, rcal_error *error) {
    const double stride = RCAL_LOG_2, here = log(e->value[profile->id]);
    probe low, middle, high;
    rcal_status status = probe_at(e, profile->id, here, &middle, error);
    if (status == RCAL_OK)
        status = probe_at(e, profile->id, here + stride, &high, error);
    const bool rising = status == RCAL_OK && high.evidence > middle.evidence;
    if (status == RCAL_OK && !rising)
        status = probe_at(e, profile->id, here - stride, &low, error);
    probe *ahead = rising ? &high : &low, *behind = rising ? &low : &high;
    for (int k = 0; status == RCAL_OK && k < MOST_PROFILE_STEPS && ahead->evidence > middle.evidence; k++) {
        *behind = middle;
        middle = *ahead;
        status = probe_at(e, profile->id, middle.place + (rising ? stride : -stride), ahead, error);
    }
    if (status != RCAL_OK)
        return status;
    const double bend = fmax(2 * middle.evidence - low.evidence - high.evidence, 0.25);
    const double shift = fmax(-1, fmin(1, (high.evidence - low.evidence) / (2 * bend))) * stride;
    double *value = rcal_problem_values(e->problem);
    value[profile->id] = exp(middle.place + shift);
    profile->sd = stride / sqrt(bend);
    for (size_t k = 0; k < e->slopes.count; k++) {
        profile->by_log[k] = (high.noise[k] - low.noise[k]) / (2 * stride);
        value[e->slopes.id[k]] = exp(middle.noise[k] + profile->by_log[k] * shift);
        if (e->priors[k].kind == RCAL_PRIOR_BETA)
            value[e->slopes.id[k]] = fmin(value[e->slopes.id[k]], 0.95);
    }
    return RCAL_OK;
}

static rcal_status find_mode(rcal_joint_estimate *e, const rcal_joint_estimate *start,
                             rcal_joint_effort effort, rcal_error *error) {
    e->unknowns.spec.spacing = start ? start->unknowns.spec.spacing : 0;
    rcal_status status = start ? pose_problem(e, start, error) : start_roughly(e, error);
    if (status == RCAL_OK && (!start || effort == RCAL_JOINT_FINAL)) {
        status = converge(e, SOLVES_FOR_A_SPACING, 5, false, error);
        if (status == RCAL_OK)
            status = respace(e, error);
    }
    for (size_t k = 0; status == RCAL_OK && (effort == RCAL_JOINT_PROFILED || effort == RCAL_JOINT_FINAL) &&
                       k < e->profile_count;
         k++)
        status = profile_memory(e, &e->profiles[k], error);
    if (status != RCAL_OK)
        return status;
    return effort >= RCAL_JOINT_RIVAL ? converge(e, MOST_SOLVES, 0.02, true, error)
                                      : converge(e, MOST_TRIAL_SOLVES, 0.3, true, error);
}

static rcal_status refuse_terms(const rcal_joint_log *log, rcal_range_model model, rcal_error *error) {
    if (model.terms & ~log->rows.possible_terms)
        return rcal_range_refuse_terms(&log->rows, model, error);
    char name[RCAL_RANGE_NAME_SIZE];
    rcal_range_model_name(model, name);
    return RCAL_FAIL(error, RCAL_BAD_INPUT,
                     "%s cannot be fitted to this run: with no exact truth, +%s needs odometry", name,
                     rcal_term_name(model.terms & ~log->possible_terms));
}

rcal_status rcal_joint_estimate_create(const rcal_joint_log *log, const rcal_joint_model *model,
                                       const rcal_joint_estimate *start, rcal_joint_effort effort,
                                       rcal_joint_estimate **estimate, rcal_error *error) {
    *estimate = NULL;
    if (model->range.terms & ~log->possible_terms)
        return refuse_terms(log, model->range, error);
    rcal_joint_estimate *e = calloc(1, sizeof *e);
    if (!e)
        return RCAL_OUT_OF_MEMORY(error);
    e->log = log;
    e->model = *model;
    rcal_status status = rcal_joint_unknowns_list(log, model, &e->unknowns, error);
    if (status == RCAL_OK) {
        list_noise(e, start);
        e->slopes.sensitivity = calloc(e->slopes.count * e->unknowns.spec.unknown_count + 1, sizeof(double));
        status = e->slopes.sensitivity ? find_mode(e, start, effort, error) : RCAL_OUT_OF_MEMORY(error);
    }
    if (status == RCAL_OK)
        *estimate = e;
    else
        rcal_joint_estimate_free(e);
    return status;
}

void rcal_joint_estimate_free(rcal_joint_estimate *e) {
    if (!e)
        return;
    rcal_problem_free(e->problem);
    rcal_joint_unknowns_free(&e->unknowns);
    free(e->slopes.sensitivity);
    free(e);
}

void rcal_joint_point(const rcal_joint_estimate *e, const double *unknowns, const double *value,
                      double *point) {
    const rcal_observations *rows = &e->log->rows;
    for (size_t slot = 0; slot < rows->slot_count; slot++) {
        const rcal_parameter_id id = rows->slots[slot].id;
        const int unknown = e->unknowns.of_slot[slot];
        const bool of_noise = slot == id && (id < RCAL_KAPPA || id >= RCAL_PATH_END) &&
                              rcal_slot_is_fitted(rows, e->model.range, slot);
        point[slot] = of_noise ? value[id] : unknown == RCAL_KNOWN ? rows->rest[slot] : unknowns[unknown];
        point[slot] = id == RCAL_HEIGHT && unknown != RCAL_KNOWN ? fabs(point[slot]) : point[slot];
    }
}
