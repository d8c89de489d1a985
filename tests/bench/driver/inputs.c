/* What the benchmarks run on. */
#include "tests/bench/driver/bench.h"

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

const char *simulated_run(const bench *setup, long ranges, int beacons, int seed) {
    const char *folder = text("%s/run-%ld-%d-%d", setup->work, ranges, beacons, seed);
    if (access(folder, F_OK) != 0)
        run_once(setup, NULL,
                 RANGECAL(setup, "simulate", "-o", folder, "--duration", text("%.1f", 0.5 * (double)ranges),
                          "--rate", "2", "--pose-rate", "5", "--size", "80", "--beacons", text("%d", beacons),
                          "--seed", text("%d", seed)));
    return folder;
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
