#include "filter/policy.h"

#include "filter/filter_private.h"
#include "filter/policy/gain.h"
#include "filter/policy/shortlist.h"

#include <math.h>
#include <stdlib.h>

const char *const rcal_policy_names[RCAL_POLICY_COUNT] = {
    "all", "round-robin", "random", "nearest", "spread", "eig", "eig2", "eig-then-round-robin"};

struct rcal_scheduler {
    rcal_policy policy;
    rcal_random random;
    size_t last_beacon; /* SIZE_MAX before the first choice */
    double last_time;
    double *merits;      /* of each candidate, and again for looking ahead */
    rcal_gain *gain;     /* for the policies that use information */
    rcal_filter *branch; /* for looking ahead */
    void *allocation;    /* null when the memory is the caller's */
};

typedef struct {
    rcal_filter *filter;
    double time;
    const size_t *beacons;
    size_t count;
} question;

static size_t beacon_at(const question *asked, size_t k) {
    return asked->beacons ? asked->beacons[k] : k;
}

static const double *path_to(const question *asked, size_t beacon) {
    return asked->filter->setup.paths[beacon].value;
}

static size_t largest(const double *merits, size_t count) {
    size_t best = 0;
    for (size_t k = 1; k < count; k++)
        best = merits[k] > merits[best] ? k : best;
    return best;
}

static bool is_unheard(rcal_filter *filter, size_t beacon) {
    const rcal_blob *blobs;
    return isnan(rcal_filter_beacon(filter, beacon)->x) &&
           rcal_filter_beacon_belief(filter, beacon, &blobs) == 0;
}

/* The first candidate that has never been heard, or the count. A lost filter may be unable to place a
 * beacon, so a ping that left one unheard is followed by an ordinary choice. */
static size_t find_unheard(const rcal_scheduler *scheduler, const question *asked) {
    if (scheduler->last_beacon != SIZE_MAX && is_unheard(asked->filter, scheduler->last_beacon))
        return asked->count;
    size_t k = 0;
    while (k < asked->count && !is_unheard(asked->filter, beacon_at(asked, k)))
        k++;
    return k;
}

static size_t next_in_turn(const rcal_scheduler *scheduler, const question *asked) {
    for (size_t k = 0; k < asked->count; k++)
        if (beacon_at(asked, k) > scheduler->last_beacon)
            return k;
    return 0;
}

static size_t nearest(rcal_scheduler *scheduler, const question *asked) {
    const rcal_blob *blobs;
    const size_t count = rcal_filter_belief(asked->filter, asked->time, &blobs);
    const rcal_setup *setup = &asked->filter->setup;
    double x = 0, y = 0;
    for (size_t i = 0; i < count; i++) {
        x += blobs[i].weight * (blobs[i].x - setup->origin_x);
        y += blobs[i].weight * (blobs[i].y - setup->origin_y);
    }
    const double z = rcal_height_of(asked->filter, asked->time).z;
    for (size_t k = 0; k < asked->count; k++) {
        const size_t beacon = beacon_at(asked, k);
        rcal_mapped_beacon end = {.x = setup->origin_x, .y = setup->origin_y};
        const bool placed = setup->map_index[beacon] < 0 || rcal_filter_mapped(asked->filter, beacon, &end);
        const rcal_body body =
            rcal_level_body(x - (end.x - setup->origin_x), y - (end.y - setup->origin_y), z, 1, 0);
        rcal_prediction predicted;
        rcal_path_predict(path_to(asked, beacon), 0, &body, &predicted);
        scheduler->merits[k] = placed ? -predicted.distance : -INFINITY;
    }
    return largest(scheduler->merits, asked->count);
}

/* Sets the merit of each candidate that is worth a forecast, and the others' to minus infinity. A policy with
 * no use for information goes by the variance. Returns the best. */
static size_t rate(rcal_scheduler *scheduler, const question *asked, double *merits) {
    rcal_shortlist(asked->filter, asked->time, asked->beacons, asked->count, scheduler->gain != NULL, merits);
    for (size_t k = 0; k < asked->count; k++) {
        if (merits[k] == -INFINITY)
            continue;
        const rcal_forecast *forecasts;
        const size_t count =
            rcal_filter_forecast(asked->filter, asked->time, beacon_at(asked, k), &forecasts);
        merits[k] = scheduler->gain
                        ? rcal_gain_of(scheduler->gain, path_to(asked, beacon_at(asked, k)), forecasts, count)
                        : rcal_forecast_pool(forecasts, count).variance;
    }
    return largest(merits, asked->count);
}

