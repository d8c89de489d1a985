/* What a model leaves unknown in a log, with its priors, in the form that the solver takes. */
#pragma once

#include "calib/joint/log.h"
#include "filter/smooth/problem.h"

/* A range model, and how the robot may move beyond what its odometry and a level floor allow. */
typedef struct {
    rcal_range_model range;
    bool spatial, current, wander;
    bool centred;      /* the log shows that the lag and the lever arm are negligible */
    double dispersion; /* of every path's unknowns, or 0 */
} rcal_joint_model;

/* An unknown's `owner` is its slot in the log's rows. One that has no slot has this, less any run's index. */
enum { RCAL_NO_SLOT = -1 };

typedef struct {
    rcal_problem_spec spec; /* all but its values, its spacing and its legs' starts */
    rcal_unknown *unknowns;
    rcal_leg *legs;
    rcal_link *links;
    rcal_baseline *baselines;
    int *of_slot;    /* each slot's unknown, or RCAL_KNOWN. Many runs share one */
    bool scale_held; /* nothing measures the metre, so the odometry's or the radios' stands for it */
} rcal_joint_unknowns;

/* Each starts from the rough tracks' guess. On failure `unknowns` is still to be freed. */
rcal_status rcal_joint_unknowns_list(const rcal_joint_log *log, const rcal_joint_model *model,
                                     rcal_joint_unknowns *unknowns, rcal_error *error);
void rcal_joint_unknowns_free(rcal_joint_unknowns *unknowns);

/* The index of the unknown with this id and owner, or RCAL_KNOWN. */
int rcal_joint_unknown_find(const rcal_joint_unknowns *unknowns, rcal_parameter_id id, int owner);

/* The link of one of a series' paths. */
rcal_link *rcal_joint_link_of(const rcal_joint_log *log, const rcal_joint_unknowns *unknowns,
                              const rcal_group *group, size_t path);
