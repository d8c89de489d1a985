/* The groups of ArviZ's schema. Each function returns a netCDF status. */
#ifndef RCAL_CALIB_CLI_CONVERT_NETCDF_GROUPS_H
#define RCAL_CALIB_CLI_CONVERT_NETCDF_GROUPS_H

#include "calib/export/saved.h"

/* posterior, sample_stats, observed_data and constant_data. */
int convert_write_groups(int file, const rcal_range_saved *saved);

/* log_likelihood, a block of observations at a time. */
int convert_write_log_likelihood(int file, const rcal_range_saved *saved);

#endif
