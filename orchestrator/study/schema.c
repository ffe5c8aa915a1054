/*
 * libxml2 decides whether a document is valid, and says where it is not. This file words its first
 * complaint plainly, and asks the schema by XPath what would have been right. That relies on the
 * schemas' style: names are in lower case, elements of one name have one type, every type has a
 * name, and a simple type is a list of values or a pattern with documentation of what it expects.
 */
#include "study/document.h"

#include "base/pattern.h"
#include "base/resource.h"

#include <libxml/parser.h>
#include <libxml/xmlschemas.h>
#include <libxml/xpathInternals.h>

/* The type of $element; that type and the groups that it refers to; and the type of $attribute. */
#define TYPE "/*/xs:complexType[@name = //xs:element[@name = $element]/@type]"
#define PARTS "(" TYPE " | /*/*[@name = " TYPE "//@ref])"
#define VALUE_TYPE "/*/xs:simpleType[@name = " PARTS "//xs:attribute[@name = $attribute]/@type]"

/* One of libxml2's complaints. */
typedef struct {
    int code; /* xmlParserErrors */
    xmlNode *element;
    char *attribute; /* NULL if it is about the element itself */
    char *bad_value; /* the attribute's, as it was written, if that is what is wrong */
    bool has_prefix;
} Violation;

static void violation_free(gpointer data)
{
    Violation *violation = data;
    g_free(violation->attribute);
    g_free(violation->bad_value);
    g_free(violation);
}

/* libxml2 gives the element as a node, but names the attribute only in its message. */
static void on_violation(void *violations, XmlError *cause)
{
    static const char attribute[] = "^Element '[^']*'(?:,|: The) attribute '(\\{.*?\\})?([^']*)'";
    Violation *violation = g_new0(Violation, 1);
    g_ptr_array_add(violations, violation);
    violation->code = cause->code;
    violation->element = cause->node;
    g_autoptr(GMatchInfo) match = pattern_find(attribute, text_or(cause->message, ""));
    if (!match)
        return;
    violation->attribute = g_match_info_fetch(match, 2);
    violation->has_prefix = pattern_group_start(match, 1) >= 0;
    if (cause->code == XML_SCHEMAV_CVC_ENUMERATION_VALID ||
        cause->code == XML_SCHEMAV_CVC_PATTERN_VALID)
        violation->bad_value = g_strdup(node_attribute(cause->node, violation->attribute));
}

/* Returns Violation, in the document's order. NULL if the document is valid. */
static GPtrArray *validate(const Document *document, const Resource *schema)
{
    /* Compiling a schema costs more than reading a file, and the catalogue has dozens. */
    static GHashTable *schemas;
    if (!schemas)
        schemas = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(schemas, schema)) {
        xmlSchemaParserCtxt *parser =
            xmlSchemaNewMemParserCtxt(schema->data, (int)resource_size(schema));
        g_hash_table_insert(schemas, (gpointer)schema, xmlSchemaParse(parser));
        xmlSchemaFreeParserCtxt(parser);
    }
    g_autoptr(GPtrArray) violations = g_ptr_array_new_with_free_func(violation_free);
    xmlSchemaValidCtxt *validator = xmlSchemaNewValidCtxt(g_hash_table_lookup(schemas, schema));
    xmlSchemaSetValidStructuredErrors(validator, on_violation, violations);
    bool is_valid = xmlSchemaValidateDoc(validator, document->tree) == 0;
    xmlSchemaFreeValidCtxt(validator);
    return is_valid ? NULL : g_steal_pointer(&violations);
}

/* The texts that an XPath selects in the schema, for these values of its two variables. */
static GStrv query(const Resource *schema, const char *path, const xmlNode *element,
                   const char *attribute)
{
    xmlDoc *tree = xmlReadMemory(schema->data, (int)resource_size(schema), NULL, NULL, 0);
    xmlXPathContext *context = xmlXPathNewContext(tree);
    xmlXPathRegisterNs(context, BAD_CAST "xs", BAD_CAST "http://www.w3.org/2001/XMLSchema");
    xmlXPathRegisterVariable(context, BAD_CAST "element", xmlXPathNewString(element->name));
    xmlXPathRegisterVariable(context, BAD_CAST "attribute", xmlXPathNewCString(attribute));
    xmlXPathObject *found = xmlXPathEvalExpression(BAD_CAST path, context);
    int count = xmlXPathNodeSetGetLength(found->nodesetval);
    GStrv texts = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++)
        texts[i] = node_text(found->nodesetval->nodeTab[i]);
    xmlXPathFreeObject(found);
    xmlXPathFreeContext(context);
    xmlFreeDoc(tree);
    return texts;
}

static char *suggest(const char *written, GStrv allowed)
{
    return *allowed ? text_suggest(written, TEXTS(allowed)) : g_strdup("expected none");
}

static bool refuse_element(const Resource *schema, const xmlNode *node, GError **error)
{
    g_auto(GStrv) names = query(schema, PARTS "//xs:element/@name", node->parent, "");
    g_autofree char *hint = suggest(node_name(node), names);
    return node_refuse(node, NULL, error, "<%s> has no element <%.40s>; %s",
                       node_name(node->parent), (const char *)node->_private, hint);
}

