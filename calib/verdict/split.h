/* Divides runs into a part to fit and a part to try the fit on. */
#pragma once

#include "model/numeric/status.h"
#include "model/run.h"

/* The runs are views of the originals' arrays. */
typedef struct {
    rcal_run *fitted; /* as many as the originals; only the last is cut */
    rcal_run tried;
    rcal_pair *pairs;                    /* of both, when the last run is static */
    char description[RCAL_MESSAGE_SIZE]; /* of `tried` */
} rcal_split;

/* Holds out the last third of the last run, since its offsets last stepped, or a third of its placements.
 * RCAL_BAD_INPUT says that there is too little to divide. The caller frees the split either way. */
rcal_status rcal_split_create(const rcal_run *runs, size_t count, rcal_split *split, rcal_error *error);
void rcal_split_free(rcal_split *split);
