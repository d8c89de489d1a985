#include "filter/setup.h"

#include "model/layout.h"

#include <math.h>
#include <string.h>

/* What a run that shows no gyro leaves open. They describe a consumer gyro or wheel odometry, at
 * any scale. */
static const double default_heading_noise = 0.008, default_bias_walk = 1e-4;
/* Point particles need more than the gyro has, to stay apart. These factors give the published filter. */
static const double particle_heading_factor = 2.5, particle_walk_factor = 5;
/* A track's bends are mostly gentle and now and then sharp, and a filter too stiff for the sharp ones loses
 * far more than one too loose for the rest. This doubles the variance, and point particles need
 * twice that. */
static const double acceleration_margin = 1.4, particle_acceleration_margin = 2;
static const double default_heading_sd = 0.05;
/* Wheels wear and loads change, so even a measured scale is a little off in the next run. */
static const double least_scale_sd = 0.005;
/* Sds too small to matter, in seconds and in sigmas, that give a parameter a state in case a run departs from
 * it. */
static const double least_lag_sd = 1e-4, least_length_sd = 1e-3;
/* So few that such a state for each offset takes no room from their multipath. */
enum { FEW_BEACONS = 16 };
/* s; a current keeps its strength and direction for minutes. */
static const double current_memory = 600;
/* A body that is carried or flown turns at about a radian a second, and for about a second. */
static const double free_turn_rate = 1, free_turn_memory = 1;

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
    if (options->dimensions != 0 && options->dimensions != 2 && options->dimensions != 3)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the dimensions are %d, not 2 or 3", options->dimensions);
    if (options->tags && options->tag_count > RCAL_MAX_TAGS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%zu tags is past the limit of %d", options->tag_count,
                         RCAL_MAX_TAGS);
    return RCAL_OK;
}

static rcal_status validate(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count,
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
            !(isnan(beacon->z) || is_sane(beacon->z)) ||
            (options->beacon_sds && !is_sd_or_unset(options->beacon_sds[beacon - beacons])))
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "beacon %.*s has no usable position", RCAL_ID_SIZE,
                             beacon->id);
    }
    if (surveyed == 1 && count > 1 && (isnan(options->start.x) || isnan(options->start.heading)))
        return RCAL_FAIL(
            error, RCAL_BAD_INPUT,
            "one surveyed beacon cannot fix which way the map faces: give the start pose, with its heading");
    RCAL_TRY(validate_options(options, error));
    return rcal_calibration_validate(calibration, error);
}

static int dimensions_of(const rcal_calibration *calibration, const rcal_filter_options *options) {
    return options->dimensions ? options->dimensions : calibration->site.dimensions == 3 ? 3 : 2;
}

/* With odometry one range at a time will do. Without it the beacons alone must fix the position. */
rcal_status rcal_setup_check_beacons(const rcal_calibration *calibration, const rcal_beacon *beacons,
                                     size_t count, const rcal_filter_options *options, const char *source,
                                     const char *file, rcal_error *error) {
    const int axes = dimensions_of(calibration, options), fewest = options->odometry ? axes : axes + 1;
    int surveyed = 0;
    for (size_t j = 0; j < count; j++)
        surveyed += !isnan(beacons[j].x);
    if (options->differences && surveyed < fewest)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s%s: time differences in %d dimensions need %d surveyed beacons, and there are %d",
                         source, file, axes, fewest, surveyed);
    if (axes == 3 && !options->odometry && count < 3)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s%s: without odometry 3 dimensions need 3 beacons, and there are %zu; set the "
                         "dimensions to 2 to keep the height fixed",
                         source, file, count);
    return RCAL_OK;
}

/* Of a range at the calibration's usual distance. */
static double usual_sd(const rcal_setup *setup) {
    return rcal_noise_sigma_at(&setup->calibration.noise, setup->calibration.pivot_distance);
}

/* The origin, the axis and the radius turn with the beacons, so that no result depends on the frame. With
 * nothing surveyed, what the start leaves open is a choice of frame. */
