/* Reading the elements of a Document, and naming the file and line of a mistake in one. */
#include "study/document.h"

#include "base/pattern.h"
#include "base/source.h"

/* A start tag of the first name. The group is the attribute of the second name, if it has that. */
#define START_TAG "<\\Q%s\\E(?:\\s+(?:(\\Q%s\\E)|[^\\s=]+)\\s*=\\s*(?:\"[^\"]*\"|'[^']*'))*\\s*/?>"

/*
 * libxml2 knows only the line on which a start tag ends. Where the tag began on an earlier line, it
 * is the last one before that line, and the text shows where it and its attributes are.
 */
int node_line(const xmlNode *node, const char *attribute)
{
    const char *text = ((const Document *)node->doc->_private)->text;
    int last_line = (int)xmlGetLineNo(node);
    const char *last = text;
    for (int line = 1; line < last_line && *last; last++)
        line += *last == '\n';
    const char *tag = memrchr(text, '<', (size_t)(last - text));

    g_autofree char *pattern = g_strdup_printf(START_TAG, node_name(node), text_or(attribute, "="));
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!tag || !regex || !g_regex_match(regex, tag, 0, &match) ||
        tag + pattern_group_end(match, 0) < last)
        return last_line;
    return source_line(text, tag + MAX(pattern_group_start(match, 1), 0));
}

bool node_refuse(const xmlNode *node, const char *attribute, GError **error, const char *format,
                 ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const Document *document = node->doc->_private;
    g_autofree char *message =
        g_strdup_printf("%s:%d: %s", document->name, node_line(node, attribute), reason);
    g_autofree char *line = text_one_line(message);
    return refuse(error, "%s", line);
}

bool node_blame(const xmlNode *node, const char *attribute, GError **error)
{
    if (!error)
        return false;
    g_autoptr(GError) cause = g_steal_pointer(error);
    return node_refuse(node, attribute, error, "%s", cause->message);
}

const char *node_name(const xmlNode *node)
{
    return (const char *)node->name;
}

static const xmlNode *first_from(const xmlNode *node, const char *name)
{
    while (node && (node->type != XML_ELEMENT_NODE || (name && !g_str_equal(node->name, name))))
        node = node->next;
    return node;
}

const xmlNode *node_child(const xmlNode *parent, const char *name)
{
    return parent ? first_from(parent->children, name) : NULL;
}

const xmlNode *node_next(const xmlNode *node, const char *name)
{
    return first_from(node->next, name);
}

bool node_limit_children(const xmlNode *parent, const char *name, int most, GError **error)
{
    int count = 0;
    node_foreach(node, parent, name)
        if (++count > most)
            return node_refuse(node, NULL, error, "too many <%s> in <%s>; expected at most %d",
                               name, node_name(parent), most);
    return true;
}

const xmlNode *node_find_named(const xmlNode *parent, const char *element, const char *name)
{
    node_foreach(node, parent, element)
        if (g_strcmp0(node_attribute(node, "name"), name) == 0)
            return node;
    return NULL;
}

bool node_check_distinct(const xmlNode *parent, const char *name, GError **error)
{
    node_foreach(node, parent, name) {
        const char *given = node_attribute(node, "name");
        const xmlNode *first = node_find_named(parent, name, given);
        if (first != node)
            return node_refuse(node, "name", error,
                               "line %d already has a <%s> named '%s'; expected another name",
                               node_line(first, NULL), name, given);
    }
    return true;
}

char *node_text(const xmlNode *node)
{
    xmlChar *content = xmlNodeGetContent(node);
    g_auto(GStrv) lines = g_strsplit(content ? (const char *)content : "", "\n", -1);
    xmlFree(content);

    size_t indent = SIZE_MAX;
    int first = -1;
    int last = -2;
    for (int i = 0; lines[i]; i++) {
        if (!lines[i][strspn(lines[i], " \t")])
            continue;
        /* Spaces only: a tab after them may be a makefile's. */
        indent = MIN(indent, strspn(lines[i], lines[i][0] == '\t' ? "\t" : " "));
        first = first < 0 ? i : first;
        last = i;
    }
    GString *text = g_string_new(NULL);
    for (int i = first; i <= last; i++)
        g_string_append_printf(text, "%s%s", i > first ? "\n" : "",
                               lines[i] + MIN(indent, strlen(lines[i])));
    return g_string_free(text, false);
}

GStrv split_at_spaces(const char *text)
{
    g_auto(GStrv) pieces = g_strsplit_set(text_or(text, ""), " \t\n\r", -1);
    GPtrArray *words = texts_new();
    for_each_text(piece, pieces)
        if (*piece)
            g_ptr_array_add(words, g_strdup(piece));
    return texts_end(words);
}

const char *node_attribute(const xmlNode *node, const char *attribute)
{
    const xmlAttr *found = node ? xmlHasNsProp(node, BAD_CAST attribute, NULL) : NULL;
    if (!found)
        return NULL;
    /* With no DOCTYPE there are no entities, so a value is a single piece of text. */
    return found->children ? text_or((const char *)found->children->content, "") : "";
}

int node_choice(const xmlNode *node, const char *attribute, const char *const *names, int absent)
{
    const char *value = node_attribute(node, attribute);
    for (int i = 0; value && names[i]; i++)
        if (g_str_equal(value, names[i]))
            return i;
    return absent;
}

bool node_flag(const xmlNode *node, const char *attribute, bool absent)
{
    const char *value = node_attribute(node, attribute);
    return value ? g_str_equal(value, "true") : absent;
}

double node_number(const xmlNode *node, const char *attribute, double absent)
{
    const char *value = node_attribute(node, attribute);
    return value ? g_ascii_strtod(value, NULL) : absent;
}

bool node_duration(const xmlNode *node, const char *attribute, int64_t *seconds, GError **error)
{
    const char *value = node_attribute(node, attribute);
    if (!value || text_parse_duration(value, seconds, error))
        return true;
    fail_prefix(error, "%s", attribute);
    return node_blame(node, attribute, error);
}

bool node_mib(const xmlNode *node, const char *attribute, uint64_t *mib, GError **error)
{
    const char *value = node_attribute(node, attribute);
    if (!value || text_parse_mib(value, mib, error))
        return true;
    fail_prefix(error, "%s", attribute);
    return node_blame(node, attribute, error);
}
