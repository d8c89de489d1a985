#include "calib/joint/mapping.h"
#include "model/kind.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SIGHTINGS = 96, FEWEST_SIGHTINGS = 8, REWEIGHTINGS = 4 };

void rcal_baseline_add(rcal_baseline_sums *sums, const double place[2], double range) {
    if (sums->count++ == 0) {
        sums->origin[0] = place[0];
        sums->origin[1] = place[1];
    }
    const double x = place[0] - sums->origin[0], y = place[1] - sums->origin[1];
    sums->sum[0] += x;
    sums->sum[1] += y;
    sums->products[0] += x * x;
    sums->products[1] += x * y;
    sums->products[2] += y * y;
    sums->range += range;
}

bool rcal_baseline_is_wide(const rcal_baseline_sums *sums) {
    const double n = sums->count, x = sums->sum[0] / n, y = sums->sum[1] / n;
    const double xx = sums->products[0] / n - x * x, xy = sums->products[1] / n - x * y;
    const double yy = sums->products[2] / n - y * y, minor = (xx + yy) / 2 - hypot((xx - yy) / 2, xy);
    /* The mirror image's ranges then differ by about a tenth. */
    return n >= FEWEST_SIGHTINGS && minor > pow(0.05 * sums->range / n, 2);
}

/* One beacon's ranges, with where each was made. */
typedef struct {
    size_t count;
    double x[MOST_SIGHTINGS], y[MOST_SIGHTINGS], range[MOST_SIGHTINGS];
} sightings;

/* Weighted means and covariances of x, y, and t = r^2 - |p|^2, about the first place. */
static void solve_position(const sightings *s, const double *weight, double position[2], double *constant) {
    double total = 0, mean[3] = {0}, xx = 0, xy = 0, yy = 0, xt = 0, yt = 0;
    for (size_t i = 0; i < s->count; i++) {
        const double x = s->x[i] - s->x[0], y = s->y[i] - s->y[0],
                     t = s->range[i] * s->range[i] - x * x - y * y;
        const double w = weight[i];
        total += w;
        mean[0] += w * x, mean[1] += w * y, mean[2] += w * t;
        xx += w * x * x, xy += w * x * y, yy += w * y * y, xt += w * x * t, yt += w * y * t;
    }
    xx -= mean[0] * mean[0] / total, xy -= mean[0] * mean[1] / total, yy -= mean[1] * mean[1] / total;
    xt -= mean[0] * mean[2] / total, yt -= mean[1] * mean[2] / total;
    const double determinant = xx * yy - xy * xy + 1e-9 * (xx + yy) * (xx + yy) + 1e-300;
    position[0] = -(yy * xt - xy * yt) / determinant / 2;
    position[1] = -(xx * yt - xy * xt) / determinant / 2;
    *constant = (mean[2] + 2 * position[0] * mean[0] + 2 * position[1] * mean[1]) / total;
}

/* Reweighting turns least squares on r^2 into least absolute errors on r. Returns the sum of those. The free
 * constant k absorbs a height, and much of an offset. */
static double locate(const sightings *s, rcal_beacon *beacon) {
    double weight[MOST_SIGHTINGS], error[MOST_SIGHTINGS] = {0}, position[2], constant, total = 0, usual = 0;
    for (size_t i = 0; i < s->count; i++)
        usual += fabs(s->range[i]) / (double)s->count;
    for (int pass = 0; pass < REWEIGHTINGS; pass++) {
        for (size_t i = 0; i < s->count; i++) {
            const double size = fabs(s->range[i]) + 0.3 * usual + 1e-9;
            weight[i] = 1 / (size * size * (pass ? error[i] + 0.3 * total / (double)s->count + 1e-9 : 1));
        }
        solve_position(s, weight, position, &constant);
        total = 0;
        for (size_t i = 0; i < s->count; i++) {
            const double x = s->x[i] - s->x[0], y = s->y[i] - s->y[0];
            const double squared = x * (x - 2 * position[0]) + y * (y - 2 * position[1]) + constant;
            total += error[i] = fabs(s->range[i] - sqrt(squared > 0 ? squared : 0));
        }
    }
    beacon->x = s->x[0] + position[0];
    beacon->y = s->y[0] + position[1];
    return total;
}

static bool is_from(const rcal_range *range, int beacon) {
    return rcal_is_distance(range->kind) && range->beacon == beacon;
}

