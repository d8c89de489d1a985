/* The front end: clocks, frames and the calibration, so that an engine holds nothing but a belief. */
#include "filter/filter.h"

#include "filter/blobs_private.h"
#include "filter/intake_private.h"
#include "filter/odometer_private.h"
#include "filter/setup_private.h"
#include "model/sensor/range_mean.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const rcal_engine *const engines[RCAL_ENGINE_COUNT] = {
    [RCAL_ENGINE_MIXTURE] = &rcal_mixture_engine, [RCAL_ENGINE_BOOTSTRAP] = &rcal_bootstrap_engine};

/* Steps are composed for this long (s) before the engine moves, which keeps the composition near linear. */
static const double longest_motion = 1;

typedef struct {
    bool started;  /* the clock has been set */
    bool informed; /* there was a start, or a range */
    double time;   /* of the belief, when there is no odometry */
    rcal_intake intake;
    rcal_odometer odometer;
} progress;

struct rcal_filter {
    rcal_setup setup;
    const rcal_engine *type;
    void *engine;
    rcal_beacon *beacons;
    rcal_beacon_calibration *entries; /* the calibration's beacons */
    double *heard;                    /* when each beacon last answered */
    rcal_streak *streaks;
    rcal_blob *blobs;
    rcal_forecast *forecasts;
    progress progress;
};

const char *rcal_engine_name(rcal_engine_kind engine) {
    return engines[engine]->name;
}

