/* Splitting numbered jobs between processes: `--shard i/n`, and `--merge FILE` to join their tables.
 * Each job must draw its random numbers from its own number, so that the split changes no result. */
#pragma once

#include "calib/cli/command.h"

/* --shard i/n, and --merge FILE, which may be repeated (read it with cli_nth_text). */
extern const cli_option cli_shard_options[];

/* Holds each job j, counted from 0, for which j % count == index. */
typedef struct {
    size_t index, count;
} cli_shard;

/* The user counts shards from 1. Without --shard there is one shard. */
cli_shard cli_read_shard(const cli_call *call);
