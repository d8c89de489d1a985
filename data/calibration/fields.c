#include "data/calibration/fields_private.h"

#define KNOWN(type, member) \
    { #member, offsetof(type, member), false }
#define OR_NULL(type, member) \
    { #member, offsetof(type, member), true }
#define SECTION(member, fields) \
    { #member, #member, offsetof(rcal_calibration, member), fields }

/* clang-format off */
static const rcal_calibration_field mean[] = {
    KNOWN(rcal_range_mean, kappa),
    KNOWN(rcal_range_mean, curve),
    KNOWN(rcal_range_mean, time_offset),
    KNOWN(rcal_range_mean, lever_x),
    KNOWN(rcal_range_mean, lever_y),
    KNOWN(rcal_range_mean, tag_height),
    {0}};

static const rcal_calibration_field correlation[] = {
    KNOWN(rcal_correlation, share),
    KNOWN(rcal_correlation, time),
    {0}};

static const rcal_calibration_field fit[] = {
    KNOWN(rcal_calibration, kappa_sd),
    KNOWN(rcal_calibration, pivot_distance),
    KNOWN(rcal_calibration, min_distance),
    KNOWN(rcal_calibration, max_distance),
    KNOWN(rcal_calibration, offset_drift),
    {0}};

const rcal_calibration_field rcal_beacon_fields[] = {
    KNOWN(rcal_beacon_calibration, offset),
    KNOWN(rcal_beacon_calibration, offset_sd),
    KNOWN(rcal_beacon_calibration, height),
    {0}};

static const rcal_calibration_field odometry[] = {
    OR_NULL(rcal_odometry_calibration, s),
    OR_NULL(rcal_odometry_calibration, alpha),
    OR_NULL(rcal_odometry_calibration, sig0),
    OR_NULL(rcal_odometry_calibration, sig1),
    OR_NULL(rcal_odometry_calibration, turn_gain),
    OR_NULL(rcal_odometry_calibration, gyro_bias),
    OR_NULL(rcal_odometry_calibration, heading_noise),
    {0}};

static const rcal_calibration_field motion[] = {
    OR_NULL(rcal_motion_calibration, acceleration_noise),
    OR_NULL(rcal_motion_calibration, speed),
    OR_NULL(rcal_motion_calibration, height),
    OR_NULL(rcal_motion_calibration, height_sd),
    {0}};

const rcal_calibration_section rcal_calibration_sections[] = {
    SECTION(mean, mean),
    SECTION(correlation, correlation),
    {"fit", NULL, 0, fit},
    SECTION(unseen, rcal_beacon_fields),
    SECTION(odometry, odometry),
    SECTION(motion, motion),
    {0}};
/* clang-format on */

bool rcal_noise_is_stored(rcal_family_kind family, rcal_noise_parameter parameter) {
    return parameter >= RCAL_PI_OUTLIER || rcal_family_uses(family, parameter);
}
