/* The front end: clocks, frames and the calibration, so that an engine holds nothing but a belief. */
#include "filter/filter_private.h"
#include "filter/setup.h"
#include "model/sensor/memory.h"

/* Steps are composed for this long (s) before the engine moves, which keeps the composition near linear. */
static const double longest_motion = 1;
/* The odometry's speed is taken over this long (s): about as long as the lags that it helps to learn. */
static const double speed_span = 0.2;

static double square(double x) {
    return x * x;
}

void rcal_filter_copy(rcal_filter *to, const rcal_filter *from) {
    const size_t count = from->setup.beacon_count;
    to->progress = from->progress;
    memcpy(to->hearings, from->hearings, count * from->setup.tag_count * sizeof *to->hearings);
    memcpy(to->streaks, from->streaks, count * sizeof *to->streaks);
    to->type->copy(to->engine, from->engine);
}

void rcal_filter_reset(rcal_filter *filter, const rcal_start *start, uint64_t seed, uint64_t stream) {
    const rcal_setup *setup = &filter->setup;
    const rcal_range_mean *tag = rcal_setup_first_tag(setup);
    rcal_start local = rcal_setup_start(setup, start ? start : &setup->options.start);
    local.x -= setup->origin_x;
    local.y -= setup->origin_y;
    if (!setup->motion.heading)
        local.position_sd = hypot(local.position_sd, hypot(tag->lever_x, tag->lever_y));
    memset(&filter->progress, 0, sizeof filter->progress);
    filter->progress.informed = !isnan(local.x);
    double least_offset = 0;
    for (size_t link = 0; link < setup->beacon_count * setup->tag_count; link++) {
        const double *value = setup->paths[link].value;
        filter->hearings[link] = (rcal_hearing){-2 * RCAL_ABSURD, -RCAL_ABSURD};
        least_offset = fmin(least_offset, value[RCAL_BETA] + value[RCAL_TAG_OFFSET]);
    }
    rcal_intake_reset(&filter->progress.intake, filter->streaks, setup->beacon_count, least_offset);
    filter->progress.intake.unscreened = setup->options.unscreened;
    filter->type->reset(filter->engine, &local, rcal_random_seed(seed, stream));
}

static void start_clock(rcal_filter_progress *progress, double time) {
    if (!progress->started)
        progress->began = progress->odometer.time = progress->odometer.coasted = time;
    progress->started = true;
}

static void move_engine(rcal_filter *filter) {
    rcal_motion *pending = &filter->progress.odometer.pending;
    if (pending->duration > 0 || pending->covariance[0][0] > 0 || pending->forward != 0 || pending->turn != 0)
        filter->type->predict(filter->engine, pending);
    filter->progress.turn += pending->turn;
    *pending = (rcal_motion){0};
}

static void take_step(rcal_filter *filter, const rcal_odometry_step *step) {
    rcal_odometer *odometer = &filter->progress.odometer;
    start_clock(&filter->progress, step->time);
    rcal_odometer_step(odometer, &filter->setup, step);
    filter->progress.travel += sqrt(square(step->distance) + square(step->lateral));
    if (odometer->pending.duration >= longest_motion)
        move_engine(filter);
}

/* Brings the engine as near to `time` as it can go. */
static void advance(rcal_filter *filter, double time) {
    rcal_odometer *odometer = &filter->progress.odometer;
    start_clock(&filter->progress, time);
    if (rcal_motion_has_odometry(&filter->setup.motion)) {
        rcal_odometer_coast(odometer, &filter->setup, time);
    } else if (time > odometer->time) {
        odometer->pending.duration = time - odometer->time;
        odometer->time = time;
        filter->progress.travel += odometer->pending.duration * filter->type->speed(filter->engine);
    }
    move_engine(filter);
}

