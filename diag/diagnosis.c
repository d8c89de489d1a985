#include "diag/diagnosis.h"

#include "diag/streamed.h"
#include "model/numeric/scratch.h"
#include "model/numeric/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

rcal_diagnosis_options rcal_diagnosis_defaults(void) {
    return (rcal_diagnosis_options){.tail_probability = RCAL_TAIL_PROBABILITY, .tree_depth_limit = 10};
}

bool rcal_is_sampler_statistic(const char *name) {
    const size_t length = strlen(name);
    return length > 2 && strcmp(name + length - 2, "__") == 0;
}

double rcal_e_bfmi(const double *energy, size_t length) {
    double mean = 0, steps = 0, spread = 0;
    for (size_t i = 0; i < length; i++)
        mean += (energy[i] - energy[0]) / (double)length;
    for (size_t i = 0; i < length; i++) {
        const double deviation = (energy[i] - energy[0]) - mean, step = i ? energy[i] - energy[i - 1] : 0;
        spread += deviation * deviation;
        steps += step * step;
    }
    return spread > 0 ? steps / spread : NAN;
}

/* A count from a file may be anything, and converting a wild double to an integer is undefined. */
static int as_count(double value) {
    return value >= 0 && value <= 1e9 ? (int)value : 0;
}

static void count_transitions(const rcal_draws *draws, int depth_limit, rcal_sampler_health *health) {
    const double *divergent = rcal_draws_find(draws, "divergent__");
    const double *depths = rcal_draws_find(draws, "treedepth__");
    health->has_divergences = divergent != NULL;
    health->has_tree_depth = depths != NULL;
    for (size_t i = 0; i < draws->chains * draws->length; i++) {
        const int depth = depths ? as_count(depths[i]) : 0;
        health->divergences += divergent && divergent[i] != 0;
        health->at_depth_limit += depths && depth >= depth_limit;
        health->deepest_tree = depth > health->deepest_tree ? depth : health->deepest_tree;
    }
}

static rcal_status measure_energies(const rcal_draws *draws, rcal_sampler_health *health, rcal_error *error) {
    const double *energy = rcal_draws_find(draws, "energy__");
    health->min_e_bfmi = NAN;
    if (!energy)
        return RCAL_OK;
    health->e_bfmi = malloc(draws->chains * sizeof *health->e_bfmi);
    if (!health->e_bfmi)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t chain = 0; chain < draws->chains; chain++) {
        health->e_bfmi[chain] = rcal_e_bfmi(energy + chain * draws->length, draws->length);
        health->min_e_bfmi = fmin(health->min_e_bfmi, health->e_bfmi[chain]);
    }
    return RCAL_OK;
}

/* The parameters that the verdict names. Each is null when there is none. */
typedef struct {
    const rcal_summary *by_r_hat, *by_bulk, *by_tail;
    const rcal_summary *not_finite, *identical, *unmeasured;
    size_t constants;
} culprits;

static culprits find_culprits(rcal_diagnosis *diagnosis) {
    culprits worst = {0};
    diagnosis->max_r_hat = diagnosis->min_ess_bulk = diagnosis->min_ess_tail = NAN;
    for (size_t i = diagnosis->count; i-- > 0;) {
        const rcal_summary *parameter = &diagnosis->parameters[i];
        diagnosis->max_r_hat = fmax(diagnosis->max_r_hat, parameter->r_hat);
        diagnosis->min_ess_bulk = fmin(diagnosis->min_ess_bulk, parameter->ess_bulk);
        diagnosis->min_ess_tail = fmin(diagnosis->min_ess_tail, parameter->ess_tail);
        if (parameter->r_hat == diagnosis->max_r_hat)
            worst.by_r_hat = parameter;
        if (parameter->ess_bulk == diagnosis->min_ess_bulk)
            worst.by_bulk = parameter;
        if (parameter->ess_tail == diagnosis->min_ess_tail)
            worst.by_tail = parameter;
        if (parameter->identical_chains)
            worst.identical = parameter;
        if (parameter->not_finite)
            worst.not_finite = parameter;
        else if (parameter->constant)
            worst.constants++;
        else if (isnan(parameter->ess_bulk))
            worst.unmeasured = parameter;
    }
    return worst;
}

