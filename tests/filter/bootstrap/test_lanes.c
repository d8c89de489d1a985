#include "filter/bootstrap/lanes.h"
#include "tests/support/support.h"

Test(lanes, functions_agree_with_libm) {
    for (int i = -1000; i <= 1000; i++) {
        const float angle = (float)(RCAL_PI * i / 1000), exponent = -0.02F * (float)(i + 1000);
        float sine, cosine;
        rcal_float_sincos(angle, &sine, &cosine);
        assert_close(sine, sinf(angle), 1e-5);
        assert_close(cosine, cosf(angle), 1e-5);
        assert_relative(rcal_float_exp(exponent), expf(exponent), 1e-5);
        assert_close(sinf(rcal_float_wrap(7 * angle)), sinf(7 * angle), 1e-5);
        assert_between(rcal_float_wrap(7 * angle), -3.1416, 3.1416);
    }
}

Test(lanes, normals_have_the_right_law_and_no_correlation) {
    enum { BATCH = 1024, BATCHES = 1000, EDGES = 9, LAGS = 2 * RCAL_LANES };
    const double n = BATCH * BATCHES;
    rcal_random random = rcal_random_seed(test_seed(1), 0);
    rcal_lanes lanes = rcal_lanes_seed(&random);
    double below[EDGES] = {0}, products[LAGS + 1] = {0};
    for (int batch = 0; batch < BATCHES; batch++) {
        float z[BATCH];
        rcal_lanes_normals(&lanes, BATCH, z);
        for (int i = 0; i < BATCH; i++) {
            for (int edge = 0; edge < EDGES; edge++)
                below[edge] += z[i] < (float)(edge - 4);
            for (int lag = 0; lag <= LAGS; lag = lag ? 2 * lag : 1)
                products[lag] += z[i] * z[(i + lag) % BATCH];
        }
    }
    for (int edge = 0; edge < EDGES; edge++) {
        const double p = 0.5 * erfc((4 - edge) / sqrt(2));
        assert_close(below[edge] / n, p, 4 * sqrt(p * (1 - p) / n));
    }
    assert_close(products[0] / n, 1, 4 * sqrt(2 / n));
    for (int lag = 1; lag <= LAGS; lag *= 2)
        assert_close(products[lag] / n, 0, 4 / sqrt(n));
}