enum { REPLIES = 6, FOLLOWED_UP = 3 };

/* Two pings tell much the same in either order, so without a discount the better one would be put off half
 * the time. What is learnt now serves for two windows, and what is learnt next for one. */
static const double discount = 0.5;

/* Replies that stand for all that a beacon might say: a systematic sample of the hypotheses, each moved by a
 * different sextile's mean of a standard normal. False when nothing is expected of the beacon. */
static bool imagine_replies(const question *asked, size_t beacon, double replies[REPLIES]) {
    static const double deviates[REPLIES] = {-0.212, 1.499, -0.682, 0.682, -1.499, 0.212};
    const rcal_noise *noise = &rcal_filter_calibration(asked->filter)->noise;
    const rcal_forecast *forecasts;
    const size_t count = rcal_filter_forecast(asked->filter, asked->time, beacon, &forecasts);
    if (count == 0)
        return false;
    size_t i = 0;
    double passed = 0;
    for (size_t r = 0; r < REPLIES; r++) {
        for (; i + 1 < count && passed + forecasts[i].weight < ((double)r + 0.5) / REPLIES; i++)
            passed += forecasts[i].weight;
        const double distance = rcal_path_distance_at(path_to(asked, beacon), forecasts[i].range);
        const double sigma = rcal_noise_sigma_at(noise, distance);
        replies[r] = forecasts[i].range + deviates[r] * sqrt(forecasts[i].variance + sigma * sigma);
    }
    return true;
}

/* What the best next ping is expected to gain once this beacon has replied. The next candidates are taken
 * to be the present ones, and to be asked after as long again as since the last choice. */
static double gain_after(rcal_scheduler *scheduler, const question *asked, size_t beacon) {
    double replies[REPLIES];
    if (!imagine_replies(asked, beacon, replies))
        return 0;
    const double stamp = asked->time - rcal_filter_calibration(asked->filter)->mean.time_offset;
    const double later = asked->time + fmax(0, asked->time - scheduler->last_time);
    const question next = {scheduler->branch, later, asked->beacons, asked->count};
    double sum = 0, *merits = scheduler->merits + asked->count;
    for (size_t r = 0; r < REPLIES; r++) {
        rcal_filter_copy(scheduler->branch, asked->filter);
        rcal_filter_range(scheduler->branch, stamp, beacon, replies[r]);
        sum += fmax(0, merits[rate(scheduler, &next, merits)]);
    }
    return sum / REPLIES;
}

/* Only the best few first pings are followed up, so that the cost stays linear in the beacons. */
static size_t look_ahead(rcal_scheduler *scheduler, const question *asked) {
    size_t best = rate(scheduler, asked, scheduler->merits);
    double best_total = -INFINITY;
    for (size_t tried = 0; tried < FOLLOWED_UP && tried < asked->count; tried++) {
        const size_t k = largest(scheduler->merits, asked->count);
        const double total =
            scheduler->merits[k] + discount * gain_after(scheduler, asked, beacon_at(asked, k));
        scheduler->merits[k] = -INFINITY;
        if (total > best_total) {
            best_total = total;
            best = k;
        }
    }
    return best;
}

static bool map_is_settled(rcal_filter *filter) {
    rcal_mapped_beacon mapped;
    for (size_t j = 0; j < rcal_filter_beacon_count(filter); j++)
        if (rcal_filter_mapped(filter, j, &mapped) && !mapped.settled)
            return false;
    return true;
}

static size_t apply_policy(rcal_scheduler *scheduler, const question *asked) {
    switch (scheduler->policy) {
    case RCAL_POLICY_RANDOM:
        return rcal_random_index(&scheduler->random, asked->count);
    case RCAL_POLICY_NEAREST:
        return nearest(scheduler, asked);
    case RCAL_POLICY_SPREAD:
    case RCAL_POLICY_EIG:
        return rate(scheduler, asked, scheduler->merits);
    case RCAL_POLICY_EIG2:
        return look_ahead(scheduler, asked);
    case RCAL_POLICY_MAP:
        return map_is_settled(asked->filter) ? next_in_turn(scheduler, asked)
                                             : rate(scheduler, asked, scheduler->merits);
    default:
        return next_in_turn(scheduler, asked);
    }
}

