#include "report/json-values.h"

#include <math.h>

/* More would show the rounding of the machine's mathematics library. The CSV is exact. */
#define DIGITS 12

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

static int append(const char *text, size_t length, void *out)
{
    /* DEL is the one control character that Jansson leaves as it is. */
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\x7f')
            g_string_append(out, "\\u007F");
        else
            g_string_append_c(out, text[i]);
    }
    return 0;
}

void json_write(const json_t *document, GString *out)
{
    json_dump_callback(document, append, out,
                       JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));
    g_string_append_c(out, '\n');
}
