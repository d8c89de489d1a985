/* What to do, and to say, about beacons whose ranges disagree with their survey. */
#include "calib/screen/survey_private.h"

#include <math.h>
#include <stdio.h>

static const double largest_odd_offset = 1, largest_offset = 10;

static size_t count_verdicts(const rcal_screener *s, const rcal_survey *survey, rcal_beacon_verdict verdict) {
    size_t count = 0;
    for (size_t j = 0; j < s->run->beacon_count; j++)
        count += survey->beacons[j].verdict == verdict;
    return count;
}

/* The other misplaced beacon whose survey is where this one's ranges put it, or -1. */
static int find_namesake(const rcal_run *run, const rcal_survey *survey, size_t j) {
    const rcal_beacon_survey *own = &survey->beacons[j];
    const double x = run->beacons[j].x + own->move_x, y = run->beacons[j].y + own->move_y;
    double nearest = 0.35 * hypot(own->move_x, own->move_y);
    int found = -1;
    for (size_t k = 0; k < run->beacon_count; k++) {
        const double apart = hypot(x - run->beacons[k].x, y - run->beacons[k].y);
        if (apart < nearest && survey->beacons[k].verdict != RCAL_BEACON_IN_PLACE) {
            nearest = apart;
            found = (int)k;
        }
    }
    return found;
}

static rcal_status refuse_misplaced(const rcal_screener *s, const rcal_survey *survey, size_t j) {
    const rcal_beacon *beacons = s->run->beacons;
    const rcal_beacon_survey *own = &survey->beacons[j];
    const size_t misplaced = count_verdicts(s, survey, RCAL_BEACON_MISPLACED);
    const int other = find_namesake(s->run, survey, j);
    const bool swapped = other >= 0 && find_namesake(s->run, survey, other) == (int)j;
    const char *others =
        misplaced > (swapped ? 2 : 1)
            ? "; other beacons are out of place too, so are ids mixed up, or is truth.csv in another frame?"
            : "";
    if (swapped)
        return rcal_screen_refuse(
            s, "beacons.csv",
            "beacons %s and %s are swapped: the ranges of each fit the position of the other%s",
            beacons[other < (int)j ? other : (int)j].id, beacons[other < (int)j ? (int)j : other].id, others);
    char namesake[2 * RCAL_ID_SIZE] = "";
    if (other >= 0)
        snprintf(namesake, sizeof namesake, ", the position given for beacon %s", beacons[other].id);
    return rcal_screen_refuse(
        s, "beacons.csv",
        "beacon %s is surveyed at (%.2f, %.2f), but its ranges put it %.1f m away, near (%.2f, %.2f)%s%s",
        beacons[j].id, beacons[j].x, beacons[j].y, hypot(own->move_x, own->move_y),
        beacons[j].x + own->move_x, beacons[j].y + own->move_y, namesake, others);
}

rcal_status rcal_survey_check(const rcal_screener *s, const rcal_survey *survey) {
    const size_t unexplained = count_verdicts(s, survey, RCAL_BEACON_UNEXPLAINED);
    if (unexplained > 0 && unexplained >= count_verdicts(s, survey, RCAL_BEACON_IN_PLACE))
        return rcal_screen_refuse(
            s, "ranges.csv",
            "the ranges do not follow the truth, wherever the beacons stand and at any clock offset "
            "tried; are truth.csv and ranges.csv from the same run?");
    size_t furthest = 0;
    double most = 0;
    for (size_t j = 0; j < s->run->beacon_count; j++) {
        const double move = hypot(survey->beacons[j].move_x, survey->beacons[j].move_y);
        if (survey->beacons[j].verdict == RCAL_BEACON_MISPLACED && move > most) {
            most = move;
            furthest = j;
        }
    }
    const rcal_status status = most > 0 ? refuse_misplaced(s, survey, furthest) : RCAL_OK;
    return s->purpose == RCAL_SCREEN_FOR_CHECK ? rcal_screen_forgive(s, status) : status;
}

static void set_aside_beacon(rcal_screener *s, size_t j, const char *why) {
    for (size_t i = 0; i < s->count; i++)
        s->aside[i] = s->rows[i].beacon == (int)j;
    rcal_screen_set_aside(s, "from beacon %s, %s", s->run->beacons[j].id, why);
}

void rcal_survey_judge_beacons(rcal_screener *s, const rcal_survey *survey, const rcal_rough_fit *common) {
    const double scale_doubt = 5 * sqrt(common->covariance[RCAL_ROUGH_SCALE][RCAL_ROUGH_SCALE]);
    for (size_t j = 0; j < s->run->beacon_count; j++) {
        const rcal_beacon_survey *own = &survey->beacons[j];
        const double excess = fabs(own->odd_offset) - largest_odd_offset - scale_doubt * own->distance;
        if (own->verdict == RCAL_BEACON_UNEXPLAINED ||
            (own->sd > 10 * survey->sd && own->sd > 0.5 * own->distance_sd + 1))
            set_aside_beacon(s, j, "which do not follow the truth from any position");
        else if (own->verdict == RCAL_BEACON_UNCHECKED && excess > 4 * survey->sd + 1)
            set_aside_beacon(s, j, "which are metres off and too few to tell an offset from a wrong survey");
        else if (own->verdict == RCAL_BEACON_IN_PLACE && excess > own->sd)
            rcal_notes_add(
                s->notes, RCAL_NOTE_WARNING,
                "%s/beacons.csv: beacon %s reads %+.1f m against the others; unless its radio differs, check "
                "its survey and its height",
                s->run->name, s->run->beacons[j].id, own->odd_offset);
    }
    if (fabs(survey->offset) > largest_offset && scale_doubt < 0.1)
        rcal_notes_add(
            s->notes, RCAL_NOTE_WARNING,
            "%s/ranges.csv: every range is off by about %+.0f m; the radios' antenna delay may be unset",
            s->run->name, survey->offset);
}
