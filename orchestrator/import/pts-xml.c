/*
 * PTS's composite.xml, read as a stream of events, since a tree of a large file would not fit in
 * memory. The root holds sections: <Generated>, <System> and <Result>. A result's first <Data>
 * holds its entries. The children of a section or an entry are its fields, which are gathered until
 * it closes.
 */
#include "base/base.h"
#include "base/source.h"
#include "import/pts.h"
#include "study/document.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>

#define ROOT "PhoronixTestSuite"
#define XML_DEEPEST 256
#define MOST_ATTRIBUTES 256
#define MOST_NAMESPACES 256

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)

/* The root is at 1. */
enum {
    DEPTH_OF_SECTION = 2,
    DEPTH_OF_DATA,
    DEPTH_OF_ENTRY
};

/* A section or an entry. Its name and the names of its fields belong to the parser. */
typedef struct {
    const char *name; /* NULL while none is open */
    int line;
    GHashTable *fields; /* a name -> the text of the first child of that name */
} Element;

typedef struct {
    PtsFile *file;
    xmlParserCtxt *parser;
    int first_line; /* where in the file the parser starts */
    GError *error;  /* the first */
    int depth;
    Element section;
    Element entry;
    GString *text; /* since the last field began or ended */
    /* Of the section. */
    int data_count;
    bool is_in_data;
    GPtrArray *entries;     /* PtsEntry; NULL before the first */
    const char *first_json; /* of its first entry */
} Reading;

static int current_line(const Reading *reading)
{
    return reading->first_line - 1 + xmlSAX2GetLineNumber(reading->parser);
}

static const char *field(const Element *element, const char *name)
{
    return text_or(g_hash_table_lookup(element->fields, name), "");
}

static const char *json_field(Reading *reading, const char *text, const char *key)
{
    g_autoptr(json_t) json = strstr(text, key) ? json_loads(text, 0, NULL) : NULL;
    return pts_keep(reading->file, json_string_value(json_object_get(json, key)));
}

/* Names that XML cannot hold are in a JSON field of vmtax's own export, as "vmtax-NAME". */
static const char *name_field(Reading *reading, const Element *element, const char *json,
                              const char *name)
{
    g_autofree char *key = *json ? g_strconcat("vmtax-", name, NULL) : NULL;
    const char *exact = key ? json_field(reading, json, key) : "";
    return *exact ? exact : field(element, name);
}

static const char *system_name(Reading *reading, const Element *element)
{
    const char *name = name_field(reading, element, field(element, "JSON"), "Identifier");
    if (!*name)
        source_refuse(reading->file->name, element->line, &reading->error,
                      "this <%s> names no system; expected an <Identifier>", element->name);
    return name;
}

static void read_system(Reading *reading, const Element *element)
{
    const char *json = field(element, "JSON");
    const PtsSystem system = {
        .name = system_name(reading, element),
        .hardware = field(element, "Hardware"),
        .software = field(element, "Software"),
        .security = json_field(reading, json, "security"),
        .place = json_field(reading, json, "vmtax-place"),
    };
    if (g_str_equal(json_field(reading, json, "vmtax-role"), "baseline"))
        reading->file->baseline = pts_keep(reading->file, system.name);
    const char *title = json_field(reading, json, "vmtax-Title");
    if (*title)
        reading->file->title = title;
    pts_add_system(reading->file, system);
}

static void read_entry(Reading *reading, const Element *element)
{
    const char *json = field(element, "JSON");
    const PtsEntry entry = {
        .system = system_name(reading, element),
        .value = field(element, "Value"),
        .samples = field(element, "RawString"),
        .error = json_field(reading, json, "error"),
        .line = element->line,
    };
    if (!reading->entries) {
        reading->entries = arena_list(&reading->file->arena, g_free);
        reading->first_json = pts_keep(reading->file, json);
    }
    pts_add_entry(reading->file, reading->entries, entry);
}

static WorkClass class_field(Reading *reading, const char *json)
{
    int named = text_find_name(work_class_names, json_field(reading, json, "vmtax-class"));
    return named >= 0 ? (WorkClass)named : CLASS_NONE;
}

static void read_result(Reading *reading, const Element *element)
{
    const char *json = reading->entries ? reading->first_json : "";
    const char *aside = json_field(reading, json, "vmtax-aside");
    const PtsResult result = {
        .profile = field(element, "Identifier"),
        .arguments = field(element, "Arguments"),
        .title = name_field(reading, element, json, "Title"),
        .version = name_field(reading, element, json, "AppVersion"),
        .description = name_field(reading, element, json, "Description"),
        .scale = name_field(reading, element, json, "Scale"),
        .proportion = field(element, "Proportion"),
        .format = field(element, "DisplayFormat"),
        .has_parent = *field(element, "Parent"),
        .work_class = class_field(reading, json),
        .is_aside = *aside,
        .may_be_zero = g_str_equal(aside, "may-be-zero"),
        .entries = g_steal_pointer(&reading->entries),
    };
    pts_add_result(reading->file, result);
}

