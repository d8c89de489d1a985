#include "model/numeric/vector.h"
#include "tests/support/owned.h"
#include "tests/support/support.h"

#include <gsl/gsl_statistics_double.h>
#include <netcdf.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#define convert(...) test_spawn("rangecal-convert", NULL, NULL, TEST_WORDS(__VA_ARGS__))

/* An odd count leaves the last block of the log-likelihood short. */
enum { RANGES = 101, SAMPLES = 4000 };
static const char *const beacon_ids[] = {"=a[1]", "b/2"};

static json_t *calibrate(void) {
    const char *pairs = "beacon,distance,range\n";
    for (int i = 0; i < RANGES; i++) {
        const double distance = 1 + 0.2 * i, range = 1.05 * distance + 0.5 * (i % 2) + 0.1 * sin(i * i);
        pairs = test_format("%s%s,%.4f,%.4f\n", pairs, beacon_ids[i % 2], distance, range);
    }
    test_write("run/pairs.csv", pairs);
    return test_run_json("calibrate", test_path("run"), "-o", test_path("out"), "--models", "scale",
                         "--prior", "kappa=normal(0.04, 0.02)", "--no-report");
}

typedef struct {
    int group, id;
} variable;

static variable find(int file, const char *group, const char *name) {
    variable found = {0};
    cr_assert_eq(nc_inq_grp_ncid(file, group, &found.group), NC_NOERR, "no group %s", group);
    cr_assert_eq(nc_inq_varid(found.group, name, &found.id), NC_NOERR, "no %s in %s", name, group);
    return found;
}

/* `shape` is like "chain=4 draw=1000 ". */
static const double *read_numbers(int file, const char *group, const char *name, const char *shape) {
    const variable found = find(file, group, name);
    int rank = 0, dimensions[NC_MAX_VAR_DIMS];
    cr_assert_eq(nc_inq_var(found.group, found.id, NULL, NULL, &rank, dimensions, NULL), NC_NOERR);
    const char *actual = "";
    size_t count = 1;
    for (int i = 0; i < rank; i++) {
        char dimension[NC_MAX_NAME + 1];
        size_t size = 0;
        cr_assert_eq(nc_inq_dim(found.group, dimensions[i], dimension, &size), NC_NOERR);
        actual = test_format("%s%s=%zu ", actual, dimension, size);
        count *= size;
    }
    cr_assert_str_eq(actual, shape);
    double *values = test_own(calloc(count, sizeof *values), free);
    cr_assert_eq(nc_get_var_double(found.group, found.id, values), NC_NOERR);
    return values;
}

static const char *read_text(int file, const char *group, const char *name, size_t index) {
    const variable found = find(file, group, name);
    char *text = NULL;
    cr_assert_eq(nc_get_var1_string(found.group, found.id, &index, &text), NC_NOERR);
    return test_own(text, free);
}

Test(netcdf, the_log_likelihood_follows_from_the_other_groups) {
    json_t *fit = calibrate();
    const test_result result = convert(test_path("out"), test_path("fit.nc"), "--log-likelihood");
    cr_assert_eq(result.status, 0, "%s", result.err);
    int file = 0;
    cr_assert_eq(nc_open(test_path("fit.nc"), NC_NOWRITE, &file), NC_NOERR);
    const double *kappa = read_numbers(file, "posterior", "kappa", "chain=4 draw=1000 ");
    const double *sigma = read_numbers(file, "posterior", "sigma", "chain=4 draw=1000 ");
    const double *beta = read_numbers(file, "posterior", "beta", "chain=4 draw=1000 beta_dim=2 ");
    const double *range = read_numbers(file, "observed_data", "range", "observation=101 ");
    const double *distance = read_numbers(file, "constant_data", "distance", "observation=101 ");
    const double *stored =
        read_numbers(file, "log_likelihood", "range", "chain=4 draw=1000 observation=101 ");
    cr_assert_eq(read_numbers(file, "sample_stats", "diverging", "chain=4 draw=1000 ")[0], 0);
    for (size_t j = 0; j < 2; j++)
        cr_assert_str_eq(read_text(file, "posterior", "beta_dim", j), beacon_ids[j]);

    for (size_t i = 0; i < RANGES; i++) {
        const size_t j = strcmp(read_text(file, "constant_data", "beacon", i), beacon_ids[1]) == 0;
        for (size_t s = i; s < SAMPLES; s += 333) {
            const double z = (range[i] - (1 + kappa[s]) * distance[i] - beta[2 * s + j]) / sigma[s];
            assert_close(stored[s * RANGES + i], -z * z / 2 - log(sigma[s]) - RCAL_LOG_ROOT_2PI, 1e-9);
        }
    }
    double mean = 0;
    for (size_t s = 0; s < SAMPLES; s++)
        mean += kappa[s] / SAMPLES;
    assert_relative(mean, test_number(fit, "models.scale.parameters.kappa.mean"), 1e-12);

    const double *prior = read_numbers(file, "prior", "kappa", "chain=1 draw=1000 ");
    assert_close(gsl_stats_mean(prior, 1, 1000), 0.04, 4.7 * 0.02 / sqrt(1000));
    assert_relative(gsl_stats_sd(prior, 1, 1000), 0.02, 4.7 / sqrt(2000));
    read_numbers(file, "prior", "beta", "chain=1 draw=1000 beta_dim=2 ");
    nc_close(file);
}

