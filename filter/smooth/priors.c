#include "filter/smooth/priors.h"

#include "filter/filter_private.h"
#include "filter/setup.h"
#include "model/faults.h"
#include "model/numeric/scratch.h"

#include <stdlib.h>

/* Work grows with the square of the unknowns, so each kind that repeats by beacon gets them only while there
 * are no more than this. The rest are errors that last while the robot is near. */
enum { MOST_UNKNOWNS = 96 };

static int add_unknown(rcal_smoothing_priors *priors, rcal_unknown unknown) {
    if (!(unknown.sd > 0) && unknown.slope == 0)
        return RCAL_KNOWN;
    priors->unknowns[priors->spec.unknown_count] = unknown;
    return (int)priors->spec.unknown_count++;
}

static void describe_noise(rcal_problem_spec *spec, const rcal_setup *setup, bool ranges) {
    const rcal_calibration *calibration = &setup->calibration;
    const rcal_correlation *correlation = &calibration->correlation;
    double *value = spec->value;
    memcpy(value, calibration->noise.value, sizeof calibration->noise.value);
    if (ranges)
        value[RCAL_DIFFERENCE_SIGMA] = calibration->difference_sigma;
    else
        value[RCAL_SIGMA] = rcal_noise_of_kind(calibration, RCAL_KIND_DIFFERENCE).value[RCAL_SIGMA] / sqrt(2);
    /* Lasting errors now and then jump, and a track that may call no such jump noise swerves to follow it. So
     * the white part is at least half their size. */
    const double white = fmax(sqrt(1 - correlation->share), sqrt(correlation->share) / 2);
    value[RCAL_CORRELATED_SIGMA] = value[RCAL_SIGMA] * sqrt(correlation->share);
    value[RCAL_SIGMA] *= white;
    value[RCAL_DIFFERENCE_SIGMA] *= white;
    value[RCAL_CORRELATION_TIME] = correlation->time;
    value[RCAL_CORRELATION_LENGTH] = correlation->length;
    value[RCAL_BLOCKAGE_GROWTH] = calibration->blockage.growth;
    value[RCAL_BLOCKAGE_LENGTH] = calibration->blockage.length;
    spec->common = fmin(correlation->common, 0.99);
    spec->family = calibration->noise.family;
    spec->blocks = spec->starts_near = spec->delays_last = true;
    spec->pivot_distance = calibration->pivot_distance;
    spec->wild_density = RCAL_LEAST_WILD_SHARE / setup->reach;
}

static void describe_motion(rcal_smoothing_priors *priors, const rcal_setup *setup) {
    const rcal_odometry_calibration *odometry = &setup->calibration.odometry;
    const rcal_motion_model *model = &setup->motion;
    double *value = priors->spec.value;
    priors->spec.spatial = model->axes == 3;
    priors->spec.has_facing = model->heading != 0 && !rcal_motion_has_odometry(model);
    value[RCAL_ACCELERATION_NOISE] = setup->acceleration;
    value[RCAL_VERTICAL_NOISE] = model->acceleration[RCAL_Z];
    value[RCAL_SPIN_NOISE] = model->rate_sd * sqrt(2 * model->rate_decay);
    if (!priors->leg.odometry)
        return;
    value[RCAL_ODOMETRY_SCALE] = rcal_known_or(odometry->s, 1);
    value[RCAL_ODOMETRY_ANGLE] = rcal_known_or(odometry->alpha, 0);
    value[RCAL_TURN_LEAD] = rcal_known_or(odometry->turn_lead, 0);
    value[RCAL_TURN_GAIN] = rcal_known_or(odometry->turn_gain, 1);
    value[RCAL_GYRO_BIAS] = model->rate;
    value[RCAL_SLIP_BY_TIME] = setup->options.inflation * rcal_known_or(odometry->sig0, 0);
    value[RCAL_SLIP_BY_DISTANCE] = setup->position_noise;
    value[RCAL_HEADING_NOISE] = setup->heading_noise;
    /* With no gyro measured, fast turns are taken to slip by about a degree in each radian. */
    value[RCAL_TURNING_NOISE] =
        odometry->heading_noise > 0 ? setup->turning_noise : setup->options.inflation * 0.015;
    value[RCAL_GYRO_WANDER] = model->rate_walk * sqrt(RCAL_WANDER_TIME / 2.0);
    value[RCAL_CURRENT] = model->velocity_sd[RCAL_X];
    priors->leg.scale =
        add_unknown(priors, (rcal_unknown){RCAL_ODOMETRY_SCALE, .sd = model->error_sd[RCAL_SCALE_ERROR]});
    priors->leg.turn_gain =
        add_unknown(priors, (rcal_unknown){RCAL_TURN_GAIN, .sd = model->error_sd[RCAL_GAIN_ERROR]});
    priors->leg.gyro_bias = add_unknown(priors, (rcal_unknown){RCAL_GYRO_BIAS, .sd = model->rate_sd});
}

