/* Lays out the beacons and ranges them, along a path or from fixed placements. */
#include "data/simulate/parts_private.h"
#include "model/sensor/range_mean.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t range_count(const rcal_simulation *s) {
    return (size_t)llround(s->duration * s->range_rate);
}

static rcal_status validate_sizes(const rcal_simulation *s, rcal_error *error) {
    if (!(s->size > 0 && s->duration > 0 && s->range_rate > 0 && s->pose_rate > 0 && s->beacon_count > 0))
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "the size, duration, rates and beacon count must be positive");
    if (s->beacon_count > RCAL_MAX_BEACONS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu beacons are past the limit of %d", s->beacon_count,
                         RCAL_MAX_BEACONS);
    const double rows = s->duration * fmax(s->range_rate, s->links ? 0 : s->pose_rate);
    if (rows >= RCAL_MAX_SIMULATED_ROWS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%.3g rows are too many: a simulated file has under %d",
                         rows, RCAL_MAX_SIMULATED_ROWS);
    if (range_count(s) == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%g s at %g Hz holds no range", s->duration, s->range_rate);
    if (s->links > range_count(s))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%zu ranges cannot fill %zu links", range_count(s), s->links);
    return RCAL_OK;
}

static rcal_status validate_models(const rcal_simulation *s, rcal_error *error) {
    if (!(s->correlation >= 0 && s->correlation < 1 && s->reverse_share >= 0 && s->reverse_share < 1))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the correlation and the share in reverse must be in [0, 1)");
    if (!(s->speed >= 0 && s->speed_variation >= 0 && s->speed_variation <= 1))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the speed cannot be negative, nor vary by more than itself");
    if (s->odometry.s == 0 || s->odometry.turn_gain == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the odometry's scale and turn gain cannot be 0");
    rcal_calibration models = rcal_calibration_ideal(1);
    models.mean = s->mean;
    models.noise = s->noise;
    models.odometry = s->odometry;
    return rcal_calibration_validate(&models, error);
}

/* Beacons go round the square, evenly but for a jitter that leaves the layout no symmetry. Beyond the first
 * eight, some stand well inside it. */
static void lay_out_beacons(const rcal_simulation *s, rcal_beacon *beacons) {
    rcal_random random = rcal_simulation_random(s->site_seed, RCAL_STREAM_LAYOUT, 0);
    for (size_t j = 0; j < s->beacon_count; j++) {
        const double place = (double)j + 0.3 + 0.4 * rcal_random_uniform(&random);
        const double angle = 2 * RCAL_PI * place / (double)s->beacon_count;
        const double inward = (s->beacon_count > 8 && j % 2 ? 0.8 : 0.15) * rcal_random_uniform(&random);
        const double reach = 0.5 * s->size * (1 - inward) / fmax(fabs(cos(angle)), fabs(sin(angle)));
        const double height = s->beacon_height * (0.5 + rcal_random_uniform(&random));
        beacons[j] = (rcal_beacon){
            .x = reach * cos(angle), .y = reach * sin(angle), .z = s->beacon_height == 0 ? NAN : height};
        rcal_simulated_id(s, j, beacons[j].id);
    }
}

static double reading(const rcal_simulation *s, double offset, double distance, double residual) {
    double mean;
    rcal_range_mean_at(&s->mean, offset, 1, &distance, &mean, NULL);
    return mean + rcal_noise_stretch(&s->noise, distance) * residual;
}

static double tag_distance(const rcal_simulation *s, const rcal_run *run, size_t j, const rcal_pose *pose) {
    const rcal_beacon *beacon = &run->beacons[j];
    const double along_x = cos(pose->heading), along_y = sin(pose->heading);
    const double dx = pose->x + s->mean.lever_x * along_x - s->mean.lever_y * along_y - beacon->x;
    const double dy = pose->y + s->mean.lever_x * along_y + s->mean.lever_y * along_x - beacon->y;
    const double dz = isnan(beacon->z) ? hypot(s->mean.tag_height, s->radios ? s->radios[j].height : 0)
                                       : s->mean.tag_height - beacon->z;
    return sqrt(dx * dx + dy * dy + dz * dz);
}

/* The run is made about the origin and from time 0, so that its frame and clock change no digit of it. */
static void move_to_frame(const rcal_simulation *s, rcal_run *run) {
    for (size_t j = 0; j < run->beacon_count; j++) {
        run->beacons[j].x += s->origin_x;
        run->beacons[j].y += s->origin_y;
    }
    for (rcal_pose *pose = run->truth; pose < run->truth + run->truth_count; pose++) {
        pose->time += s->start_time;
        pose->x += s->origin_x;
        pose->y += s->origin_y;
        pose->heading = s->has_truth_heading ? rcal_wrap_angle(pose->heading) : NAN;
    }
    for (size_t i = 0; i < run->step_count; i++)
        run->steps[i].time += s->start_time;
    for (size_t i = 0; i < run->range_count; i++)
        run->ranges[i].time += s->start_time - s->mean.time_offset;
}

static bool range_along_path(const rcal_simulation *s, const double *offset, const double *residual,
                             rcal_run *run) {
    run->range_count = range_count(s);
    run->truth_count = (size_t)ceil(s->duration * s->pose_rate) + 1;
    run->step_count = s->has_odometry ? run->truth_count - 1 : 0;
    run->ranges = malloc(run->range_count * sizeof *run->ranges);
    run->truth = malloc(run->truth_count * sizeof *run->truth);
    run->steps = run->step_count ? malloc(run->step_count * sizeof *run->steps) : NULL;
    if (!run->ranges || !run->truth || (run->step_count && !run->steps))
        return false;

    rcal_simulate_path(s, run->truth_count, run->truth, run->steps);
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    rcal_pose pose = run->truth[0];
    for (size_t i = 0; i < run->range_count; i++) {
        const size_t j = i % run->beacon_count;
        const double time = ((double)i + 0.5) / s->range_rate;
        rcal_truth_at(&truth, time, &pose);
        run->ranges[i] =
            (rcal_range){.time = time,
                         .range = reading(s, offset[j], tag_distance(s, run, j, &pose), residual[i]),
                         .beacon = (int)j,
                         .line = (int)i + 2};
    }
    move_to_frame(s, run);
    return true;
}

/* Placements stand at even steps out to `size`, and take the beacons in turn. */
static bool range_from_placements(const rcal_simulation *s, const double *offset, const double *residual,
                                  rcal_run *run) {
    run->pair_count = range_count(s);
    run->pairs = malloc(run->pair_count * sizeof *run->pairs);
    if (!run->pairs)
        return false;
    rcal_random random = rcal_simulation_random(s->seed, RCAL_STREAM_LINKS, 0);
    for (size_t link = 0, i = 0; link < s->links; link++) {
        const size_t j = link % run->beacon_count;
        const double distance = s->size * (double)(link + 1) / (double)s->links;
        const double shared = offset[j] + s->link_sd * rcal_random_normal(&random);
        for (; i < (link + 1) * run->pair_count / s->links; i++)
            run->pairs[i] = (rcal_pair){.distance = distance,
                                        .range = reading(s, shared, distance, residual[i]),
                                        .beacon = (int)j,
                                        .link = (int)link};
    }
    for (size_t j = 0; j < run->beacon_count; j++)
        run->beacons[j].x = run->beacons[j].y = run->beacons[j].z = NAN;
    return true;
}

static bool fill(const rcal_simulation *s, double *residual, rcal_run *run) {
    double offset[RCAL_MAX_BEACONS] = {0};
    for (size_t j = 0; j < s->beacon_count; j++)
        offset[j] = rcal_simulated_offset(s, j);
    lay_out_beacons(s, run->beacons);
    rcal_simulate_residuals(s, range_count(s), residual);
    return s->links ? range_from_placements(s, offset, residual, run)
                    : range_along_path(s, offset, residual, run);
}

rcal_status rcal_simulate(const rcal_simulation *simulation, rcal_run *run, rcal_error *error) {
    *run = (rcal_run){0};
    rcal_status status = validate_sizes(simulation, error);
    if (status == RCAL_OK)
        status = validate_models(simulation, error);
    if (status != RCAL_OK)
        return status;
    run->name = strdup("simulated");
    run->beacon_count = simulation->beacon_count;
    run->beacons = calloc(run->beacon_count, sizeof *run->beacons);
    double *residual = malloc(range_count(simulation) * sizeof *residual);
    if (!run->name || !run->beacons || !residual || !fill(simulation, residual, run)) {
        rcal_run_free(run);
        status = RCAL_OUT_OF_MEMORY(error);
    }
    free(residual);
    return status;
}
