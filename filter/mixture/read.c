/* What the mixture's belief says. The uniform component has no place, and is left out. */
#include "filter/blobs.h"
#include "filter/mixture/mixture.h"

/* Misses in a row after which the belief is taken to be wrong. */
enum { MISSES_WHEN_LOST = 4, CORE = RCAL_MOST_CORE_STATES, WIDTH = RCAL_MOST_MOTION_STATES };

rcal_reading rcal_mixture_reading(const rcal_mixture *mixture, const rcal_bank *bank,
                                  const rcal_observation *observation) {
    const size_t beacon = observation->paths[0].beacon;
    const rcal_beacon_record *record = &mixture->records[beacon];
    const bool is_tracks = bank == &mixture->tracks;
    rcal_reading reading = {.setup = mixture->setup,
                            .observation = observation,
                            .noise = &mixture->noise[observation->kind],
                            .layout = is_tracks ? &mixture->layout : NULL,
                            .variance = is_tracks ? 0 : observation->parameter_variance,
                            .power = observation->power,
                            .scratch = mixture->scratch};
    /* To a search that has not heard this beacon, all of the measurement is news. */
    if (bank == &mixture->search && record->search != mixture->tally.searches)
        reading.power = 1;
    if (mixture->setup->map_index[beacon] < 0)
        return reading;
    if (bank != &mixture->search) {
        reading.place = is_tracks ? record->place : bank->map;
        return reading;
    }
    const rcal_hypothesis best = rcal_bank_best(&mixture->tracks);
    const size_t place = record->place, diagonal = mixture->tracks.width + 1;
    reading.x = best.mean[place];
    reading.y = best.mean[place + 1];
    reading.variance += (best.covariance[place * diagonal] + best.covariance[(place + 1) * diagonal]) / 2;
    return reading;
}

double rcal_mixture_speed(const void *engine) {
    const rcal_mixture *mixture = engine;
    const rcal_bank *tracks = &mixture->tracks;
    if (tracks->count == 0)
        return mixture->setup->speed_sd;
    const rcal_hypothesis h = rcal_bank_best(tracks);
    double excess = 0;
    for (size_t v = tracks->model->velocity; v < tracks->model->velocity + tracks->model->axes; v++)
        excess += h.mean[v] * h.mean[v] - h.covariance[v * (tracks->width + 1)];
    return excess > 0 ? sqrt(excess) : 0;
}

static size_t hypothesis_count(const rcal_mixture *mixture) {
    return mixture->tracks.count + mixture->search.count;
}

/* The motion's states of one hypothesis, at another time. */
typedef struct {
    double weight, state[WIDTH], covariance[WIDTH][WIDTH];
} snapshot;

RCAL_INLINE void take_snapshot(const rcal_bank bank, bool is_tracks, size_t index, const rcal_motion *motion,
                               snapshot *seen) {
    const rcal_hypothesis h = rcal_bank_at(&bank, index);
    const size_t count = bank.motion;
    seen->weight = *h.weight;
    memcpy(seen->state, h.mean, count * sizeof *h.mean);
    for (size_t i = 0; i < count; i++)
        memcpy(seen->covariance[i], h.covariance + i * bank.width, count * sizeof *h.covariance);
    if (motion->duration != 0 || rcal_motion_has_odometry(bank.model))
        rcal_motion_predict(bank.model,
                            (rcal_gaussian){seen->state, (double *)seen->covariance, count, count, WIDTH},
                            motion, rcal_bank_agility(&bank, h, is_tracks));
}

/* Counts through the tracks and then the search. */
RCAL_KERNEL static void look_at(const rcal_mixture *mixture, size_t index, const rcal_motion *motion,
                                snapshot *seen) {
    const bool is_track = index < mixture->tracks.count;
    const rcal_bank *bank = is_track ? &mixture->tracks : &mixture->search;
    RCAL_BANK_CALL(take_snapshot, bank, is_track ? index : index - mixture->tracks.count, motion, seen);
}

static rcal_blob blob_of(const snapshot *seen, size_t heading, double scale) {
    return (rcal_blob){scale * seen->weight,   seen->state[RCAL_X],
                       seen->state[RCAL_Y],    heading ? seen->state[heading] : 0,
                       seen->covariance[0][0], seen->covariance[0][1],
                       seen->covariance[1][1]};
}

static size_t list_blobs(const rcal_mixture *mixture, const rcal_motion *motion, bool with_course,
                         rcal_blob *blobs) {
    const rcal_motion_model *model = &mixture->setup->motion;
    const double scale = 1 / rcal_mixture_placed(mixture);
    for (size_t k = 0; k < hypothesis_count(mixture); k++) {
        snapshot seen;
        look_at(mixture, k, motion, &seen);
        blobs[k] = blob_of(&seen, model->heading, scale);
        if (with_course && !model->heading)
            blobs[k].heading = atan2(seen.state[model->velocity + 1], seen.state[model->velocity]);
    }
    return hypothesis_count(mixture);
}

size_t rcal_mixture_belief(void *engine, const rcal_motion *motion, rcal_blob *blobs) {
    return list_blobs(engine, motion, true, blobs);
}

/* Sums over hypotheses of their gaps from a reference state. */
typedef struct {
    double gap[CORE], square[CORE][CORE];
    double near_weight, near_gap[CORE]; /* over those in the main mode */
} gap_sums;

