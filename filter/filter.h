/* The robot library: feed odometry and ranges, read the pose. It links with libm alone, starts no thread
 * and allocates nothing after creation. One filter serves one thread at a time.
 *
 * Units are seconds, metres and radians, in the beacons' frame. Coordinates may be UTM and times Unix.
 * A range carries the radio's own stamp; every other time is on the odometry's (and the
 * truth's) clock. */
#ifndef RCAL_FILTER_FILTER_H
#define RCAL_FILTER_FILTER_H

#include "model/calibration.h"
#include "model/numeric/random.h" /* for programs that simulate their robot, as the example does */

#include <stdint.h>

RCAL_BEGIN_C

typedef enum {
    RCAL_ENGINE_MIXTURE,   /* a sum of Kalman filters */
    RCAL_ENGINE_BOOTSTRAP, /* point particles, the assumption-free reference */
    RCAL_ENGINE_COUNT
} rcal_engine_kind;

enum { RCAL_MIN_PARTICLES = 64, RCAL_MAX_PARTICLES = 10000000 };

typedef struct {
    double x0, y0, x1, y1; /* x0 < x1 and y0 < y1 */
} rcal_box;

/* Where the robot starts. NaN in x means anywhere, and in the heading any way. An sd of NaN is derived. */
typedef struct {
    double x, y, heading;
    double position_sd, heading_sd;
} rcal_start;

typedef struct {
    rcal_engine_kind engine;
    size_t particles; /* particles, or the most hypotheses; 0 for the engine's default */
    bool odometry;    /* false tracks by a constant-velocity model */
    rcal_box box;     /* the robot stays inside it; with NaN in x0 it is only likelier near the beacons */
    rcal_start start;
    bool resetting;   /* whether a belief that the ranges contradict is seeded afresh */
    double slip;      /* the chance in each second that the robot is carried off */
    double inflation; /* multiplies every sd of the motion noise */
    uint64_t seed, stream;
    int dimensions;   /* 2, or 3 to track the height too; 0 follows the calibration */
    bool differences; /* time differences will come, so creation refuses what cannot take them */
    const double
        *beacon_sds; /* m; how far to trust each beacon's position. Null, or 0, follows the calibration */
    const char (*tags)[RCAL_ID_SIZE]; /* the ids of several tags, each then named by its index; else null */
    size_t tag_count;
    bool unscreened; /* take no-reply codes, stuck beacons, repeated lines and impossible steps as they are */
} rcal_filter_options;

/* The mixture engine, with odometry, from an unknown start. */
rcal_filter_options rcal_filter_defaults(void);

/* "mixture", "bootstrap". */
const char *rcal_engine_name(rcal_engine_kind engine);

typedef struct rcal_filter rcal_filter;

/* Copies what it needs of its arguments. A beacon is then named by its index in `beacons`. Those with NaN
 * in x are unsurveyed, and are mapped. When none is surveyed and no start is given, the first pose is the
 * origin. */
rcal_status rcal_filter_create(rcal_filter **filter, const rcal_calibration *calibration,
                               const rcal_beacon *beacons, size_t beacon_count,
                               const rcal_filter_options *options, rcal_error *error);
void rcal_filter_free(rcal_filter *filter);

/* The bytes that such a filter needs, or 0 when creation would refuse its arguments. */
size_t rcal_filter_size(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t beacon_count,
                        const rcal_filter_options *options);

/* Creates it in the caller's memory, of any alignment, and allocates nothing. It needs no freeing. */
rcal_status rcal_filter_create_in(rcal_filter **filter, void *memory, size_t size,
                                  const rcal_calibration *calibration, const rcal_beacon *beacons,
                                  size_t beacon_count, const rcal_filter_options *options, rcal_error *error);

/* A new filter with the same settings and belief. */
rcal_status rcal_filter_clone(rcal_filter **clone, const rcal_filter *filter, rcal_error *error);

/* Copies the belief, random state included, between filters created alike. */
void rcal_filter_copy(rcal_filter *to, const rcal_filter *from);

/* Forgets everything, the clock and the map too. A null `start` means the one it was created with. */
void rcal_filter_reset(rcal_filter *filter, const rcal_start *start, uint64_t seed, uint64_t stream);

/* The options, with each derived default filled in. */
const rcal_filter_options *rcal_filter_settings(const rcal_filter *filter);
const rcal_calibration *rcal_filter_calibration(const rcal_filter *filter);
size_t rcal_filter_beacon_count(const rcal_filter *filter);
const rcal_beacon *rcal_filter_beacon(const rcal_filter *filter, size_t beacon);

/* The step that ends at `time`; the distance is negative in reverse. False when it is left out, as is every
 * step for a filter created without odometry. */
bool rcal_filter_odometry(rcal_filter *filter, double time, double distance, double dheading);

/* A range, which may be stamped before the latest odometry step or after it. False when it is left out. */
bool rcal_filter_range(rcal_filter *filter, double time, size_t beacon, double range);

