/* Mistakes that show without a truth: the ranges or differences of one moment must meet at a point, and a
 * difference cannot exceed the distance between its beacons. Three beacons, or for differences four, leave
 * too little to check, and a swap that mirrors the layout meets just as well. */
#include "calib/screen/screener.h"
#include "model/layout.h"
#include "model/numeric/order.h"
#include "model/sensor/path.h"

#include <math.h>
#include <string.h>

enum {
    MOMENTS = 24,
    LEAST_MOMENTS = 12,
    LEAST_HEARD = 4,
    LEAST_IN_SPACE = 6, /* beacons of one moment; with fewer, a free height would hide any mistake */
    MOST_HEARD = 12,
    MOST_SWAPPED = 16,
    SEARCH_ROWS = 256,
    STEPS = 6,
    SAMPLES = 512
};

static const double longest_wait = 5; /* s between the two replies that a range is interpolated from */

/* The robot's position is fitted too, so a change must do twice what it must against a truth. */
static const double least_gain = 4;

/* Offsets of about this many metres are common, and so is a scale error of this size. */
static const double usual_offset = 0.15, usual_scale_error = 0.03, largest_scale_error = 0.15;

typedef struct {
    size_t count;
    rcal_paths paths[MOST_HEARD];
    double range[MOST_HEARD];
} moment;

/* What the log is taken to have meant. */
typedef struct {
    const rcal_beacon *beacons;
    const moment *moments;
    size_t count;
    double factor;     /* of the ranges */
    double height;     /* m between the tag and beacons whose z is not used */
    double reach;      /* m from the middle of the beacons to the furthest */
    int first, second; /* the beacons that change places, or the same one twice */
} reading;

/* Of the first tag, and of the kind that most rows have. */
static bool is_usable(const rcal_screener *s, const rcal_range *row) {
    const rcal_paths paths = rcal_paths_of(row);
    return row->kind == s->kind && row->tag == 0 && (paths.count > 1 || row->range > 0) &&
           !isnan(s->run->beacons[paths.beacon[0]].x + s->run->beacons[paths.beacon[paths.count - 1]].x);
}

static bool has_paths(const rcal_range *row, const rcal_paths *paths) {
    return row->beacon == paths->beacon[0] && (paths->count == 1 || row->reference == paths->beacon[1]);
}

/* Each series' reading at a row's time, between its replies on either side. */
static moment moment_at(const rcal_screener *s, size_t row) {
    const rcal_range *now = &s->rows[row];
    moment m = {0};
    for (const rcal_range *after = now;
         after < s->rows + s->count && after < now + SEARCH_ROWS && m.count < MOST_HEARD; after++) {
        bool known = !is_usable(s, after);
        for (size_t k = 0; k < m.count; k++)
            known |= has_paths(after, &m.paths[k]);
        m.paths[m.count] = rcal_paths_of(after);
        for (size_t back = 1; !known && back <= row && back < SEARCH_ROWS; back++) {
            const rcal_range *before = now - back;
            const double wait = after->time - before->time;
            if (wait > longest_wait)
                break;
            known = has_paths(before, &m.paths[m.count]) && is_usable(s, before);
            m.range[m.count] = before->range + (wait > 0 ? (now->time - before->time) / wait : 0) *
                                                   (after->range - before->range);
            m.count += known;
        }
    }
    return m;
}

/* Differences are one fewer than their beacons. */
static size_t freedom_of(const moment *m) {
    bool heard[RCAL_MAX_BEACONS] = {false};
    size_t count = 0;
    for (const rcal_paths *paths = m->paths; paths < m->paths + m->count; paths++)
        for (size_t p = 0; p < paths->count; p++) {
            count += !heard[paths->beacon[p]];
            heard[paths->beacon[p]] = true;
        }
    return count > m->count ? m->count : count - (count > 0 && m->paths->count > 1);
}

