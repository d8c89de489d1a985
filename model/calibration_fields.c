#include "model/calibration_fields.h"

#include <string.h>

/* clang-format off */
#define FIGURE(member, low, high) {{#member, offsetof(rcal_calibration, member)}, low, high}
static const struct {
    rcal_member member;
    double low, high;
} figures[] = {
    FIGURE(correlation.share, 0, 1),
    FIGURE(correlation.common, 0, 1),
    FIGURE(pivot_distance, 0, RCAL_FAR),
    FIGURE(min_distance, 0, RCAL_FAR),
    FIGURE(max_distance, 0, RCAL_FAR),
    FIGURE(offset_drift, 0, RCAL_FAR),
    FIGURE(unseen.surveyed_x, -1e15, 1e15),
    FIGURE(unseen.surveyed_y, -1e15, 1e15),
    FIGURE(unseen.surveyed_z, -1e15, 1e15),
    FIGURE(unseen.offset_sd_elsewhere, 0, RCAL_FAR),
    FIGURE(unseen.delay, -RCAL_FAR, RCAL_FAR),
    FIGURE(unseen.delay_sd, 0, RCAL_FAR),
    FIGURE(odometry.current, 0, RCAL_FAR),
    FIGURE(motion.speed, 0, RCAL_FAR),
    FIGURE(motion.height, -RCAL_FAR, RCAL_FAR),
    FIGURE(motion.height_sd, 0, RCAL_FAR),
    FIGURE(motion.vertical_acceleration_noise, 0, RCAL_FAR),
    FIGURE(motion.vertical_speed, 0, RCAL_FAR),
    FIGURE(motion.sideslip, -2 * RCAL_PI, 2 * RCAL_PI),
    FIGURE(motion.sideslip_variance, 0, 1),
    FIGURE(site.dimensions, 0, 3),
    FIGURE(site.survey_sd, 0, RCAL_FAR),
    FIGURE(site.frame_sd, 0, RCAL_FAR),
    FIGURE(site.absorbed_sd, 0, RCAL_FAR),
    FIGURE(site.scale_sd, 0, 1),
};
/* clang-format on */
_Static_assert(2 * (size_t)RCAL_PARAMETER_COUNT + RCAL_COUNT(figures) <= RCAL_MOST_FIELDS, "room for all");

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
    for (size_t k = 0; k < RCAL_COUNT(figures); k++)
        add(&list, &figures[k].member, figures[k].low, figures[k].high, false);
    return list.count;
}
