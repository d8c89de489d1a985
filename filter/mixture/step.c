/* How the mixture's belief changes: prediction, the update, and the traffic between its parts. */
#include "filter/blobs.h"
#include "filter/mixture/mapping.h"
#include "filter/mixture/mixture.h"
#include "filter/mixture/seed.h"
#include "model/faults.h"
#include "model/sensor/memory.h"

/* A hypothesis this far behind the best of its bank is dropped: 16 nats. A new track has still to learn its
 * errors, which costs it a few nats each, so tracks get 28. */
static const double pruning_ratio = 1e-7, track_pruning_ratio = 1e-12;
/* The weight of what is kept only to be read, or to hold the map. */
static const double token_weight = 1e-30;
/* Wild measurements come in bursts. */
static const double wild_share_in_a_burst = 0.3, wild_rate_memory = 200;
/* s; a corrupt packet spoils every beacon's range at once, so misses count as a burst for this long. */
static const double longest_glitch = 0.05;
/* At the default kidnap rate it takes about three wild ranges in a row, from different beacons, to
 * pass this. */
static const double seeding_mass = 0.2;
/* Offsets wander as radios warm up, and clocks drift, so what was learnt of them fades over this time (s). */
static const double drift_memory = 600;
/* s; a drone's heights this far apart are independent, so each such time counts the prior on them once. */
static const double height_memory = 10;
/* The least weight of a search when it is seeded or becomes tracks: too little to widen an ellipse. */
static const double challenger_mass = 1e-6;
/* A track is split when a range's sphere leaves its tangent across it by this share of the noise. */
static const double splitting_bulge = 0.15;
enum {
    MOST_SPLIT_TRACKS = 8,
    PLACEHOLDERS = 25,
    /* Misses in a row after which a beacon is taken to be misplaced, while being found and once mapped. */
    MISSES_WHILE_MAPPING = 3,
    MISSES_OF_A_MAPPED_BEACON = 8,
    /* The belief is challenged at this many misses of one beacon, and again each time they double. */
    MISSES_OF_A_CHALLENGE = 4,
    LONGEST_BETWEEN_CHALLENGES = 256
};

/* A new track knows the core that the search found and the map that the best track made. The search took
 * errors that last, of this variance, for noise. Were its position trusted, the track would blame the
 * difference on them for good, so the position only says where to look. */
static void add_track(rcal_mixture *mixture, rcal_hypothesis found, double lasting_variance) {
    rcal_bank *tracks = &mixture->tracks;
    const rcal_motion_model *model = tracks->model;
    const size_t diagonal = tracks->width + 1;
    const rcal_hypothesis best = rcal_bank_best(tracks), h = rcal_bank_add(tracks, *found.weight);
    rcal_hypothesis_copy_block(h, tracks->width, found, mixture->search.width, 0, model->core);
    rcal_hypothesis_copy_block(h, tracks->width, best, tracks->width, tracks->map, tracks->size);
    h.extras->variant = mixture->tally.watch.variant;
    for (size_t i = 0; i < model->axes; i++)
        h.covariance[i * diagonal] += 3 * 3 * lasting_variance;
    for (size_t i = model->core; i < tracks->map; i++) {
        const double sd = i >= model->size       ? 1
                          : i >= model->velocity ? model->velocity_sd[i - model->velocity]
                                                 : model->error_sd[i - model->errors];
        h.covariance[i * diagonal] = sd * sd;
    }
}

static void forget_mappings(rcal_mixture *mixture) {
    for (size_t u = 0; u < mixture->setup->unsurveyed_count; u++)
        mixture->mappings[u].count = 0;
}

/* A search learns no errors, so its weight is no match for a track's, which explains the beacons that they
 * agree on far more sharply. So it joins the tracks as soon as it is small, whatever its weight, and competes
 * there. When it leads, what was being mapped along the old track is forgotten. */
