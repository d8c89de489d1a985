#include "filter/smooth/rows.h"
#include "filter/smooth/sites.h"
#include "model/numeric/order.h"

#include <stdlib.h>

/* A row whose squared error is more than this many variances has met a slip or a jump, and its variance grows
 * until it is not. One Gaussian error in 2,000 is so large. */
static const double most_squared = 12;

static double cost_of(const rcal_problem *p) {
    const double *shared = p->point + rcal_banded_shared_start(&p->factor);
    double cost = 0;
    for (size_t j = 0; j < p->spec.unknown_count; j++)
        cost += 2 * p->tilt[j] * (shared[j] - p->spec.unknowns[j].value);
    for (const rcal_row *row = p->rows; row < p->rows + p->row_count; row++)
        cost += (row->residual - row->shift) * (row->residual - row->shift) / row->variance;
    return cost;
}

/* Takes the last solve's step, or as much of it as does not make things worse. The variances and a few slopes
 * are held while a step is found, so a slight rise is no sign of trouble. */
static void advance(rcal_problem *p) {
    enum { MOST_HALVINGS = 8 };
    if (!p->has_step)
        return;
    const double before = cost_of(p), allowed = before + 1 + 1e-3 * fabs(before);
    double taken = 0;
    for (int attempt = 0; attempt <= MOST_HALVINGS; attempt++) {
        const double share = ldexp(1, -attempt);
        for (size_t i = 0; i < p->factor.length; i++)
            p->point[i] += (share - taken) * p->step[i];
        rcal_rows_linearise(p, p->spec.starts_near ? share - taken : 0);
        taken = share;
        if (cost_of(p) <= allowed)
            break;
    }
    p->has_step = false;
}

/* Returns the step's squared length in the metric of H, or NaN. */
static double find_step(rcal_problem *p) {
    const size_t length = p->factor.length;
    rcal_banded_clear(&p->factor);
    memset(p->step, 0, length * sizeof *p->step);
    for (size_t j = 0; j < p->spec.unknown_count; j++)
        p->step[rcal_banded_shared_start(&p->factor) + j] = -p->tilt[j];
    for (const rcal_row *row = p->rows; row < p->rows + p->row_count; row++) {
        const double weight = 1 / row->variance;
        rcal_banded_add(&p->factor, &row->jacobian, weight);
        rcal_sparse_add_to(&p->factor, &row->jacobian, weight * (row->residual - row->shift), p->step);
    }
    p->log_determinant = rcal_banded_factor(&p->factor);
    rcal_banded_forward(&p->factor, p->step);
    const double squared = rcal_dot(length, p->step, p->step);
    if (!isfinite(p->log_determinant + squared))
        return NAN;
    rcal_banded_backward(&p->factor, p->step);
    for (size_t i = 0; i < length; i++)
        p->estimate[i] = p->point[i] + p->step[i];
    p->has_step = true;
    return squared;
}

static double dimension_of(const rcal_problem *p) {
    return (double)(p->factor.keyframes * p->factor.states + p->factor.shared);
}

static void weigh_gaussian(rcal_problem *p, size_t first) {
    for (rcal_row *row = p->rows + first; row < p->rows + p->row_count; row++) {
        row->variance = row->inflation * rcal_row_gaussian(row, p->spec.value) / rcal_row_emphasis(p, row);
        row->shift = 0;
    }
}

static void yield_to(rcal_row *row, double squared, const double *value) {
    const double needed = squared / (most_squared * rcal_row_gaussian(row, value));
    row->inflation = row->yields && needed > 1 ? needed : 1;
}

/* The sd of the measurements' residuals, from the median of their sizes. A long log is sampled. */
static double residual_spread(const rcal_problem *p) {
    enum { SAMPLE = 2003 };
    double sizes[SAMPLE];
    const size_t count = p->measurement_count < SAMPLE ? p->measurement_count : SAMPLE;
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t begin = i * p->measurement_count / count, end = (i + 1) * p->measurement_count / count;
        const double residual = p->rows[begin + i * i / 3 % (end - begin)].residual;
        if (!p->spec.from_below || residual < 0 || taken == 0)
            sizes[taken++] = fabs(residual);
    }
    return 1.4826 * rcal_median(sizes, taken);
}

