/* Usage: driver BUILD EARLIER_BUILD WORK DATA ENVIRONMENTS [quick] [SECTION...]; `make bench` supplies the
 * folders. */
#include "tests/bench/driver/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_WORD = 6 };

typedef struct {
    const char *group, *name, *title;
    void (*run)(const bench *setup); /* null for the fit of the model called `name` */
} section;

static const section sections[] = {
    {"targets", "real", "Default `calibrate` on the real planar runs", bench_real_runs},
    {"targets", "earlier", "Other commands beside the earlier commit", bench_earlier},
    {"targets", "ceres", "Plaza 1 with no truth, beside Ceres", bench_ceres},
    {"targets", "library", "The robot library's calls: 99th percentiles in microseconds", bench_library},
    {"targets", "memory", "Memory on a wide file of draws", bench_memory},
    {"targets", "growth", "Many runs and many beacons", bench_growth},
    {"targets", "stan", "`fit --model nlos` on Plaza 1, beside CmdStan", bench_stan},
    {"own", "features", "Each kind of log", bench_features},
    {"own", "commands", "Every command, as a whole process", bench_commands},
    {"own", "kernels", "Kernels: nanoseconds an item, on one thread", bench_kernels},
    {"own", "threads", "Thread scaling", bench_threads},
    {"own", "shards", "Shards under GNU parallel", bench_shards},
    {"own", "study", "The published study", bench_study},
    {"own", "scale", "Long logs and many beacons", bench_scale},
    {"peers", "fit-offset", "Fitting offset to Plaza 1", NULL},
    {"peers", "fit-scale", "Fitting scale to Plaza 1", NULL},
    {"peers", "fit-odometry", "Fitting odometry to Plaza 1", NULL},
    {"peers", "fit-nlos", "Fitting nlos to Plaza 1", NULL},
    {"peers", "loo", "PSIS-LOO of scale on Plaza 1", bench_loo},
    {"peers", "replay", "Replaying Plaza 2 from a known start", bench_replay}};

const char *figure(double value) {
    return isnan(value) ? "" : text(fabs(value) < 100 ? "%.3g" : "%.0f", value);
}

void print_heading(const char *heading) {
    puts(heading);
    for (const char *bar = strchr(heading + 1, '|'); bar; bar = strchr(bar + 1, '|'))
        fputs("|---", stdout);
    puts("|");
}

static void print_machine(void) {
    char line[256], model[256] = "an unnamed processor";
    FILE *file = fopen("/proc/cpuinfo", "r");
    while (file && fgets(line, sizeof line, file) && sscanf(line, "model name : %255[^\n]", model) != 1)
        continue;
    if (file)
        fclose(file);
    double load = NAN;
    getloadavg(&load, 1);
    printf("%ld cores of %s, compiler %s, load %.1f at the start.\n", sysconf(_SC_NPROCESSORS_ONLN), model,
           __VERSION__, load);
}

/* Marks the sections that a word names, and returns false when there are none. */
static bool choose(const char *word, bool *chosen) {
    bool known = false;
    for (size_t i = 0; i < RCAL_COUNT(sections); i++)
        if (strcmp(word, sections[i].name) == 0 || strcmp(word, sections[i].group) == 0)
            known = chosen[i] = true;
    return known;
}

static int refuse(void) {
    fputs("usage: make bench [BENCH='[quick] SECTION...'], with the sections targets, own, peers", stderr);
    for (size_t i = 0; i < RCAL_COUNT(sections); i++)
        fprintf(stderr, ", %s", sections[i].name);
    fputc('\n', stderr);
    return 2;
}

int main(int argc, char **argv) {
    if (argc < FIRST_WORD)
        return refuse();
    bench setup = {
        .build = argv[1], .work = argv[3], .data = argv[4], .environments = argv[5], .current = &setup};
    bool chosen[RCAL_COUNT(sections)] = {0}, all = true;
    for (int i = FIRST_WORD; i < argc; i++) {
        if (strcmp(argv[i], "quick") == 0)
            setup.quick = true;
        else if (choose(argv[i], chosen))
            all = false;
        else
            return refuse();
    }
    print_machine();
    bench earlier = setup;
    earlier.build = argv[2];
    earlier.work = text("%s/earlier", setup.work);
    if (have_path(text("%s/rangecal", earlier.build)) && mkdir(earlier.work, 0777) == 0)
        setup.earlier = &earlier;
    for (size_t i = 0; i < RCAL_COUNT(sections); i++) {
        if (!all && !chosen[i])
            continue;
        printf("\n## %s (%s)\n\n", sections[i].title, sections[i].name);
        if (sections[i].run)
            sections[i].run(&setup);
        else
            bench_fit(&setup, sections[i].name + strlen("fit-"));
    }
    return failures() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