static void promote_search(rcal_mixture *mixture, double lasting_variance) {
    rcal_bank *search = &mixture->search, *tracks = &mixture->tracks;
    if (search->count == 0 || search->count >= tracks->capacity || mixture->tally.uniform > seeding_mass)
        return;
    const double mass = rcal_bank_mass(search);
    if (mass < 0.5 && search->count + tracks->count > tracks->capacity)
        return;
    if (mass >= 0.5)
        forget_mappings(mixture);
    rcal_bank_scale(search, fmax(1, challenger_mass / mass));
    rcal_bank_keep(tracks, tracks->capacity - search->count, mixture->scratch);
    for (size_t k = 0; k < search->count; k++)
        add_track(mixture, rcal_bank_at(search, k), lasting_variance);
    search->count = 0;
}

void rcal_mixture_reset(void *engine, const rcal_start *start, rcal_random random) {
    (void)random;
    rcal_mixture *mixture = engine;
    const bool unknown = isnan(start->x);
    mixture->tally = (rcal_mixture_tally){.uniform = unknown};
    mixture->search.count = mixture->tracks.count = 0;
    mixture->tracks.size = mixture->tracks.map;
    memset(mixture->records, 0, mixture->setup->beacon_count * sizeof *mixture->records);
    forget_mappings(mixture);
    if (unknown)
        rcal_seed_site(&mixture->search, mixture->setup, PLACEHOLDERS, token_weight);
    else
        rcal_seed_start(&mixture->search, mixture->setup, start, 1);
    promote_search(mixture, 0);
}

/* A track that has spread over the site is no better than the uniform component, and cannot be linearised. */
static void dissolve_vague_tracks(rcal_mixture *mixture) {
    const rcal_bank *tracks = &mixture->tracks;
    for (size_t k = 0; k < tracks->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(tracks, k);
        if (rcal_setup_is_vague(mixture->setup, h.covariance[0] + h.covariance[tracks->width + 1])) {
            mixture->tally.uniform += *h.weight;
            *h.weight = token_weight;
        }
    }
}

/* Beacons in one plane cannot tell a height from its mirror image. The heights that the calibration
 * saw can. */
static void weigh_heights(rcal_mixture *mixture, double seconds) {
    rcal_bank *tracks = &mixture->tracks;
    const double mass = rcal_bank_mass(tracks);
    for (size_t k = 0; k < tracks->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(tracks, k);
        *h.weight *= pow(rcal_height_prior(mixture->setup, h.mean[RCAL_Z]), fmin(seconds / height_memory, 1));
    }
    rcal_bank_scale(tracks, mass / rcal_bank_mass(tracks));
}

/* Offsets are drawn back to the calibration's, unless those no longer hold. Nothing draws a clock back. */
static void drift(const rcal_bank *tracks, rcal_hypothesis h, const rcal_error_states *errors, double kept) {
    const bool offsets = errors->id == RCAL_BETA || errors->id == RCAL_TAG_OFFSET;
    if (!errors->first || !(offsets || errors->id == RCAL_TIME_OFFSET))
        return;
    if (offsets && h.extras->refitted == 0)
        rcal_gaussian_relax(rcal_bank_gaussian(tracks, h), errors->first, errors->count, kept, 1);
    else
        for (size_t i = errors->first; i < errors->first + errors->count; i++)
            h.covariance[i * (tracks->width + 1)] += 1 - kept;
}

/* What changes over minutes needs attention only once a second. */
static void age_slowly(rcal_mixture *mixture, double seconds) {
    mixture->tally.unaged += seconds;
    if (mixture->tally.unaged < 1)
        return;
    const rcal_error_layout *layout = &mixture->layout;
    const double kept = exp(-mixture->tally.unaged / drift_memory);
    for (size_t k = 0; k < mixture->tracks.count; k++)
        for (size_t e = 0; e < layout->count; e++)
            drift(&mixture->tracks, rcal_bank_at(&mixture->tracks, k), &layout->errors[e], kept);
    if (mixture->setup->motion.axes == 3 && mixture->tracks.count > 1)
        weigh_heights(mixture, mixture->tally.unaged);
    mixture->tally.unaged = 0;
}

static void confine(rcal_mixture *mixture) {
    if (!mixture->setup->box_is_given)
        return;
    rcal_bank_confine(&mixture->search, &mixture->setup->box);
    rcal_bank_confine(&mixture->tracks, &mixture->setup->box);
}

