/* Each noise component gives its own Kalman update along the same direction, so their mixture collapses to
 * one update of rank one (moment matching, as in Masreliez 1975). The sphere's curvature enters to second
 * order (Athans, Wishner and Bertolini 1968). */
#include "filter/mixture/update_private.h"

#include "model/sensor/memory.h"

enum {
    MOST_TERMS = RCAL_MOST_MOTION_STATES + RCAL_MOST_PATHS * (RCAL_PATH_END - RCAL_KAPPA + 1) + 2,
    MOST_FORECASTS = 601,
    COMPONENTS = RCAL_MOST_SUMMANDS
};

typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));

/* The mean of a measurement as a linear function of the states, about one hypothesis. */
typedef struct {
    double by_motion[RCAL_MOST_MOTION_STATES];
    size_t count, state[MOST_TERMS]; /* the other states that it depends on */
    double slope[MOST_TERMS];
    double value, distance[RCAL_MOST_PATHS];
    double stretch;  /* of the noise at that distance */
    double bulge;    /* m^2; the squares of what each sphere's curvature adds to the value */
    double variance; /* that the linear function leaves out */
} linear_model;

RCAL_INLINE void add_term(linear_model *line, size_t state, double slope) {
    line->state[line->count] = state;
    line->slope[line->count++] = slope;
}

/* The variance of the robot's position across a unit vector. */
RCAL_INLINE double variance_across(const rcal_bank *bank, rcal_hypothesis h, const double u[3]) {
    double across = 0;
    for (size_t i = 0; i < bank->model->axes; i++) {
        across += h.covariance[i * (bank->width + 1)];
        for (size_t j = 0; j < bank->model->axes; j++)
            across -= u[i] * u[j] * h.covariance[i * bank->width + j];
    }
    return across;
}

/* What a mapped beacon adds to that. A map that turns with the robot's heading bends no ring, so that part is
 * left out. */
RCAL_INLINE double map_variance_across(const rcal_bank *bank, rcal_hypothesis h, size_t place,
                                       const double u[3]) {
    const size_t heading = bank->model->heading;
    const double tx = -u[1], ty = u[0], *x = h.covariance, *y = x + bank->width;
    const double *bx = h.covariance + place * bank->width, *by = bx + bank->width;
    const double beacon = tx * tx * bx[place] + 2 * tx * ty * bx[place + 1] + ty * ty * by[place + 1];
    const double cross = tx * (tx * bx[0] + ty * bx[1]) + ty * (tx * by[0] + ty * by[1]);
    const double with_heading = tx * (x[heading] - bx[heading]) + ty * (y[heading] - by[heading]);
    const double turning = h.covariance[heading * (bank->width + 1)];
    return beacon - 2 * cross - (heading && turning > 0 ? with_heading * with_heading / turning : 0);
}

RCAL_INLINE size_t state_of(const rcal_error_states *errors, const rcal_observation *observation,
                            const rcal_observed_path *path) {
    return errors->first + (errors->each == RCAL_EACH_BEACON ? path->beacon
                            : errors->each == RCAL_EACH_TAG  ? observation->tag
                                                             : 0);
}

/* The errors of kappa and the curve leave the mean at the pivot distance as it is, and the curve's its slope.
 */
typedef struct {
    double distance, curve_slope, curve_intercept;
} pivot;

RCAL_INLINE pivot pivot_of(const rcal_reading *reading) {
    const double distance = reading->setup->calibration.pivot_distance;
    if (!reading->setup->uncertain[RCAL_CURVE])
        return (pivot){distance, 0, 0};
    return (pivot){distance, 1 / (1 + distance), rcal_log(1 + distance) - distance / (1 + distance)};
}

