#include "calib/cli/episode_output.h"
#include "calib/cli/filter_options.h"
#include "calib/cli/report_options.h"
#include "calib/cli/shard.h"
#include "calib/report/report.h"
#include "data/run_file.h"
#include "data/table/spelling.h"

#include <stdlib.h>

static const cli_option options[] = {
    {"policies", CLI_TEXT, "A,B", "the policies to compare (default: the first six)"},
    {"output", CLI_OUTPUT, "EPISODES.csv", "write a row for each episode"},
    {"seeds", CLI_INTEGER, "N", "repeat each episode with this many seeds (default 2)", 1, 100000},
    {"window", CLI_NUMBER, "S", "seconds for each ping (default 2)", 1e-6, 1e9},
    {"duration", CLI_NUMBER, "S", "the length of an episode (default 40; 100 with --hide)", 1e-6, 1e9},
    {"from", CLI_NUMBER, "S", "the first start, in seconds after the first range (default 5)", 0, 1e12},
    {"every", CLI_NUMBER, "S", "seconds between starts (default: half an episode; a whole one with --hide)",
     1e-6, 1e12},
    {"lock-radius", CLI_NUMBER, "M", "the error below which the robot is found (default: from the ranges)",
     1e-6, 1e9},
    {"hide", CLI_FLAG, NULL, "hide each beacon in turn, and map it from a known start"},
    {"no-counterfactuals", CLI_FLAG, NULL, "do not follow up the pings that eig passed over"},
    {"contaminate", CLI_NUMBER, "SHARE", "delay this share of the ranges by exponential amounts", 0, 0.99},
    {"delay", CLI_NUMBER, "M", "the mean of those delays (default: ten times the range noise)", 1e-6, 1e6},
    {"unaware", CLI_FLAG, NULL, "do not tell the filter of the contamination"},
    {0}};

static void read_policies(const char *list, rcal_episode_options *chosen) {
    bool listed[RCAL_POLICY_COUNT] = {false};
    chosen->policy_count = 0;
    for (char word[RCAL_ITEM_SIZE]; rcal_list_next(&list, ',', word);) {
        const rcal_policy policy = cli_parse_policy(word);
        if (!listed[policy])
            chosen->policies[chosen->policy_count++] = policy;
        listed[policy] = true;
    }
}

static void read_options(const cli_call *call, rcal_episode_options *chosen) {
    const rcal_episode_options usual = rcal_episode_defaults(cli_given(call, "hide"));
    *chosen = usual;
    chosen->seeds = cli_count(call, "seeds", usual.seeds);
    chosen->window = cli_number(call, "window", usual.window);
    chosen->duration = cli_number(call, "duration", usual.duration);
    chosen->from = cli_number(call, "from", usual.from);
    chosen->every = cli_number(call, "every", chosen->duration * usual.every / usual.duration);
    chosen->lock_radius = cli_number(call, "lock-radius", 0);
    chosen->counterfactuals &= !cli_given(call, "no-counterfactuals");
    chosen->contamination = (rcal_contamination){cli_number(call, "contaminate", 0),
                                                 cli_number(call, "delay", 0), cli_given(call, "unaware")};
    if (!cli_given(call, "contaminate") && (cli_given(call, "delay") || cli_given(call, "unaware")))
        cli_bad_usage("--delay and --unaware need --contaminate");
    if (chosen->window > chosen->duration)
        cli_bad_usage("a --window of %g s is longer than an episode of %g s", chosen->window,
                      chosen->duration);
    cli_read_filter_options(call, &chosen->filter);
    if (cli_given(call, "policies"))
        read_policies(cli_text(call, "policies", NULL), chosen);
}

/* The rows are staged first, so that a path that cannot be written fails before the work. */
static void play_or_merge(cli_call *call, cli_shard shard, rcal_study *study, rcal_study_summary *summary) {
    const char *path = cli_text(call, "output", NULL);
    rcal_output output = {0};
    FILE *rows = NULL;
    if (path)
        cli_require(call, rcal_output_add(&output, path, &rows, &call->error));
    if (!cli_given(call, "merge"))
        cli_require(call, rcal_study_run(study, shard.index, shard.count, cli_progress, &call->error));
    for (size_t n = 0; (path = cli_nth_text(call, "merge", n)) != NULL; n++)
        cli_require(call, cli_read_episode_rows(path, study, &call->error));
    if (summary)
        cli_require(call, rcal_study_summarise(study, summary, &call->error));
    if (rows)
        cli_write_episode_rows(rows, study);
    cli_require(call, rcal_output_finish(&output, RCAL_OK, &call->error));
}

static cli_exit run_episodes(cli_call *call) {
    rcal_episode_options chosen;
    read_options(call, &chosen);
    const cli_shard shard = cli_read_shard(call);
    const cli_report_request report = cli_read_report_request(call);
    if (shard.count > 1 && cli_report_wanted(&report))
        cli_bad_usage("a shard has no report; ask for one when merging");
    const unsigned needed = RCAL_RUN_RANGES | RCAL_RUN_TRUTH;
    RCAL_AUTO(cli_inputs) inputs = cli_read_inputs(call, RCAL_RUN_ALL, needed, &chosen.filter);
    RCAL_AUTO(rcal_study) study = {0};
    rcal_study_summary whole = {0}, *summary = shard.count == 1 ? &whole : NULL;
    const rcal_status planned =
        rcal_study_plan(&study, &inputs.file.calibration, &inputs.run, &chosen, &call->error);
    if (study.starts_left_out > 0)
        rcal_notes_add(&call->notes, RCAL_NOTE_WARNING,
                       "%zu of %zu starts are left out, for gaps in the ranges or the truth.",
                       study.starts_left_out, study.starts_left_out + study.start_count);
    cli_require(call, planned);
    play_or_merge(call, shard, &study, summary);
    if (cli_report_wanted(&report)) {
        rcal_example_decision *example = cli_allocated(malloc(sizeof *example));
        cli_require(call, rcal_study_example(&study, example, &call->error));
        cli_write_report(call, &report, rcal_report_episodes(&study, summary, example, &call->notes));
        free(example);
    }
    cli_warn(call);
    if (call->json)
        cli_print_json(cli_study_json(&study, summary, &call->notes));
    else
        cli_print_study(&study, summary);
    return CLI_DONE;
}

const cli_command cli_command_episodes = {
    .name = "episodes",
    .operands = "CALIBRATION RUN",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "compare ping schedules by how soon they find the robot",
    .description = "Cuts short episodes from RUN. In each the robot starts lost, and may ping one of the "
                   "beacons that answered in each window. Every policy meets the same episodes; the output "
                   "gives their lock times, the paired differences, what the pings that eig passed over "
                   "would have done, and a recommendation.\n\n"
                   "The policies are all (every range, as a ceiling), round-robin, random, nearest, spread "
                   "(the largest variance of the predicted range), eig (the largest expected information "
                   "gain), eig2 (the same, looking two pings ahead) and eig-then-round-robin (for mapping). "
                   "With --hide the default is round-robin, spread, eig and eig-then-round-robin.\n\n"
                   "To share the work between machines, run the same command with each --shard I/N and its "
                   "own -o, then once more with a --merge for each file.",
    .options = {options, cli_filter_options, cli_shard_options, cli_report_options},
    .run = run_episodes};
