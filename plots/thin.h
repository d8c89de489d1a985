/* Which of a long series' data to draw, so that a long log gives a light figure. */
#pragma once

#include "plots/scale.h"

/* A panel's faint points are thinned as one cloud, so their budgets must be in proportion to their counts. */
static inline bool rcal_is_cloud(const rcal_series *series) {
    return series->mark == RCAL_POINTS && series->pen.faint;
}

typedef void rcal_datum_sink(void *context, const rcal_datum *datum);

/* Passes on, in order, about `budget` of the data, or all when there are no more than that.
 * A line keeps its ends, its breaks and the extremes of every stretch, so no spike is lost.
 * Points keep an even sample of those in view, and every point that would otherwise leave its part of the
 * view empty, so no outlier is lost. A band keeps its envelope. */
void rcal_thin(const rcal_series *series, rcal_viewport view, double budget, rcal_datum_sink *sink,
               void *context);
