#include "model/numeric/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

rcal_text rcal_format(const char *format, ...) {
    rcal_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

void rcal_append(char *text, const char *separator, const char *format, ...) {
    const size_t before = strlen(text);
    snprintf(text + before, RCAL_MESSAGE_SIZE - before, "%s", before ? separator : "");
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, RCAL_MESSAGE_SIZE - used, format, arguments);
    va_end(arguments);
}
