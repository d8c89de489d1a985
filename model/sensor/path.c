#include "model/sensor/path.h"

rcal_body rcal_body_of(const rcal_pose *pose) {
    const double heading = isnan(pose->heading) ? 0 : pose->heading;
    const double x = pose->qx, y = pose->qy, z = pose->qz, w = pose->qw, norm = x * x + y * y + z * z + w * w;
    if (!(norm > 0))
        return rcal_level_body(pose->x, pose->y, pose->z, cos(heading), sin(heading));
    const double k = 2 / norm;
    const double whole[3][3] = {{1 - k * (y * y + z * z), k * (x * y - z * w), k * (x * z + y * w)},
                                {k * (x * y + z * w), 1 - k * (x * x + z * z), k * (y * z - x * w)},
                                {k * (x * z - y * w), k * (y * z + x * w), 1 - k * (x * x + y * y)}};
    const double turn = heading - atan2(whole[1][0], whole[0][0]), c = cos(turn), s = sin(turn);
    rcal_body body = {.position = {pose->x, pose->y, pose->z}};
    for (int j = 0; j < 3; j++) {
        body.rotation[0][j] = c * whole[0][j] - s * whole[1][j];
        body.rotation[1][j] = s * whole[0][j] + c * whole[1][j];
        body.rotation[2][j] = whole[2][j];
    }
    return body;
}

double rcal_path_distance_at(const double *value, double range) {
    /* The curve is gentle, so a few Newton steps reach rounding error. Without it the first does. */
    const unsigned terms = value[RCAL_CURVE] != 0 ? RCAL_TERM_CURVE : 0;
    double distance = 0, gain;
    for (int step = 0; step < (terms ? 7 : 1); step++) {
        const double miss = range - rcal_path_range_at(value, step ? terms : 0, distance, &gain);
        distance = fmax(0, distance + miss / fmax(gain, 0.01));
    }
    return distance;
}
