#include "calib/cli/convert/convert.h"

#include "diag/diagnosis.h"

#include <netcdf.h>
#include <stdlib.h>
#include <string.h>

/* A group being written. The first failure sticks, and later calls do nothing. */
typedef struct {
    int id, status;
    int dimensions[3], rank; /* those of the next variable */
} group;

#define ATTEMPT(out, call) ((out)->status = (out)->status == NC_NOERR ? (call) : (out)->status)

static void *allocate(group *out, size_t count, size_t size) {
    void *memory = out->status == NC_NOERR ? calloc(count + 1, size) : NULL;
    ATTEMPT(out, memory ? NC_NOERR : NC_ENOMEM);
    return memory;
}

static void set_attribute(group *out, int variable, const char *name, const char *text) {
    ATTEMPT(out, nc_put_att_text(out->id, variable, name, strlen(text), text));
}

static group open_group(int file, const char *name, const rcal_range_saved *saved) {
    group out = {0};
    out.status = nc_def_grp(file, name, &out.id);
    set_attribute(&out, NC_GLOBAL, "inference_library", "rangecal");
    set_attribute(&out, NC_GLOBAL, "inference_library_version", RCAL_VERSION);
    set_attribute(&out, NC_GLOBAL, "model", saved->name);
    return out;
}

static int define_variable(group *out, const char *name, nc_type type) {
    int variable = 0;
    ATTEMPT(out, nc_def_var(out->id, name, type, out->rank, out->dimensions, &variable));
    return variable;
}

/* Adds a last dimension for the variables to come, and returns the variable for its coordinates. */
static int push_dimension(group *out, const char *name, size_t size, nc_type type) {
    int *dimension = &out->dimensions[out->rank++], coordinates = 0;
    ATTEMPT(out, nc_def_dim(out->id, name, size, dimension));
    ATTEMPT(out, nc_def_var(out->id, name, type, 1, dimension, &coordinates));
    return coordinates;
}

/* A dimension whose coordinates are 0, `step`, twice that and so on. */
static void push_spaced_index(group *out, const char *name, size_t size, size_t step) {
    const int coordinates = push_dimension(out, name, size, NC_INT64);
    long long *indices = allocate(out, size, sizeof *indices);
    for (size_t i = 0; indices && i < size; i++)
        indices[i] = (long long)i * (long long)step;
    ATTEMPT(out, nc_put_var_longlong(out->id, coordinates, indices));
    free(indices);
}

static void push_index(group *out, const char *name, size_t size) {
    push_spaced_index(out, name, size, 1);
}

static group open_sampled_group(int file, const char *name, const rcal_range_saved *saved,
                                const rcal_draws *draws) {
    group out = open_group(file, name, saved);
    push_index(&out, "chain", draws->chains);
    push_index(&out, "draw", draws->length);
    return out;
}

static int write_variable(group *out, const char *name, nc_type type, const double *values) {
    const int variable = define_variable(out, name, type);
    ATTEMPT(out, nc_put_var_double(out->id, variable, values));
    return variable;
}

static bool same_vector(const char *name, const char *other) {
    return strncmp(name, other, strcspn(name, "[") + 1) == 0;
}

/* Columns NAME[LABEL] become one variable NAME, with the labels as the coordinates of NAME_dim. */
static void write_vector(group *out, const rcal_draws *draws, size_t first) {
    const char *first_name = draws->names[first];
    const int stem = (int)strcspn(first_name, "[");
    const size_t samples = draws->chains * draws->length;
    size_t size = 0;
    for (size_t column = first; column < draws->columns; column++)
        size += same_vector(first_name, draws->names[column]);
    char text[RCAL_NAME_SIZE + sizeof "_dim"];
    snprintf(text, sizeof text, "%.*s_dim", stem, first_name);
    const int labels = push_dimension(out, text, size, NC_STRING);

    double *values = allocate(out, samples * size, sizeof *values);
    for (size_t column = first, element = 0; values && column < draws->columns; column++) {
        if (!same_vector(first_name, draws->names[column]))
            continue;
        for (size_t sample = 0; sample < samples; sample++)
            values[sample * size + element] = rcal_draws_column(draws, column)[sample];
        const char *label = draws->names[column] + stem + 1;
        snprintf(text, sizeof text, "%.*s", (int)strlen(label) - 1, label);
        ATTEMPT(out, nc_put_var1_string(out->id, labels, &element, (const char *[]){text}));
        element++;
    }
    snprintf(text, sizeof text, "%.*s", stem, first_name);
    write_variable(out, text, NC_DOUBLE, values);
    free(values);
    out->rank--;
}

