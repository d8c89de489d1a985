/* The speed targets: beside an earlier commit, Ceres and CmdStan, and as the input grows. */
#include "tests/bench/driver/bench.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

/* "No slower", less the noise of a timing. */
#define LEVEL 0.9

static const char *verdict(double achieved, double target) {
    return text("%s%s", figure(target), isnan(achieved) ? "" : achieved >= target ? ", met" : ", **missed**");
}

/* Words that stand for each side's own files. */
static const char CALIBRATION[] = "calibration", OUTPUT[] = "output", DRAWS[] = "draws";

#define RACE_HEADING "| work | seconds | earlier commit | speed-up | target |"

/* Times a program of both builds, as a row under that heading. CALIBRATION is made from the
 * run `calibrated`. */
static void race(const bench *setup, const char *name, double target, const char *calibrated,
                 const char *const *words) {
    enum { MOST_WORDS = 16 };
    double seconds[2] = {NAN, NAN};
    const bench *sides[] = {setup, setup->earlier};
    for (size_t side = 0; side < 2 && sides[side]; side++) {
        const char *own[MOST_WORDS] = {text("%s/%s", sides[side]->build, words[0])};
        for (size_t i = 1; words[i]; i++)
            own[i] = words[i] == CALIBRATION ? calibration_of(sides[side], calibrated)
                     : words[i] == OUTPUT    ? text("%s/out", sides[side]->work)
                     : words[i] == DRAWS     ? text("%s/scale.csv", sides[side]->work)
                                             : words[i];
        seconds[side] = run_timed(sides[side], NULL, own).seconds;
    }
    const double ratio = seconds[1] / seconds[0];
    printf("| %s | %s | %s | %s | %s |\n", name, figure(seconds[0]), figure(seconds[1]), figure(ratio),
           verdict(ratio, target));
}

void bench_real_runs(const bench *setup) {
    static const char *const runs[] = {"plaza/plaza1",       "plaza/plaza2",       "labyrinth/full",
                                       "mrclam/day7_robot2", "hanyang/los_a1",     "hanyang/nlos_a1",
                                       "intel/office2",      "walkers/above_head", "walkers/blocked"};
    if (!have_path(text("%s/data", setup->data)))
        return;
    print_heading(RACE_HEADING);
    for (size_t i = 0; i < (setup->quick ? 1 : RCAL_COUNT(runs)); i++)
        race(setup, runs[i], 2, NULL,
             WORDS("rangecal", "calibrate", text("%s/data/%s", setup->data, runs[i]), "-o", OUTPUT));
}

void bench_earlier(const bench *setup) {
    const char *first = plaza_run(setup, 1), *second = plaza_run(setup, 2);
    if (!first || !second)
        return;
    print_heading(RACE_HEADING);
    static const char *const models[] = {"offset", "scale", "odometry"};
    for (size_t i = 0; i < RCAL_COUNT(models); i++)
        race(setup, text("`fit --model %s` on Plaza 1", models[i]), LEVEL, NULL,
             WORDS("rangecal", "fit", first, "--model", models[i]));
    race(setup, "the `scale` fit, writing its draws", LEVEL, NULL,
         WORDS("rangecal", "fit", first, "--model", "scale", "-o", DRAWS));
    race(setup, "PSIS-LOO of those draws", LEVEL, NULL, WORDS("bench/loo", first, DRAWS));
    race(setup, "`replay` of Plaza 2", LEVEL, first, WORDS("rangecal", "replay", CALIBRATION, second));
    race(setup, "`replay --engine bootstrap`", LEVEL, first,
         WORDS("rangecal", "replay", CALIBRATION, second, "--engine", "bootstrap"));
    race(setup, "`episodes`", 2, first, WORDS("rangecal", "episodes", CALIBRATION, second));
    race(setup, "`stability run`", 2, first, WORDS("rangecal", "stability", "run", CALIBRATION, second));
}

