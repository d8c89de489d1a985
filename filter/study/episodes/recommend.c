/* Which policy to use: the simplest that does about as well as the best, and why. */
#include "filter/study/episodes/recommend_private.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A share of episodes too small to choose by. */
static const double rare = 0.02;

rcal_policy_difference rcal_study_difference(const rcal_study_summary *summary, rcal_policy first,
                                             rcal_policy second) {
    for (size_t k = 0; k < summary->difference_count; k++) {
        const rcal_policy_difference *d = &summary->differences[k];
        if (d->first == first && d->second == second)
            return *d;
        if (d->first == second && d->second == first)
            return (rcal_policy_difference){first, second, 0 - d->mean, 0 - d->high, 0 - d->low};
    }
    return (rcal_policy_difference){.first = first, .second = second};
}

static void RCAL_PRINTF(2) say(rcal_study_summary *summary, const char *format, ...) {
    const size_t used = strlen(summary->recommendation);
    va_list values;
    va_start(values, format);
    vsnprintf(summary->recommendation + used, sizeof summary->recommendation - used, format, values);
    va_end(values);
}

static void say_interval(rcal_study_summary *summary, rcal_policy_difference difference) {
    if (!isnan(difference.low))
        say(summary, " (95%% interval %.2f to %.2f s)", difference.low, difference.high);
}

/* `all` is the ceiling and no schedule, so it wins only when it is alone. */
static const rcal_policy_summary *fastest(const rcal_study *study, const rcal_study_summary *summary) {
    const rcal_policy_summary *best = &summary->policies[0];
    for (const rcal_policy_summary *p = best + 1; p < summary->policies + study->options.policy_count; p++)
        if (p->policy != RCAL_POLICY_ALL &&
            (best->policy == RCAL_POLICY_ALL || p->mean_lock < best->mean_lock))
            best = p;
    return best;
}

/* An interval that is merely wide proves no match, so the means must be close too. */
static bool matches(const rcal_study *study, const rcal_study_summary *summary,
                    const rcal_policy_summary *policy, const rcal_policy_summary *best) {
    const rcal_policy_difference behind = rcal_study_difference(summary, policy->policy, best->policy);
    return !(behind.low > 0) && behind.mean <= fmax(study->options.window / 2, 0.1 * best->mean_lock) &&
           policy->never_locked <= best->never_locked + rare && !(policy->strayed > best->strayed + rare);
}

static void compare_with_round_robin(const rcal_study *study, rcal_study_summary *summary) {
    bool listed = false;
    for (size_t p = 0; p < study->options.policy_count; p++)
        listed |= study->options.policies[p] == RCAL_POLICY_ROUND_ROBIN;
    if (!listed || summary->recommended == RCAL_POLICY_ROUND_ROBIN)
        return;
    const rcal_policy_difference lead =
        rcal_study_difference(summary, RCAL_POLICY_ROUND_ROBIN, summary->recommended);
    say(summary, ", %.2f s sooner than round-robin", lead.mean);
    say_interval(summary, lead);
    if (!(lead.low > 0))
        say(summary, ", a lead that this run is too short to confirm");
}

void rcal_study_recommend(const rcal_study *study, rcal_study_summary *summary) {
    const rcal_policy_summary *best = fastest(study, summary), *chosen = best;
    /* The policies are numbered from the simplest. */
    for (const rcal_policy_summary *p = summary->policies;
         p < summary->policies + study->options.policy_count; p++)
        if (p->policy != RCAL_POLICY_ALL && p->policy < chosen->policy && matches(study, summary, p, best))
            chosen = p;
    summary->recommended = chosen->policy;
    const char *name = rcal_policy_names[chosen->policy],
               *goal = study->options.hide ? "a beacon" : "the robot";
    if (chosen->never_locked > 0.5) {
        say(summary,
            "No policy here finds %s reliably: %s does best, and fails in %.0f%% of episodes. Check the "
            "calibration "
            "and the beacons' layout, or try a shorter window, longer episodes or a wider lock radius.",
            goal, name, 100 * chosen->never_locked);
        return;
    }
    say(summary, "Use %s: it finds %s in %.2f s on average", name, goal, chosen->mean_lock);
    compare_with_round_robin(study, summary);
    say(summary, ".");
    if (chosen != best) {
        const rcal_policy_difference behind = rcal_study_difference(summary, chosen->policy, best->policy);
        say(summary, " It is simpler than %s, which gains only %.2f s", rcal_policy_names[best->policy],
            behind.mean);
        say_interval(summary, behind);
        say(summary, ".");
    }
    if (chosen->never_locked > 0)
        say(summary, " It still fails in %.1f%% of episodes.", 100 * chosen->never_locked);
}
