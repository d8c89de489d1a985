#include "calib/joint/search.h"

#include "calib/joint/soundness.h"

#include <stdio.h>
#include <stdlib.h>

/* A longer log is searched on its first minutes, thinned to so many measurements. */
enum { MOST_ROUNDS = 3, MOST_SEARCHED = 12000, MOST_SECONDS = 900, MOST_RUNS_SEARCHED = 4 };

typedef struct {
    const rcal_joint_log *log;
    rcal_joint_estimate *best;
    rcal_range_search *record;
    size_t round, changes;
    unsigned open;
    bool delayed; /* `nlos` found enough plain delays that they could show a wall */
    bool tried_wall;
} searcher;

static int complexity(const rcal_joint_model *model) {
    return __builtin_popcount(model->range.terms) + (model->range.family != RCAL_FAMILY_NORMAL) +
           2 * model->spatial + model->current + model->wander;
}

static void name_motion(const rcal_joint_model *model, char name[RCAL_RANGE_NAME_SIZE]) {
    snprintf(name, RCAL_RANGE_NAME_SIZE, "%s%s%s", model->current ? "+current" : "",
             model->wander ? "+wander" : "", model->spatial ? " in 3D" : "");
}

/* A model that cannot be solved is one that loses. */
static rcal_status try_from(searcher *s, rcal_joint_model model, bool afresh, rcal_error *error) {
    rcal_joint_estimate *trial;
    const bool new_memory = model.range.terms & ~s->best->model.range.terms & RCAL_TERM_CORRELATED;
    const rcal_status status = rcal_joint_estimate_create(s->log, &model, s->best,
                                                          afresh       ? RCAL_JOINT_AFRESH
                                                          : new_memory ? RCAL_JOINT_PROFILED
                                                                       : RCAL_JOINT_TRIAL,
                                                          &trial, error);
    if (status != RCAL_OK)
        return status == RCAL_NO_MEMORY ? status : RCAL_OK;
    /* The track follows much of a wall's delay, which may then look no longer than the noise, and only skew
     * it. */
    const bool long_delays =
        trial->value[RCAL_TAU] > 5 * trial->value[RCAL_SIGMA] || trial->log_evidence > s->best->log_evidence;
    s->delayed |= long_delays && trial->value[RCAL_PI_NLOS] * (double)s->log->rows.count > 20;
    const int added = complexity(&model) - complexity(&s->best->model);
    /* Left-out predictions count each step of a chain twice, so it gains no more than its own fit found. */
    const double gain =
        fmin(trial->log_evidence - s->best->log_evidence,
             model.range.terms & ~s->best->model.range.terms & RCAL_TERM_BLOCKED ? trial->blockage.gain
                                                                                 : INFINITY);
    const double needed = added > 0 ? RCAL_CLEAR_EVIDENCE : added < 0 ? 1 - RCAL_CLEAR_EVIDENCE : 1;
    const bool taken = rcal_joint_is_sound(trial, s->best) && gain > needed;
    rcal_range_trial noted = {s->round, .model = model.range, gain, taken, taken};
    name_motion(&s->best->model, noted.from);
    name_motion(&model, noted.name);
    rcal_range_search_note(s->record, s->best->model.range, noted);
    rcal_joint_estimate_free(taken ? s->best : trial);
    s->best = taken ? trial : s->best;
    s->changes += taken;
    return RCAL_OK;
}

static rcal_status try_model(searcher *s, rcal_joint_model model, rcal_error *error) {
    return try_from(s, model, false, error);
}

static rcal_status try_dimensions(searcher *s, rcal_error *error) {
    rcal_joint_model model = s->best->model;
    model.spatial = !model.spatial;
    model.range.terms &= ~(unsigned)RCAL_TERM_RISE;
    model.range.terms |= model.spatial ? 0 : s->log->possible_terms & RCAL_TERM_RISE;
    /* Errors that last would swallow a climb, so they are no reason to give the height up. Most odometry is
     * of wheels, so there the height must explain such errors. */
    const bool lasting = s->best->memory.id,
               may_change = !model.spatial ? !lasting : lasting || !s->log->odometry;
    return rcal_joint_may_climb(s->log) && may_change ? try_model(s, model, error) : RCAL_OK;
}

