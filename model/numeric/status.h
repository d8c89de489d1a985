/* What every header needs: the release number, C linkage for C++ callers, and how a call reports back. A
 * failure is a status, and a message in a buffer that the caller owns. */
#ifndef RCAL_MODEL_NUMERIC_STATUS_H
#define RCAL_MODEL_NUMERIC_STATUS_H

#include <stddef.h>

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
#define RCAL_DEGREES (180 / RCAL_PI) /* in a radian */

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

/* Returns from the calling function if the call fails. */
#define RCAL_TRY(call)                         \
    do {                                       \
        const rcal_status rcal_tried = (call); \
        if (rcal_tried != RCAL_OK)             \
            return rcal_tried;                 \
    } while (0)

/* `RCAL_AUTO(rcal_run) run = {0};` is given to rcal_run_free when it goes out of scope. So every
 * such function zeroes its struct, and every call that fails leaves its result fit to be freed. */
#define RCAL_AUTO(type) __attribute__((cleanup(type##_free))) type

/* The same for a pointer, to a type whose header allows it. */
#define RCAL_AUTO_POINTER(type) __attribute__((cleanup(type##_free_at))) __typeof__(type) *
#define RCAL_ALLOW_AUTO_POINTER(type)                               \
    static inline void type##_free_at(__typeof__(type) **pointer) { \
        type##_free(*pointer);                                      \
    }

/* Sentences for the user that are not failures. Libraries collect them; the caller shows them. */
typedef enum {
    RCAL_NOTE_FINDING, /* something the data show */
    RCAL_NOTE_UNSEEN,  /* something the data could not show */
    RCAL_NOTE_WARNING  /* something that looks wrong, or was left out */
} rcal_note_kind;

typedef struct {
    rcal_note_kind kind;
    char text[RCAL_MESSAGE_SIZE];
} rcal_note;

/* Starts zeroed. */
typedef struct {
    rcal_note *items;
    size_t count;
    size_t lost; /* notes there was no memory for */
} rcal_notes;

/* Appends a note, unless `notes` is null or already holds the same text. */
void rcal_notes_add(rcal_notes *notes, rcal_note_kind kind, const char *format, ...) RCAL_PRINTF(3);
void rcal_notes_append(rcal_notes *notes, const rcal_notes *more); /* either may be null */
void rcal_notes_free(rcal_notes *notes);

RCAL_END_C

#endif
