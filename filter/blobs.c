#include "filter/blobs.h"

#include "model/numeric/circle.h"

#include <math.h>

enum { MIN_MODES_SOUGHT = 8, MAX_MODES = 64, QUADRATURE_POINTS = 64 };

bool rcal_blob_joins(const rcal_blob *mode, const rcal_blob *blob, double radius) {
    const double dx = blob->x - mode->x, dy = blob->y - mode->y, r2 = radius * radius;
    const double xx = r2 + 9 * blob->xx, xy = 9 * blob->xy, yy = r2 + 9 * blob->yy;
    return yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy <= xx * yy - xy * xy;
}

/* Sets the centre's covariance to the blobs' about it. */
static void spread_about(rcal_blob *centre, const rcal_blob *blobs, size_t count) {
    double weight = 0, xx = 0, xy = 0, yy = 0;
    for (const rcal_blob *blob = blobs; blob < blobs + count; blob++) {
        const double dx = blob->x - centre->x, dy = blob->y - centre->y;
        weight += blob->weight;
        xx += blob->weight * (blob->xx + dx * dx);
        xy += blob->weight * (blob->xy + dx * dy);
        yy += blob->weight * (blob->yy + dy * dy);
    }
    centre->xx = xx / weight;
    centre->xy = xy / weight;
    centre->yy = yy / weight;
}

static rcal_blob pool(const rcal_blob *blobs, size_t count) {
    double weight = 0, dx = 0, dy = 0, c = 0, s = 0;
    for (const rcal_blob *blob = blobs; blob < blobs + count; blob++) {
        weight += blob->weight;
        dx += blob->weight * (blob->x - blobs->x);
        dy += blob->weight * (blob->y - blobs->y);
        const rcal_direction facing = rcal_direction_of(blob->heading);
        c += blob->weight * facing.c;
        s += blob->weight * facing.s;
    }
    rcal_blob pooled = {weight, blobs->x + dx / weight, blobs->y + dy / weight, atan2(s, c), 0, 0, 0};
    spread_about(&pooled, blobs, count);
    return pooled;
}

/* Moves the blobs near the centre to the front, and returns how many they are. */
static size_t gather(rcal_blob *blobs, size_t count, const rcal_blob *centre, double radius) {
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        if (blobs[i].weight > 0 && rcal_blob_joins(centre, &blobs[i], radius)) {
            const rcal_blob blob = blobs[i];
            blobs[i] = blobs[near];
            blobs[near++] = blob;
        }
    return near;
}

/* The heaviest blob may be at its mode's edge, so the centre takes one step of mean shift. */
static size_t take_mode(rcal_blob *blobs, size_t count, double radius, rcal_blob *mode) {
    *mode = blobs[0];
    for (size_t i = 1; i < count; i++)
        if (blobs[i].weight > mode->weight)
            *mode = blobs[i];
    size_t taken = 0;
    for (int pass = 0; pass < 2; pass++) {
        const size_t near = gather(blobs, count, mode, radius);
        if (near == 0)
            break;
        taken = near;
        *mode = pool(blobs, taken);
    }
    return taken;
}

size_t rcal_blobs_modes(rcal_blob *blobs, size_t count, double radius, rcal_blob *modes, size_t capacity) {
    rcal_blob found[MAX_MODES] = {{0}}, mode;
    size_t found_count = 0;
    double left = 1;
    while (count > 0 && found_count < MAX_MODES) {
        /* Stop once what is left could not change the answer, or is the rest of a ring. */
        if (found_count >= capacity &&
            (capacity == 0 || found_count >= MIN_MODES_SOUGHT || left < found[capacity - 1].weight))
            break;
        const size_t taken = take_mode(blobs, count, radius, &mode);
        if (taken == 0)
            break;
        blobs += taken;
        count -= taken;
        left -= mode.weight;
        size_t place = found_count++;
        for (; place > 0 && found[place - 1].weight < mode.weight; place--)
            found[place] = found[place - 1];
        found[place] = mode;
    }
    const size_t written = found_count < capacity ? found_count : capacity;
    for (size_t k = 0; k < written; k++)
        modes[k] = found[k];
    return written;
}

rcal_blob rcal_blobs_summary(rcal_blob *blobs, size_t count, double radius) {
    rcal_blob summary = {0};
    rcal_blobs_modes(blobs, count, radius, &summary, 1);
    const double share = summary.weight;
    if (share < RCAL_LEADING_SHARE)
        summary = pool(blobs, count);
    spread_about(&summary, blobs, count);
    summary.weight = share;
    return summary;
}

typedef struct {
    double u[QUADRATURE_POINTS], v[QUADRATURE_POINTS];
} spiral;

/* Equal-weight points of a standard Gaussian, on a golden-angle spiral (Vogel 1979). */
static void lay_spiral(spiral *points) {
    for (int k = 0; k < QUADRATURE_POINTS; k++) {
        const double length = sqrt(-2 * rcal_log((k + 0.5) / QUADRATURE_POINTS));
        const rcal_direction ray = rcal_direction_of(k * RCAL_GOLDEN_ANGLE);
        points->u[k] = length * ray.c;
        points->v[k] = length * ray.s;
    }
}

static double share_within(const spiral *points, const rcal_blob *blob, double dx, double dy, double radius) {
    const double a = sqrt(blob->xx), b = a > 0 ? blob->xy / a : 0, c = sqrt(fmax(0, blob->yy - b * b));
    int inside = 0;
    for (int k = 0; k < QUADRATURE_POINTS; k++) {
        const double px = dx + a * points->u[k], py = dy + b * points->u[k] + c * points->v[k];
        inside += px * px + py * py <= radius * radius;
    }
    return (double)inside / QUADRATURE_POINTS;
}

double rcal_blobs_mass_within(const rcal_blob *blobs, size_t count, double x, double y, double radius) {
    spiral points;
    lay_spiral(&points);
    double mass = 0;
    for (const rcal_blob *blob = blobs; blob < blobs + count; blob++) {
        const double dx = blob->x - x, dy = blob->y - y, inside = radius - sqrt(dx * dx + dy * dy);
        const bool straddles = inside * inside < 10 * (blob->xx + blob->yy) && blob->weight > 1e-6;
        mass += blob->weight * (straddles ? share_within(&points, blob, dx, dy, radius) : inside >= 0);
    }
    return mass;
}
