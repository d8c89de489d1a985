/* A `calibrate` folder as the netCDF file that ArviZ opens with from_netcdf. */
#pragma once

#include "calib/cli/convert/netcdf_groups.h"

/* Exports the chosen range model. The file is written whole or not at all. */
rcal_status convert_to_netcdf(const char *folder, const char *path, const convert_request *request,
                              rcal_error *error);
