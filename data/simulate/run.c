/* Ranges the beacons, along a path or from fixed placements, and writes down what a log would hold. */
#include "data/simulate/parts.h"
#include "model/numeric/scratch.h"
#include "model/sensor/path.h"
#include "model/sensor/site.h"
#include "model/truth/truth.h"

#include <stdlib.h>
#include <string.h>

static const double truth_drift_time = 60;      /* s */
enum { PAIRS_A_LINK = 20, LINKS_A_BEACON = 4 }; /* between the beacons of a moving run */

/* The run is made about the origin and from time 0, so that its frame and clock change no digit of it. */
typedef struct {
    const rcal_simulation *simulation;
    rcal_run *run;    /* with the true beacons and poses, until `record` */
    rcal_path *paths; /* to each beacon from the first tag, then from the next */
    rcal_simulated_errors *errors;
} scene;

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
    if (s->tag_count > RCAL_MAX_TAGS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu tags are past the limit of %d", s->tag_count,
                         RCAL_MAX_TAGS);
    if (s->beacon_count < 2 && (s->difference_share > 0 || s->between_beacons))
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "time differences and ranges between beacons need two beacons");
    if (s->unsurveyed > s->beacon_count || s->shift_beacon > s->beacon_count)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "there are only %zu beacons", s->beacon_count);
    if (s->links > range_count(s))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%zu ranges cannot fill %zu links", range_count(s), s->links);
    return RCAL_OK;
}

