#include "calib/fit/errors.h"

#include "calib/fit/chain.h"
#include "model/noise.h"
#include "model/sensor/memory.h"

/* Unless the noise is Gaussian, the Kalman filter divides its gain by 1 + z^2 / 25 for an innovation of z
 * sds: the score of a Student's t, so that an outlier hardly moves it (Harvey and Luati 2014). A wall's
 * delays come hundreds in a row and must not move it at all, so beside a Markov chain the divisor is 1 + (z^2
 * / 9)^4. */
static const double robustness = 1.0 / 25, robustness_to_walls = 1.0 / 9;
/* With that weighting, a delay of mean t sds counts as about t / (1 + 0.2 t^2). */
static const double delay_discount = 0.2;

double rcal_innovation_centre(const rcal_noise *noise) {
    const double t = noise->value[RCAL_TAU] / noise->value[RCAL_SIGMA];
    return noise->family == RCAL_FAMILY_NLOS
               ? noise->value[RCAL_PI_NLOS] * noise->value[RCAL_TAU] / (1 + delay_discount * t * t)
               : 0;
}

void rcal_innovation_centre_pull_back(const rcal_noise *noise, double by_centre, double *by_noise) {
    const double centre = rcal_innovation_centre(noise), *value = noise->value;
    if (centre == 0)
        return;
    const double lost = 1 - centre / (value[RCAL_PI_NLOS] * value[RCAL_TAU]);
    by_noise[RCAL_PI_NLOS] += by_centre * centre / value[RCAL_PI_NLOS];
    by_noise[RCAL_TAU] += by_centre * centre * (1 - 2 * lost) / value[RCAL_TAU];
    by_noise[RCAL_SIGMA] += by_centre * centre * 2 * lost / value[RCAL_SIGMA];
}

/* The steady variance P of the prediction solves P^2 + P y (white - lasting) = y white lasting, y = 1 -
 * kept^2. */
static double steady_variance(const rcal_error_model *m) {
    const double y = 1 - m->usual_kept * m->usual_kept, half = y * (m->white - m->lasting) / 2;
    return sqrt(half * half + y * m->white * m->lasting) - half;
}

void rcal_error_model_at(const rcal_observations *rows, const rcal_group *group, rcal_range_model model,
                         const double *point, rcal_error_model *errors) {
    rcal_error_model *m = errors;
    *m = (rcal_error_model){rows, group, model.terms, point, .noise.family = model.family};
    memcpy(m->noise.value, point, sizeof m->noise.value);
    m->noise.value[RCAL_NOISE_GROWTH] = 0;
    m->noise = rcal_row_noise(&m->noise, group->kind);
    double *sigma = &m->noise.value[RCAL_SIGMA];
    *sigma = rcal_sigma_slot(rows, group) != RCAL_SIGMA ? point[RCAL_DIFFERENCE_SIGMA] : *sigma;
    m->white = *sigma * *sigma;
    if (model.terms & RCAL_TERM_CORRELATED) {
        m->lasting = (double)rcal_group_paths(group).count * point[RCAL_CORRELATED_SIGMA] *
                     point[RCAL_CORRELATED_SIGMA];
        m->correlation = (rcal_correlation){m->lasting / (m->lasting + m->white),
                                            point[RCAL_CORRELATION_TIME], point[RCAL_CORRELATION_LENGTH]};
        m->usual_kept = rcal_correlation_kept(&m->correlation, rows->usual_period, rows->usual_travel);
        *sigma = sqrt(m->white + steady_variance(m));
        m->centre = model.terms & RCAL_TERM_BLOCKED ? 0 : rcal_innovation_centre(&m->noise);
    }
    if (model.terms & RCAL_TERM_BLOCKED) {
        m->blockage = (rcal_blockage){point[RCAL_BLOCKAGE_GROWTH], point[RCAL_BLOCKAGE_LENGTH]};
        for (size_t k = 0; k < RCAL_MOST_PATHS; k++)
            m->odds[k] =
                exp(point[group->blockage_slot[k]]) * point[RCAL_PI_NLOS] / (1 - point[RCAL_PI_NLOS]);
    }
}

/* A stretch on its way through the model. Arrays that a model has no use for stay unset. */
typedef struct {
    size_t lead_in, count;
    const double *time, *travel, *distance;
    const double *innovation;
    rcal_row_values shrink, shrunk; /* growth */
    rcal_row_values kept, robustness, level, variance, precision,
        miss; /* the Kalman filter, before each update */
    rcal_row_values scale, scaled;
    rcal_chain chain;
} pass;

