#include "model/sensor/path.h"
#include "model/sensor/site.h"
#include "tests/support/support.h"

static double range_of(const double *value, rcal_pose pose, const rcal_body *moving, double age) {
    const double lag = rcal_path_lag(value, age);
    pose.x += lag * moving->velocity[0];
    pose.y += lag * moving->velocity[1];
    pose.z += lag * moving->velocity[2];
    pose.heading += lag * moving->turn_rate;
    rcal_body body = rcal_body_of(&pose);
    body.age = age;
    rcal_prediction prediction;
    rcal_path_predict(value, RCAL_ALL_TERMS, &body, &prediction);
    return prediction.range;
}

Test(path, slopes_match_finite_differences) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (int trial = 0; trial < 50; trial++) {
        double value[RCAL_PATH_END], r[12];
        for (size_t k = 0; k < RCAL_PATH_END; k++)
            value[k] = k == RCAL_TIME_OFFSET || k == RCAL_CLOCK_DRIFT ? 0 : 0.2 * rcal_random_normal(&random);
        for (size_t k = 0; k < RCAL_COUNT(r); k++)
            r[k] = rcal_random_normal(&random);
        rcal_pose pose = {0, 8 + r[0], r[1], r[2], 3 * r[3], r[4], r[5], r[6], r[7], 0};
        rcal_body body = rcal_body_of(&pose);
        memcpy(body.velocity, r + 8, sizeof body.velocity);
        body.turn_rate = r[11];
        body.age = -3;
        rcal_prediction at;
        rcal_path_predict(value, RCAL_ALL_TERMS, &body, &at);
        double *inputs[RCAL_PATH_END + 4] = {&pose.x, &pose.y, &pose.z, &pose.heading};
        double slopes[RCAL_PATH_END + 4] = {at.by_position[0], at.by_position[1], at.by_position[2],
                                            at.by_heading};
        size_t count = 4;
        for (size_t k = RCAL_KAPPA; k < RCAL_PATH_END; k++) {
            inputs[count] = &value[k];
            slopes[count++] = at.by[k];
        }
        for (size_t k = 0; k < count; k++) {
            const double kept = *inputs[k], step = 1e-5;
            *inputs[k] = kept + step;
            const double above = range_of(value, pose, &body, body.age);
            *inputs[k] = kept - step;
            assert_close((above - range_of(value, pose, &body, body.age)) / (2 * step), slopes[k], 1e-6);
            *inputs[k] = kept;
        }
    }
}

Test(path, has_the_closed_form) {
    const double value[RCAL_PATH_END] = {
        [RCAL_KAPPA] = 0.1, [RCAL_CURVE] = 0.2,       [RCAL_LEVER_X] = 1,  [RCAL_TAG_HEIGHT] = 1,
        [RCAL_BETA] = 0.3,  [RCAL_BEARING_COS] = 0.5, [RCAL_BEACON_Y] = 4, [RCAL_BEACON_Z] = 5};
    const rcal_body body = rcal_level_body(0, 0, 0, 0, 1);
    rcal_prediction at;
    rcal_path_predict(value, RCAL_ALL_TERMS, &body, &at);
    const double by_distance = 1.1 * 5 + 0.2 * log(6) + 0.3;
    assert_close(at.range, by_distance + 0.5 * 1.05 * 0.36 / 0.41, 1e-12);
    assert_close(rcal_path_distance_at(value, by_distance), 5, 1e-12);
}

static double rise_on(const rcal_calibration *calibration, const rcal_beacon *beacons, rcal_path *path) {
    const rcal_floor floor = rcal_floor_of(calibration, beacons, 2);
    *path = rcal_path_of(calibration, &floor, NULL, beacons);
    const double *v = path->value;
    return floor.z + v[RCAL_TAG_HEIGHT] + v[RCAL_HEIGHT] - v[RCAL_BEACON_Z];
}

Test(site, radios_carry_over_and_places_do_not) {
    rcal_beacon_calibration entries[] = {
        {"A", 0.1, 0.01, .surveyed_z = 2, .x = 0.4, .z = 2, .offset_sd_elsewhere = 0.05},
        {"B", 0.2, 0.01, .surveyed_x = 9, .surveyed_z = 3, .x = 9, .z = 3}};
    rcal_calibration calibration = rcal_calibration_ideal(0.1);
    calibration.beacons = entries;
    calibration.beacon_count = 2;
    calibration.site = (rcal_site_calibration){2, 0.3};
    calibration.motion.height = 0.1;
    calibration.mean.tag_height = 0.4;
    rcal_path path;
    assert_close(rise_on(&calibration, (rcal_beacon[]){{"A", 0, 0, 42}, {"B", 9, 0, 43}}, &path), -1.5,
                 1e-12);
    cr_assert(path.value[RCAL_BEACON_X] == 0.4 && path.sd[RCAL_BEACON_X] == 0 && path.sd[RCAL_BETA] == 0.01);
    assert_close(rise_on(&calibration, (rcal_beacon[]){{"A", 5, 5, 1}, {"B", 7, 0, 2}}, &path), -0.5, 1e-12);
    cr_assert(path.value[RCAL_BEACON_X] == 5 && path.sd[RCAL_BEACON_X] == 0.3 && path.sd[RCAL_BETA] > 0.05);
    assert_close(rise_on(&calibration, (rcal_beacon[]){{"A", 5, 5, 22}, {"B", 7, 0, 23}}, &path), -1.5,
                 1e-12);
    entries[0].z = entries[0].surveyed_z = NAN;
    entries[0].height = 2;
    assert_close(rise_on(&calibration, (rcal_beacon[]){{"A", 0, 0, NAN}, {"B", 9, 0, NAN}}, &path), 2, 1e-12);
}
