/* rangecal import: makes a run from logs in other layouts. */
#include "data/run/import.h"
#include "calib/cli/paths.h"
#include "data/json.h"
#include "data/run_file.h"

enum { RANGES, BEACONS, TRUTH, ODOMETRY, PAIRS, KINDS, MAX_DISTANCES = 4096 };

static const struct {
    const char *files, *columns;
    bool may_be_several;
} kinds[KINDS] = {{"ranges", "ranges-columns", true},
                  {"beacons", "beacons-columns", false},
                  {"truth", "truth-columns", false},
                  {"odometry", "odometry-columns", false},
                  {"pairs", "pairs-columns", true}};

static const cli_option options[] = {
    {"output", CLI_OUTPUT, "RUN", "the folder to write (required)", 0, 0},
    {"ranges", CLI_INPUT, "FILE", "ranges; repeat it, or quote a pattern, for several files", 0, 0},
    {"ranges-columns", CLI_TEXT, "MAP", "time, beacon, range; and x, y, z without --beacons", 0, 0},
    {"wide", CLI_FLAG, NULL, "the ranges have a column a beacon; MAP then has time and the ids", 0, 0},
    {"beacons", CLI_INPUT, "FILE", "the beacons' positions (default: x, y and z in the ranges)", 0, 0},
    {"beacons-columns", CLI_TEXT, "MAP", "beacon, x, y, z", 0, 0},
    {"truth", CLI_INPUT, "FILE", "the true track, as a table or in the TUM format", 0, 0},
    {"truth-columns", CLI_TEXT, "MAP", "time, x, y, z; heading, or qx, qy, qz, qw", 0, 0},
    {"odometry", CLI_INPUT, "FILE", "odometry as steps, poses or speeds", 0, 0},
    {"odometry-columns", CLI_TEXT, "MAP", "time; distance, dheading or x, y, heading or speed, turn_rate", 0,
     0},
    {"speeds-at", CLI_TEXT, "WHEN", "the speeds that hold over a step: mean (default), start or end", 0, 0},
    {"pairs", CLI_INPUT, "FILE", "ranges at measured distances; may be several files", 0, 0},
    {"pairs-columns", CLI_TEXT, "MAP", "distance, range, beacon, link", 0, 0},
    {"distances", CLI_TEXT, "D,...",
     "metres, one for each file of pairs (default: a column, or 30m in the name)", 0, 0},
    {"rise", CLI_NUMBER, "H", "metres of height between the radios that the distances leave out (default 0)",
     -1e6, 1e6},
    {0}};

static cli_exit find_files(const cli_arguments *arguments, size_t kind, glob_t *found) {
    const char *name = NULL;
    for (size_t i = 0; (name = cli_nth_text(arguments, kinds[kind].files, i)); i++)
        if (!cli_find_files(name, found))
            return cli_fail(&(rcal_error){"cannot list the files"});
    if (found->gl_pathc > 1 && !kinds[kind].may_be_several)
        return cli_bad_usage("--%s takes one file", kinds[kind].files);
    if (found->gl_pathc == 0 && cli_given(arguments, kinds[kind].columns))
        return cli_bad_usage("--%s needs --%s", kinds[kind].columns, kinds[kind].files);
    return CLI_DONE;
}

static cli_exit describe(const cli_arguments *arguments, const rcal_run *run, const rcal_notes *notes) {
    const size_t counts[KINDS] = {run->range_count, run->beacon_count, run->truth_count, run->step_count,
                                  run->pair_count};
    const char *folder = cli_text(arguments, "output", "");
    if (arguments->json) {
        json_t *object =
            json_pack("{s:o, s:o}", "run", rcal_json_text(folder), "notes", rcal_json_notes(notes));
        for (size_t kind = 0; kind < KINDS; kind++)
            rcal_json_set_count(object, kinds[kind].files, counts[kind]);
        return cli_print_json(object);
    }
    for (size_t i = 0; i < notes->count; i++)
        if (notes->items[i].kind != RCAL_NOTE_WARNING)
            puts(notes->items[i].text);
    for (size_t kind = 0; kind < KINDS; kind++)
        if (counts[kind] > 0)
            printf("%-9s %9zu\n", kinds[kind].files, counts[kind]);
    printf("Wrote %s. `rangecal inspect` looks it over for mistakes.\n", folder);
    return CLI_DONE;
}

