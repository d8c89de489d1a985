/* Internal: filling a track. */
#ifndef RCAL_FILTER_REPLAY_TRACK_H
#define RCAL_FILTER_REPLAY_TRACK_H

#include "filter/replay/replay.h"

/* Gives a zeroed track so many rows. It must be freed even when this fails. */
bool rcal_track_allocate(rcal_replay_track *track, size_t rows, bool height);

void rcal_track_set_row(rcal_replay_track *track, size_t index, const rcal_estimate *row);

#endif
