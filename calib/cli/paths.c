#include "calib/cli/frame.h"

#include "data/run_file.h"

#include <dirent.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool cli_find_files(const char *name, glob_t *found) {
    char literal[2 * PATH_MAX] = "";
    const bool exists = access(name, F_OK) == 0;
    for (size_t i = 0, length = 0; exists && name[i]; i++) {
        if (strchr("*?[\\", name[i]))
            literal[length++] = '\\';
        literal[length++] = name[i];
    }
    const int flags = GLOB_NOCHECK | (found->gl_pathc ? GLOB_APPEND : 0);
    return glob(exists ? literal : name, flags, NULL, found) == 0;
}

/* Appends the folder's files that match the patterns, in any letter case. */
static void find_in_folder(const char *folder, const char *patterns, glob_t *found) {
    for (const char *at = patterns; *at; at += strcspn(at, " "), at += *at == ' ') {
        char pattern[PATH_MAX];
        snprintf(pattern, sizeof pattern, "%s/%.*s", folder, (int)strcspn(at, " "), at);
        char *slash = strrchr(pattern, '/');
        *slash = '\0';
        DIR *listing = opendir(pattern);
        for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
            char path[2 * PATH_MAX];
            if (fnmatch(slash + 1, entry->d_name, FNM_CASEFOLD) == 0 &&
                snprintf(path, sizeof path, "%s/%s", pattern, entry->d_name) < PATH_MAX)
                cli_find_files(path, found);
        }
        if (listing)
            closedir(listing);
    }
}

static void find_inputs(const cli_command *command, const char *word, glob_t *found) {
    struct stat file;
    if (stat(word, &file) == 0 && S_ISDIR(file.st_mode))
        find_in_folder(word, command->input_files ? command->input_files : RCAL_RUN_FILES, found);
    else
        cli_find_files(word, found);
}

/* The first of the files that is this one, or null. Devices and pipes lose nothing by being written. */
static const char *find_same(const char *path, const glob_t *files) {
    struct stat target;
    struct stat other;
    if (stat(path, &target) != 0 || !S_ISREG(target.st_mode))
        return NULL;
    for (size_t i = 0; i < files->gl_pathc; i++)
        if (stat(files->gl_pathv[i], &other) == 0 && other.st_dev == target.st_dev &&
            other.st_ino == target.st_ino)
            return files->gl_pathv[i];
    return NULL;
}

static bool is_part_of_a_run(const char *path) {
    char resolved[PATH_MAX];
    glob_t files = {0};
    if (realpath(path, resolved))
        find_in_folder(dirname(resolved), RCAL_RUN_FILES, &files);
    /* A lone beacons.csv or truth.csv is somebody's earlier output, and no run. */
    bool has_ranges = false;
    for (size_t i = 0; i < files.gl_pathc; i++)
        has_ranges |=
            fnmatch("*/@(ranges|tdoa|pairs).csv", files.gl_pathv[i], FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    const bool is_part = has_ranges && find_same(path, &files);
    globfree(&files);
    return is_part;
}

static void check_against_inputs(const char *path, const glob_t *inputs) {
    const char *input = find_same(path, inputs);
    if (input && strcmp(input, path) == 0)
        cli_bad_usage("%s is an input, and would be overwritten; choose another output", path);
    if (input)
        cli_bad_usage("%s is the input %s, and would be overwritten; choose another output", path, input);
}

/* Where the file is or will be, whatever the spelling; "" for a device or a pipe. */
static void resolve(const char *path, char resolved[2 * PATH_MAX]) {
    struct stat file;
    char copy[PATH_MAX];
    const char *name = strrchr(path, '/');
    snprintf(copy, sizeof copy, "%s", path);
    if (stat(path, &file) == 0 ? !S_ISREG(file.st_mode) || !realpath(path, resolved)
                               : !realpath(dirname(copy), resolved))
        resolved[0] = '\0';
    else if (access(path, F_OK) != 0)
        snprintf(resolved + strlen(resolved), PATH_MAX, "/%s", name ? name + 1 : path);
}

/* The path of the option with this index, if it is an output and was given. */
static const char *nth_output(const cli_call *call, size_t index) {
    const cli_option *option = cli_nth_option(call->command, index);
    return option->type == CLI_OUTPUT ? cli_text(call, option->name, NULL) : NULL;
}

static void check_distinct(const cli_call *call, size_t index) {
    char own[2 * PATH_MAX];
    char other[2 * PATH_MAX];
    resolve(nth_output(call, index), own);
    for (size_t i = 0; *own && i < index; i++) {
        if (!nth_output(call, i))
            continue;
        resolve(nth_output(call, i), other);
        if (strcmp(own, other) == 0)
            cli_bad_usage("--%s and --%s both name %s", cli_nth_option(call->command, i)->name,
                          cli_nth_option(call->command, index)->name, nth_output(call, i));
    }
}

/* A command that writes a run checks for itself whose files it replaces: see rcal_output_finish_as. */
static void check_output(const cli_command *command, const char *path, const glob_t *inputs) {
    glob_t files = {0};
    if (command->output_files)
        find_in_folder(path, command->output_files, &files);
    check_against_inputs(path, inputs);
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_against_inputs(files.gl_pathv[i], inputs);
    globfree(&files);
    if (is_part_of_a_run(path))
        cli_bad_usage("%s is part of a run, and would be overwritten; choose another output", path);
}

void cli_check_paths(const cli_call *call) {
    const cli_command *command = call->command;
    const int input_count = call->operand_count - command->writes_last_operand;
    const cli_option *option = NULL;
    const char *word = NULL;
    glob_t inputs = {0};
    for (int i = 0; i < input_count; i++)
        find_inputs(command, call->operands[i], &inputs);
    for (size_t i = 0; (option = cli_nth_option(command, i)); i++)
        for (size_t k = 0; option->type == CLI_INPUT && (word = cli_nth_text(call, option->name, k)); k++)
            find_inputs(command, word, &inputs);
    if (command->writes_last_operand)
        check_output(command, call->operands[input_count], &inputs);
    for (size_t i = 0; cli_nth_option(command, i); i++)
        if ((word = nth_output(call, i))) {
            check_output(command, word, &inputs);
            check_distinct(call, i);
        }
    globfree(&inputs);
}
