/* Drawing a page: its figures are dealt out to a few gnuplots, whose output is cut into their images. */
#include "plots/gnuplot.h"
#include "plots/script.h"

#include <stdlib.h>
#include <string.h>

/* Follows each image. It starts with a control character, which no text in a figure can hold. */
#define END_OF_IMAGE "rangecal: end of image"

const char *rcal_image_extension(rcal_image_format format) {
    static const char *const extensions[] = {"svg", "png", "pdf", "gif"};
    return extensions[format];
}

/* The figure that is `steps` after this one, passing over those with no panel; or null. */
static rcal_figure *advance(rcal_figure *figure, int steps) {
    while (figure && (figure->panel_count == 0 || steps-- > 0))
        figure = figure->next;
    return figure;
}

/* Of every `stride`th figure from `first`, as in the next two. */
static rcal_status write_script(rcal_figure *first, int stride, rcal_buffer *script, rcal_error *error) {
    FILE *stream = open_memstream(&script->bytes, &script->size);
    if (!stream)
        return RCAL_OUT_OF_MEMORY(error);
    fputs("set print '-'\n", stream);
    bool written = true;
    for (rcal_figure *figure = first; figure && written; figure = advance(figure, stride)) {
        written = rcal_script_figure(stream, figure, figure->image.format);
        fputs("print \"\\001" END_OF_IMAGE "\"\n", stream);
    }
    written &= !ferror(stream);
    return fclose(stream) == 0 && written ? RCAL_OK : RCAL_OUT_OF_MEMORY(error);
}

static rcal_status cut_images(rcal_figure *first, int stride, rcal_buffer output, rcal_error *error) {
    static const char marker[] = "\001" END_OF_IMAGE "\n";
    const char *at = output.bytes, *end = output.bytes + output.size;
    for (rcal_figure *figure = first; figure; figure = advance(figure, stride)) {
        const char *found = memmem(at, (size_t)(end - at), marker, strlen(marker));
        if (!found || found == at)
            return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot did not draw the figure '%s'", figure->name);
        figure->image.bytes = at;
        figure->image.size = (size_t)(found - at);
        at = found + strlen(marker);
    }
    return RCAL_OK;
}

static rcal_status draw_share(rcal_figure *first, int stride, char **drawn, rcal_error *error) {
    rcal_buffer script = {0}, output = {0};
    rcal_status status = write_script(first, stride, &script, error);
    if (status == RCAL_OK)
        status = rcal_gnuplot_run(script, &output, error);
    free(script.bytes);
    free(*drawn);
    *drawn = output.bytes;
    return status == RCAL_OK ? cut_images(first, stride, output, error) : status;
}

rcal_status rcal_page_draw(rcal_page *page, rcal_image_format format, rcal_error *error) {
    if (!page || page->out_of_memory)
        return RCAL_OUT_OF_MEMORY(error);
    for (rcal_figure *figure = page->figures; figure; figure = figure->next)
        figure->image =
            (rcal_image){.name = figure->name, .format = figure->frame_seconds > 0 ? RCAL_GIF : format};
    const int shares = advance(page->figures, RCAL_GNUPLOTS - 1) ? RCAL_GNUPLOTS : 1;
    rcal_status statuses[RCAL_GNUPLOTS];
    rcal_error errors[RCAL_GNUPLOTS];
#pragma omp parallel for if (shares > 1)
    for (int i = 0; i < shares; i++)
        statuses[i] = draw_share(advance(page->figures, i), shares, &page->drawn[i], &errors[i]);
    for (int i = 0; i < shares; i++)
        if (statuses[i] != RCAL_OK)
            return RCAL_FAIL(error, statuses[i], "%s", errors[i].message);
    return RCAL_OK;
}

bool rcal_page_image(const rcal_page *page, size_t index, rcal_image *image) {
    for (const rcal_figure *figure = page ? page->figures : NULL; figure; figure = figure->next) {
        if (figure->image.bytes && index-- == 0) {
            *image = figure->image;
            return true;
        }
    }
    return false;
}
