/* What the replay command writes: the track, the map, and a summary as text or JSON. */
#pragma once

#include "calib/cli/command.h"
#include "calib/report/report.h"

/* Writes whichever of --output, --tum, --map and --gif were given, all or none. */
void cli_write_replay(cli_call *call, const rcal_replay_evidence *replay);

void cli_print_replay(const rcal_replay_evidence *replay);
json_t *cli_replay_json(const rcal_replay_evidence *replay);
