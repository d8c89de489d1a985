/* The simulator, the fit, `check`, both engines and the policies predict the same range, term by term. */
#include "calib/check/check.h"
#include "calib/fit/stored.h"
#include "filter/replay/score.h"
#include "model/truth/truth.h"
#include "tests/calib/loaded_point.h"
#include "tests/support/simulated.h"

#include <math.h>

enum { BEACONS = 5 };

typedef struct {
    rcal_simulation simulation;
    rcal_beacon_calibration radios[BEACONS], beacons[BEACONS];
    rcal_tag_calibration tags[2];
    rcal_calibration_file file;
    rcal_run run;
} world;

/* All but noiseless, with one parameter of the mean far from 0, or for RCAL_PATH_END all that go together. */
static void make_world(rcal_parameter_id id, bool flies, world *w) {
    rcal_simulation *s = &w->simulation;
    *w = (world){.simulation = rcal_simulation_defaults()};
    s->seed = s->site_seed = test_seed(id);
    s->beacon_count = BEACONS;
    s->duration = 20;
    s->noise.value[RCAL_SIGMA] = 1e-6;
    s->radios = w->radios;
    s->beacon_height = id == RCAL_HEIGHT ? 0 : 3;
    s->climb = flies ? 12 : 0;
    s->tilt = flies ? 0.3 : 0;
    s->tag_count = flies ? 2 : 0;
    s->difference_share = flies ? 0.5 : 0;
    const bool all = id == RCAL_PATH_END;
    rcal_calibration values = {0};
    for (rcal_parameter_id k = RCAL_KAPPA; k < RCAL_PATH_END; k++) {
        const rcal_member *member = &rcal_parameter_at(k)->value;
        if (member->path && (k == id || (all && k != RCAL_HEIGHT)))
            memcpy((char *)&values + member->offset, &(double){k == RCAL_KAPPA ? 0.05 : 0.2 + 0.02 * k},
                   sizeof(double));
    }
    s->mean = values.mean;
    s->clock_drift = id == RCAL_CLOCK_DRIFT ? 1e-3 : 0;
    s->creep = id == RCAL_CREEP ? 0.01 : 0;
    s->survey_sd = all || id >= RCAL_BEACON_X ? 0.5 : 0;
    for (size_t j = 0; j < BEACONS; j++) {
        w->radios[j] = (rcal_beacon_calibration){.offset = values.unseen.offset * (double)j,
                                                 .height = values.unseen.height * (double)(j + 1)};
        snprintf(w->radios[j].id, RCAL_ID_SIZE, "%zu", j);
    }
    w->file.calibration = rcal_simulated_calibration(s, w->beacons);
    rcal_simulated_tags(s, w->tags, &w->file.calibration);
    w->run = test_simulate(s);
}

static void assert_all_small(const double *residual, size_t count, double limit, rcal_parameter_id id) {
    cr_assert_gt(count, 150);
    for (size_t i = 0; i < count; i++)
        cr_assert_lt(fabs(residual[i]), limit, "row %zu is off by %g with %s", i, residual[i],
                     id < RCAL_PATH_END ? rcal_parameter_at(id)->name : "every term");
}

static void compare_fit(const world *w, rcal_parameter_id id) {
    rcal_observation_source source = {&w->run, 1, .geometry = true};
    rcal_observations first, rows;
    rcal_error error;
    assert_ok(rcal_observations_create(&source, &first, &error), error);
    double point[256], residual[200];
    rcal_range_model model = test_load_point(&first, &w->file.calibration, point);
    point[RCAL_CLOCK_DRIFT] = w->simulation.clock_drift;
    point[RCAL_CREEP] = w->simulation.creep;
    model.terms |= RCAL_TERM_DRIFT | RCAL_TERM_CREEP;
    source.lagged = point;
    assert_ok(rcal_observations_create(&source, &rows, &error), error);
    rcal_range_evaluate(&(rcal_range_state){&rows, model, point}, 0, rows.count,
                        &(rcal_range_pointwise){.residual = residual});
    /* The fit's ages count from the last range, which is 0.05 s before the simulator's. */
    assert_all_small(residual, rows.count, 1e-3, id);
    rcal_observations_free(&first);
    rcal_observations_free(&rows);
}

