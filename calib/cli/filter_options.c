#include "calib/cli/filter_options.h"

#include "calib/check/check.h"
#include "calib/screen/screen.h"
#include "data/run/import.h"
#include "data/run/match.h"
#include "data/run_file.h"
#include "data/table/spelling.h"
#include "filter/replay/enough.h"
#include "filter/replay/replay.h"
#include "model/layout.h"
#include "model/sensor/site.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_IDS_NAMED = 6 };

const cli_option cli_filter_options[] = {
    {"engine", CLI_TEXT, "NAME", "mixture or bootstrap (default mixture)"},
    {"particles", CLI_INTEGER, "N", "particles (default 10000), or the mixture's most hypotheses (1024)",
     RCAL_MIN_PARTICLES, RCAL_MAX_PARTICLES},
    {"box", CLI_TEXT, "X0,Y0,X1,Y1",
     "where the robot may be (default: from the beacons and the calibration)"},
    {"no-resetting", CLI_FLAG, NULL, "never seed the belief afresh when the ranges contradict it"},
    {"slip", CLI_NUMBER, "P", "the chance in each second that the robot is carried off (default 1e-6)", 0, 1},
    {"inflate", CLI_NUMBER, "K", "multiply the motion noise by this (default 1)", 1e-3, 1e4},
    {"dimensions", CLI_INTEGER, "N", "2, or 3 to track the height too (default: as the calibration's run)", 2,
     3},
    CLI_NO_SCREEN_OPTION,
    {0}};

const cli_option cli_start_options[] = {
    {"start", CLI_TEXT, "X,Y[,HEADING]",
     "the pose where the log begins, with the heading in radians (default: unknown)"},
    {"unknown", CLI_TEXT, "ID[,ID]", "map these beacons, whatever beacons.csv says of them"},
    {0}};

void cli_read_filter_options(const cli_call *call, rcal_filter_options *options) {
    *options = rcal_filter_defaults();
    double box[4] = {NAN, NAN, NAN, NAN}, start[3] = {NAN, NAN, NAN};
    const char *engines[RCAL_ENGINE_COUNT];
    for (rcal_engine_kind kind = 0; kind < RCAL_ENGINE_COUNT; kind++)
        engines[kind] = rcal_engine_name(kind);
    options->engine =
        cli_choose("engine", cli_text(call, "engine", engines[options->engine]), engines, RCAL_ENGINE_COUNT);
    cli_numbers(call, "box", 4, 4, box);
    cli_numbers(call, "start", 2, 3, start);
    if (box[0] >= box[2] || box[1] >= box[3])
        cli_bad_usage("--box needs X0 < X1 and Y0 < Y1");
    options->box = (rcal_box){box[0], box[1], box[2], box[3]};
    options->start = (rcal_start){start[0], start[1], start[2], NAN, NAN};
    options->particles = cli_count(call, "particles", 0);
    options->resetting = !cli_given(call, "no-resetting");
    options->slip = cli_number(call, "slip", options->slip);
    options->inflation = cli_number(call, "inflate", options->inflation);
    options->dimensions = (int)cli_count(call, "dimensions", 0);
    options->unscreened = cli_given(call, "no-screen");
    options->seed = call->seed;
}

static void hide_beacons(const cli_call *call, const rcal_run *run) {
    const char *list;
    char id[RCAL_ITEM_SIZE];
    for (size_t n = 0; (list = cli_nth_text(call, "unknown", n)) != NULL; n++)
        while (rcal_list_next(&list, ',', id)) {
            const int j = rcal_run_find_beacon(run, id);
            if (j < 0)
                cli_bad_usage("--unknown names beacon '%s', which beacons.csv does not list", id);
            run->beacons[j].x = run->beacons[j].y = NAN;
        }
}

