/*
 * The elements inside a layer of a workload file, and the table of them at the end. Each reader
 * adds one element to the Workload, which then owns even a part that is half read. Every template
 * is expanded once here, so that a mistake in it is found before anything runs.
 */
#include "study/workload-file.h"

#include "base/pattern.h"
#include "base/source.h"
#include "study/profile/profile.h"

#define MOST_PACKAGES 64
#define SERVER_TIME_LIMIT_S 60
#define LARGEST_HELD_MIB 16 /* a larger file is not kept in memory */
#define LONGEST_STEP 65536  /* Linux takes no argument over 128 KiB */
#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define MOST_VARIANTS 64
#define NODE_BYTES 32

static bool add_package_names(GStrv *list, const char *text, const xmlNode *node, GError **error)
{
    g_auto(GStrv) names = split_at_spaces(text);
    for (char **name = names; *name; name++) {
        if (!pattern_matches("^[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]$", *name))
            return node_refuse(node, NULL, error,
                               "'%.60s' is not a Debian package's name; expected names such as "
                               "redis-server, with spaces between them",
                               *name);
        if (g_strv_contains((const char *const *)*list, *name))
            continue;
        guint count = g_strv_length(*list);
        if (count == MOST_PACKAGES)
            return node_refuse(node, NULL, error, "too many packages; expected at most %u", count);
        *list = g_renew(char *, *list, count + 2);
        (*list)[count] = g_strdup(*name);
        (*list)[count + 1] = NULL;
    }
    return true;
}

static bool read_packages(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    g_autofree char *text = node_text(node);
    reader->workload->needs_non_free |= node_flag(node, "non-free", false);
    return add_package_names(&reader->workload->packages, text, node, error);
}

static bool read_install(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    GPtrArray *installs = reader->workload->installs;
    const char *name = node_attribute(node, "name");
    for (guint i = installs->len; i-- > 0;)
        if (g_str_equal(((const Install *)installs->pdata[i])->name, name))
            g_ptr_array_remove_index(installs, i);

    Install *install = g_new0(Install, 1);
    *install = (Install){ g_strdup(name), g_new0(char *, 1), node_text(node) };
    g_ptr_array_add(installs, install);
    return add_package_names(&install->sources, node_attribute(node, "sources"), node, error);
}

static bool read_reference(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    const GPtrArray *metrics = reader->workload->metrics;
    const char *name = node_attribute(node, "metric");
    const Metric *metric = NULL;
    g_autofree const char **names = g_new0(const char *, metrics->len + 1);
    for (guint i = 0; i < metrics->len; i++) {
        names[i] = ((const Metric *)metrics->pdata[i])->name;
        if (name ? g_str_equal(names[i], name) : metrics->len == 1)
            metric = metrics->pdata[i];
    }
    if (!metric) {
        g_autofree char *hint = text_suggest(text_or(name, ""), names);
        return node_refuse(node, NULL, error, "<reference> must name its metric; %s", hint);
    }
    g_auto(GStrv) studies = split_at_spaces(node_attribute(node, "studies"));
    g_autofree char *result = node_text(node);
    for_each_text(study, studies) {
        Reference *reference = g_new0(Reference, 1);
        *reference = (Reference){ g_strdup(study), g_strdup(result), metric };
        g_ptr_array_add(reader->workload->references, reference);
    }
    return true;
}

static bool read_original(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    reader->workload->original = g_strdup(node_attribute(node, "profile"));
    reader->workload->original_choices = profile_read_choices(node, error);
    return reader->workload->original_choices != NULL;
}

static const char *const shell_names[] = { "none", "sh", "bash", "powershell", NULL };

static bool check_template(const char *template, const Bindings *bindings, const xmlNode *node,
                           const char *attribute, GError **error)
{
    g_autofree char *expanded = template_expand(template, bindings, error);
    return expanded || node_blame(node, attribute, error);
}

/* A script finds variables in its environment, so any word of it may be one. */
static void mark_words_used(WorkloadReader *reader, const char *script)
{
    for (const char *at = script; *at;) {
        size_t length = strspn(at, WORD_CHARACTERS);
        if (length > 0)
            g_hash_table_add(reader->used, g_strndup(at, length));
        at += MAX(length, 1);
    }
}

static bool read_variable(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    const char *name = node_attribute(node, "name");
    const char *value = node_attribute(node, "value");
    if (g_str_equal(name, "threads") || g_str_equal(name, "scratch") || g_str_equal(name, "peer"))
        return node_refuse(node, "name", error, "vmtax sets '%s' itself; expected another name",
                           name);
    g_hash_table_insert(reader->workload->variables, g_strdup(name), g_strdup(value));
    return check_template(value, &(Bindings){ .scratch = "/", .threads = 1 }, node, "value", error);
}

static bool read_environment(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    const char *value = node_attribute(node, "value");
    g_hash_table_insert(reader->workload->environment, g_strdup(node_attribute(node, "name")),
                        g_strdup(value));
    return check_template(value, &reader->bindings, node, "value", error);
}

