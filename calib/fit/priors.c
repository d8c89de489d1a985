#include "calib/fit/priors.h"

#include <ctype.h>
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    rcal_prior usual, unscaled;
} defaults[] = {
    {"kappa", .usual = {RCAL_PRIOR_NORMAL, 0, 0.1}},
    {"beta", .usual = {RCAL_PRIOR_NORMAL, 0, 1}, .unscaled = {RCAL_PRIOR_NORMAL, 0, 5}},
    {"sigma", .usual = {RCAL_PRIOR_HALF_NORMAL, 1, 0}, .unscaled = {RCAL_PRIOR_HALF_NORMAL, 2, 0}},
    {"pi_nlos", .usual = {RCAL_PRIOR_BETA, 1, 9}},
    {"tau", .usual = {RCAL_PRIOR_GAMMA, 2, 1}},
    {"nu", .usual = {RCAL_PRIOR_GAMMA, 2, 0.1}},
    {"pi_outlier", .usual = {RCAL_PRIOR_BETA, 1, 19}},
    {"outlier_scale", .usual = {RCAL_PRIOR_LOGNORMAL, 1, 1.5}},
    {"noise_growth", .usual = {RCAL_PRIOR_HALF_NORMAL, 0.5, 0}},
    {"curve", .usual = {RCAL_PRIOR_NORMAL, 0, 0.5}},
    {"time_offset", .usual = {RCAL_PRIOR_NORMAL, 0, 1}},
    {"lever_x", .usual = {RCAL_PRIOR_NORMAL, 0, 0.5}},
    {"lever_y", .usual = {RCAL_PRIOR_NORMAL, 0, 0.5}},
    {"tag_rise", .usual = {RCAL_PRIOR_NORMAL, 0, 1}},
    {"height", .usual = {RCAL_PRIOR_HALF_NORMAL, 3, 0}},
    {"s", .usual = {RCAL_PRIOR_NORMAL, 1, 0.05}},
    {"alpha", .usual = {RCAL_PRIOR_NORMAL, 0, 0.1}},
    {"sig0", .usual = {RCAL_PRIOR_HALF_NORMAL, 0.1, 0}},
    {"sig1", .usual = {RCAL_PRIOR_HALF_NORMAL, 0.1, 0}},
};
_Static_assert(RCAL_COUNT(defaults) == RCAL_PRIOR_NAMES, "one default for each name");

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
};

static const char *const forms[] = {[REAL] = "normal(MEAN, SD)",
                                    [POSITIVE] =
                                        "half_normal(SD), gamma(SHAPE, RATE) or lognormal(MEAN_LOG, SD_LOG)",
                                    [SHARE] = "beta(A, B)"};

const char *rcal_prior_name(size_t index) {
    return defaults[index].name;
}

static int find_name(const char *name, size_t length) {
    for (int k = 0; k < RCAL_PRIOR_NAMES; k++)
        if (strlen(defaults[k].name) == length && strncmp(defaults[k].name, name, length) == 0)
            return k;
    return -1;
}

/* Reads "kind(a, b)" from text that has no spaces, underscores or capitals. */
static bool parse_prior(const char *text, rcal_prior *prior) {
    static const char *const spellings[] = {"", "normal(", "halfnormal(", "gamma(", "lognormal(", "beta("};
    rcal_prior_kind kind = RCAL_PRIOR_BETA;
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
    const int index = find_name(text, length);
    if (index < 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "prior '%s': no parameter is named '%.*s'", text, (int)length,
                         text);
    char plain[128] = {0};
    size_t used = 0;
    for (const char *at = text + length + strspn(text + length, " =~"); *at && used + 1 < sizeof plain; at++)
        if (*at != ' ' && *at != '_')
            plain[used++] = (char)tolower((unsigned char)*at);
    const domain support = kinds[defaults[index].usual.kind].support;
    rcal_prior prior;
    if (!parse_prior(plain, &prior) || kinds[prior.kind].support != support)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "prior '%s': %s takes %s, with positive scales and shapes",
                         text, defaults[index].name, forms[support]);
    priors->chosen[index] = prior;
    return RCAL_OK;
}

bool rcal_priors_changed(const rcal_priors *priors, const char *name) {
    const int index = find_name(name, strcspn(name, "["));
    return priors && index >= 0 && priors->chosen[index].kind != RCAL_PRIOR_UNSET;
}

static rcal_prior look_up(const rcal_priors *priors, const char *name, bool unscaled) {
    const int index = find_name(name, strcspn(name, "["));
    if (index < 0)
        return (rcal_prior){RCAL_PRIOR_UNSET, 0, 0};
    if (rcal_priors_changed(priors, name))
        return priors->chosen[index];
    return unscaled && defaults[index].unscaled.kind ? defaults[index].unscaled : defaults[index].usual;
}

rcal_prior rcal_priors_get(const rcal_priors *priors, const char *name) {
    return look_up(priors, name, false);
}

rcal_prior rcal_priors_get_unscaled(const rcal_priors *priors, const char *name) {
    return look_up(priors, name, true);
}

void rcal_prior_describe(const rcal_prior *prior, char *text, size_t size) {
    if (kinds[prior->kind].arguments == 1)
        snprintf(text, size, "%s(%g)", kinds[prior->kind].name, prior->a);
    else
        snprintf(text, size, "%s(%g, %g)", kinds[prior->kind].name, prior->a, prior->b);
}

double rcal_prior_log_density(const rcal_prior *prior, double value, double *derivative) {
    const double a = prior->a, b = prior->b;
    switch (prior->kind) {
    case RCAL_PRIOR_NORMAL:
        *derivative = (a - value) / (b * b);
        return 0.5 * (value - a) * *derivative;
    case RCAL_PRIOR_HALF_NORMAL:
        *derivative = -value / (a * a);
        return 0.5 * value * *derivative;
    case RCAL_PRIOR_GAMMA:
        *derivative = (a - 1) / value - b;
        return (a - 1) * log(value) - b * value;
    case RCAL_PRIOR_LOGNORMAL: {
        const double z = (log(value) - a) / b;
        *derivative = -(1 + z / b) / value;
        return -log(value) - 0.5 * z * z;
    }
    case RCAL_PRIOR_BETA:
        *derivative = (a - 1) / value - (b - 1) / (1 - value);
        return (a - 1) * log(value) + (b - 1) * log1p(-value);
    default:
        *derivative = 0;
        return 0;
    }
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
    default:
        return NAN;
    }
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
