/* `rangecal stability corridor`. */
#include "calib/cli/stability.h"

#include "calib/report/stability.h"
#include "data/json.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_CELLS = 40, DEFAULT_TRIALS = 96 };

static const char *const WORLDS[] = {"symmetric", "asymmetric"};

static void read_corridor(const cli_call *call, rcal_corridor *corridor) {
    *corridor = rcal_corridor_defaults(cli_count(call, "cells", DEFAULT_CELLS));
    corridor->slip = cli_number(call, "slip", corridor->slip);
    corridor->sensor_error = cli_number(call, "sensor-error", corridor->sensor_error);
    double doors[RCAL_MAX_CELLS];
    const int count = cli_numbers(call, "doors", 1, RCAL_MAX_CELLS, doors);
    if (count > 0)
        memset(corridor->door, 0, sizeof corridor->door);
    for (int i = 0; i < count; i++) {
        if (doors[i] < 0 || doors[i] >= (double)corridor->cells || doors[i] != floor(doors[i]))
            cli_bad_usage("--doors needs cells from 0 to %zu, not %g", corridor->cells - 1, doors[i]);
        corridor->door[(size_t)doors[i]] = true;
    }
}

static void print_finding(const rcal_corridor_study *study, rcal_corridor_finding finding) {
    putchar('\n');
    cli_print_paragraph(rcal_corridor_sentence(study, finding).text);
}

static void print_forgetting(const rcal_corridor_study *study) {
    printf("\n1. Forgetting\n%8s %10s %10s\n", "slip", "factor", "bound");
    for (const rcal_forgetting *row = study->sweep; row < study->sweep + RCAL_CORRIDOR_SLIPS; row++)
        printf("%8g %10.3f %10.4f\n", row->slip, row->factor, row->bound);
    print_finding(study, RCAL_FORGETTING_FINDING);
}

static void print_staircase(const rcal_corridor_study *study) {
    printf("\n2. Staircase\n%8s %10s %10s %10s\n", "step", "before", "predicted", "updated");
    for (size_t i = 0; i < RCAL_STAIRS; i++)
        printf("%8zu %10.4f %10.4f %10.4f\n", i + 1, study->stairs[i].before, study->stairs[i].predicted,
               study->stairs[i].updated);
    print_finding(study, RCAL_STAIRCASE_FINDING);
}

static void print_two_by_two(const rcal_corridor_study *study) {
    printf("\n3. Two by two, before and after %d steps\n%8s %11s %21s %21s\n", RCAL_CORRIDOR_STEPS, "slip",
           "corridor", "Hilbert distance", "total variation");
    for (int slips = 0; slips < 2; slips++)
        for (int world = 0; world < 2; world++) {
            const rcal_merging *merging = &study->two_by_two[slips][world];
            printf("%8g %11s %10.3g %10.3g %10.3g %10.3g\n", slips ? study->chosen.slip : 0, WORLDS[world],
                   merging->hilbert[0], merging->hilbert[RCAL_CORRIDOR_STEPS], merging->variation[0],
                   merging->variation[RCAL_CORRIDOR_STEPS]);
        }
    print_finding(study, RCAL_TWO_BY_TWO_FINDING);
}

static void print_kidnap(const rcal_corridor_study *study) {
    const rcal_corridor_kidnap *kidnap = &study->kidnap;
    printf("\n4. Kidnap\n%-42s %8s %8s\n", "steps until", "median", "9 in 10");
    printf("the total variation is below %-13g %8g %8g\n", RCAL_MERGED_VARIATION, kidnap->merged.median,
           kidnap->merged.p90);
    printf("the mass near the robot first passes %-5g %8g %8g\n", RCAL_FOUND_MASS, kidnap->found.median,
           kidnap->found.p90);
    print_finding(study, RCAL_KIDNAP_FINDING);
}

static void print_study(const rcal_corridor *corridor, const rcal_corridor_study *study) {
    printf("A ring of %zu cells with doors at", corridor->cells);
    for (size_t cell = 0; cell < corridor->cells; cell++)
        if (corridor->door[cell])
            printf(" %zu", cell);
    printf("; slip %g, sensor error %g.\n", corridor->slip, corridor->sensor_error);
    print_forgetting(study);
    print_staircase(study);
    print_two_by_two(study);
    print_kidnap(study);
}

static json_t *forgetting_json(const rcal_forgetting *forgetting) {
    return json_pack("{sf sf so}", "slip", forgetting->slip, "bound", forgetting->bound, "factor",
                     rcal_json_number(forgetting->factor));
}

static json_t *two_by_two_json(const rcal_corridor_study *study) {
    json_t *rows = json_array();
    for (int slips = 0; slips < 2; slips++)
        for (int world = 0; world < 2; world++) {
            const rcal_merging *merging = &study->two_by_two[slips][world];
            json_array_append_new(rows,
                                  json_pack("{sf sb sf sf sf sf}", "slip", slips ? study->chosen.slip : 0,
                                            "symmetric", world == 0, "hilbert_start", merging->hilbert[0],
                                            "hilbert_end", merging->hilbert[RCAL_CORRIDOR_STEPS],
                                            "total_variation_start", merging->variation[0],
                                            "total_variation_end", merging->variation[RCAL_CORRIDOR_STEPS]));
        }
    return rows;
}

static json_t *kidnap_json(const rcal_corridor_kidnap *kidnap) {
    json_t *object = json_object();
    rcal_json_set_count(object, "jump", kidnap->jump);
    rcal_json_set_number(object, "factor", kidnap->after.factor);
    rcal_json_set_number(object, "merged_steps_median", kidnap->merged.median);
    rcal_json_set_number(object, "merged_steps_p90", kidnap->merged.p90);
    rcal_json_set_number(object, "found_steps_median", kidnap->found.median);
    rcal_json_set_number(object, "found_steps_p90", kidnap->found.p90);
    rcal_json_set_number(object, "found_share_after_merging", kidnap->found_share);
    return object;
}

static json_t *study_json(const rcal_corridor_study *study) {
    json_t *object = forgetting_json(&study->chosen), *sweep = json_array(), *stairs = json_array();
    for (size_t i = 0; i < RCAL_CORRIDOR_SLIPS; i++)
        json_array_append_new(sweep, forgetting_json(&study->sweep[i]));
    for (const rcal_stair *stair = study->stairs; stair < study->stairs + RCAL_STAIRS; stair++)
        json_array_append_new(stairs, json_pack("{sf sf sf}", "before", stair->before, "predicted",
                                                stair->predicted, "updated", stair->updated));
    rcal_json_set_number(object, "largest_update_change", study->largest_update_change);
    rcal_json_set(object, "forgetting", sweep);
    rcal_json_set(object, "staircase", stairs);
    rcal_json_set(object, "two_by_two", two_by_two_json(study));
    rcal_json_set(object, "kidnap", kidnap_json(&study->kidnap));
    return object;
}

cli_exit cli_stability_corridor(cli_call *call, const cli_report_request *report) {
    rcal_corridor corridor;
    read_corridor(call, &corridor);
    const size_t trials = cli_count(call, "trials", DEFAULT_TRIALS);
    rcal_corridor_study study;
    cli_require(call, rcal_corridor_experiments(&corridor, trials, call->seed, &study, &call->error));
    if (cli_report_wanted(report))
        cli_write_report(call, report, rcal_report_corridor(&corridor, &study));
    if (call->json)
        cli_print_json(study_json(&study));
    else
        print_study(&corridor, &study);
    return CLI_DONE;
}
