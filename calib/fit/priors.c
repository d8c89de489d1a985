#include "calib/fit/priors.h"

#include <ctype.h>
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { REAL, POSITIVE, SHARE } domain;

static const struct {
    const char *name;
    domain support;
    int arguments;
    bool signed_first;
} kinds[] = {
    [RCAL_PRIOR_UNSET] = {"unset", REAL, 0, false},
    [RCAL_PRIOR_NORMAL] = {"normal", REAL, 2, true},
    [RCAL_PRIOR_HALF_NORMAL] = {"half_normal", POSITIVE, 1, false},
    [RCAL_PRIOR_GAMMA] = {"gamma", POSITIVE, 2, false},
    [RCAL_PRIOR_LOGNORMAL] = {"lognormal", POSITIVE, 2, true},
    [RCAL_PRIOR_BETA] = {"beta", SHARE, 2, false},
    [RCAL_PRIOR_CAUCHY] = {"cauchy", REAL, 2, true},
};

static const char *const forms[] = {[REAL] = "normal(MEAN, SD) or cauchy(CENTRE, SCALE)",
                                    [POSITIVE] =
                                        "half_normal(SD), gamma(SHAPE, RATE) or lognormal(MEAN_LOG, SD_LOG)",
                                    [SHARE] = "beta(A, B)"};

/* Reads "kind(a, b)" from text that has no spaces, underscores or capitals. */
static bool parse_prior(const char *text, rcal_prior *prior) {
    static const char *const spellings[] = {"",           "normal(", "halfnormal(", "gamma(",
                                            "lognormal(", "beta(",   "cauchy("};
    rcal_prior_kind kind = RCAL_PRIOR_CAUCHY;
    while (strncmp(text, spellings[kind], strlen(spellings[kind])) != 0)
        kind--;
    const char *at = text + strlen(spellings[kind]);
    double numbers[2] = {0, 0};
    for (int k = 0; k < kinds[kind].arguments && k < 2; k++) {
        char *end;
        numbers[k] = strtod(at, &end);
        const bool in_domain = numbers[k] > 0 || (k == 0 && kinds[kind].signed_first);
        if (end == at || *end != (k + 1 < kinds[kind].arguments ? ',' : ')') || !isfinite(numbers[k]) ||
            !in_domain)
            return false;
        at = end + 1;
    }
    *prior = (rcal_prior){kind, numbers[0], numbers[1]};
    return kind != RCAL_PRIOR_UNSET && *at == '\0';
}

rcal_status rcal_priors_set(rcal_priors *priors, const char *text, rcal_error *error) {
    const size_t length = strcspn(text, " =~");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    const rcal_parameter_id index = rcal_parameter_find(name);
    if (index == RCAL_PARAMETER_COUNT || strchr(name, '['))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "prior '%s': no parameter is named '%.*s'", text, (int)length,
                         text);
    char plain[128] = {0};
    size_t used = 0;
    for (const char *at = text + length + strspn(text + length, " =~"); *at && used + 1 < sizeof plain; at++)
        if (*at != ' ' && *at != '_')
            plain[used++] = (char)tolower((unsigned char)*at);
    const domain support = kinds[rcal_parameter_at(index)->prior.kind].support;
    rcal_prior prior;
    if (!parse_prior(plain, &prior) || kinds[prior.kind].support != support)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "prior '%s': %s takes %s, with positive scales and shapes",
                         text, name, forms[support]);
    priors->chosen[index] = prior;
    return RCAL_OK;
}

rcal_prior rcal_priors_at(const rcal_priors *priors, rcal_parameter_id id, bool scaled) {
    if (rcal_priors_changed(priors, id))
        return priors->chosen[id];
    if (!scaled && id == RCAL_BETA)
        return (rcal_prior){RCAL_PRIOR_NORMAL, 0, 5};
    return !scaled && id == RCAL_SIGMA ? (rcal_prior){RCAL_PRIOR_HALF_NORMAL, 2, 0}
                                       : rcal_parameter_at(id)->prior;
}

