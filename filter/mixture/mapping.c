#include "filter/mixture/mapping.h"

#include "filter/mixture/seed.h"

enum { CORE = RCAL_MOST_CORE_STATES, WIDEST = (CORE + 2 + 3) / 4 * 4 };

/* The hand-over waits until the ring departs from its tangent by this share of a range's sd. */
static const double tolerated_bulge = 0.1;

/* Rewrites the two states from `place` as `jacobian` times the robot's, plus `own` times their old selves. */
static void transform(const rcal_bank *bank, rcal_hypothesis h, size_t place, double jacobian[2][CORE],
                      double own[2][2]) {
    const size_t size = bank->size, width = bank->width;
    for (int side = 0; side < 2; side++) {
        const size_t across = side ? 1 : width, down = side ? width : 1;
        for (size_t j = 0; j < size; j++) {
            double *line = h.covariance + j * down;
            const double old[2] = {line[place * across], line[(place + 1) * across]};
            for (size_t i = 0; i < 2; i++) {
                double sum = own[i][0] * old[0] + own[i][1] * old[1];
                for (size_t k = 0; k < bank->model->core; k++)
                    sum += jacobian[i][k] * line[k * across];
                line[(place + i) * across] = sum;
            }
        }
    }
    for (size_t i = place; i < place + 2; i++)
        for (size_t j = 0; j < size; j++)
            h.covariance[j * width + i] = h.covariance[i * width + j];
}

void rcal_mapping_begin(rcal_bank *bank, const rcal_setup *setup, const rcal_observation *observation,
                        const rcal_moments *robot) {
    const size_t place = bank->map;
    const double *lever = observation->paths[0].path->value + RCAL_LEVER_X;
    double with_robot[2][CORE] = {{1}, {0, 1}}, own[2][2] = {{1, 0}, {0, 1}};
    rcal_transition at;
    rcal_motion_locate(bank->model, place, robot->state, &observation->motion, &at);
    const rcal_direction facing = rcal_direction_of(at.heading);
    /* The ring is at the robot's own height. */
    rcal_path level = *observation->paths[0].path;
    rcal_observation seen = *observation;
    level.value[RCAL_BEACON_Z] -= at.position[RCAL_Z];
    seen.paths[0].path = &level;
    const rcal_shell ring = rcal_shell_of(setup, &seen, 2, bank->capacity);
    bank->count = 0;
    for (size_t k = 0; k < ring.cells; k++) {
        const rcal_hypothesis h = rcal_bank_add(bank, 1 / (double)ring.cells);
        const rcal_cell cell = rcal_shell_cell(&ring, k);
        for (size_t i = 0; i < place; i++) {
            h.mean[i] = robot->state[i];
            memcpy(h.covariance + i * bank->width, robot->covariance[i], place * sizeof *h.covariance);
        }
        h.mean[place] =
            at.position[RCAL_X] + facing.c * lever[0] - facing.s * lever[1] + cell.position[RCAL_X];
        h.mean[place + 1] =
            at.position[RCAL_Y] + facing.s * lever[0] + facing.c * lever[1] + cell.position[RCAL_Y];
        for (size_t i = 0; i < 2; i++)
            memcpy(h.covariance + (place + i) * bank->width + place, cell.covariance[i],
                   2 * sizeof *h.covariance);
        transform(bank, h, place, with_robot, own);
    }
}

/* The state that turns the robot's frame, or 0: without odometry the ranges tie no map to the heading. */
static size_t turning_state(const rcal_bank *bank) {
    return rcal_motion_has_odometry(bank->model) ? bank->model->heading : 0;
}

static rcal_direction frame_of(const rcal_bank *bank, rcal_hypothesis h) {
    return rcal_direction_of(turning_state(bank) ? h.mean[turning_state(bank)] : 0);
}

static void to_robot_frame(const rcal_bank *bank, rcal_hypothesis h) {
    const size_t place = bank->map, turning = turning_state(bank);
    const double c = frame_of(bank, h).c, s = frame_of(bank, h).s;
    const double dx = h.mean[place] - h.mean[RCAL_X], dy = h.mean[place + 1] - h.mean[RCAL_Y];
    double jacobian[2][CORE] = {{-c, -s}, {s, -c}}, own[2][2] = {{c, s}, {-s, c}};
    h.mean[place] = c * dx + s * dy;
    h.mean[place + 1] = c * dy - s * dx;
    if (turning) {
        jacobian[0][turning] = h.mean[place + 1];
        jacobian[1][turning] = -h.mean[place];
    }
    transform(bank, h, place, jacobian, own);
}

