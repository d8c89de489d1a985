#include "data/output.h"
#include "tests/support/support.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t count_entries(const char *folder) {
    DIR *listing = opendir(folder);
    cr_assert(listing);
    size_t count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count - 2;
}

static void stage(rcal_output *output, const char *name, const char *text) {
    FILE *stream = NULL;
    rcal_error error;
    assert_ok(rcal_output_add_in(output, test_path("out"), name, &stream, &error), error);
    fputs(text, stream);
    fflush(stream);
}

Test(output, files_appear_together_at_the_end) {
    rcal_output output = {0};
    rcal_error error;
    stage(&output, "a.txt", "first");
    stage(&output, "draws/b.txt", "second");
    cr_assert_not(test_exists(test_path("out")));
    assert_ok(rcal_output_finish(&output, RCAL_OK, &error), error);
    cr_assert_str_eq(test_read(test_path("out/a.txt")), "first");
    cr_assert_str_eq(test_read(test_path("out/draws/b.txt")), "second");
    cr_assert_eq(count_entries(test_path("out")), 2);
}

Test(output, a_failure_changes_nothing) {
    const char *kept = test_write("out/a.txt", "earlier");
    test_write("out/stale.txt", "earlier");
    rcal_output output = {0};
    stage(&output, "a.txt", "later");
    cr_assert_eq(rcal_output_remove_in(&output, test_path("out"), "stale.txt", NULL), RCAL_OK);
    cr_assert_eq(rcal_output_finish(&output, RCAL_BAD_INPUT, NULL), RCAL_BAD_INPUT);
    cr_assert_str_eq(test_read(kept), "earlier");
    cr_assert_eq(count_entries(test_path("out")), 2);
}

Test(output, a_full_disk_leaves_every_earlier_file_whole) {
    const char *small = test_write("out/a.txt", "earlier");
    const char *large = test_write("out/b.txt", "earlier");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
    rcal_output output = {0};
    rcal_error error;
    stage(&output, "a.txt", "later");
    stage(&output, "b.txt", test_format("%20000d", 1));
    const rcal_status status = rcal_output_finish(&output, RCAL_OK, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert_eq(status, RCAL_IO_FAILURE);
    assert_contains(error.message, "b.txt: cannot write");
    cr_assert_str_eq(test_read(small), "earlier");
    cr_assert_str_eq(test_read(large), "earlier");
    cr_assert_eq(count_entries(test_path("out")), 2);
}

Test(output, abandoning_leaves_no_litter) {
    const char *path = test_write("out/a.txt", "earlier");
    rcal_output output = {0};
    stage(&output, "a.txt", "later");
    cr_assert_eq(count_entries(test_path("out")), 2);
    rcal_output_abandon_all();
    cr_assert_eq(count_entries(test_path("out")), 1);
    cr_assert_eq(rcal_output_finish(&output, RCAL_OK, NULL), RCAL_IO_FAILURE);
    cr_assert_str_eq(test_read(path), "earlier");
}

Test(output, a_close_that_fails_keeps_the_earlier_file) {
    const char *path = test_write("out/a.txt", "earlier");
    rcal_output output = {0};
    FILE *stream = NULL;
    cr_assert_eq(rcal_output_add(&output, path, &stream, NULL), RCAL_OK);
    cr_assert(fputs("later", stream) >= 0 && fflush(stream) == 0 && close(fileno(stream)) == 0);
    cr_assert_eq(rcal_output_finish(&output, RCAL_OK, NULL), RCAL_IO_FAILURE);
    cr_assert_str_eq(test_read(path), "earlier");
    cr_assert_eq(count_entries(test_path("out")), 1);
}

Test(output, a_new_file_has_the_mode_that_the_umask_gives) {
    umask(027);
    rcal_output output = {0};
    stage(&output, "a.txt", "first");
    cr_assert_eq(rcal_output_finish(&output, RCAL_OK, NULL), RCAL_OK);
    struct stat file;
    cr_assert(stat(test_path("out/a.txt"), &file) == 0 && (file.st_mode & 0777) == 0640);
}

static rcal_status write_as(const char *author, const char *text) {
    rcal_output output = {0};
    stage(&output, "a.txt", text);
    return rcal_output_finish_as(&output, test_path("out"), author, RCAL_OK, NULL);
}

Test(output, an_author_replaces_only_its_own_unchanged_files) {
    cr_assert_eq(write_as("one", "first"), RCAL_OK);
    cr_assert_eq(write_as("one", "second"), RCAL_OK);
    cr_assert_eq(write_as("another", "third"), RCAL_BAD_INPUT);
    cr_assert_str_eq(test_read(test_path("out/a.txt")), "second");
    const char *path = test_write("out/a.txt", "edited");
    cr_assert_eq(write_as("one", "third"), RCAL_BAD_INPUT);
    cr_assert_str_eq(test_read(path), "edited");
    cr_assert_eq(write_as("one", "edited"), RCAL_OK, "the same bytes lose nothing");
}

Test(output, writes_through_a_link_and_keeps_permissions) {
    const char *target = test_write("out/target.txt", "earlier");
    cr_assert(chmod(target, 0600) == 0 && symlink(target, test_path("out/link.txt")) == 0);
    rcal_output output = {0};
    stage(&output, "link.txt", "later");
    cr_assert_eq(rcal_output_finish(&output, RCAL_OK, NULL), RCAL_OK);
    struct stat file;
    cr_assert(stat(target, &file) == 0 && (file.st_mode & 0777) == 0600);
    cr_assert_str_eq(test_read(target), "later");
}

Test(output, writes_straight_to_a_pipe) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    rcal_output output = {0};
    FILE *stream = NULL;
    rcal_error error;
    assert_ok(rcal_output_add(&output, test_format("/dev/fd/%d", ends[1]), &stream, &error), error);
    fputs("text", stream);
    assert_ok(rcal_output_finish(&output, RCAL_OK, &error), error);
    char text[8] = "";
    cr_assert_eq(read(ends[0], text, sizeof text - 1), 4);
    cr_assert_str_eq(text, "text");
}

Test(output, names_a_path_that_cannot_be_written) {
    const char *paths[] = {test_path("absent/a.txt"), test_path("."), ""};
    for (size_t i = 0; i < RCAL_COUNT(paths); i++) {
        rcal_output output = {0};
        FILE *stream = NULL;
        rcal_error error;
        const rcal_status status = rcal_output_add(&output, paths[i], &stream, &error);
        cr_assert_eq(rcal_output_finish(&output, status, &error), RCAL_IO_FAILURE);
        assert_contains(error.message, test_format("%s: cannot write", paths[i]));
    }
}
