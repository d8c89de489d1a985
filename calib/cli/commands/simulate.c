#include "data/simulate/simulate.h"
#include "calib/cli/command.h"
#include "data/calibration_file.h"
#include "data/json.h"
#include "data/run_file.h"
#include "model/calibration_fields.h"

/* clang-format off */
/* Options that set one member of rcal_simulation each: name, type, placeholder, member, bounds and help. */
#define SITE_OPTIONS(X) \
    X("site-seed", INTEGER, "N", site_seed, 0, 1e15, "chooses the layout and the radios' offsets (default 1)") \
    X("beacons", INTEGER, "N", beacon_count, 1, RCAL_MAX_BEACONS, "how many beacons (default 4)") \
    X("size", NUMBER, "M", size, 0.01, 1e6, "the side of the square site (default 40)") \
    X("beacon-height", NUMBER, "M", beacon_height, -1e4, 1e4, "the beacons' usual height (default: none given)") \
    X("height-spread", NUMBER, "SHARE", height_spread, 0, 1, "how far their heights differ; 0 for a ceiling (default 0.5)") \
    X("wall", NUMBER, "M", wall, 0, 1e4, "the least delay through a wall across the middle (default 0)") \
    X("start-time", NUMBER, "S", start_time, -1e10, 1e10, "the clock at the start (default 0)") \
    X("duration", NUMBER, "S", duration, 0.001, 1e8, "the length of the run (default 300)")
#define ROBOT_OPTIONS(X) \
    X("speed", NUMBER, "M/S", speed, 0, 1e4, "the usual speed (default: the size over 40 s)") \
    X("speed-variation", NUMBER, "SHARE", speed_variation, 0, 1, "how far the speed wanders (default 0.5)") \
    X("reverse", NUMBER, "SHARE", reverse_share, 0, 0.99, "of the time spent driving backwards (default 0)") \
    X("sideways", NUMBER, "SHARE", sideways_share, 0, 0.99, "of the time spent driving sideways (default 0)") \
    X("stops", NUMBER, "SHARE", stop_share, 0, 0.99, "of the time spent standing still (default 0)") \
    X("climb", NUMBER, "M", climb, -1e4, 1e4, "fly between the floor and this height (default 0)") \
    X("tilt", NUMBER, "RAD", tilt, 0, 0.6, "sd of the roll and the pitch (default 0)") \
    X("current", NUMBER, "M/S", current, 0, 1e4, "a drift that the odometry does not see (default 0)") \
    X("odometry-scale", NUMBER, "S", odometry.s, 1e-4, 1e4, "true over reported distance (default 1.02)") \
    X("alpha", NUMBER, "RAD", odometry.alpha, -3.2, 3.2, "from the heading to the motion (default 0)") \
    X("sig0", NUMBER, "M", odometry.sig0, 0, 1e3, "slip in a second of motion (default 0.01)") \
    X("sig1", NUMBER, "M", odometry.sig1, 0, 1e3, "slip in a metre of motion (default 0.02)") \
    X("turn-gain", NUMBER, "G", odometry.turn_gain, -1e3, 1e3, "true over reported turn (default 1)") \
    X("gyro-bias", NUMBER, "RAD/S", odometry.gyro_bias, -10, 10, "turning that is not reported (default 0.002)") \
    X("heading-noise", NUMBER, "RAD", odometry.heading_noise, 0, 10, "the heading's random walk in a second (default 0.005)")
