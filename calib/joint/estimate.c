#include "calib/joint/estimate.h"

#include "calib/fit/estimate.h"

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

/* The share of residuals beyond `limit`, and their mean size, with one more imagined at twice the limit. */
typedef struct {
    double share, size;
} tail;

static tail tail_of(const rcal_joint_estimate *e, double limit, bool either_side) {
    double count = 1, sum = 2 * limit;
    for (size_t k = 0; e && k < e->log->run_count; k++) {
        const rcal_left_out *left_out = rcal_problem_left_out(e->problem, k);
        for (size_t i = 0; i < e->log->runs[k].range_count; i++) {
            const double size = either_side ? fabs(left_out[i].residual) : left_out[i].residual;
            count += size > limit;
            sum += size > limit ? size : 0;
        }
    }
    return (tail){e ? fmin(0.8, count / (double)e->log->rows.count) : 0, sum / count};
}

/* Where to start a noise parameter that the model has, or 0 for one that it lacks. `solved` may be null. */
static double first_guess(const rcal_joint_estimate *e, rcal_parameter_id id, double sigma,
                          const rcal_joint_estimate *solved) {
    const rcal_joint_log *log = e->log;
    const rcal_range_model range = e->model.range;
    const double speed = log->speed + 1e-3;
    bool coasts = false;
    for (size_t k = 0; k < log->run_count; k++)
        coasts |= !e->unknowns.legs[k].odometry;
    if (id < RCAL_RADIO_END && !rcal_slot_is_fitted(&log->rows, range, id))
        return 0;
    if (id == RCAL_PI_NLOS || id == RCAL_TAU) {
        const tail delays =
            tail_of(solved, 3 * sigma, rcal_distance_count(log->rows.kind_count) < log->rows.count);
        return id == RCAL_TAU ? delays.size - 3 * sigma : fmax(delays.share, 0.02);
    }
    if (id == RCAL_PI_OUTLIER || id == RCAL_OUTLIER_SCALE) {
        const tail gross = tail_of(solved, 10 * sigma + (solved ? 5 * solved->value[RCAL_TAU] : 0), true);
        return id == RCAL_OUTLIER_SCALE ? gross.size : fmax(gross.share, 1e-3);
    }
    const double guesses[RCAL_PARAMETER_COUNT] = {
        [RCAL_SIGMA] = sigma,
        [RCAL_NU] = 5,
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

static void set_memory(rcal_parameter_id id, double span, double *value) {
    value[RCAL_CORRELATION_TIME] = span / RCAL_STANDING_SPEED;
    value[id] = span;
}

/* An error that lasts very long can stand in for the motion itself, the more so when nothing else measures
 * that. */
static double longest_memory(const rcal_joint_estimate *e) {
    const rcal_prior prior = rcal_priors_at(e->log->priors, e->memory.id, true);
    return prior.kind != RCAL_PRIOR_LOGNORMAL
               ? INFINITY
               : exp(prior.a + (e->log->odometry || e->log->truth ? 2 * prior.b : 0));
}

static void list_noise(rcal_joint_estimate *e, const rcal_joint_estimate *start) {
    const rcal_observations *rows = &e->log->rows;
    const unsigned terms = e->model.range.terms;
    double *value = e->unknowns.spec.value, sigma = start ? start->value[RCAL_SIGMA] : 0;
    for (size_t k = 0; !start && k < e->log->run_count; k++)
        sigma += (e->log->rough[k].spread + 1e-6 * rows->usual_distance) / (double)e->log->run_count;
    for (rcal_parameter_id id = 0; id < RCAL_PARAMETER_COUNT; id++) {
        const double guess = first_guess(e, id, sigma, start);
        if (guess == 0)
            continue;
        value[id] = start && start->value[id] > 0 ? start->value[id] : guess;
        if (id == RCAL_PI_NLOS && terms & RCAL_TERM_BLOCKED)
            continue;
        e->priors[e->slopes.count] = rcal_priors_at(e->log->priors, id, terms & RCAL_TERM_SCALE);
        e->slopes.id[e->slopes.count++] = id;
    }
    if (start && value[RCAL_NOISE_GROWTH] > 0 && start->value[RCAL_NOISE_GROWTH] == 0)
        value[RCAL_SIGMA] /= 1 + value[RCAL_NOISE_GROWTH] * rows->usual_distance;
    value[RCAL_ODOMETRY_SCALE] = value[RCAL_TURN_GAIN] = 1;
    value[RCAL_TRUTH_DRIFT_TIME] = exp(rcal_priors_at(e->log->priors, RCAL_TRUTH_DRIFT_TIME, true).a);
    if (terms & RCAL_TERM_CORRELATED) {
        const bool timed = terms & RCAL_TERM_TIMED;
        const rcal_parameter_id id = timed ? RCAL_CORRELATION_TIME : RCAL_CORRELATION_LENGTH;
        const bool known = start && start->memory.id == id;
        e->memory = (rcal_memory_profile){id, known ? start->memory.sd : 1};
        set_memory(
            id,
            fmin(known ? start->value[id] : 5 * (timed ? rows->usual_period : rows->usual_travel) + 1e-3,
                 longest_memory(e)),
            value);
    }
    /* The sum of Gaussians that stands for a family ends somewhere, and a measurement past that must not
     * count. */
    e->unknowns.spec.wild_density = e->model.range.family != RCAL_FAMILY_NORMAL || terms & RCAL_TERM_OUTLIERS
                                        ? 1e-7 / rows->usual_distance
                                        : 0;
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
    if (e->memory.id) {
        const rcal_prior prior = rcal_priors_at(e->log->priors, e->memory.id, true);
        e->log_evidence += log_prior(&prior, e->value[e->memory.id], &slope);
    }
    rcal_noise_step_find(&e->slopes, &e->step);
    e->log_evidence += e->step.log_determinant / 2 + fmin(e->step.gain, 1);
    return true;
}

/* Sites lag behind the noise, so a step can overshoot. One that turns back is shortened. */
static void move_noise(rcal_joint_estimate *e) {
    double *value = rcal_problem_values(e->problem);
    for (size_t k = 0; k < e->slopes.count; k++) {
        const rcal_parameter_id id = e->slopes.id[k];
        if (e->holds_motion && id >= RCAL_RADIO_END)
            continue;
        const bool turns = e->last_factor[k] > 0 && (e->step.factor[k] > 1) != (e->last_factor[k] > 1);
        e->damping[k] = turns ? (1 + e->damping[k]) / 2 : e->damping[k] / 2;
        e->last_factor[k] = e->step.factor[k];
        const double moved = value[id] * pow(e->step.factor[k], 1 - e->damping[k]);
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
    memset(e->last_factor, 0, sizeof e->last_factor);
    e->settled = false;
    for (int k = 0; k < most && !e->settled; k++) {
        if (k > 0)
            move_noise(e);
        const double moved = rcal_problem_solve(e->problem);
        if (!(moved < 1e4))
            return singular(e, error);
        const double before = e->log_evidence;
        if (!weigh_noise(e))
            return RCAL_OUT_OF_MEMORY(error);
        e->solves++;
        e->moved = moved;
        const bool stale = correct && since_corrected + moved > 1.5;
        e->settled = !stale && k > 0 && e->step.gain < tolerance && moved * moved < 2 * tolerance;
        if (k > (e->unknowns.spec.blocks ? 4 : 1) &&
            e->log_evidence + 3 * (e->step.gain + fmax(0, e->log_evidence - before)) + 5 * moved * moved +
                    10 <
                e->to_beat)
            break;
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
        int known = rcal_joint_unknown_find(&start->unknowns, u->unknowns[j].id, u->unknowns[j].owner);
        /* Each beacon's height starts from the one that they shared. */
        if (known == RCAL_KNOWN && u->unknowns[j].id == RCAL_HEIGHT)
            known = rcal_joint_unknown_find(&start->unknowns, RCAL_HEIGHT, RCAL_HEIGHT);
        if (known != RCAL_KNOWN)
            u->unknowns[j].value = rcal_problem_unknowns(start->problem)[known];
    }
    rcal_problem_free(e->problem);
    e->problem = NULL;
    u->spec.starts_solved = start;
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
    spec->spacing = spec->spacing > 0 ? spec->spacing : rcal_problem_spacing(spec);
    spec->value[RCAL_SIGMA] = rough / 100;
    spec->from_below = spec->family == RCAL_FAMILY_NLOS &&
                       rcal_distance_count(e->log->rows.kind_count) == e->log->rows.count;
    /* Far beacons are blocked more often, which a free scale would explain away before the clear ranges are
     * found. */
    rcal_unknown *first = e->unknowns.unknowns;
    const double sd = first->sd;
    first->sd = spec->from_below && first->id == RCAL_KAPPA ? 1e-6 : sd;
    RCAL_TRY(pose_problem(e, NULL, error));
    if (first->sd != sd)
        rcal_problem_settle(e->problem);
    first->sd = sd;
    const double spread = rcal_problem_settle(e->problem);
    if (isnan(spread))
        return singular(e, error);
    /* The track follows some of the noise, and from below only its lower tail is left. States for errors that
     * last follow nearly all of it. */
    const double sigma = fmax((spec->from_below ? 2 : 1.1) * spread, rough / (e->memory.id ? 3 : 100));
    spec->from_below = false;
    rcal_problem_values(e->problem)[RCAL_PI_NLOS] = first_guess(e, RCAL_PI_NLOS, sigma, e);
    for (size_t k = 0; k < e->slopes.count; k++)
        rcal_problem_values(e->problem)[e->slopes.id[k]] = first_guess(e, e->slopes.id[k], sigma, e);
    return RCAL_OK;
}

static rcal_status respace(rcal_joint_estimate *e, rcal_error *error) {
    rcal_problem_spec *spec = &e->unknowns.spec;
    RCAL_TRY(converge(e, SOLVES_FOR_A_SPACING, 5, false, error));
    memcpy(spec->value, e->value, sizeof spec->value);
    /* What a lasting error does between keyframes is taken as white noise. */
    const double lasts = e->memory.id == RCAL_CORRELATION_LENGTH ? e->value[e->memory.id] / e->log->speed
                         : e->memory.id                          ? e->value[e->memory.id]
                                                                 : INFINITY;
    const double spacing = fmin(rcal_problem_spacing(spec), fmax(lasts, e->log->rows.usual_period));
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
    set_memory(id, exp(place), rcal_problem_values(e->problem));
    RCAL_TRY(converge(e, SOLVES_FOR_A_SPACING + 1, 1, false, error));
    *out = (probe){place, e->log_evidence - fmin(e->step.gain, 1) + e->step.gain};
    for (size_t k = 0; k < e->slopes.count; k++)
        out->noise[k] = log(e->value[e->slopes.id[k]] * e->step.factor[k]);
    return RCAL_OK;
}

/* Doubles or halves the length while the evidence rises, then fits a parabola to the three best. */
static rcal_status profile_memory(rcal_joint_estimate *e, rcal_memory_profile *profile, rcal_error *error) {
    const double longest = log(longest_memory(e));
    const double stride = RCAL_LOG_2, here = fmin(log(e->value[profile->id]), longest - stride);
    probe low = {0}, middle = {0}, high = {0};
    rcal_status status = probe_at(e, profile->id, here, &middle, error);
    if (status == RCAL_OK)
        status = probe_at(e, profile->id, here + stride, &high, error);
    const bool rising = status == RCAL_OK && high.evidence > middle.evidence;
    if (status == RCAL_OK && !rising)
        status = probe_at(e, profile->id, here - stride, &low, error);
    probe *ahead = rising ? &high : &low, *behind = rising ? &low : &high;
    for (int k = 0; status == RCAL_OK && k < MOST_PROFILE_STEPS && ahead->evidence > middle.evidence &&
                    ahead->place + stride < longest + 1e-6;
         k++) {
        *behind = middle;
        middle = *ahead;
        status = probe_at(e, profile->id, middle.place + (rising ? stride : -stride), ahead, error);
    }
    if (status != RCAL_OK)
        return status;
    const double bend = fmax(2 * middle.evidence - low.evidence - high.evidence, 0.25);
    const double shift = fmax(-1, fmin(1, (high.evidence - low.evidence) / (2 * bend))) * stride;
    double *value = rcal_problem_values(e->problem);
    set_memory(profile->id, exp(middle.place + shift), value);

    profile->sd = stride / sqrt(bend);
    for (size_t k = 0; k < e->slopes.count; k++) {
        /* No noise changes faster than the memory itself; a probe that says so had not come to rest. */
        profile->by_log[k] = fmax(-1, fmin(1, (high.noise[k] - low.noise[k]) / (2 * stride)));
        value[e->slopes.id[k]] = exp(middle.noise[k] + profile->by_log[k] * shift);
        if (e->priors[k].kind == RCAL_PRIOR_BETA)
            value[e->slopes.id[k]] = fmin(value[e->slopes.id[k]], 0.95);
    }
    return RCAL_OK;
}

double rcal_joint_track_variance(const rcal_joint_estimate *e) {
    enum { SAMPLES = 64 };
    const rcal_run *run = e->log->runs;
    double variance = 0;
    for (size_t k = 0; k < SAMPLES; k++) {
        const rcal_smoothed at =
            rcal_problem_at(e->problem, 0, run->ranges[k * run->range_count / SAMPLES].time, RCAL_KNOWN);
        variance += (at.variance[0] + at.variance[1]) / SAMPLES;
    }
    return variance;
}

double rcal_joint_usual_sd(const rcal_joint_estimate *e, rcal_parameter_id id) {
    return e->value[id] * (1 + e->value[RCAL_NOISE_GROWTH] * e->log->rows.usual_distance);
}

bool rcal_joint_wall_is_faint(const rcal_joint_estimate *e) {
    const double sd =
        hypot(rcal_joint_usual_sd(e, RCAL_SIGMA), rcal_joint_usual_sd(e, RCAL_CORRELATED_SIGMA));
    return e->model.range.terms & RCAL_TERM_BLOCKED && e->blockage.value[RCAL_BLOCKAGE_DELAY] < 3 * sd;
}

rcal_run *rcal_joint_estimate_lay(const rcal_joint_estimate *e) {
    const rcal_joint_log *log = e->log;
    const double period = fmax(0.01, fmin(0.1, e->unknowns.spec.spacing / 4));
    rcal_run *laid = calloc(log->run_count, sizeof *laid);
    for (size_t k = 0; laid && k < log->run_count; k++) {
        size_t count;
        rcal_pose *poses = rcal_problem_track(e->problem, k, period, &count);
        laid[k] = rcal_run_laid_on(&log->runs[k], poses, count);
        if (!poses) {
            rcal_laid_runs_free(laid, log->run_count);
            return NULL;
        }
    }
    return laid;
}

static rcal_status find_blockage(rcal_joint_estimate *e, rcal_error *error) {
    rcal_run *laid = rcal_joint_estimate_lay(e);
    const rcal_status status =
        rcal_joint_blockage_fit(e->log, laid, e->model.range.terms, &e->blockage, error);
    rcal_laid_runs_free(laid, e->log->run_count);
    if (status != RCAL_OK)
        return status;
    memcpy(e->unknowns.spec.value, e->value, sizeof e->unknowns.spec.value);
    rcal_joint_blockage_apply(e->log, &e->blockage, &e->unknowns);
    return pose_problem(e, e, error);
}

/* The chain comes in before the delays' sizes can drag the start, and is fitted again as it frees the track
 * of them. Meanwhile the odometry's noise is held, or it would grow to let the track follow them. */
static rcal_status find_walls(rcal_joint_estimate *e, rcal_error *error) {
    enum { ROUNDS = 3, SOLVES = 5 };
    RCAL_TRY(find_blockage(e, error));
    e->holds_motion = e->log->odometry;
    for (int k = 0; k < (e->holds_motion ? ROUNDS : 1); k++) {
        RCAL_TRY(converge(e, SOLVES, 1, true, error));
        RCAL_TRY(find_blockage(e, error));
    }
    e->holds_motion = false;
    return RCAL_OK;
}

static rcal_status find_mode(rcal_joint_estimate *e, const rcal_joint_estimate *start,
                             rcal_joint_effort effort, rcal_error *error) {
    const bool blocked = e->model.range.terms & RCAL_TERM_BLOCKED, final = effort == RCAL_JOINT_FINAL;
    if (blocked && start && start->blockage.is_fitted) {
        e->blockage = start->blockage;
        rcal_joint_blockage_apply(e->log, &e->blockage, &e->unknowns);
    }
    const bool spaced = e->unknowns.spec.spacing > 0;
    RCAL_TRY(start ? pose_problem(e, start, error) : start_roughly(e, error));
    if (blocked && !e->blockage.is_fitted)
        RCAL_TRY(find_walls(e, error));
    if (!spaced || final)
        RCAL_TRY(respace(e, error));
    if (blocked && final)
        RCAL_TRY(find_blockage(e, error));
    if (e->memory.id && (effort == RCAL_JOINT_PROFILED || final))
        RCAL_TRY(profile_memory(e, &e->memory, error));
    if (effort >= RCAL_JOINT_RIVAL)
        return converge(e, MOST_SOLVES, 0.02, true, error);
    e->to_beat = start ? start->log_evidence : -INFINITY;
    return converge(e, MOST_TRIAL_SOLVES, 0.3, true, error);
}

/* Gives the covariance its dispersion, and finds the radios' part in it. */
static void widen(rcal_joint_estimate *e) {
    bool of_radios[RCAL_MAX_UNKNOWNS];
    for (size_t j = 0; j < e->unknowns.spec.unknown_count; j++) {
        const rcal_parameter *parameter = rcal_parameter_at(e->unknowns.unknowns[j].id);
        of_radios[j] = parameter->scope == RCAL_SCOPE_RADIO || parameter->scope == RCAL_SCOPE_SITE;
    }
    rcal_problem_widen(e->problem, of_radios);
    const double without = rcal_joint_track_variance(e);
    rcal_problem_widen(e->problem, NULL);
    e->radio_variance = fmax(0, rcal_joint_track_variance(e) - without);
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
    e->to_beat = -INFINITY;
    rcal_status status = rcal_joint_unknowns_list(log, model, &e->unknowns, error);
    if (status == RCAL_OK) {
        e->unknowns.spec.spacing = start ? start->unknowns.spec.spacing : 0;
        start = effort == RCAL_JOINT_AFRESH ? NULL : start;
        list_noise(e, start);
        e->slopes.sensitivity = calloc(e->slopes.count * e->unknowns.spec.unknown_count + 1, sizeof(double));
        status = e->slopes.sensitivity ? find_mode(e, start, effort, error) : RCAL_OUT_OF_MEMORY(error);
    }
    if (status == RCAL_OK && (model->dispersion > 0 || (e->memory.id && effort >= RCAL_JOINT_RIVAL)))
        widen(e);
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
        point[slot] = e->blockage.sd[slot] > 0 ? e->blockage.value[slot] : point[slot];
    }
    /* The solver's tau is the whole mean delay, and a point's is what that adds to the least one. */
    point[RCAL_BLOCKAGE_DELAY] = fmin(point[RCAL_BLOCKAGE_DELAY], 0.9 * point[RCAL_TAU]);
    point[RCAL_TAU] -= point[RCAL_BLOCKAGE_DELAY];
}
