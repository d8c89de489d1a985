/* What a filter needs of a calibration: plain numbers, which firmware can hold as a constant. */
#ifndef RCAL_MODEL_CALIBRATION_H
#define RCAL_MODEL_CALIBRATION_H

#include "model/noise.h"
#include "model/numeric/status.h"
#include "model/range_mean.h"
#include "model/run.h"

RCAL_BEGIN_C

typedef struct {
    char id[RCAL_ID_SIZE];
    double offset;    /* m; expected in a new run, so shrunk towards the population by the drift */
    double offset_sd; /* m; of the mean range at `pivot_distance` in a new run, drift included */
    double height;    /* m from the tag, when fitted for a beacon that has no z; else 0 */
} rcal_beacon_calibration;

/* A window of odometry u moves the robot by Normal(s R(alpha) u, (sig0^2 + sig1^2 |u|) I).
 * A step turns it by turn_gain dheading + gyro_bias t + Normal(0, heading_noise^2 t).
 * A quantity that the run could not show is NaN, and the filter then uses its own default. */
typedef struct {
    double s, alpha;
    double sig0; /* m */
    double sig1; /* m per root metre */
    double turn_gain;
    double gyro_bias;     /* rad/s, in the calibration run */
    double heading_noise; /* rad per root second */
} rcal_odometry_calibration;

/* How the truth moved, for tracking without odometry. NaN when there was no track. */
typedef struct {
    double acceleration_noise; /* m/s per root second, on each axis of a constant-velocity model */
    double speed;              /* m/s, root mean square */
    double height, height_sd;  /* m; the mean and sd of the truth's z, without the tag height */
} rcal_motion_calibration;

/* Residuals of one beacon t seconds apart have correlation share exp(-t / time). */
typedef struct {
    double share; /* 0 when they are independent */
    double time;  /* s */
} rcal_correlation;

typedef struct {
    rcal_range_mean mean;
    rcal_noise noise;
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
} rcal_calibration;

/* Ranges that are the distance plus Normal(0, sigma), with nothing known of odometry or motion. */
rcal_calibration rcal_calibration_ideal(double sigma);

/* Names the first field that is outside its domain. */
rcal_status rcal_calibration_validate(const rcal_calibration *calibration, rcal_error *error);

/* The entry for this id, or `&calibration->unseen`. */
const rcal_beacon_calibration *rcal_calibration_beacon(const rcal_calibration *calibration, const char *id);

/* The height of the tag above this beacon while tracking in the plane. */
double rcal_calibration_rise(const rcal_calibration *calibration, const rcal_beacon *beacon);

RCAL_END_C

#endif
