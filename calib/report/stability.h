/* What the stability experiments found, as sentences and as reports. A page is null when memory runs out. */
#pragma once

#include "filter/study/stability/experiments.h"
#include "filter/study/stability/sweep.h"
#include "model/numeric/text.h"
#include "plots/page.h"

/* The findings are one for each experiment, in this order. */
typedef enum {
    RCAL_FORGETTING_FINDING,
    RCAL_STAIRCASE_FINDING,
    RCAL_TWO_BY_TWO_FINDING,
    RCAL_KIDNAP_FINDING
} rcal_corridor_finding;

rcal_text rcal_corridor_sentence(const rcal_corridor_study *study, rcal_corridor_finding finding);
rcal_page *rcal_report_corridor(const rcal_corridor *corridor, const rcal_corridor_study *study);

typedef enum { RCAL_SWEEP_METHOD, RCAL_SWEEP_CURRENT, RCAL_SWEEP_ADVICE } rcal_sweep_finding;

rcal_text rcal_sweep_sentence(const rcal_sweep *sweep, rcal_sweep_finding finding);

/* Adds a warning for each thing that the sweep could not do as usual. */
void rcal_sweep_warn(const rcal_sweep *sweep, rcal_notes *notes);

rcal_page *rcal_report_sweep(const char *run_name, const rcal_sweep *sweep, const rcal_notes *warnings);
