#include "calib/screen/change.h"
#include "calib/screen/survey_private.h"
#include "model/numeric/order.h"

#include <math.h>

enum { LEAST_RANGES = 24, DIRECTIONS = 6 };

/* Antennas, reflections and the truth's own errors make a beacon seem to move by this much (m, one sd), or in
 * a small site by this share of its distance. A beacon is misplaced at six sd. */
static const double innocent_move = 0.1, innocent_share = 0.06, misplaced_z = 6;

typedef struct {
    rcal_sighting *items;
    size_t count;
    double *scratch;
    rcal_rough_fit start;
} beacon_rows;

static rcal_rough_fit fit_from(const beacon_rows *rows, double x, double y) {
    rcal_rough_fit fit = rows->start;
    fit.value[RCAL_ROUGH_MOVE_X] = x;
    fit.value[RCAL_ROUGH_MOVE_Y] = y;
    rcal_rough_fit_run(&fit, rows->items, rows->count, rows->scratch);
    return fit;
}

static double distance_of(const rcal_sighting *at) {
    return sqrt(at->x * at->x + at->y * at->y + at->rise * at->rise);
}

/* How many times the residuals' correlation widens a variance. */
static double inflation(const beacon_rows *rows, double sd) {
    double mean = 0, squares = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const double residual = rows->items[i].residual;
        rows->scratch[i] = fabs(residual) < 3 * sd ? residual : copysign(3 * sd, residual);
        mean += rows->scratch[i] / (double)rows->count;
    }
    for (size_t i = 0; i < rows->count; i++) {
        rows->scratch[i] -= mean;
        squares += rows->scratch[i] * rows->scratch[i];
    }
    return squares > 0 ? rcal_long_run_variance(rows->scratch, rows->count) * (double)rows->count / squares
                       : 1;
}

/* The beacon's move in sd, of the fit's error and the innocent move together. */
static double move_z(const beacon_rows *rows, const rcal_rough_fit *fit, double usual_distance) {
    const double innocent = pow(fmin(innocent_move, innocent_share * usual_distance), 2);
    const double wider = inflation(rows, fit->sd);
    const double xx = wider * fit->covariance[RCAL_ROUGH_MOVE_X][RCAL_ROUGH_MOVE_X] + innocent;
    const double yy = wider * fit->covariance[RCAL_ROUGH_MOVE_Y][RCAL_ROUGH_MOVE_Y] + innocent;
    const double xy = wider * fit->covariance[RCAL_ROUGH_MOVE_X][RCAL_ROUGH_MOVE_Y];
    const double x = fit->value[RCAL_ROUGH_MOVE_X], y = fit->value[RCAL_ROUGH_MOVE_Y];
    return sqrt((yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy));
}

/* A beacon far from its survey has local minima, so this starts again from a ring about one range. */
static rcal_rough_fit search_widely(const beacon_rows *rows, rcal_rough_fit best) {
    const rcal_sighting *centre = &rows->items[rows->count / 2];
    for (int k = 0; k < DIRECTIONS; k++) {
        const double angle = 2 * RCAL_PI * k / DIRECTIONS;
        const rcal_rough_fit fit =
            fit_from(rows, centre->x + centre->range * cos(angle), centre->y + centre->range * sin(angle));
        if (fit.sd < 0.7 * best.sd)
            best = fit;
    }
    return fit_from(rows, best.value[RCAL_ROUGH_MOVE_X], best.value[RCAL_ROUGH_MOVE_Y]);
}

/* The terms that all beacons share start from their common fit, unless wrong beacons have bent that. */
static rcal_rough_fit starting_point(const rcal_rough_fit *common, double usual_distance) {
    rcal_rough_fit start = rcal_rough_fit_start();
    const double scale = common->value[RCAL_ROUGH_SCALE];
    start.value[RCAL_ROUGH_SCALE] = fabs(scale) < 0.15 ? scale : 0;
    start.value[RCAL_ROUGH_STEP] = common->value[RCAL_ROUGH_STEP];
    start.step_time = common->step_time;
    start.prior_sd[RCAL_ROUGH_SCALE] = 0.02;
    start.prior_sd[RCAL_ROUGH_MOVE_X] = start.prior_sd[RCAL_ROUGH_MOVE_Y] = usual_distance + 1;
    return start;
}

rcal_beacon_survey rcal_screen_locate(const rcal_sightings *sample, size_t beacon,
                                      const rcal_rough_fit *common) {
    beacon_rows rows = {.items = sample->items + sample->first[beacon],
                        .count = sample->first[beacon + 1] - sample->first[beacon],
                        .scratch = sample->scratch};
    const double scale = 1 + common->value[RCAL_ROUGH_SCALE];
    for (size_t i = 0; i < rows.count; i++)
        rows.scratch[i] = rows.items[i].range - scale * distance_of(&rows.items[i]);
    rcal_beacon_survey survey = {.offset = rcal_median(rows.scratch, rows.count), .sd = NAN};
    if (rows.count < LEAST_RANGES)
        return survey;

    double usual_distance;
    for (size_t i = 0; i < rows.count; i++)
        rows.scratch[i] = distance_of(&rows.items[i]);
    const double distance_sd = rcal_robust_sd(rows.scratch, rows.count, &usual_distance);
    rows.start = starting_point(common, usual_distance);
    rcal_rough_fit fit = fit_from(&rows, 0, 0);
    double z = move_z(&rows, &fit, usual_distance);
    if (z > misplaced_z || fit.sd > 0.15 * distance_sd) {
        fit = search_widely(&rows, fit);
        z = move_z(&rows, &fit, usual_distance);
    }
    survey.move_x = fit.value[RCAL_ROUGH_MOVE_X];
    survey.move_y = fit.value[RCAL_ROUGH_MOVE_Y];
    survey.sd = fit.sd;
    survey.verdict = z > misplaced_z ? RCAL_BEACON_MISPLACED : RCAL_BEACON_IN_PLACE;
    /* Errors this large that are also this smooth are no radio's noise. */
    const bool smooth = inflation(&rows, fit.sd) > 3;
    if ((fit.sd > 0.4 * distance_sd && fit.sd > 0.05 * usual_distance && smooth) ||
        fabs(fit.value[RCAL_ROUGH_SCALE]) > 0.4)
        survey.verdict = RCAL_BEACON_UNEXPLAINED;
    survey.distance_sd = distance_sd;
    return survey;
}
