/* Drawing a page: one script for all its figures, and gnuplot's output cut into their images. */
#include "plots/gnuplot_private.h"
#include "plots/script_private.h"

#include <stdlib.h>
#include <string.h>

/* Follows each image. It starts with a control character, which no text in a figure can hold. */
#define END_OF_IMAGE "rangecal: end of image"

const char *rcal_image_extension(rcal_image_format format) {
    static const char *const extensions[] = {"svg", "png", "pdf", "gif"};
    return extensions[format];
}

static rcal_status write_script(rcal_page *page, rcal_image_format format, rcal_buffer *script,
                                rcal_error *error) {
    FILE *stream = open_memstream(&script->bytes, &script->size);
    if (!stream)
        return RCAL_OUT_OF_MEMORY(error);
    fputs("set print '-'\n", stream);
    for (rcal_figure *figure = page->figures; figure; figure = figure->next) {
        figure->image =
            (rcal_image){.name = figure->name, .format = figure->frame_seconds > 0 ? RCAL_GIF : format};
        if (figure->panel_count == 0)
            continue;
        rcal_script_figure(stream, figure, figure->image.format);
        fputs("print \"\\001" END_OF_IMAGE "\"\n", stream);
    }
    const bool failed = ferror(stream);
    return fclose(stream) != 0 || failed ? RCAL_OUT_OF_MEMORY(error) : RCAL_OK;
}

static rcal_status cut_images(rcal_page *page, rcal_buffer output, rcal_error *error) {
    static const char marker[] = "\001" END_OF_IMAGE "\n";
    const char *at = output.bytes, *end = output.bytes + output.size;
    for (rcal_figure *figure = page->figures; figure; figure = figure->next) {
        if (figure->panel_count == 0)
            continue;
        const char *found = memmem(at, (size_t)(end - at), marker, strlen(marker));
        if (!found || found == at)
            return RCAL_FAIL(error, RCAL_IO_FAILURE, "gnuplot did not draw the figure '%s'", figure->name);
        figure->image.bytes = at;
        figure->image.size = (size_t)(found - at);
        at = found + strlen(marker);
    }
    return RCAL_OK;
}

rcal_status rcal_page_draw(rcal_page *page, rcal_image_format format, rcal_error *error) {
    if (!page || page->out_of_memory)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_buffer script = {0}, output = {0};
    rcal_status status = write_script(page, format, &script, error);
    if (status == RCAL_OK)
        status = rcal_gnuplot_run(script, &output, error);
    free(script.bytes);
    if (status != RCAL_OK)
        return status;
    free(page->drawn);
    page->drawn = output.bytes;
    return cut_images(page, output, error);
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
