#include "stats/run-marks.h"

#include "base/json.h"
#include "base/texts.h"

#define HASH_SHOWN 12

static void clear_mark(gpointer data)
{
    g_clear_pointer(&((RunMark *)data)->changes, g_array_unref);
}

RunMarks run_marks_new(void)
{
    const RunMarks marks = {
        .list = g_array_new(false, false, sizeof(RunMark)),
        .texts = g_string_chunk_new(4096),
        .last_versions = g_hash_table_new(g_str_hash, g_str_equal),
    };
    g_array_set_clear_func(marks.list, clear_mark);
    return marks;
}

void run_marks_clear(RunMarks *marks)
{
    g_array_unref(marks->list);
    g_hash_table_unref(marks->last_versions);
    g_string_chunk_free(marks->texts);
    json_decref(marks->last_software);
    json_decref(marks->last_study);
}

static char *keep(RunMarks *marks, const char *text)
{
    return text ? g_string_chunk_insert_const(marks->texts, text) : NULL;
}

static void add_change(RunMarks *marks, const char *workload, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static void add_change(RunMarks *marks, const char *workload, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    RunMark *mark = &g_array_index(marks->list, RunMark, marks->list->len - 1);
    if (!mark->changes)
        mark->changes = g_array_new(false, false, sizeof(RunChange));
    const RunChange change = { keep(marks, workload), keep(marks, text) };
    g_array_append_val(mark->changes, change);
}

static json_t *describe_software(const RunRecord *record)
{
    json_t *software =
        json_is_object(record->software) ? json_copy(record->software) : json_object();
    const json_t *found = json_object_get(record->resolved_study, "host_as_found");
    g_autofree char *image = g_strndup(record->image_hash, HASH_SHOWN);
    json_object_set_new(software, "image", json_text(image));
    json_object_set(software, "command line", json_object_get(found, "command_line"));
    return software;
}

static void compare_software(RunMarks *marks, json_t *now)
{
    const char *name;
    const json_t *version;
    json_object_foreach(now, name, version) {
        const char *earlier = json_string_value(json_object_get(marks->last_software, name));
        if (earlier && json_is_string(version) && !g_str_equal(earlier, json_string_value(version)))
            add_change(marks, NULL, "%s from %s to %s", name, earlier, json_string_value(version));
    }
}

static void compare_sources(RunMarks *marks, const json_t *study)
{
    const char *before = json_string_value(json_object_get(marks->last_study, "source"));
    const char *now = json_string_value(json_object_get(study, "source"));
    if (!before || !now || g_str_equal(before, now))
        return;
    int line = 1;
    for (; *before == *now; before++, now++)
        line += *now == '\n';
    add_change(marks, NULL, "the study, first in line %d", line);
}

CopiedFiles run_copied_files(const json_t *resolved_study, const char *workload)
{
    const json_t *workloads = json_object_get(resolved_study, "workloads");
    for (size_t i = 0; i < json_array_size(workloads); i++) {
        const json_t *entry = json_array_get(workloads, i);
        if (g_strcmp0(json_string_value(json_object_get(entry, "name")), workload) == 0)
            return (CopiedFiles){ json_string_value(json_object_get(entry, "lineage")),
                                  json_object_get(entry, "copied") };
    }
    return (CopiedFiles){ 0 };
}

static void compare_copied_files(RunMarks *marks, const json_t *study, const char *workload)
{
    json_t *files = (json_t *)run_copied_files(study, workload).files;
    const json_t *before = files ? run_copied_files(marks->last_study, workload).files : NULL;
    const char *name;
    const json_t *hash;
    json_object_foreach(files, name, hash) {
        const char *earlier = json_string_value(json_object_get(before, name));
        if (earlier && json_is_string(hash) && !g_str_equal(earlier, json_string_value(hash)))
            add_change(marks, workload, "the file %s from SHA-256 %.*s to %.*s", name, HASH_SHOWN,
                       earlier, HASH_SHOWN, json_string_value(hash));
    }
}

void run_marks_add(RunMarks *marks, const RunData *run)
{
    const RunMark mark = { run->number, keep(marks, run_data_id(run)),
                           keep(marks, run->record.started), NULL };
    g_array_append_val(marks->list, mark);
    json_t *software = describe_software(&run->record);
    json_t *study = run->record.resolved_study;
    compare_software(marks, software);
    compare_sources(marks, study);
    for (guint i = 0; study && i < run->workloads->len; i++)
        compare_copied_files(marks, study, ((const RunWorkload *)run->workloads->pdata[i])->name);
    json_decref(marks->last_software);
    marks->last_software = software;
    json_decref(marks->last_study);
    marks->last_study = json_incref(study);
}

void run_marks_note_version(RunMarks *marks, const Series *series)
{
    const char *earlier = g_hash_table_lookup(marks->last_versions, series->workload);
    if (!series->version || series->has_namesake || g_strcmp0(earlier, series->version) == 0)
        return;
    if (earlier)
        add_change(marks, series->workload, "%s from version %s to %s", series->workload, earlier,
                   series->version);
    g_hash_table_insert(marks->last_versions, keep(marks, series->workload),
                        keep(marks, series->version));
}

GStrv run_mark_changes(const RunMark *mark, const char *workload)
{
    GPtrArray *texts = g_ptr_array_new();
    for (guint i = 0; mark->changes && i < mark->changes->len; i++) {
        const RunChange *change = &g_array_index(mark->changes, RunChange, i);
        if (!change->workload || g_strcmp0(change->workload, workload) == 0)
            g_ptr_array_add(texts, g_strdup(change->text));
    }
    return texts_end(texts);
}
