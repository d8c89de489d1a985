/* The calibration reader. A file that is accepted must be valid, and must be fit to write again. */
#include "data/calibration_file.h"
#include "tests/fuzz/scratch.h"

#include <stdlib.h>

static void write_again(const rcal_calibration_file *file) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    rcal_error error = {""};
    fuzz_require(rcal_calibration_file_write(stream, file, &error) == RCAL_OK, error.message);
    FUZZ_REQUIRE(fclose(stream) == 0);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *name = "calibration.json";
    rcal_calibration_file file;
    rcal_error error;
    if (fuzz_accepted(rcal_calibration_file_parse(name, (const char *)data, size, &file, &error), &error,
                      name)) {
        FUZZ_REQUIRE(rcal_calibration_validate(&file.calibration, NULL) == RCAL_OK);
        write_again(&file);
    }
    rcal_calibration_file_free(&file);
    return 0;
}
