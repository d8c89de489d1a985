#include "data/run_file.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

static const char *calibration, *beacons;

/* Writes a run as the stream would come, with whatever it has of tags, differences and sideways steps. */
static const char *write_lines(const char *folder) {
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_run_read(folder, RCAL_RUN_ALL | RCAL_RUN_VERBATIM, RCAL_RUN_RANGES, &run, NULL, &error),
              error);
    FILE *file = fopen(test_path("input"), "w");
    cr_assert_not_null(file);
    size_t k = 0;
    for (const rcal_range *row = run.ranges; row < run.ranges + run.range_count; row++) {
        for (; k < run.step_count && run.steps[k].time <= row->time; k++)
            fprintf(file, "odometry %.17g\t%.17g %.17g %.17g\n", run.steps[k].time, run.steps[k].distance,
                    run.steps[k].dheading, run.steps[k].lateral);
        const bool difference = row->kind == RCAL_KIND_DIFFERENCE;
        fprintf(file, "%s,%.17g, %s%s%s,%.17g,%s\r\n", difference ? "tdoa" : "range", row->time,
                run.beacons[row->beacon].id, difference ? "," : "",
                difference ? run.beacons[row->reference].id : "", row->range,
                run.tag_count ? run.tags[row->tag] : "");
    }
    fclose(file);
    rcal_run_free(&run);
    return test_path("input");
}

/* Simulates a run, and writes it as "spoiled" and as lines, with odometry from this time on. */
static const char *record(double odometry_from, void (*change)(rcal_run *)) {
    cr_assert_eq(test_run("simulate", "-o", test_path("run"), "--duration", "60").status, 0);
    calibration = test_path("run/true_calibration.json");
    beacons = test_path("run/beacons.csv");
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_run_read(test_path("run"), RCAL_RUN_ALL, RCAL_RUN_ALL, &run, NULL, &error), error);
    if (change)
        change(&run);
    size_t first = 0;
    while (first < run.step_count && run.steps[first].time <= odometry_from)
        first++;
    run.step_count -= first;
    memmove(run.steps, run.steps + first, run.step_count * sizeof *run.steps);
    assert_ok(rcal_run_write(test_path("spoiled"), &run, &error), error);
    rcal_run_free(&run);
    return write_lines(test_path("spoiled"));
}

#define stream(input, output, ...) \
    test_spawn("rangecal", input, output, TEST_WORDS("stream", calibration, beacons, __VA_ARGS__))

static double late_error(double odometry_from) {
    const char *input = record(odometry_from, NULL), *track = test_path("track.csv");
    cr_assert_eq(stream(input, track, "--engine", "mixture").status, 0);
    return test_number(test_run_json("score", track, test_path("run"), "--from", "15"), "score.rmse_m");
}

/* Rows from the first at or after this time, as text. */
static const char *rows_from(const char *path, double time) {
    const char *row = strchr(test_read(path), '\n') + 1;
    while (strtod(row, NULL) < time)
        row = strchr(row, '\n') + 1;
    return row;
}

static void spoil(rcal_run *run) {
    for (size_t i = 40; i < run->range_count; i++)
        if (run->ranges[i].beacon == 2 || i % 17 == 0)
            run->ranges[i].range = run->ranges[i].beacon == 2 ? 65.535 : -1;
    run->steps[100].distance = 1e4;
    run->steps[120].dheading += 2 * RCAL_PI;
    run->steps[140].time = run->steps[139].time;
    run->steps[160] = run->steps[159];
    run->ranges[20] = run->ranges[19];
}

Test(stream, gives_the_very_rows_of_a_replay_whatever_is_wrong_with_the_log) {
    const char *input = record(2, spoil), *track = test_path("track.csv"),
               *replayed = test_path("replay.csv");
    json_t *replay = test_run_json("replay", calibration, test_path("spoiled"), "-o", replayed);
    cr_assert_eq(stream(input, track, "--odometry").status, 0);
    cr_assert_str_eq(test_read(track), test_read(replayed));
    const test_result unwarned = stream(input, track, "--engine", "mixture");
    cr_assert_str_eq(rows_from(track, 2.5), rows_from(replayed, 2.5));
    assert_contains(unwarned.err, "has 65.535 from beacon 3");
    cr_assert(json_equal(test_at(test_json_of(stream(input, NULL, "--json")), "screening"),
                         test_at(replay, "screening")));
    const char *found[] = {"no_reply", "stuck", "repeated", "impossible_steps", "unwrapped_turns"};
    for (size_t k = 0; k < RCAL_COUNT(found); k++)
        cr_assert_gt(test_number(test_at(replay, "screening"), found[k]), 0, "%s", found[k]);
}

