#include "data/run/import.h"
#include "data/run/track_file.h"
#include "data/run_file.h"
#include "tests/support/support.h"

static const char beacons[] = "beacon,x,y\n26,0,0\n3,10,0\n";
static const char ranges[] = "time,beacon,range\n1700000000.25,3,4.5\n1700000001.5,26,1234.75\n";

typedef struct {
    rcal_status status;
    rcal_run run;
    const char *said; /* the notes, or the error */
} reading;

/* Reads a small run in which one file has this text. */
static reading read_with(const char *name, const char *text) {
    test_write("run/beacons.csv", beacons);
    test_write("run/ranges.csv", ranges);
    test_write(test_format("run/%s", name), text);
    reading result = {.said = ""};
    rcal_notes notes = {0};
    rcal_error error;
    result.status =
        rcal_run_read(test_path("run"), RCAL_RUN_ALL, RCAL_RUN_RANGES, &result.run, &notes, &error);
    for (size_t i = 0; i < notes.count; i++)
        result.said = test_format("%s%s\n", result.said, notes.items[i].text);
    if (result.status != RCAL_OK)
        result.said = test_format("%s", error.message);
    rcal_notes_free(&notes);
    return result;
}

static rcal_run read_well(const char *name, const char *text, const char *note) {
    const reading result = read_with(name, text);
    cr_assert_eq(result.status, RCAL_OK, "%s\n%s", result.said, text);
    assert_contains(result.said, note);
    return result.run;
}

static void assert_clean_result(const char *name, const char *text, const char *note) {
    rcal_run run = read_well(name, text, note);
    const rcal_range *r = run.ranges;
    cr_assert(run.range_count == 2 && run.beacon_count == 2 && run.beacons[0].x == 10, "%s", text);
    cr_assert(r[0].time == 1700000000.25 && r[0].beacon == 0 && r[0].range == 4.5, "%s", text);
    cr_assert(r[1].time == 1700000001.5 && r[1].beacon == 1 && r[1].range == 1234.75, "%s", text);
    rcal_run_free(&run);
}

static void assert_refused(const char *name, const char *text, const char *message) {
    const reading result = read_with(name, text);
    cr_assert_neq(result.status, RCAL_OK, "%s", text);
    cr_assert_null(result.run.beacons);
    assert_contains(result.said, message);
}

#define FIRST "1700000000.25,3,4.5\n"
#define SECOND "1700000001.5,26,1234.75\n"
#define HEADER "time,beacon,range\n"

