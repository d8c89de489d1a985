/* A calibration as a C header, for firmware with no file system. */
#pragma once

#include "data/calibration_file.h"

/* Whether the text can name the constant: a C identifier of at most 48 characters. */
bool rcal_calibration_header_accepts(const char *name);

/* Defines `static const rcal_calibration NAME`, in a form that C99 and C++20 both compile. */
void rcal_calibration_header_write(FILE *stream, const rcal_calibration_file *file, const char *name);
