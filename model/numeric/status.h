/* How a call fails: a status, and a message in a buffer that the caller owns. */
#ifndef RCAL_MODEL_NUMERIC_STATUS_H
#define RCAL_MODEL_NUMERIC_STATUS_H

#include "model/numeric/api.h"

RCAL_BEGIN_C

typedef enum {
    RCAL_OK = 0,
    RCAL_BAD_INPUT,  /* the data or the options are wrong */
    RCAL_PAST_LIMIT, /* the input is past a stated limit */
    RCAL_NO_MEMORY,
    RCAL_IO_FAILURE,
    RCAL_NUMERIC_FAILURE
} rcal_status;

enum { RCAL_MESSAGE_SIZE = 768 };

typedef struct {
    char message[RCAL_MESSAGE_SIZE]; /* "FILE:LINE: cause", with no newline */
} rcal_error;

/* Writes the message, unless `error` is null. */
void rcal_error_set(rcal_error *error, const char *format, ...) RCAL_PRINTF(2);

/* `return RCAL_FAIL(error, RCAL_BAD_INPUT, "...")`. A macro, so that analysers see the status. */
#define RCAL_FAIL(error, status, ...) (rcal_error_set(error, __VA_ARGS__), (status))
#define RCAL_OUT_OF_MEMORY(error) RCAL_FAIL(error, RCAL_NO_MEMORY, "out of memory")

RCAL_END_C

#endif
