#include "filter/smooth/sites.h"
#include "model/sensor/memory.h"
#include "tests/support/support.h"

enum { COUNT = 8 };

/* The odds that one path is blocked, by a sum over every history, without that path's own measurement. */
static double enumerate(const rcal_problem *p, size_t index) {
    const rcal_blockage model = {p->spec.value[RCAL_BLOCKAGE_GROWTH], p->spec.value[RCAL_BLOCKAGE_LENGTH]};
    double total[2] = {0, 0};
    for (unsigned history = 0; history < 1U << COUNT; history++) {
        double weight = 1;
        for (size_t i = 0; i < COUNT; i++) {
            const bool blocked = history >> i & 1, same = i > 0 && blocked == (history >> (i - 1) & 1);
            const double usual = rcal_blockage_chance(&model, 0.25 * exp(0.5), p->left_out[i].distance, 6);
            const double kept = i > 0 ? rcal_blockage_kept(&model, 1) : 0;
            weight *= kept * same + (1 - kept) * (blocked ? usual : 1 - usual);
            weight *= blocked && i != index ? p->blocking[i][0].ratio : 1;
        }
        total[history >> index & 1] += weight;
    }
    return total[1] / total[0];
}

Test(blockage, the_passes_give_the_sum_over_every_history) {
    rcal_range ranges[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        ranges[i] = (rcal_range){.time = (double)i, .range = 2 + (double)i};
    const rcal_run run = {.ranges = ranges, .range_count = COUNT, .beacon_count = 1};
    rcal_link link = rcal_link_known((double[RCAL_PATH_END]){0});
    link.blockage = 0.5;
    const rcal_pose start[] = {{.time = 0, .x = 2}, {.time = COUNT, .x = 2 + COUNT}};
    const rcal_leg leg = {&run, &link, start, .start_count = 2};
    const rcal_problem_spec spec = {
        &leg,
        .leg_count = 1,
        .family = RCAL_FAMILY_NLOS,
        .spacing = 2,
        .blocks = true,
        .pivot_distance = 6,
        .value = {0.1, 0.2, 1, [RCAL_BLOCKAGE_GROWTH] = 1.5, [RCAL_BLOCKAGE_LENGTH] = 4}};
    rcal_problem *p;
    rcal_error error;
    assert_ok(rcal_problem_create(&spec, &p, &error), error);
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t i = 0; i < COUNT; i++)
        p->blocking[i][0].ratio = exp(2 * rcal_random_normal(&random));
    rcal_blockage_update(p);
    for (size_t i = 0; i < COUNT; i++)
        assert_relative(0.25 * p->blocking[i][0].lift, enumerate(p, i), 1e-6);
    rcal_problem_free(p);
}
