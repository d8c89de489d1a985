/* What each purpose screens, and in what order. */
#include "calib/screen/screener.h"
#include "model/layout.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <string.h>

enum { FEW_RANGES = 10 };

static rcal_status require_rows(const rcal_screener *s) {
    return s->count > 0 ? RCAL_OK : rcal_screen_refuse(s, s->file, "no usable range is left");
}

/* Light crosses any site in well under this many seconds, and no radio resolves so few metres. */
static rcal_status refuse_times(const rcal_screener *s) {
    const double tiny = 1e-4;
    size_t times = 0;
    for (const rcal_range *row = s->rows; row < s->rows + s->count; row++)
        times += row->range != 0 && fabs(row->range) < tiny;
    return 2 * times <= s->count ? RCAL_OK
                                 : rcal_screen_refuse(s, s->file,
                                                      "the %ss seem to be in seconds, but must be in metres: "
                                                      "multiply them by the speed of light, 299792458 m/s",
                                                      rcal_kinds[s->kind].noun);
}

static void expect_readings(rcal_screener *s) {
    const rcal_run *run = s->run;
    for (size_t i = 0; i < s->count; i++) {
        rcal_pose pose;
        if (run->range_count == 0)
            s->expected[i] = run->pairs[s->rows[i].line - 1].distance;
        else if (rcal_truth_at(&s->truth, s->rows[i].time, &pose))
            s->expected[i] = rcal_ideal_reading(&s->rows[i], &pose, run->beacons, s->tag_height);
        else
            s->expected[i] = NAN;
    }
}

static void note_coverage(rcal_screener *s) {
    size_t uncovered = 0, in_gaps = 0;
    for (const rcal_range *row = s->rows; row < s->rows + s->count; row++) {
        rcal_pose pose;
        if (!isnan(s->expected[row - s->rows]) || rcal_truth_at(&s->truth, row->time, &pose))
            continue;
        uncovered++;
        in_gaps += row->time > s->truth.poses->time && row->time < s->truth.poses[s->truth.count - 1].time;
    }
    const char *where = in_gaps == uncovered ? "in its gaps" : "in its gaps or outside its span";
    if (uncovered)
        rcal_screen_warn(s, "truth.csv", "it covers %.1f%% of the ranges; %zu %s %s",
                         floor(1000 * (1 - (double)uncovered / (double)s->count)) / 10, uncovered,
                         uncovered == 1 ? "is" : "are", in_gaps ? where : "outside its span");
}

static void note_thin_beacons(const rcal_screener *s) {
    size_t count[RCAL_MAX_BEACONS] = {0}, heard = 0, last = 0;
    for (const rcal_range *row = s->rows; row < s->rows + s->count; row++) {
        count[row->beacon]++;
        if (!rcal_is_distance(row->kind))
            count[row->reference]++;
    }
    for (size_t j = 0; j < s->run->beacon_count; j++) {
        heard += count[j] > 0;
        last = count[j] > 0 ? j : last;
        if (count[j] > 0 && count[j] < FEW_RANGES)
            rcal_screen_warn(s, s->file, "beacon %s has only %zu range%s, so its offset is barely known",
                             s->run->beacons[j].id, count[j], rcal_plural(count[j]));
    }
    if (heard == 1 && s->run->range_count)
        rcal_screen_warn(s, s->file,
                         "only one beacon, %s, has usable ranges, so the run cannot show how beacons differ",
                         s->run->beacons[last].id);
}

/* Whether the true positions of the marked rows, of which there are `count`, are one spot or one line. */
static rcal_symmetry symmetry_of_marked(rcal_screener *s, size_t count) {
    enum { SAMPLES = 128 };
    const double tolerance = 0.1; /* m; about a range's noise */
    rcal_beacon places[SAMPLES];
    size_t taken = 0, seen = 0;
    rcal_pose pose;
    for (size_t i = 0; i < s->count && !rcal_truth_is_waypoints(&s->truth); i++)
        if (s->aside[i] && seen++ % (count / SAMPLES + 1) == 0 &&
            rcal_truth_at(&s->truth, s->rows[i].time, &pose))
            places[taken++] = (rcal_beacon){.x = pose.x, .y = pose.y};
    return rcal_layout_of(places, taken, tolerance).symmetry;
}

/* Ranges that are too few, or all from one spot, leave an unsurveyed beacon anywhere on a circle. Beacons
 * that range each other are placed by that. */
static void set_aside_unplaceable(rcal_screener *s) {
    enum { LEAST_RANGES = 6 }; /* two more than its coordinates and its offset */
    for (int j = 0; s->run->pair_count == 0 && j < (int)s->run->beacon_count; j++) {
        const rcal_beacon *beacon = &s->run->beacons[j];
        size_t count = 0;
        for (size_t i = 0; isnan(beacon->x) && i < s->count; i++) {
            const rcal_paths paths = rcal_paths_of(&s->rows[i]);
            count += s->aside[i] = paths.beacon[0] == j || paths.beacon[paths.count - 1] == j;
        }
        if (count == 0)
            continue;
        const rcal_symmetry symmetry = symmetry_of_marked(s, count);
        if (count < LEAST_RANGES || symmetry == RCAL_SYMMETRY_ROTATION)
            rcal_screen_set_aside(s, "of beacon %s, which is unsurveyed and cannot be placed from %s",
                                  beacon->id, count < LEAST_RANGES ? "so few" : "one spot");
        else if (symmetry == RCAL_SYMMETRY_MIRROR)
            rcal_screen_warn(s, "beacons.csv",
                             "beacon %s is heard along one line only, so it may be placed on the wrong side "
                             "of that line: survey it roughly, or drive a bend",
                             beacon->id);
        memset(s->aside, 0, s->count * sizeof *s->aside);
    }
}

