#include "calib/verdict/split.h"

#include "model/numeric/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Rows: fewer say nothing, and more only take longer to track. */
enum { FEWEST_TRIED = 10, MOST_TRIED = 12000 };

static size_t ranges_before(const rcal_run *run, double time) {
    size_t count = run->range_count;
    while (count > 0 && run->ranges[count - 1].time >= time)
        count--;
    return count;
}

static void split_by_time(rcal_run *fitted, const char *whose, rcal_split *split) {
    const size_t begin =
        fitted->shift_count ? ranges_before(fitted, fitted->shifts[fitted->shift_count - 1].time) : 0;
    size_t end = fitted->truth_count ? ranges_before(fitted, fitted->truth[fitted->truth_count - 1].time) : 0;
    end = end > begin + 3 * (size_t)FEWEST_TRIED ? end : fitted->range_count;
    const size_t third = (end - begin) / 3, count = third < MOST_TRIED ? third : MOST_TRIED;
    split->tried.range_count = count;
    if (count == 0)
        return;
    split->tried.ranges += fitted->range_count = end - count;
    const double cut = split->tried.ranges->time;
    while (fitted->step_count > 0 && fitted->steps[fitted->step_count - 1].time > cut)
        fitted->step_count--;
    snprintf(split->description, sizeof split->description,
             "the last %.0f s of %s, with the range model refitted to the rest",
             split->tried.ranges[count - 1].time - cut, whose);
}

static int compare_radios(const rcal_pair *a, const rcal_pair *b) {
    return a->beacon != b->beacon ? a->beacon - b->beacon : a->from - b->from;
}

static int compare_placements(const rcal_pair *a, const rcal_pair *b) {
    if (compare_radios(a, b) != 0)
        return compare_radios(a, b);
    return a->link >= 0 && a->link == b->link ? 0
           : a->link != b->link               ? a->link - b->link
                                              : (a->distance > b->distance) - (a->distance < b->distance);
}

/* By placement, and within one in the file's order. */
static int compare_rows(const void *left, const void *right) {
    const rcal_pair *a = *(const rcal_pair *const *)left, *b = *(const rcal_pair *const *)right;
    return compare_placements(a, b) != 0 ? compare_placements(a, b) : (a > b) - (a < b);
}

static size_t end_of(const rcal_pair **rows, size_t begin, size_t count,
                     int (*compare)(const rcal_pair *, const rcal_pair *)) {
    size_t end = begin + 1;
    while (end < count && compare(rows[begin], rows[end]) == 0)
        end++;
    return end;
}

/* A placement's rows share an error, so whole placements are held out: the second of each three that a pair
 * of radios has. When none has three, the last third of each placement's rows is. */
static bool mark_placements(const rcal_run *run, const rcal_pair **rows, bool *is_tried) {
    bool any = false;
    for (size_t i = 0; i < run->pair_count; i++)
        rows[i] = &run->pairs[i];
    qsort((void *)rows, run->pair_count, sizeof(const rcal_pair *), compare_rows);
    for (size_t i = 0; i < run->pair_count;) {
        const size_t last = end_of(rows, i, run->pair_count, compare_radios);
        for (size_t number = 0; i < last; number++)
            for (const size_t end = end_of(rows, i, last, compare_placements); i < end; i++)
                any |= is_tried[rows[i] - run->pairs] = number % 3 == 1 && end < last;
    }
    for (size_t i = 0; !any && i < run->pair_count;)
        for (const size_t begin = i, end = end_of(rows, i, run->pair_count, compare_placements); i < end; i++)
            is_tried[rows[i] - run->pairs] = end - i <= (end - begin) / 3;
    return any;
}

static rcal_status split_by_placement(rcal_run *fitted, const char *whose, rcal_split *split,
                                      rcal_error *error) {
    const size_t count = fitted->pair_count;
    RCAL_SCRATCH(const rcal_pair *, rows, count, error);
    RCAL_SCRATCH(bool, is_tried, count, error);
    rcal_pair *next = split->pairs = rcal_allocate(count, sizeof *next);
    if (!next)
        return RCAL_OUT_OF_MEMORY(error);
    const bool whole = mark_placements(fitted, rows, is_tried);
    snprintf(split->description, sizeof split->description,
             whole ? "a third of the placements of %s, with the range model refitted to the rest"
                   : "the last third of the ranges of each placement of %s, which says nothing of other "
                     "distances",
             whose);
    const rcal_pair *all = fitted->pairs;
    for (int part = 0; part < 2; part++) {
        rcal_run *run = part ? &split->tried : fitted;
        run->pairs = next;
        for (size_t i = 0; i < count; i++)
            if (is_tried[i] == part)
                *next++ = all[i];
        run->pair_count = (size_t)(next - run->pairs);
    }
    return RCAL_OK;
}

rcal_status rcal_split_create(const rcal_run *runs, size_t count, rcal_split *split, rcal_error *error) {
    *split = (rcal_split){.fitted = malloc(count * sizeof *runs), .tried = runs[count - 1]};
    if (!split->fitted)
        return RCAL_OUT_OF_MEMORY(error);
    memcpy(split->fitted, runs, count * sizeof *runs);
    rcal_run *last = &split->fitted[count - 1];
    const char *whose = count > 1 ? "the last run" : "the run";
    const bool is_static = last->range_count == 0;
    if (!is_static)
        split_by_time(last, whose, split);
    else
        RCAL_TRY(split_by_placement(last, whose, split, error));
    if ((is_static ? split->tried.pair_count : split->tried.range_count) < FEWEST_TRIED)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s has too few ranges to hold some out", whose);
    return RCAL_OK;
}

void rcal_split_free(rcal_split *split) {
    free(split->fitted);
    free(split->pairs);
    *split = (rcal_split){0};
}