static bool starts_a_vector(const rcal_draws *draws, size_t column) {
    for (size_t earlier = column; earlier-- > 0;)
        if (same_vector(draws->names[column], draws->names[earlier]))
            return false;
    return true;
}

static int write_parameters(int file, const char *title, const rcal_range_saved *saved,
                            const rcal_draws *draws) {
    group out = open_sampled_group(file, title, saved, draws);
    for (size_t column = 0; column < draws->columns; column++) {
        const char *name = draws->names[column];
        if (rcal_is_sampler_statistic(name))
            continue;
        if (!strchr(name, '['))
            write_variable(&out, name, NC_DOUBLE, rcal_draws_column(draws, column));
        else if (starts_a_vector(draws, column))
            write_vector(&out, draws, column);
    }
    return out.status;
}

static int write_prior(int file, const rcal_range_saved *saved, uint64_t seed) {
    enum { PRIOR_DRAWS = 1000 };
    rcal_draws draws;
    if (rcal_range_prior_draws(&saved->posterior, PRIOR_DRAWS, seed, &draws, NULL) != RCAL_OK)
        return NC_ENOMEM;
    const int status = write_parameters(file, "prior", saved, &draws);
    rcal_draws_free(&draws);
    return status;
}

static int write_sample_stats(int file, const rcal_range_saved *saved) {
    static const struct {
        const char *ours, *arviz;
        nc_type type;
    } statistics[] = {{"lp__", "lp", NC_DOUBLE},
                      {"accept_stat__", "acceptance_rate", NC_DOUBLE},
                      {"stepsize__", "step_size", NC_DOUBLE},
                      {"treedepth__", "tree_depth", NC_INT64},
                      {"n_leapfrog__", "n_steps", NC_INT64},
                      {"divergent__", "diverging", NC_BYTE},
                      {"energy__", "energy", NC_DOUBLE}};
    group out = open_sampled_group(file, "sample_stats", saved, &saved->draws);
    for (size_t i = 0; i < RCAL_COUNT(statistics); i++) {
        const double *values = rcal_draws_find(&saved->draws, statistics[i].ours);
        if (!values)
            continue;
        const int variable = write_variable(&out, statistics[i].arviz, statistics[i].type, values);
        if (statistics[i].type == NC_BYTE)
            set_attribute(&out, variable, "dtype", "bool"); /* netCDF has no booleans; xarray reads this */
    }
    return out.status;
}

static void write_observed_column(group *out, const char *name, const double *values, const char *unit) {
    set_attribute(out, write_variable(out, name, NC_DOUBLE, values), "unit", unit);
}

/* HDF5 would store the default fill, an empty string, for each name and then delete them one by one. A null
 * fill takes no storage, and readers have no use for its attribute. */
static void write_observed_names(group *out, const char *name, const char **names) {
    const int variable = define_variable(out, name, NC_STRING);
    ATTEMPT(out, nc_put_att_string(out->id, variable, "_FillValue", 1, (const char *[]){NULL}));
    ATTEMPT(out, nc_del_att(out->id, variable, "_FillValue"));
    ATTEMPT(out, nc_put_var_string(out->id, variable, names));
}

static int write_observed_data(int file, const rcal_range_saved *saved) {
    group out = open_group(file, "observed_data", saved);
    push_index(&out, "observation", saved->rows.count);
    write_observed_column(&out, "range", saved->rows.column[RCAL_COLUMN_RANGE], "m");
    return out.status;
}

