/* Range models, their priors and their fits. A model is a noise family and a set of optional terms, named
 * like "student+lag+outliers". */
#ifndef RCAL_CALIB_MODELS_H
#define RCAL_CALIB_MODELS_H

#include "diag/binned.h"
#include "diag/diagnosis.h"
#include "diag/loo.h"
#include "model/calibration.h"

RCAL_BEGIN_C

enum {
    RCAL_CORRELATION_TERMS = RCAL_TERM_CORRELATED | RCAL_TERM_TIMED,
    /* Those that tie an error to the ones before it. */
    RCAL_MEMORY_TERMS = RCAL_CORRELATION_TERMS | RCAL_TERM_BLOCKED,
    /* All others need the robot's pose, and not its distance alone. */
    RCAL_GEOMETRY_TERMS = RCAL_ALL_TERMS & ~(RCAL_TERM_SCALE | RCAL_TERM_CURVE | RCAL_TERM_OUTLIERS |
                                             RCAL_TERM_GROWTH | RCAL_MEMORY_TERMS)
};

typedef struct {
    rcal_family_kind family;
    unsigned terms;
    /* 0, or for correlated errors that no term describes, how many rows say as much as one independent row.
     * The log likelihood is then a composite one, divided by this (Ribatet et al. 2012), and a blockage has
     * no length. */
    double inflation;
    /* How many more times the log meets each lasting error, as on every lap of a room. Neither a term nor
     * `inflation` knows of that, so the log likelihood is divided by one more than this. */
    double repeats;
} rcal_range_model;

enum { RCAL_RANGE_BASES = RCAL_FAMILY_COUNT + 1, RCAL_RANGE_NAME_SIZE = 128 };

/* "offset", "scale" and each further family, then the terms that a name may have, then null. */
const char *rcal_range_word(size_t index);

rcal_range_model rcal_range_base(size_t index);
rcal_status rcal_range_model_parse(const char *name, rcal_range_model *model, rcal_error *error);
void rcal_range_model_name(rcal_range_model model, char name[RCAL_RANGE_NAME_SIZE]);

static inline bool rcal_range_model_equal(rcal_range_model a, rcal_range_model b) {
    return a.family == b.family && a.terms == b.terms && a.inflation == b.inflation && a.repeats == b.repeats;
}

/* The user's changes. Zeroed, it gives the defaults. */
typedef struct {
    rcal_prior chosen[RCAL_PARAMETER_COUNT];
} rcal_priors;

/* Applies text such as "kappa=normal(0, 0.05)". */
rcal_status rcal_priors_set(rcal_priors *priors, const char *text, rcal_error *error);

/* The prior of a parameter; "beta[5]" has that of "beta". Null `priors` means the defaults.
 * An unknown name gives RCAL_PRIOR_UNSET. */
rcal_prior rcal_priors_get(const rcal_priors *priors, const char *name);

typedef struct {
    char name[RCAL_RANGE_NAME_SIZE];
    struct rcal_range_estimate *estimate; /* the library's own */
    /* A column for each of the posterior's parameters, in order. Then those derived from them: `sigma` beside
     * a correlated part, and with several runs the means `time_offset` and `beta[ID]`. Then the sampler's
     * statistics. */
    rcal_draws draws;
    rcal_diagnosis diagnosis;
    size_t gradients;
    int reruns;
    /* 1 for exact draws; for those of a stand-in, the share that importance weights would keep. */
    double efficiency;
    double *mean; /* the point at the posterior mean; it starts with the rows of model/parameter.h */
    rcal_loo loo;
    rcal_binned_check ppc; /* of the measurement minus its true value, by that value */
    /* Null unless the track was estimated too. Else for each row, as all the others predict it: its residual,
     * and the variance of that prediction without the row's own noise. */
    double (*left_out)[2];
} rcal_range_fit;

RCAL_END_C

#endif
