/* Offsets that step. A candidate is a sharp edge in the fitted model's residuals, well beyond the edges that
 * the same series shows elsewhere, so that errors that wander or creep raise the bar and not the alarm. A
 * wall makes such edges too, but at places and not at times: a step must also show between visits to one
 * place. */
#include "calib/screen/sample.h"
#include "model/numeric/circle.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/parameter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 4096,
    ROWS_PER_BEACON = 160,
    MOST_ROWS = 16384,
    BLOCKS = 120, /* of a series, at most */
    LEAST_BLOCK = 4,
    WIDE = 10, /* blocks on each side of an edge */
    NARROW = 3,
    MOST_EDGES = 12,
    VISITS = 256,
    LEAST_REVISITS = 8
};

static const double least_z = 5;
static const double least_epoch = 5; /* s; anything briefer is a passer-by */

/* Of the noise's sd. A smaller step hardly widens the errors. */
static const double least_share = 0.6;
static const double warming = 0.03; /* m; radios drift this much as they warm up */

typedef struct {
    double time, value, x, y, z;
    int beacon;
} point;

typedef struct {
    point *points; /* in order of time */
    size_t count, block;
    double *scratch;
    double sd;
} series;

static double level(const series *line, size_t begin, size_t end, int beacon) {
    size_t count = 0;
    for (size_t i = begin; i < end; i++)
        if (beacon < 0 || line->points[i].beacon == beacon)
            line->scratch[count++] = line->points[i].value;
    return count >= LEAST_BLOCK ? rcal_median(line->scratch, count) : NAN;
}

/* The level after a row less the level before, over so many blocks. */
static double edge_at(const series *line, size_t row, size_t blocks, int beacon) {
    const size_t reach = blocks * line->block;
    return level(line, row, row + reach < line->count ? row + reach : line->count, beacon) -
           level(line, row > reach ? row - reach : 0, row, beacon);
}

/* The mean change from row to row, each counted up to `cap`. */
static double roughness(const series *line, size_t begin, size_t end, double cap) {
    double sum = 0;
    for (size_t i = begin + 1; i < end; i++)
        sum += fmin(fabs(line->points[i].value - line->points[i - 1].value), cap);
    return sum / (double)(end - begin - 1);
}

/* A blocked path's delay varies from one range to the next by a good part of itself. An offset does not. The
 * log of a ratio of roughnesses over n rows has an sd of about 1.3 / root n. */
static bool is_blockage(const series *line, size_t row, double size) {
    const size_t reach = WIDE * line->block * 2 / 3;
    const double cap = 2 * fabs(size) + 2 * line->sd, chance = exp(2.5 * 1.3 / sqrt((double)reach));
    const double before = roughness(line, row > reach ? row - reach : 0, row, cap);
    const double after = roughness(line, row, row + reach < line->count ? row + reach : line->count, cap);
    const double high = size > 0 ? after : before, low = size > 0 ? before : after;
    return high > fmax(chance * low, low + fabs(size) / 5);
}

static void remove_step(point *points, size_t count, const rcal_shift *shift, double share) {
    for (point *p = points; p < points + count; p++)
        p->value -= p->time >= shift->time ? share * shift->size : 0;
}

/* The row near `row` that best parts the two levels. */
static size_t sharpen(const series *line, size_t row, double size) {
    const size_t reach = WIDE * line->block, begin = row > reach ? row - reach : 0;
    const double middle = level(line, begin, row, -1) + size / 2;
    double sum = 0, least = INFINITY;
    size_t best = row;
    for (size_t i = begin; i + 1 < line->count && i < row + reach; i++) {
        sum += fmax(-1, fmin(1, (line->points[i].value - middle) / size));
        best = sum < least ? i + 1 : best;
        least = fmin(least, sum);
    }
    return best;
}

static double mean_of_middle(const double *values, size_t count) {
    double sum = 0, lowest = INFINITY, highest = -INFINITY;
    for (size_t k = 0; k < count; k++) {
        sum += values[k];
        lowest = values[k] < lowest ? values[k] : lowest;
        highest = values[k] > highest ? values[k] : highest;
    }
    return (sum - lowest - highest) / (double)(count - 2);
}

