/* A drawn page as one HTML file, with no script and no reference to any other file. */
#include "plots/document.h"

#include <string.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<meta name=\"generator\" content=\"rangecal " RCAL_VERSION "\">\n"
    "<style>\n"
    "body { font: 16px/1.55 'Helvetica Neue', Arial, sans-serif; color: #22262b; background: "
    "#fff;\n"
    "  max-width: 800px; margin: 0 auto; padding: 28px 16px 56px; overflow-wrap: break-word; }\n"
    "h1 { font-size: 1.75em; line-height: 1.2; margin: 0 0 .6em; }\n"
    "h2 { font-size: 1.3em; margin: 2em 0 .5em; padding-top: .7em; border-top: 1px solid #d9dce1; }\n"
    "h3 { font-size: 1.02em; margin: 1.3em 0 .2em; }\n"
    "p, ul { margin: .5em 0; } ul { padding-left: 1.3em; } li { margin: .25em 0; }\n"
    "a { color: #0067a3; text-decoration: none; }\n"
    "nav { margin: 1.6em 0 0; font-size: .9em; } nav a { display: inline-block; margin-right: 1.2em; }\n"
    ".good, .bad { font-size: 1.08em; padding: .7em 1em; margin: 1em 0; border-left: 5px solid; }\n"
    ".good { border-color: #0072b2; background: #eaf4fa; } .bad { border-color: #d55e00; background: "
    "#fdf0e6; }\n"
    ".small, figcaption { font-size: .88em; color: #4a5058; }\n"
    ".table { overflow-x: auto; margin: 1em 0; }\n"
    "table { border-collapse: collapse; font-size: .86em; font-variant-numeric: tabular-nums; }\n"
    "th, td { padding: .28em .65em; text-align: right; white-space: nowrap; border-bottom: 1px solid "
    "#e8eaed; }\n"
    "th { border-bottom-color: #8a9099; } th:first-child, td:first-child { text-align: left; padding-left: "
    "0; }\n"
    ".strong, .alarm { font-weight: 700; } .alarm { color: #b34700; background: #fdf0e6; }\n"
    "figure { margin: 1.8em 0; } figcaption { margin-top: .3em; } figcaption b { color: #22262b; }\n"
    "figure svg, figure img { display: block; max-width: 100%; height: auto; margin: 0 auto; }\n"
    "svg text { font-family: Arial, Helvetica, 'Liberation Sans', sans-serif; }\n"
    "@media (max-width: 600px) { body { font-size: 15px; } figure svg { max-width: none; margin: 0 -14px;\n"
    "  width: calc(100% + 28px); } }\n"
    "@media print { body { font-size: 10.5pt; padding: 0; } nav { display: none; }\n"
    "  figure, tr { break-inside: avoid; } h2, h3 { break-after: avoid; } .table { overflow: visible; } }\n"
    "</style>\n";

static void put_text(FILE *stream, const char *text) {
    for (; *text; text++) {
        if (strchr("&<>\"", *text))
            fprintf(stream, "&%s;",
                    *text == '&'   ? "amp"
                    : *text == '<' ? "lt"
                    : *text == '>' ? "gt"
                                   : "quot");
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, stream);
    }
}

static void put_element(FILE *stream, const char *open, const char *text, const char *close) {
    fputs(open, stream);
    put_text(stream, text);
    fputs(close, stream);
}

static void put_base64(FILE *stream, const unsigned char *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < size; i += 3) {
        unsigned group = 0;
        for (size_t j = i; j < i + 3; j++)
            group = group << 8 | (j < size ? bytes[j] : 0U);
        for (unsigned j = 0; j < 4; j++)
            fputc(i + j <= size ? digits[group >> (18 - 6 * j) & 63U] : '=', stream);
    }
}

static size_t prefix_length(const char *at, const char *end, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (*at == **prefixes && (size_t)(end - at) >= strlen(*prefixes) &&
            memcmp(at, *prefixes, strlen(*prefixes)) == 0)
            return strlen(*prefixes);
    return 0;
}

/* gnuplot gives the same ids to the parts of every image, so each figure's get its number. */
static void put_tag(FILE *stream, const char *at, const char *end, int number) {
    static const char *const before_an_id[] = {" id='", " id=\"", "href='#", "href=\"#", "url(#", NULL};
    const char *unwritten = at;
    /* Most of the bytes are in tags with neither. */
    const bool may_have_id = memchr(at, '#', (size_t)(end - at)) || memmem(at, (size_t)(end - at), "id=", 3);
    for (; may_have_id && at < end; at++) {
        const size_t length =
            *at == ' ' || *at == 'h' || *at == 'u' ? prefix_length(at, end, before_an_id) : 0;
        if (length > 0) {
            fprintf(stream, "%.*sf%d-", (int)(at + length - unwritten), unwritten, number);
            unwritten = at + length;
        }
    }
    fwrite(unwritten, 1, (size_t)(end - unwritten), stream);
}

static const char *find(const char *at, const char *end, const char *text) {
    const char *found = memmem(at, (size_t)(end - at), text, strlen(text));
    return found ? found : end;
}

