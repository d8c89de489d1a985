#include "calib/cli/check_output.h"

#include "calib/cli/fit_options.h"
#include "data/json.h"

#include <stdio.h>

void cli_print_check(const rcal_check *check) {
    printf("%s\n", check->verdict);
    cli_print_notes("What has changed:", &check->notes, RCAL_NOTE_FINDING);
    cli_print_notes("Notes:", &check->notes, RCAL_NOTE_UNSEEN);
}

json_t *cli_check_json(const rcal_check *check) {
    json_t *object = json_object(), *moved = json_array();
    rcal_json_set(object, "holds", json_boolean(check->holds));
    rcal_json_set_text(object, "verdict", check->verdict);
    rcal_json_set_count(object, "ranges", check->rows.count);
    rcal_json_set_number(object, "coverage_50", check->coverage_50);
    rcal_json_set_number(object, "coverage_90", check->coverage_90);
    rcal_json_set_number(object, "extrapolated", check->extrapolated);
    for (const rcal_parameter_change *m = check->changes; m < check->changes + check->change_count; m++) {
        json_t *entry = rcal_json_child(rcal_json_child(object, "movements"), m->name);
        rcal_json_set_number(entry, "change", m->change);
        rcal_json_set_number(entry, "sd", m->sd);
        rcal_json_set(entry, "moved", json_boolean(m->changed));
        rcal_json_set_number(entry, "since", m->since);
        if (m->changed)
            json_array_append_new(moved, rcal_json_text(m->name));
    }
    rcal_json_set(object, "moved", moved);
    rcal_json_set(object, "notes", rcal_json_notes(&check->notes));
    return object;
}