/* Predicts a path with its parameters as the hypothesis has learnt them. Returns the range. */
RCAL_INLINE double predict_learnt(rcal_hypothesis h, const rcal_reading *reading,
                                  const rcal_observed_path *path, const rcal_body *body, rcal_prediction *out,
                                  linear_model *line) {
    const rcal_error_layout *layout = reading->layout;
    const double *nominal = path->path->value, *sd = path->path->sd;
    const pivot turn = pivot_of(reading);
    double value[RCAL_PATH_END];
    memcpy(value, nominal, sizeof value);
    for (const rcal_error_states *errors = layout->errors; errors < layout->errors + layout->count; errors++)
        if (errors->first)
            value[errors->id] += sd[errors->id] * h.mean[state_of(errors, reading->observation, path)];
    const double curve = value[RCAL_CURVE] - nominal[RCAL_CURVE];
    value[RCAL_BETA] -=
        (value[RCAL_KAPPA] - nominal[RCAL_KAPPA]) * turn.distance + curve * turn.curve_intercept;
    value[RCAL_KAPPA] -= curve * turn.curve_slope;
    rcal_path_predict(value, reading->setup->terms, body, out);
    out->by[RCAL_CURVE] -= turn.curve_intercept + turn.curve_slope * out->distance;
    out->by[RCAL_KAPPA] -= turn.distance;
    for (const rcal_error_states *errors = layout->errors; errors < layout->errors + layout->count;
         errors++) {
        const double slope = path->sign * sd[errors->id] * out->by[errors->id];
        if (errors->first)
            add_term(line, state_of(errors, reading->observation, path), slope);
        else
            line->variance += slope * slope;
    }
    /* Over a learnt lag the robot is taken to keep its speed, as it is past the last step. */
    const double lag = value[RCAL_TIME_OFFSET] - nominal[RCAL_TIME_OFFSET],
                 bend = reading->setup->acceleration * lag;
    line->variance += bend * bend * fabs(lag) / 3;
    return out->range + lag * out->by[RCAL_TIME_OFFSET];
}

/* Relative to the beacon, when that is unsurveyed. With no heading, a bias by bearing fades as the course
 * says less. */
RCAL_INLINE rcal_body body_of(const rcal_bank *bank, rcal_hypothesis h, const rcal_reading *reading,
                              const rcal_transition *at) {
    const unsigned terms = reading->setup->terms;
    const double *rates = reading->observation->rates;
    const size_t v = bank->model->velocity, diagonal = bank->width + 1;
    rcal_direction facing = {1, 0};
    if (bank->model->heading && (terms & (RCAL_TERM_LEVER | RCAL_TERM_BEARING)))
        facing = rcal_direction_of(at->heading);
    else if (terms & RCAL_TERM_BEARING)
        facing = rcal_setup_facing(reading->setup, h.mean + v,
                                   h.covariance[v * diagonal] + h.covariance[(v + 1) * diagonal]);
    rcal_body body =
        rcal_level_body(at->position[RCAL_X] - (reading->place ? h.mean[reading->place] : reading->x),
                        at->position[RCAL_Y] - (reading->place ? h.mean[reading->place + 1] : reading->y),
                        at->position[RCAL_Z], facing.c, facing.s);
    body.velocity[RCAL_X] = facing.c * rates[0] - facing.s * rates[1];
    body.velocity[RCAL_Y] = facing.s * rates[0] + facing.c * rates[1];
    body.turn_rate = rates[2];
    return body;
}

/* What the motion adds that has no state: its own noise, a lever arm that swings with an unsure heading, and
 * in the plane the bobbing of the tag. */
RCAL_INLINE double motion_variance(const rcal_bank *bank, rcal_hypothesis h, const rcal_reading *reading,
                                   const double by_position[3]) {
    const double *value = reading->observation->paths[0].path->value;
    const double height_sd = reading->setup->calibration.motion.height_sd;
    const double bob = bank->model->axes == 2 && height_sd > 0 ? height_sd * by_position[RCAL_Z] : 0;
    const double arm = value[RCAL_LEVER_X] * value[RCAL_LEVER_X] + value[RCAL_LEVER_Y] * value[RCAL_LEVER_Y];
    const double turning = h.covariance[bank->model->heading * (bank->width + 1)];
    const double swing = turning < 1 ? turning * turning / 2 : 0.5;
    return (by_position[0] * by_position[0] + by_position[1] * by_position[1]) *
               (reading->observation->motion_variance + arm * swing) +
           bob * bob;
}

/* Of any noise beyond the calibration's, two thirds are taken to last. */
RCAL_INLINE void add_multipath(rcal_hypothesis h, const rcal_reading *reading, linear_model *line) {
    const size_t first = reading->layout->multipath;
    const double variance = reading->noise->path_variance * line->stretch * line->stretch;
    const double lasting = first ? 2 * h.extras->noise / 3 : 0;
    const double sd = sqrt(variance * (reading->setup->calibration.correlation.share + lasting));
    for (size_t k = 0; k < reading->observation->count; k++) {
        const rcal_observed_path *path = &reading->observation->paths[k];
        line->variance += variance * (h.extras->noise - lasting);
        if (first) {
            add_term(line, first + path->link, path->sign * sd);
            line->value += path->sign * sd * h.mean[first + path->link];
        }
    }
}

