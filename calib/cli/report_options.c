#include "calib/cli/report_options.h"

#include "data/output.h"

const cli_option cli_report_options[] = {
    {"report", CLI_OUTPUT, "FILE.html", "write a report with figures, as one HTML file"},
    {"figures", CLI_TEXT, "DIR", "write each figure of the report as a file in this folder"},
    {"figure-format", CLI_TEXT, "FORMAT", "svg, png or pdf, for --figures (default svg)"},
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

static rcal_status write_page(const cli_report_request *request, rcal_page *page, rcal_error *error) {
    RCAL_AUTO(rcal_output) output = {0};
    FILE *stream = NULL;
    if (request->html) {
        RCAL_TRY(rcal_page_draw(page, RCAL_SVG, error));
        RCAL_TRY(rcal_output_add(&output, request->html, &stream, error));
        rcal_page_write_html(page, stream);
    }
    if (request->figures && (!request->html || request->format != RCAL_SVG))
        RCAL_TRY(rcal_page_draw(page, request->format, error));
    rcal_image image;
    for (size_t i = 0; request->figures && rcal_page_image(page, i, &image); i++) {
        const char *name = rcal_page_format(page, "%s.%s", image.name, rcal_image_extension(image.format));
        RCAL_TRY(rcal_output_add_in(&output, request->figures, name, &stream, error));
        fwrite(image.bytes, 1, image.size, stream);
    }
    return rcal_output_finish(&output, RCAL_OK, error);
}

rcal_status cli_try_report(const cli_report_request *request, rcal_page *page, rcal_error *error) {
    const rcal_status status = write_page(request, page, error);
    rcal_page_free(page);
    return status;
}
