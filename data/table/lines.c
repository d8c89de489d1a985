#include "data/table/lines.h"

#include "data/table/table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Room for the lines peeked at and one more. Pages that are never touched cost nothing. */
enum { CHUNK = 1 << 16, CAPACITY = 2 * RCAL_MAX_LINE_BYTES + 2 * CHUNK };

static rcal_status cannot_read(const rcal_lines *lines, rcal_error *error) {
    return RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot read: %s", lines->path, strerror(errno));
}

static rcal_status read_more(rcal_lines *lines, rcal_error *error) {
    if (!lines->peeking && lines->next > 0) {
        lines->filled -= lines->next;
        memmove(lines->buffer, lines->buffer + lines->next, lines->filled);
        lines->next = 0;
    }
    const ssize_t count = TEMP_FAILURE_RETRY(read(lines->descriptor, lines->buffer + lines->filled, CHUNK));
    if (count < 0)
        return cannot_read(lines, error);
    lines->exhausted = count == 0;
    lines->filled += (size_t)count;
    lines->buffer[lines->filled] = '\0';
    return RCAL_OK;
}

/* Reads until the buffer holds the line, its ending and the byte that may complete a CR LF. */
static rcal_status measure_line(rcal_lines *lines, size_t *length, rcal_error *error) {
    for (*length = 0;;) {
        const char *start = lines->buffer + lines->next;
        const size_t available = lines->filled - lines->next;
        *length += strcspn(start + *length, "\r\n");
        if (*length > RCAL_MAX_LINE_BYTES)
            return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s:%d: the line is longer than the limit of %d MiB",
                             lines->path, lines->number + 1, RCAL_MAX_LINE_BYTES >> 20);
        if (*length < available && start[*length] == '\0')
            ++*length;
        else if (*length + 1 < available || lines->exhausted)
            break;
        else
            RCAL_TRY(read_more(lines, error));
    }
    return RCAL_OK;
}

bool rcal_lines_next(rcal_lines *lines, rcal_status *status, rcal_error *error) {
    size_t length = 0;
    if (lines->peeking && lines->next > RCAL_MAX_LINE_BYTES)
        return false;
    *status = measure_line(lines, &length, error);
    if (*status != RCAL_OK || lines->next == lines->filled)
        return false;
    if (++lines->number > RCAL_MAX_LINES) {
        *status = RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s: more lines than the limit of %d; split the log",
                            lines->path, RCAL_MAX_LINES);
        return false;
    }
    const char *text = lines->buffer + lines->next;
    const char *end = text + length;
    lines->next += length + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    /* A logger that loses power leaves runs of zero bytes. */
    while (text < end && *text == '\0')
        text++;
    lines->text = text;
    lines->length = (size_t)(end - text);
    return true;
}

void rcal_lines_rewind(rcal_lines *lines) {
    lines->next = 0;
    lines->number = 0;
}

/* Refuses a file that is past the limits before its rows take any memory. */
static rcal_status check_limits(rcal_lines *lines, rcal_error *error) {
    struct stat file;
    if (fstat(lines->descriptor, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size <= RCAL_MAX_LINES)
        return RCAL_OK;
    rcal_lines trial = *lines;
    rcal_status status = RCAL_OK;
    trial.peeking = false;
    while (rcal_lines_next(&trial, &status, error))
        continue;
    lines->buffer[0] = '\0';
    return lseek(lines->descriptor, 0, SEEK_SET) == 0 ? status : cannot_read(lines, error);
}

static rcal_status check_is_text(rcal_lines *lines, rcal_error *error) {
    size_t length = 0;
    RCAL_TRY(measure_line(lines, &length, error));
    const char *start = lines->buffer;
    const char *kind = NULL;
    if (lines->filled < 4)
        return RCAL_OK;
    if (strncmp(start, "\xFF\xFE", 2) == 0 || strncmp(start, "\xFE\xFF", 2) == 0 ||
        (!start[0] == !start[2] && !start[1] == !start[3] && !start[0] != !start[1]))
        kind = "in UTF-16; save it as UTF-8";
    else if (strncmp(start, "#ROSBAG", 7) == 0 || strncmp(start, "\x89MCAP", 5) == 0 ||
             strcmp(start, "SQLite format 3") == 0)
        kind = "a bag, which rangecal-bag reads";
    else if (strncmp(start, "PK\3\4", 4) == 0)
        kind = "a workbook or a zip archive; save its table as CSV";
    return kind ? RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: the file is %s", lines->path, kind) : RCAL_OK;
}

rcal_status rcal_lines_open(rcal_lines *lines, const char *path, rcal_error *error) {
    *lines = (rcal_lines){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC), .peeking = true};
    if (lines->descriptor < 0)
        return cannot_read(lines, error);
    lines->buffer = malloc(CAPACITY);
    if (!lines->buffer)
        return RCAL_OUT_OF_MEMORY(error);
    memset(lines->buffer, 0, 4);
    RCAL_TRY(check_limits(lines, error));
    return check_is_text(lines, error);
}

void rcal_lines_close(rcal_lines *lines) {
    if (lines->descriptor >= 0)
        close(lines->descriptor);
    free(lines->buffer);
}

size_t rcal_lines_comment_mark(const rcal_lines *lines) {
    size_t at = 0;
    while (at < lines->length && (lines->text[at] == ' ' || lines->text[at] == '\t'))
        at++;
    const char *mark = lines->text + at;
    /* A spreadsheet's errors, such as #N/A, are cells. */
    static const char *const errors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"};
    for (size_t i = 0; *mark == '#' && i < RCAL_COUNT(errors); i++)
        if (strncmp(mark, errors[i], strlen(errors[i])) == 0)
            return 0;
    if (*mark == '#' || *mark == '%')
        return at + 1;
    return mark[0] == '/' && mark[1] == '/' ? at + 2 : 0;
}