/* An unsurveyed beacon starts at the likeliest of the places that the filter has for it. */
static void place_unsurveyed(rcal_filter *filter, size_t beacon, rcal_path *path) {
    const rcal_blob *blobs;
    double heaviest = 0;
    rcal_mapped_beacon mapped;
    if (rcal_filter_mapped(filter, beacon, &mapped)) {
        path->value[RCAL_BEACON_X] = mapped.x;
        path->value[RCAL_BEACON_Y] = mapped.y;
        heaviest = mapped.settled;
    }
    for (size_t k = heaviest > 0 ? 0 : rcal_filter_beacon_belief(filter, beacon, &blobs); k-- > 0;)
        if (blobs[k].weight > heaviest) {
            heaviest = blobs[k].weight;
            path->value[RCAL_BEACON_X] = blobs[k].x;
            path->value[RCAL_BEACON_Y] = blobs[k].y;
        }
    path->sd[RCAL_BEACON_X] = path->sd[RCAL_BEACON_Y] = filter->setup.reach;
}

/* With no heading the solver takes bearings from the course, so their harmonic turns by twice the sideslip,
 * and fades as that varies. */
static void refer_to_course(rcal_path *path, rcal_direction sideslip) {
    const double c = sideslip.c * sideslip.c - sideslip.s * sideslip.s, s = 2 * sideslip.c * sideslip.s;
    const double by_cos = path->value[RCAL_BEARING_COS], by_sin = path->value[RCAL_BEARING_SIN];
    path->value[RCAL_BEARING_COS] = c * by_cos - s * by_sin;
    path->value[RCAL_BEARING_SIN] = s * by_cos + c * by_sin;
    path->sd[RCAL_BEARING_COS] = path->sd[RCAL_BEARING_SIN] = 0;
}

/* The filter's paths in the user's frame. Those of a beacon that was never heard have nothing to learn. */
static void gather_paths(rcal_filter *filter, const rcal_run *run, rcal_path *paths) {
    const rcal_setup *setup = &filter->setup;
    bool heard[RCAL_MAX_BEACONS] = {false};
    for (size_t i = 0; i < run->range_count; i++) {
        const rcal_paths measured = rcal_paths_of(&run->ranges[i]);
        for (size_t k = 0; k < measured.count; k++)
            heard[measured.beacon[k]] = true;
    }
    for (size_t link = 0; link < setup->beacon_count * setup->tag_count; link++) {
        const size_t beacon = link % setup->beacon_count;
        paths[link] = setup->paths[link];
        paths[link].value[RCAL_BEACON_X] += setup->origin_x;
        paths[link].value[RCAL_BEACON_Y] += setup->origin_y;
        paths[link].value[RCAL_BEACON_Z] += setup->floor.z;
        if (!setup->motion.heading)
            refer_to_course(&paths[link], setup->sideslip);
        if (setup->map_index[beacon] >= 0)
            place_unsurveyed(filter, beacon, &paths[link]);
        for (rcal_parameter_id id = RCAL_KAPPA; !heard[beacon] && id < RCAL_PATH_END; id++)
            paths[link].sd[id] *= rcal_parameter_at(id)->each != RCAL_EACH_BEACON;
    }
}

/* The errors of kappa and the curve leave the mean at the pivot distance as it is, and the curve's
 * its slope. */
static rcal_unknown prior_of(rcal_parameter_id id, double sd, const rcal_link *link, double pivot) {
    const rcal_parameter_id parent = id == RCAL_BETA ? RCAL_KAPPA : RCAL_CURVE;
    const double slope = id == RCAL_BETA         ? -pivot
                         : id == RCAL_KAPPA      ? -1 / (1 + pivot)
                         : id == RCAL_TAG_OFFSET ? -log1p(pivot)
                                                 : 0;
    if (slope == 0 || link->unknown[parent] == RCAL_KNOWN)
        return (rcal_unknown){id, .sd = sd};
    return (rcal_unknown){id, .sd = sd + 1e-6, .parent = link->unknown[parent], .slope = slope};
}

