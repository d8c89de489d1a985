#include "tests/diag/reference.h"

#include "tests/support/owned.h"

#include <stdlib.h>

static void release_draws(void *draws) {
    rcal_draws_free(draws);
    free(draws);
}

static void release_table(void *table) {
    rcal_table_free(table);
}

rcal_draws *reference_draws(const char *name) {
    const char *path = test_data(test_format("reference/%s", name));
    rcal_draws *draws = test_own(calloc(1, sizeof *draws), release_draws);
    rcal_error error;
    assert_ok(rcal_draws_read(&path, 1, draws, NULL, &error), error);
    return draws;
}

rcal_draws *make_draws(size_t columns, size_t chains, size_t length) {
    rcal_draws *draws = test_own(calloc(1, sizeof *draws), release_draws);
    rcal_error error;
    assert_ok(rcal_draws_create(draws, columns, chains, length, &error), error);
    for (size_t column = 0; column < columns; column++)
        snprintf(draws->names[column], RCAL_NAME_SIZE, "x%zu", column);
    return draws;
}

rcal_table *reference_table(const char *name) {
    rcal_table *table = NULL;
    rcal_error error;
    assert_ok(rcal_table_open(test_data(test_format("reference/%s", name)), NULL, &table, &error), error);
    return test_own(table, release_table);
}

bool reference_next(rcal_table *table) {
    rcal_status status = RCAL_OK;
    rcal_error error;
    const bool more = rcal_table_next(table, &status, &error);
    assert_ok(status, error);
    return more;
}

static size_t find_column(const rcal_table *table, const char *name) {
    size_t column = 0;
    while (column < rcal_table_columns(table) && strcmp(rcal_table_name(table, column), name) != 0)
        column++;
    cr_assert_lt(column, rcal_table_columns(table), "%s has no column %s", rcal_table_path(table), name);
    return column;
}

const char *reference_text(const rcal_table *table, const char *column) {
    return rcal_table_text(table, find_column(table, column));
}

double reference_number(rcal_table *table, const char *column) {
    double value = 0;
    rcal_error error;
    assert_ok(rcal_table_number(table, find_column(table, column), &value, &error), error);
    return value;
}

bool reference_is(const rcal_table *table, const char *column, const char *text) {
    return strcmp(reference_text(table, column), text) == 0;
}

void assert_matches(double actual, rcal_table *table, const char *column, double slack) {
    const double expected = reference_number(table, column);
    const bool close = isfinite(expected) && fabs(actual - expected) <= fmax(1e-9 * fabs(expected), slack);
    cr_assert(close || actual == expected || (isnan(actual) && isnan(expected)),
              "%s:%d: %s is %.17g, not %.17g", rcal_table_path(table), rcal_table_line(table), column, actual,
              expected);
}
