#include "filter/replay/score.h"

#include "model/kind.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/truth/truth.h"

#include <math.h>

rcal_score_options rcal_score_defaults(void) {
    return (rcal_score_options){.from = -INFINITY, .to = INFINITY};
}

/* The nearest, on a log scale, of 1, 2, 3 and 5 times a power of ten. */
static double round_number(double value) {
    static const double steps[] = {1, 2, 3, 5, 10};
    const double exponent = floor(log10(value)), unit = pow(10, fabs(exponent));
    const double leading = exponent < 0 ? value * unit : value / unit;
    size_t k = 0;
    while (k + 1 < RCAL_COUNT(steps) && leading * leading > steps[k] * steps[k + 1])
        k++;
    return exponent < 0 ? steps[k] / unit : steps[k] * unit;
}

double rcal_lock_radius(const rcal_run *run) {
    enum { SAMPLES = 1001 };
    double ranges[SAMPLES];
    const size_t count = run->range_count < SAMPLES ? run->range_count : SAMPLES;
    for (size_t k = 0; k < count; k++) {
        const rcal_range *row = &run->ranges[k * run->range_count / count];
        ranges[k] = row->range;
        if (!rcal_is_distance(row->kind)) {
            const rcal_beacon *a = &run->beacons[row->beacon], *b = &run->beacons[row->reference];
            ranges[k] = fmax(fabs(row->range), hypot(a->x - b->x, a->y - b->y));
        }
    }
    const double median = rcal_median(ranges, count);
    return median > 0 ? round_number(median / 12) : 1;
}

/* Reorders the errors. */
static rcal_error_summary summarise(double *errors, size_t count) {
    double squares = 0, largest = NAN;
    for (size_t i = 0; i < count; i++) {
        squares += errors[i] * errors[i];
        largest = fmax(largest, errors[i]);
    }
    return (rcal_error_summary){.count = count,
                                .rmse = count ? sqrt(squares / (double)count) : NAN,
                                .median = rcal_median(errors, count),
                                .p95 = rcal_quantile(errors, count, 0.95),
                                .max = largest};
}

/* The points of a track that have a truth. */
typedef struct {
    const rcal_replay_track *track;
    size_t count;
    size_t *rows;
    rcal_point_pair *pairs; /* from the track to the truth */
    double *errors;
    bool has_z, truth_has_z;
} comparison;

static size_t pair_with_truth(comparison *c, const rcal_run *run, const rcal_score_options *options) {
    rcal_truth truth = rcal_truth_over(run->truth, run->truth_count);
    size_t points = 0;
    for (size_t row = 0; row < c->track->count; row++) {
        const rcal_pose *pose = &c->track->poses[row];
        const bool inside = pose->time >= options->from && pose->time <= options->to;
        points += inside;
        rcal_pose real;
        if (!inside || !rcal_truth_at(&truth, pose->time, &real))
            continue;
        c->has_z |= pose->z != 0;
        c->truth_has_z |= real.z != 0;
        c->rows[c->count] = row;
        c->pairs[c->count++] = (rcal_point_pair){{pose->x, pose->y, pose->z}, {real.x, real.y, real.z}};
    }
    return points;
}

static rcal_alignment best_alignment(const comparison *c) {
    return rcal_align(c->pairs, c->count, c->has_z && c->truth_has_z ? RCAL_ALIGN_SPACE : RCAL_ALIGN_PLANE);
}

static void gap_of(const comparison *c, const rcal_alignment *alignment, size_t k, double gap[3]) {
    rcal_alignment_apply(alignment, c->pairs[k].from, gap);
    for (int i = 0; i < 3; i++)
        gap[i] -= c->pairs[k].to[i];
}

/* Fills the errors with the distances over the axes from `first` to `last`. */
static double *measure(const comparison *c, const rcal_alignment *alignment, int first, int last) {
    for (size_t k = 0; k < c->count; k++) {
        double gap[3], squares = 0;
        gap_of(c, alignment, k, gap);
        for (int i = first; i <= last; i++)
            squares += gap[i] * gap[i];
        c->errors[k] = sqrt(squares);
    }
    return c->errors;
}

/* An element of a row's covariance, once it is turned. */
static double turned_covariance(const comparison *c, const rcal_alignment *alignment, size_t k, int i,
                                int j) {
    const double *a = alignment->rotation[i], *b = alignment->rotation[j];
    const double *plane = c->track->covariances[c->rows[k]];
    const double zz = c->track->z_variances ? c->track->z_variances[c->rows[k]] : NAN;
    return a[0] * b[0] * plane[0] + (a[0] * b[1] + a[1] * b[0]) * plane[1] + a[1] * b[1] * plane[2] +
           a[2] * b[2] * (isnan(zz) && i < 2 ? 0 : zz);
}

