#include "calib/select/search.h"

#include <math.h>
#include <string.h>

enum { MOST_MOVES = 16, MOST_ROUNDS = RCAL_MAX_TRIALS / MOST_MOVES };

/* A long log shows effects too small to matter. This many nats a range is 0.5% of the noise's sd. */
static const double least_gain_per_row = 0.005;

typedef struct {
    const rcal_observations *rows;
    const rcal_priors *priors;
    rcal_range_search *search;
    rcal_range_estimate *current;
} searcher;

/* Each other family, each term not yet in, and each term out that a later one may have replaced. */
static size_t list_moves(const searcher *s, rcal_range_model *moves) {
    const rcal_range_model from = s->current->state.model;
    size_t count = 0;
    for (rcal_family_kind family = 0; family < RCAL_FAMILY_COUNT; family++)
        if (family != from.family)
            moves[count++] = (rcal_range_model){family, from.terms};
    for (unsigned term = RCAL_TERM_LAG; term < RCAL_TERM_SURVEY; term <<= 1)
        if (s->rows->possible_terms & term)
            moves[count++] = (rcal_range_model){from.family, from.terms ^ term};
    /* Student's t beats either of these two alone on noise that has both, so no single move leads to them. */
    if (from.family == RCAL_FAMILY_STUDENT && !(from.terms & RCAL_TERM_OUTLIERS))
        moves[count++] = (rcal_range_model){RCAL_FAMILY_NLOS, from.terms | RCAL_TERM_OUTLIERS};
    return count;
}

static size_t size_of(const searcher *s, rcal_range_model model) {
    return rcal_range_parameters(s->rows, model, NULL, NULL);
}

static bool was_left(const searcher *s, const char *name) {
    for (size_t k = 0; k < s->search->count; k++)
        if (strcmp(s->search->trials[k].from, name) == 0)
            return true;
    return false;
}

static bool is_worth_it(const searcher *s, const rcal_range_gain *gain) {
    return rcal_range_gain_is_clear(gain) && gain->elpd > least_gain_per_row * (double)s->rows->count;
}

/* Stricter than not being worth it, so that a term near the limit does not go in and out. */
static bool is_affordable(const searcher *s, const rcal_range_gain *loss) {
    return !is_worth_it(s, loss) && loss->elpd < fmax(4, loss->se);
}

/* An outlier term little wider than the noise only reshapes it, which is a family's job. */
static bool keeps_outliers_gross(const rcal_range_estimate *estimate) {
    const double *value = estimate->point + RCAL_SLOT_NOISE;
    return value[RCAL_PI_OUTLIER] == 0 || value[RCAL_OUTLIER_SCALE] > 3 * value[RCAL_SIGMA];
}

/* Changing the family and a term at once is for noise that plainly has both parts. */
static bool needs_both_changes(const searcher *s, const rcal_range_estimate *estimate) {
    const rcal_range_model from = s->current->state.model, to = estimate->state.model;
    return from.family == to.family || from.terms == to.terms ||
           estimate->point[RCAL_SLOT_NOISE + RCAL_PI_OUTLIER] > 0.005;
}

/* A curve through three placements fits their shared errors exactly. */
static bool has_spare_placements(const searcher *s, const rcal_range_estimate *estimate,
                                 const rcal_range_blocks *blocks) {
    const size_t terms = estimate->posterior.first_noise;
    return !blocks->by_link || terms <= s->current->posterior.first_noise || blocks->count >= terms + 3;
}

static rcal_status try_move(const searcher *s, const rcal_range_blocks *blocks, const double *current_elpd,
                            rcal_range_trial *trial, double *elpd, rcal_error *error) {
    rcal_range_estimate *estimate;
    const rcal_status status =
        rcal_range_estimate_create(s->rows, trial->model, s->priors, s->current, &estimate, error);
    if (status != RCAL_OK)
        return status;
    rcal_range_held_out(estimate, blocks, elpd);
    trial->gain = rcal_range_gain_of(elpd, current_elpd, blocks->count);
    const rcal_range_gain loss = rcal_range_gain_of(current_elpd, elpd, blocks->count);
    const bool simpler = size_of(s, trial->model) < size_of(s, s->current->state.model);
    trial->clear = estimate->mode.usable && isfinite(trial->gain.elpd) && !was_left(s, trial->name) &&
                   keeps_outliers_gross(estimate) && needs_both_changes(s, estimate) &&
                   has_spare_placements(s, estimate, blocks) &&
                   (simpler ? is_affordable(s, &loss) : is_worth_it(s, &trial->gain));
    rcal_range_estimate_free(estimate);
    return RCAL_OK;
}

