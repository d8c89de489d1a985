/* A robot that steers between random waypoints, and the odometry that it reports. */
#include "data/simulate/parts.h"
#include "model/numeric/vector.h"
#include "model/truth/truth.h"

#include <math.h>

static const double pace_memory = 8;      /* s */
static const double spell_time = 4;       /* s; the mean length of a spell in reverse */
static const double long_spell_time = 10; /* s; and of one sideways or at rest */

typedef struct {
    const rcal_simulation *simulation;
    rcal_random random, manner;
    double goal_x, goal_y;
    double pace; /* a standard normal that wanders, and sets the speed */
    double velocity, turn_rate;
    double course, crab; /* the direction of travel, and its angle from the heading */
    bool reversing, sideways, stopped;
} driver;

static double coordinate(driver *d) {
    return 0.8 * d->simulation->size * (rcal_random_uniform(&d->random) - 0.5);
}

static void choose_goal(driver *d) {
    d->goal_x = coordinate(d);
    d->goal_y = coordinate(d);
}

/* Two states whose rates of leaving give the share asked for. */
static void toggle(bool *state, double share, double length, double dt, rcal_random *random) {
    if (rcal_random_uniform(random) < dt / (*state ? length : length * (1 - share) / share))
        *state = !*state;
}

static void choose_speed(driver *d, double dt) {
    const rcal_simulation *s = d->simulation;
    d->pace = rcal_wander(d->pace, exp(-dt / pace_memory), &d->random);
    toggle(&d->reversing, s->reverse_share, spell_time, dt, &d->random);
    toggle(&d->sideways, s->sideways_share, long_spell_time, dt, &d->manner);
    toggle(&d->stopped, s->stop_share, long_spell_time, dt, &d->manner);
    const double wanted = s->speed * (1 + s->speed_variation * tanh(d->pace)) * (d->reversing ? -0.5 : 1);
    d->velocity = d->stopped && fabs(d->velocity) < 0.01 * s->speed
                      ? 0
                      : d->velocity + ((d->stopped ? 0 : wanted) - d->velocity) * -expm1(-dt / 0.5);
}

static void steer(driver *d, const rcal_pose *pose, double dt) {
    const rcal_simulation *s = d->simulation;
    const double radius = 0.04 * s->size;
    if (hypot(d->goal_x - pose->x, d->goal_y - pose->y) < 3 * radius)
        choose_goal(d);
    const double bearing = atan2(d->goal_y - pose->y, d->goal_x - pose->x);
    const double limit = fmin(s->speed / radius, fmin(1.5, 0.5 / dt));
    const double wanted = d->stopped ? 0 : limit * tanh(1.5 * rcal_wrap_angle(bearing - d->course));
    d->turn_rate += (wanted - d->turn_rate) * -expm1(-dt / 0.3);
    d->course += d->turn_rate * dt;
    if (!d->stopped)
        d->crab += ((d->sideways ? RCAL_PI / 2 : 0) - d->crab) * -expm1(-dt / 1.5);
}

/* Waves of unrelated periods about `period`, whose sum stays within 1 of 0 and has an sd of 0.44. */
typedef struct {
    double rate[3], phase[3];
} swell;

static swell choose_swell(double period, rcal_random *random) {
    swell waves;
    for (int k = 0; k < 3; k++) {
        waves.rate[k] = 2 * RCAL_PI / period * (k + 0.5 + 0.5 * rcal_random_uniform(random));
        waves.phase[k] = 2 * RCAL_PI * rcal_random_uniform(random);
    }
    return waves;
}

static double swell_at(const swell *waves, double time) {
    double sum = 0;
    for (int k = 0; k < 3; k++)
        sum += (3 - k) * sin(waves->rate[k] * time + waves->phase[k]) / 6;
    return sum;
}

