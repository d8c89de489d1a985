/* Prints, as table rows, the 99th percentile of each call that a robot makes, over many short simulated
 * drives from an unknown start. */
#include "data/simulate/simulate.h"
#include "filter/policy.h"
#include "model/numeric/order.h"
#include "tests/bench/timing.h"

#include <string.h>

typedef enum { ODOMETRY, RANGE, ESTIMATE, SPREAD, EIG, CALLS } call;
typedef enum { LOCKED, SETTLING, SEARCHING, PHASES } phase;
enum { MOST_SAMPLES = 200000, MOST_BEACONS = 32, MOST_TAGS = 3, LONG_EVERY = 25 };

typedef struct {
    const char *name;
    rcal_engine_kind engine;
    size_t beacons;
    double size; /* m */
    rcal_family_kind family;
    int drives;
    size_t particles, tags;
    bool walks, flies, differences;
} scene;

typedef struct {
    rcal_filter *filter;
    rcal_scheduler *spread, *eig;
    phase now;
    size_t counts[PHASES][CALLS];
    double seconds[PHASES][CALLS][MOST_SAMPLES];
} robot;

/* The thread's own clock leaves out the time that other processes take. */
static double seconds_now(void) {
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

/* Records the time since `began`, and returns the clock for the next call. */
static double lap(robot *state, call which, double began) {
    const double elapsed = seconds_now() - began;
    size_t *count = &state->counts[state->now][which];
    if (*count < MOST_SAMPLES)
        state->seconds[state->now][which][(*count)++] = elapsed;
    return seconds_now();
}

/* Ranges fix the position at once; the heading takes some travel, and a velocity as many ranges again. Until
 * then many hypotheses live. */
static phase phase_of(const rcal_estimate *estimate, bool has_heading, size_t heard) {
    const double known_heading_sd = 0.2;
    if (estimate->lost || estimate->ambiguous)
        return SEARCHING;
    const size_t axes = isnan(estimate->z) ? 2 : 3;
    const bool unsure =
        has_heading ? estimate->covariance[2][2] > known_heading_sd * known_heading_sd : heard < 2 * axes;
    return unsure ? SETTLING : LOCKED;
}

/* The choices are timed and not obeyed: the log holds one beacon's range at each time. */
static void feed(robot *state, const rcal_run *run) {
    state->now = SEARCHING;
    size_t next_step = 0;
    for (const rcal_range *range = run->ranges; range < run->ranges + run->range_count; range++) {
        double clock = seconds_now();
        for (; next_step < run->step_count && run->steps[next_step].time <= range->time; next_step++) {
            rcal_filter_step(state->filter, &run->steps[next_step]);
            clock = lap(state, ODOMETRY, clock);
        }
        rcal_scheduler_choose(state->spread, state->filter, range->time, NULL, run->beacon_count);
        clock = lap(state, SPREAD, clock);
        rcal_scheduler_choose(state->eig, state->filter, range->time, NULL, run->beacon_count);
        clock = lap(state, EIG, clock);
        rcal_filter_measure(state->filter, range);
        clock = lap(state, RANGE, clock);
        const rcal_estimate estimate = rcal_filter_estimate(state->filter, range->time);
        lap(state, ESTIMATE, clock);
        state->now = phase_of(&estimate, run->step_count > 0, (size_t)(range - run->ranges) + 1);
    }
}

static void drive(robot *state, const scene *where, uint64_t seed) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.seed = seed;
    simulation.beacon_count = where->beacons;
    simulation.size = where->size;
    simulation.noise =
        (rcal_noise){where->family, {[RCAL_SIGMA] = 0.3, [RCAL_PI_NLOS] = 0.15, [RCAL_TAU] = 0.8}};
    /* A search is over in a few ranges, so most drives are short. */
    simulation.duration = seed % LONG_EVERY == 1 ? 300 : 5;
    simulation.range_rate = 2;
    simulation.tag_count = where->tags;
    simulation.difference_share = where->differences;
    simulation.has_odometry = !where->walks && !where->flies;
    simulation.speed = simulation.has_odometry ? simulation.speed : 0.5;
    simulation.climb = where->flies ? 6 : 0;
    simulation.beacon_height = where->flies ? 8 : 0;
    rcal_beacon_calibration radios[MOST_BEACONS];
    rcal_tag_calibration tags[MOST_TAGS];
    rcal_calibration calibration = rcal_simulated_calibration(&simulation, radios);
    rcal_simulated_tags(&simulation, tags, &calibration);
    rcal_run run;
    rcal_error error;
    require(rcal_simulate(&simulation, &run, &error), &error);
    rcal_filter_options options = rcal_filter_defaults();
    options.engine = where->engine;
    options.particles = where->particles;
    options.odometry = simulation.has_odometry;
    options.differences = where->differences;
    options.tags = (const char(*)[RCAL_ID_SIZE])run.tags;
    options.tag_count = run.tag_count;
    require(rcal_filter_create(&state->filter, &calibration, run.beacons, run.beacon_count, &options, &error),
            &error);
    require(rcal_scheduler_create(&state->spread, state->filter, RCAL_POLICY_SPREAD, &error), &error);
    require(rcal_scheduler_create(&state->eig, state->filter, RCAL_POLICY_EIG, &error), &error);
    feed(state, &run);
    rcal_scheduler_free(state->eig);
    rcal_scheduler_free(state->spread);
    rcal_filter_free(state->filter);
    rcal_run_free(&run);
}

int main(void) {
    static const scene scenes[] = {
        {"4 beacons, 80 m", .beacons = 4, .size = 80, .drives = 250},
        {"the same, `nlos`", .beacons = 4, .size = 80, .drives = 250, .family = RCAL_FAMILY_NLOS},
        {"the same, 192 hypotheses", .beacons = 4, .size = 80, .drives = 100, .particles = 192},
        {"the same, no odometry", .beacons = 4, .size = 80, .drives = 100, .walks = true},
        {"the same, three tags", .beacons = 4, .size = 80, .drives = 100, .tags = MOST_TAGS},
        {"the same, bootstrap", .beacons = 4, .size = 80, .drives = 25, .engine = RCAL_ENGINE_BOOTSTRAP},
        {"32 beacons, 200 m", .beacons = MOST_BEACONS, .size = 200, .drives = 100},
        {"8 beacons, 30 m, three dimensions", .beacons = 8, .size = 30, .drives = 100, .flies = true},
        {"8 beacons, 30 m, time differences", .beacons = 8, .size = 30, .drives = 100, .differences = true}};
    static const char *const phase_names[PHASES] = {"locked", "settling", "searching"};
    static robot state;
    puts("| filter | state | ranges | odometry | range | estimate | choose, spread | choose, eig |");
    puts("|---|---|---|---|---|---|---|---|");
    for (const scene *where = scenes; where < scenes + RCAL_COUNT(scenes); where++) {
        memset(state.counts, 0, sizeof state.counts);
        for (int seed = 1; seed <= where->drives; seed++)
            drive(&state, where, (uint64_t)seed);
        for (phase now = 0; now < PHASES; now++) {
            if (state.counts[now][RANGE] == 0)
                continue;
            printf("| %s | %s | %zu |", where->name, phase_names[now], state.counts[now][RANGE]);
            for (call which = 0; which < CALLS; which++)
                printf(state.counts[now][which] ? " %.1f |" : " |",
                       1e6 * rcal_quantile(state.seconds[now][which], state.counts[now][which], 0.99));
            putchar('\n');
        }
    }
    return EXIT_SUCCESS;
}