/* The first row after the clearest edge that has not been tried, or 0. */
static size_t clearest_edge(const series *line, const double *levels, size_t width, bool *tried) {
    const size_t blocks = line->count / line->block;
    double edge[BLOCKS], sorted[BLOCKS], usual;
    size_t count = 0, best = 0;
    for (size_t b = NARROW + 1; b + NARROW < blocks; b++) {
        const size_t before = b < width ? b : width, after = blocks - b < width ? blocks - b : width;
        sorted[count++] = edge[b] =
            (mean_of_middle(levels + b, after) - mean_of_middle(levels + b - before, before)) /
            sqrt((1.0 / (double)before + 1.0 / (double)after) * (double)width / 2);
    }
    const double white = 1.25 * line->sd * sqrt(2 / (double)(width * line->block));
    /* The quieter edges alone set the bar, since each step lifts a sixth of them. */
    usual = rcal_median(sorted, count);
    for (size_t k = 0; k < count; k++)
        sorted[k] = fabs(sorted[k] - usual);
    const double lower_third_per_sd = 0.43;
    double bar = least_z * fmax(rcal_quantile(sorted, count, 1.0 / 3) / lower_third_per_sd, white);
    for (size_t b = NARROW + 1; b + NARROW < blocks; b++)
        if (!tried[b] && fabs(edge[b] - usual) > bar) {
            bar = fabs(edge[b] - usual);
            best = b;
        }
    for (size_t b = best > NARROW ? best - NARROW : 0; best && b <= best + NARROW; b++)
        tried[b] = true;
    return best * line->block;
}

/* Whether three quarters of the beacons, and at least two, show the edge. */
static bool is_shared(const series *line, size_t row, double size) {
    enum { MOST_ASKED = 16 };
    bool asked[RCAL_MAX_BEACONS] = {false};
    size_t heard = 0, showing = 0;
    for (size_t i = row; i < line->count && i < row + WIDE * line->block && heard < MOST_ASKED; i++) {
        const int beacon = line->points[i].beacon;
        const double share = asked[beacon] ? NAN : edge_at(line, row, WIDE, beacon) / size;
        asked[beacon] = true;
        heard += !isnan(share);
        showing += share > 0.5 && share < 2;
    }
    return showing >= 2 && 4 * showing >= 3 * heard;
}

/* Takes each edge that it finds out of the series. They come in order of time. */
static size_t find_edges(const series *line, int beacon, rcal_shift *edges) {
    bool tried[BLOCKS] = {false};
    size_t count = 0;
    while (count < MOST_EDGES) {
        double levels[BLOCKS];
        for (size_t b = 0; b < line->count / line->block; b++)
            levels[b] = level(line, b * line->block, (b + 1) * line->block, -1);
        size_t row = clearest_edge(line, levels, WIDE, tried);
        /* Terms that mimic a step leave ramps on both sides of it, and only a narrow edge stands out. */
        row = row == 0 ? clearest_edge(line, levels, NARROW, tried) : row;
        if (row == 0)
            break;
        row = sharpen(line, row, edge_at(line, row, WIDE, -1));
        const point *p = &line->points[row];
        const rcal_shift edge = {(p[-1].time + p->time) / 2, edge_at(line, row, WIDE, -1), beacon};
        bool lasts =
            fmin(p->time - line->points->time, line->points[line->count - 1].time - p->time) > least_epoch;
        for (size_t k = 0; k < count; k++)
            lasts &= fabs(edges[k].time - edge.time) > least_epoch;
        /* On a ramp the narrow edge is three tenths of the wide one. */
        if (!lasts || is_blockage(line, row, edge.size) || !(fabs(edge.size) > least_share * line->sd) ||
            !(edge_at(line, row, NARROW, -1) / edge.size > 0.6) ||
            (beacon < 0 && !is_shared(line, row, edge.size)))
            continue;
        remove_step(line->points, line->count, &edge, 1);
        size_t k = count++;
        for (; k > 0 && edges[k - 1].time > edge.time; k--)
            edges[k] = edges[k - 1];
        edges[k] = edge;
    }
    /* A step must also stand clear of what the errors do between the steps. */
    for (size_t i = 0; count > 0 && i < line->count; i++)
        line->scratch[i] = line->points[i].value;
    const double sd = count ? rcal_robust_sd(line->scratch, line->count, NULL) : 0;
    const double least = fmax(1.5 * sqrt(fmax(sd * sd - line->sd * line->sd, 0)), warming);
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (fabs(edges[k].size) > least)
            edges[kept++] = edges[k];
        else
            remove_step(line->points, line->count, &edges[k], -1);
    return kept;
}

static double squared_distance(const point *a, const point *b) {
    return (a->x - b->x) * (a->x - b->x) + (a->y - b->y) * (a->y - b->y) + (a->z - b->z) * (a->z - b->z);
}

/* Two visits to one place. */
typedef struct {
    size_t here, there;
} revisit;

