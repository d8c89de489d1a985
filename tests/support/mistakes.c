#include "tests/support/mistakes.h"

#include <math.h>

/* `share` is how far through the file the row is. Each returns whether the row stays. */

static bool spoil_range(rcal_range *row, size_t index, double share, test_mistake mistake) {
    const bool second = row->beacon == 1;
    switch (mistake) {
    case TEST_CODE_FOR_A_BEACON:
        row->range = second ? -4500 : row->range;
        break;
    case TEST_STUCK_BEACON:
        row->range = second ? 7.7 : row->range;
        break;
    case TEST_CODE_NOW_AND_THEN:
        row->range = index % 11 == 0 ? 65.535 : row->range;
        break;
    case TEST_WILD_RANGE:
        row->range = index == 100 ? 1e6 : row->range;
        break;
    case TEST_RANDOM_BEACON:
        row->range = second ? 51 + 50 * sin((double)(index * index)) : row->range;
        break;
    case TEST_UNIX_RANGES:
        row->time += 1.7e9;
        break;
    case TEST_LATE_RANGES:
        row->time += 18;
        break;
    case TEST_MILLIMETRES:
        row->range *= 1000;
        break;
    case TEST_FEET:
        row->range /= 0.3048;
        break;
    case TEST_SHIFT_HALFWAY:
        row->range += share > 0.5 ? 0.6 : 0;
        break;
    case TEST_ONE_BEACON_SHIFTS:
        row->range +=
            share > 0.5 ? 0.8 * (second - (row->kind == RCAL_KIND_DIFFERENCE && row->reference == 1)) : 0;
        break;
    default:
        break;
    }
    return mistake != TEST_SINGLE_BEACON || second;
}

static bool spoil_pose(rcal_pose *pose, size_t index, double share, test_mistake mistake) {
    if (mistake == TEST_TURNED_FRAME)
        *pose = (rcal_pose){.time = pose->time,
                            .x = 5 - pose->y,
                            .y = pose->x,
                            .z = pose->z,
                            .heading = pose->heading + RCAL_PI / 2};
    if (mistake == TEST_TRUTH_IN_CENTIMETRES)
        *pose = (rcal_pose){.time = pose->time,
                            .x = 100 * pose->x,
                            .y = 100 * pose->y,
                            .z = 100 * pose->z,
                            .heading = pose->heading};
    pose->y += mistake == TEST_LEAPING_TRUTH && index % 100 == 0 ? 300 : 0;
    return !(mistake == TEST_SHORT_TRUTH && share > 0.08) &&
           !(mistake == TEST_GAP_IN_TRUTH && share > 0.3 && share < 0.6);
}

static void spoil_step(rcal_odometry_step *step, size_t index, test_mistake mistake) {
    switch (mistake) {
    case TEST_DEGREES:
        step->dheading *= 180 / RCAL_PI;
        break;
    case TEST_WRONG_WAY:
        step->dheading *= -1;
        break;
    case TEST_STEPS_IN_CENTIMETRES:
        step->distance *= 100;
        break;
    case TEST_LATE_STEPS:
        step->time += 5;
        break;
    case TEST_WILD_STEP:
        step->distance = index == 500 ? 1e256 : step->distance;
        break;
    case TEST_WRAPPED_STEP:
        step->dheading -= index == 500 ? 2 * RCAL_PI : 0;
        break;
    default:
        break;
    }
}

static void spoil_survey(rcal_beacon *beacons, test_mistake mistake) {
    const rcal_beacon first = beacons[0], second = beacons[1];
    if (mistake == TEST_SWAPPED_IDS) {
        beacons[0].x = second.x;
        beacons[0].y = second.y;
        beacons[1].x = first.x;
        beacons[1].y = first.y;
    }
    if (mistake == TEST_MISPLACED_BEACON) {
        beacons[1].x += 1.8;
        beacons[1].y -= 2.4;
    }
}

void test_make_mistake(rcal_run *run, test_mistake mistake) {
    size_t kept = 0, from_second = 0;
    for (size_t i = 0; i < run->range_count; i++) {
        rcal_range row = run->ranges[i];
        const bool silenced =
            mistake == TEST_THREE_RANGES && row.beacon == 1 && (i < 50 || ++from_second > 3);
        if (spoil_range(&row, i, (double)i / (double)run->range_count, mistake) && !silenced)
            run->ranges[kept++] = row;
    }
    run->range_count = kept;
    kept = 0;
    for (size_t i = 0; i < run->truth_count; i++)
        if (spoil_pose(&run->truth[i], i, (double)i / (double)run->truth_count, mistake))
            run->truth[kept++] = run->truth[i];
    run->truth_count = kept;
    for (size_t i = 0; i < run->step_count; i++)
        spoil_step(&run->steps[i], i, mistake);
    spoil_survey(run->beacons, mistake);
    for (size_t j = 0; mistake == TEST_SURVEY_IN_MILLIMETRES && j < run->beacon_count; j++) {
        run->beacons[j].x *= 1000;
        run->beacons[j].y *= 1000;
        run->beacons[j].z *= 1000;
    }
}

void test_thin_truth(rcal_run *run, size_t every) {
    run->truth_count = (run->truth_count + every - 1) / every;
    for (size_t i = 0; i < run->truth_count; i++)
        run->truth[i] = run->truth[i * every];
}
