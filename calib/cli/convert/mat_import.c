#include "calib/cli/convert/convert.h"

#include "data/json.h"
#include "data/output.h"
#include "data/table/csv_write.h"
#include "data/table/table.h"

#include <endian.h>
#include <errno.h>
#include <matio.h>
#include <stdint.h>
#include <string.h>
#include <zlib.h>

typedef struct {
    const char *variable, *part, *header;
    size_t width;    /* of the matrix */
    size_t left_out; /* a column that the run has no use for, or the width */
} mat_table;

static const mat_table tables[] = {{"TD", "ranges", "time,beacon,range", 4, 1},
                                   {"TL", "beacons", "beacon,x,y", 3, 3},
                                   {"GT", "truth", "time,x,y,heading", 4, 4},
                                   {"DR", "odometry", "time,distance,dheading", 3, 3}};
enum { TABLES = RCAL_COUNT(tables) };

/* libmatio tells of damage only through its log, and gives the callback no context. */
static bool damaged;

#if MATIO_VERSION >= 1527
static void note_damage(int level, const char *message) {
#else
static void note_damage(int level, char *message) { /* NOLINT(readability-non-const-parameter) */
#endif
    (void)message;
    damaged |= level <= MATIO_LOG_LEVEL_CRITICAL;
}

/* Inflates a compressed variable for its checksum alone. One past the limit of rows is left to that check. */
static bool inflates(FILE *stream) {
    unsigned char in[1 << 14];
    unsigned char out[1 << 16];
    z_stream state = {0};
    int result = inflateInit(&state);
    while (result == Z_OK && state.total_out < 4 * sizeof(double) * RCAL_MAX_LINES) {
        if (state.avail_in == 0) {
            state.next_in = in;
            state.avail_in = (uInt)fread(in, 1, sizeof in, stream);
        }
        state.next_out = out;
        state.avail_out = sizeof out;
        result = inflate(&state, Z_NO_FLUSH);
    }
    inflateEnd(&state);
    return result == Z_OK || result == Z_STREAM_END;
}

/* What is wrong with the variables of a version 5 file, each of which states its type and size; or null. */
static const char *find_fault(FILE *stream, long start, long size) {
    uint32_t tag[2];
    while (fseek(stream, start, SEEK_SET) == 0 && fread(tag, sizeof tag, 1, stream) == 1) {
        start += (long)sizeof tag + (long)le32toh(tag[1]);
        if (start > size)
            return "cut short";
        if (le32toh(tag[0]) == MAT_T_COMPRESSED && !inflates(stream))
            return "damaged: a checksum fails";
    }
    return NULL;
}

/* libmatio checks no checksum, and fills the end of a variable that was cut short with zeros. */
static rcal_status check_whole(const char *path, rcal_error *error) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot read: %s", path, strerror(errno));
    char header[128];
    const bool is_version_5 =
        fread(header, sizeof header, 1, stream) == 1 && memcmp(header + 124, "\0\1IM", 4) == 0;
    const char *fault = is_version_5 && fseek(stream, 0, SEEK_END) == 0
                            ? find_fault(stream, sizeof header, ftell(stream))
                            : NULL;
    fclose(stream);
    return fault ? RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: the MAT file is %s", path, fault) : RCAL_OK;
}

/* GT, or Plaza1_GT as in the original release. */
static bool is_named(const matvar_t *variable, const mat_table *table) {
    const char *underscore = variable->name ? strrchr(variable->name, '_') : NULL;
    return variable->name && strcmp(underscore ? underscore + 1 : variable->name, table->variable) == 0;
}

static rcal_status find_variables(mat_t *file, const char *path, matvar_t *found[TABLES], rcal_error *error) {
    rcal_status status = RCAL_OK;
    for (matvar_t *variable = NULL; status == RCAL_OK && (variable = Mat_VarReadNextInfo(file));) {
        size_t i = 0;
        while (i < TABLES && !is_named(variable, &tables[i]))
            i++;
        if (i < TABLES && !found[i]) {
            found[i] = variable;
            continue;
        }
        if (i < TABLES)
            status = RCAL_FAIL(error, RCAL_BAD_INPUT,
                               "%s: both %.64s and %.64s could be the %s; keep one run a file", path,
                               found[i]->name, variable->name, tables[i].part);
        Mat_VarFree(variable);
    }
    return status;
}

static rcal_status load(mat_t *file, const char *path, const mat_table *table, matvar_t *variable,
                        rcal_error *error) {
    if (!variable)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: there is no variable %s or NAME_%s for the %s; the file may be cut short", path,
                         table->variable, table->variable, table->part);
    if (variable->class_type != MAT_C_DOUBLE || variable->isComplex || variable->rank != 2 ||
        (variable->dims[0] != table->width && variable->dims[1] != table->width))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: %.64s is not a matrix of doubles with %zu columns", path,
                         variable->name, table->width);
    if (variable->dims[0] >= RCAL_MAX_LINES || variable->dims[1] >= RCAL_MAX_LINES)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s: %.64s has more rows than the limit of %d", path,
                         variable->name, RCAL_MAX_LINES);
    if (Mat_VarReadDataAll(file, variable) != 0 || !variable->data || damaged)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: %.64s is empty or damaged", path, variable->name);
    return RCAL_OK;
}

/* Returns the number of rows. The matrix may hold a record in each row or in each column. */
static size_t write_table(FILE *stream, const mat_table *table, const matvar_t *variable) {
    const double *values = variable->data;
    const bool upright = variable->dims[1] == table->width;
    const size_t rows = variable->dims[upright ? 0 : 1];
    fprintf(stream, "%s\n", table->header);
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < table->width; column++)
            if (column != table->left_out)
                rcal_csv_write_number(stream,
                                      values[upright ? column * rows + row : row * table->width + column],
                                      column + 1 < table->width ? ',' : '\n');
    return rows;
}

rcal_status convert_from_mat(const char *path, const char *folder, json_t *counts, rcal_error *error) {
    rcal_status status = check_whole(path, error);
    if (status != RCAL_OK)
        return status;
    Mat_LogInitFunc("rangecal-convert", note_damage);
    mat_t *file = Mat_Open(path, MAT_ACC_RDONLY);
    if (!file)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: not a MAT file; `rangecal import` reads text", path);
    matvar_t *found[TABLES] = {NULL};
    rcal_output output = {0};
    status = find_variables(file, path, found, error);
    for (size_t i = 0; i < TABLES; i++) {
        char name[32];
        FILE *stream = NULL;
        snprintf(name, sizeof name, "%s.csv", tables[i].part);
        if (status == RCAL_OK)
            status = load(file, path, &tables[i], found[i], error);
        if (status == RCAL_OK)
            status = rcal_output_add_in(&output, folder, name, &stream, error);
        if (status == RCAL_OK)
            rcal_json_set_count(counts, tables[i].part, write_table(stream, &tables[i], found[i]));
        Mat_VarFree(found[i]);
    }
    Mat_Close(file);
    return rcal_output_finish_as(&output, folder, "rangecal-convert", status, error);
}
