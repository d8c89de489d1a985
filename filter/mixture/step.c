/* How the mixture's belief changes: prediction, the update, and the traffic between its parts. */
#include "filter/blobs_private.h"
#include "filter/mixture/mixture_private.h"
#include "filter/mixture/motion_private.h"
#include "filter/mixture/seed_private.h"
#include "filter/mixture/survey_private.h"

#include <math.h>
#include <string.h>

/* A hypothesis this far behind the best is dropped: 16 nats. */
static const double pruning_ratio = 1e-7;
/* The weight of what is kept only to be read, or to hold the map. */
static const double token_weight = 1e-30;
/* Whatever the calibration saw, a range may be wild; and wild ranges come in bursts. */
static const double least_wild_share = 0.003, wild_share_in_a_burst = 0.3, wild_rate_memory = 200;
/* At the default slip it takes about three wild ranges in a row, from different beacons, to pass this. */
static const double seeding_mass = 0.2;
/* Offsets wander as radios warm up, so what was learned of one fades over this time (s). */
static const double offset_memory = 600;
/* The weight of a ring that is seeded on suspicion, and the least that a search is measured against. */
static const double challenger_mass = 1e-4;
enum {
    /* Misses in a row after which a beacon is taken to be misplaced, while being found and once mapped. */
    MISSES_OF_A_SURVEY = 3,
    MISSES_OF_A_MAPPED_BEACON = 8,
    /* The belief is challenged at this many misses of one beacon, and again each time they double. */
    MISSES_OF_A_CHALLENGE = 4,
    LONGEST_BETWEEN_CHALLENGES = 256
};

static double square(double x) {
    return x * x;
}

/* A new track knows the pose that the search found and the map that the best track made. */
static void add_track(rcal_mixture *mixture, rcal_hypothesis found) {
    rcal_bank *tracks = &mixture->tracks;
    const rcal_setup *setup = mixture->setup;
    const size_t diagonal = tracks->width + 1;
    const rcal_hypothesis best = rcal_bank_best(tracks), h = rcal_bank_add(tracks, *found.weight);
    rcal_hypothesis_copy_block(h, tracks->width, found, RCAL_STATES, 0, RCAL_STATES);
    rcal_hypothesis_copy_block(h, tracks->width, best, tracks->width, mixture->tracks.map, tracks->size);
    h.covariance[RCAL_SCALE_STATE * diagonal] = square(setup->scale_sd);
    /* A bend in the bias is often the site's as much as the radios', so it is doubted by its own size. */
    h.covariance[RCAL_CURVE_STATE * diagonal] = square(setup->calibration.mean.curve);
    h.covariance[RCAL_KAPPA_STATE * diagonal] = square(setup->calibration.kappa_sd);
    h.covariance[RCAL_TAG_STATE * diagonal] = square(setup->tag_offset_sd);
    for (size_t j = 0; mixture->offsets && j < setup->site_count; j++)
        h.covariance[(mixture->offsets + j) * diagonal] = square(setup->sites[j].offset_sd);
    for (size_t j = 0; mixture->colours && j < setup->site_count; j++)
        h.covariance[(mixture->colours + j) * diagonal] = 1;
}

static void forget_surveys(rcal_mixture *mixture) {
    for (size_t u = 0; u < mixture->setup->unsurveyed_count; u++)
        mixture->surveys[u].count = 0;
}

/* The search joins the tracks once it leads and is small. Surveys made along the old track go with it. */
static void promote_search(rcal_mixture *mixture) {
    rcal_bank *search = &mixture->search, *tracks = &mixture->tracks;
    if (search->count == 0 || search->count >= tracks->capacity || rcal_bank_mass(search) < 0.5)
        return;
    rcal_bank_keep(tracks, tracks->capacity - search->count, mixture->scratch);
    for (size_t k = 0; k < search->count; k++)
        add_track(mixture, rcal_bank_at(search, k));
    search->count = 0;
    forget_surveys(mixture);
}

void rcal_mixture_reset(void *engine, const rcal_start *start, rcal_random random) {
    (void)random;
    rcal_mixture *mixture = engine;
    const bool anywhere = isnan(start->x);
    mixture->tally = (rcal_mixture_tally){.anywhere = anywhere};
    mixture->search.count = mixture->tracks.count = 0;
    mixture->tracks.size = mixture->tracks.map;
    memset(mixture->records, 0, mixture->setup->site_count * sizeof *mixture->records);
    forget_surveys(mixture);
    if (anywhere)
        rcal_seed_box(&mixture->search, mixture->setup, token_weight);
    else
        rcal_seed_start(&mixture->search, mixture->setup, start, 1);
    promote_search(mixture);
}

/* A track that has spread over the site says no more than "anywhere", and cannot be linearised. */
static void dissolve_vague_tracks(rcal_mixture *mixture) {
    const rcal_bank *tracks = &mixture->tracks;
    for (size_t k = 0; k < tracks->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(tracks, k);
        if (rcal_setup_is_vague(mixture->setup, h.covariance[0] + h.covariance[tracks->width + 1])) {
            mixture->tally.anywhere += *h.weight;
            *h.weight = token_weight;
        }
    }
}