#define RADIO_OPTIONS(X) \
    X("rate", NUMBER, "HZ", range_rate, 0.001, 1e6, "ranges a second, over all beacons (default 10)") \
    X("differences", NUMBER, "SHARE", difference_share, 0, 1, "of them that are time differences (default 0)") \
    X("tags", INTEGER, "N", tag_count, 1, RCAL_MAX_TAGS, "how many tags the robot carries (default: one, unnamed)") \
    X("tag-spread", NUMBER, "M", tag_spread, 0, 1e3, "the radius of their circle (default 0.3)") \
    X("kappa", NUMBER, "K", mean.kappa, -0.9, 10, "the scale error (default 0.03)") \
    X("curve", NUMBER, "M", mean.curve, -1e4, 1e4, "the bias times log(1 + distance) (default 0)") \
    X("offset", NUMBER, "M", offset_mean, -1e4, 1e4, "the mean of the beacons' offsets (default 0.1)") \
    X("offset-sd", NUMBER, "M", offset_sd, 0, 1e4, "their spread (default 0.2)") \
    X("offset-drift", NUMBER, "M", offset_drift, 0, 1e4, "sd of their change from seed to seed (default 0)") \
    X("creep", NUMBER, "M/S", creep, -1, 1, "their steady change during the run (default 0)") \
    X("shift", NUMBER, "M", shift, -1e4, 1e4, "their step during the run (default 0)") \
    X("shifts", INTEGER, "N", shift_count, 1, 1000, "how often they step (default 1)") \
    X("shift-beacon", INTEGER, "N", shift_beacon, 1, RCAL_MAX_BEACONS, "the one beacon that steps (default: all)") \
    X("time-offset", NUMBER, "S", mean.time_offset, -1e6, 1e6, "added to a range's time, gives the truth's (default 0)") \
    X("clock-drift", NUMBER, "S/S", clock_drift, -0.1, 0.1, "its steady change (default 0)") \
    X("lever-x", NUMBER, "M", mean.lever_x, -1e3, 1e3, "the tag ahead of the body's centre (default 0)") \
    X("lever-y", NUMBER, "M", mean.lever_y, -1e3, 1e3, "the tag to its left (default 0)") \
    X("lever-z", NUMBER, "M", mean.lever_z, -1e3, 1e3, "the tag above it, tilting with it (default 0)") \
    X("tag-height", NUMBER, "M", mean.tag_height, -1e4, 1e4, "the tag above the truth (default 0)") \
    X("bearing-cos", NUMBER, "M", mean.bearing_cos, -1e3, 1e3, "the bias of a beacon ahead or behind (default 0)") \
    X("bearing-sin", NUMBER, "M", mean.bearing_sin, -1e3, 1e3, "of one ahead and to the left (default 0)")
#define NOISE_OPTIONS(X) \
    X("sigma", NUMBER, "M", noise.value[RCAL_SIGMA], 1e-6, 1e4, "the noise (default 0.15)") \
    X("pi-nlos", NUMBER, "SHARE", noise.value[RCAL_PI_NLOS], 0, 1, "of ranges that are delayed; implies nlos (default 0.15)") \
    X("tau", NUMBER, "M", noise.value[RCAL_TAU], 1e-6, 1e4, "their mean delay; implies nlos (default 0.8)") \
    X("blockage-length", NUMBER, "M", blockage.length, 0, 1e6, "travel that a delay lasts; implies nlos (default 0)") \
    X("blockage-growth", NUMBER, "G", blockage.growth, -100, 100, "of its log odds with log distance; implies nlos (default 0)") \
    X("blockage-sd", NUMBER, "SD", blockage_sd, 0, 10, "of a beacon's own log odds; implies nlos (default 0)") \
    X("nu", NUMBER, "N", noise.value[RCAL_NU], 1, 1e4, "degrees of freedom; implies student (default 4)") \
    X("pi-outlier", NUMBER, "SHARE", noise.value[RCAL_PI_OUTLIER], 0, 0.99, "of ranges that are gross outliers (default 0)") \
    X("outlier-scale", NUMBER, "M", noise.value[RCAL_OUTLIER_SCALE], 1e-6, 1e6, "their mean size (default 5)") \
    X("noise-growth", NUMBER, "1/M", noise.value[RCAL_NOISE_GROWTH], 0, 100, "the noise grows by this share a metre (default 0)") \
    X("correlation", NUMBER, "R", correlation, 0, 0.9999, "between a beacon's successive residuals (default 0)") \
    X("correlation-share", NUMBER, "SHARE", multipath.share, 0, 1, "of sigma squared that is lasting multipath (default 0)") \
    X("correlation-length", NUMBER, "M", multipath.length, 0, 1e6, "travel that it lasts (default 1)") \
    X("correlation-time", NUMBER, "S", multipath.time, 0, 1e9, "time that it lasts (default: for ever)")
#define LOG_OPTIONS(X) \
    X("pose-rate", NUMBER, "HZ", pose_rate, 0.01, 1e4, "rows of truth and odometry a second (default 10)") \
    X("truth-interval", NUMBER, "S", truth_interval, 0, 1e8, "keep a row of truth only this often") \
    X("truth-noise", NUMBER, "M", truth_noise, 0, 1e4, "sd of the truth's error in each row (default 0)") \
    X("truth-drift", NUMBER, "M", truth_drift, 0, 1e4, "sd of one that wanders over a minute (default 0)") \
    X("survey-sd", NUMBER, "M", survey_sd, 0, 1e4, "the error of beacons.csv on each axis (default 0)") \
    X("misplaced", NUMBER, "M", misplaced, 0, 1e4, "a further error in its first beacon (default 0)") \
    X("unsurveyed", INTEGER, "N", unsurveyed, 0, RCAL_MAX_BEACONS, "give the last N beacons no position (default 0)") \
    X("links", INTEGER, "N", links, 1, 1e6, "write pairs.csv from this many fixed placements instead") \
    X("link-sd", NUMBER, "M", link_sd, 0, 1e4, "the error shared within a placement (default 0)")

