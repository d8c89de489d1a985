#include "calib/select/search.h"

#include "model/numeric/order.h"
#include "model/numeric/text.h"

#include <stdio.h>

/* A longer log shows nothing more that matters, so the search reads a sample. A term is not tried when it has
 * more parameters than that could fix. */
enum { SEARCHED_ROWS = 8000, MOST_NEW_PARAMETERS = 400, MOST_MOVES = 24, MOST_ROUNDS = 12 };

typedef struct {
    const rcal_observations *all;
    const rcal_priors *priors;
    unsigned open;
    rcal_range_search *search;
    rcal_observations sample;
    rcal_range_estimate *current; /* on the sample */
    rcal_dependence dependence;   /* of its residuals */
    rcal_range_model left[RCAL_MAX_TRIALS];
    size_t left_count, round;
} searcher;

typedef struct {
    rcal_range_model model;
    rcal_range_estimate *estimate;
    double gain;
    bool clear;
} move;

static const rcal_observations *rows_of(const searcher *s) {
    return s->current->state.rows;
}

static size_t size_of(const searcher *s, rcal_range_model model) {
    return rcal_range_parameters(rows_of(s), model, NULL, NULL);
}

/* A change is a family, or RCAL_FAMILY_COUNT to keep it, with terms to toggle. */
typedef struct {
    rcal_family_kind family;
    unsigned toggled;
} change;

static rcal_range_model apply(const searcher *s, change c) {
    rcal_range_model model = s->current->state.model;
    model.terms ^= c.toggled;
    model.family = c.family < RCAL_FAMILY_COUNT ? c.family : model.family;
    model.terms &= model.family == RCAL_FAMILY_NLOS ? RCAL_ALL_TERMS : ~(unsigned)RCAL_TERM_BLOCKED;
    model.terms &= model.terms & RCAL_TERM_CORRELATED ? RCAL_ALL_TERMS : ~(unsigned)RCAL_TERM_TIMED;
    /* A height for each beacon replaces their common one. */
    if (model.terms & RCAL_TERM_HEIGHTS && !rows_of(s)->slots[RCAL_TAG_HEIGHT].name[0])
        model.terms &= c.toggled & RCAL_TERM_RISE ? ~(unsigned)RCAL_TERM_HEIGHTS : ~(unsigned)RCAL_TERM_RISE;
    return model;
}

static bool is_open(const searcher *s, rcal_range_model model) {
    const rcal_range_model from = s->current->state.model;
    for (size_t k = 0; k < s->left_count; k++)
        if (rcal_range_model_equal(model, s->left[k]))
            return false;
    return !rcal_range_model_equal(model, from) &&
           !((model.terms ^ from.terms) & ~(s->open & rows_of(s)->possible_terms)) &&
           (model.family == from.family || s->open & RCAL_TERM_SCALE) &&
           size_of(s, model) <= size_of(s, from) + MOST_NEW_PARAMETERS;
}

/* `nlos` gains most beside outliers or a Markov chain, and a wall first passes for correlation, so no single
 * change may lead to those. The empirical `curve` is left until no physical term would do its work, and
 * never replaces a height, which it mimics. */
static size_t list_changes(const searcher *s, change *changes) {
    const rcal_range_model from = s->current->state.model;
    size_t count = 0;
    for (rcal_family_kind family = 0; family < RCAL_FAMILY_COUNT; family++)
        changes[count++] = (change){family, 0};
    for (unsigned term = RCAL_TERM_LAG; term < RCAL_TERM_END; term <<= 1)
        if (from.terms & RCAL_TERM_CURVE ? !(from.terms & term & (RCAL_TERM_RISE | RCAL_TERM_HEIGHTS))
                                         : term != RCAL_TERM_CURVE)
            changes[count++] =
                (change){term == RCAL_TERM_BLOCKED ? RCAL_FAMILY_NLOS : RCAL_FAMILY_COUNT, term};
    if (from.family == RCAL_FAMILY_STUDENT && !(from.terms & RCAL_TERM_OUTLIERS)) {
        changes[count++] = (change){RCAL_FAMILY_NLOS, RCAL_TERM_OUTLIERS};
        changes[count++] = (change){RCAL_FAMILY_NLOS, RCAL_TERM_OUTLIERS | RCAL_TERM_BLOCKED};
    }
    if (from.terms & RCAL_TERM_CORRELATED && !(from.terms & RCAL_TERM_BLOCKED))
        changes[count++] = (change){RCAL_FAMILY_NLOS, RCAL_TERM_BLOCKED | RCAL_TERM_CORRELATED};
    return count;
}

