/*
 * Text to tree. libxml2 is given no chance to read anything but the text in hand, and is stopped at
 * a DOCTYPE or at a limit. Only the first mistake is told, since later ones mostly follow from it.
 */
#include "study/document.h"

#include "base/pattern.h"
#include "base/source.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>

/* libxml2 compares all pairs of these, and has no limit of its own. */
#define MOST_ATTRIBUTES 256
#define MOST_NAMESPACES 256
/* It does so before any callback sees the element, so a crowded tag is looked for in the text. */
#define ATTRIBUTE "(?>[^<>\"']*=\\s*(?:\"[^\"<]*\"|'[^'<]*'))"
#define CROWDED_TAG "<[^!<\\s](" ATTRIBUTE ")(?1){" G_STRINGIFY(MOST_ATTRIBUTES) "}"

/* What the parser's callbacks share. */
typedef struct {
    char *mistake; /* the first one; NULL while there is none */
    int line;
    int namespaces;
} Parsing;

static const struct {
    xmlParserErrors code;
    const char *reason;
} plain_reasons[] = {
    { XML_ERR_DOCUMENT_EMPTY, "expected XML, which starts with '<'" },
    { XML_ERR_DOCUMENT_END, "expected nothing but comments after the outermost element" },
    { XML_ERR_ATTRIBUTE_NOT_STARTED, "expected a value in straight quotes, as in name=\"value\"" },
    { XML_ERR_ATTRIBUTE_NOT_FINISHED, "a value's closing quote is missing" },
    { XML_ERR_ATTRIBUTE_WITHOUT_VALUE, "expected name=\"value\", or '>' to end the tag" },
    { XML_ERR_LT_IN_ATTRIBUTE, "a value holds '<'; close its quote, or write &lt;" },
    { XML_ERR_SPACE_REQUIRED, "expected a space before the next attribute, or '>' to end the tag" },
    { XML_ERR_GT_REQUIRED, "expected '>' to end the tag" },
    { XML_ERR_NAME_REQUIRED, "expected a name or a tag's end; in text, write &lt; for '<' and "
                             "&amp; for '&'" },
    { XML_ERR_ENTITYREF_SEMICOL_MISSING, "write &amp; for '&'" },
    { XML_ERR_UNDECLARED_ENTITY, "expected one of &amp; &lt; &gt; &quot; &apos; after '&'" },
    { XML_ERR_COMMENT_NOT_FINISHED, "a comment is never closed; expected -->" },
    { XML_ERR_HYPHEN_IN_COMMENT, "a comment cannot hold '--' before its closing -->" },
    { XML_ERR_CDATA_NOT_FINISHED, "a CDATA section is never closed; expected ]]>" },
    { XML_ERR_MISPLACED_CDATA_END, "write ]]&gt; for ']]>'" },
    { XML_ERR_INVALID_CHAR, "a control character is not allowed; expected plain text" },
    { XML_ERR_RESERVED_XML_NAME, "<?xml ...?> belongs at the very start of the file" },
    { XML_NS_ERR_UNDEFINED_NAMESPACE, "expected a name without a prefix and ':'" },
};

static char *explain(XmlError *cause)
{
    const char *message = text_or(cause->message, "");
    if (cause->code == XML_ERR_TAG_NAME_MISMATCH && cause->str1)
        return g_strdup_printf("expected </%.40s> to close the element of line %d, or '/>' there",
                               cause->str1, cause->int1);
    if (cause->code == XML_ERR_TAG_NOT_FINISHED && cause->str1)
        return g_strdup_printf("the file ends early; expected </%.40s>", cause->str1);
    if (cause->code == XML_ERR_ATTRIBUTE_REDEFINED && cause->str1)
        return g_strdup_printf("'%.40s' is given twice; expected it once", cause->str1);
    /* This error's code differs between versions, and its advice is meant for programmers. */
    if (g_str_has_prefix(message, "Excessive depth"))
        return g_strdup("elements are nested deeper than the limit of 256");
    for_each_row(row, plain_reasons)
        if ((int)row->code == cause->code)
            return g_strdup(row->reason);
    return g_strdup_printf("expected well-formed XML (%.*s)", (int)strcspn(message, "\n"), message);
}

static void on_error(void *parser, XmlError *cause)
{
    Parsing *parsing = ((xmlParserCtxt *)parser)->_private;
    if (!parsing->mistake && cause->level >= XML_ERR_ERROR)
        *parsing = (Parsing){ explain(cause), MAX(cause->line, 1), 0 };
}

static void stop_parser(xmlParserCtxt *parser, const char *mistake)
{
    Parsing *parsing = parser->_private;
    if (!parsing->mistake)
        *parsing = (Parsing){ g_strdup(mistake), xmlSAX2GetLineNumber(parser), 0 };
    xmlStopParser(parser);
}

