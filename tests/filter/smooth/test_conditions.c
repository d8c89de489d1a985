/* Smoothing against filtering and against the truth, in every kind of log that the filter takes. */
#include "model/kind.h"
#include "tests/filter/scene.h"
#include "tests/support/owned.h"

#include <stdlib.h>

/* `simulate` changes the simulation, and `spoil` the log and what the filter is told. Either may be null. */
typedef struct {
    const char *name;
    void (*simulate)(rcal_simulation *simulation);
    void (*spoil)(test_scene *scene, rcal_replay_options *options);
} condition;

static void coasting(rcal_simulation *s) {
    s->has_odometry = false;
}

static void lever_and_lag(rcal_simulation *s) {
    s->mean.time_offset = 0.2;
    s->mean.lever_x = 0.5;
}

static void sideways(rcal_simulation *s) {
    s->sideways_share = s->reverse_share = 0.3;
}

static void differences(rcal_simulation *s) {
    s->beacon_count = 6;
    s->difference_share = 1;
}

static void both_kinds(rcal_simulation *s) {
    differences(s);
    s->difference_share = 0.5;
}

static void resize(rcal_simulation *s, double factor) {
    double *lengths[] = {&s->size,        &s->speed,     &s->noise.value[RCAL_SIGMA],
                         &s->offset_mean, &s->offset_sd, &s->odometry.sig0};
    for (size_t k = 0; k < RCAL_COUNT(lengths); k++)
        *lengths[k] *= factor;
    s->odometry.sig1 *= sqrt(factor);
}

static void table_top(rcal_simulation *s) {
    resize(s, 0.01);
}

static void known_pace(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->calibration.motion.speed = 0.01;
}

static void open_sea(rcal_simulation *s) {
    resize(s, 50);
}

static void two_tags(rcal_simulation *s) {
    s->tag_count = 2;
    s->tag_spread = 0.5;
}

static void two_tags_coasting(rcal_simulation *s) {
    two_tags(s);
    coasting(s);
}

static void climbing(rcal_simulation *s) {
    s->size = 12;
    s->beacon_count = 8;
    s->range_rate = 20;
    s->climb = 3;
    s->beacon_height = 3;
    s->height_spread = 1;
    s->has_beacon_z = true;
}

static void flying(rcal_simulation *s) {
    climbing(s);
    coasting(s);
}

static void under_a_ceiling(rcal_simulation *s) {
    flying(s);
    s->beacon_height = 5;
    s->height_spread = 0;
}

static void heavy_tails(rcal_simulation *s) {
    s->noise = (rcal_noise){RCAL_FAMILY_STUDENT, {0.1, [RCAL_NU] = 3, 0.03, 20, 0.02}};
}

static void walls(rcal_simulation *s) {
    s->noise = (rcal_noise){RCAL_FAMILY_NLOS, {0.15, 0.35, 0.6}};
    s->blockage = (rcal_blockage){1, 8};
}

static void walls_and_differences(rcal_simulation *s) {
    walls(s);
    differences(s);
}

static void multipath(rcal_simulation *s) {
    s->multipath = (rcal_correlation){0.7, 0, 1};
    s->stop_share = 0.3;
}

static void multipath_coasting(rcal_simulation *s) {
    s->multipath = (rcal_correlation){0.7, 2, 0};
    coasting(s);
}

static void current(rcal_simulation *s) {
    s->current = 0.2;
}

static void slow_odometry(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    rcal_run *run = &scene->run;
    const size_t merged = (size_t)round(2 / (run->steps[1].time - run->steps[0].time));
    for (size_t i = 0; i < run->step_count; i++) {
        rcal_odometry_step step = run->steps[i], *sum = &run->steps[i / merged];
        step.distance += i % merged ? sum->distance : 0;
        step.dheading += i % merged ? sum->dheading : 0;
        *sum = step;
    }
    run->step_count /= merged;
}

static void many_beacons(rcal_simulation *s) {
    s->beacon_count = 120;
    s->offset_drift = 0.1;
}

static double seconds_into(const test_scene *scene, double time) {
    return time - scene->run.ranges[0].time;
}

static void wheel_spin(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    for (rcal_odometry_step *step = scene->run.steps; step < scene->run.steps + scene->run.step_count; step++)
        step->distance *= fmod(seconds_into(scene, step->time), 30) > 28 ? 2 : 1;
}