static void sum_gaps(const rcal_mixture *mixture, const rcal_motion *motion, const rcal_blob *centre,
                     const double *reference, gap_sums *sums) {
    const size_t core = mixture->setup->motion.core, heading = mixture->setup->motion.heading;
    const double scale = 1 / rcal_mixture_placed(mixture);
    for (size_t k = 0; k < hypothesis_count(mixture); k++) {
        snapshot seen;
        look_at(mixture, k, motion, &seen);
        const rcal_blob blob = blob_of(&seen, heading, scale);
        const bool near = centre->weight < RCAL_LEADING_SHARE ||
                          rcal_blob_joins(centre, &blob, mixture->setup->mode_radius);
        double *gap = seen.state;
        for (size_t i = 0; i < core; i++)
            gap[i] -= reference[i];
        if (heading)
            gap[heading] = rcal_principal_angle(gap[heading]);
        sums->near_weight += near * blob.weight;
        for (size_t i = 0; i < core; i++) {
            sums->gap[i] += blob.weight * gap[i];
            sums->near_gap[i] += near * blob.weight * gap[i];
            for (size_t j = 0; j <= i; j++)
                sums->square[i][j] += blob.weight * (seen.covariance[i][j] + gap[i] * gap[j]);
        }
    }
}

/* The main mode, seen from above, gives the pose, and its mean gives the rest of the state. So two heights
 * that the ranges cannot tell apart widen the height's sd, and leave x and y alone. */
static void summarise(rcal_mixture *mixture, const rcal_motion *motion, rcal_moments *moments) {
    const size_t core = mixture->setup->motion.core, heading = mixture->setup->motion.heading;
    const size_t count = list_blobs(mixture, motion, false, mixture->blobs);
    const rcal_blob centre = rcal_blobs_summary(mixture->blobs, count, mixture->setup->mode_radius);
    double reference[CORE] = {centre.x, centre.y}, shift[CORE] = {0};
    if (heading)
        reference[heading] = centre.heading;
    gap_sums sums = {0};
    sum_gaps(mixture, motion, &centre, reference, &sums);
    for (size_t i = RCAL_Y + 1; i < core && sums.near_weight > 0; i++)
        shift[i] = i == heading ? 0 : sums.near_gap[i] / sums.near_weight;
    moments->share = centre.weight;
    for (size_t i = 0; i < core; i++) {
        moments->state[i] = reference[i] + shift[i];
        for (size_t j = 0; j <= i; j++)
            moments->covariance[i][j] = moments->covariance[j][i] =
                sums.square[i][j] - (shift[i] * sums.gap[j] + sums.gap[i] * shift[j]) + shift[i] * shift[j];
    }
}

void rcal_mixture_moments(void *engine, const rcal_motion *motion, rcal_moments *moments) {
    rcal_mixture *mixture = engine;
    if (hypothesis_count(mixture) == 1) {
        snapshot seen;
        look_at(mixture, 0, motion, &seen);
        moments->share = 1;
        memcpy(moments->state, seen.state, sizeof moments->state);
        for (size_t i = 0; i < mixture->setup->motion.core; i++)
            memcpy(moments->covariance[i], seen.covariance[i], sizeof moments->covariance[i]);
    } else {
        summarise(mixture, motion, moments);
    }
    moments->share *= 1 - mixture->tally.uniform;
    moments->misses = mixture->tally.misses;
    const size_t errors = mixture->setup->motion.errors;
    moments->turn_gain_error = errors && mixture->tracks.count > 0
                                   ? rcal_bank_best(&mixture->tracks).mean[errors + RCAL_GAIN_ERROR]
                                   : 0;
    moments->radios_changed =
        mixture->tracks.count > 0 && rcal_bank_best(&mixture->tracks).extras->refitted > 0;
    moments->lost = moments->share < RCAL_LEADING_SHARE || mixture->tally.misses >= MISSES_WHEN_LOST;
}

size_t rcal_mixture_beacon_belief(void *engine, size_t beacon, rcal_blob *blobs) {
    const rcal_mixture *mixture = engine;
    const rcal_beacon_record *record = &mixture->records[beacon];
    const rcal_bank *bank =
        record->mapped ? &mixture->tracks : &mixture->mappings[mixture->setup->map_index[beacon]];
    const size_t place = record->mapped ? record->place : bank->map;
    const double mass = rcal_bank_mass(bank);
    for (size_t k = 0; k < bank->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(bank, k);
        const double *x = h.covariance + place * bank->width + place, *y = x + bank->width;
        blobs[k] = (rcal_blob){*h.weight / mass, h.mean[place], h.mean[place + 1], 0, x[0], x[1], y[1]};
    }
    return bank->count;
}

static size_t forecast_bank(const rcal_mixture *mixture, const rcal_bank *bank,
                            const rcal_observation *observation, rcal_forecast *forecasts) {
    if (bank->count == 0)
        return 0;
    const rcal_reading reading = rcal_mixture_reading(mixture, bank, observation);
    return rcal_bank_forecast(bank, &reading, forecasts);
}

size_t rcal_mixture_forecast(void *engine, const rcal_observation *observation, rcal_forecast *forecasts) {
    const rcal_mixture *mixture = engine;
    const size_t beacon = observation->paths[0].beacon;
    const int index = mixture->setup->map_index[beacon];
    size_t count;
    if (index >= 0 && !mixture->records[beacon].mapped) {
        count = forecast_bank(mixture, &mixture->mappings[index], observation, forecasts);
    } else {
        count = forecast_bank(mixture, &mixture->tracks, observation, forecasts);
        count += forecast_bank(mixture, &mixture->search, observation, forecasts + count);
    }
    double mass = 0;
    for (size_t k = 0; k < count; k++)
        mass += forecasts[k].weight;
    for (size_t k = 0; k < count; k++)
        forecasts[k].weight /= mass;
    return count;
}
