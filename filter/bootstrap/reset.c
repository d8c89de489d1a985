/* Drawing particles afresh: at the start, and by sensor resetting (Lenser and Veloso 2000) when a range
 * misses them all.
 *
 * Theirs resets at every miss, so one wild range destroys a good track. Here each hit earns credit and a
 * miss that the credit can pay for is passed over. A belief that is still searching has none, and resets
 * as theirs does. Under heavy tails, where misses are ordinary, they are cheaper. */
#include "filter/bootstrap/cloud.h"

#include <math.h>

enum { RESET_ONE_IN = 20 };

static const double most_credit = 32, dearest_miss = 12;
static const double gaussian_miss_chance = 0.0027;

static double miss_chance(const rcal_noise *noise) {
    const double edges[2] = {-3 * noise->value[RCAL_SIGMA], 3 * noise->value[RCAL_SIGMA]}, distance[2] = {0};
    double cdf[2];
    rcal_noise_cdf(noise, 2, edges, distance, cdf);
    return fmin(fmax(cdf[0] + 1 - cdf[1], gaussian_miss_chance), 0.5);
}

/* A true belief earns four times what its misses cost. */
static double miss_cost(const rcal_noise *noise) {
    return fmin(dearest_miss, 0.25 / miss_chance(noise));
}

/* Enough that a new belief is dropped only after a run of misses as rare as one Gaussian miss. */
static double first_credit(const rcal_noise *noise) {
    return (round(log(gaussian_miss_chance) / log(miss_chance(noise))) - 1) * miss_cost(noise);
}

static float *cell(const rcal_cloud *cloud, size_t column, size_t i) {
    return rcal_cloud_column(cloud, column) + i;
}

static double any_angle(rcal_random *random) {
    return RCAL_PI * (2 * rcal_random_uniform(random) - 1);
}

/* Fills a column with Normal(mean, sd). */
static void draw_normal(rcal_cloud *cloud, size_t column, double mean, double sd) {
    float *values = rcal_cloud_column(cloud, column);
    rcal_lanes_normals(&cloud->lanes, cloud->stride, values);
    for (size_t i = 0; i < cloud->stride; i++)
        values[i] = (float)mean + (float)sd * values[i];
}

static void draw_uniform(rcal_cloud *cloud, size_t column, double low, double high) {
    float *values = rcal_cloud_column(cloud, column);
    for (size_t i = 0; i < cloud->stride; i++)
        values[i] = (float)(low + (high - low) * rcal_random_uniform(&cloud->random));
}

void rcal_cloud_level_weights(rcal_cloud *cloud) {
    float *weights = rcal_cloud_column(cloud, RCAL_CLOUD_WEIGHT);
    memset(rcal_cloud_column(cloud, RCAL_CLOUD_LOG_WEIGHT), 0, cloud->count * sizeof(float));
    for (size_t i = 0; i < cloud->count; i++)
        weights[i] = 1;
    cloud->total_weight = (double)cloud->count;
}

static void draw_start(rcal_cloud *cloud, const rcal_start *start) {
    const rcal_setup *setup = cloud->setup;
    if (isnan(start->x)) {
        draw_uniform(cloud, RCAL_CLOUD_X, setup->box.x0, setup->box.x1);
        draw_uniform(cloud, RCAL_CLOUD_Y, setup->box.y0, setup->box.y1);
    } else {
        draw_normal(cloud, RCAL_CLOUD_X, start->x, start->position_sd);
        draw_normal(cloud, RCAL_CLOUD_Y, start->y, start->position_sd);
    }
    if (!rcal_cloud_turns(cloud)) {
        draw_normal(cloud, RCAL_CLOUD_U, 0, setup->speed_sd);
        draw_normal(cloud, RCAL_CLOUD_V, 0, setup->speed_sd);
        return;
    }
    if (isnan(start->heading))
        draw_uniform(cloud, RCAL_CLOUD_U, -RCAL_PI, RCAL_PI);
    else
        draw_normal(cloud, RCAL_CLOUD_U, remainder(start->heading, 2 * RCAL_PI), start->heading_sd);
    draw_normal(cloud, RCAL_CLOUD_V, setup->motion.rate, setup->motion.rate_sd);
}

void rcal_cloud_reset(void *engine, const rcal_start *start, rcal_random random) {
    rcal_cloud *cloud = engine;
    const size_t unsurveyed = cloud->setup->unsurveyed_count;
    cloud->lanes = rcal_lanes_seed(&random);
    cloud->random = random;
    cloud->record = (rcal_cloud_record){.credit = first_credit(&cloud->setup->calibration.noise),
                                        .forgiven = SIZE_MAX,
                                        .lost = isnan(start->x)};
    memset(cloud->heard, 0, unsurveyed * sizeof *cloud->heard);
    memset(rcal_cloud_column(cloud, RCAL_CLOUD_GUESSES), 0, 2 * unsurveyed * cloud->stride * sizeof(float));
    draw_start(cloud, start);
    rcal_cloud_settle(cloud);
    rcal_cloud_level_weights(cloud);
}

/* A step in the plane, in any direction, that could have given this range. */
static void draw_on_ring(rcal_cloud *cloud, const rcal_observation *observation, float *dx, float *dy) {
    const rcal_path *path = observation->paths[0].path;
    const double rise = rcal_path_rise(path);
    const double noise =
        rcal_noise_draw(&cloud->setup->calibration.noise, observation->distance, &cloud->random);
    const double distance = observation->distance - noise / (1 + path->value[RCAL_KAPPA]);
    const float radius = (float)fmin(sqrt(fmax(0, distance * distance - rise * rise)), 1e12);
    rcal_float_sincos((float)any_angle(&cloud->random), dy, dx);
    *dx *= radius;
    *dy *= radius;
}

