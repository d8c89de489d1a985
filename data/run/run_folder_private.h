/* The files of a run's folder. */
#ifndef RCAL_DATA_RUN_RUN_FOLDER_PRIVATE_H
#define RCAL_DATA_RUN_RUN_FOLDER_PRIVATE_H

typedef enum { RANGES, BEACONS, TRUTH, ODOMETRY, PAIRS, FILE_KINDS } file_kind;

static const char *const file_names[FILE_KINDS] = {"ranges.csv", "beacons.csv", "truth.csv", "odometry.csv",
                                                   "pairs.csv"};

#endif
