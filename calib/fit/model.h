/* A range model is a noise family and a set of optional terms, named like "student+lag+outliers". */
#ifndef RCAL_CALIB_FIT_MODEL_H
#define RCAL_CALIB_FIT_MODEL_H

#include "model/noise.h"
#include "model/numeric/status.h"
#include "model/sensor/range_mean.h"

#include <string.h>

RCAL_BEGIN_C

enum { RCAL_GEOMETRY_TERMS = RCAL_TERM_LAG | RCAL_TERM_LEVER | RCAL_TERM_RISE | RCAL_TERM_HEIGHTS };

typedef struct {
    rcal_family_kind family;
    unsigned terms;
} rcal_range_model;

enum { RCAL_RANGE_BASES = 4, RCAL_RANGE_WORDS = 11, RCAL_RANGE_NAME_SIZE = 96 };

/* "offset", "scale", "nlos" and "student", then the name of each term from RCAL_TERM_LAG on. */
extern const char *const rcal_range_words[RCAL_RANGE_WORDS];

rcal_range_model rcal_range_base(size_t index);
rcal_status rcal_range_model_parse(const char *name, rcal_range_model *model, rcal_error *error);
void rcal_range_model_name(rcal_range_model model, char name[RCAL_RANGE_NAME_SIZE]);

static inline bool rcal_range_model_equal(rcal_range_model a, rcal_range_model b) {
    return a.family == b.family && a.terms == b.terms;
}

/* A point is an array with a slot for every parameter of every model, and 0 in those not in use.
 * From RCAL_SLOT_OFFSETS on come an offset for each group of observations, then a height for each beacon. */
typedef enum {
    RCAL_SLOT_KAPPA,
    RCAL_SLOT_CURVE,
    RCAL_SLOT_TIME_OFFSET,
    RCAL_SLOT_LEVER_X,
    RCAL_SLOT_LEVER_Y,
    RCAL_SLOT_TAG_RISE,
    RCAL_SLOT_NOISE, /* plus an rcal_parameter_id */
    RCAL_SLOT_OFFSETS = RCAL_SLOT_NOISE + RCAL_NOISE_PARAMETERS
} rcal_slot;

/* Each takes a slot below RCAL_SLOT_OFFSETS. */
const char *rcal_slot_name(size_t slot);
bool rcal_range_model_uses(rcal_range_model model, size_t slot);

static inline rcal_noise rcal_point_noise(rcal_range_model model, const double *point) {
    rcal_noise noise = {model.family, {0}};
    memcpy(noise.value, point + RCAL_SLOT_NOISE, sizeof noise.value);
    return noise;
}

/* `tag_height` is the stated one, to which the point's rise is added. */
rcal_range_mean rcal_point_mean(const double *point, double tag_height);

RCAL_END_C

#endif