/* Cauchy's loss at 2.385 sds is 95% efficient. A run of wild measurements would still drag the lasting error
 * that they share, so where there is one the weight falls faster past 5 sds. */
static void weigh_robustly(rcal_problem *p, double scale) {
    const double lasting = p->spec.value[RCAL_CORRELATED_SIGMA] * p->spec.value[RCAL_CORRELATED_SIGMA];
    const double total = scale * scale + lasting,
                 share = p->spec.starts_near && p->blocking ? 1 : lasting / total,
                 per_wild = 1 / (25 * total);
    /* A rough start needs some pull from the late ranges. A filter's needs none, and half of them may be
     * behind a wall, so it all but drops those that are later than the lasting errors explain. */
    const double distrust = p->spec.starts_near ? 100 : 4,
                 allowance = p->spec.starts_near ? sqrt(lasting) : 0;
    for (rcal_row *row = p->rows; row < p->rows + p->measurement_count; row++) {
        const double squared = row->residual * row->residual, wild = squared * per_wild;
        row->variance = scale * scale + row->fixed + squared / (2.385 * 2.385) * (1 + share * wild * wild);
        const double late = row->residual - allowance;
        row->variance += p->spec.from_below && late > 0 ? distrust * (late * late) : 0;
        row->shift = 0;
    }
}

double rcal_problem_settle(rcal_problem *p) {
    enum { MOST_STEPS = 40, FIRST_TO_YIELD = 2 };
    double spread = NAN, scale = NAN;
    for (int k = 0; k < MOST_STEPS; k++) {
        advance(p);
        const double last = scale;
        spread = residual_spread(p);
        scale = fmax(p->spec.starts_near && p->blocking ? 0 : spread, p->spec.value[RCAL_SIGMA]);
        /* The motion is trusted until it has had time to pull a rough start's stray parts back. */
        for (size_t i = p->measurement_count; i < p->row_count; i++)
            if (k >= FIRST_TO_YIELD || i >= p->first_prior ||
                p->keyframes[p->rows[i].jacobian.keyframe].suspect)
                yield_to(&p->rows[i], p->rows[i].residual * p->rows[i].residual, p->spec.value);
        weigh_gaussian(p, p->measurement_count);
        weigh_robustly(p, scale);
        const double moved = find_step(p);
        if (isnan(moved))
            return NAN;
        /* A filter's track is about one of the smoothed track's sds from it, and so needs only that step. */
        if (k == 0 ? p->spec.starts_near && !p->blocking && moved < 3 * dimension_of(p)
                   : moved < (p->spec.from_below ? 0.01 : 0.1) * dimension_of(p) && scale > 0.9 * last)
            break;
    }
    for (size_t i = 0; i < p->measurement_count; i++)
        p->left_out[i].residual = p->rows[i].residual;
    p->has_cavities = false;
    return spread;
}

static void leave_out(rcal_problem *p) {
    const bool gaussian = rcal_problem_is_gaussian(p);
    for (size_t i = 0; i < p->measurement_count; i++) {
        const rcal_row *row = &p->rows[i];
        rcal_left_out *out = &p->left_out[i];
        const double leverage = row->spread / row->variance;
        out->leverage = leverage < 1 - 1e-9 ? leverage : 1 - 1e-9;
        out->residual = row->fitted / (1 - out->leverage) + row->shift;
        out->variance = row->spread / (1 - out->leverage) + rcal_row_gaussian(row, p->spec.value);
        if (gaussian) {
            const size_t own = row->term_count - 1;
            out->variance -=
                row->factor[own] * p->spec.value[row->parameter[own]] * p->spec.value[row->parameter[own]];
        }
    }
    rcal_sites_predict(p);
    p->has_cavities = true;
}

/* A wall makes a time difference longer or shorter, so there is no side to settle on. Settling would share
 * out the delays, which the filter has already told from the position. */
static bool keeps_filtered_start(const rcal_problem *p) {
    return p->spec.starts_near && p->blocking && !p->spec.from_below;
}

