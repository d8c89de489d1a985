#include "data/run_file.h"
#include "tests/support/support.h"

#include <stdint.h>
#include <unistd.h>

static rcal_run read_run(const char *folder) {
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_run_read(folder, RCAL_RUN_ALL, 0, &run, NULL, &error), error);
    return run;
}

#define import(...) test_run("import", "-o", test_path("run"), __VA_ARGS__)

static rcal_run imported(test_result result) {
    cr_assert_eq(result.status, 0, "%s", result.err);
    return read_run(test_path("run"));
}

static void assert_file(test_result result, const char *name, const char *text) {
    cr_assert_eq(result.status, 0, "%s", result.err);
    cr_assert_str_eq(test_read(test_path(test_format("run/%s", name))), text);
}

static void assert_fails(test_result result, int status, const char *message) {
    cr_assert_eq(result.status, status, "%s", result.err);
    assert_contains(result.err, message);
}

Test(import, merges_a_ros_export_for_each_anchor) {
    const char *header = "%time,field.stamp,field.id,field.x,field.y,field.z,field.distanceFromTag\n";
    test_write("A3.csv", test_format("%s1700000001900000000,1700000001500000000,3,1,2,3,7.5\n", header));
    test_write("A5.csv", test_format("%s1700000001900000000,1700000000250000000,5,4,5,6,8.5\n", header));
    const test_result result = import("--ranges", test_path("A*.csv"));
    assert_file(result, "ranges.csv", "time,beacon,range\n1700000000.25,5,8.5\n1700000001.5,3,7.5\n");
    assert_file(result, "beacons.csv", "beacon,x,y,z\n3,1,2,3\n5,4,5,6\n");
}

Test(import, maps_columns_units_and_constants) {
    const char *path = test_write("log [1].txt", "Uptime;Q;Messwert\n1500;9;250,5\n");
    assert_file(import("--ranges", path, "--ranges-columns", "time=1:ms, beacon=@=A, range=messwert:cm"),
                "ranges.csv", "time,beacon,range\n1.5,'=A,2.505\n");
    assert_file(
        import("--ranges", test_write("north.csv", "t,range\n1,2500\n"), "--ranges-columns", "range=:mm"),
        "ranges.csv", "time,beacon,range\n1,north,2.5\n");
    assert_fails(import("--ranges", path, "--ranges-columns", "time=4"), 1, "no column '4'");
    assert_fails(import("--ranges", path, "--ranges-columns", "tme=1"), 1, "the fields are time, range");
    assert_fails(import("--ranges", path, "--ranges-columns", "time=1:mm"), 1, "'mm' is not a unit of time");
}

Test(import, reads_a_column_a_beacon) {
    const char *beacons = test_write("b.txt", "1 0 0\n2 5 0\n");
    const char *expected = "time,beacon,range\n1,1,2\n1,2,1\n2,2,4\n";
    const char *tables[] = {"time,1,2\n1,2,1\n2,,4\n", "t,range_1_mm,rssi,d2\n1,2000,-80,1\n2,nan,-80,4\n"};
    for (size_t i = 0; i < RCAL_COUNT(tables); i++) {
        const test_result result =
            import("--wide", "--ranges", test_write("w.csv", tables[i]), "--beacons", beacons);
        assert_file(result, "ranges.csv", expected);
        assert_contains(result.err, "(line 3)");
    }
    assert_file(import("--wide", "--ranges", test_write("w.csv", "1,200,1\n2,,4\n"), "--beacons", beacons,
                       "--ranges-columns", "time=1,1=2:cm,2=3"),
                "ranges.csv", expected);
}

Test(import, reads_tum_and_never_guesses_a_fourth_column) {
    rcal_run run = imported(import("--truth", test_write("gt.tum", "# ground truth\n1 2 3 4 0 0 0.6 0.8\n")));
    cr_assert(run.truth_count == 1 && run.truth[0].x == 2 && run.truth[0].z == 4);
    assert_close(run.truth[0].heading, 2 * atan2(0.6, 0.8), 1e-15);
    rcal_run_free(&run);
    assert_fails(import("--truth", test_write("gt.txt", "1 2 3 4\n")), 1, "no header");
}

