/* robot.mk has the linker send the library's allocations through these wrappers. */
#include "filter/policy.h"
#include "tests/support/support.h"

static _Thread_local size_t allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker fixes the names. */
#define COUNT_CALLS(type, name, parameters, ...) \
    type __real_##name parameters;               \
    type __wrap_##name parameters;               \
    type __wrap_##name parameters {              \
        allocations++;                           \
        __VA_ARGS__;                             \
    }

COUNT_CALLS(void *, malloc, (size_t size), return __real_malloc(size))
COUNT_CALLS(void *, calloc, (size_t count, size_t size), return __real_calloc(count, size))
COUNT_CALLS(void *, realloc, (void *old, size_t size), return __real_realloc(old, size))
COUNT_CALLS(void *, aligned_alloc, (size_t alignment, size_t size),
            return __real_aligned_alloc(alignment, size))
COUNT_CALLS(void, qsort, (void *items, size_t count, size_t size, int (*compare)(const void *, const void *)),
            __real_qsort(items, count, size, compare))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const rcal_beacon square[] = {
    {"A", 0, 0, NAN}, {"B", 30, 0, NAN}, {"C", 30, 30, NAN}, {"D", 0, 30, NAN}};

/* Through a search, a kidnap and a reset, with every call that a robot can make. */
static void live(rcal_filter *filter, rcal_filter *clone, rcal_scheduler *scheduler) {
    for (int t = 0; t < 24; t++) {
        const double x = 5 + 0.5 * t, y = t < 14 ? 8 : 22;
        rcal_filter_odometry(filter, t, 0.5, 0);
        const size_t j = rcal_scheduler_choose(scheduler, filter, t, NULL, 4);
        cr_assert(rcal_filter_range(filter, t, j, hypot(x - square[j].x, y - square[j].y)));
        rcal_blob modes[3];
        rcal_mapped_beacon mapped;
        cr_assert(isfinite(rcal_filter_estimate(filter, t).x));
        rcal_filter_modes(filter, t, modes, RCAL_COUNT(modes));
        rcal_filter_mass_within(filter, t, x, y, 2);
        rcal_filter_mapped(filter, 3, &mapped);
    }
    rcal_filter_displace(filter, 1, 2, 3);
    rcal_filter_copy(clone, filter);
    rcal_filter_reset(filter, NULL, 2, 0);
    rcal_scheduler_reset(scheduler, 2, 0);
}

static void check_life(rcal_engine_kind engine, rcal_policy policy, bool odometry, bool mapping) {
    rcal_calibration calibration = rcal_calibration_ideal(0.5);
    if (odometry == mapping)
        calibration.noise =
            (rcal_noise){RCAL_FAMILY_NLOS, {[RCAL_SIGMA] = 0.5, [RCAL_PI_NLOS] = 0.1, [RCAL_TAU] = 1}};
    const rcal_beacon beacons[] = {square[0], square[1], square[2],
                                   mapping ? (rcal_beacon){"D", NAN, NAN, NAN} : square[3]};
    rcal_filter_options options = rcal_filter_defaults();
    options.engine = engine;
    options.odometry = odometry;
    options.particles = 400;
    rcal_filter *filter, *clone;
    rcal_scheduler *scheduler;
    rcal_error error;
    allocations = 0;
    assert_ok(rcal_filter_create(&filter, &calibration, beacons, 4, &options, &error), error);
    assert_ok(rcal_filter_clone(&clone, filter, &error), error);
    assert_ok(rcal_scheduler_create(&scheduler, filter, policy, &error), error);
    cr_assert_gt(allocations, 0, "the wrappers are not in place");
    allocations = 0;
    live(filter, clone, scheduler);
    cr_assert_eq(allocations, 0, "%s with %s", rcal_engine_name(engine), rcal_policy_names[policy]);
    rcal_scheduler_free(scheduler);
    rcal_filter_free(clone);
    rcal_filter_free(filter);
}

Test(robot_library, allocates_nothing_after_creation) {
    for (rcal_engine_kind engine = 0; engine < RCAL_ENGINE_COUNT; engine++)
        for (rcal_policy policy = RCAL_POLICY_ROUND_ROBIN; policy < RCAL_POLICY_COUNT; policy++)
            for (int variant = 0; variant < 4; variant++)
                check_life(engine, policy, variant & 1, variant & 2);
}
