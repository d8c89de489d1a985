#include "calib/export/summary_json.h"

#include "data/json.h"

static void add_summary(json_t *parameters, const rcal_summary *summary) {
    json_t *object = json_object();
    rcal_json_set_number(object, "mean", summary->mean);
    rcal_json_set_number(object, "sd", summary->sd);
    rcal_json_set_number(object, "eti89_lb", summary->eti89_lb);
    rcal_json_set_number(object, "eti89_ub", summary->eti89_ub);
    rcal_json_set_number(object, "ess_bulk", summary->ess_bulk);
    rcal_json_set_number(object, "ess_tail", summary->ess_tail);
    rcal_json_set_number(object, "r_hat", summary->r_hat);
    rcal_json_set_number(object, "mcse_mean", summary->mcse_mean);
    rcal_json_set_number(object, "mcse_sd", summary->mcse_sd);
    if (summary->identical_chains)
        rcal_json_set(object, "identical_chains", json_true());
    rcal_json_set(parameters, summary->name, object);
}

json_t *rcal_diagnosis_json(const rcal_diagnosis *diagnosis) {
    const rcal_sampler_health *health = &diagnosis->health;
    json_t *object = json_object(), *parameters = rcal_json_child(object, "parameters");
    for (size_t i = 0; i < diagnosis->count; i++)
        add_summary(parameters, &diagnosis->parameters[i]);
    rcal_json_set_count(object, "chains", diagnosis->chains);
    rcal_json_set_count(object, "draws", diagnosis->length);
    rcal_json_set_number(object, "max_r_hat", diagnosis->max_r_hat);
    rcal_json_set_number(object, "min_ess_bulk", diagnosis->min_ess_bulk);
    rcal_json_set_number(object, "min_ess_tail", diagnosis->min_ess_tail);
    if (health->has_divergences)
        rcal_json_set_count(object, "divergences", health->divergences);
    if (health->has_tree_depth) {
        json_t *depth = rcal_json_child(object, "tree_depth");
        rcal_json_set_count(depth, "deepest", (size_t)health->deepest_tree);
        rcal_json_set_count(depth, "at_limit", health->at_depth_limit);
    }
    if (health->e_bfmi)
        rcal_json_set(object, "e_bfmi", rcal_json_numbers(health->e_bfmi, diagnosis->chains));
    rcal_json_set(object, "converged", json_boolean(diagnosis->converged));
    rcal_json_set_text(object, "verdict", diagnosis->verdict);
    return object;
}

json_t *rcal_loo_json(const rcal_loo *loo, const rcal_comparison *comparison) {
    json_t *object = json_object();
    rcal_json_set_number(object, "elpd", loo->elpd);
    rcal_json_set_number(object, "se", loo->se);
    rcal_json_set_number(object, "p_loo", loo->p_loo);
    rcal_json_set_number(object, "max_k", loo->max_k);
    rcal_json_set_number(object, "k_threshold", loo->k_threshold);
    rcal_json_set_count(object, "high_k", loo->high_k);
    rcal_json_set_count(object, "observations", loo->observations);
    if (loo->corrections) {
        rcal_json_set_count(object, "subsample", loo->evaluated);
        rcal_json_set_number(object, "subsampling_se", loo->subsampling_se);
    }
    if (!comparison)
        return object;
    rcal_json_set_count(object, "rank", comparison->rank);
    rcal_json_set_number(object, "elpd_diff", comparison->difference.elpd_diff);
    rcal_json_set_number(object, "dse", comparison->difference.dse);
    if (loo->corrections)
        rcal_json_set_number(object, "subsampling_dse", comparison->difference.subsampling_dse);
    rcal_json_set_number(object, "weight", comparison->weight);
    return object;
}

json_t *rcal_binned_check_json(const rcal_binned_check *check) {
    json_t *object = json_object();
    rcal_json_set_count(object, "bins", check->bins.count);
    rcal_json_set_count(object, "outside", check->outside);
    rcal_json_set_number(object, "width", check->bins.width);
    rcal_json_set_number(object, "p_value", check->p_value);
    return object;
}