/* Never empty, so that null always means failure. */
static void *copy_of(const void *items, size_t count, size_t size) {
    void *copy = calloc(count + 1, size);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

static bool allocate(rcal_filter *filter, const rcal_beacon *beacons) {
    rcal_setup *setup = &filter->setup;
    rcal_calibration *calibration = &setup->calibration;
    filter->entries = copy_of(calibration->beacons, calibration->beacon_count, sizeof *filter->entries);
    filter->beacons = copy_of(beacons, setup->site_count, sizeof *beacons);
    filter->heard = malloc(setup->site_count * sizeof *filter->heard);
    filter->streaks = malloc(setup->site_count * sizeof *filter->streaks);
    filter->blobs = malloc(setup->options.particles * sizeof *filter->blobs);
    filter->forecasts = malloc(setup->options.particles * sizeof *filter->forecasts);
    setup->sites = malloc(setup->site_count * sizeof *setup->sites);
    if (!filter->entries || !filter->beacons || !filter->heard || !filter->blobs || !filter->forecasts ||
        !filter->streaks || !setup->sites)
        return false;
    calibration->beacons = filter->entries;
    return true;
}

static rcal_status finish_creating(rcal_filter **result, rcal_filter *filter, bool allocated,
                                   rcal_error *error) {
    if (allocated)
        filter->engine = filter->type->create(&filter->setup);
    if (!filter->engine) {
        rcal_filter_free(filter);
        return RCAL_OUT_OF_MEMORY(error);
    }
    rcal_filter_reset(filter, NULL, filter->setup.options.seed, filter->setup.options.stream);
    *result = filter;
    return RCAL_OK;
}

rcal_status rcal_filter_create(rcal_filter **filter, const rcal_calibration *calibration,
                               const rcal_beacon *beacons, size_t beacon_count,
                               const rcal_filter_options *options, rcal_error *error) {
    *filter = NULL;
    const rcal_status status = rcal_setup_validate(calibration, beacons, beacon_count, options, error);
    if (status != RCAL_OK)
        return status;
    rcal_filter *made = calloc(1, sizeof *made);
    if (!made)
        return RCAL_OUT_OF_MEMORY(error);
    made->type = engines[options->engine];
    made->setup = (rcal_setup){.options = *options, .calibration = *calibration, .site_count = beacon_count};
    if (options->particles == 0)
        made->setup.options.particles = made->type->default_particles;
    const bool allocated = allocate(made, beacons);
    if (allocated)
        rcal_setup_derive(&made->setup, beacons);
    return finish_creating(filter, made, allocated, error);
}

rcal_status rcal_filter_clone(rcal_filter **clone, const rcal_filter *filter, rcal_error *error) {
    *clone = NULL;
    rcal_filter *made = calloc(1, sizeof *made);
    if (!made)
        return RCAL_OUT_OF_MEMORY(error);
    made->type = filter->type;
    made->setup = filter->setup;
    const bool allocated = allocate(made, filter->beacons);
    if (allocated)
        memcpy(made->setup.sites, filter->setup.sites, filter->setup.site_count * sizeof(rcal_site));
    const rcal_status status = finish_creating(clone, made, allocated, error);
    if (status == RCAL_OK)
        rcal_filter_copy(*clone, filter);
    return status;
}

void rcal_filter_free(rcal_filter *filter) {
    if (!filter)
        return;
    if (filter->engine)
        filter->type->free(filter->engine);
    free(filter->setup.sites);
    free(filter->beacons);
    free(filter->entries);
    free(filter->heard);
    free(filter->streaks);
    free(filter->blobs);
    free(filter->forecasts);
    free(filter);
}

void rcal_filter_copy(rcal_filter *to, const rcal_filter *from) {
    to->progress = from->progress;
    memcpy(to->heard, from->heard, from->setup.site_count * sizeof *to->heard);
    memcpy(to->streaks, from->streaks, from->setup.site_count * sizeof *to->streaks);
    to->type->copy(to->engine, from->engine);
}

void rcal_filter_reset(rcal_filter *filter, const rcal_start *start, uint64_t seed, uint64_t stream) {
    const rcal_setup *setup = &filter->setup;
    rcal_start local = rcal_setup_start(setup, start ? start : &setup->options.start);
    local.x -= setup->origin_x;
    local.y -= setup->origin_y;
    if (!setup->options.odometry)
        local.position_sd =
            hypot(local.position_sd, hypot(setup->calibration.mean.lever_x, setup->calibration.mean.lever_y));
    filter->progress = (progress){.informed = !isnan(local.x)};
    double least_offset = 0;
    for (size_t j = 0; j < setup->site_count; j++) {
        filter->heard[j] = -INFINITY;
        least_offset = fmin(least_offset, setup->sites[j].offset);
    }
    rcal_intake_reset(&filter->progress.intake, filter->streaks, setup->site_count, least_offset);
    filter->type->reset(filter->engine, &local, rcal_random_seed(seed, stream));
}

const rcal_filter_options *rcal_filter_settings(const rcal_filter *filter) {
    return &filter->setup.options;
}

const rcal_calibration *rcal_filter_calibration(const rcal_filter *filter) {
    return &filter->setup.calibration;
}

size_t rcal_filter_beacon_count(const rcal_filter *filter) {
    return filter->setup.site_count;
}

const rcal_beacon *rcal_filter_beacon(const rcal_filter *filter, size_t beacon) {
    return &filter->beacons[beacon];
}

static void start_clock(progress *state, double time) {
    if (!state->started)
        state->time = state->odometer.time = state->odometer.coasted = time;
    state->started = true;
}

static void move_engine(rcal_filter *filter) {
    rcal_motion *pending = &filter->progress.odometer.pending;
    if (pending->duration > 0 || pending->covariance[0][0] > 0 || pending->forward != 0 || pending->turn != 0)
        filter->type->predict(filter->engine, pending);
    *pending = (rcal_motion){0};
}

static void take_step(rcal_filter *filter, const rcal_odometry_step *step) {
    rcal_odometer *odometer = &filter->progress.odometer;
    start_clock(&filter->progress, step->time);
    rcal_odometer_step(odometer, &filter->setup, step);
    if (odometer->pending.duration >= longest_motion)
        move_engine(filter);
}

/* Brings the engine as near to `time` as it can go. */
static void advance(rcal_filter *filter, double time) {
    progress *state = &filter->progress;
    start_clock(state, time);
    if (filter->setup.options.odometry) {
        rcal_odometer_coast(&state->odometer, &filter->setup, time);
    } else if (time > state->time) {
        state->odometer.pending.duration = time - state->time;
        state->time = time;
    }
    move_engine(filter);
}

/* With odometry the state is the body's, and the tag is an arm away. Without it the ranges follow the tag
 * alone, so the state is the tag's, and the course that says where the body is never feeds back. */
static rcal_view view_of(const rcal_filter *filter, double time, bool tag) {
    const progress *state = &filter->progress;
    const rcal_setup *setup = &filter->setup;
    const rcal_range_mean *mean = &setup->calibration.mean;
    rcal_view view = {0};
    if (state->started && setup->options.odometry) {
        view = rcal_odometer_view(&state->odometer, setup, time);
    } else if (state->started) {
        view.lead = time - state->time;
        view.variance =
            setup->acceleration * setup->acceleration * fabs(view.lead * view.lead * view.lead) / 3;
    }
    const double sign = tag ? 1 : -1;
    if (tag == setup->options.odometry && (mean->lever_x != 0 || mean->lever_y != 0))
        rcal_view_shift(&view, sign * mean->lever_x, sign * mean->lever_y);
    return view;
}

static rcal_view body_view(const rcal_filter *filter, double time) {
    return view_of(filter, rcal_intake_time(&filter->progress.intake, time), false);
}

static rcal_view tag_view(const rcal_filter *filter, double time) {
    return view_of(filter, rcal_intake_time(&filter->progress.intake, time), true);
}

/* A long series whose correlation at lag k is share rho^k tells as much as this share of independent ones. */
static double share_of_news(const rcal_correlation *correlation, double elapsed) {
    if (correlation->share == 0 || correlation->time == 0)
        return 1;
    const double rho = fmin(exp(-elapsed / correlation->time), 0.9999);
    return 1 / (1 + 2 * correlation->share * rho / (1 - rho));
}

static void take_range(rcal_filter *filter, double time, size_t beacon, double range) {
    const rcal_setup *setup = &filter->setup;
    const rcal_calibration *calibration = &setup->calibration;
    const rcal_site *site = &setup->sites[beacon];
    time += calibration->mean.time_offset;
    advance(filter, time);
    const double distance = rcal_range_mean_invert(&calibration->mean, site->offset, range);
    const double elapsed = fabs(time - filter->heard[beacon]);
    /* A wild range must not excuse itself by its own length. */
    const double scale_doubt =
        calibration->kappa_sd * (fmin(distance, setup->reach) - calibration->pivot_distance);
    const rcal_observation observation = {
        .site = beacon,
        .range = range,
        .tag = view_of(filter, time, true),
        .distance = distance,
        .ring_radius = sqrt(fmax(0, distance * distance - site->rise * site->rise)),
        .elapsed = elapsed,
        .power = share_of_news(&calibration->correlation, elapsed),
        .doubt_variance = site->offset_sd * site->offset_sd + scale_doubt * scale_doubt};
    filter->type->update(filter->engine, &observation);
    filter->heard[beacon] = time;
    filter->progress.informed |= site->unsurveyed < 0;
}

/* The one way in for a measurement. */
static bool take(rcal_filter *filter, bool valid, rcal_input input) {
    rcal_intake *intake = &filter->progress.intake;
    if (!valid)
        return rcal_intake_reject(intake, RCAL_REJECTED_INVALID);
    rcal_input due[2];
    const size_t count = rcal_intake_admit(intake, filter->streaks, input, due);
    for (size_t k = 0; k < count; k++) {
        if (due[k].source == RCAL_SOURCE_ODOMETRY)
            take_step(filter, &due[k].step);
        else
            take_range(filter, due[k].time, (size_t)due[k].range.beacon, due[k].range.range);
    }
    return intake->rejection == RCAL_ACCEPTED;
}

bool rcal_filter_step(rcal_filter *filter, const rcal_odometry_step *step) {
    return take(filter, filter->setup.options.odometry,
                (rcal_input){.source = RCAL_SOURCE_ODOMETRY, .step = *step});
}

bool rcal_filter_odometry(rcal_filter *filter, double time, double distance, double dheading) {
    return rcal_filter_step(filter, &(rcal_odometry_step){time, distance, dheading, 0});
}

bool rcal_filter_measure(rcal_filter *filter, const rcal_range *measurement) {
    const bool valid =
        measurement->kind == RCAL_KIND_RANGE && (size_t)measurement->beacon < filter->setup.site_count;
    return take(filter, valid, (rcal_input){.source = RCAL_SOURCE_RADIO, .range = *measurement});
}

bool rcal_filter_range(rcal_filter *filter, double time, size_t beacon, double range) {
    const int index = beacon < filter->setup.site_count ? (int)beacon : -1;
    return rcal_filter_measure(filter, &(rcal_range){.time = time, .range = range, .beacon = index});
}

rcal_rejection rcal_filter_rejection(const rcal_filter *filter) {
    return filter->progress.intake.rejection;
}

const rcal_intake_counts *rcal_filter_intake_counts(const rcal_filter *filter) {
    return &filter->progress.intake.counts;
}

void rcal_filter_displace(rcal_filter *filter, double dx, double dy, double dheading) {
    move_engine(filter);
    filter->type->displace(filter->engine, dx, dy, dheading);
}

/* A view at constant velocity adds doubt to the position alone. This adds the velocity's. */
static void doubt_velocity(rcal_moments *moments, double acceleration, double lead) {
    const double variance = acceleration * acceleration * fabs(lead);
    for (size_t axis = 0; axis < 2; axis++) {
        moments->covariance[axis + 2][axis] = moments->covariance[axis][axis + 2] += variance * lead / 2;
        moments->covariance[axis + 2][axis + 2] += variance;
    }
}

rcal_estimate rcal_filter_estimate(rcal_filter *filter, double time) {
    const rcal_view view = body_view(filter, time);
    rcal_moments moments = {0};
    filter->type->moments(filter->engine, &view, &moments);
    const double *state = moments.state;
    const bool odometry = filter->setup.options.odometry;
    if (!odometry)
        doubt_velocity(&moments, filter->setup.acceleration, view.lead);
    /* With no range for long, even one Gaussian comes to cover the site. */
    const bool vague =
        filter->setup.unsurveyed_count == 0 && rcal_setup_is_vague(&filter->setup, 2 * view.variance);
    rcal_estimate estimate = {.time = time,
                              .x = state[0] + filter->setup.origin_x,
                              .y = state[1] + filter->setup.origin_y,
                              .heading = odometry ? rcal_wrap_angle(state[2]) : atan2(state[3], state[2]),
                              .gyro_bias = odometry ? state[3] : NAN,
                              .vx = odometry ? NAN : state[2],
                              .vy = odometry ? NAN : state[3],
                              .lost = moments.lost || vague || !filter->progress.informed,
                              .ambiguous = moments.share < RCAL_SETTLED_SHARE,
                              .misses = moments.misses,
.z = NAN,
.sd_z = NAN};
    memcpy(estimate.covariance, moments.covariance, sizeof estimate.covariance);
    return estimate;
}

/* Fills the filter's blobs, in the local frame. */
static size_t local_belief(rcal_filter *filter, double time) {
    const rcal_view view = body_view(filter, time);
    return filter->type->belief(filter->engine, &view, filter->blobs);
}

static size_t local_beacon_belief(rcal_filter *filter, size_t beacon) {
    if (beacon >= filter->setup.site_count || filter->setup.sites[beacon].unsurveyed < 0)
        return 0;
    return filter->type->site_belief(filter->engine, beacon, filter->blobs);
}

static size_t to_user_frame(const rcal_filter *filter, rcal_blob *blobs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        blobs[i].x += filter->setup.origin_x;
        blobs[i].y += filter->setup.origin_y;
    }
    return count;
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
    if (beacon >= filter->setup.site_count)
        return 0;
    const rcal_view tag = tag_view(filter, time);
    return filter->type->forecast(filter->engine, beacon, &tag, filter->forecasts);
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
