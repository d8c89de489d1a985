#include "filter/bootstrap/cloud.h"

static const char *unable(const rcal_setup *setup) {
    if (setup->options.differences)
        return "time differences";
    if (setup->motion.axes == 3)
        return "3 dimensions (set the dimensions to 2 to keep the height fixed)";
    return setup->motion.core > 4 ? "several tags without odometry" : NULL;
}

static void *create_cloud(const rcal_setup *setup, rcal_pool *pool, rcal_blob *blobs) {
    (void)blobs;
    rcal_cloud *kept = rcal_pool_take(pool, 1, sizeof *kept),
               cloud = {.setup = setup, .count = setup->options.particles};
    cloud.stride = (cloud.count + RCAL_CLOUD_BLOCK - 1) / RCAL_CLOUD_BLOCK * RCAL_CLOUD_BLOCK;
    cloud.column_count = RCAL_CLOUD_GUESSES + 2 * setup->unsurveyed_count;
    cloud.columns = rcal_pool_take(pool, cloud.column_count, cloud.stride * sizeof *cloud.columns);
    cloud.spare = rcal_pool_take(pool, cloud.stride, sizeof *cloud.spare);
    cloud.heard = rcal_pool_take(pool, setup->unsurveyed_count, sizeof *cloud.heard);
    cloud.parents = rcal_pool_take(pool, cloud.count + 1, sizeof *cloud.parents);
    if (kept)
        *kept = cloud;
    return kept;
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
                                           .unable = unable,
                                           .reset = rcal_cloud_reset,
                                           .copy = copy_cloud,
                                           .predict = rcal_cloud_predict,
                                           .update = rcal_cloud_update,
                                           .displace = rcal_cloud_displace,
                                           .speed = rcal_cloud_speed,
                                           .moments = rcal_cloud_moments,
                                           .belief = rcal_cloud_belief,
                                           .beacon_belief = rcal_cloud_beacon_belief,
                                           .forecast = rcal_cloud_forecast};
