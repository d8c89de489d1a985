#include "data/draws/header_private.h"

#include "data/table/csv_write.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* CmdStan writes its settings as "#     num_warmup = 1000 (Default)", and RStan without the spaces. */
static void read_setting(const char *line, void *context) {
    rcal_draws_header *header = context;
    char key[32], value[32];
    if (sscanf(line, " # %31[a-z_] = %31s", key, value) != 2)
        return;
    const unsigned long number = strtoul(value, NULL, 10);
    const size_t count = number <= RCAL_MAX_LINES ? number : RCAL_MAX_LINES;
    if (strcmp(key, "save_warmup") == 0)
        header->saves_warmup = count == 1 || strcmp(value, "true") == 0;
    else if (strcmp(key, "num_warmup") == 0 || strcmp(key, "warmup") == 0)
        header->warmup = count;
    else if (strcmp(key, "thin") == 0)
        header->thin = count;
    else if (strcmp(key, "max_depth") == 0 || strcmp(key, "max_treedepth") == 0)
        header->tree_depth_limit = count;
    else if (strcmp(key, "algorithm") == 0)
        header->fixed_parameters = strcasecmp(value, "fixed_param") == 0;
}

size_t rcal_draws_header_warmup_rows(const rcal_draws_header *header) {
    const size_t thin = header->thin ? header->thin : 1;
    return header->saves_warmup && !header->fixed_parameters ? (header->warmup + thin - 1) / thin : 0;
}

/* R's posterior package puts a dot before the names of its index columns. */
static bool is_named(const char *cell, const char *name) {
    return strcasecmp(cell + (*cell == '.'), name) == 0;
}

static size_t count_index_columns(const char *const *cells, size_t count, void *context) {
    (void)context;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += is_named(cells[i], "chain") || is_named(cells[i], "draw");
    return found;
}

static int compare_fields(const void *one, const void *other) {
    return strcmp(((const rcal_draws_field *)one)->name, ((const rcal_draws_field *)other)->name);
}

static rcal_status add_field(rcal_draws_header *header, const rcal_table *table, size_t cell,
                             rcal_error *error) {
    const char *name = rcal_csv_unguard(rcal_table_name(table, cell));
    if (is_named(name, "chain") && header->chain_cell == RCAL_NO_DRAWS_COLUMN) {
        header->chain_cell = cell;
    } else if (is_named(name, "draw") && header->draw_cell == RCAL_NO_DRAWS_COLUMN) {
        header->draw_cell = cell;
    } else if (strlen(name) >= RCAL_NAME_SIZE) {
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "%s:%d: the name of column %zu is longer than %d bytes",
                         rcal_table_path(table), rcal_table_line(table), cell + 1, RCAL_NAME_SIZE - 1);
    } else if (*name && strcmp(name, ".iteration") != 0) { /* R and pandas number rows in a nameless column */
        rcal_draws_field *field = &header->fields[header->count];
        *field = (rcal_draws_field){.cell = cell, .column = header->count++};
        memcpy(field->name, name, strlen(name) + 1);
    }
    return RCAL_OK;
}

static rcal_status list_fields(rcal_draws_header *header, const rcal_table *table, rcal_error *error) {
    const char *path = rcal_table_path(table);
    const int line = rcal_table_line(table);
    header->fields = calloc(rcal_table_columns(table) + 1, sizeof *header->fields);
    if (!header->fields)
        return RCAL_OUT_OF_MEMORY(error);
    for (size_t cell = 0; cell < rcal_table_columns(table); cell++) {
        const rcal_status status = add_field(header, table, cell, error);
        if (status != RCAL_OK)
            return status;
    }
    if (header->count == 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: expected a header such as chain,draw,NAME,...", path,
                         line);
    qsort(header->fields, header->count, sizeof *header->fields, compare_fields);
    for (size_t i = 1; i < header->count; i++)
        if (compare_fields(&header->fields[i - 1], &header->fields[i]) == 0)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: two columns are named '%s'", path, line,
                             header->fields[i].name);
    return RCAL_OK;
}

rcal_status rcal_draws_header_open(const char *path, rcal_draws_header *header, rcal_table **table,
                                   rcal_error *error) {
    *header = (rcal_draws_header){.chain_cell = RCAL_NO_DRAWS_COLUMN, .draw_cell = RCAL_NO_DRAWS_COLUMN};
    const rcal_table_options options = {count_index_columns, read_setting, header};
    const rcal_status status = rcal_table_open(path, &options, table, error);
    return status == RCAL_OK ? list_fields(header, *table, error) : status;
}

void rcal_draws_header_free(rcal_draws_header *header) {
    free(header->fields);
    header->fields = NULL;
}

rcal_status rcal_draws_header_match(rcal_draws_header *header, const rcal_table *table,
                                    const rcal_draws_header *first, const char *first_path,
                                    rcal_error *error) {
    for (size_t i = 0; i < header->count || i < first->count; i++) {
        const bool both = i < header->count && i < first->count;
        const int order = both ? compare_fields(&header->fields[i], &first->fields[i]) : 0;
        const bool extra = i >= first->count || order < 0;
        if (!both || order != 0)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: %s the column '%s', unlike %s: not the same fit",
                             rcal_table_path(table), rcal_table_line(table), extra ? "has" : "lacks",
                             (extra ? header : first)->fields[i].name, first_path);
        header->fields[i].column = first->fields[i].column;
    }
    return RCAL_OK;
}