static rcal_status try_term(searcher *s, unsigned term, rcal_error *error) {
    rcal_joint_model model = s->best->model;
    const bool adding = !(model.range.terms & term);
    /* A search without odometry always tries correlation, since its track can hide it. */
    if ((term == RCAL_TERM_CORRELATED && adding && !(s->open && !s->log->odometry) &&
         rcal_problem_inflation(s->best->problem) == 1) ||
        (term == RCAL_TERM_HEIGHTS && adding &&
         !(model.range.terms & (RCAL_TERM_RISE | RCAL_TERM_CORRELATED))) ||
        (term == RCAL_TERM_RISE && model.spatial && !s->log->truth))
        return RCAL_OK;
    model.range.terms ^= term;
    model.range.terms |= term == RCAL_TERM_HEIGHTS && adding ? RCAL_TERM_RISE : 0;
    bool fits = false;
    for (size_t slot = 0; slot < s->log->rows.slot_count; slot++)
        fits |= s->log->rows.slots[slot].term == term &&
                rcal_slot_is_fitted(&s->log->rows, adding ? model.range : s->best->model.range, slot);
    return fits ? try_model(s, model, error) : RCAL_OK;
}

/* A symmetric loss can mistake a wall for a scale error, so delays first get starts of their own. A wall is
 * tried once, and without the terms that it passes for. */
static rcal_status try_families(searcher *s, rcal_error *error) {
    const rcal_range_model first = s->best->model.range;

    for (rcal_family_kind family = 0; family < RCAL_FAMILY_COUNT; family++) {
        rcal_joint_model model = s->best->model;
        model.range.family = family;
        if (family != first.family && !(model.range.terms & RCAL_TERM_BLOCKED))
            RCAL_TRY(try_from(s, model, family == RCAL_FAMILY_NLOS && s->round == 0, error));
    }
    if (!s->delayed || s->tried_wall || !(s->open & RCAL_TERM_BLOCKED))
        return RCAL_OK;
    s->tried_wall = true;
    rcal_joint_model walled = s->best->model;
    walled.range.family = RCAL_FAMILY_NLOS;
    walled.range.terms &=
        RCAL_TERM_SCALE | RCAL_TERM_LAG | RCAL_TERM_LEVER | RCAL_TERM_RISE | RCAL_TERM_CORRELATED;
    walled.range.terms |= RCAL_TERM_BLOCKED;
    return try_from(s, walled, true, error);
}

/* The terms that a round changes one by one, in the order of the parameter table. But the noise comes before
 * the mean, which would otherwise stand in for it, and errors that last before a noise that grows. */
static size_t list_terms(unsigned open, unsigned *terms) {
    /* These have starts of their own, or describe a clock or a drift that only an exact truth shows. */
    open &= ~(unsigned)(RCAL_TERM_SCALE | RCAL_TERM_LAG | RCAL_TERM_LEVER | RCAL_TERM_BLOCKED |
                        RCAL_TERM_DRIFT | RCAL_TERM_CREEP | RCAL_TERM_TIMED);
    size_t count = 0;
    for (rcal_parameter_id id = 0; id < RCAL_PATH_END; id++) {
        const unsigned both[] = {id == RCAL_NOISE_GROWTH ? RCAL_TERM_CORRELATED : 0,
                                 rcal_parameter_at(id)->term};
        for (size_t k = 0; k < 2; open &= ~both[k++])
            if (both[k] & open)
                terms[count++] = both[k];
    }
    return count;
}

/* A round tries the dimensions, the families, the terms, a current and a wandering gyro. */
enum { DIMENSIONS, FAMILIES, FIRST_TERM, OTHER_MOVES = FIRST_TERM + 2 };

static rcal_status make_move(searcher *s, const unsigned *terms, size_t count, size_t move,
                             rcal_error *error) {
    if (move < FIRST_TERM)
        return move == DIMENSIONS ? try_dimensions(s, error) : try_families(s, error);
    if (move < FIRST_TERM + count)
        return try_term(s, terms[move - FIRST_TERM], error);
    rcal_joint_model model = s->best->model;
    *(move == FIRST_TERM + count ? &model.current : &model.wander) ^= true;
    return s->log->odometry ? try_model(s, model, error) : RCAL_OK;
}

/* With no truth to say which point and clock the user means, they are the antenna's and the ranges' own,
 * unless the log shows a lever arm or a lag. The two trade against each other, so they go together, and only
 * if the log could have shown either at a size that matters. */