Test(run_file, ordinary_spellings_give_the_clean_result) {
    const char *spellings[] = {
        "\xEF\xBB\xBFtime,beacon,range\r\n1700000000.25,3,4.5\r\n1700000001.5,26,1234.75",
        "time,beacon,range\r1700000000.25,3,4.5\r1700000001.5,26,1234.75\r",
        "sep=;\nTime;Beacon;Range\n1700000000,25;3;4,5\n1700000001,5;26;1234,75\n;;\n",
        "time;beacon;range\n1.700.000.000,25;3;4,500\n1\u00A0700\u00A0000\u00A0001,5;26;1.234,75\n",
        "time,beacon,range\n\"1,700,000,000.25\",3,4.5\n1700000001.5,26,\"1,234.75\"\n",
        "time\tbeacon\trange\n1700000000,25\t3\t4,500\n1700000001,5\t26\t1234,75\n",
        "time\t\tbeacon\trange\n1700000000.25\t3\t4.5\n1700000001.5\t26\t1234.75\n",
        "  t (s)          anchor   range [m]\n1700000000.25  3 \t 4.5\n1700000001.5   26   1234.75\n",
        "\"RANGE\",\"note\",\"Anchor ID\",\"timestamp\"\n\"4.5\",\"a, \"\"b\"\"\",\"3\",\"1700000000.25\"\n"
        "1234.75,,26,1700000001.5\n",
        "Range and time log 2\nExported,2024\n\n# by the logger\n" HEADER FIRST "  \n# a pause\n" SECOND,
        "# time beacon range\n1700000000.25 3 4.5\n1700000001.5 26 1234.75\n",
        "time_ms, id, range_mm,\n1700000000250, 3.0, 4500,\n1700000001500, 2.6e+001, 1234750,\n",
        "timeNs,id,Distance in cm\n1700000000250000000,3,450\n1.7000000015e18,26,123475\n",
        "time,beacon,range\nus,,mm\n1700000000250000,3,4500\n1700000001500000,26,1234750\n",
        HEADER "2023-11-14T22:13:20.25Z,0x03,4.5\n2023-11-14 23:13:21.500+01:00,0X1a,1234.75\n",
        "%time,field.header.stamp,field.id,field.range\n9,1700000000250000000,3,4.5\n9,1700000001500000000,"
        "26,1234.75\n",
        "| time | beacon | range |\n|---|---|---|\n| 1700000000.25 | 3 | 4.5 |\n| 1700000001.5 | 26 | "
        "1234.75 |\n",
        ",id,stamp,time,beacon,distance,range\n0,7,1,1700000000.25,3,9,4.5\n1,8,2,1700000001.5,26,9,1234."
        "75\n"};
    for (size_t i = 0; i < RCAL_COUNT(spellings); i++)
        assert_clean_result("ranges.csv", spellings[i], "");
    assert_clean_result("beacons.csv", "Anchor;Y (cm);X (cm)\n0x1A;0;0\n003;0;1000\n", "");
}

Test(run_file, rows_left_out_are_counted_with_their_lines) {
    const char *cases[][2] = {
        {HEADER "1700000000,3,\n" FIRST "1700000001,3,NaN\n1700000001,3,-inf\n" SECOND "1700000002,3",
         "skipped 4 rows where range is empty or not finite (lines 2, 4, 5, 7)"},
        {HEADER "#N/A,3,1\n" FIRST SECOND, "1 row where time is empty or not finite (line 2)"},
        {HEADER FIRST "1700000001,,1\n" SECOND, "where beacon is empty"},
        {HEADER FIRST SECOND "\nMean,14.5,619.6\nEnd of report\n",
         "2 rows of text below the data (lines 5, 6)"},
        {"time beacon range\n1700000000.25 3 4.5\n1700000001.5 26 1234.75\nTotal: 2 rows in the log\n",
         "(line 4)"},
        {"time id rssi range\n1700000000.25 3 1 4.5\n1700000001 3 7\n1700000001.5 26 1 1234.75\n",
         "too few cells"},
        {"n," HEADER "1," FIRST "2," SECOND "Mean,1700000001,3,5\n", "labelled as a summary (line 4)"},
        {HEADER FIRST SECOND "Exported by the logger, v2, on Monday, 2 rows\n", "below the data (line 4)"},
        {HEADER FIRST HEADER SECOND, "repeating the header (line 3)"},
        {HEADER FIRST FIRST SECOND, "repeating the time, beacon and range of another (line 3)"},
        {HEADER "0,3,9\n" FIRST "0,3,9\n" SECOND, "2 rows stamped 0 (lines 2, 4)"},
        {HEADER SECOND FIRST, "1 row out of order (line 3)"}};
    for (size_t i = 0; i < RCAL_COUNT(cases); i++)
        assert_clean_result("ranges.csv", cases[i][0], cases[i][1]);
    assert_clean_result("beacons.csv", test_format("%sEnd of report\n", beacons),
                        "no position and no ranges");
    assert_clean_result("beacons.csv", test_format("%sTotal,10,0\nRows,2\n", beacons),
                        "summary (lines 4, 5)");
}

