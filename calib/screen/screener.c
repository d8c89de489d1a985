/* What a screening expects of a row, and how it speaks of rows left out and of runs refused. */
#include "calib/screen/screener.h"
#include "model/sensor/path.h"

#include <math.h>

enum { LISTED_SPANS = 6 };

double rcal_ideal_reading(const rcal_range *row, const rcal_pose *pose, const rcal_beacon *beacons,
                          double tag_height) {
    const rcal_body body = rcal_level_body(pose->x, pose->y, pose->z + tag_height, 1, 0);
    const rcal_paths paths = rcal_paths_of(row);
    double reading = 0;
    for (size_t k = 0; k < paths.count; k++) {
        const rcal_beacon *beacon = &beacons[paths.beacon[k]];
        const double value[RCAL_PATH_END] = {[RCAL_BEACON_X] = beacon->x,
                                             [RCAL_BEACON_Y] = beacon->y,
                                             [RCAL_BEACON_Z] =
                                                 isnan(beacon->z) ? body.position[2] : beacon->z};
        rcal_prediction prediction;
        rcal_path_predict(value, 0, &body, &prediction);
        reading += paths.sign[k] * prediction.range;
    }
    return reading;
}

/* "2-40, 77, ..."; pairs have no lines, so they are counted from 1 instead. */
static rcal_text list_marked(const rcal_screener *s) {
    rcal_text list = {""};
    for (size_t i = 0, spans = 0; i < s->count && spans <= LISTED_SPANS; i++) {
        if (!s->aside[i])
            continue;
        const int first = s->rows[i].line;
        while (i + 1 < s->count && s->aside[i + 1] && s->rows[i + 1].line == s->rows[i].line + 1)
            i++;
        rcal_append(list.text, ", ",
                    ++spans > LISTED_SPANS     ? "..."
                    : s->rows[i].line == first ? "%d"
                                               : "%d-%d",
                    first, s->rows[i].line);
    }
    return list;
}

void rcal_screen_set_aside_as(rcal_screener *s, const char *why) {
    const rcal_text lines = list_marked(s);
    size_t kept = 0;
    while (kept < s->count && !s->aside[kept])
        kept++;
    for (size_t i = kept; i < s->count; i++) {
        s->rows[kept] = s->rows[i];
        s->expected[kept] = s->expected[i];
        kept += !s->aside[i];
        s->aside[i] = false;
    }
    const size_t lost = s->count - kept;
    s->count = kept;
    if (lost > 0)
        rcal_screen_warn(s, s->file, "left out %zu range%s %s (%s%s %s)", lost, rcal_plural(lost), why,
                         s->run->range_count ? "line" : "pair", rcal_plural(lost), lines.text);
}

const rcal_length_unit rcal_length_units[RCAL_LENGTH_UNITS] = {{1000, "millimetres"},
                                                               {100, "centimetres"},
                                                               {1 / 0.0254, "inches"},
                                                               {10, "decimetres"},
                                                               {1 / 0.3048, "feet"}};

rcal_text rcal_hint_at_unit(double too_large_by) {
    for (size_t k = 0; k < RCAL_LENGTH_UNITS; k++)
        if (fabs(log(too_large_by / rcal_length_units[k].per_metre)) < 0.25)
            return rcal_format("; is the unit %s?", rcal_length_units[k].name);
    return (rcal_text){""};
}

rcal_text rcal_word_differences(double factor) {
    const double light = 0.2998; /* m in a nanosecond */
    const double size = fabs(factor);
    rcal_text text = {""};
    if (factor < 0)
        rcal_append(text.text, "",
                    "the differences have the wrong sign: each must be the distance to `beacon` less that to "
                    "`reference`, so exchange those two columns");
    if (fabs(log(size)) > log(1.5))
        rcal_append(text.text, "; and ",
                    "the differences are %.3g times those of the distances, but must be in metres%s%s", size,
                    rcal_hint_at_unit(size).text,
                    fabs(log(size * light)) < 0.25 ? " If it is nanoseconds, name the column difference_ns"
                                                   : "");
    return text;
}
