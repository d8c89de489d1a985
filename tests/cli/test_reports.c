/* Reports and figures, through the built program. */
#include "tests/support/support.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void succeed(test_result result) {
    cr_assert_eq(result.status, 0, "%s", result.err);
}

/* A sound calibration now and then misses a limit of convergence, or of a check. */
static void calibrated(test_result result) {
    cr_assert(result.status == 0 || result.status == 3, "%s", result.err);
}

#define simulate(name, ...) \
    (succeed(test_run("simulate", "-o", test_path(name), __VA_ARGS__)), test_path(name))

static const char *true_calibration(const char *run) {
    return test_format("%s/true_calibration.json", run);
}

/* A page that is whole and light, and in which no number came out undefined. */
static const char *read_report(const char *name) {
    const char *html = test_read(test_path(name));
    assert_contains(html, "</html>");
    cr_assert_lt(strlen(html), 5000000);
    static const char *const faults[] = {" nan", "-nan", ">nan", " inf ", "-inf ", "(null)", "<script"};
    for (size_t i = 0; i < RCAL_COUNT(faults); i++) {
        const char *found = strstr(html, faults[i]);
        cr_assert_null(found, "%.120s", found - 60);
    }
    return html;
}

static bool has_figure(const char *html, const char *name) {
    return strstr(html, test_format("<figure id=\"%s\">", name)) != NULL;
}

static void assert_figures(const char *html, const char *const *names) {
    for (; *names; names++)
        cr_assert(has_figure(html, *names), "no figure %s", *names);
}

static const char *calibration_report(const char *run) {
    calibrated(test_run("calibrate", run, "-o", test_path("out"), "--models", "scale"));
    return read_report("out/report.html");
}

Test(reports, a_calibration_opens_with_its_verdict_and_shows_all_its_evidence) {
    const char *first = simulate("first", "--duration", "60"),
               *second = simulate("second", "--duration", "60", "--seed", test_seed_text(2));
    const test_result done =
        test_run("calibrate", first, "--holdout", second, "-o", test_path("out"), "--json");
    calibrated(done);
    json_t *result = test_parse_json(done.out);
    const char *html = read_report("out/report.html");
    assert_contains(
        html, test_format("</h1>\n<p class=\"%s\">%s",
                          done.status == 0 && json_is_true(test_at(result, "verdict.helps")) ? "good" : "bad",
                          test_string(result, "verdict.text")));
    assert_figures(html,
                   TEST_WORDS("map", "residuals-distance", "residuals-time", "autocorrelation", "comparison",
                              "search", "predictive-check", "density-overlay", "offsets", "posteriors",
                              "prior-predictive", "tails", "pit", "pareto-k", "odometry-residuals",
                              "heading-drift", "held-out-coverage", "held-out-pit", "track", "error"));
    assert_contains(html, "<figure id=\"traces-");
    assert_contains(html, "<figure id=\"pairs-");
    assert_contains(html, "<figure id=\"energy-");
    assert_contains(html,
                    test_format("%.0f of %.0f for offset", test_number(result, "models.offset.ppc.outside"),
                                test_number(result, "models.offset.ppc.bins")));
}

Test(reports, a_static_calibration_has_placements_and_no_map) {
    const char *html = calibration_report(simulate("run", "--links", "12", "--duration", "40"));
    assert_contains(html, "Residuals by placement");
    cr_assert_not(has_figure(html, "map") || has_figure(html, "heading-drift"));
}

Test(reports, two_runs_without_odometry_each_have_a_map) {
    const char *first = simulate("first", "--duration", "40", "--no-odometry");
    const char *second = simulate("second", "--duration", "40", "--no-odometry", "--seed", test_seed_text(2));
    calibrated(test_run("calibrate", first, second, "-o", test_path("out"), "--models", "scale"));
    const char *html = read_report("out/report.html");
    assert_contains(html, ">Run 2: second<");
    cr_assert_not(has_figure(html, "odometry-residuals"));
}