Test(stream, tracks_when_odometry_is_late_or_never_comes) {
    assert_between(late_error(10), 0, 0.2);
    assert_between(late_error(INFINITY), 0, 0.3);
}

Test(stream, takes_heights_differences_tags_and_sideways_steps_as_replay_does) {
    const char *run = test_path("run"), *track = test_path("track.csv"), *replayed = test_path("replay.csv");
    test_run_json("simulate", "-o", run, "--duration", "20", "--beacons", "6", "--beacon-height", "4",
                  "--climb", "2", "--differences", "0.5", "--tags", "2", "--sideways", "0.5");
    calibration = test_path("run/true_calibration.json");
    beacons = test_path("run/beacons.csv");
    json_t *replay = test_run_json("replay", calibration, run, "-o", replayed);
    cr_assert_eq(stream(write_lines(run), track, "--odometry").status, 0);
    cr_assert(strcmp(test_read(track), test_read(replayed)) == 0);
    assert_contains(test_read(track), "lost,ambiguous,z,sd_z\n");
    json_t *scored = test_run_json("score", track, run);
    assert_close(test_number(scored, "score.rmse_3d_m"), test_number(replay, "score.rmse_3d_m"), 1e-9);
    assert_close(test_number(scored, "score.height.coverage_90"),
                 test_number(replay, "score.height.coverage_90"), 0.01);
    cr_assert_null(strstr(stream(write_lines(run), NULL, "--dimensions", "2").out, "sd_z"));

    const test_result bad =
        stream(test_write("bad", "range 1 1 5\nrange 1 1 5 X\ntdoa 1 2 2 0.5\n"), NULL, "--json");
    assert_contains(bad.err, "stdin:1: the tag is missing");
    assert_contains(bad.err, "stdin:2: tag 'X'");
    assert_contains(bad.err, "stdin:3: beacon '2' is its own reference");
    assert_contains(test_run("episodes", calibration, run, "--duration", "10").err,
                    "cannot take time differences");
    assert_contains(test_run("replay", calibration, run, "--policy", "eig").err,
                    "cannot take time differences");
}

Test(stream, names_the_next_beacon_among_those_offered) {
    record(0, NULL);
    const char *input = test_write("pings", "# a comment\n\npose 0\npose 0\nrange 0 1 20\npose 1 4 1\n");
    const test_result result = stream(input, NULL, "--policy", "round-robin");
    const char *line = result.out;
    for (const char *expected = "g1124"; *expected; expected++) {
        line = strchr(line + 1, '\n');
        cr_assert(line && line[-1] == *expected, "%s", result.out);
    }
}

Test(stream, skips_bad_lines_and_says_where_they_were) {
    record(0, NULL);
    const char *input =
        test_write("bad", test_format("range 1 9 3\nrange 1 1 nan\nfly 1\nodometry 1 1e256 0\n"
                                      "range 1 1\nrange 1 1 2 T 3\n%100000s\nrange 2 1 20",
                                      "x"));
    const test_result result = stream(input, NULL, "--json");
    cr_assert_eq(result.status, 1);
    const char *causes[] = {"beacon '9'",           "the range is 'nan'", "a line starts with",  "the step",
                            "the range is missing", "there are too many", "the line is not text"};
    for (size_t k = 0; k < RCAL_COUNT(causes); k++)
        assert_contains(result.err, test_format("stdin:%zu: %s", k + 1, causes[k]));
    assert_close(test_number(test_parse_json(result.out), "ranges"), 1, 0);
}

Test(robot_example, finds_the_robot_with_the_robot_library_and_libm_alone) {
    const test_result result = test_spawn("robot-example", NULL, NULL, (const char *const[]){NULL});
    cr_assert_eq(result.status, 0);
    const char *last = strstr(result.out, "30.0 s");
    cr_assert_not_null(last);
    assert_contains(result.out, "searching");
    assert_contains(last, "found");
    assert_between(strtod(strstr(last, "error") + strlen("error"), NULL), 0, 0.6);
}