/* An outlier term little wider than the noise only reshapes it, which is a family's job. */
static bool keeps_outliers_gross(const rcal_range_estimate *estimate) {
    const double *point = estimate->point;
    return point[RCAL_PI_OUTLIER] == 0 ||
           point[RCAL_OUTLIER_SCALE] > 3 * hypot(point[RCAL_SIGMA], point[RCAL_CORRELATED_SIGMA]);
}

/* A difference's delays fall on either side, so their chains can follow any error that lasts. They are a wall
 * only if it lengthens every path through it by more than the noise. */
static bool only_mimics_a_wall(const rcal_range_estimate *estimate) {
    const rcal_range_state *state = &estimate->state;
    return state->model.terms & RCAL_TERM_BLOCKED &&
           rcal_distance_count(state->rows->kind_count) < state->rows->count &&
           state->point[RCAL_BLOCKAGE_DELAY] <
               hypot(state->point[RCAL_SIGMA], state->point[RCAL_CORRELATED_SIGMA]);
}

static rcal_status try_change(const searcher *s, change c, move *m, rcal_error *error) {
    *m = (move){.model = apply(s, c), .gain = NAN};
    if (!is_open(s, m->model))
        return RCAL_OK;
    /* A model without geometry reads the rows' own distances, so they must not keep a lag that it drops. */
    const rcal_status status =
        (m->model.terms & RCAL_GEOMETRY_TERMS ? rcal_range_estimate_try : rcal_range_estimate_create)(
            rows_of(s), m->model, s->priors, s->current, &m->estimate, error);
    if (status != RCAL_OK)
        return status == RCAL_NUMERIC_FAILURE ? RCAL_OK : status;
    const unsigned from = s->current->state.model.terms;
    const bool simpler = size_of(s, m->model) < size_of(s, s->current->state.model) ||
                         from & ~m->model.terms & RCAL_TERM_TIMED;
    m->gain = m->estimate->log_evidence - s->current->log_evidence;
    m->clear = simpler
                   ? m->estimate->mode.usable && !rcal_is_worth_it(&s->dependence, s->current, m->estimate)
                   : rcal_is_worth_it(&s->dependence, m->estimate, s->current) &&
                         (from & RCAL_TERM_OUTLIERS || keeps_outliers_gross(m->estimate));
    m->clear &= !only_mimics_a_wall(m->estimate);
    return RCAL_OK;
}

/* Puts the model before what `name` holds. */
static void name_fully(rcal_range_model model, char name[RCAL_RANGE_NAME_SIZE]) {
    char plain[RCAL_RANGE_NAME_SIZE];
    rcal_range_model_name(model, plain);
    const rcal_text whole =
        rcal_format("%s%s%s%s", plain, model.terms & RCAL_TERM_CORRELATED ? "+correlated" : "",
                    model.terms & RCAL_TERM_TIMED ? "+timed" : "", name);
    snprintf(name, RCAL_RANGE_NAME_SIZE, "%.*s", RCAL_RANGE_NAME_SIZE - 1, whole.text);
}

void rcal_range_search_note(rcal_range_search *search, rcal_range_model from, rcal_range_trial trial) {
    if (!search || search->count == RCAL_MAX_TRIALS)
        return;
    name_fully(from, trial.from);
    name_fully(trial.model, trial.name);
    search->trials[search->count++] = trial;
}

static void record(searcher *s, const move *m, bool taken) {
    if (m->estimate)
        rcal_range_search_note(s->search, s->current->state.model,
                               (rcal_range_trial){s->round, .model = m->model, m->gain, m->clear, taken});
}