/* Where an element may hold no text, or nothing at all, libxml2 blames it and not the content. */
static bool refuse_content(const Resource *schema, const xmlNode *node, GError **error)
{
    for (xmlNode *child = node->children; child; child = child->next) {
        if (child->type != XML_TEXT_NODE || xmlIsBlankNode(child))
            continue;
        g_autofree char *text = node_text(child);
        const xmlNode *before = xmlPreviousElementSibling(child);
        return node_refuse(before ? before : node, NULL, error,
                           "stray text '%.40s' in <%s>; expected only attributes, elements and "
                           "<!-- comments -->",
                           g_strstrip(text), node_name(node));
    }
    if (node_child(node, NULL))
        return refuse_element(schema, node_child(node, NULL), error);
    return node_refuse(node, NULL, error, "expected what the schema allows in <%s>",
                       node_name(node));
}

static bool refuse_violation(const Resource *schema, const Violation *violation, GError **error)
{
    const xmlNode *node = violation->element;
    const char *name = violation->attribute;
    if (node->ns)
        return node_refuse(node, NULL, error, "expected <%s> without a namespace; remove xmlns",
                           node_name(node));
    if (violation->bad_value) {
        g_auto(GStrv) choices = query(schema, VALUE_TYPE "//xs:enumeration/@value", node, name);
        g_auto(GStrv) described = query(schema, VALUE_TYPE "//xs:documentation", node, name);
        g_autofree char *hint = *choices ? suggest(violation->bad_value, choices)
                                         : g_strconcat("expected ", *described, NULL);
        return node_refuse(node, name, error, "%s cannot be '%.60s'; %s", name,
                           violation->bad_value, hint);
    }
    if (!name)
        return violation->code == XML_SCHEMAV_ELEMENT_CONTENT ? refuse_element(schema, node, error)
                                                              : refuse_content(schema, node, error);
    if (violation->has_prefix)
        return node_refuse(node, name, error, "expected '%.40s' without a prefix", name);
    if (violation->code == XML_SCHEMAV_CVC_COMPLEX_TYPE_4)
        return node_refuse(node, NULL, error, "<%s> needs the attribute '%s'", node_name(node),
                           name);
    g_auto(GStrv) names = query(schema, PARTS "//xs:attribute/@name", node, "");
    g_autofree char *hint = suggest(name, names);
    const xmlAttr *typed = xmlHasNsProp(node, BAD_CAST name, NULL);
    return node_refuse(node, name, error, "<%s> has no attribute '%.40s'; %s", node_name(node),
                       typed ? (const char *)typed->_private : name, hint);
}

/*
 * Puts names in lower case, and keeps each as it was typed in `_private`, for messages. An
 * attribute that the element also has in lower case keeps its name, and is then refused. Blank
 * content goes, since XSD would refuse it in an element that is empty.
 */
static void normalize(xmlNode *node)
{
    g_autofree char *text = xmlFirstElementChild(node) ? NULL : node_text(node);
    if (text && !*text)
        xmlNodeSetContent(node, NULL);
    g_autofree char *name = g_ascii_strdown(node_name(node), -1);
    node->_private = (void *)xmlDictLookup(node->doc->dict, node->name, -1);
    xmlNodeSetName(node, BAD_CAST name);
    for (xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        g_autofree char *lower = g_ascii_strdown((const char *)attribute->name, -1);
        attribute->_private = (void *)xmlDictLookup(node->doc->dict, attribute->name, -1);
        if (!attribute->ns && !node_attribute(node, lower))
            xmlNodeSetName((xmlNode *)attribute, BAD_CAST lower);
    }
    for (xmlNode *child = xmlFirstElementChild(node); child; child = xmlNextElementSibling(child))
        normalize(child);
}

bool schema_validate(Document *document, const char *kind, GError **error)
{
    if (g_ascii_strcasecmp(node_name(document->root), kind) != 0)
        return node_refuse(document->root, NULL, error,
                           "expected <%s> as the outermost element, not <%.40s>", kind,
                           node_name(document->root));
    g_autofree char *path = g_strdup_printf("configs/schemas/%s.xsd", kind);
    const Resource *schema = resource_find(path);
    normalize(xmlDocGetRootElement(document->tree));
    g_autoptr(GPtrArray) as_written = validate(document, schema);
    if (!as_written)
        return true;

    /* Only a value that was refused is put in lower case, so the user's own names stay. */
    for_each(const Violation, violation, as_written) {
        if (!violation->bad_value)
            continue;
        g_autofree char *lower = g_ascii_strdown(violation->bad_value, -1);
        xmlSetProp(violation->element, BAD_CAST violation->attribute, BAD_CAST lower);
    }
    g_autoptr(GPtrArray) left = validate(document, schema);
    if (!left)
        return true;

    /* The first violation that is left is told with the value as the user wrote it. */
    const Violation *first = left->len > 0 ? left->pdata[0] : NULL;
    for_each(const Violation, violation, as_written)
        if (first && first->element && violation->element == first->element &&
            g_strcmp0(violation->attribute, first->attribute) == 0)
            return refuse_violation(schema, violation, error);
    return node_refuse(document->root, NULL, error, "expected what the schema %s.xsd allows", kind);
}
