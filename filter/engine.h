/* Internal: what an engine is. The front end (filter.c) keeps the clocks, the local origin, the odometry's
 * calibration and noise, the lag and the lever arm, and hands engines the results. Every position here is
 * relative to the setup's origin.
 */
#ifndef RCAL_FILTER_ENGINE_H
#define RCAL_FILTER_ENGINE_H

#include "filter/filter.h"

enum { RCAL_HULL_SIDES = 32 };

typedef struct {
    double x, y;      /* NaN when unsurveyed */
    double rise;      /* the tag's height above it */
    double offset;    /* for rcal_range_mean_at */
    double offset_sd; /* the calibration's doubt of that offset */
    int unsurveyed;   /* its index among the unsurveyed beacons, or -1 */
} rcal_site;

/* Fixed at creation. It outlives the engine, which may keep the pointer. */
typedef struct {
    rcal_filter_options options; /* with defaults filled in; its box and start are in the user's frame */
    rcal_calibration calibration;
    rcal_site *sites;
    size_t site_count, unsurveyed_count;
    double origin_x, origin_y; /* the middle of the surveyed beacons, or else the start */
    double layout_radius;      /* m; from there to the furthest of them */
    double axis;               /* rad; a direction that turns with them, for laying out hypotheses */
    rcal_box box;
    bool box_is_given;            /* when it is only derived, the robot may well be outside */
    double margin;                /* m; how far a derived box lies outside the beacons */
    double hull[RCAL_HULL_SIDES]; /* m; how far the beacons and the start reach, in even steps round from the
                                     axis */
    double reach;                 /* m; the span of ranges that a robot anywhere might hear */
    double noise_sd;       /* m; of an ordinary range at distance 0, tails left out: the problem's scale */
    double tag_offset_sd;  /* m; the doubt of an offset that all beacons share */
    double mode_radius;    /* m; places nearer than this are one mode */
    double bias, bias_sd;  /* rad/s; the gyro bias before any range */
    double bias_walk;      /* rad/s per root second */
    double heading_noise;  /* rad per root second, inflated */
    double turning_noise;  /* the heading noise that each rad/s of turning adds, inflated */
    double scale_sd;       /* the doubt of the odometry's scale */
    double position_noise; /* m per root metre, inflated */
    double speed_sd;       /* m/s on each axis, before any range */
    double acceleration;   /* m/s per root second on each axis, inflated */
} rcal_setup;

/* Whether a position whose two variances add to this says no more than "anywhere". */
static inline bool rcal_setup_is_vague(const rcal_setup *setup, double variance) {
    return variance > setup->reach * setup->reach / 16;
}

/* The motion since the last prediction: the odometry steps of at most a second or so, composed into one.
 * With gyro bias b and noise e ~ Normal(0, covariance), in the body frame at its start,
 *
 *     (x, y)  += R(heading) (forward + b forward_by_bias + e[0], left + b left_by_bias + e[1])
 *     heading += turn + b duration + e[2]            b += Normal(0, bias_walk^2 duration)
 *
 * Without odometry only the duration is set, and each axis has noise of covariance
 * acceleration^2 (t^3/3, t^2/2; t^2/2, t) in its position and velocity. */
typedef struct {
    double duration;
    double forward, left, turn;
    double forward_by_bias, left_by_bias;
    double covariance[3][3];
} rcal_motion;

/* A point near the state, in time or on the body, that leaves the state as it is:
 *
 *     with odometry   (x, y) + R(heading) (forward, left),    heading + turn + b lead
 *     without         (x, y) + lead (vx, vy) + R(direction of travel) (forward, left)
 */
typedef struct {
    double forward, left, turn;
    double lead;     /* s; negative for the past */
    double variance; /* m^2 on each axis, that getting there adds */
} rcal_view;

/* The distance to a site is hypot(distance in the plane from the tag, rise). */
typedef struct {
    size_t site;
    double range;
    rcal_view tag;
    double distance;       /* the distance whose mean is this range */
    double ring_radius;    /* the same, in the plane */
    double elapsed;        /* s since this beacon's last range; infinite for its first */
    double power;          /* the share of the range that is news, given its correlation with that one */
    double doubt_variance; /* m^2; of the mean range, from the calibration's doubt of kappa and the offset */
} rcal_observation;

typedef struct {
    double state[RCAL_STATES]; /* x, y, heading, b; or x, y, vx, vy */
    double covariance[RCAL_STATES][RCAL_STATES];
    double share;  /* of the belief, in the estimate's own mode: about that within mode_radius */
    bool lost;     /* the latest ranges contradict the belief */
    size_t misses; /* as in rcal_estimate; an engine that does not count them leaves 0 */
} rcal_moments;

/* Only `create` allocates. Calls that read may use scratch space, but never the random state. */
typedef struct {
    const char *name;
    size_t default_particles;
    /* Null when memory runs out. `reset` follows. */
    void *(*create)(const rcal_setup *setup);
    void (*free)(void *engine);
    /* The start is local, with its sds filled in. */
    void (*reset)(void *engine, const rcal_start *start, rcal_random random);
    void (*copy)(void *to, const void *from);
    void (*predict)(void *engine, const rcal_motion *motion);
    void (*update)(void *engine, const rcal_observation *observation);
    void (*displace)(void *engine, double dx, double dy, double dheading);
    void (*moments)(void *engine, const rcal_view *view, rcal_moments *moments);
    /* These three write at most options.particles items, with weights that add to 1, and return the count.
     * For an unsurveyed site that has not been heard it is 0. */
    size_t (*belief)(void *engine, const rcal_view *view, rcal_blob *blobs);
    size_t (*site_belief)(void *engine, size_t site, rcal_blob *blobs);
    size_t (*forecast)(void *engine, size_t site, const rcal_view *tag, rcal_forecast *forecasts);
} rcal_engine;

extern const rcal_engine rcal_mixture_engine, rcal_bootstrap_engine;

#endif
