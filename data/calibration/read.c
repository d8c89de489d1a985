#include "data/calibration_file.h"

#include "model/calibration_fields.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void rcal_calibration_file_free(rcal_calibration_file *file) {
    if (!file)
        return;
    free((void *)file->calibration.beacons);
    free((void *)file->calibration.tags);
    rcal_draws_free(&file->draws);
    json_decref(file->record);
    *file = (rcal_calibration_file){0};
}

static rcal_status refuse(const json_t *value, const char *section, const char *key, const char *expected,
                          rcal_error *error) {
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "%.100s%s%.100s is %s%s", section, *section ? "." : "", key,
                     value ? "not " : "missing", value ? expected : "");
}

static rcal_status read_number(const json_t *object, const char *section, const char *key,
                               bool may_be_unknown, double *number, rcal_error *error) {
    const json_t *value = json_object_get(object, key);
    *number = json_is_number(value) ? json_number_value(value) : NAN;
    if (json_is_number(value) || (may_be_unknown && json_is_null(value)))
        return RCAL_OK;
    return refuse(value, section, key, "a number", error);
}

/* Every file has the keys of format 1. Any other that is absent is 0, which has no effect. */
static bool is_required(const char *key) {
    char word[RCAL_NAME_SIZE];
    snprintf(word, sizeof word, " %s ", key);
    return strstr(
        " kappa curve time_offset lever_x lever_y tag_height share time kappa_sd pivot_distance "
        "min_distance max_distance offset_drift offset offset_sd height s alpha sig0 sig1 turn_gain "
        "gyro_bias heading_noise acceleration_noise speed height_sd ",
        word);
}

/* `name` is that of a beacon's or a tag's object. The calibration's own fields are in sections. */
static rcal_status read_fields(const json_t *object, const char *name, rcal_holder holder, void *base,
                               rcal_error *error) {
    rcal_calibration_field fields[RCAL_MOST_FIELDS];
    const size_t count = rcal_calibration_fields(holder, fields);
    for (const rcal_calibration_field *field = fields; field < fields + count; field++) {
        const char *section = name ? name : rcal_field_section(field);
        const json_t *members = name ? object : json_object_get(object, section);
        if (!json_is_object(members) && (members || is_required(field->key)))
            return refuse(members, "", section, "an object", error);
        if (json_object_get(members, field->key) || is_required(field->key))
            RCAL_TRY(read_number(members, section, field->key, field->may_be_unknown,
                                 (void *)((char *)base + field->offset), error));
    }
    return RCAL_OK;
}

static rcal_status read_noise(const json_t *object, rcal_noise *noise, rcal_error *error) {
    const json_t *family = json_object_get(object, "family");
    if (!json_is_string(family))
        return refuse(family, "noise", "family", "text", error);
    while (strcmp(rcal_family_name(noise->family), json_string_value(family)) != 0)
        if (++noise->family == RCAL_FAMILY_COUNT)
            return RCAL_FAIL(error, RCAL_BAD_INPUT,
                             "the noise family '%.60s' is unknown to rangecal " RCAL_VERSION,
                             json_string_value(family));
    for (rcal_parameter_id i = 0; i < RCAL_NOISE_PARAMETERS; i++)
        if (rcal_noise_is_stored(noise->family, i))
            RCAL_TRY(
                read_number(object, "noise", rcal_parameter_at(i)->name, false, &noise->value[i], error));
    return RCAL_OK;
}

static rcal_status read_entry(void *entry, const char *list, rcal_holder holder, char *id, void *base,
                              rcal_error *error) {
    const int length = snprintf(id, RCAL_ID_SIZE, "%s", json_object_iter_key(entry));
    if (length == 0 || length >= RCAL_ID_SIZE)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a %s's id must have 1 to %d bytes", list, RCAL_ID_SIZE - 1);
    char name[2 * RCAL_ID_SIZE];
    snprintf(name, sizeof name, "%ss.%s", list, id);
    return read_fields(json_object_iter_value(entry), name, holder, base, error);
}