/* For places along the path, the nearest point of another visit, if that is within a seventh of the path's
 * size. Places are spaced by distance, so that a long stay counts once. */
static size_t find_revisits(const series *line, revisit *revisits) {
    const point *points = line->points, *last = NULL;
    double size = 0;
    for (size_t i = 0; i < line->count; i++)
        size +=
            squared_distance(&points[i], &points[(i + line->count / 2) % line->count]) / (double)line->count;
    const double near = size / 50;
    size_t count = 0;
    for (size_t i = 0; i < line->count && count < VISITS; i += line->count / VISITS + 1) {
        if (last && squared_distance(last, &points[i]) <= near / 8)
            continue;
        last = &points[i];
        revisits[count] = (revisit){i, i};
        double least = near;
        for (size_t k = 0; k < line->count; k++) {
            const double apart = squared_distance(last, &points[k]);
            if (apart < least && (k > i ? k - i : i - k) > WIDE * line->block) {
                least = apart;
                revisits[count].there = k;
            }
        }
        count += revisits[count].there != i;
    }
    return count;
}

/* What these edges add to the first row and not to the second. */
static double step_between(const series *line, revisit rows, const rcal_shift *edges, size_t count) {
    double sum = 0;
    for (const rcal_shift *edge = edges; edge < edges + count; edge++)
        sum += edge->size *
               ((line->points[rows.here].time >= edge->time) - (line->points[rows.there].time >= edge->time));
    return sum;
}

/* Over a few rows, so that lasting errors and not the noise set how well visits agree. */
static double level_near(const series *line, size_t row) {
    const size_t begin = row < LEAST_BLOCK / 2 ? 0 : row - LEAST_BLOCK / 2;
    const size_t end = begin + LEAST_BLOCK < line->count ? begin + LEAST_BLOCK : line->count;
    return level(line, end - LEAST_BLOCK, end, -1);
}

/* The log odds of these edges being steps, by how much closer the visits agree without them. `differences`
 * are between the visits' levels. It is NaN when too few visits straddle the edges. */
static double log_odds(const series *line, const revisit *revisits, const double *differences, size_t count,
                       const rcal_shift *edges, size_t edge_count) {
    double along = 0, squares = 0, straddling = 0, by_chance = 0, left[VISITS];
    for (size_t k = 0; k < count; k++) {
        const double step = step_between(line, revisits[k], edges, edge_count);
        const size_t apart = (size_t)labs((long)revisits[k].here - (long)revisits[k].there);
        const size_t elsewhere =
            (size_t)(fmod((double)k * RCAL_GOLDEN_ANGLE / (2 * RCAL_PI), 1) * (double)(line->count - apart));
        by_chance += pow(step_between(line, (revisit){elsewhere, elsewhere + apart}, edges, edge_count), 2);
        const double limit = 2 * fabs(step) + 3 * line->sd;
        along += step * fmax(-limit, fmin(limit, differences[k]));
        squares += step * step;
        straddling += fabs(step) > least_share * line->sd;
        left[k] = differences[k] - step;
    }
    if (straddling < LEAST_REVISITS)
        return NAN;
    /* Steps part two visits to one place as often as any two rows that far apart in time. A wall parts only
     * those at its edge. */
    if (squares < by_chance / 2 || along < 0.6 * squares)
        return -INFINITY;
    /* Each pair of visits is met from both ends. */
    const double sd = rcal_robust_sd(left, count, NULL);
    return (2 * along - squares) / (4 * sd * sd) - RCAL_DECISIVE_NATS * (double)edge_count;
}

/* Keeps the edges that revisits bear out, taking neighbours together since an offset may step and step back.
 * With no revisit to go by, an edge that all beacons share stands, and one beacon's own may be a wall. */
static size_t confirm(const series *line, rcal_shift *edges, size_t count, rcal_shift *kept) {
    revisit revisits[VISITS];
    for (size_t k = 0; k < count; k++)
        remove_step(line->points, line->count, &edges[k], -1);
    const size_t revisit_count = count ? find_revisits(line, revisits) : 0;
    size_t kept_count = 0;
    while (count > 0) {
        double differences[VISITS];
        for (size_t k = 0; k < revisit_count; k++)
            differences[k] = level_near(line, revisits[k].here) - level_near(line, revisits[k].there);
        size_t first = 0, length = 0;
        double most = -INFINITY;
        for (size_t a = 0; a < count; a++)
            for (size_t n = 1; a + n <= count; n++) {
                double odds = log_odds(line, revisits, differences, revisit_count, edges + a, n);
                odds = isnan(odds) && n == 1 && edges->beacon < 0 ? 0 : odds;
                if (odds >= 0 && odds > most) {
                    most = odds;
                    first = a;
                    length = n;
                }
            }
        if (length == 0)
            break;
        for (size_t k = first; k < first + length; k++) {
            remove_step(line->points, line->count, &edges[k], 1);
            kept[kept_count++] = edges[k];
        }
        count -= length;
        memmove(edges + first, edges + first + length, (count - first) * sizeof *edges);
    }
    return kept_count;
}