RCAL_INLINE void linearise(const rcal_bank *bank, rcal_hypothesis h, const rcal_reading *reading, bool learns,
                           linear_model *line) {
    const rcal_observation *observation = reading->observation;
    rcal_transition at;
    rcal_motion_locate(bank->model, bank->motion, h.mean, &observation->motion, &at);
    const rcal_body body = body_of(bank, h, reading, &at);
    double by_position[3] = {0}, by_heading = 0, distance = 0;
    line->count = 0;
    line->value = line->bulge = 0;
    line->variance = reading->variance;
    for (size_t k = 0; k < observation->count; k++) {
        const rcal_observed_path *path = &observation->paths[k];
        rcal_prediction p;
        if (!learns)
            rcal_path_predict(path->path->value, reading->setup->terms, &body, &p);
        const double range = learns ? predict_learnt(h, reading, path, &body, &p, line) : p.range;
        const double per_gain = 1 / p.gain;
        const double u[3] = {p.by_position[0] * per_gain, p.by_position[1] * per_gain,
                             p.by_position[2] * per_gain};
        const double across = variance_across(bank, h, u) +
                              (reading->place ? map_variance_across(bank, h, reading->place, u) : 0);
        const double bulge =
            p.gain * (sqrt(p.distance * p.distance + (across > 0 ? across : 0)) - p.distance);
        line->value += path->sign * (range + bulge);
        line->bulge += bulge * bulge;
        distance += line->distance[k] = p.distance;
        by_heading += path->sign * p.by_heading;
        for (size_t i = 0; i < 3; i++)
            by_position[i] += path->sign * p.by_position[i];
    }
    line->stretch = rcal_noise_stretch(&reading->setup->calibration.noise,
                                       observation->count > 1 ? distance / 2 : distance);
    line->variance += 2 * line->bulge + motion_variance(bank, h, reading, by_position);
    for (size_t i = 0; i < bank->motion; i++)
        line->by_motion[i] = i < bank->model->axes       ? by_position[i]
                             : i == bank->model->heading ? by_heading
                                                         : 0;
#pragma GCC unroll 12
    for (size_t k = 0; k < at.count; k++)
        line->by_motion[at.slopes[k].from] +=
            at.slopes[k].slope *
            (at.slopes[k].to < bank->model->axes ? by_position[at.slopes[k].to] : by_heading);
    for (size_t i = 0; reading->place && i < 2; i++)
        add_term(line, reading->place + i, -by_position[i]);
    if (learns)
        add_multipath(h, reading, line);
}

/* Sets `shared` to each state's covariance with the linear function, and returns that function's variance. */
RCAL_INLINE double project(const rcal_bank *bank, rcal_hypothesis h, const linear_model *line,
                           double *restrict shared) {
    for (size_t j = 0; j < bank->size; j += 4) {
        quad first = {0}, second = {0};
        for (size_t i = 0; i < bank->motion; i++)
            first += line->by_motion[i] * *(const quad *)(h.covariance + i * bank->width + j);
        for (size_t t = 0; t < line->count; t++)
            second += line->slope[t] * *(const quad *)(h.covariance + line->state[t] * bank->width + j);
        *(quad *)(shared + j) = first + second;
    }
    double variance = 0;
    for (size_t i = 0; i < bank->motion; i++)
        variance += line->by_motion[i] * shared[i];
    for (size_t t = 0; t < line->count; t++)
        variance += line->slope[t] * shared[line->state[t]];
    return variance > 0 ? variance : 0;
}

/* After absurd input a covariance can span more orders than a double holds. Keeping the variance to the
 * Cauchy-Schwarz bound stops the update from taking more of a state's variance than there is. */
RCAL_INLINE double bound_variance(const rcal_bank *bank, rcal_hypothesis h, double variance,
                                  double *restrict shared) {
    for (size_t i = 0; i < bank->size; i++) {
        const double own = h.covariance[i * (bank->width + 1)];
        if (own <= 0)
            shared[i] = 0;
        else if (shared[i] * shared[i] > own * variance)
            variance = shared[i] * shared[i] / own;
    }
    return variance;
}

/* The noise that no state explains, ready for a vector loop. */
typedef struct {
    double weight[COMPONENTS], variance[COMPONENTS];
    double news[COMPONENTS];   /* the share of each component's update that is made */
    double core, wild_density; /* the variance of an ordinary measurement, and the density of a wild one */
    double usual[RCAL_MOST_PATHS],
        blocked[RCAL_MOST_PATHS]; /* each path's chance with no past, and with it */
} fresh_noise;