static void list_faults(const rcal_diagnosis *diagnosis, const culprits *worst, char *faults) {
    const double ess_limit = RCAL_ESS_PER_CHAIN * (double)diagnosis->chains;
    const size_t divergences = diagnosis->health.divergences;
    if (worst->constants == diagnosis->count)
        rcal_append(faults, "; ", "no parameter varies");
    if (divergences > 0)
        rcal_append(faults, "; ", "%zu of %zu transitions diverged", divergences,
                    diagnosis->chains * diagnosis->length);
    if (worst->identical)
        rcal_append(faults, "; ",
                    "chains of %s are identical, which r_hat cannot see (a repeated seed or file?)",
                    worst->identical->name);
    if (worst->not_finite)
        rcal_append(faults, "; ", "%s has draws that are not finite", worst->not_finite->name);
    if (worst->unmeasured)
        rcal_append(faults, "; ", "the chains are too short to measure the ESS of %s",
                    worst->unmeasured->name);
    if (worst->by_r_hat && worst->by_r_hat->r_hat > RCAL_R_HAT_LIMIT)
        rcal_append(faults, "; ", "r_hat of %s is %.3f (limit %g)", worst->by_r_hat->name,
                    worst->by_r_hat->r_hat, RCAL_R_HAT_LIMIT);
    if (worst->by_bulk && worst->by_bulk->ess_bulk < ess_limit)
        rcal_append(faults, "; ", "bulk ESS of %s is %.0f (%.0f needed)", worst->by_bulk->name,
                    floor(worst->by_bulk->ess_bulk), ess_limit);
    if (worst->by_tail && worst->by_tail->ess_tail < ess_limit)
        rcal_append(faults, "; ", "tail ESS of %s is %.0f (%.0f needed)", worst->by_tail->name,
                    floor(worst->by_tail->ess_tail), ess_limit);
}

static void add_cautions(rcal_diagnosis *diagnosis, const culprits *worst, int depth_limit) {
    const rcal_sampler_health *health = &diagnosis->health;
    char *verdict = diagnosis->verdict;
    if (health->min_e_bfmi < RCAL_E_BFMI_LIMIT)
        rcal_append(verdict, " ", "E-BFMI falls to %.2f (limit %g), so the tails may be poorly explored.",
                    health->min_e_bfmi, RCAL_E_BFMI_LIMIT);
    if (health->at_depth_limit > 0)
        rcal_append(verdict, " ", "The tree depth limit of %d was reached by %zu of the transitions.",
                    depth_limit, health->at_depth_limit);
    if (diagnosis->chains == 1)
        rcal_append(verdict, " ", "With one chain, r_hat only compares its halves.");
    if (worst->constants > 0 && worst->constants < diagnosis->count)
        rcal_append(verdict, " ", "Constant columns (%zu) are not judged.", worst->constants);
}

static void judge(rcal_diagnosis *diagnosis, const rcal_diagnosis_options *options) {
    const culprits worst = find_culprits(diagnosis);
    if (options->approximation) {
        rcal_append(
            diagnosis->verdict, "",
            "Not judged: these are %s draws, not Markov chains, so r_hat and ESS cannot tell whether they "
            "follow the posterior.",
            options->approximation);
        return;
    }
    char faults[RCAL_MESSAGE_SIZE] = "";
    list_faults(diagnosis, &worst, faults);
    diagnosis->converged = faults[0] == '\0';
    if (diagnosis->converged)
        rcal_append(diagnosis->verdict, "", "Converged: r_hat is at most %.3f and ESS at least %.0f%s.",
                    diagnosis->max_r_hat, floor(fmin(diagnosis->min_ess_bulk, diagnosis->min_ess_tail)),
                    diagnosis->health.has_divergences ? ", with no divergences" : "");
    else
        rcal_append(diagnosis->verdict, "", "Not converged: %s.", faults);
    add_cautions(diagnosis, &worst, options->tree_depth_limit);
}