static void normalise(rcal_mixture *mixture) {
    const double scale = 1 / (rcal_mixture_placed(mixture) + mixture->tally.uniform);
    rcal_bank_scale(&mixture->search, scale);
    rcal_bank_scale(&mixture->tracks, scale);
    mixture->tally.uniform *= scale;
}

static double heaviest(const rcal_bank *bank) {
    return bank->count > 0 ? *rcal_bank_best(bank).weight : 0;
}

/* The best track is the last to go, since it holds the map. Something is always left to read. */
static void thin_out(rcal_mixture *mixture) {
    rcal_bank *search = &mixture->search, *tracks = &mixture->tracks;
    if (tracks->count == 0 && heaviest(search) < token_weight)
        rcal_bank_scale(search, token_weight / heaviest(search));
    rcal_bank_prune(search, fmax(pruning_ratio * heaviest(search), token_weight * heaviest(tracks)));
    rcal_bank_merge(search);
    if (tracks->count > 0) {
        double *best = rcal_bank_best(tracks).weight;
        *best = fmax(*best, token_weight);
        rcal_bank_prune(tracks, fmin(track_pruning_ratio * fmax(*best, heaviest(search)), *best));
        rcal_bank_merge(tracks);
    }
}

void rcal_mixture_predict(void *engine, const rcal_motion *motion) {
    rcal_mixture *mixture = engine;
    const rcal_setup *setup = mixture->setup;
    rcal_bank_predict(&mixture->search, motion);
    rcal_bank_predict(&mixture->tracks, motion);
    for (size_t u = 0; u < setup->unsurveyed_count; u++)
        rcal_bank_predict(&mixture->mappings[u], motion);
    age_slowly(mixture, motion->duration);
    mixture->tally.missing += mixture->tally.misses > 0 ? motion->duration : 0;
    if (setup->box_is_given) {
        confine(mixture);
        normalise(mixture);
        thin_out(mixture);
    }
    if (!setup->options.resetting)
        return;
    const double stays = 1 / (1 + fmin(setup->options.slip * motion->duration, 1e3));
    rcal_bank_scale(&mixture->search, stays);
    rcal_bank_scale(&mixture->tracks, stays);
    mixture->tally.uniform += (1 - stays) * (1 - mixture->tally.uniform);
    if (setup->unsurveyed_count == 0)
        dissolve_vague_tracks(mixture);
}

static void seed_search(rcal_mixture *mixture, const rcal_reading *reading, double mass) {
    rcal_bank *search = &mixture->search;
    rcal_bank_prune(search, pruning_ratio * mass / (double)search->capacity);
    rcal_bank_keep(search, search->capacity / 4, mixture->scratch);
    rcal_seed_observation(search, mixture->setup, reading->observation, reading->x, reading->y, mass);
    mixture->tally.searches++;
    if (mixture->setup->box_is_given)
        rcal_bank_prune(search, pruning_ratio * heaviest(search));
}

/* A wrong place that suits some of the beacons, such as a mirror image, beats the uniform component for ever.
 * It does not beat the right place, so when a beacon keeps missing, a search of little weight looks for one.
 * If the beacon is broken the search finds none, and is repeated less and less often. */
static bool is_time_to_challenge(size_t misses) {
    return misses >= MISSES_OF_A_CHALLENGE &&
           ((misses & (misses - 1)) == 0 || misses % LONGEST_BETWEEN_CHALLENGES == 0);
}

/* The share that stays uniform is the chance that this measurement is itself wild. */
static void consider_seeding(rcal_mixture *mixture, const rcal_reading *reading) {
    const rcal_filter_options *options = &mixture->setup->options;
    double *uniform = &mixture->tally.uniform;
    if (*uniform > seeding_mass) {
        const double stays = options->resetting ? RCAL_LEAST_WILD_SHARE * *uniform : 0;
        seed_search(mixture, reading, *uniform - stays);
        *uniform = stays;
    } else if (options->resetting && options->slip > 0 &&
               is_time_to_challenge(mixture->records[reading->observation->paths[0].beacon].misses)) {
        seed_search(mixture, reading, challenger_mass);
    }
}

/* One Gaussian cannot follow a curved ring, nor tell which way a robot leaves the beacons' plane or line. Far
 * from the beacons all rings curve alike, and the update turns the Gaussian with them instead. */