/* With a state for the multipath, that part leaves the noise. Without one the noise widens until the
 * measurement counts only for its share of news. */
static void freshen(fresh_noise *fresh, const rcal_reading *reading) {
    const rcal_noise_sum *sum = reading->noise;
    const bool has_state = reading->layout && reading->layout->multipath;
    const double core = sum->sd * sum->sd;
    const double lasting = core * reading->setup->calibration.correlation.share;
    const double added = has_state ? 0 : lasting + core * (1 / reading->power - 1);
    fresh->core = core * sum->white_share + added;
    fresh->wild_density = reading->wild_share / reading->setup->reach;
    for (size_t k = 0; k < sum->count; k++)
        fresh->variance[k] = sum->variance[k] + added;
}

/* Weights the components by each path's chance of being blocked. `past` is a hypothesis's, or null. When both
 * are blocked, either may be the longer. A wall that is still there delays a path much as it did, so a delay
 * that was foreseen tells little of the position. */
RCAL_INLINE void expect_blockage(fresh_noise *fresh, const rcal_reading *reading, const double *distance,
                                 const double *past) {
    const rcal_noise_sum *sum = reading->noise;
    double news[] = {1, 1, 1, 1};
    fresh->blocked[0] = fresh->blocked[1] = 0;
    for (size_t k = 0; k < reading->observation->count; k++) {
        const rcal_observed_path *path = &reading->observation->paths[k];
        double chance = fresh->usual[k] =
            rcal_noise_sum_blockage(sum, reading->setup, path->path, distance[k]);
        if (past)
            chance += rcal_blockage_kept(&sum->blockage, path->travel) * past[path->link];
        const double low = 0.01 * fresh->usual[k], high = 0.99 + low;
        fresh->blocked[k] = chance < low ? low : chance > high ? high : chance;
        if (chance > fresh->usual[k])
            news[RCAL_BLOCKED_FIRST + k] = fresh->usual[k] * (1 - fresh->blocked[k]) /
                                           (fresh->blocked[k] * (1 - fresh->usual[k]) + 1e-30);
    }
    const double first = fresh->blocked[0], second = fresh->blocked[1];
    const double chances[] = {1, (1 - first) * (1 - second), first * (1 - second / 2),
                              second * (1 - first / 2)};
    for (size_t k = 0; k < sum->count; k++) {
        fresh->weight[k] =
            sum->weight[k] * chances[sum->blocked[k]] * ((1 - reading->wild_share) / sqrt(2 * RCAL_PI));
        fresh->news[k] = news[sum->blocked[k]];
    }
}

/* The likelihood of a residual, with minus the first and second derivatives of its logarithm. */
typedef struct {
    double likelihood, pull, curvature;
} evidence;

RCAL_INLINE evidence weigh(const rcal_noise_sum *sum, const fresh_noise *fresh, double residual,
                           double variance, double stretch, double *restrict densities) {
    double likelihood = fresh->wild_density, pull = 0, bend = 0;
#pragma omp simd reduction(+ : likelihood, pull, bend)
    for (size_t k = 0; k < sum->count; k++) {
        const double precision = 1 / (variance + stretch * stretch * fresh->variance[k]);
        const double miss = residual - stretch * sum->mean[k], score = miss * precision;
        const double exponent = -0.5 * miss * score;
        /* The floor is far below any wild density, and keeps the products clear of subnormal numbers. */
        const double density = densities[k] =
            fresh->weight[k] * sqrt(precision) * rcal_exp_within_range(exponent > -200 ? exponent : -200);
        likelihood += density;
        const double made = fresh->news[k] * score;
        pull += density * made;
        bend += density * (fresh->news[k] * precision - made * made);
    }
    const double inverse = 1 / likelihood;
    return (evidence){likelihood, pull * inverse, (bend + pull * pull * inverse) * inverse};
}

RCAL_INLINE void remember_blockage(rcal_hypothesis h, const rcal_reading *reading, const fresh_noise *fresh,
                                   const double *densities, double likelihood) {
    double given[4] = {fresh->wild_density};
    for (size_t k = 0; k < reading->noise->count; k++)
        given[reading->noise->blocked[k]] += densities[k];
    for (size_t k = 0; k < reading->observation->count; k++) {
        const double chance = fresh->blocked[k];
        const double blocked = given[RCAL_BLOCKED_FIRST + k] +
                               given[RCAL_BLOCKED_SECOND - k] * chance / (2 - chance) +
                               given[RCAL_BLOCKED_EITHER_WAY] * chance;
        h.extras->blocked[reading->observation->paths[k].link] = blocked / likelihood - fresh->usual[k];
    }
}