static const rcal_beacon *place_of(const reading *r, int beacon) {
    return &r->beacons[beacon == r->first ? r->second : (beacon == r->second ? r->first : beacon)];
}

typedef struct {
    double squares;     /* the mean of the residuals' */
    double along, size; /* sums of range times distance, and of range squared: they give the best scale */
    double residual[MOST_HEARD];
} meeting;

/* One damped Gauss-Newton step, in the plane and then in height. Returns how the ranges met before it. */
static meeting improve(const reading *r, const moment *m, double *at) {
    const rcal_body body = rcal_level_body(at[0], at[1], at[2], 1, 0);
    double xx = 1e-3, xy = 0, yy = 1e-3, zz = 0.5, gx = 0, gy = 0, gz = 0;
    meeting met = {0};
    for (size_t k = 0; k < m->count; k++) {
        const double range = r->factor * m->range[k];
        double expected = 0, u[3] = {0};
        for (size_t p = 0; p < m->paths[k].count; p++) {
            const rcal_beacon *b = place_of(r, m->paths[k].beacon[p]);
            const bool level = m->count < LEAST_IN_SPACE || isnan(b->z);
            const double value[RCAL_PATH_END] = {[RCAL_BEACON_X] = b->x,
                                                 [RCAL_BEACON_Y] = b->y,
                                                 [RCAL_BEACON_Z] = level ? at[2] + r->height : b->z};
            rcal_prediction path;
            rcal_path_predict(value, 0, &body, &path);
            expected += m->paths[k].sign[p] * path.range;
            for (int axis = 0; axis < 3 - level; axis++)
                u[axis] += m->paths[k].sign[p] * path.by_position[axis];
        }
        const double residual = met.residual[k] = range - expected;
        xx += u[0] * u[0];
        xy += u[0] * u[1];
        yy += u[1] * u[1];
        zz += u[2] * u[2];
        gx += u[0] * residual;
        gy += u[1] * residual;
        gz += u[2] * residual;
        met.squares += residual * residual / (double)m->count;
        met.along += range * expected;
        met.size += range * range;
    }
    at[0] += (yy * gx - xy * gy) / (xx * yy - xy * xy);
    at[1] += (xx * gy - xy * gx) / (xx * yy - xy * xy);
    at[2] += gz / zz;
    return met;
}

/* At the best point, from starts round the nearest beacon's ring. */
static meeting meet(const reading *r, const moment *m) {
    static const double directions[][2] = {{0.96, 0.28}, {-0.28, 0.96}, {-0.96, -0.28}, {0.28, -0.96}};
    size_t nearest = 0;
    for (size_t k = 1; k < m->count; k++)
        nearest = m->range[k] < m->range[nearest] ? k : nearest;
    const rcal_beacon *b = place_of(r, m->paths[nearest].beacon[0]);
    const double radius = m->paths->count > 1 ? r->reach / 2 : r->factor * m->range[nearest];
    meeting best = {.squares = INFINITY};
    for (size_t k = 0; k < RCAL_COUNT(directions); k++) {
        double at[] = {b->x + radius * directions[k][0], b->y + radius * directions[k][1],
                       isnan(b->z) ? 0 : b->z - radius / 4};
        for (int step = 0; step < STEPS; step++) {
            const meeting met = improve(r, m, at);
            best = met.squares < best.squares ? met : best;
        }
    }
    return best;
}

/* The median root mean square residual, in the ranges' own unit, at the scale error that suits them. It stops
 * early once that is under `enough`. */
static double misfit(reading r, double enough) {
    const double unit = r.factor;
    double best = INFINITY, squares[MOMENTS], scale[MOMENTS];
    for (int round = 0; round < 3 && !(best < enough); round++) {
        for (size_t k = 0; k < r.count; k++) {
            const meeting met = meet(&r, &r.moments[k]);
            squares[k] = met.squares;
            scale[k] = met.size > 0 && isfinite(met.along / met.size) ? met.along / met.size : 1;
        }
        best = fmin(best, sqrt(rcal_median(squares, r.count)) / fabs(r.factor));
        r.factor = unit * fmin(fmax(r.factor / unit * rcal_median(scale, r.count), 1 - largest_scale_error),
                               1 + largest_scale_error);
    }
    return best;
}