rcal_motion rcal_filter_motion_to(const rcal_filter *filter, double time) {
    const rcal_odometer *odometer = &filter->progress.odometer;
    if (!filter->progress.started)
        return (rcal_motion){0};
    return rcal_motion_has_odometry(&filter->setup.motion)
               ? rcal_odometer_motion_to(odometer, &filter->setup, time)
               : (rcal_motion){.duration = time - odometer->time};
}

/* A long series whose correlation at lag k is share rho^k tells as much as this share of independent ones. */
static double share_of_news(const rcal_correlation *correlation, const rcal_observed_path *path) {
    if (correlation->share == 0)
        return 1;
    const double rho = fmin(rcal_correlation_kept(correlation, path->elapsed, path->travel), 0.9999);
    return 1 / (1 + 2 * correlation->share * rho / (1 - rho));
}

/* A calibration on the move cannot tell fresh noise from multipath that changes between two ranges, and a
 * smooth field makes it credit too much to the multipath. A slower robot escapes that change, but perhaps not
 * the noise. This is half of what it escapes. */
static double unresolved_share(const rcal_setup *setup, const rcal_observed_path *path) {
    const rcal_correlation *correlation = &setup->calibration.correlation;
    const double usual = setup->calibration.motion.speed * path->elapsed;
    if (correlation->share == 0 || !(path->travel < usual))
        return 0;
    return (rcal_correlation_kept(correlation, path->elapsed, path->travel) -
            rcal_correlation_kept(correlation, path->elapsed, usual)) /
           2;
}

/* What a path's sds add to a range from a direction that is not known, but for the tag's offset. */
static double parameter_variance(const rcal_setup *setup, const rcal_path *path, double distance) {
    const double *sd = path->sd;
    /* A wild range must not excuse itself by its own length. */
    const double from_pivot =
        (distance < setup->reach ? distance : setup->reach) - setup->calibration.pivot_distance;
    const double planar = square(sd[RCAL_BEACON_X]) + square(sd[RCAL_BEACON_Y]) + square(sd[RCAL_LEVER_X]) +
                          square(sd[RCAL_LEVER_Y]) + square(sd[RCAL_BEARING_COS]) +
                          square(sd[RCAL_BEARING_SIN]) + square(sd[RCAL_TIME_OFFSET] * setup->speed_sd);
    return square(sd[RCAL_BETA]) + square(sd[RCAL_KAPPA] * from_pivot) + planar / 2;
}

rcal_observation rcal_filter_observation(const rcal_filter *filter, const rcal_range *measurement) {
    const rcal_setup *setup = &filter->setup;
    const rcal_paths paths = rcal_paths_of(measurement);
    const double time = measurement->time;
    rcal_observation out = {.kind = measurement->kind,
                            .tag = (size_t)measurement->tag,
                            .count = paths.count,
                            .elapsed = fabs(time - filter->progress.latest.time),
                            .travel = filter->progress.travel - filter->progress.latest.travel,
                            .value = measurement->range,
                            .motion = rcal_filter_motion_to(filter, time),
                            .distance = setup->calibration.pivot_distance};
    const double lead = fabs(out.motion.duration);
    out.motion_variance =
        out.motion.covariance[0][0] + square(setup->motion.acceleration[0] * lead) * lead / 3;
    if (setup->largest_sd[RCAL_TIME_OFFSET] > 0) {
        rcal_odometer_rates(&filter->progress.odometer, setup, time, speed_span, out.rates);
    }
    for (size_t k = 0; k < paths.count; k++) {
        const size_t beacon = (size_t)paths.beacon[k], link = out.tag * setup->beacon_count + beacon;
        const rcal_hearing *last = &filter->hearings[link];
        out.paths[k] = (rcal_observed_path){&setup->paths[link],
                                            beacon,
                                            link,
                                            paths.sign[k],
                                            fabs(time - last->time),
                                            filter->progress.travel - last->travel};
        if (rcal_is_distance(out.kind))
            out.distance = rcal_path_distance_at(setup->paths[link].value, out.value);
        out.parameter_variance += parameter_variance(setup, &setup->paths[link], out.distance);
    }
    out.unresolved = unresolved_share(setup, &out.paths[0]);
    out.power = share_of_news(&setup->calibration.correlation, &out.paths[0]);
    out.parameter_variance += square(rcal_common_gain(out.kind) * out.paths->path->sd[RCAL_TAG_OFFSET]);
    return out;
}

