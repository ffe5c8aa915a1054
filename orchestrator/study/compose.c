#include "study/compose.h"

#include "base/pattern.h"
#include "base/source.h"
#include "study/catalog.h"
#include "study/study-file.h"

/* No more are allowed beside other VMs without consent. */
#define SMALL_VCPUS "2"
#define COMMAND_ROUNDS 5
#define LONGEST_NAME 48

/* The elements that are added to a study. */
typedef struct {
    GString *text;
    GPtrArray *names; /* char: a glob for the workloads of each */
} Additions;

static void additions_clear(Additions *additions)
{
    g_string_free(additions->text, true);
    g_ptr_array_unref(additions->names);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Additions, additions_clear)

static bool add_workload(Additions *additions, const char *given, GError **error)
{
    bool is_file = g_file_test(given, G_FILE_TEST_IS_REGULAR) || strchr(given, '/') ||
                   g_str_has_suffix(given, ".xml");
    g_autoptr(Document) document = is_file ? document_load_file(given, "workload", error) : NULL;
    if (is_file && !document)
        return false;
    char *name = is_file ? document_given_name(document, error) : g_strdup(given);
    if (!name)
        return false;
    g_ptr_array_add(additions->names, name);
    g_autofree char *whole = g_canonicalize_filename(given, NULL);
    g_string_append(additions->text, "  <workload");
    xml_append_attribute(additions->text, is_file ? "file" : "name", is_file ? whole : given);
    g_string_append(additions->text, "/>\n");
    return true;
}

static bool gather_additions(const Composition *composition, Additions *additions, GError **error)
{
    if (composition->command) {
        g_ptr_array_add(additions->names, own_command_name(composition->command));
        if (!own_command_write(composition->command, additions->text, error))
            return false;
    }
    for_each_text(given, composition->added)
        if (!add_workload(additions, given, error))
            return false;
    return true;
}

/* Runs of different programs must not share a history. */
static char *join_names(const char *study, const char *workload)
{
    g_autofree char *joined = g_strjoin("-", study, workload, NULL);
    g_autofree char *name = pattern_replace("[^A-Za-z0-9._-]", joined, "_");
    return g_strndup(name, LONGEST_NAME);
}

static void append_method(GString *out, const Composition *composition,
                          const StudyOverrides *overrides)
{
    g_string_append(out, "  <method");
    xml_append_attribute(out, "size", overrides->size);
    int usual_rounds = composition->command ? COMMAND_ROUNDS : 1;
    if (overrides->rounds > 0 || overrides->precision == 0)
        g_string_append_printf(out, " rounds=\"%d\"",
                               overrides->rounds > 0 ? overrides->rounds : usual_rounds);
    if (overrides->precision > 0)
        g_string_append_printf(out, " precision=\"%g%%\"", 100 * overrides->precision);
    if (overrides->budget_s > 0)
        g_string_append_printf(out, " budget=\"%" PRId64 "s\"", overrides->budget_s);
    g_string_append(out, "/>\n");
}

/* Up to where its workloads go. */
static GString *begin_small_study(const Composition *composition, const StudyOverrides *overrides,
                                  const char *name)
{
    g_autofree char *title = composition->command ? own_command_title(composition->command) : NULL;
    GString *out = g_string_new("<study");
    xml_append_attribute(out, "name", name);
    xml_append_attribute(out, "title", title && *title ? title : NULL);
    g_string_append(out, ">\n  <guest");
    xml_append_attribute(out, composition->vcpus ? "vcpus" : "max-vcpus",
                         text_or(composition->vcpus, SMALL_VCPUS));
    xml_append_attribute(out, "memory", composition->memory);
    g_string_append(out, "/>\n");
    append_method(out, composition, overrides);
    /* A place that does not exist leaves both, for the overrides to refuse. */
    const char *const *places = overrides->places;
    bool in_guest = places && g_strv_contains(places, place_names[PLACE_GUEST]);
    bool on_host = places && g_strv_contains(places, place_names[PLACE_HOST]);
    if (on_host || !in_guest)
        g_string_append(out, "  <configuration name=\"host\" place=\"host\"/>\n");
    if (in_guest || !on_host)
        g_string_append(out, "  <configuration name=\"guest\"/>\n");
    return out;
}

static void remove_workloads(xmlNode *root)
{
    static const char *const elements[] = { "workload", "own-workload", "profile", NULL };
    for (xmlNode *node = xmlFirstElementChild(root), *next; node; node = next) {
        next = xmlNextElementSibling(node);
        if (!g_strv_contains(elements, node_name(node)))
            continue;
        xmlNode *const gone[] = { xmlIsBlankNode(node->prev) ? node->prev : NULL, node };
        for_each_row(each, gone) {
            xmlUnlinkNode(*each);
            xmlFreeNode(*each);
        }
    }
}

