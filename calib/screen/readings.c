/* Rows that are no measurements: codes for "no reply", and radios that are stuck or babble. */
#include "calib/screen/screener.h"
#include "model/faults.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <math.h>

enum { SAMPLES = 1024, LEAST_REPEATS = 5 };

/* m; no working radio's error changes this much from one reply to the next as a rule. */
static const double least_gross_error = 1;

/* Outliers of the site's own size stay, for the noise families to describe. */
static void set_aside_wild_rows(rcal_screener *s) {
    double value[SAMPLES];
    const size_t count = s->count < SAMPLES ? s->count : SAMPLES;
    for (size_t k = 0; k < count; k++)
        value[k] = s->rows[rcal_spread_index(k, count, s->count)].range;
    const double low = rcal_quantile(value, count, 0.01), high = rcal_quantile(value, count, 0.99);
    const double reach = 10 * (high - low) + 100;
    for (size_t i = 0; i < s->count; i++)
        s->aside[i] = s->rows[i].range > high + reach || s->rows[i].range < low - reach;
    rcal_screen_set_aside(s, "over %.0f m beyond the rest, which read %.3g to %.3g m", reach, low, high);
}

void rcal_screen_impossible_rows(rcal_screener *s) {
    const rcal_range *first = NULL;
    bool alike = true;
    for (size_t i = 0; i < s->count; i++) {
        const rcal_range *row = &s->rows[i];
        s->aside[i] = rcal_is_no_reply(row);
        first = !first && s->aside[i] ? row : first;
        alike &= !s->aside[i] || (row->beacon == first->beacon && row->range == first->range);
    }
    if (first && alike)
        rcal_screen_set_aside(s, "in which beacon %s reads %g, which cannot be a distance",
                              s->run->beacons[first->beacon].id, first->range);
    else if (first)
        rcal_screen_set_aside(s, "that cannot be distances, such as %g from beacon %s", first->range,
                              s->run->beacons[first->beacon].id);
    set_aside_wild_rows(s);
}

typedef struct {
    double value, lowest, highest; /* what it reads, and the span of what it should */
    size_t repeats, changes_before, last;
    bool stuck;
} streak;

/* With a truth, the robot has moved too far for the streak to be real. */
static bool is_stuck(const streak *own, size_t changes, double limit) {
    if (!isnan(own->lowest))
        return own->repeats >= LEAST_REPEATS && own->highest - own->lowest > limit;
    return rcal_is_stuck(own->repeats, changes - own->changes_before);
}

rcal_status rcal_screen_stuck_rows(rcal_screener *s) {
    RCAL_SCRATCH(streak, streaks, RCAL_SERIES, s->error);
    RCAL_SCRATCH(size_t, previous, s->count, s->error); /* in the row's streak, or the row itself */
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < s->count; i++) {
        lowest = s->expected[i] < lowest ? s->expected[i] : lowest;
        highest = s->expected[i] > highest ? s->expected[i] : highest;
    }
    /* m; more than the steps of a radio that rounds coarsely, as far as the site has room for that. */
    const double limit = fmax(fmin((highest - lowest) / 4, 3), 0.5);
    rcal_range first = {.beacon = -1};
    for (size_t i = 0, changes = 0; i < s->count; i++) {
        streak *own = &streaks[rcal_series_of(s->run, &s->rows[i])];
        if (own->repeats == 0 || s->rows[i].range != own->value) {
            *own = (streak){s->rows[i].range, s->expected[i], s->expected[i], 1, ++changes, i, false};
            previous[i] = i;
            continue;
        }
        previous[i] = own->last;
        own->last = i;
        own->repeats++;
        own->lowest = fmin(own->lowest, s->expected[i]);
        own->highest = fmax(own->highest, s->expected[i]);
        own->stuck = own->stuck || is_stuck(own, changes, limit);
        for (size_t k = i; own->stuck && !s->aside[k]; k = previous[k])
            s->aside[k] = true;
        first = first.beacon < 0 && own->stuck ? s->rows[i] : first;
    }
    if (first.beacon >= 0)
        rcal_screen_set_aside(s, "from a beacon stuck at one value, as beacon %s is at %g",
                              s->run->beacons[first.beacon].id, first.range);
    return RCAL_OK;
}

