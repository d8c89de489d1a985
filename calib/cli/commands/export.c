/* rangecal export: writes a calibration as a C header, or as antenna delays. */
#include "calib/cli/command.h"
#include "data/calibration/header.h"
#include "data/json.h"
#include "data/output.h"
#include "model/sensor/path.h"

#include <stdlib.h>
#include <string.h>

/* m by which a two-way range shortens when one DW1000 or DW3000 has a tick more in both its transmit and its
 * receive register: light in air, for 1 / (128 x 499.2 MHz). */
static const double tick = 299702547 / (128 * 499.2e6);
enum { REGISTER_MAX = 65535 };

static const cli_option options[] = {
    {"output", CLI_OUTPUT, "HEADER.h", "the file to write (default: standard output)"},
    {"name", CLI_TEXT, "NAME", "the constant's name in C (default robot_calibration)"},
    {"antenna-delay", CLI_TEXT, "NOW",
     "print DW1000 or DW3000 register values instead, given the one in use; repeat as ID=NOW for a radio "
     "that differs"},
    {0}};

static void write_header(cli_call *call, const char *path, const rcal_calibration_file *file,
                         const char *name) {
    rcal_output output = {0};
    FILE *stream = stdout;
    if (path)
        cli_require(call, rcal_output_add(&output, path, &stream, &call->error));
    rcal_calibration_header_write(stream, file, name);
    cli_require(call, rcal_output_finish(&output, RCAL_OK, &call->error));
    if (call->json)
        cli_print_json(json_pack("{s:o, s:s, s:s, s:I}", "header", rcal_json_text(path), "name", name,
                                 "model", file->model, "beacons",
                                 (json_int_t)file->calibration.beacon_count));
}

typedef struct {
    char name[RCAL_ID_SIZE + 4];
    double delay, sd;  /* m */
    double now, value; /* ticks */
} radio;

/* A file that records no delay has the bias at the distance where it is best known. */
static radio beacon_radio(const rcal_calibration *c, const rcal_beacon_calibration *beacon) {
    radio own = {.delay = beacon->delay, .sd = beacon->delay_sd};
    snprintf(own.name, sizeof own.name, "%s", beacon->id);
    if (own.delay != 0 || own.sd != 0)
        return own;
    const double value[RCAL_PATH_END] = {
        [RCAL_KAPPA] = c->mean.kappa, [RCAL_CURVE] = c->mean.curve, [RCAL_BETA] = beacon->offset};
    double gain;
    own.delay = rcal_path_range_at(value, RCAL_TERM_CURVE, c->pivot_distance, &gain) - c->pivot_distance;
    own.sd = beacon->offset_sd;
    return own;
}

static size_t list_radios(const rcal_calibration *c, radio *radios) {
    size_t count = 0;
    for (; count < c->beacon_count; count++)
        radios[count] = beacon_radio(c, &c->beacons[count]);
    for (const rcal_tag_calibration *tag = c->tags; c->tag_count > 1 && tag < c->tags + c->tag_count; tag++) {
        radios[count] = (radio){.delay = tag->mean.tag_offset, .sd = tag->mean.tag_offset_sd};
        snprintf(radios[count++].name, sizeof radios->name, "%s%s",
                 rcal_calibration_beacon(c, tag->id) == &c->unseen ? "" : "tag ", tag->id);
    }
    return count;
}

/* A value that names a radio outranks one that names none, in any order. */
static void read_registers(const cli_call *call, radio *radios, size_t count) {
    for (size_t k = 0; k < count; k++)
        radios[k].now = NAN;
    const char *text;
    for (int named = 0; named < 2; named++)
        for (size_t i = 0; (text = cli_nth_text(call, "antenna-delay", i)); i++) {
            const char *equals = strrchr(text, '='), *digits = equals ? equals + 1 : text;
            char *end;
            const long now = strtol(digits, &end, strpbrk(digits, "xX") ? 16 : 10);
            if (end == digits || *end || now < 0 || now > REGISTER_MAX)
                cli_bad_usage("--antenna-delay needs a register value from 0 to %d, such as 16384, not '%s'",
                              REGISTER_MAX, digits);
            const size_t length = equals ? (size_t)(equals - text) : 0;
            bool is_known = !equals;
            for (radio *r = radios; (equals != NULL) == named && r < radios + count; r++)
                if (!equals || (strlen(r->name) == length && strncmp(r->name, text, length) == 0)) {
                    r->now = (double)now;
                    is_known = true;
                }
            if (named && !is_known)
                cli_bad_usage("the calibration has no radio '%.*s'", (int)length, text);
        }
    for (size_t k = 0; k < count; k++)
        if (isnan(radios[k].now))
            cli_bad_usage("--antenna-delay gives no value for radio '%s'", radios[k].name);
}