/* The misfit once each beacon has an offset, found by turns with the positions. Offsets as large as the site
 * are found only by starting with the robot in its `middle`. */
static double misfit_with_offsets(reading r, const rcal_layout *middle) {
    enum { ROUNDS = 12 };
    moment moments[MOMENTS];
    r.moments = memcpy(moments, r.moments, r.count * sizeof *moments);
    for (int round = 0; round < ROUNDS; round++) {
        double sum[RCAL_MAX_BEACONS] = {0}, weight[RCAL_MAX_BEACONS] = {0};
        for (const moment *m = moments; m < moments + r.count; m++) {
            const meeting met =
                round == 0 && middle
                    ? improve(&r, m,
                              (double[]){middle->x, middle->y,
                                         rcal_known_or(place_of(&r, m->paths->beacon[0])->z, 0)})
                    : meet(&r, m);
            for (size_t k = 0; k < m->count; k++)
                for (size_t p = 0; p < m->paths[k].count; p++) {
                    sum[m->paths[k].beacon[p]] += m->paths[k].sign[p] * met.residual[k];
                    weight[m->paths[k].beacon[p]] += (double)m->paths[k].count;
                }
        }
        for (moment *m = moments; m < moments + r.count; m++)
            for (size_t k = 0; k < m->count; k++)
                for (size_t p = 0; p < m->paths[k].count; p++)
                    m->range[k] -=
                        m->paths[k].sign[p] * sum[m->paths[k].beacon[p]] / weight[m->paths[k].beacon[p]];
    }
    return misfit(r, 0);
}

/* Each unit for the readings and for the positions. Differences may have either sign. Offsets can make
 * readings seem too large, but not a survey: none takes whole sites off a range. */
static rcal_status try_units(const rcal_screener *s, reading r, double to_beat, double with_offsets) {
    const rcal_length_unit *best = NULL;
    double factor = 1;
    for (int sign = 1; sign >= (rcal_is_distance(s->kind) ? 1 : -1); sign -= 2)
        for (size_t k = 0; k < 2 * (size_t)RCAL_LENGTH_UNITS + (sign < 0); k++) {
            const rcal_length_unit *unit = &rcal_length_units[k / 2];
            r.factor = sign * (k / 2 == RCAL_LENGTH_UNITS ? 1
                               : k % 2                    ? unit->per_metre
                                                          : 1 / unit->per_metre);
            const double own = misfit(r, 0);
            if (own < to_beat && (fabs(r.factor) > 1 || own < with_offsets)) {
                to_beat = own;
                best = unit;
                factor = r.factor;
            }
        }
    if (!best)
        return RCAL_OK;
    const bool of_ranges = fabs(factor) <= 1;
    if (of_ranges && !rcal_is_distance(s->kind))
        return rcal_screen_refuse(s, s->file, "%s", rcal_word_differences(1 / factor).text);
    return rcal_screen_refuse(
        s, of_ranges ? s->file : "beacons.csv",
        "%ss of one moment meet at a point only if %s are in %s, but they must be in metres",
        rcal_kinds[s->kind].noun, of_ranges ? "they" : "these positions", best->name);
}

