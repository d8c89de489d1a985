/* The files of a run's folder. */
#pragma once

#include "data/run/import.h"

typedef struct {
    char names[RCAL_LOG_KINDS][16]; /* as the folder spells them, or else as usual */
    bool has[RCAL_LOG_KINDS];
    bool moves; /* it has a file of measurements */
} rcal_run_listing;

/* False, with errno set and no file listed, when the folder cannot be opened. */
bool rcal_run_list(const char *folder, rcal_run_listing *listing);
