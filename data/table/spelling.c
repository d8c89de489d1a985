#include "data/table/spelling.h"

#include "data/table/number.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const char digits[] = "0123456789";
enum { MAX_SPELLED = 80 };

int rcal_find_word(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = list; length > 0 && !strchr(word, ' ') && (at = strcasestr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return (int)(at - list);
    return -1;
}

bool rcal_list_next(const char **list, char separator, char item[RCAL_ITEM_SIZE]) {
    if (!*list || !**list)
        return false;
    const char *start = *list + strspn(*list, " ");
    const char *end = strchrnul(start, separator);
    *list = end + (*end != '\0');
    while (end > start && end[-1] == ' ')
        end--;
    *(char *)mempcpy(item, start, end - start < RCAL_ITEM_SIZE ? (size_t)(end - start) : RCAL_ITEM_SIZE - 1) =
        '\0';
    return true;
}

void rcal_list_append(char *list, size_t size, const char *format, ...) {
    char item[RCAL_ITEM_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    const size_t length = strlen(list);
    if ((size_t)snprintf(list + length, size - length, "%s%s", length ? ", " : "", item) >= size - length)
        memcpy(list + size - sizeof "...", "...", sizeof "...");
}

static bool parse_non_finite(const char *text, double *value) {
    static const char missing[] =
        "nan na n/a null none - -- ? nan(ind) #n/a #div/0! #value! #num! #ref! #name?";
    const char *word = text + ((*text == '-' || *text == '+') && text[1]);
    const bool infinite = rcal_find_word("inf infinity", word) >= 0;
    *value = infinite ? copysign(INFINITY, *text == '-' ? -1 : 1) : NAN;
    return infinite || !*text || rcal_find_word(missing, word) >= 0;
}

/* Whether the mark could close the first group of thousands, and the text ends with the second. */
static bool may_separate_thousands(const char *text, const char *mark) {
    const char *start = text + (*text == '-' || *text == '+');
    return mark > start && mark - start <= 3 && *start != '0' && strlen(mark) == 4 &&
           strspn(mark + 1, digits) == 3;
}

/* Makes typographic signs plain, and each kind of space between thousands an ordinary one. */
static bool copy_plainly(const char *text, char plain[MAX_SPELLED]) {
    static const struct {
        const char *sign;
        char plain;
    } signs[] = {{"\u2212", '-'}, {"\u00A0", ' '}, {"\u202F", ' '}, {"\u2019", ' '}, {"'", ' '}};
    size_t length = 0;
    while (*text && length + 1 < MAX_SPELLED) {
        size_t i = 0;
        while (i < RCAL_COUNT(signs) && strncmp(text, signs[i].sign, strlen(signs[i].sign)) != 0)
            i++;
        plain[length] = *(i < RCAL_COUNT(signs) ? &signs[i].plain : text);
        text += i < RCAL_COUNT(signs) ? strlen(signs[i].sign) : 1;
        length += length > 0 || plain[0] != ' ';
    }
    while (length > 0 && plain[length - 1] == ' ')
        length--;
    plain[length] = '\0';
    return !*text;
}

/* Takes the separators out of 1,234.5, 1.234,5 and 1 234 567. Returns the one it took out, or 0. */
static char join_thousands(char *text) {
    char *start = text + (*text == '-' || *text == '+');
    char *at = start + strspn(start, digits);
    const char separator = *at;
    const bool grouped = separator && strchr(",. ", separator) && at > start && at - start <= 3 &&
                         (separator == ' ' || strpbrk(at + 1, ",."));
    for (; grouped && *at == separator && strspn(at + 1, digits) == 3; at += 3)
        memmove(at, at + 1, strlen(at));
    return (char)(grouped ? separator : 0);
}

static bool parse_regional(const char *text, int power, double *value, rcal_decimal_mark *mark) {
    char plain[MAX_SPELLED] = "";
    if (!copy_plainly(text, plain))
        return false;
    const char separator = join_thousands(plain);
    char *decimal = strpbrk(plain, ",.");
    if (decimal && *decimal == separator)
        return false;
    if (decimal) {
        const bool doubtful = !separator && may_separate_thousands(plain, decimal);
        if (*decimal == ',')
            *mark = doubtful ? RCAL_DOUBTFUL_COMMA : RCAL_SURE_COMMA;
        else
            *mark = doubtful ? RCAL_DOUBTFUL_POINT : RCAL_SURE_POINT;
        *decimal = '.';
    } else if (separator && separator != ' ') {
        *mark = separator == ',' ? RCAL_SURE_POINT : RCAL_SURE_COMMA;
    }
    return rcal_number_parse(plain, power, value);
}

bool rcal_spelled_number(const char *text, int power, double *value, rcal_decimal_mark *mark) {
    *mark = RCAL_NO_MARK;
    if (!rcal_number_parse(text, power, value))
        return parse_non_finite(text, value) || parse_regional(text, power, value, mark);
    const char *point = strchr(text, '.');
    if (point)
        *mark = may_separate_thousands(text, point) ? RCAL_DOUBTFUL_POINT : RCAL_SURE_POINT;
    return true;
}

/* Seconds east of UTC. */
static bool parse_zone(const char *text, long *offset) {
    struct tm zone = {0};
    text += *text == ' ';
    const char *end = rcal_find_word("utc gmt z", text) >= 0 || !*text ? "" : strptime(text, "%z", &zone);
    *offset = zone.tm_gmtoff;
    return end && !*end;
}

static const char *parse_calendar(const char *text, time_t *seconds) {
    static const char *const forms[] = {"%Y-%m-%dT%T", "%Y-%m-%d %T", "%Y/%m/%d %T", "%Y/%m/%d/%T", "%T"};
    /* strptime would take the 01 of 01/02/03 for a year. */
    const size_t first = strspn(text, digits) == 4 ? 0 : RCAL_COUNT(forms) - 1;
    for (size_t i = first; i < RCAL_COUNT(forms); i++) {
        struct tm calendar = {.tm_year = 70, .tm_mday = 1};
        const char *end = strptime(text, forms[i], &calendar);
        if (end) {
            const int day = calendar.tm_mday;
            *seconds = timegm(&calendar);
            return calendar.tm_mday == day && *seconds >= 0 ? end : NULL;
        }
    }
    return NULL;
}

bool rcal_spelled_time(const char *text, double *seconds) {
    time_t whole = 0;
    long offset = 0;
    const char *fraction = parse_calendar(text, &whole);
    if (!fraction)
        return false;
    const bool has_mark = *fraction == '.' || *fraction == ',';
    const size_t places = has_mark ? strspn(++fraction, digits) : 0;
    if (!parse_zone(fraction + places, &offset))
        return false;
    /* Going through text rounds once, as for the same time written in seconds. */
    char number[MAX_SPELLED];
    snprintf(number, sizeof number, "%lld.%.*s",
             (long long)(whole < offset ? whole - offset + 86400 : whole - offset), (int)places, fraction);
    return rcal_number_parse(number, 0, seconds);
}
