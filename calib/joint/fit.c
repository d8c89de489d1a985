/* A joint estimate's draws and mode, under the names that a fit with truth gives them. */
#include "calib/joint/assess.h"
#include "calib/joint/joint.h"
#include "calib/joint/sampling.h"
#include "filter/replay/align.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

/* A parameter of the odometry, the motion or the truth: what a range model has no slot for. */
typedef struct {
    rcal_parameter_id id;
    int unknown; /* or RCAL_KNOWN for one of the noise */
    size_t tuned;
} extra;

static size_t list_extras(const rcal_joint_estimate *e, extra extras[RCAL_PARAMETER_COUNT]) {
    size_t count = 0;
    for (rcal_parameter_id id = RCAL_RADIO_END; id < RCAL_PARAMETER_COUNT; id++) {
        extra one = {id, RCAL_KNOWN, 0};
        /* Of several runs' gyro biases, the last. */
        for (size_t j = 0; j < e->unknowns.spec.unknown_count; j++)
            one.unknown = e->unknowns.unknowns[j].id == id ? (int)j : one.unknown;
        while (one.tuned < e->slopes.count && e->slopes.id[one.tuned] != id)
            one.tuned++;
        if (one.unknown != RCAL_KNOWN || one.tuned < e->slopes.count)
            extras[count++] = one;
    }
    return count;
}

static double extra_value(const extra *one, const double *unknowns, const double *value) {
    return value[one->id] + (one->unknown == RCAL_KNOWN ? 0 : unknowns[one->unknown]);
}

/* The log's point, in the laid rows, whose unsurveyed beacons have other origins. */
static void laid_point(const rcal_joint_estimate *e, const rcal_observations *rows, const double *unknowns,
                       const double *value, double *point) {
    rcal_joint_point(e, unknowns, value, point);
    for (size_t slot = RCAL_RADIO_END; slot < rows->slot_count; slot++)
        if (rows->slots[slot].name[0] && e->unknowns.of_slot[slot] != RCAL_KNOWN)
            point[slot] += e->log->rows.slots[slot].origin - rows->slots[slot].origin;
}

/* A map is uncertain as a whole by as much as the first pose is within it, which says nothing of any range or
 * any track on it. So each draw's map is laid on the mode's, and what remains is the uncertainty of its
 * shape. */
static void align_map(const rcal_joint_estimate *e, double *unknowns) {
    const rcal_slot *slots = e->log->rows.slots;
    const double *mode = rcal_problem_unknowns(e->problem);
    rcal_point_pair pairs[RCAL_MAX_UNKNOWNS / 2];
    size_t slot_of[RCAL_MAX_UNKNOWNS / 2], count = 0;
    for (size_t slot = RCAL_RADIO_END; slot < e->log->rows.slot_count; slot++) {
        const int *at = e->unknowns.of_slot + slot;
        if (slots[slot].id != RCAL_BEACON_X || *at == RCAL_KNOWN)
            continue;
        const double x = slots[slot].origin, y = slots[slot + 1].origin;
        pairs[count] =
            (rcal_point_pair){{x + unknowns[at[0]], y + unknowns[at[1]]}, {x + mode[at[0]], y + mode[at[1]]}};
        slot_of[count++] = slot;
    }
    if (count < 3)
        return;
    const rcal_alignment motion = rcal_align(pairs, count, RCAL_ALIGN_PLANE);
    for (size_t k = 0; k < count; k++) {
        double moved[3];
        rcal_alignment_apply(&motion, pairs[k].from, moved);
        for (size_t axis = 0; axis < 2; axis++)
            unknowns[e->unknowns.of_slot[slot_of[k] + axis]] = moved[axis] - slots[slot_of[k] + axis].origin;
    }
}

/* The blockage has its own Laplace approximation. A parameter that only the laid rows have keeps
 * its prior. */