rcal_prior rcal_priors_get(const rcal_priors *priors, const char *name) {
    const rcal_parameter_id id = rcal_parameter_find(name);
    return id < RCAL_PARAMETER_COUNT ? rcal_priors_at(priors, id, true)
                                     : (rcal_prior){RCAL_PRIOR_UNSET, 0, 0};
}

void rcal_prior_describe(const rcal_prior *prior, char *text, size_t size) {
    if (kinds[prior->kind].arguments == 1)
        snprintf(text, size, "%s(%g)", kinds[prior->kind].name, prior->a);
    else
        snprintf(text, size, "%s(%g, %g)", kinds[prior->kind].name, prior->a, prior->b);
}

double rcal_prior_pdf(const rcal_prior *prior, double value) {
    switch (prior->kind) {
    case RCAL_PRIOR_NORMAL:
        return gsl_ran_gaussian_pdf(value - prior->a, prior->b);
    case RCAL_PRIOR_HALF_NORMAL:
        return value < 0 ? 0 : 2 * gsl_ran_gaussian_pdf(value, prior->a);
    case RCAL_PRIOR_GAMMA:
        return gsl_ran_gamma_pdf(value, prior->a, 1 / prior->b);
    case RCAL_PRIOR_LOGNORMAL:
        return gsl_ran_lognormal_pdf(value, prior->a, prior->b);
    case RCAL_PRIOR_BETA:
        return gsl_ran_beta_pdf(value, prior->a, prior->b);
    case RCAL_PRIOR_CAUCHY:
        return gsl_ran_cauchy_pdf(value - prior->a, prior->b);
    default:
        return NAN;
    }
}

double rcal_prior_log_constant(const rcal_prior *prior) {
    const double a = prior->a, b = prior->b;
    double unused, usual = a;
    if (prior->kind == RCAL_PRIOR_GAMMA || prior->kind == RCAL_PRIOR_BETA)
        usual = prior->kind == RCAL_PRIOR_GAMMA ? a / b : a / (a + b);
    else if (prior->kind == RCAL_PRIOR_LOGNORMAL)
        usual = exp(a);
    return log(rcal_prior_pdf(prior, usual)) - rcal_prior_log_density(prior, usual, &unused);
}

double rcal_prior_draw(const rcal_prior *prior, rcal_random *random) {
    switch (prior->kind) {
    case RCAL_PRIOR_NORMAL:
        return prior->a + prior->b * rcal_random_normal(random);
    case RCAL_PRIOR_HALF_NORMAL:
        return fabs(prior->a * rcal_random_normal(random));
    case RCAL_PRIOR_GAMMA:
        return rcal_random_gamma(random, prior->a) / prior->b;
    case RCAL_PRIOR_LOGNORMAL:
        return exp(prior->a + prior->b * rcal_random_normal(random));
    case RCAL_PRIOR_BETA: {
        const double first = rcal_random_gamma(random, prior->a);
        return first / (first + rcal_random_gamma(random, prior->b));
    }
    case RCAL_PRIOR_CAUCHY:
        return prior->a + prior->b * tan(RCAL_PI * (rcal_random_uniform(random) - 0.5));
    default:
        return NAN;
    }
}

rcal_constrained rcal_prior_constrain(const rcal_prior *prior, double free_value) {
    if (kinds[prior->kind].support == REAL)
        return (rcal_constrained){free_value, 1, 0, 0};
    const double odds = exp(free_value);
    if (kinds[prior->kind].support == POSITIVE)
        return (rcal_constrained){odds, odds, free_value, 1};
    const double rest = 1 / (1 + odds), share = 1 / (1 + 1 / odds);
    return (rcal_constrained){share, share * rest, free_value + 2 * log(rest), rest - share};
}

double rcal_prior_unconstrain(const rcal_prior *prior, double value) {
    if (kinds[prior->kind].support == REAL)
        return value;
    return kinds[prior->kind].support == POSITIVE ? log(value) : log(value / (1 - value));
}
