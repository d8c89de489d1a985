#include "data/run/bodies.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first unused columns are watched: ids come before the arrays that make a table wider than that. */
enum { MAX_BODIES = 64, MAX_WATCHED = 128 };

typedef struct {
    char id[RCAL_ID_SIZE];
    double x, y, first_time, time;
} body;

typedef struct rcal_watched_column {
    size_t column, count, latest, changes;
    /* m; summed over the rows that return to an earlier value: from the row before, and from that value's
     * last */
    double jumps, moves;
    body bodies[MAX_BODIES];
} watched_column;

/* False when the column has too many values to be ids. */
static bool watch(watched_column *w, const char *id, double time, double x, double y) {
    size_t k = w->latest;
    if (w->count == 0 || strncmp(w->bodies[k].id, id, RCAL_ID_SIZE - 1) != 0)
        for (k = 0; k < w->count && strncmp(w->bodies[k].id, id, RCAL_ID_SIZE - 1) != 0;)
            k++;
    if (k == MAX_BODIES)
        return false;
    body *own = &w->bodies[k];
    w->changes += k != w->latest;
    if (k == w->count) {
        snprintf(w->bodies[w->count++].id, RCAL_ID_SIZE, "%s", id);
        own->first_time = time;
    } else if (k != w->latest) {
        w->jumps += hypot(x - w->bodies[w->latest].x, y - w->bodies[w->latest].y);
        w->moves += hypot(x - own->x, y - own->y);
    }
    own->x = x;
    own->y = y;
    own->time = time;
    w->latest = k;
    return true;
}

rcal_status rcal_bodies_watch(rcal_bodies *bodies, const rcal_records *records, double x, double y) {
    for (size_t column = 0; !bodies->has_begun && column < rcal_table_columns(records->table); column++) {
        if (bodies->count == MAX_WATCHED ||
            rcal_column_is_bound(records->bindings, records->schema.count, column))
            continue;
        if (!bodies->columns && !(bodies->columns = calloc(MAX_WATCHED, sizeof *bodies->columns)))
            return RCAL_OUT_OF_MEMORY(records->source.error);
        bodies->columns[bodies->count++].column = column;
    }
    bodies->has_begun = true;
    for (size_t i = bodies->count; i-- > 0;) {
        watched_column *w = &bodies->columns[i];
        if (!watch(w, rcal_table_text(records->table, w->column), records->values[0].number, x, y))
            *w = bodies->columns[--bodies->count];
    }
    return RCAL_OK;
}

/* One body is no nearer to an earlier row than to the latest, so its jumps are at most its moves, but for
 * noise that falls with their number. Bodies that are listed one after the other share their
 * times instead. */
static bool tells_bodies_apart(const watched_column *w) {
    const body *a = &w->bodies[0];
    const body *b = &w->bodies[1];
    const double returns = (double)(w->changes + 1 - w->count);
    if (returns > 0)
        return returns > 1 && w->jumps > (2 + 30 / returns) * w->moves;
    const double shared = fmin(a->time, b->time) - fmax(a->first_time, b->first_time);
    return w->count > 1 && shared > 0 && 2 * shared > fmin(a->time - a->first_time, b->time - b->first_time);
}

bool rcal_bodies_describe(const rcal_bodies *bodies, const rcal_records *records,
                          char description[RCAL_ITEM_SIZE], char condition[RCAL_ITEM_SIZE]) {
    const watched_column *best = NULL;
    for (const watched_column *w = bodies->columns; w && w < bodies->columns + bodies->count; w++)
        if (tells_bodies_apart(w) && (!best || w->column < best->column))
            best = w;
    if (best) {
        char name[RCAL_ITEM_SIZE];
        char ids[RCAL_ITEM_SIZE / 2] = "";
        for (size_t k = 0; k < best->count; k++)
            rcal_list_append(ids, sizeof ids, "%s", best->bodies[k].id);
        rcal_column_label(records->table, best->column, name);
        snprintf(description, RCAL_ITEM_SIZE, "the column %.100s (%s)", name, ids);
        snprintf(condition, RCAL_ITEM_SIZE, "%.100s=%s", name, best->bodies[0].id);
    }
    return best != NULL;
}

void rcal_bodies_free(rcal_bodies *bodies) {
    free(bodies->columns);
    *bodies = (rcal_bodies){0};
}
