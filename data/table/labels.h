/* Lines such as a serial monitor's "12:00:01.5 -> from: 1A  Range: 1.62 m", as the cells of a table. */
#pragma once

#include <stddef.h>

enum { RCAL_MAX_LABELS = 32, RCAL_LABEL_SIZE = 64 };

typedef struct {
    char names[RCAL_MAX_LABELS][RCAL_LABEL_SIZE]; /* with any unit, as in "Range (m)" */
    char values[RCAL_MAX_LABELS][RCAL_LABEL_SIZE];
    size_t count;
} rcal_labels;

/* Leaves none for a line with no labelled number, or with one label twice. */
void rcal_labels_parse(const char *text, size_t length, rcal_labels *labels);

/* Adds the line's names to `all`. A name with a unit takes the place of the same without. */
void rcal_labels_collect(rcal_labels *all, const rcal_labels *line);

/* The place of this name, or the count. */
size_t rcal_labels_find(const rcal_labels *labels, const char *name);
