/* Internal: filling a track. */
#pragma once

#include "filter/replay/replay.h"

RCAL_ALLOW_AUTO_POINTER(rcal_filter)

/* Gives a zeroed track so many rows. It must be freed even when this fails. */
bool rcal_track_allocate(rcal_replay_track *track, size_t rows, bool height);

void rcal_track_set_row(rcal_replay_track *track, size_t index, const rcal_estimate *row);

/* As rcal_filter_mapped, but from the track's own map if it was smoothed. */
bool rcal_track_mapped(const rcal_replay_track *track, rcal_filter *filter, size_t beacon,
                       rcal_mapped_beacon *mapped);
