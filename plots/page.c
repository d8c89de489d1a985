/* Describing a page, and the memory that it owns. */
#include "plots/document.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

union rcal_allocation {
    union rcal_allocation *next;
    max_align_t alignment;
};

void *rcal_page_allocate(rcal_page *page, size_t count, size_t size) {
    if (!page)
        return NULL;
    union rcal_allocation *header = NULL;
    if (size == 0 || count < (SIZE_MAX - sizeof *header) / size)
        header = calloc(1, sizeof *header + count * size);
    if (!header) {
        page->out_of_memory = true;
        return NULL;
    }
    header->next = page->allocations;
    page->allocations = header;
    return header + 1;
}

const char *rcal_page_vformat(rcal_page *page, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *text = length < 0 ? NULL : rcal_page_allocate(page, (size_t)length + 1, 1);
    if (!text)
        return "";
    vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

const char *rcal_page_format(rcal_page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = rcal_page_vformat(page, format, arguments);
    va_end(arguments);
    return text;
}

rcal_page *rcal_page_create(const char *format, ...) {
    rcal_page *page = calloc(1, sizeof *page);
    if (!page)
        return NULL;
    page->blocks_end = &page->blocks;
    page->figures_end = &page->figures;
    va_list arguments;
    va_start(arguments, format);
    page->title = rcal_page_vformat(page, format, arguments);
    va_end(arguments);
    return page;
}

void rcal_page_free(rcal_page *page) {
    if (!page)
        return;
    for (rcal_figure *figure = page->figures; figure; figure = figure->next)
        for (rcal_panel *panel = figure->panels; panel; panel = panel->next)
            for (rcal_series *series = panel->series; series; series = series->next)
                free(series->data);
    while (page->allocations) {
        union rcal_allocation *next = page->allocations->next;
        free(page->allocations);
        page->allocations = next;
    }
    for (size_t i = 0; i < RCAL_COUNT(page->drawn); i++)
        free(page->drawn[i]);
    free(page);
}

static void append_block(rcal_page *page, rcal_block content) {
    rcal_block *block = rcal_page_allocate(page, 1, sizeof *block);
    if (!block)
        return;
    *block = content;
    *page->blocks_end = block;
    page->blocks_end = &block->next;
}

void rcal_page_add(rcal_page *page, rcal_text_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = rcal_page_vformat(page, format, arguments);
    va_end(arguments);
    append_block(page, (rcal_block){.kind = kind, .text = text});
}

void rcal_page_table(rcal_page *page, const char *const *headings) {
    for (; *headings; headings++)
        rcal_page_add(page, RCAL_COLUMN, "%s", *headings);
}

void rcal_page_number(rcal_page *page, rcal_text_kind kind, double value, int decimals) {
    if (isnan(value))
        rcal_page_add(page, kind, "–");
    else if (fabs(value) >= 1e12)
        rcal_page_add(page, kind, "%.3g", value);
    else
        rcal_page_add(page, kind, "%.*f", decimals, fabs(value) < 0.5 * pow(10, -decimals) ? 0 : value);
}

static const char *file_stem(rcal_page *page, const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    char *stem = rcal_page_allocate(page, strlen(name) + 1, 1);
    if (!stem)
        return "";
    for (size_t i = 0; name[i]; i++)
        stem[i] = (char)(strchr(allowed, name[i]) ? name[i] : '-');
    return stem;
}

rcal_figure *rcal_page_figure(rcal_page *page, const char *name, const char *title, int columns) {
    rcal_figure *figure = rcal_page_allocate(page, 1, sizeof *figure);
    if (!figure)
        return NULL;
    *figure = (rcal_figure){.page = page,
                            .name = file_stem(page, name),
                            .title = rcal_page_format(page, "%s", title),
                            .caption = "",
                            .columns = columns < 1 ? 1 : columns,
                            .panels_end = &figure->panels};
    *page->figures_end = figure;
    page->figures_end = &figure->next;
    append_block(page, (rcal_block){.kind = RCAL_PARAGRAPH, .figure = figure});
    return figure;
}

rcal_figure *rcal_page_animation(rcal_page *page, const char *name, const char *title, double frame_seconds) {
    rcal_figure *figure = rcal_page_figure(page, name, title, 1);
    if (figure)
        figure->frame_seconds = fmax(frame_seconds, 0.02);
    return figure;
}
