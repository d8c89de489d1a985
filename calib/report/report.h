/* What each command's report says and draws. A report is a page for plots/page.h to draw; the caller frees
 * it. Nothing here fails: running out of memory is reported when the page is drawn. */
#pragma once

#include "calib/check/check.h"
#include "calib/details.h"
#include "calib/sbc/sbc.h"
#include "calib/verdict/verdict.h"
#include "diag/diagnosis.h"
#include "diag/loo.h"
#include "filter/replay/replay.h"
#include "filter/replay/score.h"
#include "filter/study/episodes/episodes.h"
#include "model/numeric/draws_source.h"
#include "model/numeric/status.h"
#include "plots/page.h"

/* `holdout` may be null. */
rcal_page *rcal_report_calibration(const rcal_calibrate_result *result, const rcal_verdict *verdict,
                                   const rcal_check *holdout);

rcal_page *rcal_report_check(const rcal_calibration *calibration, const rcal_check *check);

/* Creates draws of only the columns that rcal_report_draws shows, and points their summaries at them. */
rcal_status rcal_report_take_shown(const rcal_draws_source *source, rcal_diagnosis *diagnosis,
                                   rcal_draws *shown, rcal_error *error);

/* `source` is the path of the draws, for the title. `loo` may be null. */
rcal_page *rcal_report_draws(const char *source, const rcal_draws *draws, const rcal_diagnosis *diagnosis,
                             const rcal_loo *loo);

/* A bounded record of a filter's belief during a replay. Null when out of memory; free() releases it. */
typedef struct rcal_belief_log rcal_belief_log;

rcal_belief_log *rcal_belief_log_create(const rcal_run *run, const rcal_replay_options *options);

/* For rcal_replay_options.observe. The log may be null. */
void rcal_belief_log_observe(void *beliefs, rcal_filter *filter, const rcal_estimate *row);

typedef struct {
    const rcal_run *run; /* with the surveyed positions of any beacons hidden from the filter */
    rcal_filter *filter; /* as the replay left it */
    const rcal_replay_track *track;
    const rcal_score *score;        /* null when the track cannot be compared with a truth */
    const rcal_belief_log *beliefs; /* may be null */
    const rcal_notes *notes;        /* may be null */
    const char *policy;
    bool smoothed;
} rcal_replay_evidence;

rcal_page *rcal_report_replay(const rcal_replay_evidence *replay);

/* `example` and `notes` may be null. */
rcal_page *rcal_report_episodes(const rcal_study *study, const rcal_study_summary *summary,
                                const rcal_example_decision *example, const rcal_notes *notes);

rcal_page *rcal_report_sbc(const rcal_sbc *study, const rcal_sbc_verdict *verdict);
