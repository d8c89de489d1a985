/* What the fuzz targets share: files made from the input, and checks that stop the fuzzer. */
#pragma once

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { FUZZ_MOST_FILES = 6 };

/* Files in memory, which a temporary folder links to by name. A process uses one list of names. */
typedef struct {
    const char *folder;
    const char *paths[FUZZ_MOST_FILES];
    size_t count; /* how many the input filled; the others are absent from the folder */
} fuzz_files;

/* Cuts the input at form feeds, into at most `most` files. */
fuzz_files fuzz_split(const uint8_t *data, size_t size, const char *const *names, size_t most);

#define FUZZ_REQUIRE(condition) fuzz_require(condition, #condition)
void fuzz_require(bool condition, const char *what);

/* Whether the call worked. A refusal must blame the input, in one line that names the folder. */
bool fuzz_accepted(rcal_status status, const rcal_error *error, const char *folder);
