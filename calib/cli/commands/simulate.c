#include "data/simulate/simulate.h"
#include "calib/cli/command.h"
#include "data/calibration_file.h"
#include "data/json.h"
#include "data/run_file.h"

#include <math.h>
#include <stdlib.h>

static const cli_option run_options[] = {
    {"output", CLI_OUTPUT, "RUN", "the folder to write (required)", 0, 0},
    {"calibration", CLI_INPUT, "FILE", "take the radios and the odometry from this calibration", 0, 0},
    {"site-seed", CLI_INTEGER, "N", "chooses the layout and the radios' offsets (default 1)", 0, 1e15},
    {"beacons", CLI_INTEGER, "N", "how many beacons (default 4)", 1, RCAL_MAX_BEACONS},
    {"size", CLI_NUMBER, "M", "the side of the square site (default 40)", 0.01, 1e6},
    {"beacon-height", CLI_NUMBER, "M", "the beacons' usual height (default: none given)", -1e4, 1e4},
    {"origin", CLI_TEXT, "X,Y", "the middle of the site (default 0,0)", 0, 0},
    {"start-time", CLI_NUMBER, "S", "the clock at the start (default 0)", -1e10, 1e10},
    {"duration", CLI_NUMBER, "S", "the length of the run (default 300)", 0.001, 1e8},
    {"rate", CLI_NUMBER, "HZ", "ranges a second, over all beacons (default 10)", 0.001, 1e6},
    {"pose-rate", CLI_NUMBER, "HZ", "rows of truth and odometry a second (default 10)", 0.01, 1e4},
    {"speed", CLI_NUMBER, "M/S", "the usual speed (default: the size over 40 s)", 0, 1e4},
    {"speed-variation", CLI_NUMBER, "SHARE", "how far the speed wanders (default 0.5)", 0, 1},
    {"reverse", CLI_NUMBER, "SHARE", "of the time spent driving backwards (default 0)", 0, 0.99},
    {"no-odometry", CLI_FLAG, NULL, "write no odometry.csv", 0, 0},
    {"no-heading", CLI_FLAG, NULL, "give the truth no heading", 0, 0},
    {"links", CLI_INTEGER, "N", "write pairs.csv from this many fixed placements instead", 1, 1e6},
    {"link-sd", CLI_NUMBER, "M", "the error shared within a placement (default 0)", 0, 1e4},
    {0}};

static const cli_option radio_options[] = {
    {"kappa", CLI_NUMBER, "K", "the scale error (default 0.03)", -0.9, 10},
    {"curve", CLI_NUMBER, "M", "the bias times log(1 + distance) (default 0)", -1e4, 1e4},
    {"offset", CLI_NUMBER, "M", "the mean of the beacons' offsets (default 0.1)", -1e4, 1e4},
    {"offset-sd", CLI_NUMBER, "M", "their spread (default 0.2)", 0, 1e4},
    {"offset-drift", CLI_NUMBER, "M", "sd of their change from seed to seed (default 0)", 0, 1e4},
    {"time-offset", CLI_NUMBER, "S", "added to a range's time, gives the truth's (default 0)", -1e6, 1e6},
    {"lever-x", CLI_NUMBER, "M", "the tag ahead of the body's centre (default 0)", -1e3, 1e3},
    {"lever-y", CLI_NUMBER, "M", "the tag to its left (default 0)", -1e3, 1e3},
    {"tag-height", CLI_NUMBER, "M", "the tag above the truth (default 0)", -1e4, 1e4},
    {"noise", CLI_TEXT, "FAMILY", "normal, nlos or student (default normal)", 0, 0},
    {"sigma", CLI_NUMBER, "M", "the noise (default 0.15)", 1e-6, 1e4},
    {"pi-nlos", CLI_NUMBER, "SHARE", "of ranges that are delayed; implies nlos (default 0.15)", 0, 1},
    {"tau", CLI_NUMBER, "M", "their mean delay; implies nlos (default 0.8)", 1e-6, 1e4},
    {"nu", CLI_NUMBER, "N", "degrees of freedom; implies student (default 4)", 1, 1e4},
    {"pi-outlier", CLI_NUMBER, "SHARE", "of ranges that are gross outliers (default 0)", 0, 0.99},
    {"outlier-scale", CLI_NUMBER, "M", "their mean size (default 5)", 1e-6, 1e6},
    {"noise-growth", CLI_NUMBER, "1/M", "the noise grows by this share a metre (default 0)", 0, 100},
    {"correlation", CLI_NUMBER, "R", "between a beacon's successive residuals (default 0)", 0, 0.9999},
    {0}};

static const cli_option odometry_options[] = {
    {"odometry-scale", CLI_NUMBER, "S", "true over reported distance (default 1.02)", 1e-4, 1e4},
    {"alpha", CLI_NUMBER, "RAD", "from the heading to the motion (default 0)", -3.2, 3.2},
    {"sig0", CLI_NUMBER, "M", "slip in a second of motion (default 0.01)", 0, 1e3},
    {"sig1", CLI_NUMBER, "M", "slip in a metre of motion (default 0.02)", 0, 1e3},
    {"turn-gain", CLI_NUMBER, "G", "true over reported turn (default 1)", -1e3, 1e3},
    {"gyro-bias", CLI_NUMBER, "RAD/S", "turning that is not reported (default 0.002)", -10, 10},
    {"heading-noise", CLI_NUMBER, "RAD", "the heading's random walk in a second (default 0.005)", 0, 10},
    {0}};

