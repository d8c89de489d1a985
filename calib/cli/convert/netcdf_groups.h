/* The groups of ArviZ's schema. Each function returns a netCDF status. */
#pragma once

#include "calib/export/saved.h"

typedef struct {
    bool log_likelihood; /* and with it a replicate of the data for every draw */
    uint64_t seed;
} convert_request;

/* Returns a libnetcdf status. */
int convert_write_groups(int file, const rcal_range_saved *saved, const convert_request *request);
