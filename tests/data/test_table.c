#include "data/table/table.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <unistd.h>

static void count_comment(const char *line, void *context) {
    *(int *)context += line[0] == '#';
}

Test(table, streams_rows_between_comments) {
    int comments = 0;
    const rcal_table_options options = {.on_comment = count_comment, .context = &comments};
    const char *path =
        test_write("draws.csv", "# a = 1\nlp__,\"m[1,2]\",Note\n# adapted\n-7.5,inf,\"two\nlines\"\n"
                                "\nnan,2e-3,\n# done\n");
    rcal_table *table = NULL;
    rcal_error error;
    rcal_status status = RCAL_OK;
    double value = 0;
    assert_ok(rcal_table_open(path, &options, &table, &error), error);
    cr_assert_eq(rcal_table_columns(table), 3);
    cr_assert_str_eq(rcal_table_name(table, 1), "m[1,2]");
    cr_assert(rcal_table_next(table, &status, &error) && rcal_table_line(table) == 4);
    cr_assert(rcal_table_number(table, 1, &value, &error) == RCAL_OK && isinf(value));
    cr_assert_str_eq(rcal_table_text(table, 2), "two\nlines");
    cr_assert_eq(rcal_table_number(table, 2, &value, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "draws.csv:4:");
    cr_assert(rcal_table_next(table, &status, &error) && rcal_table_line(table) == 7);
    cr_assert(rcal_table_number(table, 0, &value, &error) == RCAL_OK && isnan(value));
    cr_assert(!rcal_table_next(table, &status, &error) && status == RCAL_OK);
    cr_assert_eq(comments, 3);
    rcal_table_free(table);
}

static const char *write_repeated(const char *start, const char *piece, size_t times) {
    const char *path = test_write("large.csv", start);
    FILE *stream = fopen(path, "a");
    cr_assert(stream);
    char block[1000 * 8];
    const size_t length = strlen(piece);
    for (size_t i = 0; i < 1000 * length; i++)
        block[i] = piece[i % length];
    for (size_t i = 0; i < times / 1000; i++)
        fwrite(block, length, 1000, stream);
    cr_assert_eq(fclose(stream), 0);
    return path;
}

/* Rows of five bytes put a CR LF across the end of a block that is read. */
Test(table, counts_lines_across_reads) {
    rcal_table *table = NULL;
    rcal_error error;
    rcal_status status = rcal_table_open(write_repeated("a,b\r\n", "1,2\r\n", 100000), NULL, &table, &error);
    int line = 1;
    while (status == RCAL_OK && rcal_table_next(table, &status, &error))
        if (rcal_table_line(table) != ++line || strcmp(rcal_table_text(table, 1), "2") != 0)
            cr_assert_fail("line %d is misread", line);
    cr_assert(status == RCAL_OK && line == 100001);
    rcal_table_free(table);
}

Test(table, reads_a_pipe) {
    int ends[2];
    cr_assert(pipe(ends) == 0 && write(ends[1], "a b\n1 2\n", 8) == 8 && close(ends[1]) == 0);
    rcal_table *table = NULL;
    rcal_error error;
    rcal_status status = rcal_table_open(test_format("/dev/fd/%d", ends[0]), NULL, &table, &error);
    cr_assert(status == RCAL_OK && rcal_table_next(table, &status, &error));
    cr_assert_str_eq(rcal_table_text(table, 1), "2");
    rcal_table_free(table);
}

static void assert_past_limit(const char *path, const char *message) {
    rcal_table *table = NULL;
    rcal_error error;
    cr_assert_eq(rcal_table_open(path, NULL, &table, &error), RCAL_PAST_LIMIT);
    assert_contains(error.message, message);
}

Test(table, refuses_what_is_past_a_limit_before_reading_rows) {
    assert_past_limit(write_repeated("a,b\n1,2\n", "\n", RCAL_MAX_LINES), "more lines than the limit");
    assert_past_limit(write_repeated("a,b\n", "12345678", RCAL_MAX_LINE_BYTES / 8 + 1000),
                      ":2: the line is longer");
    assert_past_limit(write_repeated("a", ",a", RCAL_MAX_COLUMNS), "more columns than the limit");
}
