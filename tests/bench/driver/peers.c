/* Our whole process beside each peer's own timing, which leaves out its start-up and compilation. */
#include "tests/bench/driver/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

json_t *run_peer(const bench *setup, const char *environment, const char *script, const char *first,
                 const char *second) {
    const char *prefix = text("%s/%s", setup->environments, environment);
    if (!have_path(script) || !have_path(prefix) || !have_program("micromamba"))
        return json_array();
    /* -B leaves no byte code beside the script. */
    const measurement run = run_once(
        setup, NULL, WORDS("micromamba", "run", "-p", prefix, "python", "-B", script, first, second));
    return objects_printed(&run);
}

static const char *peer_script(const bench *setup, const char *name) {
    return text("%s/peers/%s", setup->data, name);
}

static double number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double smallest_ess(const measurement *fit) {
    json_t *objects = objects_printed(fit), *parameter = NULL;
    const char *name = NULL;
    double smallest = NAN;
    json_object_foreach(json_object_get(json_array_get(objects, 0), "parameters"), name, parameter) {
        smallest = fmin(smallest, number(parameter, "ess_bulk"));
    }
    json_decref(objects);
    return smallest;
}

static void print_fit(const char *name, double seconds, double ess, double divergences, double our_rate) {
    printf("| %s | %s | %.0f | %s | %.0f | %s |\n", name, figure(seconds), ess, figure(ess / seconds),
           divergences, figure(our_rate * seconds / ess));
}

static void print_peer_fits(const char *name, json_t *fits, const char *ess_key, double our_rate) {
    for (size_t i = 0; i < json_array_size(fits); i++) {
        const json_t *fit = json_array_get(fits, i);
        const char *metric = json_string_value(json_object_get(fit, "metric"));
        print_fit(metric ? text("%s, %s", name, metric) : name, number(fit, "seconds"), number(fit, ess_key),
                  number(fit, "divergences"), our_rate);
    }
    json_decref(fits);
}

void bench_fit(const bench *setup, const char *model) {
    const char *run = plaza_run(setup, 1);
    if (!run)
        return;
    const measurement ours = run_timed(setup, NULL, RANGECAL(setup, "fit", run, "--model", model, "--json"));
    json_t *stan = run_peer(setup, "stan", peer_script(setup, "stan_bench.py"), run, model);
    json_t *numpyro = run_peer(setup, "jax", peer_script(setup, "numpyro_bench.py"), run, model);
    const double ess = smallest_ess(&ours);
    print_heading(
        "| program | seconds | smallest bulk ESS | ESS a second | divergences | our rate over its |");
    print_fit("rangecal", ours.seconds, ess, number_printed(&ours, "divergences"), NAN);
    print_peer_fits("CmdStan", stan, "min_ess_bulk", ess / ours.seconds);
    print_peer_fits("NumPyro", numpyro, "min_ess", ess / ours.seconds);
}

void bench_loo(const bench *setup) {
    const char *run = plaza_run(setup, 1), *draws = text("%s/scale.csv", setup->work);
    if (!run)
        return;
    run_once(setup, NULL, RANGECAL(setup, "fit", run, "--model", "scale", "-o", draws));
    const measurement ours = run_timed(setup, NULL, WORDS(text("%s/bench/loo", setup->build), run, draws));
    json_t *printed = run_peer(setup, "stan", "tests/bench/arviz_loo.py", run, draws);
    const json_t *arviz = json_array_get(printed, 0);
    printf("%.0f draws by %.0f ranges.\n\n", number_printed(&ours, "draws"),
           number_printed(&ours, "observations"));
    print_heading("| program | seconds | elpd | its time over ours |");
    printf("| rangecal | %s | %.2f | |\n", figure(ours.seconds), number_printed(&ours, "elpd"));
    if (arviz)
        printf("| ArviZ | %s | %.2f | %s |\n", figure(number(arviz, "seconds")), number(arviz, "elpd"),
               figure(number(arviz, "seconds") / ours.seconds));
    json_decref(printed);
}

/* The first row of the truth as X,Y,HEADING. Plaza 2 logs its heading half a turn from its motion. */
static const char *plaza_start(const char *run) {
    char line[256] = "";
    FILE *truth = fopen(text("%s/truth.csv", run), "r");
    for (int row = 0; truth && row < 2 && fgets(line, sizeof line, truth);)
        row++;
    if (truth)
        fclose(truth);
    double cells[4];
    char *next = line;
    for (size_t i = 0; i < RCAL_COUNT(cells); i++)
        cells[i] = strtod(next + (*next == ','), &next);
    return text("%.6f,%.6f,%.6f", cells[1], cells[2], cells[3] + RCAL_PI);
}

static void print_replay(const char *name, const measurement *ours, const json_t *jax) {
    json_t *objects = objects_printed(ours);
    const double error = number(json_object_get(json_array_get(objects, 0), "score"), "median_m");
    printf("| %s | %s | %s | %s |\n", name, figure(ours->seconds), figure(error),
           figure(number(jax, "seconds") / ours->seconds));
    json_decref(objects);
}

void bench_replay(const bench *setup) {
    const char *first = plaza_run(setup, 1), *run = plaza_run(setup, 2);
    if (!first || !run)
        return;
    const char *calibration = calibration_of(setup, first), *start = plaza_start(run);
    const measurement mixture =
        run_timed(setup, NULL, RANGECAL(setup, "replay", calibration, run, "--start", start, "--json"));
    const measurement bootstrap =
        run_timed(setup, NULL,
                  RANGECAL(setup, "replay", calibration, run, "--start", start, "--json", "--engine",
                           "bootstrap", "--particles", "10000"));
    json_t *printed = run_peer(setup, "jax", peer_script(setup, "jax_filter_bench.py"), run, NULL);
    const json_t *jax = json_array_get(printed, 0);
    print_heading("| program | seconds | median error (m) | JAX's time over ours |");
    print_replay("rangecal, mixture", &mixture, jax);
    print_replay("rangecal, 10,000 particles", &bootstrap, jax);
    if (jax)
        printf("| JAX, 10,000 particles | %s | %s | |\n", figure(number(jax, "seconds")),
               figure(number(jax, "median_error_m")));
    json_decref(printed);
}
