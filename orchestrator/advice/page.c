#include "advice/page.h"

#include "base/json.h"
#include "host/exposure-words.h"
#include "report/exposed.h"
#include "report/figures.h"
#include "report/json.h"
#include "report/layout.h"

static char *join(const GPtrArray *texts, const char *separator)
{
    GString *joined = g_string_new(NULL);
    for_each(const char, text, texts)
        text_append_item(joined, separator, "%s", text);
    return g_string_free(joined, false);
}

static bool has_cause(const GArray *gaps, GapCause cause)
{
    for_each_struct(const Gap, gap, gaps)
        if (gap->cause == cause)
            return true;
    return false;
}

static GPtrArray *list_assumptions(const Advice *advice)
{
    const Trust trust = advice->trust;
    GPtrArray *lines = texts_new();
    texts_add(lines, "A guest that runs strangers' code, such as a build job or a customer's "
                     "script, is not trusted.");
    if (!trust.trusts_guests && trust.trusts_host_users)
        texts_add(lines, "No guest ever breaks into QEMU. If one may, it is a user of the host: "
                         "take --host-users untrusted.");
    else if (!trust.trusts_guests)
        texts_add(lines, "A guest may break into QEMU, and is then a user of the host.");
    if (!trust.trusts_host_users)
        texts_add(lines, "A process that has secrets asks for its own guard against Spectre v2 and "
                         "store bypass, as the kernel's default expects.");
    if (!trust.trusts_guests && advice->facts->knobs.values[KNOB_FLUSH] != FLUSH_AS_FOUND)
        texts_add(lines, "The flush mode 'cond' suffices. It can show a guest the layout of the "
                         "host's memory, which 'always' hides.");
    if (trust.trusts_guests)
        texts_add(lines, "Each guest's kernel has its own mitigations, that of L1TF above all.");
    texts_add(lines, "The kernel's lines are true, and no attack is known that it has no line on.");
    return lines;
}

static GPtrArray *list_cures(const Advice *advice)
{
    GPtrArray *lines = exposure_describe(advice->remaining);
    if (has_cause(advice->remaining, GAP_MICROCODE) ||
        g_strcmp0(facts_vulnerability(advice->facts, "old_microcode"), "Vulnerable") == 0)
        texts_add(lines,
                  "Update the CPU's microcode, by the firmware or the distribution's package.");
    for_each_struct(const Gap, gap, advice->remaining)
        if (gap->cure)
            texts_add(lines, "Against %s, %s.", gap->name, gap->cure);
    if (has_cause(advice->remaining, GAP_UNTOLD))
        texts_add(lines, "A newer kernel may tell more; inside a VM, only its host can.");
    if (advice->unknown->len > 0) {
        g_autofree char *files = join(advice->unknown, ", ");
        texts_add(lines, "Keep the kernel's default for %s. A newer vmtax may know more.", files);
    }
    if (has_cause(advice->open, GAP_SETTING))
        texts_add(lines, "A mitigation that is off may hide that its microcode is missing, so ask "
                         "again after the boot.");
    return lines;
}

static char *describe_smt(const Advice *advice)
{
    if (advice->thread_attacks->len == 0)
        return g_strdup(advice->is_smt_in_doubt
                            ? "Leave SMT as it is: vmtax cannot tell whether it is safe here."
                            : "SMT can be on.");
    g_autofree char *attacks = join(advice->thread_attacks, ", ");
    return g_strdup_printf("SMT must be off, because of %s.%s", attacks,
                           advice->trust.trusts_guests
                               ? ""
                               : " Core scheduling is only partial: it keeps guests off each "
                                 "other's cores, but the host's kernel still runs beside them.");
}

static char *describe_gain(const MeasuredGain *gain)
{
    if (gain->run == 0)
        return NULL;
    const Headline headline = figure_headline(&gain->estimate, gain->margin);
    g_autofree char *words = figure_join_headline(&headline);
    return g_strdup_printf("Run %" PRId64 "%s measured '%s', its fastest safe configuration, "
                           "against the present setting ('%s'): %s.",
                           gain->run, gain->is_emulated ? ", under emulation," : "",
                           gain->configuration, gain->present, words);
}

/* Takes `lines`. */
static void write_list(const char *heading, GPtrArray *lines, GString *out)
{
    if (lines->len > 0)
        layout_paragraph(g_string_append_c(out, '\n'), 0, 0, "%s", heading);
    for_each(const char, line, lines)
        layout_paragraph(out, 2, 4, "- %s", line);
    g_ptr_array_unref(lines);
}

/* Words and commands are never wrapped, so that they can be copied. */
static void write_words(const char *heading, const GPtrArray *words, GString *out)
{
    g_autofree char *joined = join(words, " ");
    g_autofree char *printable = text_one_line(joined);
    if (words->len > 0)
        g_string_append_printf(out, "  - %s\n        %s\n", heading, printable);
}

static void write_steps(const Advice *advice, GString *out)
{
    g_autofree char *smt = describe_smt(advice);
    g_string_append(out, "\nThe advice:\n");
    layout_paragraph(out, 2, 4, "- %s", smt);
    write_words("Take out of the kernel's command line:", advice->removed, out);
    write_words("Add to the kernel's command line:", advice->added, out);
    if (advice->knobs->len > 0)
        g_string_append(out, "  - Until the next boot, root can do a part of that at once:\n");
    for_each_struct(const KnobWrite, write, advice->knobs)
        g_string_append_printf(out, "        echo %s >%s\n", write->value, write->path);
    if (advice->removed->len + advice->added->len + advice->knobs->len == 0)
        g_string_append(out, "  - No parameter or knob needs to change.\n");
}

