#include "calib/fit/parameters.h"

#include <stdio.h>

/* One hand made the whole survey, so beacons that are clearly off say that the rest may be. Its errors have
 * one of these multiples of the prior's scale: as from a laser, a tape, or a floor plan. */
enum { GRADES = 3 };
static const double grade_width[GRADES] = {1, 4, 16}, grade_share[GRADES] = {0.8, 0.15, 0.05};

static bool is_surveyed(const rcal_range_parameter *q) {
    return q->prior.kind == RCAL_PRIOR_CAUCHY && q->id >= RCAL_BEACON_X && q->id <= RCAL_BEACON_Z;
}

static double scale_of(const rcal_range_parameter *q, size_t grade) {
    return q->prior.b * (q->pooled ? grade_width[grade] : 1);
}

/* The squares of its scale and of its move from the survey. */
static double spread_of(const rcal_range_parameter *q, size_t grade, const double *point) {
    double spread = pow(scale_of(q, grade), 2);
    for (size_t k = 0; k < q->cauchy_size; k++)
        spread += pow(point[q->slot + k] - q->prior.a, 2);
    return spread;
}

/* A beacon's x and y share one Cauchy distribution in the plane, so that no direction is special. Each x
 * comes before all the ys, in the same order, and has the slot before its own. */
static void pair_coordinates(rcal_range_parameter *parameters, size_t count) {
    rcal_range_parameter *x = parameters;
    for (rcal_range_parameter *q = parameters; q < parameters + count; q++) {
        q->cauchy_size = is_surveyed(q);
        while (q->id == RCAL_BEACON_Y && x < q && (x->id != RCAL_BEACON_X || x->slot + 1 < q->slot))
            x++;
        if (q->id == RCAL_BEACON_Y && x->slot + 1 == q->slot && x->cauchy_size && q->cauchy_size) {
            x->cauchy_size = 2;
            q->cauchy_size = 0;
        }
    }
}

size_t rcal_range_parameters(const rcal_observations *rows, rcal_range_model model, const rcal_priors *priors,
                             rcal_range_parameter *parameters) {
    size_t count = 0;
    for (size_t step = 0; step < RCAL_RADIO_END; step++) {
        /* The path's parameters, then the noise's, then its memory's. */
        const rcal_parameter_id id = step < RCAL_PATH_END ? (step + RCAL_KAPPA) % RCAL_PATH_END : step;
        const size_t end = rcal_parameter_at(id)->each == RCAL_ONCE ? id + 1 : rows->slot_count;
        for (size_t slot = id; slot < end; slot++) {
            const rcal_slot *s = &rows->slots[slot];
            if (s->id != id || !rcal_slot_is_fitted(rows, model, slot))
                continue;
            count++;
            if (!parameters)
                continue;
            rcal_range_parameter *parameter = &parameters[count - 1];
            *parameter = (rcal_range_parameter){
                .slot = slot, id, .prior = rcal_priors_at(priors, id, model.terms & RCAL_TERM_SCALE)};
            snprintf(parameter->name, RCAL_NAME_SIZE, "%s%s", s->name,
                     id == RCAL_SIGMA && model.terms & RCAL_TERM_CORRELATED ? "_white" : "");
            if (s->width > 0)
                parameter->prior = (rcal_prior){s->term ? RCAL_PRIOR_CAUCHY : RCAL_PRIOR_NORMAL, 0, s->width};
            parameter->pooled = s->width == 0 && !rcal_priors_changed(priors, id);
        }
    }
    if (parameters)
        pair_coordinates(parameters, count);
    return count;
}

static double survey_log_prior(const rcal_range_parameter *first, const rcal_range_parameter *end,
                               const double *point, double *gradient) {
    double weight[GRADES], top = -INFINITY, sum = 0;
    for (size_t g = 0; g < GRADES; g++) {
        weight[g] = log(grade_share[g]);
        for (const rcal_range_parameter *q = first; q < end; q++)
            if (q->cauchy_size) {
                const double spread = spread_of(q, g, point) / (q->prior.b * q->prior.b);
                weight[g] +=
                    log(scale_of(q, g) / (q->prior.b * spread * (q->cauchy_size > 1 ? sqrt(spread) : 1)));
            }
        top = fmax(top, weight[g]);
    }
    for (size_t g = 0; g < GRADES; g++)
        sum += weight[g] = exp(weight[g] - top);
    for (const rcal_range_parameter *q = first; q < end; q++) {
        double pull = 0;
        for (size_t g = 0; q->cauchy_size && g < GRADES; g++)
            pull += weight[g] / (sum * spread_of(q, g, point));
        for (size_t k = 0; k < q->cauchy_size; k++)
            gradient[q->slot + k] -= (double)(q->cauchy_size + 1) * pull * (point[q->slot + k] - q->prior.a);
    }
    return top + log(sum);
}

double rcal_parameters_log_prior(const rcal_range_parameter *parameters, size_t count, const double *point,
                                 double *gradient) {
    const rcal_range_parameter *first = NULL, *last = NULL;
    double total = 0;
    for (const rcal_range_parameter *q = parameters; q < parameters + count; q++) {
        double derivative = 0;
        if (is_surveyed(q)) {
            first = first ? first : q;
            last = q;
        } else {
            total += rcal_prior_log_density(&q->prior, point[q->slot], &derivative);
        }
        gradient[q->slot] += derivative;
    }
    return first ? total + survey_log_prior(first, last + 1, point, gradient) : total;
}

double rcal_parameters_log_constant(const rcal_range_parameter *parameters, size_t count) {
    double total = 0;
    for (const rcal_range_parameter *q = parameters; q < parameters + count; q++)
        if (q->cauchy_size == 2)
            total -= log(2 * RCAL_PI * q->prior.b * q->prior.b);
        else if (q->cauchy_size == is_surveyed(q))
            total += rcal_prior_log_constant(&q->prior);
    return total;
}

void rcal_parameters_draw(const rcal_range_parameter *parameters, size_t count, rcal_random *random,
                          double *point) {
    size_t grade = 0;
    for (double left = rcal_random_uniform(random); grade + 1 < GRADES && left > grade_share[grade];)
        left -= grade_share[grade++];
    for (const rcal_range_parameter *q = parameters; q < parameters + count; q++) {
        if (!is_surveyed(q))
            point[q->slot] = rcal_prior_draw(&q->prior, random);
        const double scale = q->cauchy_size ? scale_of(q, grade) / fabs(rcal_random_normal(random)) : 0;
        for (size_t k = 0; k < q->cauchy_size; k++)
            point[q->slot + k] = q->prior.a + scale * rcal_random_normal(random);
    }
}
