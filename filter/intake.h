/* Internal: screens each measurement by the earlier ones alone, and keeps one clock through faulty stamps.
 * Every measurement passes here, so a log replays as it would stream. */
#pragma once

#include "filter/filter.h"

typedef enum { RCAL_SOURCE_ODOMETRY, RCAL_SOURCE_RADIO, RCAL_SOURCE_COUNT } rcal_input_source;

typedef struct {
    rcal_input_source source;
    union {
        double time; /* the first member of both */
        rcal_odometry_step step;
        rcal_range range;
    };
} rcal_input;

/* How long a beacon has read one value. */
typedef struct {
    double value;
    uint32_t repeats;
    uint32_t changes_before; /* the intake's count when that began */
} rcal_streak;

typedef struct {
    double shift;  /* added to a stamp, it gives the filter's time */
    double latest; /* the filter's time of the latest measurement; -infinity before any */
    double stray;  /* the last stamp if it did not fit, else NaN */
} rcal_source_clock;

enum { RCAL_REMEMBERED_LINES = 64 };

/* Plain data, which may be copied. */
typedef struct {
    rcal_source_clock clocks[RCAL_SOURCE_COUNT];
    double longest_pause; /* s between measurements, lately */
    rcal_input held;      /* stamped far ahead, and waiting for the next stamp to confirm it */
    bool holding;
    bool unscreened; /* only the clock is kept */
    rcal_intake_counts counts;
    double least_range;
    double step_period, step_length; /* s and m: the usual step, and the last */
    double steps_due;                /* how many more steps the time before the latest one has room for */
    uint32_t changes;                /* of any beacon's value */
    size_t line_count;
    uint64_t lines[RCAL_REMEMBERED_LINES]; /* a ring of hashes */
} rcal_intake;

/* `streaks` has an entry for each beacon. No range is below `least_offset` by more than noise. */
void rcal_intake_reset(rcal_intake *intake, rcal_streak *streaks, size_t beacon_count, double least_offset);

/* Writes the measurements that are now due, in order and on the filter's clock, and returns how many. The
 * caller has checked that the beacons exist. */
size_t rcal_intake_admit(rcal_intake *intake, rcal_streak *streaks, rcal_input input, rcal_input due[2]);

/* Records why a measurement is left out, and returns false. */
bool rcal_intake_reject(rcal_intake *intake, rcal_rejection why, const rcal_input *input);

/* The filter's time for a time on the caller's clock. */
double rcal_intake_time(const rcal_intake *intake, double time);
