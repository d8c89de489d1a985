#include "calib/joint/joint.h"

#include "calib/joint/climb.h"
#include "data/table/csv_write.h"
#include "model/truth/truth.h"

#include <stdlib.h>

rcal_status rcal_joint_create(const rcal_observation_source *source, const rcal_priors *priors,
                              rcal_joint **joint, rcal_error *error) {
    *joint = NULL;
    RCAL_AUTO_POINTER(rcal_joint) j = calloc(1, sizeof *j);
    if (!j)
        return RCAL_OUT_OF_MEMORY(error);
    RCAL_TRY(rcal_joint_log_create(source->runs, source->run_count, source->tag_height, source->geometry,
                                   priors, &j->log, error));
    RCAL_TRY(rcal_joint_log_lift(&j->log, error));
    *joint = j;
    j = NULL;
    return RCAL_OK;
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

/* m^2; of the errors that last on a path at the usual distance. */
static double lasting_variance(const rcal_joint_estimate *e) {
    const double *value = e->value, pi = rcal_joint_wall_is_faint(e) ? value[RCAL_PI_NLOS] : 0;
    return pow(rcal_joint_usual_sd(e, RCAL_CORRELATED_SIGMA), 2) + pi * (2 - pi) * pow(value[RCAL_TAU], 2);
}

/* m on each axis; how far a whole track may be moved, given the variance that the fit allows the radios.
 * Errors that last hide two more causes. A survey's usual error passes for them. And ranges alone show only
 * those that change within a short way: slower ones move the track as wrong offsets would, and between real
 * runs they have about half the sd of the rest. */
static double displacement_sd(const rcal_joint_estimate *e, double of_radios) {
    const rcal_joint_log *log = e->log;
    /* Without such errors the survey's is hidden only as far as the fit is tempered. */
    const double hidden = e->memory.id ? 1 : 1 - 1 / fmax(e->model.dispersion, 1);
    const bool surveys = (e->model.range.terms | log->rows.forced_terms) & RCAL_TERM_SURVEY;
    const double survey_sd = surveys ? 0 : rcal_parameter_at(RCAL_BEACON_X)->typical_sd;
    const double slower = log->odometry || log->truth || !e->memory.id ? 0 : lasting_variance(e) / 4;
    /* Among beacons on all sides. A worse layout shows in the radios' part. */
    const double dilution = (e->model.spatial ? 3 : 2) / (double)log->rows.beacon_count;
    return sqrt(hidden * dilution * survey_sd * survey_sd + fmax(of_radios, dilution * slower));
}

/* What would have misled a whole log would mislead a filter among the same beacons. */
static void allow_for_absorbed(const rcal_joint_estimate *e, rcal_calibration *c) {
    c->site.absorbed_sd = displacement_sd(e, e->radio_variance / 2);
    /* A climb can hide in errors that last, so a body that climbs is taken to be a third as agile
     * that way. */
    rcal_motion_calibration *motion = &c->motion;
    if (e->model.spatial) {
        motion->vertical_acceleration_noise =
            fmax(motion->vertical_acceleration_noise, motion->acceleration_noise / 3);
        motion->vertical_speed = fmax(motion->vertical_speed, motion->speed / 3);
    }
    /* The log measured how fast those errors change, and what they add up to is now in `absorbed_sd`. Past a
     * second, in which a robot keeps its velocity, they would only pass for its motion. */
    rcal_correlation *correlation = &c->correlation;
    const double kept = fmax(1, 2 * e->log->rows.usual_period) * e->log->speed / correlation->length;
    if (e->log->odometry || !(kept < 1))
        return;
    const double variance = 1 - (1 - kept) * correlation->share;
    c->noise.value[RCAL_SIGMA] *= sqrt(variance);
    c->difference_sigma *= sqrt(variance);
    correlation->share *= kept / variance;
    correlation->time *= kept;
    correlation->length *= kept;
}

void rcal_joint_amend(const rcal_joint *joint, rcal_calibration *c) {
    const rcal_joint_estimate *e = joint->leader;
    /* The estimated track is smoother than the robot. */
    if (e->value[RCAL_ACCELERATION_NOISE] > 0)
        c->motion.acceleration_noise = e->value[RCAL_ACCELERATION_NOISE];
    if (e->value[RCAL_VERTICAL_NOISE] > 0)
        c->motion.vertical_acceleration_noise = e->value[RCAL_VERTICAL_NOISE];
    if (e->unknowns.scale_held)
        c->site.scale_sd =
            rcal_parameter_at(joint->log.odometry ? RCAL_ODOMETRY_SCALE : RCAL_KAPPA)->typical_sd;
    /* With one clock in the log, tracks are on that clock. */
    if ((!joint->log.odometry && !joint->log.truth) || e->model.centred)
        c->mean.time_offset_sd = 0;
    if (e->model.centred)
        c->mean.lever_x_sd = c->mean.lever_y_sd = 0;
    if (e->model.dispersion > 0)
        allow_for_absorbed(e, c);
    /* The offsets are least sure in the patterns that move a whole track, which independent sds understate by
     * about half. Among errors that last, a whole run of the filter only halves that. */
    else if (!joint->log.rough->mapped)
        c->site.frame_sd = fmax(c->site.frame_sd, displacement_sd(e, e->radio_variance / 8));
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
