/* What the tests of screening share. */
#pragma once

#include "calib/screen/screen.h"
#include "model/numeric/random.h"
#include "tests/support/simulated.h"

typedef struct {
    bool refused;
    const char *said; /* the refusal, or else the warnings */
    double kept;      /* the share of the ranges */
} verdict;

static inline verdict screen(rcal_run *run, rcal_screen_purpose purpose) {
    const double before = (double)(run->range_count + run->pair_count);
    rcal_notes notes = {0};
    rcal_error error;
    const rcal_status status = rcal_screen(run, purpose, 0, &notes, &error);
    cr_assert(status == RCAL_OK || status == RCAL_BAD_INPUT);
    const verdict result = {status != RCAL_OK,
                            status == RCAL_OK ? test_notes(&notes, RCAL_NOTE_WARNING)
                                              : test_format("%s", error.message),
                            (double)(run->range_count + run->pair_count) / before};
    rcal_notes_free(&notes);
    return result;
}

static inline verdict screen_and_free(rcal_run run, rcal_screen_purpose purpose) {
    const verdict result = screen(&run, purpose);
    rcal_run_free(&run);
    return result;
}

static inline rcal_simulation usual_site(int number) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed((uint64_t)number);
    return s;
}

static inline rcal_run usual_run(void) {
    const rcal_simulation simulation = usual_site(1);
    return test_simulate(&simulation);
}