/* A replicate then differs from its measurement by two innovations, and not by two whole errors. */
Test(netcdf, replicates_are_drawn_given_the_measurements_before) {
    test_is_long();
    enum { ROWS = 1200, KEPT = 100 };
    const double sigma = 0.2, correlation = 0.9;
    test_run_json("simulate", "-o", test_path("run"), "--duration", "120", "--sigma", "0.2", "--correlation",
                  "0.9", "--speed-variation", "0", "--no-odometry");
    json_t *fit = test_run_json("calibrate", test_path("run"), "-o", test_path("out"), "--models", "scale",
                                "--no-report", "--no-screen");
    cr_assert_eq(convert(test_path("out"), test_path("fit.nc")).status, 0);
    int file = 0;
    cr_assert_eq(nc_open(test_path("fit.nc"), NC_NOWRITE, &file), NC_NOERR);
    const size_t count =
        (size_t)test_number(fit, test_format("models.%s.ranges", test_string(fit, "chosen")));
    const double *range =
        read_numbers(file, "observed_data", "range", test_format("observation=%zu ", count));
    const double *replicates = read_numbers(file, "posterior_predictive", "range",
                                            test_format("chain=4 draw=25 observation=%zu ", count));
    double squares = 0, below = 0;
    for (size_t i = 0; i < KEPT * count; i++) {
        squares += pow(replicates[i] - range[i % count], 2) / (double)(KEPT * count);
        below += (replicates[i] < range[i % count]) / (double)(KEPT * count);
    }
    assert_relative(sqrt(squares / 2), sigma * sqrt(1 - correlation * correlation),
                    0.03 + 4.7 / sqrt(2 * ROWS));
    assert_close(below, 0.5, 4.7 / sqrt(12 * ROWS));
    nc_close(file);
}

/* The harmonic mean of an observation's likelihoods is its leave-one-out density. */
Test(netcdf, the_log_likelihood_of_an_estimated_track_gives_its_elpd) {
    test_run_json("simulate", "-o", test_path("run"), "--duration", "40", "--no-truth");
    json_t *fit = test_parse_json(test_run("calibrate", test_path("run"), "-o", test_path("out"), "--models",
                                           "scale", "--no-report", "--json")
                                      .out);
    cr_assert_eq(convert(test_path("out"), test_path("fit.nc"), "--log-likelihood").status, 0);
    int file = 0;
    cr_assert_eq(nc_open(test_path("fit.nc"), NC_NOWRITE, &file), NC_NOERR);
    json_t *model = json_object_get(test_at(fit, "models"), test_string(fit, "chosen"));
    const size_t count = (size_t)test_number(model, "loo.observations"),
                 length = (size_t)test_number(model, "draws");
    const double *stored = read_numbers(file, "log_likelihood", "range",
                                        test_format("chain=4 draw=%zu observation=%zu ", length, count));
    double elpd = 0;
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t s = 0; s < 4 * length; s++)
            sum += exp(-stored[s * count + i]);
        elpd -= log(sum / (double)(4 * length));
    }
    assert_close(elpd, test_number(model, "loo.elpd"), 5);
    nc_close(file);
}

Test(netcdf, a_failure_leaves_the_earlier_file_alone) {
    calibrate();
    const char *target = test_write("fit.nc", "earlier");
    test_result result = convert(test_path("out"), test_path("absent/fit.nc"));
    cr_assert_eq(result.status, 1);
    assert_contains(result.err, "absent/fit.nc: cannot write");

    /* The program inherits this limit, under which writes fail as on a full disk. */
    cr_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}), 0);
    result = convert(test_path("out"), target, "--log-likelihood");
    cr_assert_eq(result.status, 1);
    assert_contains(result.err, "is the disk full?");

    test_write("out/draws/scale.csv", "chain,draw,kappa\n1,1,oops\n");
    result = convert(test_path("out"), target);
    cr_assert_eq(result.status, 1);
    assert_contains(result.err, "scale.csv:2");
    cr_assert_str_eq(test_read(target), "earlier");
}