Test(run_file, bad_or_ambiguous_input_is_named) {
    const char *cases[][2] = {
        {"", "ranges.csv: the file is empty"},
        {HEADER, "no rows below the header"},
        {"time,beacon\n1,3\n", "ranges.csv:1: there is no column 'range'"},
        {FIRST SECOND, "ranges.csv:1: there is no header"},
        {HEADER "1,3,\n2,3,\n", "ranges.csv:2: range is empty"},
        {HEADER FIRST "1700000001,3,abc\n", "ranges.csv:3: range is 'abc'"},
        {HEADER FIRST "abc,3,1\n", "ranges.csv:3: time is 'abc'"},
        {HEADER FIRST "radio restarted\n" SECOND, "ranges.csv:3: time is 'radio restarted'"},
        {HEADER "01/02/2024 10:00:00,3,1\n", "ISO time"},
        {HEADER "2023-02-30T10:00:00,3,1\n", "ISO time"},
        {HEADER FIRST "1700000001,9,1\n", "ranges.csv:3: unknown beacon '9'"},
        {HEADER FIRST "1700000001,3,4,5\n", "ranges.csv:3: the row has 4 cells"},
        {HEADER FIRST "1700000001,3,\"4\n" SECOND, "ranges.csv:3: a quote is never closed"},
        {"time,beacon,range,note\n1,3,4,\"a\n2,3,4,b\n3,3,4,\"c\"\n",
         "ranges.csv:2: a quote is never closed"},
        {HEADER FIRST "1700000001,3,\"1,234\"\n", "ranges.csv:3: '1,234' is ambiguous"},
        {"time;beacon;range\n1,5;3;1.234\n", "ranges.csv:2: '1.234' is ambiguous"},
        {"time,beacon,range,Range\n1,3,4,5\n", "could both be range"},
        {"time,beacon,range (yd)\n1,3,4\n", "(yd) is not a known unit"},
        {HEADER "0,3,1\n0,26,2\n", "every row is stamped 0"}};
    for (size_t i = 0; i < RCAL_COUNT(cases); i++)
        assert_refused("ranges.csv", cases[i][0], cases[i][1]);
    assert_refused("beacons.csv", "beacon,x,y\n3,0,0\n26,1,1\n3,5,0\n",
                   "beacons.csv:4: beacon '3' is listed twice");
    assert_refused("beacons.csv", "beacon,x,y\n3,0,\n", "beacons.csv:2: beacon '3' has only one of x and y");
    assert_refused("beacons.csv", "beacon,x,y\n03,0,0\n0x3,1,1\n", "could be several");
    assert_refused("beacons.csv",
                   "beacon,x,y\nS\xFC"
                   "d,0,0\n",
                   "not printable UTF-8");
    assert_refused("beacons.csv", test_format("beacon,x,y\n%064d,0,0\n", 1), "longer than the limit");
    const char *many = "beacon,x,y\n";
    for (int j = 0; j <= RCAL_MAX_BEACONS; j++)
        many = test_format("%s%d,0,0\n", many, j);
    assert_refused("beacons.csv", many, "beacons.csv:1026: more beacons than the limit");
}

