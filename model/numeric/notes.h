/* Sentences for the user that are not failures. Libraries collect them; the caller shows them. */
#ifndef RCAL_MODEL_NUMERIC_NOTES_H
#define RCAL_MODEL_NUMERIC_NOTES_H

#include "model/numeric/status.h"

#include <stddef.h>

RCAL_BEGIN_C

typedef enum {
    RCAL_NOTE_FINDING, /* something the data show */
    RCAL_NOTE_UNSEEN,  /* something the data could not show */
    RCAL_NOTE_WARNING  /* something that looks wrong, or was left out */
} rcal_note_kind;

typedef struct {
    rcal_note_kind kind;
    char text[RCAL_MESSAGE_SIZE];
} rcal_note;

/* Starts zeroed. */
typedef struct {
    rcal_note *items;
    size_t count;
    size_t lost; /* notes there was no memory for */
} rcal_notes;

/* Appends a note, unless `notes` is null or already holds the same text. */
void rcal_notes_add(rcal_notes *notes, rcal_note_kind kind, const char *format, ...) RCAL_PRINTF(3);
void rcal_notes_append(rcal_notes *notes, const rcal_notes *more); /* either may be null */
void rcal_notes_free(rcal_notes *notes);

RCAL_END_C

#endif
