/* A study of ping policies as text, as JSON, and as a table with a row for each episode. The table holds all
 * that a summary needs, so shards merge exactly. The summary is null for a shard, which has none. */
#pragma once

#include "calib/cli/command.h"
#include "filter/study/episodes/episodes.h"

void cli_print_study(const rcal_study *study, const rcal_study_summary *summary);
json_t *cli_study_json(const rcal_study *study, const rcal_study_summary *summary, const rcal_notes *notes);

/* Writes the episodes that are done. */
void cli_write_episode_rows(FILE *stream, const rcal_study *study);

/* Fills in the episodes of a planned study. Refuses the rows of another study, and an episode twice. */
rcal_status cli_read_episode_rows(const char *path, rcal_study *study, rcal_error *error);