/* Spreads its picks evenly over the beacon's ranges before `end`. `places` may be null. */
static size_t pick(const rcal_run *run, int beacon, double (*places)[3], size_t end, size_t *picked) {
    size_t total = 0, count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0, seen = 0; i < end; i++) {
            if (!is_from(&run->ranges[i], beacon) || (places && isnan(places[i][0])))
                continue;
            if (pass == 0)
                total++;
            else if (seen++ % (total / MOST_SIGHTINGS + 1) == 0)
                picked[count++] = i;
        }
    return count;
}

void rcal_map_one(const rcal_run *run, int beacon, double (*places)[3], size_t end, rcal_beacon *out) {
    size_t picked[MOST_SIGHTINGS];
    sightings s = {.count = pick(run, beacon, places, end, picked)};
    for (size_t i = 0; i < s.count; i++) {
        s.x[i] = places[picked[i]][0];
        s.y[i] = places[picked[i]][1];
        s.range[i] = run->ranges[picked[i]].range;
    }
    if (s.count >= FEWEST_SIGHTINGS)
        locate(&s, out);
}

/* The opening of a run, and the picks of the beacons that it hears first. */
enum { MOST_OPENING_BEACONS = 12 };

typedef struct {
    const rcal_run *run;
    rcal_reckoning reckoning; /* cut short */
    size_t beacon_count, count[MOST_OPENING_BEACONS], picked[MOST_OPENING_BEACONS][MOST_SIGHTINGS];
    int beacon[MOST_OPENING_BEACONS];
} opening;

static void open_run(opening *o, const rcal_reckoning *whole, double moving) {
    const rcal_run *run = o->run;
    o->reckoning = *whole;
    size_t cursor = 0, end = 0;
    const double before = rcal_reckoning_at(whole, 0, &cursor).moving;
    while (cursor + 1 < whole->count && whole->nodes[cursor].moving - before < moving)
        cursor++;
    o->reckoning.count = cursor + 1;
    while (end < run->range_count && run->ranges[end].time - run->ranges[0].time <= whole->nodes[cursor].time)
        end++;
    bool tried[RCAL_MAX_BEACONS] = {false};
    o->beacon_count = 0;
    for (size_t i = 0; i < end && o->beacon_count < MOST_OPENING_BEACONS; i++) {
        const int beacon = o->beacon[o->beacon_count] = run->ranges[i].beacon;
        if (tried[beacon])
            continue;
        tried[beacon] = true;
        o->count[o->beacon_count] = pick(run, beacon, NULL, end, o->picked[o->beacon_count]);
        o->beacon_count += o->count[o->beacon_count] >= FEWEST_SIGHTINGS;
    }
}

/* Returns the total error. Unless `beacons` is null, fills those that are well placed and counts them. */
static double try_gyro(opening *o, double gain, double bias, rcal_beacon *beacons, size_t *placed) {
    const rcal_range *ranges = o->run->ranges;
    rcal_reckoning_integrate(&o->reckoning, gain, bias, 0);
    double total = 0;
    for (size_t b = 0, cursor = 0; b < o->beacon_count; b++) {
        sightings s;
        rcal_baseline_sums sums = {0};
        for (s.count = 0; s.count < o->count[b]; s.count++) {
            const rcal_range *range = &ranges[o->picked[b][s.count]];
            const rcal_reckoned at = rcal_reckoning_at(&o->reckoning, range->time - ranges[0].time, &cursor);
            s.x[s.count] = at.x;
            s.y[s.count] = at.y;
            s.range[s.count] = range->range;
            rcal_baseline_add(&sums, (double[]){at.x, at.y}, range->range);
        }
        rcal_beacon unused;
        const bool kept = beacons && rcal_baseline_is_wide(&sums);
        total += locate(&s, kept ? &beacons[o->beacon[b]] : &unused);
        *placed += kept;
    }
    return total;
}

/* Biases of up to 2 degrees a second, in steps that turn the end of the opening by a fifth of a radian, and
 * gains as wrong as a skidding wheelbase makes them. Odometry that is nearly right wins a near tie. */
