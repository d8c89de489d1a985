/* The one prediction of a radio: the mean range along the path from a tag to a beacon, with its Jacobians.
 * Every fit, the screening, the simulator, both engines, the policies and the smoother call it.
 *
 * A path's parameters are an array of RCAL_PATH_END values, indexed by rcal_parameter_id. The tag is at
 *
 *     position + rotation lever + (0, 0, tag_height)
 *
 * and the beacon at (beacon_x, beacon_y, beacon_z - height). model/parameter.h has the mean. A first
 * harmonic of the bearing is a lever arm to within its square over the distance, so only the second has
 * parameters. */
#pragma once

#include "model/numeric/vector.h"
#include "model/parameter.h"

#include "model/kind.h"

#include <math.h>

/* The robot at a measurement's time, once rcal_path_lag is added to its stamp. */
typedef struct {
    double position[3];
    double rotation[3][3];         /* from the body to the world */
    double velocity[3], turn_rate; /* for the slopes by time alone */
    double age; /* s from the moment that `time_offset` and the offsets describe; 0 in a filter */
} rcal_body;

typedef struct {
    double range, distance;
    double gain;                       /* of the range by the distance */
    double by_position[3], by_heading; /* the heading turns the body about the world's z */
    double by[RCAL_PATH_END];          /* from RCAL_KAPPA on */
} rcal_prediction;

/* A level body at rest, given the cosine and sine of its heading. */
RCAL_INLINE rcal_body rcal_level_body(double x, double y, double z, double c, double s) {
    return (rcal_body){.position = {x, y, z}, .rotation = {{c, -s, 0}, {s, c, 0}, {0, 0, 1}}};
}

/* A body at rest in a pose. The heading says where it faces and any quaternion how it tilts, so a heading
 * that was turned round holds. A heading of NaN counts as 0. */
rcal_body rcal_body_of(const rcal_pose *pose);

/* What is added to a measurement's stamp to give the body's time. */
RCAL_INLINE double rcal_path_lag(const double *value, double age) {
    return value[RCAL_TIME_OFFSET] + value[RCAL_CLOCK_DRIFT] * age;
}

/* The part of the mean that depends on the distance alone, and its derivative. */
RCAL_INLINE double rcal_path_range_at(const double *value, unsigned terms, double distance, double *gain) {
    const bool curved = terms & RCAL_TERM_CURVE;
    *gain = 1 + value[RCAL_KAPPA] + (curved ? value[RCAL_CURVE] / (1 + distance) : 0);
    return (1 + value[RCAL_KAPPA]) * distance + (curved ? value[RCAL_CURVE] * rcal_log(1 + distance) : 0) +
           value[RCAL_BETA] + value[RCAL_TAG_OFFSET];
}

/* Its inverse: the distance whose mean is this range, or 0 when the range is too short for any. */
double rcal_path_distance_at(const double *value, double range);

/* The lever arm, the curve and the bearing are taken as absent unless `terms` has them, which spares their
 * arithmetic. Inlined in a vector loop, it costs only the outputs that are read. */
RCAL_INLINE void rcal_path_predict(const double *value, unsigned terms, const rcal_body *body,
                                   rcal_prediction *out) {
    const double(*r)[3] = body->rotation, *lever = value + RCAL_LEVER_X;
    const bool armed = terms & RCAL_TERM_LEVER;
    const double arm_x = armed ? r[0][0] * lever[0] + r[0][1] * lever[1] + r[0][2] * lever[2] : 0;
    const double arm_y = armed ? r[1][0] * lever[0] + r[1][1] * lever[1] + r[1][2] * lever[2] : 0;
    const double arm_z = armed ? r[2][0] * lever[0] + r[2][1] * lever[1] + r[2][2] * lever[2] : 0;
    const double dx = body->position[0] - value[RCAL_BEACON_X] + arm_x;
    const double dy = body->position[1] - value[RCAL_BEACON_Y] + arm_y;
    const double dz =
        body->position[2] - value[RCAL_BEACON_Z] + arm_z + value[RCAL_TAG_HEIGHT] + value[RCAL_HEIGHT];
    const double distance = sqrt(dx * dx + dy * dy + dz * dz + 1e-30), inverse = 1 / distance;
    const double ux = dx * inverse, uy = dy * inverse, uz = dz * inverse;
    double gain, range = rcal_path_range_at(value, terms, distance, &gain) + value[RCAL_CREEP] * body->age;
    double gx = gain * ux, gy = gain * uy, gz = gain * uz, by_heading = 0;
    out->by[RCAL_BEARING_COS] = out->by[RCAL_BEARING_SIN] = 0;
    if (terms & RCAL_TERM_BEARING) {
        /* A beacon overhead has no bearing, so the bias fades within about 13 degrees of that. */
        const double ahead = r[0][0] * ux + r[1][0] * uy + r[2][0] * uz;
        const double left = r[0][1] * ux + r[1][1] * uy + r[2][1] * uz;
        const double cone = 0.05, spread = 1 / (ahead * ahead + left * left + cone),
                     unit = (1 + cone) * spread;
        const double c = value[RCAL_BEARING_COS] * unit, s = value[RCAL_BEARING_SIN] * unit;
        const double bias = c * (ahead * ahead - left * left) + 2 * s * ahead * left;
        const double by_ahead = 2 * ((c - bias * spread) * ahead + s * left);
        const double by_left = 2 * (s * ahead - (c + bias * spread) * left);
        const double wx = r[0][0] * by_ahead + r[0][1] * by_left, wy = r[1][0] * by_ahead + r[1][1] * by_left;
        const double wz = r[2][0] * by_ahead + r[2][1] * by_left, outward = by_ahead * ahead + by_left * left;
        out->by[RCAL_BEARING_COS] = unit * (ahead * ahead - left * left);
        out->by[RCAL_BEARING_SIN] = unit * 2 * ahead * left;
        range += bias;
        gx += (wx - outward * ux) * inverse;
        gy += (wy - outward * uy) * inverse;
        gz += (wz - outward * uz) * inverse;
        by_heading = uy * wx - ux * wy;
    }
    out->range = range;
    out->distance = distance;
    out->gain = gain;
    out->by_position[0] = gx;
    out->by_position[1] = gy;
    out->by_position[2] = gz;
    out->by_heading = by_heading += gy * arm_x - gx * arm_y;
    out->by[RCAL_KAPPA] = distance;
    out->by[RCAL_CURVE] = terms & RCAL_TERM_CURVE ? rcal_log(1 + distance) : 0;
    out->by[RCAL_TIME_OFFSET] = gx * body->velocity[0] + gy * body->velocity[1] + gz * body->velocity[2] +
                                by_heading * body->turn_rate;
    out->by[RCAL_CLOCK_DRIFT] = out->by[RCAL_TIME_OFFSET] * body->age;
    out->by[RCAL_LEVER_X] = gx * r[0][0] + gy * r[1][0] + gz * r[2][0];
    out->by[RCAL_LEVER_Y] = gx * r[0][1] + gy * r[1][1] + gz * r[2][1];
    out->by[RCAL_LEVER_Z] = gx * r[0][2] + gy * r[1][2] + gz * r[2][2];
    out->by[RCAL_TAG_HEIGHT] = out->by[RCAL_HEIGHT] = gz;
    out->by[RCAL_TAG_OFFSET] = out->by[RCAL_BETA] = 1;
    out->by[RCAL_CREEP] = body->age;
    out->by[RCAL_BEACON_X] = -gx;
    out->by[RCAL_BEACON_Y] = -gy;
    out->by[RCAL_BEACON_Z] = -gz;
}
