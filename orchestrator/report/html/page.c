/* The HTML report: one file that loads nothing, for any number of runs. */
#include "base/resource.h"
#include "report/answer.h"
#include "report/html/sections.h"

#define STYLE "orchestrator/report/html/style.css"
#define SCRIPT "orchestrator/report/html/script.js"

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

/* Runs of one study on several hosts have its title. */
static void write_title(const GPtrArray *latest, GString *out)
{
    const char *shared = NULL;
    for (guint i = 0; i < latest->len; i++) {
        const char *title = run_data_title(((const Report *)latest->pdata[i])->run);
        shared = i == 0 || g_strcmp0(title, shared) == 0 ? title : NULL;
    }
    if (latest->len == 1)
        html_title_run(((const Report *)latest->pdata[0])->run, out);
    else if (shared)
        html(out, "%s: %u runs", shared, latest->len);
    else
        html_count(out, latest->len, "run");
}

/* The policy lets only these two blocks act, whatever else might find its way into the page. */
static void write_head(const GPtrArray *latest, GString *out)
{
    g_autofree char *style = hash_resource(STYLE);
    g_autofree char *script = hash_resource(SCRIPT);
    html(out,
         "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
         "base-uri 'none'; form-action 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
         style, script);
    write_title(latest, out);
    html(out, " · vmtax</title>\n");
    g_string_append_printf(out, "<style>%s</style>\n</head>\n", resource_find(STYLE)->data);
}

static void write_index(const GPtrArray *latest, GString *out)
{
    write_title(latest, g_string_append(out, "<header><h1>"));
    html(out, "</h1>\n<p class=\"key\">The latest of each study on each host. Hosts "
              "are never pooled.</p></header>\n<table class=\"facts index\"><thead><tr><th>Run</th>"
              "<th>Overall</th></tr></thead>\n");
    for (guint i = 0; i < latest->len; i++) {
        const Report *report = latest->pdata[i];
        html(out, "<tbody><tr><th scope=\"row\"><a href=\"#run-%u\">", i + 1);
        html_name_run(report->run, out);
        html(out, "</a><br><small>%s</small></th><td>", report->run->record.started);
        html_answer_briefly(report, out);
        html(out, "</td></tr></tbody>\n");
    }
    html(out, "</table>\n");
}

static void write_earlier(const GPtrArray *reports, guint number, GString *out)
{
    html(out, "<section class=\"earlier\"><h2>Earlier runs</h2>\n");
    for (guint i = reports->len; i-- > 0;) {
        const Report *report = reports->pdata[i];
        if (!report->has_successor)
            continue;
        g_autofree char *title = answer_title(report->run);
        html(out, "<details><summary>%s ", title);
        html_answer_briefly(report, out);
        html(out, "</summary>\n");
        html_run(report, ++number, out);
        html(out, "</details>\n");
    }
    html(out, "</section>\n");
}

void report_html(const GPtrArray *reports, GString *out)
{
    g_autoptr(GPtrArray) latest = g_ptr_array_new();
    for (guint i = 0; i < reports->len; i++)
        if (!((const Report *)reports->pdata[i])->has_successor)
            g_ptr_array_add(latest, reports->pdata[i]);
    write_head(latest, out);
    html(out, "<body>\n<main>\n");
    if (latest->len > 1)
        write_index(latest, out);
    for (guint i = 0; i < latest->len; i++)
        html_run(latest->pdata[i], i + 1, out);
    if (latest->len < reports->len)
        write_earlier(reports, latest->len, out);
    html(out, "</main>\n<footer>Written by vmtax %s</footer>\n", VMTAX_VERSION);
    g_string_append_printf(out, "<script>%s</script>\n</body>\n</html>\n",
                           resource_find(SCRIPT)->data);
}
