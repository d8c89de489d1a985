#include "data/calibration/header.h"

#include "data/calibration/fields_private.h"
#include "data/table/number.h"

#include <ctype.h>
#include <math.h>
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

static void write_fields(FILE *stream, const void *base, const rcal_calibration_field *fields, int indent) {
    for (const rcal_calibration_field *field = fields; field->key; field++) {
        fprintf(stream, "%*s.%s = ", indent, "", field->key);
        write_number(stream, rcal_field_value(base, field));
        fputs(",\n", stream);
    }
}

static void write_beacon_members(FILE *stream, const rcal_beacon_calibration *beacon) {
    fputs("        .id = ", stream);
    write_string(stream, beacon->id);
    fputs(",\n", stream);
    write_fields(stream, beacon, rcal_beacon_fields, 8);
}

static void write_noise(FILE *stream, const rcal_noise *noise) {
    write_capitals(stream, "    .noise = {\n        .family = RCAL_FAMILY_", rcal_family_name(noise->family),
                   ",\n        .value = {\n");
    for (rcal_noise_parameter i = 0; i < RCAL_NOISE_PARAMETERS; i++) {
        fputs("            ", stream);
        write_number(stream, noise->value[i]);
        fprintf(stream, ", /* %s */\n", rcal_noise_parameter_name(i));
    }
    fputs("        },\n    },\n", stream);
}

static void write_section(FILE *stream, const rcal_calibration *calibration,
                          const rcal_calibration_section *section) {
    const void *base = (const char *)calibration + section->offset;
    if (!section->member) {
        write_fields(stream, base, section->fields, 4);
        return;
    }
    fprintf(stream, "    .%s = {\n", section->member);
    if (section->fields == rcal_beacon_fields)
        write_beacon_members(stream, base);
    else
        write_fields(stream, base, section->fields, 8);
    fputs("    },\n", stream);
}

/* C++ wants the members in the order of their declaration, which is the sections' order. */
static void write_members(FILE *stream, const rcal_calibration *calibration, const char *name) {
    for (const rcal_calibration_section *section = rcal_calibration_sections; section->key; section++) {
        write_section(stream, calibration, section);
        if (section == rcal_calibration_sections)
            write_noise(stream, &calibration->noise);
        if (section->fields != rcal_beacon_fields)
            continue;
        if (calibration->beacon_count > 0)
            fprintf(stream, "    .beacons = %s_beacons,\n", name);
        else
            fputs("    .beacons = NULL,\n", stream);
        fprintf(stream, "    .beacon_count = %zu,\n", calibration->beacon_count);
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
    if (calibration->beacon_count > 0) {
        fprintf(stream, "static const rcal_beacon_calibration %s_beacons[] = {\n", name);
        for (size_t j = 0; j < calibration->beacon_count; j++) {
            fputs("    {\n", stream);
            write_beacon_members(stream, &calibration->beacons[j]);
            fputs("    },\n", stream);
        }
        fputs("};\n\n", stream);
    }
    fprintf(stream, "static const rcal_calibration %s = {\n", name);
    write_members(stream, calibration, name);
    fputs("};\n\n#endif\n", stream);
}
