/* A stop-and-go survey: the truth names a few spots, and the tag stands at each for a while. The ranges show
 * for how long, by Page's cumulative sum of their squared departures from their means. */
#include "calib/screen/screener.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 1024 };

static const double least_stop = 2, longest_silence = 10, pose_period = 0.2; /* s */

/* m; a tag at rest wanders this much, however alike its successive ranges are. */
static const double least_sd = 0.03;

/* In variances. At rest the sum falls by 1.5 a row; it rises once the ranges have moved by 1.2 sds. */
static const double allowance = 2.5, outlier = 9, alarm = 25;

typedef struct {
    double mean, count;
    size_t search; /* that these belong to */
} series_mean;

typedef struct {
    const rcal_screener *s;
    series_mean *means;
    size_t search;
    double sd;
} stop_finder;

typedef struct {
    double from, to;
    rcal_pose spot;
    size_t rows; /* of the truth */
} stop;

static double noise_sd(stop_finder *f) {
    const rcal_screener *s = f->s;
    double change[SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++) {
        series_mean *last = &f->means[rcal_series_of(s->run, &s->rows[i])];
        if (last->count > 0 && count < SAMPLES && count * s->count <= i * SAMPLES)
            change[count++] = fabs(s->rows[i].range - last->mean);
        *last = (series_mean){s->rows[i].range, 1, 0};
    }
    const double median_change_per_sd = 0.954;
    return fmax(rcal_median(change, count) / median_change_per_sd, least_sd);
}

/* How far the ranges hold steady from row `i`, in `direction` 1 or -1, between `time` and `limit`. */
static double steady_until(stop_finder *f, size_t i, int direction, double time, double limit) {
    const rcal_screener *s = f->s;
    double sum = 0, steady = time;
    f->search++;
    for (; i < s->count && sum < alarm; i += (size_t)direction) {
        const rcal_range *row = &s->rows[i];
        if (direction * (row->time - limit) >= 0)
            return limit;
        if (fabs(row->time - time) > longest_silence)
            break;
        time = row->time;
        series_mean *own = &f->means[rcal_series_of(s->run, row)];
        if (own->search != f->search) {
            *own = (series_mean){row->range, 1, f->search};
            continue;
        }
        const double off = row->range - own->mean,
                     squared = off * off / (f->sd * f->sd * (1 + 1 / own->count));
        /* An outlier moves no mean, unless the mean is a single range and may be the outlier itself. */
        if (squared < outlier)
            own->mean += off / ++own->count;
        else if (own->count == 1)
            own->mean = row->range;
        sum = fmax(sum + fmin(squared, outlier) - allowance, 0);
        steady = sum == 0 && own->count > 2 ? time : steady;
    }
    return steady;
}

static double apart(const rcal_pose *a, const rcal_pose *b) {
    return hypot(hypot(a->x - b->x, a->y - b->y), a->z - b->z);
}

/* Rows at one spot with steady ranges between them bound a stop exactly. Round a lone row the ranges give the
 * ends, less the moments in which a tag that has set off is still within the noise. */
static stop stop_at(stop_finder *f, size_t first, size_t *row) {
    const rcal_screener *s = f->s;
    const rcal_pose *poses = s->truth.poses, *last = poses + s->truth.count - 1, *pose = poses + first;
    stop found = {.from = pose->time, .spot = *pose, .rows = 1};
    for (;; pose++, found.rows++) {
        while (*row < s->count && s->rows[*row].time < pose->time)
            ++*row;
        found.to = steady_until(f, *row, 1, pose->time, pose < last ? pose[1].time : INFINITY);
        if (pose == last || found.to < pose[1].time || apart(pose + 1, &found.spot) > least_sd)
            break;
    }
    if (found.rows > 1) {
        found.to = pose->time;
        return found;
    }
    const double margin = 1; /* s */
    found.from = steady_until(f, *row - 1, -1, pose->time, first ? pose[-1].time : -INFINITY) + margin;
    found.to -= margin;
    return found;
}

/* A tag that passes a spot without stopping is within the noise of it for 6 sds of travel. */
static bool is_real(const stop *at, const stop *other, double sd) {
    const double between = fmax(other->from - at->to, at->from - other->to);
    const double distance = apart(&at->spot, &other->spot), stood = at->to - at->from;
    return stood >= least_stop && (other == at || (between > rcal_longest_interval(pose_period) &&
                                                   (at->rows > 1 || distance <= least_sd ||
                                                    stood * distance > 3 * 6 * sd * between)));
}

static rcal_status rewrite_truth(rcal_screener *s, const stop *stops, size_t count, size_t passed) {
    size_t room = 1, used = 0;
    double stood = 0;
    for (const stop *at = stops; at < stops + count; at++)
        room += (size_t)ceil((at->to - at->from) / pose_period) + 1;
    rcal_pose *poses = malloc(room * sizeof *poses);
    if (!poses)
        return RCAL_OUT_OF_MEMORY(s->error);
    for (const stop *at = stops; at < stops + count; at++) {
        const size_t intervals = (size_t)ceil((at->to - at->from) / pose_period);
        for (size_t k = 0; k <= intervals; k++) {
            poses[used] = at->spot;
            poses[used++].time = at->from + (at->to - at->from) * (double)k / (double)intervals;
        }
        stood += at->to - at->from;
    }
    rcal_notes_add(
        s->notes, RCAL_NOTE_FINDING,
        "%s is a stop-and-go survey: the ranges hold steady at %zu stop%s, and those %.0f s count as "
        "truth.",
        s->run->name, count, rcal_plural(count), stood);
    if (passed)
        rcal_screen_warn(s, "truth.csv", "left out %zu spot%s at which the tag did not stand still", passed,
                         rcal_plural(passed));
    free(s->run->truth);
    s->run->truth = poses;
    s->run->truth_count = used;
    s->truth = rcal_truth_over(poses, used);
    return RCAL_OK;
}

rcal_status rcal_screen_stops(rcal_screener *s, bool *found) {
    *found = false;
    if (s->truth.count == 0 || !rcal_truth_is_waypoints(&s->truth))
        return RCAL_OK;
    RCAL_SCRATCH(series_mean, means, RCAL_SERIES, s->error);
    stop_finder f = {.s = s, .means = means};
    RCAL_SCRATCH(stop, stops, 2 * s->truth.count, s->error);
    stop *real = stops + s->truth.count;
    size_t count = 0, real_count = 0;
    f.sd = noise_sd(&f);
    for (size_t first = 0, row = 0; first < s->truth.count; first += stops[count++].rows)
        stops[count] = stop_at(&f, first, &row);
    for (size_t k = 0; k < count; k++)
        if (is_real(&stops[k], &stops[k ? k - 1 : count > 1], f.sd))
            real[real_count++] = stops[k];
    /* Otherwise the rows are waypoints of a track, and the motion between them counts too. */
    *found = 4 * real_count >= 3 * count;
    return *found ? rewrite_truth(s, real, real_count, count - real_count) : RCAL_OK;
}
