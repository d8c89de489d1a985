#include "calib/joint/unknowns.h"

#include "calib/fit/posterior.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <stdlib.h>

/* Work grows with the square of the unknowns, so past this many, runs share their offsets, lag and
 * gyro bias. */
enum { MOST_OF_RUNS = 64 };
/* The sd that holds an unknown still. m; how far an offset moves between runs, and a height
 * between beacons. */
static const double held = 1e-6, offset_drift = 0.03, height_spread = 0.5;

typedef struct {
    const rcal_joint_log *log;
    const rcal_observations *rows;
    rcal_joint_unknowns *out;
    bool runs_share;
} lister;

int rcal_joint_unknown_find(const rcal_joint_unknowns *u, rcal_parameter_id id, int owner) {
    for (size_t j = 0; j < u->spec.unknown_count; j++)
        if (u->unknowns[j].id == id && u->unknowns[j].owner == owner)
            return (int)j;
    return RCAL_KNOWN;
}

static int add(lister *l, rcal_unknown unknown) {
    l->out->unknowns[l->out->spec.unknown_count] = unknown;
    return (int)l->out->spec.unknown_count++;
}

static rcal_unknown with_prior(rcal_parameter_id id, int owner, const rcal_prior *prior) {
    const bool centred = prior->kind == RCAL_PRIOR_HALF_NORMAL;
    return (rcal_unknown){id, owner, .mean = centred ? 0 : prior->a, .sd = centred ? prior->a : prior->b,
                          .yields = prior->kind == RCAL_PRIOR_CAUCHY};
}

/* Makes its prior that of a parent which all of its kind share, and itself scatter about that. */
static void pool(lister *l, rcal_unknown *unknown) {
    int parent = rcal_joint_unknown_find(l->out, unknown->id, RCAL_NO_SLOT);
    if (parent == RCAL_KNOWN) {
        rcal_unknown common = *unknown;
        common.owner = RCAL_NO_SLOT;
        common.yields = true;
        parent = add(l, common);
    }
    *unknown = (rcal_unknown){unknown->id,      unknown->owner, unknown->value,
                              .parent = parent, .slope = 1,     .yields = true};
}

/* The same thing's unknown in an earlier run. */
static int earlier_run(const lister *l, const rcal_slot *slot) {
    for (size_t j = 0; j < l->out->spec.unknown_count; j++) {
        const rcal_unknown *unknown = &l->out->unknowns[j];
        if (unknown->id == slot->id && unknown->owner >= 0 &&
            l->rows->slots[unknown->owner].beacon == slot->beacon)
            return (int)j;
    }
    return RCAL_KNOWN;
}

/* Where the rough track found a beacon's offset or coordinate, or NaN. */
static double rough_value(const lister *l, const rcal_slot *slot) {
    const rcal_rough *rough = &l->log->rough[slot->run];
    const int j = rcal_run_find_beacon(&l->log->runs[slot->run], l->rows->beacons[slot->beacon].id);
    return slot->id == RCAL_BETA       ? rough->offsets[j]
           : slot->id == RCAL_BEACON_X ? rough->beacons[j].x
           : slot->id == RCAL_BEACON_Y ? rough->beacons[j].y
                                       : NAN;
}

/* With no odometry, the first two tags define the body: its origin is between them and its y along them. */
static void mount_tag(const lister *l, const rcal_slot *slot, rcal_unknown *unknown) {
    if (slot->tag > 1 || l->log->odometry)
        return;
    unknown->value = l->log->lever[slot->tag][slot->id - RCAL_LEVER_X];
    if (slot->id == RCAL_LEVER_X || slot->tag == 1)
        *unknown = (rcal_unknown){unknown->id, unknown->owner, unknown->value, .sd = held};
    if (slot->id == RCAL_LEVER_Y && slot->tag == 1) {
        unknown->parent = rcal_joint_unknown_find(l->out, RCAL_LEVER_Y, RCAL_LEVER_Y);
        unknown->slope = unknown->parent == RCAL_KNOWN ? 0 : -1;
    }
}

