#include "calib/cli/episode_output.h"

#include "data/json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static int name_width(const rcal_study *study) {
    size_t width = strlen("policy");
    for (size_t p = 0; p < study->options.policy_count; p++) {
        const size_t length = strlen(rcal_policy_names[study->options.policies[p]]);
        width = length > width ? length : width;
    }
    return (int)width;
}

static void print_setting(const rcal_study *study) {
    const rcal_episode_options *options = &study->options;
    printf("%zu episodes a policy, of %g s from %zu starts, with a ping every %g s (%s engine).\n",
           rcal_study_trials(study), options->duration, study->start_count, options->window,
           rcal_engine_name(options->filter.engine));
    printf("%s, and is locked once its error stays below %g m.\n",
           options->hide ? "Each beacon in turn is hidden" : "The robot starts lost", options->lock_radius);
    if (options->contamination.share > 0)
        printf("%g%% of the ranges are delayed by %.3g m on average, which the filter %s.\n",
               100 * options->contamination.share, options->contamination.delay,
               options->contamination.unaware ? "does not know" : "allows for");
}

static void print_locks(const rcal_study *study, const rcal_study_summary *summary) {
    const int width = name_width(study);
    printf("\n%-*s  median lock (s)  mean lock (s)  never locked  wrong windows  late error (m)\n", width,
           "policy");
    for (const rcal_policy_summary *p = summary->policies;
         p < summary->policies + study->options.policy_count; p++)
        printf("%-*s  %15.1f  %13.2f  %11.0f%%  %12.0f%%  %14.3f\n", width, rcal_policy_names[p->policy],
               p->median_lock, p->mean_lock, 100 * p->never_locked, 100 * p->wrong_windows, p->median_error);
}

static void print_maps(const rcal_study *study, const rcal_study_summary *summary) {
    const int width = name_width(study);
    const rcal_text labels[] = {
        rcal_format("median map error (m) at %g, %g, %g s", summary->checkpoints[0], summary->checkpoints[1],
                    summary->checkpoints[2]),
        rcal_format("within %.3g m at %g s", summary->map_radius, summary->checkpoints[1]),
        rcal_format("robot ever %.3g m off", summary->stray_radius)};
    printf("\n%-*s  %s  %s  %s\n", width, "policy", labels[0].text, labels[1].text, labels[2].text);
    for (const rcal_policy_summary *p = summary->policies;
         p < summary->policies + study->options.policy_count; p++)
        printf("%-*s  %*.2f %7.2f %7.2f  %*.0f%%  %*.0f%%\n", width, rcal_policy_names[p->policy],
               (int)strlen(labels[0].text) - 16, p->map_error[0], p->map_error[1], p->map_error[2],
               (int)strlen(labels[1].text) - 1, 100 * p->mapped, (int)strlen(labels[2].text) - 1,
               100 * p->strayed);
}

static void print_differences(const rcal_study *study, const rcal_study_summary *summary) {
    if (study->options.policy_count < 2)
        return;
    printf("\nMean lock minus that of %s, paired, with 95%% intervals that allow for overlap:\n",
           rcal_policy_names[summary->recommended]);
    for (size_t p = 0; p < study->options.policy_count; p++) {
        const rcal_policy policy = study->options.policies[p];
        if (policy == summary->recommended)
            continue;
        const rcal_policy_difference d = rcal_study_difference(summary, policy, summary->recommended);
        printf("%-*s  %+7.2f s", name_width(study), rcal_policy_names[policy], d.mean);
        if (isnan(d.low))
            printf("  (too few starts for an interval)\n");
        else
            printf("  (%+.2f to %+.2f)\n", d.low, d.high);
    }
}

static void print_counterfactuals(const rcal_counterfactuals *found) {
    if (found->decisions == 0)
        return;
    printf("\nAt %zu hard decisions of eig, %.2f of the belief was misplaced. After each rule's ping:\n",
           found->decisions, found->misplaced[RCAL_MISPLACED_BEFORE]);
    for (size_t m = RCAL_MISPLACED_EIG; m < RCAL_MISPLACED_COUNT; m++)
        printf("%s %.2f%s", rcal_misplaced_names[m], found->misplaced[m],
               m + 1 < RCAL_MISPLACED_COUNT ? ", " : "\n");
}

