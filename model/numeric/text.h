/* Short texts for messages, returned by value. One that is too long is cut. */
#pragma once

#include "model/numeric/status.h"

typedef struct {
    char text[RCAL_MESSAGE_SIZE];
} rcal_text;

rcal_text rcal_format(const char *format, ...) RCAL_PRINTF(1);

/* Adds a part to a text of RCAL_MESSAGE_SIZE bytes, after the separator unless it is the first. */
void rcal_append(char *text, const char *separator, const char *format, ...) RCAL_PRINTF(3);

static inline const char *rcal_plural(size_t count) {
    return count == 1 ? "" : "s";
}
