/* The mixture engine's memory and layout. */
#include "filter/mixture/mapping.h"
#include "filter/mixture/mixture.h"

enum {
    /* Tracks are large, so their number shrinks with a small budget or a large map. */
    MOST_TRACKS = 32,
    FEWEST_TRACKS = 4,
    HYPOTHESES_FOR_EACH_TRACK = 16,
    LARGE_MAP = 128, /* states */
    /* An update costs the square of the states. With more beacons than fit, their errors average out. */
    MOST_REPEATED_STATES = 64,
    /* So few that each can have a state for multipath that the calibration did not meet. */
    FEW_LINKS = 12
};

/* Of the noise's variance; a calibration cannot show less. */
static const double least_multipath = 0.01;
/* An error with this effect is held back until a departure makes it four times as unsure. */
static const double held_effect = 0.25;

typedef struct {
    size_t next;  /* the first free state */
    size_t spare; /* how many more may repeat for each beacon */
} state_budget;

/* Returns the first of so many states, or 0 when there is no room. */
static size_t take_repeated(state_budget *budget, size_t count) {
    if (count > budget->spare)
        return 0;
    budget->spare -= count;
    budget->next += count;
    return budget->next - count;
}

/* A lag acts through the speed, and kappa through the spread of the distances about the pivot. A lever arm
 * that was measured is held back however unsure it is: the odometry has a turning centre of its own, and the
 * arm's error is mostly one that the fit's other terms make up for. */
static double effect_of(const rcal_setup *setup, rcal_parameter_id id) {
    const rcal_range_mean *mean = &setup->calibration.mean;
    if (rcal_parameter_at(id)->term == RCAL_TERM_LEVER &&
        (mean->lever_x != 0 || mean->lever_y != 0 || setup->calibration.tag_count > 0))
        return held_effect;
    const rcal_correlation *correlation = &setup->calibration.correlation;
    const double own = rcal_parameter_at(id)->each == RCAL_EACH_BEACON ? 1 - correlation->common : 1;
    const double pivot = setup->calibration.pivot_distance;
    const double slope = id == RCAL_TIME_OFFSET ? setup->speed_sd
                         : id == RCAL_KAPPA     ? pivot / 2
                         : id == RCAL_CURVE     ? 0.1
                                                : 1;
    return pow(slope * setup->largest_sd[id] / rcal_noise_sigma_at(&setup->calibration.noise, pivot), 2) /
           fmax(own * correlation->share, least_multipath);
}

/* Each parameter of a path that has an sd gets states, in the table's order. The multipath comes after the
 * offsets, which matter more, and before the beacons' positions. Returns where the map begins. */
static size_t lay_out_errors(rcal_mixture *mixture) {
    const rcal_setup *setup = mixture->setup;
    rcal_error_layout *layout = &mixture->layout;
    const size_t links = setup->beacon_count * setup->tag_count;
    state_budget budget = {setup->motion.size, MOST_REPEATED_STATES};
    for (rcal_parameter_id id = RCAL_KAPPA; id < RCAL_PATH_END; id++) {
        if (setup->largest_sd[id] > 0) {
            rcal_error_states errors = {id, rcal_parameter_at(id)->each, budget.next, 1,
                                        effect_of(setup, id)};
            if (errors.each == RCAL_EACH_BEACON)
                errors.first = take_repeated(&budget, errors.count = setup->beacon_count);
            else
                budget.next += errors.count = errors.each == RCAL_EACH_TAG ? setup->tag_count : 1;
            layout->errors[layout->count++] = errors;
            layout->end = errors.first ? budget.next : layout->end;
        }
        if (id == RCAL_BETA && (setup->calibration.correlation.share > 0 || links <= FEW_LINKS))
            layout->multipath = take_repeated(&budget, links);
    }
    if (layout->multipath && setup->calibration.correlation.common > 0)
        layout->common = budget.next++;
    return budget.next;
}

