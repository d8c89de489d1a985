/* A range model is a noise family and a set of optional terms, named like "student+lag+outliers". */
#ifndef RCAL_CALIB_FIT_MODEL_H
#define RCAL_CALIB_FIT_MODEL_H

#include "model/noise.h"
#include "model/numeric/status.h"

RCAL_BEGIN_C

enum {
    /* Those that need the robot's pose, and not its distance alone. */
    RCAL_GEOMETRY_TERMS = RCAL_TERM_LAG | RCAL_TERM_LEVER | RCAL_TERM_RISE | RCAL_TERM_HEIGHTS |
                          RCAL_TERM_SURVEY | RCAL_TERM_BEARING | RCAL_TERM_DRIFT | RCAL_TERM_CREEP,
    RCAL_CORRELATION_TERMS = RCAL_TERM_CORRELATED | RCAL_TERM_TIMED,
    /* Those that tie an error to the ones before it. */
    RCAL_MEMORY_TERMS = RCAL_CORRELATION_TERMS | RCAL_TERM_BLOCKED
};

typedef struct {
    rcal_family_kind family;
    unsigned terms;
} rcal_range_model;

enum { RCAL_RANGE_BASES = RCAL_FAMILY_COUNT + 1, RCAL_RANGE_NAME_SIZE = 128 };

/* "offset", "scale" and each further family, then the terms that a name may have, then null. */
const char *rcal_range_word(size_t index);

rcal_range_model rcal_range_base(size_t index);
rcal_status rcal_range_model_parse(const char *name, rcal_range_model *model, rcal_error *error);
void rcal_range_model_name(rcal_range_model model, char name[RCAL_RANGE_NAME_SIZE]);

static inline bool rcal_range_model_equal(rcal_range_model a, rcal_range_model b) {
    return a.family == b.family && a.terms == b.terms;
}

RCAL_END_C

#endif
