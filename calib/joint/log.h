/* Runs that have no exact truth, made ready for a fit: each is laid on a rough track, which gives the slots
 * that any model may fit. */
#pragma once

#include "calib/fit/observations.h"
#include "calib/fit/priors.h"
#include "calib/joint/rough.h"

typedef struct {
    const rcal_run *runs; /* borrowed */
    size_t run_count;
    const rcal_priors *priors;
    rcal_rough *rough;              /* for each run */
    rcal_run *laid;                 /* each run with its rough track as the truth */
    double tag_height;              /* m */
    rcal_observations rows;         /* of the laid runs */
    bool odometry, truth;           /* some run has them */
    bool taped;                     /* ranges at a measured distance give the scale */
    bool facing;                    /* several tags give the heading where no odometry does */
    double lever[RCAL_MAX_TAGS][2]; /* m; then their rough places on the body */
    double speed;                   /* m/s */
    unsigned possible_terms;
} rcal_joint_log;

/* RCAL_BAD_INPUT names what the runs lack. `geometry` is an observation source's. */
rcal_status rcal_joint_log_create(const rcal_run *runs, size_t run_count, double tag_height, bool geometry,
                                  const rcal_priors *priors, rcal_joint_log *log, rcal_error *error);
void rcal_joint_log_free(rcal_joint_log *log);

/* Makes the rows afresh, from the rough tracks as they now are. */
rcal_status rcal_joint_log_observe(rcal_joint_log *log, bool geometry, rcal_error *error);

/* Whether the run's odometry shows any travel. */
bool rcal_run_reckons(const rcal_run *run);

/* Whether the run has true poses, and more than a few waypoints. */
bool rcal_truth_is_dense(const rcal_run *run);

/* The run with these poses as its truth, and no odometry. It borrows everything. */
rcal_run rcal_run_laid_on(const rcal_run *run, rcal_pose *poses, size_t count);

/* Frees an array of such runs, with their poses. It may be null. */
void rcal_laid_runs_free(rcal_run *runs, size_t count);
