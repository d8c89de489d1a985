#include "filter/setup_private.h"

#include "model/layout.h"

#include <math.h>

/* What a run that shows no gyro leaves open. They describe a consumer gyro or wheel odometry, at any scale.
 */
static const double default_heading_noise = 0.008, default_bias_sd = 0.01, default_bias_walk = 1e-4;
/* Point particles need more than the gyro has, to stay apart. These factors give the published filter. */
static const double particle_heading_factor = 2.5, particle_walk_factor = 5;
/* A track's bends are mostly gentle and now and then sharp, and a filter too stiff for the sharp ones loses
 * far more than one too loose for the rest. */
static const double acceleration_margin = 2;
static const double default_heading_sd = 0.05, default_turning_noise = 0.015;
/* Wheels wear and loads change, so even a measured scale is a little off in the next run. */
static const double measured_scale_sd = 0.005, unmeasured_scale_sd = 0.05;

rcal_filter_options rcal_filter_defaults(void) {
    return (rcal_filter_options){.engine = RCAL_ENGINE_MIXTURE,
                                 .odometry = true,
                                 .box = {NAN, NAN, NAN, NAN},
                                 .start = {NAN, NAN, NAN, NAN, NAN},
                                 .resetting = true,
                                 .slip = 1e-6,
                                 .inflation = 1,
                                 .seed = 1};
}

static bool is_sane(double value) {
    return fabs(value) < RCAL_ABSURD;
}

static bool is_sd_or_unset(double sd) {
    return isnan(sd) || (sd >= 0 && is_sane(sd));
}

static rcal_status validate_options(const rcal_filter_options *options, rcal_error *error) {
    const rcal_box *box = &options->box;
    const rcal_start *start = &options->start;
    if ((unsigned)options->engine >= RCAL_ENGINE_COUNT)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the engine is unknown");
    if (options->particles != 0 &&
        (options->particles < RCAL_MIN_PARTICLES || options->particles > RCAL_MAX_PARTICLES))
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu particles is outside the limits of %d to %d",
                         options->particles, RCAL_MIN_PARTICLES, RCAL_MAX_PARTICLES);
    if (!isnan(box->x0) && !(box->x0 < box->x1 && box->y0 < box->y1 && is_sane(box->x0) && is_sane(box->y0) &&
                             is_sane(box->x1) && is_sane(box->y1)))
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "the box needs X0 < X1 and Y0 < Y1, each a usable coordinate");
    if (!isnan(start->x) &&
        !(is_sane(start->x) && is_sane(start->y) && (isnan(start->heading) || is_sane(start->heading)) &&
          is_sd_or_unset(start->position_sd) && is_sd_or_unset(start->heading_sd)))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the start is not a usable pose");
    if (!(options->slip >= 0 && options->slip <= 1))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the slip is %g, outside 0 to 1", options->slip);
    if (!(options->inflation > 0 && options->inflation <= 1e4))
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the inflation is %g, not above 0 and at most 10000",
                         options->inflation);
    return RCAL_OK;
}

rcal_status rcal_setup_validate(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count,
                                const rcal_filter_options *options, rcal_error *error) {
    if (count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a filter needs at least one beacon");
    if (count > RCAL_MAX_BEACONS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu beacons is past the limit of %d", count,
                         RCAL_MAX_BEACONS);
    size_t surveyed = 0;
    for (const rcal_beacon *beacon = beacons; beacon < beacons + count; beacon++) {
        surveyed += !isnan(beacon->x);
        if ((!isnan(beacon->x) && !(is_sane(beacon->x) && is_sane(beacon->y))) ||
            !(isnan(beacon->z) || is_sane(beacon->z)))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "beacon %.*s has no usable position", RCAL_ID_SIZE,
                             beacon->id);
    }
    if (surveyed == 1 && count > 1 && (isnan(options->start.x) || isnan(options->start.heading)))
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "one surveyed beacon cannot fix which way the map faces: give the start pose, with its heading");
    const rcal_status status = validate_options(options, error);
    return status != RCAL_OK ? status : rcal_calibration_validate(calibration, error);
}

static double known_or(double value, double fallback) {
    return isnan(value) ? fallback : value;
}

/* Of a range at the calibration's usual distance. */
static double usual_sd(const rcal_setup *setup) {
    return setup->noise_sd * rcal_noise_stretch(&setup->calibration.noise, setup->calibration.pivot_distance);
}

/* The origin, the axis and the radius turn with the beacons, so that no result depends on the frame. With
 * nothing surveyed, what the start leaves open is a choice of frame. */
static void derive_frame(rcal_setup *setup, const rcal_beacon *beacons) {
    rcal_start *start = &setup->options.start;
    const rcal_layout layout = rcal_layout_of(beacons, setup->site_count, NAN);
    if (layout.surveyed == 0) {
        if (isnan(start->x))
            *start = (rcal_start){0, 0, 0, 0, 0};
        start->heading = known_or(start->heading, 0);
    }
    setup->origin_x = layout.surveyed > 0 ? layout.x : start->x;
    setup->origin_y = layout.surveyed > 0 ? layout.y : start->y;
    setup->layout_radius = layout.reach;
    for (size_t j = setup->site_count; j-- > 0;) {
        const double dx = beacons[j].x - setup->origin_x, dy = beacons[j].y - setup->origin_y;
        if (hypot(dx, dy) > layout.reach / 2)
            setup->axis = atan2(dy, dx);
    }
}