static void derive_frame(rcal_setup *setup, const rcal_beacon *beacons) {
    rcal_start *start = &setup->options.start;
    const rcal_layout layout = rcal_layout_of(beacons, setup->beacon_count, NAN);
    if (layout.surveyed == 0) {
        if (isnan(start->x))
            *start = (rcal_start){0, 0, 0, 0, 0};
        start->heading = rcal_known_or(start->heading, 0);
    }
    setup->origin_x = layout.surveyed > 0 ? layout.x : start->x;
    setup->origin_y = layout.surveyed > 0 ? layout.y : start->y;
    setup->layout_radius = layout.reach;
    for (size_t j = setup->beacon_count; j-- > 0;) {
        const double dx = beacons[j].x - setup->origin_x, dy = beacons[j].y - setup->origin_y;
        if (hypot(dx, dy) > layout.reach / 2)
            setup->axis = atan2(dy, dx);
    }
}

/* How far the surveyed beacons and the start reach in a direction. fmax passes over NaN. */
static double reach_towards(const rcal_setup *setup, const rcal_beacon *beacons, double angle) {
    const rcal_start *start = &setup->options.start;
    const double c = cos(angle), s = sin(angle), x = setup->origin_x, y = setup->origin_y;
    double furthest = c * (start->x - x) + s * (start->y - y);
    for (size_t j = 0; j < setup->beacon_count; j++)
        furthest = fmax(furthest, c * (beacons[j].x - x) + s * (beacons[j].y - y));
    return furthest;
}

/* Beacons are put at a site's edge or a little inside it, so the robot keeps within an eighth of their span
 * of them. Where the calibration heard them from further than they are apart, it may be that far outside. */
static void derive_region(rcal_setup *setup, const rcal_beacon *beacons) {
    double extent = 0;
    for (int k = 0; k < RCAL_HULL_SIDES; k++) {
        setup->hull[k] = reach_towards(setup, beacons, setup->axis + 2 * RCAL_PI * k / RCAL_HULL_SIDES);
        if (k >= RCAL_HULL_SIDES / 2)
            extent = fmax(extent, setup->hull[k] + setup->hull[k - RCAL_HULL_SIDES / 2]);
    }
    const double heard = setup->calibration.max_distance, x = setup->origin_x, y = setup->origin_y;
    const double margin = fmax(fmax(extent / 8, heard - extent), 10 * usual_sd(setup));
    rcal_box *box = &setup->options.box;
    setup->box_is_given = !isnan(box->x0);
    if (!setup->box_is_given)
        *box = (rcal_box){x - reach_towards(setup, beacons, RCAL_PI) - margin,
                          y - reach_towards(setup, beacons, -RCAL_PI / 2) - margin,
                          x + reach_towards(setup, beacons, 0) + margin,
                          y + reach_towards(setup, beacons, RCAL_PI / 2) + margin};
    setup->box = (rcal_box){box->x0 - x, box->y0 - y, box->x1 - x, box->y1 - y};
    setup->margin = margin;
    setup->reach = fmax(fmax(extent + margin, heard), 100 * usual_sd(setup));
    /* A run that kept level says nothing of how high the next one goes. */
    const double seen = rcal_known_or(setup->calibration.motion.height_sd, 0);
    setup->height_sd =
        hypot(setup->floor.sd, setup->calibration.site.dimensions == 3 ? 2 * seen : margin) + usual_sd(setup);
}

static const rcal_range_mean *mean_of_tag(const rcal_setup *setup, size_t tag) {
    const rcal_calibration *calibration = &setup->calibration;
    for (size_t t = 0; setup->options.tag_count > 0 && t < calibration->tag_count; t++)
        if (strncmp(calibration->tags[t].id, setup->options.tags[tag], RCAL_ID_SIZE) == 0)
            return &calibration->tags[t].mean;
    return &calibration->mean;
}

const rcal_range_mean *rcal_setup_first_tag(const rcal_setup *setup) {
    return mean_of_tag(setup, 0);
}

/* Whether the tags are far enough apart for their ranges to show a heading. */
static bool tags_show_heading(const rcal_setup *setup) {
    const rcal_range_mean *first = mean_of_tag(setup, 0);
    for (size_t tag = 1; tag < setup->tag_count; tag++) {
        const rcal_range_mean *other = mean_of_tag(setup, tag);
        if (hypot(other->lever_x - first->lever_x, other->lever_y - first->lever_y) > setup->noise_sd / 4)
            return true;
    }
    return false;
}

