/* The report on a study of ping policies. */
#include "calib/report/parts.h"
#include "model/numeric/order.h"

#include <math.h>

static rcal_pen policy_pen(rcal_policy policy) {
    static const rcal_colour colours[RCAL_POLICY_COUNT] = {
        [RCAL_POLICY_ALL] = RCAL_BLACK,    [RCAL_POLICY_ROUND_ROBIN] = RCAL_ORANGE,
        [RCAL_POLICY_RANDOM] = RCAL_GREY,  [RCAL_POLICY_NEAREST] = RCAL_PINK,
        [RCAL_POLICY_SPREAD] = RCAL_GREEN, [RCAL_POLICY_EIG] = RCAL_BLUE,
        [RCAL_POLICY_EIG2] = RCAL_SKY,     [RCAL_POLICY_MAP] = RCAL_RED};
    const bool ceiling = policy == RCAL_POLICY_ALL;
    return (rcal_pen){.label = rcal_policy_names[policy],
                      .colour = colours[policy],
                      .dashed = ceiling,
                      .size = ceiling ? 0.7 : 1.1};
}

static void report_table(rcal_page *page, const rcal_study *study, const rcal_study_summary *summary) {
    const bool hide = study->options.hide;
    const int decimals = rcal_decimals_for(study->options.lock_radius / 10);
    rcal_page_table(page, (const char *[]){"policy", "median lock (s)", "mean lock (s)", "never (%)", NULL});
    if (hide) {
        for (size_t i = 0; i < RCAL_MAP_CHECKPOINTS; i++)
            rcal_page_add(page, RCAL_COLUMN, "at %g s (m)", summary->checkpoints[i]);
        rcal_page_add(page, RCAL_COLUMN, "strayed (%%)");
    } else {
        rcal_page_table(page, (const char *[]){"wrong windows (%)", "late error (m)", NULL});
    }
    for (const rcal_policy_summary *row = summary->policies;
         row < summary->policies + study->options.policy_count; row++) {
        rcal_page_add(page, row->policy == summary->recommended ? RCAL_STRONG_CELL : RCAL_CELL, "%s",
                      rcal_policy_names[row->policy]);
        rcal_page_number(page, RCAL_CELL, row->median_lock, 1);
        rcal_page_number(page, RCAL_CELL, row->mean_lock, 1);
        rcal_page_number(page, row->never_locked > 0 ? RCAL_ALARM_CELL : RCAL_CELL, 100 * row->never_locked,
                         0);
        for (size_t i = 0; hide && i < RCAL_MAP_CHECKPOINTS; i++)
            rcal_page_number(page, RCAL_CELL, row->map_error[i], decimals);
        rcal_page_number(page, RCAL_CELL, 100 * (hide ? row->strayed : row->wrong_windows), 0);
        if (!hide)
            rcal_page_number(page, RCAL_CELL, row->median_error, decimals);
    }
    if (hide)
        rcal_page_add(page, RCAL_SMALL_PRINT,
                      "The columns in metres are the hidden beacon's median error. A robot has strayed if it "
                      "was ever %s from the truth.",
                      rcal_metres(page, summary->stray_radius));
    else
        rcal_page_add(page, RCAL_SMALL_PRINT,
                      "A wrong window ends with over half the belief outside the lock radius. The late error "
                      "is the median over the second half of every episode.");
}

static const double *errors_of(const rcal_study *study, size_t policy, size_t index) {
    return rcal_episode_errors(rcal_study_episode(study, index, policy));
}

static void report_lock_curves(rcal_page *page, const rcal_study *study, rcal_policy recommended,
                               double *scratch) {
    const rcal_episode_options *options = &study->options;
    const size_t count = rcal_study_trials(study);
    rcal_figure *figure = rcal_page_figure(page, "lock-curves", "Lock curves", 1);
    rcal_panel *panel =
        ADD_PANEL(figure, .x = {.label = "time into the episode (s)", .high = options->duration},
                  .y = {.label = "episodes locked (%)", .high = 103});
    double slowest = NAN;
    for (size_t policy = 0; policy < options->policy_count; policy++) {
        for (size_t i = 0; i < count; i++) {
            const rcal_lock lock = rcal_episode_lock(study, errors_of(study, policy, i));
            scratch[i] = lock.never ? 2 * options->duration : lock.lock;
        }
        const rcal_sorted locks = rcal_sort_values(page, scratch, count);
        slowest = options->policies[policy] == recommended ? rcal_sorted_quantile(locks, 1) : slowest;
        rcal_series *curve = rcal_panel_series(panel, RCAL_LINE, policy_pen(options->policies[policy]));
        for (size_t window = 0; window <= study->windows; window++) {
            const double time = options->window * (double)window;
            rcal_series_point(curve, time,
                              100 * (double)rcal_sorted_below(locks, time + options->window / 2) /
                                  (double)locks.count);
        }
    }
    rcal_figure_caption(
        figure,
        "The share of %s in which the %s stays within %g m of the truth at every later window. A curve that "
        "rises sooner is better, and one that ends below the top sometimes never locks.",
        rcal_counted(page, count, "episode"), options->hide ? "hidden beacon" : "robot",
        options->lock_radius);
    if (slowest <= options->duration)
        rcal_figure_caption(figure, "With %s every episode has locked by %g s.",
                            rcal_policy_names[recommended], slowest);
    else
        rcal_figure_caption(figure, "Even with %s some never lock.", rcal_policy_names[recommended]);
}

