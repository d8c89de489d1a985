/* Prints, as JSON, the nanoseconds that each hot loop spends on an item, beside the two limits that the
 * processor sets. It is built once for each instruction set. */
#include "filter/filter.h"
#include "model/noise.h"
#include "tests/bench/timing.h"

#include <math.h>

enum { ROWS = 512, PARTICLES = 10000, ROUNDS = 30 };

typedef struct {
    rcal_noise noise;
    double residual[ROWS], weight[ROWS], result[ROWS];
    rcal_filter *filter, *saved;
    double time;
} workload;

/* The fastest round is the one that nothing else disturbed. */
static void report(const char *name, void (*call)(workload *), workload *work, int calls, size_t items) {
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        rcal_filter_copy(work->filter, work->saved);
        work->time = 0;
        const double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < calls; i++)
            call(work);
        best = fmin(best, seconds_on(CLOCK_THREAD_CPUTIME_ID) - began);
    }
    printf("{\"kernel\": \"%s\", \"ns\": %g}\n", name, 1e9 * best / ((double)calls * (double)items));
}

/* Enough independent chains to fill the arithmetic units, and few enough to stay in registers. */
enum { CHAINS = 12, CHAIN_LENGTH = 256, WIDTH = __BIGGEST_ALIGNMENT__ / sizeof(double) };
typedef double widest __attribute__((vector_size(__BIGGEST_ALIGNMENT__), aligned(sizeof(double)), may_alias));

__attribute__((noipa)) static void multiply_add(workload *work) {
    widest chains[CHAINS];
    for (int k = 0; k < CHAINS; k++)
        chains[k] = ((const widest *)work->residual)[k];
    for (int i = 0; i < CHAIN_LENGTH; i++)
        for (int k = 0; k < CHAINS; k++)
            chains[k] = chains[k] * 0.999 + 0.25;
    for (int k = 0; k < CHAINS; k++)
        ((widest *)work->result)[k] = chains[k];
}

__attribute__((noipa)) static void stream(workload *work) {
    for (int i = 0; i < ROWS; i++)
        work->result[i] = work->residual[i] * work->weight[i];
}

static void gradient(workload *work) {
    double partials[RCAL_NOISE_PARAMETERS] = {0};
    rcal_noise_gradient(&work->noise, ROWS, work->residual, work->weight, work->result, partials);
}

static void log_density(workload *work) {
    rcal_noise_log_density(&work->noise, ROWS, work->residual, NULL, work->result);
}

/* Odometry is only summed until a range comes, so a step is timed with its range. */
static void move_and_weigh(workload *work) {
    rcal_filter_odometry(work->filter, work->time += 0.1, 0.01, 0.01);
    rcal_filter_range(work->filter, work->time, 0, 30);
}

static void weigh(workload *work) {
    rcal_filter_range(work->filter, 0, 0, 30);
}

static void create_filters(workload *work) {
    const rcal_calibration calibration = rcal_calibration_ideal(0.5);
    const rcal_beacon beacons[] = {{"1", 30, 0, NAN}, {"2", 0, 30, NAN}, {"3", -20, -20, NAN}};
    rcal_filter_options options = rcal_filter_defaults();
    options.engine = RCAL_ENGINE_BOOTSTRAP;
    options.particles = PARTICLES;
    options.start = (rcal_start){.position_sd = 0.1, .heading_sd = 0.05};
    rcal_error error;
    require(rcal_filter_create(&work->filter, &calibration, beacons, RCAL_COUNT(beacons), &options, &error),
            &error);
    rcal_filter_odometry(work->filter, 0, 0, 0);
    require(rcal_filter_clone(&work->saved, work->filter, &error), &error);
}

int main(void) {
    static workload work = {
        .noise.value = {[RCAL_SIGMA] = 0.5, [RCAL_PI_NLOS] = 0.2, [RCAL_TAU] = 1, [RCAL_NU] = 4}};
    create_filters(&work);
    rcal_random random = rcal_random_seed(1, 0);
    work.noise.family = RCAL_FAMILY_NLOS;
    for (int i = 0; i < ROWS; i++) {
        work.residual[i] = rcal_noise_draw(&work.noise, 0, &random);
        work.weight[i] = 1;
    }
    report("limit: one multiply-add", multiply_add, &work, 100, (size_t)CHAINS * CHAIN_LENGTH * WIDTH);
    report("limit: two reads and a write", stream, &work, 1000, ROWS);
    for (work.noise.family = 0; work.noise.family < RCAL_FAMILY_COUNT; work.noise.family++) {
        char name[64];
        snprintf(name, sizeof name, "%s: an observation's gradient", rcal_family_name(work.noise.family));
        report(name, gradient, &work, 100, ROWS);
        snprintf(name, sizeof name, "%s: an observation's log density", rcal_family_name(work.noise.family));
        report(name, log_density, &work, 100, ROWS);
    }
    report("bootstrap: a particle's move and update", move_and_weigh, &work, 10, PARTICLES);
    report("bootstrap: a particle's update alone", weigh, &work, 10, PARTICLES);
    rcal_filter_free(work.filter);
    rcal_filter_free(work.saved);
    return EXIT_SUCCESS;
}
