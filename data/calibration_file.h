/* calibration.json. Reading it is a small library of its own, which needs jansson and libm alone. */
#ifndef RCAL_DATA_CALIBRATION_FILE_H
#define RCAL_DATA_CALIBRATION_FILE_H

#include "model/calibration.h"
#include "model/numeric/draws.h"

#include <jansson.h>
#include <stdio.h>

RCAL_BEGIN_C

enum { RCAL_CALIBRATION_FORMAT = 2, RCAL_MODEL_NAME_SIZE = 128 };
enum { RCAL_MAX_CALIBRATION_BYTES = 32 << 20, RCAL_MAX_CALIBRATION_VALUES = 1000000 };

/* Owns `calibration.beacons` and `calibration.tags` (from malloc), the draws and the record. */
typedef struct {
    rcal_calibration calibration;
    char model[RCAL_MODEL_NAME_SIZE];
    rcal_draws draws; /* thinned, as one chain; may be empty */
    json_t *record;   /* an object: summaries, diagnostics, notes and provenance; null is written as {} */
} rcal_calibration_file;

/* Each validates the calibration, and zeroes `file` on failure. `name` stands for the text in messages. */
rcal_status rcal_calibration_file_read(const char *path, rcal_calibration_file *file, rcal_error *error);
rcal_status rcal_calibration_file_parse(const char *name, const char *text, size_t length,
                                        rcal_calibration_file *file, rcal_error *error);

/* Refuses a calibration that could not be read back. The stream may come from data/output.h. */
rcal_status rcal_calibration_file_write(FILE *stream, const rcal_calibration_file *file, rcal_error *error);

void rcal_calibration_file_free(rcal_calibration_file *file);

RCAL_END_C

#endif
