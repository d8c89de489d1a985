#include "calib/select/worth.h"

/* The root mean square of the difference between two estimates' means. */
static double mean_moved(const rcal_range_estimate *a, const rcal_range_estimate *b) {
    const size_t count = a->state.rows->count;
    double squares = 0, first[256] = {0}, second[RCAL_COUNT(first)] = {0};
    for (size_t begin = 0; begin < count; begin += RCAL_COUNT(first)) {
        const size_t end = count - begin < RCAL_COUNT(first) ? count : begin + RCAL_COUNT(first);
        rcal_range_evaluate(&a->state, begin, end, &(rcal_range_pointwise){.residual = first});
        rcal_range_evaluate(&b->state, begin, end, &(rcal_range_pointwise){.residual = second});
        for (size_t i = 0; i < end - begin; i++)
            squares += (first[i] - second[i]) * (first[i] - second[i]);
    }
    return sqrt(squares / (double)count);
}

/* What stating one Gaussian costs in nats when the other is right: their Kullback-Leibler divergence. */
static double cost_of_stating(double gap, double stated_sd, double right_sd) {
    return (gap * gap + right_sd * right_sd) / (2 * stated_sd * stated_sd) - 0.5 - log(right_sd / stated_sd);
}

/* One model is reported, though either may be right. A physical term stays when that lowers the expected log
 * loss of the stated kappa or of a usual offset, with the two models weighed by their evidence. */
static bool guards_the_radios(const rcal_range_estimate *richer, const rcal_range_estimate *plainer) {
    const unsigned physical = RCAL_TERM_LAG | RCAL_TERM_LEVER | RCAL_TERM_RISE | RCAL_TERM_SURVEY;
    const unsigned changed = richer->state.model.terms ^ plainer->state.model.terms;
    if (!changed || changed & ~physical || richer->state.model.family != plainer->state.model.family ||
        plainer->posterior.parameters[0].id != RCAL_KAPPA)
        return false;
    const double chance = 1 / (1 + exp(plainer->log_evidence - richer->log_evidence));
    double wide[richer->state.rows->slot_count], narrow[plainer->state.rows->slot_count],
        offsets = 0, count = 0, kappa = 0;
    rcal_range_estimate_sds(richer, wide);
    rcal_range_estimate_sds(plainer, narrow);
    for (const rcal_range_parameter *q = plainer->posterior.parameters;
         q < plainer->posterior.parameters + plainer->posterior.first_noise; q++) {
        const double gap = richer->point[q->slot] - plainer->point[q->slot],
                     saved = chance * cost_of_stating(gap, narrow[q->slot], wide[q->slot]) -
                             (1 - chance) * cost_of_stating(gap, wide[q->slot], narrow[q->slot]);
        kappa += q->id == RCAL_KAPPA ? saved : 0;
        offsets += q->id == RCAL_BETA ? saved : 0;
        count += q->id == RCAL_BETA;
    }
    return fmax(kappa, offsets / count) > 0.5;
}

static bool is_shown_to_matter(const rcal_dependence *dependence, const rcal_range_estimate *richer,
                               const rcal_range_estimate *plainer) {
    const double gain = richer->log_evidence - plainer->log_evidence,
                 count = (double)richer->state.rows->count * rcal_range_row_weight(richer->state.model);
    const unsigned changed = richer->state.model.terms ^ plainer->state.model.terms;
    if (!(gain > RCAL_CLEAR_EVIDENCE))
        return isnan(plainer->log_evidence) && !isnan(richer->log_evidence) &&
               richer->mode.log_density > plainer->mode.log_density;
    if (gain > RCAL_MATTERING_SHARE * RCAL_MATTERING_SHARE / 2 * count ||
        (changed == RCAL_TERM_CORRELATED && dependence->correlated))
        return true;
    return changed & (RCAL_GEOMETRY_TERMS | RCAL_TERM_CURVE) &&
           mean_moved(richer, plainer) > RCAL_MATTERING_SHARE * dependence->robust_sd;
}

bool rcal_is_worth_it(const rcal_dependence *dependence, const rcal_range_estimate *richer,
                      const rcal_range_estimate *plainer) {
    return is_shown_to_matter(dependence, richer, plainer) || guards_the_radios(richer, plainer);
}
