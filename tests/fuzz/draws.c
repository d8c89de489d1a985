/* The draws reader. Draws that are accepted must survive the diagnostics, and read back once written. */
#include "data/draws/draws_file.h"
#include "diag/diagnosis.h"
#include "diag/draws_loo.h"
#include "tests/fuzz/scratch.h"

#include <math.h>
#include <stdlib.h>

static const char *const names[] = {"1.csv", "2.csv", "3.csv"};

static void diagnose(const rcal_draws *draws) {
    rcal_diagnosis diagnosis;
    FUZZ_REQUIRE(rcal_diagnose(draws, NULL, &diagnosis, NULL) == RCAL_OK);
    rcal_diagnosis_free(&diagnosis);

    rcal_draws_loo_options options = rcal_draws_loo_defaults();
    options.r_eff = (double)(draws->length % 2);
    rcal_loo loo;
    const rcal_draws_source source = rcal_draws_as_source(draws);
    if (rcal_draws_loo(&source, &options, &loo, NULL) == RCAL_OK)
        FUZZ_REQUIRE(!isnan(loo.pointwise_elpd[0]) && loo.high_k <= loo.observations);
    rcal_loo_free(&loo);
}

static void read_back(const rcal_draws *draws) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    (void)rcal_draws_print(stream, draws, NULL);
    FUZZ_REQUIRE(fclose(stream) == 0);
    const fuzz_files files = fuzz_split((const uint8_t *)text, size, names, 1);
    free(text);

    rcal_draws copy;
    rcal_error error = {""};
    const rcal_status status = rcal_draws_read(files.paths, 1, &copy, NULL, &error);
    if (status == RCAL_PAST_LIMIT) /* written out in full, the lines may be longer or more */
        return;
    fuzz_require(status == RCAL_OK, error.message);
    FUZZ_REQUIRE(copy.columns == draws->columns && copy.chains == draws->chains);
    FUZZ_REQUIRE(copy.length == draws->length);
    for (size_t i = 0; i < copy.columns * copy.chains * copy.length; i++)
        FUZZ_REQUIRE(copy.values[i] == draws->values[i] ||
                     (isnan(copy.values[i]) && isnan(draws->values[i])));
    rcal_draws_free(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const fuzz_files files = fuzz_split(data, size, names, RCAL_COUNT(names));
    rcal_draws draws;
    rcal_notes notes = {0};
    rcal_error error;
    if (fuzz_accepted(rcal_draws_read(files.paths, files.count, &draws, &notes, &error), &error,
                      files.folder)) {
        diagnose(&draws);
        read_back(&draws);
    }
    rcal_draws_free(&draws);
    rcal_notes_free(&notes);
    return 0;
}