/* Makes the move's estimate the current one. A change of lag lays the rows again. */
static rcal_status take(searcher *s, move *m, rcal_error *error) {
    rcal_range_estimate *left = s->current;
    if (left)
        s->left[s->left_count++ % RCAL_MAX_TRIALS] = left->state.model;
    s->current = m->estimate;
    m->estimate = NULL;
    if (left && left->lagged.count && !s->current->lagged.count) {
        s->current->lagged = left->lagged;
        s->current->state.rows = s->current->posterior.rows = &s->current->lagged;
        left->lagged = (rcal_observations){0};
    }
    rcal_range_estimate_free(left);
    RCAL_TRY(rcal_range_estimate_settle(s->current, s->priors, error));
    return rcal_dependence_find(&s->current->state, &s->dependence, error);
}

/* Tries every change at once, takes the best, and then each other clear one that is still clear,
 * best first. */
static rcal_status run_round(searcher *s, const change *changes, size_t count, bool *moved,
                             rcal_error *error) {
    move moves[MOST_MOVES];
    rcal_status status = RCAL_OK;
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (size_t k = 0; k < count; k++) {
        rcal_error failure;
        const rcal_status tried = try_change(s, changes[k], &moves[k], &failure);
#pragma omp critical(rcal_range_search)
        if (tried != RCAL_OK)
            status = RCAL_FAIL(error, tried, "%s", failure.message);
    }
    const rcal_range_model from = s->current->state.model;
    for (*moved = false; status == RCAL_OK; *moved = true) {
        move *best = NULL;
        for (move *m = moves; m < moves + count; m++)
            best = m->clear && (!best || m->gain > best->gain) ? m : best;
        for (move *m = moves; !*moved && m < moves + count; m++)
            record(s, m, m == best);
        if (!best)
            break;
        if (*moved) {
            change again = changes[best - moves];
            again.toggled &= ~(from.terms ^ s->current->state.model.terms);
            rcal_range_estimate_free(best->estimate);
            status = try_change(s, again, best, error);
            record(s, best, best->clear);
        }
        if (status == RCAL_OK && best->clear)
            status = take(s, best, error);
        best->clear = false;
    }
    for (size_t k = 0; k < count; k++)
        rcal_range_estimate_free(moves[k].estimate);
    s->round++;
    return status;
}

/* What passed for correlation may be a wall, with a lag or an arm that blurs its edge. If not, the rows are
 * weighed, and a wall that parts them into two clear modes stays, since no family has that shape. */
static rcal_status leave_correlation(searcher *s, const rcal_range_estimate *alone, double inflation,
                                     bool walled, rcal_error *error) {
    const rcal_range_model from = s->current->state.model;
    const unsigned hidden = (RCAL_TERM_LAG | RCAL_TERM_LEVER) & s->open & rows_of(s)->possible_terms;
    const change to_wall = {RCAL_FAMILY_NLOS,
                            RCAL_TERM_CORRELATED | (~from.terms & (RCAL_TERM_BLOCKED | hidden))};
    move m;
    RCAL_TRY(try_change(s, to_wall, &m, error));
    const bool is_wall = m.estimate && m.gain > 0 && !only_mimics_a_wall(m.estimate);
    record(s, &m, is_wall);
    if (!is_wall) {
        rcal_range_estimate_free(m.estimate);
        const unsigned dropped = s->open & (walled ? RCAL_CORRELATION_TERMS : RCAL_MEMORY_TERMS);
        m = (move){{from.family, from.terms & ~dropped, inflation}};
        s->open &= ~(unsigned)RCAL_MEMORY_TERMS;
        RCAL_TRY(rcal_range_estimate_try(rows_of(s), m.model, s->priors, alone, &m.estimate, error));
    }
    return take(s, &m, error);
}

/* A correlated likelihood is mostly about the step from each row to the next. Real multipath has many scales,
 * so it can win by far and still misstate the errors' size and mean, which a filter needs most. The fit that
 * takes rows one by one is right about those whatever the correlation, so the two must agree (Hausman 1978).
 * If they do not, the search goes on from that one, with each row weighted by what it adds. The first round's
 * model is rough, so it must disagree by twice as much. */