Test(import, makes_steps_from_poses_in_reverse_and_across_the_half_turn) {
    const char *path = test_write("odom.csv", "time,x,y,yaw_deg\n1,0,0,170\n2,-2,0,-170\n3,-1.5,0,170\n");
    rcal_run run = imported(import("--odometry", path));
    cr_assert(run.step_count == 2 && run.steps[0].time == 2);
    cr_assert(run.steps[0].distance == 2 && run.steps[1].distance == -0.5);
    assert_close(run.steps[0].dheading, RCAL_PI / 9, 1e-14);
    assert_close(run.steps[1].dheading, -RCAL_PI / 9, 1e-14);
    rcal_run_free(&run);
}

Test(import, makes_steps_from_speeds) {
    const char *path = test_write("odom.csv", "time,speed (cm/s),omega\n1,100,0.5\n3,200,1.5\n");
    assert_file(import("--odometry", path), "odometry.csv", "time,distance,dheading\n3,3,2\n");
    assert_file(import("--odometry", path, "--speeds-at", "start"), "odometry.csv",
                "time,distance,dheading\n3,2,1\n");
    assert_file(import("--odometry", path, "--speeds-at", "end"), "odometry.csv",
                "time,distance,dheading\n3,4,3\n");
}

Test(import, makes_each_static_file_a_link) {
    test_write("los_50cm_4m.csv", "timestamp,Distance,anchor_id\n1.5,5.25,12.0\nDistance Mean,5.25\n");
    test_write("los_50cm_0m.csv", "timestamp,Distance,anchor_id\n2.5,3.25,12\n");
    assert_file(import("--pairs", test_path("los_*"), "--rise", "3"), "pairs.csv",
                "distance,range,beacon,link\n3,3.25,12,0\n5,5.25,12,1\n");
    assert_file(import("--pairs", test_path("los_*"), "--distances", "7,8"), "pairs.csv",
                "distance,range,beacon,link\n7,3.25,12,0\n8,5.25,12,1\n");
    assert_fails(import("--pairs", test_path("los_*"), "--distances", "7"), 2, "1 values for 2 files");
}

static void assert_truth(const char *text, const char *expected, const char *const *options) {
    const char *words[16] = {"import", "-o", test_path("run"), "--truth", test_write("log.txt", text)};
    for (size_t i = 0; options[i]; i++)
        words[5 + i] = options[i];
    assert_file(test_spawn("rangecal", NULL, NULL, words), "truth.csv", expected);
}

Test(import, reads_each_way_of_writing_a_time) {
    const char *expected = "time,x,y\n12.5,1,2\n13,3,4\n";
    const char *cases[][2] = {
        {"%time,field.header.stamp,field.pose.position.x,field.pose.position.y\n1,12500000000,1,2\n2,"
         "13000000000,3,4\n"},
        {"header.stamp.sec,header.stamp.nanosec,x,y\n12,500000000,1,2\n13,0,3,4\n"},
        {"nsecs,secs,x,y\n500000000,12,1,2\n0,13,3,4\n"},
        {"tv_sec,tv_usec,x,y\n12,500000,1,2\n13,0,3,4\n"},
        {"time_s,time_ms,x,y\n12,12500,1,2\n13,13000,3,4\n"},
        {"time,ms,x,y\n12.5,700,1,2\n13,900,3,4\n"},
        {"__time,/odom/pose/position/x,/odom/pose/position/y\n12.5,1,2\n13,3,4\n"},
        {"12,500000000,map,1,2\n13,0,map,3,4\n", "time=1+2,x=4,y=5"},
        {"Objects\n20\nFrame,Sub Frame,TX,TY\n,,mm,mm\n250,0,1000,2000\n260,0,3000,4000\n",
         "time=Frame:20Hz"},
        {"# Robot 2\n# Time [s]  x position [m]  y position [m]\n12.5 \t 1 \t 2\n13 \t 3 \t 4\n",
         "time=1,x=2,y=3"},
        {"# time, x, y\n12.5 1 2\n13 3 4\n", "time=1,x=2,y=3"}};
    for (size_t i = 0; i < RCAL_COUNT(cases); i++)
        assert_truth(cases[i][0], expected, TEST_WORDS(cases[i][1] ? "--truth-columns" : NULL, cases[i][1]));
    assert_fails(import("--truth", test_write("log.txt", "stamp,x,y\n12500000000,1,2\n13000000000,3,4\n")), 1,
                 "time=stamp:ns");
}