static rcal_status try_antenna(searcher *s, rcal_error *error) {
    const unsigned terms = RCAL_TERM_LAG | RCAL_TERM_LEVER;
    const rcal_joint_estimate *e = s->best;
    rcal_joint_model model = e->model;
    bool seen =
        (model.range.terms & terms) == terms && !s->log->truth && !(s->log->rows.forced_terms & terms);
    for (size_t j = 0; j < e->unknowns.spec.unknown_count; j++) {
        const unsigned term = rcal_parameter_at(e->unknowns.unknowns[j].id)->term;
        if (term & terms)
            seen &= sqrt(rcal_problem_covariance(e->problem, j, j)) *
                        (term == RCAL_TERM_LAG ? s->log->speed : 1) <
                    hypot(e->value[RCAL_SIGMA], e->value[RCAL_CORRELATED_SIGMA]) / 4;
    }
    model.range.terms &= ~terms;
    model.centred = true;
    return seen ? try_model(s, model, error) : RCAL_OK;
}

/* A few waypoints are no clock to measure a lag by. */
static unsigned mounting_terms(const rcal_joint_log *log) {
    const bool timed = log->odometry || rcal_truth_is_dense(log->runs);
    return log->possible_terms & ((timed ? RCAL_TERM_LAG : 0U) | RCAL_TERM_LEVER);
}

/* It starts robust, and with the lag and the lever arm wherever they can be seen. */
static rcal_status search_log(searcher *s, unsigned open, rcal_error *error) {
    const rcal_joint_log *log = s->log;
    s->open = open & rcal_joint_trusted_terms(log);
    const unsigned seen = mounting_terms(log);
    const rcal_joint_model start = {{RCAL_FAMILY_STUDENT, RCAL_TERM_SCALE | seen}, log->rows.is_spatial};
    RCAL_TRY(rcal_joint_estimate_create(log, &start, NULL, RCAL_JOINT_TRIAL, &s->best, error));
    unsigned terms[RCAL_PATH_END];
    const size_t count = list_terms(s->open, terms), moves = count + OTHER_MOVES;
    for (size_t k = 0, end = moves; k < end && k < MOST_ROUNDS * moves; k++) {
        const double before = s->best->log_evidence;
        s->round = k / moves;
        RCAL_TRY(make_move(s, terms, count, k % moves, error));
        end = s->best->log_evidence > before + RCAL_CLEAR_EVIDENCE ? k + moves : end;
    }
    return try_antenna(s, error);
}

/* The caller frees the excerpt's ranges. */
static rcal_run excerpt_of(const rcal_run *run, size_t parts) {
    rcal_run excerpt = *run;
    size_t end = 0;
    while (end < run->range_count &&
           run->ranges[end].time - run->ranges[0].time < MOST_SECONDS / (double)parts)
        end++;
    const size_t count = end < MOST_SEARCHED / parts ? end : MOST_SEARCHED / parts;
    rcal_random random = rcal_random_seed(1, 0);
    excerpt.ranges = malloc((count + 1) * sizeof *excerpt.ranges);
    excerpt.range_count = 0;
    /* At random, since beacons answer in turn and a stride could miss some. */
    for (size_t i = 0; excerpt.ranges && i < end; i++)
        if (rcal_random_index(&random, end - i) < count - excerpt.range_count)
            excerpt.ranges[excerpt.range_count++] = run->ranges[i];
    while (excerpt.step_count > 1 && run->steps[excerpt.step_count - 2].time > run->ranges[end - 1].time + 2)
        excerpt.step_count--;
    return excerpt;
}

/* RCAL_BAD_INPUT means that the excerpts lack something that the whole log has. */
static rcal_status search_excerpts(const rcal_joint_log *log, unsigned open, rcal_range_search *record,
                                   rcal_joint_model *model, rcal_error *error) {
    const size_t count = log->run_count < MOST_RUNS_SEARCHED ? log->run_count : MOST_RUNS_SEARCHED;
    rcal_run runs[MOST_RUNS_SEARCHED] = {0};
    rcal_status status = RCAL_OK;
    for (size_t k = 0; k < count; k++) {
        runs[k] = excerpt_of(&log->runs[k * log->run_count / count], count);
        status = runs[k].ranges ? status : RCAL_OUT_OF_MEMORY(error);
    }
    rcal_joint_log small = {0};
    searcher s = {&small, .record = record};
    if (status == RCAL_OK)
        status = rcal_joint_log_create(runs, count, log->tag_height, true, log->priors, &small, error);
    if (status == RCAL_OK && small.rows.is_spatial != log->rows.is_spatial)
        status = RCAL_BAD_INPUT;
    if (status == RCAL_OK)
        status = search_log(&s, open & log->possible_terms, error);
    if (status == RCAL_OK) {
        *model = s.best->model;
        const double travel = log->rows.usual_travel * (double)log->rows.count;
        model->dispersion = rcal_joint_dispersion(s.best) *
                            fmax(1, travel / (small.rows.usual_travel * (double)small.rows.count));
    }
    rcal_joint_estimate_free(s.best);
    rcal_joint_log_free(&small);
    for (size_t k = 0; k < count; k++)
        free(runs[k].ranges);
    return status;
}

