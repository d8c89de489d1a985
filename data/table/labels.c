#include "data/table/labels.h"

#include "data/table/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define BREAKS "\t,;|{}"
#define NUMERIC "0123456789+-.,"

size_t rcal_labels_find(const rcal_labels *labels, const char *name) {
    size_t i = 0;
    while (i < labels->count && strcmp(labels->names[i], name) != 0)
        i++;
    return i;
}

/* The place of this name with any unit or none, or the count. */
static size_t find_label(const rcal_labels *labels, const char *name) {
    const char *unit = strstr(name, " (");
    const size_t stem = unit ? (size_t)(unit - name) : strlen(name);
    size_t k = 0;
    while (k < labels->count && (strncmp(labels->names[k], name, stem) != 0 ||
                                 (labels->names[k][stem] && strncmp(labels->names[k] + stem, " (", 2) != 0)))
        k++;
    return k;
}

void rcal_labels_collect(rcal_labels *all, const rcal_labels *line) {
    for (size_t i = 0; i < line->count && all->count < RCAL_MAX_LABELS; i++) {
        const size_t k = find_label(all, line->names[i]);
        if (k == all->count || !strstr(all->names[k], " ("))
            memcpy(all->names[k], line->names[i], RCAL_LABEL_SIZE);
        all->count += k == all->count;
    }
}

/* A comma between digits is part of the value. */
static size_t measure_value(const char *text) {
    size_t length = strcspn(text, BREAKS " \"");
    while (length > 0 && text[length] == ',' && isdigit((unsigned char)text[length - 1]) &&
           isdigit((unsigned char)text[length + 1]))
        length += 1 + strcspn(text + length + 1, BREAKS " \"");
    return length;
}

/* The length of the unit that the text starts with, or 0. */
static size_t measure_unit(const char *text) {
    char word[16];
    const size_t length = strcspn(text, BREAKS " \"");
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    bool known = rcal_find_word("db dbm", word) >= 0;
    for (rcal_quantity quantity = RCAL_QUANTITY_TIME; quantity <= RCAL_QUANTITY_TURN_RATE; quantity++)
        known = known || rcal_unit_find(quantity, word);
    return known && !strpbrk(word, ":=") ? length : 0;
}

/* Adds a label and the value at `text`, and returns what follows them; null for a label met before. */
static const char *add(rcal_labels *labels, const char *label, size_t label_length, const char *text) {
    size_t length = measure_value(text);
    const size_t digits = isalpha((unsigned char)*text) ? 0 : strspn(text, NUMERIC);
    const char *unit = digits < length ? text + digits : text + length + strspn(text + length, " ");
    const size_t unit_length = digits > 0 ? measure_unit(unit) : 0;
    length = unit_length > 0 && digits < length ? digits : length;
    char *name = labels->names[labels->count];
    snprintf(name, RCAL_LABEL_SIZE, unit_length ? "%.*s (%.*s)" : "%.*s", (int)label_length, label,
             (int)unit_length, unit);
    snprintf(labels->values[labels->count], RCAL_LABEL_SIZE, "%.*s", (int)length, text);
    if (find_label(labels, name) < labels->count)
        return NULL;
    labels->count++;
    return unit_length ? unit + unit_length : text + length;
}

void rcal_labels_parse(const char *text, size_t length, rcal_labels *labels) {
    char line[RCAL_MAX_LABELS * RCAL_LABEL_SIZE];
    snprintf(line, sizeof line, "%.*s", (int)length, text);
    const char *at = line + strspn(line, " [");
    const size_t stamp = strspn(at, "0123456789:.-TZ");
    bool has_number = false;
    labels->count = 0;
    if (isdigit((unsigned char)*at) && at[stamp] && strchr(" ]", at[stamp])) {
        snprintf(labels->names[0], RCAL_LABEL_SIZE, "time");
        snprintf(labels->values[labels->count++], RCAL_LABEL_SIZE, "%.*s", (int)stamp, at);
        at += stamp;
    }
    while (at && *(at += strspn(at, BREAKS " \"]->")) && labels->count < RCAL_MAX_LABELS) {
        const size_t span = strcspn(at, BREAKS ":=");
        size_t label = span;
        while (label > 0 && strchr(" \"", at[label - 1]))
            label--;
        if (!at[span] || !strchr(":=", at[span]) || !isalpha((unsigned char)*at)) {
            at += span + (at[span] != '\0');
            continue;
        }
        const char *value = at + span + 1 + strspn(at + span + 1, " \t\"");
        has_number |= strspn(value, NUMERIC) > 0;
        at = add(labels, at, label, value);
    }
    labels->count = at && has_number ? labels->count : 0;
}