Test(reports, a_run_with_no_truth_or_survey_shows_what_was_estimated) {
    const char *run = simulate("run", "--duration", "100", "--size", "15", "--speed", "1", "--no-truth",
                               "--unsurveyed", "4");
    const test_result result = test_run("calibrate", run, "-o", test_path("out"), "--models", "scale");
    const char *html = read_report("out/report.html");
    assert_contains(html, "estimated track");
    assert_contains(html, "Where the beacons are");
    assert_contains(result.out, "position errors are unknown");
    cr_assert_null(strstr(result.out, "position RMSE"));
}

Test(reports, a_flight_with_time_differences_and_two_tags_shows_height) {
    const char *run =
        simulate("run", "--duration", "30", "--size", "8", "--speed", "1", "--beacons", "6",
                 "--beacon-height", "2", "--height-spread", "1", "--climb", "3", "--differences", "1",
                 "--tags", "2", "--rate", "40", "--sigma", "0.05", "--no-odometry");
    const test_result result = test_run("calibrate", run, "-o", test_path("out"), "--models", "scale");
    const char *html = read_report("out/report.html");
    assert_contains(result.out, "position RMSE in 3D");
    assert_figures(html, TEST_WORDS("heights", "height", "track", "tails"));
    assert_contains(html, "1,200 time differences");
    assert_contains(html, "lever_x[T2] (m)");
    test_run("replay", test_path("out/calibration.json"), run, "--report", test_path("replay.html"));
    cr_assert(has_figure(read_report("replay.html"), "height"));
}

Test(reports, the_verdict_comes_first_and_is_on_ranges_that_were_not_fitted) {
    const char *run = simulate("run", "--duration", "90", "--no-odometry", "--creep", "0.02");
    const test_result result = test_run("calibrate", run, "-o", test_path("out"), "--models", "scale",
                                        "--independent", "--no-screen", "--no-report");
    cr_assert_eq(strncmp(result.out, "Calibration ", 12), 0);
    cr_assert_lt(strstr(result.out, "Found:"), strstr(result.out, "elpd_loo"));
    /* The offsets creep, so the last third is 0.9 m above the rest, and only 0.6 m above the whole. */
    json_t *file = test_parse_json(test_read(test_path("out/calibration.json")));
    assert_between(test_number(file, "record.verdict.calibrated.range_median_m"), 0.72, 1.1);
}

/* Gives every row of beacon `from` a new id, in a file whose ids follow `before`. */
static void rename_beacon(const char *name, const char *before, const char *from, const char *to) {
    const char *text = test_read(test_path(name)), *old = test_format("%s%s,", before, from);
    FILE *stream = fopen(test_path(name), "w");
    cr_assert(stream);
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        fprintf(stream, "%.*s%s%s,", (int)(found - text), text, before, to);
    fputs(text, stream);
    cr_assert_eq(fclose(stream), 0);
}

Test(reports, an_odd_beacon_id_appears_as_typed_and_runs_nothing) {
    const char *run = simulate("run", "--duration", "30");
    const char *quoted = "\"a_1 \"\"q\"\" 'x' `touch ran` <b>&\"";
    rename_beacon("run/beacons.csv", "\n", "1", quoted);
    rename_beacon("run/ranges.csv", ",", "1", quoted);
    const char *html = calibration_report(run);
    assert_contains(html, "<text>a_1 \"q\" 'x' `touch ran` &lt;b>&amp;</text>");
    assert_contains(html, "<td>beta[a_1 &quot;q&quot; 'x' `touch ran` &lt;b&gt;&amp;] (m)</td>");
    cr_assert_not(test_exists("ran"));
}

Test(reports, a_check_names_what_has_moved) {
    const char *first = simulate("first", "--duration", "60"),
               *second = simulate("second", "--duration", "60", "--offset", "1.1");
    cr_assert_eq(test_run("check", true_calibration(first), second, "--report", test_path("r.html")).status,
                 3);
    const char *html = read_report("r.html");
    assert_contains(html, "</h1>\n<p class=\"bad\">");
    assert_contains(html, "<td class=\"alarm\">from the start</td>");
    assert_figures(html, TEST_WORDS("held-out-coverage", "changes", "residuals-time", "tails"));
}

