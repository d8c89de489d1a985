/* The setting that docs/robot-library.md gives for a board with 128 kB. */
#include "data/calibration_file.h"
#include "data/run_file.h"
#include "filter/policy.h"
#include "tests/support/support.h"

static size_t bytes_needed(const char *calibration, const char *folder, size_t particles) {
    rcal_calibration_file file;
    rcal_run run;
    rcal_filter *filter;
    rcal_error error;
    rcal_filter_options options = rcal_filter_defaults();
    options.particles = particles;
    assert_ok(rcal_calibration_file_read(calibration, &file, &error), error);
    assert_ok(rcal_run_read(folder, RCAL_RUN_RANGES, RCAL_RUN_RANGES, &run, NULL, &error), error);
    assert_ok(rcal_filter_create(&filter, &file.calibration, run.beacons, run.beacon_count, &options, &error),
              error);
    const size_t bytes = rcal_filter_size(&file.calibration, run.beacons, run.beacon_count, &options) +
                         rcal_scheduler_size(filter, RCAL_POLICY_EIG);
    rcal_filter_free(filter);
    rcal_run_free(&run);
    rcal_calibration_file_free(&file);
    return bytes;
}

Test(small_filter, finds_and_tracks_the_plaza_robot_within_a_tenth_of_the_default) {
    const char *run = test_data("data/plaza/plaza2"), *calibration = test_path("out/calibration.json");
    test_run_json("calibrate", test_data("data/plaza/plaza1"), "-o", test_path("out"), "--no-report");
    assert_between((double)bytes_needed(calibration, run, 96), 1, 104 * 1024);
    const char *starts[] = {"0", "100", "250"};
    for (size_t k = 0; k < RCAL_COUNT(starts); k++) {
        json_t *usual = test_run_json("replay", calibration, run, "--from", starts[k]);
        json_t *small = test_run_json("replay", calibration, run, "--from", starts[k], "--particles", "96");
        assert_between(test_number(small, "score.lock_s"), 0, 5);
        assert_between(test_number(small, "score.after_lock.rmse_m"), 0,
                       1.1 * test_number(usual, "score.after_lock.rmse_m"));
    }
}