static rcal_status test_correlation(searcher *s, bool *moved, rcal_error *error) {
    const rcal_range_state *now = &s->current->state;
    double point[now->rows->slot_count];
    memcpy(point, now->point, now->rows->slot_count * sizeof *point);
    point[RCAL_SIGMA] = hypot(point[RCAL_SIGMA], point[RCAL_CORRELATED_SIGMA]);
    point[RCAL_DIFFERENCE_SIGMA] =
        hypot(point[RCAL_DIFFERENCE_SIGMA], sqrt(2) * point[RCAL_CORRELATED_SIGMA]);
    const rcal_range_model summed = {now->model.family, now->model.terms & ~(unsigned)RCAL_CORRELATION_TERMS};
    rcal_range_estimate *alone = NULL;
    rcal_dependence dependence = {.inflation = 1};
    rcal_status status = rcal_range_estimate_try(now->rows, summed, s->priors, s->current, &alone, error);
    if (status == RCAL_OK)
        status = rcal_dependence_find(&alone->state, &dependence, error);
    const double gap =
        status != RCAL_OK
            ? 0
            : rcal_range_total_log_likelihood(&alone->state, NULL) -
                  rcal_range_total_log_likelihood(&(rcal_range_state){now->rows, summed, point}, NULL);
    const double margin = s->round == 1 && *moved ? 2 : 1, count = (double)now->rows->count,
                 size = (double)size_of(s, summed);
    /* Were the model right, twice the weighted gap would average under the number of parameters. It matters
     * from what moving the mean by a fifth of the noise would cost. */
    if (2 * gap / fmax(dependence.inflation, rcal_rows_of_a_stop(now->rows)) > margin * size &&
        gap > margin * 2 * RCAL_MATTERING_SHARE * RCAL_MATTERING_SHARE * count) {
        status = leave_correlation(s, alone, dependence.inflation,
                                   point[RCAL_BLOCKAGE_DELAY] > 3 * point[RCAL_SIGMA], error);
        *moved |= status == RCAL_OK;
    }
    rcal_range_estimate_free(alone);
    return status == RCAL_NUMERIC_FAILURE ? RCAL_OK : status;
}

/* A wall returns on every lap too, but its term explains that. */
static bool is_weighed_by_residuals(rcal_range_model model) {
    return model.inflation > 0 || (model.terms & RCAL_TERM_CORRELATED && !(model.terms & RCAL_TERM_BLOCKED));
}

/* The model with the weight that its residuals call for. */
static rcal_range_model weighed(rcal_range_model model, const rcal_dependence *dependence) {
    model.inflation = model.inflation > 0 && dependence->correlated ? dependence->inflation : 0;
    model.repeats = is_weighed_by_residuals(model) ? dependence->repeats : 0;
    return model;
}

static bool weighs_otherwise(rcal_range_model a, rcal_range_model b) {
    return fabs(log(rcal_range_row_weight(a) / rcal_range_row_weight(b))) >= RCAL_MATTERING_SHARE;
}

/* A missing term passes for correlation, so the rows' weight follows the model. */
static rcal_status reweigh(searcher *s, bool *moved, rcal_error *error) {
    move m = {weighed(s->current->state.model, &s->dependence)};
    if (!weighs_otherwise(m.model, s->current->state.model))
        return RCAL_OK;
    RCAL_TRY(rcal_range_estimate_try(rows_of(s), m.model, s->priors, s->current, &m.estimate, error));
    s->left_count = 0;
    *moved = true;
    return take(s, &m, error);
}

