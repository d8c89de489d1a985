#include "calib/fit/errors.h"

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
        m->odds = exp(point[group->blockage_slot]) * point[RCAL_PI_NLOS] / (1 - point[RCAL_PI_NLOS]);
    }
}

typedef double row_values[RCAL_STRETCH];

/* A stretch on its way through the model. Arrays that a model has no use for stay unset. */
typedef struct {
    size_t lead_in, count;
    const double *time, *travel, *distance;
    const double *innovation;
    row_values shrink, shrunk;                                     /* growth */
    row_values kept, robustness, level, variance, precision, miss; /* the Kalman filter, before each update */
    row_values scale, scaled;
    row_values beyond, stays, chance, clear, delayed, top, prior, mixed, blocked; /* the Markov chain */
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

/* The family's noise on a clear path and on a blocked one, where the Kalman filter has nothing to go by. */
RCAL_INLINE rcal_noise noise_when(const rcal_error_model *m, bool blocked) {
    rcal_noise noise = m->noise;
    noise.family = blocked ? RCAL_FAMILY_NLOS : RCAL_FAMILY_NORMAL;
    noise.value[RCAL_PI_NLOS] = 1;
    noise.value[RCAL_SIGMA] = blocked ? sqrt(m->white + m->lasting) : noise.value[RCAL_SIGMA];
    return noise;
}

/* What a blocked path adds before the family's delay, for noise from noise_when. */
static double least_delay(const rcal_error_model *m, const rcal_noise *noise) {
    return noise->family == RCAL_FAMILY_NLOS ? m->point[RCAL_BLOCKAGE_DELAY] * noise->value[RCAL_PI_NLOS] : 0;
}

RCAL_INLINE double update_chain(pass *restrict p, size_t i, double prior) {
    p->prior[i] = prior;
    p->mixed[i] = (1 - prior) * p->clear[i] + prior * p->delayed[i] + 1e-100;
    return p->blocked[i] = prior * p->delayed[i] / p->mixed[i];
}

/* The forward algorithm, with both densities as multiples of the larger. */
RCAL_INLINE void run_chain(const rcal_error_model *m, pass *restrict p) {
    const size_t n = p->count;
    const rcal_noise clear = noise_when(m, false), delayed = noise_when(m, true);
    const rcal_blockage blockage = m->blockage;
    const double *restrict travel = p->travel, *restrict distance = p->distance, odds = m->odds,
                           pivot = m->rows->usual_distance;
    rcal_noise_log_density(&clear, n, p->innovation, NULL, p->clear);
    const double least = m->point[RCAL_BLOCKAGE_DELAY], *restrict innovation = p->innovation;
    for (size_t i = 0; i < n; i++)
        p->beyond[i] = innovation[i] - least;
    rcal_noise_log_density(&delayed, n, p->beyond, NULL, p->delayed);
    p->stays[0] = 0;
    for (size_t i = 1; i < n; i++)
        p->stays[i] = rcal_blockage_kept(&blockage, step_of(travel, i));
    for (size_t i = 0; i < n; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the calls above filled both. */
        const double gap = p->delayed[i] - p->clear[i],
                     lesser = rcal_exp(fabs(gap) < 200 ? -fabs(gap) : -200);
        p->chance[i] = rcal_blockage_chance(&blockage, odds, distance[i], pivot);
        p->top[i] = gap > 0 ? p->delayed[i] : p->clear[i];
        p->delayed[i] = gap > 0 ? 1 : lesser;
        p->clear[i] = gap > 0 ? lesser : 1;
    }
    /* With no memory no row waits for the one before, and the second loop runs in vectors. */
    double blocked = 0;
    if (blockage.length > 0)
        for (size_t i = 0; i < n; i++)
            blocked = update_chain(p, i, p->stays[i] * blocked + (1 - p->stays[i]) * p->chance[i]);
    else
        for (size_t i = 0; i < n; i++)
            update_chain(p, i, p->chance[i]);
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
    if (m->terms & RCAL_TERM_BLOCKED)
        run_chain(m, p);
}

/* Adds what the family's density lacks: the Jacobians of the two scalings, and with a chain its whole
 * density. */
RCAL_INLINE void add_log_factors(const rcal_error_model *m, const pass *restrict p, double *restrict out) {
    const bool grows = m->terms & RCAL_TERM_GROWTH, lasts = m->terms & RCAL_TERM_CORRELATED;
    const bool chain = m->terms & RCAL_TERM_BLOCKED;
    const size_t first = p->lead_in, n = p->count - first;
    if (!grows && !lasts && !chain)
        return;
    row_values factor;
    for (size_t i = 0; i < n; i++)
        factor[i] = 1;
    const double *const parts[] = {grows ? p->shrink : NULL, lasts ? p->scale : NULL,
                                   chain ? p->mixed : NULL};
    for (size_t k = 0; k < RCAL_COUNT(parts); k++)
        for (size_t i = 0; parts[k] && i < n; i++)
            factor[i] *= parts[k][first + i];
    for (size_t i = 0; i < n; i++)
        out[i] += rcal_log(factor[i]);
}

static void redraw(const rcal_error_model *m, const pass *p, rcal_random *random, double *change) {
    for (size_t i = p->lead_in; i < p->count; i++) {
        const rcal_noise noise = m->terms & RCAL_TERM_BLOCKED
                                     ? noise_when(m, rcal_random_uniform(random) < p->prior[i])
                                     : m->noise;
        const double scale = (m->terms & RCAL_TERM_GROWTH ? p->shrink[i] : 1) *
                             (m->terms & RCAL_TERM_CORRELATED ? p->scale[i] : 1);
        change[i - p->lead_in] =
            (rcal_noise_draw(&noise, 0, random) + least_delay(m, &noise) - p->innovation[i]) / scale;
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
        memcpy(out->log_density, p.top + lead_in, n * sizeof *innovation);
    else if (out->log_density)
        rcal_noise_log_density(&m->noise, n, innovation, NULL, out->log_density);
    if (out->log_density)
        add_log_factors(m, &p, out->log_density);
    if (out->redrawn)
        redraw(m, &p, out->random, out->redrawn);
    if (!out->cdf)
        return;
    const rcal_noise first = chain ? noise_when(m, false) : m->noise, delayed = noise_when(m, true);
    rcal_noise_cdf(&first, n, innovation, NULL, out->cdf);
    if (chain)
        rcal_noise_cdf(&delayed, n, p.beyond + lead_in, NULL, p.delayed);
    for (size_t i = 0; chain && i < n; i++)
        out->cdf[i] += p.prior[lead_in + i] * (p.delayed[i] - out->cdf[i]);
}

void rcal_errors_evaluate(const rcal_error_model *errors, size_t begin, size_t lead_in, size_t count,
                          const double *residual, const rcal_error_outputs *out) {
    evaluate_kernel(errors, begin, lead_in, count, residual, out);
}

/* The backward algorithm gives each row's weight under either density. Fills the partials by
 * the innovations. */
RCAL_INLINE void reverse_chain(const rcal_error_model *m, pass *restrict p, double *restrict pull,
                               double *by_noise, double *gradient) {
    const size_t n = p->count;
    row_values inverse, direct, onward, by_blocked, by_odds, spare;
    for (size_t i = 0; i < n; i++) {
        inverse[i] = 1 / p->mixed[i];
        const double contrast = (p->delayed[i] - p->clear[i]) * inverse[i];
        direct[i] = i >= p->lead_in ? contrast : 0;
        onward[i] = p->delayed[i] * inverse[i] - p->blocked[i] * contrast;
    }
    double later = 0;
    memset(by_blocked, 0, n * sizeof *by_blocked);
    for (size_t back = 0; m->blockage.length > 0 && back < n; back++) {
        const size_t i = n - 1 - back;
        by_blocked[i] = later;
        later = p->stays[i] * direct[i] + p->stays[i] * onward[i] * later;
    }
    for (size_t i = 0; i < n; i++) {
        const double by_mixed = ((i >= p->lead_in) - by_blocked[i] * p->blocked[i]) * inverse[i],
                     by_prior = direct[i] + onward[i] * by_blocked[i];
        p->clear[i] *= by_mixed * (1 - p->prior[i]);
        p->delayed[i] = by_mixed * p->prior[i] * p->delayed[i] + by_blocked[i] * p->blocked[i];
        by_odds[i] = by_prior * (1 - p->stays[i]) * p->chance[i] * (1 - p->chance[i]);
    }
    for (size_t i = 1; i < n; i++)
        spare[i - 1] = (p->blocked[i - 1] - p->chance[i]) * step_of(p->travel, i);
    const double by_length = n > 1 ? rcal_dot(n - 1, by_blocked, spare) : 0;
    const double *restrict distance = p->distance, pivot = m->rows->usual_distance + 1e-9,
                           pi = m->point[RCAL_PI_NLOS];
    for (size_t i = 0; i < n; i++)
        spare[i] = rcal_log((distance[i] + 1e-9) / pivot);
    gradient[RCAL_BLOCKAGE_GROWTH] += rcal_dot(n, by_odds, spare);
    gradient[RCAL_BLOCKAGE_LENGTH] +=
        m->blockage.length > 0 ? by_length / (m->blockage.length * m->blockage.length) : 0;
    gradient[m->group->blockage_slot] += rcal_sum(n, by_odds);
    const rcal_noise clear = noise_when(m, false), delayed = noise_when(m, true);
    rcal_noise_gradient(&delayed, n, p->beyond, p->delayed, spare, by_noise);
    const double by_variance = by_noise[RCAL_SIGMA] / delayed.value[RCAL_SIGMA];
    gradient[RCAL_SIGMA] += by_variance * m->point[RCAL_SIGMA];
    gradient[RCAL_CORRELATED_SIGMA] += by_variance * m->point[RCAL_CORRELATED_SIGMA];
    by_noise[RCAL_SIGMA] = 0;
    rcal_noise_gradient(&clear, n, p->innovation, p->clear, pull, by_noise);
    gradient[RCAL_BLOCKAGE_DELAY] -= rcal_sum(n, spare);
    by_noise[RCAL_PI_NLOS] = rcal_sum(n, by_odds) / (pi * (1 - pi));
    for (size_t i = 0; i < n; i++)
        pull[i] += spare[i];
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
    row_values by_miss, by_own, by_white, by_total, by_level, by_variance, level_after, left_after;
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
    row_values values;
    double by_noise[RCAL_NOISE_PARAMETERS] = {0}, total = 0;
    run_forward(m, begin, lead_in, count, residual, &p);
    const size_t n = count - lead_in;
    if (m->terms & (RCAL_TERM_GROWTH | RCAL_MEMORY_TERMS)) {
        memset(values, 0, n * sizeof *values);
        add_log_factors(m, &p, values);
        total = rcal_sum(n, values);
    }
    if (m->terms & RCAL_TERM_BLOCKED) {
        total += rcal_sum(n, p.top + lead_in);
        reverse_chain(m, &p, pull, by_noise, gradient);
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
    gradient[sigma] += by_white * 2 * m->white / m->point[sigma];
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
    rcal_noise noise = m->noise;
    noise.value[RCAL_SIGMA] = sqrt(m->white);
    noise.value[RCAL_NOISE_GROWTH] = m->point[RCAL_NOISE_GROWTH];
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
        if (m->terms & RCAL_TERM_BLOCKED &&
            (first || rcal_random_uniform(random) > rcal_blockage_kept(&m->blockage, travel)))
            noise.value[RCAL_PI_NLOS] =
                rcal_random_uniform(random) <
                rcal_blockage_chance(&m->blockage, m->odds, distance, m->rows->usual_distance);
        error[i - m->group->begin] = rcal_noise_stretch(&noise, distance) * (level + least_delay(m, &noise)) +
                                     rcal_noise_draw(&noise, distance, random);
    }
}
