/* Simulation-based calibration (Talts et al. 2018). Parameters are drawn from the prior and data from the
 * model; if the fit is right, the parameters' ranks among its draws are uniform. */
#pragma once

#include "calib/fit/priors.h"
#include "diag/pit.h"
#include "model/numeric/draws.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    RCAL_SBC_DRAWS = 99, /* so a rank is 0 to 99 */
    RCAL_SBC_MAX_MODELS = 24,
    RCAL_SBC_MAX_QUANTITIES = 48,
    RCAL_SBC_LIST_SIZE = 1024,
    RCAL_SBC_MAX_REPLICATES = 100000,
    RCAL_SBC_MIN_OBSERVATIONS = 16,
    RCAL_SBC_MAX_OBSERVATIONS = 10000
};

/* The chance that a correct program fails, over all the quantities of a study together. */
#define RCAL_SBC_FALSE_ALARM 0.01

typedef struct {
    char models[RCAL_SBC_LIST_SIZE]; /* with commas between; docs/sampler.md lists the words */
    size_t replicates;               /* of each model */
    size_t observations;             /* ranges or odometry windows in each replicate */
    uint64_t seed;
} rcal_sbc_plan;

typedef struct {
    char name[RCAL_NAME_SIZE];
    /* The parameters, then the log-likelihood, whose rank exposes a fit that ignores its data
     * (Modrak et al. 2023). */
    size_t quantity_count;
    char quantities[RCAL_SBC_MAX_QUANTITIES][RCAL_NAME_SIZE];
} rcal_sbc_model;

typedef struct {
    bool done;
    size_t draws; /* that the fit needed, before they were thinned to RCAL_SBC_DRAWS */
    size_t divergences;
    uint8_t ranks[RCAL_SBC_MAX_QUANTITIES];
} rcal_sbc_replicate;

typedef struct {
    rcal_sbc_plan plan;
    size_t model_count;
    rcal_sbc_model models[RCAL_SBC_MAX_MODELS];
    rcal_sbc_replicate *replicates; /* [model][replicate] */
} rcal_sbc;

/* 1,000 replicates of offset, scale, nlos and odometry, each of 100 observations. */
rcal_sbc_plan rcal_sbc_defaults(void);

/* A study with no replicate done. */
rcal_status rcal_sbc_create(const rcal_sbc_plan *plan, rcal_sbc *study, rcal_error *error);
void rcal_sbc_free(rcal_sbc *study);

typedef struct {
    size_t shard, shards; /* runs replicate j of all the models' when j % shards == shard */
    /* Null, or priors to fit with in place of the defaults that are simulated from: a fault on purpose. */
    const rcal_priors *wrong_priors;
    void (*progress)(const char *stage, double share); /* may be null; called from any thread */
} rcal_sbc_options;

/* A replicate depends on its model, its number and the plan's seed and observations, and on nothing else. */
rcal_status rcal_sbc_run(rcal_sbc *study, const rcal_sbc_options *options, rcal_error *error);

typedef struct {
    bool uniform;
    double threshold; /* the p-value under which a quantity fails */
    rcal_uniformity quantities[RCAL_SBC_MAX_MODELS][RCAL_SBC_MAX_QUANTITIES];
    size_t divergent_fits[RCAL_SBC_MAX_MODELS];
} rcal_sbc_verdict;

/* Fails unless every replicate is done. The caller frees the verdict with free(). */
rcal_status rcal_sbc_judge(const rcal_sbc *study, rcal_sbc_verdict **verdict, rcal_error *error);

/* Writes the ranks that are done as a CSV table, whole or not at all. Every row repeats the plan, so shards
 * can be merged with no options, and those of different studies cannot. */
rcal_status rcal_sbc_write(const rcal_sbc *study, const char *path, rcal_error *error);

/* Adds a file's replicates to the study, which starts zeroed and takes the plan of the first row read.
 * The caller frees the study, on failure too. */
rcal_status rcal_sbc_merge(rcal_sbc *study, const char *path, rcal_error *error);