/* The clear move that gains most, or a simpler one that it does not clearly beat. So a lag goes before a
 * lever arm that explains the same. Null when no move is clear. */
static rcal_range_trial *pick_move(const searcher *s, rcal_range_trial *trials, size_t count,
                                   double (*elpd)[RCAL_MAX_BLOCKS], size_t blocks) {
    size_t best = count;
    for (size_t k = 0; k < count; k++)
        if (trials[k].clear && (best == count || trials[k].gain.elpd > trials[best].gain.elpd))
            best = k;
    if (best == count)
        return NULL;
    size_t pick = best;
    for (size_t k = 0; k < count; k++) {
        const rcal_range_gain lead = rcal_range_gain_of(elpd[best], elpd[k], blocks);
        if (trials[k].clear && size_of(s, trials[k].model) < size_of(s, trials[pick].model) &&
            trials[k].gain.elpd > 0.5 * trials[best].gain.elpd && !rcal_range_gain_is_clear(&lead))
            pick = k;
    }
    return &trials[pick];
}

static rcal_status run_round(searcher *s, size_t round, bool *moved, rcal_error *error) {
    rcal_dependence dependence;
    rcal_status status = rcal_dependence_find(&s->current->state, &dependence, error);
    if (status != RCAL_OK)
        return status;
    double current_elpd[RCAL_MAX_BLOCKS], elpd[MOST_MOVES][RCAL_MAX_BLOCKS];
    rcal_range_model moves[MOST_MOVES];
    rcal_range_trial *trials = s->search->trials + s->search->count;
    const size_t count = list_moves(s, moves);
    rcal_range_held_out(s->current, &dependence.blocks, current_elpd);
#pragma omp parallel for schedule(dynamic)
    for (size_t k = 0; k < count; k++) {
        rcal_error failure;
        trials[k] = (rcal_range_trial){.round = round, .model = moves[k]};
        rcal_range_model_name(s->current->state.model, trials[k].from);
        rcal_range_model_name(moves[k], trials[k].name);
        const rcal_status tried =
            try_move(s, &dependence.blocks, current_elpd, &trials[k], elpd[k], &failure);
#pragma omp critical(rcal_range_search)
        if (tried != RCAL_OK)
            status = RCAL_FAIL(error, tried, "%s", failure.message);
    }
    rcal_range_trial *pick =
        status == RCAL_OK ? pick_move(s, trials, count, elpd, dependence.blocks.count) : NULL;
    rcal_dependence_free(&dependence);
    s->search->count += count;
    *moved = pick != NULL;
    if (!pick)
        return status;
    pick->taken = true;
    rcal_range_estimate *left = s->current;
    status = rcal_range_estimate_create(s->rows, pick->model, s->priors, left, &s->current, error);
    rcal_range_estimate_free(left);
    return status;
}

rcal_status rcal_range_search_run(const rcal_observations *rows, const rcal_priors *priors,
                                  rcal_range_search *search, rcal_range_estimate **found, rcal_error *error) {
    searcher s = {rows, priors, search, NULL};
    search->count = 0;
    const rcal_range_model line = {RCAL_FAMILY_NORMAL, RCAL_TERM_SCALE};
    rcal_status status = rcal_range_estimate_create(rows, line, priors, NULL, &s.current, error);
    bool moved = true;
    for (size_t round = 0; status == RCAL_OK && moved && round < MOST_ROUNDS; round++)
        status = run_round(&s, round, &moved, error);
    if (status != RCAL_OK)
        rcal_range_estimate_free(s.current);
    *found = status == RCAL_OK ? s.current : NULL;
    return status;
}