/* How far the surveyed beacons and the start reach in a direction. fmax passes over NaN. */
static double reach_towards(const rcal_setup *setup, double angle) {
    const rcal_start *start = &setup->options.start;
    const double c = cos(angle), s = sin(angle);
    double furthest = c * (start->x - setup->origin_x) + s * (start->y - setup->origin_y);
    for (size_t j = 0; j < setup->site_count; j++)
        furthest = fmax(furthest, c * setup->sites[j].x + s * setup->sites[j].y);
    return furthest;
}

/* The robot keeps near beacons that surround it. Where the calibration heard them from further than they
 * are apart, it may be that far outside. */
static void derive_region(rcal_setup *setup) {
    double extent = 0;
    for (int k = 0; k < RCAL_HULL_SIDES; k++) {
        setup->hull[k] = reach_towards(setup, setup->axis + 2 * RCAL_PI * k / RCAL_HULL_SIDES);
        if (k >= RCAL_HULL_SIDES / 2)
            extent = fmax(extent, setup->hull[k] + setup->hull[k - RCAL_HULL_SIDES / 2]);
    }
    const double heard = setup->calibration.max_distance, x = setup->origin_x, y = setup->origin_y;
    const double margin = fmax(fmax(0.12 * extent, heard - extent), 10 * usual_sd(setup));
    rcal_box *box = &setup->options.box;
    setup->box_is_given = !isnan(box->x0);
    if (!setup->box_is_given)
        *box = (rcal_box){
            x - reach_towards(setup, RCAL_PI) - margin, y - reach_towards(setup, -RCAL_PI / 2) - margin,
            x + reach_towards(setup, 0) + margin, y + reach_towards(setup, RCAL_PI / 2) + margin};
    setup->box = (rcal_box){box->x0 - x, box->y0 - y, box->x1 - x, box->y1 - y};
    setup->margin = margin;
    setup->reach = fmax(fmax(extent + margin, heard), 100 * usual_sd(setup));
}

static void derive_motion(rcal_setup *setup) {
    const rcal_odometry_calibration *odometry = &setup->calibration.odometry;
    const rcal_motion_calibration *motion = &setup->calibration.motion;
    const double inflation = setup->options.inflation;
    const bool points = setup->options.engine == RCAL_ENGINE_BOOTSTRAP;
    setup->bias = known_or(odometry->gyro_bias, 0);
    /* A gyro's bias is drawn afresh when it powers up, so the calibration's is a guide to its size too. */
    setup->bias_sd = hypot(default_bias_sd, setup->bias);
    setup->bias_walk = inflation * default_bias_walk * (points ? particle_walk_factor : 1);
    setup->heading_noise = inflation * (odometry->heading_noise > 0
                                            ? odometry->heading_noise
                                            : default_heading_noise * (points ? particle_heading_factor : 1));
    setup->turning_noise = odometry->heading_noise > 0 || points ? 0 : inflation * default_turning_noise;
    setup->scale_sd = isnan(odometry->s) ? unmeasured_scale_sd : measured_scale_sd;
    /* Unmeasured odometry is taken to drift by one range's noise in some 200 of them travelled. */
    setup->position_noise = inflation * known_or(odometry->sig1, sqrt(usual_sd(setup) / 200));
    /* With no track to learn from: a robot that crosses the site in a minute, and turns in two seconds. */
    setup->speed_sd = motion->speed > 0 ? motion->speed : fmax(setup->reach / 60, 1);
    setup->acceleration =
        inflation * (motion->acceleration_noise > 0 ? acceleration_margin * motion->acceleration_noise
                                                    : setup->speed_sd / 2);
}

/* As far as errors wander, the tag's does like a beacon's. It is in every range, and never averages out. */
static void derive_sites(rcal_setup *setup, const rcal_beacon *beacons) {
    const double wander = sqrt(setup->calibration.correlation.share);
    for (size_t j = 0; j < setup->site_count; j++) {
        const rcal_beacon_calibration *entry = rcal_calibration_beacon(&setup->calibration, beacons[j].id);
        const bool surveyed = !isnan(beacons[j].x);
        setup->sites[j] = (rcal_site){.x = beacons[j].x - setup->origin_x,
                                      .y = surveyed ? beacons[j].y - setup->origin_y : NAN,
                                      .rise = rcal_calibration_rise(&setup->calibration, &beacons[j]),
                                      .offset = entry->offset,
                                      .offset_sd = entry->offset_sd,
                                      .unsurveyed = surveyed ? -1 : (int)setup->unsurveyed_count++};
        setup->tag_offset_sd += wander * entry->offset_sd / (double)setup->site_count;
    }
}

void rcal_setup_derive(rcal_setup *setup, const rcal_beacon *beacons) {
    setup->noise_sd = setup->calibration.noise.value[RCAL_SIGMA];
    setup->mode_radius = 5.5 * usual_sd(setup);
    derive_frame(setup, beacons);
    derive_sites(setup, beacons);
    derive_region(setup);
    derive_motion(setup);
    setup->options.start = rcal_setup_start(setup, &setup->options.start);
}

rcal_start rcal_setup_start(const rcal_setup *setup, const rcal_start *start) {
    rcal_start filled = *start;
    filled.position_sd = known_or(start->position_sd, setup->mode_radius / 10);
    filled.heading_sd = known_or(start->heading_sd, default_heading_sd);
    return filled;
}
