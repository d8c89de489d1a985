/* The parts of rangecal-convert. */
#pragma once

#include "calib/export/saved.h"

#include <jansson.h>

/* Writes TD, TL, GT and DR of a MATLAB log (Djugash, Hamner and Roth 2009) as a run, with their values and
 * order unchanged, and adds the rows of each of the run's files to `counts`. */
rcal_status convert_from_mat(const char *path, const char *folder, json_t *counts, rcal_error *error);

typedef struct {
    bool log_likelihood; /* and with it a replicate of the data for every draw */
    uint64_t seed;
} convert_request;

/* Writes the groups of ArviZ's schema. Returns a libnetcdf status. */
int convert_write_groups(int file, const rcal_range_saved *saved, const convert_request *request);

/* Exports the chosen range model of a `calibrate` folder. The file is written whole or not at all. */
rcal_status convert_to_netcdf(const char *folder, const char *path, const convert_request *request,
                              rcal_error *error);

/* Writes each row's log-likelihood and a replicate of it. Both are given the same other measurements, which
 * is what LOO-PIT needs. Threads may call it at once. */
void convert_pointwise(const rcal_range_saved *saved, size_t draw, uint64_t seed, double *log_likelihood,
                       double *replicate);