/* Gives a parameter an unknown for each of its owners. Returns the mean square of the sds that got none. */
static double share_out(rcal_smoothing_priors *priors, const rcal_setup *setup, const rcal_path *paths,
                        rcal_parameter_id id) {
    const rcal_repetition each = rcal_parameter_at(id)->each;
    const size_t beacons = setup->beacon_count, links = beacons * setup->tag_count;
    size_t wanted = 0;
    for (size_t j = 0; j < beacons; j++)
        wanted += paths[j].sd[id] > 0;
    /* x and y come together. */
    const size_t needed = id == RCAL_BEACON_X ? 2 * wanted : wanted;
    const bool room = each != RCAL_EACH_BEACON || priors->spec.unknown_count + needed <= MOST_UNKNOWNS;
    double left_out = 0;
    for (size_t link = 0; link < links; link++) {
        const size_t j = link % beacons, owner = each == RCAL_EACH_BEACON ? j
                                                 : each == RCAL_EACH_TAG  ? link - j
                                                                          : 0;
        const double sd = paths[link].sd[id];
        const bool mapped = setup->map_index[j] >= 0 && (id == RCAL_BEACON_X || id == RCAL_BEACON_Y);
        int *unknown = &priors->links[link].unknown[id];
        if (owner < link)
            *unknown = priors->links[owner].unknown[id];
        else if (room || mapped)
            *unknown =
                add_unknown(priors, prior_of(id, sd, &priors->links[link], priors->spec.pivot_distance));
        else if (sd > 0)
            left_out += sd * sd / (double)wanted;
    }
    return left_out;
}

static void describe_links(rcal_smoothing_priors *priors, const rcal_setup *setup, const rcal_path *paths) {
    double *value = priors->spec.value;
    const double pi = fmin(value[RCAL_PI_NLOS], 1 - 1e-9);
    for (size_t link = 0; link < setup->beacon_count * setup->tag_count; link++) {
        priors->links[link] = rcal_link_known(paths[link].value);
        priors->links[link].blockage = pi > 0 && !(priors->departures & RCAL_DEPARTS_BY_WALLS)
                                           ? log(paths[link].blockage * (1 - pi) / pi)
                                           : 0;
        for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
            if (paths[link].value[id] != 0 || paths[link].sd[id] != 0)
                priors->spec.terms |= rcal_parameter_at(id)->term;
    }
    share_out(priors, setup, paths, RCAL_CURVE);
    double left_out = 0;
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++)
        if (id != RCAL_CURVE)
            left_out += share_out(priors, setup, paths, id) / (id == RCAL_BETA ? 1 : 3);
    if (left_out > 0 && value[RCAL_CORRELATED_SIGMA] == 0) {
        value[RCAL_CORRELATION_LENGTH] = setup->reach;
        value[RCAL_CORRELATION_TIME] = 0;
    }
    value[RCAL_CORRELATED_SIGMA] =
        sqrt(value[RCAL_CORRELATED_SIGMA] * value[RCAL_CORRELATED_SIGMA] + left_out);
}

static double typical_sd(rcal_parameter_id id) {
    return rcal_parameter_at(id)->typical_sd;
}

/* Each departure starts at a size that would matter, from which the log may raise it. */
static void allow_departures(rcal_smoothing_priors *priors, const rcal_setup *setup, rcal_path *paths) {
    /* What a parameter's unit is in metres of range, and its sd once it has departed. */
    const double offset_sd = 30 * setup->noise_sd;
    const struct {
        rcal_parameter_id id;
        unsigned departure;
        double metres, sd;
    } freed[] = {{RCAL_TIME_OFFSET, RCAL_DEPARTS_IN_MOTION, setup->speed_sd, typical_sd(RCAL_TIME_OFFSET)},
                 {RCAL_LEVER_X, RCAL_DEPARTS_IN_MOTION, 1, typical_sd(RCAL_LEVER_X)},
                 {RCAL_LEVER_Y, RCAL_DEPARTS_IN_MOTION, 1, typical_sd(RCAL_LEVER_Y)},
                 {RCAL_KAPPA, RCAL_DEPARTS_IN_RADIOS, setup->reach, typical_sd(RCAL_KAPPA)},
                 {RCAL_BETA, RCAL_DEPARTS_IN_RADIOS, 1, offset_sd},
                 {RCAL_TAG_OFFSET, RCAL_DEPARTS_IN_RADIOS, 1, offset_sd}};
    double *value = priors->spec.value;
    const bool moves = priors->departures & RCAL_DEPARTS_IN_MOTION;
    for (size_t link = 0; link < setup->beacon_count * setup->tag_count; link++)
        for (size_t k = 0; k < RCAL_COUNT(freed); k++) {
            double *sd = &paths[link].sd[freed[k].id];
            const bool matters = *sd * freed[k].metres > 0.01 * setup->noise_sd;
            *sd = priors->departures & freed[k].departure ? fmax(*sd, freed[k].sd) : matters ? *sd : 0;
        }
    for (size_t k = 0; moves && k < priors->spec.unknown_count; k++)
        priors->unknowns[k].sd = fmax(priors->unknowns[k].sd, typical_sd(priors->unknowns[k].id));
    if (moves)
        value[RCAL_CURRENT] = fmax(value[RCAL_CURRENT], 0.02 * setup->speed_sd);
    if (priors->departures & RCAL_DEPARTS_BY_WALLS) {
        value[RCAL_TAU] =
            fmax(priors->spec.family == RCAL_FAMILY_NLOS ? value[RCAL_TAU] : 0, 10 * setup->noise_sd);
        priors->spec.family = RCAL_FAMILY_NLOS;
        value[RCAL_PI_NLOS] = fmax(value[RCAL_PI_NLOS], 0.1);
        value[RCAL_BLOCKAGE_GROWTH] = 0;
        if (value[RCAL_BLOCKAGE_LENGTH] == 0)
            value[RCAL_BLOCKAGE_LENGTH] = exp(rcal_parameter_at(RCAL_BLOCKAGE_LENGTH)->prior.a);
    }
    if (priors->departures & RCAL_DEPARTS_BY_MULTIPATH)
        value[RCAL_CORRELATED_SIGMA] = fmax(value[RCAL_CORRELATED_SIGMA], setup->noise_sd / 2);
}

