#include "data/authorship.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* FNV-1a over 8-byte words, with a shift that carries high bits down. 0 for a file that cannot be read. */
static uint64_t checksum_of(const char *path) {
    FILE *stream = fopen(path, "re");
    if (!stream)
        return 0;
    uint64_t sum = 0xCBF29CE484222325;
    uint64_t words[4096];
    for (size_t bytes = 0; (bytes = fread(words, 1, sizeof words, stream)) > 0; sum += bytes) {
        memset((char *)words + bytes, 0, -bytes % sizeof *words);
        for (size_t i = 0; i * sizeof *words < bytes; i++) {
            sum = (sum ^ words[i]) * 0x100000001B3;
            sum ^= sum >> 32;
        }
    }
    fclose(stream);
    return sum;
}

void rcal_authorship_read(const char *folder, rcal_authorship *authorship) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" RCAL_AUTHORSHIP_FILE, folder);
    FILE *stream = fopen(path, "re");
    for (authorship->count = 0; stream && authorship->count < RCAL_COUNT(authorship->files);) {
        rcal_authored_file *file = &authorship->files[authorship->count];
        char checksum[17];
        if (fscanf(stream, "%63s %31s %16s", file->name, file->author, checksum) != 3)
            break;
        file->checksum = strtoull(checksum, NULL, 16);
        authorship->count++;
    }
    if (stream)
        fclose(stream);
}

void rcal_authorship_write(FILE *stream, const rcal_authorship *authorship) {
    for (const rcal_authored_file *file = authorship->files; file < authorship->files + authorship->count;
         file++)
        if (file->checksum)
            fprintf(stream, "%s %s %016" PRIx64 "\n", file->name, file->author, file->checksum);
}

rcal_status rcal_authorship_claim(rcal_authorship *authorship, const char *author, const char *name,
                                  const char *path, const char *replacement, rcal_error *error) {
    size_t i = 0;
    while (i < authorship->count && strcmp(authorship->files[i].name, name) != 0)
        i++;
    if (i == RCAL_COUNT(authorship->files))
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s: " RCAL_AUTHORSHIP_FILE " lists too many files", path);
    rcal_authored_file *file = &authorship->files[i];
    const bool is_own = i < authorship->count && strcmp(file->author, author) == 0;
    const uint64_t next = checksum_of(replacement);
    if (access(path, F_OK) == 0) {
        const uint64_t present = checksum_of(path);
        if (!present || (present != next && !(is_own && present == file->checksum)))
            return RCAL_FAIL(error, RCAL_BAD_INPUT,
                             is_own ? "%s has changed since `%s` wrote it, and would be lost; write to "
                                      "another folder, or remove the file"
                                    : "%s was not written by `%s`, and would be lost; write to another "
                                      "folder, or remove the file",
                             path, author);
    }
    authorship->count += i == authorship->count;
    snprintf(file->author, sizeof file->author, "%s", author);
    snprintf(file->name, sizeof file->name, "%s", name);
    file->checksum = next;
    return RCAL_OK;
}
