/* A track and whatever else is unknown, estimated from a whole log at once.
 *
 * The track is a state at each keyframe: a pose where there is odometry, and otherwise a position and a
 * velocity. Each measurement, step of motion and prior is a scalar row that touches two neighbouring
 * keyframes and the shared unknowns, so one solve takes time linear in the log. Noise that is not Gaussian
 * enters by expectation propagation (Minka 2001). docs/no-truth.md has the equations. */
#pragma once

#include "model/noise.h"
#include "model/numeric/status.h"
#include "model/sensor/path.h"

enum { RCAL_KNOWN = -1, RCAL_MAX_UNKNOWNS = 1024, RCAL_MAX_LASTING = 16, RCAL_MAX_TUNED = 20 };

/* Fewer rows than this are not worth a thread. */
enum { RCAL_ROWS_A_TASK = 4096 };

/* s; a gyro's bias follows its temperature, and a current the weather. */
enum { RCAL_WANDER_TIME = 600 };

/* A number that the whole track shares. It is added to each value that names it. Its prior is
 *
 *     value - slope parent's value ~ Normal(mean, sd^2 + spread^2)
 */
typedef struct {
    rcal_parameter_id id; /* this and `owner` are the caller's, to know it by */
    int owner;
    double value; /* where to start */
    double mean, sd;
    int parent;
    double slope;             /* 0 for no parent */
    rcal_parameter_id spread; /* a noise parameter, or 0 for none */
    bool yields;              /* the prior has heavy tails, and gives way to data that contradict it */
    /* 0, or the factor by which the log overstates what it says of this. The solver tempers the likelihood by
     * weighting the prior so much more, and rcal_problem_widen then gives the covariance. */
    double dispersion;
} rcal_unknown;

/* The path from one tag to one beacon. */
typedef struct {
    double value[RCAL_PATH_END];
    int unknown[RCAL_PATH_END]; /* an index, or RCAL_KNOWN */
    double blockage;            /* added to the log odds of pi_nlos */
} rcal_link;

/* A link with these values, all of them known. */
rcal_link rcal_link_known(const double value[RCAL_PATH_END]);

/* One run's part of the problem. */
typedef struct {
    const rcal_run *run;    /* with at least one range */
    const rcal_link *links; /* [tag][beacon]. The first gives the run's lag */
    const rcal_pose *start; /* a rough track in order of time. Its headings may wrap */
    size_t start_count;
    double floor;                    /* the body's z in two dimensions */
    bool odometry;                   /* whether to use the run's steps */
    bool truth;                      /* whether its truth is a sensor, with noise and drift */
    int scale, turn_gain, gyro_bias; /* the odometry's unknowns, or RCAL_KNOWN */
    double position_sd, heading_sd;  /* how well `start` knows the pose at the first range; 0 if not at all */
    /* For each range, whether the motion before it is at fault. That then says little, and keyframes are
     * close. */
    const bool *suspect; /* may be null */
} rcal_leg;

/* The typical range of a placement that never moved: to a beacon from another, or from a taped distance. */
typedef struct {
    const rcal_link *to, *from; /* `from` is null for the tag */
    double distance;            /* NaN between beacons */
    double range;
} rcal_baseline;

typedef struct {
    const rcal_leg *legs;
    const rcal_unknown *unknowns;
    const rcal_baseline *baselines;
    size_t leg_count, unknown_count, baseline_count;
    int tag_delay;   /* the unknown for the tag's part of every offset, which a range between beacons lacks */
    unsigned terms;  /* for rcal_path_predict */
    bool spatial;    /* the height is tracked too */
    bool has_facing; /* without odometry the heading is a state, and not the direction of travel */
    rcal_family_kind family;
    /* The noise and the odometry. `sigma` is the part that does not last. Where sigma_correlated,
     * gyro_wander, current or truth_drift is positive, that error becomes a Gauss-Markov state. */
    double value[RCAL_PARAMETER_COUNT];
    double common;  /* the share of sigma_correlated squared that is the same on every path */
    double spacing; /* s between keyframes */
    /* With `blocks` the `nlos` family's delays follow the chain of model/sensor/memory.h. */
    bool blocks;
    double pivot_distance; /* m; where pi_nlos holds */
    double wild_density;   /* per metre, of measurements that say nothing of the distance; 0 for none */
    bool
        starts_near; /* the start is a filter's, so a large residual is more likely the measurement's fault */
    bool delays_last;   /* a wall delays a path much as it just did, so a foreseen delay says little of the
                           position */
    bool from_below;    /* it settles on the shortest ranges, as suits a log in which walls lengthen many */
    bool starts_solved; /* the start is another problem's solution, and needs no settling */
} rcal_problem_spec;

/* A spacing at which what happens between keyframes is small beside the track's own uncertainty. */
double rcal_problem_spacing(const rcal_problem_spec *spec);

typedef struct rcal_problem rcal_problem;

/* Borrows what the spec points to; the legs' `start` only during the call. */
rcal_status rcal_problem_create(const rcal_problem_spec *spec, rcal_problem **problem, rcal_error *error);
void rcal_problem_free(rcal_problem *problem);

