/* A truth's jitter shows in the truth itself. Its drift shows in the ranges: an error e in the position adds
 * u.e to a range whose beacon lies along u, so ranges to different beacons at nearly the same time have
 * covariance u.u' times the drift's variance. What the radios share does not depend on u.u', and what each
 * has alone does not covary. */
#include "calib/joint/truth.h"

#include "calib/fit/estimate.h"
#include "calib/fit/mean.h"
#include "calib/joint/estimate.h"
#include "calib/select/search.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/truth/truth.h"

enum { SAMPLES = 512, NEIGHBOURS = 4, BLOCKS = 16, FITTED_ROWS = 3000, MOST_MOVED_BEACONS = 32 };

/* Of the residuals' variance. At this share, a truth that is taken as exact overstates sigma by a sixth. */
static const double poor_share = 0.25;
/* s; a drift is the same over this long. */
static const double moment = 1;

/* The variance on each axis that the user states, or that the fourth differences show, which no smooth motion
 * has. */
static double jitter_of(const rcal_run *run) {
    double sizes[SAMPLES], stated[SAMPLES];
    const size_t spans = run->truth_count > 4 ? run->truth_count - 4 : 0,
                 count = spans < SAMPLES ? spans : SAMPLES;
    for (size_t k = 0; k < count; k++) {
        const rcal_pose *p = run->truth + k * spans / count;
        const double x = p[0].x - 4 * p[1].x + 6 * p[2].x - 4 * p[3].x + p[4].x;
        const double y = p[0].y - 4 * p[1].y + 6 * p[2].y - 4 * p[3].y + p[4].y;
        sizes[k] = (x * x + y * y) / 70;
        stated[k] = p->sd * p->sd;
    }
    return count > 0 ? fmax(rcal_median(sizes, count) / (2 * RCAL_LOG_2), rcal_median(stated, count)) : 0;
}

/* A measurement's residual, and its slope by the robot's x and y. */
typedef struct {
    double residual, slope[2];
    bool counts;
} sighted;

static void remove_line(const double *distance, double *residual, size_t count, double limit) {
    double sum[5] = {0}, sample[SAMPLES];
    const size_t picks = count < SAMPLES / 4 ? count : SAMPLES / 4;
    for (size_t k = 0; k < picks; k++)
        sample[k] = residual[k * count / picks];
    double centre;
    limit *= rcal_robust_sd(sample, picks, &centre);
    for (size_t i = 0; i < count; i++) {
        const double x = distance[i] - distance[0], y = residual[i] - centre, w = fabs(y) <= limit;
        sum[0] += w, sum[1] += w * x, sum[2] += w * y, sum[3] += w * x * x, sum[4] += w * x * y;
    }
    const double slope = (sum[4] - sum[1] * sum[2] / sum[0]) / (sum[3] - sum[1] * sum[1] / sum[0] + 1e-9);
    for (size_t i = 0; i < count; i++)
        residual[i] -= centre + (sum[2] - slope * sum[1]) / sum[0] + slope * (distance[i] - distance[0]);
}

/* Without an estimate, each series loses a line in the distance. Returns the variance of the
 * residuals' core. */
static double find_residuals(const rcal_observations *rows, const rcal_range_state *fitted,
                             double *residual) {
    if (fitted) {
        rcal_range_evaluate(&(rcal_range_state){rows, fitted->model, fitted->point}, 0, rows->count,
                            &(rcal_range_pointwise){.residual = residual});
        const rcal_noise noise = rcal_range_state_noise(fitted);
        return pow(noise.value[RCAL_SIGMA] * rcal_noise_stretch(&noise, rows->usual_distance), 2) *
               (rcal_distance_count(rows->kind_count) > 0 ? 1 : 2);
    }
    for (size_t i = 0; i < rows->count; i++)
        residual[i] = rows->column[RCAL_COLUMN_RANGE][i] - rows->column[RCAL_COLUMN_TRUE][i];
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        remove_line(rows->column[RCAL_COLUMN_TRUE] + group->begin, residual + group->begin,
                    group->end - group->begin, 4);
    double sample[SAMPLES];
    const size_t count = rows->count < SAMPLES ? rows->count : SAMPLES;
    for (size_t k = 0; k < count; k++)
        sample[k] = residual[k * rows->count / count];
    return pow(rcal_robust_sd(sample, count, NULL), 2);
}