/* Leaves the mean's step in `shared`, which has room for another row. Both factors of the covariance's change
 * are the same numbers, so it stays exactly symmetric. */
RCAL_INLINE void correct(const rcal_bank *bank, rcal_hypothesis h, evidence found, double *restrict shared) {
    const size_t size = bank->size, width = bank->width;
    const double root = sqrt(fabs(found.curvature)), sign = found.curvature > 0 ? -1 : 1;
    double *factor = shared + width;
    for (size_t j = 0; j < size; j += 4) {
        *(quad *)(factor + j) = root * *(quad *)(shared + j);
        *(quad *)(h.mean + j) += *(quad *)(shared + j) *= found.pull;
    }
    for (size_t i = 0; i < size; i++) {
        const double own = sign * factor[i];
        for (size_t j = 0; j < size; j += 4)
            *(quad *)(h.covariance + i * width + j) += own * *(const quad *)(factor + j);
    }
}

/* Ranges can hardly tell the whole scene from the same scene turned: a map with its robot, or a robot far
 * from beacons that stand close together. A plain Kalman filter moves its mean and leaves that direction of
 * uncertainty behind, and so comes to believe that it knows the angle. This carries the direction along with
 * the mean, as an invariant filter does (Barrau and Bonnabel 2015). `scratch` holds the step, and has room
 * for another row. */
RCAL_INLINE void carry_rotation(const rcal_bank *bank, rcal_hypothesis h, const rcal_setup *setup,
                                double *restrict scratch) {
    const size_t size = bank->size, width = bank->width, heading = bank->model->heading;
    double *swing = scratch, *with_angle = scratch + width;
    const double x = h.mean[RCAL_X], y = h.mean[RCAL_Y];
    const bool by_heading = rcal_motion_has_odometry(bank->model) && bank->map < size;
    if (!by_heading && !rcal_setup_is_far(setup, x, y))
        return;
    const double lever = x * x + y * y + h.covariance[0] + h.covariance[width + 1];
    const double angle[3] = {by_heading ? 0 : -y / lever, by_heading ? 0 : x / lever, by_heading};
    const double turn = angle[0] * swing[0] + angle[1] * swing[1] + angle[2] * swing[heading];
    for (size_t j = 0; j < size; j++)
        with_angle[j] = angle[0] * h.covariance[j] + angle[1] * h.covariance[width + j] +
                        angle[2] * h.covariance[heading * width + j];
    const double variance =
        angle[0] * with_angle[0] + angle[1] * with_angle[1] + angle[2] * with_angle[heading];
    for (size_t i = 0; i < size; i++)
        if (i == RCAL_X || (i == bank->model->velocity && i < bank->motion) || i >= bank->map) {
            const double dx = swing[i];
            swing[i] = -swing[i + 1];
            swing[++i] = dx;
        } else {
            swing[i] = 0;
        }
    for (size_t j = 0; j < size; j++)
        with_angle[j] += variance / 2 * swing[j];
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < size; j++)
            h.covariance[i * width + j] += swing[i] * with_angle[j] + with_angle[i] * swing[j];
        h.mean[i] += turn / 2 * swing[i];
    }
}

/* Likewise, while a robot drives straight, ranges cannot tell its position from its lever arm or its lag. A
 * correction of the heading is no real turn, so it must turn that direction of uncertainty too. */
RCAL_INLINE void carry_arm(const rcal_bank *bank, rcal_hypothesis h, const rcal_reading *reading,
                           double turn) {
    const rcal_error_layout *layout = reading->layout;
    const rcal_observed_path *path = &reading->observation->paths[0];
    const double *rates = reading->observation->rates;
    rcal_transition carried;
    carried.count = 0;
    for (const rcal_error_states *errors = layout->errors;
         errors < layout->errors + layout->count && errors->id <= RCAL_LEVER_Y; errors++) {
        const size_t state = state_of(errors, reading->observation, path);
        const bool lag = errors->id == RCAL_TIME_OFFSET;
        const double forward = lag ? rates[0] : errors->id == RCAL_LEVER_X,
                     left = lag ? rates[1] : errors->id == RCAL_LEVER_Y;
        const double sd = path->path->sd[errors->id],
                     variance = sd * sd * h.covariance[state * (bank->width + 1)];
        if ((forward * forward + left * left) * variance > 1e-2 * reading->noise->path_variance) {
            const rcal_direction facing = rcal_direction_of(h.mean[bank->model->heading] - turn / 2);
            rcal_transition_add(&carried, RCAL_X, state, turn * sd * (facing.s * forward + facing.c * left));
            rcal_transition_add(&carried, RCAL_Y, state, turn * sd * (facing.s * left - facing.c * forward));
        }
    }
    if (carried.count > 0)
        rcal_gaussian_shear(rcal_bank_gaussian(bank, h), &carried);
}