void bench_ceres(const bench *setup) {
    enum { CERES_RUNS = 5, DRAWS_WANTED = 200 };
    const char *run = plaza_run(setup, 1), *program = text("%s/bench/ceres", setup->build);
    if (!run || !have_path(program))
        return;
    const char *blind = text("%s/no-truth", setup->work);
    mkdir(blind, 0777);
    run_once(setup, NULL,
             WORDS("cp", text("%s/ranges.csv", run), text("%s/beacons.csv", run),
                   text("%s/odometry.csv", run), blind));
    double ceres = INFINITY;
    for (int i = 0; i < CERES_RUNS; i++) {
        const measurement solve = run_once(setup, NULL, WORDS(program, run));
        ceres = fmin(ceres, number_printed(&solve, "seconds"));
    }
    const measurement mode =
        run_timed(setup, NULL, RANGECAL(setup, "fit", blind, "--model", "scale", "--mode"));
    const measurement full =
        run_timed(setup, NULL, RANGECAL(setup, "fit", blind, "--model", "scale", "--json"));
    const double draws = smallest_ess(&full) * ceres / full.seconds;
    print_heading("| work | seconds | beside Ceres | target |");
    printf("| Ceres, with the noise given and a start near the answer | %s | | |\n", figure(ceres));
    printf("| `fit --model scale --mode` | %s | %s times as fast | %s |\n", figure(mode.seconds),
           figure(ceres / mode.seconds), verdict(ceres / mode.seconds, 4));
    printf("| `fit --model scale` | %s | %s effective draws in its time | %s |\n", figure(full.seconds),
           figure(draws), verdict(draws, DRAWS_WANTED));
}

void bench_stan(const bench *setup) {
    const char *run = plaza_run(setup, 1);
    if (!run)
        return;
    const measurement ours = run_timed(setup, NULL, RANGECAL(setup, "fit", run, "--model", "nlos", "--json"));
    json_t *fits = run_peer(setup, "stan", text("%s/peers/stan_bench.py", setup->data), run, "nlos");
    double stan = NAN;
    for (size_t i = 0; i < json_array_size(fits); i++)
        stan = fmax(stan, json_number_value(json_object_get(json_array_get(fits, i), "min_ess_per_s")));
    json_decref(fits);
    const double rate = smallest_ess(&ours) / ours.seconds;
    print_heading(
        "| seconds | smallest bulk ESS a second | CmdStan's, by its better metric | ratio | target |");
    printf("| %s | %s | %s | %s | %s |\n", figure(ours.seconds), figure(rate), figure(stan),
           figure(rate / stan), verdict(rate / stan, 300));
}

enum { MANY_RUNS = 100 };

static double time_runs(const bench *setup, int count) {
    const char *words[MANY_RUNS + 5] = {text("%s/rangecal", setup->build), "calibrate", "-o",
                                        text("%s/out", setup->work)};
    for (int i = 0; i < count; i++)
        words[4 + i] = simulated_run_with(setup, "drifting", "--offset-drift 0.03", 1000, 4, i + 1);
    return run_timed(setup, NULL, words).seconds;
}

void bench_growth(const bench *setup) {
    enum { MOST_GROWTH = 12 };
    const double few = time_runs(setup, MANY_RUNS / 10), many = time_runs(setup, MANY_RUNS);
    printf("`calibrate` takes %s s on %d runs of 1,000 ranges and %s s on %d: %s times as long (target: at "
           "most %d, "
           "%s).\n\n",
           figure(few), MANY_RUNS / 10, figure(many), MANY_RUNS, figure(many / few), MOST_GROWTH,
           many / few <= MOST_GROWTH ? "met" : "**missed**");
    static const struct { int beacons, lengths; } sites[] = {{200, 1}, {200, 100}, {1024, 10}};
    print_heading(RACE_HEADING);
    for (size_t i = 0; i < (setup->quick ? 1 : RCAL_COUNT(sites)); i++) {
        const long ranges = (long)sites[i].lengths * PLAZA_RANGES;
        race(setup, text("`calibrate`, %d beacons and %ld ranges", sites[i].beacons, ranges), 3, NULL,
             WORDS("rangecal", "calibrate", simulated_run(setup, ranges, sites[i].beacons, 1), "-o", OUTPUT));
    }
}

void bench_memory(const bench *setup) {
    static const char *const commands[] = {"diagnose", "compare"};
    const char *path = log_likelihood_file(setup, 4000, PLAZA_RANGES);
    printf("4,000 draws of %d log-likelihoods, or %.0f MB as doubles.\n\n", PLAZA_RANGES,
           4000 * 8e-6 * PLAZA_RANGES);
    print_heading("| command | seconds | MB | earlier commit: seconds | MB |");
    for (size_t i = 0; i < RCAL_COUNT(commands); i++) {
        const measurement ours = run_timed(setup, NULL, RANGECAL(setup, commands[i], path));
        const measurement earlier =
            setup->earlier ? run_timed(setup->earlier, NULL, RANGECAL(setup->earlier, commands[i], path))
                           : (measurement){.seconds = NAN, .megabytes = NAN};
        printf("| `%s` | %s | %s | %s | %s |\n", commands[i], figure(ours.seconds), figure(ours.megabytes),
               figure(earlier.seconds), figure(earlier.megabytes));
    }
}
