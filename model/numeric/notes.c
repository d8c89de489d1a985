#include "model/numeric/scratch.h"
#include "model/numeric/status.h"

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
    rcal_error printable;
    rcal_error_set(&printable, "%s", note.text);
    memcpy(note.text, printable.message, sizeof note.text);
    for (size_t i = 0; i < notes->count; i++)
        if (strcmp(notes->items[i].text, note.text) == 0)
            return;
    if (rcal_resize(&notes->items, notes->count + 1, sizeof note, NULL) == RCAL_OK)
        notes->items[notes->count++] = note;
    else
        notes->lost++;
}

void rcal_notes_append(rcal_notes *notes, const rcal_notes *more) {
    for (size_t k = 0; more && k < more->count; k++)
        rcal_notes_add(notes, more->items[k].kind, "%s", more->items[k].text);
}

void rcal_notes_free(rcal_notes *notes) {
    if (!notes)
        return;
    free(notes->items);
    *notes = (rcal_notes){0};
}