static double draw_apart(const rcal_joint_estimate *e, const rcal_range_parameter *p, double value,
                         rcal_random *random) {
    if (p->id >= RCAL_KAPPA && p->id < RCAL_PATH_END && e->unknowns.of_slot[p->slot] == RCAL_KNOWN)
        return rcal_prior_draw(&p->prior, random);
    if (e->blockage.sd[p->slot] == 0)
        return value;
    const double mode = rcal_prior_unconstrain(&p->prior, e->blockage.value[p->slot]);
    const double sd = e->blockage.sd[p->slot] / rcal_prior_constrain(&p->prior, mode).slope;
    return rcal_prior_constrain(&p->prior,
                                rcal_prior_unconstrain(&p->prior, value) + sd * rcal_random_normal(random))
        .value;
}

static rcal_status name_range_draws(const rcal_joint_estimate *e, rcal_joint_draws *joint, uint64_t seed,
                                    rcal_range_fit *fit, rcal_error *error) {
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    const rcal_draws *sampled = &joint->sampled.draws;
    rcal_draws coordinates;
    rcal_status status = rcal_draws_create(&coordinates, posterior->dimension + RCAL_STATISTICS,
                                           sampled->chains, sampled->length, error);
    if (status != RCAL_OK)
        return status;
    rcal_random random = rcal_random_seed(seed, (uint64_t)1 << 33);
    for (size_t s = 0; s < joint->count; s++) {
        double point[posterior->rows->slot_count], position[posterior->dimension];
        double *unknowns = joint->unknowns + s * e->unknowns.spec.unknown_count;
        if (e->unknowns.legs->position_sd > 0)
            align_map(e, unknowns);
        laid_point(e, posterior->rows, unknowns, joint->value[s], point);
        for (const rcal_range_parameter *p = posterior->parameters;
             p < posterior->parameters + posterior->dimension; p++)
            point[p->slot] = draw_apart(e, p, point[p->slot], &random);
        rcal_range_to_position(posterior, point, position);
        for (size_t k = 0; k < posterior->dimension; k++)
            rcal_draws_column(&coordinates, k)[s] = position[k];
    }
    rcal_draws_copy_columns(sampled, sampled->columns - RCAL_STATISTICS, RCAL_STATISTICS, &coordinates,
                            posterior->dimension);
    status = rcal_range_fit_name(fit, &coordinates, error);
    rcal_draws_free(&coordinates);
    return status;
}

static rcal_status add_extra_draws(const rcal_joint_estimate *e, const rcal_joint_draws *joint,
                                   rcal_draws *draws, rcal_error *error) {
    extra extras[RCAL_PARAMETER_COUNT];
    const size_t count = list_extras(e, extras), named = draws->columns - RCAL_STATISTICS;
    rcal_draws wider;
    const rcal_status status =
        rcal_draws_create(&wider, draws->columns + count, draws->chains, draws->length, error);
    if (status != RCAL_OK)
        return status;
    rcal_draws_copy_columns(draws, 0, named, &wider, 0);
    rcal_draws_copy_columns(draws, named, RCAL_STATISTICS, &wider, named + count);
    for (size_t k = 0; k < count; k++) {
        snprintf(wider.names[named + k], RCAL_NAME_SIZE, "%s", rcal_parameter_at(extras[k].id)->name);
        for (size_t s = 0; s < joint->count; s++)
            rcal_draws_column(&wider, named + k)[s] = extra_value(
                &extras[k], joint->unknowns + s * e->unknowns.spec.unknown_count, joint->value[s]);
    }
    rcal_draws_free(draws);
    *draws = wider;
    return RCAL_OK;
}

