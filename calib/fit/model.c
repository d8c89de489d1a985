#include "calib/models.h"

#include <stdio.h>
#include <string.h>

static unsigned term_of_word(size_t word) {
    return word < RCAL_RANGE_BASES ? 0 : (unsigned)RCAL_TERM_LAG << (word - RCAL_RANGE_BASES);
}

const char *rcal_range_word(size_t index) {
    if (index < RCAL_RANGE_BASES)
        return index == 0 ? "offset" : index == 1 ? "scale" : rcal_family_name(index - 1);
    return term_of_word(index) < RCAL_TERM_CORRELATED ? rcal_term_name(term_of_word(index)) : NULL;
}

rcal_range_model rcal_range_base(size_t index) {
    return index == 0 ? (rcal_range_model){RCAL_FAMILY_NORMAL, 0}
                      : (rcal_range_model){index - 1, RCAL_TERM_SCALE};
}

static rcal_status refuse(const char *name, rcal_error *error) {
    char words[2 * RCAL_RANGE_NAME_SIZE];
    int used = 0;
    for (size_t word = 0; rcal_range_word(word); word++)
        used += snprintf(words + used, sizeof words - (size_t)used, "%s%s",
                         word == RCAL_RANGE_BASES  ? ", then any of +"
                         : word > RCAL_RANGE_BASES ? ", +"
                         : word                    ? ", "
                                                   : "",
                         rcal_range_word(word));
    return RCAL_FAIL(error, RCAL_BAD_INPUT,
                     "'%s' is no model: a model is one of %s; +blocked is for nlos alone", name, words);
}

rcal_status rcal_range_model_parse(const char *name, rcal_range_model *model, rcal_error *error) {
    for (const char *at = name;; at++) {
        const size_t length = strcspn(at, "+");
        size_t word = 0;
        while (rcal_range_word(word) &&
               (strlen(rcal_range_word(word)) != length || strncmp(rcal_range_word(word), at, length) != 0))
            word++;
        if (!rcal_range_word(word) || (word < RCAL_RANGE_BASES) != (at == name))
            return refuse(name, error);
        if (at == name)
            *model = rcal_range_base(word);
        else
            model->terms |= term_of_word(word);
        at += length;
        if (*at == '\0')
            return model->terms & RCAL_TERM_BLOCKED && model->family != RCAL_FAMILY_NLOS ? refuse(name, error)
                                                                                         : RCAL_OK;
    }
}

void rcal_range_model_name(rcal_range_model model, char name[RCAL_RANGE_NAME_SIZE]) {
    const bool offset = model.family == RCAL_FAMILY_NORMAL && !(model.terms & RCAL_TERM_SCALE);
    int used = snprintf(name, RCAL_RANGE_NAME_SIZE, "%s", rcal_range_word(offset ? 0 : model.family + 1));
    for (size_t word = RCAL_RANGE_BASES; rcal_range_word(word); word++)
        if (model.terms & term_of_word(word))
            used += snprintf(name + used, RCAL_RANGE_NAME_SIZE - (size_t)used, "+%s", rcal_range_word(word));
}
