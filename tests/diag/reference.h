/* The reference files: draws, and tables of what ArviZ and R make of them. */
#pragma once

#include "data/draws/draws_file.h"
#include "data/table/table.h"
#include "tests/support/support.h"

/* Names are like "draws/main.csv". The results last until the test ends. */
rcal_draws *reference_draws(const char *name);
rcal_table *reference_table(const char *name);

bool reference_next(rcal_table *table);
const char *reference_text(const rcal_table *table, const char *column);
double reference_number(rcal_table *table, const char *column);
bool reference_is(const rcal_table *table, const char *column, const char *text);

/* To 1e-9 relative or `slack` absolute. NaN matches only NaN, and an infinity only itself. */
void assert_matches(double actual, rcal_table *table, const char *column, double slack);

/* Zeroed draws whose columns are named "x0", "x1" and so on. */
rcal_draws *make_draws(size_t columns, size_t chains, size_t length);
