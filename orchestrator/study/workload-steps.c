/* The parts of a workload file that say what to run. */
#include "study/workload-parts.h"

#include "base/error.h"
#include "study/source.h"
#include "study/template.h"

#include <string.h>

#define SERVER_TIME_LIMIT_S 60
#define LARGEST_COPY_MIB 16
#define LONGEST_STEP 65536 /* Linux takes no argument over 128 KiB */
#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

static const char *const shell_names[] = { "none", "sh", "bash", "powershell", NULL };

/* Stands in for a real site, so that templates can be tried while the file is read. */
static Bindings trial_bindings(const WorkloadReader *reader)
{
    return (Bindings){ reader->workload->variables, "/", 1, .used = reader->used,
                       .spent = reader->spent };
}

static bool check_template(const char *template, const Bindings *bindings, const xmlNode *node,
                           const char *attribute, GError **error)
{
    g_autofree char *expanded = template_expand(template, bindings, error);
    return expanded || node_blame(node, attribute, error);
}

/* A script finds variables in its environment, so any word of it may be one. */
static void note_words(WorkloadReader *reader, const char *script)
{
    for (const char *at = script; *at;) {
        size_t length = strspn(at, WORD_CHARACTERS);
        if (length > 0)
            g_hash_table_add(reader->used, g_strndup(at, length));
        at += MAX(length, 1);
    }
}

bool read_variable(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    const char *name = node_attribute(node, "name");
    const char *value = node_attribute(node, "value");
    if (g_str_equal(name, "threads") || g_str_equal(name, "scratch") || g_str_equal(name, "peer"))
        return node_refuse(node, "name", error, "vmtax sets '%s' itself; expected another name",
                           name);
    g_hash_table_insert(reader->workload->variables, g_strdup(name), g_strdup(value));
    return check_template(value, &(Bindings){ .scratch = "/", .threads = 1 }, node, "value", error);
}

bool read_environment(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    const char *value = node_attribute(node, "value");
    const Bindings bindings = trial_bindings(reader);
    g_hash_table_insert(reader->workload->environment, g_strdup(node_attribute(node, "name")),
                        g_strdup(value));
    return check_template(value, &bindings, node, "value", error);
}

/* A pipe could keep us waiting for good, and would give another content to a resumed run. */
static GBytes *read_copy(WorkloadReader *reader, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        refuse(error, "cannot read %s: it is not a regular file", path);
        return NULL;
    }
    allowance_note_path(reader->spent, path);
    g_autoptr(GBytes) content = source_read(path, LARGEST_COPY_MIB, error);
    return content && allowance_spend_file(reader->spent, g_bytes_get_size(content), error)
               ? g_steal_pointer(&content)
               : NULL;
}

static bool read_copied_file(WorkloadReader *reader, const xmlNode *node, WorkloadFile *file,
                             GError **error)
{
    g_autofree char *text = node_text(node);
    if (*text || node_attribute(node, "substitute"))
        return node_refuse(node, "from", error,
                           "a <file> with 'from' is copied as it is; expected no text in it and "
                           "no 'substitute'");
    g_autofree char *path = source_resolve(reader->document->name, node_attribute(node, "from"));
    GBytes *content = g_hash_table_lookup(reader->copies, path);
    if (!content) {
        content = read_copy(reader, path, error);
        if (!content)
            return node_blame(node, "from", error);
        g_hash_table_insert(reader->copies, g_steal_pointer(&path), content);
    }
    file->content = g_bytes_ref(content);
    file->is_copied = true;
    return true;
}

