#include "sampler/step_size.h"

#include <math.h>

static const double SHRINKAGE = 0.05, DELAY = 10;
enum { MAX_DOUBLINGS = 100 };

rcal_step_size rcal_step_size_begin(rcal_nuts *nuts, double guess, double target_acceptance) {
    const bool grow = rcal_nuts_probe(nuts, guess) > 0.5;
    for (int i = 0; i < MAX_DOUBLINGS; i++) {
        const double other = grow ? 2 * guess : 0.5 * guess;
        const bool accepted = rcal_nuts_probe(nuts, other) > 0.5;
        if (grow && !accepted)
            break;
        guess = other;
        if (!grow && accepted)
            break;
    }
    /* The paper centres on ten times the guess. Under a fitted metric the guess is already near. */
    return (rcal_step_size){
        .next = guess, .settled = guess, .target = target_acceptance, .centre = log(guess)};
}

void rcal_step_size_learn(rcal_step_size *step, double acceptance) {
    step->count++;
    step->shortfall += (step->target - acceptance - step->shortfall) / (step->count + DELAY);
    const double root = sqrt(step->count), log_next = step->centre - root / SHRINKAGE * step->shortfall;
    step->log_settled += (log_next - step->log_settled) / (root * sqrt(root));
    step->next = rcal_exp(log_next);
    step->settled = rcal_exp(step->log_settled);
}
