#include "calib/fit/outline.h"

#include "model/numeric/scratch.h"
#include "model/truth/truth.h"

#include <stdio.h>
#include <stdlib.h>

/* m of travel that stands between two placements: so far that they share no error. */
static const double between_placements = 1e5;
/* m; about how far multipath lasts indoors, which tape measures cannot show. */
static const double assumed_length = 1;

/* Rows sort by series, then by `order`. */
typedef struct {
    int run, beacon, kind, other, tag, epoch; /* `other` is the reference or the `from` radio, or -1 */
    int index;
    double order;
} entry;

static int compare_series(const entry *p, const entry *q) {
    const int a[] = {p->run, p->beacon, p->kind, p->other, p->tag, p->epoch};
    const int b[] = {q->run, q->beacon, q->kind, q->other, q->tag, q->epoch};
    for (size_t k = 0; k < RCAL_COUNT(a); k++)
        if (a[k] != b[k])
            return a[k] < b[k] ? -1 : 1;
    return 0;
}

static int compare_entries(const void *a, const void *b) {
    const entry *p = a, *q = b;
    const int series = compare_series(p, q);
    return series ? series : p->order != q->order ? (p->order < q->order ? -1 : 1) : p->index - q->index;
}

/* How many times a beacon's offset has stepped by then. */
static int epoch_at(const rcal_run *run, int beacon, double time) {
    int epoch = 0;
    for (const rcal_shift *shift = run->shifts; shift < run->shifts + run->shift_count; shift++)
        epoch += shift->time <= time && (shift->beacon < 0 || shift->beacon == beacon);
    return epoch;
}

/* Ranges come in order of time, so counting them out by beacon leaves little for the sort. */
static size_t list_ranges(const rcal_run *run, int index, entry *entries) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    size_t next[RCAL_MAX_BEACONS + 1] = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (const rcal_range *range = run->ranges; range < run->ranges + run->range_count; range++) {
            rcal_pose pose;
            if (!rcal_truth_at(&truth, range->time, &pose))
                continue;
            const int other = !rcal_is_distance(range->kind) ? range->reference : -1;
            const int epoch = epoch_at(run, range->beacon, range->time) +
                              (other < 0 ? 0 : epoch_at(run, other, range->time));
            if (pass == 0)
                next[range->beacon + 1]++;
            else
                entries[next[range->beacon]++] =
                    (entry){index,      range->beacon, (int)range->kind,           other,
                            range->tag, epoch,         (int)(range - run->ranges), range->time};
        }
        for (size_t j = 0; pass == 0 && j < run->beacon_count; j++)
            next[j + 1] += next[j];
    }
    return next[run->beacon_count];
}

/* Without a link column, one tape measure is one placement. */
static size_t list_pairs(const rcal_run *run, int index, entry *entries) {
    size_t count = 0;
    for (const rcal_pair *pair = run->pairs; pair < run->pairs + run->pair_count; pair++)
        if (!isnan(pair->distance))
            entries[count++] = (entry){index,
                                       pair->beacon,
                                       RCAL_KIND_RANGE,
                                       pair->has_from ? pair->from : -1,
                                       0,
                                       0,
                                       (int)(pair - run->pairs),
                                       pair->link < 0 ? pair->distance : -1.0 - pair->link};
    return count;
}

typedef struct {
    rcal_observations *rows; /* its counts grow with these */
    rcal_slot slots[RCAL_MAX_SLOTS];
    rcal_beacon beacons[RCAL_MAX_BEACONS];
    int blockage[RCAL_MAX_BEACONS],
        place[RCAL_MAX_BEACONS];                  /* each beacon's slots; `place` is the first of four */
    int offset[RCAL_MAX_BEACONS];                 /* its latest epoch's in this run, or 0 */
    int first_slot[RCAL_PATH_END][RCAL_MAX_RUNS]; /* of each tag or run, or 0 */
    size_t run_begin;                             /* the first slot that this run added */
    bool has_from, full;
} outliner;

