#include "filter/policy/gain.h"

#include "model/noise.h"
#include "model/sensor/path.h"

#include <math.h>

enum {
    CELLS_PER_HYPOTHESIS = 4, /* so that a small filter has a small scheduler */
    MOST_CELLS = 4096,
    FEW = 16,     /* forecasts for which bounds are tried before the grid */
    OCTAVES = 32, /* of variance, in the table of one Gaussian's gain */
    ENTRIES = 2 * OCTAVES + 1
};

static const double cells_per_sd = 3;
static const double wild_sds = 24;       /* a wider component of the noise says nothing of the state */
static const double negligible = 1e-7;   /* a weight that cannot change the answer */
static const double tolerance = 0.01;    /* nats */
static const double table_low = 0x1p-10; /* the table's first variance, over the noise's */

struct rcal_gain {
    rcal_noise_component components[RCAL_MAX_NOISE_COMPONENTS]; /* all but the wild; weights add to 1 */
    size_t component_count;
    double kept_share; /* their share of all replies */
    double variance;   /* of the heaviest */
    double reach;      /* m; how far they move a reply */
    double growth;
    double zero; /* m; the range at distance 0, of the beacon in question */
    double noise_entropy;
    double table[ENTRIES]; /* what one Gaussian gains beyond its gain under Gaussian noise */
    size_t cells;          /* across a belief; the arrays have a margin for the noise too */
    double *belief, *differences;
};

RCAL_KERNEL static rcal_forecast pool(const rcal_forecast *forecasts, size_t count) {
    const double origin = forecasts[0].range;
    double mean = 0, square = 0;
#pragma omp simd reduction(+ : mean, square)
    for (size_t i = 0; i < count; i++) {
        const double gap = forecasts[i].range - origin;
        mean += forecasts[i].weight * gap;
        square += forecasts[i].weight * (gap * gap + forecasts[i].variance);
    }
    return (rcal_forecast){.weight = 1, .range = origin + mean, .variance = fmax(0, square - mean * mean)};
}

rcal_forecast rcal_forecast_pool(const rcal_forecast *forecasts, size_t count) {
    return count ? pool(forecasts, count) : (rcal_forecast){0};
}

/* On the scale log(1 + growth d) / growth the noise is constant, and information ignores scales. */
RCAL_INLINE rcal_forecast without_growth(const rcal_gain *gain, rcal_forecast forecast) {
    forecast.range -= gain->zero;
    if (gain->growth == 0 || forecast.range <= 0)
        return forecast;
    const double stretch = 1 + gain->growth * forecast.range;
    return (rcal_forecast){forecast.weight, rcal_log(stretch) / gain->growth,
                           forecast.variance / (stretch * stretch)};
}

/* A Gaussian is drawn as three boxes convolved, whose third differences are a few spikes, so that its cost
 * does not grow with its width. Boxes w cells wide give the variance (w^2 - 1) / 4; two widths are mixed
 * to match the variance, and two positions to match the mean. */
enum { SPIKES = 16 };

typedef struct {
    size_t cell[SPIKES];
    double height[SPIKES];
} spikes;

RCAL_INLINE spikes spikes_of(double weight, double mean, double variance) {
    static const double third_difference[] = {1, -3, 3, -1};
    const long narrow = (long)sqrt(4 * variance + 1);
    const double wide_share = (4 * variance + 1 - (double)(narrow * narrow)) / (double)(2 * narrow + 1);
    spikes out;
    for (long wider = 0; wider < 2; wider++) {
        const long width = narrow + wider;
        const double first = mean - 1.5 * (double)(width - 1), fraction = first - (double)(long)first;
        const double mass = weight * (wider ? wide_share : 1 - wide_share) / (double)(width * width * width);
        for (long k = 0; k < 4; k++) {
            const long at = 8 * wider + 2 * k;
            out.cell[at] = (size_t)((long)first + k * width);
            out.cell[at + 1] = out.cell[at] + 1;
            out.height[at] = mass * third_difference[k] * (1 - fraction);
            out.height[at + 1] = mass * third_difference[k] * fraction;
        }
    }
    return out;
}

