/* The numbers of a calibration by name: the one list behind the file's reader, its writer and the C header.
 */
#ifndef RCAL_DATA_CALIBRATION_FIELDS_PRIVATE_H
#define RCAL_DATA_CALIBRATION_FIELDS_PRIVATE_H

#include "model/calibration.h"

/* The key is also the member's name in C. */
typedef struct {
    const char *key;
    size_t offset; /* of a double in the section's struct */
    bool may_be_unknown;
} rcal_calibration_field;

/* A struct of doubles inside rcal_calibration, which is an object in the file. Its fields end with a
 * zeroed one. */
typedef struct {
    const char *key;    /* in the file */
    const char *member; /* in C; null when the fields are rcal_calibration's own */
    size_t offset;
    const rcal_calibration_field *fields;
} rcal_calibration_section;

/* In the order of the members, and ending with a zeroed section. The noise and the list of beacons are not
 * among them. */
extern const rcal_calibration_section rcal_calibration_sections[];
extern const rcal_calibration_field rcal_beacon_fields[];

static inline double rcal_field_value(const void *section, const rcal_calibration_field *field) {
    const void *member = (const char *)section + field->offset;
    return *(const double *)member;
}

/* Whether the file holds this parameter for noise of this family. */
bool rcal_noise_is_stored(rcal_family_kind family, rcal_noise_parameter parameter);

#endif
