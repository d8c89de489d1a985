/* The motion model against finite differences and closed forms. */
#include "model/motion/motion.h"
#include "model/numeric/random.h"
#include "tests/support/support.h"

enum { N = RCAL_MOST_MOTION_STATES };

typedef struct {
    double mean[N], covariance[N][N];
} belief;

static void predict(const rcal_motion_model *model, belief *b, const rcal_motion *motion) {
    rcal_motion_predict(model, (rcal_gaussian){b->mean, (double *)b->covariance, model->size, model->size, N},
                        motion, 1);
}

/* A tiny variance in one state spreads along that state's column of the Jacobian. */
static void assert_slopes(const rcal_motion_model *model, const rcal_motion *motion, rcal_random *random) {
    const double step = 1e-6;
    belief start = {{0}, {{0}}};
    for (size_t i = 0; i < model->size; i++)
        start.mean[i] = 0.3 * rcal_random_normal(random);
    for (size_t from = 0; from < model->size; from++) {
        belief spread = start, nudged = start;
        spread.covariance[from][from] = step * step;
        nudged.mean[from] += step;
        predict(model, &spread, motion);
        predict(model, &nudged, motion);
        for (size_t i = 0; i < model->size; i++)
            for (size_t j = 0; j < model->size; j++)
                assert_close(spread.covariance[i][j] / (step * step),
                             (nudged.mean[i] - spread.mean[i]) * (nudged.mean[j] - spread.mean[j]) /
                                 (step * step),
                             1e-4);
    }
}

Test(motion, every_layout_moves_its_covariance_by_its_own_slopes) {
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    for (size_t axes = 2; axes <= 3; axes++) {
        const rcal_motion_model driven = rcal_motion_states(axes, true, false);
        assert_slopes(&driven, &(rcal_motion){0.7, 0.9, -0.2, 0.3, 0.1, 0.4, {{0}}}, &random);
        for (int tags = 0; tags < 2; tags++) {
            rcal_motion_model free = rcal_motion_states(axes, false, tags);
            free.rate_decay = 0.5;
            assert_slopes(&free, &(rcal_motion){.duration = 0.7}, &random);
        }
    }
}

Test(motion, many_short_coasts_spread_as_white_acceleration_does) {
    rcal_motion_model model = rcal_motion_states(3, false, false);
    model.acceleration[RCAL_Z] = 0.5;
    belief b = {{0}, {{0}}};
    for (int k = 0; k < 30; k++)
        predict(&model, &b, &(rcal_motion){.duration = 0.1});
    assert_close(b.covariance[RCAL_Z][RCAL_Z], 0.25 * 27 / 3, 1e-12);
    assert_close(b.covariance[RCAL_Z][model.velocity + RCAL_Z], 0.25 * 9 / 2, 1e-12);
    cr_assert_eq(b.covariance[RCAL_X][RCAL_X], 0);
}

Test(motion, a_rate_of_climb_keeps_to_its_long_run_variance) {
    rcal_motion_model model = rcal_motion_states(3, false, false);
    model.acceleration[RCAL_X] = model.acceleration[RCAL_Z] = 0.5;
    model.climb_decay = 2;
    const size_t ahead = model.velocity + RCAL_X, up = model.velocity + RCAL_Z;
    belief b = {{0}, {{0}}};
    b.mean[up] = 1;
    for (int k = 0; k < 5000; k++)
        predict(&model, &b, &(rcal_motion){.duration = 0.002});
    assert_relative(b.covariance[up][up], 0.25 / (2 * 2), 0.01);
    assert_relative(b.mean[RCAL_Z], 1.0 / 2, 0.01);
    assert_relative(b.covariance[ahead][ahead], 0.25 * 10, 1e-9);
}
