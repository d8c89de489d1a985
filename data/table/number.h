/* Doubles to and from decimal text: exact, fast, and the same in every locale. */
#pragma once

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stddef.h>

enum { RCAL_NUMBER_SIZE = 32 };

/* The shortest text that reads back as this value, or "nan", "inf" or "-inf". Returns its length. */
size_t rcal_number_format(double value, char text[RCAL_NUMBER_SIZE]);

/* True when the whole text is a decimal number such as -1.5e3. The value is that number times
 * 10^`power`, rounded once; it is infinite when the number is too large. */
bool rcal_number_parse(const char *text, int power, double *value);
