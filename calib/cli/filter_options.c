#include "calib/cli/filter_options.h"

#include "calib/screen/screen.h"
#include "data/run/beacons_file.h"
#include "data/run_file.h"
#include "filter/replay/replay.h"
#include "model/layout.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_IDS_NAMED = 6 };

const cli_option cli_filter_options[] = {
    {"engine", CLI_TEXT, "NAME", "mixture or bootstrap (default mixture)", 0, 0},
    {"particles", CLI_INTEGER, "N", "particles (default 10000), or the mixture's most hypotheses (1024)",
     RCAL_MIN_PARTICLES, RCAL_MAX_PARTICLES},
    {"box", CLI_TEXT, "X0,Y0,X1,Y1", "where the robot may be (default: from the beacons and the calibration)",
     0, 0},
    {"no-resetting", CLI_FLAG, NULL, "never seed the belief afresh when the ranges contradict it", 0, 0},
    {"slip", CLI_NUMBER, "P", "the chance in each second that the robot is carried off (default 1e-6)", 0, 1},
    {"inflate", CLI_NUMBER, "K", "multiply the motion noise by this (default 1)", 1e-3, 1e4},
    {"dimensions", CLI_INTEGER, "N", "2, or 3 to track the height too (default: as the calibration's run)", 2,
     3},
    CLI_NO_SCREEN_OPTION,
    {0}};

const cli_option cli_start_options[] = {
    {"start", CLI_TEXT, "X,Y[,HEADING]",
     "the pose where the log begins, with the heading in radians (default: unknown)", 0, 0},
    {"unknown", CLI_TEXT, "ID[,ID]", "map these beacons, whatever beacons.csv says of them", 0, 0},
    {0}};

static bool read_engine(const cli_arguments *arguments, rcal_engine_kind *engine) {
    const char *names[RCAL_ENGINE_COUNT];
    for (int kind = 0; kind < RCAL_ENGINE_COUNT; kind++)
        names[kind] = rcal_engine_name((rcal_engine_kind)kind);
    const int chosen =
        cli_choose("engine", cli_text(arguments, "engine", names[*engine]), names, RCAL_ENGINE_COUNT);
    if (chosen >= 0)
        *engine = (rcal_engine_kind)chosen;
    return chosen >= 0;
}

bool cli_read_filter_options(const cli_arguments *arguments, rcal_filter_options *options) {
    *options = rcal_filter_defaults();
    double box[4] = {NAN, NAN, NAN, NAN}, start[3] = {NAN, NAN, NAN};
    if (!read_engine(arguments, &options->engine) || cli_numbers(arguments, "box", 4, 4, box) < 0 ||
        cli_numbers(arguments, "start", 2, 3, start) < 0)
        return false;
    if (box[0] >= box[2] || box[1] >= box[3]) {
        cli_bad_usage("--box needs X0 < X1 and Y0 < Y1");
        return false;
    }
    options->box = (rcal_box){box[0], box[1], box[2], box[3]};
    options->start = (rcal_start){start[0], start[1], start[2], NAN, NAN};
    options->particles = (size_t)cli_integer(arguments, "particles", 0);
    options->resetting = !cli_given(arguments, "no-resetting");
    options->slip = cli_number(arguments, "slip", options->slip);
    options->inflation = cli_number(arguments, "inflate", options->inflation);
    options->dimensions = (int)cli_integer(arguments, "dimensions", 0);
    options->unscreened = cli_given(arguments, "no-screen");
    options->seed = arguments->seed;
    return true;
}

static bool hide_beacon(const char *id, size_t length, rcal_beacon *beacons, size_t count) {
    for (rcal_beacon *beacon = beacons; beacon < beacons + count; beacon++)
        if (strlen(beacon->id) == length && memcmp(beacon->id, id, length) == 0) {
            beacon->x = beacon->y = NAN;
            return true;
        }
    cli_bad_usage("--unknown names beacon '%.*s', which beacons.csv does not list", (int)length, id);
    return false;
}

