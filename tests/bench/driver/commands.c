/* Every command on a simulated run of Plaza 1's size, and on one ten times as long. */
#include "tests/bench/driver/bench.h"

#include <stdio.h>
#include <stdlib.h>

enum { SIZES = 2, MOST_ROWS = 40 };

typedef struct {
    const bench *setup;
    size_t rows;
    const char *lines[MOST_ROWS]; /* each grows by two cells for each size */
} table;

static void add(table *results, const char *name, const char *input, const char *const *words) {
    const measurement run = run_timed(results->setup, input, words);
    const char **line = &results->lines[results->rows++];
    *line = text("%s %s%s | %s |", *line ? *line : text("| `%s` |", name), figure(1e3 * run.seconds),
                 run.status ? " (bad verdict)" : "", figure(run.megabytes));
}

#define ADD(name, ...) add(results, name, NULL, RANGECAL(results->setup, __VA_ARGS__))

static const char *scratch(const table *results, const char *name) {
    return text("%s/%s", results->setup->work, name);
}

/* Turns a run's rows into the lines that `stream` reads, in order of time. */
static const char *write_stream(const table *results, const char *run) {
    const char *path = scratch(results, "stream.txt");
    static const char script[] = "{ sed '1d; s/^/odometry,/' \"$0/odometry.csv\"; sed '1d; s/^/range,/' "
                                 "\"$0/ranges.csv\"; } | LC_ALL=C sort -s -t, -k2,2n > \"$1\"";
    run_once(results->setup, NULL, WORDS("sh", "-c", script, run, path));
    return path;
}

/* 1,000 draws of the log-likelihood of a normal mean, in the columns that `compare` reads. */
static const char *write_log_likelihood(const table *results, long observations) {
    const char *path = scratch(results, "log_lik.csv");
    static const char script[] =
        "BEGIN { printf \"chain,draw\" > path; for (i = 1; i <= n; i++) { y[i] = 3 * rand(); "
        "printf \",log_lik.%d\", i > path }; for (d = 0; d < 1000; d++) { mu = 1.5 + (rand() - rand()) / "
        "sqrt(n); "
        "printf \"\\n%d,%d\", d / 250 + 1, d % 250 + 1 > path; "
        "for (i = 1; i <= n; i++) printf \",%.8g\", -(y[i] - mu) ^ 2 / 2 > path }; print \"\" > path }";
    run_once(results->setup, NULL,
             WORDS("awk", "-v", text("n=%ld", observations), "-v", text("path=%s", path), script));
    return path;
}

static void time_calibration(table *results, long ranges, const char *run, const char *other) {
    const char *out = scratch(results, "out"), *draws = scratch(results, "draws.csv");
    const char *calibration = calibration_of(results->setup, run);
    ADD("simulate", "simulate", "-o", scratch(results, "simulated"), "--rate", "2", "--pose-rate", "5",
        "--duration", text("%ld", ranges / 2));
    ADD("import", "import", "-o", scratch(results, "imported"), "--ranges", text("%s/ranges.csv", run),
        "--beacons", text("%s/beacons.csv", run), "--truth", text("%s/truth.csv", run), "--odometry",
        text("%s/odometry.csv", run));
    ADD("inspect", "inspect", run);
    static const char *const models[] = {"offset", "scale", "nlos", "student", "odometry"};
    for (size_t i = 0; i < RCAL_COUNT(models); i++)
        ADD(text("fit --model %s", models[i]), "fit", run, "--model", models[i]);
    ADD("calibrate --no-report", "calibrate", run, "-o", out, "--no-report");
    ADD("calibrate", "calibrate", run, "-o", out);
    ADD("check", "check", calibration, other);
    run_once(results->setup, NULL, RANGECAL(results->setup, "fit", run, "--model", "scale", "-o", draws));
    ADD("diagnose", "diagnose", draws);
    ADD("compare", "compare", write_log_likelihood(results, ranges / 10));
    ADD("export", "export", calibration);
    add(results, "rangecal-convert DIR fit.nc", NULL,
        WORDS(text("%s/rangecal-convert", results->setup->build), out, scratch(results, "fit.nc")));
}

static void time_tracking(table *results, const char *calibration, const char *run) {
    const char *track = scratch(results, "track.csv");
    ADD("replay", "replay", calibration, run, "-o", track);
    ADD("replay --smooth", "replay", calibration, run, "--smooth");
    ADD("replay --policy eig", "replay", calibration, run, "--policy", "eig");
    ADD("replay --engine bootstrap", "replay", calibration, run, "--engine", "bootstrap");
    ADD("replay --report", "replay", calibration, run, "--report", scratch(results, "replay.html"));
    ADD("score", "score", track, run);
    add(results, "stream", write_stream(results, run),
        RANGECAL(results->setup, "stream", calibration, text("%s/beacons.csv", run)));
    ADD("episodes", "episodes", calibration, run);
    ADD("episodes --hide", "episodes", calibration, run, "--hide");
    ADD("stability run", "stability", "run", calibration, run);
}

void bench_commands(const bench *setup) {
    table all = {.setup = setup}, *results = &all;
    const char *heading = "| command |";
    const int sizes = setup->quick ? 1 : SIZES;
    for (long size = 0, ranges = PLAZA_RANGES; size < sizes; size++, ranges *= 10) {
        const char *run = simulated_run(setup, ranges, 4, 1), *other = simulated_run(setup, ranges, 4, 2);
        heading = text("%s ms, %ld ranges | MB |", heading, ranges);
        all.rows = 0;
        time_calibration(results, ranges, run, other);
        time_tracking(results, calibration_of(setup, run), other);
    }
    ADD("stability corridor", "stability", "corridor");
    ADD("sbc --replicates 10", "sbc", "--replicates", "10");
    print_heading(heading);
    for (size_t row = 0; row < all.rows; row++)
        puts(all.lines[row]);
    puts("\n`compare` reads 1,000 draws of a tenth as many observations. The last two rows read no run.");
}