static rcal_status read_radios(json_t *beacon_list, json_t *tag_list, rcal_calibration *calibration,
                               rcal_error *error) {
    if (!json_is_object(beacon_list))
        return refuse(beacon_list, "", "beacons", "an object", error);
    if (tag_list && !json_is_object(tag_list))
        return refuse(tag_list, "", "tags", "an object", error);
    if (json_object_size(beacon_list) > RCAL_MAX_BEACONS || json_object_size(tag_list) > RCAL_MAX_TAGS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "more beacons than the limit of %d, or more tags than %d",
                         RCAL_MAX_BEACONS, RCAL_MAX_TAGS);
    rcal_beacon_calibration *beacons = calloc(json_object_size(beacon_list) + 1, sizeof *beacons);
    rcal_tag_calibration *tags = calloc(json_object_size(tag_list) + 1, sizeof *tags);
    calibration->beacons = beacons;
    calibration->tags = tags;
    if (!beacons || !tags)
        return RCAL_OUT_OF_MEMORY(error);
    for (void *entry = json_object_iter(beacon_list); entry;
         entry = json_object_iter_next(beacon_list, entry)) {
        rcal_beacon_calibration *beacon = &beacons[calibration->beacon_count++];
        RCAL_TRY(read_entry(entry, "beacon", RCAL_HOLDER_BEACON, beacon->id, beacon, error));
    }
    for (void *entry = json_object_iter(tag_list); entry; entry = json_object_iter_next(tag_list, entry)) {
        rcal_tag_calibration *tag = &tags[calibration->tag_count++];
        RCAL_TRY(read_entry(entry, "tag", RCAL_HOLDER_TAG, tag->id, &tag->mean, error));
    }
    return RCAL_OK;
}

/* In format 1 a fitted height was on top of the tag's, in quadrature, and the filter itself took the curve to
 * be unsure by its own size, and the tag's offset to wander as much as a beacon's. Its steps turned last. */
static void migrate_format_1(rcal_calibration *calibration) {
    rcal_beacon_calibration *beacons = (rcal_beacon_calibration *)calibration->beacons;
    rcal_range_mean *mean = &calibration->mean;
    for (size_t j = 0; j < calibration->beacon_count; j++) {
        if (beacons[j].height != 0)
            beacons[j].height = hypot(beacons[j].height, mean->tag_height);
        mean->tag_offset_sd +=
            sqrt(calibration->correlation.share) * beacons[j].offset_sd / (double)calibration->beacon_count;
    }
    mean->curve_sd = fabs(mean->curve);
    calibration->odometry.turn_lead = -0.5;
}

static rcal_status read_column(const char *name, const json_t *array, rcal_draws *draws, size_t column,
                               rcal_error *error) {
    if (snprintf(draws->names[column], RCAL_NAME_SIZE, "%s", name) >= RCAL_NAME_SIZE)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a name in draws is longer than %d bytes",
                         RCAL_NAME_SIZE - 1);
    double *values = rcal_draws_column(draws, column);
    for (size_t i = 0; i < draws->length; i++) {
        const json_t *value = json_array_get(array, i);
        if (!json_is_number(value) && !json_is_null(value))
            return refuse(value, "draws", name, "a list of numbers", error);
        values[i] = json_is_null(value) ? NAN : json_number_value(value);
    }
    return RCAL_OK;
}

static rcal_status read_draws(json_t *object, rcal_draws *draws, rcal_error *error) {
    if (object && !json_is_object(object))
        return refuse(object, "", "draws", "an object", error);
    if (json_object_size(object) == 0)
        return RCAL_OK;
    const size_t length = json_array_size(json_object_iter_value(json_object_iter(object)));
    const char *name = NULL;
    json_t *array = NULL;
    json_object_foreach(object, name, array) {
        if (length == 0 || json_array_size(array) != length)
            return refuse(array, "draws", name, "a list as long as the others", error);
    }
    RCAL_TRY(rcal_draws_create(draws, json_object_size(object), 1, length, error));
    size_t column = 0;
    json_object_foreach(object, name, array) {
        RCAL_TRY(read_column(name, array, draws, column++, error));
    }
    return RCAL_OK;
}

