#include "calib/cli/frame.h"

#include <ctype.h>
#include <string.h>

enum { LETTERS_COMPARED = 40 };

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours (optimal string alignment). */
static size_t count_edits(const char *a, const char *b) {
    const size_t rows = strnlen(a, LETTERS_COMPARED), columns = strnlen(b, LETTERS_COMPARED);
    size_t edits[LETTERS_COMPARED + 1][LETTERS_COMPARED + 1] = {{0}};
    for (size_t j = 0; j <= columns; j++)
        edits[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        edits[i][0] = i;
        for (size_t j = 1; j <= columns; j++) {
            const size_t changed = edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            edits[i][j] = smaller(changed, smaller(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                edits[i][j] = smaller(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[rows][columns];
}

cli_suggestion cli_suggestion_for(const char *word) {
    return (cli_suggestion){.word = word, .edits_to_beat = strnlen(word, LETTERS_COMPARED) / 3 + 2};
}

void cli_suggestion_offer(cli_suggestion *suggestion, const char *name) {
    const size_t length = strlen(suggestion->word);
    size_t edits = count_edits(suggestion->word, name);
    if (length > 1 && strncasecmp(suggestion->word, name, length) == 0)
        edits = smaller(edits, 1);
    if (edits < suggestion->edits_to_beat && edits < length) {
        suggestion->nearest = name;
        suggestion->edits_to_beat = edits;
    }
}

int cli_choose(const char *what, const char *word, const char *const *choices, size_t count) {
    cli_suggestion suggestion = cli_suggestion_for(word);
    char list[RCAL_MESSAGE_SIZE] = "";
    for (size_t i = 0; i < count; i++) {
        if (strcmp(word, choices[i]) == 0)
            return (int)i;
        cli_suggestion_offer(&suggestion, choices[i]);
        rcal_append(list, ", ", "%s", choices[i]);
    }
    if (suggestion.nearest)
        cli_bad_usage("unknown %s '%s'; did you mean '%s'? The choices are %s", what, word,
                      suggestion.nearest, list);
    cli_bad_usage("unknown %s '%s'; the choices are %s", what, word, list);
}
