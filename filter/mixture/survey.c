#include "filter/mixture/survey_private.h"

#include "filter/mixture/motion_private.h"
#include "filter/mixture/seed_private.h"
#include "model/truth/truth.h"

#include <math.h>

enum { N = RCAL_SURVEY_STATES, PLACE = RCAL_SURVEY_PLACE };

/* The hand-over waits until the ring departs from its tangent by this share of a range's sd. */
static const double tolerated_bulge = 0.1;

/* Rewrites the two states from `place` as `jacobian` times the robot's, plus `own` times their old selves. */
static void transform(rcal_hypothesis h, size_t size, size_t width, size_t place,
                      double jacobian[2][RCAL_STATES], double own[2][2]) {
    for (int side = 0; side < 2; side++) {
        const size_t across = side ? 1 : width, down = side ? width : 1;
        for (size_t j = 0; j < size; j++) {
            double *line = h.covariance + j * down;
            const double old[2] = {line[place * across], line[(place + 1) * across]};
            for (size_t i = 0; i < 2; i++) {
                double sum = own[i][0] * old[0] + own[i][1] * old[1];
                for (size_t k = 0; k < RCAL_STATES; k++)
                    sum += jacobian[i][k] * line[k * across];
                line[(place + i) * across] = sum;
            }
        }
    }
    for (size_t i = place; i < place + 2; i++)
        for (size_t j = 0; j < size; j++)
            h.covariance[j * width + i] = h.covariance[i * width + j];
}

void rcal_survey_begin(rcal_bank *survey, const rcal_setup *setup, const rcal_observation *observation,
                       const rcal_moments *robot) {
    double with_robot[2][RCAL_STATES] = {{1, 0, 0, 0}, {0, 1, 0, 0}}, own[2][2] = {{1, 0}, {0, 1}};
    const rcal_ring ring = rcal_ring_of(setup, observation, 0, 0, survey->capacity);
    survey->count = 0;
    for (size_t k = 0; k < ring.cells; k++) {
        const rcal_hypothesis h = rcal_bank_add(survey, 1 / (double)ring.cells);
        const rcal_blob cell = rcal_ring_cell(&ring, k);
        for (size_t i = 0; i < RCAL_STATES; i++) {
            h.mean[i] = robot->state[i];
            for (size_t j = 0; j < RCAL_STATES; j++)
                h.covariance[i * N + j] = robot->covariance[i][j];
        }
        const rcal_point tag = rcal_hypothesis_point(survey, h, &observation->tag);
        h.mean[PLACE] = tag.x + cell.x;
        h.mean[PLACE + 1] = tag.y + cell.y;
        double *bx = h.covariance + (size_t)PLACE * N, *by = bx + N;
        bx[PLACE] = cell.xx;
        bx[PLACE + 1] = by[PLACE] = cell.xy;
        by[PLACE + 1] = cell.yy;
        transform(h, N, N, PLACE, with_robot, own);
    }
}

static double facing(const rcal_bank *bank, rcal_hypothesis h) {
    return bank->turns ? h.mean[RCAL_HEADING] : 0;
}

static void to_robot_frame(const rcal_bank *bank, rcal_hypothesis h) {
    const double c = cos(facing(bank, h)), s = sin(facing(bank, h));
    const double dx = h.mean[PLACE] - h.mean[RCAL_X], dy = h.mean[PLACE + 1] - h.mean[RCAL_Y];
    const double forward = c * dx + s * dy, left = c * dy - s * dx;
    double jacobian[2][RCAL_STATES] = {{-c, -s, bank->turns ? left : 0, 0},
                                       {s, -c, bank->turns ? -forward : 0, 0}};
    double own[2][2] = {{c, s}, {-s, c}};
    h.mean[PLACE] = forward;
    h.mean[PLACE + 1] = left;
    transform(h, N, N, PLACE, jacobian, own);
}

/* Gauss-Jordan on the robot's columns leaves the regression in the robot's rows, and in the beacon's rows
 * its covariance given the robot. A robot state with no variance left explains nothing. */
