#include "calib/cli/track_output.h"

#include "data/json.h"
#include "data/table/csv_write.h"
#include "model/numeric/text.h"

#include <math.h>

void cli_write_track_header(FILE *stream, bool ping, bool height) {
    fprintf(stream, "time,x,y,heading,sd_x,sd_y,cov_xy,lost,ambiguous%s%s\n", ping ? ",ping" : "",
            height ? ",z,sd_z" : "");
}

void cli_write_track_row(FILE *stream, const rcal_estimate *row, const char *ping, bool height) {
    const double cells[] = {row->time,
                            row->x,
                            row->y,
                            row->heading,
                            sqrt(row->covariance[0][0]),
                            sqrt(row->covariance[1][1]),
                            row->covariance[0][1],
                            row->lost,
                            row->ambiguous};
    rcal_csv_write_numbers(stream, cells, RCAL_COUNT(cells), ping || height ? ',' : '\n');
    if (ping)
        rcal_csv_write_text(stream, ping, height ? ',' : '\n');
    if (height)
        rcal_csv_write_numbers(stream, (double[]){row->z, row->sd_z}, 2, '\n');
}

enum { RESTAMPED = RCAL_REJECTION_COUNT, UNWRAPPED, CLOCK_JUMPS, FINDINGS };

static const struct {
    const char *key, *verb, *noun, *reason;
} findings[FINDINGS] = {
    [RCAL_REJECTED_INVALID] = {"invalid", "Left out", "measurement", "that the filter cannot take"},
    [RCAL_REJECTED_NO_REPLY] = {"no_reply", "Left out", "range", "that cannot be a distance"},
    [RCAL_REJECTED_STUCK] = {"stuck", "Left out", "range", "from a beacon stuck at one value"},
    [RCAL_REJECTED_REPEAT] = {"repeated", "Left out", "measurement", "repeating an earlier line"},
    [RCAL_REJECTED_IMPOSSIBLE_STEP] = {"impossible_steps", "Left out", "odometry step",
                                       "too large to be real"},
    [RCAL_REJECTED_STAMP] = {"stray_stamps", "Left out", "range", "stamped far from the lines around"},
    [RCAL_REJECTED_UNSURVEYED] = {"unsurveyed", "Left out", "time difference",
                                  "with a beacon that has no position"},
    [RESTAMPED] = {"restamped_steps", "Restamped", "odometry step", "stamped far from the lines around"},
    [UNWRAPPED] = {"unwrapped_turns", "Took a whole turn off", "odometry step",
                   "where the heading wraps round"},
    [CLOCK_JUMPS] = {"clock_jumps", "Tracked on through", "jump", "of a clock"}};

static size_t count_of(const rcal_intake_counts *counts, int finding) {
    const size_t repairs[] = {counts->restamped_steps, counts->unwrapped_turns, counts->clock_jumps};
    return finding < RESTAMPED ? counts->rejected[finding] : repairs[finding - RESTAMPED];
}

static rcal_text describe(const rcal_range *row, const rcal_beacon *beacons) {
    if (row->beacon < 0)
        return rcal_format("; the first, at time %.3f, has distance %g", row->time, row->range);
    return rcal_format("; the first, on line %d, has %g from beacon %s at time %.3f", row->line, row->range,
                       beacons[row->beacon].id, row->time);
}

void cli_note_intake(const rcal_filter *filter, const rcal_intake_counts *noted, rcal_notes *notes) {
    const rcal_intake_counts *counts = rcal_filter_intake_counts(filter);
    for (int k = RCAL_REJECTED_INVALID; k < FINDINGS; k++) {
        const size_t count = count_of(counts, k);
        if (count == 0 || (noted && count_of(noted, k) > 0))
            continue;
        rcal_text first = {""};
        if (k > RCAL_REJECTED_INVALID && k < RESTAMPED)
            first = describe(&counts->first[k], rcal_filter_beacon(filter, 0));
        rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s %zu %s%s %s%s.", findings[k].verb, count,
                       findings[k].noun, rcal_plural(count), findings[k].reason, first.text);
    }
}

json_t *cli_intake_json(const rcal_filter *filter) {
    json_t *object = json_object();
    for (int k = RCAL_REJECTED_INVALID; k < FINDINGS; k++)
        rcal_json_set_count(object, findings[k].key, count_of(rcal_filter_intake_counts(filter), k));
    return object;
}