rcal_status rcal_joint_search_run(const rcal_joint_log *log, unsigned open, rcal_range_search *search,
                                  rcal_joint_estimate **found, rcal_error *error) {
    searcher s = {log, .record = search};
    *found = NULL;
    rcal_joint_model model = {0};
    rcal_status status =
        log->rows.count > MOST_SEARCHED ? search_excerpts(log, open, search, &model, error) : RCAL_BAD_INPUT;
    if (status == RCAL_OK) {
        model.range.terms |= model.centred ? 0 : mounting_terms(log);
        rcal_joint_model plain = model;
        plain.range.terms &= ~RCAL_CORRELATION_TERMS;
        status = rcal_joint_estimate_create(log, &plain, NULL, RCAL_JOINT_TRIAL, &s.best, error);
    } else if (status == RCAL_BAD_INPUT && (status = search_log(&s, open, error)) == RCAL_OK) {
        rcal_joint_estimate *searched = s.best;
        model = searched->model;
        model.dispersion = rcal_joint_dispersion(searched);
        if (model.dispersion > 0 &&
            rcal_joint_estimate_create(log, &model, searched, RCAL_JOINT_RIVAL, &s.best, NULL) == RCAL_OK)
            rcal_joint_estimate_free(searched);
        else
            s.best = searched;
    }
    if (status == RCAL_OK)
        status = rcal_joint_estimate_create(log, &model, s.best, RCAL_JOINT_FINAL, found, error);
    /* Tempering leaves more to the lasting errors, which may then be as large as the outliers. */
    if (status == RCAL_OK && model.dispersion > 0 && rcal_joint_has_mild_outliers(*found)) {
        rcal_joint_estimate_free(s.best);
        s.best = *found;
        model.range.terms &= ~(unsigned)RCAL_TERM_OUTLIERS;
        status = rcal_joint_estimate_create(log, &model, s.best, RCAL_JOINT_RIVAL, found, error);
    }
    /* Finer keyframes or a longer memory can lose a mode that the search had. */
    if (s.best && status != RCAL_NO_MEMORY &&
        (status != RCAL_OK || (*found)->moved > fmax(2, s.best->moved))) {
        rcal_joint_estimate_free(*found);
        *found = s.best;
        return RCAL_OK;
    }
    rcal_joint_estimate_free(s.best);
    return status;
}

rcal_status rcal_joint_estimate_named(const rcal_joint_log *log, rcal_range_model model, bool independent,
                                      rcal_joint_estimate **estimate, rcal_error *error) {
    searcher s = {log};
    rcal_joint_model named = {{model.family, model.terms | RCAL_TERM_SCALE}, log->rows.is_spatial};
    rcal_status status = rcal_joint_estimate_create(log, &named, NULL, RCAL_JOINT_FINAL, &s.best, error);
    /* With odometry a climb first shows as errors that last, which may then go again. */
    for (int pass = 0; status == RCAL_OK && pass < (log->odometry ? 2 : 1); pass++) {
        if (!s.best->model.spatial && !(model.terms & RCAL_TERM_RISE))
            status = try_dimensions(&s, error);
        if (status == RCAL_OK && !independent && !(model.terms & RCAL_TERM_CORRELATED) &&
            (pass == 0 || s.best->model.spatial != named.spatial))
            status = try_term(&s, RCAL_TERM_CORRELATED, error);
    }
    const double dispersion = status == RCAL_OK ? rcal_joint_dispersion(s.best) : 0;
    if (status == RCAL_OK && s.changes == 0 && dispersion == 0 && model.terms & RCAL_TERM_SCALE) {
        *estimate = s.best;
        return RCAL_OK;
    }
    if (status == RCAL_OK) {
        named = s.best->model;
        named.dispersion = dispersion;
        named.range.terms &= model.terms | ~(unsigned)RCAL_TERM_SCALE;
        status = rcal_joint_estimate_create(log, &named, s.best, RCAL_JOINT_FINAL, estimate, error);
    }
    rcal_joint_estimate_free(s.best);
    return status;
}