static void read_numbers(const cli_arguments *arguments, rcal_simulation *s) {
    double *noise = s->noise.value;
    const struct {
        const char *option;
        double *value;
    } fields[] = {{"size", &s->size},
                  {"beacon-height", &s->beacon_height},
                  {"start-time", &s->start_time},
                  {"duration", &s->duration},
                  {"pose-rate", &s->pose_rate},
                  {"speed-variation", &s->speed_variation},
                  {"reverse", &s->reverse_share},
                  {"link-sd", &s->link_sd},
                  {"kappa", &s->mean.kappa},
                  {"curve", &s->mean.curve},
                  {"offset", &s->offset_mean},
                  {"offset-sd", &s->offset_sd},
                  {"offset-drift", &s->offset_drift},
                  {"time-offset", &s->mean.time_offset},
                  {"lever-x", &s->mean.lever_x},
                  {"lever-y", &s->mean.lever_y},
                  {"tag-height", &s->mean.tag_height},
                  {"sigma", &noise[RCAL_SIGMA]},
                  {"pi-nlos", &noise[RCAL_PI_NLOS]},
                  {"tau", &noise[RCAL_TAU]},
                  {"nu", &noise[RCAL_NU]},
                  {"pi-outlier", &noise[RCAL_PI_OUTLIER]},
                  {"outlier-scale", &noise[RCAL_OUTLIER_SCALE]},
                  {"noise-growth", &noise[RCAL_NOISE_GROWTH]},
                  {"correlation", &s->correlation},
                  {"odometry-scale", &s->odometry.s},
                  {"alpha", &s->odometry.alpha},
                  {"sig0", &s->odometry.sig0},
                  {"sig1", &s->odometry.sig1},
                  {"turn-gain", &s->odometry.turn_gain},
                  {"gyro-bias", &s->odometry.gyro_bias},
                  {"heading-noise", &s->odometry.heading_noise}};
    for (size_t i = 0; i < RCAL_COUNT(fields); i++)
        *fields[i].value = cli_number(arguments, fields[i].option, *fields[i].value);
    s->speed = cli_number(arguments, "speed", s->size / 40);
    s->seed = arguments->seed;
    s->site_seed = (uint64_t)cli_integer(arguments, "site-seed", 1);
    s->beacon_count = (size_t)cli_integer(arguments, "beacons", (long)s->beacon_count);
    s->links = (size_t)cli_integer(arguments, "links", 0);
    s->has_odometry = !cli_given(arguments, "no-odometry");
    s->has_truth_heading = !cli_given(arguments, "no-heading");
    /* Other beacons than the calibration's, or other offsets, come from its population. */
    if (cli_given(arguments, "beacons") || cli_given(arguments, "offset") ||
        cli_given(arguments, "offset-sd"))
        s->radios = NULL;
}

static cli_exit read_family(const cli_arguments *arguments, rcal_noise *noise) {
    const bool delayed = cli_given(arguments, "pi-nlos") || cli_given(arguments, "tau");
    const bool heavy = cli_given(arguments, "nu");
    const char *names[RCAL_FAMILY_COUNT];
    for (int family = 0; family < RCAL_FAMILY_COUNT; family++)
        names[family] = rcal_family_name(family);
    const rcal_family_kind implied =
        delayed ? RCAL_FAMILY_NLOS : (heavy ? RCAL_FAMILY_STUDENT : noise->family);
    const int family =
        cli_choose("noise", cli_text(arguments, "noise", names[implied]), names, RCAL_FAMILY_COUNT);
    if (family < 0)
        return CLI_BAD_USAGE;
    if ((delayed && family != RCAL_FAMILY_NLOS) || (heavy && family != RCAL_FAMILY_STUDENT))
        return cli_bad_usage("--pi-nlos and --tau belong to nlos noise, and --nu to student noise");
    noise->family = family;
    return CLI_DONE;
}

static cli_exit read_options(const cli_arguments *arguments, rcal_simulation *s) {
    double origin[2] = {0, 0};
    if (cli_numbers(arguments, "origin", 2, 2, origin) < 0)
        return CLI_BAD_USAGE;
    s->origin_x = origin[0];
    s->origin_y = origin[1];
    read_numbers(arguments, s);
    if (cli_given(arguments, "link-sd") && s->links == 0)
        return cli_bad_usage("--link-sd needs --links");
    return read_family(arguments, &s->noise);
}

