/* Swapped ids and ranges in feet, found without the truth: ranges of one moment must meet at a point. Three
 * beacons leave too little to check, and a swap that mirrors the layout meets just as well. */
#include "calib/screen/screener_private.h"
#include "model/numeric/order.h"

#include <math.h>

enum { LEAST_BEACONS = 4, MOST_BEACONS = 16, MOMENTS = 32, LEAST_MOMENTS = 12, SEARCH_ROWS = 256, STEPS = 6 };

static const double longest_wait = 5; /* s between the two replies that a range is interpolated from */
static const double least_misfit = 0.15, least_gain = 4, foot = 0.3048;

typedef struct {
    double x, y;
} point;

typedef struct {
    size_t beacons, moments;
    point place[MOST_BEACONS];
    double range[MOMENTS][MOST_BEACONS]; /* NaN for a beacon that was silent or is unsurveyed */
} puzzle;

static double range_at(const rcal_screener *s, size_t row, int beacon) {
    const rcal_range *rows = s->rows;
    size_t before = row, after = row;
    while (before > 0 && row - before < SEARCH_ROWS && rows[before].beacon != beacon)
        before--;
    while (after + 1 < s->count && after - row < SEARCH_ROWS && rows[after].beacon != beacon)
        after++;
    const double wait = rows[after].time - rows[before].time;
    if (rows[before].beacon != beacon || rows[after].beacon != beacon || wait > longest_wait)
        return NAN;
    const double share = wait > 0 ? (rows[row].time - rows[before].time) / wait : 0;
    return rows[before].range + share * (rows[after].range - rows[before].range);
}

static void set_puzzle(const rcal_screener *s, puzzle *p) {
    *p = (puzzle){.beacons = s->run->beacon_count};
    for (size_t j = 0; j < p->beacons; j++)
        p->place[j] = (point){s->run->beacons[j].x, s->run->beacons[j].y};
    for (size_t k = 0; k < MOMENTS; k++) {
        size_t heard = 0;
        for (size_t j = 0; j < p->beacons; j++) {
            const double range =
                isnan(p->place[j].x) ? NAN : range_at(s, (2 * k + 1) * s->count / MOMENTS / 2, (int)j);
            p->range[p->moments][j] = range;
            heard += !isnan(range);
        }
        p->moments += heard >= LEAST_BEACONS;
    }
}

/* One damped Gauss-Newton step. Returns the mean squared residual before it. */
static double improve(const puzzle *p, const double *range, double scale, point *at) {
    double xx = 1e-3, xy = 0, yy = 1e-3, gx = 0, gy = 0, squares = 0, count = 0;
    for (size_t j = 0; j < p->beacons; j++) {
        if (isnan(range[j]))
            continue;
        const double dx = at->x - p->place[j].x, dy = at->y - p->place[j].y,
                     distance = sqrt(dx * dx + dy * dy) + 1e-9;
        const double ux = dx / distance, uy = dy / distance, residual = range[j] * scale - distance;
        xx += ux * ux;
        xy += ux * uy;
        yy += uy * uy;
        gx += ux * residual;
        gy += uy * residual;
        squares += residual * residual;
        count++;
    }
    at->x += (yy * gx - xy * gy) / (xx * yy - xy * xy);
    at->y += (xx * gy - xy * gx) / (xx * yy - xy * xy);
    return squares / count;
}

/* The root mean square residual at the best point, from starts round the nearest beacon's ring. */
static double moment_misfit(const puzzle *p, const double *range, double scale) {
    static const point directions[] = {{0.96, 0.28}, {-0.28, 0.96}, {-0.96, -0.28}, {0.28, -0.96}};
    size_t nearest = 0;
    for (size_t j = 1; j < p->beacons; j++)
        nearest = range[j] < range[nearest] || isnan(range[nearest]) ? j : nearest;
    double best = INFINITY;
    for (size_t k = 0; k < RCAL_COUNT(directions); k++) {
        point at = {p->place[nearest].x + range[nearest] * directions[k].x,
                    p->place[nearest].y + range[nearest] * directions[k].y};
        for (int step = 0; step < STEPS; step++)
            best = fmin(best, improve(p, range, scale, &at));
    }
    return sqrt(best);
}

/* The median over the moments, at the scale error that suits them best. */
static double misfit(const puzzle *p, double unit) {
    double best = INFINITY, each[MOMENTS];
    for (int percent = -9; percent <= 3 && best >= least_misfit; percent += 3) {
        for (size_t k = 0; k < p->moments; k++)
            each[k] = moment_misfit(p, p->range[k], unit * (1 + 0.01 * percent));
        best = fmin(best, rcal_median(each, p->moments));
    }
    return best;
}

static void swap_places(puzzle *p, size_t a, size_t b) {
    const point held = p->place[a];
    p->place[a] = p->place[b];
    p->place[b] = held;
}

rcal_status rcal_screen_blind_mistakes(const rcal_screener *s) {
    if (s->run->range_count == 0 || s->rows[0].kind != RCAL_KIND_RANGE ||
        s->run->beacon_count < LEAST_BEACONS || s->run->beacon_count > MOST_BEACONS ||
        s->count < (size_t)MOMENTS * LEAST_BEACONS)
        return RCAL_OK;
    puzzle p;
    set_puzzle(s, &p);
    const double as_given = p.moments >= LEAST_MOMENTS ? misfit(&p, 1) : 0;
    double reach = 0;
    for (size_t j = 0; j < p.beacons; j++)
        for (size_t k = 0; k < j; k++)
            reach = fmax(reach, hypot(p.place[j].x - p.place[k].x, p.place[j].y - p.place[k].y));
    if (as_given < least_misfit + 0.02 * reach)
        return RCAL_OK;

    double best = as_given / least_gain;
    if (misfit(&p, 0.001) < 0.001 * best)
        return rcal_screen_refuse(s, s->file, "not millimetres");
    if (misfit(&p, foot) < foot * best)
        return rcal_screen_refuse(
            s, s->file,
            "ranges of one moment meet at a point only if they are in feet, but they must be in metres");
    size_t first = 0, second = 0;
    for (size_t a = 0; a < p.beacons; a++) {
        for (size_t b = a + 1; b < p.beacons; b++) {
            swap_places(&p, a, b);
            const double swapped = isnan(p.place[a].x + p.place[b].x) ? INFINITY : misfit(&p, 1);
            swap_places(&p, a, b);
            if (swapped < best) {
                best = swapped;
                first = a;
                second = b;
            }
        }
    }
    if (first == second)
        return RCAL_OK;
    return rcal_screen_refuse(
        s, "beacons.csv",
        "two ids seem to be swapped: ranges of one moment miss each other by %.2g m, but by %.2g m "
        "when beacons %s and %s change places",
        as_given, best, s->run->beacons[first].id, s->run->beacons[second].id);
}
