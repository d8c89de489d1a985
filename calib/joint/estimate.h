/* A model at the mode of its noise, with the track and the other unknowns integrated out. */
#pragma once

#include "calib/joint/blockage.h"

/* How far a correlated error lasts is found by trial, since the solver has no slope for it. */
typedef struct {
    rcal_parameter_id id;          /* 0 when errors are independent */
    double sd;                     /* of its logarithm */
    double by_log[RCAL_MAX_TUNED]; /* how the logarithms of the others follow it */

} rcal_memory_profile;

typedef struct {
    const rcal_joint_log *log;
    rcal_joint_model model;
    rcal_joint_unknowns unknowns;
    rcal_problem *problem;
    const double *value; /* the problem's */
    rcal_noise_slopes slopes;
    rcal_noise_step step;
    rcal_prior priors[RCAL_MAX_TUNED];
    double damping[RCAL_MAX_TUNED], last_factor[RCAL_MAX_TUNED];
    rcal_memory_profile memory;
    rcal_joint_blockage blockage;
    double to_beat; /* a trial that is far below this evidence gives up */
    double log_evidence;
    /* Where errors last, the part of rcal_joint_track_variance that the radios and the site's
     * unknowns add. */
    double radio_variance;
    size_t solves;
    double moved; /* sds, in the last of them */
    bool settled;
    bool holds_motion; /* only the ranges' noise moves */
} rcal_joint_estimate;

/* How closely to find the mode. */
typedef enum {
    RCAL_JOINT_TRIAL,    /* to compare with the start: on its keyframes, and with its memory */
    RCAL_JOINT_PROFILED, /* the same, but its memory is found afresh */
    RCAL_JOINT_AFRESH,   /* on the start's keyframes, but from the rough track */
    RCAL_JOINT_RIVAL,    /* as a trial, but close enough to sample from */
    RCAL_JOINT_FINAL
} rcal_joint_effort;

/* Borrows the log. `start` may be null, or an estimate of another model of it. */
rcal_status rcal_joint_estimate_create(const rcal_joint_log *log, const rcal_joint_model *model,
                                       const rcal_joint_estimate *start, rcal_joint_effort effort,
                                       rcal_joint_estimate **estimate, rcal_error *error);
void rcal_joint_estimate_free(rcal_joint_estimate *estimate);
RCAL_ALLOW_AUTO_POINTER(rcal_joint_estimate)

/* m^2; the sum of x's and y's, on average over the first run. */
double rcal_joint_track_variance(const rcal_joint_estimate *estimate);

/* m; a part of the noise, as it has grown at the usual distance. */
double rcal_joint_usual_sd(const rcal_joint_estimate *estimate, rcal_parameter_id id);

/* Whether paths are blocked, but with a least delay that is within the noise. No path is then plainly clear,
 * so the delays are one more error that lasts. */
bool rcal_joint_wall_is_faint(const rcal_joint_estimate *estimate);

/* The log's runs, each with the body's estimated track as its truth. Null when memory runs out. */
rcal_run *rcal_joint_estimate_lay(const rcal_joint_estimate *estimate);

/* The point of the log's rows that these unknowns and noise values give. */
void rcal_joint_point(const rcal_joint_estimate *estimate, const double *unknowns, const double *value,
                      double *point);