static rcal_status run_search(searcher *s, rcal_error *error) {
    for (bool moved = true; moved && s->round < MOST_ROUNDS;) {
        change changes[MOST_MOVES];
        RCAL_TRY(run_round(s, changes, list_changes(s, changes), &moved, error));
        if (!moved && !(s->current->state.model.terms & RCAL_TERM_CURVE))
            RCAL_TRY(run_round(s, &(change){RCAL_FAMILY_COUNT, RCAL_TERM_CURVE}, 1, &moved, error));
        const bool composite = s->current->state.model.inflation > 0;
        if (s->current->state.model.terms & s->open & RCAL_TERM_CORRELATED && !s->all->is_static)
            RCAL_TRY(test_correlation(s, &moved, error));
        if (composite || !moved)
            RCAL_TRY(reweigh(s, &moved, error));
    }
    return RCAL_OK;
}

static size_t count_placements(const rcal_observations *rows) {
    const double *placement = rows->column[RCAL_COLUMN_TIME];
    size_t count = 0;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        for (size_t i = group->begin; i < group->end; i++)
            count += i == group->begin || placement[i] != placement[i - 1];
    return count;
}

/* Ranges at one placement are near copies, which a few placements could never prove. With no more of them
 * than offsets and a scale, nothing tells a placement's error from those. With many to spare the shape of
 * those errors shows, as of walls, so the family describes it and the rows are weighed. */
static rcal_range_model allow_for_placements(const rcal_observations *rows, rcal_range_model model) {
    enum { MANY_SPARE = 30 };
    const size_t placements = count_placements(rows), fitted = rows->beacon_count + 1;
    if (placements >= fitted + MANY_SPARE)
        model.inflation = (double)rows->count / (double)placements;
    else if (placements > fitted)
        model.terms |= RCAL_TERM_CORRELATED;
    return model;
}

/* Points `*sample` at the rows themselves, or at a sample of them that `holder` owns. */
static rcal_status sample_of(const rcal_observations *rows, rcal_observations *holder,
                             const rcal_observations **sample, rcal_error *error) {
    const size_t most = SEARCHED_ROWS + 64 * rows->group_count;
    *sample = rows->count > most ? holder : rows;
    return rows->count > most ? rcal_observations_sample(rows, most, holder, error) : RCAL_OK;
}

/* The terms were shown by the rows that moved, so stops widen only the final posterior. A sample's stretches
 * are short and far apart, so each of its rows is worth more than one of the whole log, whose weight is
 * measured again. */
static rcal_status fit_every_row(const searcher *s, rcal_range_estimate **found, rcal_error *error) {
    rcal_range_model model = s->current->state.model;
    model.inflation = model.inflation > 0 ? fmax(model.inflation, rcal_rows_of_a_stop(s->all)) : 0;
    RCAL_TRY(rcal_range_estimate_create(s->all, model, s->priors, s->current, found, error));
    if (s->sample.count == 0 || !is_weighed_by_residuals(model))
        return RCAL_OK;
    rcal_dependence whole;
    RCAL_TRY(rcal_dependence_find(&(*found)->state, &whole, error));
    const rcal_range_model lighter = weighed(model, &whole);
    if (!weighs_otherwise(lighter, model) || rcal_range_row_weight(lighter) > rcal_range_row_weight(model))
        return RCAL_OK;
    RCAL_AUTO_POINTER(rcal_range_estimate) first = *found;
    *found = NULL;
    return rcal_range_estimate_create(s->all, lighter, s->priors, first, found, error);
}

rcal_status rcal_range_search_run(const rcal_observations *rows, rcal_range_model start, unsigned open,
                                  const rcal_priors *priors, rcal_range_search *search,
                                  rcal_range_estimate **found, rcal_error *error) {
    searcher s = {rows, priors, open & ~rows->forced_terms, search};
    if (rows->forced_terms & RCAL_TERM_SURVEY)
        s.open |= open & RCAL_TERM_SURVEY;
    if (rows->is_static && rows->usual_travel == 0 && open & RCAL_TERM_CORRELATED) {
        start = allow_for_placements(rows, start);
        s.open &= ~(unsigned)RCAL_TERM_CORRELATED;
    }
    const rcal_observations *sample;
    move first = {0};
    *found = NULL;
    rcal_status status = sample_of(rows, &s.sample, &sample, error);
    if (status == RCAL_OK)
        status = rcal_range_estimate_create(sample, start, priors, NULL, &first.estimate, error);
    if (status == RCAL_OK)
        status = take(&s, &first, error);
    /* Where only correlation is in question, independent residuals settle it. */
    if (status == RCAL_OK &&
        (s.open & ~(unsigned)RCAL_CORRELATION_TERMS || s.dependence.correlated || start.inflation > 0))
        status = run_search(&s, error);
    if (status == RCAL_OK && sample == rows && s.left_count == 0) {
        *found = s.current;
        s.current = NULL;
    } else if (status == RCAL_OK) {
        status = fit_every_row(&s, found, error);
    }
    rcal_range_estimate_free(s.current);
    rcal_observations_free(&s.sample);
    return status;
}

