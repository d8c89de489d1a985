/* The calls that release 0.1.0's docs show, which must keep compiling and running as they stand.
 * exported.h is what its `rangecal export` wrote. Usage: documented RUN CALIBRATION */
#include "calib/calibrate.h"
#include "data/calibration_file.h"
#include "data/run_file.h"
#include "diag/compare.h"
#include "diag/diagnosis.h"
#include "diag/loo.h"
#include "exported.h"
#include "filter/replay/replay.h"
#include "plots/page.h"
#include "sampler/sample.h"

#include <gsl/gsl_errno.h>
#include <stdlib.h>

static rcal_error error;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "%s failed: %s\n", what, error.message);
    exit(EXIT_FAILURE);
}

#define CALL(call) require((call) == RCAL_OK, #call)

static void start_filter(const rcal_calibration *calibration) {
    const rcal_beacon beacons[] = {{"1", 0, 0, NAN}, {"2", 30, 0, NAN}, {"3", 0, 20, NAN}};
    const rcal_filter_options options = rcal_filter_defaults();
    rcal_filter *filter = NULL;
    CALL(rcal_filter_create(&filter, calibration, beacons, 3, &options, &error));
    rcal_filter_free(filter);
}

static void calibrate_and_replay(const char *folder) {
    rcal_run run;
    CALL(rcal_run_read(folder, RCAL_RUN_ALL, RCAL_RUN_RANGES, &run, NULL, &error));
    const rcal_calibrate_options options = rcal_calibrate_defaults();
    rcal_calibrate_result *result = NULL;
    CALL(rcal_calibrate(&run, 1, &options, NULL, &result, &error));
    require(result->chosen < result->fit_count && *result->reason, "the choice");

    const rcal_filter_options filter_options = rcal_filter_defaults();
    const rcal_replay_options replay = rcal_replay_defaults();
    rcal_filter *filter = NULL;
    rcal_replay_track track;
    CALL(rcal_filter_create(&filter, &result->file.calibration, run.beacons, run.beacon_count,
                            &filter_options, &error));
    CALL(rcal_replay(filter, &run, &replay, &track, &error));
    require(track.count > 0 && !(track.flags[track.count - 1] & RCAL_ROW_LOST), "the track");
    rcal_replay_track_free(&track);
    rcal_filter_free(filter);
    rcal_calibrate_result_free(result);
    rcal_run_free(&run);
}

static double standard_normal(const void *context, const double *x, double *gradient) {
    (void)context;
    gradient[0] = -x[0];
    return -0.5 * x[0] * x[0];
}

static void fill(const void *context, size_t first, size_t count, double *log_likelihood, double *below) {
    const rcal_draws *draws = context;
    const size_t samples = draws->chains * draws->length;
    (void)below;
    for (size_t i = 0; i < count * samples; i++)
        log_likelihood[i] = -0.01 * pow(draws->values[i % samples] - (double)first, 2);
}

static void sample_and_diagnose(void) {
    rcal_density density = {.dimension = 1, .evaluate = standard_normal};
    rcal_sample_options options = rcal_sample_defaults();
    rcal_sample_result result;
    CALL(rcal_sample(&density, &options, &result, &error));
    rcal_diagnosis diagnosis;
    CALL(rcal_diagnose(&result.draws, NULL, &diagnosis, &error));
    require(fabs(diagnosis.parameters[0].sd - 1) < 0.2, "the sd");

    const rcal_pointwise_likelihood likelihood = {3, result.draws.chains, result.draws.length, fill,
                                                  &result.draws};
    rcal_loo loo;
    rcal_comparison row;
    CALL(rcal_loo_compute(&likelihood, NULL, &loo, &error));
    CALL(rcal_compare((const rcal_loo *[]){&loo}, 1, NULL, &row, &error));
    require(row.rank == 0 && row.weight > 0.99, "the comparison");
    rcal_loo_free(&loo);
    rcal_diagnosis_free(&diagnosis);
    rcal_sample_result_free(&result);
}

static void draw(void) {
    const double times[] = {0, 1}, errors[] = {2, 1};
    rcal_page *page = rcal_page_create("Bench test");
    rcal_figure *figure = rcal_page_figure(page, "error", "Error over time", 1);
    rcal_panel *panel = rcal_figure_panel(figure, (rcal_axes){.x.label = "time (s)", .y.label = "error (m)"});
    rcal_series_points(rcal_panel_series(panel, RCAL_LINE, (rcal_pen){.label = "filter"}), 2, times, errors);
    CALL(rcal_page_draw(page, RCAL_SVG, &error));
    rcal_page_write_html(page, stdout);
    rcal_page_free(page);
}

int main(int argc, char **argv) {
    require(argc == 3, "reading the arguments");
    gsl_set_error_handler_off();
    rcal_calibration_file file;
    CALL(rcal_calibration_file_read(argv[2], &file, &error));
    start_filter(&file.calibration);
    rcal_calibration_file_free(&file);
    start_filter(&exported);
    calibrate_and_replay(argv[1]);
    sample_and_diagnose();
    draw();
    return EXIT_SUCCESS;
}