static int add_parameter(lister *l, const rcal_range_parameter *parameter) {
    const rcal_slot *slot = &l->rows->slots[parameter->slot];
    const bool by_run = slot->id == RCAL_BETA || rcal_parameter_at(slot->id)->each == RCAL_EACH_RUN;
    const int earlier = by_run ? earlier_run(l, slot) : RCAL_KNOWN;
    const bool chosen = rcal_priors_changed(l->log->priors, slot->id);
    if (earlier != RCAL_KNOWN && l->runs_share)
        return earlier;
    rcal_unknown unknown = with_prior(slot->id, (int)parameter->slot, &parameter->prior);
    /* Ranges alone say little of their own scale or shared offset, so the priors are what radios are like. */
    if ((slot->id == RCAL_KAPPA || slot->id == RCAL_BETA) && !chosen && !l->log->odometry && !l->log->truth)
        unknown.sd = rcal_parameter_at(slot->id)->typical_sd;
    if (slot->beacon >= 0 && !slot->term && !isnan(rough_value(l, slot)))
        unknown.value = rough_value(l, slot) - slot->origin;
    if (slot->id == RCAL_BETA && earlier != RCAL_KNOWN) {
        unknown = (rcal_unknown){slot->id, unknown.owner, unknown.value, 0, offset_drift, earlier,
                                 1,        .yields = true};
    } else if (slot->id == RCAL_BETA && !chosen && l->rows->beacon_count > 1) {
        pool(l, &unknown);
        unknown.spread = RCAL_OFFSET_SPREAD;
    } else if (slot->id == RCAL_HEIGHT) {
        /* Level with the tag, a height has no slope to climb by. */
        unknown.value = fmax(l->rows->rest[parameter->slot], 0.15 * l->rows->usual_distance);
        if (slot->beacon >= 0) {
            pool(l, &unknown);
            unknown.sd = height_spread;
        }
    } else if (slot->term == RCAL_TERM_SURVEY && slot->width == 0 && !chosen) {
        unknown.sd = 0;
        unknown.spread = RCAL_SURVEY_SD;
    } else if ((slot->id == RCAL_LEVER_X || slot->id == RCAL_LEVER_Y) && l->log->facing) {
        mount_tag(l, slot, &unknown);
    }
    if (slot->id == RCAL_KAPPA && l->out->scale_held && !l->log->odometry)
        unknown.sd = held;
    return add(l, unknown);
}

/* The solver holds the odometry's values at 1, 1 and 0, to which these are added. */
static int add_of_odometry(lister *l, rcal_parameter_id id, int owner, double start) {
    const rcal_prior prior = rcal_priors_at(l->log->priors, id, true);
    rcal_unknown unknown = with_prior(id, owner, &prior);
    const double neutral = id == RCAL_GYRO_BIAS ? 0 : 1;
    unknown.mean -= neutral;
    unknown.value = start - neutral;
    if (id == RCAL_ODOMETRY_SCALE && l->out->scale_held)
        unknown.sd = held;
    return add(l, unknown);
}

static void describe_legs(lister *l) {
    const rcal_joint_log *log = l->log;
    const int scale = log->odometry ? add_of_odometry(l, RCAL_ODOMETRY_SCALE, RCAL_NO_SLOT, 1) : RCAL_KNOWN;
    const int gain =
        log->odometry ? add_of_odometry(l, RCAL_TURN_GAIN, RCAL_NO_SLOT, log->rough->turn_gain) : RCAL_KNOWN;
    rcal_link *links = l->out->links;
    int bias = RCAL_KNOWN;
    for (size_t k = 0; k < log->run_count; k++) {
        const rcal_run *run = &log->runs[k];
        const bool odometry = rcal_run_reckons(run);
        if (odometry && (bias == RCAL_KNOWN || !l->runs_share))
            bias = add_of_odometry(l, RCAL_GYRO_BIAS, RCAL_NO_SLOT - (int)k, log->rough[k].gyro_bias);
        l->out->legs[k] = (rcal_leg){run,
                                     links,
                                     .floor = log->rough[k].floor,
                                     .odometry = odometry,
                                     .truth = run->truth_count > 0,
                                     .scale = scale,
                                     .turn_gain = gain,
                                     .gyro_bias = bias};
        links += run->beacon_count * (run->tag_count ? run->tag_count : 1);
    }
}

static rcal_link link_of(const lister *l, const rcal_group *group, size_t path) {
    rcal_link link = rcal_link_known(group->base[path]);
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        const int slot = group->slot[path][id];
        link.unknown[id] = slot < 0 ? RCAL_KNOWN : l->out->of_slot[slot];
        link.value[id] += slot >= 0 && link.unknown[id] == RCAL_KNOWN ? l->rows->rest[slot] : 0;
    }
    /* The observations put a beacon with no z level with a floor at 0. */
    if (!l->rows->is_spatial && isnan(l->rows->beacons[path ? group->reference : group->beacon].z) &&
        link.value[RCAL_BEACON_Z] == 0)
        link.value[RCAL_BEACON_Z] = l->log->rough[group->run].floor;
    return link;
}