rcal_status rcal_range_estimate_named(const rcal_observations *rows, rcal_range_model model, bool independent,
                                      const rcal_priors *priors, rcal_range_estimate **estimate,
                                      rcal_error *error) {
    if (independent)
        return rcal_range_estimate_create(rows, model, priors, NULL, estimate, error);
    const rcal_range_model scaled = {model.family, model.terms | RCAL_TERM_SCALE};
    RCAL_TRY(rcal_range_search_run(rows, scaled, RCAL_CORRELATION_TERMS, priors, NULL, estimate, error));
    if (model.terms & RCAL_TERM_SCALE)
        return RCAL_OK;
    RCAL_AUTO_POINTER(rcal_range_estimate) fuller = *estimate;
    model = rcal_range_model_like(model, fuller->state.model);
    return rcal_range_estimate_create(rows, model, priors, fuller, estimate, error);
}

/* The median over a parameter's instances, so that one wild beacon does not speak for all. */
static void bound_term(const rcal_range_estimate *tried, unsigned term, double *bound) {
    const rcal_observations *rows = tried->state.rows;
    double sds[rows->slot_count], sizes[rows->slot_count];
    rcal_range_estimate_sds(tried, sds);
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        size_t count = 0;
        for (size_t slot = 0; slot < rows->slot_count; slot++)
            if (rows->slots[slot].id == id && rows->slots[slot].term == term && sds[slot] > 0)
                sizes[count++] = hypot(tried->point[slot] - rows->rest[slot], sds[slot]);
        if (count > 0)
            bound[id] = fmin(rcal_median(sizes, count), id == RCAL_KAPPA ? INFINITY : bound[id]);
    }
}

rcal_status rcal_range_bound_unseen(const rcal_range_estimate *estimate, const rcal_priors *priors,
                                    double bound[RCAL_PATH_END], rcal_error *error) {
    static const unsigned terms[] = {RCAL_TERM_SCALE, RCAL_TERM_LAG, RCAL_TERM_LEVER, RCAL_TERM_RISE,
                                     RCAL_TERM_SURVEY};
    const rcal_range_model model = estimate->state.model;
    for (rcal_parameter_id id = 0; id < RCAL_PATH_END; id++)
        bound[id] = rcal_parameter_at(id)->typical_sd;
    rcal_observation_source source = estimate->state.rows->source;
    source.geometry = true;
    source.lagged = estimate->point;
    source.most_rows = SEARCHED_ROWS / 2 + 64 * estimate->state.rows->group_count;
    RCAL_AUTO(rcal_observations) rows = {0};
    RCAL_TRY(rcal_observations_create(&source, &rows, error));
#pragma omp parallel for schedule(dynamic)
    for (size_t k = 0; k < RCAL_COUNT(terms); k++) {
        rcal_range_model fuller = model;
        fuller.terms |= terms[k];
        RCAL_AUTO_POINTER(rcal_range_estimate) tried = NULL;
        if (terms[k] & rows.possible_terms & ~model.terms &&
            rcal_range_parameters(&rows, fuller, NULL, NULL) <=
                estimate->mode.dimension + MOST_NEW_PARAMETERS &&
            rcal_range_estimate_try(&rows, fuller, priors, estimate, &tried, NULL) == RCAL_OK &&
            tried->mode.usable)
            bound_term(tried, terms[k], bound);
    }
    return RCAL_OK;
}
