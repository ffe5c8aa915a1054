#include "stats/run-marks.h"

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
    run_spec_unref(marks->last_spec);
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

/* What only one of the two runs recorded is no change. */
static bool has_changed(const char *before, const char *now)
{
    return before && now && !g_str_equal(before, now);
}

static void compare_version(RunMarks *marks, const char *name, const char *before, const char *now)
{
    if (has_changed(before, now))
        add_change(marks, NULL, "%s from %s to %s", name, before, now);
}

static void compare_sources(RunMarks *marks, const char *before, const char *now)
{
    if (!has_changed(before, now))
        return;
    int line = 1;
    for (; *before == *now; before++, now++)
        line += *now == '\n';
    add_change(marks, NULL, "the study, first in line %d", line);
}

static void compare_copied_files(RunMarks *marks, const RunSpec *spec, const char *workload)
{
    const TextMap files = run_spec_workload(spec, workload)->copied;
    text_map_foreach(name, hash, files) {
        const char *before =
            text_map_get(run_spec_workload(marks->last_spec, workload)->copied, name);
        if (has_changed(before, hash))
            add_change(marks, workload, "the file %s from SHA-256 %.*s to %.*s", name, HASH_SHOWN,
                       before, HASH_SHOWN, hash);
    }
}

static void compare_with_last(RunMarks *marks, const RunData *run, const char *image)
{
    const RunSpec *last = marks->last_spec;
    text_map_foreach(name, version, run->spec->software.all)
        compare_version(marks, name, text_map_get(last->software.all, name), version);
    compare_version(marks, "image", marks->last_image, image);
    compare_version(marks, "command line", last->host.command_line, run->spec->host.command_line);
    compare_sources(marks, last->source, run->spec->source);
    for (guint i = 0; i < run->workloads->len; i++)
        compare_copied_files(marks, run->spec,
                             ((const RunWorkload *)run->workloads->pdata[i])->name);
}

void run_marks_add(RunMarks *marks, const RunData *run)
{
    const RunMark mark = { run->number, keep(marks, run_data_id(run)),
                           keep(marks, run->record.started), NULL };
    g_array_append_val(marks->list, mark);
    g_autofree char *image = g_strndup(run->record.image_hash, HASH_SHOWN);
    if (marks->last_spec)
        compare_with_last(marks, run, image);
    run_spec_unref(marks->last_spec);
    marks->last_spec = run_spec_ref(run->spec);
    marks->last_image = keep(marks, image);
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