static void fly(const rcal_simulation *s, size_t count, rcal_pose *poses) {
    rcal_random random = rcal_simulation_random(s->seed, RCAL_STREAM_FLIGHT, 0);
    const swell height = choose_swell(25, &random), rolling = choose_swell(7, &random);
    const swell pitching = choose_swell(7, &random);
    for (rcal_pose *pose = poses; pose < poses + count; pose++) {
        pose->z = s->climb * (1 + swell_at(&height, pose->time)) / 2;
        if (s->tilt == 0)
            continue;
        const double roll = s->tilt / 0.44 * swell_at(&rolling, pose->time);
        const double pitch = s->tilt / 0.44 * swell_at(&pitching, pose->time);
        const double cr = cos(roll / 2), sr = sin(roll / 2), cp = cos(pitch / 2), sp = sin(pitch / 2);
        const double cy = cos(pose->heading / 2), sy = sin(pose->heading / 2);
        pose->qx = sr * cp * cy - cr * sp * sy;
        pose->qy = cr * sp * cy + sr * cp * sy;
        pose->qz = cr * cp * sy - sr * sp * cy;
        pose->qw = cr * cp * cy + sr * sp * sy;
    }
}

void rcal_simulate_path(const rcal_simulation *simulation, size_t count, rcal_pose *poses,
                        rcal_odometry_step *steps) {
    const rcal_odometry_calibration *o = &simulation->odometry;
    const double dt = 1 / simulation->pose_rate;
    const double sig0 = rcal_known_or(o->sig0, 0), sig1 = rcal_known_or(o->sig1, 0),
                 alpha = rcal_known_or(o->alpha, 0);
    rcal_random slip = rcal_simulation_random(simulation->seed, RCAL_STREAM_SLIP, 0);
    driver d = {.simulation = simulation,
                .random = rcal_simulation_random(simulation->seed, RCAL_STREAM_PATH, 0),
                .manner = rcal_simulation_random(simulation->seed, RCAL_STREAM_MANNER, 0),
                .velocity = simulation->speed};
    const double flow = 2 * RCAL_PI * rcal_random_uniform(&d.manner), carried = simulation->current * dt;
    choose_goal(&d);
    d.course = RCAL_PI * (2 * rcal_random_uniform(&d.random) - 1);
    poses[0] = (rcal_pose){.x = d.goal_x, .y = d.goal_y, .heading = d.course};

    for (size_t i = 1; i < count; i++) {
        const rcal_pose *from = &poses[i - 1];
        const double earlier_course = d.course, earlier_crab = d.crab;
        choose_speed(&d, dt);
        steer(&d, from, dt);
        const double length = d.velocity * dt, turn = d.turn_rate * dt - (d.crab - earlier_crab);
        /* The chord of an arc follows the heading at its middle. */
        const double course = (earlier_course + d.course) / 2, crab = (earlier_crab + d.crab) / 2;
        poses[i] = (rcal_pose){.time = (double)i / simulation->pose_rate,
                               .x = from->x + length * cos(course + alpha) + carried * cos(flow),
                               .y = from->y + length * sin(course + alpha) + carried * sin(flow),
                               .heading = from->heading + turn};
        if (!steps)
            continue;
        /* The slip moves the robot rather than the reading, because the model is of truth given odometry. */
        const double distance = length / rcal_known_or(o->s, 1);
        const double slip_sd = length == 0 ? 0 : sqrt(sig0 * sig0 * dt + sig1 * sig1 * fabs(distance));
        poses[i].x += slip_sd * rcal_random_normal(&slip);
        poses[i].y += slip_sd * rcal_random_normal(&slip);
        const double turn_sd = sqrt(pow(rcal_known_or(o->heading_noise, 0), 2) * dt +
                                    pow(rcal_known_or(o->turning_noise, 0), 2) * fabs(turn));
        const double unreported = rcal_known_or(o->gyro_bias, 0) * dt + turn_sd * rcal_random_normal(&slip);
        steps[i - 1] = (rcal_odometry_step){.time = poses[i].time,
                                            .distance = distance * cos(crab),
                                            .dheading = (turn - unreported) / rcal_known_or(o->turn_gain, 1),
                                            .lateral = crab == 0 ? 0 : distance * sin(crab)};
    }
    if (simulation->climb != 0 || simulation->tilt != 0)
        fly(simulation, count, poses);
}