static rcal_status draw_fit(const rcal_joint_estimate *e, const rcal_observations *rows,
                            const rcal_sample_options *sampler, bool verify, rcal_range_fit *fit,
                            rcal_error *error) {
    rcal_joint_draws joint = {0};
    rcal_range_model_name(e->model.range, fit->name);
    fit->mean = calloc(rows->slot_count, sizeof *fit->mean);
    if (!fit->mean)
        return RCAL_OUT_OF_MEMORY(error);
    laid_point(e, rows, rcal_problem_unknowns(e->problem), e->value, fit->mean);
    rcal_status status =
        rcal_range_estimate_at(rows, e->model.range, e->log->priors, fit->mean, &fit->estimate, error);
    if (status == RCAL_OK)
        status = rcal_joint_sample(e, sampler, verify, &joint, error);
    if (status == RCAL_OK)
        status = name_range_draws(e, &joint, sampler->seed, fit, error);
    if (status == RCAL_OK)
        status = add_extra_draws(e, &joint, &fit->draws, error);
    fit->gradients = joint.sampled.gradients;
    fit->reruns = joint.sampled.reruns;
    fit->efficiency = NAN; /* not measured: even where draws are weighed, the weights are capped */
    rcal_joint_draws_free(&joint);
    rcal_diagnosis_options limits = rcal_diagnosis_defaults();
    limits.tree_depth_limit = sampler->max_depth;
    return status == RCAL_OK ? rcal_diagnose(&fit->draws, &limits, &fit->diagnosis, error) : status;
}

rcal_status rcal_joint_fit(const rcal_joint *joint, const rcal_observations *rows, rcal_range_model model,
                           const rcal_range_fit_options *options, bool assess, rcal_range_fit *fit,
                           rcal_error *error) {
    *fit = (rcal_range_fit){0};
    rcal_sample_options sampler = options->sampler;
    rcal_joint_model other = joint->leader->model;
    const bool leads = rcal_range_model_equal(model, other.range);
    other.range = model;
    rcal_joint_estimate *own = NULL;
    rcal_status status =
        leads ? RCAL_OK
              : rcal_joint_estimate_create(&joint->log, &other, joint->leader, RCAL_JOINT_RIVAL, &own, error);
    if (status == RCAL_OK)
        status = draw_fit(leads ? joint->leader : own, rows, &sampler, leads, fit, error);
    if (status == RCAL_OK && options->may_lengthen && rcal_is_merely_short(&fit->diagnosis)) {
        rcal_range_fit_free(fit);
        sampler.draws *= 3;
        status = draw_fit(leads ? joint->leader : own, rows, &sampler, leads, fit, error);
    }
    if (status == RCAL_OK && assess)
        status = rcal_joint_assess(leads ? joint->leader : own, sampler.seed, fit, error);
    rcal_joint_estimate_free(own);
    if (status != RCAL_OK)
        rcal_range_fit_free(fit);
    return status;
}

/* Its mean, and its sd unless that is null; 0 for a parameter that the fit lacks. */
static double summarise(const rcal_range_fit *fit, rcal_parameter_id id, double *sd) {
    const rcal_summary *summary = rcal_diagnosis_find(&fit->diagnosis, rcal_parameter_at(id)->name);
    if (sd)
        *sd = summary ? summary->sd : 0;
    return summary ? summary->mean : 0;
}