static size_t find_steps(series *line, int beacon, rcal_shift *steps) {
    if (line->count / line->block < 2 * (size_t)WIDE)
        return 0;
    for (size_t i = 1; i < line->count; i++)
        line->scratch[i - 1] = line->points[i].value - line->points[i - 1].value;
    line->sd = rcal_robust_sd(line->scratch, line->count - 1, NULL) / sqrt(2);
    rcal_shift edges[MOST_EDGES];
    return confirm(line, edges, find_edges(line, beacon, edges), steps);
}

static int shifts_by_time(const void *left, const void *right) {
    const rcal_shift *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : a->beacon - b->beacon;
}

static void lay_out(const rcal_row_sample *sample, const double *residuals, int beacon, series *line) {
    line->count = 0;
    for (size_t k = 0; k < sample->count; k++) {
        const size_t i = sample->by_time[k];
        const rcal_range *row = &sample->rows[i];
        const rcal_pose *pose = &sample->poses[i];
        const double sign = rcal_offset_gain(row, beacon);
        if (sign != 0 && !isnan(residuals[i] + pose->x))
            line->points[line->count++] =
                (point){row->time, sign * residuals[i], pose->x, pose->y, pose->z, row->beacon};
    }
    line->block = line->count / BLOCKS < LEAST_BLOCK ? LEAST_BLOCK : line->count / BLOCKS + 1;
}

/* A step that all share may have stood out for the quietest beacon alone. */
static void widen_if_shared(const rcal_row_sample *sample, const double *residuals, series *line,
                            rcal_shift *step) {
    lay_out(sample, residuals, -1, line);
    const size_t row = RCAL_LOWER_BOUND(line->points, line->count, time, step->time);
    step->beacon = is_shared(line, row, step->size) ? -1 : step->beacon;
}

static double largest(const rcal_shift *steps, size_t count) {
    double size = 0;
    for (size_t k = 0; k < count; k++)
        size = fmax(size, fabs(steps[k].size));
    return size;
}

/* The shared steps, then those of one beacon after another. A step shows in the differences of other beacons
 * too, at half its size or less, so the largest goes first. */
static size_t find_all(const rcal_row_sample *sample, double *residuals, series *line, rcal_shift *shifts) {
    const int beacons = (int)sample->s->run->beacon_count;
    double size[RCAL_MAX_BEACONS];
    /* On a large site the sample has too few rows of any one beacon. */
    const bool own_steps = sample->count >= (size_t)beacons * LEAST_BLOCK * WIDE;
    size_t count = 0;
    for (int beacon = -1; beacon < beacons;) {
        lay_out(sample, residuals, beacon, line);
        const size_t end = count + find_steps(line, beacon, shifts + count);
        for (; count < end; count++) {
            if (beacon >= 0)
                widen_if_shared(sample, residuals, line, &shifts[count]);
            for (size_t i = 0; i < sample->count; i++)
                if (sample->rows[i].time >= shifts[count].time)
                    residuals[i] -=
                        rcal_offset_gain(&sample->rows[i], shifts[count].beacon) * shifts[count].size;
        }
        for (int j = 0; beacon < 0 && j < beacons; j++) {
            if (own_steps)
                lay_out(sample, residuals, j, line);
            size[j] = own_steps ? largest(shifts + count, find_steps(line, j, shifts + count)) : 0;
        }
        if (beacon >= 0)
            size[beacon] = 0;
        beacon = beacons;
        for (int j = 0; j < beacons; j++)
            beacon = size[j] > (beacon < beacons ? size[beacon] : 0) ? j : beacon;
    }
    qsort(shifts, count, sizeof *shifts, shifts_by_time);
    return count;
}

/* A wall's delay varies from one range to the next far more than the noise does, and would hide any step. So
 * stretches that are several times as rough as the smoothest fifth of their series are passed over. */
