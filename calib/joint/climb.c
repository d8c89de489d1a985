#include "calib/joint/climb.h"

#include "calib/joint/search.h"
#include "calib/joint/soundness.h"
#include "model/numeric/scratch.h"

static bool is_surveyed_in_space(const rcal_run *run, const rcal_range *range) {
    const rcal_paths paths = rcal_paths_of(range);
    for (size_t k = 0; k < paths.count; k++)
        if (isnan(run->beacons[paths.beacon[k]].x) || isnan(run->beacons[paths.beacon[k]].z))
            return false;
    return true;
}

/* A run whose surveyed beacons fix no track is left level. */
static rcal_status lift_run(const rcal_joint_log *log, size_t k, bool *lifted, rcal_error *error) {
    rcal_run part = log->runs[k];
    RCAL_SCRATCH(rcal_range, ranges, part.range_count, error);
    size_t count = 0;
    for (size_t i = 0; i < part.range_count; i++)
        if (is_surveyed_in_space(&part, &part.ranges[i]))
            ranges[count++] = part.ranges[i];
    if (count == 0)
        return RCAL_OK;
    part.ranges = ranges;
    part.range_count = count;
    RCAL_AUTO(rcal_joint_log) known = {0};
    RCAL_AUTO_POINTER(rcal_joint_estimate) flight = NULL;
    const rcal_range_model robust = {RCAL_FAMILY_STUDENT, RCAL_TERM_SCALE};
    rcal_status status = rcal_joint_log_create(&part, 1, log->tag_height, true, log->priors, &known, error);
    if (status == RCAL_OK && rcal_joint_may_climb(&known))
        status = rcal_joint_estimate_named(&known, robust, false, &flight, error);
    if (!flight || !flight->model.spatial)
        return status == RCAL_NO_MEMORY ? status : RCAL_OK;
    const rcal_rough *rough = &log->rough[k];
    for (rcal_pose *pose = rough->poses; pose < rough->poses + rough->count; pose++) {
        const double time = fmin(fmax(pose->time, ranges->time), ranges[count - 1].time);
        pose->z = rcal_problem_at(flight->problem, 0, time, RCAL_KNOWN).pose.z;
    }
    *lifted = true;
    return RCAL_OK;
}

rcal_status rcal_joint_log_lift(rcal_joint_log *log, rcal_error *error) {
    bool lifted = false, lacking = false;
    for (size_t j = 0; j < log->rows.beacon_count; j++)
        lacking |= isnan(log->rows.beacons[j].z);
    for (size_t k = 0; lacking && !log->truth && k < log->run_count; k++)
        RCAL_TRY(lift_run(log, k, &lifted, error));
    return lifted ? rcal_joint_log_observe(log, log->rows.source.geometry, error) : RCAL_OK;
}
