#include "calib/joint/soundness.h"

#include "model/layout.h"

/* Outliers no larger than the noise are only a second core. */
bool rcal_joint_has_mild_outliers(const rcal_joint_estimate *e) {
    return e->model.range.terms & RCAL_TERM_OUTLIERS &&
           !(e->value[RCAL_OUTLIER_SCALE] > 4 * hypot(e->value[RCAL_SIGMA], e->value[RCAL_CORRELATED_SIGMA]));
}

/* Lasting errors always hold some pattern that a term of the geometry, or a climb, can fit by bending the
 * track. Odometry keeps it from bending to suit the beacons' places. Without odometry a climb is judged
 * before any error may last. */
static bool may_bend_the_track(const rcal_joint_model *trial, const rcal_joint_model *best, bool odometry) {
    const unsigned bending = RCAL_TERM_CURVE | (odometry ? RCAL_TERM_BEARING : RCAL_GEOMETRY_TERMS);
    return trial->spatial == best->spatial ? trial->range.terms & ~best->range.terms & bending
                                           : trial->spatial && odometry;
}

/* What may bend the track must account for half the variance of the errors that last. */
bool rcal_joint_is_sound(const rcal_joint_estimate *trial, const rcal_joint_estimate *best) {
    const unsigned added = trial->model.range.terms & ~best->model.range.terms;
    /* The evidence of a trial that never came to rest means little. A height of nought is one, having no
     * slope. But errors that last leave the scale adrift until they are tempered, and are worse left out. */
    if (trial->moved > fmax(2, best->moved) && !(added & RCAL_MEMORY_TERMS))
        return false;
    /* A wall lengthens every path through it, and skewed multipath does not. Without odometry the track
     * follows much of either, so it takes a plain wall to improve on errors that last. */
    if (added & RCAL_TERM_BLOCKED && trial->log->odometry)
        return trial->blockage.value[RCAL_BLOCKAGE_DELAY] >
               hypot(trial->value[RCAL_SIGMA], trial->value[RCAL_CORRELATED_SIGMA]);
    if (added & RCAL_TERM_BLOCKED && trial->memory.id)
        return !rcal_joint_wall_is_faint(trial);
    if (added & RCAL_TERM_OUTLIERS)
        return !rcal_joint_has_mild_outliers(trial);
    return !may_bend_the_track(&trial->model, &best->model, trial->log->odometry) ||
           rcal_joint_usual_sd(trial, RCAL_CORRELATED_SIGMA) <=
               sqrt(0.5) * rcal_joint_usual_sd(best, RCAL_CORRELATED_SIGMA);
}

static bool is_clustered(const rcal_joint_log *log) {
    const rcal_layout layout = rcal_layout_of(log->rows.beacons, log->rows.beacon_count, NAN);
    return layout.surveyed == log->rows.beacon_count && layout.reach < log->rows.usual_distance / 4;
}

/* Odometry among the beacons, or a truth, shows what the ranges' errors are. Otherwise only the finest of
 * them speak to the scale and the offsets. They are believed unless they contradict each other, last, hold
 * delays that cannot be told from the offsets, or are finer than a survey usually is. */
double rcal_joint_dispersion(const rcal_joint_estimate *e) {
    if (rcal_truth_is_dense(e->log->runs) || (e->log->odometry && !is_clustered(e->log)))
        return 0;
    const double survey_sd = rcal_parameter_at(RCAL_BEACON_X)->typical_sd;
    const double discord = rcal_problem_discord(e->problem),
                 fineness = pow(survey_sd / rcal_joint_usual_sd(e, RCAL_SIGMA), 2);
    if (discord > 1 || e->memory.id || rcal_joint_wall_is_faint(e))
        return fmax(discord, rcal_problem_dispersion(e->problem));
    return fineness > 1 ? fineness : 0;
}

bool rcal_joint_may_climb(const rcal_joint_log *log) {
    for (size_t j = 0; j < log->rows.beacon_count; j++)
        if (isnan(log->rows.beacons[j].z))
            return false;
    return !log->truth && log->rows.beacon_count > 3 && !is_clustered(log);
}

/* A bias by distance, or without odometry by bearing, is a smooth function of the track, so a bent one can be
 * passed off as either. So can a survey's error unless the beacons are many or something else measures the
 * motion. */
unsigned rcal_joint_trusted_terms(const rcal_joint_log *log) {
    unsigned terms = log->possible_terms;
    if (!log->truth)
        terms &= ~(unsigned)(RCAL_TERM_CURVE | (log->odometry ? 0 : RCAL_TERM_BEARING));
    if (!log->truth && !log->odometry && log->rows.beacon_count < 5)
        terms &= ~(unsigned)(RCAL_TERM_SURVEY | RCAL_TERM_HEIGHTS);
    /* A free track would share out a difference's delays. */
    if (!log->truth && !log->odometry && rcal_distance_count(log->rows.kind_count) < log->rows.count)
        terms &= ~(unsigned)RCAL_TERM_BLOCKED;
    if (!log->truth && log->rows.beacon_count < 3)
        terms &= ~(unsigned)RCAL_TERM_SURVEY;
    return terms;
}
