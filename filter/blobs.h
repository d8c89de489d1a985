/* Internal: questions about a belief that is given as weighted Gaussians in the plane. */
#pragma once

#include "filter/filter.h"

/* A mode lighter than this is a guess, and the mean of the whole belief is the better estimate. */
#define RCAL_LEADING_SHARE 0.1
/* A belief whose main mode holds less than this is ambiguous. */
#define RCAL_SETTLED_SHARE 0.9

/* Whether a blob lies within `radius`, and three of its own sds, of the centre of a mode. */
bool rcal_blob_joins(const rcal_blob *mode, const rcal_blob *blob, double radius);

/* Gathers the blobs into modes, heaviest first, and reorders them. Returns the number written. */
size_t rcal_blobs_modes(rcal_blob *blobs, size_t count, double radius, rcal_blob *modes, size_t capacity);

/* The main mode's centre and share, with the covariance of the whole belief about that centre. */
rcal_blob rcal_blobs_summary(rcal_blob *blobs, size_t count, double radius);

double rcal_blobs_mass_within(const rcal_blob *blobs, size_t count, double x, double y, double radius);
