/* The radios may have changed since their calibration: a tag is swapped, a beacon replaced, the air warmer. A
 * copy of the leading tracks then learns the offsets and the scale afresh. Free offsets fit anything for a
 * while, a wall or multipath too, so the copy waits at a token weight while the robot travels, and takes over
 * only on the evidence of the whole way. The tracks that it beat then wait in their turn, in case a wall
 * comes to an end. */
#include "filter/mixture/mixture.h"

#include <float.h>

/* The weight of the tracks that wait, against the others', and the least share that a track needs to be
 * copied. */
static const double token = 1e-4, least_parent = 0.05;
/* A median moves by this factor at each measurement. One of so many sigma is no noise. */
static const double median_step = 1.4, telling_miss = 3;
/* Nats. A copy must gain a little on each measurement, as any added freedom does, and so many more in all. It
 * is given up when it falls far behind, or when the misses outgrow the change that it allowed for. */
static const double inexactness = 0.06, winning = 10, hopeless = -30, outgrown = 3;
/* The beaten tracks win back by more, since they may do so at any moment of a longer wait. */
static const double winning_back = 15, longer = 4;
/* The share of the change that a winner doubts again, having learnt it from a position that was off. */
static const double doubted = 0.1;
enum { LEAST_HEARD = 200, FREE_TRIES = 4 };

static const rcal_error_states *offset_states(const rcal_error_layout *layout) {
    for (const rcal_error_states *errors = layout->errors; errors < layout->errors + layout->count; errors++)
        if (errors->id == RCAL_BETA && errors->first)
            return errors;
    return NULL;
}

static double usual_distance(const rcal_setup *setup) {
    return setup->calibration.pivot_distance > 0 ? setup->calibration.pivot_distance : setup->reach / 2;
}

static double largest_miss(const rcal_mixture *mixture) {
    double largest = mixture->setup->noise_sd;
    for (size_t j = 0; j < mixture->setup->beacon_count; j++)
        largest = mixture->records[j].miss > largest ? mixture->records[j].miss : largest;
    return largest;
}

/* Allows for a change of about `sd` in each offset, in what they share, in the scale, and so in the position.
 */
static void allow_change(const rcal_mixture *mixture, rcal_hypothesis h, double sd) {
    const rcal_setup *setup = mixture->setup;
    const rcal_error_states *offsets = offset_states(&mixture->layout);
    const size_t width = mixture->tracks.width;
    for (size_t i = 0; i < offsets->count; i++)
        for (size_t j = 0; j < offsets->count; j++) {
            const double units = setup->paths[i].sd[RCAL_BETA] * setup->paths[j].sd[RCAL_BETA];
            h.covariance[(offsets->first + i) * width + offsets->first + j] +=
                units > 0 ? sd * sd / units : 0;
        }
    rcal_mixture_widen(mixture, h, RCAL_BETA, sd);
    rcal_mixture_widen(mixture, h, RCAL_TAG_OFFSET, sd);
    rcal_mixture_widen(mixture, h, RCAL_KAPPA, sd / usual_distance(setup));
    for (size_t i = 0; i < setup->motion.axes; i++)
        h.covariance[i * (width + 1)] += sd * sd;
}

/* A copy forgets the noise and the walls that its parent blamed. */
static void challenge(rcal_mixture *mixture) {
    rcal_bank *tracks = &mixture->tracks;
    rcal_rival *rival = &mixture->tally.rival;
    const double leader = rcal_bank_best(tracks).extras->variant, share = *rcal_bank_best(tracks).weight;
    *rival = (rcal_rival){.variant = (double)++mixture->tally.watch.variants,
                          .change = largest_miss(mixture),
                          .failures = rival->failures,
                          .upsets = rival->upsets};
    for (size_t k = tracks->count; k-- > 0 && tracks->count < tracks->capacity;) {
        const rcal_hypothesis parent = rcal_bank_at(tracks, k);
        if (parent.extras->variant != leader || *parent.weight < least_parent * share)
            continue;
        const rcal_hypothesis copy = rcal_bank_at(tracks, tracks->count++);
        memcpy(copy.mean, parent.mean, tracks->stride * sizeof *copy.mean);
        *copy.weight *= token;
        *copy.extras =
            (rcal_track_extras){.variant = rival->variant, .agility = parent.extras->agility, .refitted = 1};
        memset(copy.extras->blocked, 0, tracks->links * sizeof *copy.extras->blocked);
        allow_change(mixture, copy, rival->change);
    }
}

/* The tracks' two sides, each with its weight and its best. */
typedef struct {
    double mass;
    rcal_hypothesis best;
} side;

static void take_sides(const rcal_mixture *mixture, side *leading, side *waiting) {
    *leading = *waiting = (side){0};
    for (size_t k = 0; k < mixture->tracks.count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&mixture->tracks, k);
        side *own = h.extras->variant == mixture->tally.rival.variant ? waiting : leading;
        own->mass += *h.weight;
        own->best = own->best.weight && *own->best.weight >= *h.weight ? own->best : h;
    }
}

/* Keeps the tracks' whole weight, and gives the waiting side these odds. */
static void set_odds(rcal_mixture *mixture, double odds) {
    side leading, waiting;
    take_sides(mixture, &leading, &waiting);
    const double mass = (leading.mass + waiting.mass) / (1 + odds);
    for (size_t k = 0; k < mixture->tracks.count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&mixture->tracks, k);
        *h.weight *= h.extras->variant == mixture->tally.rival.variant ? odds * mass / waiting.mass
                                                                       : mass / leading.mass;
    }
    rcal_bank_prune(&mixture->tracks, DBL_MIN);
}

/* An offset fits a steady delay more sharply than a wall does. That is no evidence while there are more clear
 * paths than the position needs, and they need no added noise. */
