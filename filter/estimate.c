/* What a filter tells its user: the engine's belief, at the body's centre and in the user's frame. */
#include "filter/blobs.h"
#include "filter/filter_private.h"
#include "filter/setup.h"

static rcal_motion motion_to(const rcal_filter *filter, double time) {
    return rcal_filter_motion_to(filter, rcal_intake_time(&filter->progress.intake, time));
}

/* With no heading the state is the tag's, and the lever arm is taken to turn with the course. The less that
 * says, the more the arm shrinks, and what it loses becomes variance. */
static void move_to_centre(const rcal_setup *setup, rcal_moments *moments) {
    const rcal_range_mean *tag = rcal_setup_first_tag(setup);
    const size_t v = setup->motion.velocity;
    double *state = moments->state, (*covariance)[RCAL_MOST_CORE_STATES] = moments->covariance;
    const rcal_direction facing =
        rcal_setup_facing(setup, state + v, covariance[v][v] + covariance[v + 1][v + 1]);
    const double c = facing.c, s = facing.s;
    const double unsure = (tag->lever_x * tag->lever_x + tag->lever_y * tag->lever_y) * (1 - c * c - s * s) +
                          tag->lever_x_sd * tag->lever_x_sd + tag->lever_y_sd * tag->lever_y_sd;
    state[RCAL_X] -= c * tag->lever_x - s * tag->lever_y;
    state[RCAL_Y] -= s * tag->lever_x + c * tag->lever_y;
    covariance[RCAL_X][RCAL_X] += unsure / 2;
    covariance[RCAL_Y][RCAL_Y] += unsure / 2;
}

/* Without odometry nothing shows a lag, and one leaves the estimate behind along the track. */
static void allow_for_lag(const rcal_setup *setup, rcal_moments *moments) {
    const double sd = setup->calibration.mean.time_offset_sd,
                 *velocity = moments->state + setup->motion.velocity;
    for (size_t i = 0; i < setup->motion.axes; i++)
        for (size_t j = 0; j < setup->motion.axes; j++)
            moments->covariance[i][j] += sd * sd * velocity[i] * velocity[j];
}

/* No range shows an error that all the beacons' fitted positions share, or one that a track absorbs. */
static void allow_for_frame(const rcal_setup *setup, rcal_moments *moments) {
    const rcal_site_calibration *site = &setup->calibration.site;
    const double sd = setup->floor.same_site ? fmax(site->frame_sd, site->absorbed_sd) : 0;
    moments->covariance[RCAL_X][RCAL_X] += sd * sd;
    moments->covariance[RCAL_Y][RCAL_Y] += sd * sd;
}

/* A robot that mostly turns one way cannot tell a bias from a wrong gain, so this is what both add to the
 * turn rate on average. */
static double gyro_bias(const rcal_filter *filter, const rcal_moments *moments) {
    const rcal_filter_progress *progress = &filter->progress;
    const double seconds = progress->odometer.time - progress->began;
    return moments->state[filter->setup.motion.heading + 1] +
           (seconds > 0 ? moments->turn_gain_error * progress->turn / seconds : 0);
}

rcal_estimate rcal_filter_describe(const rcal_filter *filter, rcal_moments *moments, double time) {
    const rcal_setup *setup = &filter->setup;
    const rcal_motion_model *model = &setup->motion;
    const bool odometry = rcal_motion_has_odometry(model), spatial = model->axes == 3;
    if (!model->heading)
        move_to_centre(setup, moments);
    if (!odometry)
        allow_for_lag(setup, moments);
    allow_for_frame(setup, moments);
    const double tag_sd = setup->calibration.mean.tag_height_sd, *state = moments->state,
                 *velocity = state + model->velocity;
    rcal_estimate estimate = {.time = time,
                              .x = state[RCAL_X] + setup->origin_x,
                              .y = state[RCAL_Y] + setup->origin_y,
                              .heading = model->heading ? rcal_principal_angle(state[model->heading])
                                                        : atan2(velocity[1], velocity[0]),
                              .gyro_bias = odometry ? gyro_bias(filter, moments) : NAN,
                              .vx = odometry ? NAN : velocity[0],
                              .vy = odometry ? NAN : velocity[1],
                              .lost = moments->lost,
                              .ambiguous = moments->share < RCAL_SETTLED_SHARE,
                              .radios_changed = moments->radios_changed,
                              .misses = moments->misses,
                              .z = spatial ? state[RCAL_Z] + setup->floor.z : NAN,
                              .sd_z = spatial ? sqrt(moments->covariance[RCAL_Z][RCAL_Z] + tag_sd * tag_sd)
                                              : NAN};
    const size_t shown[RCAL_STATES] = {RCAL_X, RCAL_Y, model->axes, model->axes + 1};
    for (size_t i = 0; i < RCAL_STATES; i++)
        for (size_t j = 0; j < RCAL_STATES; j++)
            estimate.covariance[i][j] = moments->covariance[shown[i]][shown[j]];
    return estimate;
}

