#include "calib/report/report.h"

#include "calib/report/draws.h"

static void draw_model(rcal_page *page, const rcal_sbc *study, const rcal_sbc_verdict *verdict,
                       size_t index) {
    const rcal_sbc_model *model = &study->models[index];
    rcal_figure *figure = rcal_model_figure(page, model->name, "ranks", "Ranks of the true values", 3);
    for (size_t i = 0; i < model->quantity_count; i++) {
        const rcal_uniformity *uniformity = &verdict->quantities[index][i];
        rcal_draw_uniformity(
            figure, rcal_page_format(page, "%s, p = %.2g", model->quantities[i], uniformity->p_value),
            uniformity, 1);
    }
    rcal_figure_caption(figure, "Of %s, %zu had divergences.",
                        rcal_counted(page, study->plan.replicates, "fit"), verdict->divergent_fits[index]);
}

rcal_page *rcal_report_sbc(const rcal_sbc *study, const rcal_sbc_verdict *verdict) {
    rcal_page *page = rcal_page_create("Simulation-based calibration");
    rcal_page_add(page, verdict->uniform ? RCAL_GOOD_VERDICT : RCAL_BAD_VERDICT,
                  "The ranks are %s p-value is below %.2g.",
                  verdict->uniform ? "uniform: no" : "not uniform: a", verdict->threshold);
    rcal_page_add(page, RCAL_PARAGRAPH,
                  "Each fit is to %s simulated from parameters drawn from the prior. A curve is the share of "
                  "true values below each posterior quantile, less the share expected. With correct fits, "
                  "one curve in twenty leaves its band.",
                  rcal_counted(page, study->plan.observations, "observation"));
    for (size_t index = 0; index < study->model_count; index++)
        draw_model(page, study, verdict, index);
    return page;
}
