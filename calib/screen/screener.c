/* How a screening speaks: of the rows that it leaves out, and of the runs that it refuses. */
#include "calib/screen/screener_private.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LISTED_SPANS = 6, LIST_SIZE = 192 };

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
    for (size_t i = 0; i < s->count; i++) {
        s->rows[kept] = s->rows[i];
        s->distance[kept] = s->distance[i];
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
                   s->file, lost, plural, why, s->run->pair_count ? "pair" : "line", plural, lines);
}

rcal_status rcal_screen_refuse(const rcal_screener *s, const char *file, const char *format, ...) {
    char why[RCAL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    return RCAL_FAIL(s->error, RCAL_BAD_INPUT, "%s/%s: %s", s->run->name, file, why);
}

rcal_status rcal_screen_forgive(const rcal_screener *s, rcal_status status) {
    if (status != RCAL_BAD_INPUT)
        return status;
    rcal_notes_add(s->notes, RCAL_NOTE_WARNING, "%s", s->error->message);
    return RCAL_OK;
}

const char *rcal_screen_length_hint(double too_large_by) {
    static const struct {
        double factor;
        const char *hint;
    } units[] = {{1000, "; is the unit millimetres?"}, {100, "; is the unit centimetres?"},
                 {39.37, "; is the unit inches?"},     {10, "; is the unit decimetres?"},
                 {3.281, "; is the unit feet?"},       {0.001, "; is the unit kilometres?"}};
    for (size_t k = 0; k < RCAL_COUNT(units); k++)
        if (fabs(log(too_large_by / units[k].factor)) < 0.25)
            return units[k].hint;
    return "";
}
