#include "filter/mixture/bank.h"

#include "model/numeric/order.h"

#include <math.h>
#include <string.h>

enum { MOST_TO_MERGE = 160 };

/* Headings further apart than this (rad) lead to different places, however unsure each is. */
static const double widest_merged_turn = 0.2;
/* In squared sds. Equals merge within 1, and one that is so light that it makes no peak of its own within
 * this. */
static const double widest_merged_gap = 4;

rcal_bank rcal_bank_create(rcal_bank bank, rcal_pool *pool) {
    bank = rcal_bank_sized(bank);
    bank.values = rcal_pool_take(pool, bank.capacity, bank.stride * sizeof *bank.values);
    return bank;
}

void rcal_bank_copy(rcal_bank *to, const rcal_bank *from) {
    to->count = from->count;
    to->size = from->size;
    memcpy(to->values, from->values, from->count * from->stride * sizeof *to->values);
}

rcal_hypothesis rcal_bank_add(rcal_bank *bank, double weight) {
    const rcal_hypothesis added = rcal_bank_at(bank, bank->count++);
    memset(added.mean, 0, bank->stride * sizeof *added.mean);
    *added.weight = weight;
    return added;
}

void rcal_hypothesis_copy_block(rcal_hypothesis to, size_t to_width, rcal_hypothesis from, size_t from_width,
                                size_t first, size_t last) {
    for (size_t i = first; i < last; i++) {
        to.mean[i] = from.mean[i];
        for (size_t j = first; j < last; j++)
            to.covariance[i * to_width + j] = from.covariance[i * from_width + j];
    }
}

double rcal_bank_mass(const rcal_bank *bank) {
    double mass = 0;
    for (size_t k = 0; k < bank->count; k++)
        mass += *rcal_bank_at(bank, k).weight;
    return mass;
}

void rcal_bank_scale(rcal_bank *bank, double factor) {
    for (size_t k = 0; k < bank->count; k++)
        *rcal_bank_at(bank, k).weight *= factor;
}

rcal_hypothesis rcal_bank_best(const rcal_bank *bank) {
    rcal_hypothesis best = rcal_bank_at(bank, 0);
    for (size_t k = 1; k < bank->count; k++)
        if (*rcal_bank_at(bank, k).weight > *best.weight)
            best = rcal_bank_at(bank, k);
    return best;
}

/* The last takes its place. */
static void drop(rcal_bank *bank, size_t index) {
    if (index != --bank->count)
        memcpy(rcal_bank_at(bank, index).mean, rcal_bank_at(bank, bank->count).mean,
               bank->stride * sizeof *bank->values);
}

void rcal_bank_prune(rcal_bank *bank, double floor) {
    for (size_t k = bank->count; k-- > 0;)
        if (!(*rcal_bank_at(bank, k).weight >= floor))
            drop(bank, k);
}

void rcal_bank_keep(rcal_bank *bank, size_t count, double *scratch) {
    if (bank->count <= count)
        return;
    for (size_t k = 0; k < bank->count; k++)
        scratch[k] = *rcal_bank_at(bank, k).weight;
    const double lightest_kept = rcal_select(scratch, bank->count, bank->count - count);
    rcal_bank_prune(bank, lightest_kept);
    for (size_t k = bank->count; bank->count > count && k-- > 0;)
        if (*rcal_bank_at(bank, k).weight == lightest_kept)
            drop(bank, k);
}

void rcal_bank_absorb(const rcal_bank *bank, rcal_hypothesis into, rcal_hypothesis other) {
    const double share = *other.weight / (*into.weight + *other.weight);
    /* `other` is spent, so its mean can hold the gap between the two. */
    double *gap = other.mean;
    for (size_t i = 0; i < bank->size; i++)
        gap[i] -= into.mean[i];
    if (bank->model->heading)
        gap[bank->model->heading] = rcal_principal_angle(gap[bank->model->heading]);
    for (size_t i = 0; i < bank->size; i++) {
        double *row = into.covariance + i * bank->width;
        const double *other_row = other.covariance + i * bank->width;
        for (size_t j = 0; j < bank->size; j++)
            row[j] += share * (other_row[j] - row[j] + (1 - share) * (gap[i] * gap[j]));
        into.mean[i] += share * gap[i];
    }
    for (size_t link = 0; link < bank->links; link++)
        into.extras->blocked[link] += share * (other.extras->blocked[link] - into.extras->blocked[link]);
    into.extras->walls += share * (other.extras->walls - into.extras->walls);
    *into.weight += *other.weight;
}

/* Whether b's mean is within `limit` squared sds of a's, by a's own covariance. */
static bool covers(const rcal_bank *bank, rcal_hypothesis a, rcal_hypothesis b, double limit) {
    const size_t width = bank->width;
    const double dx = b.mean[RCAL_X] - a.mean[RCAL_X], dy = b.mean[RCAL_Y] - a.mean[RCAL_Y];
    const double xx = a.covariance[0], xy = a.covariance[1], yy = a.covariance[width + 1];
    if (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy > limit * (xx * yy - xy * xy))
        return false;
    for (size_t i = RCAL_Y + 1; i < bank->size; i++) {
        const double plain = b.mean[i] - a.mean[i],
                     gap = i == bank->model->heading ? rcal_principal_angle(plain) : plain;
        if (gap * gap > limit * a.covariance[i * width + i])
            return false;
    }
    return true;
}