static void derive_odometry(rcal_setup *setup) {
    const rcal_odometry_calibration *odometry = &setup->calibration.odometry;
    rcal_motion_model *model = &setup->motion;
    const double inflation = setup->options.inflation;
    const bool points = setup->options.engine == RCAL_ENGINE_BOOTSTRAP;
    model->rate = rcal_known_or(odometry->gyro_bias, 0);
    /* A gyro's bias is drawn afresh when it powers up, so the calibration's is a guide to its size too. */
    model->rate_sd = hypot(rcal_parameter_at(RCAL_GYRO_BIAS)->typical_sd, model->rate);
    model->rate_walk = inflation * default_bias_walk * (points ? particle_walk_factor : 1);
    model->error_sd[RCAL_SCALE_ERROR] =
        isnan(odometry->s) ? rcal_parameter_at(RCAL_ODOMETRY_SCALE)->typical_sd
                           : fmax(hypot(odometry->s_sd, setup->floor.scale_sd), least_scale_sd);
    model->error_sd[RCAL_GAIN_ERROR] = isnan(odometry->turn_gain)
                                           ? rcal_parameter_at(RCAL_TURN_GAIN)->typical_sd
                                           : rcal_known_or(odometry->turn_gain_sd, 0);
    for (size_t axis = 0; axis < 2; axis++) {
        model->velocity_sd[axis] = rcal_known_or(odometry->current, 0);
        model->acceleration[axis] = inflation * model->velocity_sd[axis] * sqrt(2 / current_memory);
    }
    setup->heading_noise = inflation * (odometry->heading_noise > 0
                                            ? odometry->heading_noise
                                            : default_heading_noise * (points ? particle_heading_factor : 1));
    setup->turning_noise = inflation * rcal_known_or(odometry->turning_noise, 0);

    /* Unmeasured odometry is taken to drift by one range's noise in some 200 of them travelled. */
    setup->position_noise = inflation * rcal_known_or(odometry->sig1, sqrt(usual_sd(setup) / 200));
}

static void derive_motion(rcal_setup *setup) {
    const rcal_motion_calibration *seen = &setup->calibration.motion;
    rcal_filter_options *options = &setup->options;
    options->dimensions = dimensions_of(&setup->calibration, options);
    rcal_motion_model *model = &setup->motion;
    *model = rcal_motion_states((size_t)options->dimensions, options->odometry, tags_show_heading(setup));
    /* With no track to learn from: a robot that crosses the site in a minute, and turns in two seconds. */
    setup->speed_sd = seen->speed > 0 ? seen->speed : fmax(setup->reach / 60, 1);
    const double margin =
        options->engine == RCAL_ENGINE_BOOTSTRAP ? particle_acceleration_margin : acceleration_margin;
    setup->acceleration =
        options->inflation *
        (seen->acceleration_noise > 0 ? margin * seen->acceleration_noise : setup->speed_sd / 2);
    const double sideslip = rcal_known_or(seen->sideslip, 0),
                 steadiness = 1 - rcal_known_or(seen->sideslip_variance, 0);
    setup->sideslip.c = steadiness * cos(sideslip);
    setup->sideslip.s = steadiness * sin(sideslip);
    for (size_t axis = 0; axis < model->axes; axis++) {
        model->velocity_sd[axis] = setup->speed_sd;
        model->acceleration[axis] = setup->acceleration;
    }
    if (setup->calibration.site.dimensions == 3 && seen->vertical_acceleration_noise > 0) {
        model->velocity_sd[RCAL_Z] = fmax(seen->vertical_speed, seen->vertical_acceleration_noise);
        model->acceleration[RCAL_Z] =
            options->inflation * acceleration_margin * seen->vertical_acceleration_noise;
        /* This keeps the rate of climb to its sd in the long run. */
        model->climb_decay =
            pow(acceleration_margin * seen->vertical_acceleration_noise / model->velocity_sd[RCAL_Z], 2) / 2;
    }
    if (options->odometry) {
        derive_odometry(setup);
    } else {
        model->rate_sd = options->inflation * free_turn_rate;
        model->rate_decay = 1 / free_turn_memory;
    }
}

/* Without odometry the ranges cannot tell a lag from the motion, nor without a heading a lever arm from the
 * position, nor in space the tag's height from the body's. The state then follows the tag on the ranges'
 * clock, and the estimate allows for each. */
