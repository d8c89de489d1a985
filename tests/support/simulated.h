/* Simulated and recorded runs for tests. The caller frees each with rcal_run_free. */
#pragma once

#include "data/run_file.h"
#include "data/simulate/simulate.h"
#include "tests/support/support.h"

#include <stdlib.h>

static inline rcal_run test_simulate(const rcal_simulation *simulation) {
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_simulate(simulation, &run, &error), error);
    return run;
}

/* `name` is like "plaza/plaza1". The test is skipped when the data are absent. */
static inline rcal_run test_recorded(const char *name) {
    rcal_run run;
    rcal_error error;
    const char *folder = test_data(test_format("data/%s", name));
    assert_ok(rcal_run_read(folder, RCAL_RUN_ALL, RCAL_RUN_RANGES, &run, NULL, &error), error);
    return run;
}

static inline void *test_duplicate(const void *items, size_t size) {
    void *copy = malloc(size + 1);
    cr_assert(copy);
    return size ? memcpy(copy, items, size) : copy;
}

static inline rcal_run test_copy_run(const rcal_run *run) {
    rcal_run copy = *run;
    copy.name = test_duplicate(run->name, strlen(run->name) + 1);
    copy.beacons = test_duplicate(run->beacons, run->beacon_count * sizeof *run->beacons);
    copy.ranges = test_duplicate(run->ranges, run->range_count * sizeof *run->ranges);
    copy.truth = test_duplicate(run->truth, run->truth_count * sizeof *run->truth);
    copy.steps = test_duplicate(run->steps, run->step_count * sizeof *run->steps);
    copy.pairs = test_duplicate(run->pairs, run->pair_count * sizeof *run->pairs);
    copy.shifts = test_duplicate(run->shifts, run->shift_count * sizeof *run->shifts);
    copy.tags = test_duplicate(run->tags, run->tag_count * sizeof *run->tags);
    if (run->beacon_sds)
        copy.beacon_sds = test_duplicate(run->beacon_sds, run->beacon_count * sizeof *run->beacon_sds);
    return copy;
}

/* The notes of one kind, a line each. */
static inline const char *test_notes(const rcal_notes *notes, rcal_note_kind kind) {
    const char *text = "";
    for (size_t k = 0; k < notes->count; k++)
        if (notes->items[k].kind == kind)
            text = test_format("%s%s\n", text, notes->items[k].text);
    return text;
}
