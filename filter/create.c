/* A filter's memory: one block, which is the caller's or comes from malloc. */
#include "filter/filter_private.h"
#include "filter/setup.h"

#include <stdlib.h>

static const rcal_engine *const engines[RCAL_ENGINE_COUNT] = {
    [RCAL_ENGINE_MIXTURE] = &rcal_mixture_engine, [RCAL_ENGINE_BOOTSTRAP] = &rcal_bootstrap_engine};

const char *rcal_engine_name(rcal_engine_kind engine) {
    return engines[engine]->name;
}

static void *take_copy(rcal_pool *pool, const void *items, size_t count, size_t size) {
    if (!items || count == 0)
        return NULL;
    void *copy = rcal_pool_take(pool, count, size);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

/* Points the setup at copies of all that it borrowed, and gives it its paths. */
static void take_inputs(rcal_setup *setup, const rcal_beacon *beacons, rcal_pool *pool) {
    rcal_calibration *calibration = &setup->calibration;
    rcal_filter_options *options = &setup->options;
    const size_t count = setup->beacon_count, links = count * setup->tag_count;
    calibration->beacons =
        take_copy(pool, calibration->beacons, calibration->beacon_count, sizeof *calibration->beacons);
    calibration->tags = take_copy(pool, calibration->tags, calibration->tag_count, sizeof *calibration->tags);
    options->beacon_sds = take_copy(pool, options->beacon_sds, count, sizeof *options->beacon_sds);
    options->tags = take_copy(pool, options->tags, options->tag_count, sizeof *options->tags);
    rcal_path *paths = rcal_pool_take(pool, links, sizeof *paths);
    int *map_index = rcal_pool_take(pool, count, sizeof *map_index), unsurveyed = 0;
    for (size_t link = 0; paths && link < links; link++)
        paths[link] = rcal_setup_path(setup, beacons, link);
    for (size_t j = 0; map_index && j < count; j++)
        map_index[j] = isnan(beacons[j].x) ? unsurveyed++ : -1;
    setup->paths = paths;
    setup->map_index = map_index;
}

/* Null when the pool only counts. */
static rcal_filter *lay_out(rcal_setup setup, const rcal_beacon *beacons, rcal_pool *pool) {
    const size_t count = setup.beacon_count, particles = setup.options.particles;
    const rcal_engine *type = engines[setup.options.engine];
    rcal_filter *filter = rcal_pool_take(pool, 1, sizeof *filter);
    take_inputs(&setup, beacons, pool);
    rcal_beacon *own_beacons = take_copy(pool, beacons, count, sizeof *beacons);
    rcal_hearing *hearings = rcal_pool_take(pool, count * setup.tag_count, sizeof *hearings);
    rcal_streak *streaks = rcal_pool_take(pool, count, sizeof *streaks);
    rcal_blob *blobs = rcal_pool_take(pool, particles, sizeof *blobs);
    rcal_forecast *forecasts = rcal_pool_take(pool, particles, sizeof *forecasts);
    if (!filter) {
        type->create(&setup, pool, NULL);
        return NULL;
    }
    filter->setup = setup;
    filter->allocation = NULL;
    filter->listener = (rcal_listener){0};
    filter->type = type;
    filter->beacons = own_beacons;
    filter->hearings = hearings;
    filter->streaks = streaks;
    filter->blobs = blobs;
    filter->forecasts = forecasts;
    filter->engine = type->create(&filter->setup, pool, blobs);
    return filter;
}

/* Derives the setup, and the bytes that it needs at any alignment. */
static rcal_status plan(rcal_setup *setup, size_t *size, const rcal_calibration *calibration,
                        const rcal_beacon *beacons, size_t count, const rcal_filter_options *options,
                        rcal_error *error) {
    RCAL_TRY(rcal_setup_derive(setup, calibration, beacons, count, options, error));
    const rcal_engine *type = engines[options->engine];
    const char *unable = type->unable ? type->unable(setup) : NULL;
    if (unable)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the %s engine cannot take %s; the %s engine can", type->name,
                         unable, rcal_mixture_engine.name);
    if (options->particles == 0)
        setup->options.particles = type->default_particles;
    rcal_pool pool = {0};
    lay_out(*setup, beacons, &pool);
    *size = pool.used + RCAL_POOL_ALIGNMENT - 1;
    return pool.used == SIZE_MAX ? RCAL_OUT_OF_MEMORY(error) : RCAL_OK;
}

static rcal_filter *build(void *memory, const rcal_setup *setup, const rcal_beacon *beacons,
                          const rcal_filter_options *options) {
    rcal_pool pool = {.base = (char *)memory + -(uintptr_t)memory % RCAL_POOL_ALIGNMENT};
    rcal_filter *filter = lay_out(*setup, beacons, &pool);
    filter->given = *options;
    filter->given.beacon_sds = filter->setup.options.beacon_sds;
    filter->given.tags = filter->setup.options.tags;
    rcal_filter_reset(filter, NULL, options->seed, options->stream);
    return filter;
}

size_t rcal_filter_size(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t beacon_count,
                        const rcal_filter_options *options) {
    rcal_setup setup;
    rcal_error error;
    size_t size = 0;
    return plan(&setup, &size, calibration, beacons, beacon_count, options, &error) == RCAL_OK ? size : 0;
}

rcal_status rcal_filter_create_in(rcal_filter **filter, void *memory, size_t size,
                                  const rcal_calibration *calibration, const rcal_beacon *beacons,
                                  size_t beacon_count, const rcal_filter_options *options,
                                  rcal_error *error) {
    *filter = NULL;
    rcal_setup setup;
    size_t needed = 0;
    RCAL_TRY(plan(&setup, &needed, calibration, beacons, beacon_count, options, error));
    if (!memory || size < needed)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT,
                         "the filter needs %lu bytes and has %lu; fewer particles need less",
                         (unsigned long)needed, (unsigned long)(memory ? size : 0));
    *filter = build(memory, &setup, beacons, options);
    return RCAL_OK;
}

rcal_status rcal_filter_create(rcal_filter **filter, const rcal_calibration *calibration,
                               const rcal_beacon *beacons, size_t beacon_count,
                               const rcal_filter_options *options, rcal_error *error) {
    *filter = NULL;
    rcal_setup setup;
    size_t size = 0;
    RCAL_TRY(plan(&setup, &size, calibration, beacons, beacon_count, options, error));
    void *memory = malloc(size);
    if (!memory)
        return RCAL_OUT_OF_MEMORY(error);
    *filter = build(memory, &setup, beacons, options);
    (*filter)->allocation = memory;
    return RCAL_OK;
}

rcal_status rcal_filter_clone(rcal_filter **clone, const rcal_filter *filter, rcal_error *error) {
    const rcal_setup *setup = &filter->setup;
    RCAL_TRY(rcal_filter_create(clone, &setup->calibration, filter->beacons, setup->beacon_count,
                                &filter->given, error));
    rcal_filter_copy(*clone, filter);
    return RCAL_OK;
}

void rcal_filter_free(rcal_filter *filter) {
    if (filter)
        free(filter->allocation);
}

const rcal_filter_options *rcal_filter_settings(const rcal_filter *filter) {
    return &filter->setup.options;
}

const rcal_calibration *rcal_filter_calibration(const rcal_filter *filter) {
    return &filter->setup.calibration;
}

size_t rcal_filter_beacon_count(const rcal_filter *filter) {
    return filter->setup.beacon_count;
}

const rcal_beacon *rcal_filter_beacon(const rcal_filter *filter, size_t beacon) {
    return &filter->beacons[beacon];
}
