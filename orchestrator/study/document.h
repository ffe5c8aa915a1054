/*
 * An XML file that has passed its schema, and the means to read it and to blame one of its lines.
 * All errors are ERROR_REFUSED, and one line long.
 */
#pragma once

#include "base/base.h"

#include <libxml/tree.h>
#include <libxml/xmlerror.h>

#define DOCUMENT_LARGEST_MIB 1

/* What libxml2 passes to an error handler, which became const in 2.12. */
#if LIBXML_VERSION >= 21200
typedef const xmlError XmlError;
#else
typedef xmlError XmlError;
#endif

typedef struct {
    char *name; /* the path, for messages and for finding what lies beside it */
    char *text;
    xmlDoc *tree;
    const xmlNode *root;
} Document;

/* `kind` is "study" or "workload": the root element, and the name of the schema. */
Document *document_load_file(const char *path, const char *kind, GError **error);
Document *document_load_text(const char *name, const char *text, const char *kind, GError **error);
/* One of its elements, as the root of a document of that kind with the same name and lines. */
Document *document_extract(const Document *outer, const xmlNode *node, const char *kind,
                           GError **error);
/* Well-formed, but checked against no schema. */
Document *document_parse(const char *name, const char *text, GError **error);
void document_free(Document *document);
/* The root's `name`, or else the file's without its extension. */
char *document_given_name(const Document *document, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/* The schema's own words may be written in any letter case; this puts them in lower case. */
bool schema_validate(Document *document, const char *kind, GError **error);

/* These return false. They blame the line of the attribute, or of the node if that is NULL. */
bool node_refuse(const xmlNode *node, const char *attribute, GError **error, const char *format,
                 ...) G_GNUC_PRINTF(4, 5);
/* Puts the file and the line before an error that is already set. */
bool node_blame(const xmlNode *node, const char *attribute, GError **error);
int node_line(const xmlNode *node, const char *attribute);

/* Wherever a node is read, NULL serves as an element with nothing in it. */
const char *node_name(const xmlNode *node);
/* The first child element, or the next sibling, of this name; of any name if that is NULL. */
const xmlNode *node_child(const xmlNode *parent, const char *name);
const xmlNode *node_next(const xmlNode *node, const char *name);
/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses. */
#define node_foreach(child, parent, name)                                                          \
    for (const xmlNode *child = node_child(parent, name); child; child = node_next(child, name))
/* NOLINTEND(bugprone-macro-parentheses) */
/* The first child element of this kind whose attribute `name` has this value. */
const xmlNode *node_find_named(const xmlNode *parent, const char *element, const char *name);
/* Refuses more than `most` children of this name. */
bool node_limit_children(const xmlNode *parent, const char *name, int most, GError **error);
/* Refuses two children of this name with the same `name` attribute. */
bool node_check_distinct(const xmlNode *parent, const char *name, GError **error);
/* The text inside, without the blank lines around it and the indentation that all lines share. */
char *node_text(const xmlNode *node);
/* The words of a list that white space separates. NULL gives an empty list. */
GStrv split_at_spaces(const char *text);

/* NULL if it is absent. */
const char *node_attribute(const xmlNode *node, const char *attribute);
/* The value's index in `names`. */
int node_choice(const xmlNode *node, const char *attribute, const char *const *names, int absent);
bool node_flag(const xmlNode *node, const char *attribute, bool absent);
/* The number that the value starts with; 0 if it starts with none. */
double node_number(const xmlNode *node, const char *attribute, double absent);
/* These leave the result alone if the attribute is absent. */
bool node_duration(const xmlNode *node, const char *attribute, int64_t *seconds, GError **error);
bool node_mib(const xmlNode *node, const char *attribute, uint64_t *mib, GError **error);