void rcal_mixture_predict(void *engine, const rcal_motion *motion) {
    rcal_mixture *mixture = engine;
    const rcal_setup *setup = mixture->setup;
    rcal_bank_predict(&mixture->search, setup, motion);
    rcal_bank_predict(&mixture->tracks, setup, motion);
    rcal_bank_relax(&mixture->tracks, RCAL_TAG_STATE, exp(-motion->duration / offset_memory),
                    square(setup->tag_offset_sd));
    for (size_t u = 0; u < setup->unsurveyed_count; u++)
        rcal_bank_predict(&mixture->surveys[u], setup, motion);
    if (!setup->options.resetting)
        return;
    const double stays = fmax(exp(-setup->options.slip * motion->duration), 1e-3);
    rcal_bank_scale(&mixture->search, stays);
    rcal_bank_scale(&mixture->tracks, stays);
    mixture->tally.anywhere += (1 - stays) * (1 - mixture->tally.anywhere);
    if (setup->unsurveyed_count == 0)
        dissolve_vague_tracks(mixture);
}

static double heaviest(const rcal_bank *bank) {
    return bank->count > 0 ? *rcal_bank_best(bank).weight : 0;
}

/* The best track is the last to go, since it holds the map. */
static void thin_out(rcal_mixture *mixture) {
    rcal_bank *search = &mixture->search, *tracks = &mixture->tracks;
    const double best_found = heaviest(search), best_tracked = heaviest(tracks);
    const double floor = pruning_ratio * fmax(best_found, best_tracked);
    rcal_bank_prune(search, pruning_ratio * fmax(best_found, challenger_mass * best_tracked));
    rcal_bank_merge(search);
    if (tracks->count > 0) {
        double *best = rcal_bank_best(tracks).weight;
        *best = fmax(*best, token_weight);
        rcal_bank_prune(tracks, fmin(floor, *best));
        rcal_bank_merge(tracks);
    }
}

static void seed_search(rcal_mixture *mixture, const rcal_target *target, const rcal_reading *reading,
                        double mass) {
    rcal_bank *search = &mixture->search;
    rcal_bank_prune(search, pruning_ratio * mass / (double)search->capacity);
    rcal_bank_keep(search, search->capacity / 4, mixture->scratch);
    rcal_seed_ring(search, mixture->setup, reading->observation, target->x, target->y, mass);
}

/* A wrong place that suits some of the beacons, such as a mirror image, beats "anywhere" for ever. It does
 * not beat the right place, so a beacon that keeps missing is given a light ring to prove itself with. A
 * broken beacon never does, and costs less and less. */
static bool is_time_to_challenge(size_t misses) {
    return misses >= MISSES_OF_A_CHALLENGE &&
           ((misses & (misses - 1)) == 0 || misses % LONGEST_BETWEEN_CHALLENGES == 0);
}

/* The share that stays "anywhere" is the chance that this range is itself wild. */
static void consider_seeding(rcal_mixture *mixture, const rcal_target *target, const rcal_reading *reading) {
    const rcal_filter_options *options = &mixture->setup->options;
    double *anywhere = &mixture->tally.anywhere;
    if (*anywhere > seeding_mass) {
        const double stays = options->resetting ? least_wild_share * *anywhere : 0;
        seed_search(mixture, target, reading, *anywhere - stays);
        *anywhere = stays;
    } else if (options->resetting && options->slip > 0 &&
               is_time_to_challenge(mixture->records[reading->observation->site].misses)) {
        seed_search(mixture, target, reading, challenger_mass);
    }
}

/* What a range made of a belief. */
typedef struct {
    bool missed;
    double wild; /* the chance that it was wild */
} verdict;

static verdict judge(const rcal_setup *setup, double mass_before, double mass_after, double wild_mass) {
    return (verdict){mass_after * setup->reach < mass_before, wild_mass / mass_after};
}

static void note_verdict(rcal_site_record *record, verdict found) {
    record->misses = found.missed ? record->misses + 1 : 0;
    record->in_burst = found.wild > 0.5;
}

/* A beacon's error states age only when it is heard, which is exact: nothing else depends on them. */
static void age_errors(rcal_mixture *mixture, const rcal_target *target, double elapsed) {
    if (target->offset)
        rcal_bank_relax(&mixture->tracks, target->offset, exp(-elapsed / offset_memory),
                        square(target->site->offset_sd));
    if (target->colour)
        rcal_bank_relax(&mixture->tracks, target->colour,
                        exp(-elapsed / mixture->setup->calibration.correlation.time), 1);
}