static void note_beacons(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count,
                         rcal_notes *notes) {
    char ids[RCAL_MESSAGE_SIZE] = "";
    size_t unseen = 0;
    for (size_t j = 0; j < count; j++)
        if (rcal_calibration_beacon(calibration, beacons[j].id) == &calibration->unseen &&
            ++unseen <= MOST_IDS_NAMED)
            rcal_append(ids, ", ", "%s", beacons[j].id);
    if (unseen > MOST_IDS_NAMED)
        rcal_append(ids, " ", "and %zu more", unseen - MOST_IDS_NAMED);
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

/* Whether the calibration's intervals miss most of the first ranges, about the track that they give. */
static bool is_contradicted(const rcal_calibration_file *file, rcal_run start) {
    enum { FIRST_RANGES = 2000 };
    start.truth_count = 0;
    start.range_count = start.range_count < FIRST_RANGES ? start.range_count : FIRST_RANGES;
    rcal_check check;
    rcal_error ignored;
    if (rcal_check_run(file, &start, NAN, &check, &ignored) != RCAL_OK)
        return true;
    const bool misses = check.coverage_90 < 0.4;
    rcal_check_free(&check);
    return misses;
}

/* With no survey at all, only the ranges can show that the radios were set up elsewhere. Differences map
 * nothing. */
static void recall_beacons(cli_call *call, const rcal_calibration_file *file, rcal_run *run) {
    const bool may_be_elsewhere =
        rcal_surveyed_count(run) == 0 && run->range_count > 0 && rcal_is_distance(run->ranges->kind);
    const size_t recalled = rcal_recall_beacons(&file->calibration, run->beacons, run->beacon_count);
    if (recalled > 0 && may_be_elsewhere && is_contradicted(file, *run)) {
        rcal_notes_add(&call->notes, RCAL_NOTE_WARNING,
                       "The ranges do not fit the beacons' positions that the calibration found, so they are "
                       "mapped afresh.");
        for (size_t j = 0; j < run->beacon_count; j++)
            run->beacons[j].x = run->beacons[j].y = NAN;
    } else if (recalled > 0 && !cli_given(call, "unknown")) {
        rcal_notes_add(&call->notes, RCAL_NOTE_WARNING,
                       "The calibration's position is used for %zu unsurveyed beacon%s. If any has moved "
                       "since, replay --unknown maps it afresh.",
                       recalled, rcal_plural(recalled));
    }
}

cli_inputs cli_read_inputs(cli_call *call, unsigned wanted, unsigned needed, rcal_filter_options *options) {
    char *const *paths = call->operands + call->operand_count - 2;
    cli_inputs inputs = {0};
    rcal_run *run = &inputs.run;
    cli_require(call, rcal_calibration_file_read(paths[0], &inputs.file, &call->error));
    cli_require(call, wanted ? rcal_run_read(paths[1], wanted | RCAL_RUN_VERBATIM, needed, run, &call->notes,
                                             &call->error)
                             : rcal_beacons_read(paths[1], run, &call->notes, &call->error));
    if (wanted && run->range_count == 0)
        cli_fail(call, "%s: a static run has no track; it needs ranges.csv or tdoa.csv", paths[1]);
    rcal_match_calibration(&inputs.file, run, &call->notes);
    recall_beacons(call, &inputs.file, run);
    inputs.surveyed = cli_allocated(calloc(run->beacon_count + 1, sizeof *run->beacons));
    memcpy(inputs.surveyed, run->beacons, run->beacon_count * sizeof *run->beacons);
    hide_beacons(call, run);
    if (wanted && !options->unscreened)
        cli_require(call, rcal_screen(run, RCAL_SCREEN_FOR_TRACKING, 0, &call->notes, &call->error));
    note_beacons(&inputs.file.calibration, run->beacons, run->beacon_count, &call->notes);
    rcal_filter_options_for(options, run);
    if (wanted)
        cli_require(call, rcal_replay_check_beacons(&inputs.file.calibration, run, options, &call->error));
    return inputs;
}

void cli_inputs_free(cli_inputs *inputs) {
    free(inputs->surveyed);

    rcal_run_free(&inputs->run);
    rcal_calibration_file_free(&inputs->file);
}

rcal_policy cli_parse_policy(const char *name) {
    return (rcal_policy)cli_choose("policy", name, rcal_policy_names, RCAL_POLICY_COUNT);
}
