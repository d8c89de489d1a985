#include "calib/cli/shard.h"

#include <stdlib.h>

const cli_option cli_shard_options[] = {
    {"shard", CLI_TEXT, "I/N", "do only part I (from 1) of N, and write its rows with -o", 0, 0},
    {"merge", CLI_INPUT, "FILE", "summarise the rows that shards wrote; repeat for each file", 0, 0},
    {0}};

bool cli_read_shard(const cli_arguments *arguments, cli_shard *shard) {
    *shard = (cli_shard){.index = 0, .count = 1};
    const char *text = cli_text(arguments, "shard", NULL);
    if (!text)
        return true;
    char *end;
    const long part = strtol(text, &end, 10);
    const long parts = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || part < 1 || part > parts)
        cli_bad_usage("--shard takes I/N with I from 1 to N, such as 2/8, not '%s'", text);
    else if (cli_given(arguments, "merge"))
        cli_bad_usage("--shard and --merge are separate steps");
    else if (!cli_given(arguments, "output"))
        cli_bad_usage("--shard needs -o FILE, for the rows to merge later");
    else {
        *shard = (cli_shard){.index = (size_t)part - 1, .count = (size_t)parts};
        return true;
    }
    return false;
}