static void split_curved_tracks(rcal_mixture *mixture) {
    rcal_bank *tracks = &mixture->tracks;
    const size_t most = tracks->capacity < MOST_SPLIT_TRACKS ? tracks->capacity : MOST_SPLIT_TRACKS;
    for (size_t k = tracks->count; k-- > 0 && tracks->count < most;) {
        const rcal_hypothesis h = rcal_bank_at(tracks, k);
        if (h.extras->bulge > splitting_bulge &&
            !rcal_setup_is_far(mixture->setup, h.mean[RCAL_X], h.mean[RCAL_Y]) &&
            *h.weight > 0.5 / MOST_SPLIT_TRACKS && tracks->map == tracks->rows)
            rcal_bank_split(tracks, k, mixture->scratch);
    }
}

/* What a measurement made of a belief. */
typedef struct {
    bool missed;
    double wild; /* the chance that it was wild */
} verdict;

static verdict judge(const rcal_setup *setup, double mass_before, double mass_after, double wild_mass) {
    return (verdict){mass_after * setup->reach < mass_before, wild_mass / mass_after};
}

static void note_verdict(rcal_mixture *mixture, const rcal_observation *observation, verdict found) {
    for (size_t k = 0; k < observation->count; k++) {
        rcal_beacon_record *record = &mixture->records[observation->paths[k].beacon];
        record->misses = found.missed ? record->misses + 1 : 0;
        record->in_burst = found.wild > 0.5;
    }
}

static rcal_reading reading_for(const rcal_mixture *mixture, const rcal_bank *bank,
                                const rcal_observation *observation) {
    rcal_reading reading = rcal_mixture_reading(mixture, bank, observation);
    const double usual =
        mixture->tally.wild_rate > RCAL_LEAST_WILD_SHARE ? mixture->tally.wild_rate : RCAL_LEAST_WILD_SHARE;
    bool in_burst = usual > wild_share_in_a_burst ||
                    (mixture->tally.misses > 0 && mixture->tally.missing < longest_glitch);
    for (size_t k = 0; k < observation->count; k++)
        in_burst |= mixture->records[observation->paths[k].beacon].in_burst;
    reading.wild_share = in_burst ? wild_share_in_a_burst : usual;
    return reading;
}

/* A link's multipath ages only when it is heard, which is exact: nothing else depends on it. */
static void age_multipath(rcal_mixture *mixture, const rcal_observation *observation) {
    const rcal_correlation *correlation = &mixture->setup->calibration.correlation;
    for (size_t k = 0; mixture->layout.multipath && k < observation->count; k++) {
        const rcal_observed_path *path = &observation->paths[k];
        rcal_bank_relax(&mixture->tracks, mixture->layout.multipath + path->link, 1,
                        rcal_correlation_kept(correlation, path->elapsed, path->travel));
    }
    if (mixture->layout.common)
        rcal_bank_relax(&mixture->tracks, mixture->layout.common, 1,
                        rcal_correlation_kept(correlation, observation->elapsed, observation->travel));
}

static void update_robot(rcal_mixture *mixture, const rcal_observation *observation) {
    const rcal_setup *setup = mixture->setup;
    const rcal_reading searching = reading_for(mixture, &mixture->search, observation);
    const rcal_reading tracking = reading_for(mixture, &mixture->tracks, observation);
    rcal_mixture_tally *tally = &mixture->tally;
    age_multipath(mixture, observation);
    const double placed_before = rcal_mixture_placed(mixture);
    const rcal_update_sums tracked = rcal_bank_update(&mixture->tracks, &tracking);
    const double wild = rcal_bank_update(&mixture->search, &searching).wild + tracked.wild,
                 placed = rcal_mixture_placed(mixture);
    /* While the robot could be anywhere there is no belief for a measurement to contradict. */
    const verdict found = placed_before > 0.5 ? judge(setup, placed_before, placed, wild) : (verdict){0};
    const bool possible = rcal_observation_is_possible(setup, observation, searching.x, searching.y);
    tally->uniform *= (possible ? 1 : tracking.wild_share) / setup->reach;
    confine(mixture);
    normalise(mixture);
    note_verdict(mixture, observation, found);
    tally->wild_rate += (found.wild - tally->wild_rate) / wild_rate_memory;
    tally->misses = found.missed ? tally->misses + 1 : 0;
    tally->missing *= found.missed;
    thin_out(mixture);
    rcal_mixture_watch_radios(mixture, observation, tracked.miss / placed);
    rcal_mixture_watch(mixture, observation, tracked.score / placed);
    if (possible)
        consider_seeding(mixture, &searching);
    mixture->records[observation->paths[0].beacon].search = tally->searches;

    split_curved_tracks(mixture);
    promote_search(mixture, tally->searches == 0
                                ? 0
                                : observation->parameter_variance + setup->calibration.correlation.share *
                                                                        setup->noise_sd * setup->noise_sd);
}

