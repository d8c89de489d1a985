/* Which of a long series' data to draw, so that a long log gives a light figure. */
#ifndef RCAL_PLOTS_THIN_PRIVATE_H
#define RCAL_PLOTS_THIN_PRIVATE_H

#include "plots/scale_private.h"

typedef void rcal_datum_sink(void *context, const rcal_datum *datum);

/* Passes on, in order, about `budget` of the data, or all when there are no more than that.
 * A line keeps its ends, its breaks and the extremes of every stretch, so no spike is lost.
 * Points keep an even sample of those in view, and every point that would otherwise leave its part of the
 * view empty, so no outlier is lost. A band keeps its envelope. */
void rcal_thin(const rcal_series *series, rcal_view view, size_t budget, rcal_datum_sink *sink,
               void *context);

#endif
