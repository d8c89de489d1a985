/* How time grows with the input, and falls with threads and processes. */
#include "tests/bench/driver/bench.h"

#include <stdio.h>
#include <unistd.h>

enum { MILLION = 1000000, SHARDS = 4 };

static void time_size(const bench *setup, long ranges, int beacons) {
    const char *run = simulated_run(setup, ranges, beacons, 1), *out = text("%s/sized", setup->work);
    const measurement calibrate = run_timed(setup, NULL, RANGECAL(setup, "calibrate", run, "-o", out));
    const measurement replay = run_timed(
        setup, NULL,
        RANGECAL(setup, "replay", text("%s/calibration.json", out), run, "-o", text("%s/track.csv", out)));
    printf("| %ld | %d | %s%s | %s | %s | %s |\n", ranges, beacons, figure(calibrate.seconds),
           calibrate.status ? " (bad verdict)" : "", figure(calibrate.megabytes), figure(replay.seconds),
           figure(replay.megabytes));
}

void bench_scale(const bench *setup) {
    static const int beacons[] = {4, 32, 200};
    print_heading("| ranges | beacons | `calibrate` (s) | MB | `replay` (s) | MB |");
    for (size_t i = 0; i < RCAL_COUNT(beacons); i++)
        for (long times = 1; times <= (setup->quick ? 1 : 100); times *= 10)
            time_size(setup, times * PLAZA_RANGES, beacons[i]);
    if (!setup->quick)
        time_size(setup, MILLION, 32);
}

/* The last word before the null is replaced by each thread count. */
static void time_threads(const bench *setup, const char *name, const char **words) {
    size_t last = 0;
    while (words[last + 1])
        last++;
    double alone = 0;
    for (long threads = 1; threads <= sysconf(_SC_NPROCESSORS_ONLN); threads *= 2) {
        words[last] = text("%ld", threads);
        const double seconds = run_timed(setup, NULL, words).seconds;
        alone = threads == 1 ? seconds : alone;
        printf("| %s | %ld | %s | %.2f |\n", name, threads, figure(seconds), alone / seconds);
    }
}

#define THREADED(...) \
    ((const char *[]){text("%s/rangecal", setup->build), __VA_ARGS__, "--threads", "", NULL})

void bench_threads(const bench *setup) {
    const char *run = simulated_run(setup, PLAZA_RANGES, 4, 1), *calibration = calibration_of(setup, run);
    print_heading("| command | threads | seconds | speed-up |");
    time_threads(setup, "`fit --model nlos`",
                 THREADED("fit", run, "--model", "nlos", "--draws", setup->quick ? "200" : "4000"));
    time_threads(setup, "`episodes`",
                 THREADED("episodes", calibration, run, "--seeds", setup->quick ? "1" : "4"));
}

/* `job` is a command's words, which parallel and the shell both split at spaces. */
static void time_shards(const bench *setup, const char *name, const char *job, const char *merge_job) {
    const char *program = text("%s/rangecal", setup->build), *stem = text("%s/%s", setup->work, name);
    const measurement whole =
        run_once(setup, NULL, WORDS("sh", "-c", text("%s %s --threads 1 -o %s.csv", program, job, stem)));
    const measurement parts = run_once(
        setup, NULL,
        WORDS("sh", "-c",
              text("seq %d | parallel --halt now,fail=1 %s %s --threads 1 --shard {}/%d -o %s-{}.csv", SHARDS,
                   program, job, SHARDS, stem)));
    const char *merge = text("%s %s -o %s-merged.csv", program, merge_job, stem);
    for (int shard = 1; shard <= SHARDS; shard++)
        merge = text("%s --merge %s-%d.csv", merge, stem, shard);
    const measurement merged = run_once(setup, NULL, WORDS("sh", "-c", merge));
    run_once(setup, NULL, WORDS("cmp", text("%s.csv", stem), text("%s-merged.csv", stem)));
    printf("| `%s` | %s | %s |\n", name, figure(whole.seconds), figure(parts.seconds + merged.seconds));
}

void bench_shards(const bench *setup) {
    if (!have_program("parallel"))
        return;
    const char *run = simulated_run(setup, PLAZA_RANGES, 4, 1);
    const char *episodes =
        text("episodes %s %s --seeds %d", calibration_of(setup, run), run, setup->quick ? 1 : 4);
    print_heading(text("| command | one thread (s) | %d shards and the merge (s) |", SHARDS));
    time_shards(setup, "episodes", episodes, episodes);
    time_shards(setup, "sbc", text("sbc --replicates %d", setup->quick ? 4 : 100), "sbc");
    puts("\nEach merged table equals the unsharded one, byte for byte.");
}

void bench_study(const bench *setup) {
    static const char *const engines[] = {"mixture", "bootstrap"};
    if (!plaza_run(setup, 1) || !plaza_run(setup, 2))
        return;
    print_heading("| engine | seconds | MB |");
    for (size_t i = 0; i < (setup->quick ? 1 : RCAL_COUNT(engines)); i++) {
        const measurement study =
            run_once(setup, NULL,
                     WORDS("sh", "tests/bench/study.sh", text("%s/rangecal", setup->build),
                           text("%s/data/plaza", setup->data), text("%s/study", setup->work), engines[i]));
        printf("| %s | %s%s | %s |\n", engines[i], figure(study.seconds),
               study.status ? " (stopped by a bad verdict)" : "", figure(study.megabytes));
    }
}