static void silence(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    size_t kept = 0;
    for (size_t i = 0; i < scene->run.step_count; i++)
        if (fmod(seconds_into(scene, scene->run.steps[i].time), 50) < 30)
            scene->run.steps[kept++] = scene->run.steps[i];
    scene->run.step_count = kept;
}

static void lost_steps(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    size_t kept = 0;
    for (size_t i = 0; i < scene->run.step_count; i++)
        if (rcal_random_uniform(&random) > 0.1)
            scene->run.steps[kept++] = scene->run.steps[i];
    scene->run.step_count = kept;
}

static void range_gap(test_scene *scene, rcal_replay_options *options) {
    size_t kept = 0;
    for (size_t i = 0; i < scene->run.range_count; i++)
        if (fabs(seconds_into(scene, scene->run.ranges[i].time) - 65) > 25)
            scene->run.ranges[kept++] = scene->run.ranges[i];
    scene->run.range_count = kept;
    options->window = 0.5;
}

static void bad_ranges(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    for (size_t i = 0; i < scene->run.range_count; i += 7)
        scene->run.ranges[i].range = i % 2 ? 0 : 1e5;
}

static size_t in_turn(void *context, rcal_filter *filter, const rcal_decision *decision) {
    (void)context, (void)filter;
    return (size_t)decision->end % decision->count;
}

static void pinging(test_scene *scene, rcal_replay_options *options) {
    (void)scene;
    options->window = 1;
    options->choose = in_turn;
}

static void particles(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    test_scene_start_at_truth(scene);
    scene->options.engine = RCAL_ENGINE_BOOTSTRAP;
    scene->options.particles = 500;
}

static void two_unsurveyed(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->beacons[0].x = scene->beacons[1].x = NAN;
    test_scene_start_at_truth(scene);
}

static void unsure_radios(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    rcal_random random = rcal_random_seed(test_seed(1), (uint64_t)(scene->run.ranges[0].range * 1e6));
    rcal_calibration *calibration = &scene->calibration;
    const double kappa = 0.02 * rcal_random_normal(&random);
    calibration->kappa_sd = 0.02;
    calibration->mean.kappa += kappa;
    for (size_t j = 0; j < scene->run.beacon_count; j++) {
        scene->radios[j].offset += 0.3 * rcal_random_normal(&random) - kappa * calibration->pivot_distance;
        scene->radios[j].offset_sd = 0.3;
    }
}

static void displaced(test_scene *scene, rcal_replay_options *options) {
    (void)scene;
    options->kidnap = (rcal_kidnap){60, 17, -11, 2};
}

/* Cuts 30 s out of rows that begin with their time, and closes the gap but for a margin. */
static size_t close_up(void *rows, size_t count, size_t size, double cut, double margin) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        double *time = (double *)((char *)rows + i * size);
        if (*time > cut - margin && *time < cut + 30 + margin)
            continue;
        *time -= *time > cut ? 30 : 0;
        memmove((char *)rows + kept++ * size, time, size);
    }
    return kept;
}

static void carried_off(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    rcal_run *run = &scene->run;
    const double cut = run->truth[run->truth_count / 2].time + 1e-6;
    run->step_count = close_up(run->steps, run->step_count, sizeof *run->steps, cut, 0);
    run->truth_count = close_up(run->truth, run->truth_count, sizeof *run->truth, cut, 0);
    run->range_count = close_up(run->ranges, run->range_count, sizeof *run->ranges, cut, 0.15);
}

static void stalled_wheels(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    for (rcal_odometry_step *step = scene->run.steps; step < scene->run.steps + scene->run.step_count; step++)
        if (fabs(seconds_into(scene, step->time) - 60) < 10)
            step->distance = step->dheading = 0;
}

static void no_steps(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->run.step_count = 0;
}

static void wrong_start(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    test_scene_start_at_truth(scene);
    scene->options.start.x += 10;
}

static void noisier(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->calibration.noise.value[RCAL_SIGMA] /= 2;
}

static void slippery(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->calibration.odometry.sig0 /= 4;
    scene->calibration.odometry.sig1 /= 4;
    scene->calibration.odometry.heading_noise /= 4;
}

static void unmet_current(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->calibration.odometry.current = 0;
}

