#include "data/table/tally.h"

#include <string.h>

void rcal_tally_add(rcal_tally *tally, int line) {
    if (tally->count < RCAL_COUNT(tally->lines))
        tally->lines[tally->count] = line;
    tally->count++;
}

void rcal_tally_note(const rcal_tally *tally, const rcal_source *source, rcal_note_kind kind,
                     const char *text) {
    char lines[RCAL_MESSAGE_SIZE] = "";
    for (size_t i = 0; i < tally->count && i < RCAL_COUNT(tally->lines); i++)
        rcal_append(lines, ", ", "%d", tally->lines[i]);
    const char *plural = rcal_plural(tally->count), *mark = strchrnul(text, '#');
    if (tally->count > 0)
        rcal_notes_add(source->notes, kind, "%s: %.*s%zu row%s%s (line%s %s%s)", source->path,
                       (int)(mark - text), text, tally->count, plural, mark + (*mark != '\0'), plural, lines,
                       tally->count > RCAL_COUNT(tally->lines) ? ", ..." : "");
}
