/* The rigid motion that brings one set of points nearest to another, in least squares. */
#pragma once

#include <stddef.h>

typedef enum {
    RCAL_ALIGN_PLANE,    /* turns about z */
    RCAL_ALIGN_MIRRORED, /* turns over, which in the plane is a mirror image */
    RCAL_ALIGN_SPACE     /* turns about any axis */
} rcal_alignment_kind;

/* It takes p to rotation (p - from) + to. */
typedef struct {
    double rotation[3][3];
    double from[3], to[3]; /* the two centroids */
} rcal_alignment;

typedef struct {
    double from[3], to[3];
} rcal_point_pair;

/* There is at least one pair. */
rcal_alignment rcal_align(const rcal_point_pair *pairs, size_t count, rcal_alignment_kind kind);

void rcal_alignment_apply(const rcal_alignment *alignment, const double point[3], double moved[3]);