static bool is_behind_wall(const rcal_mixture *mixture, rcal_hypothesis h,
                           const rcal_observation *observation) {
    bool blocked = false;
    for (size_t k = 0; k < observation->count; k++)
        blocked |= h.extras->blocked[observation->paths[k].link] > 0.5;
    const size_t beacons = mixture->setup->beacon_count;
    size_t clear = 0;
    for (size_t j = 0; blocked && j < beacons; j++)
        clear += mixture->records[j].miss > 0 && mixture->records[j].misses == 0 &&
                 h.extras->blocked[observation->tag * beacons + j] < 0.5;
    return h.extras->noise == 0 && clear > mixture->setup->motion.axes;
}

/* The sides change places. Only the best of the beaten variants waits, and only if it goes by the
 * calibration. */
static void take_over(rcal_mixture *mixture, rcal_hypothesis beaten) {
    rcal_mixture_tally *tally = &mixture->tally;
    const double winner = tally->rival.variant, loser = beaten.extras->variant;
    const double mass = rcal_bank_mass(&mixture->tracks), change = tally->rival.change;
    const bool waits = beaten.extras->refitted == 0;
    tally->watch = (rcal_watch){.variant = winner, .variants = tally->watch.variants + 1};
    tally->rival =
        (rcal_rival){.variant = (double)tally->watch.variants, .upsets = tally->rival.upsets + (change == 0)};
    for (size_t k = 0; k < mixture->tracks.count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&mixture->tracks, k);
        if (h.extras->variant == winner)
            allow_change(mixture, h, doubted * change);
        else if (h.extras->variant == loser)
            h.extras->variant = tally->rival.variant;
        else
            *h.weight = 0;
    }
    rcal_bank_scale(&mixture->tracks, mass / rcal_bank_mass(&mixture->tracks));
    set_odds(mixture, waits ? token : 0);
}

static void judge(rcal_mixture *mixture, const rcal_observation *observation) {
    rcal_rival *rival = &mixture->tally.rival;
    side leading, waiting;
    take_sides(mixture, &leading, &waiting);
    if (!leading.best.weight || !(leading.mass > 0 && waiting.mass > 0)) {
        rival->variant = 0;
        return;
    }
    /* Over a path's length of travel, the bearings of the beacons change and walls come and go. */
    const double way = usual_distance(mixture->setup), gain = rcal_log(waiting.mass / (token * leading.mass));
    const bool heard_out = ++rival->heard > LEAST_HEARD;
    rival->travel += observation->travel;
    bool wins, ends;
    if (rival->change == 0) {
        rival->evidence = fmax(rival->evidence + gain, 0);
        wins = rival->evidence > winning_back;
        ends = heard_out && rival->travel > longer * way;
    } else {
        rival->evidence +=
            (gain > 0 && is_behind_wall(mixture, leading.best, observation) ? 0 : gain) - inexactness;
        const bool over = heard_out && rival->travel > ldexp(way, (int)rival->upsets);
        wins = over && rival->evidence > winning;
        const bool too_small = largest_miss(mixture) > outgrown * rival->change;
        ends = over || too_small || rival->evidence < hopeless;
        rival->failures += ends && !too_small;
    }
    if (wins)
        take_over(mixture, leading.best);
    else
        set_odds(mixture, ends ? 0 : token);
}

/* A misfit that a copy could not mend is tried less and less often, unless it grows. */
static bool is_time_to_challenge(rcal_mixture *mixture) {
    rcal_rival *rival = &mixture->tally.rival;
    const size_t rest = (size_t)LEAST_HEARD * (rival->failures < FREE_TRIES ? 0 : rival->failures);
    return (++rival->heard > rest || largest_miss(mixture) > outgrown * rival->change) &&
           *rcal_bank_best(&mixture->tracks).weight >= least_parent;
}

/* Offsets that have come back to within a sigma of the calibration's are its own again. */
static void note_return(const rcal_mixture *mixture, rcal_hypothesis h) {
    const rcal_setup *setup = mixture->setup;
    const rcal_error_layout *layout = &mixture->layout;
    for (const rcal_error_states *errors = layout->errors; errors < layout->errors + layout->count;
         errors++) {
        const double metres = errors->id == RCAL_KAPPA ? usual_distance(setup) / 2 : errors->id == RCAL_BETA;
        for (size_t i = 0; errors->first && metres > 0 && i < errors->count; i++)
            if (fabs(h.mean[errors->first + i]) * setup->paths[i].sd[errors->id] * metres > setup->noise_sd)
                return;
    }
    h.extras->refitted = 0;
}

void rcal_mixture_watch_radios(rcal_mixture *mixture, const rcal_observation *observation, double miss) {
    if (!offset_states(&mixture->layout) || mixture->tracks.count == 0)
        return;
    const rcal_calibration *calibration = &mixture->setup->calibration;
    const double sigma =
        mixture->noise[observation->kind].sd * rcal_noise_stretch(&calibration->noise, observation->distance);
    bool suspect = rcal_watch_is_alarmed(&mixture->tally.watch);
    for (size_t k = 0; k < observation->count; k++) {
        double *median = &mixture->records[observation->paths[k].beacon].miss;
        *median = miss > *median ? *median * median_step : *median / median_step;
        *median = *median > sigma / 2 ? *median : sigma / 2;
        suspect |= *median > telling_miss * sigma;
    }
    const rcal_hypothesis best = rcal_bank_best(&mixture->tracks);
    if (best.extras->refitted > 0 && best.extras->variant != mixture->tally.rival.variant)
        note_return(mixture, best);
    if (mixture->tally.rival.variant > 0)
        judge(mixture, observation);
    else if (suspect && is_time_to_challenge(mixture))
        challenge(mixture);
}