RCAL_INLINE rcal_update_sums update_all(const rcal_bank bank, bool learns, rcal_reading reading) {
    double small[8], *restrict shared = bank.rows == 4 ? small : reading.scratch;
    reading.place = bank.map < bank.rows ? reading.place : 0;
    const rcal_observation *observation = reading.observation;
    fresh_noise fresh;
    freshen(&fresh, &reading);
    if (!learns)
        expect_blockage(&fresh, &reading, (double[]){observation->distance, observation->distance}, NULL);
    double mass = 0, score = 0;
    for (size_t k = 0; k < bank.count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&bank, k);
        linear_model line;
        linearise(&bank, h, &reading, learns, &line);
        if (learns)
            expect_blockage(&fresh, &reading, line.distance, h.extras->blocked);
        const double variance = bound_variance(&bank, h, project(&bank, h, &line, shared), shared);
        double densities[COMPONENTS];
        const evidence found = weigh(reading.noise, &fresh, observation->value - line.value,
                                     variance + line.variance, line.stretch, densities);
        mass += *h.weight;
        *h.weight *= found.likelihood;
        if (learns) {
            h.extras->bulge = sqrt(line.bulge) / (reading.noise->sd * line.stretch);
            score += *h.weight * found.pull *
                     sqrt(variance + line.variance + fresh.core * line.stretch * line.stretch);
            remember_blockage(h, &reading, &fresh, densities, found.likelihood);
        }
        /* Most of a search misses by far, and learns nothing. */
        if (found.likelihood < (1 + 1e-9) * fresh.wild_density)
            continue;
        correct(&bank, h, found, shared);
        if (learns && bank.model->heading)
            carry_arm(&bank, h, &reading, shared[bank.model->heading]);
        carry_rotation(&bank, h, reading.setup, shared);
    }
    return (rcal_update_sums){mass * fresh.wild_density, score};
}

RCAL_KERNEL static rcal_update_sums update_kernel(const rcal_bank *bank, const rcal_reading *reading) {
    return RCAL_BANK_CALL(update_all, bank, *reading);
}

rcal_update_sums rcal_bank_update(rcal_bank *bank, const rcal_reading *reading) {
    return bank->count == 0 ? (rcal_update_sums){0} : update_kernel(bank, reading);
}

/* A policy asks about every beacon, so in a large bank the light hypotheses are sampled systematically:
 * one stands for its neighbours each time their weights add up to `quantum`. */
RCAL_INLINE size_t forecast_all(const rcal_bank bank, bool learns, const rcal_reading reading, double quantum,
                                rcal_forecast *forecasts) {
    double owed = quantum / 2;
    size_t count = 0;
    for (size_t k = 0; k < bank.count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&bank, k);
        if (*h.weight < quantum) {
            owed += *h.weight;
            if (owed < quantum)
                continue;
            owed -= quantum;
        }
        linear_model line;
        linearise(&bank, h, &reading, learns, &line);
        forecasts[count++] = (rcal_forecast){*h.weight > quantum ? *h.weight : quantum, line.value,
                                             project(&bank, h, &line, reading.scratch) + line.variance};
    }
    return count;
}

RCAL_KERNEL static size_t forecast_kernel(const rcal_bank *bank, const rcal_reading *reading,
                                          rcal_forecast *forecasts) {
    const double quantum = bank->count > MOST_FORECASTS ? rcal_bank_mass(bank) / MOST_FORECASTS : 0;
    return RCAL_BANK_CALL(forecast_all, bank, *reading, quantum, forecasts);
}

size_t rcal_bank_forecast(const rcal_bank *bank, const rcal_reading *reading, rcal_forecast *forecasts) {
    return bank->count == 0 ? 0 : forecast_kernel(bank, reading, forecasts);
}
