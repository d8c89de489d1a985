/* Mistakes that people make in logs, each applied to a sound run with four beacons or more. */
#pragma once

#include "model/run.h"

typedef enum {
    TEST_CODE_FOR_A_BEACON, /* the second beacon always reads -4500 */
    TEST_STUCK_BEACON,      /* the second beacon always reads 7.7 */
    TEST_CODE_NOW_AND_THEN, /* every eleventh range reads 65.535 */
    TEST_WILD_RANGE,        /* one reads 1e6 */
    TEST_RANDOM_BEACON,     /* the second beacon reads nonsense */
    TEST_SWAPPED_IDS,       /* of the first two beacons */
    TEST_MISPLACED_BEACON,  /* the second, by 3 m */
    TEST_TURNED_FRAME,      /* the truth's, by a right angle */
    TEST_UNIX_RANGES,       /* 1.7e9 s ahead of the other files */
    TEST_LATE_RANGES,       /* by 18 s, as GPS time is ahead of UTC */
    TEST_SHORT_TRUTH,       /* the first 8% */
    TEST_GAP_IN_TRUTH,      /* from 30% to 60% */
    TEST_LEAPING_TRUTH,     /* every hundredth pose */
    TEST_MILLIMETRES,
    TEST_FEET,
    TEST_SURVEY_IN_MILLIMETRES,
    TEST_TRUTH_IN_CENTIMETRES,
    TEST_SHIFT_HALFWAY,     /* of 0.6 m */
    TEST_ONE_BEACON_SHIFTS, /* the second, by 0.8 m */
    TEST_SINGLE_BEACON,
    TEST_THREE_RANGES, /* from the second beacon */
    TEST_DEGREES,
    TEST_WRONG_WAY,
    TEST_STEPS_IN_CENTIMETRES,
    TEST_LATE_STEPS,  /* by 5 s */
    TEST_WILD_STEP,   /* one of 1e256 m */
    TEST_WRAPPED_STEP /* one turns a whole circle more */
} test_mistake;

void test_make_mistake(rcal_run *run, test_mistake mistake);

/* Keeps every so many true poses. */
void test_thin_truth(rcal_run *run, size_t every);
