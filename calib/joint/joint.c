#include "calib/joint/joint.h"

#include "data/table/csv_write.h"
#include "model/truth/truth.h"

#include <stdlib.h>

rcal_status rcal_joint_create(const rcal_observation_source *source, const rcal_priors *priors,
                              rcal_joint **joint, rcal_error *error) {
    *joint = NULL;
    rcal_joint *j = calloc(1, sizeof *j);
    const rcal_status status = j ? rcal_joint_log_create(source->runs, source->run_count, source->tag_height,
                                                         source->geometry, priors, &j->log, error)
                                 : RCAL_OUT_OF_MEMORY(error);
    if (status == RCAL_OK)
        *joint = j;
    else
        free(j);
    return status;
}

void rcal_joint_free(rcal_joint *joint) {
    if (!joint)
        return;
    for (size_t k = 0; joint->laid && k < joint->log.run_count; k++)
        free(joint->laid[k].truth);
    free(joint->laid);
    rcal_joint_estimate_free(joint->leader);
    rcal_joint_log_free(&joint->log);
    free(joint);
}

rcal_status rcal_joint_lay(rcal_joint *joint, rcal_observations *rows, rcal_error *error) {
    const rcal_joint_log *log = &joint->log;
    const double period = fmax(0.01, fmin(0.1, joint->leader->unknowns.spec.spacing / 4));
    joint->laid = calloc(log->run_count, sizeof *joint->laid);
    if (!joint->laid)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < log->run_count; k++) {
        size_t count;
        rcal_pose *poses = rcal_problem_track(joint->leader->problem, k, period, &count);
        if (!poses)
            return RCAL_OUT_OF_MEMORY(error);
        joint->laid[k] = rcal_run_laid_on(&log->runs[k], poses, count);
    }
    rcal_observation_source source = log->rows.source;
    source.runs = joint->laid;
    return rcal_observations_create(&source, rows, error);
}

void rcal_joint_motion(const rcal_joint *joint, rcal_motion_calibration *motion) {
    const double *value = joint->leader->value;
    if (value[RCAL_ACCELERATION_NOISE] > 0)
        motion->acceleration_noise = value[RCAL_ACCELERATION_NOISE];
    if (value[RCAL_VERTICAL_NOISE] > 0)
        motion->vertical_acceleration_noise = value[RCAL_VERTICAL_NOISE];
}

void rcal_joint_write_track(const rcal_joint *joint, size_t run, FILE *stream) {
    const rcal_joint_estimate *e = joint->leader;
    const rcal_run *given = &joint->log.runs[run];
    const rcal_link *link = e->unknowns.legs[run].links;
    const int lag = link->unknown[RCAL_TIME_OFFSET],
              tag = given->tag_count > 1 || joint->log.truth ? RCAL_KNOWN : 0;
    fprintf(stream, "time,x,y,heading,sd_x,sd_y,cov_xy%s\n", e->model.spatial ? ",z,sd_z" : "");
    for (const rcal_range *range = given->ranges; range < given->ranges + given->range_count; range++) {
        if (range > given->ranges && range->time == range[-1].time)
            continue;
        const double time = range->time + (lag == RCAL_KNOWN ? 0 : rcal_problem_unknowns(e->problem)[lag]);
        const rcal_smoothed at = rcal_problem_at(e->problem, run, time, tag);
        const double cells[] = {time,
                                at.pose.x,
                                at.pose.y,
                                rcal_wrap_angle(at.pose.heading),
                                sqrt(at.variance[0]),
                                sqrt(at.variance[1]),
                                at.cov_xy,
                                at.pose.z,
                                sqrt(at.variance[2])};
        rcal_csv_write_numbers(stream, cells, RCAL_COUNT(cells) - (e->model.spatial ? 0 : 2), '\n');
    }
}