static void seed_sites(rcal_problem *p) {
    const double *value = p->spec.value, lasting = value[RCAL_CORRELATED_SIGMA];
    const double unknown = keeps_filtered_start(p) ? hypot(lasting, value[RCAL_SIGMA])
                           : p->spec.starts_solved ? lasting
                                                   : 0;
    for (size_t i = 0; i < p->measurement_count; i++) {
        p->left_out[i].residual = p->rows[i].residual;
        p->left_out[i].variance = unknown * unknown + rcal_row_gaussian(&p->rows[i], p->spec.value);
        p->rows[i].variance = INFINITY;
    }
    if (p->blocking)
        rcal_sites_predict(p);
}

static double take_step(rcal_problem *p, bool seeded) {
    const bool gaussian = rcal_problem_is_gaussian(p);
    advance(p);
    if (seeded)
        seed_sites(p);
    for (rcal_row *row = p->rows + p->measurement_count; p->has_cavities && row < p->rows + p->row_count;
         row++)
        yield_to(row, row->fitted * row->fitted + row->spread, p->spec.value);
    for (rcal_row *row = p->rows + p->first_prior; !p->has_cavities && row < p->rows + p->row_count; row++)
        yield_to(row, row->residual * row->residual, p->spec.value);
    weigh_gaussian(p, gaussian ? 0 : p->measurement_count);
    if (!gaussian)
        rcal_sites_update(p);
    return find_step(p);
}

double rcal_problem_solve(rcal_problem *p) {
    /* Sites need predictions to start from. The last step of settling gives them, unless the start is so near
     * that its own residuals will do. */
    const bool unpredicted = !rcal_problem_is_gaussian(p) && !p->has_cavities;
    const bool settled = p->spec.starts_solved || keeps_filtered_start(p);
    if (unpredicted && !settled && !p->has_step && isnan(rcal_problem_settle(p)))
        return NAN;
    const bool seeded = unpredicted && (settled || (p->spec.starts_near && !p->blocking));
    const double moved = unpredicted && !seeded ? dimension_of(p) : take_step(p, seeded);
    if (isnan(moved))
        return NAN;
    rcal_banded_invert(&p->factor, NULL, &p->covariance, p->front);
#pragma omp parallel for if (rcal_problem_parts(p) > 1)
    for (size_t i = 0; i < p->row_count; i++) {
        rcal_row *row = &p->rows[i];
        row->fitted = row->residual - row->shift - rcal_sparse_dot(&p->factor, &row->jacobian, p->step);
        const double spread = rcal_banded_quadratic(&p->covariance, &row->jacobian);
        row->spread = spread < 0 ? 0 : spread < row->variance ? spread : row->variance;
    }
    leave_out(p);
    double farthest = 0;
    for (size_t j = 0; !p->spec.starts_near && j < p->spec.unknown_count; j++)
        farthest = fmax(farthest, fabs(p->step[rcal_banded_shared_start(&p->factor) + j]) /
                                      (rcal_widening_of(p, j) * sqrt(rcal_problem_covariance(p, j, j))));
    return fmax(farthest, sqrt(moved / dimension_of(p)));
}

/* Adds Hessian C J' / v: the change of the row's Jacobian along C J', by a difference of a hundredth of an
 * sd.
 */
static void add_curvature(rcal_problem *p, size_t index, double *slope) {
    const rcal_row *row = &p->rows[index];
    const rcal_sparse *jacobian = &row->jacobian;
    uint16_t columns[RCAL_WIDEST_ROW];
    double direction[RCAL_WIDEST_ROW], saved[RCAL_WIDEST_ROW] = {0}, slopes[RCAL_WIDEST_ROW] = {0};
    const double reach = 0.01 / sqrt(row->spread);
    rcal_banded_times(&p->covariance, jacobian, direction);
    for (size_t a = 0; a < jacobian->count; a++) {
        double *value = &p->point[rcal_sparse_place(&p->factor, jacobian, a)];
        saved[a] = *value;
        *value += reach * direction[a];
    }
    rcal_row moved = {.jacobian = {.column = columns, .slope = slopes}};
    rcal_rows_rewrite(p, index, &moved);
    for (size_t a = 0; a < jacobian->count; a++) {
        const size_t place = rcal_sparse_place(&p->factor, jacobian, a);
        p->point[place] = saved[a];
        slope[place] += (slopes[a] - jacobian->slope[a]) / (reach * row->variance);
    }
}

