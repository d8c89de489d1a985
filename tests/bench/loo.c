/* Usage: loo RUN DRAWS.csv. PSIS-LOO of the scale model as a process of its own, since the commands only
 * run it as one step of many. It prints the same JSON as arviz_loo.py. */
#include "calib/fit/predictive.h"
#include "data/draws/draws_file.h"
#include "data/run_file.h"
#include "tests/bench/timing.h"

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: loo RUN DRAWS.csv\n", stderr);
        return EXIT_FAILURE;
    }
    rcal_error error;
    rcal_run run;
    rcal_observations rows;
    rcal_range_model model;
    rcal_draws draws;
    rcal_range_points points;
    rcal_loo loo;
    const unsigned parts = RCAL_RUN_RANGES | RCAL_RUN_TRUTH;
    require(rcal_run_read(argv[1], parts, parts, &run, NULL, &error), &error);
    require(rcal_observations_create(&(rcal_observation_source){.runs = &run, .run_count = 1}, &rows, &error),
            &error);
    require(rcal_range_model_parse("scale", &model, &error), &error);
    require(rcal_draws_read((const char *const[]){argv[2]}, 1, &draws, NULL, &error), &error);
    require(rcal_range_points_create(&rows, model, &draws, 1, &points, &error), &error);
    const rcal_pointwise_likelihood likelihood = rcal_range_pointwise_likelihood(&points);
    require(rcal_loo_compute(&likelihood, NULL, &loo, &error), &error);
    printf("{\"draws\": %zu, \"observations\": %zu, \"elpd\": %.3f}\n", loo.draws, loo.observations,
           loo.elpd);
    rcal_loo_free(&loo);
    rcal_range_points_free(&points);
    rcal_draws_free(&draws);
    rcal_observations_free(&rows);
    rcal_run_free(&run);
    return EXIT_SUCCESS;
}