static verdict update_mapping(rcal_mixture *mixture, rcal_bank *bank, const rcal_observation *observation) {
    if (bank->count == 0)
        return (verdict){0};
    const rcal_reading reading = reading_for(mixture, bank, observation);
    const double wild = rcal_bank_update(bank, &reading).wild, total = rcal_bank_mass(bank);
    rcal_bank_scale(bank, 1 / total);
    rcal_bank_prune(bank, pruning_ratio * heaviest(bank));
    return judge(mixture->setup, 1, total, wild);
}

static void begin_mapping(rcal_mixture *mixture, rcal_bank *bank, const rcal_observation *observation) {
    const size_t heading = bank->model->heading;
    rcal_moments robot;
    rcal_mixture_moments(mixture, &(rcal_motion){0}, &robot);
    /* A ring needs a centre, and a heading to carry it along. */
    const bool headed = !rcal_motion_has_odometry(bank->model) || robot.covariance[heading][heading] < 1 ||
                        mixture->search.count + mixture->tracks.count == 1;
    if (robot.lost || robot.share < RCAL_SETTLED_SHARE || !headed ||
        !rcal_observation_is_possible(mixture->setup, observation, NAN, NAN))
        return;
    rcal_mapping_begin(bank, mixture->setup, observation, &robot);
    mixture->records[observation->paths[0].beacon].misses = 0;
}

static void update_unmapped(rcal_mixture *mixture, const rcal_observation *observation) {
    const size_t beacon = observation->paths[0].beacon;
    rcal_beacon_record *record = &mixture->records[beacon];
    rcal_bank *bank = &mixture->mappings[mixture->setup->map_index[beacon]];
    note_verdict(mixture, observation, update_mapping(mixture, bank, observation));
    if (bank->count == 0 || record->misses >= MISSES_WHILE_MAPPING) {
        begin_mapping(mixture, bank, observation);
        return;
    }
    rcal_bank_merge(bank);
    rcal_relative_beacon found;
    if (record->misses > 0 || rcal_bank_mass(&mixture->tracks) < RCAL_SETTLED_SHARE ||
        !rcal_mapping_finish(bank, mixture->setup, &found))
        return;
    if (!record->place) {
        record->place = mixture->tracks.size;
        mixture->tracks.size += 2;
    }
    rcal_mapping_graft(&mixture->tracks, record->place, &found);
    record->mapped = true;
    bank->count = 0;
}

void rcal_mixture_update(void *engine, const rcal_observation *observation) {
    rcal_mixture *mixture = engine;
    const size_t beacon = observation->paths[0].beacon;
    rcal_beacon_record *record = &mixture->records[beacon];
    const bool surveyed = mixture->setup->map_index[beacon] < 0;
    /* When only this beacon disagrees it is the beacon that is misplaced, not the robot. */
    if (record->mapped && record->misses >= MISSES_OF_A_MAPPED_BEACON &&
        mixture->tally.misses < record->misses)
        record->mapped = false;
    if (!surveyed && !record->mapped) {
        update_unmapped(mixture, observation);
        return;
    }
    update_robot(mixture, observation);
    /* A mapped beacon moves with the tracks' frame, which a beacon's own bank does not follow. */
    for (size_t u = 0; surveyed && u < mixture->setup->unsurveyed_count; u++)
        update_mapping(mixture, &mixture->mappings[u], observation);
}
