/* What a screening expects of a row, and how it speaks of rows left out and of runs refused. */
#include "calib/screen/screener.h"
#include "model/sensor/path.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LISTED_SPANS = 6, LIST_SIZE = 192 };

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
static void list_marked(const rcal_screener *s, char text[LIST_SIZE]) {
    int used = 0, spans = 0;
    for (size_t i = 0; i < s->count && spans <= LISTED_SPANS; i++) {
        if (!s->aside[i])
            continue;
        const int first = s->rows[i].line;
        while (i + 1 < s->count && s->aside[i + 1] && s->rows[i + 1].line == s->rows[i].line + 1)
            i++;
        const char *comma = spans++ ? ", " : "";
        if (spans > LISTED_SPANS)
            used += snprintf(text + used, LIST_SIZE - used, ", ...");
        else if (s->rows[i].line == first)
            used += snprintf(text + used, LIST_SIZE - used, "%s%d", comma, first);
        else
            used += snprintf(text + used, LIST_SIZE - used, "%s%d-%d", comma, first, s->rows[i].line);
    }
}

void rcal_screen_set_aside(rcal_screener *s, const char *format, ...) {
    char lines[LIST_SIZE], why[RCAL_MESSAGE_SIZE];
    list_marked(s, lines);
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
    if (lost == 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    const char *plural = lost == 1 ? "" : "s";
    rcal_notes_add(s->notes, RCAL_NOTE_WARNING, "%s/%s: left out %zu range%s %s (%s%s %s)", s->run->name,
                   s->file, lost, plural, why, s->run->range_count ? "line" : "pair", plural, lines);
}

rcal_status rcal_screen_refuse(const rcal_screener *s, const char *file, const char *format, ...) {
    char why[RCAL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    return RCAL_FAIL(s->error, RCAL_BAD_INPUT, "%s/%s: %s", s->run->name, file, why);
}

void rcal_screen_warn(const rcal_screener *s, const char *file, const char *format, ...) {
    char why[RCAL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    rcal_notes_add(s->notes, RCAL_NOTE_WARNING, "%s/%s: %s", s->run->name, file, why);
}

const rcal_length_unit rcal_length_units[RCAL_LENGTH_UNITS] = {{1000, "millimetres"},
                                                               {100, "centimetres"},
                                                               {1 / 0.0254, "inches"},
                                                               {10, "decimetres"},
                                                               {1 / 0.3048, "feet"}};

rcal_unit_hint rcal_hint_at_unit(double too_large_by) {
    rcal_unit_hint hint = {""};
    for (size_t k = 0; k < RCAL_LENGTH_UNITS; k++)
        if (fabs(log(too_large_by / rcal_length_units[k].per_metre)) < 0.25)
            snprintf(hint.text, sizeof hint.text, "; is the unit %s?", rcal_length_units[k].name);
    return hint;
}
