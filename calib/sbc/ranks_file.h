/* A study's ranks as a CSV table, with a row for each quantity of each replicate. Every row repeats the
 * plan, so shards can be merged with no options, and those of different studies cannot. */
#pragma once

#include "calib/sbc/sbc.h"

/* Writes the replicates that are done, whole or not at all. */
rcal_status rcal_sbc_write(const rcal_sbc *study, const char *path, rcal_error *error);

/* Adds a file's replicates to the study, which starts zeroed and takes the plan of the first row read.
 * The caller frees the study, on failure too. */
rcal_status rcal_sbc_merge(rcal_sbc *study, const char *path, rcal_error *error);
