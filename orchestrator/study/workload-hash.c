/*
 * A workload's hash says whether two samples measured the same thing. Titles, comments, layout,
 * limits and estimates are left out, and a part that is not used adds nothing, so that extending
 * the format leaves old hashes alone.
 */
#include "study/workload.h"

static void add_bytes(GChecksum *sum, const char *label, const void *data, size_t size)
{
    g_autofree char *head = g_strdup_printf("%s %zu:", label, size);
    g_checksum_update(sum, (const guchar *)head, -1);
    g_checksum_update(sum, data, (gssize)size);
}

static void add_text(GChecksum *sum, const char *label, const char *text)
{
    if (text)
        add_bytes(sum, label, text, strlen(text));
}

static void add_number(GChecksum *sum, const char *label, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (number != 0)
        add_text(sum, label, g_ascii_dtostr(text, sizeof(text), number));
}

static int compare_names(gconstpointer first, gconstpointer second)
{
    return strcmp(first, second);
}

static void add_table(GChecksum *sum, const char *label, GHashTable *table)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(table), compare_names);
    for (const GList *name = names; name; name = name->next) {
        add_text(sum, label, name->data);
        add_text(sum, "value", g_hash_table_lookup(table, name->data));
    }
}

static void add_step(GChecksum *sum, const char *label, const Step *step)
{
    add_text(sum, "step", label);
    add_number(sum, "shell", step->shell);
    add_text(sum, "script", step->script);
    for_each_text(word, step->words)
        add_text(sum, "word", word);
}

static void add_steps(GChecksum *sum, const char *label, const GPtrArray *steps)
{
    for_each(const Step, step, steps)
        add_step(sum, label, step);
}

static void add_selector(GChecksum *sum, const char *label, const Selector *selector)
{
    if (!selector)
        return;
    add_text(sum, label, selector->pattern ? "pattern" : "json");
    add_text(sum, "text", selector->text);
    add_number(sum, "stream", selector->stream);
}

static char *compute(const Workload *workload, bool with_copies)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for_each_text(package, workload->packages)
        add_text(sum, "package", package);
    for_each(const Install, install, workload->installs) {
        add_text(sum, "install", install->name);
        for_each_text(source, install->sources)
            add_text(sum, "source", source);
        add_text(sum, "script", install->script);
    }
    add_table(sum, "variable", workload->variables);
    add_table(sum, "environment", workload->environment);
    for_each(const WorkloadFile, file, workload->files) {
        size_t size = 0;
        const void *data = g_bytes_get_data(file->content, &size);
        add_text(sum, "file", file->name);
        if (with_copies || !file->is_copied)
            add_bytes(sum, file->is_template ? "template" : "content", data, size);
        add_number(sum, "executable", file->executable);
    }
    add_steps(sum, "setup", workload->setup);
    for_each(const Server, server, workload->servers) {
        add_step(sum, "start", server->start);
        add_step(sum, "probe", server->probe);
        add_number(sum, "on-host", server->on_host);
    }
    add_steps(sum, "prepare", workload->prepare);
    add_step(sum, "command", workload->command);
    add_steps(sum, "check", workload->checks);
    for_each(const OutputRule, rule, workload->rules) {
        add_selector(sum, rule->forbidden ? "fail-on" : "require", rule->selector);
        add_text(sum, "equals", rule->equals);
    }
    for_each(const Metric, metric, workload->metrics) {
        add_text(sum, "metric", metric->name);
        add_text(sum, "unit", metric->unit);
        add_number(sum, "better", metric->better);
        add_selector(sum, "from", metric->selector);
        add_number(sum, "matches", metric->matches);
        add_number(sum, "combine", metric->combine);
        add_number(sum, "separator", metric->separator);
        add_number(sum, "invert", metric->invert);
        add_number(sum, "scale", metric->scale);
    }
    /* Steps for Windows count only where they differ from those for Linux. */
    const Workload *other = workload->next;
    g_autofree char *on_other = other ? compute(other, with_copies) : NULL;
    g_autoptr(GChecksum) so_far = g_checksum_copy(sum);
    if (other && !g_str_equal(on_other, g_checksum_get_string(so_far)))
        add_text(sum, other->system->name, on_other);
    return g_strdup(g_checksum_get_string(sum));
}

char *workload_compute_hash(const Workload *workload)
{
    return compute(workload, true);
}

char *workload_compute_lineage(const Workload *workload)
{
    return compute(workload, false);
}
