#include "model/calibration_fields.h"

#include <string.h>

/* clang-format off */
#define DERIVED(member, low, high) {{#member, offsetof(rcal_calibration, member)}, low, high}
static const struct {
    rcal_member member;
    double low, high;
} derived[] = {
    DERIVED(correlation.share, 0, 1),
    DERIVED(correlation.common, 0, 1),
    DERIVED(pivot_distance, 0, RCAL_FAR),
    DERIVED(min_distance, 0, RCAL_FAR),
    DERIVED(max_distance, 0, RCAL_FAR),
    DERIVED(offset_drift, 0, RCAL_FAR),
    DERIVED(unseen.surveyed_x, -1e15, 1e15),
    DERIVED(unseen.surveyed_y, -1e15, 1e15),
    DERIVED(unseen.surveyed_z, -1e15, 1e15),
    DERIVED(unseen.offset_sd_elsewhere, 0, RCAL_FAR),
    DERIVED(unseen.delay, -RCAL_FAR, RCAL_FAR),
    DERIVED(unseen.delay_sd, 0, RCAL_FAR),
    DERIVED(odometry.current, 0, RCAL_FAR),
    DERIVED(motion.speed, 0, RCAL_FAR),
    DERIVED(motion.height, -RCAL_FAR, RCAL_FAR),
    DERIVED(motion.height_sd, 0, RCAL_FAR),
    DERIVED(motion.vertical_acceleration_noise, 0, RCAL_FAR),
    DERIVED(motion.vertical_speed, 0, RCAL_FAR),
    DERIVED(motion.sideslip, -2 * RCAL_PI, 2 * RCAL_PI),
    DERIVED(motion.sideslip_variance, 0, 1),
    DERIVED(site.dimensions, 0, 3),
    DERIVED(site.survey_sd, 0, RCAL_FAR),
    DERIVED(site.frame_sd, 0, RCAL_FAR),
    DERIVED(site.absorbed_sd, 0, RCAL_FAR),
    DERIVED(site.scale_sd, 0, 1),
};
/* clang-format on */
_Static_assert(2 * (size_t)RCAL_PARAMETER_COUNT + RCAL_COUNT(derived) <= RCAL_MOST_FIELDS, "room for all");

typedef struct {
    rcal_holder holder;
    rcal_calibration_field *fields;
    size_t count;
} listing;

static void add(listing *list, const rcal_member *member, double low, double high, bool each_tag) {
    if (!member->path)
        return;
    const char *dot = strchr(member->path, '.');
    rcal_calibration_field field = {.key = dot ? dot + 1 : member->path, member->offset, low, high, false};
    memcpy(field.section, member->path, dot ? (size_t)(dot - member->path) : 0);
    const bool is_coordinate = member->offset >= offsetof(rcal_calibration, unseen.surveyed_x) &&
                               member->offset <= offsetof(rcal_calibration, unseen.z);
    field.may_be_unknown =
        is_coordinate || strcmp(field.section, "odometry") == 0 || strcmp(field.section, "motion") == 0;
    if ((list->holder == RCAL_HOLDER_TAG && !each_tag) ||
        (list->holder == RCAL_HOLDER_BEACON && strcmp(field.section, "unseen") != 0))
        return;
    field.offset -= list->holder == RCAL_HOLDER_BEACON ? offsetof(rcal_calibration, unseen)
                    : list->holder == RCAL_HOLDER_TAG  ? offsetof(rcal_calibration, mean)
                                                       : 0;
    size_t place = list->count++;
    for (; place > 0 && list->fields[place - 1].offset > field.offset; place--)
        list->fields[place] = list->fields[place - 1];
    list->fields[place] = field;
}

size_t rcal_calibration_fields(rcal_holder holder, rcal_calibration_field fields[RCAL_MOST_FIELDS]) {
    listing list = {holder, fields, 0};
    for (rcal_parameter_id id = RCAL_NOISE_PARAMETERS; id < RCAL_PARAMETER_COUNT; id++) {
        const rcal_parameter *parameter = rcal_parameter_at(id);
        add(&list, &parameter->value, parameter->low, parameter->high, parameter->each == RCAL_EACH_TAG);
        add(&list, &parameter->sd, 0, parameter->high, parameter->each == RCAL_EACH_TAG);
    }
    for (size_t k = 0; k < RCAL_COUNT(derived); k++)
        add(&list, &derived[k].member, derived[k].low, derived[k].high, false);
    return list.count;
}
