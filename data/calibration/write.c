#include "data/calibration_file.h"

#include "data/json.h"
#include "model/calibration_fields.h"

#include <stdlib.h>
#include <string.h>

static json_t *describe_fields(rcal_holder holder, const void *base) {
    rcal_calibration_field fields[RCAL_MOST_FIELDS];
    const size_t count = rcal_calibration_fields(holder, fields);
    json_t *object = json_object();
    for (const rcal_calibration_field *field = fields; field < fields + count; field++) {
        json_t *section = object;
        if (holder == RCAL_HOLDER_CALIBRATION &&
            !(section = json_object_get(object, rcal_field_section(field))))
            section = rcal_json_child(object, rcal_field_section(field));
        rcal_json_set_number(section, field->key, rcal_field_value(base, field));
    }
    return object;
}

static json_t *describe_noise(const rcal_noise *noise) {
    json_t *object = json_pack("{s:s}", "family", rcal_family_name(noise->family));
    for (rcal_parameter_id i = 0; i < RCAL_NOISE_PARAMETERS; i++)
        if (rcal_noise_is_stored(noise->family, i))
            rcal_json_set_number(object, rcal_parameter_at(i)->name, noise->value[i]);
    return object;
}

static json_t *describe_file(const rcal_calibration_file *file) {
    const rcal_calibration *calibration = &file->calibration;
    json_t *root = json_pack("{s:i, s:o, s:o}", "format", RCAL_CALIBRATION_FORMAT, "model",
                             rcal_json_text(file->model), "noise", describe_noise(&calibration->noise));
    json_object_update_new(root, describe_fields(RCAL_HOLDER_CALIBRATION, calibration));
    json_t *beacons = rcal_json_child(root, "beacons"), *tags = rcal_json_child(root, "tags");
    for (size_t j = 0; j < calibration->beacon_count; j++)
        rcal_json_set(beacons, calibration->beacons[j].id,
                      describe_fields(RCAL_HOLDER_BEACON, &calibration->beacons[j]));
    for (size_t t = 0; t < calibration->tag_count; t++)
        rcal_json_set(tags, calibration->tags[t].id,
                      describe_fields(RCAL_HOLDER_TAG, &calibration->tags[t].mean));
    rcal_json_set(root, "record", file->record ? json_incref(file->record) : json_object());
    json_t *draws = rcal_json_child(root, "draws");
    const size_t length = file->draws.chains * file->draws.length;
    for (size_t column = 0; length > 0 && column < file->draws.columns; column++)
        rcal_json_set(draws, file->draws.names[column],
                      rcal_json_numbers(rcal_draws_column(&file->draws, column), length));
    return root;
}

rcal_status rcal_calibration_file_write(FILE *stream, const rcal_calibration_file *file, rcal_error *error) {
    RCAL_TRY(rcal_calibration_validate(&file->calibration, error));
    json_t *root = describe_file(file);
    char *text = json_dumps(root, JSON_INDENT(2));
    json_decref(root);
    if (!text)
        return RCAL_OUT_OF_MEMORY(error);
    rcal_calibration_file copy;
    rcal_status status = rcal_calibration_file_parse("the new calibration", text, strlen(text), &copy, error);
    if (status == RCAL_OK && copy.calibration.beacon_count != file->calibration.beacon_count)
        status = RCAL_FAIL(error, RCAL_BAD_INPUT, "the new calibration lists a beacon twice");
    if (status == RCAL_OK)
        fprintf(stream, "%s\n", text);
    rcal_calibration_file_free(&copy);
    free(text);
    return status;
}
