#include "model/numeric/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void rcal_notes_add(rcal_notes *notes, rcal_note_kind kind, const char *format, ...) {
    if (!notes)
        return;
    rcal_note note = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < notes->count; i++)
        if (strcmp(notes->items[i].text, note.text) == 0)
            return;
    rcal_note *items = realloc(notes->items, (notes->count + 1) * sizeof *items);
    if (!items) {
        notes->lost++;
        return;
    }
    notes->items = items;
    items[notes->count++] = note;
}

void rcal_notes_free(rcal_notes *notes) {
    if (!notes)
        return;
    free(notes->items);
    *notes = (rcal_notes){0};
}
