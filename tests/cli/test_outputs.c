/* No command loses a file that it reads, or a run that it did not write. */
#include "tests/support/support.h"

#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *simulate(const char *name) {
    const char *run = test_path(name);
    test_run_json("simulate", "-o", run, "--duration", "20", "--seed", test_seed_text(1));
    return run;
}

static void assert_survives(const char *path, const char *program, const char *const *words) {
    const char *before = test_read(path);
    const test_result result = test_spawn(program, NULL, NULL, words);
    cr_assert(result.status == 1 || result.status == 2, "%s %s: %s", words[0], path, result.err);
    assert_contains(result.err, "would be");
    cr_assert_str_eq(test_read(path), before);
}

#define assert_kept(path, ...) assert_survives(path, "rangecal", TEST_WORDS(__VA_ARGS__))

Test(outputs, never_replace_an_input_under_any_name) {
    const char *run = simulate("run");
    const char *calibration = test_path("run/true_calibration.json");
    const char *truth = test_path("run/truth.csv");
    const char *ranges = test_path("run/ranges.csv");
    const char *beacons = test_path("run/beacons.csv");
    const char *draws = test_write("out/draws/scale.csv", "chain,draw,a\n1,1,0\n");
    cr_assert(symlink(truth, test_path("soft")) == 0 && link(truth, test_path("hard")) == 0);
    cr_assert_eq(symlink(ranges, test_path("out/calibration.json")), 0);
    const char *spellings[] = {truth, test_path("run/../run/./truth.csv"), test_path("soft"),
                               test_path("hard")};
    for (size_t i = 0; i < RCAL_COUNT(spellings); i++)
        assert_kept(truth, "replay", calibration, run, "-o", spellings[i]);
    assert_kept(beacons, "replay", calibration, run, "--map", beacons);
    assert_kept(calibration, "replay", calibration, run, "--report", calibration);
    assert_kept(calibration, "export", calibration, "-o", calibration);
    assert_kept(calibration, "simulate", "--calibration", calibration, "-o", run);
    assert_kept(ranges, "fit", run, "--model", "scale", "-o", ranges);
    assert_kept(ranges, "calibrate", run, "-o", test_path("out"));
    assert_kept(ranges, "import", "--ranges", test_path("run/r*.csv"), "-o", run);
    assert_kept(draws, "diagnose", draws, "--report", draws);
    assert_survives(draws, "rangecal-convert", TEST_WORDS(test_path("out"), draws));
}

Test(outputs, never_replace_another_run_or_each_other) {
    const char *run = simulate("run");
    const char *calibration = test_path("run/true_calibration.json");
    simulate("other");
    assert_kept(test_path("other/truth.csv"), "replay", calibration, run, "-o", test_path("other/truth.csv"));
    const test_result result =
        test_run("replay", calibration, run, "-o", test_path("track"), "--tum", test_path("run/../track"));
    cr_assert(result.status == 2 && !test_exists(test_path("track")));
    for (int again = 0; again < 2; again++)
        test_run_json("replay", calibration, run, "-o", test_path("run/track.csv"));
}

Test(outputs, a_run_is_replaced_only_by_the_command_that_wrote_it) {
    const char *measured = test_write("real/Ranges.CSV", "time,beacon,range\n1,A,2\n");
    const char *other = test_write("other.csv", "time,beacon,range\n1,A,3\n");
    assert_kept(measured, "simulate", "-o", test_path("real"));
    assert_kept(measured, "simulate", "--links", "5", "-o", test_path("real"));
    assert_kept(measured, "import", "--ranges", other, "-o", test_path("real"));

    test_run_json("import", "--ranges", measured, "-o", test_path("imported"));
    test_run_json("import", "--ranges", other, "-o", test_path("imported"));
    assert_kept(test_path("imported/ranges.csv"), "simulate", "-o", test_path("imported"));

    const char *run = simulate("run");
    test_run_json("simulate", "--links", "5", "-o", run);
    cr_assert_not(test_exists(test_path("run/ranges.csv")));
    simulate("run");
    assert_kept(test_write("run/truth.csv", "time,x,y\n1,2,3\n"), "simulate", "-o", run);
}

/* The second output is a pipe that nobody reads, so the command waits there with the first one staged. */
Test(outputs, an_interrupt_leaves_no_litter) {
    const char *run = simulate("run");
    const char *track = test_write("out/track.csv", "earlier");
    const char *hidden = test_path("out/.rangecal-*");
    cr_assert_eq(mkfifo(test_path("pipe"), 0600), 0);
    const pid_t child = fork();
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        test_run("replay", test_path("run/true_calibration.json"), run, "-o", track, "--tum",
                 test_path("pipe"));
        _exit(0);
    }
    glob_t found;
    for (int tries = 0; glob(hidden, 0, NULL, &found) != 0; tries++)
        cr_assert(tries < 6000 && usleep(10000) == 0);
    const char *name = strrchr(found.gl_pathv[0], '/');
    cr_assert_eq(kill((pid_t)strtol(strpbrk(name, "0123456789"), NULL, 10), SIGINT), 0);
    globfree(&found);
    cr_assert_eq(waitpid(child, NULL, 0), child);
    cr_assert_eq(glob(hidden, 0, NULL, &found), GLOB_NOMATCH);
    cr_assert_str_eq(test_read(track), "earlier");
}

Test(outputs, calibrations_into_one_folder_do_not_mix) {
    const char *run = simulate("run");
    const char *models[] = {"offset", "scale", "nlos"};
    for (size_t i = 0; i < RCAL_COUNT(models); i++)
        if (fork() == 0)
            _exit(test_run("calibrate", run, "-o", test_path("out"), "--models", models[i], "--draws", "100",
                           "--no-report")
                      .status);
    while (wait(NULL) > 0)
        continue;
    json_t *record = test_at(test_parse_json(test_read(test_path("out/calibration.json"))), "record");
    for (size_t i = 0; i < RCAL_COUNT(models); i++)
        cr_assert_eq(test_exists(test_path(test_format("out/draws/%s.csv", models[i]))),
                     strcmp(test_string(record, "chosen"), models[i]) == 0);
}