static rcal_status examine_sampler(const rcal_draws_source *source, int depth_limit,
                                   rcal_sampler_health *health, rcal_error *error) {
    static const char *const names[] = {"divergent__", "treedepth__", "energy__"};
    size_t columns[RCAL_COUNT(names)], count = 0;
    for (size_t i = 0; i < RCAL_COUNT(names); i++) {
        columns[count] = rcal_draws_source_find(source, names[i]);
        count += columns[count] < source->columns;
    }
    RCAL_AUTO(rcal_draws) statistics = {0};
    RCAL_TRY(rcal_draws_take(source, columns, count, &statistics, error));
    count_transitions(&statistics, depth_limit, health);
    return measure_energies(&statistics, health, error);
}

/* Fills the summaries of the listed columns, a batch at a time. */
static rcal_status summarise_batches(const rcal_draws_source *source, const size_t *columns, size_t count,
                                     double tail_probability, rcal_summary *summaries, rcal_error *error) {
    enum { BATCH_VALUES = 1 << 19 };
    const size_t most = BATCH_VALUES / (source->chains * source->length + 1) + 2;
    for (size_t first = 0; first < count; first += most) {
        const size_t size = count - first < most ? count - first : most;
        RCAL_AUTO(rcal_draws) batch = {0};
        for (size_t i = 0; i < size; i++)
            summaries[first + i].column = i;
        RCAL_TRY(rcal_draws_take(source, columns + first, size, &batch, error));
        RCAL_TRY(rcal_summarise(&batch, tail_probability, summaries + first, size, error));
        for (size_t i = first; i < first + size; i++)
            summaries[i].column = columns[i];
    }
    return RCAL_OK;
}

rcal_status rcal_diagnose_source(const rcal_draws_source *source, const rcal_diagnosis_options *options,
                                 rcal_diagnosis *diagnosis, rcal_error *error) {
    const rcal_diagnosis_options chosen = options ? *options : rcal_diagnosis_defaults();
    *diagnosis = (rcal_diagnosis){.chains = source->chains, .length = source->length};
    if (source->chains * source->length == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "there are no draws to summarise");
    RCAL_SCRATCH(size_t, columns, source->columns, error);
    if (!(diagnosis->parameters = rcal_allocate(source->columns, sizeof *diagnosis->parameters)))
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t column = 0; column < source->columns; column++)
        if (!rcal_is_sampler_statistic(source->names[column]))
            columns[diagnosis->count++] = column;
    rcal_status status = summarise_batches(source, columns, diagnosis->count, chosen.tail_probability,
                                           diagnosis->parameters, error);
    if (status == RCAL_OK)
        status = examine_sampler(source, chosen.tree_depth_limit, &diagnosis->health, error);
    if (status == RCAL_OK)
        judge(diagnosis, &chosen);
    else
        rcal_diagnosis_free(diagnosis);
    return status;
}

rcal_status rcal_diagnose(const rcal_draws *draws, const rcal_diagnosis_options *options,
                          rcal_diagnosis *diagnosis, rcal_error *error) {
    const rcal_draws_source source = rcal_draws_as_source(draws);
    return rcal_diagnose_source(&source, options, diagnosis, error);
}

void rcal_diagnosis_free(rcal_diagnosis *diagnosis) {
    if (!diagnosis)
        return;
    free(diagnosis->parameters);
    free(diagnosis->health.e_bfmi);
    *diagnosis = (rcal_diagnosis){0};
}

const rcal_summary *rcal_diagnosis_find(const rcal_diagnosis *diagnosis, const char *name) {
    for (size_t i = 0; i < diagnosis->count; i++)
        if (strcmp(diagnosis->parameters[i].name, name) == 0)
            return &diagnosis->parameters[i];
    return NULL;
}
