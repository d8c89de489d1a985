#include "tests/support/support.h"

Test(usage, version_names_the_release) {
    const test_result result = test_run("--version");
    cr_assert_eq(result.status, 0);
    cr_assert_str_eq(result.out, "rangecal " RCAL_VERSION "\n");
}

Test(usage, output_that_cannot_be_written_is_a_failure) {
    const test_result result = test_spawn("rangecal", NULL, "/dev/full", TEST_WORDS("--help"));
    cr_assert_eq(result.status, 1);
    assert_contains(result.err, "standard output: No space left");
}
