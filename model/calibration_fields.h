/* The numbers of a calibration by name, for its validation, its file and its C header. They are the parameter
 * table's values and sds, and some that the export derives. The noise has a list of its own in model/noise.h.
 */
#pragma once

#include "model/calibration.h"
#include "model/noise.h"

/* rcal_calibration, rcal_beacon_calibration, and a tag's rcal_range_mean. */
typedef enum { RCAL_HOLDER_CALIBRATION, RCAL_HOLDER_BEACON, RCAL_HOLDER_TAG } rcal_holder;

typedef struct {
    char section[16]; /* the struct within rcal_calibration that holds it; empty for its own members */
    const char *key;  /* the member's name */
    size_t offset;    /* in the holder */
    double low, high;
    bool may_be_unknown;
} rcal_calibration_field;

enum { RCAL_MOST_FIELDS = 2 * RCAL_PARAMETER_COUNT + 25 };

/* Lists a holder's fields in the order of their declaration, and returns their count. */
size_t rcal_calibration_fields(rcal_holder holder, rcal_calibration_field fields[RCAL_MOST_FIELDS]);

/* The file's name for a field's section. */
static inline const char *rcal_field_section(const rcal_calibration_field *field) {
    return field->section[0] ? field->section : "fit";
}

/* Whether a calibration holds this parameter for noise of this family. */
static inline bool rcal_noise_is_stored(rcal_family_kind family, rcal_parameter_id parameter) {
    return rcal_parameter_at(parameter)->term || rcal_family_uses(family, parameter);
}

static inline double rcal_field_value(const void *holder, const rcal_calibration_field *field) {
    const void *member = (const char *)holder + field->offset;
    return *(const double *)member;
}