RCAL_INLINE double step_of(const double *column, size_t i) {
    return column[i] - column[i - 1];
}

static double robustness_of(const rcal_error_model *m) {
    return m->terms & RCAL_TERM_BLOCKED                                             ? robustness_to_walls
           : m->noise.family != RCAL_FAMILY_NORMAL || m->terms & RCAL_TERM_OUTLIERS ? robustness
                                                                                    : 0;
}

/* Each row waits for the one before, so that loop holds nothing that could be done apart. */
RCAL_INLINE void run_kalman(const rcal_error_model *m, pass *restrict p) {
    const size_t n = p->count;
    const rcal_correlation correlation = m->correlation;
    const double *restrict time = p->time, *restrict travel = p->travel, *error = p->innovation;
    p->kept[0] = 0;
    for (size_t i = 1; i < n; i++)
        p->kept[i] = rcal_correlation_kept(&correlation, step_of(time, i), step_of(travel, i));
    const double white = m->white, lasting = m->lasting, centre = m->centre, r = robustness_of(m);
    /* A placement's first range is all that shows its error, so it is taken whole. */
    const bool placed = m->rows->is_static;
    for (size_t i = 0; i < n; i++)
        p->robustness[i] = placed ? r * p->kept[i] : r;
    const bool steep = m->terms & RCAL_TERM_BLOCKED;
    double level = 0, left = 0;
    for (size_t i = 0; i < n; i++) {
        const double kept = p->kept[i], carried = kept * kept, miss = (error[i] - centre) - kept * level;
        const double variance = p->variance[i] = lasting * (1 - carried) + carried * left;
        const double total = variance + white, square = total * total, size = p->robustness[i] * miss * miss;
        const double gain = steep
                                ? variance * total * square / (square * square + size * size * (size * size))
                                : variance / (total + size);
        level = (p->level[i] = kept * level) + gain * miss;
        left = variance * white / total;
    }
    const double sigma = m->noise.value[RCAL_SIGMA];
    for (size_t i = 0; i < n; i++) {
        p->precision[i] = 1 / (p->variance[i] + white);
        p->miss[i] = error[i] - centre - p->level[i];
        p->scale[i] = sigma * sqrt(p->precision[i]);
        p->scaled[i] = (p->miss[i] + centre) * p->scale[i];
    }
    p->innovation = p->scaled;
}

static size_t paths_of(const rcal_error_model *m) {
    return rcal_group_paths(m->group).count;
}

RCAL_INLINE void run_forward(const rcal_error_model *m, size_t begin, size_t lead_in, size_t count,
                             const double *restrict residual, pass *restrict p) {
    p->lead_in = lead_in;
    p->count = count;
    p->time = m->rows->column[RCAL_COLUMN_TIME] + begin;
    p->travel = m->rows->column[RCAL_COLUMN_TRAVEL] + begin;
    p->distance = m->rows->column[RCAL_COLUMN_DISTANCE] + begin;
    p->innovation = residual;
    if (m->terms & RCAL_TERM_GROWTH) {
        const double growth = m->point[RCAL_NOISE_GROWTH], *restrict distance = p->distance;
        for (size_t i = 0; i < count; i++) {
            p->shrink[i] = 1 / (1 + growth * distance[i]);
            p->shrunk[i] = residual[i] * p->shrink[i];
        }
        p->innovation = p->shrunk;
    }
    if (m->terms & RCAL_TERM_CORRELATED)
        run_kalman(m, p);
    p->chain.begin = begin;
    p->chain.lead_in = lead_in;
    p->chain.count = count;
    if (m->terms & RCAL_TERM_BLOCKED && paths_of(m) == 1)
        rcal_chain_run(m, 1, p->innovation, &p->chain);
    else if (m->terms & RCAL_TERM_BLOCKED)
        rcal_chain_run(m, RCAL_MOST_PATHS, p->innovation, &p->chain);
}

/* Adds what the family's density lacks: the Jacobians of the two scalings, and with a chain its whole
 * density. */
