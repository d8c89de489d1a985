/* Internal: what an engine is. The front end (filter.c) keeps the clocks, the local origin and the odometry's
 * calibration and noise, and hands engines the results. Every position here is relative to the setup's
 * origin.
 */
#pragma once

#include "filter/filter.h"
#include "filter/pool.h"
#include "model/motion/motion.h"
#include "model/sensor/path.h"
#include "model/sensor/site.h"

enum { RCAL_HULL_SIDES = 32 };

/* Fixed at creation. It outlives the engine, which may keep the pointer. */
typedef struct {
    rcal_filter_options options; /* with defaults filled in; its box and start are in the user's frame */
    rcal_calibration calibration;
    rcal_motion_model motion;
    size_t beacon_count, unsurveyed_count, tag_count;
    /* A link is a tag and a beacon, numbered tag * beacon_count + beacon. An unsurveyed beacon's paths end at
     * x = y = 0, so a prediction takes the robot's position less the beacon's. */
    const rcal_path *paths;
    const int *map_index;             /* of each beacon among the unsurveyed, or -1 */
    unsigned terms;                   /* of any path */
    double largest_sd[RCAL_PATH_END]; /* likewise */
    rcal_floor floor;                 /* its z is the origin's */
    double origin_x, origin_y;        /* the middle of the surveyed beacons, or else the start */
    double layout_radius;             /* m; from there to the furthest of them */
    double axis;                      /* rad; a direction that turns with them, for laying out hypotheses */
    rcal_box box;
    bool box_is_given;            /* when it is only derived, the robot may well be outside */
    double margin;                /* m; how far a derived box lies outside the beacons */
    double hull[RCAL_HULL_SIDES]; /* m; how far the beacons and the start reach, in even steps round from the
                                     axis */
    double height_sd;             /* m; of the robot's z about the origin's, in three dimensions */
    double reach;                 /* m; the span of ranges that a robot anywhere might hear */
    double noise_sd;         /* m; of an ordinary range at distance 0, tails left out: the problem's scale */
    double mode_radius;      /* m; places nearer than this are one mode */
    rcal_direction sideslip; /* the mean of the heading against the course */
    double heading_noise;    /* rad per root second, inflated */
    double turning_noise;    /* rad per root radian, inflated */
    double position_noise;   /* m per root metre, inflated */
    double speed_sd;         /* m/s on each axis, when nothing tells of the motion */
    double acceleration;     /* m/s per root second on each axis, likewise, inflated */
} rcal_setup;

/* Whether a position whose two variances add to this is no better than the uniform component. */
static inline bool rcal_setup_is_vague(const rcal_setup *setup, double variance) {
    return variance > setup->reach * setup->reach / 16;
}

/* The mean direction of the heading, given a velocity whose two variances add to this. The slower the robot,
 * and the less its heading went with its course, the shorter the vector. The acceleration's margin makes a
 * velocity's variance about twice its mean square error. */
RCAL_INLINE rcal_direction rcal_setup_facing(const rcal_setup *setup, const double velocity[2],
                                             double variance) {
    const double slowness =
        1 / sqrt(velocity[0] * velocity[0] + velocity[1] * velocity[1] + variance / 2 + 1e-30);
    const double c = slowness * setup->sideslip.c, s = slowness * setup->sideslip.s;
    return (rcal_direction){c * velocity[0] - s * velocity[1], s * velocity[0] + c * velocity[1]};
}

/* Whether the beacons, seen from here, stand close together. */
static inline bool rcal_setup_is_far(const rcal_setup *setup, double x, double y) {
    return x * x + y * y > 4 * setup->layout_radius * setup->layout_radius;
}

typedef struct {
    const rcal_path *path;
    size_t beacon, link;
    double sign;
    double elapsed, travel; /* s and m since the link was last heard; both are vast at first */
} rcal_observed_path;

typedef struct {
    rcal_measurement_kind kind;
    size_t tag, count;
    rcal_observed_path paths[RCAL_MOST_PATHS];
    double elapsed, travel; /* s and m since any link was */
    double value;
    rcal_motion motion;        /* from the state to the moment of the measurement */
    double motion_variance;    /* m^2 on each axis, that getting there adds */
    double rates[3];           /* forward, to the left and of turning, by the odometry */
    double distance;           /* that a range implies; for a difference, a typical one */
    double power;              /* the share of it that is news, given its correlation with the last */
    double unresolved;         /* the share of the multipath's variance that is to count as fresh noise too */
    double parameter_variance; /* m^2; what the paths' sds add, for an engine that does not learn them */
} rcal_observation;

/* How far the tag of a level robot at z = 0 is above the beacon. */
static inline double rcal_path_rise(const rcal_path *path) {
    const double *value = path->value;
    return value[RCAL_TAG_HEIGHT] + value[RCAL_LEVER_Z] + value[RCAL_HEIGHT] - value[RCAL_BEACON_Z];
}

/* Of the motion's core states. */
typedef struct {
    double state[RCAL_MOST_CORE_STATES];
    double covariance[RCAL_MOST_CORE_STATES][RCAL_MOST_CORE_STATES];
    double share;           /* of the belief, in the estimate's own mode: about that within mode_radius */
    bool lost;              /* the latest measurements contradict the belief */
    bool radios_changed;    /* as in rcal_estimate */
    size_t misses;          /* as in rcal_estimate; 0 from an engine that does not count them */
    double turn_gain_error; /* likewise from one that does not learn it */
} rcal_moments;

/* Calls that read take the motion from the state to the time in question. They may use scratch space, but
 * never the random state. */
typedef struct {
    const char *name;
    size_t default_particles;
    /* What it cannot take, as a phrase such as "time differences", or null. */
    const char *(*unable)(const rcal_setup *setup);
    /* Null when the pool only counts, and then the setup has no paths. `reset` follows. `blobs`
     * is scratch. */
    void *(*create)(const rcal_setup *setup, rcal_pool *pool, rcal_blob *blobs);
    /* The start is local, with its sds filled in. */
    void (*reset)(void *engine, const rcal_start *start, rcal_random random);
    void (*copy)(void *to, const void *from);
    void (*predict)(void *engine, const rcal_motion *motion);
    void (*update)(void *engine, const rcal_observation *observation);
    void (*displace)(void *engine, double dx, double dy, double dheading);
    /* m/s, as far as the velocity stands out from its own noise. Only for a robot without odometry. */
    double (*speed)(const void *engine);
    void (*moments)(void *engine, const rcal_motion *motion, rcal_moments *moments);
    /* These three write at most options.particles items, with weights that add to 1, and return the count.
     * For an unsurveyed beacon that has not been heard it is 0. A forecast ignores the
     * observation's value. */
    size_t (*belief)(void *engine, const rcal_motion *motion, rcal_blob *blobs);
    size_t (*beacon_belief)(void *engine, size_t beacon, rcal_blob *blobs);
    size_t (*forecast)(void *engine, const rcal_observation *observation, rcal_forecast *forecasts);
} rcal_engine;

extern const rcal_engine rcal_mixture_engine, rcal_bootstrap_engine;
