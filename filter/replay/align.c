/* The best rotation is the leading eigenvector of a 4 by 4 matrix, as a quaternion (Horn 1987). Turns about z
 * have x = y = 0, and half turns about a level axis w = z = 0. */
#include "filter/replay/align.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* By repeated squaring, of a symmetric matrix with positive trace and no negative eigenvalue. */
static void leading_eigenvector(double m[4][4], double vector[4]) {
    for (int round = 0; round < 48; round++) {
        const double scale = 1 / (m[0][0] + m[1][1] + m[2][2] + m[3][3]);
        double squared[4][4] = {{0}};
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++)
                for (int k = 0; k < 4; k++)
                    squared[i][j] += (scale * m[i][k]) * (scale * m[j][k]);
        memcpy(m, squared, sizeof squared);
    }
    int best = 0;
    for (int i = 1; i < 4; i++)
        best = m[i][i] > m[best][best] ? i : best;
    const double *row = m[best], length = hypot(hypot(row[0], row[1]), hypot(row[2], row[3]));
    for (int i = 0; i < 4; i++)
        vector[i] = row[i] / length;
}

static void best_quaternion(double s[3][3], rcal_alignment_kind kind, double q[4]) {
    static const bool free_parts[][4] = {[RCAL_ALIGN_PLANE] = {1, 0, 0, 1},
                                         [RCAL_ALIGN_MIRRORED] = {0, 1, 1, 0},
                                         [RCAL_ALIGN_SPACE] = {1, 1, 1, 1}};
    const double trace = s[0][0] + s[1][1] + s[2][2];
    double m[4][4] = {{trace}}, bound = 1e-100;
    for (int i = 0; i < 3; i++) {
        m[0][i + 1] = m[i + 1][0] = s[(i + 1) % 3][(i + 2) % 3] - s[(i + 2) % 3][(i + 1) % 3];
        for (int j = 0; j < 3; j++) {
            m[i + 1][j + 1] = s[i][j] + s[j][i] - (i == j) * trace;
            bound += 2 * fabs(s[i][j]);
        }
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            m[i][j] = free_parts[kind][i] && free_parts[kind][j] ? m[i][j] + (i == j) * bound : 0;
    leading_eigenvector(m, q);
}

rcal_alignment rcal_align(const rcal_point_pair *pairs, size_t count, rcal_alignment_kind kind) {
    rcal_alignment out;
    for (int i = 0; i < 3; i++) {
        /* Sums are taken from the first pair, which keeps the digits of map coordinates. */
        double from = 0, to = 0;
        for (size_t k = 0; k < count; k++) {
            from += pairs[k].from[i] - pairs->from[i];
            to += pairs[k].to[i] - pairs->to[i];
        }
        out.from[i] = pairs->from[i] + from / (double)count;
        out.to[i] = pairs->to[i] + to / (double)count;
    }
    double scatter[3][3] = {{0}}, q[4];
    for (size_t k = 0; k < count; k++)
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++)
                scatter[i][j] += (pairs[k].from[i] - out.from[i]) * (pairs[k].to[j] - out.to[j]);
    best_quaternion(scatter, kind, q);
    const double w = q[0], *v = q + 1;
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        out.rotation[i][i] = 1 - 2 * (v[j] * v[j] + v[k] * v[k]);
        out.rotation[i][j] = 2 * (v[i] * v[j] - w * v[k]);
        out.rotation[i][k] = 2 * (v[i] * v[k] + w * v[j]);
    }
    return out;
}

void rcal_alignment_apply(const rcal_alignment *alignment, const double point[3], double moved[3]) {
    for (int i = 0; i < 3; i++) {
        double turned = 0;
        for (int j = 0; j < 3; j++)
            turned += alignment->rotation[i][j] * (point[j] - alignment->from[j]);
        moved[i] = alignment->to[i] + turned;
    }
}
