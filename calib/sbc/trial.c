#include "calib/sbc/trial.h"
#include "diag/diagnosis.h"

#include <math.h>
#include <string.h>

rcal_status rcal_trial_diagnose(const rcal_draws *draws, size_t parameters, rcal_trial_outcome *outcome,
                                rcal_error *error) {
    rcal_summary summaries[RCAL_SBC_MAX_QUANTITIES] = {0};
    for (size_t i = 0; i < parameters; i++)
        summaries[i].column = i;
    RCAL_TRY(rcal_summarise(draws, RCAL_TAIL_PROBABILITY, summaries, parameters, error));
    outcome->least_ess = INFINITY;
    for (size_t i = 0; i < parameters; i++)
        outcome->least_ess = fmin(outcome->least_ess, fmin(summaries[i].ess_bulk, summaries[i].ess_tail));
    const double *divergent = rcal_draws_find(draws, "divergent__");
    outcome->divergences = 0;
    for (size_t row = 0; row < draws->chains * draws->length; row++)
        outcome->divergences += divergent[row] != 0;
    return RCAL_OK;
}

bool rcal_trial_take_word(char *name, const char *word) {
    char *at = strstr(name, word);
    if (at)
        memmove(at, at + strlen(word), strlen(at + strlen(word)) + 1);
    return at != NULL;
}