static void pass_over_rough_stretches(double *residuals, size_t count, double *scratch) {
    enum { REACH = 4, SPAN = 2 * REACH };
    const double rougher = 3;
    double change[SPAN], sorted[VISITS];
    size_t sampled = 0;
    for (size_t i = 0; i < count && count > SPAN; i++) {
        const size_t first = i < REACH ? 0 : (i + REACH < count ? i - REACH : count - SPAN - 1);
        for (size_t k = 0; k < SPAN; k++)
            change[k] = isnan(residuals[first + k + 1] - residuals[first + k])
                            ? 0
                            : fabs(residuals[first + k + 1] - residuals[first + k]);
        scratch[i] = mean_of_middle(change, SPAN);
        if (scratch[i] > 0 && i % (count / VISITS + 1) == 0)
            sorted[sampled++] = scratch[i];
    }
    const double limit = rougher * rcal_quantile(sorted, sampled, 0.2);
    for (size_t i = 0; sampled > 0 && i < count; i++)
        residuals[i] = scratch[i] > limit ? NAN : residuals[i];
}

/* Fills residuals about each series' own level, and says whether they wander: whether they are much wider
 * than their changes from row to row imply. */
static rcal_status fit_residuals(const rcal_row_sample *sample, rcal_range_model model, double *residuals,
                                 bool *wander) {
    const rcal_amendment none = rcal_no_amendment(sample);
    rcal_sample_fit fit;
    RCAL_TRY(rcal_row_sample_fit(sample, &none, model, &fit, residuals, NULL));
    double *scratch = sample->scratch, excess = 0;
    for (const rcal_sample_series *own = sample->series; own < sample->series + sample->series_count; own++) {
        size_t count = 0;
        pass_over_rough_stretches(residuals + own->begin, own->end - own->begin, scratch);
        for (size_t i = own->begin + 1; i < own->end; i++)
            if (!isnan(residuals[i] - residuals[i - 1]))
                scratch[count++] = residuals[i] - residuals[i - 1];
        const double white = rcal_robust_sd(scratch, count, NULL) / sqrt(2);
        count = 0;
        for (size_t i = own->begin; i < own->end; i++)
            if (!isnan(residuals[i]))
                scratch[count++] = residuals[i];
        double offset;
        const double sd = rcal_robust_sd(scratch, count, &offset);
        excess += white > 0 && sd > 0 ? (double)count * log(sd / white) : 0;
        for (size_t i = own->begin; i < own->end; i++)
            residuals[i] -= offset;
    }
    *wander = excess > (double)fit.count * log(1.2);
    return RCAL_OK;
}

static void report(const rcal_screener *s) {
    for (const rcal_shift *shift = s->run->shifts; shift < s->run->shifts + s->run->shift_count; shift++)
        rcal_screen_warn(s, s->file, "the offset of %s%s steps by %+.2f m, %.0f s into the run (time %.1f)",
                         shift->beacon < 0 ? "every beacon" : "beacon ",
                         shift->beacon < 0 ? "" : s->run->beacons[shift->beacon].id, shift->size,
                         shift->time - s->rows[0].time, shift->time);
}

rcal_status rcal_screen_shifts(const rcal_screener *s) {
    rcal_run *run = s->run;
    RCAL_AUTO(rcal_row_sample) sample = {0};
    const double wanted = fmin(fmax(ROWS, (double)(ROWS_PER_BEACON * run->beacon_count)), MOST_ROWS);
    RCAL_TRY(rcal_row_sample_create(s, (size_t)wanted, &sample));
    RCAL_SCRATCH(double, residuals, sample.count, s->error);
    RCAL_SCRATCH(point, points, sample.count, s->error);
    series line = {.points = points, .scratch = sample.scratch};
    free(run->shifts);
    run->shifts = malloc((run->beacon_count + 2) * MOST_EDGES * sizeof *run->shifts);
    if (!run->shifts)
        return RCAL_OUT_OF_MEMORY(s->error);
    for (size_t first = 0; first < sample.series_count;) {
        const rcal_row_sample part = rcal_row_sample_part(&sample, first);
        bool wander;
        RCAL_TRY(fit_residuals(&part, (rcal_range_model){RCAL_FAMILY_NORMAL, RCAL_TERM_SCALE}, residuals,
                               &wander));
        /* A lag or a height can mimic part of a step or a wall, but not of the changes from row to row, which
         * are what a fit with correlated errors heeds. */
        if (wander)
            RCAL_TRY(fit_residuals(&part, rcal_screening_model(RCAL_TERM_LAG | RCAL_TERM_CORRELATED),
                                   residuals, &wander));
        first += part.series_count;
    }
    run->shift_count = find_all(&sample, residuals, &line, run->shifts);
    report(s);
    return RCAL_OK;
}
