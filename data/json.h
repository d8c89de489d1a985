/* Small helpers over jansson. Those that make a value return null only when memory runs out. */
#pragma once

#include "model/numeric/status.h"

#include <jansson.h>

/* JSON null when the value is not finite. */
json_t *rcal_json_number(double value);
json_t *rcal_json_numbers(const double *values, size_t count);

/* JSON null for a null pointer. Text that is not UTF-8, as a path may be, gets '?' for its high bytes. */
json_t *rcal_json_text(const char *text);

/* [{"kind": "finding" | "unseen" | "warning", "text": ...}] */
json_t *rcal_json_notes(const rcal_notes *notes);

/* Takes over the value. The key may be any text, as for rcal_json_text. */
void rcal_json_set(json_t *object, const char *key, json_t *value);
void rcal_json_set_number(json_t *object, const char *key, double value);
void rcal_json_set_count(json_t *object, const char *key, size_t count);
void rcal_json_set_text(json_t *object, const char *key, const char *text);

/* The object under this key, which is added if it is absent. The parent owns it. */
json_t *rcal_json_child(json_t *object, const char *key);