/* A quick test that most pairs fail. Only odometry makes a heading lead anywhere. */
static inline bool may_merge(const rcal_bank *bank, rcal_hypothesis a, rcal_hypothesis b) {
    const size_t heading = bank->model->heading;
    const double dx = b.mean[RCAL_X] - a.mean[RCAL_X];
    return dx * dx <= widest_merged_gap * a.covariance[0] && a.extras->variant == b.extras->variant &&
           (!rcal_motion_has_odometry(bank->model) ||
            fabs(rcal_principal_angle(b.mean[heading] - a.mean[heading])) <= widest_merged_turn);
}

void rcal_bank_merge(rcal_bank *bank) {
    if (bank->count > MOST_TO_MERGE)
        return;
    for (size_t k = 0; k + 1 < bank->count; k++)
        for (size_t m = bank->count - 1; m > k; m--) {
            const rcal_hypothesis a = rcal_bank_at(bank, k), b = rcal_bank_at(bank, m);
            if (!may_merge(bank, a, b))
                continue;
            const double limit = fmin(widest_merged_gap, 1 + fabs(rcal_log(*a.weight / *b.weight)));
            if (covers(bank, a, b, limit) && covers(bank, b, a, limit)) {
                rcal_bank_absorb(bank, a, b);
                drop(bank, m);
            }
        }
}

/* The halves each keep half of the variance along that axis, so their sum still has one peak. */
void rcal_bank_split(rcal_bank *bank, size_t index, double *scratch) {
    const rcal_hypothesis h = rcal_bank_at(bank, index), twin = rcal_bank_at(bank, bank->count++);
    const size_t axes = bank->model->axes, width = bank->width;
    size_t longest = 0;
    for (size_t i = 1; i < axes; i++)
        longest = h.covariance[i * (width + 1)] > h.covariance[longest * (width + 1)] ? i : longest;
    /* A row of the covariance is one step of the power method, and `scratch` takes another. */
    const double *direction = h.covariance + longest * width;
    for (size_t j = 0; j < bank->size; j++)
        scratch[j] = rcal_dot(axes, direction, h.covariance + j * width);
    const double scale = sqrt(0.5 / rcal_dot(axes, direction, scratch));
    for (size_t j = 0; j < bank->size; j++)
        scratch[j] *= scale;
    for (size_t i = 0; i < bank->size; i++)
        for (size_t j = 0; j < bank->size; j++)
            h.covariance[i * width + j] -= scratch[i] * scratch[j];
    *h.weight /= 2;
    h.extras->bulge = 0;
    memcpy(twin.mean, h.mean, bank->stride * sizeof *h.mean);
    for (size_t j = 0; j < bank->size; j++) {
        h.mean[j] += scratch[j];
        twin.mean[j] -= scratch[j];
    }
}

RCAL_INLINE void predict_all(const rcal_bank bank, bool is_tracks, const rcal_motion motion) {
    for (size_t k = 0; k < bank.count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&bank, k);
        rcal_motion_predict(bank.model, rcal_bank_gaussian(&bank, h), &motion,
                            rcal_bank_agility(&bank, h, is_tracks));
    }
}

RCAL_KERNEL static void predict_kernel(const rcal_bank *bank, const rcal_motion *motion) {
    RCAL_BANK_CALL(predict_all, bank, *motion);
}

void rcal_bank_predict(rcal_bank *bank, const rcal_motion *motion) {
    if (bank->count > 0)
        predict_kernel(bank, motion);
}

void rcal_bank_displace(rcal_bank *bank, double dx, double dy, double dheading) {
    for (size_t k = 0; k < bank->count; k++) {
        double *mean = rcal_bank_at(bank, k).mean;
        mean[RCAL_X] += dx;
        mean[RCAL_Y] += dy;
        if (bank->model->heading)
            mean[bank->model->heading] += dheading;
    }
}

/* The other states follow by regression, as in estimate projection (Simon and Chia 2002). */
static void confine_axis(const rcal_bank *bank, rcal_hypothesis h, size_t axis, double low, double high) {
    const double *row = h.covariance + axis * bank->width, edge = fmin(fmax(h.mean[axis], low), high);
    const double excess = h.mean[axis] - edge;
    if (excess == 0)
        return;
    const double score = excess / (row[axis] + 1e-30);
    for (size_t j = 0; j < bank->size; j++)
        h.mean[j] -= score * row[j];
    h.mean[axis] = edge;
    *h.weight *= rcal_exp(fmax(-0.5 * excess * score, -50));
}

void rcal_bank_confine(rcal_bank *bank, const rcal_box *box) {
    for (size_t k = 0; k < bank->count; k++) {
        const rcal_hypothesis h = rcal_bank_at(bank, k);
        confine_axis(bank, h, RCAL_X, box->x0, box->x1);
        confine_axis(bank, h, RCAL_Y, box->y0, box->y1);
        h.mean[RCAL_X] = fmin(fmax(h.mean[RCAL_X], box->x0), box->x1);
    }
}

RCAL_KERNEL static void relax_kernel(const rcal_bank *bank, size_t first, size_t count, double kept) {
    for (size_t k = 0; k < bank->count; k++) {
        const rcal_gaussian g = rcal_bank_gaussian(bank, rcal_bank_at(bank, k));
        if (count == 1) /* as a constant, which spares each row a vector loop */
            rcal_gaussian_relax(g, first, 1, kept, 1);
        else
            rcal_gaussian_relax(g, first, count, kept, 1);
    }
}

void rcal_bank_relax(rcal_bank *bank, size_t first, size_t count, double kept) {
    relax_kernel(bank, first, count, kept);
}