/* The same two calls in full: a step with a sideways part, and a range or a time difference from any tag. */
bool rcal_filter_step(rcal_filter *filter, const rcal_odometry_step *step);
bool rcal_filter_measure(rcal_filter *filter, const rcal_range *measurement);

/* Why a measurement is left out. Each is judged by the earlier ones alone. */
typedef enum {
    RCAL_ACCEPTED,
    RCAL_REJECTED_INVALID,  /* a number is not finite or is absurd, or there is no such beacon or tag */
    RCAL_REJECTED_NO_REPLY, /* a range of 0, -1 or the like */
    RCAL_REJECTED_STUCK,    /* the beacon repeats one value while the others change */
    RCAL_REJECTED_REPEAT,   /* the same line came before */
    RCAL_REJECTED_IMPOSSIBLE_STEP,
    RCAL_REJECTED_STAMP,      /* a range stamped far from the measurements around it */
    RCAL_REJECTED_UNSURVEYED, /* a time difference with a beacon that has no position */
    RCAL_REJECTION_COUNT
} rcal_rejection;

/* Since the filter was created or reset. */
typedef struct {
    rcal_rejection latest; /* one stamped far ahead is accepted, but waits for the next stamp to confirm it */
    size_t rejected[RCAL_REJECTION_COUNT];
    rcal_range first[RCAL_REJECTION_COUNT]; /* a step has beacon -1, and its distance for a range */
    size_t restamped_steps;                 /* with a stray stamp, and so taken at the time they came */
    size_t unwrapped_turns;                 /* steps that had a whole turn taken off */
    size_t clock_jumps;                     /* after which the filter went on from where it was */
} rcal_intake_counts;

const rcal_intake_counts *rcal_filter_intake_counts(const rcal_filter *filter);

/* Moves the belief and leaves its shape, as carrying the robot the opposite way would. */
void rcal_filter_displace(rcal_filter *filter, double dx, double dy, double dheading);

/* The covariance is of (x, y, heading, gyro_bias), or without odometry of (x, y, vx, vy). */
enum { RCAL_STATES = 4 };

typedef struct {
    double time, x, y; /* of the body's centre, not the tag */
    double heading;    /* in [-pi, pi]; with one tag and no odometry, the direction of travel */
    double gyro_bias;  /* rad/s, to add to the odometry's turn rate; NaN without odometry */
    double vx, vy;     /* NaN with odometry */
    double covariance[RCAL_STATES][RCAL_STATES]; /* of the whole belief about this estimate */
    bool lost;                                   /* the ranges do not support any place yet, or any longer */
    bool ambiguous;                              /* a tenth or more of the belief is somewhere else */
    bool radios_changed; /* the calibration's offsets or scale no longer hold, and were learnt afresh */
    size_t misses;       /* the latest ranges that the mixture engine failed to explain, all in a row */
    double z, sd_z;      /* NaN in the plane. The sd covers a mirror image in the plane of the beacons */
} rcal_estimate;

/* The pose at `time`, carried there from the latest measurement. Reading never changes the belief. */
rcal_estimate rcal_filter_estimate(rcal_filter *filter, double time);

/* A weighted Gaussian in the plane. A particle has no variance. */
typedef struct {
    double weight, x, y, heading;
    double xx, xy, yy;
} rcal_blob;

/* The belief's separate places, heaviest first. Returns how many of at most `capacity` it wrote. */
size_t rcal_filter_modes(rcal_filter *filter, double time, rcal_blob *modes, size_t capacity);

/* The whole belief, with weights that add to 1. The array is the filter's, and lasts until its next call. */
size_t rcal_filter_belief(rcal_filter *filter, double time, const rcal_blob **blobs);

/* The probability that the robot is within `radius` of a point. */
double rcal_filter_mass_within(rcal_filter *filter, double time, double x, double y, double radius);

/* What one hypothesis expects of a range, without the radio's noise. A particle has no variance. */
typedef struct {
    double weight, range, variance;
} rcal_forecast;

/* The belief about the mean of a range taken at `time`, with weights that add to 1; none for an unsurveyed
 * beacon that has not been heard. The array is the filter's, and lasts until its next call. */
size_t rcal_filter_forecast(rcal_filter *filter, double time, size_t beacon, const rcal_forecast **forecasts);

typedef struct {
    double x, y;
    double xx, xy, yy; /* of the whole belief about this position */
    bool settled;      /* the belief has one mode */
} rcal_mapped_beacon;

/* Where an unsurveyed beacon is. False for a surveyed beacon, and for one that has not been heard. */
bool rcal_filter_mapped(rcal_filter *filter, size_t beacon, rcal_mapped_beacon *mapped);

/* The whole belief about an unsurveyed beacon, as rcal_filter_belief gives the robot's. */
size_t rcal_filter_beacon_belief(rcal_filter *filter, size_t beacon, const rcal_blob **blobs);

RCAL_END_C

#endif
