/* A lost robot that chooses which beacon to ping each second. The motors and the radio are simulated.
 *
 *     cc robot.c $(pkg-config --cflags --libs rangecal-filter) -o robot
 */
#include "filter/policy.h"

#include <math.h>
#include <stdio.h>

static const rcal_beacon beacons[] = {
    {"A", 0, 0, NAN}, {"B", 30, 0, NAN}, {"C", 30, 20, NAN}, {"D", 0, 20, NAN}};

/* Where there is a heap, rcal_filter_create and rcal_scheduler_create find the memory themselves. */
static char memory[104 * 1024];

int main(void) {
    /* `rangecal export` writes your own radios' calibration as a C header, to use in place of this. */
    const rcal_calibration calibration = rcal_calibration_ideal(0.2);
    rcal_filter_options options = rcal_filter_defaults();
    options.particles = 96;
    rcal_filter *filter;
    rcal_scheduler *scheduler;
    rcal_error error;
    const size_t used = rcal_filter_size(&calibration, beacons, RCAL_COUNT(beacons), &options);
    if (rcal_filter_create_in(&filter, memory, sizeof memory, &calibration, beacons, RCAL_COUNT(beacons),
                              &options, &error) != RCAL_OK ||
        rcal_scheduler_create_in(&scheduler, memory + used, sizeof memory - used, filter, RCAL_POLICY_EIG,
                                 &error) != RCAL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("The filter takes %lu bytes and the scheduler %lu.\n", (unsigned long)used,
           (unsigned long)rcal_scheduler_size(filter, RCAL_POLICY_EIG));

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
    const rcal_estimate end = rcal_filter_estimate(filter, 30);
    return !end.lost && hypot(end.x - x, end.y - y) < 1 ? 0 : 1;
}