static void report_error_curves(rcal_page *page, const rcal_study *study, rcal_policy recommended,
                                double *scratch) {
    const rcal_episode_options *options = &study->options;
    rcal_figure *figure = options->hide
                              ? rcal_page_figure(page, "map-convergence", "Map convergence", 1)
                              : rcal_page_figure(page, "episode-errors", "Error through an episode", 1);
    rcal_panel *panel =
        ADD_PANEL(figure, .x = {.label = "time into the episode (s)", .high = options->duration},
                  .y = {.label = "median error (m)", .log = true});
    double last = NAN;
    for (size_t policy = 0; policy < options->policy_count; policy++) {
        rcal_series *curve = rcal_panel_series(panel, RCAL_LINE, policy_pen(options->policies[policy]));
        for (size_t window = 0; window < study->windows; window++) {
            size_t known = 0;
            for (size_t i = 0; i < rcal_study_trials(study); i++) {
                scratch[known] = errors_of(study, policy, i)[window];
                known += isnan(scratch[known]) ? 0 : 1;
            }
            const double median = rcal_median(scratch, known);
            rcal_series_point(curve, options->window * (double)(window + 1), median);
            last = options->policies[policy] == recommended ? median : last;
        }
    }
    rcal_panel_level(panel, options->lock_radius,
                     (rcal_pen){.label = "lock radius", .colour = RCAL_GREY, .size = 0.7, .dashed = true});
    rcal_figure_caption(
        figure,
        "The distance from the %s to the truth at each window's end, as the median over episodes. The fall "
        "is the search, and the level after it is what the policy can hold.",
        options->hide ? "hidden beacon's estimate" : "robot's estimate");
    if (isfinite(last))
        rcal_figure_caption(figure, "With %s it ends at %s.", rcal_policy_names[recommended],
                            rcal_metres(page, last));
}

static void report_differences(rcal_page *page, const rcal_study *study, const rcal_study_summary *summary) {
    const rcal_episode_options *options = &study->options;
    const char *baseline = rcal_policy_names[summary->recommended];
    if (options->policy_count < 2)
        return;
    rcal_figure *figure = rcal_page_figure(page, "lock-differences", "Differences in lock time", 1);
    rcal_panel *panel = rcal_rows_panel(
        figure, (rcal_axis){.label = rcal_page_format(page, "mean lock time less that of %s (s)", baseline)},
        options->policy_count - 1);
    rcal_panel_upright(panel, 0, rcal_reference_pen(NULL));
    size_t slower = 0;
    for (size_t i = 0, row = 0; i < options->policy_count; i++) {
        if (options->policies[i] == summary->recommended)
            continue;
        const rcal_policy_difference difference =
            rcal_study_difference(summary, options->policies[i], summary->recommended);
        const rcal_pen pen = {.colour = policy_pen(options->policies[i]).colour, .size = 1.2};
        const double y = -(double)row++;
        slower += difference.low > 0 ? 1 : 0;
        rcal_panel_y_name(panel, y, rcal_policy_names[options->policies[i]]);
        rcal_series_span(rcal_panel_series(panel, RCAL_X_ERRORS, pen), y, difference.low, difference.high);
        rcal_series_point(rcal_panel_series(panel, RCAL_POINTS, pen), difference.mean, y);
    }
    rcal_figure_caption(figure,
                        "Each policy against %s on the same episodes, with a 95%% interval that allows for "
                        "their overlap. A line wholly right of zero is slower; one that crosses zero is a "
                        "tie. Clearly slower here: %zu of %zu.",
                        baseline, slower, options->policy_count - 1);
}

static void report_design(rcal_page *page, const rcal_study *study) {
    const rcal_episode_options *options = &study->options;
    rcal_page_add(page, RCAL_PARAGRAPH,
                  "Each policy met the same %s of %g s, from %s, with the %s engine. It could ping one "
                  "beacon every %g s. %s",
                  rcal_counted(page, rcal_study_trials(study), "episode"), options->duration,
                  rcal_counted(page, study->start_count, "start time"),
                  rcal_engine_name(options->filter.engine), options->window,
                  options->hide ? "The robot knew where it began, and each beacon in turn had to be mapped."
                                : "The robot began each one lost.");
    if (options->contamination.share > 0)
        rcal_page_add(page, RCAL_PARAGRAPH,
                      "%g%% of the ranges were delayed by %s on average, %s the filter's knowledge.",
                      100 * options->contamination.share, rcal_metres(page, options->contamination.delay),
                      options->contamination.unaware ? "without" : "with");
}

rcal_page *rcal_report_episodes(const rcal_study *study, const rcal_study_summary *summary,
                                const rcal_example_decision *example, const rcal_notes *notes) {
    rcal_page *page = rcal_page_create("Ping schedules on %s", rcal_shorten(study->run->name).text);
    double *scratch = rcal_page_allocate(page, rcal_study_trials(study), sizeof *scratch);
    if (!scratch)
        return page;
    rcal_page_add(page, RCAL_GOOD_VERDICT, "%s", summary->recommendation);
    report_design(page, study);
    report_table(page, study, summary);
    rcal_report_notes(page, notes);
    rcal_page_add(page, RCAL_HEADING, "Time to lock");
    report_lock_curves(page, study, summary->recommended, scratch);
    report_differences(page, study, summary);
    rcal_page_add(page, RCAL_HEADING, "Accuracy");
    report_error_curves(page, study, summary->recommended, scratch);
    rcal_report_counterfactuals(page, study, &summary->counterfactuals, example);
    return page;
}
