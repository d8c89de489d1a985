#include "calib/sbc/sbc.h"
#include "tests/support/support.h"

#include <stdlib.h>

/* The check must be able to fail: here the fit shrinks the first parameter more than the simulation did. */
static void assert_wrong_prior_is_caught(const char *model, const char *prior) {
    rcal_sbc_plan plan = {.replicates = 60, .observations = 16, .seed = test_seed(1)};
    snprintf(plan.models, sizeof plan.models, "%s", model);
    rcal_priors priors = {0};
    rcal_sbc study;
    rcal_sbc_verdict *verdict = NULL;
    rcal_error error;
    assert_ok(rcal_priors_set(&priors, prior, &error), error);
    assert_ok(rcal_sbc_create(&plan, &study, &error), error);
    assert_ok(rcal_sbc_run(&study, &(rcal_sbc_options){.shards = 1, .wrong_priors = &priors}, &error), error);
    assert_ok(rcal_sbc_judge(&study, &verdict, &error), error);
    cr_assert_not(verdict->uniform);
    cr_assert_lt(verdict->quantities[0][0].p_value, verdict->threshold);
    free(verdict);
    rcal_sbc_free(&study);
}

Test(sbc, a_wrong_range_prior_is_caught) {
    assert_wrong_prior_is_caught("scale", "kappa=normal(0, 0.02)");
}

Test(sbc, a_wrong_odometry_prior_is_caught) {
    assert_wrong_prior_is_caught("odometry", "s=normal(1, 0.01)");
}

Test(sbc, a_wrong_prior_is_caught_without_a_truth) {
    assert_wrong_prior_is_caught("scale+no-truth", "kappa=normal(0, 0.005)");
}