Test(import, says_which_column_it_took) {
    const test_result result = import(
        "--truth", test_write("log.txt", "stamp.sec,stamp.nsec,pos_x (cm),east,y,volts\n1,0,2,3,4,5\n"));
    assert_contains(result.out, "took time=stamp.sec+stamp.nsec:ns, x=pos_x (cm):cm, y=y\n");
    assert_contains(result.out, "left out the columns east, volts\n");
}

Test(import, keeps_quaternions_in_their_order_and_turns_y_up) {
    const char *expected = "time,x,y,z,heading,qx,qy,qz,qw\n1,2,3,4,3.141592653589793,0,0,1,0\n";
    assert_truth(
        "#timestamp [ns],p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z []\n"
        "1000000000,2,3,4,0,0,0,1\n",
        expected, TEST_WORDS(NULL));
    assert_truth("time,x,y,z,qx,qy,qz,qw\n1,2,4,-3,0,2,0,0\n", expected, TEST_WORDS("--up", "y"));
    assert_file(import("--beacons", test_write("b.csv", "id,x,y,z\nA,2,4,-3\n"), "--up", "y"), "beacons.csv",
                "beacon,x,y,z\nA,2,3,4\n");
    assert_fails(import("--truth", test_write("log.txt", "1 2 3 4 1 0 0 0\n2 2 3 4 0.8 0 0 0.6\n")), 1,
                 "starts with w");
}

Test(import, never_merges_two_bodies) {
    const char *interleaved = "time,what,x,y\n", *flagged = interleaved, *first = interleaved, *second = "";
    for (int i = 0; i < 40; i++) {
        const char *robot = test_format("%d,robot,%g,0\n", i, i / 10.0);
        const char *door = test_format("%d.5,door,3,4\n", i);
        interleaved = test_format("%s%s%s", interleaved, robot, door);
        first = test_format("%s%s", first, robot);
        second = test_format("%s%s", second, door);
        flagged = test_format("%s%d,%s,%g,0\n", flagged, i, i % 3 ? "fixed" : "float", i / 10.0);
    }
    const char *logs[] = {interleaved, test_format("%s%s", first, second)};
    for (size_t i = 0; i < RCAL_COUNT(logs); i++) {
        const char *path = test_write("log.csv", logs[i]);
        assert_fails(import("--truth", path), 1, "the column what (robot, door)");
        assert_fails(import("--truth", path, "--truth-where", "what=gate"), 1, "no row has what=gate");
        rcal_run run = imported(import("--truth", path, "--truth-where", i ? "what!=door" : "2=gate|robot"));
        cr_assert(run.truth_count == 40 && run.truth[39].x == 3.9);
        rcal_run_free(&run);
    }
    cr_assert_eq(import("--truth", test_write("log.csv", flagged)).status, 0);
}

Test(import, uses_or_names_a_column_of_tags) {
    const char *rows = "";
    for (int i = 0; i < 40; i++)
        rows = test_format("%s%d,A,%g,%s\n", rows, i, 5 + i / 100.0 + i % 2, i % 2 ? "rear" : "front");
    const char *path = test_write("log.csv", test_format("time,anchor,range,device\n%s", rows));
    assert_contains(import("--ranges", path).err, "the column device (front, rear)");
    cr_assert_eq(
        test_number(test_json_of(import("--ranges", path, "--ranges-columns", "tag=device", "--json")),
                    "tags"),
        2);
    assert_file(import("--ranges", test_write("log.csv", "time,from_id,to_id,range\n1,10,0,2.5\n")),
                "ranges.csv", "time,beacon,range,tag\n1,0,2.5,10\n");
}

