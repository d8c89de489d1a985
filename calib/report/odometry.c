#include "calib/report/models.h"

#include <math.h>

/* Returns the share of the windows inside the band. */
static double draw_residuals(rcal_figure *figure, const char *title, const rcal_odometry_evidence *evidence,
                             const double *residual, double grip) {
    rcal_panel *panel =
        ADD_PANEL(figure, .title = title, .x.label = "time into the run (s)", .y.label = "residual (m)");
    rcal_series *band =
        ADD_BAND(panel, .label = "two standard deviations of the model", .colour = RCAL_ORANGE);
    rcal_series *points =
        rcal_panel_series(panel, RCAL_POINTS, rcal_cloud_pen("one second of motion", RCAL_BLUE));
    double inside = 0;
    for (size_t i = 0; i < evidence->window_count; i++) {
        const double reach = 2 * evidence->residual_sd[i] / grip;
        rcal_series_span(band, evidence->window_time[i], -reach, reach);
        rcal_series_point(points, evidence->window_time[i], residual[i]);
        inside += fabs(residual[i]) <= reach ? 1 : 0;
    }
    return inside / (double)evidence->window_count;
}

static void report_residuals(rcal_page *page, const rcal_odometry_evidence *evidence) {
    if (evidence->window_count == 0)
        return;
    rcal_figure *figure = rcal_page_figure(page, "odometry-residuals", "Odometry residuals", 2);
    const double along = draw_residuals(figure, "Along the motion", evidence, evidence->residual_along, 1);
    const double across =
        draw_residuals(figure, "Across it", evidence, evidence->residual_across, evidence->grip);
    rcal_figure_caption(figure,
                        "The true displacement in each window, less the calibrated odometry's. Wheel slip "
                        "shows along the motion, and heading error across it. The band should hold about "
                        "95%% of the points; it holds %.0f%% and %.0f%%.",
                        100 * along, 100 * across);
}

static void report_drift(rcal_page *page, const rcal_odometry_fit *fit) {
    const rcal_odometry_evidence *evidence = &fit->evidence;
    if (evidence->drift_count == 0)
        return;
    const bool fitted = !isnan(fit->calibration.gyro_bias) || !isnan(fit->calibration.turn_gain);
    double furthest = 0;
    for (size_t i = 0; i < evidence->drift_count; i++)
        furthest = fmax(furthest, RCAL_DEGREES * fabs(evidence->drift[i]));
    /* A heading copied from the odometry differs by rounding alone, which must not fill the panel. */
    const rcal_axis degrees = {
        .label = "truth − odometry (deg)", .low = furthest < 1 ? -1 : NAN, .high = furthest < 1 ? 1 : NAN};
    rcal_figure *figure = rcal_add_figure(page, "heading-drift", "Heading drift", 1, 230);
    rcal_panel *panel = ADD_PANEL(figure, .x.label = "time into the run (s)", .y = degrees);
    rcal_series *observed = ADD_LINE(panel, .label = "observed", .size = 1.4);
    rcal_series *model = ADD_LINE(panel, .label = "from the fitted turn gain and gyro bias",
                                  .colour = RCAL_ORANGE, .dashed = true);
    for (size_t i = 0; i < evidence->drift_count; i++) {
        rcal_series_point(observed, evidence->drift_time[i], RCAL_DEGREES * evidence->drift[i]);
        if (fitted)
            rcal_series_point(model, evidence->drift_time[i], RCAL_DEGREES * evidence->drift_fitted[i]);
    }
    rcal_figure_caption(figure,
                        "A steady slope is a gyro bias, and steps at the turns are a wrong turn gain. The "
                        "two headings are at most %.1f degrees apart.",
                        furthest);
    if (isnan(fit->calibration.gyro_bias))
        rcal_figure_caption(figure, "This run cannot show a gyro bias, so the calibration claims none.");
    else
        rcal_figure_caption(figure, "The fitted bias is %.3f ± %.3f deg/s.",
                            RCAL_DEGREES * fit->calibration.gyro_bias, RCAL_DEGREES * fit->gyro_bias_sd);
}

void rcal_report_odometry(rcal_page *page, const rcal_odometry_fit *fit, const rcal_diagnosis *diagnosis) {
    const rcal_sampled sampled = {&fit->sampled.draws, diagnosis, "odometry"};
    rcal_page_add(page, RCAL_HEADING, "Odometry");
    rcal_page_add(
        page, RCAL_PARAGRAPH,
        "From %s of motion. The robot goes s times as far as its odometry says, in a direction turned by "
        "alpha. sig0 is the noise of each window, and sig1 the noise that grows with the distance.",
        rcal_counted(page, fit->window_count, "window"));
    rcal_report_parameter_table(page, &sampled);
    if (!diagnosis->converged) {
        rcal_page_add(page, RCAL_BAD_VERDICT, "%s", diagnosis->verdict);
        rcal_report_traces(page, &sampled);
    }
    report_residuals(page, &fit->evidence);
    report_drift(page, fit);
}
