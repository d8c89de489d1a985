#ifndef RCAL_FILTER_STUDY_EPISODES_RECOMMEND_PRIVATE_H
#define RCAL_FILTER_STUDY_EPISODES_RECOMMEND_PRIVATE_H

#include "filter/study/episodes/episodes.h"

/* Fills in the recommendation from the rest of the summary. */
void rcal_study_recommend(const rcal_study *study, rcal_study_summary *summary);

#endif