rcal_estimate rcal_filter_estimate(rcal_filter *filter, double time) {
    const rcal_setup *setup = &filter->setup;
    const rcal_motion motion = motion_to(filter, time);
    rcal_moments moments;
    filter->type->moments(filter->engine, &motion, &moments);
    /* With no measurement for long, even one Gaussian comes to cover the site. */
    const double lead = fabs(motion.duration), walk = setup->motion.acceleration[RCAL_X] * lead;
    const bool vague = setup->unsurveyed_count == 0 &&
                       rcal_setup_is_vague(setup, 2 * (motion.covariance[0][0] + walk * walk * lead / 3));
    moments.lost |= vague || !filter->progress.informed;
    return rcal_filter_describe(filter, &moments, time);
}

static size_t shift(rcal_blob *blobs, size_t count, double dx, double dy) {
    for (size_t i = 0; i < count; i++) {
        blobs[i].x += dx;
        blobs[i].y += dy;
    }
    return count;
}

/* Fills the filter's blobs, in the local frame. */
static size_t local_belief(rcal_filter *filter, double time) {
    const rcal_range_mean *tag = rcal_setup_first_tag(&filter->setup);
    const rcal_motion motion = motion_to(filter, time);
    if (filter->setup.motion.heading || (tag->lever_x == 0 && tag->lever_y == 0))
        return filter->type->belief(filter->engine, &motion, filter->blobs);
    rcal_moments moments;
    filter->type->moments(filter->engine, &motion, &moments);
    const double x = moments.state[RCAL_X], y = moments.state[RCAL_Y];
    move_to_centre(&filter->setup, &moments);
    return shift(filter->blobs, filter->type->belief(filter->engine, &motion, filter->blobs),
                 moments.state[RCAL_X] - x, moments.state[RCAL_Y] - y);
}

static size_t local_beacon_belief(rcal_filter *filter, size_t beacon) {
    if (beacon >= filter->setup.beacon_count || filter->setup.map_index[beacon] < 0)
        return 0;
    return filter->type->beacon_belief(filter->engine, beacon, filter->blobs);
}

static size_t to_user_frame(const rcal_filter *filter, rcal_blob *blobs, size_t count) {
    return shift(blobs, count, filter->setup.origin_x, filter->setup.origin_y);
}

size_t rcal_filter_modes(rcal_filter *filter, double time, rcal_blob *modes, size_t capacity) {
    const size_t count = local_belief(filter, time);
    return to_user_frame(filter, modes,
                         rcal_blobs_modes(filter->blobs, count, filter->setup.mode_radius, modes, capacity));
}

size_t rcal_filter_belief(rcal_filter *filter, double time, const rcal_blob **blobs) {
    *blobs = filter->blobs;
    return to_user_frame(filter, filter->blobs, local_belief(filter, time));
}

double rcal_filter_mass_within(rcal_filter *filter, double time, double x, double y, double radius) {
    return rcal_blobs_mass_within(filter->blobs, local_belief(filter, time), x - filter->setup.origin_x,
                                  y - filter->setup.origin_y, radius);
}

size_t rcal_filter_forecast(rcal_filter *filter, double time, size_t beacon,
                            const rcal_forecast **forecasts) {
    *forecasts = filter->forecasts;
    if (beacon >= filter->setup.beacon_count)
        return 0;
    const rcal_range range = {.time = rcal_intake_time(&filter->progress.intake, time),
                              .beacon = (int)beacon};
    rcal_observation observation = rcal_filter_observation(filter, &range);
    observation.parameter_variance = 0;
    return filter->type->forecast(filter->engine, &observation, filter->forecasts);
}

bool rcal_filter_mapped(rcal_filter *filter, size_t beacon, rcal_mapped_beacon *mapped) {
    const size_t count = local_beacon_belief(filter, beacon);
    if (count == 0)
        return false;
    rcal_blob place = rcal_blobs_summary(filter->blobs, count, filter->setup.mode_radius);
    to_user_frame(filter, &place, 1);
    *mapped = (rcal_mapped_beacon){place.x,  place.y,  place.xx,
                                   place.xy, place.yy, place.weight >= RCAL_SETTLED_SHARE};
    return true;
}

size_t rcal_filter_beacon_belief(rcal_filter *filter, size_t beacon, const rcal_blob **blobs) {
    *blobs = filter->blobs;
    return to_user_frame(filter, filter->blobs, local_beacon_belief(filter, beacon));
}
