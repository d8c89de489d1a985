/* A beacon is misplaced when moving it fits its ranges much better, and by more than an antenna or a
 * reflection could account for. Both tests count correlated residuals as fewer. */
#include "calib/screen/change.h"
#include "calib/screen/survey_private.h"
#include "model/numeric/order.h"

#include <math.h>

enum { LEAST_RANGES = 24, DIRECTIONS = 6, FITTED_TERMS = 6 };

/* A beacon in its place seems to move by this much (m, one sd), or in a tiny site by this share of its
 * distance. */
static const double innocent_move = 0.1, innocent_share = 0.06;

/* Reflections bend the residuals of a short run by this much (m, root mean square). */
static const double harmless_misfit = 0.07;

/* The evidence needed, in sd. Less will do for a beacon whose offset is already a metre from the others'. */
static const double clear_z = 6, suspect_z = 3.5, suspect_offset = 1;

typedef struct {
    rcal_sighting *items;
    size_t count;
    double *scratch;
    rcal_rough_fit start;
} beacon_rows;

typedef struct {
    rcal_rough_fit fit;
    double variance;  /* of the residuals, clipped */
    double inflation; /* how many of them count as one */
} outcome;

static outcome run_fit(const beacon_rows *rows, rcal_rough_fit fit) {
    rcal_rough_fit_run(&fit, rows->items, rows->count, rows->scratch);
    const double count = (double)rows->count, limit = 3 * fit.sd;
    double *clipped = rows->scratch, sum = 0, squares = 1e-12, products = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const double residual = rows->items[i].residual;
        clipped[i] = fabs(residual) < limit ? residual : copysign(limit, residual);
        sum += clipped[i];
    }
    for (size_t i = 0; i < rows->count; i++) {
        clipped[i] -= sum / count;
        squares += clipped[i] * clipped[i];
        products += i ? clipped[i] * clipped[i - 1] : 0;
    }
    /* Fitting takes the slowest part out of the residuals, and so some of their correlation. */
    const double rho = fmin(products / squares + 2 * FITTED_TERMS / count, 0.995);
    const double batched = rcal_long_run_variance(clipped, rows->count) * count / squares;
    return (outcome){fit, squares / count, fmax(fmax(batched, (1 + rho) / (1 - rho)), 1)};
}

static outcome fit_from(const beacon_rows *rows, double x, double y, double freedom) {
    rcal_rough_fit fit = rows->start;
    fit.value[RCAL_ROUGH_MOVE_X] = x;
    fit.value[RCAL_ROUGH_MOVE_Y] = y;
    fit.prior_sd[RCAL_ROUGH_MOVE_X] = fit.prior_sd[RCAL_ROUGH_MOVE_Y] = freedom;
    return run_fit(rows, fit);
}

/* The move in sd, of the fit's error and the innocent move together. */
static double move_z(const outcome *moved, double distance) {
    const rcal_rough_fit *fit = &moved->fit;
    const double innocent = pow(fmin(innocent_move, innocent_share * distance), 2);
    const double xx = moved->inflation * fit->covariance[RCAL_ROUGH_MOVE_X][RCAL_ROUGH_MOVE_X] + innocent;
    const double yy = moved->inflation * fit->covariance[RCAL_ROUGH_MOVE_Y][RCAL_ROUGH_MOVE_Y] + innocent;
    const double xy = moved->inflation * fit->covariance[RCAL_ROUGH_MOVE_X][RCAL_ROUGH_MOVE_Y];
    const double x = fit->value[RCAL_ROUGH_MOVE_X], y = fit->value[RCAL_ROUGH_MOVE_Y];
    return sqrt((yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy));
}

/* The root of the likelihood ratio statistic against the surveyed position, or 0 when the move improves the
 * residuals by less than `least_gain` metres. */
static double gain_z(const beacon_rows *rows, const outcome *moved, double least_gain) {
    /* From a straight path, a height looks like a move; a fit that starts level can miss it. */
    rcal_rough_fit raised = rows->start;
    raised.value[RCAL_ROUGH_RISE_SQUARED] = raised.prior_sd[RCAL_ROUGH_RISE_SQUARED];
    raised.prior_sd[RCAL_ROUGH_SCALE] = least_gain > 0 ? 0.1 : raised.prior_sd[RCAL_ROUGH_SCALE];
    const double surveyed = fmin(fit_from(rows, 0, 0, 0).variance, run_fit(rows, raised).variance);
    const double freedom = (double)rows->count / moved->inflation - FITTED_TERMS / 2.0;
    if (freedom <= 0 || surveyed <= moved->variance + least_gain * least_gain)
        return 0;
    return sqrt(freedom * log(surveyed / moved->variance));
}

/* A beacon far from its survey has local minima, so this starts again from a ring about one range. */
static outcome search_widely(const beacon_rows *rows, outcome best) {
    const rcal_sighting *centre = &rows->items[rows->count / 2];
    const double radius = fabs(centre->range), to_beat = 0.5 * best.variance;
    for (int k = 0; k < DIRECTIONS; k++) {
        const double angle = 2 * RCAL_PI * k / DIRECTIONS;
        const outcome tried =
            fit_from(rows, centre->x + radius * cos(angle), centre->y + radius * sin(angle), radius + 1);
        if (tried.variance < fmin(to_beat, best.variance))
            best = tried;
    }
    return best;
}