static void on_doctype(void *parser, G_GNUC_UNUSED const xmlChar *name,
                       G_GNUC_UNUSED const xmlChar *public_id,
                       G_GNUC_UNUSED const xmlChar *system_id)
{
    stop_parser(parser, "a DOCTYPE is not allowed; remove it");
}

static void on_element(void *parser, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                       int namespace_count, const xmlChar **namespaces, int attribute_count,
                       int default_count, const xmlChar **attributes)
{
    Parsing *parsing = ((xmlParserCtxt *)parser)->_private;
    parsing->namespaces += namespace_count;
    if (parsing->namespaces > MOST_NAMESPACES)
        stop_parser(parser,
                    "there are more than the limit of " G_STRINGIFY(MOST_NAMESPACES) " namespaces");
    else
        xmlSAX2StartElementNs(parser, name, prefix, uri, namespace_count, namespaces,
                              attribute_count, default_count, attributes);
}

Document *document_parse(const char *name, const char *text, GError **error)
{
    g_autoptr(GMatchInfo) crowded = pattern_find(CROWDED_TAG, text);
    if (crowded)
        return null_after(
            refuse(error, "%s:%d: an element has more than the limit of %d attributes", name,
                   source_line(text, text + pattern_group_start(crowded, 0)), MOST_ATTRIBUTES));
    g_autoptr(Document) document = g_new0(Document, 1);
    document->name = g_strdup(name);
    document->text = g_strdup(text);

    /* The text is UTF-8 by now, whatever its declaration says. Line numbers must stay the same. */
    g_autofree char *body = g_strdup(text);
    char *start = body + strspn(body, " \t\n");
    bool declared = g_str_has_prefix(start, "<?xml") && g_ascii_isspace(start[strlen("<?xml")]);
    const char *end = declared ? strstr(start, "?>") : NULL;
    for (char *at = start; end && at < end + 2; at++)
        *at = *at == '\n' ? '\n' : ' ';

    Parsing parsing = { .line = 1 };
    xmlParserCtxt *parser = xmlNewParserCtxt();
    parser->_private = &parsing;
    parser->sax->serror = on_error;
    parser->sax->internalSubset = on_doctype;
    parser->sax->startElementNs = on_element;
    document->tree = xmlCtxtReadMemory(parser, body, (int)strlen(body), NULL, NULL,
                                       XML_PARSE_NONET | XML_PARSE_BIG_LINES | XML_PARSE_NOCDATA);
    xmlFreeParserCtxt(parser);

    g_autofree char *reason = parsing.mistake;
    if (reason || !document->tree) {
        g_autofree char *printable = text_printable(reason ? reason : plain_reasons[0].reason, -1);
        return null_after(refuse(error, "%s:%d: %s", name, parsing.line, printable));
    }
    document->tree->_private = document;
    document->root = xmlDocGetRootElement(document->tree);
    return g_steal_pointer(&document);
}

Document *document_load_text(const char *name, const char *text, const char *kind, GError **error)
{
    g_autoptr(Document) document = document_parse(name, text, error);
    if (!document || !schema_validate(document, kind, error))
        return NULL;
    return g_steal_pointer(&document);
}

Document *document_load_file(const char *path, const char *kind, GError **error)
{
    g_autoptr(GBytes) bytes = source_read(path, DOCUMENT_LARGEST_MIB, error);
    g_autofree char *text = bytes ? source_decode(path, bytes, error) : NULL;
    return text ? document_load_text(path, text, kind, error) : NULL;
}

Document *document_extract(const Document *outer, const xmlNode *node, const char *kind,
                           GError **error)
{
    g_autoptr(Document) document = g_new(Document, 1);
    *document = (Document){ g_strdup(outer->name), g_strdup(outer->text), .tree = xmlNewDoc(NULL) };
    document->tree->_private = document;
    /* The schema's messages keep names there. */
    document->tree->dict = xmlDictCreate();
    xmlNode *root = xmlDocCopyNode((xmlNode *)node, document->tree, 1);
    xmlNodeSetName(root, BAD_CAST kind);
    xmlDocSetRootElement(document->tree, root);
    document->root = root;
    return schema_validate(document, kind, error) ? g_steal_pointer(&document) : NULL;
}

char *document_given_name(const Document *document, GError **error)
{
    const char *given = node_attribute(document->root, "name");
    if (given)
        return g_strdup(given);
    g_autofree char *name = g_path_get_basename(document->name);
    char *extension = strrchr(name, '.');
    if (extension)
        *extension = '\0';
    if (!pattern_matches("^[A-Za-z0-9][A-Za-z0-9._-]{0,47}\\z", name))
        return null_after(node_refuse(
            document->root, NULL, error,
            "<%s> needs the attribute 'name', since the file's name cannot serve as one",
            node_name(document->root)));
    return g_steal_pointer(&name);
}

void document_free(Document *document)
{
    if (!document)
        return;
    xmlFreeDoc(document->tree);
    g_free(document->name);
    g_free(document->text);
    g_free(document);
}
