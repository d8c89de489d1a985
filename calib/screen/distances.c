/* Faults that show once each range has its true distance. */
#include "calib/screen/rough_fit_private.h"
#include "model/numeric/order.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 512, LEAST_REPEATS = 5, FEW_RANGES = 10 };

static bool is_surveyed(const rcal_screener *s, size_t row) {
    return !isnan(s->run->beacons[s->rows[row].beacon].x);
}

rcal_status rcal_screen_coverage(rcal_screener *s) {
    for (size_t i = 0; i < s->count; i++)
        s->aside[i] = !is_surveyed(s, i);
    rcal_screen_set_aside(s, "from beacons that beacons.csv gives no position");
    if (s->count == 0)
        return rcal_screen_refuse(s, "beacons.csv", "no beacon that has ranges is surveyed");
    size_t covered = 0;
    for (size_t i = 0; i < s->count; i++) {
        s->distance[i] = rcal_screen_distance(s->run, s->tag_height, &s->truth, &s->rows[i], 0);
        covered += !isnan(s->distance[i]);
    }
    if (covered > 0)
        return RCAL_OK;
    const double first = s->truth.poses[0].time, last = s->truth.poses[s->truth.count - 1].time;
    const double from = s->rows[0].time, to = s->rows[s->count - 1].time;
    if (from <= last && first <= to)
        return rcal_screen_refuse(s, "truth.csv",
                                  "every range falls in one of its gaps, so none has a true position");
    char advice[RCAL_MESSAGE_SIZE];
    const rcal_status status = rcal_screen_advise_on_clocks(s, advice, sizeof advice);
    if (status != RCAL_OK)
        return status;
    return rcal_screen_refuse(
        s, "truth.csv",
        "its times, %.1f to %.1f, do not overlap those of ranges.csv, %.1f to %.1f: the files "
        "are on different clocks%s",
        first, last, from, to, advice);
}

void rcal_screen_uncovered_ranges(rcal_screener *s) {
    const double first = s->truth.poses[0].time, last = s->truth.poses[s->truth.count - 1].time;
    size_t covered = 0, in_gaps = 0;
    for (size_t i = 0; i < s->count; i++) {
        s->aside[i] = isnan(s->distance[i]);
        covered += !s->aside[i];
        in_gaps += s->aside[i] && s->rows[i].time > first && s->rows[i].time < last;
    }
    const char *where =
        in_gaps == 0 ? "outside the span of"
                     : (covered + in_gaps == s->count ? "in gaps of" : "in gaps or outside the span of");
    rcal_screen_set_aside(s, "%s truth.csv, which covers %.1f%% of the ranges", where,
                          floor(1000 * (double)covered / (double)s->count) / 10);
}

/* The spread of the true distances, or NaN when there are none. */
static double distance_extent(const rcal_screener *s, double *furthest) {
    double nearest = NAN;
    *furthest = NAN;
    for (size_t i = 0; i < s->count; i++) {
        nearest = s->distance[i] < nearest || isnan(nearest) ? s->distance[i] : nearest;
        *furthest = s->distance[i] > *furthest || isnan(*furthest) ? s->distance[i] : *furthest;
    }
    return *furthest - nearest;
}

typedef struct {
    double range, nearest, furthest;
    size_t first, repeats;
} streak;

/* Marks the rows of a streak that ended before row `end`, if the robot moved too far for it to be real. */
static bool close_streak(rcal_screener *s, const streak *own, size_t end, double limit) {
    if (own->repeats < LEAST_REPEATS || !(own->furthest - own->nearest > limit))
        return false;
    for (size_t i = own->first; i < end; i++)
        s->aside[i] |= s->rows[i].beacon == s->rows[own->first].beacon;
    return true;
}