rcal_link *rcal_joint_link_of(const rcal_joint_log *log, const rcal_joint_unknowns *u,
                              const rcal_group *group, size_t path) {
    const rcal_run *run = &log->runs[group->run];
    const rcal_range *range = &run->ranges[(size_t)log->rows.column[RCAL_COLUMN_INDEX][group->begin]];
    return u->links + (u->legs[group->run].links - u->links) + (size_t)range->tag * run->beacon_count +
           rcal_paths_of(range).beacon[path];
}

/* A link that is never heard is marked by a height of NaN, and otherwise copies one that is. */
static void describe_links(const lister *l) {
    const rcal_observations *rows = l->rows;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const rcal_run *run = &l->log->runs[group->run];
        rcal_link *links = l->out->links + (l->out->legs[group->run].links - l->out->links);
        const size_t count = run->beacon_count * (run->tag_count ? run->tag_count : 1);
        for (size_t j = 0; (group == rows->groups || group[-1].run != group->run) && j < count; j++) {
            links[j] = link_of(l, group, 0);
            links[j].value[RCAL_HEIGHT] = NAN;
        }
        for (size_t p = 0; p < rcal_group_paths(group).count; p++) {
            rcal_link *link = rcal_joint_link_of(l->log, l->out, group, p);
            if (isnan(link->value[RCAL_HEIGHT]) || rcal_is_distance(group->kind))
                *link = link_of(l, group, p);
        }
    }
}

static int compare_pairs(const void *a, const void *b) {
    const rcal_pair *p = a, *q = b;
    const double keys[][2] = {{p->beacon, q->beacon},
                              {p->has_from ? p->from : -1, q->has_from ? q->from : -1},
                              {p->link, q->link},
                              {fmax(p->distance, -1), fmax(q->distance, -1)}};
    for (size_t k = 0; k < RCAL_COUNT(keys); k++)
        if (keys[k][0] != keys[k][1])
            return keys[k][0] < keys[k][1] ? -1 : 1;
    return 0;
}

/* One for each placement between beacons that the robot also heard, at the median of its ranges. */
static bool describe_baselines(lister *l, const rcal_leg *leg) {
    const size_t count = leg->run->pair_count;
    rcal_pair *pairs = malloc((count + 1) * sizeof *pairs);
    double *ranges = malloc((count + 1) * sizeof *ranges);
    const bool allocated = pairs && ranges;
    if (allocated && count > 0)
        qsort(memcpy(pairs, leg->run->pairs, count * sizeof *pairs), count, sizeof *pairs, compare_pairs);
    for (size_t first = 0, end = 0; allocated && first < count; first = end) {
        const rcal_pair *pair = &pairs[first];
        for (; end < count && compare_pairs(pair, &pairs[end]) == 0; end++)
            ranges[end - first] = pairs[end].range;
        const rcal_baseline baseline = {&leg->links[pair->beacon],
                                        pair->has_from ? &leg->links[pair->from] : NULL, pair->distance,
                                        rcal_median(ranges, end - first)};
        if (!isnan(baseline.to->value[RCAL_HEIGHT]) &&
            (baseline.from ? !isnan(baseline.from->value[RCAL_HEIGHT]) : !isnan(pair->distance)))
            l->out->baselines[l->out->spec.baseline_count++] = baseline;
    }
    free(pairs);
    free(ranges);
    return allocated;
}

/* Like radios have like delays, so the tag has about half of what the offsets share. */
static void add_tag_delay(lister *l) {
    const int common = rcal_joint_unknown_find(l->out, RCAL_BETA, RCAL_NO_SLOT);
    const bool pooled = common != RCAL_KNOWN;
    l->out->spec.tag_delay =
        add(l, (rcal_unknown){RCAL_TAG_OFFSET, RCAL_NO_SLOT, pooled ? l->out->unknowns[common].value / 2 : 0,
                              0, pooled ? 0.02 : 1, common, pooled ? 0.5 : 0, pooled ? RCAL_OFFSET_SPREAD : 0,
                              true});
}

