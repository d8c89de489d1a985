#include "data/run/ids_private.h"

#include "data/table/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char hexadecimal[] = "0123456789abcdefABCDEF";

/* The digits after 0x, or null. */
static const char *hex_digits(const char *id) {
    const bool prefixed = id[0] == '0' && (id[1] == 'x' || id[1] == 'X') && id[2];
    return prefixed && !id[2 + strspn(id + 2, hexadecimal)] ? id + 2 : NULL;
}

/* NaN for an id that is no number, or too long to be exact. 1E03 is a radio's address, not a thousand. */
static double id_value(const char *id) {
    double value = NAN;
    if (hex_digits(id))
        value = (double)strtoull(id, NULL, 16);
    else if (strpbrk(id, "eE") || *id == '+' || !rcal_number_parse(id, 0, &value))
        return NAN;
    return fabs(value) < 0x1p53 ? value : NAN;
}

static bool is_same_id(const char *a, const char *b) {
    const double value = id_value(a);
    if (strcasecmp(a, b) == 0 || (value == id_value(b) && value == floor(value)))
        return true;
    const char *bare = hex_digits(a) ? b : a;
    const char *prefixed = hex_digits(hex_digits(a) ? a : b);
    return prefixed && isnan(id_value(bare)) && strcasecmp(prefixed, bare) == 0;
}

/* Programs that hold ids as doubles write 12 as 12.0 or 1.2e+001. */
static const char *plain_spelling(const char *id, char number[RCAL_NUMBER_SIZE]) {
    double value = 0;
    if (!strchr(id, '.') || !rcal_number_parse(id, 0, &value) || value != floor(value) || fabs(value) >= 1e15)
        return id;
    rcal_number_format(value, number);
    return number;
}

static bool is_printable(const char *id) {
    for (const char *c = id; *c; c++)
        if ((unsigned char)*c < ' ')
            return false;
    json_t *unicode = json_string(id);
    const bool valid = unicode != NULL;
    json_decref(unicode);
    return valid;
}

static rcal_status add_beacon(rcal_run *run, const rcal_records *records, const char *id, int *index) {
    const rcal_source *source = &records->source;
    const int line = rcal_table_line(records->table);
    if (strlen(id) >= RCAL_ID_SIZE)
        return RCAL_FAIL(source->error, RCAL_PAST_LIMIT, "%s:%d: the id is longer than the limit of %d bytes",
                         source->path, line, RCAL_ID_SIZE - 1);
    if (!is_printable(id))
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s:%d: the id is not printable UTF-8 text",
                         source->path, line);
    if (run->beacon_count == RCAL_MAX_BEACONS)
        return RCAL_FAIL(source->error, RCAL_PAST_LIMIT, "%s:%d: more beacons than the limit of %d",
                         source->path, line, RCAL_MAX_BEACONS);
    rcal_beacon *beacons = realloc(run->beacons, (run->beacon_count + 1) * sizeof *beacons);
    if (!beacons)
        return RCAL_OUT_OF_MEMORY(source->error);
    run->beacons = beacons;
    *index = (int)run->beacon_count++;
    beacons[*index] = (rcal_beacon){.x = NAN, .y = NAN, .z = NAN};
    snprintf(beacons[*index].id, RCAL_ID_SIZE, "%s", id);
    return RCAL_OK;
}

static rcal_status match_surveyed(const rcal_roster *roster, const rcal_records *records, const char *id,
                                  int *index) {
    const rcal_run *run = roster->run;
    size_t matches = 0;
    for (size_t j = 0; j < run->beacon_count; j++)
        if (is_same_id(run->beacons[j].id, id)) {
            *index = (int)j;
            matches++;
        }
    if (matches == 1)
        return RCAL_OK;
    return RCAL_FAIL(records->source.error, RCAL_BAD_INPUT,
                     matches
                         ? "%s:%d: beacon '%.70s' could be several of those in %s; spell it as that file does"
                         : "%s:%d: unknown beacon '%.70s': it is not in %s; add it there, with empty x and y "
                           "if it is unsurveyed",
                     records->source.path, rcal_table_line(records->table), id, roster->survey);
}

rcal_status rcal_roster_find(rcal_roster *roster, const rcal_records *records, const char *id, int *index) {
    const json_t *known = json_object_get(roster->index_of, id);
    if (known) {
        *index = (int)json_integer_value(known);
        return RCAL_OK;
    }
    char number[RCAL_NUMBER_SIZE];
    const char *plain = plain_spelling(id, number);
    rcal_status status = RCAL_OK;
    *index = rcal_run_find_beacon(roster->run, plain);
    if (*index < 0)
        status = roster->survey ? match_surveyed(roster, records, plain, index)
                                : add_beacon(roster->run, records, plain, index);
    if (!roster->index_of)
        roster->index_of = json_object();
    if (status == RCAL_OK)
        json_object_set_new_nocheck(roster->index_of, id, json_integer(*index));
    return status;
}

static void renumber(rcal_run *run, const int *place) {
    for (size_t i = 0; i < run->range_count; i++)
        run->ranges[i].beacon = place[run->ranges[i].beacon];
    for (size_t i = 0; i < run->pair_count; i++)
        run->pairs[i].beacon = place[run->pairs[i].beacon];
}

void rcal_roster_drop_idle(rcal_roster *roster, rcal_notes *notes) {
    rcal_run *run = roster->run;
    bool heard[RCAL_MAX_BEACONS] = {false};
    int place[RCAL_MAX_BEACONS] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < run->range_count; i++)
        heard[run->ranges[i].beacon] = true;
    for (size_t i = 0; i < run->pair_count; i++)
        heard[run->pairs[i].beacon] = true;
    for (size_t j = 0; j < run->beacon_count; j++) {
        place[j] = (int)kept;
        if (heard[j] || !isnan(run->beacons[j].x))
            run->beacons[kept++] = run->beacons[j];
        else if (roster->survey)
            rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s: skipped '%s', which has no position and no ranges",
                           roster->survey, run->beacons[j].id);
    }
    run->beacon_count = kept;
    renumber(run, place);
    json_object_clear(roster->index_of);
}

/* Numbers by value, then the rest with A2 before A10. */
static int compare_beacons(const void *first, const void *second) {
    const char *a = ((const rcal_beacon *)first)->id;
    const char *b = ((const rcal_beacon *)second)->id;
    const double u = fmin(id_value(a), INFINITY);
    const double v = fmin(id_value(b), INFINITY);
    return u == v ? strverscmp(a, b) : (u > v) - (u < v);
}

static int compare_places(const void *first, const void *second, void *context) {
    const rcal_beacon *beacons = context;
    return compare_beacons(&beacons[*(const int *)first], &beacons[*(const int *)second]);
}

void rcal_roster_finish(rcal_roster *roster) {
    rcal_run *run = roster->run;
    json_decref(roster->index_of);
    roster->index_of = NULL;
    if (run->beacon_count == 0)
        return;
    int order[RCAL_MAX_BEACONS];
    int place[RCAL_MAX_BEACONS];
    for (size_t j = 0; j < run->beacon_count; j++)
        order[j] = (int)j;
    qsort_r(order, run->beacon_count, sizeof *order, compare_places, run->beacons);
    for (size_t j = 0; j < run->beacon_count; j++)
        place[order[j]] = (int)j;
    qsort(run->beacons, run->beacon_count, sizeof *run->beacons, compare_beacons);
    renumber(run, place);
}
