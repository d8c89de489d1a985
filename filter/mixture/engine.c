/* The mixture engine's memory and layout. */
#include "filter/mixture/mixture_private.h"
#include "filter/mixture/motion_private.h"
#include "filter/mixture/survey_private.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_TRACKS = 32,
    MOST_TRACKS_OF_A_LARGE_MAP = 4,
    LARGE_MAP = 128, /* states */
    /* An update costs the square of the states. With more beacons than fit, their errors average out. */
    MOST_ERROR_STATES = 64
};

static void mixture_free(void *engine) {
    rcal_mixture *mixture = engine;
    for (size_t u = 0; mixture->surveys && u < mixture->setup->unsurveyed_count; u++)
        free(mixture->surveys[u].values);
    free(mixture->surveys);
    free(mixture->search.values);
    free(mixture->tracks.values);
    free(mixture->records);
    free(mixture->scratch);
    free(mixture->blobs);
    free(mixture);
}

/* Returns where the map begins. */
static size_t lay_out(rcal_mixture *mixture) {
    const size_t sites = mixture->setup->site_count;
    const bool coloured = mixture->noise.colour_sd > 0;
    size_t next = RCAL_TAG_STATE + 1;
    if (sites <= MOST_ERROR_STATES) {
        mixture->offsets = next;
        next += sites;
    }
    if (coloured && 2 * sites <= MOST_ERROR_STATES) {
        mixture->colours = next;
        next += sites;
    }
    return next;
}

static bool allocate(rcal_mixture *mixture) {
    const rcal_setup *setup = mixture->setup;
    const size_t most = setup->options.particles, map = lay_out(mixture),
                 width = map + 2 * setup->unsurveyed_count;
    const size_t tracks = width > LARGE_MAP ? MOST_TRACKS_OF_A_LARGE_MAP : MOST_TRACKS;
    const bool turns = setup->options.odometry;
    mixture->surveys = calloc(setup->unsurveyed_count + 1, sizeof *mixture->surveys);
    mixture->records = calloc(setup->site_count, sizeof *mixture->records);
    mixture->scratch = malloc((most + 2 * width) * sizeof *mixture->scratch);
    mixture->blobs = malloc(most * sizeof *mixture->blobs);
    bool made = mixture->surveys && mixture->records && mixture->scratch && mixture->blobs &&
                rcal_bank_create(&mixture->tracks, tracks, width, map, turns) &&
                rcal_bank_create(&mixture->search, most - tracks, RCAL_STATES, RCAL_STATES, turns);
    for (size_t u = 0; made && u < setup->unsurveyed_count; u++)
        made = rcal_bank_create(&mixture->surveys[u], most < RCAL_SURVEY_CELLS ? most : RCAL_SURVEY_CELLS,
                                RCAL_SURVEY_STATES, RCAL_SURVEY_PLACE, turns);
    return made;
}

static void *mixture_create(const rcal_setup *setup) {
    rcal_mixture *mixture = calloc(1, sizeof *mixture);
    if (!mixture)
        return NULL;
    mixture->setup = setup;
    mixture->noise = rcal_noise_sum_of(&setup->calibration);
    if (allocate(mixture))
        return mixture;
    mixture_free(mixture);
    return NULL;
}

static void mixture_copy(void *to_engine, const void *from_engine) {
    rcal_mixture *to = to_engine;
    const rcal_mixture *from = from_engine;
    to->tally = from->tally;
    rcal_bank_copy(&to->search, &from->search);
    rcal_bank_copy(&to->tracks, &from->tracks);
    for (size_t u = 0; u < from->setup->unsurveyed_count; u++)
        rcal_bank_copy(&to->surveys[u], &from->surveys[u]);
    memcpy(to->records, from->records, from->setup->site_count * sizeof *to->records);
}

static void mixture_displace(void *engine, double dx, double dy, double dheading) {
    rcal_mixture *mixture = engine;
    rcal_bank_displace(&mixture->search, dx, dy, dheading);
    rcal_bank_displace(&mixture->tracks, dx, dy, dheading);
    for (size_t u = 0; u < mixture->setup->unsurveyed_count; u++)
        rcal_bank_displace(&mixture->surveys[u], dx, dy, dheading);
}

rcal_target rcal_mixture_track_target(const rcal_mixture *mixture, size_t site) {
    const rcal_site *beacon = &mixture->setup->sites[site];
    return (rcal_target){.site = beacon,
                         .x = beacon->x,
                         .y = beacon->y,
                         .place = mixture->records[site].place,
                         .kappa = RCAL_KAPPA_STATE,
                         .offset = mixture->offsets ? mixture->offsets + site : 0,
                         .colour = mixture->colours ? mixture->colours + site : 0,
                         .variance = mixture->offsets ? 0 : beacon->offset_sd * beacon->offset_sd};
}

rcal_target rcal_mixture_plain_target(const rcal_mixture *mixture, size_t site) {
    const rcal_site *beacon = &mixture->setup->sites[site];
    rcal_target target = {.site = beacon, .x = beacon->x, .y = beacon->y};
    if (mixture->records[site].mapped) {
        const rcal_hypothesis best = rcal_bank_best(&mixture->tracks);
        const size_t place = mixture->records[site].place, diagonal = mixture->tracks.width + 1;
        target.x = best.mean[place];
        target.y = best.mean[place + 1];
        target.variance = (best.covariance[place * diagonal] + best.covariance[(place + 1) * diagonal]) / 2;
    }
    return target;
}

const rcal_engine rcal_mixture_engine = {.name = "mixture",
                                         .default_particles = 5000,
                                         .create = mixture_create,
                                         .free = mixture_free,
                                         .reset = rcal_mixture_reset,
                                         .copy = mixture_copy,
                                         .predict = rcal_mixture_predict,
                                         .update = rcal_mixture_update,
                                         .displace = mixture_displace,
                                         .moments = rcal_mixture_moments,
                                         .belief = rcal_mixture_belief,
                                         .site_belief = rcal_mixture_site_belief,
                                         .forecast = rcal_mixture_forecast};
