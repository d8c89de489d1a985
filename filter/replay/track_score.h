/* Scores the track of a replay. */
#ifndef RCAL_FILTER_REPLAY_TRACK_SCORE_H
#define RCAL_FILTER_REPLAY_TRACK_SCORE_H

#include "filter/replay/replay.h"
#include "filter/replay/score.h"

RCAL_BEGIN_C

/* As rcal_score_track. */
rcal_status rcal_replay_score(const rcal_replay_track *track, const rcal_run *run,
                              const rcal_score_options *options, rcal_score *score, rcal_error *error);

RCAL_END_C

#endif
