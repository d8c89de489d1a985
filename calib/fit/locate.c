/* Each beacon in turn is tried on finer and finer grids. Its errors are taken as Laplace's about a free
 * offset, which heeds little of any outlier, and serves for differences as for ranges. */
#include "calib/fit/locate.h"

#include "calib/fit/mean.h"
#include "model/layout.h"
#include "model/numeric/order.h"

enum { ROWS = 96, SIDE = 9, LEVELS = 10, SWEEPS = 3 };

/* Whether this path leads to the beacon whose x is in `slot`. */
static bool leads_to(const rcal_group *group, size_t path, size_t slot) {
    return group->slot[path][RCAL_BEACON_X] == (int)slot;
}

static void move_beacon(rcal_observations *rows, size_t slot, const double *position) {
    for (int k = 0; k < 3; k++) {
        if (rows->slots[slot + k].term || !rows->slots[slot + k].name[0])
            continue;
        rows->slots[slot + k].origin = position[k];
        for (rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
            for (size_t p = 0; p < RCAL_MOST_PATHS; p++)
                if (leads_to(group, p, slot))
                    group->base[p][RCAL_BEACON_X + k] = position[k];
    }
}

/* A sample of one beacon's measurements, each less the part that its other paths explain. */
typedef struct {
    size_t count;
    double value[RCAL_PATH_END], position[3][ROWS], range[ROWS];
    double finest; /* m; no place gains by fitting closer than noise and an unknown scale error allow */
} sample;

static void take_sample(const rcal_observations *rows, size_t slot, sample *s) {
    size_t total = 0, seen = 0;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        total += leads_to(group, 0, slot) || leads_to(group, 1, slot) ? group->end - group->begin : 0;
    s->count = 0;
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const size_t own = leads_to(group, 1, slot);
        if (!leads_to(group, own, slot))
            continue;
        rcal_group_values values;
        rcal_group_values_at(group, rows->rest, &values);
        memcpy(s->value, values.value[own], sizeof s->value);
        for (size_t i = group->begin; i < group->end; i++) {
            if (seen++ % (total / ROWS + 1))
                continue;
            for (int k = 0; k < 3; k++)
                s->position[k][s->count] = rows->column[RCAL_COLUMN_POSITION + k][i];
            const rcal_body body = rcal_level_body(s->position[0][s->count], s->position[1][s->count],
                                                   s->position[2][s->count], 1, 0);
            rcal_prediction other = {0};
            if (values.paths.count > 1)
                rcal_path_predict(values.value[1 - own], 0, &body, &other);
            s->range[s->count++] = values.paths.sign[own] * rows->column[RCAL_COLUMN_RANGE][i] + other.range;
        }
    }
    double copy[ROWS];
    memcpy(copy, s->range, sizeof copy);
    s->finest = 0.02 + 2 * rcal_parameter_at(RCAL_KAPPA)->typical_sd * rcal_robust_sd(copy, s->count, NULL);
}

/* Minus the log posterior. From a short track a far beacon with a large offset fits as well as the true one,
 * so the offset has a Cauchy prior. */
static double misfit(const sample *s, double *offset) {
    const double offset_scale = rcal_parameter_at(RCAL_BETA)->typical_sd;
    double errors[ROWS], total = 0;
    for (size_t i = 0; i < s->count; i++) {
        const rcal_body body = rcal_level_body(s->position[0][i], s->position[1][i], s->position[2][i], 1, 0);
        rcal_prediction prediction;
        rcal_path_predict(s->value, 0, &body, &prediction);
        errors[i] = s->range[i] - prediction.range;
    }
    const double median = *offset = rcal_median(errors, s->count);
    for (size_t i = 0; i < s->count; i++)
        total += fabs(errors[i] - median);
    return (double)s->count * log(hypot(total / (double)s->count, s->finest)) +
           log1p(pow(median / offset_scale, 2));
}

/* Leaves the best position in `best`, which starts at the centre, and returns its misfit. Only the `free`
 * coordinates move. */