Test(run_file, a_zero_byte_does_not_cut_a_number_short) {
    assert_clean_result("ranges.csv", ranges, "");
    static const char damaged[] = "\0\0"
                                  "1700000002,3,1\0"
                                  "7\n";
    FILE *stream = fopen(test_path("run/ranges.csv"), "a");
    cr_assert(stream && fwrite(damaged, sizeof damaged - 1, 1, stream) == 1 && fclose(stream) == 0);
    rcal_run run;
    rcal_error error;
    cr_assert_eq(rcal_run_read(test_path("run"), RCAL_RUN_ALL, 0, &run, NULL, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "ranges.csv:4: range is '1?7'");
}

Test(run_file, a_clock_may_start_at_zero_or_pass_midnight) {
    rcal_run run = read_well("ranges.csv", HEADER "0,3,1\n0,26,2\n0.1,3,1\n0,3,7\n0.2,26,2\n",
                             "1 row stamped 0 (line 5)");
    cr_assert_eq(run.range_count, 4);
    rcal_run_free(&run);
    run = read_well("ranges.csv", HEADER "0,3,1\n0.1,3,1\n0.2,3,1\n0,26,2\n0.1,26,2\n", "out of order");
    cr_assert_eq(run.range_count, 5);
    rcal_run_free(&run);
    run = read_well("ranges.csv", HEADER "23:59:59.5,3,1\n00:00:00.25,3,1\n", "");
    cr_assert_eq(run.ranges[1].time - run.ranges[0].time, 0.75);
    rcal_run_free(&run);
}

Test(run_file, a_late_or_blank_row_at_midnight_moves_no_other_by_a_day) {
    RCAL_AUTO(rcal_run)
    late = read_well("ranges.csv", HEADER "23:59:59,3,1\n00:00:00.5,3,2\n23:59:59.5,26,3\n00:00:01,3,4\n",
                     "out of order");
    static const double seconds[] = {0, 0.5, 1.5, 2};
    cr_assert_eq(late.range_count, 4);
    for (size_t i = 0; i < 4; i++)
        cr_assert_eq(late.ranges[i].time - late.ranges[0].time, seconds[i]);
    RCAL_AUTO(rcal_run)
    blank = read_well("ranges.csv", HEADER "23:59:59,3,1\n,3,2\n00:00:01,3,3\n", "time is empty");
    cr_assert_eq(blank.ranges[1].time - blank.ranges[0].time, 2);
}

Test(run_file, truth_has_distinct_times_and_whole_columns) {
    rcal_run run = read_well("truth.csv", "t,x,y,z,yaw_deg\n2,5,6,1,90\n1,3,4,1,180\n2,9,9,1,0\n3,7,8,,0\n",
                             "repeated timestamp, keeping the first of each (line 4)");
    cr_assert(run.truth_count == 2 && run.truth[0].x == 3 && run.truth[1].x == 5 && run.truth[1].z == 1);
    assert_close(run.truth[1].heading, RCAL_PI / 2, 1e-15);
    rcal_run_free(&run);
    run = read_well("truth.csv", "time,x,y,z,heading\n1,3,4,,1\n2,5,6,,\n3,7,8,,\n", "ignored heading");
    cr_assert(run.truth_count == 3 && run.truth[0].z == 0 && isnan(run.truth[0].heading));
    rcal_run_free(&run);
}

Test(run_file, steps_at_one_time_are_added_unless_they_are_copies) {
    rcal_run run = read_well("odometry.csv", "time,distance,dheading\n1,1,0.5\n1,1,0.5\n2,1,0\n2,0.5,0.25\n",
                             "added 1 row");
    cr_assert(run.step_count == 2 && run.steps[0].distance == 1);
    cr_assert(run.steps[1].distance == 1.5 && run.steps[1].dheading == 0.25);
    rcal_run_free(&run);
}

static double total_travel(const char *rows) {
    rcal_run run = read_well("odometry.csv", test_format("time,distance,dheading\n%s", rows), "");
    double travel = 0;
    for (size_t i = 0; i < run.step_count; i++)
        travel += run.steps[i].distance;
    rcal_run_free(&run);
    return travel;
}

/* 200 steps, 0.1 s apart, of a robot that is told to go 1, 2 or 3 m a step: 400 m in all. */
Test(run_file, equal_steps_at_one_stamp_neither_lose_nor_gain_travel) {
    const char *coarse = "", *late = "", *doubled = "", *one_copy = "";
    for (int i = 0; i < 200; i++) {
        const int metres = i >= 180 ? 2 : 1 + i / 5 % 3;
        const char *row = test_format("%g,%d,0\n", 1 + i / 10.0, metres);
        coarse = test_format("%s%d,%d,0\n", coarse, 1 + i / 10, metres);
        late = test_format("%s%g,%d,0\n", late, 1 + (i - (i % 20 == 2)) / 10.0, metres);
        doubled = test_format("%s%s%s", doubled, row, row);
        one_copy = test_format("%s%s%s", one_copy, row, i == 52 ? row : "");
    }
    cr_assert_eq(total_travel(coarse), 400);
    cr_assert_eq(total_travel(late), 400);
    cr_assert_eq(total_travel(doubled), 400);
    cr_assert_eq(total_travel(one_copy), 400);
}

Test(run_file, differences_and_tags_join_the_ranges) {
    test_write("run/tdoa.csv", "time,beacon,reference,difference,tag\n2,26,3,-1.5,front\n");
    rcal_run run =
        read_well("ranges.csv", "time,beacon,range,tag\n1,3,4,rear\n1,3,4,front\n3,26,5,rear\n", "");
    cr_assert(run.range_count == 4 && run.tag_count == 2 && strcmp(run.tags[0], "front") == 0);
    const rcal_range *r = run.ranges;
    cr_assert(r[0].tag == 1 && r[1].tag == 0 && r[3].kind == RCAL_KIND_RANGE);
    cr_assert(r[2].kind == RCAL_KIND_DIFFERENCE && r[2].beacon == 1 && r[2].reference == 0 &&
              r[2].range == -1.5);
    rcal_run_free(&run);
    assert_refused("ranges.csv", "time,beacon,range,tag\n1,3,4,rear\n2,3,4,\n",
                   "ranges.csv:3: the tag is empty");
    assert_refused("ranges.csv", "time,beacon,range,tag\n1,3,4,rear\n,,\n2,9,4,rear\n",
                   "ranges.csv:4: unknown");
    test_write("run/tdoa.csv", "time,beacon,reference,difference\n2,26,3,-1.5\n");
    assert_refused("ranges.csv", "time,beacon,range,tag\n1,3,4,a\n2,3,4,b\n",
                   "tdoa.csv:2: there is no column 'tag'");
    assert_refused("tdoa.csv", "time,beacon,reference,difference\n1,3,26,0\n2,26,0x1A,0\n",
                   "tdoa.csv:3: beacon '26' is its own reference");
    assert_refused("tdoa.csv", "time,beacon,reference,difference\n1,3,7,0\n",
                   "tdoa.csv:2: unknown beacon '7'");
}

Test(run_file, pairs_beside_ranges_are_between_beacons) {
    rcal_run run = read_well("pairs.csv", "from,to,distance,range\n26,3,,10.2\n3,26,10,10.1\n", "");
    cr_assert(run.range_count == 2 && run.pair_count == 2 && isnan(run.pairs[0].distance));
    cr_assert(run.pairs[0].has_from && run.pairs[0].from == 1 && run.pairs[0].beacon == 0);
    rcal_run_free(&run);
    run = read_well("pairs.csv", "distance,range\n1,1.2\n", "pairs.csv is ignored");
    cr_assert_eq(run.pair_count, 0);
    rcal_run_free(&run);
    assert_refused("pairs.csv", "from,to,range\n3,3,1\n", "pairs.csv:2: from and to are both '3'");
}

Test(run_file, a_survey_gives_static_pairs_their_distances) {
    test_write("run/beacons.csv", "beacon,x,y,z\nA,0,0,0\nB,3,4,12\nC,,,\n");
    test_write("run/pairs.csv", "from,to,distance,range\nA,B,,13.2\nA,C,,5\nB,C,7,7.3\n");
    rcal_run run;
    rcal_notes notes = {0};
    rcal_error error;
    assert_ok(rcal_run_read(test_path("run"), RCAL_RUN_ALL, 0, &run, &notes, &error), error);
    cr_assert(run.pair_count == 2 && run.pairs[0].distance == 13 && run.pairs[1].distance == 7);
    assert_contains(notes.items[0].text, "skipped 1 row where distance is empty or not finite (line 3)");
    rcal_notes_free(&notes);
    rcal_run_free(&run);
}

Test(run_file, part_of_a_quaternion_is_used_or_named) {
    rcal_run run = read_well("truth.csv", "time,x,y,qz,qw\n1,0,0,0.6,0.8\n", "");
    assert_close(run.truth[0].heading, 2 * atan2(0.6, 0.8), 1e-15);
    rcal_run_free(&run);
    run = read_well("truth.csv", "time,x,y,qx,qy,qz\n1,0,0,0,0,0.6\n", "ignored the quaternion");
    rcal_run_free(&run);
}

Test(run_file, estimates_read_back_with_their_sds) {
    test_write("run/truth.csv", "time,x,y,heading,sd_x,sd_y\n1,0,0,,0.1,0.7\n");
    rcal_run run = read_well("beacons.csv", "beacon,x,y,sd_x,sd_y,sd_z\n26,0,0,1,7,9\n3,1,1,,,\n", "");
    cr_assert(run.beacon_sds[0] == 0 && run.beacon_sds[1] == 5);
    assert_close(run.truth[0].sd, 0.5, 1e-15);
    rcal_run_free(&run);
    assert_refused("truth.csv", "time,x,y,sd\n1,0,0,-1\n", "truth.csv:2: sd is negative");
}

Test(run_file, every_column_survives_writing) {
    const char *files[][2] = {{"ranges.csv", "time,beacon,range,tag\n1,A,2.5,left\n"},
                              {"tdoa.csv", "time,beacon,reference,difference,tag\n1,B,A,-0.5,right\n"},
                              {"beacons.csv", "beacon,x,y,z,sd\nA,0,0,1,0.25\nB,1,0,2,\n"},
                              {"truth.csv", "time,x,y,z,heading,qx,qy,qz,qw,sd\n1,2,3,4,0,0.6,0,0,0.8,0.5\n"},
                              {"odometry.csv", "time,distance,dheading,lateral\n1,0.5,0.25,-0.125\n"},
                              {"pairs.csv", "distance,range,from,to,link\n,1.5,B,A,\n"}};
    for (size_t i = 0; i < RCAL_COUNT(files); i++)
        test_write(test_format("run/%s", files[i][0]), files[i][1]);
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_run_read(test_path("run"), RCAL_RUN_ALL, 0, &run, NULL, &error), error);
    assert_ok(rcal_run_write(test_path("copy"), &run, &error), error);
    for (size_t i = 0; i < RCAL_COUNT(files); i++)
        cr_assert_str_eq(test_read(test_path(test_format("copy/%s", files[i][0]))), files[i][1]);
    rcal_run_free(&run);
}

