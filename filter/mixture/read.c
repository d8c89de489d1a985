/* What the mixture's belief says. The weight that is still "anywhere" has no place, and is left out. */
#include "filter/blobs_private.h"
#include "filter/mixture/mixture_private.h"
#include "filter/mixture/motion_private.h"
#include "filter/mixture/survey_private.h"
#include "model/truth.h"

#include <math.h>

/* Wild ranges in a row after which the belief is taken to be wrong. */
enum { MISSES_WHEN_LOST = 3 };

static size_t hypothesis_count(const rcal_mixture *mixture) {
    return mixture->tracks.count + mixture->search.count;
}

static double placed_mass(const rcal_mixture *mixture) {
    return rcal_bank_mass(&mixture->tracks) + rcal_bank_mass(&mixture->search);
}

/* Counts through the tracks and then the search. Returns the weight. */
static double view_hypothesis(const rcal_mixture *mixture, size_t index, const rcal_view *view,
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
    const double mass = placed_mass(mixture);
    for (size_t k = 0; k < hypothesis_count(mixture); k++) {
        rcal_moments seen;
        const double weight = view_hypothesis(mixture, k, view, &seen);
        blobs[k] = blob_of(&seen, weight / mass);
        blobs[k].heading = mixture->tracks.turns ? rcal_wrap_angle(seen.state[RCAL_HEADING])
                                                 : atan2(seen.state[RCAL_VY], seen.state[RCAL_VX]);
    }
    return hypothesis_count(mixture);
}

/* Sets the third and fourth states to their means over the hypotheses at the centre. */
static void average_rates(const rcal_mixture *mixture, const rcal_view *view, const rcal_blob *centre,
                          double state[RCAL_STATES]) {
    double total = 0, third = 0, fourth = 0;
    for (size_t k = 0; k < hypothesis_count(mixture); k++) {
        rcal_moments seen;
        const double weight = view_hypothesis(mixture, k, view, &seen);
        const rcal_blob blob = blob_of(&seen, weight);
        if (centre->weight < RCAL_LEADING_SHARE ||
            rcal_blob_joins(centre, &blob, mixture->setup->mode_radius)) {
            total += weight;
            third += weight * seen.state[2];
            fourth += weight * seen.state[3];
        }
    }
    state[2] = mixture->tracks.turns ? centre->heading : total > 0 ? third / total : 0;
    state[3] = total > 0 ? fourth / total : 0;
}

static void summarise(rcal_mixture *mixture, const rcal_view *view, rcal_moments *moments) {
    const size_t count = rcal_mixture_belief(mixture, view, mixture->blobs);
    const rcal_blob centre = rcal_blobs_summary(mixture->blobs, count, mixture->setup->mode_radius);
    const double mass = placed_mass(mixture);
    *moments = (rcal_moments){.state = {centre.x, centre.y}, .share = centre.weight};
    average_rates(mixture, view, &centre, moments->state);
    for (size_t k = 0; k < count; k++) {
        rcal_moments seen;
        const double weight = view_hypothesis(mixture, k, view, &seen) / mass;
        double gap[RCAL_STATES];
        for (size_t i = 0; i < RCAL_STATES; i++)
            gap[i] = seen.state[i] - moments->state[i];
        if (mixture->tracks.turns)
            gap[RCAL_HEADING] = rcal_wrap_angle(gap[RCAL_HEADING]);
        for (size_t i = 0; i < RCAL_STATES; i++)
            for (size_t j = 0; j < RCAL_STATES; j++)
                moments->covariance[i][j] += weight * (seen.covariance[i][j] + gap[i] * gap[j]);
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
    size_t count = hypothesis_count(mixture);
    if (beacon->unsurveyed >= 0 && !mixture->records[site].mapped) {
        const rcal_bank *survey = &mixture->surveys[beacon->unsurveyed];
        const rcal_target target = {.site = beacon, .place = RCAL_SURVEY_PLACE};
        rcal_bank_forecast(survey, &target, setup, &mixture->noise, tag, forecasts);
        count = survey->count;
    } else {
        const rcal_target full = rcal_mixture_track_target(mixture, site),
                          plain = rcal_mixture_plain_target(mixture, site);
        rcal_bank_forecast(&mixture->tracks, &full, setup, &mixture->noise, tag, forecasts);
        rcal_bank_forecast(&mixture->search, &plain, setup, &mixture->noise, tag,
                           forecasts + mixture->tracks.count);
    }
    double mass = 0;
    for (size_t k = 0; k < count; k++)
        mass += forecasts[k].weight;
    for (size_t k = 0; k < count; k++)
        forecasts[k].weight /= mass;
    return count;
}
