/* What every public header needs: C linkage for C++ callers, and the release number. */
#ifndef RCAL_MODEL_NUMERIC_API_H
#define RCAL_MODEL_NUMERIC_API_H

#define RCAL_VERSION "0.2.0"

#ifdef __cplusplus
#define RCAL_BEGIN_C extern "C" {
#define RCAL_END_C }
#else
#define RCAL_BEGIN_C
#define RCAL_END_C
#endif

#define RCAL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define RCAL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RCAL_PI 3.14159265358979323846

#endif
