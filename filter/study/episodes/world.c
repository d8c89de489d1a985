#include "filter/study/episodes/worker.h"

#include "model/truth/heading.h"

#include <stdlib.h>
#include <string.h>

/* The noise that a calibration on the contaminated radios would find. A second tail merges with the first,
 * keeping the mean delay. Student's family has no delay, so its outliers take the share. */
static void expect_delays(rcal_noise *noise, const rcal_contamination *contamination) {
    if (noise->family == RCAL_FAMILY_NORMAL) {
        noise->family = RCAL_FAMILY_NLOS;
        noise->value[RCAL_PI_NLOS] = noise->value[RCAL_TAU] = 0;
    }
    const bool delayed = noise->family == RCAL_FAMILY_NLOS;
    double *share = &noise->value[delayed ? RCAL_PI_NLOS : RCAL_PI_OUTLIER];
    double *size = &noise->value[delayed ? RCAL_TAU : RCAL_OUTLIER_SCALE];
    const double either = 1 - (1 - *share) * (1 - contamination->share);
    *size = ((*share > 0 ? *share * *size : 0) + contamination->share * contamination->delay) / either;
    *share = either;
}

rcal_status rcal_world_create(rcal_world *world, const rcal_study *study, rcal_error *error) {
    const rcal_run *run = study->run;
    const rcal_contamination *contamination = &study->options.contamination;
    *world = (rcal_world){.study = study, .run = *run, .calibration = *study->calibration};
    world->run.ranges = malloc(run->range_count * sizeof *run->ranges);
    world->run.truth = malloc(run->truth_count * sizeof *run->truth);
    if (!world->run.ranges || !world->run.truth)
        return RCAL_OUT_OF_MEMORY(error);
    memcpy(world->run.ranges, run->ranges, run->range_count * sizeof *run->ranges);
    memcpy(world->run.truth, run->truth, run->truth_count * sizeof *run->truth);
    world->truth = rcal_truth_over(world->run.truth, run->truth_count);
    if (contamination->share > 0 && !contamination->unaware)
        expect_delays(&world->calibration.noise, contamination);
    rcal_heading_source source;
    return study->options.hide ? rcal_heading_along_truth(run, world->run.truth, &source, error) : RCAL_OK;
}

void rcal_world_free(rcal_world *world) {
    free(world->run.ranges);
    free(world->run.truth);
    *world = (rcal_world){0};
}

void rcal_world_choose_seed(rcal_world *world, size_t seed) {
    const rcal_episode_options *options = &world->study->options;
    const rcal_run *clean = world->study->run;
    /* Episodes count their streams up from 0, and these down. */
    rcal_random random = rcal_random_seed(options->filter.seed, ~(uint64_t)seed);
    for (size_t i = 0; options->contamination.share > 0 && i < clean->range_count; i++) {
        const bool delayed = rcal_random_uniform(&random) < options->contamination.share;
        const double delay = options->contamination.delay * rcal_random_exponential(&random);
        world->run.ranges[i].range = clean->ranges[i].range + (delayed ? delay : 0);
    }
}
