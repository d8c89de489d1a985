/* How delays come and go. A delay is far longer than the track is uncertain, so this is fitted as if the
 * estimated track were true, and the solver then takes it as known. */
#pragma once

#include "calib/joint/unknowns.h"

/* Starts zeroed. */
typedef struct {
    bool is_fitted;
    double value[RCAL_MAX_SLOTS], sd[RCAL_MAX_SLOTS]; /* the sd is 0 for a slot that is not the blockage's */
    double gain;                                      /* of log evidence, over delays that are drawn afresh */
} rcal_joint_blockage;

/* `laid` are the log's runs on an estimated track, and `terms` the model's. */
rcal_status rcal_joint_blockage_fit(const rcal_joint_log *log, const rcal_run *laid, unsigned terms,
                                    rcal_joint_blockage *blockage, rcal_error *error);

/* Puts it in the spec and the links. */
void rcal_joint_blockage_apply(const rcal_joint_log *log, const rcal_joint_blockage *blockage,
                               rcal_joint_unknowns *unknowns);