/* Leaves out the XML declaration, and the titles, which a browser would show as "gnuplot_plot_1". */
static void put_svg(FILE *stream, const rcal_image *image, int number) {
    static const char *const unwanted[] = {"<title>", "</title>", "<desc>", "</desc>", NULL};
    const char *end = image->bytes + image->size;
    for (const char *tag = find(image->bytes, end, "<svg"); tag < end;) {
        const char *next = find(tag + 1, end, "<"), *text = find(tag, next, ">");
        if (prefix_length(tag, end, unwanted) == 0) {
            put_tag(stream, tag, text, number);
            fwrite(text, 1, (size_t)(next - text), stream);
        }
        tag = next;
    }
}

static void put_figure(FILE *stream, const rcal_figure *figure, int number) {
    put_element(stream, "<figure id=\"", figure->name, "\">\n");
    if (figure->image.format == RCAL_GIF) {
        put_element(stream, "<img alt=\"", figure->title, "\" src=\"data:image/gif;base64,");
        put_base64(stream, (const unsigned char *)figure->image.bytes, figure->image.size);
        fputs("\">\n", stream);
    } else {
        put_element(stream, "<div role=\"img\" aria-label=\"", figure->title, "\">\n");
        put_svg(stream, &figure->image, number);
        fputs("</div>\n", stream);
    }
    fprintf(stream, "<figcaption><b>Figure %d. ", number);
    put_element(stream, "", figure->title, ".</b> ");
    put_element(stream, "", figure->caption, "</figcaption>\n</figure>\n");
}

/* Each of these returns the block after those it wrote. */
static const rcal_block *put_table(FILE *stream, const rcal_block *block) {
    static const char *const open[] = {[RCAL_CELL] = "<td>",
                                       [RCAL_STRONG_CELL] = "<td class=\"strong\">",
                                       [RCAL_ALARM_CELL] = "<td class=\"alarm\">"};
    size_t columns = 0;
    fputs("<div class=\"table\"><table>\n<thead><tr>", stream);
    for (; block && block->kind == RCAL_COLUMN; block = block->next, columns++)
        put_element(stream, "<th>", block->text, "</th>");
    for (size_t cell = 0; block && block->kind >= RCAL_CELL; block = block->next, cell++) {
        if (cell == 0)
            fputs("</tr></thead>\n<tr>", stream);
        else if (columns > 0 && cell % columns == 0)
            fputs("</tr>\n<tr>", stream);
        put_element(stream, open[block->kind], block->text, "</td>");
    }
    fputs("</tr>\n</table></div>\n", stream);
    return block;
}

static const rcal_block *put_list(FILE *stream, const rcal_block *block) {
    fputs("<ul>\n", stream);
    for (; block && block->kind == RCAL_BULLET; block = block->next)
        put_element(stream, "<li>", block->text, "</li>\n");
    fputs("</ul>\n", stream);
    return block;
}

/* The contents come before the first section, so that the verdict stays at the top. */
static void put_contents(FILE *stream, const rcal_block *block) {
    int section = 0;
    fputs("<nav>\n", stream);
    for (; block; block = block->next) {
        if (block->kind == RCAL_HEADING) {
            fprintf(stream, "<a href=\"#section-%d\">", ++section);
            put_element(stream, "", block->text, "</a>\n");
        }
    }
    fputs("</nav>\n", stream);
}

static void put_heading(FILE *stream, const rcal_block *block, int section) {
    if (section == 1)
        put_contents(stream, block);
    fprintf(stream, "<h2 id=\"section-%d\">", section);
    put_element(stream, "", block->text, "</h2>\n");
}

static void put_prose(FILE *stream, const rcal_block *block) {
    static const char *const open[] = {[RCAL_SUBHEADING] = "<h3>",
                                       [RCAL_PARAGRAPH] = "<p>",
                                       [RCAL_SMALL_PRINT] = "<p class=\"small\">",
                                       [RCAL_GOOD_VERDICT] = "<p class=\"good\">",
                                       [RCAL_BAD_VERDICT] = "<p class=\"bad\">"};
    put_element(stream, open[block->kind], block->text,
                block->kind == RCAL_SUBHEADING ? "</h3>\n" : "</p>\n");
}

void rcal_page_write_html(const rcal_page *page, FILE *stream) {
    if (!page)
        return;
    fputs(head, stream);
    put_element(stream, "<title>", page->title, "</title>\n</head>\n<body>\n");
    put_element(stream, "<h1>", page->title, "</h1>\n");
    int sections = 0, figures = 0;
    for (const rcal_block *block = page->blocks; block;) {
        if (block->kind >= RCAL_COLUMN || block->kind == RCAL_BULLET) {
            block = block->kind == RCAL_BULLET ? put_list(stream, block) : put_table(stream, block);
            continue;
        }
        if (block->kind == RCAL_HEADING)
            put_heading(stream, block, ++sections);
        else if (!block->figure)
            put_prose(stream, block);
        else if (block->figure->image.bytes)
            put_figure(stream, block->figure, ++figures);
        block = block->next;
    }
    fputs("</body>\n</html>\n", stream);
}