static void unmet_lever_and_lag(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->calibration.mean.time_offset = scene->calibration.mean.lever_x = 0;
}

static void unmet_walls(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->calibration.noise = (rcal_noise){RCAL_FAMILY_NORMAL, {scene->calibration.noise.value[RCAL_SIGMA]}};
    scene->calibration.blockage = (rcal_blockage){0};
}

/* A wall across the middle, which delays a path by much the same for as long as it is in the way. */
static void build_wall(test_scene *scene, double least_delay) {
    const rcal_run *run = &scene->run;
    rcal_random random = rcal_random_seed(test_seed(7), 0);
    for (size_t i = 0, k = 0; i < run->range_count; i++) {
        while (k + 1 < run->truth_count && run->truth[k].time < run->ranges[i].time)
            k++;
        const rcal_paths paths = rcal_paths_of(&run->ranges[i]);
        for (size_t n = 0; n < paths.count; n++) {
            const rcal_beacon *beacon = &run->beacons[paths.beacon[n]];
            const double crossing = run->truth[k].x / (run->truth[k].x - beacon->x);
            const double y = run->truth[k].y + crossing * (beacon->y - run->truth[k].y);
            if (crossing > 0 && crossing < 1 && fabs(y) < 12)
                run->ranges[i].range +=
                    paths.sign[n] * least_delay * (1 + rcal_random_exponential(&random) / 2);
        }
    }
}

static void known_thin_wall(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    const double sigma = scene->calibration.noise.value[RCAL_SIGMA];
    build_wall(scene, 5 * sigma);
    scene->calibration.noise = (rcal_noise){RCAL_FAMILY_NLOS, {sigma, 0.35, 7.5 * sigma}};
    scene->calibration.blockage = (rcal_blockage){0, 10};
}

static void unmet_thick_wall(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    build_wall(scene, 12 * scene->calibration.noise.value[RCAL_SIGMA]);
}

static void keen_radios(rcal_simulation *s) {
    s->beacon_count = 6;
    s->range_rate = 20;
    s->noise.value[RCAL_SIGMA] = 0.04;
}

static void unmet_multipath(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->calibration.correlation = (rcal_correlation){0};
    scene->calibration.noise.value[RCAL_SIGMA] /= 2;
}

static void brisker(test_scene *scene, rcal_replay_options *options) {
    (void)options;
    scene->calibration.motion.acceleration_noise = 0.02;
}

static test_scene *scene_of(const condition *c, uint64_t seed, rcal_replay_options *options) {
    rcal_simulation simulation = test_simulation(120, seed);
    if (c->simulate)
        c->simulate(&simulation);
    test_scene *scene = test_scene_of(&simulation);
    if (simulation.tag_count > 0)
        rcal_simulated_tags(&simulation,
                            test_own(calloc(simulation.tag_count, sizeof(rcal_tag_calibration)), free),
                            &scene->calibration);
    rcal_filter_options_for(&scene->options, &scene->run);
    *options = rcal_replay_defaults();
    options->smooth = true;
    if (c->spoil)
        c->spoil(scene, options);
    return scene;
}

static const rcal_replay_track *replay(const test_scene *scene, const rcal_replay_options *options) {
    return test_replay(test_scene_filter(scene), scene, options);
}

/* In the plane, as a geometric mean over the rows. Unlike a coverage, it goes on growing when it is too wide.
 */
static double usual_sd(const rcal_replay_track *track) {
    double sum = 0;
    for (size_t i = 0; i < track->count; i++)
        sum += log(track->covariances[i][0] + track->covariances[i][2]);
    return exp(sum / (double)track->count / 2);
}

/* The smoothed track is scored from its first row, and the filter's once it has settled. One run's coverage
 * has an sd of up to 0.12. */
