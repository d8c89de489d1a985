#include "data/calibration_file.h"
#include "data/json.h"
#include "model/calibration_fields.h"
#include "tests/support/support.h"

/* Never edit it: every later version has to open it. */
static const char fixture[] = "tests/data/format1.json";

static void assert_holds_fixture(const rcal_calibration_file *file) {
    const rcal_calibration *c = &file->calibration;
    const double pairs[][2] = {{c->mean.kappa, 0.051234567890123458},
                               {c->mean.curve, 0.03},
                               {c->mean.time_offset, -0.17},
                               {c->mean.lever_x, 0.18},
                               {c->mean.lever_y, -0.15},
                               {c->mean.tag_height, 1},
                               {c->noise.value[RCAL_SIGMA], 0.125},
                               {c->noise.value[RCAL_PI_NLOS], 0.2},
                               {c->noise.value[RCAL_TAU], 0.4},
                               {c->noise.value[RCAL_PI_OUTLIER], 0.01},
                               {c->noise.value[RCAL_OUTLIER_SCALE], 5.5},
                               {c->noise.value[RCAL_NOISE_GROWTH], 0.002},
                               {c->correlation.share, 0.6},
                               {c->correlation.time, 2.5},
                               {c->kappa_sd, 0.0007},
                               {c->pivot_distance, 21.5},
                               {c->min_distance, 2.25},
                               {c->max_distance, 48},
                               {c->offset_drift, 0.05},
                               {c->unseen.offset_sd, 0.3},
                               {c->odometry.s, 0.99},
                               {c->odometry.alpha, -0.02},
                               {c->odometry.sig0, 0.025},
                               {c->odometry.sig1, 0.031},
                               {c->odometry.turn_gain, 1.01},
                               {c->odometry.heading_noise, 0.004},
                               {c->motion.acceleration_noise, 0.7},
                               {c->motion.speed, 1.2},
                               {c->motion.height, 0.35},
                               {c->motion.height_sd, 0.06},
                               {c->beacons[0].offset, 0.11},
                               {c->beacons[1].height, hypot(1.5, 1)},
                               {c->beacons[0].height, 0},
                               {c->mean.curve_sd, 0.03},
                               {rcal_draws_find(&file->draws, "kappa")[1], 0.0519},
                               {test_number(file->record, "provenance.seed"), 1}};
    for (size_t i = 0; i < RCAL_COUNT(pairs); i++)
        cr_assert_eq(pairs[i][0], pairs[i][1], "%g is not %g", pairs[i][0], pairs[i][1]);
    cr_assert(c->noise.family == RCAL_FAMILY_NLOS && c->beacon_count == 2 && file->draws.length == 3);
    cr_assert(isnan(c->odometry.gyro_bias) && isnan(rcal_draws_find(&file->draws, "beta[7]")[1]));
    cr_assert_str_eq(file->model, "nlos+lag");
    cr_assert_str_eq(c->beacons[1].id, "=\"s\u00FCd\" */ \\?\?/");
}

Test(calibration_file, format_1_opens_and_writes_back_exactly) {
    rcal_calibration_file file;
    rcal_error error;
    assert_ok(rcal_calibration_file_read(fixture, &file, &error), error);
    assert_holds_fixture(&file);
    FILE *stream = fopen(test_path("copy.json"), "w");
    assert_ok(rcal_calibration_file_write(stream, &file, &error), error);
    file.calibration.mean.kappa = NAN;
    cr_assert_eq(rcal_calibration_file_write(stream, &file, &error), RCAL_BAD_INPUT);
    cr_assert_eq(fclose(stream), 0);
    rcal_calibration_file_free(&file);
    assert_ok(rcal_calibration_file_read(test_path("copy.json"), &file, &error), error);
    assert_holds_fixture(&file);
    rcal_calibration_file_free(&file);
}

Test(calibration_file, the_field_table_covers_the_struct) {
    rcal_calibration_field fields[RCAL_MOST_FIELDS];
    const size_t bytes = sizeof(rcal_noise) + RCAL_ID_SIZE + 2 * (sizeof(void *) + sizeof(size_t)) +
                         rcal_calibration_fields(RCAL_HOLDER_CALIBRATION, fields) * sizeof(double);
    cr_assert_eq(bytes, sizeof(rcal_calibration), "give the new member a row in model/parameter.c");
}

Test(calibration_file, damage_is_named) {
    const char *cases[][3] = {{"\"format\": 1", "\"format\": 3", "format 3 is newer"},
                              {"\"format\": 1", "\"other\": 1", "not a calibration file"},
                              {"\"format\": 1", "\"format\": 1, \"format\": 1", "c.json:2:"},
                              {"\"sigma\": 0.125", "\"sigma\": -1", "sigma cannot be -1"},
                              {"\"tau\": 0.4,", "", "noise.tau is missing"},
                              {"\"nlos\",", "\"cauchy\",", "'cauchy' is unknown"},
                              {"\"curve\": 0.03", "\"curve\": null", "mean.curve is not a number"},
                              {"0.11", "\"0.11\"", "beacons.7.offset is not a number"},
                              {"\"motion\"", "\"notion\"", "motion is missing"},
                              {"null, 0.12", "0.12", "draws.beta[7] is not a list as long"}};
    const char *text = test_read(fixture);
    for (size_t i = 0; i < RCAL_COUNT(cases); i++) {
        const char *at = strstr(text, cases[i][0]);
        const char *edited =
            test_format("%.*s%s%s", (int)(at - text), text, cases[i][1], at + strlen(cases[i][0]));
        rcal_calibration_file file;
        rcal_error error;
        cr_assert_eq(rcal_calibration_file_read(test_write("c.json", edited), &file, &error), RCAL_BAD_INPUT);
        assert_contains(error.message, cases[i][2]);
        cr_assert(!file.record && !file.calibration.beacons);
    }
}

Test(calibration_file, no_truncation_opens) {
    const char *text = test_read(fixture);
    rcal_calibration_file file;
    rcal_error error;
    for (size_t length = 0; length + 1 < strlen(text); length++)
        cr_assert_eq(rcal_calibration_file_parse("c.json", text, length, &file, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "cut short");
}

Test(json, undefined_numbers_are_null_and_any_text_is_kept) {
    json_t *object = json_object();
    rcal_json_set_number(rcal_json_child(object, "a"), "nan", NAN);
    rcal_json_set(rcal_json_child(object, "a"), "list",
                  rcal_json_numbers((const double[]){0.5, INFINITY}, 2));
    rcal_json_set_text(object, "\xFF", "caf\xE9");
    char *text = json_dumps(object, JSON_COMPACT);
    cr_assert_str_eq(text, "{\"a\":{\"nan\":null,\"list\":[0.5,null]},\"?\":\"caf?\"}");
    free(text);
    json_decref(object);
}