static rcal_status screen_ranges(rcal_screener *s, rcal_screen_purpose purpose) {
    bool stop_and_go = false;
    s->run->shift_count = 0;
    RCAL_TRY(refuse_times(s));
    rcal_screen_impossible_rows(s);
    RCAL_TRY(require_rows(s));
    RCAL_TRY(rcal_screen_stops(s, &stop_and_go));
    expect_readings(s);
    RCAL_TRY(rcal_screen_stuck_rows(s));
    RCAL_TRY(require_rows(s));
    RCAL_TRY(s->truth.count >= 2 || s->run->range_count == 0 ? rcal_screen_mistakes(s)
                                                             : rcal_screen_blind_mistakes(s));
    RCAL_TRY(rcal_screen_senseless_rows(s, purpose != RCAL_SCREEN_FOR_CHECK));
    RCAL_TRY(require_rows(s));
    if (purpose != RCAL_SCREEN_FOR_CHECK)
        set_aside_unplaceable(s);
    if (s->count == 0)
        return rcal_screen_refuse(s, "beacons.csv",
                                  "no beacon is surveyed, and the robot moves too little to place one: drive "
                                  "among them, or survey them");
    note_thin_beacons(s);
    if (s->truth.count < 2)
        return RCAL_OK;
    if (!stop_and_go && !rcal_truth_is_waypoints(&s->truth))
        note_coverage(s);
    return rcal_truth_is_waypoints(&s->truth) ? RCAL_OK : rcal_screen_shifts(s);
}

/* Inspection goes on where the other purposes stop. */
static rcal_status forgive(const rcal_screener *s, rcal_screen_purpose purpose, rcal_status status) {
    if (status != RCAL_BAD_INPUT || purpose != RCAL_SCREEN_FOR_INSPECTION)
        return status;
    rcal_notes_add(s->notes, RCAL_NOTE_WARNING, "%s", s->error->message);
    return RCAL_OK;
}

static rcal_status screen_for_tracking(const rcal_screener *s) {
    RCAL_TRY(refuse_times(s));
    RCAL_TRY(rcal_screen_blind_mistakes(s));
    RCAL_TRY(rcal_screen_step_rates(s));
    return rcal_screen_odometry(s, false);
}

static rcal_status screen_for_fitting(rcal_screener *s, rcal_screen_purpose purpose) {
    rcal_screen_wild_poses(s->run, s->notes);
    s->truth = rcal_truth_over(s->run->truth, s->run->truth_count);
    RCAL_TRY(forgive(s, purpose, rcal_screen_up_axis(s)));
    /* Beside a truth, a range fit takes nothing but a heading from the odometry. */
    const bool needs_odometry =
        s->truth.count < 2 || (purpose != RCAL_SCREEN_FOR_RANGE_FIT && purpose != RCAL_SCREEN_FOR_CHECK);
    const rcal_status rates = needs_odometry ? rcal_screen_step_rates(s) : RCAL_OK;
    RCAL_TRY(forgive(s, purpose, rates));
    if (rates == RCAL_OK)
        rcal_screen_wild_steps(s);
    if (purpose != RCAL_SCREEN_FOR_ODOMETRY_FIT)
        RCAL_TRY(forgive(s, purpose, screen_ranges(s, purpose)));
    if (rates == RCAL_OK && needs_odometry)
        RCAL_TRY(forgive(s, purpose, rcal_screen_odometry(s, true)));
    return RCAL_OK;
}

rcal_status rcal_screen(rcal_run *run, rcal_screen_purpose purpose, double tag_height, rcal_notes *notes,
                        rcal_error *error) {
    if (run->beacon_count > RCAL_MAX_BEACONS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "a run has at most %d beacons", RCAL_MAX_BEACONS);
    const size_t pairs = run->range_count ? 0 : run->pair_count, count = run->range_count + pairs;
    rcal_error refusal;
    RCAL_SCRATCH(rcal_range, pair_rows, pairs, error);
    RCAL_SCRATCH(double, expected, count, error);
    RCAL_SCRATCH(bool, aside, count, error);
    size_t counts[RCAL_KIND_COUNT];
    rcal_count_kinds(run, counts);
    const rcal_measurement_kind kind = rcal_usual_kind(counts);
    rcal_screener s = {.run = run,
                       .tag_height = tag_height,
                       .notes = notes,
                       .error = &refusal,
                       .rows = pairs ? pair_rows : run->ranges,
                       .count = count,
                       .kind = kind,
                       .file = run->range_count ? rcal_kinds[kind].file : "pairs.csv",
                       .expected = expected,
                       .aside = aside};
    for (size_t i = 0; i < pairs; i++)
        pair_rows[i] = (rcal_range){.time = (double)i,
                                    .range = run->pairs[i].range,
                                    .beacon = run->pairs[i].beacon,
                                    .line = (int)i + 1};
    const rcal_status status =
        purpose == RCAL_SCREEN_FOR_TRACKING ? screen_for_tracking(&s) : screen_for_fitting(&s, purpose);
    for (size_t i = 0; pairs && i < s.count; i++)
        run->pairs[i] = run->pairs[pair_rows[i].line - 1];
    *(pairs ? &run->pair_count : &run->range_count) = s.count;
    return status == RCAL_OK ? RCAL_OK : RCAL_FAIL(error, status, "%s", refusal.message);
}