static int add_slot(outliner *o, rcal_parameter_id id, int beacon, int tag, int run, const char *owner) {
    /* A tag's or a run's first instance takes the table's own row. */
    const bool own_row = beacon < 0 && !o->slots[id].name[0];
    o->full |= !own_row && o->rows->slot_count == RCAL_MAX_SLOTS;
    const int slot = own_row || o->full ? (int)id : (int)o->rows->slot_count++;
    const rcal_parameter *parameter = rcal_parameter_at(id);
    o->slots[slot] = (rcal_slot){.id = id, .term = parameter->term, .beacon = beacon, .tag = tag, .run = run};
    snprintf(o->slots[slot].name, RCAL_NAME_SIZE, owner ? "%s[%s]" : "%s",
             id == RCAL_BETA && o->has_from ? "delay" : parameter->name, owner);
    return slot;
}

static void mark_superseded(rcal_slot *slot, char mark, int number) {
    char *end = slot->name + strlen(slot->name) - 1;
    snprintf(end, RCAL_NAME_SIZE - (size_t)(end - slot->name), "%c%d]", mark, number);
    slot->superseded = true;
}

static bool is_same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

/* Adds the slots of its height and its three coordinates, which runs that survey it alike share. */
static void place_beacon(outliner *o, const rcal_run *run, int index, int j, int beacon) {
    const rcal_beacon *given = &run->beacons[j], *known = &o->beacons[beacon];
    if (o->place[beacon] && is_same(given->x, known->x) && is_same(given->y, known->y) &&
        is_same(given->z, known->z))
        return;
    for (int k = 0; o->place[beacon] && k < 4; k++)
        if (o->slots[o->place[beacon] + k].name[0])
            mark_superseded(&o->slots[o->place[beacon] + k], '@', o->slots[o->place[beacon]].run + 1);
    o->place[beacon] = add_slot(o, RCAL_HEIGHT, beacon, -1, index, given->id);
    const double coordinates[] = {given->x, given->y, given->z};
    for (int k = 0; k < 3; k++) {
        rcal_slot *slot = &o->slots[add_slot(o, RCAL_BEACON_X + k, beacon, -1, index, given->id)];
        slot->origin = coordinates[k];
        slot->width = run->beacon_sds ? run->beacon_sds[j] : 0;
        slot->term = isnan(slot->origin) ? 0 : slot->term;
        /* From one level, a beacon's z moves the ranges too little to be told from its offset. */
        if (k == 2 && !o->rows->is_spatial)
            slot->name[0] = '\0';
    }
    if (!isnan(given->z) || o->rows->is_spatial)
        o->slots[o->place[beacon]].name[0] = '\0';
    o->beacons[beacon] = *given;
}

static int find_beacon(outliner *o, const rcal_run *run, int index, int j) {
    size_t beacon = (size_t)j < o->rows->beacon_count && strcmp(o->beacons[j].id, run->beacons[j].id) == 0
                        ? (size_t)j
                        : 0;
    while (beacon < o->rows->beacon_count && strcmp(o->beacons[beacon].id, run->beacons[j].id) != 0)
        beacon++;
    if (beacon == RCAL_MAX_BEACONS) {
        o->full = true;
        return 0;
    }
    if (beacon == o->rows->beacon_count) {
        o->beacons[o->rows->beacon_count++] = run->beacons[j];
        o->blockage[beacon] = add_slot(o, RCAL_BLOCKAGE, (int)beacon, -1, -1, run->beacons[j].id);
    }
    if (!o->rows->is_static)
        place_beacon(o, run, index, j, (int)beacon);
    return (int)beacon;
}

