#include "calib/cli/report_options.h"

#include "data/output.h"

const cli_option cli_report_options[] = {
    {"report", CLI_OUTPUT, "FILE.html", "write a report with figures, as one HTML file", 0, 0},
    {"figures", CLI_TEXT, "DIR", "write each figure of the report as a file in this folder", 0, 0},
    {"figure-format", CLI_TEXT, "FORMAT", "svg, png or pdf, for --figures (default svg)", 0, 0},
    {0}};

cli_report_request cli_read_report_request(const cli_call *call) {
    const char *const formats[] = {rcal_image_extension(RCAL_SVG), rcal_image_extension(RCAL_PNG),
                                   rcal_image_extension(RCAL_PDF)};
    const int format =
        cli_choose("figure format", cli_text(call, "figure-format", "svg"), formats, RCAL_COUNT(formats));
    if (cli_given(call, "figure-format") && !cli_given(call, "figures"))
        cli_bad_usage("--figure-format needs --figures DIR");
    return (cli_report_request){cli_text(call, "report", NULL), cli_text(call, "figures", NULL),
                                (rcal_image_format)format};
}

static rcal_status stage_figures(rcal_output *output, const char *folder, rcal_page *page,
                                 rcal_error *error) {
    rcal_image image;
    for (size_t i = 0; rcal_page_image(page, i, &image); i++) {
        FILE *stream = NULL;
        const char *name = rcal_page_format(page, "%s.%s", image.name, rcal_image_extension(image.format));
        RCAL_TRY(rcal_output_add_in(output, folder, name, &stream, error));
        fwrite(image.bytes, 1, image.size, stream);
    }
    return RCAL_OK;
}

static rcal_status stage_html(rcal_output *output, const char *path, const rcal_page *page,
                              rcal_error *error) {
    FILE *stream = NULL;
    RCAL_TRY(rcal_output_add(output, path, &stream, error));
    rcal_page_write_html(page, stream);
    return RCAL_OK;
}

rcal_status cli_write_report(const cli_report_request *request, rcal_page *page, rcal_error *error) {
    rcal_output output = {0};
    rcal_status status = request->html ? rcal_page_draw(page, RCAL_SVG, error) : RCAL_OK;
    if (status == RCAL_OK && request->html)
        status = stage_html(&output, request->html, page, error);
    if (status == RCAL_OK && request->figures && (!request->html || request->format != RCAL_SVG))
        status = rcal_page_draw(page, request->format, error);
    if (status == RCAL_OK && request->figures)
        status = stage_figures(&output, request->figures, page, error);
    rcal_page_free(page);
    return rcal_output_finish(&output, status, error);
}
