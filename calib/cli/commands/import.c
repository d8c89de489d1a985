/* rangecal import: makes a run from logs in other layouts. */
#include "data/run/import.h"
#include "calib/cli/frame.h"
#include "data/json.h"
#include "data/run_file.h"
#include "model/layout.h"
#include "model/numeric/text.h"

#include <string.h>

enum { MAX_DISTANCES = 4096, LIST_SIZE = 4096 };

/* Each kind of log has three options, named after it. */
static rcal_text name_of(rcal_log_kind kind) {
    return rcal_format("%.*s", (int)strcspn(rcal_log_file(kind), "."), rcal_log_file(kind));
}

#define LOG_OPTIONS(kind, files, fields)                                                        \
    {kind, CLI_INPUT, "FILE", files, 0, 0}, {kind "-columns", CLI_TEXT, "MAP", fields, 0, 0}, { \
        kind "-where", CLI_TEXT, "ROWS", "take only these rows of the " kind, 0, 0              \
    }

static const cli_option options[] = {
    {"output", CLI_OUTPUT, "RUN", "the folder to write (required)", 0, 0},
    LOG_OPTIONS("ranges", "ranges; repeat it, or quote a pattern, for several files",
                "time, beacon, range, tag; and x, y, z without --beacons"),
    {"wide", CLI_FLAG, NULL, "the ranges have a column a beacon; MAP then has time, tag and the ids", 0, 0},
    LOG_OPTIONS("tdoa", "time differences, as distances; may be several files",
                "time, beacon, reference, difference, tag"),
    LOG_OPTIONS("beacons", "the beacons' positions (default: x, y and z in the ranges)",
                "beacon, x, y, z, sd"),
    LOG_OPTIONS("truth", "the true track, as a table or in the TUM format",
                "time, x, y, z, sd; heading, or qx, qy, qz, qw"),
    LOG_OPTIONS("odometry", "odometry as steps, poses or speeds",
                "time; distance, dheading, lateral; or a pose; or speed, turn_rate, lateral_speed"),
    {"speeds-at", CLI_TEXT, "WHEN", "the speeds that hold over a step: mean (default), start or end", 0, 0},
    LOG_OPTIONS("pairs", "ranges at measured distances, or between beacons; may be several files",
                "distance, range, beacon, from, link"),
    {"distances", CLI_TEXT, "D,...",
     "metres, one for each file of pairs (default: a column, or 30m in the name)", 0, 0},
    {"rise", CLI_NUMBER, "H", "metres of height between the radios that the distances leave out (default 0)",
     -1e6, 1e6},
    {"up", CLI_TEXT, "y|z", "the axis that points up in the truth and the beacons (default z)", 0, 0},
    {"rename", CLI_TEXT, "OLD=NEW,...", "give beacons or tags in the measurements other ids", 0, 0},
    {"ignore", CLI_TEXT, "ID,...", "leave out these beacons or tags", 0, 0},
    {0}};

typedef struct {
    cli_call *call;
    rcal_import import;
    glob_t found[RCAL_LOG_KINDS];
    char mappings[RCAL_LOG_KINDS][LIST_SIZE], conditions[RCAL_LOG_KINDS][LIST_SIZE];
    char renamed[LIST_SIZE], ignored[LIST_SIZE];
    double distances[MAX_DISTANCES];
} request;

/* Joins with commas the values of an option that may be repeated; null when it was not given. */
static const char *join(cli_call *call, const char *name, const char *suffix, char list[LIST_SIZE]) {
    const rcal_text option = rcal_format("%s%s", name, suffix);
    const char *text = NULL;
    size_t length = 0;
    for (size_t i = 0; length < LIST_SIZE && (text = cli_nth_text(call, option.text, i)); i++)
        length += (size_t)snprintf(list + length, LIST_SIZE - length, "%s%s", i ? "," : "", text);
    if (length >= LIST_SIZE)
        cli_bad_usage("--%s is longer than the limit of %d bytes", option.text, LIST_SIZE - 1);
    return length > 0 ? list : NULL;
}

static void find_files(request *r, rcal_log_kind kind) {
    glob_t *found = &r->found[kind];
    const char *name = NULL;
    for (size_t i = 0; (name = cli_nth_text(r->call, name_of(kind).text, i)); i++)
        if (!cli_find_files(name, found))
            cli_fail(r->call, "cannot list the files");
    rcal_import_files *files = &r->import.files[kind];
    *files = (rcal_import_files){.paths = (const char *const *)found->gl_pathv, .count = found->gl_pathc};
    files->mapping = join(r->call, name_of(kind).text, "-columns", r->mappings[kind]);
    files->where = join(r->call, name_of(kind).text, "-where", r->conditions[kind]);
    if (files->count > 1 && kind >= RCAL_LOG_BEACONS && kind <= RCAL_LOG_ODOMETRY)
        cli_bad_usage("--%s takes one file", name_of(kind).text);
    if (files->count == 0 && (files->mapping || files->where))
        cli_bad_usage("--%s-%s needs --%s", name_of(kind).text, files->mapping ? "columns" : "where",
                      name_of(kind).text);
}

