/* At each point z the count of values below z is Binomial(n, z). The band is the central interval of each
 * count at one pointwise level, chosen so that all the counts stay inside together often enough. That
 * probability is exact: uniform values are a Poisson process given its total, so it is a convolution. */
#include "diag/pit.h"

#include <gsl/gsl_randist.h>
#include <math.h>

/* The pointwise level has settled by this many values, so longer series borrow theirs. */
enum { LARGEST_EXACT = 1000 };
/* Counts farther out than this many standard deviations, and as many steps, are taken as impossible. */
#define REACH 12.0

double rcal_pit_coverage(const double *pit, size_t count, double mass) {
    size_t inside = 0;
    for (size_t i = 0; i < count; i++)
        inside += fabs(pit[i] - 0.5) <= mass / 2;
    return count ? (double)inside / (double)count : NAN;
}

typedef struct {
    size_t low, high;
} interval;

static interval plausible_counts(size_t n, double z) {
    const double mean = (double)n * z, reach = REACH * (sqrt(mean * (1 - z)) + 1);
    return (interval){(size_t)fmax(0, mean - reach), (size_t)fmin((double)n, mean + reach)};
}

/* The mirror image of Binomial(n, z) is Binomial(n, 1 - z), so lower tails are all that is needed. */
typedef struct {
    size_t count;
    double mass, tail; /* the probabilities of `count`, and of `count` or fewer */
} tail_walk;

/* Walks up Binomial(n, z), for 0 < z < 1, until the count reaches `last` or the tail exceeds `level`. */
static tail_walk walk_lower_tail(size_t n, double z, size_t last, double level) {
    size_t count = plausible_counts(n, z).low;
    if (last < count)
        return (tail_walk){last, 0, 0};
    double mass = gsl_ran_binomial_pdf((unsigned)count, z, (unsigned)n);
    while (mass < 1e-200 && count < last)
        mass = gsl_ran_binomial_pdf((unsigned)++count, z, (unsigned)n);
    tail_walk walk = {count, mass, mass};
    while (walk.count < last && walk.tail <= level) {
        walk.mass *= (double)(n - walk.count) / (double)(walk.count + 1) * z / (1 - z);
        walk.tail += walk.mass;
        walk.count++;
    }
    return walk;
}

/* The counts whose tail, on either side, exceeds `level`. */
static interval central_counts(size_t n, double z, double level) {
    if (z == 0 || z == 1)
        return z == 0 ? (interval){0, 0} : (interval){n, n};
    return (interval){walk_lower_tail(n, z, n, level).count, n - walk_lower_tail(n, 1 - z, n, level).count};
}

/* One step of the Poisson process: from the counts `from` to the counts `to`, with this mean increase. */
static void advance(double *probability, interval from, interval to, double mean) {
    double increase[LARGEST_EXACT + 1];
    const size_t longest = (size_t)fmin(LARGEST_EXACT, mean + REACH * (sqrt(mean) + 1));
    increase[0] = exp(-mean);
    for (size_t jump = 1; jump <= longest; jump++)
        increase[jump] = increase[jump - 1] * mean / (double)jump;
    /* Downwards, so that each count is overwritten only after its last use. */
    for (size_t count = to.high + 1; count-- > to.low;) {
        const size_t first = count > from.low + longest ? count - longest : from.low;
        const size_t last = count < from.high ? count : from.high;
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t before = first; before <= last; before++)
            sum += probability[before] * increase[count - before];
        probability[count] = sum;
    }
}

static double probability_inside(const rcal_uniformity *curve, size_t count, double level) {
    const size_t n = count < LARGEST_EXACT ? count : LARGEST_EXACT;
    double probability[LARGEST_EXACT + 1] = {1};
    interval from = {0, 0};
    for (size_t point = 1; point < curve->points; point++) {
        const interval to = central_counts(n, curve->at[point], level);
        advance(probability, from, to, (double)n * (curve->at[point] - curve->at[point - 1]));
        from = to;
    }
    return probability[n] / gsl_ran_poisson_pdf((unsigned)n, (double)n);
}

