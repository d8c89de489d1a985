/* Internal: a bank of weighted Gaussians that share one layout, in memory set aside at creation. */
#pragma once

#include "filter/engine.h"

/* A hypothesis's states are the motion's, then any errors of the calibration, then any beacons' positions. */
typedef struct {
    const rcal_motion_model *model;
    size_t motion; /* how many of the model's states it has: the core, or all */
    size_t map;    /* where the beacons' positions begin */
    size_t size;   /* the states in use */
    size_t rows;   /* the states there is room for */
    size_t links;  /* whose blockage each hypothesis follows; only tracks have any */
    size_t capacity, count;
    size_t width;  /* of a covariance row: whole vectors, padded with zeros */
    size_t stride; /* of a hypothesis */
    double *values;
} rcal_bank;

/* What a track holds beside its Gaussian. All are 0 in one that goes by the calibration. */
typedef struct {
    double variant;   /* names the last departure from the calibration that it took; see departure.c */
    double agility;   /* what the variance of the motion's noise gains, as a multiple of itself */
    double noise;     /* what the variance of a path's noise gains, likewise */
    double refitted;  /* 1 once it has learnt the radios afresh; see refit.c */
    double walls;     /* the share of its latest paths that were blocked */
    double bulge;     /* how far the last range's sphere left its tangent across the Gaussian, in noise sds */
    double blocked[]; /* each link's chance of being blocked, less its chance with no past */
} rcal_track_extras;

/* One Gaussian, in place. Weights are shared out over all of an engine's banks. */
typedef struct {
    double *mean, *covariance, *weight;
    rcal_track_extras *extras;
} rcal_hypothesis;

static inline rcal_hypothesis rcal_bank_at(const rcal_bank *bank, size_t index) {
    double *mean = bank->values + index * bank->stride, *weight = mean + bank->width * (bank->rows + 1);
    return (rcal_hypothesis){mean, mean + bank->width, weight, (rcal_track_extras *)(weight + 1)};
}

static inline rcal_gaussian rcal_bank_gaussian(const rcal_bank *bank, rcal_hypothesis h) {
    return (rcal_gaussian){h.mean, h.covariance, bank->motion, bank->size, bank->width};
}

/* The factor in the variance of a hypothesis's motion. A robot that is surely faster than the calibration's
 * ever was, at root two times its rms speed, changes its velocity faster too. The limit on that keeps a wrong
 * hypothesis from feeding on its own noise. */
RCAL_INLINE double rcal_bank_agility(const rcal_bank *bank, rcal_hypothesis h, bool is_tracks) {
    const double departed = is_tracks ? 1 + h.extras->agility : 1;
    if (rcal_motion_has_odometry(bank->model))
        return departed;
    const size_t v = bank->model->velocity;
    const double most = 100, usual = bank->model->velocity_sd[RCAL_X];
    const double variance = h.covariance[v * (bank->width + 1)] + h.covariance[(v + 1) * (bank->width + 1)];
    const double ratio =
        (h.mean[v] * h.mean[v] + h.mean[v + 1] * h.mean[v + 1] - variance) / (2 * usual * usual);
    return departed * (ratio < 1 ? 1 : ratio < most ? ratio : most);
}

/* Completes a bank whose members are set as far as `capacity`. */
RCAL_INLINE rcal_bank rcal_bank_sized(rcal_bank bank) {
    bank.size = bank.rows;
    bank.width = rcal_whole_quads(bank.rows);
    bank.stride = bank.width * (bank.rows + 1) +
                  rcal_whole_quads(1 + sizeof(rcal_track_extras) / sizeof(double) + bank.links);
    return bank;
}

/* The same, with memory. */
rcal_bank rcal_bank_create(rcal_bank bank, rcal_pool *pool);
void rcal_bank_copy(rcal_bank *to, const rcal_bank *from);

/* The same bank with the motion's layout as constants, so that a kernel's loops unroll. `model` is
 * its own. */
RCAL_INLINE rcal_bank rcal_bank_unrolled(const rcal_bank *bank, size_t axes, bool odometry, bool core_only,
                                         rcal_motion_model *model) {
    const rcal_motion_model states = rcal_motion_states(axes, odometry, false);
    *model = *bank->model;
    memcpy(model, &states, offsetof(rcal_motion_model, velocity_sd));
    rcal_bank fixed = *bank;
    fixed.model = model;
    fixed.motion = core_only ? states.core : states.size;
    if (!core_only)
        return fixed;
    fixed.map = fixed.rows = states.core;
    fixed.links = 0;
    return rcal_bank_sized(fixed);
}

/* Calls `function(bank, is_tracks, ...)` with the usual layouts unrolled. A build for size keeps
 * one copy. */
#ifdef __OPTIMIZE_SIZE__
#define RCAL_BANK_CALL(function, bank, ...) function(*(bank), (bank)->links > 0, __VA_ARGS__)
#else
#define RCAL_BANK_UNROLLED(bank, axes, odometry, core_only) \
    rcal_bank_unrolled(bank, axes, odometry, core_only, &(rcal_motion_model){0})
#define RCAL_BANK_CALL(function, bank, ...)                                                                 \
    ((bank)->rows == 4 && (bank)->links == 0                                                                \
         ? ((bank)->model->errors ? function(RCAL_BANK_UNROLLED(bank, 2, true, true), false, __VA_ARGS__)   \
                                  : function(RCAL_BANK_UNROLLED(bank, 2, false, true), false, __VA_ARGS__)) \
     : (bank)->links > 0 && (bank)->model->core == 4                                                        \
         ? ((bank)->model->errors ? function(RCAL_BANK_UNROLLED(bank, 2, true, false), true, __VA_ARGS__)   \
                                  : function(RCAL_BANK_UNROLLED(bank, 2, false, false), true, __VA_ARGS__)) \
     : (bank)->links > 0 && !(bank)->model->heading                                                         \
         ? function(RCAL_BANK_UNROLLED(bank, 3, false, false), true, __VA_ARGS__)                           \
         : function(*(bank), (bank)->links > 0, __VA_ARGS__))
#endif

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

/* Halves a hypothesis along its position's longest axis, and keeps its moments. There must be room, and
 * `scratch` has room for a row. */
void rcal_bank_split(rcal_bank *bank, size_t index, double *scratch);

void rcal_bank_predict(rcal_bank *bank, const rcal_motion *motion);
void rcal_bank_displace(rcal_bank *bank, double dx, double dy, double dheading);

/* Brings each hypothesis outside the box back to its edge, and takes weight for how many sds that was. */
void rcal_bank_confine(rcal_bank *bank, const rcal_box *box);

/* Lets errors, whose variance is 1 in the long run, keep only so much of themselves. */
void rcal_bank_relax(rcal_bank *bank, size_t first, size_t count, double kept);
