/* Tunes the step size by dual averaging (Hoffman and Gelman 2014, algorithms 4 and 5). */
#pragma once

#include "sampler/nuts.h"

typedef struct {
    double next;    /* to use while tuning */
    double settled; /* to use afterwards */
    double target, centre, shortfall, log_settled, count;
} rcal_step_size;

/* Starts afresh, from the guess doubled or halved until one step is accepted about half the time. */
rcal_step_size rcal_step_size_begin(rcal_nuts *nuts, double guess, double target_acceptance);

void rcal_step_size_learn(rcal_step_size *step, double acceptance);