rcal_status rcal_joint_odometry(const rcal_joint *joint, const rcal_range_fit *fit, rcal_odometry_fit *out,
                                rcal_error *error) {
    *out = (rcal_odometry_fit){.sampled = {.gradients = fit->gradients, .reruns = fit->reruns}};
    const rcal_draws *all = &fit->draws;
    const size_t first = rcal_diagnosis_find(&fit->diagnosis, "s")->column;
    const size_t count = rcal_diagnosis_find(&fit->diagnosis, "turning_noise")->column + 1 - first;
    const rcal_status status =
        rcal_draws_create(&out->sampled.draws, count + RCAL_STATISTICS, all->chains, all->length, error);
    if (status != RCAL_OK)
        return status;
    rcal_draws_copy_columns(all, first, count, &out->sampled.draws, 0);
    rcal_draws_copy_columns(all, all->columns - RCAL_STATISTICS, RCAL_STATISTICS, &out->sampled.draws, count);
    double duration = 0, turn = 0;
    for (const rcal_run *run = joint->log.runs; run < joint->log.runs + joint->log.run_count; run++)
        for (size_t i = 1; i < run->step_count; i++) {
            duration += run->steps[i].time - run->steps[i - 1].time;
            turn += run->steps[i].dheading;
        }
    rcal_odometry_calibration *c = &out->calibration;
    c->s = summarise(fit, RCAL_ODOMETRY_SCALE, &c->s_sd);
    c->sig0 = summarise(fit, RCAL_SLIP_BY_TIME, NULL);
    c->sig1 = summarise(fit, RCAL_SLIP_BY_DISTANCE, NULL);
    c->turn_gain = summarise(fit, RCAL_TURN_GAIN, &c->turn_gain_sd);
    /* Tyres wear and gyros warm, so the next run's gain is a little other than this one's. */
    out->turn_gain_sd = c->turn_gain_sd;
    c->turn_gain_sd = hypot(c->turn_gain_sd, 0.005);
    c->gyro_bias = summarise(fit, RCAL_GYRO_BIAS, &out->gyro_bias_sd);
    c->heading_noise = summarise(fit, RCAL_HEADING_NOISE, NULL);
    c->turning_noise = summarise(fit, RCAL_TURNING_NOISE, NULL);
    c->current = summarise(fit, RCAL_CURRENT, NULL);
    out->gyro_drift = c->gyro_bias + (c->turn_gain - 1) * turn / fmax(duration, 1);
    return RCAL_OK;
}

/* Of a noise parameter, by the delta method; 0 for one that is not tuned. */
static double noise_sd(const rcal_joint_estimate *e, rcal_parameter_id id) {
    double variance = 0;
    for (size_t k = 0; k < e->slopes.count; k++)
        variance += e->slopes.id[k] == id ? e->step.covariance[k][k] : 0;
    variance += e->memory.id == id ? e->memory.sd * e->memory.sd : 0;
    return e->value[id] * sqrt(variance);
}

/* With what the noise's own uncertainty adds. */
static double unknown_sd(const rcal_joint_estimate *e, size_t j) {
    const double *sensitivity = e->slopes.sensitivity + j;
    const size_t stride = e->unknowns.spec.unknown_count;
    double variance = rcal_problem_covariance(e->problem, j, j);
    for (size_t a = 0; a < e->slopes.count; a++)
        for (size_t b = 0; b < e->slopes.count; b++)
            variance += sensitivity[a * stride] * e->step.covariance[a][b] * sensitivity[b * stride];
    return sqrt(variance);
}

rcal_summary *rcal_joint_mode(const rcal_joint *joint, size_t *count) {
    const rcal_joint_estimate *e = joint->leader;
    const rcal_observations *rows = &joint->log.rows;
    const double *unknowns = rcal_problem_unknowns(e->problem);
    double point[rows->slot_count], sds[rows->slot_count];
    rcal_joint_point(e, unknowns, e->value, point);
    for (size_t slot = 0; slot < rows->slot_count; slot++) {
        const int unknown = e->unknowns.of_slot[slot];
        sds[slot] =
            unknown != RCAL_KNOWN ? unknown_sd(e, (size_t)unknown) : noise_sd(e, rows->slots[slot].id);
        sds[slot] = e->blockage.sd[slot] > 0 ? e->blockage.sd[slot] : sds[slot];
    }
    rcal_summary *summaries =
        rcal_range_summarise_mode(&(rcal_range_state){rows, e->model.range, point}, sds, count);
    extra extras[RCAL_PARAMETER_COUNT];
    const size_t more = summaries ? list_extras(e, extras) : 0;
    for (const extra *one = extras; one < extras + more; one++)
        summaries[(*count)++] = rcal_normal_summary(
            rcal_parameter_at(one->id)->name, extra_value(one, unknowns, e->value),
            one->unknown == RCAL_KNOWN ? noise_sd(e, one->id) : unknown_sd(e, (size_t)one->unknown));
    return summaries;
}
