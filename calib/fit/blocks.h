/* Stretches of time, or placements, whose errors are close to independent of one another. */
#ifndef RCAL_CALIB_FIT_BLOCKS_H
#define RCAL_CALIB_FIT_BLOCKS_H

#include "calib/fit/estimate.h"

RCAL_BEGIN_C

enum { RCAL_MAX_BLOCKS = 512, RCAL_MAX_RUNS = 128 };

typedef struct {
    size_t count;
    bool by_link;
    size_t *edges; /* [group][count + 1]: the row at which each block starts in each group */
} rcal_range_blocks;

/* About `wanted` blocks of equally many rows; a static run's blocks are its placements. */
rcal_status rcal_range_blocks_lay(const rcal_observations *rows, size_t wanted, rcal_range_blocks *blocks,
                                  rcal_error *error);
void rcal_range_blocks_free(rcal_range_blocks *blocks);

/* Sums a value of each row within each block. */
void rcal_range_blocks_sum(const rcal_range_blocks *blocks, const rcal_observations *rows,
                           const double *values, double *sums);

/* The block of each row. */
void rcal_range_blocks_label(const rcal_range_blocks *blocks, const rcal_observations *rows, size_t *labels);

/* The gradient of a block's log-likelihood at the mode, by coordinate. */
void rcal_range_block_score(const rcal_range_estimate *estimate, const rcal_range_blocks *blocks,
                            size_t block, double *score);

/* Each block's log-likelihood under the mode that the other blocks give, reached by one Newton step. */
void rcal_range_held_out(const rcal_range_estimate *estimate, const rcal_range_blocks *blocks, double *elpd);

/* How much better one model predicts than another. */
typedef struct {
    double elpd, se;
    double typical; /* the gain over its standard error when the extreme blocks are pulled in */
} rcal_range_gain;

rcal_range_gain rcal_range_gain_of(const double *better, const double *worse, size_t blocks);

/* Over 4 nats and two standard errors. A burst of outliers inflates the error as much as the gain, so a
 * gain that nearly every block shares counts too. */
bool rcal_range_gain_is_clear(const rcal_range_gain *gain);

RCAL_END_C

#endif
