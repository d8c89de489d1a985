#include "model/numeric/status.h"

#include <stdarg.h>
#include <stdio.h>

void rcal_error_set(rcal_error *error, const char *format, ...) {
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    /* A message may quote a damaged file, whose control bytes would break the line or steer the terminal. */
    for (char *c = error->message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
}