/* The first pose fixes what no survey does. Without a heading, the furthest beacon keeps its bearing. */
static void fix_frame(const lister *l) {
    rcal_leg *leg = l->out->legs;
    bool surveyed = leg->run->truth_count > 0;
    for (size_t j = 0; j < leg->run->beacon_count; j++)
        surveyed |= !isnan(leg->run->beacons[j].x) && !isnan(leg->links[j].value[RCAL_HEIGHT]);
    leg->position_sd = surveyed ? 0 : 100 * held;
    leg->heading_sd = leg->odometry ? 100 * held : 0;
    rcal_unknown *furthest = NULL;
    double reach = 0;
    for (size_t j = 0; !leg->odometry && j + 1 < l->out->spec.unknown_count; j++) {
        rcal_unknown *unknown = &l->out->unknowns[j];
        if ((unknown->id != RCAL_BEACON_X && unknown->id != RCAL_BEACON_Y) ||
            l->rows->slots[unknown->owner].term)
            continue;
        /* A coordinate is across the bearing as far as the other one is large. */
        rcal_slot other = l->rows->slots[unknown->owner];
        other.id = unknown->id == RCAL_BEACON_X ? RCAL_BEACON_Y : RCAL_BEACON_X;
        const rcal_pose *start = l->log->rough->poses;
        const double across =
            fabs(rough_value(l, &other) - (other.id == RCAL_BEACON_X ? start->x : start->y));
        furthest = across > reach ? unknown : furthest;
        reach = fmax(reach, across);
    }
    if (furthest)
        *furthest =
            (rcal_unknown){furthest->id, furthest->owner, furthest->value, furthest->value, 100 * held};
}

static bool describe(lister *l, const rcal_joint_model *model, rcal_range_parameter *parameters) {
    const size_t count = rcal_range_parameters(l->rows, model->range, l->log->priors, parameters);
    for (size_t slot = 0; slot < l->rows->slot_count; slot++)
        l->out->of_slot[slot] = RCAL_KNOWN;
    for (size_t k = 0; k < count; k++)
        if (parameters[k].id >= RCAL_KAPPA && parameters[k].id < RCAL_PATH_END)
            l->out->of_slot[parameters[k].slot] = add_parameter(l, &parameters[k]);
    for (size_t j = 0; j < l->out->spec.unknown_count; j++)
        l->out->unknowns[j].dispersion = model->dispersion;
    describe_legs(l);
    describe_links(l);
    for (size_t k = 0; k < l->log->run_count; k++)
        if (!describe_baselines(l, &l->out->legs[k]))
            return false;
    if (l->out->spec.baseline_count > 0)
        add_tag_delay(l);
    if (l->log->rough->mapped)
        fix_frame(l);
    return true;
}

rcal_status rcal_joint_unknowns_list(const rcal_joint_log *log, const rcal_joint_model *model,
                                     rcal_joint_unknowns *u, rcal_error *error) {
    const rcal_observations *rows = &log->rows;
    size_t links = 0, pairs = 0;
    for (const rcal_run *run = log->runs; run < log->runs + log->run_count; run++) {
        links += run->beacon_count * (run->tag_count ? run->tag_count : 1);
        pairs += run->pair_count;
    }
    *u = (rcal_joint_unknowns){.unknowns = calloc(rows->slot_count + log->run_count, sizeof *u->unknowns),
                               .legs = calloc(log->run_count + 1, sizeof *u->legs),
                               .links = calloc(links + 1, sizeof *u->links),
                               .baselines = calloc(pairs + 1, sizeof *u->baselines),
                               .of_slot = calloc(rows->slot_count, sizeof *u->of_slot),
                               .scale_held = log->rough->mapped && !log->taped};
    u->spec = (rcal_problem_spec){u->legs,
                                  u->unknowns,
                                  u->baselines,
                                  log->run_count,
                                  .tag_delay = RCAL_KNOWN,
                                  .terms = model->range.terms | rows->forced_terms,
                                  .spatial = model->spatial,
                                  .has_facing = log->facing,
                                  .family = model->range.family};
    lister l = {log, rows, u, (log->run_count - 1) * (rows->beacon_count + 2) > MOST_OF_RUNS};
    RCAL_SCRATCH(rcal_range_parameter, parameters, rows->slot_count, error);
    const bool done =
        u->unknowns && u->legs && u->links && u->baselines && u->of_slot && describe(&l, model, parameters);
    return done ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}

void rcal_joint_unknowns_free(rcal_joint_unknowns *u) {
    free(u->unknowns);
    free(u->legs);
    free(u->links);
    free(u->baselines);
    free(u->of_slot);
    *u = (rcal_joint_unknowns){0};
}
