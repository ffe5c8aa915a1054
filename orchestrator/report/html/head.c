/* What every page begins with. */
#include "base/resource.h"
#include "report/html/sections.h"

#define STYLE "orchestrator/report/html/style.css"

static char *hash_resource(const char *name)
{
    const Resource *resource = resource_find(name);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize length = sizeof(digest);
    g_checksum_update(checksum, (const guchar *)resource->data, (gssize)resource_size(resource));
    g_checksum_get_digest(checksum, digest, &length);
    return g_base64_encode(digest, length);
}

void html_open_page(const char *title, GString *out)
{
    /* The policy lets only these two blocks act, whatever else might find its way into the page. */
    g_autofree char *style = hash_resource(STYLE);
    g_autofree char *script = hash_resource(SCRIPT);
    html(out,
         "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
         "base-uri 'none'; form-action 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
         style, script);
    g_string_append(out, title);
    html(out, " · vmtax</title>\n");
    g_string_append_printf(out, "<style>%s</style>\n</head>\n", resource_find(STYLE)->data);

    html(out, "<body>\n<main>\n");
}
