/* The clock, and how a benchmark program ends when a call fails. */
#pragma once

#include "model/numeric/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void require(rcal_status status, const rcal_error *error) {
    if (status == RCAL_OK)
        return;
    fprintf(stderr, "%s\n", error->message);
    exit(EXIT_FAILURE);
}
