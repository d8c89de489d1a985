/* A mistake is a hypothesis: one change to the log. Each is first scored with ideal radios, which is quick.
 * The best, if it halves their errors, is then fitted with the calibration's own model, and so is the log as
 * it stands, where a lever arm, a height or a scale error may explain as much. */
#include "calib/screen/sample.h"
#include "filter/replay/align.h"
#include "model/numeric/order.h"
#include "model/numeric/scratch.h"
#include "model/numeric/vector.h"
#include "model/parameter.h"

#include <math.h>

enum { ROWS = 512, ROWS_PER_SERIES = 24, MOST_ROWS = 32768, SUSPECTS = 4, CLOCK_GRID = 600 };

static const double halving = 0.693; /* nats a row */

/* Radios' latencies are well under this, so a longer lag is a clock to correct and not to calibrate. */
static const double longest_lag = 1.5;

/* A log fits badly when its errors are this share of the ranges' own spread: twice kappa's prior sd. */
static const double bad_share = 0.2;

typedef struct {
    rcal_row_sample sample;
    rcal_amendment best;
    rcal_beacon *beacons; /* the best's own */
    double gain;
    const char *file;
    rcal_text message;
} search;

/* Whether the amendment is the best so far, in which case the caller words it. A tie goes to the earlier. */
static bool consider(search *h, const rcal_amendment *amendment, double gain, const char *file) {
    if (!(gain > h->gain + 0.05))
        return false;
    h->best = *amendment;
    h->best.beacons = h->beacons;
    for (size_t j = 0; j < h->sample.s->run->beacon_count; j++)
        h->beacons[j] = amendment->beacons[j];
    h->gain = gain;
    h->file = file;
    return true;
}

static bool try(search *h, const rcal_amendment *amendment, const char *file) {
    return consider(h, amendment, rcal_amendment_gain(&h->sample, amendment, -1, -1), file);
}

typedef enum { RANGES_OVER_EXPECTED, ERRORS_OVER_RANGES } spread_ratio;

static double median_ratio(const rcal_row_sample *sample, spread_ratio ratio) {
    size_t count = 0;
    for (const rcal_sample_series *own = sample->series; own < sample->series + sample->series_count; own++) {
        sample->scratch[count] =
            ratio == RANGES_OVER_EXPECTED ? own->range_sd / own->expected_sd : own->error_sd / own->range_sd;
        count += !isnan(sample->scratch[count]);
    }
    return rcal_median(sample->scratch, count);
}

static void word_range_unit(search *h, double factor) {
    if (!rcal_is_distance(h->sample.s->kind))
        h->message = rcal_word_differences(factor);
    else if (factor > 1)
        h->message =
            rcal_format("the ranges are %.3g times the true distances, but must be one way and in metres%s",
                        factor, rcal_hint_at_unit(factor).text);
    else
        h->message = rcal_format("the true distances are %.3g times the ranges, but both must be in metres%s",
                                 1 / factor, rcal_hint_at_unit(1 / factor).text);
}

/* A unit scales the ranges' spread, which no offset does. */
static void try_range_unit(search *h) {
    const rcal_screener *s = h->sample.s;
    const double factor = median_ratio(&h->sample, RANGES_OVER_EXPECTED);
    rcal_amendment amendment = rcal_no_amendment(&h->sample);
    const bool signless = rcal_is_distance(s->kind);
    for (int sign = 1; sign >= (signless ? 1 : -1); sign -= 2) {
        amendment.range_factor = sign / factor;
        if ((sign < 0 || fabs(log(factor)) > log(1.5)) &&
            try(h, &amendment, factor > 1 || !s->truth.count || !signless ? s->file : "truth.csv"))
            word_range_unit(h, sign * factor);
    }
}

static void scale_beacons(const search *h, rcal_amendment *amendment, double factor) {
    for (rcal_beacon *b = amendment->beacons; b < amendment->beacons + h->sample.s->run->beacon_count; b++) {
        b->x *= factor;
        b->y *= factor;
        b->z *= factor;
    }
}