static rcal_status try_swaps(const rcal_screener *s, reading r, double as_logged, double least) {
    const int count = s->run->beacon_count <= MOST_SWAPPED ? (int)s->run->beacon_count : 0;
    reading best = r;
    for (r.first = 0; r.first < count; r.first++)
        for (r.second = r.first + 1; r.second < count; r.second++) {
            const double own = isnan(r.beacons[r.first].x + r.beacons[r.second].x) ? INFINITY : misfit(r, 0);
            best = own < least ? r : best;
            least = fmin(least, own);
        }
    if (best.first == best.second)
        return RCAL_OK;
    return rcal_screen_refuse(
        s, "beacons.csv",
        "two ids seem to be swapped: %ss of one moment miss each other by %.2g m, but by "
        "%.2g m when beacons %s and %s change places",
        rcal_kinds[s->kind].noun, as_logged, least, r.beacons[best.first].id, r.beacons[best.second].id);
}

/* How far a difference moves between two of its rows is free of offsets, and at most twice its baseline. */
static rcal_status check_differences(const rcal_screener *s) {
    double excess[SAMPLES];
    size_t count = 0;
    for (size_t k = 0; k < SAMPLES && s->count >= 2 * (size_t)SAMPLES; k++) {
        const rcal_range *row = &s->rows[rcal_spread_index(k, SAMPLES, s->count / 2)],
                         *later = row + s->count / 3;
        for (size_t left = SEARCH_ROWS / 2;
             left > 0 && rcal_series_of(s->run, later) != rcal_series_of(s->run, row); left--)
            later++;
        if (rcal_is_distance(row->kind) || rcal_series_of(s->run, later) != rcal_series_of(s->run, row))
            continue;
        const rcal_beacon *a = &s->run->beacons[row->beacon], *b = &s->run->beacons[row->reference];
        excess[count] = fabs(later->range - row->range) / (2 * rcal_beacon_distance(a, b));
        count += isfinite(excess[count]);
    }
    const double usual = count >= LEAST_MOMENTS ? rcal_median(excess, count) : 0;
    if (usual < 2)
        return RCAL_OK;
    return rcal_screen_refuse(
        s, "tdoa.csv",
        "the differences change by %.0f times what their beacons' distance allows; they must "
        "be in metres, not millimetres, centimetres or clock ticks",
        usual);
}

rcal_status rcal_screen_blind_mistakes(const rcal_screener *s) {
    moment moments[MOMENTS];
    reading r = {.beacons = s->run->beacons, .moments = moments, .factor = 1};
    const rcal_layout layout = rcal_layout_of(r.beacons, s->run->beacon_count, NAN);
    r.reach = layout.reach;
    double ranges[MOMENTS];
    for (size_t k = 0; k < MOMENTS && s->count >= (size_t)MOMENTS * LEAST_HEARD; k++) {
        moments[r.count] = moment_at(s, (2 * k + 1) * s->count / MOMENTS / 2);
        ranges[r.count] = fabs(moments[r.count].range[0]);
        r.count += freedom_of(&moments[r.count]) >= LEAST_HEARD;
    }
    RCAL_TRY(check_differences(s));
    if (r.count < LEAST_MOMENTS)
        return RCAL_OK;
    const double innocent = usual_offset + usual_scale_error * rcal_median(ranges, r.count);
    double as_logged = misfit(r, innocent), shortest = INFINITY;
    for (size_t k = 0; k < r.count; k++)
        for (size_t j = 0; j < moments[k].count; j++)
            shortest = fmin(shortest, rcal_is_distance(s->kind) ? moments[k].range[j] : r.reach);
    /* The log as it stands may have its beacons high above the tag. */
    reading raised = r;
    for (int tenths = 10; tenths > 0 && as_logged >= innocent; tenths--) {
        raised.height = shortest * sqrt(0.1 * tenths);
        as_logged = fmin(as_logged, misfit(raised, innocent));
    }
    if (!(as_logged >= innocent))
        return RCAL_OK;
    /* Or large offsets, which a change must beat by as much as against a truth. */
    const double with_offsets = fmin(misfit_with_offsets(r, NULL), misfit_with_offsets(r, &layout)) / 2;
    RCAL_TRY(try_units(s, r, as_logged / least_gain, with_offsets));
    return try_swaps(s, r, as_logged, fmin(as_logged / least_gain, with_offsets));
}
