#include "data/calibration/header.h"

#include "data/table/number.h"
#include "model/calibration_fields.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"

bool rcal_calibration_header_accepts(const char *name) {
    return strspn(name, LETTERS) > 0 && !name[strspn(name, LETTERS DIGITS)] && strlen(name) <= 48;
}

static void write_number(FILE *stream, double value) {
    char text[RCAL_NUMBER_SIZE];
    rcal_number_format(value, text);
    fputs(isnan(value) ? "NAN" : text, stream);
    if (!strpbrk(text, ".en"))
        fputs(".0", stream);
}

/* Octal escapes keep quotes, trigraphs and comment marks out of the source. */
static void write_string(FILE *stream, const char *text) {
    putc('"', stream);
    for (const char *c = text; *c; c++)
        if (strchr(LETTERS DIGITS " +-.:=", *c))
            putc(*c, stream);
        else
            fprintf(stream, "\\%03o", (unsigned char)*c);
    putc('"', stream);
}

static void write_capitals(FILE *stream, const char *before, const char *text, const char *after) {
    fputs(before, stream);
    for (const char *c = text; *c; c++)
        putc(toupper((unsigned char)*c), stream);
    fputs(after, stream);
}

/* C++ wants the members in the order of their declaration, and all of them. These are the fields of one
 * holder whose offsets are from `begin` to before `end`. */
static void write_fields(FILE *stream, rcal_holder holder, const void *base, size_t begin, size_t end,
                         int indent) {
    rcal_calibration_field fields[RCAL_MOST_FIELDS];
    const size_t count = rcal_calibration_fields(holder, fields);
    for (const rcal_calibration_field *field = fields; field < fields + count; field++) {
        if (field->offset < begin || field->offset >= end)
            continue;
        const bool nested = holder == RCAL_HOLDER_CALIBRATION && field->section[0];
        if (nested && (field == fields || strcmp(field[-1].section, field->section) != 0))
            fprintf(stream, "    .%s = {\n%s", field->section,
                    strcmp(field->section, "unseen") == 0 ? "        .id = \"\",\n" : "");
        fprintf(stream, "%*s.%s = ", indent + 4 * nested, "", field->key);
        write_number(stream, rcal_field_value(base, field));
        fputs(",\n", stream);
        if (nested && (field + 1 == fields + count || strcmp(field[1].section, field->section) != 0))
            fputs("    },\n", stream);
    }
}

static void write_id(FILE *stream, const char *id) {
    fputs("    {\n        .id = ", stream);
    write_string(stream, id);
    fputs(",\n", stream);
}

static void write_noise(FILE *stream, const rcal_noise *noise) {
    write_capitals(stream, "    .noise = {\n        .family = RCAL_FAMILY_", rcal_family_name(noise->family),
                   ",\n        .value = {\n");
    for (rcal_parameter_id i = 0; i < RCAL_NOISE_PARAMETERS; i++) {
        fputs("            ", stream);
        write_number(stream, noise->value[i]);
        fprintf(stream, ", /* %s */\n", rcal_parameter_at(i)->name);
    }
    fputs("        },\n    },\n", stream);
}

static void write_list(FILE *stream, const char *name, const char *item, size_t count) {
    if (count > 0)
        fprintf(stream, "    .%ss = %s_%ss,\n", item, name, item);
    else
        fprintf(stream, "    .%ss = NULL,\n", item);
    fprintf(stream, "    .%s_count = %zu,\n", item, count);
}

static void write_members(FILE *stream, const rcal_calibration *calibration, const char *name) {
    const size_t noise = offsetof(rcal_calibration, noise), beacons = offsetof(rcal_calibration, beacons);
    write_fields(stream, RCAL_HOLDER_CALIBRATION, calibration, 0, noise, 4);
    write_noise(stream, &calibration->noise);
    write_fields(stream, RCAL_HOLDER_CALIBRATION, calibration, noise, beacons, 4);
    write_list(stream, name, "beacon", calibration->beacon_count);
    write_fields(stream, RCAL_HOLDER_CALIBRATION, calibration, beacons, SIZE_MAX, 4);
    write_list(stream, name, "tag", calibration->tag_count);
}

static void write_radios(FILE *stream, const rcal_calibration *calibration, const char *name) {
    for (size_t j = 0; j < calibration->beacon_count; j++) {
        if (j == 0)
            fprintf(stream, "static const rcal_beacon_calibration %s_beacons[] = {\n", name);
        write_id(stream, calibration->beacons[j].id);
        write_fields(stream, RCAL_HOLDER_BEACON, &calibration->beacons[j], 0, SIZE_MAX, 8);
        fputs(j + 1 < calibration->beacon_count ? "    },\n" : "    },\n};\n\n", stream);
    }
    for (size_t t = 0; t < calibration->tag_count; t++) {
        if (t == 0)
            fprintf(stream, "static const rcal_tag_calibration %s_tags[] = {\n", name);
        write_id(stream, calibration->tags[t].id);
        const rcal_calibration whole = {.mean = calibration->tags[t].mean};
        write_fields(stream, RCAL_HOLDER_CALIBRATION, &whole, 0, sizeof whole.mean, 4);
        fputs(t + 1 < calibration->tag_count ? "    },\n" : "    },\n};\n\n", stream);
    }
}

void rcal_calibration_header_write(FILE *stream, const rcal_calibration_file *file, const char *name) {
    const rcal_calibration *calibration = &file->calibration;
    fputs("/* Written by `rangecal export`, from a calibration with the model ", stream);
    write_string(stream, file->model);
    fputs(".\n * NAN marks what the run could not show; the filter then uses its default. */\n"
          "/* clang-format off */\n",
          stream);
    write_capitals(stream, "#ifndef RCAL_EXPORT_", name, "_H\n");
    write_capitals(stream, "#define RCAL_EXPORT_", name, "_H\n\n");
    fputs("#include \"model/calibration.h\"\n\n#include <math.h>\n\n", stream);
    write_radios(stream, calibration, name);
    fprintf(stream, "static const rcal_calibration %s = {\n", name);
    write_members(stream, calibration, name);
    fputs("};\n\n#endif\n", stream);
}
