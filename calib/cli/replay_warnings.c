#include "calib/cli/replay_warnings.h"

#include "calib/cli/command.h"
#include "calib/cli/track_output.h"
#include "model/sensor/path.h"
#include "model/sensor/site.h"

#include <math.h>
#include <stdlib.h>

enum { ALL_JUDGED = 28, SAMPLING = 7, FEWEST_MISSES_NOTED = 10, FEWEST_JUDGED = 100 };

typedef struct {
    rcal_path path;          /* from the first tag */
    size_t heard, missed;    /* a miss is one that the filter or the noise cannot explain */
    size_t judged, outlying; /* those heard while found, and those outside the middle 90% of the noise */
} beacon_tally;

struct cli_range_tally {
    const rcal_run *run;
    size_t next_range;
    beacon_tally beacons[];
};

cli_range_tally *cli_range_tally_create(const rcal_calibration *calibration, const rcal_run *run) {
    cli_range_tally *tally =
        cli_allocated(calloc(1, sizeof *tally + run->beacon_count * sizeof *tally->beacons));
    tally->run = run;
    const rcal_floor floor = rcal_floor_of(calibration, run->beacons, run->beacon_count);
    for (size_t j = 0; j < run->beacon_count; j++)
        tally->beacons[j].path =
            rcal_path_of(calibration, &floor, run->tag_count ? run->tags[0] : NULL, &run->beacons[j]);
    return tally;
}

/* The share of the noise that is further out than this range, on its side. */
static double tail_beyond(rcal_filter *filter, const rcal_path *path, const rcal_range *range, double time) {
    const rcal_forecast *forecasts;
    const size_t count = rcal_filter_forecast(filter, time, (size_t)range->beacon, &forecasts);
    double expected = 0, below;
    for (size_t k = 0; k < count; k++)
        expected += forecasts[k].weight * forecasts[k].range;
    const double residual = range->range - expected, distance = rcal_path_distance_at(path->value, expected);
    rcal_noise_cdf(&rcal_filter_calibration(filter)->noise, 1, &residual, &distance, &below);
    return fmin(below, 1 - below);
}

/* The track has already been pulled towards the range, so a calibration that holds leaves under a
 * tenth out. */
void cli_range_tally_add(cli_range_tally *tally, rcal_filter *filter, const rcal_estimate *row) {
    const rcal_run *run = tally->run;
    while (run->ranges[tally->next_range].time + rcal_filter_calibration(filter)->mean.time_offset <
           row->time)
        tally->next_range++;
    const rcal_range *range = &run->ranges[tally->next_range++];
    if (rcal_filter_intake_counts(filter)->latest != RCAL_ACCEPTED || isnan(run->beacons[range->beacon].x))
        return;
    beacon_tally *own = &tally->beacons[range->beacon];
    /* Past a beacon's first ranges, a sample tells as much as all. */
    const size_t weight = own->heard++ < ALL_JUDGED ? 1 : SAMPLING;
    if (own->heard % weight != 0)
        return;
    const bool judged = rcal_is_distance(range->kind) && range->tag == 0 && !row->lost && !row->ambiguous;
    const double tail = judged ? tail_beyond(filter, &own->path, range, row->time) : NAN;
    own->missed += weight * (row->misses > 0 || tail < 1e-4);
    own->judged += weight * judged;
    own->outlying += weight * (tail < 0.05);
}

static void note_ranges(const cli_range_tally *tally, rcal_notes *notes) {
    size_t judged = 0, outlying = 0;
    for (size_t j = 0; j < tally->run->beacon_count; j++) {
        const beacon_tally *own = &tally->beacons[j];
        if (own->missed >= FEWEST_MISSES_NOTED && 3 * own->missed > own->heard) {
            rcal_notes_add(
                notes, RCAL_NOTE_WARNING,
                "The track does not explain about %zu of the %zu ranges from beacon %s. Check its place in "
                "beacons.csv, and that the calibration is of these radios.",
                own->missed, own->heard, tally->run->beacons[j].id);
            continue;
        }
        judged += own->judged;
        outlying += own->outlying;
    }
    if (judged >= FEWEST_JUDGED && 4 * outlying > judged)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "%.0f%% of the ranges are further from the track than the calibration allows for 10%%, so "
            "the track's sds are too small. Calibrate on a run like this one.",
            100.0 * (double)outlying / (double)judged);
}

static void note_map(const rcal_run *run, rcal_filter *filter, const rcal_filter_options *given,
                     rcal_notes *notes) {
    size_t surveyed = 0;
    for (size_t j = 0; j < run->beacon_count; j++) {
        rcal_mapped_beacon mapped;
        if (!isnan(run->beacons[j].x))
            surveyed++;
        else if (!(rcal_filter_mapped(filter, j, &mapped) && mapped.settled))
            rcal_notes_add(notes, RCAL_NOTE_WARNING,
                           "Beacon %s is not mapped: it needs ranges from along a path that turns, while the "
                           "robot knows where it is.",
                           run->beacons[j].id);
    }
    if (surveyed == 0 && !given->odometry)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "No beacon is surveyed and there is no odometry, so the track and the map may be turned "
            "or mirrored. A score counts that as error.");
    else if (surveyed == 0 && isnan(given->start.heading))
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "No beacon is surveyed, so the robot is taken to start %sfacing along x. For the frame of "
            "the truth or of another map, give --start X,Y,HEADING.",
            isnan(given->start.x) ? "at the origin, " : "");
}

void cli_note_replay(const cli_range_tally *tally, rcal_filter *filter, const rcal_filter_options *given,
                     const rcal_replay_track *track, rcal_notes *notes) {
    cli_note_intake(filter, NULL, notes);
    note_map(tally->run, filter, given, notes);
    if (rcal_filter_estimate(filter, tally->run->ranges[tally->run->range_count - 1].time).radios_changed)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "The ranges no longer match the calibration, so the offsets and the scale were learnt afresh. "
            "`rangecal check` says what changed; calibrate again if a radio was replaced or a beacon moved.");
    note_ranges(tally, notes);
    if (track->map && track->count - track->rows_smoothed > 1 + track->count / 20)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "%zu of the %zu rows are not smoothed, since no one track explains the ranges around them.",
            track->count - track->rows_smoothed, track->count);
    const unsigned flags = track->flags[track->count - 1];
    if (flags != 0)
        rcal_notes_add(notes, RCAL_NOTE_WARNING, "The filter is %s at the end of the replay.",
                       flags & RCAL_ROW_LOST ? "lost" : "unsure between several places");
}
