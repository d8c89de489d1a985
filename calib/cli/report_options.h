/* The options by which a command writes a report, or its figures as separate files. */
#pragma once

#include "calib/cli/command.h"
#include "plots/page.h"

/* --report FILE.html, --figures DIR and --figure-format svg|png|pdf. */
extern const cli_option cli_report_options[];

/* The last two alone, for a command whose report has a fixed place. */
#define CLI_FIGURE_OPTIONS (cli_report_options + 1)

typedef struct {
    const char *html;    /* the report's path, or null */
    const char *figures; /* the folder for separate figures, or null */
    rcal_image_format format;
} cli_report_request;

/* Call it before the work, so that bad usage is refused at once. */
cli_report_request cli_read_report_request(const cli_call *call);

static inline bool cli_report_wanted(const cli_report_request *request) {
    return request->html || request->figures;
}

/* Draws and writes what was asked for, each file whole or not at all, and frees the page. */
rcal_status cli_try_report(const cli_report_request *request, rcal_page *page, rcal_error *error);

static inline void cli_write_report(cli_call *call, const cli_report_request *request, rcal_page *page) {
    cli_require(call, cli_try_report(request, page, &call->error));
}
