/* The sort behind ranks and Pareto tails. */
#pragma once

#include <stddef.h>

typedef struct {
    double value;
    size_t index;
} rcal_indexed;

/* Ascending by value, which must not be NaN; ties keep their order. `spare` holds `count` items too. */
void rcal_sort_indexed(rcal_indexed *items, rcal_indexed *spare, size_t count);
