/* The sections that time calls inside a program of their own. */
#include "tests/bench/driver/bench.h"

#include <stdio.h>

void bench_library(const bench *setup) {
    fputs(run_once(setup, NULL, WORDS(text("%s/bench/latency", setup->build))).output, stdout);
}

typedef struct {
    const char *name, *folder;
    bool supported;
} path;

void bench_kernels(const bench *setup) {
#ifdef __x86_64__
    const path paths[] = {
        {"baseline", "x86-64", true},
        {"AVX2", "x86-64-v3", __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")},
        {"AVX-512", "x86-64-v4", __builtin_cpu_supports("avx512vl")}};
#else
    const path paths[] = {{"baseline", "generic", true}};
#endif
    json_t *results[RCAL_COUNT(paths)];
    size_t count = 0;
    const char *heading = "| kernel |";
    for (const path *next = paths; next < paths + RCAL_COUNT(paths); next++) {
        if (!next->supported) {
            printf("Skipped %s, which this processor lacks.\n\n", next->name);
            continue;
        }
        const measurement run =
            run_once(setup, NULL, WORDS(text("%s/bench/%s/kernels", setup->build, next->folder)));
        results[count++] = objects_printed(&run);
        heading = text("%s %s |", heading, next->name);
    }
    print_heading(heading);
    for (size_t row = 0; row < json_array_size(results[0]); row++) {
        printf("| %s |", json_string_value(json_object_get(json_array_get(results[0], row), "kernel")));
        for (size_t i = 0; i < count; i++)
            printf(" %s |",
                   figure(json_number_value(json_object_get(json_array_get(results[i], row), "ns"))));
        putchar('\n');
    }
    for (size_t i = 0; i < count; i++)
        json_decref(results[i]);
}
