/* A study of ping policies as text and as JSON. The summary is null for a shard, which has none. */
#ifndef RCAL_CALIB_CLI_EPISODE_OUTPUT_H
#define RCAL_CALIB_CLI_EPISODE_OUTPUT_H

#include "calib/cli/command.h"
#include "filter/study/episodes/episodes.h"

void cli_print_study(const rcal_study *study, const rcal_study_summary *summary);
json_t *cli_study_json(const rcal_study *study, const rcal_study_summary *summary, const rcal_notes *notes);

#endif