static void read_section(Reading *reading, const Element *element)
{
    PtsFile *file = reading->file;
    const char *name = element->name;
    if (g_str_equal(name, "Result")) {
        read_result(reading, element);
    } else if (g_str_equal(name, "System")) {
        read_system(reading, element);
    } else if (g_str_equal(name, "Generated")) {
        file->title = pts_keep(file, field(element, "Title"));
        file->description = pts_keep(file, field(element, "Description"));
        file->modified = pts_keep(file, field(element, "LastModified"));
        file->is_from_vmtax = g_str_has_prefix(field(element, "TestClient"), "vmtax ");
    } else if (g_strv_contains((const char *[]){ "Benchmark", "TestProfile", "Execute", NULL },
                               name)) {
        source_refuse(file->name, element->line, &reading->error,
                      "<%s> belongs to a profile, a suite or a very old PTS; expected the "
                      "composite.xml of PTS 5 or later",
                      name);
    }
}

static void open_element(Reading *reading, Element *element, const char *name)
{
    element->name = name;
    element->line = current_line(reading);
    g_hash_table_remove_all(element->fields);
}

/* The section or entry that has its fields at the present depth, or NULL. */
static Element *owner_of_field(Reading *reading)
{
    if (reading->depth == DEPTH_OF_SECTION + 1 && !reading->is_in_data)
        return &reading->section;
    return reading->depth == DEPTH_OF_ENTRY + 1 && reading->entry.name ? &reading->entry : NULL;
}

static void on_start(void *context, const xmlChar *tag, const xmlChar *prefix G_GNUC_UNUSED,
                     const xmlChar *uri G_GNUC_UNUSED, int namespace_count G_GNUC_UNUSED,
                     const xmlChar **namespaces G_GNUC_UNUSED, int attribute_count G_GNUC_UNUSED,
                     int default_count G_GNUC_UNUSED, const xmlChar **attributes G_GNUC_UNUSED)
{
    Reading *reading = context;
    int depth = ++reading->depth;
    if (depth > XML_DEEPEST && !reading->error)
        source_refuse(reading->file->name, current_line(reading), &reading->error,
                      "elements are nested more than %d deep; expected PTS's composite.xml",
                      XML_DEEPEST);
    if (reading->error)
        return;

    const char *name = (const char *)tag;
    if (depth == DEPTH_OF_SECTION) {
        open_element(reading, &reading->section, name);
        reading->data_count = 0;
    } else if (depth == DEPTH_OF_DATA && g_str_equal(name, "Data")) {
        reading->is_in_data =
            ++reading->data_count == 1 && g_str_equal(reading->section.name, "Result");
    } else if (depth == DEPTH_OF_ENTRY && reading->is_in_data && g_str_equal(name, "Entry")) {
        open_element(reading, &reading->entry, name);
    } else if (owner_of_field(reading)) {
        g_string_truncate(reading->text, 0);
    }
}

static void on_end(void *context, const xmlChar *tag, const xmlChar *prefix G_GNUC_UNUSED,
                   const xmlChar *uri G_GNUC_UNUSED)
{
    Reading *reading = context;
    Element *owner = owner_of_field(reading);
    int depth = reading->depth--;
    if (reading->error)
        return;
    if (owner && !g_hash_table_contains(owner->fields, tag)) {
        g_hash_table_insert(owner->fields, (char *)tag, g_strstrip(g_strdup(reading->text->str)));
        g_string_truncate(reading->text, 0);
    } else if (depth == DEPTH_OF_ENTRY && reading->entry.name) {
        read_entry(reading, &reading->entry);
        reading->entry.name = NULL;
    } else if (depth == DEPTH_OF_DATA) {
        reading->is_in_data = false;
    } else if (depth == DEPTH_OF_SECTION) {
        read_section(reading, &reading->section);
    }
}

static void on_text(void *context, const xmlChar *text, int length)
{
    Reading *reading = context;
    g_string_append_len(reading->text, (const char *)text, length);
}

static void on_error(void *context, XmlError *cause)
{
    Reading *reading = context;
    const char *message = text_or(cause->message, "");
    if (!reading->error && cause->level >= XML_ERR_ERROR)
        source_refuse(reading->file->name, reading->first_line - 1 + MAX(cause->line, 1),
                      &reading->error, "expected well-formed XML (%.*s)",
                      (int)strcspn(message, "\n"), message);
}

