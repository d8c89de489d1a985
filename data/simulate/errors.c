/* The errors of measurements: any noise family, multipath that lasts, and blocked paths. */
#include "data/simulate/parts.h"
#include "model/noise.h"
#include "model/numeric/order.h"
#include "model/sensor/memory.h"

#include <stdlib.h>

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
    const size_t low = rcal_lower_bound(table->cdf + 1, KNOTS - 2, sizeof p, 0, p), high = low + 1;
    const double share = fmin(fmax((p - table->cdf[low]) / (table->cdf[high] - table->cdf[low]), 0), 1);
    return table->residual[low] + share * (table->residual[high] - table->residual[low]);
}

/* What lasts from one use of a beacon to the next. The tags of one body share it. */
typedef struct {
    bool is_begun, is_blocked;
    double time, travel;
    double copula, multipath; /* standard normals */
} memory;

struct rcal_simulated_errors {
    const rcal_simulation *simulation;
    rcal_random fresh, lasting;
    rcal_noise noise[RCAL_KIND_COUNT]; /* of what is drawn afresh */
    bool has_chain;
    cdf_table table[RCAL_KIND_COUNT];
    memory beacons[];
};

rcal_simulated_errors *rcal_simulated_errors_create(const rcal_simulation *s) {
    rcal_simulated_errors *errors = calloc(1, sizeof *errors + s->beacon_count * sizeof(memory));
    if (!errors)
        return NULL;
    errors->simulation = s;
    errors->fresh = rcal_simulation_random(s->seed, RCAL_STREAM_NOISE, 0);
    errors->lasting = rcal_simulation_random(s->seed, RCAL_STREAM_MEMORY, 0);
    errors->has_chain = s->noise.family == RCAL_FAMILY_NLOS &&
                        (s->blockage.growth != 0 || s->blockage.length > 0 || s->blockage_sd > 0);
    rcal_noise fresh = s->noise;
    fresh.value[RCAL_SIGMA] *= sqrt(fmax(1 - s->multipath.share, 1e-12));
    fresh.family = errors->has_chain ? RCAL_FAMILY_NORMAL : fresh.family;
    for (rcal_measurement_kind kind = 0; kind < RCAL_KIND_COUNT; kind++)
        errors->noise[kind] = rcal_row_noise(&fresh, kind);
    for (int kind = 0; s->correlation > 0 && kind < RCAL_KIND_COUNT; kind++)
        tabulate(&errors->noise[kind], &errors->table[kind]);
    return errors;
}

static double fresh_error(rcal_simulated_errors *errors, rcal_measurement_kind kind, memory *past) {
    const double rho = errors->simulation->correlation;
    if (rho == 0)
        return rcal_noise_draw(&errors->noise[kind], 0, &errors->fresh);
    past->copula = rcal_wander(past->copula, past->is_begun ? rho : 0, &errors->fresh);
    return quantile(&errors->table[kind], 0.5 * erfc(-past->copula / sqrt(2)));
}

static double lasting_error(rcal_simulated_errors *errors, const rcal_simulated_path *path, double time,
                            double travel) {
    const rcal_simulation *s = errors->simulation;
    memory *past = &errors->beacons[path->memory];
    rcal_random *random = &errors->lasting;
    const double moved = travel - past->travel;
    if (s->multipath.share > 0) {
        const double kept = rcal_correlation_kept(&s->multipath, time - past->time, moved);
        past->multipath = rcal_wander(past->multipath, past->is_begun ? fmin(kept, 1) : 0, random);
    }
    if (errors->has_chain &&
        (!past->is_begun || rcal_random_uniform(random) >= rcal_blockage_kept(&s->blockage, moved)))
        past->is_blocked = rcal_random_uniform(random) <
                           rcal_blockage_chance(&s->blockage, path->blockage, path->distance, s->size / 2);
    past->is_begun = true;
    past->time = time;
    past->travel = travel;
    return s->noise.value[RCAL_SIGMA] * sqrt(s->multipath.share) * past->multipath +
           (past->is_blocked ? s->noise.value[RCAL_TAU] * rcal_random_exponential(random) : 0);
}

double rcal_simulated_error(rcal_simulated_errors *errors, rcal_measurement_kind kind,
                            const rcal_simulated_path *paths, size_t count, double time, double travel) {
    double error = fresh_error(errors, kind, &errors->beacons[paths[0].memory]), distance = 0, delay = 0;
    for (const rcal_simulated_path *path = paths; path < paths + count; path++) {
        error += path->sign * lasting_error(errors, path, time, travel);
        distance += path->distance / (double)count;
        if (path->is_through_wall)
            delay +=
                path->sign * errors->simulation->wall * (1 + rcal_random_exponential(&errors->lasting) / 2);
    }
    return rcal_noise_stretch(&errors->simulation->noise, distance) * error + delay;
}
