/* What the benchmarks run on. */
#include "tests/bench/driver/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool have_path(const char *path) {
    const bool present = access(path, F_OK) == 0;
    if (!present)
        printf("Skipped what needs %s, which is absent.\n\n", path);
    return present;
}

bool have_program(const char *name) {
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        const size_t length = strcspn(folder, ":");
        if (access(text("%.*s/%s", (int)length, folder, name), X_OK) == 0)
            return true;
        folder += length + (folder[length] == ':');
    }
    printf("Skipped what needs %s, which is not on the PATH.\n\n", name);
    return false;
}

const char *simulated_run_with(const bench *setup, const char *name, const char *options, long ranges,
                               int beacons, int seed) {
    setup = setup->current;
    const char *folder = text("%s/%s-%ld-%d-%d", setup->work, name, ranges, beacons, seed);
    const char *command = text("\"$0\" simulate -o \"$1\" --duration %.1f --rate 2 --pose-rate 5 --size 80 "
                               "--beacons %d --seed %d %s",
                               0.5 * (double)ranges, beacons, seed, options);
    if (access(folder, F_OK) != 0)
        run_once(setup, NULL, WORDS("sh", "-c", command, text("%s/rangecal", setup->build), folder));
    return folder;
}

const char *simulated_run(const bench *setup, long ranges, int beacons, int seed) {
    return simulated_run_with(setup, "run", "", ranges, beacons, seed);
}

const char *log_likelihood_file(const bench *setup, int draws, long observations) {
    const char *path = text("%s/log_lik-%d-%ld.csv", setup->current->work, draws, observations);
    FILE *file = access(path, F_OK) != 0 ? fopen(path, "w") : NULL;
    if (!file)
        return path;
    fputs("chain,draw", file);
    for (long i = 0; i < observations; i++)
        fprintf(file, ",log_lik.%ld", i + 1);
    for (int draw = 0; draw < draws; draw++) {
        const double mean = 1.5 + (drand48() - drand48()) / sqrt((double)observations);
        fprintf(file, "\n%d,%d", draw % 4 + 1, draw / 4 + 1);
        for (long i = 0; i < observations; i++)
            fprintf(file, ",%.8g", -pow(3.0 * (double)i / (double)observations - mean, 2) / 2);
    }
    fputc('\n', file);
    fclose(file);
    return path;
}

const char *calibration_of(const bench *setup, const char *run) {
    const char *folder = text("%s/calibrated-%s", setup->work, strrchr(run, '/') + 1);
    if (access(folder, F_OK) != 0)
        run_once(setup, NULL, RANGECAL(setup, "calibrate", run, "-o", folder, "--no-report"));
    return text("%s/calibration.json", folder);
}

const char *plaza_run(const bench *setup, int number) {
    const char *folder = text("%s/data/plaza/plaza%d", setup->data, number);
    return have_path(folder) ? folder : NULL;
}
