#include "plots/thin.h"

#include <math.h>

typedef struct {
    const rcal_datum *data;
    size_t count;
    rcal_datum_sink *sink;
    void *context;
} thinning;

static size_t stretch_length(size_t count, double budget, size_t kept_of_each) {
    return (double)count <= budget ? 1 : (size_t)((double)(count * kept_of_each) / budget) + 1;
}

static void thin_stretch(const thinning *job, size_t begin, size_t end) {
    const rcal_datum *data = job->data;
    size_t left = end, right = end, bottom = end, top = end, gap = end;
    for (size_t i = begin; i < end; i++) {
        if (!isfinite(data[i].x) || !isfinite(data[i].y)) {
            gap = i;
            continue;
        }
        left = left == end || data[i].x < data[left].x ? i : left;
        right = right == end || data[i].x > data[right].x ? i : right;
        bottom = bottom == end || data[i].y < data[bottom].y ? i : bottom;
        top = top == end || data[i].y > data[top].y ? i : top;
    }
    for (size_t i = begin; i < end; i++)
        if (i == left || i == right || i == bottom || i == top || i == gap || i == 0 || i + 1 == job->count)
            job->sink(job->context, &data[i]);
}

static void thin_line(const thinning *job, double budget) {
    const size_t length = stretch_length(job->count, budget, 4);
    for (size_t begin = 0; begin < job->count; begin += length)
        thin_stretch(job, begin, begin + length < job->count ? begin + length : job->count);
}

static void thin_band(const thinning *job, double budget) {
    const size_t length = stretch_length(job->count, budget, 2);
    for (size_t begin = 0; begin < job->count; begin += length) {
        const size_t last = (begin + length < job->count ? begin + length : job->count) - 1;
        rcal_datum envelope = job->data[begin];
        for (size_t i = begin + 1; i <= last; i++) {
            envelope.y = fmin(envelope.y, job->data[i].y);
            envelope.high = fmax(envelope.high, job->data[i].high);
        }
        job->sink(job->context, &envelope);
        envelope.x = job->data[last].x;
        if (last > begin)
            job->sink(job->context, &envelope);
    }
}

enum { GRID = 32 };

/* The cell of a grid over the view that holds the point, or -1 outside it. */
static int cell_of(const rcal_datum *datum, rcal_viewport view) {
    const double u = (datum->x - view.x.low) / (view.x.high - view.x.low);
    const double v = (datum->y - view.y.low) / (view.y.high - view.y.low);
    if (!(u >= 0 && u <= 1 && v >= 0 && v <= 1))
        return -1;
    return (int)(v * (GRID - 1e-6)) * GRID + (int)(u * (GRID - 1e-6));
}

/* Multiples of the golden ratio fill the unit interval evenly and follow no period, where a fixed stride
 * would pick the same beacon from a log that visits them in turn. */
static bool sampled(size_t index, double share) {
    const double turn = (double)index * 0.6180339887498949;
    return turn - floor(turn) < share;
}

static void mark_sample(const rcal_series *series, rcal_viewport view, double share, bool *shown) {
    for (size_t i = 0; i < series->count; i++) {
        const int cell = sampled(i, share) ? cell_of(&series->data[i], view) : -1;
        if (cell >= 0)
            shown[cell] = true;
    }
}

static void thin_points(const thinning *job, const rcal_series *series, rcal_viewport view, double budget) {
    const double share = budget / (double)job->count;
    bool shown[GRID * GRID] = {false};
    for (const rcal_series *other = series->panel->series; other; other = other->next)
        if (other == series || (rcal_is_cloud(series) && rcal_is_cloud(other)))
            mark_sample(other, view, share, shown);
    for (size_t i = 0; i < job->count; i++) {
        const int cell = cell_of(&job->data[i], view);
        if (cell >= 0 && (sampled(i, share) || !shown[cell])) {
            shown[cell] = true;
            job->sink(job->context, &job->data[i]);
        }
    }
}

void rcal_thin(const rcal_series *series, rcal_viewport view, double budget, rcal_datum_sink *sink,
               void *context) {
    const thinning job = {series->data, series->count, sink, context};
    if (series->mark == RCAL_LINE || series->mark == RCAL_STEPS) {
        thin_line(&job, budget);
    } else if (series->mark == RCAL_POINTS) {
        thin_points(&job, series, view, budget);
    } else if (series->mark == RCAL_BAND) {
        thin_band(&job, budget);
    } else {
        for (size_t i = 0; i < series->count; i++)
            sink(context, &series->data[i]);
    }
}
