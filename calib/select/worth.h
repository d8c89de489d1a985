/* Whether a richer model earns its place beside a plainer one. */
#pragma once

#include "calib/fit/dependence.h"
#include "calib/fit/estimate.h"

/* Nats: a Bayes factor of 20 (Kass and Raftery 1995). */
enum { RCAL_CLEAR_EVIDENCE = 3 };

/* Real errors are never quite as modelled, so a long log finds evidence for effects too small to matter. One
 * matters when it moves the mean by this share of the noise, or gains as much: half that squared, in nats a
 * row. */
#define RCAL_MATTERING_SHARE 0.1

/* `dependence` is of either one's residuals. */
bool rcal_is_worth_it(const rcal_dependence *dependence, const rcal_range_estimate *richer,
                      const rcal_range_estimate *plainer);