/* Gauss-Jordan on the robot's columns leaves the regression in the robot's rows, and in the beacon's rows
 * its covariance given the robot. A robot state with no variance left explains nothing. */
static void regress(const rcal_bank *bank, rcal_hypothesis h, rcal_relative_beacon *found) {
    const size_t place = bank->map, width = bank->width;
    double *a = h.covariance, floor[CORE];
    for (size_t k = 0; k < place; k++)
        floor[k] = 1e-9 * a[k * (width + 1)];
    for (size_t k = 0; k < place; k++) {
        const double inverse = a[k * (width + 1)] > floor[k] ? 1 / a[k * (width + 1)] : 0;
        for (size_t j = 0; j < bank->size; j++)
            a[k * width + j] *= inverse;
        for (size_t i = 0; i < bank->size; i++) {
            const double factor = i == k ? 0 : a[i * width + k];
            for (size_t j = 0; j < bank->size; j++)
                a[i * width + j] -= factor * a[k * width + j];
        }
        found->robot_mean[k] = h.mean[k];
    }
    for (size_t i = 0; i < 2; i++) {
        found->mean[i] = h.mean[place + i];
        for (size_t k = 0; k < place; k++)
            found->slope[i][k] = a[k * width + place + i];
        for (size_t j = 0; j < 2; j++)
            found->covariance[i][j] = a[(place + i) * width + place + j];
    }
}

/* The hypotheses are pooled in the robot's frame, where a map and a heading that are wrong together agree. */
bool rcal_mapping_finish(const rcal_bank *bank, const rcal_setup *setup, rcal_relative_beacon *found) {
    if (bank->count == 0)
        return false;
    double values[2 * WIDEST * WIDEST];
    rcal_bank pair = *bank;
    pair.values = values;
    for (size_t k = 0; k < bank->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&pair, k > 0);
        memcpy(h.mean, rcal_bank_at(bank, k).mean, bank->stride * sizeof *values);
        to_robot_frame(bank, h);
        if (k > 0)
            rcal_bank_absorb(&pair, rcal_bank_at(&pair, 0), h);
    }
    regress(bank, rcal_bank_at(&pair, 0), found);
    const double variance = found->covariance[0][0] + found->covariance[1][1];
    const double distance = hypot(found->mean[0], found->mean[1]);
    return variance <
           2 * distance * tolerated_bulge * rcal_noise_sigma_at(&setup->calibration.noise, distance);
}

static void add_beacon(const rcal_bank *bank, rcal_hypothesis h, size_t place,
                       const rcal_relative_beacon *found) {
    const size_t width = bank->width, core = bank->model->core, turning = turning_state(bank);
    double seen[2] = {found->mean[0], found->mean[1]};
    for (size_t k = 0; k < core; k++) {
        const double gap = h.mean[k] - found->robot_mean[k];
        for (size_t i = 0; i < 2; i++)
            seen[i] +=
                found->slope[i][k] * (k > 0 && k == bank->model->heading ? rcal_principal_angle(gap) : gap);
    }
    const double c = frame_of(bank, h).c, s = frame_of(bank, h).s;
    const double dx = c * seen[0] - s * seen[1], dy = s * seen[0] + c * seen[1];
    double own[2][2] = {{c, -s}, {s, c}}, jacobian[2][CORE] = {{1}, {0, 1}};
    if (turning) {
        jacobian[0][turning] = -dy;
        jacobian[1][turning] = dx;
    }
    for (size_t i = 0; i < 2; i++) {
        for (size_t k = 0; k < core; k++)
            jacobian[i][k] += own[i][0] * found->slope[0][k] + own[i][1] * found->slope[1][k];
        for (size_t j = 0; j < bank->size; j++)
            h.covariance[(place + i) * width + j] = h.covariance[j * width + place + i] = 0;
    }
    for (size_t i = 0; i < 2; i++)
        for (size_t j = 0; j < 2; j++)
            h.covariance[(place + i) * width + place + j] = found->covariance[i][j];
    h.mean[place] = h.mean[RCAL_X] + dx;
    h.mean[place + 1] = h.mean[RCAL_Y] + dy;
    transform(bank, h, place, jacobian, own);
}

void rcal_mapping_graft(rcal_bank *bank, size_t place, const rcal_relative_beacon *found) {
    for (size_t k = 0; k < bank->count; k++)
        add_beacon(bank, rcal_bank_at(bank, k), place, found);
}