rcal_status rcal_screen_stuck_ranges(rcal_screener *s) {
    streak *streaks = calloc(s->run->beacon_count + 1, sizeof *streaks);
    if (!streaks)
        return RCAL_OUT_OF_MEMORY(s->error);
    double furthest;
    const double limit = fmax(fmin(distance_extent(s, &furthest) / 4, 3), 0.5);
    rcal_range stuck = {.beacon = -1};
    for (size_t i = 0; i < s->count; i++) {
        streak *own = &streaks[s->rows[i].beacon];
        if (s->rows[i].range != own->range) {
            stuck = close_streak(s, own, i, limit) ? s->rows[own->first] : stuck;
            *own = (streak){s->rows[i].range, s->distance[i], s->distance[i], i, 1};
            continue;
        }
        own->repeats++;
        own->nearest = fmin(own->nearest, s->distance[i]);
        own->furthest = fmax(own->furthest, s->distance[i]);
    }
    for (size_t j = 0; j < s->run->beacon_count; j++)
        stuck = close_streak(s, &streaks[j], s->count, limit) ? s->rows[streaks[j].first] : stuck;
    free(streaks);
    if (stuck.beacon >= 0)
        rcal_screen_set_aside(
            s, "from a beacon stuck at one value while the distance changes, as beacon %s is at %g",
            s->run->beacons[stuck.beacon].id, stuck.range);
    return RCAL_OK;
}

/* A wrong unit scales the ranges' level and their spread alike; an offset or a wrong frame moves the level
 * alone. */
rcal_status rcal_screen_range_units(const rcal_screener *s) {
    double range[SAMPLES], distance[SAMPLES], ratio[SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < s->count; i += (s->count / SAMPLES + 1) | 1) {
        range[count] = s->rows[i].range;
        distance[count] = s->distance[i];
        ratio[count] = range[count] / distance[count];
        count += distance[count] > 0;
    }
    double usual_range, usual_distance, level;
    const double spread =
        rcal_robust_sd(range, count, &usual_range) / rcal_robust_sd(distance, count, &usual_distance);
    const double scatter = rcal_robust_sd(ratio, count, &level);
    const bool alike = fabs(log(spread / level)) < 0.4 && scatter < 0.2 * level;
    if (level > 1.6 && (alike || (level > 50 && spread > 20)))
        return rcal_screen_refuse(
            s, s->file, "the ranges are %.4g times the true distances, but must be one way and in metres%s",
            level, rcal_screen_length_hint(level));
    if (level < 1 / 1.6 && alike)
        return rcal_screen_refuse(
            s, s->run->pair_count ? s->file : "truth.csv",
            "the true distances are %.4g times the ranges, but both must be in metres%s", 1 / level,
            rcal_screen_length_hint(1 / level));
    if (level < 0.1 && !s->run->pair_count)
        return rcal_screen_refuse(
            s, "beacons.csv",
            "the beacons are about %.4g m from the truth, yet the ranges are about %.3g m: this "
            "file and truth.csv must be in one frame, and in metres",
            usual_distance, usual_range);
    return RCAL_OK;
}

typedef struct {
    double range;
    size_t row;
} suspect;

static int by_range(const void *left, const void *right) {
    const suspect *a = left, *b = right;
    return (a->range > b->range) - (a->range < b->range);
}

/* Noise never gives the same gross error's reading again and again at different distances; a code does. */
static void set_aside_codes(rcal_screener *s, suspect *suspects, size_t count, double limit) {
    qsort(suspects, count, sizeof *suspects, by_range);
    double code = NAN;
    for (size_t first = 0, end = 0; first < count; first = end) {
        double nearest = INFINITY, furthest = 0;
        for (; end < count && suspects[end].range == suspects[first].range; end++) {
            nearest = fmin(nearest, s->distance[suspects[end].row]);
            furthest = fmax(furthest, s->distance[suspects[end].row]);
        }
        if (end - first < LEAST_REPEATS || 10 * (end - first) < count || furthest - nearest < limit / 2)
            continue;
        code = suspects[first].range;
        for (size_t i = 0; i < s->count; i++)
            s->aside[i] |= s->rows[i].range == code;
    }
    rcal_screen_set_aside(s, "that read %g whatever the distance", code);
}

