/* exported_calibration.h is `rangecal export tests/data/format1.json --name exported`. One test compiles it,
 * and another checks that the program still writes it. */
#include "data/calibration_file.h"
#include "tests/cli/exported_calibration.h"
#include "tests/support/support.h"

static const char fixture[] = "tests/data/format1.json";

Test(export, the_header_equals_the_file) {
    rcal_calibration_file file;
    rcal_error error;
    assert_ok(rcal_calibration_file_read(fixture, &file, &error), error);
    rcal_calibration read = file.calibration;
    cr_assert_eq(read.beacon_count, exported.beacon_count);
    cr_assert_arr_eq(read.beacons, exported.beacons, read.beacon_count * sizeof *read.beacons);
    read.beacons = exported.beacons;
    read.tags = exported.tags;
    const size_t after_padding = offsetof(rcal_calibration, noise.value);
    cr_assert_eq(read.noise.family, exported.noise.family);
    cr_assert_arr_eq(&read.mean, &exported.mean, sizeof read.mean);
    cr_assert_arr_eq((const char *)&read + after_padding, (const char *)&exported + after_padding,
                     sizeof read - after_padding);
    rcal_calibration_file_free(&file);
}

Test(export, writes_to_standard_output_or_a_file) {
    const test_result result = test_run("export", fixture);
    assert_contains(result.out, "static const rcal_calibration robot_calibration = {");
    cr_assert_str_eq(test_run("export", fixture, "--name", "exported").out,
                     test_read("tests/cli/exported_calibration.h"));
    cr_assert_str_eq(test_run("export", fixture, "-o", "/dev/stdout").out, result.out);
    cr_assert_eq(test_number(test_run_json("export", fixture, "-o", test_path("c.h")), "beacons"), 2);
    cr_assert_str_eq(test_read(test_path("c.h")), result.out);
    cr_assert_eq(test_run("export", fixture, "--name", "1 x").status, 2);
}

Test(export, a_register_gains_a_tick_for_each_4690_micrometres) {
    test_run_json("simulate", "-o", test_path("run"), "--duration", "1", "--kappa", "0", "--offset", "0.469",
                  "--offset-sd", "0", "--tags", "2");
    const char *file = test_path("run/true_calibration.json");
    json_t *found = test_run_json("export", file, "--antenna-delay", "2=0x4000", "--antenna-delay", "16000");
    cr_assert_eq(test_number(found, "antenna_delay.1.value"), 16100);
    cr_assert_eq(test_number(found, "antenna_delay.2.value"), 16484);
    assert_close(test_number(found, "antenna_delay.T1.value") + test_number(found, "antenna_delay.T2.value"),
                 32000, 1);
    assert_contains(test_run("export", file, "--antenna-delay", "16384").out, "0.469  16384  16484");
    assert_contains(test_run("export", file, "--antenna-delay", "65500").err, "outside 0 to 65535");
    assert_contains(test_run("export", file, "--antenna-delay", "1=16384").err, "no value for radio '2'");
    assert_contains(test_run("export", file, "--antenna-delay", "9=16384").err, "no radio '9'");
    cr_assert_eq(test_run("export", file, "--antenna-delay", "0.5").status, 2);
    cr_assert_eq(test_run("export", file, "--antenna-delay", "1", "-o", test_path("c.h")).status, 2);
}
