#include "calib/cli/stream_line.h"

#include "data/table/number.h"
#include "model/kind.h"

#include <math.h>
#include <string.h>

typedef struct {
    char *rest;  /* null past the last field */
    bool commas; /* part the fields; otherwise blanks do */
    rcal_error *error;
} fields;

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static bool at_end(fields *from) {
    while (from->rest && is_blank(*from->rest))
        from->rest++;
    return !from->rest || !*from->rest;
}

/* Null at the end of the line. */
static const char *next_field(fields *from) {
    if (at_end(from))
        return NULL;
    char *field = from->rest, *end = field;
    while (*end && (from->commas ? *end != ',' : !is_blank(*end)))
        end++;
    from->rest = *end ? end + 1 : NULL;
    while (end > field && is_blank(end[-1]))
        end--;
    *end = '\0';
    return field;
}

static bool take_number(fields *from, const char *what, double *value) {
    const char *field = next_field(from);
    if (field && rcal_number_parse(field, 0, value) && isfinite(*value))
        return true;
    if (field)
        rcal_error_set(from->error, "the %s is '%.40s', not a finite number", what, field);
    else
        rcal_error_set(from->error, "the %s is missing", what);
    return false;
}

static int find_beacon(fields *from, const rcal_run *site, const char *id) {
    const int beacon = id ? rcal_run_find_beacon(site, id) : -1;
    if (!id)
        rcal_error_set(from->error, "the beacon is missing");
    else if (beacon < 0)
        rcal_error_set(from->error, "beacon '%.*s' is not among the beacons", RCAL_ID_SIZE, id);
    return beacon;
}

static bool take_measurement(fields *from, const rcal_run *site, cli_stream_line *line) {
    rcal_range *row = &line->measurement;
    const bool difference = !rcal_is_distance(row->kind);
    row->time = line->time;
    if ((row->beacon = find_beacon(from, site, next_field(from))) < 0 ||
        (difference && (row->reference = (short)find_beacon(from, site, next_field(from))) < 0))
        return false;
    if (difference && row->reference == row->beacon) {
        rcal_error_set(from->error, "beacon '%s' is its own reference", site->beacons[row->beacon].id);
        return false;
    }
    if (!take_number(from, rcal_kinds[row->kind].column, &row->range))
        return false;
    line->tag = next_field(from);
    return true;
}

static bool take_step(fields *from, cli_stream_line *line) {
    rcal_odometry_step *step = &line->step;
    *step = (rcal_odometry_step){.time = line->time};
    return take_number(from, "distance", &step->distance) && take_number(from, "turn", &step->dheading) &&
           (at_end(from) || take_number(from, "sideways travel", &step->lateral));
}

static bool take_candidates(fields *from, const rcal_run *site, cli_stream_line *line) {
    bool listed[RCAL_MAX_BEACONS] = {false};
    for (const char *id = next_field(from); id; id = next_field(from)) {
        const int beacon = find_beacon(from, site, id);
        if (beacon < 0)
            return false;
        listed[beacon] = true;
    }
    for (size_t j = 0; j < site->beacon_count; j++)
        if (listed[j])
            line->candidates[line->candidate_count++] = j;
    return true;
}

static bool take_values(fields *from, const rcal_run *site, cli_stream_line *line) {
    if (!take_number(from, "time", &line->time))
        return false;
    if (line->kind == CLI_LINE_ODOMETRY)
        return take_step(from, line);
    return (line->kind == CLI_LINE_POSE ? take_candidates : take_measurement)(from, site, line);
}

rcal_status cli_parse_stream_line(char *text, const rcal_run *site, cli_stream_line *line,
                                  rcal_error *error) {
    fields from = {.rest = text, .commas = strchr(text, ','), .error = error};
    const char *word = next_field(&from);
    line->kind = CLI_LINE_BLANK;
    line->candidate_count = 0;
    if (!word || word[0] == '#')
        return RCAL_OK;
    line->kind = strcasecmp(word, "odometry") == 0 ? CLI_LINE_ODOMETRY
                 : strcasecmp(word, "pose") == 0   ? CLI_LINE_POSE
                                                   : CLI_LINE_BLANK;
    for (rcal_measurement_kind kind = 0; line->kind == CLI_LINE_BLANK && kind < RCAL_KIND_COUNT; kind++)
        if (strcasecmp(word, rcal_kinds[kind].word) == 0) {
            line->kind = CLI_LINE_MEASUREMENT;
            line->measurement = (rcal_range){.kind = kind};
        }
    if (line->kind == CLI_LINE_BLANK)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "a line starts with odometry, range, tdoa or pose, not '%.40s'", word);
    if (!take_values(&from, site, line))
        return RCAL_BAD_INPUT;
    return next_field(&from) ? RCAL_FAIL(error, RCAL_BAD_INPUT, "there are too many fields for %s", word)
                             : RCAL_OK;
}
