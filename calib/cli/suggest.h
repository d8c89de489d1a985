/* The name that a mistyped word was most likely meant to be. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *word;
    const char *nearest; /* null while no name offered is near enough */
    size_t edits_to_beat;
} cli_suggestion;

cli_suggestion cli_suggestion_for(const char *word);
void cli_suggestion_offer(cli_suggestion *suggestion, const char *name);