static void try_position_units(search *h) {
    for (int choice = 0; choice < 4 * RCAL_LENGTH_UNITS; choice++) {
        const rcal_length_unit *unit = &rcal_length_units[choice / 4];
        const bool of_truth = choice & 1, with_ranges = choice & 2;
        rcal_amendment amendment = rcal_no_amendment(&h->sample);
        amendment.range_factor = with_ranges ? 1 / unit->per_metre : 1;
        for (int axis = 0; of_truth && axis < 3; axis++)
            amendment.axes[axis][axis] = 1 / unit->per_metre;
        scale_beacons(h, &amendment, of_truth ? 1 : 1 / unit->per_metre);
        if (try(h, &amendment, of_truth ? "truth.csv" : "beacons.csv"))
            h->message =
                rcal_format("the log fits only if its positions%s are in %s, but they must be in metres",
                            with_ranges ? " and the ranges" : "", unit->name);
    }
}

/* One of the two files has y up and the other z. The z that goes with y up points south, or in a left-handed
 * frame north. */
static void try_up_axes(search *h) {
    const rcal_run *run = h->sample.s->run;
    for (int choice = 0; choice < 4; choice++) {
        const bool of_truth = choice & 1;
        const double north = choice & 2 ? 1 : -1;
        rcal_amendment amendment = rcal_no_amendment(&h->sample);
        for (size_t j = 0; !of_truth && j < run->beacon_count; j++) {
            amendment.beacons[j].y = north * run->beacons[j].z;
            amendment.beacons[j].z = run->beacons[j].y;
        }
        if (of_truth) {
            amendment.axes[1][1] = amendment.axes[2][2] = 0;
            amendment.axes[1][2] = north;
            amendment.axes[2][1] = 1;
        }
        if (try(h, &amendment, of_truth ? "truth.csv" : "beacons.csv"))
            h->message = rcal_format(
                "the log fits only if this file has y up%s, but z must be up; `rangecal import --up y` "
                "turns it",
                north > 0 ? " and is left-handed" : "");
    }
}

/* Beacons at their altitude above the sea, say, beside a truth with no z. */
static void try_altitude(search *h) {
    const rcal_screener *s = h->sample.s;
    const double tallest_room = 10; /* m */
    rcal_amendment amendment = rcal_no_amendment(&h->sample);
    double sum = 0, count = 0;
    for (const rcal_beacon *b = s->run->beacons; b < s->run->beacons + s->run->beacon_count; b++) {
        sum += isnan(b->z) ? 0 : b->z;
        count += !isnan(b->z);
    }
    amendment.rise = sum / count - s->truth.poses[s->truth.count / 2].z - s->tag_height;
    if (fabs(amendment.rise) > tallest_room && try(h, &amendment, "truth.csv"))
        h->message = rcal_format(
            "its z is about %.0f m %s the beacons', but the ranges put the tag near their level; give both "
            "one origin, or the difference as --tag-height",
            fabs(amendment.rise), amendment.rise > 0 ? "below" : "above");
}

/* Lays the survey, mirrored or not, best over the fitted positions. Returns the turn in radians, or NaN
 * unless that leaves under a hundredth of the beacons' squared displacement. */
static double align_survey(const rcal_run *run, const rcal_beacon *placed, bool mirrored,
                           rcal_point_pair *pairs, rcal_beacon *aligned) {
    size_t count = 0;
    for (size_t j = 0; j < run->beacon_count; j++)
        if (!isnan(run->beacons[j].x + placed[j].x))
            pairs[count++] =
                (rcal_point_pair){{run->beacons[j].x, run->beacons[j].y}, {placed[j].x, placed[j].y}};
    if (count < 3)
        return NAN;
    const rcal_alignment motion = rcal_align(pairs, count, mirrored ? RCAL_ALIGN_MIRRORED : RCAL_ALIGN_PLANE);
    double moved = 0, left = 0, laid[3];
    for (size_t j = 0; j < run->beacon_count; j++) {
        const rcal_beacon *given = &run->beacons[j];
        rcal_alignment_apply(&motion, (double[]){given->x, given->y, 0}, laid);
        aligned[j].x = laid[0];
        aligned[j].y = laid[1];
        moved += rcal_known_or(pow(placed[j].x - given->x, 2) + pow(placed[j].y - given->y, 2), 0);
        left += rcal_known_or(pow(placed[j].x - laid[0], 2) + pow(placed[j].y - laid[1], 2), 0);
    }
    return left < 0.01 * moved ? atan2(motion.rotation[1][0], motion.rotation[0][0]) : NAN;
}