/* The motion from a particle to its tag. */
static rcal_motion motion_to_tag(const rcal_observation *observation) {
    const double *value = observation->paths[0].path->value;
    rcal_motion motion = observation->motion;
    const rcal_direction turn = rcal_direction_of(motion.turn);
    motion.forward += turn.c * value[RCAL_LEVER_X] - turn.s * value[RCAL_LEVER_Y];
    motion.left += turn.s * value[RCAL_LEVER_X] + turn.c * value[RCAL_LEVER_Y];
    return motion;
}

static void place_guesses(rcal_cloud *cloud, const rcal_observation *observation, size_t from, size_t every) {
    float *guess = rcal_cloud_guess(cloud, observation->paths[0].beacon);
    const rcal_motion to_tag = motion_to_tag(observation);
    size_t i = from;
    for (size_t first = 0; first < cloud->count; first += RCAL_CLOUD_BLOCK) {
        float x[RCAL_CLOUD_BLOCK], y[RCAL_CLOUD_BLOCK];
        rcal_cloud_locate(cloud, &to_tag, first, x, y);
        for (; i < first + rcal_cloud_block_size(cloud, first); i += every) {
            float dx, dy;
            draw_on_ring(cloud, observation, &dx, &dy);
            guess[i] = x[i - first] + dx;
            guess[cloud->stride + i] = y[i - first] + dy;
        }
    }
}

void rcal_cloud_place_beacon(rcal_cloud *cloud, const rcal_observation *observation) {
    place_guesses(cloud, observation, 0, 1);
    cloud->heard[cloud->setup->map_index[observation->paths[0].beacon]] = true;
}

/* Puts a particle's tag on the ring, with any heading or velocity. */
static void place_particle(rcal_cloud *cloud, const rcal_observation *observation, const rcal_motion *to_tag,
                           size_t i) {
    const rcal_motion_model *model = &cloud->setup->motion;
    const double *value = observation->paths[0].path->value;
    float dx, dy;
    draw_on_ring(cloud, observation, &dx, &dy);
    const bool turns = rcal_cloud_turns(cloud);
    const double u =
        turns ? any_angle(&cloud->random) : model->velocity_sd[RCAL_X] * rcal_random_normal(&cloud->random);
    const double normal = rcal_random_normal(&cloud->random);
    const double state[RCAL_MOST_MOTION_STATES] = {
        0, 0, u, turns ? model->rate + model->rate_sd * normal : model->velocity_sd[RCAL_Y] * normal};
    rcal_transition tag;
    rcal_motion_locate(model, model->core, state, to_tag, &tag);
    *cell(cloud, RCAL_CLOUD_X, i) = (float)(value[RCAL_BEACON_X] + dx - tag.position[RCAL_X]);
    *cell(cloud, RCAL_CLOUD_Y, i) = (float)(value[RCAL_BEACON_Y] + dy - tag.position[RCAL_Y]);
    *cell(cloud, RCAL_CLOUD_U, i) = (float)state[RCAL_CLOUD_U];
    *cell(cloud, RCAL_CLOUD_V, i) = (float)state[RCAL_CLOUD_V];
}

/* A miss by an unsurveyed beacon is blamed on its guesses, and any other on the robot's pose. */
static void seed_ring(rcal_cloud *cloud, const rcal_observation *observation) {
    const bool unsurveyed = rcal_cloud_guess(cloud, observation->paths[0].beacon);
    const rcal_motion to_tag = motion_to_tag(observation);
    const size_t from = rcal_random_index(&cloud->random, RESET_ONE_IN);
    if (unsurveyed)
        place_guesses(cloud, observation, from, RESET_ONE_IN);
    for (size_t i = from; i < cloud->count; i += RESET_ONE_IN) {
        if (!unsurveyed)
            place_particle(cloud, observation, &to_tag, i);
        *cell(cloud, RCAL_CLOUD_LOG_WEIGHT, i) = 0;
    }
    rcal_cloud_settle(cloud);
}

bool rcal_cloud_judge(rcal_cloud *cloud, const rcal_observation *observation, bool hit) {
    rcal_cloud_record *record = &cloud->record;
    const size_t beacon = observation->paths[0].beacon;
    /* One beacon's burst of bad ranges, between hits by the others, is paid for once. */
    const bool burst = record->last_was_hit && record->forgiven == beacon;
    record->last_was_hit = hit;
    if (hit) {
        record->credit = fmin(most_credit, record->credit + 1);
        record->forgiven = record->forgiven == beacon ? SIZE_MAX : record->forgiven;
        record->lost = false;
        return true;
    }
    const rcal_noise *noise = &cloud->setup->calibration.noise;
    const double cost = burst ? 0 : miss_cost(noise);
    const bool forgiven = record->credit >= cost * (1 - 1e-9);
    record->credit = forgiven ? fmax(0, record->credit - cost) : first_credit(noise);
    record->forgiven = forgiven ? beacon : SIZE_MAX;
    record->lost |= !forgiven;
    if (!cloud->setup->options.resetting)
        return true;
    if (!forgiven)
        seed_ring(cloud, observation);
    return !forgiven;
}
