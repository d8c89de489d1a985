#include "calib/joint/blockage.h"

#include "calib/fit/estimate.h"

enum { MOST_ROWS = 6000 };

rcal_status rcal_joint_blockage_fit(const rcal_joint_log *log, const rcal_run *laid, unsigned terms,
                                    rcal_joint_blockage *blockage, rcal_error *error) {
    rcal_observation_source source = log->rows.source;
    source.runs = laid;
    source.most_rows = MOST_ROWS;
    rcal_observations rows = {0};
    rcal_range_estimate *fresh = NULL, *chained = NULL;
    rcal_status status = laid ? rcal_observations_create(&source, &rows, error) : RCAL_OUT_OF_MEMORY(error);
    rcal_range_model model = {RCAL_FAMILY_NLOS, terms & rows.possible_terms & ~RCAL_MEMORY_TERMS};
    if (status == RCAL_OK)
        status = rcal_range_estimate_create(&rows, model, log->priors, NULL, &fresh, error);
    model.terms |= RCAL_TERM_BLOCKED;
    if (status == RCAL_OK)
        status = rcal_range_estimate_create(&rows, model, log->priors, fresh, &chained, error);
    if (status == RCAL_OK) {
        blockage->is_fitted = true;
        blockage->gain = chained->log_evidence - fresh->log_evidence;
        memcpy(blockage->value, chained->point, rows.slot_count * sizeof *blockage->value);
        rcal_range_estimate_sds(chained, blockage->sd);
        for (size_t slot = 0; slot < rows.slot_count; slot++)
            if (slot != RCAL_PI_NLOS && rows.slots[slot].term != RCAL_TERM_BLOCKED)
                blockage->sd[slot] = 0;
    }
    rcal_range_estimate_free(fresh);
    rcal_range_estimate_free(chained);
    rcal_observations_free(&rows);
    return status;
}

void rcal_joint_blockage_apply(const rcal_joint_log *log, const rcal_joint_blockage *blockage,
                               rcal_joint_unknowns *u) {
    static const rcal_parameter_id ids[] = {RCAL_PI_NLOS, RCAL_BLOCKAGE_GROWTH, RCAL_BLOCKAGE_LENGTH};
    const rcal_observations *rows = &log->rows;
    for (size_t k = 0; k < RCAL_COUNT(ids); k++)
        u->spec.value[ids[k]] = blockage->value[ids[k]];
    u->spec.blocks = u->spec.delays_last = true;
    u->spec.pivot_distance = rows->usual_distance;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        for (size_t p = 0; p < rcal_group_paths(group).count; p++)
            rcal_joint_link_of(log, u, group, p)->blockage = blockage->value[group->blockage_slot[p]];
}
