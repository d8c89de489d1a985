#include "tests/filter/scene.h"

#include "tests/support/owned.h"

#include <stdlib.h>

static void release_run(void *run) {
    rcal_run_free(run);
}

static void release_filter(void *filter) {
    rcal_filter_free(filter);
}

static void release_track(void *track) {
    rcal_replay_track_free(track);
}

static void *zeroed(size_t count, size_t size) {
    return test_own(calloc(count, size), free);
}

rcal_simulation test_simulation(double duration, uint64_t seed) {
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.duration = duration;
    simulation.seed = simulation.site_seed = test_seed(seed);
    return simulation;
}

test_scene *test_scene_of(const rcal_simulation *simulation) {
    test_scene *scene = zeroed(1, sizeof *scene);
    rcal_error error;
    assert_ok(rcal_simulate(simulation, &scene->run, &error), error);
    test_own(&scene->run, release_run);
    scene->radios = zeroed(simulation->beacon_count, sizeof *scene->radios);
    scene->beacons = zeroed(simulation->beacon_count, sizeof *scene->beacons);
    memcpy(scene->beacons, scene->run.beacons, simulation->beacon_count * sizeof *scene->beacons);
    scene->calibration = rcal_simulated_calibration(simulation, scene->radios);
    scene->options = rcal_filter_defaults();
    rcal_simulated_tags(simulation, zeroed(simulation->tag_count + 1, sizeof(rcal_tag_calibration)),
                        &scene->calibration);
    rcal_filter_options_for(&scene->options, &scene->run);
    return scene;
}

void test_scene_start_at_truth(test_scene *scene) {
    const rcal_pose *first = scene->run.truth;
    scene->options.start = (rcal_start){first->x, first->y, first->heading, NAN, NAN};
}

rcal_filter *test_scene_filter(const test_scene *scene) {
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, &scene->calibration, scene->beacons, scene->run.beacon_count,
                                 &scene->options, &error),
              error);
    return test_own(filter, release_filter);
}

const rcal_replay_track *test_replay(rcal_filter *filter, const test_scene *scene,
                                     const rcal_replay_options *options) {
    const rcal_replay_options defaults = rcal_replay_defaults();
    rcal_replay_track *track = zeroed(1, sizeof *track);
    rcal_error error;
    assert_ok(rcal_replay(filter, &scene->run, options ? options : &defaults, track, &error), error);
    return test_own(track, release_track);
}

rcal_score test_score_after(const rcal_replay_track *track, const test_scene *scene, double seconds) {
    rcal_score_options options = rcal_score_defaults();
    options.from = scene->run.ranges[0].time + seconds;
    options.lock_radius = 1e9;
    rcal_score score;
    rcal_error error;
    assert_ok(rcal_replay_score(track, &scene->run, &options, &score, &error), error);
    return score;
}

test_pooled test_pool(rcal_simulation simulation, uint64_t seeds, void (*adjust)(test_scene *scene)) {
    const double share = 1 / (double)seeds, settled = 10;
    test_pooled sums = {0};
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        simulation.seed = simulation.site_seed = test_seed(seed);
        test_scene *scene = test_scene_of(&simulation);
        if (adjust)
            adjust(scene);
        const rcal_replay_track *track = test_replay(test_scene_filter(scene), scene, NULL);
        const rcal_score score = test_score_after(track, scene, settled);
        sums.rmse += share * score.all.rmse * score.all.rmse;
        sums.height_rmse += share * score.height.rmse * score.height.rmse;
        sums.coverage += share * score.coverage_90;
        sums.height_coverage += share * score.height_coverage_90;
        for (size_t i = track->count - score.points; i < track->count; i++)
            sums.flagged += share * (track->flags[i] != 0) / (double)score.points;
    }
    sums.rmse = sqrt(sums.rmse);
    sums.height_rmse = sqrt(sums.height_rmse);
    return sums;
}