static void sight_run(const rcal_observations *rows, size_t run, const double *residual, double limit,
                      sighted *out) {
    const rcal_run *given = &rows->source.runs[run];
    memset(out, 0, given->range_count * sizeof *out);
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        if (group->run != run)
            continue;
        rcal_truth truth = rcal_truth_over(given->truth, given->truth_count);
        rcal_group_values values;
        rcal_group_values_at(group, rows->rest, &values);
        for (size_t i = group->begin; i < group->end; i++) {
            sighted *one = &out[(size_t)rows->column[RCAL_COLUMN_INDEX][i]];
            rcal_pose pose = {0};
            one->counts =
                rcal_truth_at(&truth, rows->column[RCAL_COLUMN_TIME][i], &pose) && fabs(residual[i]) < limit;
            one->residual = residual[i];
            const rcal_body body = rcal_level_body(
                pose.x, pose.y, rows->is_spatial ? pose.z : values.value[0][RCAL_BEACON_Z], 1, 0);
            for (size_t p = 0; p < values.paths.count; p++) {
                rcal_prediction prediction;
                rcal_path_predict(values.value[p], 0, &body, &prediction);
                one->slope[0] += values.paths.sign[p] * prediction.by_position[0];
                one->slope[1] += values.paths.sign[p] * prediction.by_position[1];
            }
        }
    }
}

static bool share_a_beacon(const rcal_range *a, const rcal_range *b) {
    const rcal_paths first = rcal_paths_of(a), second = rcal_paths_of(b);
    bool shared = false;
    for (size_t k = 0; k < first.count * second.count; k++)
        shared |= first.beacon[k % first.count] == second.beacon[k / first.count];
    return shared;
}

/* The regression of the products on u.u', if it is over two standard errors, which come from blocks of the
 * run. It is scaled to what it adds to a measurement's variance. */
static double drift_of(const rcal_run *run, const sighted *all) {
    double n[BLOCKS] = {0}, x[BLOCKS] = {0}, y[BLOCKS] = {0}, xx[BLOCKS] = {0}, xy[BLOCKS] = {0}, size = 0;
    for (size_t i = 0; i < run->range_count; i++)
        for (size_t j = i + 1; all[i].counts && j <= i + NEIGHBOURS && j < run->range_count; j++) {
            if (!all[j].counts || run->ranges[j].time > run->ranges[i].time + moment ||
                share_a_beacon(&run->ranges[i], &run->ranges[j]))
                continue;
            const size_t b = i * BLOCKS / run->range_count;
            const double along = all[i].slope[0] * all[j].slope[0] + all[i].slope[1] * all[j].slope[1];
            const double product = all[i].residual * all[j].residual;
            n[b]++, x[b] += along, y[b] += product, xx[b] += along * along, xy[b] += along * product;
            size += all[i].slope[0] * all[i].slope[0] + all[i].slope[1] * all[i].slope[1];
        }
    const double count = rcal_sum(BLOCKS, n), mean_x = rcal_sum(BLOCKS, x) / count,
                 mean_y = rcal_sum(BLOCKS, y) / count;
    const double spread = rcal_sum(BLOCKS, xx) - count * mean_x * mean_x;
    const double slope = (rcal_sum(BLOCKS, xy) - count * mean_x * mean_y) / spread,
                 level = mean_y - slope * mean_x;
    double squares = 0;
    for (size_t b = 0; b < BLOCKS; b++)
        squares +=
            pow(xy[b] - level * x[b] - slope * xx[b] - mean_x * (y[b] - level * n[b] - slope * x[b]), 2);
    /* Beacons that all lie one way cannot show it. */
    return spread > 0.05 * count && slope > 2 * sqrt(squares) / spread ? slope * size / count : 0;
}

/* The largest share of the residuals' variance that any run's truth explains. */
static rcal_status measure(const rcal_observations *rows, const rcal_range_state *fitted, double *share,
                           rcal_error *error) {
    size_t longest = 1;
    for (size_t k = 0; k < rows->source.run_count; k++)
        longest = rows->source.runs[k].range_count > longest ? rows->source.runs[k].range_count : longest;
    RCAL_SCRATCH(double, residual, rows->count + RCAL_LANES, error);
    RCAL_SCRATCH(sighted, all, longest, error);
    const double variance = find_residuals(rows, fitted, residual);
    *share = 0;
    for (size_t k = 0; variance > 0 && k < rows->source.run_count; k++) {
        sight_run(rows, k, residual, 3 * sqrt(variance), all);
        *share = fmax(*share,
                      (jitter_of(&rows->source.runs[k]) + drift_of(&rows->source.runs[k], all)) / variance);
    }
    return RCAL_OK;
}

