/* A `calibrate` folder as the netCDF file that ArviZ opens with from_netcdf. */
#ifndef RCAL_CALIB_CLI_CONVERT_NETCDF_EXPORT_H
#define RCAL_CALIB_CLI_CONVERT_NETCDF_EXPORT_H

#include "model/numeric/status.h"

#include <stdbool.h>

/* Exports the chosen range model. The file is written whole or not at all. */
rcal_status convert_to_netcdf(const char *folder, const char *path, bool log_likelihood, rcal_error *error);

#endif
