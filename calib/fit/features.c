#include "calib/fit/features.h"

#include "calib/fit/errors.h"

rcal_features rcal_features_of(const rcal_observations *rows, rcal_range_model model) {
    rcal_features f = {rows, model, rows->groups};
    while (2 * rows->kind_count[f.usual->kind] < rows->count)
        f.usual++;
    f.sigma = rcal_sigma_slot(rows, f.usual);
    for (size_t slot = 0; slot < RCAL_RADIO_END; slot++) {
        if (!rcal_is_noise_slot(slot) || !rcal_slot_is_fitted(rows, model, slot))
            continue;
        f.noise[f.noise_count++] = slot;
        if ((slot == RCAL_CORRELATION_LENGTH && rows->usual_travel > 0) ||
            (slot == RCAL_CORRELATION_TIME && rows->usual_period > 0))
            f.span = slot;
    }
    return f;
}

static bool is_variance(size_t slot) {
    return slot == RCAL_SIGMA || slot == RCAL_DIFFERENCE_SIGMA;
}

static bool is_size(size_t slot) {
    return is_variance(slot) || slot == RCAL_TAU || slot == RCAL_OUTLIER_SCALE ||
           slot == RCAL_BLOCKAGE_DELAY || slot == RCAL_CORRELATED_SIGMA;
}

static double paths_in(const rcal_features *f) {
    return (double)rcal_group_paths(f->usual).count;
}

/* The usual series' white variance over the square of its slot. */
static double white_factor(const rcal_features *f) {
    return f->sigma == RCAL_SIGMA ? paths_in(f) : 1;
}

/* One feature by its own slot alone, with its derivative. */
static double feature_of(const rcal_features *f, size_t slot, const double *point, double *slope) {
    const double x = point[slot], stretch = 1 + point[RCAL_NOISE_GROWTH] * f->rows->usual_distance;
    const double size = is_size(slot) ? stretch : 1,
                 factor = size * size * (slot == f->sigma ? white_factor(f) : 1);
    const rcal_prior_kind kind = rcal_parameter_at(slot)->prior.kind;
    *slope = is_variance(slot)           ? 2 * x * factor
             : kind == RCAL_PRIOR_BETA   ? 1 / (x * (1 - x))
             : kind == RCAL_PRIOR_NORMAL ? 1
                                         : 1 / x;
    if (slot == RCAL_NOISE_GROWTH)
        return 1 - 1 / stretch;
    if (slot == RCAL_BLOCKAGE_DELAY)
        return x * (*slope = size);
    return is_variance(slot)           ? x * x * factor
           : kind == RCAL_PRIOR_BETA   ? log(x / (1 - x))
           : kind == RCAL_PRIOR_NORMAL ? x
                                       : log(x * size);
}

void rcal_features_from_point(const rcal_features *features, const double *point, double *feature) {
    const rcal_features *f = features;
    double slope;
    for (size_t k = 0; k < f->noise_count; k++)
        feature[f->noise[k]] = feature_of(f, f->noise[k], point, &slope);
    if (!f->span)
        return;
    rcal_error_model errors;
    rcal_error_model_at(f->rows, f->usual, (rcal_range_model){RCAL_FAMILY_NORMAL, RCAL_TERM_CORRELATED},
                        point, &errors);
    const double white_share =
        errors.white / (errors.noise.value[RCAL_SIGMA] * errors.noise.value[RCAL_SIGMA]);
    feature[f->sigma] /= white_share;
    feature[f->span] = 1 - errors.usual_kept;
    feature[RCAL_CORRELATED_SIGMA] = errors.usual_kept * (1 - white_share);
}