void cli_print_study(const rcal_study *study, const rcal_study_summary *summary) {
    if (!summary) {
        printf("This shard played %zu of the study's %zu episodes.\n", rcal_study_done(study),
               study->episode_count);
        return;
    }
    print_setting(study);
    print_locks(study, summary);
    if (study->options.hide)
        print_maps(study, summary);
    print_differences(study, summary);
    print_counterfactuals(&summary->counterfactuals);
    printf("\n%s\n", summary->recommendation);
}

static void set_policy(json_t *policies, const rcal_policy_summary *p, bool hide) {
    json_t *object = rcal_json_child(policies, rcal_policy_names[p->policy]);
    rcal_json_set_count(object, "episodes", p->episodes);
    rcal_json_set_number(object, "median_lock_s", p->median_lock);
    rcal_json_set_number(object, "mean_lock_s", p->mean_lock);
    rcal_json_set_number(object, "never_locked", p->never_locked);
    rcal_json_set_number(object, "wrong_windows", p->wrong_windows);
    rcal_json_set_number(object, "median_error_m", p->median_error);
    if (!hide)
        return;
    rcal_json_set(object, "median_map_error_m", rcal_json_numbers(p->map_error, RCAL_MAP_CHECKPOINTS));
    rcal_json_set_number(object, "mapped", p->mapped);
    rcal_json_set_number(object, "strayed", p->strayed);
}

static json_t *difference_json(const rcal_policy_difference *d) {
    json_t *object = json_object();
    rcal_json_set_text(object, "policy", rcal_policy_names[d->first]);
    rcal_json_set_text(object, "minus", rcal_policy_names[d->second]);
    rcal_json_set_number(object, "mean_lock_s", d->mean);
    rcal_json_set_number(object, "low_s", d->low);
    rcal_json_set_number(object, "high_s", d->high);
    return object;
}

static void set_summary(json_t *object, const rcal_study *study, const rcal_study_summary *summary) {
    for (size_t p = 0; p < study->options.policy_count; p++)
        set_policy(rcal_json_child(object, "policies"), &summary->policies[p], study->options.hide);
    if (study->options.hide) {
        rcal_json_set(object, "checkpoints_s", rcal_json_numbers(summary->checkpoints, RCAL_MAP_CHECKPOINTS));
        rcal_json_set_number(object, "map_radius_m", summary->map_radius);
        rcal_json_set_number(object, "stray_radius_m", summary->stray_radius);
    }
    json_t *differences = json_array();
    for (size_t k = 0; k < summary->difference_count; k++)
        json_array_append_new(differences, difference_json(&summary->differences[k]));
    rcal_json_set(object, "differences", differences);
    if (summary->counterfactuals.decisions > 0) {
        json_t *found = rcal_json_child(object, "counterfactuals");
        rcal_json_set_count(found, "decisions", summary->counterfactuals.decisions);
        for (size_t m = 0; m < RCAL_MISPLACED_COUNT; m++)
            rcal_json_set_number(found, rcal_misplaced_names[m], summary->counterfactuals.misplaced[m]);
    }
    rcal_json_set_text(object, "recommended", rcal_policy_names[summary->recommended]);
    rcal_json_set_text(object, "recommendation", summary->recommendation);
}

json_t *cli_study_json(const rcal_study *study, const rcal_study_summary *summary, const rcal_notes *notes) {
    json_t *object = json_object();
    rcal_json_set_text(object, "engine", rcal_engine_name(study->options.filter.engine));
    rcal_json_set_count(object, "episodes", rcal_study_done(study));
    rcal_json_set_count(object, "starts", study->start_count);
    rcal_json_set_count(object, "starts_left_out", study->starts_left_out);
    rcal_json_set_number(object, "window_s", study->options.window);
    rcal_json_set_number(object, "duration_s", study->options.duration);
    rcal_json_set_number(object, "lock_radius_m", study->options.lock_radius);
    if (summary)
        set_summary(object, study, summary);
    rcal_json_set(object, "notes", rcal_json_notes(notes));
    return object;
}