Test(import, renames_and_ignores_ids) {
    const char *beacons = test_write("b.csv", "id,x,y\nA,0,0\nB,1,0\nC,2,0\n");
    const char *ranges = test_write("r.csv", "time,id,range\n1,A,1\n2,B,2\n3,0x1F,3\n4,C,4\n5,99,5\n");
    assert_fails(import("--ranges", ranges, "--beacons", beacons), 1, "r.csv:4: unknown beacon '0x1F'");
    const test_result result = import("--ranges", ranges, "--beacons", beacons, "--rename", "A=B,B=A",
                                      "--rename", "31=A", "--ignore", "C,99");
    assert_file(result, "ranges.csv", "time,beacon,range\n1,B,1\n2,A,2\n3,A,3\n");
    assert_file(result, "beacons.csv", "beacon,x,y\nA,0,0\nB,1,0\n");
    assert_contains(result.out, "skipped 2 rows with an id to ignore (lines 5, 6)");
    assert_fails(import("--ranges", ranges, "--rename", "A"), 2, "OLD=NEW");
}

Test(import, a_second_try_replaces_the_ids_of_the_first) {
    const char *path = test_write("log.csv", "time,radio,range\n1,A,2\n");
    assert_file(import("--ranges", path), "beacons.csv", "beacon,x,y\nlog,,\n");
    assert_file(import("--ranges", path, "--ranges-columns", "beacon=radio"), "beacons.csv",
                "beacon,x,y\nA,,\n");
}

Test(import, reads_time_differences) {
    const char *path = test_write("t.csv", "t,idA,idB,data\n1,3,4,-250\n");
    assert_file(import("--tdoa", path, "--tdoa-columns", "beacon=idB,reference=idA,difference=data:mm"),
                "tdoa.csv", "time,beacon,reference,difference\n1,4,3,-0.25\n");
    assert_fails(import("--tdoa", path), 1, "no column 'difference'");
}

Test(import, makes_sideways_steps) {
    assert_file(import("--odometry", test_write("o.csv", "time,x,y,yaw\n1,0,0,0\n2,1,0.5,0\n2,1,0.75,0\n")),
                "odometry.csv", "time,distance,dheading,lateral\n2,1,0,0.75\n");
    assert_file(
        import("--odometry", test_write("o.csv", "time,linear.x,linear.y,angular.z\n1,1,-2,0\n3,1,-1,0\n")),
        "odometry.csv", "time,distance,dheading,lateral\n3,2,0,-3\n");
}

Test(import, reads_a_serial_monitor) {
    const char *line = "from: 1A\t Range: 2.62 m\t RX power: -64.00 dBm\n";
    const test_result result = import(
        "--pairs", test_write("los_2m.txt", test_format("boot\n%sdevice added\nfrom: 1A\t Range: 2.%s%s%s",
                                                        line, line, line, line)));
    assert_file(result, "pairs.csv", "distance,range,beacon,link\n2,2.62,1A,0\n2,2.62,1A,0\n2,2.62,1A,0\n");
    assert_contains(result.err, "skipped 2 rows where range is empty or not finite (lines 3, 4)");
    const char *logs[] = {"00:00:01.5 -> from: 1A Range: 250 cm RX power: -64 dBm\n",
                          "t=1500ms, anchor=1A, dist=2.5m\n", "[1.5] id: 1A; distance: 2,5\n",
                          "{\"time\": 1.5, \"id\": \"1A\", \"range_mm\": 2500}\n",
                          "Gain: 3\nRate: 10\ntime,id,range,note\n1.5,1A,2.5,gain=3\n"};
    for (size_t i = 0; i < RCAL_COUNT(logs); i++)
        assert_file(import("--ranges", test_write("log.txt", logs[i])), "ranges.csv",
                    "time,beacon,range\n1.5,1A,2.5\n");
}

Test(import, names_a_file_that_is_no_utf8_text) {
    assert_fails(import("--ranges", test_write("log.csv", "\xFF\xFEt,id")), 1,
                 "log.csv: the file is in UTF-16");
    assert_fails(import("--ranges", test_write("log.bag", "#ROSBAG V2.0\n")), 1, "rangecal-bag");
}

Test(import, destroys_nothing_that_it_was_not_given) {
    const char *survey = "beacon,x,y,note\nA,1,2,door\n";
    test_write("run/beacons.csv", survey);
    test_write("run/truth.csv", "time,x,y\n1,2,3\n");
    const test_result result = import("--ranges", test_write("r.csv", "time,id,range\n1,A,2\n"));
    assert_file(result, "beacons.csv", survey);
    assert_file(result, "truth.csv", "time,x,y\n1,2,3\n");
    assert_contains(result.err, "kept the truth.csv");
    assert_fails(import("--ranges", test_path("run/ranges.csv")), 2, "overwritten");
    assert_fails(import("--ranges", test_write("r.csv", "time,id,range\n1,A,x\n")), 1, "r.csv:2:");
    assert_file(result, "ranges.csv", "time,beacon,range\n1,A,2\n");
}