/* Of the points from `first` on. The bounds are the 90% points of chi-squared with 1 and 2 degrees. */
static double coverage(const comparison *c, const rcal_alignment *alignment, size_t first, bool of_height) {
    double stated = 0, held = 0, d[3];
    for (size_t k = first; k < c->count; k++) {
        gap_of(c, alignment, k, d);
        double excess;
        if (of_height) {
            excess = d[2] * d[2] - 2.7055435 * turned_covariance(c, alignment, k, 2, 2);
        } else {
            const double xx = turned_covariance(c, alignment, k, 0, 0),
                         xy = turned_covariance(c, alignment, k, 0, 1),
                         yy = turned_covariance(c, alignment, k, 1, 1);
            excess =
                yy * d[0] * d[0] - 2 * xy * d[0] * d[1] + xx * d[1] * d[1] - 4.6051702 * (xx * yy - xy * xy);
        }
        stated += !isnan(excess);
        held += excess < 0;
    }
    return stated > 0 ? held / stated : NAN;
}

static void score_pairs(const comparison *c, double start, rcal_score *score) {
    const rcal_alignment *alignment = &score->alignment;
    double *errors = measure(c, alignment, 0, 1);
    size_t unlocked = c->count;
    while (unlocked > 0 && errors[unlocked - 1] < score->lock_radius)
        unlocked--;
    score->lock_time = unlocked ? fmax(0, c->track->poses[c->rows[unlocked - 1]].time - start) : 0;
    score->locked = unlocked < c->count;
    score->after_lock = summarise(errors + unlocked, c->count - unlocked);
    score->all = summarise(errors, c->count);
    score->coverage_90 = coverage(c, alignment, 0, false);
    score->coverage_90_after_lock = unlocked ? coverage(c, alignment, unlocked, false) : score->coverage_90;
    score->height = score->spatial = summarise(errors, 0);
    score->height_coverage_90 = NAN;
    if (!c->has_z)
        return;
    score->height = summarise(measure(c, alignment, 2, 2), c->count);
    score->spatial = summarise(measure(c, alignment, 0, 2), c->count);
    score->height_coverage_90 = coverage(c, alignment, 0, true);
}

/* Another frame is plain when a rigid motion removes most of a large error, and what it leaves is small
 * beside the path: any track of a parked robot aligns. */
static void note_frame(const comparison *c, const rcal_score *score, rcal_notes *notes) {
    if (score->all.median < score->lock_radius / 2)
        return;
    const rcal_alignment fits[] = {best_alignment(c), rcal_align(c->pairs, c->count, RCAL_ALIGN_MIRRORED)};
    const rcal_alignment to_centre = {.to = {fits->to[0], fits->to[1]}};
    const double extent = rcal_median(measure(c, &to_centre, 0, 1), c->count);
    const double turned = rcal_median(measure(c, &fits[0], 0, 1), c->count);
    const double mirrored = rcal_median(measure(c, &fits[1], 0, 1), c->count);
    const double plain = fmin(score->all.median, extent) / 5;
    if (turned < plain && turned < 2 * mirrored + 1e-6 * extent)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "The track seems to be in another frame than the truth: a rigid motion takes its median "
            "error from %.3g m to %.3g m. Score it with --align.",
            score->all.median, turned);
    else if (mirrored < plain)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "The track is a mirror image of the truth, to within %.3g m. Are x and y swapped, or is "
            "one of them reversed?",
            mirrored);
}

static rcal_status explain_no_overlap(const rcal_replay_track *track, const rcal_run *run, size_t points,
                                      rcal_error *error) {
    const double first = track->poses[0].time, last = track->poses[track->count - 1].time;
    if (points == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "the track, from %.3f to %.3f s, has no point in the time window", first, last);
    return RCAL_FAIL(error, RCAL_BAD_INPUT,
                     "no point to score has a truth: the track runs from %.3f to %.3f s, and the truth from "
                     "%.3f to %.3f s",
                     first, last, run->truth[0].time, run->truth[run->truth_count - 1].time);
}

static rcal_status compare(comparison *c, const rcal_run *run, const rcal_score_options *options,
                           rcal_score *score, rcal_error *error) {
    const size_t points = pair_with_truth(c, run, options);
    if (c->count == 0)
        return explain_no_overlap(c->track, run, points, error);
    *score =
        (rcal_score){.points = points,
                     .truth_covered = (double)c->count / (double)points,
                     .lock_radius = options->lock_radius > 0 ? options->lock_radius : rcal_lock_radius(run),
                     .aligned = options->align,
                     .alignment = {.rotation = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
    if (options->align)
        score->alignment = best_alignment(c);
    score_pairs(c, fmax(options->from, run->range_count ? run->ranges[0].time : c->track->poses[0].time),
                score);
    if (options->notes)
        note_frame(c, score, options->notes);
    return RCAL_OK;
}

rcal_status rcal_replay_score(const rcal_replay_track *track, const rcal_run *run,
                              const rcal_score_options *options, rcal_score *score, rcal_error *error) {
    if (track->count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the track has no points");
    if (run->truth_count < 2)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s: there is no truth to score against",
                         run->name ? run->name : "the run");
    for (size_t i = 0; i < track->count; i++)
        if (!isfinite(track->poses[i].time + track->poses[i].x + track->poses[i].y + track->poses[i].z))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "point %zu of the track is not finite", i + 1);
    RCAL_SCRATCH(size_t, rows, track->count, error);
    RCAL_SCRATCH(rcal_point_pair, pairs, track->count, error);
    RCAL_SCRATCH(double, errors, track->count, error);
    return compare(&(comparison){.track = track, .rows = rows, .pairs = pairs, .errors = errors}, run,
                   options, score, error);
}
