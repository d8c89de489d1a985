#include "calib/cli/episode_output.h"
#include "calib/cli/filter_options.h"
#include "calib/cli/report_options.h"
#include "calib/cli/shard.h"
#include "calib/report/report.h"
#include "data/run_file.h"

#include <stdlib.h>
#include <string.h>

static const cli_option options[] = {
    {"policies", CLI_TEXT, "A,B", "the policies to compare (default: the first six)", 0, 0},
    {"output", CLI_OUTPUT, "EPISODES.csv", "write a row for each episode", 0, 0},
    {"seeds", CLI_INTEGER, "N", "repeat each episode with this many seeds (default 2)", 1, 100000},
    {"window", CLI_NUMBER, "S", "seconds for each ping (default 2)", 1e-6, 1e9},
    {"duration", CLI_NUMBER, "S", "the length of an episode (default 40; 100 with --hide)", 1e-6, 1e9},
    {"from", CLI_NUMBER, "S", "the first start, in seconds after the first range (default 5)", 0, 1e12},
    {"every", CLI_NUMBER, "S", "seconds between starts (default: half an episode; a whole one with --hide)",
     1e-6, 1e12},
    {"lock-radius", CLI_NUMBER, "M", "the error below which the robot is found (default: from the ranges)",
     1e-6, 1e9},
    {"hide", CLI_FLAG, NULL, "hide each beacon in turn, and map it from a known start", 0, 0},
    {"no-counterfactuals", CLI_FLAG, NULL, "do not follow up the pings that eig passed over", 0, 0},
    {"contaminate", CLI_NUMBER, "SHARE", "delay this share of the ranges by exponential amounts", 0, 0.99},
    {"delay", CLI_NUMBER, "M", "the mean of those delays (default: ten times the range noise)", 1e-6, 1e6},
    {"unaware", CLI_FLAG, NULL, "do not tell the filter of the contamination", 0, 0},
    {0}};

typedef struct {
    const cli_arguments *arguments;
    rcal_episode_options options;
    cli_shard shard;
    cli_report_request report;
    cli_tracking_inputs inputs;
    rcal_study study;
    rcal_study_summary summary;
    rcal_error error;
} job;

static bool read_policies(const char *list, rcal_episode_options *chosen) {
    chosen->policy_count = 0;
    for (size_t length = 0;; list += length + 1) {
        char word[RCAL_ID_SIZE];
        length = strcspn(list, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, list);
        const int policy = cli_choose("policy", word, rcal_policy_names, RCAL_POLICY_COUNT);
        if (policy < 0)
            return false;
        bool repeated = false;
        for (size_t p = 0; p < chosen->policy_count; p++)
            repeated |= chosen->policies[p] == (rcal_policy)policy;
        if (!repeated)
            chosen->policies[chosen->policy_count++] = (rcal_policy)policy;
        if (list[length] == '\0')
            return true;
    }
}

static bool read_options(const cli_arguments *arguments, rcal_episode_options *chosen) {
    const rcal_episode_options usual = rcal_episode_defaults(cli_given(arguments, "hide"));
    *chosen = usual;
    chosen->seeds = (size_t)cli_integer(arguments, "seeds", (long)usual.seeds);
    chosen->window = cli_number(arguments, "window", usual.window);
    chosen->duration = cli_number(arguments, "duration", usual.duration);
    chosen->from = cli_number(arguments, "from", usual.from);
    chosen->every = cli_number(arguments, "every", chosen->duration * usual.every / usual.duration);
    chosen->lock_radius = cli_number(arguments, "lock-radius", 0);
    chosen->counterfactuals &= !cli_given(arguments, "no-counterfactuals");
    chosen->contamination =
        (rcal_contamination){cli_number(arguments, "contaminate", 0), cli_number(arguments, "delay", 0),
                             cli_given(arguments, "unaware")};
    if (!cli_given(arguments, "contaminate") &&
        (cli_given(arguments, "delay") || cli_given(arguments, "unaware"))) {
        cli_bad_usage("--delay and --unaware need --contaminate");
        return false;
    }
    if (chosen->window > chosen->duration) {
        cli_bad_usage("a --window of %g s is longer than an episode of %g s", chosen->window,
                      chosen->duration);
        return false;
    }
    const char *policies = cli_text(arguments, "policies", NULL);
    return cli_read_filter_options(arguments, &chosen->filter) &&
           (!policies || read_policies(policies, chosen));
}