/* Outliers of the site's own size stay, for the noise models to describe. */
rcal_status rcal_screen_wild_ranges(rcal_screener *s) {
    double excess[SAMPLES], usual, furthest;
    size_t count = 0;
    for (size_t i = 0; i < s->count; i += (s->count / SAMPLES + 1) | 1) {
        excess[count] = s->rows[i].range - s->distance[i];
        count += !isnan(excess[count]);
    }
    const double sd = rcal_robust_sd(excess, count, &usual), gross = fmax(5 * sd, 1);
    suspect *suspects = malloc((s->count + 1) * sizeof *suspects);
    if (!suspects)
        return RCAL_OUT_OF_MEMORY(s->error);
    count = 0;
    for (size_t i = 0; i < s->count; i++)
        if (fabs(s->rows[i].range - s->distance[i] - usual) > gross)
            suspects[count++] = (suspect){s->rows[i].range, i};
    set_aside_codes(s, suspects, count, gross);
    free(suspects);

    distance_extent(s, &furthest);
    const double limit = 3 * furthest + 20 * sd + 50;
    for (size_t i = 0; i < s->count; i++)
        s->aside[i] = s->rows[i].range - usual > limit;
    rcal_screen_set_aside(s, "longer than %.0f m, when no true distance is over %.3g m", limit + usual,
                          furthest);
    return RCAL_OK;
}

typedef struct {
    size_t count;
    double mean; /* of the distances */
} coverage;

static void note_thin_beacons(const rcal_screener *s, const coverage *beacons) {
    size_t heard = 0, last = 0;
    for (size_t j = 0; j < s->run->beacon_count; j++) {
        heard += beacons[j].count > 0;
        last = beacons[j].count > 0 ? j : last;
        if (beacons[j].count > 0 && beacons[j].count < FEW_RANGES)
            rcal_notes_add(s->notes, RCAL_NOTE_WARNING,
                           "%s/%s: beacon %s has only %zu range%s, so its offset is barely known and its "
                           "position is unchecked",
                           s->run->name, s->file, s->run->beacons[j].id, beacons[j].count,
                           beacons[j].count == 1 ? "" : "s");
    }
    if (heard == 1 && !s->run->pair_count)
        rcal_notes_add(
            s->notes, RCAL_NOTE_WARNING,
            "%s/%s: only one beacon, %s, has usable ranges, so the run cannot show how beacons differ",
            s->run->name, s->file, s->run->beacons[last].id);
}

rcal_status rcal_screen_variety(const rcal_screener *s) {
    coverage *beacons = calloc(s->run->beacon_count + 1, sizeof *beacons);
    if (!beacons)
        return RCAL_OUT_OF_MEMORY(s->error);
    double squares = 0, sum = 0;
    for (size_t i = 0; i < s->count; i++) {
        coverage *own = &beacons[s->rows[i].beacon];
        const double further = s->distance[i] - own->mean;
        own->mean += further / (double)++own->count;
        squares += further * (s->distance[i] - own->mean);
        sum += s->distance[i];
    }
    note_thin_beacons(s, beacons);
    free(beacons);
    const double sd = sqrt(squares / (double)s->count), usual = sum / (double)s->count;
    const double jitter = rcal_track_scale_of(&s->truth).jitter;
    if (sd > fmax(0.005 * usual, fmin(2 * jitter, 0.1 * usual)) || s->purpose == RCAL_SCREEN_FOR_CHECK)
        return RCAL_OK;
    const bool is_static = s->run->pair_count > 0;
    return rcal_screen_refuse(
        s, is_static ? s->file : "truth.csv",
        "%s (sd %.2g m), so a scale error cannot be told from the offsets, and a calibration would "
        "hold at this spot alone; record ranges at several distances",
        is_static ? "each beacon is ranged at one distance"
                  : "the robot never moves nearer to a beacon or further from it",
        sd);
}