/* The problem's copy of the spec's `value`. It may be changed between solves, but no state comes or goes. */
double *rcal_problem_values(rcal_problem *problem);

/* From a rough start: Gauss-Newton with a Cauchy loss that shrinks to the residuals' own spread, though not
 * below sigma. Returns that spread, or NaN if the equations are singular. The left-out residuals
 * are then plain ones. */
double rcal_problem_settle(rcal_problem *problem);

/* One step of Gauss-Newton and of expectation propagation, after which everything below may be read. Returns
 * how far the estimate moved, as a root mean square in its own sds, or NaN if the equations are singular. */
double rcal_problem_solve(rcal_problem *problem);

/* The mode of the track and unknowns together favours a small track, whose ranges say less. This makes later
 * solves find the unknowns' mode with the track integrated out, by adding the slope of (log det H) / 2. It
 * needs exact Jacobians, which a problem that `starts_near` does not keep. */
void rcal_problem_correct(rcal_problem *problem);

/* How many of a path's left-out residuals are worth one independent one; 1 unless they tend to follow each
 * other. */
double rcal_problem_inflation(const rcal_problem *problem);

/* The dispersion at which each path counts for a few independent patches of its lasting errors. */
double rcal_problem_dispersion(const rcal_problem *problem);

/* By what factor the quarters of the log disagree on the unknowns more than they should; 1 if chance would
 * do. */
double rcal_problem_discord(const rcal_problem *problem);

/* Multiplies each unknown's variance by its dispersion, and widens the track's to match, until the next
 * solve. Those that `left_out` marks, unless it is null, get no variance. */
void rcal_problem_widen(rcal_problem *problem, const bool *left_out);

/* Marks the leg's ranges where the odometry had to yield. False if none was new. */
bool rcal_problem_find_slips(const rcal_problem *problem, size_t leg, bool *suspect);

/* The log density of the measurements, with the track and the unknowns integrated out. */
double rcal_problem_evidence(const rcal_problem *problem);

const double *rcal_problem_unknowns(const rcal_problem *problem);
double rcal_problem_covariance(const rcal_problem *problem, size_t first, size_t second);

typedef struct {
    rcal_pose pose;                           /* its heading does not wrap */
    double velocity[3], velocity_variance[3]; /* 0 where the odometry gives the velocity */
    double variance[3], cov_xy;
    double gyro_bias;
} rcal_smoothed;

/* The body, or with `tag` not RCAL_KNOWN that tag, at a time on the odometry's clock. */
rcal_smoothed rcal_problem_at(const rcal_problem *problem, size_t leg, double time, int tag);

/* The body every `period` seconds, but for long gaps in the ranges. The caller frees it. Null
 * without memory. */
rcal_pose *rcal_problem_track(const rcal_problem *problem, size_t leg, double period, size_t *count);

/* A measurement as all the others predict it. */
typedef struct {
    double residual;
    double variance;    /* of the prediction, without the measurement's own noise */
    double distance;    /* the mean over its paths */
    double leverage;    /* from 0 to 1: how much it decides its own fitted value */
    double log_density; /* of the residual, noise included */
} rcal_left_out;

/* One for each of the leg's ranges. */
const rcal_left_out *rcal_problem_left_out(const rcal_problem *problem, size_t leg);

/* The chance of a smaller residual than each of them has. */
void rcal_problem_pit(const rcal_problem *problem, size_t leg, double *pit);

/* How the evidence and the unknowns change with some noise parameters, each taken as its logarithm. */
typedef struct {
    size_t count;
    rcal_parameter_id id[RCAL_MAX_TUNED];
    double gradient[RCAL_MAX_TUNED], information[RCAL_MAX_TUNED][RCAL_MAX_TUNED];
    double freedom[RCAL_MAX_TUNED]; /* how many independent errors of this kind the log shows */
    double *sensitivity;            /* [count][unknown], the caller's; may be null */
} rcal_noise_slopes;

/* Fills all but `count` and `id`. False when memory runs out. */
bool rcal_problem_noise_slopes(const rcal_problem *problem, rcal_noise_slopes *slopes);

/* Newton's step towards the noise's posterior mode. The caller gives the slope of each log prior, and minus
 * its curvature, as densities of the logarithms. */
typedef struct {
    double prior_slope[RCAL_MAX_TUNED], prior_curvature[RCAL_MAX_TUNED];
    double factor[RCAL_MAX_TUNED]; /* by which to multiply each parameter */
    double covariance[RCAL_MAX_TUNED][RCAL_MAX_TUNED], log_determinant; /* of the logarithms */
    double gain; /* nats that the whole step promises */
} rcal_noise_step;

void rcal_noise_step_find(const rcal_noise_slopes *slopes, rcal_noise_step *step);

/* Turns standard normal numbers into a draw of the unknowns, about the last solve's. */
void rcal_problem_draw(const rcal_problem *problem, double *unknowns);
