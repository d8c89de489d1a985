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