static void assert_better_and_honest(const condition *conditions, size_t count) {
    enum { RUNS = 6 };
    for (const condition *c = conditions; c < conditions + count; c++) {
        double log_ratio = 0, log_width = 0, coverage = 0, height_coverage = 0;
        for (uint64_t run = 0; run < RUNS; run++) {
            rcal_replay_options options;
            const test_scene *scene = scene_of(c, run, &options);
            const rcal_replay_track *track = replay(scene, &options);
            const rcal_score smoothed = test_score_after(track, scene, -1);
            log_width += log(usual_sd(track) / smoothed.all.rmse) / RUNS;
            options.smooth = false;
            const rcal_score filtered = test_score_after(replay(scene, &options), scene, 15);
            const bool spatial = smoothed.spatial.count > 0;
            log_ratio += log(spatial ? smoothed.spatial.rmse / filtered.spatial.rmse
                                     : smoothed.all.rmse / filtered.all.rmse) /
                         RUNS;
            coverage += smoothed.coverage_90 / RUNS;
            height_coverage += (spatial ? smoothed.height_coverage_90 : 0.9) / RUNS;
        }
        cr_expect(exp(log_ratio) < 0.9, "%s: the error is %g of the filter's", c->name, exp(log_ratio));
        cr_expect(fmin(coverage, height_coverage) > 0.6 && height_coverage < 0.999,
                  "%s: ellipses hold %g and heights %g", c->name, coverage, height_coverage);
        cr_expect(exp(log_width) < 2.5, "%s: the sd is %g times the error", c->name, exp(log_width));
    }
}

Test(smooth_conditions, robots_of_every_kind) {
    test_is_long();
    static const condition conditions[] = {{"plain", NULL, NULL},
                                           {"coasting", coasting, NULL},
                                           {"lever and lag", lever_and_lag, NULL},
                                           {"sideways", sideways, NULL},
                                           {"differences", differences, NULL},
                                           {"two tags", two_tags, NULL},
                                           {"two tags, coasting", two_tags_coasting, NULL},
                                           {"current", current, NULL},
                                           {"both kinds", both_kinds, NULL},
                                           {"table top", table_top, known_pace},
                                           {"open sea", open_sea, NULL}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, space) {
    test_is_long();
    static const condition conditions[] = {
        {"climbing", climbing, NULL}, {"flying", flying, NULL}, {"under a ceiling", under_a_ceiling, NULL}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, noise_of_every_kind) {
    test_is_long();
    static const condition conditions[] = {{"heavy tails", heavy_tails, NULL},
                                           {"walls", walls, NULL},
                                           {"walls and differences", walls_and_differences, NULL},
                                           {"multipath", multipath, NULL},
                                           {"multipath, coasting", multipath_coasting, NULL},
                                           {"bad ranges", NULL, bad_ranges}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, a_wall_with_a_least_delay) {
    test_is_long();
    static const condition conditions[] = {{"known", keen_radios, known_thin_wall},
                                           {"unmet", NULL, unmet_thick_wall},
                                           {"unmet, with differences", differences, unmet_thick_wall}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, broken_odometry) {
    test_is_long();
    static const condition conditions[] = {
        {"slow odometry", NULL, slow_odometry},   {"wheel spin", NULL, wheel_spin},
        {"stalled wheels", NULL, stalled_wheels}, {"silence", NULL, silence},
        {"lost steps", NULL, lost_steps},         {"no steps", NULL, no_steps}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, a_filter_that_goes_astray) {
    test_is_long();
    static const condition conditions[] = {{"displaced", NULL, displaced},
                                           {"carried off", NULL, carried_off},
                                           {"carried off, coasting", coasting, carried_off},
                                           {"wrong start", NULL, wrong_start}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, few_ranges_and_either_engine) {
    test_is_long();
    static const condition conditions[] = {{"range gap", NULL, range_gap},
                                           {"pinging", NULL, pinging},
                                           {"pinging, coasting", coasting, pinging},
                                           {"particles", NULL, particles}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, an_unsure_site) {
    test_is_long();
    static const condition conditions[] = {{"unsure radios", NULL, unsure_radios},
                                           {"unsure radios, coasting", coasting, unsure_radios},
                                           {"two unsurveyed", NULL, two_unsurveyed},
                                           {"many beacons", many_beacons, NULL}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, a_log_noisier_than_its_calibration) {
    test_is_long();
    static const condition conditions[] = {
        {"ranges", NULL, noisier}, {"odometry", NULL, slippery}, {"turns", coasting, brisker}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}

Test(smooth_conditions, a_run_that_departs_from_its_calibration) {
    test_is_long();
    static const condition conditions[] = {{"current", current, unmet_current},
                                           {"lever and lag", lever_and_lag, unmet_lever_and_lag},
                                           {"walls", walls, unmet_walls},
                                           {"multipath", multipath, unmet_multipath}};
    assert_better_and_honest(conditions, RCAL_COUNT(conditions));
}