/* The fit places the beacons as if there were no survey. A rough survey is no rigid motion away from that. */
static rcal_status try_frames(search *h) {
    const rcal_run *run = h->sample.s->run;
    rcal_amendment amendment = rcal_no_amendment(&h->sample);
    RCAL_SCRATCH(rcal_beacon, placed, run->beacon_count, h->sample.s->error);
    RCAL_SCRATCH(rcal_point_pair, pairs, run->beacon_count, h->sample.s->error);
    for (size_t j = 0; j < run->beacon_count; j++) {
        amendment.beacons[j].x = amendment.beacons[j].y = NAN;
        placed[j] = amendment.beacons[j];
    }
    rcal_sample_fit fit;
    const rcal_row_sample part = rcal_row_sample_part(&h->sample, 0);
    RCAL_TRY(rcal_row_sample_fit(&part, &amendment, rcal_screening_model(0), &fit, NULL, placed));
    for (int mirrored = 0; mirrored < 2; mirrored++) {
        const double turn = align_survey(run, placed, mirrored, pairs, amendment.beacons);
        const rcal_beacon *first = amendment.beacons;
        if (isnan(turn) || !try(h, &amendment, "beacons.csv"))
            continue;
        while (isnan(first->x))
            first++;
        h->message = rcal_format(
            "it is in another frame than truth.csv: the ranges fit when it is %sturned by %.0f degrees "
            "and moved so that beacon %s is at (%.1f, %.1f). Put both in one frame, or leave x and y empty "
            "to have them estimated",
            mirrored ? "mirrored in y, " : "", round(turn * RCAL_DEGREES) + 0, first->id, first->x, first->y);
    }
    return RCAL_OK;
}

/* With no survey, a range still cannot vary by more than the robot moves. */
static void try_unsurveyed_unit(search *h) {
    const rcal_row_sample *sample = &h->sample;
    const double least_path = 0.5; /* m */
    double squares = 0, count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const rcal_pose *a = &sample->poses[i], *b = &sample->poses[i * 7919 % sample->count];
        const double apart = pow(a->x - b->x, 2) + pow(a->y - b->y, 2) + pow(a->z - b->z, 2);
        squares += isnan(apart) ? 0 : apart / 2;
        count += !isnan(apart);
    }
    for (size_t k = 0; k < sample->series_count; k++)
        sample->scratch[k] = isnan(sample->series[k].range_sd) ? 0 : sample->series[k].range_sd;
    /* A distant beacon sees one of the path's two axes. */
    const double path_sd = sqrt(squares / count),
                 factor = sqrt(2) * rcal_median(sample->scratch, sample->series_count) / path_sd;
    const rcal_length_unit *unit = rcal_length_units;
    for (const rcal_length_unit *other = unit; other < rcal_length_units + RCAL_LENGTH_UNITS; other++)
        unit = fabs(log(other->per_metre / factor)) < fabs(log(unit->per_metre / factor)) ? other : unit;
    rcal_amendment amendment = rcal_no_amendment(sample);
    amendment.range_factor = 1 / unit->per_metre;
    if (path_sd > least_path && factor > 2.5 && consider(h, &amendment, log(factor), sample->s->file))
        word_range_unit(h, unit->per_metre);
}

static void swap_places(rcal_beacon *a, rcal_beacon *b) {
    const rcal_beacon held = *a;
    a->x = b->x;
    a->y = b->y;
    a->z = b->z;
    b->x = held.x;
    b->y = held.y;
    b->z = held.z;
}

/* Each of the beacons that fit worst, with every other. */
static void try_swaps(search *h) {
    const rcal_row_sample *sample = &h->sample;
    const int count = (int)sample->s->run->beacon_count;
    double worst[RCAL_MAX_BEACONS] = {0};
    for (const rcal_sample_series *own = sample->series; own < sample->series + sample->series_count; own++)
        worst[sample->rows[own->begin].beacon] += isnan(own->error_sd) ? 0 : own->error_sd;
    rcal_amendment amendment = rcal_no_amendment(sample);
    rcal_beacon *beacons = amendment.beacons;
    for (int suspect = 0; suspect < SUSPECTS; suspect++) {
        int a = 0;
        for (int j = 1; j < count; j++)
            a = worst[j] > worst[a] ? j : a;
        if (worst[a] <= 0)
            break;
        worst[a] = -1;
        for (int b = 0; b < count; b++) {
            if (worst[b] < 0 || isnan(beacons[b].x))
                continue;
            swap_places(&beacons[a], &beacons[b]);
            if (consider(h, &amendment, rcal_amendment_gain(sample, &amendment, a, b), "beacons.csv"))
                h->message =
                    rcal_format("beacons %s and %s are swapped: the ranges of each fit the other's position",
                                beacons[a < b ? a : b].id, beacons[a < b ? b : a].id);
            swap_places(&beacons[a], &beacons[b]);
        }
    }
}

