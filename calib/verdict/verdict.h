/* Did calibration help? Ranges and positions, raw against calibrated, on data that were not fitted. */
#pragma once

#include "filter/replay/score.h"

#include <jansson.h>

typedef enum { RCAL_RAW, RCAL_CALIBRATED, RCAL_SIDES } rcal_side;

typedef enum {
    RCAL_BENEFIT_UNKNOWN, /* nothing could be held out */
    RCAL_BENEFIT_WORSE,
    RCAL_BENEFIT_NONE, /* within 10%, or within what the stretches of the log scatter by */
    RCAL_BENEFIT_BETTER
} rcal_benefit;

/* With no truth, a range's error is from what the filter predicted just before it. */
typedef struct {
    double range_median, range_rmse; /* m; NaN when not measured */
    rcal_replay_track track;         /* empty for tape measures, and when the filter cannot take the run */
    rcal_score score;                /* `all.count` is 0 with no track or no truth */
} rcal_trial_side;

/* Owns its tracks, and borrows the run. */
typedef struct {
    rcal_run run; /* what was tried: a view of another's arrays */
    bool has_truth;
    size_t range_count;
    rcal_trial_side side[RCAL_SIDES];
    double track_shift; /* m; root mean square between the two tracks */
    rcal_benefit ranges, positions;
    /* What was held out, such as "the last 100 s of the run", or why nothing was. */
    char held_out[RCAL_MESSAGE_SIZE];
} rcal_verdict;

/* Tries a calibration on a run, or on its start if it is long. Raw is the same filter, told the survey, the
 * stated tag height, how the robot moves and the size of the raw errors, and nothing more. Where there is a
 * truth, both start from it, so that the luck of a search does not decide. */
rcal_status rcal_verdict_try(const rcal_calibration *calibration, double tag_height, const rcal_run *run,
                             bool trust_truth, rcal_verdict *verdict, rcal_error *error);
void rcal_verdict_free(rcal_verdict *verdict);

/* That of the positions where they could be scored, else that of the ranges. */
rcal_benefit rcal_verdict_benefit(const rcal_verdict *verdict);

/* A sentence or two, and the table that they quote. The run must still exist. */
typedef struct {
    char headline[RCAL_MESSAGE_SIZE], method[RCAL_MESSAGE_SIZE];
    size_t row_count;
    struct {
        char name[64], cell[RCAL_SIDES][24];
    } rows[4];
} rcal_verdict_text;

rcal_verdict_text rcal_verdict_in_words(const rcal_verdict *verdict);
json_t *rcal_verdict_json(const rcal_verdict *verdict);