Test(reports, a_replay_shows_the_belief_and_leaves_the_track_unchanged) {
    const char *run =
        simulate("run", "--duration", "30", "--origin", "500000,4500000", "--start-time", "1.7e9");
    succeed(test_run("replay", true_calibration(run), run, "-o", test_path("plain.csv")));
    succeed(test_run("replay", true_calibration(run), run, "-o", test_path("filmed.csv"), "--report",
                     test_path("r.html")));
    const char *html = read_report("r.html");
    assert_figures(html, TEST_WORDS("track", "error", "gyro-bias", "belief", "belief-animation"));
    assert_contains(html, "<text>4500000</text>");
    cr_assert_str_eq(test_read(test_path("plain.csv")), test_read(test_path("filmed.csv")));
}

Test(reports, a_replay_with_no_truth_maps_a_beacon_and_writes_separate_figures) {
    const char *run = simulate("run", "--duration", "30");
    cr_assert_eq(unlink(test_path("run/truth.csv")), 0);
    succeed(test_run("replay", true_calibration(run), run, "--unknown", "1", "--figures", test_path("f"),
                     "--figure-format", "pdf", "--report", test_path("r.html")));
    assert_contains(read_report("r.html"), "There is no truth");
    cr_assert_eq(strncmp(test_read(test_path("f/map-convergence.pdf")), "%PDF", 4), 0);
    cr_assert_eq(strncmp(test_read(test_path("f/belief-animation.gif")), "GIF89a", 6), 0);
}

Test(reports, a_study_shows_lock_curves_and_a_decision_or_its_map) {
    const char *run = simulate("run", "--duration", "70");
    succeed(test_run("episodes", true_calibration(run), run, "--seeds", "1", "--duration", "20", "--report",
                     test_path("r.html")));
    assert_figures(read_report("r.html"), TEST_WORDS("lock-curves", "lock-differences", "episode-errors",
                                                     "counterfactuals", "decision"));
    succeed(test_run("episodes", true_calibration(run), run, "--seeds", "1", "--duration", "40", "--hide",
                     "--report", test_path("r.html")));
    assert_figures(read_report("r.html"), TEST_WORDS("lock-curves", "map-convergence"));
}

Test(reports, degenerate_draws_still_give_a_report) {
    static const char *const files[] = {"edge", "too_short", "single_chain", "energy"};
    for (size_t i = 0; i < RCAL_COUNT(files); i++) {
        const char *name = test_format("%s.html", files[i]);
        test_run("diagnose", test_data(test_format("reference/draws/%s.csv", files[i])), "--report",
                 test_path(name));
        assert_contains(test_read(test_path(name)), "</html>");
    }
}

Test(reports, a_dying_gnuplot_costs_the_report_and_not_the_calibration) {
    const char *run = simulate("run", "--duration", "30");
    test_write("out/report.html", "earlier");
    cr_assert_eq(chmod(test_write("bin/gnuplot", "#!/bin/sh\nprintf '<svg'\nkill -9 $$\n"), 0700), 0);
    setenv("PATH", test_path("bin"), 1);
    const test_result result = test_run("calibrate", run, "-o", test_path("out"), "--models", "scale");
    succeed(result);
    assert_contains(result.err, "gnuplot was killed");
    cr_assert(test_exists(test_path("out/calibration.json")));
    cr_assert_str_eq(test_read(test_path("out/report.html")), "earlier");
}

Test(reports, a_format_needs_a_folder_and_a_known_name) {
    cr_assert_eq(test_run("diagnose", "draws.csv", "--figure-format", "png").status, 2);
    const test_result result =
        test_run("diagnose", "draws.csv", "--figures", test_path("f"), "--figure-format", "pgn");
    cr_assert_eq(result.status, 2);
    assert_contains(result.err, "png");
}