/* Likewise. It changes the document's tree. */
static GString *begin_from(Document *base, const char *name, bool keeps_workloads)
{
    xmlNode *root = xmlDocGetRootElement(base->tree);
    xmlSetProp(root, BAD_CAST "name", BAD_CAST name);
    if (!keeps_workloads)
        remove_workloads(root);
    else if (catalog_is_study(base->name, base->text))
        xmlSetProp(root, BAD_CAST "originals", BAD_CAST "true");
    xmlNodeAddContent(root, BAD_CAST "\n");
    xmlBuffer *buffer = xmlBufferCreate();
    xmlNodeDump(buffer, base->tree, root, 0, 0);
    GString *out = g_string_new_len((const char *)xmlBufferContent(buffer),
                                    xmlBufferLength(buffer) - (gssize)strlen("</study>"));
    xmlBufferFree(buffer);
    return out;
}

/* Nobody has seen the composed text, so its lines mean nothing. Those of a study's own file do. */
static void reword(const Composition *composition, const StudyOverrides *overrides,
                   const char *file, GError **error)
{
    char *message = (*error)->message;
    if (!g_str_has_prefix(message, file) || message[strlen(file)] != ':')
        return;
    (*error)->message = pattern_replace("^:\\d+: ", message + strlen(file), "");
    g_free(message);
    g_autoptr(GError) own = NULL;
    if (composition->study)
        study_free(study_load(composition->study, overrides, &own));
    if (own && g_str_has_suffix(own->message, (*error)->message)) {
        g_clear_error(error);
        fail_with(error, &own);
    }
}

/* Takes `text`, which lacks the additions and its end. */
static Study *finish(const Composition *composition, const StudyOverrides *overrides,
                     const char *file, GString *text, const Additions *additions, GError **error)
{
    g_string_append_printf(text, "%s</study>\n", additions->text->str);
    g_autofree char *source = g_string_free(text, false);
    if (!g_utf8_validate(source, -1, NULL))
        return null_after(refuse(error, "a command, a path or a pattern is not UTF-8 text"));
    g_autoptr(GPtrArray) globs = texts_new();
    for_each_text(glob, overrides->workload_globs)
        texts_add(globs, "%s", glob);
    StudyOverrides widened = *overrides;
    if (composition->study && globs->len > 0) {
        for_each(const char, name, additions->names)
            texts_add(globs, "%s", name);
        g_ptr_array_add(globs, NULL);
        widened.workload_globs = TEXTS(globs->pdata);
    }
    Study *study = study_load_text(file, source, &widened, error);
    if (!study && error)
        reword(composition, overrides, file, error);
    return study;
}

Study *study_compose(const Composition *composition, const StudyOverrides *overrides,
                     GError **error)
{
    if (!composition->command && !composition->added)
        return study_load(composition->study, overrides, error);
    g_auto(Additions) additions = { g_string_new(NULL), texts_new() };
    if (!gather_additions(composition, &additions, error))
        return NULL;
    const char *first = additions.names->pdata[0];
    if (!composition->study) {
        g_autofree char *name = join_names("try", first);
        g_autofree char *file = g_strconcat(name, ".study.xml", NULL);
        return finish(composition, overrides, file, begin_small_study(composition, overrides, name),
                      &additions, error);
    }

    g_autoptr(Document) base = study_find_document(composition->study, error);
    g_autofree char *given = base ? document_given_name(base, error) : NULL;
    if (!given || !configurations_check_spelling(base->root, error))
        return NULL;
    g_autofree char *name = composition->command ? join_names(given, first) : g_strdup(given);
    g_autofree char *leaf = g_strconcat(name, ".study.xml", NULL);
    g_autofree char *file = source_resolve(base->name, leaf);
    GString *text = begin_from(base, name, !composition->command || overrides->workload_globs);
    return finish(composition, overrides, file, text, &additions, error);
}

bool study_is_meant_by(const char *file_or_name)
{
    if (!g_file_test(file_or_name, G_FILE_TEST_IS_REGULAR))
        return catalog_study_source(file_or_name) != NULL;
    g_autoptr(GBytes) bytes = source_read(file_or_name, DOCUMENT_LARGEST_MIB, NULL);
    g_autofree char *text = bytes ? source_decode(file_or_name, bytes, NULL) : NULL;
    g_autoptr(Document) document = text ? document_parse(file_or_name, text, NULL) : NULL;
    return document && g_ascii_strcasecmp(node_name(document->root), "study") == 0;
}

bool study_narrow_to_one_machine(Study *study)
{
    const Configuration *chosen = study->baseline;
    for_each(const Configuration, configuration, study->configurations)
        if (chosen->place != PLACE_GUEST && configuration->place == PLACE_GUEST)
            chosen = configuration;
    Configuration *only = configuration_copy(chosen, chosen->name);
    g_ptr_array_set_size(study->configurations, 0);
    g_ptr_array_add(study->configurations, only);
    study->baseline = only;
    study->subject = NULL;

    const Setting as_found = { 0 };
    bool has_asked = study_reboots(study) || !setting_equal(&only->setting, &as_found);
    only->setting = as_found;
    g_strfreev(only->host_parameters);
    only->host_parameters = g_new0(char *, 1);
    g_clear_pointer(&only->host_kernel, g_free);
    only->priced = NULL;
    only->is_optional = false;
    return has_asked;
}
