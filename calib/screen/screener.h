/* What the parts of a screening share. Each returns RCAL_BAD_INPUT to refuse the run. */
#pragma once

#include "calib/screen/screen.h"
#include "model/kind.h"
#include "model/numeric/text.h"
#include "model/truth/truth.h"

typedef struct {
    rcal_run *run;
    double tag_height;
    rcal_notes *notes;
    rcal_error *error;

    /* The run's measurements, or a static run's pairs with their index for a time. */
    rcal_range *rows;
    size_t count;
    rcal_measurement_kind kind; /* of most rows */
    const char *file;           /* that they came from */
    double *expected;           /* what ideal radios would read in each row; NaN with no truth or no survey */
    bool *aside;                /* the rows to leave out next */
    rcal_truth truth;           /* empty when it is not to be read */
} rcal_screener;

/* Odds of 5e8 leave room for errors that are correlated. */
enum { RCAL_DECISIVE_NATS = 20 };

/* Rows of one series have the same radios. Series share a number only on sites of over 90 beacons. */
enum { RCAL_SERIES = 8191 };

static inline size_t rcal_series_of(const rcal_run *run, const rcal_range *row) {
    const size_t reference = !rcal_is_distance(row->kind) ? (size_t)row->reference + 1 : 0;
    return ((reference * (run->tag_count + !run->tag_count) + (size_t)row->tag) * run->beacon_count +
            (size_t)row->beacon) %
           RCAL_SERIES;
}

/* The index of the kth of `wanted` rows spread over `count`, unevenly so as not to beat with a schedule. */
static inline size_t rcal_spread_index(size_t k, size_t wanted, size_t count) {
    const size_t first = k * count / wanted, width = (k + 1) * count / wanted - first;
    return first + ((k * 2654435761U & 0xffffffffU) >> 8) % width;
}

/* What ideal radios on the tag would read with the robot in this pose. */
double rcal_ideal_reading(const rcal_range *row, const rcal_pose *pose, const rcal_beacon *beacons,
                          double tag_height);

/* Leaves out the marked rows, if there are any, and says which. The text follows "left out 12 ranges". */
void rcal_screen_set_aside_as(rcal_screener *s, const char *why);
#define rcal_screen_set_aside(s, ...) rcal_screen_set_aside_as(s, rcal_format(__VA_ARGS__).text)

/* Each says "RUN/FILE: text". */
#define rcal_screen_refuse(s, file, ...) \
    RCAL_FAIL((s)->error, RCAL_BAD_INPUT, "%s/%s: %s", (s)->run->name, file, rcal_format(__VA_ARGS__).text)
#define rcal_screen_warn(s, file, ...)                                               \
    rcal_notes_add((s)->notes, RCAL_NOTE_WARNING, "%s/%s: %s", (s)->run->name, file, \
                   rcal_format(__VA_ARGS__).text)

typedef struct {
    double per_metre;
    const char *name;
} rcal_length_unit;

enum { RCAL_LENGTH_UNITS = 5 };
extern const rcal_length_unit rcal_length_units[RCAL_LENGTH_UNITS];

/* "; is the unit millimetres?" for lengths that are about 1,000 times too large, and so on, or "". */
rcal_text rcal_hint_at_unit(double too_large_by);

/* What is wrong with differences that are this many times what they should be; it may be negative. */
rcal_text rcal_word_differences(double factor);

/* Repairs. */
void rcal_screen_wild_poses(rcal_run *run, rcal_notes *notes);
void rcal_screen_wild_steps(const rcal_screener *s);
void rcal_screen_impossible_rows(rcal_screener *s);
rcal_status rcal_screen_stuck_rows(rcal_screener *s);
rcal_status rcal_screen_senseless_rows(rcal_screener *s, bool whole_beacons); /* trusts `expected` */
rcal_status rcal_screen_stops(rcal_screener *s, bool *found);
rcal_status rcal_screen_shifts(const rcal_screener *s);

/* Refusals, with the truth and without. */
rcal_status rcal_screen_mistakes(const rcal_screener *s);
rcal_status rcal_screen_blind_mistakes(const rcal_screener *s);
rcal_status rcal_screen_up_axis(const rcal_screener *s);
rcal_status rcal_screen_step_rates(const rcal_screener *s);
rcal_status rcal_screen_odometry(const rcal_screener *s,
                                 bool may_estimate); /* a track, where there is no truth */
