#include "filter/bootstrap/cloud_private.h"

#include <stdlib.h>

static void free_cloud(void *engine) {
    rcal_cloud *cloud = engine;
    if (!cloud)
        return;
    free(cloud->columns);
    free(cloud->heard);
    free(cloud->parents);
    free(cloud);
}

static void *create_cloud(const rcal_setup *setup) {
    rcal_cloud *cloud = calloc(1, sizeof *cloud);
    if (!cloud)
        return NULL;
    cloud->setup = setup;
    cloud->count = setup->options.particles;
    cloud->stride = (cloud->count + RCAL_CLOUD_BLOCK - 1) / RCAL_CLOUD_BLOCK * RCAL_CLOUD_BLOCK;
    cloud->column_count = RCAL_CLOUD_GUESSES + 2 * setup->unsurveyed_count;
    const size_t cache_line = 64, columns = cloud->column_count + 1;
    if (cloud->stride <= SIZE_MAX / sizeof(float) / columns)
        cloud->columns = aligned_alloc(cache_line, columns * cloud->stride * sizeof(float));
    cloud->heard = calloc(setup->unsurveyed_count + 1, sizeof *cloud->heard);
    cloud->parents = calloc(cloud->count + 1, sizeof *cloud->parents);
    if (!cloud->columns || !cloud->heard || !cloud->parents) {
        free_cloud(cloud);
        return NULL;
    }
    cloud->spare = rcal_cloud_column(cloud, cloud->column_count);
    return cloud;
}

static void copy_cloud(void *to, const void *from) {
    rcal_cloud *copy = to;
    const rcal_cloud *cloud = from;
    memcpy(copy->columns, cloud->columns, cloud->column_count * cloud->stride * sizeof(float));
    memcpy(copy->heard, cloud->heard, cloud->setup->unsurveyed_count * sizeof *cloud->heard);
    copy->random = cloud->random;
    copy->lanes = cloud->lanes;
    copy->total_weight = cloud->total_weight;
    copy->record = cloud->record;
}

const rcal_engine rcal_bootstrap_engine = {.name = "bootstrap",
                                           .default_particles = 10000,
                                           .create = create_cloud,
                                           .free = free_cloud,
                                           .reset = rcal_cloud_reset,
                                           .copy = copy_cloud,
                                           .predict = rcal_cloud_predict,
                                           .update = rcal_cloud_update,
                                           .displace = rcal_cloud_displace,
                                           .moments = rcal_cloud_moments,
                                           .belief = rcal_cloud_belief,
                                           .site_belief = rcal_cloud_site_belief,
                                           .forecast = rcal_cloud_forecast};