void rcal_smoothing_priors_temper(rcal_smoothing_priors *priors, const rcal_setup *setup, double dispersion) {
    for (rcal_unknown *unknown = priors->unknowns; unknown < priors->unknowns + priors->spec.unknown_count;
         unknown++) {
        unknown->dispersion = unknown->id < RCAL_PATH_END && unknown->sd < setup->reach ? dispersion : 1;
        /* Odometry has a delay and a turning centre of its own, so it may not move a lever arm that was
         * measured, or bring in a lag where there was none. A lag that there was starts afresh in each run.
         */
        const bool lagless = unknown->id == RCAL_TIME_OFFSET && setup->calibration.mean.time_offset == 0;
        if ((lagless || rcal_parameter_at(unknown->id)->term == RCAL_TERM_LEVER) &&
            unknown->sd < typical_sd(unknown->id) / 3)
            unknown->dispersion = fmax(dispersion, 100);
    }
}

rcal_status rcal_smoothing_priors_create(rcal_smoothing_priors *priors, rcal_filter *filter,
                                         const rcal_run *run, unsigned departures, rcal_error *error) {
    const size_t beacons = filter->setup.beacon_count, tags = filter->setup.tag_count;
    const size_t most = (beacons + tags) * RCAL_PATH_END;
    *priors = (rcal_smoothing_priors){.departures = departures,
                                      .links = malloc(beacons * tags * sizeof(rcal_link)),
                                      .unknowns = malloc(most * sizeof(rcal_unknown))};
    /* The mixture's settings, without the noise that point particles need to stay apart. */
    rcal_filter_options options = filter->given;
    options.engine = RCAL_ENGINE_MIXTURE;
    rcal_setup setup;
    RCAL_TRY(
        rcal_setup_derive(&setup, &filter->setup.calibration, filter->beacons, beacons, &options, error));
    RCAL_SCRATCH(rcal_path, paths, beacons * tags, error);
    if (!priors->links || !priors->unknowns)
        return RCAL_OUT_OF_MEMORY(error);
    priors->leg = (rcal_leg){run,
                             priors->links,
                             .floor = setup.floor.z,
                             .odometry = run->step_count > 0,
                             .scale = RCAL_KNOWN,
                             .turn_gain = RCAL_KNOWN,
                             .gyro_bias = RCAL_KNOWN};
    priors->spec =
        (rcal_problem_spec){&priors->leg, priors->unknowns, .leg_count = 1, .tag_delay = RCAL_KNOWN};
    size_t distances = 0;
    for (size_t i = 0; i < run->range_count; i++)
        distances += rcal_is_distance(run->ranges[i].kind);
    describe_noise(&priors->spec, &setup, distances > 0);
    describe_motion(priors, &setup);
    gather_paths(filter, run, paths);
    allow_departures(priors, &setup, paths);
    describe_links(priors, &filter->setup, paths);
    priors->spec.from_below = priors->spec.family == RCAL_FAMILY_NLOS && distances == run->range_count;
    priors->spec.spacing = rcal_problem_spacing(&priors->spec);
    return RCAL_OK;
}

void rcal_smoothing_priors_free(rcal_smoothing_priors *priors) {
    free(priors->links);
    free(priors->unknowns);
}
