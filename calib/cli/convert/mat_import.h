/* The MATLAB logs of Djugash, Hamner and Roth (2009), "Navigating with ranging radios". */
#pragma once

#include "model/numeric/status.h"

#include <jansson.h>

/* Writes TD, TL, GT and DR as a run, with their values and order unchanged, and adds the rows of each of the
 * run's files to `counts`. */
rcal_status convert_from_mat(const char *path, const char *folder, json_t *counts, rcal_error *error);
