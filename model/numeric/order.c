#include "model/numeric/order.h"

#include <math.h>
#include <stdint.h>

/* Hoare's selection. Pseudo-random pivots keep it linear on sorted and periodic logs. */
double rcal_select(double *values, size_t count, size_t rank) {
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1;
    const ptrdiff_t target = (ptrdiff_t)rank;
    uint64_t state = count;
    while (low < high) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const double pivot = values[low + (ptrdiff_t)((state >> 33) % (uint64_t)(high - low + 1))];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                const double held = values[i];
                values[i++] = values[j];
                values[j--] = held;
            }
        }
        if (j < target)
            low = i;
        if (target < i)
            high = j;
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
