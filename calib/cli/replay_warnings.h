/* What looks wrong in a replay, without any truth. */
#pragma once

#include "filter/replay/replay.h"
#include "model/numeric/status.h"

/* How well the track explains each beacon's ranges. free() releases it. */
typedef struct cli_range_tally cli_range_tally;

cli_range_tally *cli_range_tally_create(const rcal_calibration *calibration, const rcal_run *run);

/* For each row of a replay that has one after each range. */
void cli_range_tally_add(cli_range_tally *tally, rcal_filter *filter, const rcal_estimate *row);

/* `given` are the options that the filter was created with. */
void cli_note_replay(const cli_range_tally *tally, rcal_filter *filter, const rcal_filter_options *given,
                     const rcal_replay_track *track, rcal_notes *notes);