Test(run_file, a_verbatim_reading_keeps_repeated_rows) {
    test_write("run/odometry.csv", "time,distance,dheading\n1,1,0\n1,1,0\n1,2,0\n");
    assert_clean_result("ranges.csv", HEADER FIRST FIRST SECOND, "");
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_run_read(test_path("run"), RCAL_RUN_ALL | RCAL_RUN_VERBATIM, 0, &run, NULL, &error),
              error);
    cr_assert(run.range_count == 3 && run.step_count == 3);
    rcal_run_free(&run);
}

Test(run_file, opens_only_the_parts_that_are_wanted) {
    assert_refused("truth.csv", "nonsense", "truth.csv");
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_run_read(test_path("run"), RCAL_RUN_RANGES | RCAL_RUN_ODOMETRY, 0, &run, NULL, &error),
              error);
    rcal_run_free(&run);
    cr_assert_eq(rcal_run_read(test_path("run"), 0, RCAL_RUN_ODOMETRY, &run, NULL, &error), RCAL_BAD_INPUT);
    assert_contains(error.message, "odometry.csv is missing");
}

Test(run_file, reads_a_static_run) {
    test_write("run/PAIRS.CSV",
               "distance,range,beacon,link\n2,2.1,B,door\n4,4.2,A,hall\n2,2.3,B,door\n5,5,A,\n");
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_run_read(test_path("run"), RCAL_RUN_ALL, RCAL_RUN_ALL, &run, NULL, &error), error);
    const rcal_pair *pairs = run.pairs;
    cr_assert(run.pair_count == 4 && run.beacon_count == 2 && pairs[0].beacon == 1 && pairs[1].range == 4.2);
    cr_assert(pairs[0].link == 0 && pairs[1].link == 1 && pairs[2].link == 0 && pairs[3].link == -1);
    rcal_run_free(&run);
}

