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
    rcal_laid_runs_free(joint->laid, joint->log.run_count);
    rcal_joint_estimate_free(joint->leader);
    rcal_joint_log_free(&joint->log);
    free(joint);
}

rcal_status rcal_joint_lay(rcal_joint *joint, rcal_observations *rows, rcal_error *error) {
    joint->laid = rcal_joint_estimate_lay(joint->leader);
    if (!joint->laid)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_observation_source source = joint->log.rows.source;
    source.runs = joint->laid;
    return rcal_observations_create(&source, rows, error);
}

void rcal_joint_amend(const rcal_joint *joint, rcal_beacon_calibration *entries, rcal_calibration *c) {
    const rcal_joint_estimate *e = joint->leader;
    /* The estimated track is smoother than the robot. */
    if (e->value[RCAL_ACCELERATION_NOISE] > 0)
        c->motion.acceleration_noise = e->value[RCAL_ACCELERATION_NOISE];
    if (e->value[RCAL_VERTICAL_NOISE] > 0)
        c->motion.vertical_acceleration_noise = e->value[RCAL_VERTICAL_NOISE];
    /* With one clock in the log, tracks are on that clock. */
    if ((!joint->log.odometry && !joint->log.truth) || e->model.centred)
        c->mean.time_offset_sd = 0;
    if (e->model.centred)
        c->mean.lever_x_sd = c->mean.lever_y_sd = 0;
    if (!e->model.unscaled)
        return;
    /* What misled a whole log would mislead a filter among the same beacons, so it is left to learn only
     * elsewhere. */
    const bool offset_kept = e->unknowns.kept_count > 1;
    for (size_t j = 0; j < c->beacon_count && offset_kept; j++) {
        entries[j].offset_sd_elsewhere =
            hypot(c->mean.tag_offset_sd, c->kappa_sd * joint->log.rows.usual_distance);
        entries[j].offset_sd = c->offset_drift;
    }
    c->kappa_sd = 0;
    c->mean.tag_offset_sd = offset_kept ? 0 : c->mean.tag_offset_sd;
}

void rcal_joint_write_track(const rcal_joint *joint, size_t run, FILE *stream) {
    const rcal_joint_estimate *e = joint->leader;
    const rcal_run *given = &joint->log.runs[run];
    const rcal_link *link = e->unknowns.legs[run].links;
    const int of_lag = link->unknown[RCAL_TIME_OFFSET];
    const double lag = of_lag == RCAL_KNOWN ? 0 : rcal_problem_unknowns(e->problem)[of_lag];
    const int tag = given->tag_count > 1 || joint->log.truth ? RCAL_KNOWN : 0;
    fprintf(stream, "time,x,y,heading,sd_x,sd_y,cov_xy%s\n", e->model.spatial ? ",z,sd_z" : "");
    for (const rcal_range *range = given->ranges; range < given->ranges + given->range_count; range++) {
        if (range > given->ranges && range->time == range[-1].time)
            continue;
        const rcal_smoothed at = rcal_problem_at(e->problem, run, range->time + lag, tag);
        /* A stamp can be late but never early, so without a truth the earlier of the two clocks is the
         * better. */
        const double time = range->time + (joint->log.truth ? lag : fmin(lag, 0));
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
