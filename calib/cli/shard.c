#include "calib/cli/shard.h"

#include <stdlib.h>

const cli_option cli_shard_options[] = {
    {"shard", CLI_TEXT, "I/N", "do only part I (from 1) of N, and write its rows with -o"},
    {"merge", CLI_INPUT, "FILE", "summarise the rows that shards wrote; repeat for each file"},
    {0}};

cli_shard cli_read_shard(const cli_call *call) {
    const char *text = cli_text(call, "shard", "1/1");
    char *end;
    const long part = strtol(text, &end, 10);
    const long parts = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || part < 1 || part > parts)
        cli_bad_usage("--shard takes I/N with I from 1 to N, such as 2/8, not '%s'", text);
    if (cli_given(call, "shard") && cli_given(call, "merge"))
        cli_bad_usage("--shard and --merge are separate steps");
    if (cli_given(call, "shard") && !cli_given(call, "output"))
        cli_bad_usage("--shard needs -o FILE, for the rows to merge later");
    return (cli_shard){.index = (size_t)part - 1, .count = (size_t)parts};
}