static double search_grids(sample *s, const bool *free, double reach, double *best) {
    double *position = s->value + RCAL_BEACON_X, least = INFINITY, offset;
    for (int level = 0; level < LEVELS; level++) {
        const double centre[] = {best[0], best[1], best[2]}, step = ldexp(reach, 1 - level) / (SIDE - 1);
        const int sides[] = {free[0] ? SIDE : 1, free[1] ? SIDE : 1, free[2] ? SIDE : 1};
        for (int cell = 0; cell < sides[0] * sides[1] * sides[2]; cell++) {
            for (int k = 0, rest = cell; k < 3; rest /= sides[k++])
                position[k] = centre[k] + step * (rest % sides[k] - 0.5 * (sides[k] - 1));
            const double found = misfit(s, &offset);
            if (found < least) {
                least = found;
                memcpy(best, position, 3 * sizeof *best);
            }
        }
    }
    return least;
}

/* A short track leaves a ridge along which distance trades against offset, and a nearly straight one a second
 * ridge across its line. Coarse grids cannot rank those, so each is searched again where the offset is 0. */
static void try_ridges(sample *s, const bool *free, double *best) {
    rcal_beacon places[ROWS];
    for (size_t i = 0; i < s->count; i++)
        places[i] = (rcal_beacon){.x = s->position[0][i], .y = s->position[1][i]};
    const rcal_layout line = rcal_layout_of(places, s->count, 0);
    memcpy(s->value + RCAL_BEACON_X, best, 3 * sizeof *best);
    double offset, least = misfit(s, &offset);
    const double distance = fabs(hypot(best[0] - line.x, best[1] - line.y) + offset);
    const double bearing = atan2(best[1] - line.y, best[0] - line.x) - line.direction;
    for (int side = -1; side <= 1; side += 2) {
        const double way = line.direction + side * bearing;
        double other[] = {line.x + distance * cos(way), line.y + distance * sin(way), best[2]};
        const double found = search_grids(s, free, distance / 4, other);
        if (found < least)
            memcpy(best, other, sizeof other);
        least = fmin(least, found);
    }
}

static bool is_missing(const rcal_slot *slot) {
    return slot->name[0] && !slot->term;
}

void rcal_locate_beacons(rcal_observations *rows) {
    double centre[3], spread = 0, sizes[ROWS];
    for (int k = 0; k < 3; k++) {
        const double *column = rows->column[RCAL_COLUMN_POSITION + k];
        centre[k] = rcal_sum(rows->count, column) / (double)rows->count;
        for (size_t i = 0; i < rows->count; i++)
            spread = fmax(spread, fabs(column[i] - centre[k]));
    }
    for (size_t i = 0; i < ROWS; i++)
        sizes[i] = fabs(rows->column[RCAL_COLUMN_RANGE][i * rows->count / ROWS]);
    /* A range may be mostly offset, so it widens the search only so far. */
    const double reach = fmax(2 * spread + fmin(rcal_quantile(sizes, ROWS, 0.9), 10 * spread), 1);
    const int sweeps = rcal_distance_count(rows->kind_count) < rows->count ? SWEEPS : 1;
    for (int sweep = -1; sweep < sweeps; sweep++)
        for (size_t slot = RCAL_RADIO_END; slot < rows->slot_count; slot++) {
            rcal_slot *x = &rows->slots[slot];
            if (x->id != RCAL_BEACON_X || !(is_missing(x) || is_missing(x + 2)))
                continue;
            const bool free[] = {is_missing(x), is_missing(x + 1), is_missing(x + 2)};
            double best[] = {centre[0], centre[1], centre[2]};
            sample s = {0};
            take_sample(rows, slot, &s);
            for (int k = 0; k < 3; k++) {
                best[k] = free[k] ? best[k] : s.value[RCAL_BEACON_X + k];
                x[k].width = free[k] ? reach : x[k].width;
            }
            if (sweep >= 0)
                search_grids(&s, free, reach, best);
            if (sweep == sweeps - 1 && free[0])
                try_ridges(&s, free, best);
            move_beacon(rows, slot, best);
        }
}