static void take_measurement(rcal_filter *filter, rcal_range measurement) {
    measurement.time += filter->setup.calibration.mean.time_offset;
    advance(filter, measurement.time);
    const rcal_observation observation = rcal_filter_observation(filter, &measurement);
    filter->type->update(filter->engine, &observation);
    filter->progress.latest = (rcal_hearing){measurement.time, filter->progress.travel};
    for (size_t k = 0; k < observation.count; k++)
        filter->hearings[observation.paths[k].link] = filter->progress.latest;
    filter->progress.informed |= filter->setup.map_index[measurement.beacon] < 0;
}

/* The one way in for a measurement. */
static bool take(rcal_filter *filter, rcal_rejection fault, rcal_input input) {
    rcal_intake *intake = &filter->progress.intake;
    if (fault != RCAL_ACCEPTED)
        return rcal_intake_reject(intake, fault, &input);
    rcal_input due[2];
    const size_t count = rcal_intake_admit(intake, filter->streaks, input, due);
    for (size_t k = 0; k < count; k++) {
        if (filter->listener.hear && !filter->listener.hear(filter->listener.context, &due[k]))
            continue;
        if (due[k].source == RCAL_SOURCE_ODOMETRY)
            take_step(filter, &due[k].step);
        else
            take_measurement(filter, due[k].range);
    }
    return intake->counts.latest == RCAL_ACCEPTED;
}

bool rcal_filter_step(rcal_filter *filter, const rcal_odometry_step *step) {
    return take(filter,
                rcal_motion_has_odometry(&filter->setup.motion) ? RCAL_ACCEPTED : RCAL_REJECTED_INVALID,
                (rcal_input){.source = RCAL_SOURCE_ODOMETRY, .step = *step});
}

bool rcal_filter_odometry(rcal_filter *filter, double time, double distance, double dheading) {
    return rcal_filter_step(filter, &(rcal_odometry_step){time, distance, dheading, 0});
}

static rcal_rejection find_fault(const rcal_filter *filter, const rcal_range *measurement) {
    const rcal_setup *setup = &filter->setup;
    const size_t beacon = (size_t)measurement->beacon, reference = (size_t)measurement->reference;
    if ((size_t)measurement->kind >= RCAL_KIND_COUNT || beacon >= setup->beacon_count ||
        (size_t)measurement->tag >= setup->tag_count)
        return RCAL_REJECTED_INVALID;
    if (rcal_is_distance(measurement->kind))
        return RCAL_ACCEPTED;
    if (reference >= setup->beacon_count || reference == beacon || filter->type != &rcal_mixture_engine)
        return RCAL_REJECTED_INVALID;
    return setup->map_index[beacon] < 0 && setup->map_index[reference] < 0 ? RCAL_ACCEPTED
                                                                           : RCAL_REJECTED_UNSURVEYED;
}

bool rcal_filter_measure(rcal_filter *filter, const rcal_range *measurement) {
    return take(filter, find_fault(filter, measurement),
                (rcal_input){.source = RCAL_SOURCE_RADIO, .range = *measurement});
}

bool rcal_filter_range(rcal_filter *filter, double time, size_t beacon, double range) {
    const int index = beacon < filter->setup.beacon_count ? (int)beacon : -1;
    return rcal_filter_measure(filter, &(rcal_range){.time = time, .range = range, .beacon = index});
}

const rcal_intake_counts *rcal_filter_intake_counts(const rcal_filter *filter) {
    return &filter->progress.intake.counts;
}

void rcal_filter_displace(rcal_filter *filter, double dx, double dy, double dheading) {
    move_engine(filter);
    filter->type->displace(filter->engine, dx, dy, dheading);
}
