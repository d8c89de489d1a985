/* Six posteriors of posteriordb (Magnusson et al.), written against the public density interface. */
#pragma once

#include <jansson.h>

enum { MOST_ROWS = 1000, MOST_PREDICTORS = 6, MOST_UNKNOWNS = 10 };

typedef struct {
    size_t rows, predictors;
    double y[MOST_ROWS], x[MOST_PREDICTORS][MOST_ROWS];
    double coefficient_sd; /* of a regression's prior; infinite when it is flat */
    double sigma_scale;    /* of its half-Cauchy or half-normal prior */
    int sigma_is_cauchy;
    double first_sd; /* of the GARCH series */
} observations;

typedef struct {
    const char *name;
    size_t dimension;
    void (*load)(json_t *file, observations *data);
    double (*evaluate)(const void *data, const double *position, double *gradient);
    /* Turns a position, in place, into the reference's variables in the reference's order. */
    void (*constrain)(size_t dimension, double *position);
} posterior;

extern const posterior AR_K, EIGHT_SCHOOLS, GARCH, KID_IQ, GAUSSIAN_MIXTURE, LINEAR_REGRESSION;