RCAL_INLINE void add_log_factors(const rcal_error_model *m, const pass *restrict p, double *restrict out) {
    const bool grows = m->terms & RCAL_TERM_GROWTH, lasts = m->terms & RCAL_TERM_CORRELATED;
    const bool chain = m->terms & RCAL_TERM_BLOCKED;
    const size_t first = p->lead_in, n = p->count - first;
    if (!grows && !lasts && !chain)
        return;
    rcal_row_values factor;
    for (size_t i = 0; i < n; i++)
        factor[i] = 1;
    const double *const parts[] = {grows ? p->shrink : NULL, lasts ? p->scale : NULL,
                                   chain ? p->chain.mixed : NULL};
    for (size_t k = 0; k < RCAL_COUNT(parts); k++)
        for (size_t i = 0; parts[k] && i < n; i++)
            factor[i] *= parts[k][first + i];
    for (size_t i = 0; i < n; i++)
        out[i] += rcal_log(factor[i]);
}

static void redraw(const rcal_error_model *m, const pass *p, rcal_random *random, double *change) {
    for (size_t i = p->lead_in; i < p->count; i++) {
        size_t state = 0;
        for (size_t k = 0; m->terms & RCAL_TERM_BLOCKED && k < paths_of(m); k++)
            state |= (size_t)(rcal_random_uniform(random) < p->chain.prior[k][i]) << k;
        const rcal_state_error in =
            m->terms & RCAL_TERM_BLOCKED ? rcal_error_in_state(m, state) : (rcal_state_error){m->noise, 1};
        const double scale = (m->terms & RCAL_TERM_GROWTH ? p->shrink[i] : 1) *
                             (m->terms & RCAL_TERM_CORRELATED ? p->scale[i] : 1);
        change[i - p->lead_in] =
            (in.sign * (in.least + rcal_noise_draw(&in.noise, 0, random)) - p->innovation[i]) / scale;
    }
}

static void find_chain_cdf(const rcal_error_model *m, const rcal_chain *c, double *cdf) {
    const size_t n = c->count - c->lead_in;
    memset(cdf, 0, n * sizeof *cdf);
    for (size_t state = 0; state < (size_t)1 << paths_of(m); state++) {
        const rcal_state_error in = rcal_error_in_state(m, state);
        rcal_row_values below;
        rcal_noise_cdf(&in.noise, n, c->beyond[state] + c->lead_in, NULL, below);
        for (size_t i = 0; i < n; i++)
            cdf[i] += rcal_chain_weight(c, paths_of(m), state, c->lead_in + i) *
                      (in.sign > 0 ? below[i] : 1 - below[i]);
    }
}

RCAL_KERNEL static void evaluate_kernel(const rcal_error_model *m, size_t begin, size_t lead_in, size_t count,
                                        const double *residual, const rcal_error_outputs *out) {
    pass p;
    run_forward(m, begin, lead_in, count, residual, &p);
    const size_t n = count - lead_in;
    const double *innovation = p.innovation + lead_in;
    const bool chain = m->terms & RCAL_TERM_BLOCKED;
    if (out->innovation)
        memcpy(out->innovation, innovation, n * sizeof *innovation);
    if (out->log_density && chain)
        memcpy(out->log_density, p.chain.top + lead_in, n * sizeof *innovation);
    else if (out->log_density)
        rcal_noise_log_density(&m->noise, n, innovation, NULL, out->log_density);
    if (out->log_density)
        add_log_factors(m, &p, out->log_density);
    if (out->redrawn)
        redraw(m, &p, out->random, out->redrawn);
    if (out->cdf && chain)
        find_chain_cdf(m, &p.chain, out->cdf);
    else if (out->cdf)
        rcal_noise_cdf(&m->noise, n, innovation, NULL, out->cdf);
}

void rcal_errors_evaluate(const rcal_error_model *errors, size_t begin, size_t lead_in, size_t count,
                          const double *residual, const rcal_error_outputs *out) {
    evaluate_kernel(errors, begin, lead_in, count, residual, out);
}

/* Partials by what the Kalman filter was given. `rate` is the one that is fitted: 1 / length, or 1 / time. */
typedef struct {
    double white, lasting, rate, centre;
} kalman_partials;

/* Turns the partials by the innovations into those by the errors, and completes the one by the
 * noise's sigma. */
