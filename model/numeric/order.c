#include "model/numeric/order.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Moves to the front the values below the pivot, or else those not above it, and counts them. It has no
 * branch to mispredict. */
static size_t partition(double *values, size_t count, double pivot, bool with_equals) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += with_equals ? !(value > pivot) : value < pivot;
    }
    return front;
}

double rcal_select(double *values, size_t count, size_t rank) {
    uint64_t state = count;
    for (size_t low = 0, high = count; high - low > 1;) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const double pivot = values[low + (state >> 33) % (high - low)];
        size_t split = low + partition(values + low, high - low, pivot, false);
        if (split == low) { /* the pivot is the least, and may have many equals */
            split += partition(values + low, high - low, pivot, true);
            if (rank < split)
                break;
        }
        *(rank < split ? &high : &low) = split;
    }
    return values[rank];
}

double rcal_quantile(double *values, size_t count, double p) {
    if (count == 0)
        return NAN;
    const double position = (double)(count - 1) * p;
    const size_t rank = (size_t)position;
    const double below = rcal_select(values, count, rank), share = position - (double)rank;
    if (share == 0)
        return below;
    double above = values[rank + 1];
    for (size_t i = rank + 2; i < count; i++)
        above = values[i] < above ? values[i] : above;
    return above == below ? below : below + share * (above - below);
}

double rcal_median(double *values, size_t count) {
    return rcal_quantile(values, count, 0.5);
}

double rcal_robust_sd(double *values, size_t count, double *median) {
    const double centre = rcal_median(values, count);
    if (median)
        *median = centre;
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - centre);
    return 1.4826 * rcal_median(values, count);
}
