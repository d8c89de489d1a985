#include "filter/policy/shortlist_private.h"

#include "model/numeric/vector.h"

#include <math.h>

enum {
    MOST_KEPT_WHOLE = 8,
    KEPT_ONCE_FOUND = 4,
    KEPT_IN_A_SEARCH = 16,
    BLOBS_OF_A_SEARCH = 32,
    SAMPLES = 47,
    BATCH = 32
};

/* A systematic sample, in which a blob that is drawn again only gains weight. The number of draws is prime,
 * so that it keeps step with no ring's cells or headings. */
static size_t sample_belief(const rcal_blob *blobs, size_t count, rcal_blob sample[SAMPLES]) {
    size_t taken = 0;
    double owed = 0.5;
    for (size_t i = 0; i < count && taken < SAMPLES; i++) {
        owed += SAMPLES * blobs[i].weight;
        if (owed < 1)
            continue;
        const double draws = floor(owed);
        owed -= draws;
        sample[taken] = blobs[i];
        sample[taken++].weight = draws / SAMPLES;
    }
    return taken;
}

typedef struct {
    double x[BATCH], y[BATCH];
    double mean[BATCH], square[BATCH]; /* of the distance in the plane */
} batch;

RCAL_KERNEL static void measure(batch *restrict places, const rcal_blob *restrict sample, size_t count) {
    for (const rcal_blob *blob = sample; blob < sample + count; blob++)
        for (size_t k = 0; k < BATCH; k++) {
            const double dx = blob->x - places->x[k], dy = blob->y - places->y[k];
            const double squared = dx * dx + dy * dy + 1e-30;
            const double along = (dx * dx * blob->xx + 2 * dx * dy * blob->xy + dy * dy * blob->yy) / squared;
            places->mean[k] += blob->weight * sqrt(squared);
            places->square[k] += blob->weight * (squared + along);
        }
}

typedef struct {
    size_t count, most, candidate[KEPT_IN_A_SEARCH + 1];
    double merit[KEPT_IN_A_SEARCH + 1]; /* largest first; the last is spare */
} leaders;

static void offer(leaders *best, size_t candidate, double merit) {
    size_t place = best->count;
    for (; place > 0 && best->merit[place - 1] < merit; place--) {
        best->merit[place] = best->merit[place - 1];
        best->candidate[place] = best->candidate[place - 1];
    }
    best->merit[place] = merit;
    best->candidate[place] = candidate;
    best->count += best->count < best->most;
}

void rcal_shortlist(rcal_filter *filter, double time, const size_t *beacons, size_t count, bool against_noise,
                    double *marks) {
    memset(marks, 0, count * sizeof *marks);
    if (count <= MOST_KEPT_WHOLE)
        return;
    const rcal_noise *noise = &rcal_filter_calibration(filter)->noise;
    rcal_blob sample[SAMPLES];
    const rcal_blob *blobs;
    const size_t blob_count = rcal_filter_belief(filter, time, &blobs);
    const size_t samples = sample_belief(blobs, blob_count, sample);
    /* Over many modes the variance is a rougher guide to information. */
    leaders best = {.most = blob_count > BLOBS_OF_A_SEARCH ? KEPT_IN_A_SEARCH : KEPT_ONCE_FOUND};
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t size = count - first < BATCH ? count - first : BATCH;
        batch places = {0};
        for (size_t k = 0; k < size; k++) {
            const rcal_beacon *beacon = rcal_filter_beacon(filter, beacons ? beacons[first + k] : first + k);
            places.x[k] = beacon->x;
            places.y[k] = beacon->y;
        }
        measure(&places, sample, samples);
        for (size_t k = 0; k < size; k++) {
            if (isnan(places.x[k]))
                continue;
            const double stretch = against_noise ? rcal_noise_stretch(noise, places.mean[k]) : 1;
            offer(&best, first + k,
                  (places.square[k] - places.mean[k] * places.mean[k]) / (stretch * stretch));
            marks[first + k] = -INFINITY;
        }
    }
    for (size_t k = 0; k < best.count; k++)
        marks[best.candidate[k]] = 0;
}