static rcal_bank create_tracks(rcal_mixture *mixture, rcal_pool *pool) {
    const rcal_setup *setup = mixture->setup;
    const size_t map = lay_out_errors(mixture), rows = map + 2 * setup->unsurveyed_count;
    const size_t share = setup->options.particles / HYPOTHESES_FOR_EACH_TRACK;
    return rcal_bank_create((rcal_bank){.model = &setup->motion,
                                        .motion = setup->motion.size,
                                        .map = map,
                                        .rows = rows,
                                        .links = setup->beacon_count * setup->tag_count,
                                        .capacity = rows > LARGE_MAP      ? FEWEST_TRACKS
                                                    : share < MOST_TRACKS ? share
                                                                          : MOST_TRACKS},
                            pool);
}

static void *mixture_create(const rcal_setup *setup, rcal_pool *pool, rcal_blob *blobs) {
    const size_t most = setup->options.particles, core = setup->motion.core;
    rcal_mixture *kept = rcal_pool_take(pool, 1, sizeof *kept), mixture = {.setup = setup, .blobs = blobs};
    for (rcal_measurement_kind kind = 0; kind < RCAL_KIND_COUNT; kind++)
        mixture.noise[kind] = rcal_noise_sum_of(&setup->calibration, kind);
    mixture.tracks = create_tracks(&mixture, pool);
    rcal_bank bank = {.model = &setup->motion,
                      .motion = core,
                      .map = core,
                      .rows = core,
                      .capacity = most - mixture.tracks.capacity};
    mixture.search = rcal_bank_create(bank, pool);
    mixture.mappings = rcal_pool_take(pool, setup->unsurveyed_count, sizeof *mixture.mappings);
    bank.rows = core + 2;
    bank.capacity = most < RCAL_MAPPING_CELLS ? most : RCAL_MAPPING_CELLS;
    for (size_t u = 0; u < setup->unsurveyed_count; u++) {
        const rcal_bank mapping = rcal_bank_create(bank, pool);
        if (kept)
            mixture.mappings[u] = mapping;
    }
    mixture.records = rcal_pool_take(pool, setup->beacon_count, sizeof *mixture.records);
    mixture.scratch = rcal_pool_take(pool, most + 3 * mixture.tracks.width, sizeof *mixture.scratch);
    if (kept)
        *kept = mixture;
    return kept;
}

static void mixture_copy(void *to_engine, const void *from_engine) {
    rcal_mixture *to = to_engine;
    const rcal_mixture *from = from_engine;
    to->tally = from->tally;
    rcal_bank_copy(&to->search, &from->search);
    rcal_bank_copy(&to->tracks, &from->tracks);
    for (size_t u = 0; u < from->setup->unsurveyed_count; u++)
        rcal_bank_copy(&to->mappings[u], &from->mappings[u]);
    memcpy(to->records, from->records, from->setup->beacon_count * sizeof *to->records);
}

static void mixture_displace(void *engine, double dx, double dy, double dheading) {
    rcal_mixture *mixture = engine;
    rcal_bank_displace(&mixture->search, dx, dy, dheading);
    rcal_bank_displace(&mixture->tracks, dx, dy, dheading);
    for (size_t u = 0; u < mixture->setup->unsurveyed_count; u++)
        rcal_bank_displace(&mixture->mappings[u], dx, dy, dheading);
}

const rcal_engine rcal_mixture_engine = {.name = "mixture",
                                         .default_particles = 1024,
                                         .create = mixture_create,
                                         .reset = rcal_mixture_reset,
                                         .copy = mixture_copy,
                                         .predict = rcal_mixture_predict,
                                         .update = rcal_mixture_update,
                                         .displace = mixture_displace,
                                         .speed = rcal_mixture_speed,
                                         .moments = rcal_mixture_moments,
                                         .belief = rcal_mixture_belief,
                                         .beacon_belief = rcal_mixture_beacon_belief,
                                         .forecast = rcal_mixture_forecast};
