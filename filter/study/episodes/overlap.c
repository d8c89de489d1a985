#include "filter/study/episodes/overlap.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

/* The variance of a sum is the sum of the covariances of the pairs that overlap (Hansen and Hodrick 1980).
 * That estimate is noisy, so it is never taken below the one for independent values, and the degrees of
 * freedom count the stretches that would fit without overlap. */
rcal_overlap_mean rcal_mean_with_overlap(const double *starts, const double *values, size_t count,
                                         double duration) {
    const double n = (double)count;
    double mean = 0, squares = 0, products = 0, pairs = n;
    for (size_t i = 0; i < count; i++)
        mean += values[i] / n;
    double neighbours = 0; /* the sum of the deviations from `first` to before i */
    for (size_t i = 0, first = 0; i < count; i++) {
        for (; starts[i] - starts[first] >= duration * (1 - 1e-9); first++)
            neighbours -= values[first] - mean;
        const double deviation = values[i] - mean;
        squares += deviation * deviation;
        products += 2 * deviation * neighbours;
        pairs += 2 * (double)(i - first);
        neighbours += deviation;
    }
    const double degrees = fmin(n, 2 * n * n / (pairs + n)) - 1;
    if (!(degrees >= 1 && pairs < n * n))
        return (rcal_overlap_mean){mean, NAN, NAN};
    /* Each of the pairs loses the mean's own variance to the centring. */
    const double variance = fmax(squares / (n * n - n), (squares + products) / (n * n - pairs));
    const double half_width = gsl_cdf_tdist_Pinv(0.975, fmin(degrees, 200)) * sqrt(variance);
    return (rcal_overlap_mean){mean, mean - half_width, mean + half_width};
}