static rcal_status plan(job *work) {
    const rcal_status status = rcal_study_plan(&work->study, &work->inputs.file.calibration,
                                               &work->inputs.run, &work->options, &work->error);
    if (work->study.starts_left_out > 0)
        rcal_notes_add(&work->inputs.notes, RCAL_NOTE_WARNING,
                       "%zu of %zu starts are left out, for gaps in the ranges or the truth.",
                       work->study.starts_left_out, work->study.starts_left_out + work->study.start_count);
    return status;
}

static void show_progress(double share) {
    cli_progress("episodes", share);
}

static rcal_status play_or_merge(job *work) {
    if (!cli_given(work->arguments, "merge"))
        return rcal_study_run(&work->study, work->shard.index, work->shard.count, show_progress,
                              &work->error);
    rcal_status status = RCAL_OK;
    const char *path;
    for (size_t n = 0; status == RCAL_OK && (path = cli_nth_text(work->arguments, "merge", n)) != NULL; n++)
        status = cli_read_episode_rows(path, &work->study, &work->error);
    return status;
}

static rcal_status write_report(job *work) {
    rcal_example_decision *example = malloc(sizeof *example);
    if (!example)
        return RCAL_OUT_OF_MEMORY(&work->error);
    rcal_status status = rcal_study_example(&work->study, example, &work->error);
    if (status == RCAL_OK)
        status = cli_write_report(
            &work->report, rcal_report_episodes(&work->study, &work->summary, example, &work->inputs.notes),
            &work->error);
    free(example);
    return status;
}

/* The rows are staged first, so that a path that cannot be written fails before the work. */
static rcal_status study(job *work) {
    const char *path = cli_text(work->arguments, "output", NULL);
    rcal_output output = {0};
    FILE *rows = NULL;
    rcal_status status = plan(work);
    if (status == RCAL_OK && path)
        status = rcal_output_add(&output, path, &rows, &work->error);
    if (status == RCAL_OK)
        status = play_or_merge(work);
    if (status == RCAL_OK && work->shard.count == 1)
        status = rcal_study_summarise(&work->study, &work->summary, &work->error);
    if (status == RCAL_OK && rows)
        cli_write_episode_rows(rows, &work->study);
    status = rcal_output_finish(&output, status, &work->error);
    return status == RCAL_OK && cli_report_wanted(&work->report) ? write_report(work) : status;
}

static cli_exit tell(const job *work, rcal_status status) {
    const rcal_study_summary *summary = work->shard.count == 1 ? &work->summary : NULL;
    cli_print_warnings(&work->inputs.notes);
    if (status != RCAL_OK)
        return cli_fail(&work->error);
    if (work->arguments->json)
        return cli_print_json(cli_study_json(&work->study, summary, &work->inputs.notes));
    cli_print_study(&work->study, summary);
    return CLI_DONE;
}

static cli_exit run_episodes(const cli_arguments *arguments) {
    job work = {.arguments = arguments};
    if (!read_options(arguments, &work.options) || !cli_read_shard(arguments, &work.shard) ||
        !cli_read_report_request(arguments, &work.report))
        return CLI_BAD_USAGE;
    if (work.shard.count > 1 && cli_report_wanted(&work.report))
        return cli_bad_usage("a shard has no report; ask for one when merging");
    cli_exit outcome = cli_read_tracking_inputs(arguments, RCAL_RUN_ALL, RCAL_RUN_RANGES | RCAL_RUN_TRUTH,
                                                &work.options.filter, &work.inputs);
    if (outcome == CLI_DONE)
        outcome = tell(&work, study(&work));
    rcal_study_free(&work.study);
    cli_tracking_inputs_free(&work.inputs);
    return outcome;
}

const cli_command cli_command_episodes = {
    .name = "episodes",
    .operands = "CALIBRATION RUN",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "compare ping schedules by how soon they find the robot",
    .description =
        "Cuts short episodes from RUN. In each the robot starts lost, and may ping one of the beacons that "
        "answered in each window. Every policy meets the same episodes; the output gives their lock times, "
        "the "
        "paired differences, what the pings that eig passed over would have done, and a recommendation.\n\n"
        "The policies are all (every range, as a ceiling), round-robin, random, nearest, spread (the largest "
        "variance of the predicted range), eig (the largest expected information gain), eig2 (the same, "
        "looking "
        "two pings ahead) and eig-then-round-robin (for mapping). With --hide the default is round-robin, "
        "spread, "
        "eig and eig-then-round-robin.\n\n"
        "To share the work between machines, run the same command with each --shard I/N and its own -o, then "
        "once more with a --merge for each file.",
    .options = {options, cli_filter_options, cli_shard_options, cli_report_options},
    .run = run_episodes};