/* Between Bonferroni's level, which is too cautious, and a single point's, which is too bold. */
static double simultaneous_level(const rcal_uniformity *curve, size_t count) {
    enum { BISECTIONS = 8 };
    double bold = (1 - RCAL_ECDF_BAND) / 2, cautious = bold / (double)curve->points;
    for (int step = 0; step < BISECTIONS; step++) {
        const double level = sqrt(bold * cautious);
        if (probability_inside(curve, count, level) >= RCAL_ECDF_BAND)
            cautious = level;
        else
            bold = level;
    }
    return cautious;
}

/* `between[point]` counts the values from that point up to the next. */
static void draw_curve(const size_t *between, size_t n, rcal_uniformity *curve) {
    const double level = simultaneous_level(curve, n);
    double least_tail = 1;
    for (size_t point = 1, below = 0; point + 1 < curve->points; point++) {
        const double z = curve->at[point];
        const interval band = central_counts(n, z, level);
        below += between[point - 1];
        curve->difference[point] = (double)below / (double)n - z;
        curve->low[point] = (double)band.low / (double)n - z;
        curve->high[point] = (double)band.high / (double)n - z;
        least_tail = fmin(least_tail, walk_lower_tail(n, z, below, 0.5).tail);
        least_tail = fmin(least_tail, walk_lower_tail(n, 1 - z, n - below, 0.5).tail);
    }
    /* Bonferroni's bound takes over where the subtraction has run out of digits. */
    const double outside = 1 - probability_inside(curve, n, fmin(least_tail, 0.5) * (1 + 1e-9));
    curve->p_value = fmin(fmax(outside, least_tail), fmin(1, 2 * least_tail * (double)curve->points));
}

static rcal_status check_count(size_t count, rcal_error *error) {
    if (count == 0 || count > 1000000000)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a test of uniformity needs 1 to 1e9 values, not %zu", count);
    return RCAL_OK;
}

rcal_status rcal_pit_uniformity(const double *pit, size_t count, rcal_uniformity *uniformity,
                                rcal_error *error) {
    enum { INTERVALS = RCAL_ECDF_POINTS - 1 };
    *uniformity = (rcal_uniformity){.points = RCAL_ECDF_POINTS};
    for (size_t point = 0; point < RCAL_ECDF_POINTS; point++)
        uniformity->at[point] = (double)point / INTERVALS;
    size_t between[RCAL_ECDF_POINTS] = {0};
    for (size_t i = 0; i < count; i++) {
        if (!(pit[i] >= 0 && pit[i] <= 1 + 1e-9))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "PIT value %zu is %g, outside 0 to 1", i + 1, pit[i]);
        between[(size_t)(pit[i] * INTERVALS)]++;
    }
    RCAL_TRY(check_count(count, error));
    draw_curve(between, count, uniformity);
    return RCAL_OK;
}

rcal_status rcal_rank_uniformity(const size_t *ranks, size_t count, size_t levels,
                                 rcal_uniformity *uniformity, rcal_error *error) {
    if (levels < 2)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "ranks need at least two levels");
    /* The points lie on boundaries between levels, where the ranks' CDF equals the uniform one. */
    const size_t intervals = levels < RCAL_ECDF_POINTS ? levels : RCAL_ECDF_POINTS - 1;
    *uniformity = (rcal_uniformity){.points = intervals + 1};
    for (size_t point = 0; point <= intervals; point++) {
        const size_t first_rank = (point * levels + intervals - 1) / intervals;
        uniformity->at[point] = (double)first_rank / (double)levels;
    }
    size_t between[RCAL_ECDF_POINTS] = {0};
    for (size_t i = 0; i < count; i++) {
        if (ranks[i] >= levels)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "rank %zu is past the last of %zu levels", ranks[i],
                             levels);
        between[ranks[i] * intervals / levels]++;
    }
    RCAL_TRY(check_count(count, error));
    draw_curve(between, count, uniformity);
    return RCAL_OK;
}