/* `tag` holds the epoch until the run's slots are all listed. */
static int offset_slot(outliner *o, int run, int beacon, int epoch) {
    if (o->offset[beacon] && o->slots[o->offset[beacon]].tag == epoch)
        return o->offset[beacon];
    for (size_t slot = o->run_begin; o->offset[beacon] && slot < o->rows->slot_count; slot++)
        if (o->slots[slot].id == RCAL_BETA && o->slots[slot].beacon == beacon && o->slots[slot].tag == epoch)
            return (int)slot;
    char owner[RCAL_ID_SIZE + 16];
    snprintf(owner, sizeof owner, o->rows->source.run_count > 1 ? "%s@%d" : "%s", o->beacons[beacon].id,
             run + 1);
    const int slot = add_slot(o, RCAL_BETA, beacon, epoch, run, owner);
    if (!o->offset[beacon] || o->slots[o->offset[beacon]].tag < epoch)
        o->offset[beacon] = slot;
    return slot;
}

static void finish_run(outliner *o) {
    for (rcal_slot *slot = o->slots + o->run_begin; slot < o->slots + o->rows->slot_count; slot++) {
        if (slot->id == RCAL_BETA && slot != &o->slots[o->offset[slot->beacon]])
            mark_superseded(slot, '#', slot->tag + 1);
        slot->tag = slot->id == RCAL_BETA ? -1 : slot->tag;
    }
    memset(o->offset, 0, sizeof o->offset);
    o->run_begin = o->rows->slot_count;
}

static size_t find_tag(outliner *o, const rcal_run *run, int index) {
    const char *id = run->tag_count ? run->tags[index] : "";
    size_t tag = 0;
    while (tag < o->rows->tag_count && strcmp(o->rows->tags[tag], id) != 0)
        tag++;
    o->full |= tag == RCAL_MAX_TAGS;
    if (tag == o->rows->tag_count && !o->full)
        snprintf(o->rows->tags[o->rows->tag_count++], RCAL_ID_SIZE, "%s", id);
    return o->full ? 0 : tag;
}

/* The slot of a parameter that is not a beacon's, or -1. The first tag's offset is part of each beacon's. */
static int shared_slot(outliner *o, rcal_parameter_id id, const rcal_group *group) {
    const rcal_parameter *parameter = rcal_parameter_at(id);
    const bool by_tag = parameter->each == RCAL_EACH_TAG, by_run = parameter->each == RCAL_EACH_RUN;
    if ((o->rows->is_static && parameter->term & RCAL_GEOMETRY_TERMS) ||
        (id == RCAL_TAG_OFFSET && (group->tag == 0 || !rcal_is_distance(group->kind))))
        return -1;
    int *slot = &o->first_slot[id][by_tag ? group->tag : by_run ? group->run : 0];
    char number[16];
    snprintf(number, sizeof number, "@%zu", group->run + 1);
    if (!*slot)
        *slot = add_slot(o, id, -1, by_tag ? (int)group->tag : -1, by_run ? (int)group->run : -1,
                         by_tag && o->rows->tag_count > 1          ? o->rows->tags[group->tag]
                         : by_run && o->rows->source.run_count > 1 ? number
                                                                   : NULL);
    return *slot;
}

