#include "data/table/csv_write.h"

#include "data/table/number.h"

#include <csv.h>
#include <math.h>
#include <string.h>

/* Apostrophes in front of a formula are guarded too, so that every text reads back as itself. */
static bool needs_guard(const char *text) {
    const char *start = text + strspn(text, "'");
    double value = 0;
    return *start && (strchr("=+@\t\r", *start) || (*start == '-' && !rcal_number_parse(start, 0, &value)));
}

const char *rcal_csv_unguard(const char *cell) {
    return cell + (*cell == '\'' && needs_guard(cell));
}

void rcal_csv_write_text(FILE *stream, const char *text, char end) {
    const bool quoted = strpbrk(text, ",;|\" \t\r\n#%/") != NULL;
    if (quoted)
        putc(CSV_QUOTE, stream);
    if (needs_guard(text))
        putc('\'', stream);
    for (const char *c = text; *c; c++) {
        if (*c == CSV_QUOTE)
            putc(CSV_QUOTE, stream);
        putc(*c, stream);
    }
    if (quoted)
        putc(CSV_QUOTE, stream);
    putc(end, stream);
}

void rcal_csv_write_number(FILE *stream, double value, char end) {
    char text[RCAL_NUMBER_SIZE];
    const size_t length = isnan(value) ? 0 : rcal_number_format(value, text);
    text[length] = end;
    fwrite_unlocked(text, 1, length + 1, stream);
}

void rcal_csv_write_numbers(FILE *stream, const double *values, size_t count, char end) {
    for (size_t i = 0; i < count; i++)
        rcal_csv_write_number(stream, values[i], (char)(i + 1 < count ? ',' : end));
}