static rcal_status validate_models(const rcal_simulation *s, rcal_error *error) {
    const double shares[] = {s->correlation, s->reverse_share, s->sideways_share, s->stop_share};
    for (size_t k = 0; k < RCAL_COUNT(shares); k++)
        if (!(shares[k] >= 0 && shares[k] < 1))
            return RCAL_FAIL(error, RCAL_BAD_INPUT,
                             "the correlation and the shares of time must be in [0, 1)");
    if (!(s->speed >= 0 && s->speed_variation >= 0 && s->speed_variation <= 1))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the speed cannot be negative, nor vary by more than itself");
    if (s->odometry.s == 0 || s->odometry.turn_gain == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the odometry's scale and turn gain cannot be 0");
    rcal_calibration models = rcal_calibration_ideal(1);
    models.mean = s->mean;
    models.noise = s->noise;
    models.odometry = s->odometry;
    models.correlation = s->multipath;
    models.blockage = s->blockage;
    return rcal_calibration_validate(&models, error);
}

static void set_up(scene *world, rcal_beacon_calibration *radios) {
    rcal_simulation local = rcal_simulation_exact(world->simulation);
    local.origin_x = local.origin_y = 0;
    rcal_run *run = world->run;
    rcal_tag_calibration tags[RCAL_MAX_TAGS];
    rcal_calibration truth = rcal_simulated_calibration(&local, radios);
    rcal_simulated_tags(&local, tags, &truth);
    for (size_t t = 0; t < run->tag_count; t++)
        memcpy(run->tags[t], tags[t].id, RCAL_ID_SIZE);
    rcal_path *path = world->paths;
    for (size_t t = 0; t == 0 || t < run->tag_count; t++)
        for (size_t j = 0; j < run->beacon_count; j++, path++) {
            run->beacons[j] = (rcal_beacon){.x = radios[j].x, .y = radios[j].y, .z = radios[j].z};
            memcpy(run->beacons[j].id, radios[j].id, RCAL_ID_SIZE);
            *path = rcal_path_of(&truth, &(rcal_floor){0}, run->tags ? run->tags[t] : NULL, &run->beacons[j]);
            path->value[RCAL_CLOCK_DRIFT] = local.clock_drift;
            path->value[RCAL_CREEP] = local.creep;
        }
}

/* The wall stands on x = 0, over the middle three fifths of the site. */
static bool is_through_wall(const rcal_simulation *s, const rcal_body *body, const rcal_beacon *beacon) {
    const double x = body->position[0], y = body->position[1];
    return s->wall > 0 && x * beacon->x < 0 &&
           fabs(y + x / (x - beacon->x) * (beacon->y - y)) < 0.3 * s->size;
}

/* What the steps still to come will add to an offset. */
static double shifts_ahead(const rcal_simulation *s, size_t beacon, double time) {
    const double count = (double)s->shift_count, past = fmin(floor(time / s->duration * (count + 1)), count);
    return s->shift_beacon == 0 || s->shift_beacon == beacon + 1 ? s->shift * (count - past) : 0;
}

static void measure(scene *world, const rcal_pose *pose, double travel, rcal_range *row) {
    const rcal_simulation *s = world->simulation;
    const rcal_path *from_tag = &world->paths[(size_t)row->tag * s->beacon_count];
    const rcal_paths sum = rcal_paths_of(row);
    rcal_body body = rcal_body_of(pose);
    body.age = row->time - s->duration;
    rcal_simulated_path paths[RCAL_MOST_PATHS] = {0};
    for (size_t k = 0; k < sum.count; k++) {
        const size_t j = (size_t)sum.beacon[k];
        rcal_prediction mean;
        rcal_path_predict(from_tag[j].value, from_tag[j].terms, &body, &mean);
        row->range += sum.sign[k] * (mean.range - shifts_ahead(s, j, row->time));
        paths[k] = (rcal_simulated_path){j, sum.sign[k], mean.distance, from_tag[j].blockage,
                                         is_through_wall(s, &body, &world->run->beacons[j])};
    }
    row->range += rcal_simulated_error(world->errors, row->kind, paths, sum.count, row->time, travel);
    row->time += s->start_time - rcal_path_lag(from_tag->value, body.age);
}

/* Each tag in turn makes a round of the beacons. */
static rcal_range schedule(const rcal_simulation *s, size_t i) {
    const size_t beacons = s->beacon_count, tags = s->tag_count ? s->tag_count : 1,
                 round = i / beacons / tags;
    rcal_range row = {.time = ((double)i + 0.5) / s->range_rate,
                      .beacon = (int)(i % beacons),
                      .line = (int)i + 2,
                      .tag = (short)(i / beacons % tags)};
    if (floor((double)(round + 1) * s->difference_share) > floor((double)round * s->difference_share)) {
        row.kind = RCAL_KIND_DIFFERENCE;
        row.reference = (short)((i + beacons - 1) % beacons);
    }
    return row;
}

static bool range_along_path(scene *world) {
    const rcal_simulation *s = world->simulation;
    rcal_run *run = world->run;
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
    double travel = 0;
    for (size_t i = 0; i < run->range_count; i++) {
        const rcal_pose before = pose;
        run->ranges[i] = schedule(s, i);
        rcal_truth_at(&truth, run->ranges[i].time, &pose);
        travel += hypot(hypot(pose.x - before.x, pose.y - before.y), pose.z - before.z);
        measure(world, &pose, travel, &run->ranges[i]);
    }
    return true;
}

/* Placements stand at even steps out to `size` and take the beacons in turn. Links between beacons join
 * neighbours first. */
static rcal_pair place_link(const scene *world, size_t link) {
    const rcal_simulation *s = world->simulation;
    const size_t count = s->beacon_count, j = link % count;
    rcal_pair pair = {.beacon = (int)j, .link = (int)link, .has_from = s->between_beacons};
    if (pair.has_from)
        pair.from = (int)((j + 1 + link / count % (count / 2)) % count);
    const rcal_beacon *a = &world->run->beacons[pair.from], *b = &world->run->beacons[j];
    pair.distance = s->links ? s->size * (double)(link + 1) / (double)s->links : rcal_beacon_distance(a, b);
    return pair;
}

static bool range_from_placements(scene *world) {
    const rcal_simulation *s = world->simulation;
    rcal_run *run = world->run;
    const size_t count = s->beacon_count;
    const size_t neighbours =
        count > 2 * (size_t)LINKS_A_BEACON ? LINKS_A_BEACON * count : count * (count - 1) / 2;
    const size_t links = s->links ? s->links : neighbours;
    run->pair_count = s->links ? range_count(s) : PAIRS_A_LINK * links;
    run->pairs = malloc(run->pair_count * sizeof *run->pairs);
    if (!run->pairs)
        return false;
    rcal_random random = rcal_simulation_random(s->seed, RCAL_STREAM_LINKS, 0);
    for (size_t link = 0, i = 0; link < links; link++) {
        const rcal_pair pair = place_link(world, link);
        rcal_path path = world->paths[pair.beacon];
        if (pair.has_from)
            path.value[RCAL_TAG_OFFSET] = world->paths[pair.from].value[RCAL_BETA];
        path.value[RCAL_BETA] += s->link_sd * rcal_random_normal(&random);
        double gain;
        const double mean = rcal_path_range_at(path.value, path.terms, pair.distance, &gain);
        /* One memory serves all placements, each of which is too far from the last to recall it. */
        const rcal_simulated_path taped = {0, 1, pair.distance, path.blockage, false};
        for (; i < (link + 1) * run->pair_count / links; i++) {
            run->pairs[i] = pair;
            run->pairs[i].distance = s->links ? pair.distance : NAN;
            run->pairs[i].range = mean + rcal_simulated_error(world->errors, RCAL_KIND_RANGE, &taped, 1,
                                                              s->duration + (double)i / s->range_rate,
                                                              RCAL_FAR * (double)(link + 1));
        }
    }
    return true;
}

static void record_truth(const rcal_simulation *s, rcal_run *run) {
    rcal_random random = rcal_simulation_random(s->seed, RCAL_STREAM_TRUTH, 0);
    const size_t stride = (size_t)fmax(1, round(s->truth_interval * s->pose_rate));
    const double kept = exp(-(double)stride / s->pose_rate / truth_drift_time);
    const size_t axes = s->climb != 0 ? 3 : 2;
    double drift[3] = {0};
    size_t count = 0;
    for (size_t i = 0; s->has_truth && i < run->truth_count; i += stride) {
        rcal_pose pose = run->truth[i];
        double *position[] = {&pose.x, &pose.y, &pose.z};
        for (size_t k = 0; k < RCAL_COUNT(position) && k < axes; k++) {
            drift[k] = rcal_wander(drift[k], i ? kept : 0, &random);
            *position[k] += s->truth_drift * drift[k] + s->truth_noise * rcal_random_normal(&random);
        }
        pose.time += s->start_time;
        pose.x += s->origin_x;
        pose.y += s->origin_y;
        pose.heading = s->has_truth_heading ? rcal_wrap_angle(pose.heading) : NAN;
        if (!s->has_truth_heading)
            pose.qx = pose.qy = pose.qz = pose.qw = 0;
        run->truth[count++] = pose;
    }
    run->truth_count = count;
    if (count == 0) {
        free(run->truth);
        run->truth = NULL;
    }
}

static void record(const rcal_simulation *s, rcal_beacon_calibration *radios, rcal_run *run) {
    rcal_simulated_calibration(s, radios);
    for (size_t j = 0; j < run->beacon_count; j++) {
        run->beacons[j].x = radios[j].surveyed_x;
        run->beacons[j].y = radios[j].surveyed_y;
        run->beacons[j].z = radios[j].surveyed_z;
    }
    for (size_t i = 0; i < run->step_count; i++)
        run->steps[i].time += s->start_time;
    record_truth(s, run);
}

rcal_status rcal_simulate(const rcal_simulation *simulation, rcal_run *run, rcal_error *error) {
    const rcal_simulation *s = simulation;
    *run = (rcal_run){0};
    RCAL_TRY(validate_sizes(s, error));
    RCAL_TRY(validate_models(s, error));
    RCAL_SCRATCH(rcal_beacon_calibration, radios, s->beacon_count, error);
    RCAL_SCRATCH(rcal_path, paths, (s->tag_count + 1) * s->beacon_count, error);
    run->name = strdup("simulated");
    run->beacon_count = s->beacon_count;
    run->beacons = calloc(run->beacon_count, sizeof *run->beacons);
    run->tag_count = s->links ? 0 : s->tag_count;
    run->tags = run->tag_count ? calloc(run->tag_count, sizeof *run->tags) : NULL;
    scene world = {s, run, paths, rcal_simulated_errors_create(s)};
    bool is_made = run->name && run->beacons && (run->tags || !run->tag_count) && world.errors;
    if (is_made)
        set_up(&world, radios);
    is_made = is_made && (s->links || range_along_path(&world)) &&
              (!(s->links || s->between_beacons) || range_from_placements(&world));
    if (is_made)
        record(s, radios, run);
    else
        rcal_run_free(run);
    free(world.errors);
    return is_made ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}