static void describe_group(outliner *o, const entry *e, rcal_group *group) {
    const rcal_observations *rows = o->rows;
    const rcal_run *run = &rows->source.runs[e->run];
    *group = (rcal_group){.run = (size_t)e->run, .kind = e->kind, .tag = find_tag(o, run, e->tag)};
    group->last_time = rows->is_static ? 0 : run->ranges[run->range_count - 1].time;
    memset(group->slot, -1, sizeof group->slot);
    const int ends[] = {e->beacon, e->other};
    for (size_t p = 0; p < RCAL_COUNT(ends) && ends[p] >= 0 && !o->full; p++) {
        const int beacon = find_beacon(o, run, e->run, ends[p]);
        const int offset = offset_slot(o, e->run, beacon, epoch_at(run, ends[p], e->order));
        *(p == 0 ? &group->beacon : &group->reference) = (size_t)beacon;
        if (p == 1 && rows->is_static) {
            group->slot[0][RCAL_TAG_OFFSET] = offset;
            break;
        }
        int *slot = group->slot[p];
        const bool has_z = rows->is_spatial || !isnan(o->beacons[beacon].z);
        for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
            if (rcal_parameter_at(id)->each != RCAL_EACH_BEACON && (id != RCAL_TAG_HEIGHT || has_z))
                slot[id] = shared_slot(o, id, group);
        /* Beacons with no z mostly hang at one height, which `rise` then fits for them all. */
        if (!has_z && !rows->is_static && !o->slots[RCAL_HEIGHT].name[0])
            o->slots[add_slot(o, RCAL_HEIGHT, -1, -1, -1, NULL)].term = RCAL_TERM_RISE;
        slot[RCAL_TAG_HEIGHT] = has_z || rows->is_static ? slot[RCAL_TAG_HEIGHT] : RCAL_HEIGHT;
        slot[RCAL_BETA] = offset;
        for (int k = 0; !rows->is_static && k < 4; k++)
            slot[RCAL_HEIGHT + k] = o->place[beacon] + k;
        group->base[p][RCAL_TAG_HEIGHT] = has_z ? rows->source.tag_height : 0;
    }
    group->blockage_slot[0] = o->blockage[group->beacon];
    group->blockage_slot[1] = o->blockage[group->reference];
}

/* The noise's slots, the point at rest, and the terms that some slot could show. */
static void finish_slots(outliner *o) {
    rcal_observations *rows = o->rows;
    for (rcal_parameter_id id = 0; id < RCAL_RADIO_END; id++) {
        const bool unseen =
            (rows->is_static && (id == RCAL_CORRELATION_LENGTH || id == RCAL_CORRELATION_TIME)) ||
            (id == RCAL_DIFFERENCE_SIGMA && rcal_distance_count(rows->kind_count) % rows->count == 0);
        if ((id < RCAL_KAPPA || id >= RCAL_PATH_END) && id != RCAL_BLOCKAGE && !unseen)
            add_slot(o, id, -1, -1, -1, NULL);
        if (!o->slots[id].name[0])
            o->slots[id] = (rcal_slot){.id = id, .beacon = -1, .tag = -1, .run = -1};
    }
    for (size_t k = 0; k < rows->slot_count; k++) {
        rcal_slot *slot = &o->slots[k];
        if (slot->term == RCAL_TERM_LEVER && rows->tag_count > 1)
            slot->term = 0;
        rows->possible_terms |= !slot->name[0] ? 0
                                : slot->term   ? slot->term
                                               : rcal_parameter_at(slot->id)->term;
        rows->forced_terms |= slot->name[0] && !slot->term ? rcal_parameter_at(slot->id)->term : 0;
    }
    /* A placement's delay is not drawn afresh for each range. */
    if (rows->is_static)
        rows->possible_terms &= ~(unsigned)RCAL_TERM_BLOCKED;
    rows->source.geometry = !rows->is_static && (rows->source.geometry || rows->forced_terms);
}

static void fill_columns(rcal_observations *rows, const entry *entries) {
    double *const *column = rows->column;
    size_t placement = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const entry *e = &entries[i];
        const rcal_run *run = &rows->source.runs[e->run];
        placement += i > 0 && (e->order != e[-1].order || compare_series(e, e - 1));
        column[RCAL_COLUMN_INDEX][i] = e->index;
        column[RCAL_COLUMN_TIME][i] = rows->is_static ? (double)placement : e->order;
        column[RCAL_COLUMN_RANGE][i] =
            rows->is_static ? run->pairs[e->index].range : run->ranges[e->index].range;
        if (rows->is_static) {
            column[RCAL_COLUMN_TRUE][i] = column[RCAL_COLUMN_DISTANCE][i] = run->pairs[e->index].distance;
            column[RCAL_COLUMN_TRAVEL][i] = between_placements * (double)placement;
        }
    }
}