size_t rcal_scheduler_choose(rcal_scheduler *scheduler, rcal_filter *filter, double time,
                             const size_t *beacons, size_t count) {
    const size_t known = rcal_filter_beacon_count(filter);
    const question asked = {filter, time, beacons, count < known ? count : known};
    if (asked.count == 0)
        return 0;
    size_t choice = asked.count == 1 ? 0 : find_unheard(scheduler, &asked);
    if (choice == asked.count)
        choice = apply_policy(scheduler, &asked);
    scheduler->last_beacon = beacon_at(&asked, choice);
    scheduler->last_time = time;
    return choice;
}

void rcal_scheduler_reset(rcal_scheduler *scheduler, uint64_t seed, uint64_t stream) {
    /* The complement keeps it apart from a filter with the same seed and stream. */
    scheduler->random = rcal_random_seed(~seed, stream);
    scheduler->last_beacon = SIZE_MAX;
    scheduler->last_time = INFINITY;
}

/* Null when the pool only counts. */
static rcal_scheduler *lay_out(const rcal_filter *filter, rcal_policy policy, rcal_pool *pool) {
    const rcal_setup *setup = &filter->setup;
    rcal_scheduler *scheduler = rcal_pool_take(pool, 1, sizeof *scheduler);
    rcal_scheduler parts = {.policy = policy};
    parts.merits = rcal_pool_take(pool, 2 * setup->beacon_count, sizeof *parts.merits);
    if (policy == RCAL_POLICY_EIG || policy == RCAL_POLICY_EIG2 || policy == RCAL_POLICY_MAP)
        parts.gain = rcal_gain_create(&setup->calibration.noise, setup->options.particles, pool);
    if (policy == RCAL_POLICY_EIG2) {
        const size_t size =
            rcal_filter_size(&setup->calibration, filter->beacons, setup->beacon_count, &filter->given);
        void *memory = rcal_pool_take(pool, size, 1);
        rcal_error never; /* the same arguments have made a filter */
        if (memory)
            rcal_filter_create_in(&parts.branch, memory, size, &setup->calibration, filter->beacons,
                                  setup->beacon_count, &filter->given, &never);
    }
    if (scheduler) {
        *scheduler = parts;
        rcal_scheduler_reset(scheduler, setup->options.seed, setup->options.stream);
    }
    return scheduler;
}

size_t rcal_scheduler_size(const rcal_filter *filter, rcal_policy policy) {
    if (policy == RCAL_POLICY_ALL || (unsigned)policy >= RCAL_POLICY_COUNT)
        return 0;
    rcal_pool pool = {0};
    lay_out(filter, policy, &pool);
    return pool.used == SIZE_MAX ? SIZE_MAX : pool.used + RCAL_POOL_ALIGNMENT - 1;
}

rcal_status rcal_scheduler_create_in(rcal_scheduler **scheduler, void *memory, size_t size,
                                     const rcal_filter *filter, rcal_policy policy, rcal_error *error) {
    *scheduler = NULL;
    const size_t needed = rcal_scheduler_size(filter, policy);
    if (needed == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a scheduler needs a policy that picks one beacon");
    if (!memory || size < needed)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "the scheduler needs %lu bytes and has %lu",
                         (unsigned long)needed, (unsigned long)(memory ? size : 0));
    rcal_pool pool = {.base = (char *)memory + -(uintptr_t)memory % RCAL_POOL_ALIGNMENT};
    *scheduler = lay_out(filter, policy, &pool);
    return RCAL_OK;
}

rcal_status rcal_scheduler_create(rcal_scheduler **scheduler, const rcal_filter *filter, rcal_policy policy,
                                  rcal_error *error) {
    *scheduler = NULL;
    const size_t size = rcal_scheduler_size(filter, policy);
    void *memory = malloc(size ? size : 1);
    if (!memory)
        return RCAL_OUT_OF_MEMORY(error);
    const rcal_status status = rcal_scheduler_create_in(scheduler, memory, size, filter, policy, error);
    if (status == RCAL_OK)
        (*scheduler)->allocation = memory;
    else
        free(memory);
    return status;
}

void rcal_scheduler_free(rcal_scheduler *scheduler) {
    if (scheduler)
        free(scheduler->allocation);
}
