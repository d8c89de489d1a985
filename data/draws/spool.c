#include "data/draws/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STRIP_VALUES = 1 << 19, TALLEST_STRIP = 8000 };

struct rcal_spool {
    size_t columns, rows;
    size_t height;  /* of a strip */
    FILE *file;     /* null while all rows fit in one */
    double strip[]; /* [column][row] */
};

rcal_spool *rcal_spool_create(size_t columns) {
    /* An odd height keeps a row's cells in different sets of the cache. */
    const size_t height =
        (STRIP_VALUES / columns < TALLEST_STRIP ? STRIP_VALUES / columns : TALLEST_STRIP) | 1;
    rcal_spool *spool = malloc(sizeof *spool + height * columns * sizeof *spool->strip);
    if (spool)
        *spool = (rcal_spool){.columns = columns, .height = height};
    return spool;
}

void rcal_spool_free(rcal_spool *spool) {
    if (spool && spool->file)
        (void)fclose(spool->file);
    free(spool);
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static rcal_status fail(rcal_error *error) {
    return RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot keep the draws there: %s; TMPDIR names the folder",
                     temporary_folder(), strerror(errno));
}

/* Not tmpfile, which ignores TMPDIR: /tmp is often memory. */
static FILE *open_nameless(void) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/rangecal-XXXXXX", temporary_folder());
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    FILE *file = fdopen(descriptor, "w+");
    if (!file)
        close(descriptor);
    return file;
}

rcal_status rcal_spool_append(rcal_spool *spool, const double *row, rcal_error *error) {
    const size_t at = spool->rows % spool->height, size = spool->height * spool->columns;
    if (at == 0 && spool->rows > 0) {
        spool->file = spool->file ? spool->file : open_nameless();
        if (!spool->file || fwrite(spool->strip, sizeof(double), size, spool->file) != size ||
            fflush(spool->file) != 0)
            return fail(error);
    }
    for (size_t column = 0; column < spool->columns; column++)
        spool->strip[column * spool->height + at] = row[column];
    spool->rows++;
    return RCAL_OK;
}

/* Some neighbouring columns of the strip that starts at row `top`. Null when the file fails. */
static const double *fetch(const rcal_spool *spool, size_t top, size_t column, size_t count, double *buffer) {
    if (top + spool->height >= spool->rows)
        return spool->strip + column * spool->height;
    const size_t bytes = count * spool->height * sizeof *buffer;
    const off_t offset = (off_t)(top * spool->columns + column * spool->height) * (off_t)sizeof *buffer;
    return pread(fileno(spool->file), buffer, bytes, offset) == (ssize_t)bytes ? buffer : NULL;
}

rcal_status rcal_spool_read(const rcal_spool *spool, const size_t *columns, size_t count, const size_t *place,
                            double *values, rcal_error *error) {
    double buffer[TALLEST_STRIP + 1];
    const size_t height = spool->height, rows = spool->rows;
    for (size_t first = 0, width = 1; first < count; first += width) {
        for (width = 1; first + width < count && (width + 1) * height <= RCAL_COUNT(buffer); width++)
            if (columns[first + width] != columns[first] + width)
                break;
        for (size_t top = 0; top < rows; top += height) {
            const double *cells = fetch(spool, top, columns[first], width, buffer);
            if (!cells)
                return fail(error);
            for (size_t i = 0; i < width; i++)
                for (size_t row = top; row < rows && row < top + height; row++)
                    values[(first + i) * rows + (place ? place[row] : row)] = cells[i * height + row - top];
        }
    }
    return RCAL_OK;
}
