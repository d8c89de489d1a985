#include "data/table/names.h"

#include "model/numeric/status.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

static const rcal_unit units[] = {
    {RCAL_QUANTITY_TIME, 0, 1, "s", "s sec secs second seconds"},
    {RCAL_QUANTITY_TIME, -3, 1, "ms", "ms msec msecs millis millisec milliseconds"},
    {RCAL_QUANTITY_TIME, -6, 1, "us", "us \u00B5s \u03BCs usec usecs micros microsec microseconds"},
    {RCAL_QUANTITY_TIME, -9, 1, "ns", "ns nsec nsecs nanos nanosec nanosecs nanoseconds"},
    {RCAL_QUANTITY_TIME, 0, 60, "min", "min minutes"},
    {RCAL_QUANTITY_TIME, 0, 3600, "h", "h hours"},
    {RCAL_QUANTITY_LENGTH, 0, 1, "m", "m metre metres meter meters"},
    {RCAL_QUANTITY_LENGTH, -2, 1, "cm", "cm centimetres centimeters"},
    {RCAL_QUANTITY_LENGTH, -3, 1, "mm", "mm millimetres millimeters"},
    {RCAL_QUANTITY_LENGTH, 3, 1, "km", "km"},
    {RCAL_QUANTITY_LENGTH, 0, 0.3048, "ft", "ft feet"},
    {RCAL_QUANTITY_LENGTH, 0, 0.0254, "in", "in inch inches"},
    {RCAL_QUANTITY_LENGTH, 0, 0.299792458, "ns", "ns nsec nanoseconds"}, /* of light */
    {RCAL_QUANTITY_ANGLE, 0, 1, "rad", "rad radian radians"},
    {RCAL_QUANTITY_ANGLE, -3, 1, "mrad", "mrad"},
    {RCAL_QUANTITY_ANGLE, 0, RCAL_PI / 180, "deg", "deg degree degrees \u00B0"},
    {RCAL_QUANTITY_SPEED, 0, 1, "m/s", "ms mps msec"},
    {RCAL_QUANTITY_SPEED, -2, 1, "cm/s", "cms cmps"},
    {RCAL_QUANTITY_SPEED, -3, 1, "mm/s", "mms mmps"},
    {RCAL_QUANTITY_SPEED, 0, 1 / 3.6, "km/h", "kmh kph"},
    {RCAL_QUANTITY_TURN_RATE, 0, 1, "rad/s", "rads radps radsec"},
    {RCAL_QUANTITY_TURN_RATE, 0, RCAL_PI / 180, "deg/s", "degs dps degps degsec \u00B0s"},
};

static bool is_letter_or_digit(char c) {
    return (unsigned char)c > 127 || isalnum((unsigned char)c);
}

void rcal_name_key(const char *name, char *key, size_t size) {
    size_t length = 0;
    for (; *name && length + 1 < size; name++)
        if (name[0] == '\xC2' && name[1] == '\xA0') /* a no-break space */
            name++;
        else if (is_letter_or_digit(*name))
            key[length++] = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    key[length] = '\0';
}

const rcal_unit *rcal_unit_find(rcal_quantity quantity, const char *name) {
    char key[16];
    rcal_name_key(name, key, sizeof key);
    for (const rcal_unit *unit = units; (*key < '0' || *key > '9') && unit < units + RCAL_COUNT(units);
         unit++)
        if (unit->quantity == quantity && rcal_find_word(unit->aliases, key) >= 0)
            return unit;
    return NULL;
}

static bool starts_word(const char *c) {
    return (is_letter_or_digit(c[-1]) && !is_letter_or_digit(*c)) ||
           (islower((unsigned char)c[-1]) && isupper((unsigned char)*c));
}

/* Of a path such as field.pose.position.x or /odom/pose/position/x, the last two parts say enough. */
static const char *drop_path(const char *name) {
    const char mark = *name == '/' ? '/' : '.';
    const char *last = strrchr(name, mark);
    const char *before = last ? memrchr(name, mark, (size_t)(last - name)) : NULL;
    if (before)
        return before + 1;
    return last && strncasecmp(name, "field.", strlen("field.")) == 0 ? last + 1 : name;
}

rcal_column_name rcal_name_parse(const char *cell, rcal_quantity quantity) {
    rcal_column_name parsed = {.unit = NULL};
    char base[RCAL_ITEM_SIZE];
    const char *name = strcmp(cell, "%time") == 0 ? "receipttime" : drop_path(cell);
    size_t length = strnlen(name, sizeof base - 1);
    for (size_t at = 1; at < length && !parsed.unit && quantity > RCAL_QUANTITY_PLAIN; at++) {
        if (!starts_word(name + at))
            continue;
        const bool says_in =
            strncasecmp(name + at + 1, "in", 2) == 0 && name[at + 3] && starts_word(name + at + 3);
        parsed.unit = rcal_unit_find(quantity, name + at);
        if (!parsed.unit && says_in)
            parsed.unit = rcal_unit_find(quantity, name + at + 3);
        if (parsed.unit)
            length = at;
    }
    const size_t bracket = strcspn(name, "([");
    if (bracket > 0 && bracket < length) {
        rcal_name_key(name + bracket, base, sizeof base);
        const bool harmless = parsed.unit || quantity <= RCAL_QUANTITY_PLAIN || !*base ||
                              rcal_find_word("utc unix epoch iso iso8601", base) >= 0;
        parsed.unknown_unit = harmless ? NULL : name + bracket;
        length = bracket;
    }
    *(char *)mempcpy(base, name, length) = '\0';
    /* A position or a quaternion with its frames in the middle, as in p_RS_R_x and q_RS_w. */
    const char *axis = strrchr(base, '_');
    if (axis && axis > base + 2 && base[1] == '_' && strchr("pq", base[0]) && isupper((unsigned char)base[2]))
        memmove(base + 1, axis, strlen(axis) + 1);
    rcal_name_key(base, parsed.key, sizeof parsed.key);
    return parsed;
}

/* Among columns with one alias the bare name wins, then one with a unit, and last "range (raw)". Of two
 * times the one in seconds wins, since the other may be its fraction. */
int rcal_name_rank(const rcal_field *field, const rcal_column_name *name) {
    const int place = rcal_find_word(field->aliases, name->key);
    const bool may_be_fraction = name->unit && field->quantity == RCAL_QUANTITY_TIME && name->unit->power < 0;
    return place < 0 ? INT_MAX
                     : 4 * place + (name->unknown_unit ? 3 : (name->unit != NULL) + may_be_fraction);
}
