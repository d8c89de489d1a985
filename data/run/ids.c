#include "data/run/ids.h"

#include "data/table/number.h"
#include "model/kind.h"
#include "model/numeric/scratch.h"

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

bool rcal_is_same_id(const char *a, const char *b) {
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

/* The id as the run spells it, or "" for one to ignore. */
static const char *respell(const rcal_roster *roster, const char *id, char spelling[RCAL_ITEM_SIZE]) {
    char item[RCAL_ITEM_SIZE];
    for (const char *list = roster->ignored; rcal_list_next(&list, ',', item);)
        if (rcal_is_same_id(item, id))
            return "";
    for (const char *list = roster->renamed; rcal_list_next(&list, ',', item);) {
        char old[RCAL_ITEM_SIZE];
        const char *rest = item;
        if (rcal_list_next(&rest, '=', old) && rcal_is_same_id(old, id) &&
            rcal_list_next(&rest, '=', spelling))
            return spelling;
    }
    return plain_spelling(id, spelling);
}

static rcal_status check_new_id(const rcal_records *records, const char *id, const char *plural, size_t count,
                                int limit) {
    rcal_status status = RCAL_OK;
    if (!is_printable(id))
        return rcal_records_fail(records, "the id is not printable UTF-8 text");
    if (strlen(id) >= RCAL_ID_SIZE)
        status = rcal_records_fail(records, "the id is longer than the limit of %d bytes", RCAL_ID_SIZE - 1);
    else if (count == (size_t)limit)
        status = rcal_records_fail(records, "more %s than the limit of %d", plural, limit);
    return status == RCAL_OK ? RCAL_OK : RCAL_PAST_LIMIT;
}

static rcal_status add_beacon(rcal_run *run, const rcal_records *records, const char *id, int *index) {
    RCAL_TRY(check_new_id(records, id, "beacons", run->beacon_count, RCAL_MAX_BEACONS));
    RCAL_TRY(rcal_resize(&run->beacons, run->beacon_count + 1, sizeof *run->beacons, records->source.error));
    *index = (int)run->beacon_count++;
    run->beacons[*index] = (rcal_beacon){.x = NAN, .y = NAN, .z = NAN};
    snprintf(run->beacons[*index].id, RCAL_ID_SIZE, "%s", id);
    return RCAL_OK;
}

static rcal_status match_beacon(rcal_roster *roster, const rcal_records *records, const char *id,
                                int *index) {
    rcal_run *run = roster->run;
    *index = rcal_run_find_beacon(run, id);
    if (*index >= 0 || !roster->survey)
        return *index >= 0 ? RCAL_OK : add_beacon(run, records, id, index);
    size_t matches = 0;
    for (size_t j = 0; j < run->beacon_count; j++)
        if (rcal_is_same_id(run->beacons[j].id, id)) {
            *index = (int)j;
            matches++;
        }
    if (matches > 1)
        return rcal_records_fail(records,
                                 "beacon '%.70s' could be several of those in %s; spell it as that file does",
                                 id, roster->survey);
    if (matches == 0)
        return rcal_records_fail(
            records,
            "unknown beacon '%.70s': it is not in %s; add it there, with empty x and y if it is unsurveyed%s",
            id, roster->survey, records->source.is_run ? "" : ", or give --rename or --ignore");
    return RCAL_OK;
}

static rcal_status match_tag(rcal_roster *roster, const rcal_records *records, const char *id, int *index) {
    rcal_run *run = roster->run;
    for (*index = 0; (size_t)*index < run->tag_count; ++*index)
        if (rcal_is_same_id(run->tags[*index], id))
            return RCAL_OK;
    RCAL_TRY(check_new_id(records, id, "tags", run->tag_count, RCAL_MAX_TAGS));
    if (!run->tags && !(run->tags = calloc(RCAL_MAX_TAGS, sizeof *run->tags)))
        return RCAL_OUT_OF_MEMORY(records->source.error);
    snprintf(run->tags[run->tag_count++], RCAL_ID_SIZE, "%s", id);
    return RCAL_OK;
}

static rcal_status find(rcal_roster *roster, rcal_records *records, const char *id, bool is_tag, int *index) {
    json_t **index_of = is_tag ? &roster->tag_of : &roster->beacon_of;
    const json_t *known = json_object_get(*index_of, id);
    *index = known ? (int)json_integer_value(known) : -1;
    if (!known) {
        char buffer[RCAL_ITEM_SIZE];
        const char *spelling = respell(roster, id, buffer);
        if (*spelling)
            RCAL_TRY((is_tag ? match_tag : match_beacon)(roster, records, spelling, index));
        if (!*index_of)
            *index_of = json_object();
        json_object_set_new_nocheck(*index_of, id, json_integer(*index));
    }
    if (*index < 0)
        rcal_tally_add(&records->skipped[RCAL_SKIP_IGNORED], rcal_table_line(records->table));
    return RCAL_OK;
}

rcal_status rcal_roster_find(rcal_roster *roster, rcal_records *records, const char *id, int *index) {
    return find(roster, records, id, false, index);
}

rcal_status rcal_roster_find_tag(rcal_roster *roster, rcal_records *records, size_t field, int *index) {
    const rcal_binding *binding = &records->bindings[field];
    const bool has_column = binding->origin == RCAL_IN_COLUMN;
    if (*records->values[field].text)
        return find(roster, records, records->values[field].text, true, index);
    /* A logger that stops leaves its last row unfinished. */
    const bool is_cut_short =
        has_column && roster->run->tag_count > 0 && binding->column >= rcal_table_cells(records->table);
    *index = is_cut_short ? -1 : 0;
    if (is_cut_short) {
        rcal_tally_add(&records->skipped[RCAL_SKIP_SHORT], rcal_table_line(records->table));
    } else if (!roster->untagged_path) {
        roster->untagged_path = records->source.path;
        roster->untagged_line = rcal_table_line(records->table);
        roster->has_empty_tag = has_column;
    }
    return RCAL_OK;
}

void rcal_roster_close_survey(rcal_roster *roster, const char *path) {
    roster->survey = path;
    json_object_clear(roster->beacon_of);
}

/* Numbers by value, then the rest with A2 before A10. A beacon starts with its id. */
static int compare_ids(const void *a, const void *b) {
    const double u = fmin(id_value(a), INFINITY);
    const double v = fmin(id_value(b), INFINITY);
    return u == v ? strverscmp(a, b) : (u > v) - (u < v);
}

static void sort_tags(rcal_run *run) {
    char before[RCAL_MAX_TAGS][RCAL_ID_SIZE];
    short place[RCAL_MAX_TAGS] = {0};
    memcpy(before, run->tags, sizeof before);
    qsort(run->tags, run->tag_count, sizeof *run->tags, compare_ids);
    for (size_t k = 0; k < run->tag_count; k++)
        while (strcmp(run->tags[place[k]], before[k]) != 0)
            place[k]++;
    for (size_t i = 0; i < run->range_count; i++)
        run->ranges[i].tag = place[run->ranges[i].tag];
}

/* Gives each beacon that a measurement names its new place, and marks it as heard. */
static void renumber(rcal_run *run, const int *place, bool *heard) {
    for (size_t i = 0; i < run->range_count; i++) {
        rcal_range *range = &run->ranges[i];
        heard[range->beacon = place[range->beacon]] = true;
        if (!rcal_is_distance(range->kind))
            heard[range->reference = (short)place[range->reference]] = true;
    }
    for (size_t i = 0; i < run->pair_count; i++) {
        rcal_pair *pair = &run->pairs[i];
        heard[pair->beacon = place[pair->beacon]] = true;
        if (pair->has_from)
            heard[pair->from = place[pair->from]] = true;
    }
}

typedef struct {
    rcal_beacon beacon;
    double sd;
    int place;
} listed_beacon;

static rcal_status sort_beacons(const rcal_roster *roster, rcal_notes *notes, rcal_error *error) {
    rcal_run *run = roster->run;
    RCAL_SCRATCH(listed_beacon, kept, run->beacon_count, error);
    bool heard[RCAL_MAX_BEACONS] = {false};
    int place[RCAL_MAX_BEACONS] = {0};
    for (size_t j = 0; j < run->beacon_count; j++)
        place[j] = (int)j;
    renumber(run, place, heard);
    size_t count = 0;
    bool has_sds = false;
    for (size_t j = 0; j < run->beacon_count; j++) {
        has_sds |= roster->sds[j] > 0;
        if (heard[j] || !isnan(run->beacons[j].x) || run->range_count + run->pair_count == 0)
            kept[count++] = (listed_beacon){run->beacons[j], roster->sds[j], (int)j};
        else if (roster->survey)
            rcal_notes_add(notes, RCAL_NOTE_WARNING, "%s: skipped '%s', which has no position and no ranges",
                           roster->survey, run->beacons[j].id);
    }
    qsort(kept, count, sizeof *kept, compare_ids);
    run->beacon_sds = has_sds ? calloc(run->beacon_count, sizeof *run->beacon_sds) : NULL;
    run->beacon_count = count;
    for (size_t j = 0; j < count; j++) {
        run->beacons[j] = kept[j].beacon;
        place[kept[j].place] = (int)j;
        if (run->beacon_sds)
            run->beacon_sds[j] = kept[j].sd;
    }
    renumber(run, place, heard);
    return has_sds && !run->beacon_sds ? RCAL_OUT_OF_MEMORY(error) : RCAL_OK;
}

rcal_status rcal_roster_finish(const rcal_roster *roster, rcal_notes *notes, rcal_error *error) {
    rcal_run *run = roster->run;
    if (roster->untagged_path && run->tag_count > (roster->has_empty_tag ? 0 : 1))
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT, "%s:%d: %s, though other measurements name theirs, such as '%s'",
            roster->untagged_path, roster->untagged_line,
            roster->has_empty_tag ? "the tag is empty" : "there is no column 'tag'", run->tags[0]);
    if (run->tag_count > 1)
        sort_tags(run);
    return run->beacon_count > 0 ? sort_beacons(roster, notes, error) : RCAL_OK;
}

void rcal_roster_free(rcal_roster *roster) {
    json_decref(roster->beacon_of);
    json_decref(roster->tag_of);
    roster->beacon_of = roster->tag_of = NULL;
}