static bool read_small_file(WorkloadReader *reader, const char *path, WorkloadFile *file,
                            GError **error)
{
    GBytes *content = g_hash_table_lookup(reader->copies, path);
    if (!content) {
        content = source_read(path, LARGEST_HELD_MIB, error);
        if (!content)
            return false;
        g_hash_table_insert(reader->copies, g_strdup(path), content);
        if (!workload_quota_charge_file(reader->quota, g_bytes_get_size(content), error))
            return false;
    }
    file->content = g_bytes_ref(content);
    return true;
}

static bool read_tree(WorkloadReader *reader, const char *path, WorkloadFile *file, GError **error)
{
    const System *system = reader->workload->system;
    if (!system->copies_trees)
        return refuse(error,
                      "%s takes no directory, and no file over the limit of %d MiB; put %s into "
                      "its image",
                      system->title, LARGEST_HELD_MIB, path);
    Tree *tree = g_hash_table_lookup(reader->trees, path);
    if (!tree) {
        tree = tree_read(path, error);
        if (!tree)
            return false;
        g_hash_table_insert(reader->trees, g_strdup(path), tree);
    }
    file->tree = tree_ref(tree);
    file->content = g_bytes_new(tree->hash, strlen(tree->hash));
    return true;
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
    /* Reading says what is wrong with a path that cannot be examined. */
    struct stat status = { .st_mode = S_IFREG };
    stat(path, &status);
    bool is_directory = S_ISDIR(status.st_mode);
    /* A pipe could keep us waiting for good, and would give a resumed run another content. */
    if (!is_directory && !S_ISREG(status.st_mode))
        return node_refuse(node, "from", error,
                           "cannot read %s: it is not a regular file or a directory", path);
    if (is_directory && node_attribute(node, "executable"))
        return node_refuse(node, "executable", error,
                           "a directory's files keep their own modes; remove 'executable'");
    workload_quota_note_path(reader->quota, path);
    file->is_copied = true;
    file->is_program = status.st_mode & S_IXUSR && !node_attribute(node, "executable");
    bool is_read = is_directory || status.st_size > (off_t)LARGEST_HELD_MIB << 20
                       ? read_tree(reader, path, file, error)
                       : read_small_file(reader, path, file, error);
    return is_read || node_blame(node, "from", error);
}

static bool read_kept(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    const char *name = node_attribute(node, "name");
    const System *system = reader->workload->system;
    if (!system->copies_trees && strpbrk(name, "*?"))
        return node_refuse(node, "name", error, "%s has no patterns; name each file",
                           system->title);
    texts_add_once(reader->workload->kept, name);
    return true;
}

static bool read_file(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    GPtrArray *files = reader->workload->files;
    const char *name = node_attribute(node, "name");
    for (guint i = files->len; i-- > 0;)
        if (g_str_equal(((const WorkloadFile *)files->pdata[i])->name, name))
            g_ptr_array_remove_index(files, i);
    WorkloadFile *file = workload_files_add(files, name, NULL);
    file->executable = node_flag(node, "executable", false);
    const char *from = node_attribute(node, "from");
    g_autofree char *path = from ? source_resolve(reader->document->name, from) : NULL;
    if (g_str_equal(name, ".") && !(path && g_file_test(path, G_FILE_TEST_IS_DIR)))
        return node_refuse(node, "name", error,
                           "only a directory can be copied to '.'; expected a file's name");
    if (from)
        return read_copied_file(reader, node, file, error);

    g_autofree char *text = node_text(node);
    char *content = g_strconcat(text, *text ? "\n" : "", NULL);
    file->content = g_bytes_new_take(content, strlen(content));
    file->is_template = node_flag(node, "substitute", true);
    if (!file->is_template) {
        mark_words_used(reader, text);
        return true;
    }
    return check_template(text, &reader->bindings, node, NULL, error);
}

static bool read_step(WorkloadReader *reader, const xmlNode *node, Step **result, GError **error)
{
    Step *step = *result = g_new0(Step, 1);
    g_autofree char *text = node_text(node);
    if (!*text || strlen(text) > LONGEST_STEP)
        return node_refuse(node, NULL, error, "expected a command of up to %d KiB inside <%s>",
                           LONGEST_STEP / 1024, node_name(node));
    step->shell = node_choice(node, "shell", shell_names, SHELL_NONE);
    if (step->shell != SHELL_NONE) {
        const char *shell = shell_names[step->shell];
        const System *system = reader->workload->system;
        const System *home = system_table;
        while (!g_strv_contains(home->shells, shell))
            home++;
        if (!g_strv_contains(system->shells, shell))
            return node_refuse(node, "shell", error,
                               "%s has no %s; put the step in <system name=\"%s\">", system->title,
                               shell, home->name);
        mark_words_used(reader, text);
        step->script = g_steal_pointer(&text);
        return true;
    }

    step->words = template_split_command(text, error);
    if (!step->words)
        return node_blame(node, NULL, error);
    g_auto(GStrv) argv = template_expand_words(TEXTS(step->words), &reader->bindings, error);
    if (!argv)
        return node_blame(node, NULL, error);
    if (!argv[0] || !*argv[0] || strchr(argv[0], '='))
        return node_refuse(node, NULL, error,
                           "expected a program's name as the first word; <environment> sets "
                           "environment variables");
    return true;
}

