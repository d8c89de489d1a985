/* Every command on a simulated run of Plaza 1's size and on one ten times as long, beside the
 * earlier commit. */
#include "tests/bench/driver/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZES = 2, MOST_ROWS = 40 };

typedef struct {
    const bench *setup;
    size_t rows;
    const char *names[MOST_ROWS];
    measurement runs[MOST_ROWS];
} table;

static void add(table *results, const char *name, const char *input, const char *const *words) {
    results->names[results->rows] = name;
    results->runs[results->rows++] = run_timed(results->setup, input, words);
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
    ADD("compare", "compare", log_likelihood_file(results->setup, 1000, ranges / 10));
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

static void time_all(table *results, long ranges) {
    const bench *setup = results->setup;
    const char *run = simulated_run(setup, ranges, 4, 1), *other = simulated_run(setup, ranges, 4, 2);
    time_calibration(results, ranges, run, other);
    time_tracking(results, calibration_of(setup, run), other);
    if (ranges > PLAZA_RANGES)
        return;
    ADD("stability corridor", "stability", "corridor");
    ADD("sbc --replicates 10", "sbc", "--replicates", "10");
}

void bench_commands(const bench *setup) {
    table ours[SIZES] = {0}, earlier[SIZES] = {0};
    const char *heading = "| command |";
    const size_t sizes = setup->quick ? 1 : SIZES;
    for (size_t size = 0, ranges = PLAZA_RANGES; size < sizes; size++, ranges *= 10) {
        heading = text("%s ms, %zu ranges | MB | speed-up |", heading, ranges);
        ours[size].setup = setup;
        earlier[size].setup = setup->earlier;
        time_all(&ours[size], (long)ranges);
        if (setup->earlier)
            time_all(&earlier[size], (long)ranges);
    }
    print_heading(heading);
    for (size_t row = 0; row < ours[0].rows; row++) {
        printf("| `%s` |", ours[0].names[row]);
        for (size_t size = 0; size < sizes; size++) {
            const measurement run =
                row < ours[size].rows ? ours[size].runs[row] : (measurement){NAN, NAN, 0, ""};
            printf(" %s%s | %s | %s |", figure(1e3 * run.seconds), run.status ? " (bad verdict)" : "",
                   figure(run.megabytes),
                   figure(setup->earlier ? earlier[size].runs[row].seconds / run.seconds : NAN));
        }
        putchar('\n');
    }
    puts("\nThe speed-up is over the earlier commit. `compare` reads 1,000 draws of a tenth as many "
         "observations.");
}