static bool hide_beacons(const cli_arguments *arguments, rcal_beacon *beacons, size_t count) {
    const char *list;
    for (size_t n = 0; (list = cli_nth_text(arguments, "unknown", n)) != NULL; n++)
        for (size_t length = 0;; list += length + 1) {
            length = strcspn(list, ",");
            if (!hide_beacon(list, length, beacons, count))
                return false;
            if (list[length] == '\0')
                break;
        }
    return true;
}

static void note_beacons(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count,
                         rcal_notes *notes) {
    char ids[MOST_IDS_NAMED * (RCAL_ID_SIZE + 2) + 32] = "";
    size_t unseen = 0, length = 0;
    for (size_t j = 0; j < count; j++)
        if (rcal_calibration_beacon(calibration, beacons[j].id) == &calibration->unseen &&
            ++unseen <= MOST_IDS_NAMED)
            length += (size_t)snprintf(ids + length, sizeof ids - length, "%s%s", length ? ", " : "",
                                       beacons[j].id);
    if (unseen > MOST_IDS_NAMED)
        snprintf(ids + length, sizeof ids - length, " and %zu more", unseen - MOST_IDS_NAMED);
    if (unseen > 0)
        rcal_notes_add(
            notes, RCAL_NOTE_WARNING,
            "The calibration has not seen beacon%s %s, so %s the population's offset, %.3f m with sd "
            "%.3f m.",
            unseen > 1 ? "s" : "", ids, unseen > 1 ? "they get" : "it gets", calibration->unseen.offset,
            calibration->unseen.offset_sd);
    const rcal_layout layout = rcal_layout_of(beacons, count, calibration->noise.value[RCAL_SIGMA]);
    rcal_layout_warn(&layout, notes);
}

cli_exit cli_read_tracking_inputs(const cli_arguments *arguments, unsigned wanted, unsigned needed,
                                  rcal_filter_options *options, cli_tracking_inputs *inputs) {
    char *const *paths = arguments->operands + arguments->operand_count - 2;
    rcal_run *run = &inputs->run;
    rcal_error error;
    rcal_status status = rcal_calibration_file_read(paths[0], &inputs->file, &error);
    if (status == RCAL_OK)
        status =
            wanted ? rcal_run_read(paths[1], wanted | RCAL_RUN_VERBATIM, needed, run, &inputs->notes, &error)
                   : rcal_beacons_read(paths[1], run, &inputs->notes, &error);
    if (status == RCAL_OK && wanted && run->range_count == 0)
        status = RCAL_FAIL(&error, RCAL_BAD_INPUT,
                           "%s: a static run has no track; it needs ranges.csv or tdoa.csv", paths[1]);
    if (status == RCAL_OK && !(inputs->surveyed = calloc(run->beacon_count + 1, sizeof *run->beacons)))
        status = RCAL_OUT_OF_MEMORY(&error);
    if (status != RCAL_OK)
        return cli_fail(&error);
    memcpy(inputs->surveyed, run->beacons, run->beacon_count * sizeof *run->beacons);
    if (!hide_beacons(arguments, run->beacons, run->beacon_count))
        return CLI_BAD_USAGE;
    if (wanted && !options->unscreened &&
        rcal_screen(run, RCAL_SCREEN_FOR_TRACKING, 0, &inputs->notes, &error) != RCAL_OK)
        return cli_fail(&error);
    note_beacons(&inputs->file.calibration, run->beacons, run->beacon_count, &inputs->notes);
    rcal_filter_options_for(options, run);
    return CLI_DONE;
}

void cli_tracking_inputs_free(cli_tracking_inputs *inputs) {
    free(inputs->surveyed);
    rcal_notes_free(&inputs->notes);
    rcal_run_free(&inputs->run);
    rcal_calibration_file_free(&inputs->file);
}

bool cli_read_policy(const cli_arguments *arguments, rcal_policy *policy) {
    const char *name = cli_text(arguments, "policy", rcal_policy_names[RCAL_POLICY_ALL]);
    const int chosen = cli_choose("policy", name, rcal_policy_names, RCAL_POLICY_COUNT);
    *policy = chosen < 0 ? RCAL_POLICY_ALL : (rcal_policy)chosen;
    return chosen >= 0;
}