#define DECLARE(name, type, placeholder, member, low, high, help) {name, CLI_##type, placeholder, help, low, high},
static const cli_option options[] = {
    {"output", CLI_OUTPUT, "RUN", "the folder to write (required)"},
    {"calibration", CLI_INPUT, "FILE", "take the radios and the odometry from this calibration"},
    {"origin", CLI_TEXT, "X,Y", "the middle of the site (default 0,0)"},
    SITE_OPTIONS(DECLARE) ROBOT_OPTIONS(DECLARE) RADIO_OPTIONS(DECLARE)
    {"noise", CLI_TEXT, "FAMILY", "normal, nlos or student (default normal)"},
    NOISE_OPTIONS(DECLARE) LOG_OPTIONS(DECLARE)
    {"between-beacons", CLI_FLAG, NULL, "the beacons range each other, as from,to rows of pairs.csv"},
    {"no-odometry", CLI_FLAG, NULL, "write no odometry.csv"},
    {"no-truth", CLI_FLAG, NULL, "write no truth.csv"},
    {"no-heading", CLI_FLAG, NULL, "give the truth no heading"},
    {"no-beacon-z", CLI_FLAG, NULL, "leave the beacons' heights out of beacons.csv"},
    {0}};

#define READ_NUMBER(name, member) s->member = cli_number(call, name, s->member);
#define READ_INTEGER(name, member) s->member = cli_count(call, name, s->member);
#define READ(name, type, placeholder, member, ...) READ_##type(name, member)
static void read_members(const cli_call *call, rcal_simulation *s) {
    SITE_OPTIONS(READ) ROBOT_OPTIONS(READ) RADIO_OPTIONS(READ) NOISE_OPTIONS(READ) LOG_OPTIONS(READ)
}
/* clang-format on */

static void read_family(const cli_call *call, rcal_noise *noise) {
    const bool delayed = cli_given(call, "pi-nlos") || cli_given(call, "tau") ||
                         cli_given(call, "blockage-length") || cli_given(call, "blockage-growth") ||
                         cli_given(call, "blockage-sd");
    const bool heavy = cli_given(call, "nu");
    const char *names[RCAL_FAMILY_COUNT];
    for (int family = 0; family < RCAL_FAMILY_COUNT; family++)
        names[family] = rcal_family_name(family);
    const rcal_family_kind implied =
        delayed ? RCAL_FAMILY_NLOS : (heavy ? RCAL_FAMILY_STUDENT : noise->family);
    const int family = cli_choose("noise", cli_text(call, "noise", names[implied]), names, RCAL_FAMILY_COUNT);

    if ((delayed && family != RCAL_FAMILY_NLOS) || (heavy && family != RCAL_FAMILY_STUDENT))
        cli_bad_usage("--pi-nlos, --tau and blockage belong to nlos noise, and --nu to student noise");
    noise->family = family;
}

static void read_options(const cli_call *call, rcal_simulation *s) {
    double origin[2] = {0, 0};
    cli_numbers(call, "origin", 2, 2, origin);
    s->origin_x = origin[0];
    s->origin_y = origin[1];
    s->seed = call->seed;
    s->speed = cli_number(call, "size", s->size) / 40;
    s->shift_count = 1;
    if (cli_given(call, "correlation-share") && s->multipath.length == 0 && s->multipath.time == 0)
        s->multipath.length = 1;
    if (cli_given(call, "correlation"))
        s->multipath = (rcal_correlation){0};
    read_members(call, s);
    s->between_beacons = cli_given(call, "between-beacons");
    s->has_odometry = !cli_given(call, "no-odometry");
    s->has_truth = !cli_given(call, "no-truth");
    s->has_truth_heading = !cli_given(call, "no-heading");
    s->has_beacon_z = !cli_given(call, "no-beacon-z");
    /* Other radios than the calibration's, or other offsets, come from its population. */
    if (cli_given(call, "beacons") || cli_given(call, "offset") || cli_given(call, "offset-sd"))
        s->radios = NULL;
    if (cli_given(call, "tags") || cli_given(call, "tag-spread"))
        s->tags = NULL;
    if (cli_given(call, "link-sd") && s->links == 0 && !s->between_beacons)
        cli_bad_usage("--link-sd needs --links");
    if (s->links && (s->difference_share > 0 || cli_given(call, "tags")))
        cli_bad_usage("--links makes plain ranges, without --differences or --tags");
    read_family(call, &s->noise);
}

