/* A robot that steers between random waypoints, and the odometry that it reports. */
#include "data/simulate/parts_private.h"
#include "model/truth/truth.h"

#include <math.h>

static const double pace_memory = 8;  /* s */
static const double reverse_time = 4; /* s; the mean length of a spell in reverse */

typedef struct {
    const rcal_simulation *simulation;
    rcal_random random;
    double goal_x, goal_y;
    double pace; /* a standard normal that wanders, and sets the speed */
    double velocity, turn_rate;
    bool reversing;
} driver;

static double coordinate(driver *d) {
    return 0.8 * d->simulation->size * (rcal_random_uniform(&d->random) - 0.5);
}

static void choose_goal(driver *d) {
    d->goal_x = coordinate(d);
    d->goal_y = coordinate(d);
}

static void choose_speed(driver *d, double dt) {
    const rcal_simulation *s = d->simulation;
    const double kept = exp(-dt / pace_memory);
    d->pace = kept * d->pace + sqrt(1 - kept * kept) * rcal_random_normal(&d->random);
    /* Two states whose rates of leaving give the share asked for. */
    const double forward_time = reverse_time * (1 - s->reverse_share) / s->reverse_share;
    if (rcal_random_uniform(&d->random) < dt / (d->reversing ? reverse_time : forward_time))
        d->reversing = !d->reversing;
    const double wanted = s->speed * (1 + s->speed_variation * tanh(d->pace)) * (d->reversing ? -0.5 : 1);
    d->velocity += (wanted - d->velocity) * -expm1(-dt / 0.5);
}

static void steer(driver *d, const rcal_pose *pose, double dt) {
    const rcal_simulation *s = d->simulation;
    const double radius = 0.04 * s->size;
    if (hypot(d->goal_x - pose->x, d->goal_y - pose->y) < 3 * radius)
        choose_goal(d);
    const double bearing = atan2(d->goal_y - pose->y, d->goal_x - pose->x);
    const double limit = fmin(s->speed / radius, fmin(1.5, 0.5 / dt));
    const double wanted = limit * tanh(1.5 * rcal_wrap_angle(bearing - pose->heading));
    d->turn_rate += (wanted - d->turn_rate) * -expm1(-dt / 0.3);
}

static double known(double value, double otherwise) {
    return isnan(value) ? otherwise : value;
}

void rcal_simulate_path(const rcal_simulation *simulation, size_t count, rcal_pose *poses,
                        rcal_odometry_step *steps) {
    const rcal_odometry_calibration *o = &simulation->odometry;
    const double dt = 1 / simulation->pose_rate;
    const double sig0 = known(o->sig0, 0), sig1 = known(o->sig1, 0), alpha = known(o->alpha, 0);
    rcal_random slip = rcal_simulation_random(simulation->seed, RCAL_STREAM_SLIP, 0);
    driver d = {.simulation = simulation,
                .random = rcal_simulation_random(simulation->seed, RCAL_STREAM_PATH, 0),
                .velocity = simulation->speed};
    choose_goal(&d);
    poses[0] = (rcal_pose){.x = d.goal_x, .y = d.goal_y};
    poses[0].heading = RCAL_PI * (2 * rcal_random_uniform(&d.random) - 1);

    for (size_t i = 1; i < count; i++) {
        const rcal_pose *from = &poses[i - 1];
        choose_speed(&d, dt);
        steer(&d, from, dt);
        const double length = d.velocity * dt, turn = d.turn_rate * dt;
        poses[i] = (rcal_pose){.time = (double)i / simulation->pose_rate,
                               .x = from->x + length * cos(from->heading + alpha),
                               .y = from->y + length * sin(from->heading + alpha),
                               .heading = from->heading + turn};
        if (!steps)
            continue;
        /* The slip moves the robot rather than the reading, because the model is of truth given odometry. */
        const double distance = length / known(o->s, 1);
        const double slip_sd = length == 0 ? 0 : sqrt(sig0 * sig0 * dt + sig1 * sig1 * fabs(distance));
        poses[i].x += slip_sd * rcal_random_normal(&slip);
        poses[i].y += slip_sd * rcal_random_normal(&slip);
        const double unreported =
            known(o->gyro_bias, 0) * dt + known(o->heading_noise, 0) * sqrt(dt) * rcal_random_normal(&slip);
        steps[i - 1] = (rcal_odometry_step){.time = poses[i].time,
                                            .distance = distance,
                                            .dheading = (turn - unreported) / known(o->turn_gain, 1)};
    }
}