rcal_path rcal_setup_path(const rcal_setup *setup, const rcal_beacon *beacons, size_t link) {
    const rcal_filter_options *options = &setup->options;
    const size_t j = link % setup->beacon_count;
    const char *tag = options->tag_count > 0 ? options->tags[link / setup->beacon_count] : NULL;
    rcal_path path = rcal_path_of(&setup->calibration, &setup->floor, tag, &beacons[j]);
    double *value = path.value, *sd = path.sd;
    if (!path.same_site && options->beacon_sds && options->beacon_sds[j] > 0)
        sd[RCAL_BEACON_X] = sd[RCAL_BEACON_Y] = options->beacon_sds[j];
    value[RCAL_BEACON_X] -= setup->origin_x;
    value[RCAL_BEACON_Y] -= setup->origin_y;
    value[RCAL_BEACON_Z] -= setup->floor.z;
    if (isnan(beacons[j].x))
        value[RCAL_BEACON_X] = value[RCAL_BEACON_Y] = sd[RCAL_BEACON_X] = sd[RCAL_BEACON_Y] = 0;
    if (setup->motion.axes == 3)
        sd[RCAL_TAG_HEIGHT] = 0;
    else if (!isnan(beacons[j].z))
        sd[RCAL_TAG_HEIGHT] = hypot(sd[RCAL_TAG_HEIGHT], setup->floor.sd);
    if (rcal_motion_has_odometry(&setup->motion)) {
        sd[RCAL_TIME_OFFSET] = fmax(sd[RCAL_TIME_OFFSET], least_lag_sd);
        sd[RCAL_LEVER_X] = fmax(sd[RCAL_LEVER_X], least_length_sd * setup->noise_sd);
        sd[RCAL_LEVER_Y] = fmax(sd[RCAL_LEVER_Y], least_length_sd * setup->noise_sd);
        path.terms |= RCAL_TERM_LEVER;
    } else {
        sd[RCAL_TIME_OFFSET] = 0;
    }
    if (setup->calibration.site.absorbed_sd > 0 && setup->beacon_count <= FEW_BEACONS) {
        sd[RCAL_BETA] = fmax(sd[RCAL_BETA], least_length_sd * setup->noise_sd);
        sd[RCAL_KAPPA] = fmax(sd[RCAL_KAPPA], least_length_sd * setup->noise_sd / setup->reach);
    }
    if (!setup->motion.heading)
        value[RCAL_LEVER_X] = value[RCAL_LEVER_Y] = sd[RCAL_LEVER_X] = sd[RCAL_LEVER_Y] = 0;
    return path;
}

rcal_status rcal_setup_derive(rcal_setup *setup, const rcal_calibration *calibration,
                              const rcal_beacon *beacons, size_t count, const rcal_filter_options *options,
                              rcal_error *error) {
    RCAL_TRY(validate(calibration, beacons, count, options, error));
    *setup = (rcal_setup){.options = *options,
                          .calibration = *calibration,
                          .beacon_count = count,
                          .floor = rcal_floor_of(calibration, beacons, count),
                          .noise_sd = calibration->noise.value[RCAL_SIGMA]};
    /* Multipath that the calibration did not meet would last as its prior says. */
    rcal_correlation *correlation = &setup->calibration.correlation;
    if (correlation->share == 0 || (correlation->time == 0 && correlation->length == 0))
        *correlation = (rcal_correlation){0, exp(rcal_parameter_at(RCAL_CORRELATION_TIME)->prior.a),
                                          exp(rcal_parameter_at(RCAL_CORRELATION_LENGTH)->prior.a)};
    setup->options.tag_count = options->tags ? options->tag_count : 0;
    setup->tag_count = setup->options.tag_count > 0 ? setup->options.tag_count : 1;
    /* One range tells two places apart once their intervals of three sds are clear of each other. */
    setup->mode_radius = 2 * 3 * usual_sd(setup);
    derive_frame(setup, beacons);
    derive_region(setup, beacons);
    derive_motion(setup);
    setup->options.start = rcal_setup_start(setup, &setup->options.start);
    for (size_t link = 0; link < setup->tag_count * count; link++) {
        const rcal_path path = rcal_setup_path(setup, beacons, link);
        setup->terms |= path.terms;
        setup->unsurveyed_count += link < count && isnan(beacons[link].x);
        for (size_t id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
            setup->largest_sd[id] = fmax(setup->largest_sd[id], path.sd[id]);
    }
    return rcal_setup_check_beacons(calibration, beacons, count, options, "", "the beacons", error);
}

/* A start is taken to be as good as a fix from four ranges on each axis. */
rcal_start rcal_setup_start(const rcal_setup *setup, const rcal_start *start) {
    rcal_start filled = *start;
    filled.position_sd = rcal_known_or(start->position_sd, usual_sd(setup) / 2);
    filled.heading_sd = rcal_known_or(start->heading_sd, default_heading_sd);
    return filled;
}