Test(run_file, any_id_survives_writing_and_is_no_formula) {
    const char *ids[] = {"-1",  "2",    "0x0A",     "11", " a;b ", "#1",  "'=x",    "+1",
                         "-A1", "1E03", "=SUM(A1)", "@x", "A2",    "A10", "a,\"b\""};
    enum { COUNT = RCAL_COUNT(ids) };
    rcal_beacon written[COUNT];
    rcal_range rows[COUNT];
    for (int j = 0; j < COUNT; j++) {
        written[j] = (rcal_beacon){.x = 5e5 + j / 3.0, .y = -j, .z = NAN};
        snprintf(written[j].id, RCAL_ID_SIZE, "%s", ids[j]);
        rows[j] = (rcal_range){1.7e9 + j / 7.0, sqrt(j), j, 0};
    }
    test_write("run/truth.csv", "stale");
    rcal_run run = {.beacons = written, .ranges = rows, .beacon_count = COUNT, .range_count = COUNT};
    rcal_error error;
    assert_ok(rcal_run_write(test_path("run"), &run, &error), error);
    const char *text = test_read(test_path("run/beacons.csv"));
    cr_assert(!strstr(text, "\n=") && !strstr(text, "\n+") && !strstr(text, "\n@") && !strstr(text, "\n-A"));
    assert_ok(rcal_run_read(test_path("run"), RCAL_RUN_ALL, 0, &run, NULL, &error), error);
    cr_assert(run.beacon_count == COUNT && run.range_count == COUNT);
    for (int j = 0; j < COUNT; j++) {
        cr_assert_str_eq(run.beacons[j].id, ids[j]);
        cr_assert(run.beacons[j].x == written[j].x && run.ranges[j].beacon == j);
        cr_assert(run.ranges[j].time == rows[j].time && run.ranges[j].range == rows[j].range);
    }
    rcal_run_free(&run);
}

