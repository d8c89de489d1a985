#include "filter/mixture/bank_private.h"

#include "model/numeric/order.h"
#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TO_MERGE = 384 };

/* Headings further apart than this (rad) lead to different places, however unsure each is. */
static const double widest_merged_turn = 0.2;

bool rcal_bank_create(rcal_bank *bank, size_t capacity, size_t width, size_t map, bool turns) {
    *bank = (rcal_bank){.capacity = capacity, .size = width, .width = width, .map = map, .turns = turns};
    bank->values = malloc(capacity * rcal_bank_stride(bank) * sizeof *bank->values);
    return bank->values != NULL;
}

void rcal_bank_copy(rcal_bank *to, const rcal_bank *from) {
    to->count = from->count;
    to->size = from->size;
    memcpy(to->values, from->values, from->count * rcal_bank_stride(from) * sizeof *to->values);
}

rcal_hypothesis rcal_bank_add(rcal_bank *bank, double weight) {
    const rcal_hypothesis added = rcal_bank_at(bank, bank->count++);
    memset(added.weight, 0, rcal_bank_stride(bank) * sizeof *added.weight);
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
        memcpy(rcal_bank_at(bank, index).weight, rcal_bank_at(bank, bank->count).weight,
               rcal_bank_stride(bank) * sizeof *bank->values);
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
    if (bank->turns)
        gap[RCAL_HEADING] = rcal_wrap_angle(gap[RCAL_HEADING]);
    for (size_t i = 0; i < bank->size; i++) {
        double *row = into.covariance + i * bank->width;
        const double *other_row = other.covariance + i * bank->width;
        for (size_t j = 0; j < bank->size; j++)
            row[j] += share * (other_row[j] - row[j] + (1 - share) * (gap[i] * gap[j]));
        into.mean[i] += share * gap[i];
    }
    *into.weight += *other.weight;
}

/* Whether b's mean is within one sd of a's, by a's own covariance. */
static bool covers(const rcal_bank *bank, rcal_hypothesis a, rcal_hypothesis b) {
    const size_t width = bank->width;
    const double dx = b.mean[RCAL_X] - a.mean[RCAL_X], dy = b.mean[RCAL_Y] - a.mean[RCAL_Y];
    const double xx = a.covariance[0], xy = a.covariance[1], yy = a.covariance[width + 1];
    if (dx * dx > xx || yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy > xx * yy - xy * xy)
        return false;
    for (size_t i = RCAL_HEADING; i < bank->size; i++) {
        const bool is_angle = bank->turns && i == RCAL_HEADING;
        const double gap = is_angle ? rcal_wrap_angle(b.mean[i] - a.mean[i]) : b.mean[i] - a.mean[i];
        if (gap * gap > a.covariance[i * width + i])
            return false;
    }
    return true;
}

/* A quick test that most pairs fail. Headings are within a turn or so of each other. */
static inline bool may_merge(const rcal_bank *bank, rcal_hypothesis a, rcal_hypothesis b) {
    const double dx = b.mean[RCAL_X] - a.mean[RCAL_X],
                 turn = fabs(b.mean[RCAL_HEADING] - a.mean[RCAL_HEADING]);
    return dx * dx <= a.covariance[0] &&
           (!bank->turns || turn <= widest_merged_turn || fabs(turn - 2 * RCAL_PI) <= widest_merged_turn);
}

void rcal_bank_merge(rcal_bank *bank) {
    if (bank->count > MOST_TO_MERGE)
        return;
    for (size_t k = 0; k + 1 < bank->count; k++)
        for (size_t m = bank->count - 1; m > k; m--) {
            const rcal_hypothesis a = rcal_bank_at(bank, k), b = rcal_bank_at(bank, m);
            if (may_merge(bank, a, b) && covers(bank, a, b) && covers(bank, b, a)) {
                rcal_bank_absorb(bank, a, b);
                drop(bank, m);
            }
        }
}