/* Some converted ranges differ from the raw text in the last bit. */
static bool is_same(double a, double b) {
    return fabs(a - b) <= 1e-15 * fabs(b);
}

/* The ranges of `part`, in order, are those that `whole` has from the same beacons. */
static void assert_same_ranges(const rcal_run *part, const rcal_run *whole) {
    size_t matched = 0;
    for (const rcal_range *range = whole->ranges; range < whole->ranges + whole->range_count; range++) {
        const int beacon = rcal_run_find_beacon(part, whole->beacons[range->beacon].id);
        if (beacon < 0)
            continue;
        const rcal_range *own = &part->ranges[matched];
        if (matched++ == part->range_count || own->time != range->time ||
            !is_same(own->range, range->range) || own->beacon != beacon)
            cr_assert_fail("line %d differs", range->line);
    }
    cr_assert(matched > 0 && matched == part->range_count);
}

static void assert_same_steps(const rcal_run *a, const rcal_run *b) {
    cr_assert(a->step_count > 0 && a->step_count == b->step_count);
    cr_assert_arr_eq(a->steps, b->steps, a->step_count * sizeof *a->steps);
}

Test(import, raw_plaza_text_gives_the_converted_run) {
    rcal_run run = imported(import("--ranges", test_data("data/plaza/raw/Plaza2_TD.txt"), "--odometry",
                                   test_data("data/plaza/raw/Plaza2_DR.txt")));
    rcal_run expected = read_run(test_data("data/plaza/plaza2"));
    cr_assert_eq(run.range_count, expected.range_count);
    assert_same_ranges(&run, &expected);
    assert_same_steps(&run, &expected);
    rcal_run_free(&run);
    rcal_run_free(&expected);
}

Test(import, raw_hanyang_gives_the_converted_run) {
    rcal_run run = imported(import("--ranges", test_data("data/hanyang/raw/los_a1_A3.csv"), "--truth",
                                   test_data("data/hanyang/raw/los_a1_trajectory.csv")));
    rcal_run expected = read_run(test_data("data/hanyang/los_a1"));
    assert_same_ranges(&run, &expected);
    const rcal_beacon *beacon = &expected.beacons[rcal_run_find_beacon(&expected, "3")];
    cr_assert(run.beacons[0].x == beacon->x && run.beacons[0].y == beacon->y &&
              run.beacons[0].z == beacon->z);
    cr_assert_eq(run.truth_count, expected.truth_count);
    /* The converted truth is rounded to six places. */
    for (size_t i = 0; i < run.truth_count; i++) {
        assert_close(run.truth[i].time, expected.truth[i].time, 1e-6);
        assert_close(run.truth[i].x, expected.truth[i].x, 1e-6);
        assert_close(run.truth[i].y, expected.truth[i].y, 1e-6);
        assert_close(run.truth[i].z, expected.truth[i].z, 1e-6);
        assert_close(run.truth[i].heading, expected.truth[i].heading, 1e-6);
    }
    rcal_run_free(&run);
    rcal_run_free(&expected);
}

static bool holds_link(const rcal_run *whole, const rcal_pair *pairs, size_t count) {
    for (size_t start = 0; start + count <= whole->pair_count; start++) {
        const rcal_pair *at = whole->pairs + start;
        size_t same = 0;
        while (same < count && is_same(at[same].range, pairs[same].range) &&
               at[same].distance == pairs[same].distance)
            same++;
        if (same == count)
            return (start == 0 || at[-1].link != at->link) &&
                   (start + count == whole->pair_count || at[count].link != at->link);
    }
    return false;
}

Test(import, raw_static_files_give_their_converted_links) {
    rcal_run run = imported(import("--pairs", test_data("data/hanyang_static/raw/nlos_100cm_30m.csv"),
                                   "--pairs", test_data("data/hanyang_static/raw/nlos_100cm_54m.csv")));
    rcal_run expected = read_run(test_data("data/hanyang_static/nlos"));
    size_t first = 0;
    while (first < run.pair_count && run.pairs[first].link == 0)
        first++;
    cr_assert(first > 0 && first < run.pair_count && run.beacon_count == 1);
    cr_assert(holds_link(&expected, run.pairs, first));
    cr_assert(holds_link(&expected, run.pairs + first, run.pair_count - first));
    rcal_run_free(&run);
    rcal_run_free(&expected);
}