/* Adds the threefold running sum of the differences to `cells`, and clears them. */
static void integrate(double *differences, double *cells, size_t count) {
    double first = 0, second = 0, third = 0;
    for (size_t i = 0; i < count; i++) {
        first += differences[i];
        second += first;
        third += second;
        cells[i] += third;
        differences[i] = 0;
    }
}

RCAL_KERNEL static void convolve(const spikes *kernel, const double *restrict cells, size_t count,
                                 double *restrict differences) {
    for (int k = 0; k < SPIKES; k++)
        for (size_t i = 0; i < count; i++)
            differences[kernel->cell[k] + i] += kernel->height[k] * cells[i];
}

RCAL_KERNEL static double entropy(const double *cells, size_t count) {
    double sum = 0;
#pragma omp simd reduction(- : sum)
    for (size_t i = 0; i < count; i++) {
        const double p = cells[i] > 1e-30 ? cells[i] : 1e-30;
        sum -= p * rcal_log(p);
    }
    return sum;
}

typedef struct {
    double low, step;
    size_t count;
} grid;

static grid lay_grid(const rcal_gain *gain, const rcal_forecast *forecasts, size_t count) {
    double low = INFINITY, high = -INFINITY, narrowest = INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (!(forecasts[i].weight > negligible))
            continue;
        const rcal_forecast f = without_growth(gain, forecasts[i]);
        if (!isfinite(f.range + f.variance))
            return (grid){0};
        const double half = f.variance > 0 ? 3 * sqrt(f.variance) : 0;
        low = f.range - half < low ? f.range - half : low;
        high = f.range + half > high ? f.range + half : high;
        narrowest = f.variance < narrowest ? f.variance : narrowest;
    }
    if (!isfinite(high - low))
        return (grid){0};
    /* Rounding must not move a forecast by a cell, however far away it is. */
    const double finest = fmax((high - low) / (double)gain->cells, 1e-12 * fabs(low));
    const double step = fmax(sqrt(gain->variance + fmax(narrowest, 0)) / cells_per_sd, finest);
    return (grid){.low = low - 3 * step, .step = step, .count = (size_t)((high - low) / step) + 12};
}

static void draw_belief(rcal_gain *gain, const rcal_forecast *forecasts, size_t count, grid on) {
    const double scale = 1 / on.step;
    for (size_t i = 0; i < count; i++) {
        if (!(forecasts[i].weight > negligible))
            continue;
        const rcal_forecast f = without_growth(gain, forecasts[i]);
        const double mean = (f.range - on.low) * scale;
        if (f.variance > 0) {
            const spikes blob = spikes_of(f.weight, mean, f.variance * scale * scale);
            for (int k = 0; k < SPIKES; k++)
                gain->differences[blob.cell[k]] += blob.height[k];
        } else {
            const long cell = (long)mean;
            gain->belief[cell] += f.weight * ((double)cell + 1 - mean);
            gain->belief[cell + 1] += f.weight * (mean - (double)cell);
        }
    }
    integrate(gain->differences, gain->belief, on.count);
}

static double reply_entropy(rcal_gain *gain, const rcal_forecast *forecasts, size_t count) {
    const grid on = lay_grid(gain, forecasts, count);
    if (on.count == 0)
        return gain->noise_entropy;
    draw_belief(gain, forecasts, count, on);
    const size_t margin = (size_t)(gain->reach / on.step) + 6, cells = on.count + 2 * margin;
    for (size_t k = 0; k < gain->component_count; k++) {
        const rcal_noise_component *part = &gain->components[k];
        /* Sharing between two cells has added a sixth of a cell squared already, twice. */
        const double variance = fmax(0, part->variance / (on.step * on.step) - 1.0 / 3);
        const spikes kernel = spikes_of(part->weight, (double)margin + part->mean / on.step, variance);
        convolve(&kernel, gain->belief, on.count, gain->differences);
    }
    memset(gain->belief, 0, on.count * sizeof *gain->belief);
    integrate(gain->differences, gain->belief, cells);
    const double nats = entropy(gain->belief, cells) + log(on.step);
    memset(gain->belief, 0, cells * sizeof *gain->belief);
    return nats;
}

