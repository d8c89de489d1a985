/* Each kind of log, calibrated on one simulated run and tracked on another, at two sizes. */
#include "tests/bench/driver/bench.h"

#include <stdio.h>

typedef struct {
    const char *name, *options;
    int beacons;
} log_kind;

#define FLYING "--climb 6 --beacon-height 8 --tilt 0.1 --no-odometry --speed 0.5"

static const log_kind kinds[] = {
    {"plain", "", 6},
    {"no truth", "--no-truth", 6},
    {"no truth or odometry", "--no-truth --no-odometry --speed 0.5", 6},
    {"noisy truth", "--truth-noise 0.2", 6},
    {"unsurveyed beacons", "--unsurveyed 2", 6},
    {"three dimensions", FLYING, 8},
    {"time differences", "--differences 1", 8},
    {"three tags", "--tags 3 --lever-x 0.3", 6},
    {"blocked paths and multipath", "--blockage-length 5 --correlation-share 0.5 --correlation-length 3", 6}};

static void time_kind(const bench *setup, size_t index, long ranges) {
    const log_kind *kind = &kinds[index];
    const char *name = text("kind%zu", index), *out = text("%s/%s-%ld", setup->work, name, ranges);
    const char *run = simulated_run_with(setup, name, kind->options, ranges, kind->beacons, 1);
    const char *other = simulated_run_with(setup, name, kind->options, ranges, kind->beacons, 2);
    const char *calibration = text("%s/calibration.json", out);
    const measurement calibrate = run_timed(setup, NULL, RANGECAL(setup, "calibrate", run, "-o", out));
    const measurement check = run_timed(setup, NULL, RANGECAL(setup, "check", calibration, other));
    const measurement replay = run_timed(setup, NULL, RANGECAL(setup, "replay", calibration, other));
    const measurement smooth =
        run_timed(setup, NULL, RANGECAL(setup, "replay", calibration, other, "--smooth"));
    printf("| %s | %ld | %s%s | %s | %s | %s | %s |\n", kind->name, ranges, figure(calibrate.seconds),
           calibrate.status ? " (bad verdict)" : "", figure(calibrate.megabytes), figure(check.seconds),
           figure(replay.seconds), figure(smooth.seconds));
}

void bench_features(const bench *setup) {
    print_heading("| log | ranges | `calibrate` (s) | MB | `check` (s) | `replay` (s) | with `--smooth` |");
    for (size_t i = 0; i < RCAL_COUNT(kinds); i++)
        for (long times = 1; times <= (setup->quick ? 1 : 10); times *= 10)
            time_kind(setup, i, times * PLAZA_RANGES);

    const char *radios = simulated_run_with(setup, "radios", "--between-beacons", PLAZA_RANGES, 3, 1);
    const char *out = text("%s/delays", setup->work);
    const measurement calibrate = run_timed(setup, NULL, RANGECAL(setup, "calibrate", radios, "-o", out));
    const measurement export = run_timed(
        setup, NULL, RANGECAL(setup, "export", text("%s/calibration.json", out), "--antenna-delay", "16436"));
    printf(
        "\nThree radios that range each other: `calibrate` takes %s s, and `export --antenna-delay` %s s.\n",
        figure(calibrate.seconds), figure(export.seconds));
}
