/* What the mixture's belief says. The weight that is still "anywhere" has no place, and is left out. */
#include "filter/blobs_private.h"
#include "filter/mixture/mixture_private.h"
#include "filter/mixture/motion_private.h"
#include "filter/mixture/survey_private.h"
#include "model/truth/truth.h"

#include <math.h>

/* Misses in a row after which the belief is taken to be wrong. */
enum { MISSES_WHEN_LOST = 4 };

static size_t hypothesis_count(const rcal_mixture *mixture) {
    return mixture->tracks.count + mixture->search.count;
}

/* Counts through the tracks and then the search. Returns the weight. */
RCAL_INLINE double view_hypothesis(const rcal_mixture *mixture, size_t index, const rcal_view *view,
                                   rcal_moments *seen) {
    const bool is_track = index < mixture->tracks.count;
    const rcal_bank *bank = is_track ? &mixture->tracks : &mixture->search;
    const rcal_hypothesis h = rcal_bank_at(bank, is_track ? index : index - mixture->tracks.count);
    rcal_hypothesis_moments(bank, h, view, seen);
    return *h.weight;
}

static rcal_blob blob_of(const rcal_moments *seen, double weight) {
    return (rcal_blob){.weight = weight,
                       .x = seen->state[RCAL_X],
                       .y = seen->state[RCAL_Y],
                       .xx = seen->covariance[0][0],
                       .xy = seen->covariance[0][1],
                       .yy = seen->covariance[1][1]};
}

size_t rcal_mixture_belief(void *engine, const rcal_view *view, rcal_blob *blobs) {
    const rcal_mixture *mixture = engine;
    const double mass = rcal_mixture_placed(mixture);
    for (size_t k = 0; k < hypothesis_count(mixture); k++) {
        rcal_moments seen;
        const double weight = view_hypothesis(mixture, k, view, &seen);
        blobs[k] = blob_of(&seen, weight / mass);
        blobs[k].heading = mixture->tracks.turns ? rcal_wrap_angle(seen.state[RCAL_HEADING])
                                                 : atan2(seen.state[RCAL_VY], seen.state[RCAL_VX]);
    }
    return hypothesis_count(mixture);
}

/* Sums over hypotheses of their gaps from a reference state. */
typedef struct {
    double gap[RCAL_STATES], square[RCAL_STATES][RCAL_STATES];
    double near_weight, near_gap[RCAL_STATES]; /* over those in the main mode */
} gap_sums;

static gap_sums sum_gaps(const rcal_mixture *mixture, const rcal_view *view, const rcal_blob *centre,
                         const double reference[RCAL_STATES]) {
    const double scale = 1 / rcal_mixture_placed(mixture);
    gap_sums sums = {0};
    for (size_t k = 0; k < hypothesis_count(mixture); k++) {
        rcal_moments seen;
        const double weight = scale * view_hypothesis(mixture, k, view, &seen);
        const rcal_blob blob = blob_of(&seen, weight);
        const bool near = centre->weight < RCAL_LEADING_SHARE ||
                          rcal_blob_joins(centre, &blob, mixture->setup->mode_radius);
        double gap[RCAL_STATES];
        for (size_t i = 0; i < RCAL_STATES; i++)
            gap[i] = seen.state[i] - reference[i];
        if (mixture->tracks.turns)
            gap[RCAL_HEADING] = rcal_wrap_angle(gap[RCAL_HEADING]);
        sums.near_weight += near * weight;
        for (size_t i = 0; i < RCAL_STATES; i++) {
            sums.gap[i] += weight * gap[i];
            sums.near_gap[i] += near * weight * gap[i];
            for (size_t j = 0; j < RCAL_STATES; j++)
                sums.square[i][j] += weight * (seen.covariance[i][j] + gap[i] * gap[j]);
        }
    }
    return sums;
}

/* The main mode gives the pose, and the mean of its rates gives the rest of the state. */
static void summarise(rcal_mixture *mixture, const rcal_view *view, rcal_moments *moments) {
    const size_t count = rcal_mixture_belief(mixture, view, mixture->blobs);
    const rcal_blob centre = rcal_blobs_summary(mixture->blobs, count, mixture->setup->mode_radius);
    const double reference[RCAL_STATES] = {centre.x, centre.y, mixture->tracks.turns ? centre.heading : 0, 0};
    const gap_sums sums = sum_gaps(mixture, view, &centre, reference);
    double shift[RCAL_STATES] = {0};
    for (size_t i = mixture->tracks.turns ? RCAL_BIAS : RCAL_VX; i < RCAL_STATES && sums.near_weight > 0; i++)
        shift[i] = sums.near_gap[i] / sums.near_weight;
    moments->share = centre.weight;
    for (size_t i = 0; i < RCAL_STATES; i++) {
        moments->state[i] = reference[i] + shift[i];
        for (size_t j = 0; j < RCAL_STATES; j++)
            moments->covariance[i][j] =
                sums.square[i][j] - (shift[i] * sums.gap[j] + sums.gap[i] * shift[j]) + shift[i] * shift[j];
    }
}

void rcal_mixture_moments(void *engine, const rcal_view *view, rcal_moments *moments) {
    rcal_mixture *mixture = engine;
    moments->share = 1;
    if (hypothesis_count(mixture) == 1)
        view_hypothesis(mixture, 0, view, moments);
    else
        summarise(mixture, view, moments);
    moments->share *= 1 - mixture->tally.anywhere;
    moments->misses = mixture->tally.misses;
    moments->lost = moments->share < RCAL_LEADING_SHARE || mixture->tally.misses >= MISSES_WHEN_LOST;
}

size_t rcal_mixture_site_belief(void *engine, size_t site, rcal_blob *blobs) {
    const rcal_mixture *mixture = engine;
    const rcal_site_record *record = &mixture->records[site];
    const rcal_bank *bank =
        record->mapped ? &mixture->tracks : &mixture->surveys[mixture->setup->sites[site].unsurveyed];
    const size_t place = record->mapped ? record->place : RCAL_SURVEY_PLACE;
    const double mass = rcal_bank_mass(bank);
    for (size_t k = 0; k < bank->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(bank, k);
        const double *x = h.covariance + place * bank->width + place, *y = x + bank->width;
        blobs[k] = (rcal_blob){*h.weight / mass, h.mean[place], h.mean[place + 1], 0, x[0], x[1], y[1]};
    }
    return bank->count;
}

size_t rcal_mixture_forecast(void *engine, size_t site, const rcal_view *tag, rcal_forecast *forecasts) {
    const rcal_mixture *mixture = engine;
    const rcal_setup *setup = mixture->setup;
    const rcal_site *beacon = &setup->sites[site];
    size_t count;
    if (beacon->unsurveyed >= 0 && !mixture->records[site].mapped) {
        const rcal_bank *survey = &mixture->surveys[beacon->unsurveyed];
        const rcal_target target = {.site = beacon, .place = RCAL_SURVEY_PLACE};
        count = rcal_bank_forecast(survey, &target, setup, &mixture->noise, tag, forecasts);
    } else {
        const rcal_target full = rcal_mixture_track_target(mixture, site),
                          plain = rcal_mixture_plain_target(mixture, site);
        count = rcal_bank_forecast(&mixture->tracks, &full, setup, &mixture->noise, tag, forecasts);
        count += rcal_bank_forecast(&mixture->search, &plain, setup, &mixture->noise, tag, forecasts + count);
    }
    double mass = 0;
    for (size_t k = 0; k < count; k++)
        mass += forecasts[k].weight;
    for (size_t k = 0; k < count; k++)
        forecasts[k].weight /= mass;
    return count;
}