static void fill_slots(rcal_observations *rows, const outliner *o) {
    memcpy(rows->slots, o->slots, rows->slot_count * sizeof *rows->slots);
    memcpy(rows->beacons, o->beacons, rows->beacon_count * sizeof *rows->beacons);
    rows->rest[RCAL_CORRELATION_LENGTH] = rows->is_static ? assumed_length : 0;
    /* In the plane, a beacon with no z is the tag's stated height below it. */
    for (size_t k = RCAL_RADIO_END; k < rows->slot_count; k++)
        if (rows->slots[k].id == RCAL_HEIGHT && rows->slots[k].name[0])
            rows->rest[k] = rows->source.tag_height;
}

static rcal_status describe_rows(outliner *o, const entry *entries, rcal_error *error) {
    rcal_observations *rows = o->rows;
    size_t series = 0;
    for (size_t i = 0; i < rows->count; i++) {
        series += i == 0 || compare_series(&entries[i], &entries[i - 1]);
        rows->kind_count[entries[i].kind]++;
    }
    rcal_group *groups = calloc(series + 1, sizeof *groups);
    if (!groups)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < rows->count && !o->full; i++) {
        if (i > 0 && entries[i].run != entries[i - 1].run)
            finish_run(o);
        if (i == 0 || compare_series(&entries[i], &entries[i - 1])) {
            describe_group(o, &entries[i], &groups[rows->group_count]);
            groups[rows->group_count++].begin = i;
        }
        groups[rows->group_count - 1].end = i + 1;
    }
    finish_run(o);
    finish_slots(o);
    const rcal_status status =
        o->full
            ? RCAL_FAIL(
                  error, RCAL_PAST_LIMIT,
                  "the runs hold more than %d beacons, %d tags, or about %d offsets and coordinates in all",
                  RCAL_MAX_BEACONS, RCAL_MAX_TAGS, RCAL_MAX_SLOTS)
            : rcal_observations_allocate(rows, error);
    if (status == RCAL_OK) {
        memcpy(rows->groups, groups, series * sizeof *groups);
        fill_slots(rows, o);
        fill_columns(rows, entries);
    }
    free(groups);
    return status;
}

static rcal_status list_run(outliner *o, int index, entry *entries, rcal_error *error) {
    rcal_observations *rows = o->rows;
    const rcal_run *run = &rows->source.runs[index];
    if (run->beacon_count > RCAL_MAX_BEACONS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s: more than %d beacons", run->name, RCAL_MAX_BEACONS);
    if ((run->range_count == 0) != rows->is_static)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: runs of pairs.csv and runs of ranges.csv cannot be mixed; with no truth, put "
                         "pairs.csv in the drive's folder",
                         run->name);
    const size_t count = (rows->is_static ? list_pairs : list_ranges)(run, index, entries);
    if (count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: no range has a true %s", run->name,
                         rows->is_static ? "distance" : "position at its time");
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        sorted &= i == 0 || compare_entries(&entries[i - 1], &entries[i]) < 0;
        o->has_from |= rows->is_static && entries[i].other >= 0;
    }
    if (!sorted)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t t = 0; t == 0 || t < run->tag_count; t++)
        find_tag(o, run, (int)t);
    rows->count += count;
    return RCAL_OK;
}

rcal_status rcal_observations_outline(rcal_observations *rows, rcal_error *error) {
    const rcal_observation_source *source = &rows->source;
    if (source->run_count > RCAL_MAX_RUNS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu runs are past the limit of %d", source->run_count,
                         RCAL_MAX_RUNS);
    size_t most = 1;
    for (size_t k = 0; k < source->run_count; k++)
        most += source->runs[k].range_count + source->runs[k].pair_count;
    RCAL_SCRATCH(entry, entries, most, error);
    RCAL_SCRATCH(outliner, o, 1, error);
    o->rows = rows;
    o->run_begin = rows->slot_count = RCAL_RADIO_END;
    for (size_t k = 0; k < source->run_count; k++)
        RCAL_TRY(list_run(o, (int)k, entries + rows->count, error));
    return describe_rows(o, entries, error);
}