static rcal_status read_document(const json_t *root, rcal_calibration_file *file, rcal_error *error) {
    const json_t *model = json_object_get(root, "model");
    if (!json_is_string(model) || json_string_length(model) >= sizeof file->model)
        return refuse(model, "", "model", "a short name", error);
    snprintf(file->model, sizeof file->model, "%s", json_string_value(model));
    json_t *record = json_object_get(root, "record");
    if (record && !json_is_object(record))
        return refuse(record, "", "record", "an object", error);
    file->record = record ? json_incref(record) : json_object();

    rcal_calibration *calibration = &file->calibration;
    RCAL_TRY(read_noise(json_object_get(root, "noise"), &calibration->noise, error));
    RCAL_TRY(read_fields(root, NULL, RCAL_HOLDER_CALIBRATION, calibration, error));
    RCAL_TRY(
        read_radios(json_object_get(root, "beacons"), json_object_get(root, "tags"), calibration, error));
    RCAL_TRY(read_draws(json_object_get(root, "draws"), &file->draws, error));
    RCAL_TRY(rcal_calibration_validate(calibration, error));
    if (json_number_value(json_object_get(root, "format")) == 1)
        migrate_format_1(calibration);
    return RCAL_OK;
}

static rcal_status check_format(const char *name, const json_t *root, rcal_error *error) {
    const double format = json_number_value(json_object_get(root, "format"));
    if (format > RCAL_CALIBRATION_FORMAT)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: format %g is newer than rangecal " RCAL_VERSION
                         ", which reads up to format %d; upgrade rangecal or calibrate again",
                         name, format, RCAL_CALIBRATION_FORMAT);
    if (format != 1 && format != RCAL_CALIBRATION_FORMAT)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s: not a calibration file: it has no format number; `rangecal calibrate` writes "
                         "calibration.json",
                         name);
    return RCAL_OK;
}

/* A value takes far more room in memory than in the text. */
static rcal_status check_size(const char *name, const char *text, size_t length, rcal_error *error) {
    size_t values = 0;
    for (size_t i = 0; i < length; i++)
        values += text[i] == ',' || text[i] == '[' || text[i] == '{';
    if (length <= RCAL_MAX_CALIBRATION_BYTES && values <= RCAL_MAX_CALIBRATION_VALUES)
        return RCAL_OK;
    return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s: past a calibration file's limit of %d MiB or %d values",
                     name, RCAL_MAX_CALIBRATION_BYTES >> 20, RCAL_MAX_CALIBRATION_VALUES);
}

rcal_status rcal_calibration_file_parse(const char *name, const char *text, size_t length,
                                        rcal_calibration_file *file, rcal_error *error) {
    *file = (rcal_calibration_file){0};
    RCAL_TRY(check_size(name, text, length, error));
    const size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t syntax;
    json_auto_t *root = json_loadb(text + mark, length - mark, JSON_REJECT_DUPLICATES, &syntax);
    if (!root)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: %s: %s", name, syntax.line,
                         length > 0 && (size_t)syntax.position + mark >= length
                             ? "the calibration file is cut short"
                             : "not a calibration file, or a damaged one",
                         length > 0 ? syntax.text : "it is empty");
    RCAL_TRY(check_format(name, root, error));
    rcal_error cause;
    const rcal_status status = read_document(root, file, &cause);
    if (status != RCAL_OK) {
        rcal_error_set(error, "%s: the calibration file is damaged: %s", name, cause.message);
        rcal_calibration_file_free(file);
    }
    return status;
}

/* Stops just past the limit. The buffer grows with the file, since a robot may have little memory. */
static char *read_stream(FILE *stream, size_t *length) {
    char *text = NULL;
    size_t capacity = 0;
    while (*length == capacity && capacity <= RCAL_MAX_CALIBRATION_BYTES) {
        capacity += capacity / 4 + (1 << 16);
        char *grown = realloc(text, capacity);
        if (!grown) {
            free(text);
            return NULL;
        }
        text = grown;
        *length += fread(text + *length, 1, capacity - *length, stream);
    }
    return text;
}

rcal_status rcal_calibration_file_read(const char *path, rcal_calibration_file *file, rcal_error *error) {
    *file = (rcal_calibration_file){0};
    FILE *stream = fopen(path, "rbe");
    size_t length = 0;
    char *text = stream ? read_stream(stream, &length) : NULL;
    const rcal_status status =
        text && !ferror(stream)
            ? rcal_calibration_file_parse(path, text, length, file, error)
            : RCAL_FAIL(error, RCAL_IO_FAILURE, "%s: cannot read the calibration file: %s%s", path,
                        strerror(errno), errno == EISDIR ? "; name the calibration.json inside it" : "");
    if (stream)
        fclose(stream);
    free(text);
    return status;
}
