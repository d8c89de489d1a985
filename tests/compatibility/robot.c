/* The robot example of release 0.1.0, which must keep compiling and running as it stands. */
#include "filter/policy.h"

#include <math.h>
#include <stdio.h>

static const rcal_beacon beacons[] = {
    {"A", 0, 0, NAN}, {"B", 30, 0, NAN}, {"C", 30, 20, NAN}, {"D", 0, 20, NAN}};

int main(void) {
    /* `rangecal export` writes your own radios' calibration as a C header, to use in place of this. */
    const rcal_calibration calibration = rcal_calibration_ideal(0.2);
    const rcal_filter_options options = rcal_filter_defaults();
    rcal_filter *filter = NULL;
    rcal_scheduler *scheduler = NULL;
    rcal_error error;
    if (rcal_filter_create(&filter, &calibration, beacons, RCAL_COUNT(beacons), &options, &error) !=
            RCAL_OK ||
        rcal_scheduler_create(&scheduler, filter, RCAL_POLICY_EIG, &error) != RCAL_OK) {
        fprintf(stderr, "%s\n", error.message);
        rcal_filter_free(filter);
        return 1;
    }

    /* Nothing below allocates. */
    rcal_random noise = rcal_random_seed(1, 0);
    double x = 15, y = 4, heading = 0;
    for (int tick = 1; tick <= 300; tick++) {
        const double time = 0.1 * tick, distance = 0.1, turn = 0.015;
        x += distance * cos(heading + turn / 2);
        y += distance * sin(heading + turn / 2);
        heading += turn;
        rcal_filter_odometry(filter, time, distance, turn + 0.002 * rcal_random_normal(&noise));
        if (tick % 10 != 0)
            continue;

        const size_t j = rcal_scheduler_choose(scheduler, filter, time, NULL, RCAL_COUNT(beacons));
        const double range = hypot(x - beacons[j].x, y - beacons[j].y) + 0.2 * rcal_random_normal(&noise);
        rcal_filter_range(filter, time, j, range);

        const rcal_estimate pose = rcal_filter_estimate(filter, time);
        printf("%4.1f s  pinged %s  at (%5.2f, %5.2f)  %s  error %.2f m\n", time, beacons[j].id, pose.x,
               pose.y, pose.lost || pose.ambiguous ? "searching" : "found    ",
               hypot(pose.x - x, pose.y - y));
    }
    rcal_scheduler_free(scheduler);
    rcal_filter_free(filter);
    return 0;
}