static int write_constant_data(int file, const rcal_range_saved *saved) {
    const rcal_observations *rows = &saved->rows;
    group out = open_group(file, "constant_data", saved);
    push_index(&out, "observation", rows->count);
    write_observed_column(&out, "distance", rows->column[RCAL_COLUMN_DISTANCE], "m");
    write_observed_column(&out, "true_range", rows->column[RCAL_COLUMN_TRUE], "m");
    if (!rows->is_static)
        write_observed_column(&out, "time", rows->column[RCAL_COLUMN_TIME], "s");

    const char **beacons = allocate(&out, 2 * rows->count, sizeof *beacons); /* then the references */
    long long *runs = allocate(&out, rows->count, sizeof *runs);
    for (size_t i = 0; beacons && runs && i < rows->group_count; i++)
        for (size_t row = rows->groups[i].begin; row < rows->groups[i].end; row++) {
            beacons[row] = rows->beacons[rows->groups[i].beacon].id;
            beacons[rows->count + row] =
                !rcal_is_distance(rows->groups[i].kind) ? rows->beacons[rows->groups[i].reference].id : "";
            runs[row] = (long long)rows->groups[i].run + 1;
        }
    write_observed_names(&out, "beacon", beacons);
    const int run = define_variable(&out, "run", NC_INT64);
    ATTEMPT(&out, nc_put_var_longlong(out.id, run, runs));
    if (beacons && rcal_distance_count(rows->kind_count) < rows->count)
        write_observed_names(&out, "reference", beacons + rows->count);
    free(beacons);
    free(runs);
    return out.status;
}

/* Opens a group whose one variable has a value for each observation in every `stride`th draw. */
static group open_pointwise(int file, const char *name, const rcal_range_saved *saved, size_t stride,
                            nc_type type, int *variable) {
    group out = open_group(file, name, saved);
    push_index(&out, "chain", saved->draws.chains);
    push_spaced_index(&out, "draw", (saved->draws.length + stride - 1) / stride, stride);
    push_index(&out, "observation", saved->rows.count);
    *variable = define_variable(&out, "range", type);
    return out;
}

static int write_pointwise(int file, const rcal_range_saved *saved, const convert_request *request) {
    enum { DRAWS_TO_PLOT = 100, BLOCK_VALUES = 1 << 18 };
    const size_t total = saved->rows.count, chains = saved->draws.chains, whole = saved->draws.length;
    const size_t spacing = chains * whole / DRAWS_TO_PLOT,
                 stride = request->log_likelihood || !spacing ? 1 : spacing;
    const size_t length = (whole + stride - 1) / stride, most = BLOCK_VALUES / total + 2;
    int replicate = 0, density = 0;
    group out = open_pointwise(file, "posterior_predictive", saved, stride, NC_FLOAT, &replicate),
          other = {0};
    if (request->log_likelihood)
        other = open_pointwise(file, "log_likelihood", saved, stride, NC_DOUBLE, &density);
    ATTEMPT(&out, other.status);
    double *block = allocate(&out, 2 * most * total, sizeof *block);
    for (size_t chain = 0; chain < chains; chain++)
        for (size_t first = 0; block && out.status == NC_NOERR && first < length; first += most) {
            const size_t count = length - first < most ? length - first : most;
            const size_t start[] = {chain, first, 0}, extent[] = {1, count, total};
#pragma omp parallel for
            for (size_t i = 0; i < count; i++)
                convert_pointwise(saved, chain * whole + (first + i) * stride, request->seed,
                                  block + (most + i) * total, block + i * total);
            out.status = nc_put_vara_double(out.id, replicate, start, extent, block);
            if (request->log_likelihood)
                ATTEMPT(&out, nc_put_vara_double(other.id, density, start, extent, block + most * total));
        }
    free(block);
    return out.status;
}

int convert_write_groups(int file, const rcal_range_saved *saved, const convert_request *request) {
    group all = {.status = write_parameters(file, "posterior", saved, &saved->draws)};
    ATTEMPT(&all, write_prior(file, saved, request->seed));
    ATTEMPT(&all, write_sample_stats(file, saved));
    ATTEMPT(&all, write_observed_data(file, saved));
    ATTEMPT(&all, write_constant_data(file, saved));
    ATTEMPT(&all, write_pointwise(file, saved, request));
    return all.status;
}