RCAL_INLINE kalman_partials reverse_kalman(const rcal_error_model *m, const pass *restrict p,
                                           double *restrict pull, double *by_sigma) {
    const size_t n = p->count;
    const double white = m->white, lasting = m->lasting,
                 *along = m->terms & RCAL_TERM_TIMED ? p->time : p->travel;
    const bool steep = m->terms & RCAL_TERM_BLOCKED;
    /* The slopes of the level's update by the miss, by the level's variance and by the white variance. */
    rcal_row_values by_miss, by_own, by_white, by_total, by_level, by_variance, level_after, left_after;
    for (size_t i = 0; i < n; i++) {
        const double precision = p->precision[i],
                     size = p->robustness[i] * precision * p->miss[i] * p->miss[i];
        const double weight = 1 / (1 + (steep ? size * size * (size * size) : size)),
                     lost = (steep ? 4 : 1) * (1 - weight), gain = p->variance[i] * precision * weight;
        by_miss[i] = gain * (1 - 2 * lost);
        by_white[i] = gain * p->miss[i] * precision * (lost - 1);
        by_own[i] = precision * weight * p->miss[i] + by_white[i];
        by_level[i] = pull[i] * p->scaled[i] + (i >= p->lead_in);
        by_total[i] = -0.5 * by_level[i] * precision;
        pull[i] *= p->scale[i];
    }
    *by_sigma += rcal_sum(n, by_level) / m->noise.value[RCAL_SIGMA];
    const double by_centre = rcal_sum(n, pull);
    double level = 0, left = 0; /* the partials by the level and its variance, after the update */
    for (size_t back = 0; back < n; back++) {
        const size_t i = n - 1 - back;
        const double spared = white * p->precision[i], kept = p->kept[i];
        level_after[i] = level;
        left_after[i] = left;
        by_variance[i] = by_total[i] + level * by_own[i] + left * (spared * spared);
        by_level[i] = level * (1 - by_miss[i]) - pull[i];
        level = by_level[i] * kept;
        left = by_variance[i] * (kept * kept);
    }
    for (size_t i = 0; i < n; i++) {
        const double gain = p->variance[i] * p->precision[i];
        pull[i] = level_after[i] - by_level[i];
        by_total[i] += level_after[i] * by_white[i] + left_after[i] * gain * gain;
        by_level[i] = by_level[i] * p->level[i] + 2 * by_variance[i] * (p->variance[i] - lasting);
        by_variance[i] *= 1 - p->kept[i] * p->kept[i];
    }
    for (size_t i = 1; i < n; i++)
        by_level[i] *= step_of(along, i);
    return (kalman_partials){rcal_sum(n, by_total), rcal_sum(n, by_variance), -rcal_sum(n - 1, by_level + 1),
                             by_centre - rcal_sum(n, pull)};
}

/* From the innovation's noise and the Kalman filter's inputs back to the slots. Returns the partial by
 * `white`. */
static double reverse_steady_state(const rcal_error_model *m, kalman_partials by, double *by_noise,
                                   double *gradient) {
    const double sigma = m->noise.value[RCAL_SIGMA];
    if (m->centre != 0)
        rcal_innovation_centre_pull_back(&m->noise, by.centre, by_noise);
    const double by_variance = by_noise[RCAL_SIGMA] / (2 * sigma), w = m->white, c = m->lasting,
                 steady = steady_variance(m);
    const double carried = m->usual_kept * m->usual_kept, y = 1 - carried;
    const double implicit = -by_variance / (2 * steady + y * (w - c) + 1e-300);
    const bool timed = m->terms & RCAL_TERM_TIMED;
    const double span = m->point[timed ? RCAL_CORRELATION_TIME : RCAL_CORRELATION_LENGTH];
    if (y > 0) {
        by.white += implicit * y * (steady - c);
        by.lasting -= implicit * y * (steady + w);
        by.rate += implicit * (steady * (w - c) - w * c) * 2 * carried *
                   (timed ? m->rows->usual_period : m->rows->usual_travel);
    }
    gradient[RCAL_CORRELATED_SIGMA] += by.lasting * 2 * c / m->point[RCAL_CORRELATED_SIGMA];
    gradient[timed ? RCAL_CORRELATION_TIME : RCAL_CORRELATION_LENGTH] -= by.rate / (span * span);
    return by.white + by_variance;
}

