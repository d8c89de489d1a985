#include "diag/draws_loo.h"

#include "model/numeric/random.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const rcal_draws_loo_options *options;
    const rcal_draws_source *source;
    size_t *log_likelihood, *replicates; /* columns, in the order of the observations */
} stored_likelihood;

rcal_draws_loo_options rcal_draws_loo_defaults(void) {
    return (rcal_draws_loo_options){
        .log_likelihood = "log_lik", .r_eff = 1, .replicates = "y_rep", .seed = 1};
}

bool rcal_is_element_of(const char *name, const char *vector) {
    const size_t length = strlen(vector);
    return strncmp(name, vector, length) == 0 && (name[length] == '.' || name[length] == '[');
}

static int compare_elements(const void *one, const void *other, void *source) {
    char(*names)[RCAL_NAME_SIZE] = ((const rcal_draws_source *)source)->names;
    return strverscmp(names[*(const size_t *)one], names[*(const size_t *)other]);
}

static size_t find_elements(const rcal_draws_source *source, const char *vector, size_t *columns) {
    size_t count = 0;
    for (size_t column = 0; column < source->columns; column++)
        if (rcal_is_element_of(source->names[column], vector))
            columns[count++] = column;
    qsort_r(columns, count, sizeof *columns, compare_elements, (void *)source);
    return count;
}

/* Turns replicates into whether each lies below the observation. False when one is not finite. */
static bool mark_below(const stored_likelihood *stored, size_t observation, size_t draws, double *values) {
    rcal_random random = rcal_random_seed(stored->options->seed, observation);
    const double tie = rcal_random_uniform(&random), observed = stored->options->observed[observation];
    bool finite = true;
    for (size_t draw = 0; draw < draws; draw++) {
        finite &= isfinite(values[draw]) != 0;
        values[draw] = values[draw] == observed ? tie : values[draw] < observed;
    }
    return finite;
}

/* It cannot fail but through a NaN, whose cause `explain` then finds. */
static void fill(const void *context, size_t first, size_t count, double *log_likelihood, double *below) {
    const stored_likelihood *stored = context;
    const rcal_draws_source *source = stored->source;
    const size_t draws = source->chains * source->length;
    bool sound =
        source->load(source->context, stored->log_likelihood + first, count, log_likelihood, NULL) ==
            RCAL_OK &&
        (!below || source->load(source->context, stored->replicates + first, count, below, NULL) == RCAL_OK);
    for (size_t i = 0; below && i < count; i++)
        sound = sound && mark_below(stored, first + i, draws, below + i * draws);
    if (!sound)
        log_likelihood[0] = NAN;
}

/* Fails at the first value of these columns that is not finite. */
static rcal_status explain(const rcal_draws_source *source, const size_t *columns, size_t count,
                           rcal_error *error) {
    for (size_t i = 0; i < count; i++) {
        RCAL_AUTO(rcal_draws) one = {0};
        RCAL_TRY(rcal_draws_take(source, columns + i, 1, &one, error));
        for (size_t draw = 0; draw < one.chains * one.length; draw++)
            if (!isfinite(one.values[draw]))
                return RCAL_FAIL(error, RCAL_BAD_INPUT,
                                 "%s is %g in draw %zu of chain %zu, so LOO is undefined", one.names[0],
                                 one.values[draw], draw % one.length + 1, draw / one.length + 1);
    }
    return RCAL_OK;
}

static rcal_status evaluate(const stored_likelihood *stored, rcal_loo *loo, rcal_error *error) {
    const rcal_draws_loo_options *given = stored->options;
    const rcal_draws_source *source = stored->source;
    const char *name = given->log_likelihood;
    const size_t count = find_elements(source, name, stored->log_likelihood);
    const size_t replicates =
        given->observed ? find_elements(source, given->replicates, stored->replicates) : 0;
    if (count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "no columns named %s.1, %s.2 and so on", name, name);
    if (given->observed && (replicates != count || given->observed_count != count))
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "LOO-PIT needs as many observed values (%zu) and %s columns (%zu) as %s columns (%zu)",
            given->observed_count, given->replicates, replicates, name, count);
    rcal_loo_options options = rcal_loo_defaults();
    options.r_eff = given->r_eff;
    options.pit = given->observed != NULL;
    const rcal_pointwise_likelihood likelihood = {count, source->chains, source->length, fill, stored};
    const rcal_status status = rcal_loo_compute(&likelihood, &options, loo, error);
    if (status == RCAL_BAD_INPUT && explain(source, stored->log_likelihood, count, error) == RCAL_OK)
        explain(source, stored->replicates, replicates, error);
    return status;
}

rcal_status rcal_draws_loo(const rcal_draws_source *source, const rcal_draws_loo_options *options,
                           rcal_loo *loo, rcal_error *error) {
    *loo = (rcal_loo){0};
    RCAL_SCRATCH(size_t, columns, 2 * source->columns + 1, error);
    const stored_likelihood stored = {options, source, columns, columns + source->columns};
    return evaluate(&stored, loo, error);
}
