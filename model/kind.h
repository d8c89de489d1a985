/* The kinds of measurement. Each is a signed sum of paths from one tag, to `beacon` and then to `reference`.
 * The table is in the header so that a question about a known kind costs nothing. */
#pragma once

#include "model/run.h"

enum { RCAL_MOST_PATHS = 2 };

typedef struct {
    size_t paths;
    double sign[RCAL_MOST_PATHS];
    const char *file, *column; /* in a run's folder */
    const char *word;          /* that starts its line in a stream */
    const char *noun, *ideal;  /* for a row, and for the axis of what it would be with no error */
} rcal_kind;

static const rcal_kind rcal_kinds[RCAL_KIND_COUNT] = {
    [RCAL_KIND_RANGE] = {1, {1}, "ranges.csv", "range", "range", "range", "distance (m)"},
    [RCAL_KIND_DIFFERENCE] =
        {2, {1, -1}, "tdoa.csv", "difference", "tdoa", "time difference", "difference of distances (m)"},
};

/* Whether one row puts the tag on a sphere about its beacon. Any other kind has a `reference`. */
static inline bool rcal_is_distance(rcal_measurement_kind kind) {
    return rcal_kinds[kind].paths == 1;
}

/* How much of an offset that all paths share shows in a row. */
static inline double rcal_common_gain(rcal_measurement_kind kind) {
    return rcal_kinds[kind].sign[0] + rcal_kinds[kind].sign[1];
}

typedef struct {
    size_t count;
    int beacon[RCAL_MOST_PATHS];
    double sign[RCAL_MOST_PATHS];
} rcal_paths;

static inline rcal_paths rcal_paths_of(const rcal_range *row) {
    const rcal_kind *kind = &rcal_kinds[row->kind];
    const size_t count = rcal_is_distance(row->kind) ? 1 : RCAL_MOST_PATHS; /* which bounds callers' loops */
    return (rcal_paths){count, {row->beacon, count > 1 ? row->reference : 0}, {kind->sign[0], kind->sign[1]}};
}

/* What a rise of 1 in this beacon's offset, or with -1 in every offset, adds to a row. */
static inline double rcal_offset_gain(const rcal_range *row, int beacon) {
    const double *sign = rcal_kinds[row->kind].sign;
    return sign[0] * (beacon < 0 || row->beacon == beacon) +
           sign[1] * (beacon < 0 || row->reference == beacon);
}

/* Of a count for each kind: the rows that are distances, and the kind that most rows have. */
static inline size_t rcal_distance_count(const size_t counts[RCAL_KIND_COUNT]) {
    size_t total = 0;
    for (rcal_measurement_kind kind = 0; kind < RCAL_KIND_COUNT; kind++)
        total += rcal_is_distance(kind) ? counts[kind] : 0;
    return total;
}

static inline rcal_measurement_kind rcal_usual_kind(const size_t counts[RCAL_KIND_COUNT]) {
    rcal_measurement_kind usual = 0;
    for (rcal_measurement_kind kind = 1; kind < RCAL_KIND_COUNT; kind++)
        usual = counts[kind] > counts[usual] ? kind : usual;
    return usual;
}

static inline void rcal_count_kinds(const rcal_run *run, size_t counts[RCAL_KIND_COUNT]) {
    for (rcal_measurement_kind kind = 0; kind < RCAL_KIND_COUNT; kind++)
        counts[kind] = 0;
    for (size_t i = 0; i < run->range_count; i++)
        counts[run->ranges[i].kind]++;
}
