#include "filter/policy/shortlist.h"

#include "filter/filter_private.h"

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

rcal_floor rcal_height_of(rcal_filter *filter, double time) {
    if (filter->setup.options.dimensions != 3)
        return (rcal_floor){0};
    const rcal_estimate estimate = rcal_filter_estimate(filter, time);
    return (rcal_floor){estimate.z - filter->setup.floor.z, estimate.sd_z};
}

typedef struct {
    double x[BATCH], y[BATCH], rise[BATCH]; /* the robot's tag is `rise` above each beacon */
    double mean[BATCH], square[BATCH];      /* of the distance */
} batch;

RCAL_KERNEL static void measure(batch *restrict places, const rcal_blob *restrict sample, size_t count,
                                double zz) {
    for (const rcal_blob *blob = sample; blob < sample + count; blob++)
        for (size_t k = 0; k < BATCH; k++) {
            const double path[RCAL_PATH_END] = {[RCAL_BEACON_X] = places->x[k],
                                                [RCAL_BEACON_Y] = places->y[k],
                                                [RCAL_HEIGHT] = places->rise[k]};
            const rcal_body body = rcal_level_body(blob->x, blob->y, 0, 1, 0);
            rcal_prediction p;
            rcal_path_predict(path, 0, &body, &p);
            const double *u = p.by_position;
            const double along = u[0] * u[0] * blob->xx + 2 * u[0] * u[1] * blob->xy +
                                 u[1] * u[1] * blob->yy + u[2] * u[2] * zz;
            places->mean[k] += blob->weight * p.distance;
            places->square[k] += blob->weight * (p.distance * p.distance + along);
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
    const rcal_setup *setup = &filter->setup;
    const rcal_noise *noise = &setup->calibration.noise;
    const rcal_floor height = rcal_height_of(filter, time);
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
            const size_t beacon = beacons ? beacons[first + k] : first + k;
            const rcal_path *path = &setup->paths[beacon];
            places.x[k] = setup->map_index[beacon] < 0 ? setup->origin_x + path->value[RCAL_BEACON_X] : NAN;
            places.y[k] = setup->origin_y + path->value[RCAL_BEACON_Y];
            places.rise[k] = rcal_path_rise(path) + height.z;
        }
        measure(&places, sample, samples, height.sd * height.sd);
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
