/* The table with a row for each episode. It holds all that a summary needs, so shards merge exactly. */
#ifndef RCAL_CALIB_CLI_EPISODE_ROWS_H
#define RCAL_CALIB_CLI_EPISODE_ROWS_H

#include "filter/study/episodes/episodes.h"

#include <stdio.h>

/* Writes the episodes that are done. */
void cli_write_episode_rows(FILE *stream, const rcal_study *study);

/* Fills in the episodes of a planned study. Refuses the rows of another study, and an episode twice. */
rcal_status cli_read_episode_rows(const char *path, rcal_study *study, rcal_error *error);

#endif
