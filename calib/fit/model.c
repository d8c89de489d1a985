#include "calib/fit/model.h"

#include <stdio.h>
#include <string.h>

const char *const rcal_range_words[RCAL_RANGE_WORDS] = {
    "offset", "scale", "nlos", "student", "lag", "lever", "curve", "rise", "heights", "outliers", "growth"};

rcal_range_model rcal_range_base(size_t index) {
    static const rcal_range_model bases[RCAL_RANGE_BASES] = {{RCAL_FAMILY_NORMAL, 0},
                                                             {RCAL_FAMILY_NORMAL, RCAL_TERM_SCALE},
                                                             {RCAL_FAMILY_NLOS, RCAL_TERM_SCALE},
                                                             {RCAL_FAMILY_STUDENT, RCAL_TERM_SCALE}};
    return bases[index];
}

static unsigned term_of_word(size_t word) {
    return (unsigned)RCAL_TERM_LAG << (word - RCAL_RANGE_BASES);
}

rcal_status rcal_range_model_parse(const char *name, rcal_range_model *model, rcal_error *error) {
    for (const char *at = name;; at++) {
        const size_t length = strcspn(at, "+");
        size_t word = 0;
        while (word < RCAL_RANGE_WORDS &&
               (strlen(rcal_range_words[word]) != length || strncmp(rcal_range_words[word], at, length) != 0))
            word++;
        if (word == RCAL_RANGE_WORDS || (word < RCAL_RANGE_BASES) != (at == name))
            return RCAL_FAIL(error, RCAL_BAD_INPUT,
                             "'%s' is no model: a model is offset, scale, nlos or student, then any of +lag, "
                             "+lever, +curve, +rise, +heights, +outliers and +growth",
                             name);
        if (at == name)
            *model = rcal_range_base(word);
        else
            model->terms |= term_of_word(word);
        at += length;
        if (*at == '\0')
            return RCAL_OK;
    }
}

void rcal_range_model_name(rcal_range_model model, char name[RCAL_RANGE_NAME_SIZE]) {
    const rcal_range_model bare = {model.family, model.terms & RCAL_TERM_SCALE};
    size_t base = RCAL_RANGE_BASES - 1;
    while (base > 0 && !rcal_range_model_equal(rcal_range_base(base), bare))
        base--;
    int used = snprintf(name, RCAL_RANGE_NAME_SIZE, "%s", rcal_range_words[base]);
    for (size_t word = RCAL_RANGE_BASES; word < RCAL_RANGE_WORDS; word++)
        if (model.terms & term_of_word(word))
            used += snprintf(name + used, RCAL_RANGE_NAME_SIZE - (size_t)used, "+%s", rcal_range_words[word]);
}

static const struct {
    const char *name;
    unsigned term;
} slots[RCAL_SLOT_OFFSETS] = {
    [RCAL_SLOT_KAPPA] = {"kappa", RCAL_TERM_SCALE},
    [RCAL_SLOT_CURVE] = {"curve", RCAL_TERM_CURVE},
    [RCAL_SLOT_TIME_OFFSET] = {"time_offset", RCAL_TERM_LAG},
    [RCAL_SLOT_LEVER_X] = {"lever_x", RCAL_TERM_LEVER},
    [RCAL_SLOT_LEVER_Y] = {"lever_y", RCAL_TERM_LEVER},
    [RCAL_SLOT_TAG_RISE] = {"tag_rise", RCAL_TERM_RISE},
    [RCAL_SLOT_NOISE + RCAL_PI_OUTLIER] = {NULL, RCAL_TERM_OUTLIERS},
    [RCAL_SLOT_NOISE + RCAL_OUTLIER_SCALE] = {NULL, RCAL_TERM_OUTLIERS},
    [RCAL_SLOT_NOISE + RCAL_NOISE_GROWTH] = {NULL, RCAL_TERM_GROWTH},
};

const char *rcal_slot_name(size_t slot) {
    return slot < RCAL_SLOT_NOISE ? slots[slot].name : rcal_parameter_at(slot - RCAL_SLOT_NOISE)->name;
}

bool rcal_range_model_uses(rcal_range_model model, size_t slot) {
    if (slots[slot].term)
        return model.terms & slots[slot].term;
    return rcal_family_uses(model.family, slot - RCAL_SLOT_NOISE);
}

rcal_range_mean rcal_point_mean(const double *point, double tag_height) {
    return (rcal_range_mean){.kappa = point[RCAL_SLOT_KAPPA],
                             .curve = point[RCAL_SLOT_CURVE],
                             .time_offset = point[RCAL_SLOT_TIME_OFFSET],
                             .lever_x = point[RCAL_SLOT_LEVER_X],
                             .lever_y = point[RCAL_SLOT_LEVER_Y],
                             .tag_height = tag_height + point[RCAL_SLOT_TAG_RISE]};
}