/* How far each row's error is from that of the one before in its series, beyond what the robot's own motion
 * could make of a wrong survey. NaN where that is not known. Returns the size of a gross jump. */
static double measure_jumps(const rcal_screener *s, size_t *last, double *jump) {
    double usual[SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++) {
        size_t *before = &last[rcal_series_of(s->run, &s->rows[i])];
        const double moved = *before ? s->expected[i] - s->expected[*before - 1] : NAN;
        const double change = *before ? fabs(s->rows[i].range - s->rows[*before - 1].range - moved) : NAN;
        jump[i] = change - 2 * fabs(moved);
        if (!isnan(change) && count < SAMPLES && count * s->count <= i * SAMPLES)
            usual[count++] = change;
        *before = i + 1;
    }
    return fmax(10 * rcal_median(usual, count), least_gross_error);
}

static void set_aside_babble(rcal_screener *s, const double *jump, double gross) {
    size_t rows[RCAL_MAX_BEACONS] = {0}, jumps[RCAL_MAX_BEACONS] = {0};
    for (size_t i = 0; i < s->count; i++) {
        rows[s->rows[i].beacon] += !isnan(jump[i]);
        jumps[s->rows[i].beacon] += jump[i] > gross;
    }
    for (int j = 0; j < (int)s->run->beacon_count; j++) {
        if (rows[j] <= RCAL_LONGEST_REPEAT || 3 * jumps[j] < 2 * rows[j])
            continue;
        for (size_t i = 0; i < s->count; i++)
            s->aside[i] = s->rows[i].beacon == j;
        rcal_screen_set_aside(s, "from beacon %s, which do not follow the truth: most leap by over %.2g m",
                              s->run->beacons[j].id, gross);
    }
}

/* Noise never gives one reading again and again at different distances; a code does. The candidates are the
 * deciles of the readings after a gross jump, since one that makes up a tenth of them is among those. */
static double find_code(const rcal_screener *s, const double *jump, double gross) {
    double suspects[SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < s->count && count < SAMPLES; i++)
        if (jump[i] > gross)
            suspects[count++] = s->rows[i].range;
    for (size_t tenth = 1; count > 0 && tenth < 10; tenth++) {
        const double code = rcal_select(suspects, count, count * tenth / 10);
        double lowest = INFINITY, highest = -INFINITY;
        size_t repeats = 0;
        for (size_t k = 0; k < count; k++)
            repeats += suspects[k] == code;
        if (repeats < LEAST_REPEATS || 10 * repeats < count)
            continue;
        for (size_t i = 0; i < s->count; i++) {
            lowest = s->rows[i].range == code ? fmin(lowest, s->expected[i]) : lowest;
            highest = s->rows[i].range == code ? fmax(highest, s->expected[i]) : highest;
        }
        if (highest - lowest > gross)
            return code;
    }
    return NAN;
}

rcal_status rcal_screen_senseless_rows(rcal_screener *s, bool whole_beacons) {
    RCAL_SCRATCH(size_t, last, RCAL_SERIES, s->error);
    RCAL_SCRATCH(double, jump, s->count + 1, s->error);
    const double gross = measure_jumps(s, last, jump), code = find_code(s, jump, gross);
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++) {
        s->aside[i] = s->rows[i].range == code;
        jump[kept] = jump[i];
        kept += !s->aside[i];
    }
    rcal_screen_set_aside(s, "that read %g whatever the distance", code);
    if (whole_beacons)
        set_aside_babble(s, jump, gross);
    return RCAL_OK;
}
