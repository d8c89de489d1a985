/* What a filter needs of a calibration: plain numbers, which firmware can hold as a constant.
 * model/parameter.c names, bounds and explains them. A member left at 0 has no effect. */
#ifndef RCAL_MODEL_CALIBRATION_H
#define RCAL_MODEL_CALIBRATION_H

#include "model/numeric/status.h"
#include "model/parameter.h"
#include "model/run.h"

RCAL_BEGIN_C

/* m; past any radio's reach, yet small enough to square in single precision. */
#define RCAL_FAR 1e8

typedef enum {
    RCAL_FAMILY_NORMAL,  /* sigma */
    RCAL_FAMILY_NLOS,    /* sigma; with probability pi_nlos, plus an exponential delay of mean tau */
    RCAL_FAMILY_STUDENT, /* sigma, nu */
    RCAL_FAMILY_COUNT,
    RCAL_FAMILY_NLOS_DIFFERENCE = RCAL_FAMILY_COUNT /* the library's own: `nlos` less `nlos` */
} rcal_family_kind;

/* The distribution of a residual, which is a range minus its mean, at distance d:
 *
 *     (1 + noise_growth d) * (with probability pi_outlier Laplace(outlier_scale), else the family) */
typedef struct {
    rcal_family_kind family;
    double value[RCAL_NOISE_PARAMETERS]; /* by rcal_parameter_id; those the family does not use are ignored */
} rcal_noise;

/* "normal", "nlos", "student". */
const char *rcal_family_name(rcal_family_kind family);

/* One of several tags on the body. Only the members that repeat for each tag are read. */
typedef struct {
    char id[RCAL_ID_SIZE];
    rcal_range_mean mean;
} rcal_tag_calibration;

typedef struct {
    char id[RCAL_ID_SIZE];
    double offset;    /* m; expected in a new run, so shrunk towards the population by the drift */
    double offset_sd; /* m; of the mean range at `pivot_distance` in a new run on this site, drift included */
    double height;    /* m from the tag, when fitted for a beacon that has no z; else 0 */
    double blockage;  /* added to the log odds of pi_nlos */
    /* Where the calibration's beacons.csv put it, which tells its site from another, and where the fit did.
     * NaN marks what was not given or not found, and an sd of 0 a coordinate that was taken as surveyed. */
    double surveyed_x, surveyed_y, surveyed_z;
    double x, y, z, x_sd, y_sd, z_sd;
    /* m; what offset_sd gains on another site, where no fitted position makes up for its error. */
    double offset_sd_elsewhere;
    double delay, delay_sd; /* m; the constant that best corrects it alone, for an antenna delay register */
} rcal_beacon_calibration;

/* A window of odometry u moves the robot by Normal(s R(alpha) u, (sig0^2 + sig1^2 |u|) I).
 * A step turns it by turn_gain dheading + gyro_bias t + Normal(0, heading_noise^2 t + turning_noise^2
 * |dheading|). A quantity that the run could not show is NaN, and the filter then uses its own default. */
typedef struct {
    double s, alpha;
    double sig0; /* m */
    double sig1; /* m per root metre */
    double turn_gain;
    double gyro_bias;     /* rad/s, in the calibration run */
    double heading_noise; /* rad per root second */
    double s_sd, turn_gain_sd;
    double current;       /* m/s; root mean square on each axis of a drift that the odometry did not see */
    double turning_noise; /* rad per root radian */
    double turn_lead;     /* 0 for steps along arcs; -0.5 for steps that travel first and then turn */
} rcal_odometry_calibration;

/* How the truth moved, for tracking without odometry. NaN when there was no track. */
typedef struct {
    double acceleration_noise; /* m/s per root second, on each axis of a constant-velocity model */
    double speed;              /* m/s, root mean square */
    double height, height_sd;  /* m; the mean and sd of the truth's z, without the tag height */
    double vertical_acceleration_noise, vertical_speed; /* likewise, of z */
    /* How the heading went with the course: their mean angle (rad), and its circular variance, from 0 for a
     * car to 1 for a drone that keeps facing one way. */
    double sideslip, sideslip_variance;
} rcal_motion_calibration;

/* Errors of one beacon, t seconds and s metres of travel apart, have correlation
 * share exp(-t / time - s / length). A time or a length of 0 drops its term. */
typedef struct {
    double share;  /* of sigma^2; the rest is white, with the family's shape */
    double time;   /* s */
    double length; /* m */
    double common; /* of that share, the part that is the same on every range */
} rcal_correlation;

/* Whether the `nlos` family delays a range is a Markov chain along the robot's path: model/sensor/memory.h.
 */
typedef struct {
    double growth; /* of the log odds with the log of the distance */
    double length; /* m of travel over which the state is forgotten; 0 when each range is drawn afresh */
} rcal_blockage;

typedef struct {
    double dimensions; /* 2, or 3 when the run changed height; 0 when no beacon's place is recorded */
    double survey_sd;  /* m on each axis; how far to trust the survey of another site */
    double frame_sd;   /* m on each axis; how far a whole track may lie from the survey's frame */
    /* m on each axis. Unless 0, a track on this site absorbs the errors of kappa and the offsets, so a filter
     * there does not learn them, and this is what they do to its position. */
    double absorbed_sd;
    double scale_sd; /* of the metre of a map that no survey measured, which kappa and the odometry share */
} rcal_site_calibration;

typedef struct {
    rcal_range_mean mean; /* with several tags, of one that is not listed */
    rcal_noise noise;     /* of a range */
    rcal_correlation correlation;
    double kappa_sd;
    double pivot_distance;             /* m; where the errors of kappa and the offsets are uncorrelated */
    double min_distance, max_distance; /* m; what the fit saw */
    double offset_drift;               /* m; sd of a beacon's offset from run to run */
    rcal_beacon_calibration unseen;    /* the population value, for a beacon that the fit did not see */
    const rcal_beacon_calibration *beacons;
    size_t beacon_count;
    rcal_odometry_calibration odometry;
    rcal_motion_calibration motion;
    rcal_blockage blockage;
    rcal_site_calibration site;
    double difference_sigma; /* m; sigma of a time difference; 0 means root 2 times that of a range */
    const rcal_tag_calibration *tags;
    size_t tag_count;
} rcal_calibration;

/* Ranges that are the distance plus Normal(0, sigma), with nothing known of odometry or motion. */
rcal_calibration rcal_calibration_ideal(double sigma);

/* Names the first field that is outside its domain. */
rcal_status rcal_calibration_validate(const rcal_calibration *calibration, rcal_error *error);

/* The entry for this id, or `&calibration->unseen`. */
const rcal_beacon_calibration *rcal_calibration_beacon(const rcal_calibration *calibration, const char *id);

RCAL_END_C

#endif