static double gain_of_gaussian(const rcal_gain *gain, double variance) {
    const double ratio = variance / gain->variance, plain = 0.5 * rcal_log(1 + ratio);
    if (gain->component_count == 1)
        return plain;
    if (ratio <= table_low)
        return plain + gain->table[0] * ratio / table_low;
    const double at = fmin(2 * rcal_log(ratio / table_low) / RCAL_LOG_2, ENTRIES - 1.001);
    const size_t k = (size_t)at;
    return plain + gain->table[k] + (at - (double)k) * (gain->table[k + 1] - gain->table[k]);
}

/* A mixture gains at least the mean gain of its parts. It gains at most that plus the entropy of its
 * weights, and at most what one Gaussian of its variance would. Once the robot is found, these meet. */
static bool gain_by_bounds(const rcal_gain *gain, const rcal_forecast *forecasts, size_t count,
                           double *nats) {
    double least = 0, choice = 0;
    for (size_t i = 0; i < count; i++)
        if (forecasts[i].weight > negligible) {
            least +=
                forecasts[i].weight * gain_of_gaussian(gain, without_growth(gain, forecasts[i]).variance);
            choice -= forecasts[i].weight * rcal_log(forecasts[i].weight);
        }
    *nats =
        fmin(least + choice, gain_of_gaussian(gain, without_growth(gain, pool(forecasts, count)).variance));
    return *nats - least < tolerance;
}

double rcal_gain_of(rcal_gain *gain, const double *path, const rcal_forecast *forecasts, size_t count) {
    if (count == 0)
        return 0;
    if (gain->growth != 0) {
        const double range = pool(forecasts, count).range;
        gain->zero = range - rcal_path_distance_at(path, range);
    }
    double nats;
    if (count > FEW || !gain_by_bounds(gain, forecasts, count, &nats))
        nats = reply_entropy(gain, forecasts, count) - gain->noise_entropy;
    return gain->kept_share * fmax(nats, 0);
}

static void drop_wild_components(rcal_gain *gain, const rcal_noise *noise) {
    rcal_noise_component parts[RCAL_MAX_NOISE_COMPONENTS];
    const size_t count = rcal_noise_components(noise, parts);
    rcal_noise_component core = parts[0];
    for (size_t k = 1; k < count; k++)
        core = parts[k].weight > core.weight ? parts[k] : core;
    gain->variance = core.variance;
    for (size_t k = 0; k < count; k++) {
        parts[k].mean -= core.mean;
        const double reach = fabs(parts[k].mean) + 3 * sqrt(parts[k].variance);
        if (reach > 3 * wild_sds * sqrt(core.variance))
            continue;
        gain->components[gain->component_count++] = parts[k];
        gain->kept_share += parts[k].weight;
        gain->reach = fmax(gain->reach, reach);
    }
    for (size_t k = 0; k < gain->component_count; k++)
        gain->components[k].weight /= gain->kept_share;
}

rcal_gain *rcal_gain_create(const rcal_noise *noise, size_t hypotheses, rcal_pool *memory) {
    const size_t wanted = CELLS_PER_HYPOTHESIS * hypotheses;
    rcal_gain plan = {.cells = wanted < MOST_CELLS ? wanted : MOST_CELLS};
    drop_wild_components(&plan, noise);
    const size_t cells = plan.cells + 2 * (size_t)(cells_per_sd * plan.reach / sqrt(plan.variance)) + 32;
    rcal_gain *gain = rcal_pool_take(memory, 1, sizeof *gain);
    plan.belief = rcal_pool_take(memory, 2 * cells, sizeof *plan.belief);
    if (!gain)
        return NULL;
    plan.differences = plan.belief + cells;
    memset(plan.belief, 0, 2 * cells * sizeof *plan.belief);
    *gain = plan;
    /* On the same grid as any reply, so that the grid's own error cancels. */
    const double blur = gain->variance / 64;
    gain->noise_entropy = reply_entropy(gain, &(rcal_forecast){1, 0, blur}, 1) - 0.5 * log1p(1.0 / 64);
    for (size_t k = 0; gain->component_count > 1 && k < ENTRIES; k++) {
        const double ratio = table_low * exp2(0.5 * (double)k);
        const rcal_forecast forecast = {1, 0, ratio * gain->variance};
        gain->table[k] = reply_entropy(gain, &forecast, 1) - gain->noise_entropy - 0.5 * log1p(ratio);
    }
    gain->growth = noise->value[RCAL_NOISE_GROWTH];
    return gain;
}