/* A calibration holds these at the end of its run alone. */
static bool is_of_one_run(rcal_parameter_id id) {
    return id == RCAL_CLOCK_DRIFT || id == RCAL_CREEP;
}

static void compare_check(world *w, rcal_parameter_id id) {
    w->file.calibration.noise.value[RCAL_SIGMA] = 0.05;
    rcal_check check;
    rcal_error error;
    assert_ok(rcal_check_run(&w->file, &w->run, NAN, &check, &error), error);
    assert_all_small(check.residual, check.rows.count, 1e-3, id);
    rcal_check_free(&check);
}

/* A filter that knows its pose forecasts the simulator's range. The policies choose by those forecasts. */
static void compare_filter(const world *w, rcal_engine_kind engine, rcal_parameter_id id) {
    rcal_filter_options options = rcal_filter_defaults();
    options.engine = engine;
    options.particles = RCAL_MIN_PARTICLES;
    options.resetting = false;
    rcal_filter *filter;
    rcal_error error;
    assert_ok(rcal_filter_create(&filter, &w->file.calibration, w->run.beacons, BEACONS, &options, &error),
              error);
    rcal_truth truth = rcal_truth_over(w->run.truth, w->run.truth_count);
    double residual[200] = {0};
    for (size_t i = 0; i < w->run.range_count; i++) {
        const rcal_range *row = &w->run.ranges[i];
        rcal_pose pose;
        cr_assert(rcal_truth_at(&truth, row->time + w->simulation.mean.time_offset, &pose));
        rcal_filter_reset(filter, &(rcal_start){pose.x, pose.y, pose.heading, 1e-5, 1e-5}, test_seed(1), i);
        const rcal_forecast *forecasts;
        const size_t count = rcal_filter_forecast(filter, pose.time, (size_t)row->beacon, &forecasts);
        residual[i] = row->range;
        for (size_t k = 0; k < count; k++)
            residual[i] -= forecasts[k].weight * forecasts[k].range;
    }
    assert_all_small(residual, w->run.range_count, 1e-3, id);
    rcal_filter_free(filter);
}

Test(one_prediction, for_every_term_in_the_plane) {
    for (rcal_parameter_id id = RCAL_KAPPA; id <= RCAL_PATH_END; id++) {
        world w;
        make_world(id, false, &w);
        compare_fit(&w, id);
        for (rcal_engine_kind engine = 0; !is_of_one_run(id) && engine < RCAL_ENGINE_COUNT; engine++)
            compare_filter(&w, engine, id);
        if (!is_of_one_run(id))
            compare_check(&w, id);
        rcal_run_free(&w.run);
    }
}

Test(one_prediction, for_a_tilting_flight_with_two_tags_and_time_differences) {
    world w;
    make_world(RCAL_PATH_END, true, &w);
    compare_fit(&w, RCAL_PATH_END);
    compare_check(&w, RCAL_PATH_END);
    rcal_run_free(&w.run);
}

/* What the mixture engine forecasts is also what it updates by. */
Test(one_prediction, noiseless_measurements_put_the_filter_on_the_truth) {
    for (int flies = 0; flies < 2; flies++) {
        world w;
        make_world(RCAL_PATH_END, flies, &w);
        rcal_run_free(&w.run);
        w.simulation.tilt = 0;
        w.simulation.range_rate = 200;
        w.simulation.pose_rate = 50;
        w.run = test_simulate(&w.simulation);
        w.file.calibration.noise.value[RCAL_SIGMA] = 0.002;
        rcal_filter_options options = rcal_filter_defaults();
        rcal_filter_options_for(&options, &w.run);
        rcal_filter *filter;
        rcal_replay_track track;
        rcal_score score;
        rcal_error error;
        const rcal_replay_options whole = rcal_replay_defaults();
        const rcal_score_options all = rcal_score_defaults();
        assert_ok(rcal_filter_create(&filter, &w.file.calibration, w.run.beacons, BEACONS, &options, &error),
                  error);
        assert_ok(rcal_replay(filter, &w.run, &whole, &track, &error), error);
        assert_ok(rcal_replay_score(&track, &w.run, &all, &score, &error), error);
        assert_between(flies ? score.spatial.median : score.all.median, 0, 0.02);
        rcal_replay_track_free(&track);
        rcal_filter_free(filter);
        rcal_run_free(&w.run);
    }
}