static cli_exit import_and_write(const cli_arguments *arguments, const rcal_import *import) {
    rcal_run run;
    rcal_notes notes = {0};
    rcal_error error = {""};
    rcal_status status = rcal_import_run(import, &run, &notes, &error);
    if (status == RCAL_OK)
        status = rcal_run_update(cli_text(arguments, "output", ""), &run, &notes, &error);
    cli_print_warnings(&notes);
    const cli_exit result = status == RCAL_OK ? describe(arguments, &run, &notes) : cli_fail(&error);
    rcal_notes_free(&notes);
    rcal_run_free(&run);
    return result;
}

static cli_exit import_files(const cli_arguments *arguments, const glob_t found[KINDS]) {
    static const char *const moments[] = {"mean", "start", "end"};
    rcal_import import = {.wide = cli_given(arguments, "wide"), .rise = cli_number(arguments, "rise", 0)};
    rcal_import_files *const files[KINDS] = {&import.ranges, &import.beacons, &import.truth, &import.odometry,
                                             &import.pairs};
    size_t total = 0;
    for (size_t kind = 0; kind < KINDS; kind++) {
        *files[kind] = (rcal_import_files){(const char *const *)found[kind].gl_pathv, found[kind].gl_pathc,
                                           cli_text(arguments, kinds[kind].columns, NULL)};
        total += found[kind].gl_pathc;
    }
    if (total == 0)
        return cli_bad_usage(
            "name the files to import, with --ranges, --beacons, --truth, --odometry or --pairs");
    double distances[MAX_DISTANCES];
    const int given = cli_numbers(arguments, "distances", 1, MAX_DISTANCES, distances);
    const int moment =
        cli_choose("moment", cli_text(arguments, "speeds-at", "mean"), moments, RCAL_COUNT(moments));
    if (given < 0 || moment < 0)
        return CLI_BAD_USAGE;
    if (given > 0 && (size_t)given != import.pairs.count)
        return cli_bad_usage("--distances has %d values for %zu files of pairs", given, import.pairs.count);
    import.distances = given > 0 ? distances : NULL;
    import.speeds_at = (rcal_speeds_at)moment;
    return import_and_write(arguments, &import);
}

static cli_exit run_import(const cli_arguments *arguments) {
    if (!cli_given(arguments, "output"))
        return cli_bad_usage("name the folder to write with -o RUN");
    glob_t found[KINDS] = {0};
    cli_exit result = CLI_DONE;
    for (size_t kind = 0; result == CLI_DONE && kind < KINDS; kind++)
        result = find_files(arguments, kind, &found[kind]);
    if (result == CLI_DONE)
        result = import_files(arguments, found);
    for (size_t kind = 0; kind < KINDS; kind++)
        globfree(&found[kind]);
    return result;
}

const cli_command cli_command_import = {
    .name = "import",
    .operands = "",
    .summary = "make a run from logs in other layouts",
    .description =
        "Reads tables with any usual separator, names and units, and writes them as a run, in seconds, "
        "metres "
        "and radians. It knows ROS exports, TUM trajectories, headerless text, a file or a column a beacon, "
        "and odometry as poses or speeds. Files of RUN that the import does not replace are kept.\n\n"
        "A MAP says what the names in the header do not. It is a list, with commas, of FIELD=COLUMN, "
        "FIELD=COLUMN:UNIT, FIELD=:UNIT or FIELD=@VALUE, where a column is a name or a number from 1. For "
        "example: --ranges-columns time=1:ms,beacon=@A0,range=dist:cm",
    .options = {options},
    .run = run_import,
    .output_files = RCAL_RUN_FILES};