/* Under the names that a fit gives them. */
static json_t *true_parameters(const rcal_simulation *s, const rcal_calibration *truth) {
    json_t *object = json_object();
    for (rcal_parameter_id id = 0; id < RCAL_PARAMETER_COUNT; id++) {
        const rcal_parameter *parameter = rcal_parameter_at(id);
        const bool by_beacon = parameter->each == RCAL_EACH_BEACON;
        const bool by_tag = parameter->each == RCAL_EACH_TAG && truth->tag_count > 0;
        if (id < RCAL_NOISE_PARAMETERS && !rcal_noise_is_stored(s->noise.family, id))
            continue;
        for (size_t k = 0; k < (by_beacon ? truth->beacon_count : by_tag ? truth->tag_count : 1); k++) {
            char name[RCAL_NAME_SIZE];
            snprintf(name, sizeof name, by_beacon || by_tag ? "%s[%s]" : "%s",
                     id == RCAL_TAG_HEIGHT ? "tag_height" : parameter->name,
                     by_beacon ? truth->beacons[k].id
                     : by_tag  ? truth->tags[k].id
                               : "");
            rcal_json_set_number(object, name, rcal_simulated_value(s, truth, id, k));
        }
    }
    rcal_json_set_number(object, "correlation", s->correlation);
    rcal_json_set_number(object, "link_sd", s->link_sd);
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

static void simulate_into(cli_call *call, const rcal_simulation *s, const char *folder) {
    RCAL_AUTO(rcal_run) run = {0};
    cli_require(call, rcal_simulate(s, &run, &call->error));
    rcal_beacon_calibration beacons[RCAL_MAX_BEACONS];
    rcal_calibration_file truth = {.calibration = rcal_simulated_calibration(s, beacons),
                                   .model = "simulated"};
    rcal_tag_calibration tags[RCAL_MAX_TAGS];
    rcal_simulated_tags(s, tags, &truth.calibration);
    truth.record = describe(s, &run, &truth.calibration);
    rcal_output output = {0};
    FILE *stream = NULL;
    cli_require(call, rcal_run_stage(&output, folder, &run, &call->error));
    cli_require(call, rcal_output_add_in(&output, folder, "true_calibration.json", &stream, &call->error));
    cli_require(call, rcal_calibration_file_write(stream, &truth, &call->error));
    cli_require(call, rcal_output_finish_as(&output, folder, "simulate", RCAL_OK, &call->error));
    if (call->json)
        cli_print_json(json_incref(truth.record));
    else
        printf("Wrote %zu ranges from %zu beacons to %s. The true parameters are in true_calibration.json "
               "there.\n",
               run.range_count + run.pair_count, run.beacon_count, folder);
    json_decref(truth.record);
}

static cli_exit run_simulate(cli_call *call) {
    const char *folder = cli_text(call, "output", NULL), *source = cli_text(call, "calibration", NULL);
    if (!folder)
        cli_bad_usage("simulate needs a folder to write: -o RUN");
    rcal_simulation simulation = rcal_simulation_defaults();
    RCAL_AUTO(rcal_calibration_file) file = {0};
    if (source) {
        cli_require(call, rcal_calibration_file_read(source, &file, &call->error));
        rcal_simulation_adopt(&simulation, &file.calibration);
    }
    read_options(call, &simulation);
    simulate_into(call, &simulation, folder);
    return CLI_DONE;
}

const cli_command cli_command_simulate = {
    .name = "simulate",
    .operands = "",
    .summary = "write a run with known parameters",
    .description = "Drives or flies a robot between random waypoints and writes its ranges, truth and "
                   "odometry. The true parameters go beside them in true_calibration.json, which replay and "
                   "check accept. The offsets and the lag there are those at the end of the run.\n\n"
                   "--seed changes the path and the noise. The layout and the radios stay the same, so one "
                   "simulated run calibrates another. Options that spoil or omit the truth or the survey "
                   "change nothing else, so the same command without them gives a run to score against. With "
                   "--calibration the defaults of the radio and odometry options come from that file.",
    .options = {options},
    .run = run_simulate,
    .output_files = RCAL_RUN_FILES " true_calibration.json"};
