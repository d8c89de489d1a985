/* Which command wrote each file of a folder, with a checksum of what it wrote. A command may replace its
 * own files; any other may be the only copy of a measurement. */
#pragma once

#include "model/numeric/status.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define RCAL_AUTHORSHIP_FILE ".rangecal"

typedef struct {
    char author[32], name[64];
    uint64_t checksum;
} rcal_authored_file;

typedef struct {
    rcal_authored_file files[32];
    size_t count;
} rcal_authorship;

/* Empty when the folder has no list. */
void rcal_authorship_read(const char *folder, rcal_authorship *authorship);
void rcal_authorship_write(FILE *stream, const rcal_authorship *authorship);

/* Records that the file at `replacement` ("" for none) takes the place of the one at `path`. Fails when that
 * would lose anything but what the author wrote. */
rcal_status rcal_authorship_claim(rcal_authorship *authorship, const char *author, const char *name,
                                  const char *path, const char *replacement, rcal_error *error);
