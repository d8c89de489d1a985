/* Internal: a bank of weighted Gaussians that share one layout, in memory set aside at creation. */
#ifndef RCAL_FILTER_MIXTURE_BANK_PRIVATE_H
#define RCAL_FILTER_MIXTURE_BANK_PRIVATE_H

#include "filter/engine.h"

/* The first RCAL_STATES of every layout. Without odometry the last two are the velocity. */
enum { RCAL_X, RCAL_Y, RCAL_HEADING, RCAL_BIAS, RCAL_VX = RCAL_HEADING, RCAL_VY = RCAL_BIAS };

/* In a bank whose map starts after them: the errors of the odometry's scale, the curve and kappa, and the
 * tag's own offset, which is in the range of every beacon. */
enum { RCAL_SCALE_STATE = RCAL_STATES, RCAL_CURVE_STATE, RCAL_KAPPA_STATE, RCAL_TAG_STATE };

typedef struct {
    double *values;
    size_t count, capacity;
    size_t size;  /* the states in use */
    size_t width; /* the states there is room for, and the length of a covariance row */
    size_t map;   /* the states from here on are beacons' positions */
    bool turns;   /* the third state is an angle */
} rcal_bank;

/* One Gaussian, in place. Weights are shared out over all of an engine's banks. */
typedef struct {
    double *weight, *mean, *covariance;
} rcal_hypothesis;

static inline size_t rcal_bank_stride(const rcal_bank *bank) {
    return 1 + bank->width * (bank->width + 1);
}

static inline rcal_hypothesis rcal_bank_at(const rcal_bank *bank, size_t index) {
    double *first = bank->values + index * rcal_bank_stride(bank);
    return (rcal_hypothesis){first, first + 1, first + 1 + bank->width};
}

/* False when memory runs out. The caller frees `values`. */
bool rcal_bank_create(rcal_bank *bank, size_t capacity, size_t width, size_t map, bool turns);
void rcal_bank_copy(rcal_bank *to, const rcal_bank *from);

/* Appends a hypothesis of zeros, for which there must be room. */
rcal_hypothesis rcal_bank_add(rcal_bank *bank, double weight);

/* Copies the mean and covariance of the states from `first` to before `last`. */
void rcal_hypothesis_copy_block(rcal_hypothesis to, size_t to_width, rcal_hypothesis from, size_t from_width,
                                size_t first, size_t last);

double rcal_bank_mass(const rcal_bank *bank);
void rcal_bank_scale(rcal_bank *bank, double factor);

/* The bank must not be empty. */
rcal_hypothesis rcal_bank_best(const rcal_bank *bank);

/* Drops those lighter than `floor`. */
void rcal_bank_prune(rcal_bank *bank, double floor);

/* Keeps at most the heaviest `count`. `scratch` has room for every weight. */
void rcal_bank_keep(rcal_bank *bank, size_t count, double *scratch);

/* Replaces `into` with the Gaussian that has the moments of the two together. */
void rcal_bank_absorb(const rcal_bank *bank, rcal_hypothesis into, rcal_hypothesis other);

/* Merges those that have come to say the same, once they are few enough to compare in pairs. */
void rcal_bank_merge(rcal_bank *bank);

#endif