static bool is_list_of_renamings(const char *list) {
    for (const char *item = list; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL) {
        const size_t old = strcspn(item, "=,");
        if (old == 0 || item[old] != '=' || strcspn(item + old + 1, "=,") == 0)
            return false;
    }
    return true;
}

static void read_request(request *r) {
    static const char *const moments[] = {"mean", "start", "end"};
    static const char *const axes[] = {"z", "y"};
    cli_call *call = r->call;
    rcal_import *import = &r->import;

    size_t total = 0;
    for (rcal_log_kind kind = 0; kind < RCAL_LOG_KINDS; kind++) {
        find_files(r, kind);
        total += import->files[kind].count;
    }
    import->renamed = join(call, "rename", "", r->renamed);
    import->ignored = join(call, "ignore", "", r->ignored);

    if (total == 0)
        cli_bad_usage(
            "name the files to import, with --ranges, --tdoa, --beacons, --truth, --odometry or --pairs");
    if (!is_list_of_renamings(import->renamed))
        cli_bad_usage("--rename needs OLD=NEW, not '%s'", import->renamed);
    const int given = cli_numbers(call, "distances", 1, MAX_DISTANCES, r->distances);
    const int moment =
        cli_choose("moment", cli_text(call, "speeds-at", "mean"), moments, RCAL_COUNT(moments));
    const int up = cli_choose("axis", cli_text(call, "up", "z"), axes, RCAL_COUNT(axes));

    if (given > 0 && (size_t)given != import->files[RCAL_LOG_PAIRS].count)
        cli_bad_usage("--distances has %d values for %zu files of pairs", given,
                      import->files[RCAL_LOG_PAIRS].count);
    import->distances = given > 0 ? r->distances : NULL;
    import->speeds_at = (rcal_speeds_at)moment;
    import->y_up = up == 1;
    import->wide = cli_given(call, "wide");
    import->rise = cli_number(call, "rise", 0);
}

static void describe(const cli_call *call, const rcal_run *run, const rcal_notes *notes) {
    const char *folder = cli_text(call, "output", "");
    if (call->json) {
        json_t *object =
            json_pack("{s:o, s:o}", "run", rcal_json_text(folder), "notes", rcal_json_notes(notes));
        for (rcal_log_kind kind = 0; kind < RCAL_LOG_KINDS; kind++)
            rcal_json_set_count(object, name_of(kind).text, rcal_run_rows(run, kind));
        rcal_json_set_count(object, "tags", run->tag_count);
        cli_print_json(object);
        return;
    }
    for (size_t i = 0; i < notes->count; i++)
        if (notes->items[i].kind != RCAL_NOTE_WARNING)
            puts(notes->items[i].text);
    for (rcal_log_kind kind = 0; kind < RCAL_LOG_KINDS; kind++)
        if (rcal_run_rows(run, kind) > 0)
            printf("%-9s %9zu\n", name_of(kind).text, rcal_run_rows(run, kind));
    if (run->tag_count > 0)
        printf("%-9s %9zu\n", "tags", run->tag_count);
    printf("Wrote %s. `rangecal inspect` looks it over for mistakes.\n", folder);
}

static cli_exit run_import(cli_call *call) {
    if (!cli_given(call, "output"))
        cli_bad_usage("name the folder to write with -o RUN");
    request r = {.call = call};
    read_request(&r);
    rcal_run run;
    cli_require(call, rcal_import_run(&r.import, &run, &call->notes, &call->error));
    const size_t unsurveyed = run.range_count > 0 ? run.beacon_count - rcal_surveyed_count(&run) : 0;
    if (unsurveyed > 0)
        rcal_notes_add(&call->notes, RCAL_NOTE_WARNING, "no position is given for %zu of the %zu beacons",
                       unsurveyed, run.beacon_count);
    cli_require(call, rcal_run_update(cli_text(call, "output", ""), &run, &call->notes, &call->error));
    cli_warn(call);
    describe(call, &run, &call->notes);
    rcal_run_free(&run);
    for (size_t kind = 0; kind < RCAL_LOG_KINDS; kind++)
        globfree(&r.found[kind]);
    return CLI_DONE;
}

const cli_command cli_command_import = {
    .name = "import",
    .operands = "",
    .summary = "make a run from logs in other layouts",
    .description =
        "Reads tables with any usual separator, names and units, and writes them as a run, in seconds, "
        "metres and radians. It knows ROS exports, motion capture, TUM trajectories, headerless text, a "
        "serial monitor's lines, a file or a column a beacon, and odometry as poses or speeds. It prints the "
        "column that it took for each field. Files of RUN that the import does not replace are kept.\n\n"
        "A MAP says what the names in the header do not. It is a list, with commas, of FIELD=COLUMN, "
        "FIELD=COLUMN:UNIT, FIELD=:UNIT or FIELD=@VALUE, where a column is a name or a number from 1. For "
        "example: --ranges-columns time=1:ms,beacon=@A0,range=dist:cm. A time may be a frame number, "
        "time=Frame:100Hz, or seconds and nanoseconds, time=1+2.\n\n"
        "ROWS is a list, with commas, of COLUMN=VALUE or COLUMN!=VALUE, which a row must all meet. A bar "
        "separates values of which any will do.",
    .options = {options},
    .run = run_import,
    .output_files = RCAL_RUN_FILES};
