/* Tables and figures of posterior draws, for any model. */
#pragma once

#include "calib/fit/priors.h"
#include "calib/report/parts.h"

typedef struct {
    const rcal_draws *draws;
    const rcal_diagnosis *diagnosis;
    const char *model; /* one of ours, whose units are known, for titles and file names; else null */
} rcal_sampled;

enum { RCAL_MOST_PICKED = 16 };

typedef struct {
    size_t count;
    const rcal_summary *parameter[RCAL_MOST_PICKED];
} rcal_picked;

/* At most `most` parameters that vary, in their own order: the worst mixed of each vector, then the next. */
rcal_picked rcal_pick_parameters(const rcal_diagnosis *diagnosis, size_t most);
void rcal_say_which_are_picked(rcal_figure *figure, const rcal_picked *picked,
                               const rcal_diagnosis *diagnosis);

/* The row of the table behind a column of our draws, or RCAL_PARAMETER_COUNT. */
rcal_parameter_id rcal_parameter_named(const char *name);

/* The name of one of our parameters, with its unit: "sigma (m)". */
const char *rcal_with_unit(rcal_page *page, const char *name);
const char *rcal_parameter_label(rcal_page *page, const rcal_sampled *sampled, const rcal_summary *parameter);

rcal_sorted rcal_parameter_values(rcal_page *page, const rcal_sampled *sampled,
                                  const rcal_summary *parameter);

/* A panel with a parameter's density and its 89% interval, and unless it is null the shape of the prior of
 * its distance from `origin`. */
void rcal_draw_posterior(rcal_page *page, rcal_figure *figure, const rcal_sampled *sampled,
                         const rcal_summary *parameter, const rcal_prior *prior, double origin);

/* A figure whose name and title carry the model's, if that is not null. */
rcal_figure *rcal_model_figure(rcal_page *page, const char *model, const char *name, const char *title,
                               int columns);

void rcal_report_parameter_table(rcal_page *page, const rcal_sampled *sampled);
void rcal_report_glossary(rcal_page *page, const rcal_diagnosis *diagnosis);
void rcal_report_traces(rcal_page *page, const rcal_sampled *sampled);
void rcal_report_pairs(rcal_page *page, const rcal_sampled *sampled);
void rcal_report_energy(rcal_page *page, const rcal_sampled *sampled);
void rcal_report_pareto_k(rcal_page *page, const rcal_loo *loo);