void rcal_features_to_point(const rcal_features *features, const double *feature, double *point) {
    const rcal_features *f = features;
    const double shrink = f->model.terms & RCAL_TERM_GROWTH ? 1 - feature[RCAL_NOISE_GROWTH] : 1;
    for (size_t k = 0; k < f->noise_count; k++) {
        const size_t slot = f->noise[k];
        const rcal_prior_kind kind = rcal_parameter_at(slot)->prior.kind;
        const double z = feature[slot];
        point[slot] = (is_size(slot) ? shrink : 1) *
                      (slot == RCAL_NOISE_GROWTH ? z / (shrink * f->rows->usual_distance)
                       : is_variance(slot)       ? sqrt(z / (slot == f->sigma ? white_factor(f) : 1))
                       : kind == RCAL_PRIOR_BETA ? 1 / (1 + exp(-z))
                       : kind == RCAL_PRIOR_NORMAL || slot == RCAL_BLOCKAGE_DELAY ? z
                                                                                  : exp(z));
    }
    if (!f->span)
        return;
    const double faded = feature[f->span], kept = 1 - faded, gain = feature[RCAL_CORRELATED_SIGMA] / kept;
    const double lasting = feature[f->sigma] * gain * (1 - kept * kept * (1 - gain)) / (faded * (1 + kept));
    point[f->sigma] *= sqrt(1 - gain);
    point[RCAL_CORRELATED_SIGMA] = shrink * sqrt(lasting / paths_in(f));
    point[f->span] =
        -(f->span == RCAL_CORRELATION_TIME ? f->rows->usual_period : f->rows->usual_travel) / log1p(-faded);
}

double rcal_features_step(const rcal_features *features, const double *feature, size_t slot) {
    const double share = 1e-5, z = feature[slot];
    if (features->span && (slot == features->span || slot == RCAL_CORRELATED_SIGMA)) {
        const double kept = 1 - feature[features->span], white = kept - feature[RCAL_CORRELATED_SIGMA];
        return -share * fmin(fmin(z, kept), 1e3 * white);
    }
    return share * (is_variance(slot) || slot == RCAL_BLOCKAGE_DELAY ? z
                    : slot == RCAL_NOISE_GROWTH                      ? fmin(1 - z, 1e3 * z)
                                                                     : 1);
}

void rcal_features_jacobian(const rcal_features *features, const double *feature,
                            double (*jacobian)[RCAL_RADIO_END]) {
    const rcal_features *f = features;
    for (size_t a = 0; a < f->noise_count; a++) {
        double moved[RCAL_RADIO_END], above[RCAL_RADIO_END], below[RCAL_RADIO_END];
        const size_t slot = f->noise[a];
        const double step = rcal_features_step(f, feature, slot);
        memcpy(moved, feature, sizeof moved);
        moved[slot] += step;
        rcal_features_to_point(f, moved, above);
        moved[slot] -= 2 * step;
        rcal_features_to_point(f, moved, below);
        for (size_t b = 0; b < f->noise_count; b++)
            jacobian[a][b] = (above[f->noise[b]] - below[f->noise[b]]) / (2 * step);
    }
}

/* The few slots that move several features take a central difference. */
void rcal_features_pull_back(const rcal_features *features, const double *point, const double *by_feature,
                             double *gradient) {
    const rcal_features *f = features;
    for (size_t a = 0; a < f->noise_count; a++) {
        const size_t slot = f->noise[a];
        double slope, moved[RCAL_RADIO_END], above[RCAL_RADIO_END], below[RCAL_RADIO_END];
        if (slot != RCAL_NOISE_GROWTH &&
            !(f->span && (slot == f->span || slot == f->sigma || slot == RCAL_CORRELATED_SIGMA))) {
            feature_of(f, slot, point, &slope);
            gradient[slot] += by_feature[slot] * slope;
            continue;
        }
        const double step = 1e-5 * point[slot];
        memcpy(moved, point, sizeof moved);
        moved[slot] += step;
        rcal_features_from_point(f, moved, above);
        moved[slot] -= 2 * step;
        rcal_features_from_point(f, moved, below);
        for (size_t b = 0; b < f->noise_count; b++)
            gradient[slot] +=
                by_feature[f->noise[b]] * (above[f->noise[b]] - below[f->noise[b]]) / (2 * step);
    }
}
