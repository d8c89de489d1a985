#include "data/run/match.h"

#include "data/run/ids.h"
#include "model/kind.h"
#include "model/numeric/text.h"

#include <string.h>

/* Items that each begin with their id. */
typedef struct {
    const void *items;
    size_t count, size;
} radios;

#define RADIOS(items, count) ((radios){items, count, sizeof *(items)})

static char *id_at(radios list, size_t k) {
    return (char *)list.items + k * list.size;
}

static bool has_id(radios list, const char *id) {
    for (size_t k = 0; k < list.count; k++)
        if (strcmp(id_at(list, k), id) == 0)
            return true;
    return false;
}

/* An id that both lists spell alike is spoken for. */
static void respell(radios own, radios model) {
    for (size_t k = 0; k < own.count; k++) {
        const bool known = has_id(model, id_at(own, k));
        for (size_t m = 0; !known && m < model.count; m++)
            if (rcal_is_same_id(id_at(own, k), id_at(model, m)) && !has_id(own, id_at(model, m))) {
                memcpy(id_at(own, k), id_at(model, m), RCAL_ID_SIZE);
                break;
            }
    }
}

void rcal_match_run(rcal_run *run, const rcal_run *earlier) {
    respell(RADIOS(run->beacons, run->beacon_count), RADIOS(earlier->beacons, earlier->beacon_count));
    respell(RADIOS(run->tags, run->tag_count), RADIOS(earlier->tags, earlier->tag_count));
}

static void warn_at(const rcal_run *run, size_t tag, rcal_text cause, rcal_notes *notes) {
    for (const rcal_range *row = run->ranges; row < run->ranges + run->range_count; row++)
        if ((size_t)row->tag == tag) {
            rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s/%s:%d: %s", run->name, rcal_kinds[row->kind].file,
                           row->line, cause.text);
            return;
        }
}

void rcal_match_calibration(rcal_calibration_file *file, const rcal_run *run, rcal_notes *notes) {
    const rcal_calibration *c = &file->calibration;
    const radios tags = RADIOS(c->tags, c->tag_count);
    respell(RADIOS(c->beacons, c->beacon_count), RADIOS(run->beacons, run->beacon_count));
    respell(tags, RADIOS(run->tags, run->tag_count));
    if (c->tag_count > 1 && run->tag_count == 0)
        warn_at(run, 0,
                rcal_format("there is no `tag` column, but the calibration has %zu tags, so every row is "
                            "taken to be from one more, whose place on the body is unknown",
                            c->tag_count),
                notes);
    if (c->tag_count == 0 && run->tag_count > 1)
        warn_at(run, 1,
                rcal_format("there are %zu tags, but the calibration has one, so each is given its lever arm "
                            "and offset; calibrate on a run with all of them",
                            run->tag_count),
                notes);
    for (size_t t = 0; c->tag_count > 0 && t < run->tag_count; t++)
        if (!has_id(tags, run->tags[t]))
            warn_at(run, t,
                    rcal_format("unknown tag '%s': it is not among the calibration's, so its place on the "
                                "body and its offset are not known",
                                run->tags[t]),
                    notes);
}