/* A lag, a lever arm or a wrong survey also moves the ranges as a wrong position would, and so may any
 * mixture of the causes that the search knows. The first three are quick to try. */
static rcal_status measure_beyond(const rcal_observations *given, double *share, rcal_error *error) {
    rcal_observation_source source = given->source;
    RCAL_AUTO(rcal_observations) rows = {0};
    RCAL_AUTO(rcal_observations) sample = {0};
    RCAL_AUTO_POINTER(rcal_range_estimate) fitted = NULL;
    source.geometry = true;
    RCAL_TRY(rcal_observations_create(&source, &rows, error));
    RCAL_TRY(rcal_observations_thin(&rows, FITTED_ROWS, 1, &sample, error));
    const unsigned geometry = RCAL_TERM_SCALE | RCAL_TERM_LAG | RCAL_TERM_DRIFT | RCAL_TERM_LEVER |
                              (rows.beacon_count > MOST_MOVED_BEACONS ? 0U : RCAL_TERM_SURVEY);
    const rcal_range_model model = {RCAL_FAMILY_STUDENT, geometry & rows.possible_terms};
    RCAL_TRY(rcal_range_estimate_create(&sample, model, NULL, NULL, &fitted, error));
    rcal_observations_free(&rows);
    source.lagged = fitted->point;
    RCAL_TRY(rcal_observations_create(&source, &rows, error));
    for (size_t slot = RCAL_RADIO_END; slot < rows.slot_count; slot++)
        if (rows.slots[slot].name[0])
            fitted->point[slot] += fitted->state.rows->slots[slot].origin - rows.slots[slot].origin;
    RCAL_TRY(measure(&rows, &fitted->state, share, error));
    RCAL_AUTO_POINTER(rcal_range_estimate) found = NULL;
    if (*share > poor_share)
        RCAL_TRY(rcal_range_search_run(&rows, rcal_range_base(1), RCAL_ALL_TERMS, NULL, NULL, &found, error));
    return found ? measure(found->state.rows, &found->state, share, error) : RCAL_OK;
}

/* A cause that the search misses mimics a wrong position only roughly. So the last word goes to a fit in
 * which the truth's errors compete with errors that last on each path. */
static rcal_status measure_jointly(const rcal_observation_source *source, double *share, rcal_error *error) {
    rcal_joint_log log;
    rcal_joint_estimate *e = NULL;
    rcal_status status =
        rcal_joint_log_create(source->runs, source->run_count, source->tag_height, true, NULL, &log, error);
    const unsigned terms = RCAL_TERM_SCALE | RCAL_TERM_LAG | RCAL_TERM_LEVER | RCAL_TERM_CORRELATED;
    const rcal_joint_model model = {{RCAL_FAMILY_STUDENT, terms & log.possible_terms}, log.rows.is_spatial};
    if (status == RCAL_OK)
        status = rcal_joint_estimate_create(&log, &model, NULL, RCAL_JOINT_PROFILED, &e, error);
    if (status == RCAL_OK) {
        double jitter = 0;
        for (size_t k = 0; k < source->run_count; k++)
            jitter = fmax(jitter, jitter_of(&source->runs[k]));
        const double own = jitter + pow(e->value[RCAL_TRUTH_DRIFT], 2);
        *share = own / (own + pow(e->value[RCAL_SIGMA], 2) + pow(e->value[RCAL_CORRELATED_SIGMA], 2));
    }
    rcal_joint_estimate_free(e);
    rcal_joint_log_free(&log);
    return status == RCAL_NO_MEMORY ? status : RCAL_OK;
}

rcal_status rcal_observations_if_exact(const rcal_observation_source *source, rcal_observations *rows,
                                       rcal_error *error) {
    *rows = (rcal_observations){0};
    for (const rcal_run *run = source->runs; run < source->runs + source->run_count; run++)
        if (run->range_count > 0 && !rcal_truth_is_dense(run))
            return RCAL_OK;
    double share = 0;
    rcal_status status = rcal_observations_create(source, rows, error);
    if (status == RCAL_OK && !rows->is_static)
        status = measure(rows, NULL, &share, error);
    if (status == RCAL_OK && share > poor_share)
        status = measure_beyond(rows, &share, error);
    if (status == RCAL_OK && share > poor_share)
        status = measure_jointly(source, &share, error);
    if (status != RCAL_OK || share > poor_share)
        rcal_observations_free(rows);
    return status;
}