/* Each part moves a copy of the point. */
static void add_curvatures(const rcal_problem *p, size_t part, double *point, double *slope) {
    const size_t length = p->factor.length;
    rcal_problem own = *p;
    own.point = memcpy(point, p->point, length * sizeof *point);
    memset(slope, 0, length * sizeof *slope);
    for (size_t index = 0; index < p->row_count; index++)
        if (index / 64 % rcal_problem_parts(p) == part && p->rows[index].curved && p->rows[index].spread > 0)
            add_curvature(&own, index, slope);
}

void rcal_problem_correct(rcal_problem *p) {
    const size_t length = p->factor.length, start = rcal_banded_shared_start(&p->factor),
                 width = p->factor.width, parts = rcal_problem_parts(p);
    double *slope = p->spare;
#pragma omp parallel for if (parts > 1)
    for (size_t part = 0; part < parts; part++)
        add_curvatures(p, part, p->spare + (parts + part) * length, slope + part * length);
    for (size_t part = 1; part < parts; part++)
        for (size_t i = 0; i < length; i++)
            slope[i] += slope[part * length + i];
    /* What reaches the unknowns once the track has followed them: R' y, in the corner alone. */
    rcal_banded_forward(&p->factor, slope);
    for (size_t j = 0; j < p->spec.unknown_count; j++) {
        const double *column = p->factor.corner + 2 * p->factor.stride + j;
        p->tilt[j] = slope[start + j] / column[j * width];
        for (size_t i = 0; i < j; i++)
            p->tilt[j] += column[i * width] * slope[start + i];
    }
}

static bool must_yield(const rcal_problem *p, const rcal_row *row) {
    return row->fitted * row->fitted + row->spread > 2 * most_squared * rcal_row_gaussian(row, p->spec.value);
}

/* A slip drags the track on either side, so the segments there are marked too. */
bool rcal_problem_find_slips(const rcal_problem *p, size_t leg_index, bool *suspect) {
    const rcal_leg_state *leg = &p->legs[leg_index];
    bool found = false, slipped = false;
    for (size_t i = 0, segment = SIZE_MAX; leg->given.odometry && i < leg->given.run->range_count; i++) {
        if (segment != p->rows[leg->first_row + i].jacobian.keyframe) {
            segment = p->rows[leg->first_row + i].jacobian.keyframe;
            slipped = false;
            for (size_t k = segment; k <= segment + 2 && k < leg->end_keyframe; k++)
                for (size_t axis = 0;
                     k > leg->first_keyframe && !p->keyframes[k - 1].suspect && axis < RCAL_AXES; axis++)
                    slipped |= axis != 2 && must_yield(p, rcal_state_row(p, k, p->states.position[axis]));
        }
        found |= slipped && !suspect[i];
        suspect[i] |= slipped;
    }
    return found;
}

double rcal_problem_evidence(const rcal_problem *p) {
    double twice = p->log_determinant, predicted = 0;
    for (size_t i = 0; i < p->row_count; i++) {
        const rcal_row *row = &p->rows[i];
        const double squared = row->fitted * row->fitted / row->variance;
        if (i < p->measurement_count) {
            /* A site's own predictive density gives way to the measurement's. */
            const double rest = 1 - p->left_out[i].leverage;
            twice += squared - squared / rest + rcal_log(rest);
            predicted += p->left_out[i].log_density;
        } else {
            twice += squared + rcal_log(row->variance) + 2 * RCAL_LOG_ROOT_2PI;
        }
    }
    return predicted - twice / 2 + dimension_of(p) * RCAL_LOG_ROOT_2PI;
}

void rcal_problem_draw(const rcal_problem *p, double *unknowns) {
    rcal_banded_backward_shared(&p->factor, unknowns);
    for (size_t j = 0; j < p->spec.unknown_count; j++)
        unknowns[j] = unknowns[j] * rcal_widening_of(p, j) + rcal_problem_unknowns(p)[j];
}