static void regress(rcal_hypothesis h, rcal_sighting *sighting) {
    double(*a)[N] = (double(*)[N])h.covariance;
    double floor[RCAL_STATES];
    for (size_t k = 0; k < RCAL_STATES; k++)
        floor[k] = 1e-9 * a[k][k];
    for (size_t k = 0; k < RCAL_STATES; k++) {
        const double inverse = a[k][k] > floor[k] ? 1 / a[k][k] : 0;
        for (size_t j = 0; j < N; j++)
            a[k][j] *= inverse;
        for (size_t i = 0; i < N; i++) {
            const double factor = i == k ? 0 : a[i][k];
            for (size_t j = 0; j < N; j++)
                a[i][j] -= factor * a[k][j];
        }
        sighting->robot_mean[k] = h.mean[k];
    }
    for (size_t i = 0; i < 2; i++) {
        sighting->mean[i] = h.mean[PLACE + i];
        for (size_t k = 0; k < RCAL_STATES; k++)
            sighting->slope[i][k] = a[k][PLACE + i];
        for (size_t j = 0; j < 2; j++)
            sighting->covariance[i][j] = a[PLACE + i][PLACE + j];
    }
}

/* The hypotheses are pooled in the robot's frame, where a map and a heading that are wrong together agree. */
bool rcal_survey_sight(const rcal_bank *survey, const rcal_setup *setup, rcal_sighting *sighting) {
    double values[2][1 + N * (N + 1)];
    rcal_bank pair = {.values = values[0], .capacity = 2, .size = N, .width = N, .turns = survey->turns};
    for (size_t k = 0; k < survey->count; k++) {
        const rcal_hypothesis from = rcal_bank_at(survey, k), h = rcal_bank_add(&pair, *from.weight);
        rcal_hypothesis_copy_block(h, N, from, N, 0, N);
        to_robot_frame(survey, h);
        if (pair.count == 2)
            rcal_bank_absorb(&pair, rcal_bank_at(&pair, 0), h);
        pair.count = 1;
    }
    if (pair.count == 0)
        return false;
    regress(rcal_bank_at(&pair, 0), sighting);
    const double variance = sighting->covariance[0][0] + sighting->covariance[1][1];
    const double distance = hypot(sighting->mean[0], sighting->mean[1]);
    return variance < 2 * distance * tolerated_bulge * setup->noise_sd *
                          rcal_noise_stretch(&setup->calibration.noise, distance);
}

static void graft(const rcal_bank *bank, rcal_hypothesis h, size_t place, const rcal_sighting *sighting) {
    const size_t width = bank->width;
    double seen[2] = {sighting->mean[0], sighting->mean[1]};
    for (size_t k = 0; k < RCAL_STATES; k++) {
        const double gap = h.mean[k] - sighting->robot_mean[k];
        for (size_t i = 0; i < 2; i++)
            seen[i] +=
                sighting->slope[i][k] * (bank->turns && k == RCAL_HEADING ? rcal_wrap_angle(gap) : gap);
    }
    const double c = cos(facing(bank, h)), s = sin(facing(bank, h));
    const double dx = c * seen[0] - s * seen[1], dy = s * seen[0] + c * seen[1];
    double own[2][2] = {{c, -s}, {s, c}};
    double jacobian[2][RCAL_STATES] = {{1, 0, bank->turns ? -dy : 0, 0}, {0, 1, bank->turns ? dx : 0, 0}};
    for (size_t i = 0; i < 2; i++) {
        for (size_t k = 0; k < RCAL_STATES; k++)
            jacobian[i][k] += own[i][0] * sighting->slope[0][k] + own[i][1] * sighting->slope[1][k];
        for (size_t j = 0; j < bank->size; j++)
            h.covariance[(place + i) * width + j] = h.covariance[j * width + place + i] = 0;
    }
    for (size_t i = 0; i < 2; i++)
        for (size_t j = 0; j < 2; j++)
            h.covariance[(place + i) * width + place + j] = sighting->covariance[i][j];
    h.mean[place] = h.mean[RCAL_X] + dx;
    h.mean[place + 1] = h.mean[RCAL_Y] + dy;
    transform(h, bank->size, width, place, jacobian, own);
}

void rcal_survey_graft(rcal_bank *bank, size_t place, const rcal_sighting *sighting) {
    for (size_t k = 0; k < bank->count; k++)
        graft(bank, rcal_bank_at(bank, k), place, sighting);
}