RCAL_KERNEL static double gradient_kernel(const rcal_error_model *m, size_t begin, size_t lead_in,
                                          size_t count, const double *residual, double *restrict pull,
                                          double *gradient) {
    pass p;
    rcal_row_values values;
    double by_noise[RCAL_NOISE_PARAMETERS] = {0}, total = 0, by_blocked_variance = 0;
    run_forward(m, begin, lead_in, count, residual, &p);
    const size_t n = count - lead_in;
    if (m->terms & (RCAL_TERM_GROWTH | RCAL_MEMORY_TERMS)) {
        memset(values, 0, n * sizeof *values);
        add_log_factors(m, &p, values);
        total = rcal_sum(n, values);
    }
    if (m->terms & RCAL_TERM_BLOCKED) {
        total += rcal_sum(n, p.chain.top + lead_in);
        by_blocked_variance =
            paths_of(m) == 1 ? rcal_chain_reverse(m, 1, &p.chain, pull, by_noise, gradient)
                             : rcal_chain_reverse(m, RCAL_MOST_PATHS, &p.chain, pull, by_noise, gradient);
        gradient[RCAL_CORRELATED_SIGMA] +=
            by_blocked_variance * 2 * (double)paths_of(m) * m->point[RCAL_CORRELATED_SIGMA];
    } else {
        for (size_t i = 0; i < n; i++)
            values[i] = 1;
        if (lead_in > 0)
            memset(pull, 0, lead_in * sizeof *pull);
        total += rcal_noise_gradient(&m->noise, n, p.innovation + lead_in, values, pull + lead_in, by_noise);
    }
    const size_t sigma = rcal_sigma_slot(m->rows, m->group);
    double by_white = by_noise[RCAL_SIGMA] / (2 * m->noise.value[RCAL_SIGMA]);
    if (m->terms & RCAL_TERM_CORRELATED)
        by_white =
            reverse_steady_state(m, reverse_kalman(m, &p, pull, &by_noise[RCAL_SIGMA]), by_noise, gradient);
    gradient[sigma] += (by_white + by_blocked_variance) * 2 * m->white / m->point[sigma];
    for (rcal_parameter_id id = RCAL_SIGMA + 1; id < RCAL_NOISE_PARAMETERS; id++)
        gradient[id] += by_noise[id];
    if (m->terms & RCAL_TERM_GROWTH) {
        for (size_t i = 0; i < count; i++) {
            values[i] = -(pull[i] * p.shrunk[i] + (i >= lead_in)) * p.shrink[i];
            pull[i] *= p.shrink[i];
        }
        gradient[RCAL_NOISE_GROWTH] += rcal_dot(count, values, p.distance);
    }
    return total;
}

double rcal_errors_gradient(const rcal_error_model *errors, size_t begin, size_t lead_in, size_t count,
                            const double *residual, double *by_residual, double *gradient) {
    return gradient_kernel(errors, begin, lead_in, count, residual, by_residual, gradient);
}

void rcal_errors_draw(const rcal_error_model *errors, rcal_random *random, double *error) {
    const rcal_error_model *m = errors;
    double *const *column = m->rows->column, level = 0;
    bool blocked[RCAL_MOST_PATHS] = {false};
    for (size_t i = m->group->begin; i < m->group->end; i++) {
        const bool first = i == m->group->begin;
        const double travel = first ? 0 : step_of(column[RCAL_COLUMN_TRAVEL], i),
                     distance = column[RCAL_COLUMN_DISTANCE][i];
        if (m->terms & RCAL_TERM_CORRELATED) {
            const double kept =
                first ? 0
                      : rcal_correlation_kept(&m->correlation, step_of(column[RCAL_COLUMN_TIME], i), travel);
            level = kept * level + sqrt(m->lasting * (1 - kept * kept)) * rcal_random_normal(random);
        }
        for (size_t k = 0; m->terms & RCAL_TERM_BLOCKED && k < paths_of(m); k++)
            if (first || rcal_random_uniform(random) > rcal_blockage_kept(&m->blockage, travel))
                blocked[k] = rcal_random_uniform(random) < rcal_errors_blockage_chance(m, paths_of(m), k, i);
        rcal_state_error in = m->terms & RCAL_TERM_BLOCKED
                                  ? rcal_error_in_state(m, blocked[0] + 2U * blocked[1])
                                  : (rcal_state_error){m->noise, 1};
        in.noise.value[RCAL_SIGMA] = sqrt(m->white);
        in.noise.value[RCAL_NOISE_GROWTH] = m->point[RCAL_NOISE_GROWTH];
        error[i - m->group->begin] = rcal_noise_stretch(&in.noise, distance) * (level + in.sign * in.least) +
                                     in.sign * rcal_noise_draw(&in.noise, distance, random);
    }
}
