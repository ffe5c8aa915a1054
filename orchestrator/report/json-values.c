#include "report/json-values.h"

#include "report/json-writer.h"

#include <math.h>

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_positive(int64_t value)
{
    return value > 0 ? json_integer(value) : json_null();
}

void json_put(json_t *object, const char *name, json_t *value)
{
    json_object_set_new(object, name, value ? value : json_null());
}

json_t *json_of_run(const RunData *run)
{
    json_t *object = json_object();
    json_put(object, "id", json_text(run_data_id(run)));
    json_put(object, "study", json_text(run->record.study));
    json_put(object, "title", json_text(run_data_title(run)));
    json_put(object, "host", json_text(run->record.host_name));
    json_put(object, "status", json_text(run_status_names[run->status]));
    json_put(object, "emulated", json_boolean(run->record.emulated));
    json_put(object, "number", json_positive(run->number));
    json_put(object, "started", json_text(run->record.started));
    json_put(object, "reason", json_text(run->reason));
    json_put(object, "imported", json_boolean(run->record.imported));
    json_put(object, "seed", run->record.imported ? NULL : json_integer(run->record.seed));
    json_put(object, "image", json_text(run->record.image_hash));
    json_put(object, "software", json_incref(run->record.software));
    return object;
}

void json_write(json_t *document, GString *out)
{
    writer_tree(&(JsonWriter){ .out = out }, NULL, json_incref(document));
    g_string_append_c(out, '\n');
}