static bool check_outline(const char *name, const char *text, const char *root, GError **error)
{
    int line = source_line(text, root);
    size_t length = strcspn(root, " \t\n/>");
    if (g_ascii_strncasecmp(root, "<!DOCTYPE", strlen("<!DOCTYPE")) == 0)
        return source_refuse(
            name, line, error,
            "a DOCTYPE is not allowed; expected PTS's composite.xml, which has none");
    if (root[length] && (length != strlen("<" ROOT) || !g_str_has_prefix(root, "<" ROOT)))
        return source_refuse(name, line, error,
                             "this is XML with %.*s>, not results; " EXPECTED_KINDS,
                             (int)MIN(length, 40), root);
    const char *closing = g_strrstr(root, "</" ROOT);
    return (closing && strchr(closing, '>')) || g_str_has_prefix(root, "<" ROOT "/>") ||
           source_refuse(name, source_line(text, root + strlen(root)), error,
                         "the file ends early, without </" ROOT ">; copy it again");
}

/* Counts within the tag that starts at `at`, and returns where it stopped. */
static const char *scan_tag(const char *at, int *attributes, int *namespaces)
{
    char quote = 0;
    char before = 0;
    for (; *at && *at != '<' && (quote || *at != '>'); at++) {
        if (quote) {
            quote = *at == quote ? 0 : quote;
        } else if (*at == '"' || *at == '\'') {
            quote = *at;
            *attributes += before == '=';
        } else if (*at == 'x' && strncmp(at, "xmlns", strlen("xmlns")) == 0) {
            ++*namespaces;
        }
        before = g_ascii_isspace(*at) ? before : *at;
    }
    return at;
}

/*
 * libxml2 before 2.12 compares all pairs of a tag's attributes before it tells of the tag, and has
 * no limit of its own. In a file as large as a result file may be, that could take days.
 */
static bool check_attribute_counts(const char *name, const char *text, GError **error)
{
    int namespaces = 0;
    for (const char *tag = strchr(text, '<'); tag;) {
        int attributes = 0;
        /* What looks like a tag inside a comment counts: libxml2 goes on in a broken one. */
        const char *end =
            strchr("! <", tag[1]) ? tag + 1 : scan_tag(tag + 1, &attributes, &namespaces);
        if (attributes > MOST_ATTRIBUTES)
            return refuse(error, "%s:%d: an element has more than the limit of %d attributes", name,
                          source_line(text, tag), MOST_ATTRIBUTES);
        if (namespaces > MOST_NAMESPACES)
            return refuse(error, "%s:%d: there are more than the limit of %d namespaces", name,
                          source_line(text, tag), MOST_NAMESPACES);
        tag = strchr(end, '<');
    }
    return true;
}

/* Past white space, comments and instructions, the declaration among them. */
static const char *skip_prolog(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\n");
        if (!g_str_has_prefix(text, "<?") && !g_str_has_prefix(text, "<!--"))
            return text;
        const char *closing = text[1] == '?' ? "?>" : "-->";
        const char *end = strstr(text, closing);
        text = end ? end + strlen(closing) : text + strlen(text);
    }
}

PtsFile *pts_xml_read(const char *name, const char *text, GError **error)
{
    const char *root = skip_prolog(text);
    if (!check_attribute_counts(name, text, error) ||
        !pts_check_parts(name, text, "<Result", "<Entry", "results and entries", error) ||
        !check_outline(name, text, root, error))
        return NULL;
    g_autoptr(PtsFile) file = pts_file_new(name);
    g_autoptr(GString) gathered = g_string_new(NULL);
    Reading reading = {
        .file = file,
        .first_line = source_line(text, root),
        .section.fields = arena_table(&file->arena, NULL, g_free),
        .entry.fields = arena_table(&file->arena, NULL, g_free),
        .text = gathered,
    };
    xmlSAXHandler handler = {
        .initialized = XML_SAX2_MAGIC,
        .startElementNs = on_start,
        .endElementNs = on_end,
        .characters = on_text,
        .ignorableWhitespace = on_text,
        .cdataBlock = on_text,
        .serror = on_error,
    };
    g_autoptr(xmlParserCtxt) parser = xmlCreatePushParserCtxt(&handler, &reading, NULL, 0, NULL);
    reading.parser = parser;
    xmlCtxtUseOptions(parser, XML_PARSE_NONET);

    /* The parser starts at the root, so it never meets a DOCTYPE, and knows no entity to load. */
    do {
        size_t length = strnlen(root, 65536); /* it copies what it is given */
        xmlParseChunk(parser, root, (int)length, !root[length]);
        root += length;
    } while (*root && parser->wellFormed && !reading.error);
    if (reading.error)
        return null_after(fail_with(error, &reading.error));
    if (!parser->wellFormed)
        return null_after(refuse(error, "%s is not well-formed XML", name));
    return g_steal_pointer(&file);
}
