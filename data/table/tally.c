#include "data/table/tally.h"

#include "data/table/spelling.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void rcal_tally_add(rcal_tally *tally, int line) {
    if (tally->count < RCAL_COUNT(tally->lines))
        tally->lines[tally->count] = line;
    tally->count++;
}

void rcal_tally_note(const rcal_tally *tally, const rcal_source *source, rcal_note_kind kind,
                     const char *format, ...) {
    if (tally->count == 0)
        return;
    char text[RCAL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char lines[16 * RCAL_COUNT(tally->lines)] = "";
    for (size_t i = 0; i < tally->count && i < RCAL_COUNT(tally->lines); i++)
        rcal_list_append(lines, sizeof lines, "%d", tally->lines[i]);
    const char *plural = tally->count == 1 ? "" : "s";
    const char *mark = strchrnul(text, '#');
    rcal_notes_add(source->notes, kind, "%s: %.*s%zu row%s%s (line%s %s%s)", source->path, (int)(mark - text),
                   text, tally->count, plural, mark + (*mark != '\0'), plural, lines,
                   tally->count > RCAL_COUNT(tally->lines) ? ", ..." : "");
}
