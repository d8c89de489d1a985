#include "diag/draws_loo.h"

#include "model/numeric/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    const double *values;
} element;

typedef struct {
    const rcal_draws_loo_options *options;
    size_t draws;
    element *log_likelihood, *replicates;
} stored_likelihood;

rcal_draws_loo_options rcal_draws_loo_defaults(void) {
    return (rcal_draws_loo_options){
        .log_likelihood = "log_lik", .r_eff = 1, .replicates = "y_rep", .seed = 1};
}

bool rcal_is_element_of(const char *name, const char *vector) {
    const size_t length = strlen(vector);
    return strncmp(name, vector, length) == 0 && (name[length] == '.' || name[length] == '[');
}

static int compare_elements(const void *one, const void *other) {
    return strverscmp(((const element *)one)->name, ((const element *)other)->name);
}

static size_t find_elements(const rcal_draws *draws, const char *vector, element *elements) {
    size_t count = 0;
    for (size_t column = 0; column < draws->columns; column++)
        if (rcal_is_element_of(draws->names[column], vector))
            elements[count++] = (element){draws->names[column], rcal_draws_column(draws, column)};
    qsort(elements, count, sizeof *elements, compare_elements);
    return count;
}

static void mark_below(const stored_likelihood *stored, size_t observation, double *below) {
    rcal_random random = rcal_random_seed(stored->options->seed, observation);
    const double tie = rcal_random_uniform(&random), observed = stored->options->observed[observation];
    const double *replicates = stored->replicates[observation].values;
    for (size_t draw = 0; draw < stored->draws; draw++)
        below[draw] = replicates[draw] == observed ? tie : replicates[draw] < observed;
}

static void fill(const void *context, size_t first, size_t count, double *log_likelihood, double *below) {
    const stored_likelihood *stored = context;
    for (size_t i = 0; i < count; i++) {
        memcpy(log_likelihood + i * stored->draws, stored->log_likelihood[first + i].values,
               stored->draws * sizeof *log_likelihood);
        if (below)
            mark_below(stored, first + i, below + i * stored->draws);
    }
}

static rcal_status check_finite(const element *elements, size_t count, const rcal_draws *draws,
                                rcal_error *error) {
    for (size_t i = 0; i < count; i++)
        for (size_t draw = 0; draw < draws->chains * draws->length; draw++)
            if (!isfinite(elements[i].values[draw]))
                return RCAL_FAIL(error, RCAL_BAD_INPUT,
                                 "%s is %g in draw %zu of chain %zu, so LOO is undefined", elements[i].name,
                                 elements[i].values[draw], draw % draws->length + 1,
                                 draw / draws->length + 1);
    return RCAL_OK;
}

static rcal_status find_replicates(const rcal_draws *draws, const stored_likelihood *stored, size_t wanted,
                                   rcal_error *error) {
    const rcal_draws_loo_options *options = stored->options;
    const size_t count = find_elements(draws, options->replicates, stored->replicates);
    if (count != wanted || options->observed_count != wanted)
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "LOO-PIT needs as many observed values (%zu) and %s columns (%zu) as %s columns (%zu)",
            options->observed_count, options->replicates, count, options->log_likelihood, wanted);
    return check_finite(stored->replicates, count, draws, error);
}

static rcal_status evaluate(const rcal_draws *draws, const stored_likelihood *stored, rcal_loo *loo,
                            rcal_error *error) {
    const char *name = stored->options->log_likelihood;
    const size_t count = find_elements(draws, name, stored->log_likelihood);
    if (count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "no columns named %s.1, %s.2 and so on", name, name);
    rcal_loo_options options = rcal_loo_defaults();
    options.r_eff = stored->options->r_eff;
    options.pit = stored->options->observed != NULL;
    rcal_status status = check_finite(stored->log_likelihood, count, draws, error);
    if (status == RCAL_OK && options.pit)
        status = find_replicates(draws, stored, count, error);
    const rcal_pointwise_likelihood likelihood = {count, draws->chains, draws->length, fill, stored};
    return status == RCAL_OK ? rcal_loo_compute(&likelihood, &options, loo, error) : status;
}

rcal_status rcal_draws_loo(const rcal_draws *draws, const rcal_draws_loo_options *options, rcal_loo *loo,
                           rcal_error *error) {
    *loo = (rcal_loo){0};
    element *elements = calloc(2 * draws->columns + 1, sizeof *elements);
    if (!elements)
        return RCAL_OUT_OF_MEMORY(error);
    const stored_likelihood stored = {options, draws->chains * draws->length, elements,
                                      elements + draws->columns};
    const rcal_status status = evaluate(draws, &stored, loo, error);
    free(elements);
    return status;
}
