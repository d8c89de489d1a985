/* Each noise component gives its own Kalman update along the same direction, so their mixture collapses to
 * one update of rank one (moment matching, as in Masreliez 1975). */
#include "filter/mixture/linear.h"

enum { COMPONENTS = RCAL_MOST_SUMMANDS };

/* The share of an error's update that is given back, at most. */
static const double most_held = 0.9;

/* A site with one wall has more. When the calibration met none, a path's chance of being blocked is the share
 * of about so many of the latest that were, which weighs the unmet chance as one blocked path. */
static const double walls_memory = 1000;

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
    const double added =
        has_state ? lasting * reading->observation->unresolved : lasting + core * (1 / reading->power - 1);
    fresh->core = core * sum->white_share + added;
    fresh->wild_density = reading->wild_share / reading->setup->reach;
    for (size_t k = 0; k < sum->count; k++)
        fresh->variance[k] = sum->variance[k] + added;
}

/* Weights the components by each path's chance of being blocked. `past` is a hypothesis's, or null. When both
 * are blocked, either may be the longer. A wall that is still there delays a path much as it did, so a delay
 * that was foreseen tells little of the position. */
RCAL_INLINE void expect_blockage(fresh_noise *fresh, const rcal_reading *reading, const double *distance,
                                 const rcal_track_extras *past) {
    const rcal_noise_sum *sum = reading->noise;
    double news[] = {1, 1, 1, 1};
    fresh->blocked[0] = fresh->blocked[1] = 0;
    for (size_t k = 0; k < reading->observation->count; k++) {
        const rcal_observed_path *path = &reading->observation->paths[k];
        const double first_met = rcal_noise_sum_blockage(sum, reading->setup, path->path, distance[k]);
        double chance = fresh->usual[k] = past && past->walls > first_met ? past->walls : first_met;
        if (past)
            chance += rcal_blockage_kept(&sum->blockage, path->travel) * past->blocked[path->link];
        const double low = 0.01 * fresh->usual[k], high = 0.99 + low;
        fresh->blocked[k] = chance < low ? low : chance > high ? high : chance;
        if (chance > first_met)
            news[RCAL_BLOCKED_FIRST + k] =
                first_met * (1 - fresh->blocked[k]) / (fresh->blocked[k] * (1 - first_met) + 1e-30);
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

RCAL_INLINE evidence weigh(const rcal_noise_sum *sum, size_t count, const fresh_noise *fresh, double residual,
                           double variance, double stretch, double *restrict densities) {
    double likelihood = fresh->wild_density, pull = 0, bend = 0;
#pragma omp simd reduction(+ : likelihood, pull, bend)
    for (size_t k = 0; k < count; k++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `count` entries are filled */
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
        if (reading->noise->unmet_chance > 0)
            h.extras->walls += (blocked / likelihood - h.extras->walls) / walls_memory;
    }
}

/* Multipath is fixed in space, so some of it returns on every lap, and a filter would take that part for an
 * error of the calibration. So an error is learnt at the full rate only while its sd is over twice the
 * multipath's. This gives back most of the rest of the update, and leaves a covariance that is true of what
 * was done: a partial update (Brink 2017). */
RCAL_INLINE void hold_back(const rcal_bank *bank, rcal_hypothesis h, const rcal_error_layout *layout,
                           double sign, double *restrict step) {
    const size_t width = bank->width, begin = bank->motion / 4 * 4, end = layout->end;
    double *factor = step + width, *held = factor + width;
    for (size_t j = begin; j < end; j += 4)
        *(rcal_quad *)(held + j) = (rcal_quad){0};
    for (const rcal_error_states *errors = layout->errors; errors < layout->errors + layout->count; errors++)
        for (size_t i = errors->first; errors->first && i < errors->first + errors->count; i++) {
            const double share = most_held / (1 + errors->effect * h.covariance[i * (width + 1)] / 4);
            held[i] = share * factor[i];
            h.mean[i] -= share * step[i];
        }
    /* An update that widened the belief keeps all of that, or the covariance might cease to be one. */
    for (size_t i = bank->motion; sign < 0 && i < end; i++) {
        const double own = sign * held[i];
        for (size_t j = begin; own != 0 && j < end; j += 4)
            *(rcal_quad *)(h.covariance + i * width + j) -= own * *(const rcal_quad *)(held + j);
    }
}

/* Leaves the mean's step in `shared`, which has room for two more rows. Both factors of the covariance's
 * change are the same numbers, so it stays exactly symmetric. */
RCAL_INLINE void correct(const rcal_bank *bank, rcal_hypothesis h, const rcal_error_layout *layout,
                         evidence found, double *restrict shared) {
    const size_t size = bank->size, width = bank->width;
    const double root = sqrt(fabs(found.curvature)), sign = found.curvature > 0 ? -1 : 1;
    double *factor = shared + width;
    for (size_t j = 0; j < size; j += 4) {
        *(rcal_quad *)(factor + j) = root * *(rcal_quad *)(shared + j);
        *(rcal_quad *)(h.mean + j) += *(rcal_quad *)(shared + j) *= found.pull;
    }
    for (size_t i = 0; i < size; i++) {
        const double own = sign * factor[i];
        for (size_t j = 0; j < size; j += 4)
            *(rcal_quad *)(h.covariance + i * width + j) += own * *(const rcal_quad *)(factor + j);
    }
    if (layout)
        hold_back(bank, h, layout, sign, shared);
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
    for (size_t j = 0; j < size; j += 4)
        *(rcal_quad *)(with_angle + j) = angle[0] * *(const rcal_quad *)(h.covariance + j) +
                                         angle[1] * *(const rcal_quad *)(h.covariance + width + j) +
                                         angle[2] * *(const rcal_quad *)(h.covariance + heading * width + j);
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
        /* The calibration's errors do not swing, so without a map their rows change only at the start. */
        const size_t end = i < bank->motion || bank->map < size ? size : bank->motion;
        const double own = swing[i], own_with_angle = with_angle[i];
        for (size_t j = 0; j < end; j += 4)
            *(rcal_quad *)(h.covariance + i * width + j) +=
                own * *(const rcal_quad *)(with_angle + j) + own_with_angle * *(const rcal_quad *)(swing + j);
        h.mean[i] += turn / 2 * own;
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
        const size_t state = rcal_error_state_of(errors, reading->observation, path);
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
    fresh_noise fresh = {0};
    freshen(&fresh, &reading);
    if (!learns)
        expect_blockage(&fresh, &reading, (double[]){observation->distance, observation->distance}, NULL);
    double mass = 0, score = 0, miss = 0;
    for (size_t k = 0; k < bank.count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&bank, k);
        rcal_linear_model line;
        rcal_linearise(&bank, h, &reading, learns, &line);
        if (learns)
            expect_blockage(&fresh, &reading, line.distance, h.extras);
        const double variance =
            bound_variance(&bank, h, rcal_linear_project(&bank, h, &line, shared), shared);
        double densities[COMPONENTS];
        const evidence found =
            weigh(reading.noise, learns ? reading.noise->count : reading.noise->calibrated, &fresh,
                  observation->value - line.value, variance + line.variance, line.stretch, densities);
        mass += *h.weight;
        *h.weight *= found.likelihood;
        if (learns) {
            h.extras->bulge = sqrt(line.bulge) / (reading.noise->sd * line.stretch);
            score += *h.weight * found.pull *
                     sqrt(variance + line.variance + fresh.core * line.stretch * line.stretch);
            miss += *h.weight * fabs(observation->value - line.value);
            remember_blockage(h, &reading, &fresh, densities, found.likelihood);
        }
        /* Most of a search misses by far, and learns nothing. */
        if (found.likelihood < (1 + 1e-9) * fresh.wild_density)
            continue;
        correct(&bank, h, learns ? reading.layout : NULL, found, shared);
        if (learns && bank.model->heading)
            carry_arm(&bank, h, &reading, shared[bank.model->heading]);
        carry_rotation(&bank, h, reading.setup, shared);
    }
    return (rcal_update_sums){mass * fresh.wild_density, score, miss};
}

RCAL_KERNEL static rcal_update_sums update_kernel(const rcal_bank *bank, const rcal_reading *reading) {
    return RCAL_BANK_CALL(update_all, bank, *reading);
}

rcal_update_sums rcal_bank_update(rcal_bank *bank, const rcal_reading *reading) {
    if (bank->count == 0)
        return (rcal_update_sums){0};
    return update_kernel(bank, reading);
}