bool read_file(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    GPtrArray *files = reader->workload->files;
    const char *name = node_attribute(node, "name");
    for (guint i = files->len; i-- > 0;) {
        if (g_str_equal(((const WorkloadFile *)files->pdata[i])->name, name))
            g_ptr_array_remove_index(files, i);
    }
    WorkloadFile *file = g_new0(WorkloadFile, 1);
    g_ptr_array_add(files, file);
    file->name = g_strdup(name);
    file->executable = node_flag(node, "executable", false);
    if (node_attribute(node, "from"))
        return read_copied_file(reader, node, file, error);

    g_autofree char *text = node_text(node);
    char *content = g_strconcat(text, *text ? "\n" : "", NULL);
    file->content = g_bytes_new_take(content, strlen(content));
    file->is_template = node_flag(node, "substitute", true);
    if (!file->is_template) {
        note_words(reader, text);
        return true;
    }
    const Bindings bindings = trial_bindings(reader);
    return check_template(text, &bindings, node, NULL, error);
}

static bool read_step(WorkloadReader *reader, const xmlNode *node, Step **result, GError **error)
{
    Step *step = *result = g_new0(Step, 1);
    g_autofree char *text = node_text(node);
    if (!*text || strlen(text) > LONGEST_STEP)
        return node_refuse(node, NULL, error, "expected a command of up to %d KiB inside <%s>",
                           LONGEST_STEP / 1024, node_name(node));
    step->shell = node_choice(node, "shell", shell_names, SHELL_NONE);
    bool is_windows = reader->workload->system == SYSTEM_WINDOWS;
    if (step->shell != SHELL_NONE && is_windows != (step->shell == SHELL_POWERSHELL))
        return node_refuse(node, "shell", error,
                           "%s has no %s; put the step in <system name=\"%s\">",
                           is_windows ? "Windows" : "Linux", shell_names[step->shell],
                           system_names[is_windows ? SYSTEM_LINUX : SYSTEM_WINDOWS]);
    if (step->shell != SHELL_NONE) {
        note_words(reader, text);
        step->script = g_steal_pointer(&text);
        return true;
    }

    step->words = template_split_command(text, error);
    if (!step->words)
        return node_blame(node, NULL, error);
    const Bindings bindings = trial_bindings(reader);
    g_auto(GStrv) argv = template_expand_words((const char *const *)step->words, &bindings, error);
    if (!argv)
        return node_blame(node, NULL, error);
    if (!argv[0] || !*argv[0] || strchr(argv[0], '='))
        return node_refuse(node, NULL, error,
                           "expected a program's name as the first word; <environment> sets "
                           "environment variables");
    return true;
}

static bool append_step(WorkloadReader *reader, const xmlNode *node, GPtrArray *steps,
                        GError **error)
{
    Step *step = NULL;
    bool read = read_step(reader, node, &step, error);
    g_ptr_array_add(steps, step);
    return read;
}

bool read_setup(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    return append_step(reader, node, reader->workload->setup, error);
}

bool read_prepare(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    return append_step(reader, node, reader->workload->prepare, error);
}

bool read_check(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    return append_step(reader, node, reader->workload->checks, error);
}

bool read_command(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    return read_step(reader, node, &reader->workload->command, error);
}

bool read_version(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    Workload *workload = reader->workload;
    if (node_attribute(node, "pattern")) {
        workload->version_pattern = read_selector(reader, node, true, error);
        if (!workload->version_pattern)
            return false;
    }
    return read_step(reader, node, &workload->version, error);
}

bool read_server(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    Server *server = g_new0(Server, 1);
    g_ptr_array_add(reader->workload->servers, server);
    server->on_host = node_attribute(node, "on") != NULL;
    if (server->on_host && reader->workload->system == SYSTEM_WINDOWS)
        return node_refuse(node, "on", error,
                           "only a Linux guest can have a server on the host; put it in <system "
                           "name=\"linux\">");
    server->time_limit_s = SERVER_TIME_LIMIT_S;
    const xmlNode *start = node_child(node, "start");
    const xmlNode *probe = node_child(node, "probe");
    if (!start || !probe)
        return node_refuse(node, NULL, error,
                           "<server> needs a <start>, and a <probe> that succeeds once it answers");
    return node_limit_children(node, "start", 1, error) &&
           node_limit_children(node, "probe", 1, error) &&
           node_duration(node, "time-limit", &server->time_limit_s, error) &&
           read_step(reader, start, &server->start, error) &&
           read_step(reader, probe, &server->probe, error);
}