/* Ranges that fit no position: a slope against distance that is far from 1 describes them as well as any. */
static bool is_unexplained(const beacon_rows *rows, const outcome *moved, const rcal_beacon_survey *own) {
    if (moved->fit.sd < 0.25 * own->distance_sd)
        return false;
    if (moved->fit.sd > 3 * own->distance_sd && moved->fit.sd > 0.5 * own->distance + 1)
        return true;
    rcal_rough_fit start = rows->start;
    start.prior_sd[RCAL_ROUGH_SCALE] = 2;
    start.prior_sd[RCAL_ROUGH_RISE_SQUARED] = 1;
    const outcome sloped = run_fit(rows, start);
    const double sd = sqrt(sloped.inflation * sloped.fit.covariance[RCAL_ROUGH_SCALE][RCAL_ROUGH_SCALE]);
    const bool flat = -sloped.fit.value[RCAL_ROUGH_SCALE] > 0.4 + 3 * sd;
    const bool huge = moved->fit.sd > 0.5 * own->distance_sd && moved->fit.sd > 2 + 0.1 * own->distance &&
                      moved->inflation > 10;
    return (flat || huge) && moved->variance > 0.4 * sloped.variance;
}

static void locate(const beacon_rows *rows, rcal_beacon_survey *own) {
    const bool suspect = fabs(own->odd_offset) > suspect_offset;
    const double needed = suspect ? suspect_z : clear_z;
    outcome moved = fit_from(rows, 0, 0, own->distance + 1);
    if (suspect || move_z(&moved, own->distance) > needed || moved.fit.sd > 0.2 * own->distance_sd)
        moved = search_widely(rows, moved);
    own->move_x = moved.fit.value[RCAL_ROUGH_MOVE_X];
    own->move_y = moved.fit.value[RCAL_ROUGH_MOVE_Y];
    own->sd = moved.fit.sd;
    if (is_unexplained(rows, &moved, own))
        own->verdict = RCAL_BEACON_UNEXPLAINED;
    else if (move_z(&moved, own->distance) > needed &&
             gain_z(rows, &moved, suspect ? 0 : harmless_misfit) > needed)
        own->verdict = RCAL_BEACON_MISPLACED;
    else
        own->verdict = RCAL_BEACON_IN_PLACE;
}

/* The scale starts from the common fit, unless wrong beacons have bent that. */
static beacon_rows rows_of(const rcal_sightings *sample, size_t beacon, const rcal_rough_fit *common) {
    beacon_rows rows = {.items = sample->items + sample->first[beacon],
                        .count = sample->first[beacon + 1] - sample->first[beacon],
                        .scratch = sample->scratch,
                        .start = rcal_rough_fit_start()};
    const double scale = common->value[RCAL_ROUGH_SCALE];
    const double scale_sd = sqrt(common->covariance[RCAL_ROUGH_SCALE][RCAL_ROUGH_SCALE]);
    const bool sound = fabs(scale) < 0.15;
    rows.start.value[RCAL_ROUGH_SCALE] = sound ? scale : 0;
    rows.start.prior_sd[RCAL_ROUGH_SCALE] = sound ? fmin(0.01 + 4 * scale_sd, 0.1) : 0.1;
    rows.start.value[RCAL_ROUGH_CURVE] = sound ? common->value[RCAL_ROUGH_CURVE] : 0;
    rows.start.value[RCAL_ROUGH_STEP] = common->value[RCAL_ROUGH_STEP];
    rows.start.step_time = common->step_time;
    return rows;
}

static rcal_beacon_survey describe(const beacon_rows *rows) {
    rcal_beacon_survey own = {.odd_offset = rows->count ? rows->items->offset : NAN, .sd = NAN};
    for (size_t i = 0; i < rows->count; i++) {
        const rcal_sighting *at = &rows->items[i];
        rows->scratch[i] = sqrt(at->x * at->x + at->y * at->y + at->rise * at->rise);
    }
    own.distance_sd = rcal_robust_sd(rows->scratch, rows->count, &own.distance);
    return own;
}

void rcal_survey_fill(rcal_survey *survey, const rcal_sightings *sample, size_t beacon_count,
                      const rcal_rough_fit *common) {
    double *values = sample->scratch + sample->count;
    size_t heard = 0, located = 0;
    for (size_t j = 0; j < beacon_count; j++) {
        const beacon_rows rows = rows_of(sample, j, common);
        survey->beacons[j] = describe(&rows);
        if (rows.count > 0)
            values[heard++] = survey->beacons[j].odd_offset;
    }
    survey->offset = rcal_median(values, heard);
    for (size_t j = 0; j < beacon_count; j++) {
        const beacon_rows rows = rows_of(sample, j, common);
        survey->beacons[j].odd_offset -= survey->offset;
        if (rows.count < LEAST_RANGES)
            continue;
        locate(&rows, &survey->beacons[j]);
        values[located++] = survey->beacons[j].sd;
    }
    survey->sd = located ? rcal_select(values, located, (located - 1) / 2) : common->sd;
}