Test(track_file, tum_reads_back) {
    const rcal_pose poses[] = {{.time = 1.7e9, .x = 5e5, .y = -3, .heading = 2.5},
                               {.time = 1.7e9, .x = 5e5 + 0.1, .y = -3, .heading = -1}};
    FILE *stream = fopen(test_path("track"), "w");
    rcal_track_write_tum(stream, poses, RCAL_COUNT(poses));
    cr_assert_eq(fclose(stream), 0);
    rcal_track_point *read = NULL;
    size_t count = 0;
    rcal_error error;
    assert_ok(rcal_track_read(test_path("track"), &read, &count, NULL, &error), error);
    cr_assert_eq(count, RCAL_COUNT(poses));
    for (size_t i = 0; i < RCAL_COUNT(poses); i++) {
        cr_assert(read[i].pose.time == poses[i].time && read[i].pose.x == poses[i].x &&
                  read[i].pose.y == poses[i].y);
        assert_close(read[i].pose.heading, poses[i].heading, 1e-15);
    }
    free(read);
}

Test(run_file, the_guard_against_overwriting_knows_every_file_of_a_run) {
    for (rcal_log_kind kind = 0; kind < RCAL_LOG_KINDS; kind++)
        assert_contains(RCAL_RUN_FILES, rcal_log_file(kind));
}