static void search_gyro(opening *o, double *gain, double *bias) {
    const rcal_reckoned *first = o->reckoning.nodes, *last = first + o->reckoning.count - 1;
    const double widest = 0.035;
    const int steps = (int)fmin(200, ceil(widest * (last->time - first->time) / 0.2));
    double least = INFINITY;
    size_t unused = 0;
    for (int g = -4; g <= 4; g++)
        for (int b = -steps; b <= steps; b += g == 0 ? 1 : 2) {
            const double tried_gain = 1 + 0.04 * g, tried_bias = steps > 0 ? widest * b / steps : 0;
            const double error = try_gyro(o, tried_gain, tried_bias, NULL, &unused) *
                                 (1 + 0.02 * abs(g) + 0.05 * fabs(tried_bias) / widest);
            if (error < least) {
                least = error;
                *gain = tried_gain;
                *bias = tried_bias;
            }
        }
}

size_t rcal_map_from_odometry(const rcal_run *run, rcal_reckoning *reckoning, rcal_beacon *beacons,
                              double *turn_gain, double *gyro_bias) {
    /* s of motion. A short opening has drifted least, and is lengthened until it shows enough. */
    const double shortest = 90;
    opening o = {.run = run};
    size_t placed = 0;
    for (int doubling = 0; o.reckoning.count < reckoning->count; doubling++) {
        open_run(&o, reckoning, ldexp(shortest, doubling));
        search_gyro(&o, turn_gain, gyro_bias);
        placed = 0;
        for (size_t j = 0; j < run->beacon_count; j++)
            beacons[j].x = beacons[j].y = NAN;
        try_gyro(&o, *turn_gain, *gyro_bias, beacons, &placed);
        if (placed > 0 && (placed >= 3 || placed == o.beacon_count))
            break;
    }
    rcal_reckoning_integrate(reckoning, *turn_gain, *gyro_bias, 0);
    return placed;
}

/* The ranges from one beacon to those that are placed already: one for each of them. */
static void sight_from_pairs(const rcal_run *run, const rcal_beacon *beacons, int beacon, sightings *s) {
    bool seen[RCAL_MAX_BEACONS] = {false};
    s->count = 0;
    for (const rcal_pair *pair = run->pairs; pair < run->pairs + run->pair_count; pair++) {
        const int other = pair->beacon == beacon ? pair->from : pair->beacon;
        if (!pair->has_from || (pair->beacon != beacon && pair->from != beacon) || seen[other] ||
            isnan(beacons[other].x) || s->count == MOST_SIGHTINGS)
            continue;
        seen[other] = true;
        s->x[s->count] = beacons[other].x;
        s->y[s->count] = beacons[other].y;
        s->range[s->count++] = pair->range;
    }
}

/* The longest pair lies along x, and the beacon furthest from it on its left. */
static bool place_triangle(const rcal_run *run, rcal_beacon *beacons) {
    const rcal_pair *longest = NULL;
    for (const rcal_pair *pair = run->pairs; pair < run->pairs + run->pair_count; pair++)
        if (pair->has_from && (!longest || pair->range > longest->range))
            longest = pair;
    if (!longest || !(longest->range > 0))
        return false;
    beacons[longest->from].x = beacons[longest->from].y = beacons[longest->beacon].y = 0;
    beacons[longest->beacon].x = longest->range;
    double apex[2] = {0, 0};
    int third = -1;
    for (int j = 0; j < (int)run->beacon_count; j++) {
        sightings s;
        sight_from_pairs(run, beacons, j, &s);
        if (s.count < 2)
            continue;
        const double near = s.range[s.x[0] != 0], far = s.range[s.x[0] == 0], base = longest->range;
        const double x = (near * near - far * far + base * base) / (2 * base), y = sqrt(near * near - x * x);
        if (y > apex[1]) {
            apex[0] = x, apex[1] = y;
            third = j;
        }
    }
    if (third >= 0)
        beacons[third].x = apex[0], beacons[third].y = apex[1];
    return third >= 0;
}

size_t rcal_map_from_pairs(const rcal_run *run, rcal_beacon *beacons) {
    for (size_t j = 0; j < run->beacon_count; j++)
        beacons[j].x = beacons[j].y = NAN;
    size_t placed = place_triangle(run, beacons) ? 3 : 0;
    for (size_t before = 0; placed > before;) {
        before = placed;
        for (int j = 0; j < (int)run->beacon_count; j++) {
            sightings s = {0};
            if (isnan(beacons[j].x))
                sight_from_pairs(run, beacons, j, &s);
            if (s.count < 3)
                continue;
            locate(&s, &beacons[j]);
            placed++;
        }
    }
    return placed;
}