static test_result convert(const char *path) {
    return test_spawn("rangecal-convert", NULL, NULL, TEST_WORDS(path, test_path("run"), "--json"));
}

Test(convert, plaza_mat_files_give_the_converted_runs) {
    for (int n = 1; n <= 2; n++) {
        rcal_run run = imported(convert(test_data(test_format("data/plaza/raw/Plaza%d.mat", n))));
        rcal_run expected = read_run(test_data(test_format("data/plaza/plaza%d", n)));
        assert_same_ranges(&run, &expected);
        assert_same_steps(&run, &expected);
        cr_assert(run.truth_count == expected.truth_count && run.beacon_count == expected.beacon_count);
        cr_assert_arr_eq(run.truth, expected.truth, run.truth_count * sizeof *run.truth);
        for (size_t j = 0; j < run.beacon_count; j++)
            cr_assert(run.beacons[j].x == expected.beacons[j].x && run.beacons[j].y == expected.beacons[j].y);
        rcal_run_free(&run);
        rcal_run_free(&expected);
    }
}

/* A version 5 MAT file whose first `count` variables each hold one record: 1, 2, 3 and so on. */
static const char *write_mat(const char *prefix, size_t count, long cut) {
    static const struct {
        const char *name;
        uint32_t width;
    } variables[] = {{"TD", 4}, {"TL", 3}, {"GT", 4}, {"DR", 3}};
    const char *path = test_path("log.mat");
    FILE *stream = fopen(path, "wb");
    cr_assert(stream);
    fprintf(stream, "%-124s%c\1IM", "MATLAB 5.0 MAT-file", 0);
    for (size_t i = 0; i < count; i++) {
        const uint32_t width = variables[i].width;
        char name[16] = "";
        const uint32_t length = (uint32_t)snprintf(name, sizeof name, "%s%s", prefix, variables[i].name);
        const uint32_t padded = (length + 7) / 8 * 8;
        fwrite((const uint32_t[]){14, 48 + padded + 8 * width, 6, 8, 6, 0, 5, 8, 1, width, 1, length}, 4, 12,
               stream);
        fwrite(name, 1, padded, stream);
        fwrite((const uint32_t[]){9, 8 * width}, 4, 2, stream);
        fwrite((const double[]){1, 2, 3, 4}, 8, width, stream);
    }
    const long size = ftell(stream);
    cr_assert(fclose(stream) == 0 && truncate(path, size - cut) == 0);
    return path;
}

Test(convert, reads_variables_with_or_without_a_prefix) {
    assert_file(convert(write_mat("", 4, 0)), "ranges.csv", "time,beacon,range\n1,3,4\n");
    const test_result result = convert(write_mat("Plaza1_", 4, 0));
    assert_file(result, "odometry.csv", "time,distance,dheading\n1,2,3\n");
    cr_assert_eq(test_number(test_json_of(result), "truth"), 1);
}

Test(convert, refuses_a_file_that_is_cut_short) {
    assert_fails(convert(write_mat("", 4, 8)), 1, "cut short");
    assert_fails(convert(write_mat("", 3, 0)), 1, "no variable DR");
    assert_fails(convert(test_write("log.mat", "time,range\n")), 1, "log.mat");
    cr_assert_not(test_exists(test_path("run")));
}

Test(convert, refuses_a_variable_whose_checksum_fails) {
    /* One stored block that holds the byte 0, whose Adler-32 is 0x00010001. */
    static const unsigned char variable[] = {15, 0, 0, 0,    12,   0, 0, 0, 0x78, 1,
                                             1,  1, 0, 0xFE, 0xFF, 0, 0, 1, 0,    2};
    const char *path = write_mat("", 4, 0);
    FILE *stream = fopen(path, "ab");
    cr_assert(stream && fwrite(variable, sizeof variable, 1, stream) == 1 && fclose(stream) == 0);
    assert_fails(convert(path), 1, "a checksum fails");
}
