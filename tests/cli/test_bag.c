#include "data/run_file.h"
#include "tests/support/support.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static bool python_succeeds(const char *const *words) {
    pid_t child = 0;
    int status = 0;
    return posix_spawnp(&child, "python3", NULL, NULL, (char *const *)words, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static void need_rosbags(void) {
    if (python_succeeds(
            TEST_WORDS("python3", "-c", "import importlib.util as u; exit(not u.find_spec('rosbags'))")))
        return;
    fprintf(stderr, "skipping bag/%s: there is no python3 with rosbags\n", criterion_current_test->name);
    cr_skip_test();
}

#define run_bag(...) test_spawn("rangecal-bag", NULL, NULL, TEST_WORDS(__VA_ARGS__))
#define convert(bag, ...) run_bag(bag, "-o", test_path("run"), __VA_ARGS__)

static const char *write_bag(void) {
    need_rosbags();
    cr_assert(python_succeeds(TEST_WORDS("python3", "tests/cli/write_bag.py", test_path("bag"))));
    return test_path("bag");
}

static void assert_file(test_result result, const char *name, const char *text) {
    cr_assert_eq(result.status, 0, "%s", result.err);
    cr_assert_str_eq(test_read(test_path(test_format("run/%s", name))), text);
}

Test(bag, reads_each_shape_of_range_message) {
    const char *bag = write_bag();
    const char *cases[][2] = {
        {"/by_place", "time,beacon,range\n10.5,0,1.1\n10.5,1,2.2\n11.5,0,1.1\n11.5,1,2.2\n"},
        {"/parallel", "time,beacon,range,tag\n10.5,B,2.2,T\n11.5,B,2.2,T\n"},
        {"/nodes", "time,beacon,range\n11.5,4,1.1\n"},
        {"/single", "time,beacon,range\n10.25,4,1.1\n11.25,4,1.1\n"},
        {"/dwm/*", "time,beacon,range\n10.5,A,1.1\n10.5,B,2.2\n11.5,A,1.1\n11.5,B,2.2\n"}};
    for (size_t i = 0; i < RCAL_COUNT(cases); i++)
        assert_file(convert(bag, "--ranges", cases[i][0]), "ranges.csv", cases[i][1]);
}

Test(bag, reads_differences_odometry_and_one_frame_of_tf_beside_a_file) {
    const test_result result =
        convert(write_bag(), "--tdoa", "/tdoa", "--tdoa-columns", "beacon=idB,reference=idA", "--odometry",
                "odom", "--truth", "/tf", "--truth-where", "child_frame_id=robot", "--beacons",
                test_write("anchors.csv", "id,x,y\n1,0,0\n2,5,0\n"));
    assert_file(result, "tdoa.csv", "time,beacon,reference,difference\n10.5,2,1,-0.5\n11.5,2,1,-0.5\n");
    assert_file(result, "odometry.csv", "time,distance,dheading,lateral\n11,1,0,0.5\n");
    assert_file(result, "truth.csv", "time,x,y,heading,qx,qy,qz,qw\n10,10,2,0,0,0,0,1\n11,11,2,0,0,0,0,1\n");
    assert_file(result, "beacons.csv", "beacon,x,y\n1,0,0\n2,5,0\n");
    assert_contains(result.out, "/tf: took time=time, x=transform.translation.x");
}

Test(bag, lists_topics_and_names_what_is_wrong) {
    const char *bag = write_bag();
    json_t *listing = test_json_of(run_bag(bag, "--json"));
    cr_assert_eq(test_number(listing, "topics./nodes.messages"), 2);
    assert_contains(test_string(listing, "suggestion"), "--odometry /odom");
    const test_result results[] = {convert(bag, "--ranges", "/absent"), convert(bag, "--truth", "/tf"),
                                   run_bag(test_write("cut.bag", "#ROSBAG V2.0\n"))};
    const char *messages[] = {"/absent is neither a file nor a topic", "child_frame_id", "cut.bag: "};
    for (size_t i = 0; i < RCAL_COUNT(results); i++) {
        cr_assert(results[i].status == 1 && !strstr(results[i].err, "Traceback"), "%s", results[i].err);
        assert_contains(results[i].err, messages[i]);
    }
}

static rcal_run read_run(const char *folder) {
    rcal_run run;
    rcal_error error;
    assert_ok(rcal_run_read(folder, RCAL_RUN_ALL, RCAL_RUN_ALL & ~RCAL_RUN_ODOMETRY, &run, NULL, &error),
              error);
    return run;
}

/* The converted folders count time from the first pose, to 0.1 ms, and round positions to 0.1 mm. */
static void assert_matches(test_result result, const char *const *folders) {
    cr_assert_eq(result.status, 0, "%s", result.err);
    rcal_run run = read_run(test_path("run"));
    size_t matched = 0;
    for (; *folders; folders++) {
        rcal_run part = read_run(test_data(*folders));
        cr_assert(part.beacon_count == run.beacon_count && matched + part.range_count <= run.range_count);
        const double origin = run.ranges[matched].time - part.ranges[0].time;
        for (const rcal_range *range = part.ranges; range < part.ranges + part.range_count; range++) {
            const rcal_range *own = &run.ranges[matched++];
            if (own->beacon != range->beacon || own->range != range->range ||
                fabs(own->time - origin - range->time) > 2e-4)
                cr_assert_fail("%s: line %d differs", *folders, range->line);
        }
        for (size_t j = 0; j < run.beacon_count; j++)
            assert_close(run.beacons[j].x + run.beacons[j].z, part.beacons[j].x + part.beacons[j].z, 1e-4);
        rcal_run_free(&part);
    }
    cr_assert_eq(matched, run.range_count);
    rcal_run_free(&run);
}

Test(bag, ntu_gives_the_converted_ranges_from_ros_1_and_from_mcap) {
    need_rosbags();
    const char *bags[] = {"data/bags/ntu_data_example.bag", "data/bags/ntu_mcap"};
    for (size_t i = 0; i < RCAL_COUNT(bags); i++)
        assert_matches(convert(test_data(bags[i]), "--ranges", "/uwb_endorange_info", "--ranges-columns",
                               "x=responder_location.x,y=responder_location.y,z=responder_location.z",
                               "--truth", "/vicon_xb/viconPoseTopic"),
                       TEST_WORDS("data/ntu/first", "data/ntu/second"));
}

Test(bag, isas_gives_the_converted_ranges) {
    need_rosbags();
    assert_matches(convert(test_data("data/bags/ISAS-Walk1.bag"), "--ranges", "/rtls_flares",
                           "--ranges-where", "ra!=0", "--beacons", "/anchor_list", "--truth",
                           "/vive/transform/tracker_1_ref"),
                   TEST_WORDS("data/isas/walk1"));
}

Test(bag, sqlite_without_definitions_gives_ranges_that_fit_its_truth) {
    need_rosbags();
    const test_result result =
        convert(test_data("data/bags/tiers_twin_ros2"), "--ranges", "/uwb/tof/n_5/*", "--beacons",
                "/platform_*", "--rename", "n_1=platform_01,n_2=platform_02,n_3=platform_03,n_4=platform_04",
                "--truth", "/vrpn_client_node/uwb_01/pose");
    cr_assert_eq(result.status, 0, "%s", result.err);
    rcal_run run = read_run(test_path("run"));
    cr_assert(run.beacon_count == 4 && run.range_count == 2534);
    double sum = 0;
    double squares = 0;
    const rcal_pose *pose = run.truth;
    for (const rcal_range *range = run.ranges; range < run.ranges + run.range_count; range++) {
        while (pose + 1 < run.truth + run.truth_count && pose->time < range->time)
            pose++;
        const rcal_beacon *b = &run.beacons[range->beacon];
        const double error = range->range - hypot(hypot(pose->x - b->x, pose->y - b->y), pose->z - b->z);
        sum += error / (double)run.range_count;
        squares += error * error / (double)run.range_count;
    }
    /* A DWM1001 scatters by about 0.1 m; against the other robot's track this would be 0.5. */
    assert_between(sqrt(squares - sum * sum), 0.05, 0.2);
    rcal_run_free(&run);
}
