/* Residuals of any noise family, independent or correlated in time. */
#include "data/simulate/parts_private.h"

#include <math.h>

enum { KNOTS = 2049 };

/* The noise's CDF on knots that are dense in its core and reach far into its tails. */
typedef struct {
    double residual[KNOTS], cdf[KNOTS];
} cdf_table;

static void tabulate(const rcal_noise *noise, cdf_table *table) {
    rcal_noise unstretched = *noise;
    unstretched.value[RCAL_NOISE_GROWTH] = 0;
    for (int k = 0; k < KNOTS; k++)
        table->residual[k] = noise->value[RCAL_SIGMA] * sinh(12 * (2.0 * k / (KNOTS - 1) - 1));
    rcal_noise_cdf(&unstretched, KNOTS, table->residual, NULL, table->cdf);
}

static double quantile(const cdf_table *table, double p) {
    size_t low = 0, high = KNOTS - 1;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (table->cdf[middle] < p)
            low = middle;
        else
            high = middle;
    }
    const double share = fmin(fmax((p - table->cdf[low]) / (table->cdf[high] - table->cdf[low]), 0), 1);
    return table->residual[low] + share * (table->residual[high] - table->residual[low]);
}

void rcal_simulate_residuals(const rcal_simulation *simulation, size_t count, double *residual) {
    rcal_random random = rcal_simulation_random(simulation->seed, RCAL_STREAM_NOISE, 0);
    const double rho = simulation->correlation;
    if (rho == 0) {
        for (size_t i = 0; i < count; i++)
            residual[i] = rcal_noise_draw(&simulation->noise, 0, &random);
        return;
    }
    /* Each beacon has a standard normal AR(1) series, mapped through the noise's quantile function. */
    const size_t lag = simulation->links ? 1 : simulation->beacon_count;
    for (size_t i = 0; i < count; i++) {
        const double fresh = rcal_random_normal(&random);
        residual[i] = i < lag ? fresh : rho * residual[i - lag] + sqrt(1 - rho * rho) * fresh;
    }
    cdf_table table;
    tabulate(&simulation->noise, &table);
    for (size_t i = 0; i < count; i++)
        residual[i] = quantile(&table, 0.5 * erfc(-residual[i] / sqrt(2)));
}