/* Under the names that a fit gives them. */
static json_t *true_parameters(const rcal_simulation *s, const rcal_calibration *truth) {
    json_t *object = json_object();
    rcal_json_set_number(object, "kappa", s->mean.kappa);
    for (size_t j = 0; j < truth->beacon_count; j++) {
        char name[RCAL_NAME_SIZE];
        snprintf(name, sizeof name, "beta[%s]", truth->beacons[j].id);
        rcal_json_set_number(object, name, truth->beacons[j].offset);
    }
    for (int p = 0; p < RCAL_NOISE_PARAMETERS; p++)
        if (p >= RCAL_PI_OUTLIER || rcal_family_uses(s->noise.family, p))
            rcal_json_set_number(object, rcal_parameter_at(p)->name, s->noise.value[p]);
    const rcal_odometry_calibration *o = &truth->odometry;
    const struct {
        const char *name;
        double value;
    } fields[] = {{"curve", s->mean.curve},
                  {"time_offset", s->mean.time_offset},
                  {"lever_x", s->mean.lever_x},
                  {"lever_y", s->mean.lever_y},
                  {"tag_height", s->mean.tag_height},
                  {"correlation", s->correlation},
                  {"link_sd", s->link_sd},
                  {"s", o->s},
                  {"alpha", o->alpha},
                  {"sig0", o->sig0},
                  {"sig1", o->sig1},
                  {"turn_gain", o->turn_gain},
                  {"gyro_bias", o->gyro_bias},
                  {"heading_noise", o->heading_noise}};
    for (size_t i = 0; i < RCAL_COUNT(fields); i++)
        rcal_json_set_number(object, fields[i].name, fields[i].value);
    return object;
}

static json_t *describe(const rcal_simulation *s, const rcal_run *run, const rcal_calibration *truth) {
    json_t *object = json_object();
    rcal_json_set_count(object, "seed", s->seed);
    rcal_json_set_count(object, "site_seed", s->site_seed);
    rcal_json_set_count(object, "ranges", run->range_count + run->pair_count);
    rcal_json_set_count(object, "beacons", run->beacon_count);
    rcal_json_set_text(object, "noise", rcal_family_name(s->noise.family));
    rcal_json_set(object, "parameters", true_parameters(s, truth));
    return object;
}

static rcal_status write_all(const char *folder, const rcal_run *run, const rcal_calibration_file *truth,
                             rcal_error *error) {
    rcal_output output = {0};
    FILE *stream = NULL;
    rcal_status status = rcal_run_stage(&output, folder, run, error);
    if (status == RCAL_OK)
        status = rcal_output_add_in(&output, folder, "true_calibration.json", &stream, error);
    if (status == RCAL_OK)
        status = rcal_calibration_file_write(stream, truth, error);
    return rcal_output_finish_as(&output, folder, "simulate", status, error);
}

static cli_exit simulate_into(const cli_arguments *arguments, const rcal_simulation *s, const char *folder) {
    rcal_error error;
    rcal_run run;
    if (rcal_simulate(s, &run, &error) != RCAL_OK)
        return cli_fail(&error);
    rcal_beacon_calibration beacons[RCAL_MAX_BEACONS];
    rcal_calibration_file truth = {.calibration = rcal_simulated_calibration(s, beacons),
                                   .model = "simulated"};
    truth.record = describe(s, &run, &truth.calibration);

    cli_exit outcome = CLI_DONE;
    if (write_all(folder, &run, &truth, &error) != RCAL_OK)
        outcome = cli_fail(&error);
    else if (arguments->json)
        outcome = cli_print_json(json_incref(truth.record));
    else
        printf("Wrote %zu ranges from %zu beacons to %s. The true parameters are in true_calibration.json "
               "there.\n",
               run.range_count + run.pair_count, run.beacon_count, folder);
    json_decref(truth.record);
    rcal_run_free(&run);
    return outcome;
}

static cli_exit run_simulate(const cli_arguments *arguments) {
    const char *folder = cli_text(arguments, "output", NULL),
               *source = cli_text(arguments, "calibration", NULL);
    if (!folder)
        return cli_bad_usage("simulate needs a folder to write: -o RUN");
    rcal_simulation simulation = rcal_simulation_defaults();
    simulation.range_rate = cli_number(arguments, "rate", simulation.range_rate);
    rcal_calibration_file file = {0};
    if (source) {
        rcal_error error;
        if (rcal_calibration_file_read(source, &file, &error) != RCAL_OK)
            return cli_fail(&error);
        rcal_simulation_adopt(&simulation, &file.calibration);
    }
    cli_exit outcome = read_options(arguments, &simulation);
    if (outcome == CLI_DONE)
        outcome = simulate_into(arguments, &simulation, folder);
    rcal_calibration_file_free(&file);
    return outcome;
}

const cli_command cli_command_simulate = {
    .name = "simulate",
    .operands = "",
    .summary = "write a run with known parameters",
    .description = "Drives a robot between random waypoints and writes its ranges, truth and odometry. The "
                   "true parameters "
                   "go beside them in true_calibration.json, which replay and check accept.\n\n"
                   "--seed changes the path and the noise. The layout and the radios stay the same, so one "
                   "simulated run "
                   "calibrates another. With --calibration the defaults of the radio and odometry options "
                   "come from that file.",
    .options = {run_options, radio_options, odometry_options},
    .run = run_simulate,
    .output_files = RCAL_RUN_FILES " true_calibration.json"};
