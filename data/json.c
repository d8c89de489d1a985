#include "data/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *rcal_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *rcal_json_numbers(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(array, rcal_json_number(values[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    return array;
}

json_t *rcal_json_text(const char *text) {
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);
    if (!ascii)
        return string;
    for (char *c = ascii; *c; c++)
        if ((unsigned char)*c > 127)
            *c = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *rcal_json_notes(const rcal_notes *notes) {
    static const char *const kinds[] = {
        [RCAL_NOTE_FINDING] = "finding", [RCAL_NOTE_UNSEEN] = "unseen", [RCAL_NOTE_WARNING] = "warning"};
    json_t *array = json_array();
    for (size_t i = 0; notes && i < notes->count; i++)
        json_array_append_new(array, json_pack("{s:s, s:o}", "kind", kinds[notes->items[i].kind], "text",
                                               rcal_json_text(notes->items[i].text)));
    return array;
}

void rcal_json_set(json_t *object, const char *key, json_t *value) {
    json_t *name = rcal_json_text(key);
    json_object_set_new(object, json_string_value(name), value);
    json_decref(name);
}

void rcal_json_set_number(json_t *object, const char *key, double value) {
    rcal_json_set(object, key, rcal_json_number(value));
}

void rcal_json_set_count(json_t *object, const char *key, size_t count) {
    rcal_json_set(object, key, json_integer((json_int_t)count));
}

void rcal_json_set_text(json_t *object, const char *key, const char *text) {
    rcal_json_set(object, key, rcal_json_text(text));
}

json_t *rcal_json_child(json_t *object, const char *key) {
    json_t *name = rcal_json_text(key);
    const char *valid = json_string_value(name);
    if (!json_is_object(json_object_get(object, valid)))
        json_object_set_new(object, valid, json_object());
    json_t *child = json_object_get(object, valid);
    json_decref(name);
    return child;
}
