/* The ways people write a number or a time in a cell. */
#pragma once

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stddef.h>

enum { RCAL_ITEM_SIZE = 256 };

/* What a number shows of its file's decimal mark. In a doubtful one, such as 1,234, the mark may also
 * separate thousands; it is read as decimal. */
typedef enum {
    RCAL_NO_MARK,
    RCAL_SURE_POINT,
    RCAL_SURE_COMMA,
    RCAL_DOUBTFUL_POINT,
    RCAL_DOUBTFUL_COMMA,
    RCAL_MARK_KINDS
} rcal_decimal_mark;

/* The number times 10^`power`; NaN for an empty cell, NA and the like. False on other text. */
bool rcal_spelled_number(const char *text, int power, double *value, rcal_decimal_mark *mark);

/* ISO 8601 as Unix time, in UTC unless it gives a zone. A time with no date counts from midnight. */
bool rcal_spelled_time(const char *text, double *seconds);

/* Whether the word is among those of the list, which spaces separate. Ignores letter case.
 * Returns where it starts, or -1. */
int rcal_find_word(const char *list, const char *word);

/* Copies the next item of a list without the spaces around it, and moves past it. False at the end. */
bool rcal_list_next(const char **list, char separator, char item[RCAL_ITEM_SIZE]);

/* Adds an item to a list for a message, "a, b", which ends in "..." once it is full. */
void rcal_list_append(char *list, size_t size, const char *format, ...) RCAL_PRINTF(3);