static void write_guests(const GPtrArray *guests, GString *out)
{
    GPtrArray *lines = texts_new();
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    for_each(const GuestCpu, guest, guests) {
        g_autoptr(GString) hidden = g_string_new(NULL);
        for_each(CpuFeature, feature, guest->hidden) {
            text_append_item(hidden, ", ", "%s", feature->name);
            if (!g_ptr_array_find(named, feature, NULL))
                g_ptr_array_add(named, feature);
        }
        if (hidden->len > 0)
            texts_add(lines, "%s (%s) lacks %s.", guest->name, guest->model, hidden->str);
    }
    for_each(const CpuFeature, feature, named)
        texts_add(lines, "Lacking %s %s.", feature->name, feature->effect);
    if (named->len > 0)
        texts_add(lines, "Add <feature policy='require' name='...'/> to each one's <cpu>, or take "
                         "mode='host-model'; then stop and start it.");
    else if (guests->len > 0)
        texts_add(lines, "None of the %u hides a feature that vmtax looks for.", guests->len);
    write_list("The defined guests' CPU models:", lines, out);
}

void advice_write_text(const AdvicePage *page, GString *out)
{
    const Advice *advice = page->advice;
    const Facts *facts = advice->facts;
    g_autofree char *model = trust_describe(advice->trust);
    layout_paragraph(out, 0, 0, "%s%s, with Linux %s, is %s for %s.", facts->name,
                     facts->is_snapshot ? " (a snapshot)" : "",
                     *facts->kernel ? facts->kernel : "of an unknown release",
                     advice_is_safe_now(advice) ? "safe" : "NOT known to be safe", model);
    write_list("Open now:", exposure_describe(advice->open), out);
    write_list("Paid for, and not needed:", g_ptr_array_ref(advice->unneeded), out);
    write_steps(advice, out);
    write_list("What that leaves:", list_cures(advice), out);
    g_autofree char *gain = describe_gain(page->gain);
    if (gain || advice->added->len + advice->removed->len > 0)
        layout_paragraph(g_string_append_c(out, '\n'), 0, 0, "%s",
                         text_or(gain, "No run has measured what this costs or gains. "
                                       "--print-study writes a study that does."));
    if (page->guests)
        write_guests(page->guests, out);
    write_list("This assumes:", list_assumptions(advice), out);
    if (page->warnings->len > 0)
        g_string_append_c(out, '\n');
    for_each(const char, warning, page->warnings)
        layout_paragraph(out, 0, 2, "Warning: %s", warning);
}

static json_t *guests_json(const GPtrArray *guests)
{
    if (!guests)
        return NULL;
    json_t *array = json_array();
    for_each(const GuestCpu, guest, guests) {
        json_t *hidden = json_array();
        for_each(const CpuFeature, feature, guest->hidden)
            json_array_append_new(hidden, json_string(feature->name));
        json_array_append_new(array, json_pack("{so so so}", "name", json_text(guest->name),
                                               "model", json_text(guest->model), "hidden", hidden));
    }
    return array;
}

static json_t *gain_json(const MeasuredGain *gain)
{
    if (gain->run == 0)
        return NULL;
    const Estimate *estimate = &gain->estimate;
    return json_pack("{sI so so so? so? so? ss sb}", "run", (json_int_t)gain->run, "configuration",
                     json_text(gain->configuration), "against", json_text(gain->present), "ratio",
                     json_real(estimate->ratio), "low", json_real(estimate->low), "high",
                     json_real(estimate->high), "verdict", verdict_names[estimate->verdict],
                     "emulated", gain->is_emulated);
}

static void put_texts(json_t *object, const char *name, const GPtrArray *texts)
{
    json_put(object, name, json_append_texts(json_array(), texts));
}

void advice_write_json(const AdvicePage *page, GString *out)
{
    const Advice *advice = page->advice;
    json_t *knobs = json_array();
    for_each_struct(const KnobWrite, write, advice->knobs)
        json_array_append_new(knobs,
                              json_pack("{ss ss}", "path", write->path, "value", write->value));
    g_autoptr(GPtrArray) assumptions = list_assumptions(advice);
    g_autoptr(json_t) document = json_object();
    json_put(document, "schema", json_integer(JSON_SCHEMA));
    json_put(document, "guests", json_string(trust_name(advice->trust.trusts_guests)));
    json_put(document, "host_users", json_string(trust_name(advice->trust.trusts_host_users)));
    json_put(document, "is_safe_now", json_boolean(advice_is_safe_now(advice)));
    json_put(document, "smt", json_string(advice->is_smt_off ? "off" : "on"));
    put_texts(document, "parameters", advice->added);
    put_texts(document, "remove", advice->removed);
    json_put(document, "knobs", knobs);
    json_put(document, "open", exposed_to_json(advice->open));
    json_put(document, "remaining", exposed_to_json(advice->remaining));
    json_put(document, "needs_microcode", exposed_files_to_json(advice->open, GAP_MICROCODE));
    json_put(document, "untold", exposed_files_to_json(advice->open, GAP_UNTOLD));
    put_texts(document, "unknown", advice->unknown);
    put_texts(document, "unneeded", advice->unneeded);
    json_put(document, "measured", gain_json(page->gain));
    json_put(document, "defined_guests", guests_json(page->guests));
    json_put(document, "snapshot", json_boolean(advice->facts->is_snapshot));
    put_texts(document, "assumptions", assumptions);
    put_texts(document, "warnings", page->warnings);
    g_autoptr(GString) text = json_dump_text(document);
    g_string_append_printf(out, "%s\n", text->str);
}