/* A <setup>, a <prepare> or a <check>. */
static bool read_listed_step(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    GPtrArray *steps = reader->workload->setup;
    if (g_str_equal(node_name(node), "prepare"))
        steps = reader->workload->prepare;
    else if (g_str_equal(node_name(node), "check"))
        steps = reader->workload->checks;
    Step *step = NULL;
    bool is_read = read_step(reader, node, &step, error);
    g_ptr_array_add(steps, step);
    return is_read;
}

static bool read_command(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    return read_step(reader, node, &reader->workload->command, error);
}

static bool read_version(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    Workload *workload = reader->workload;
    if (node_attribute(node, "pattern")) {
        workload->version_pattern = workload_metrics_selector(reader, node, true, error);
        if (!workload->version_pattern)
            return false;
    }
    return read_step(reader, node, &workload->version, error);
}

static bool read_server(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    Server *server = g_new0(Server, 1);
    g_ptr_array_add(reader->workload->servers, server);
    server->on_host = node_attribute(node, "on") != NULL;
    if (server->on_host && !reader->workload->system->runs_on_host)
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

typedef struct {
    const char *element;
    bool (*read)(WorkloadReader *reader, const xmlNode *node, GError **error);
    int most;      /* in one layer */
    bool named;    /* no two in a layer may share a name */
    bool replaces; /* only the last layer that has any counts; otherwise all layers add up */
    bool needs_packages;
} Part;

/* Variables come first, since the other parts use them. */
static const Part parts[] = {
    { "variable", read_variable, .most = 64, .named = true },
    { "environment", read_environment, .most = 64, .named = true },
    { "packages", read_packages, .most = 16, .needs_packages = true },
    { "install", read_install, .most = 8, .named = true, .needs_packages = true },
    { "file", read_file, .most = 32, .named = true },
    { "keep", read_kept, .most = 32 },
    { "setup", read_listed_step, .most = 16, .replaces = true },
    { "server", read_server, .most = 4, .replaces = true },
    { "prepare", read_listed_step, .most = 16, .replaces = true },
    { "command", read_command, .most = 1, .replaces = true },
    { "check", read_listed_step, .most = 16, .replaces = true },
    { "version", read_version, .most = 1, .replaces = true },
    { "fail-on", workload_metrics_read_rule, .most = 32 },
    { "require", workload_metrics_read_rule, .most = 32 },
    { "metric", workload_metrics_read, .most = 64, .named = true, .replaces = true },
    { "reference", read_reference, .most = 64 },
    { "original", read_original, .most = 1, .replaces = true, .needs_packages = true },
};

bool workload_parts_check_counts(const xmlNode *layer, GError **error)
{
    for_each_row(part, parts)
        if (!node_limit_children(layer, part->element, part->most, error) ||
            (part->named && !node_check_distinct(layer, part->element, error)))
            return false;
    if (!node_limit_children(layer, "variant", MOST_VARIANTS, error) ||
        !node_check_distinct(layer, "variant", error) ||
        !node_check_distinct(layer, "size", error) || !node_check_distinct(layer, "system", error))
        return false;
    node_foreach(node, layer, NULL)
        if (!workload_parts_check_counts(node, error))
            return false;
    return true;
}

/* About as many bytes as the node takes in its file. */
static size_t estimate_size(const xmlNode *node)
{
    size_t bytes = NODE_BYTES + (size_t)xmlStrlen(node->content);
    for (const xmlAttr *attribute = node->type == XML_ELEMENT_NODE ? node->properties : NULL;
         attribute; attribute = attribute->next)
        bytes += attribute->children ? estimate_size(attribute->children) : 0;
    for (const xmlNode *child = node->children; child; child = child->next)
        bytes += estimate_size(child);
    return bytes;
}

bool workload_parts_read(WorkloadReader *reader, const xmlNode *const *layers, GError **error)
{
    /* A made-up site, so that templates can be tried while the file is read. */
    reader->bindings = (Bindings){ reader->workload->variables, "/", 1, .used = reader->used,
                                   .quota = reader->quota };
    for_each_row(part, parts) {
        if (part->needs_packages && !reader->workload->system->has_packages)
            continue;
        int first = 0;
        for (int i = 0; part->replaces && i < WORKLOAD_LAYERS; i++)
            first = node_child(layers[i], part->element) ? i : first;
        for (int i = first; i < WORKLOAD_LAYERS; i++)
            node_foreach(node, layers[i], part->element) {
                if (!workload_quota_charge_text(reader->quota, estimate_size(node), error))
                    return node_blame(node, NULL, error);
                if (!part->read(reader, node, error))
                    return false;
            }
    }
    return true;
}