typedef struct {
    double lag, gain;
} clock_guess;

/* From the centre outwards, and only for a clear gain, so that a path that repeats gives the nearest lag. The
 * files must overlap by half of the shorter, or chance would win. */
static void scan_clock(const rcal_row_sample *sample, double centre, double step, int reach,
                       clock_guess *best) {
    const rcal_screener *s = sample->s;
    const double first = s->truth.poses[0].time, last = s->truth.poses[s->truth.count - 1].time;
    const double from = s->rows[0].time, to = s->rows[s->count - 1].time;
    rcal_amendment amendment = rcal_no_amendment(sample);
    for (int k = 0; k <= 2 * reach; k++) {
        const int steps = k % 2 ? (k + 1) / 2 : -k / 2;
        const double lag = amendment.lag = centre + step * steps;
        if (fmin(last, to + lag) - fmax(first, from + lag) < fmin(last - first, to - from) / 2)
            continue;
        const double gain = rcal_amendment_gain(sample, &amendment, -1, -1);
        if (gain > best->gain + 0.02)
            *best = (clock_guess){lag, gain};
    }
}

/* Clocks are usually near each other, or near where the files would start together. */
static rcal_status try_clocks(search *h, bool fits_badly) {
    const rcal_screener *s = h->sample.s;
    clock_guess best = {0, 0};
    scan_clock(&h->sample, 0, longest_lag, 2, &best);
    if (!fits_badly && best.gain < halving / 4)
        return RCAL_OK;
    RCAL_AUTO(rcal_row_sample) few = {0};
    RCAL_TRY(rcal_row_sample_create(s, 64 + 12 * h->sample.series_count, &few));
    rcal_row_sample_measure(&few);
    const double together = s->truth.poses[0].time - s->rows[0].time;
    const double span = fmax(s->truth.poses[s->truth.count - 1].time - s->truth.poses[0].time,
                             s->rows[s->count - 1].time - s->rows[0].time);
    /* A large site gets a coarser grid, so that the work stays bounded. */
    const int grid = (int)fmax(CLOCK_GRID * fmin(1, 256 / (double)few.count), 20);
    best.gain = -INFINITY;
    scan_clock(&few, 0, 0.5, grid / 4, &best);
    if (fabs(together) > 0.5 * grid / 8)
        scan_clock(&few, together, 0.5, grid / 4, &best);
    scan_clock(&few, together, span / grid, grid, &best);
    best.gain = -INFINITY;
    scan_clock(&h->sample, best.lag, fmax(span / grid, 1) / 10, 10, &best);
    rcal_amendment amendment = rcal_no_amendment(&h->sample);
    amendment.lag = best.lag;
    if (fabs(best.lag) > longest_lag)
        consider(h, &amendment, best.gain, "truth.csv");
    return RCAL_OK;
}

static rcal_status judge_clock(const search *h, const rcal_sample_fit *amended) {
    const double lag = h->best.lag + amended->lag;
    if (!(fabs(lag) > longest_lag + 4 * amended->lag_sd))
        return RCAL_OK;
    return rcal_screen_refuse(
        h->sample.s, h->file,
        "it is not on the clock of %s; they agree when %.2f s is added to the times of the ranges",
        h->sample.s->file, lag);
}

static rcal_row_sample most_mended_part(const search *h) {
    rcal_row_sample best = rcal_row_sample_part(&h->sample, 0), part = best;
    double highest = -INFINITY;
    for (size_t first = 0; first < h->sample.series_count; first += part.series_count) {
        part = rcal_row_sample_part(&h->sample, first);
        const double gain = rcal_amendment_gain(&part, &h->best, -1, -1);
        best = gain > highest ? part : best;
        highest = fmax(highest, gain);
    }
    return best;
}