static void print_delays(const rcal_calibration *c, const radio *radios, size_t count) {
    int width = 5;
    for (size_t k = 0; k < count; k++)
        width = (int)fmax(width, (double)strlen(radios[k].name));
    printf("%-*s  too long by (m)    now  enter  sd (ticks)\n", width, "radio");
    for (const radio *r = radios; r < radios + count; r++)
        printf("%-*s  %15.3f  %5.0f  %5.0f  %10.1f\n", width, r->name, r->delay, r->now, r->value,
               r->sd / tick);
    putchar('\n');
    cli_print_paragraph(
        "Write each value to both the transmit and the receive register, and leave any radio that is "
        "not listed as it is. This calibration describes the radios before that change, so "
        "calibrate again after it.");
    const double left = fabs(c->mean.kappa) * (c->max_distance - c->min_distance) / 2;
    if (left > 2 * tick && fabs(c->mean.kappa) > 2 * c->kappa_sd)
        printf("A register cannot remove the scale error of %+.2f%%: about %.2f m remains at %.3g m and at "
               "%.3g m.\n",
               100 * c->mean.kappa, left, c->min_distance, c->max_distance);
}

static void export_delays(cli_call *call, const rcal_calibration *c) {
    radio radios[RCAL_MAX_BEACONS + RCAL_MAX_TAGS];
    if (c->beacon_count == 0 || c->beacon_count > RCAL_MAX_BEACONS)
        cli_fail(call, "%s lists %zu radios; antenna delays need 1 to %d", call->operands[0], c->beacon_count,
                 RCAL_MAX_BEACONS);
    const size_t count = list_radios(c, radios);
    read_registers(call, radios, count);
    for (radio *r = radios; r < radios + count; r++) {
        r->value = round(r->now + r->delay / tick);
        if (!(r->value >= 0 && r->value <= REGISTER_MAX))
            cli_fail(
                call,
                "radio %s is off by %.3g m, which would take its register from %.0f to %.0f, outside 0 to %d",
                r->name, r->delay, r->now, r->value, REGISTER_MAX);
    }
    if (!call->json) {
        print_delays(c, radios, count);
        return;
    }
    json_t *delays = json_object();
    for (const radio *r = radios; r < radios + count; r++)
        rcal_json_set(delays, r->name,
                      json_pack("{s:I, s:f, s:I, s:f}", "value", (json_int_t)r->value, "sd", r->sd / tick,
                                "now", (json_int_t)r->now, "delay_m", r->delay));
    cli_print_json(json_pack("{s:o}", "antenna_delay", delays));
}

static cli_exit run_export(cli_call *call) {
    const bool delays = cli_given(call, "antenna-delay");
    if (delays && (cli_given(call, "output") || cli_given(call, "name")))
        cli_bad_usage("--antenna-delay prints its values and writes no header, so it takes no -o or --name");
    const char *path = cli_text(call, "output", NULL);
    const char *name = cli_text(call, "name", "robot_calibration");
    if (!rcal_calibration_header_accepts(name))
        cli_bad_usage("--name must be a C identifier of at most 48 characters");
    if (call->json && !path && !delays)
        cli_bad_usage("--json takes standard output, so name the header with -o");
    RCAL_AUTO(rcal_calibration_file) file = {0};
    cli_require(call, rcal_calibration_file_read(call->operands[0], &file, &call->error));
    if (delays)
        export_delays(call, &file.calibration);
    else
        write_header(call, path, &file, name);
    return CLI_DONE;
}

const cli_command cli_command_export = {
    .name = "export",
    .operands = "CALIBRATION",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "write a calibration as a C header, or as antenna delays",
    .description = "Writes the calibration as a constant that the filter library takes as it is, for a robot "
                   "with no file system. Every number is exact. The header compiles as C or as C++20.\n\n"
                   "With --antenna-delay it prints the value for each radio's antenna delay registers. A "
                   "pair's offset is the sum of its two radios' delays. Unless three radios ranged each "
                   "other, the whole of it is put on the beacon.",
    .options = {options},
    .run = run_export};
