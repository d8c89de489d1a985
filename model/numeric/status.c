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
}
