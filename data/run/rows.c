#include "data/run/rows.h"

#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void *item_at(const rcal_rows *rows, size_t index) {
    return (char *)rows->items + index * rows->size;
}

static double time_at(const rcal_rows *rows, size_t index) {
    return *(const double *)item_at(rows, index);
}

rcal_status rcal_rows_add(rcal_rows *rows, const void *item, int line, rcal_error *error) {
    if (rows->count == RCAL_MAX_LINES)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "more rows than the limit of %d; split the log",
                         RCAL_MAX_LINES);
    if (rows->count == rows->capacity) {
        const size_t capacity = rows->capacity + rows->capacity / 2 + 4096;
        RCAL_TRY(rcal_resize(&rows->items, capacity, rows->size, error));
        RCAL_TRY(rcal_resize(&rows->lines, capacity, sizeof *rows->lines, error));
        rows->capacity = capacity;
    }
    memcpy(item_at(rows, rows->count), item, rows->size);
    rows->lines[rows->count++] = line;
    return RCAL_OK;
}

rcal_tally rcal_rows_filter(rcal_rows *rows, bool (*keep)(void *item, void *last_kept, void *context),
                            void *context) {
    rcal_tally dropped = {0};
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (!keep(item_at(rows, i), kept ? item_at(rows, kept - 1) : NULL, context)) {
            rcal_tally_add(&dropped, rows->lines[i]);
            continue;
        }
        if (kept < i)
            memcpy(item_at(rows, kept), item_at(rows, i), rows->size);
        rows->lines[kept++] = rows->lines[i];
    }
    rows->count = kept;
    return dropped;
}

static rcal_tally find_steps_back(const rcal_rows *rows) {
    rcal_tally steps_back = {0};
    for (size_t i = 1; i < rows->count; i++)
        if (time_at(rows, i) < time_at(rows, i - 1))
            rcal_tally_add(&steps_back, rows->lines[i]);
    return steps_back;
}

typedef struct {
    double time;
    int index, line;
} sort_key;

static int compare_keys(const void *first, const void *second) {
    const sort_key *a = first;
    const sort_key *b = second;
    return a->time == b->time ? a->index - b->index : (a->time > b->time) - (a->time < b->time);
}

rcal_status rcal_rows_sort(rcal_rows *rows, rcal_error *error) {
    if (rows->count < 2 || find_steps_back(rows).count == 0)
        return RCAL_OK;
    RCAL_SCRATCH(sort_key, keys, rows->count, error);
    char *sorted = malloc(rows->count * rows->size);
    if (!sorted)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < rows->count; i++)
        keys[i] = (sort_key){time_at(rows, i), (int)i, rows->lines[i]};
    qsort(keys, rows->count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < rows->count; i++) {
        memcpy(sorted + i * rows->size, item_at(rows, (size_t)keys[i].index), rows->size);
        rows->lines[i] = keys[i].line;
    }
    free(rows->items);
    rows->items = sorted;
    rows->capacity = rows->count;
    return RCAL_OK;
}

/* What the rows with a time other than 0 say about those with it. */
typedef struct {
    size_t stamped;
    bool far_from_zero; /* the log's clock never comes near 0 */
    bool in_order;      /* so a 0 after a later time is out of place */
} clock_shape;

static clock_shape describe_clock(const rcal_rows *rows) {
    size_t stamped = 0;
    size_t steps_back = 0;
    double low = INFINITY;
    double high = -INFINITY;
    double previous = -INFINITY;
    for (size_t i = 0; i < rows->count; i++) {
        const double time = time_at(rows, i);
        if (time == 0)
            continue;
        stamped++;
        steps_back += time < previous;
        previous = time;
        low = time < low ? time : low;
        high = time > high ? time : high;
    }
    const double period = stamped > 1 ? (high - low) / (double)(stamped - 1) : INFINITY;
    return (clock_shape){stamped, low > fmax(1, 50 * period), steps_back == 0};
}

static bool is_stamped(void *item, void *last_kept, void *context) {
    const clock_shape *clock = context;
    const bool out_of_place = clock->in_order && last_kept && *(const double *)last_kept > 0;
    return *(const double *)item != 0 || !(clock->far_from_zero || out_of_place);
}

bool rcal_row_is_later(void *item, void *last_kept, void *context) {
    (void)context;
    return !last_kept || *(const double *)item > *(const double *)last_kept;
}

double rcal_rows_period(const rcal_rows *rows) {
    double intervals[256];
    size_t count = 0;
    const size_t stride = rows->count / RCAL_COUNT(intervals);
    for (size_t i = 1; i < rows->count && count < RCAL_COUNT(intervals); i++)
        if (time_at(rows, i) > time_at(rows, i - 1)) {
            intervals[count++] = time_at(rows, i) - time_at(rows, i - 1);
            i += stride;
        }
    return count > 0 ? rcal_median(intervals, count) : 0;
}

/* A clock that counts from boot, or a simulator's, does not show its unit by its size, but does by its pace.
 * No robot's log has a quarter of an hour between rows, and few have more than some seconds. */
static rcal_status check_time_unit(const rcal_rows *rows, const rcal_records *records) {
    const rcal_source *source = &records->source;
    char column[RCAL_ITEM_SIZE];
    rcal_column_label(records->table, records->bindings[0].column, column);
    const double period = rcal_rows_period(rows);
    const rcal_text advice =
        rcal_format("%s: the times have no unit, and would put the rows %g s apart; give one in the mapping: "
                    "time=%s:ns, us, ms or s",
                    source->path, period, column);
    if (period >= 1000)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s", advice.text);
    if (period >= 5 && period == floor(period))
        rcal_notes_add(source->notes, RCAL_NOTE_WARNING, "%s", advice.text);
    return RCAL_OK;
}

rcal_status rcal_rows_finish(rcal_rows *rows, const rcal_records *records) {
    const rcal_source *source = &records->source;
    RCAL_TRY(rcal_records_report(records));
    clock_shape clock = describe_clock(rows);
    if (clock.stamped == 0 && rows->count > 1)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT,
                         "%s:%d: every row is stamped 0, so the log has no clock", source->path,
                         rows->lines[0]);
    if (clock.stamped < rows->count) {
        const rcal_tally unstamped = rcal_rows_filter(rows, is_stamped, &clock);
        rcal_tally_warn(&unstamped, source, "skipped # stamped 0");
    }
    const rcal_tally steps_back = find_steps_back(rows);
    rcal_tally_note(&steps_back, source, RCAL_NOTE_FINDING, "sorted by time, with # out of order");
    RCAL_TRY(rcal_rows_sort(rows, source->error));
    return source->is_run || records->clock.has_unit ? RCAL_OK : check_time_unit(rows, records);
}

void rcal_rows_free(rcal_rows *rows) {
    size_t count = 0;
    free(rcal_rows_release(rows, &count));
}

void *rcal_rows_release(rcal_rows *rows, size_t *count) {
    void *items = rows->items;
    *count = rows->count;
    free(rows->lines);
    *rows = (rcal_rows){.size = rows->size};
    return items;
}