/* The log as it stands gets no lag where a clock is in question, since it would follow any. */
static rcal_status judge(const search *h) {
    const rcal_row_sample part = most_mended_part(h), *sample = &part;
    const rcal_amendment none = rcal_no_amendment(sample);
    rcal_sample_fit amended, as_logged;
    RCAL_TRY(
        rcal_row_sample_fit(sample, &h->best, rcal_screening_model(RCAL_TERM_LAG), &amended, NULL, NULL));
    RCAL_TRY(rcal_row_sample_fit(sample, &none, rcal_screening_model(h->best.lag != 0 ? 0 : RCAL_TERM_LAG),
                                 &as_logged, NULL, NULL));
    if (amended.count == 0)
        return RCAL_OK;
    /* A clock changes which rows have a truth, so the fits are compared row for row. */
    const double rows = (double)amended.count;
    if (as_logged.count > 0 &&
        amended.log_posterior - as_logged.log_posterior * rows / (double)as_logged.count < RCAL_DECISIVE_NATS)
        return RCAL_OK;
    return h->best.lag != 0 ? judge_clock(h, &amended)
                            : rcal_screen_refuse(sample->s, h->file, "%s", h->message.text);
}

/* At one distance nothing varies that could show a unit. But no offset is a hundred or a thousand times the
 * distance by chance. */
static rcal_status check_level(search *h) {
    const rcal_row_sample *sample = &h->sample;
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        sample->scratch[count] = sample->rows[i].range / sample->expected[i];
        count += isfinite(sample->scratch[count]);
    }
    double level;
    const double scatter = rcal_robust_sd(sample->scratch, count, &level);
    if (!(level > 50 && scatter < 0.1 * level && *rcal_hint_at_unit(level).text &&
          median_ratio(sample, RANGES_OVER_EXPECTED) > level / 2))
        return RCAL_OK;
    word_range_unit(h, level);
    return rcal_screen_refuse(sample->s, sample->s->file, "%s", h->message.text);
}

static rcal_status check_overlap(const rcal_screener *s) {
    const double first = s->truth.poses[0].time, last = s->truth.poses[s->truth.count - 1].time;
    const double from = s->rows[0].time, to = s->rows[s->count - 1].time;
    if (from <= last && first <= to)
        return RCAL_OK;
    return rcal_screen_refuse(s, "truth.csv",
                              "its times, %.1f to %.1f, do not overlap those of %s, %.1f to %.1f: the files "
                              "are on different clocks",
                              first, last, s->file, from, to);
}

static rcal_status search_and_judge(search *h) {
    const rcal_screener *s = h->sample.s;
    rcal_row_sample_measure(&h->sample);
    const double misfit = median_ratio(&h->sample, ERRORS_OVER_RANGES);
    const bool moving = s->truth.count > 0, fits_badly = !(misfit < bad_share);
    if (fits_badly)
        try_range_unit(h);
    if (moving && fits_badly) {
        try_position_units(h);
        try_up_axes(h);
        try_altitude(h);
    }
    if (moving) {
        try_swaps(h);
        RCAL_TRY(try_clocks(h, fits_badly));
    }
    if (moving && misfit >= bad_share && s->run->beacon_count >= 3)
        RCAL_TRY(try_frames(h));
    if (moving && isnan(misfit) && !h->file)
        try_unsurveyed_unit(h);
    if (h->file)
        RCAL_TRY(judge(h));
    RCAL_TRY(check_level(h));
    if (moving)
        RCAL_TRY(check_overlap(s));
    return RCAL_OK;
}

rcal_status rcal_screen_mistakes(const rcal_screener *s) {
    const size_t beacons = s->run->beacon_count, tags = s->run->tag_count + !s->run->tag_count;
    const size_t series = beacons * tags * (rcal_is_distance(s->rows[s->count / 2].kind) ? 1 : beacons);
    const double wanted = fmin(fmax(ROWS, (double)(ROWS_PER_SERIES * series)), MOST_ROWS);
    RCAL_AUTO(rcal_row_sample) sample = {0};
    RCAL_TRY(rcal_row_sample_create(s, (size_t)wanted, &sample));
    RCAL_SCRATCH(rcal_beacon, best_beacons, beacons, s->error);
    return search_and_judge(&(search){.sample = sample, .gain = halving, .beacons = best_beacons});
}