static void update_robot(rcal_mixture *mixture, const rcal_target *plain, const rcal_reading *reading) {
    const rcal_observation *observation = reading->observation;
    const rcal_target full = rcal_mixture_track_target(mixture, observation->site);
    rcal_mixture_tally *tally = &mixture->tally;
    age_errors(mixture, &full, observation->elapsed);
    const double placed_before = rcal_mixture_placed(mixture);
    const double wild = rcal_bank_update(&mixture->search, plain, reading) +
                        rcal_bank_update(&mixture->tracks, &full, reading);
    const bool possible = rcal_ring_is_possible(mixture->setup, observation, plain->x, plain->y);
    tally->anywhere *= (possible ? 1 : reading->wild_share) / mixture->setup->reach;
    const double placed = rcal_mixture_placed(mixture), total = placed + tally->anywhere;
    rcal_bank_scale(&mixture->search, 1 / total);
    rcal_bank_scale(&mixture->tracks, 1 / total);
    tally->anywhere /= total;
    /* While the robot could be anywhere there is no belief for a range to contradict. */
    const verdict found =
        placed_before > 0.5 ? judge(mixture->setup, placed_before, placed, wild) : (verdict){0};
    note_verdict(&mixture->records[observation->site], found);
    tally->wild_rate += (found.wild - tally->wild_rate) / wild_rate_memory;
    tally->misses = found.missed ? tally->misses + 1 : 0;
    if (possible)
        consider_seeding(mixture, plain, reading);
    thin_out(mixture);
    promote_search(mixture);
}

static verdict update_survey(rcal_bank *survey, const rcal_target *target, const rcal_reading *reading) {
    if (survey->count == 0)
        return (verdict){0};
    const double wild = rcal_bank_update(survey, target, reading), total = rcal_bank_mass(survey);
    rcal_bank_scale(survey, 1 / total);
    rcal_bank_prune(survey, pruning_ratio * heaviest(survey));
    return judge(reading->setup, 1, total, wild);
}

static void begin_survey(rcal_mixture *mixture, rcal_bank *survey, const rcal_observation *observation) {
    const rcal_view here = {0};
    rcal_moments robot;
    rcal_mixture_moments(mixture, &here, &robot);
    /* A ring needs a centre, and a heading to carry it along. */
    const bool headed = !survey->turns || robot.covariance[RCAL_HEADING][RCAL_HEADING] < 1 ||
                        mixture->search.count + mixture->tracks.count == 1;
    if (robot.lost || robot.share < RCAL_SETTLED_SHARE || !headed ||
        !rcal_ring_is_possible(mixture->setup, observation, NAN, NAN))
        return;
    rcal_survey_begin(survey, mixture->setup, observation, &robot);
    mixture->records[observation->site].misses = 0;
}

static void update_unmapped(rcal_mixture *mixture, const rcal_reading *reading) {
    const rcal_observation *observation = reading->observation;
    const rcal_site *site = &mixture->setup->sites[observation->site];
    rcal_site_record *record = &mixture->records[observation->site];
    rcal_bank *survey = &mixture->surveys[site->unsurveyed];
    const rcal_target target = {
        .site = site, .place = RCAL_SURVEY_PLACE, .variance = observation->doubt_variance};
    note_verdict(record, update_survey(survey, &target, reading));
    if (survey->count == 0 || record->misses >= MISSES_OF_A_SURVEY) {
        begin_survey(mixture, survey, observation);
        return;
    }
    rcal_bank_merge(survey);
    rcal_sighting sighting;
    if (record->misses > 0 || rcal_bank_mass(&mixture->tracks) < RCAL_SETTLED_SHARE ||
        !rcal_survey_sight(survey, mixture->setup, &sighting))
        return;
    if (!record->place) {
        record->place = mixture->tracks.size;
        mixture->tracks.size += 2;
    }
    rcal_survey_graft(&mixture->tracks, record->place, &sighting);
    record->mapped = true;
    survey->count = 0;
}

void rcal_mixture_update(void *engine, const rcal_observation *observation) {
    rcal_mixture *mixture = engine;
    const rcal_setup *setup = mixture->setup;
    rcal_site_record *record = &mixture->records[observation->site];
    const double usual_share = fmin(fmax(least_wild_share, mixture->tally.wild_rate), wild_share_in_a_burst);
    const rcal_reading reading = {setup, &mixture->noise, observation,
                                  record->in_burst ? wild_share_in_a_burst : usual_share, mixture->scratch};
    const bool surveyed = setup->sites[observation->site].unsurveyed < 0;
    /* When only this beacon disagrees it is the beacon that is misplaced, not the robot. */
    if (record->mapped && record->misses >= MISSES_OF_A_MAPPED_BEACON &&
        mixture->tally.misses < record->misses)
        record->mapped = false;
    if (!surveyed && !record->mapped) {
        update_unmapped(mixture, &reading);
        return;
    }
    rcal_target plain = rcal_mixture_plain_target(mixture, observation->site);
    plain.variance += observation->doubt_variance;
    update_robot(mixture, &plain, &reading);
    /* A mapped beacon moves with the tracks' frame, which a survey does not follow. */
    for (size_t u = 0; surveyed && u < setup->unsurveyed_count; u++)
        update_survey(&mixture->surveys[u], &plain, &reading);
}
