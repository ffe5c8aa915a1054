/*
 * The advice is the kernel's default, less what guards only against trusted code, and without SMT
 * where nothing else closes an attack across threads. It is worked out as the words that a clean
 * command line would need. Of the host's own words, those stay that do not stand against these, so
 * an administrator's stricter choice is kept, and a host that has taken the advice gets no more.
 *
 * A file or a text that vmtax does not know keeps its default: no word is advised that could turn
 * it off, which rules out mitigations=off and the attack vectors.
 */
#include "advice/advice.h"

#include "base/base.h"
#include "base/pattern.h"
#include "host/boot-line.h"
#include "host/mitigations.h"
#include "mitigation/parameters.h"

#define STIBP_PARAMETER "spectre_v2_user=on"

typedef struct {
    Advice *advice;
    Vectors needed;
    const char *const *words; /* of the host's command line */
    GPtrArray *wanted;        /* char: what a clean one would need */
} Draft;

static bool has_text(const GPtrArray *texts, const char *text)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)texts, text, g_str_equal, NULL);
}

/* Whether the first one's switch can turn the second off. */
static bool can_take(const Mitigation *first, const Mitigation *second)
{
    return mitigation_is_coupled(first, second) ||
           mitigation_list_has(first->takes_along, second->name);
}

static bool must_stay(const Draft *draft, const Mitigation *row)
{
    mitigation_foreach(other)
        if (other->vulnerability && can_take(row, other) &&
            has_text(draft->advice->unknown, other->vulnerability))
            return true;
    return (row->attack.open & draft->needed) != 0;
}

static bool is_switched_open(const Draft *draft, const Mitigation *row)
{
    for_each_struct(const Gap, gap, draft->advice->open)
        if (gap->row == row && gap->cause == GAP_SETTING)
            return true;
    return false;
}

static bool can_have_stibp(const Advice *advice)
{
    return facts_has_cpu_flag(advice->facts, "stibp") ||
           pattern_matches("STIBP: (always-on|forced|conditional)",
                           facts_vulnerability(advice->facts, "spectre_v2"));
}

static bool will_have_enhanced_ibrs(const Draft *draft)
{
    const Advice *advice = draft->advice;
    const char *own = parameters_find(draft->words, mitigation_find("spectre-v2"));
    return exposure_cpu_vendor(&advice->record) == VENDOR_INTEL &&
           facts_has_cpu_flag(advice->facts, "ibrs_enhanced") && (!own || parameter_turns_off(own));
}

/* Returns whether STIBP has to be forced on. For all but VMSCAPE the kernel picks enough of it. */
static bool settle_smt(const Draft *draft)
{
    Advice *advice = draft->advice;
    bool forces_stibp = false;
    mitigation_foreach(row) {
        if (!(row->attack.across_threads & draft->needed) ||
            !exposure_has_thread_weakness(&advice->record, row) ||
            exposure_has_stibp_for(&advice->record, row) ||
            (row->attack.stibp && will_have_enhanced_ibrs(draft)))
            continue;
        if (!row->attack.stibp || !can_have_stibp(advice))
            texts_add_once(advice->thread_attacks, row->attack.name);
        else
            forces_stibp |= row == mitigation_find("vmscape");
    }
    for_each(const char, file, advice->unknown)
        if (draft->needed && strstr(facts_vulnerability(advice->facts, file), "SMT vulnerable"))
            texts_add_once(advice->thread_attacks, file);
    advice->is_smt_in_doubt = advice->unknown->len > 0;
    for_each_struct(const Gap, gap, advice->open)
        advice->is_smt_in_doubt |=
            gap->cause == GAP_UNTOLD && (gap->row->attack.across_threads & draft->needed);
    advice->is_smt_off =
        advice->thread_attacks->len > 0 ||
        (advice->is_smt_in_doubt && g_str_has_suffix(advice->facts->smt_control, "off"));
    return forces_stibp && !advice->is_smt_off;
}

static char *name_dropped_vectors(Vectors dropped)
{
    GString *word = g_string_new(DEFAULT_PARAMETER);
    vector_foreach(vector) if (dropped & vector)
        g_string_append_printf(word, ",no_%s", vector_name(vector));
    return g_string_free(word, false);
}

/* A variant that leaves open only what is not needed, and that this kernel knows. Or NULL. */
static const char *find_variant(const Draft *draft, const Mitigation *row)
{
    for_each_row(partial, row->attack.partials)
        if (partial->parameter && !(partial->open & draft->needed) &&
            (!partial->since || kernel_is_at_least(draft->advice->facts->kernel, partial->since)))
            return partial->parameter;
    return NULL;
}

/* `dropped` are the vectors that a word has dropped already. */
static void want_for_row(const Draft *draft, const Mitigation *row, Vectors dropped)
{
    const Facts *facts = draft->advice->facts;
    MitigationState state = mitigations_state(facts, row);
    if (state == STATE_NOT_AFFECTED || has_text(draft->advice->unknown, row->vulnerability))
        return;
    bool is_used =
        mitigations_host_uses(facts, row) || (row->changes_at_run_time && state == STATE_OFF);
    bool goes_by_vectors =
        row->vectors && (row->vectors & dropped) == row->vectors &&
        !(row->vectorless_release && g_str_has_prefix(facts->kernel, row->vectorless_release));
    if (!must_stay(draft, row)) {
        if (is_used && !goes_by_vectors)
            g_ptr_array_add(draft->wanted, mitigation_off_parameter(row));
    } else if (row->early_vectors & dropped) {
        texts_add(draft->wanted, "%s", row->attack.on);
    } else if (is_used && !dropped && find_variant(draft, row)) {
        texts_add(draft->wanted, "%s", find_variant(draft, row));
    }
}

static void list_wanted(const Draft *draft, bool forces_stibp)
{
    const Advice *advice = draft->advice;
    bool knows_all = advice->unknown->len == 0;
    if (!draft->needed && knows_all) {
        texts_add(draft->wanted, ALL_OFF_PARAMETER);
        return;
    }
    Vectors dropped = 0;
    if (knows_all && kernel_has_vectors(advice->facts->kernel))
        dropped = ANY_BOUNDARY & ~draft->needed;
    if (dropped)
        g_ptr_array_add(draft->wanted, name_dropped_vectors(dropped));
    mitigation_foreach(row)
        if (row->attack.name)
            want_for_row(draft, row, dropped);
    if (forces_stibp)
        texts_add(draft->wanted, STIBP_PARAMETER);
}

static bool is_global(const char *word)
{
    return g_str_has_prefix(word, "mitigations=");
}

static const char *find_word(const GPtrArray *words, const Mitigation *row)
{
    for_each(const char, word, words)
        if (row ? parameter_mitigation(word) == row : is_global(word))
            return word;
    return NULL;
}

static bool stands_against(const Draft *draft, const char *word)
{
    const Mitigation *row = parameter_mitigation(word);
    if (parameters_turn_smt_off((const char *[]){ word, NULL }) && !draft->advice->is_smt_off)
        return true;
    if (has_text(draft->wanted, word) || (row && row->is_apart))
        return false;
    if (!row)
        return find_word(draft->wanted, NULL) ||
               !pattern_matches("^" DEFAULT_PARAMETER "(,nosmt)?$", word);
    if (!must_stay(draft, row))
        return !parameter_turns_off(word);
    bool weakens = parameter_turns_off(word) || find_word(draft->wanted, row);
    mitigation_foreach(other)
        weakens |= can_take(row, other) && is_switched_open(draft, other) &&
                   g_strcmp0(word, row->attack.on) != 0 &&
                   !parameters_find_global_off(draft->words, other);
    return weakens;
}

/* Whether a word that goes can be the reason that this mitigation is off. */
static bool is_explained(const Draft *draft, const Mitigation *row)
{
    for_each(const char, word, draft->advice->removed) {
        const Mitigation *switched = parameter_mitigation(word);
        if (switched
                ? can_take(switched, row)
                : (g_str_has_prefix(word, ALL_OFF_PARAMETER) ||
                   (vectors_dropped_by(word) && kernel_has_vectors(draft->advice->facts->kernel))))
            return true;
    }
    return false;
}

static bool keeps_smt_off(const GPtrArray *words)
{
    for_each(const char, word, words)
        if (g_str_has_prefix(word, "nosmt"))
            return true;
    return false;
}

static void settle_words(const Draft *draft)
{
    Advice *advice = draft->advice;
    for_each_text(word, draft->words)
        if (is_global(word) || parameter_mitigation(word))
            texts_add_once(stands_against(draft, word) ? advice->removed : advice->kept, word);
    for_each(const char, word, draft->wanted)
        if (!find_word(advice->kept, parameter_mitigation(word)))
            texts_add(advice->added, "%s", word);
    /* Before Linux 6.17 the last such word counts, so this helps even where the other one stays. */
    if (find_word(advice->removed, NULL) && !find_word(advice->kept, NULL) &&
        !find_word(advice->added, NULL))
        g_ptr_array_insert(advice->added, 0, g_strdup(DEFAULT_PARAMETER));
    mitigation_foreach(row)
        if (is_switched_open(draft, row) && row->attack.on && !is_explained(draft, row) &&
            !find_word(advice->kept, row) && !find_word(advice->added, row))
            texts_add(advice->added, "%s", row->attack.on);
    /* A plain word, since a kernel heeds the one in mitigations= only for some attacks. */
    const char *control = advice->facts->smt_control;
    bool is_absent = g_str_has_prefix(control, "not") && !advice->facts->smt_active;
    if (advice->is_smt_off && !is_absent && !keeps_smt_off(advice->kept))
        texts_add(advice->added, "nosmt");
}

static void add_knob(Advice *advice, const char *path, const char *from, const char *to)
{
    g_autofree char *now = facts_line(advice->facts, path);
    const KnobWrite write = { path, to };
    if (mitigation_list_has(from, now))
        g_array_append_val(advice->knobs, write);
}

static void settle_knobs(const Draft *draft)
{
    Advice *advice = draft->advice;
    if (advice->is_smt_off && advice->facts->smt_active)
        add_knob(advice, SMT_CONTROL_PATH, "on", "off");
    else if (!advice->is_smt_off)
        add_knob(advice, SMT_CONTROL_PATH, "off", "on");
    if (must_stay(draft, mitigation_find("l1tf")))
        add_knob(advice, FLUSH_MODE_PATH, "never", "cond");
    else
        add_knob(advice, FLUSH_MODE_PATH, "cond always", "never");
    const Mitigation *splitting = mitigation_find("huge-page-split");
    if (is_switched_open(draft, splitting))
        add_knob(advice, NX_HUGE_PAGES_PATH, "N", "Y");
    else if (!must_stay(draft, splitting))
        add_knob(advice, NX_HUGE_PAGES_PATH, "Y", "N");
}

static void list_unneeded(const Draft *draft)
{
    Advice *advice = draft->advice;
    if (!advice->is_smt_off && g_str_has_suffix(advice->facts->smt_control, "off"))
        texts_add(advice->unneeded, "SMT turned off");
    mitigation_foreach(row) {
        if (!row->attack.name || !mitigation_state_costs(mitigations_state(advice->facts, row)) ||
            mitigations_lack_switch(advice->facts, row))
            continue;
        const char *variant = find_variant(draft, row);
        if (!must_stay(draft, row))
            texts_add(advice->unneeded, "%s", row->title);
        else if (variant && has_text(advice->added, variant))
            texts_add(advice->unneeded, "a part of %s", row->title);
    }
}

Advice *advice_new(const Facts *facts, Trust trust)
{
    Advice *advice = g_new(Advice, 1);
    *advice = (Advice){ .facts = facts,
                        .trust = trust,
                        .remaining = g_array_new(false, false, sizeof(Gap)),
                        .knobs = g_array_new(false, false, sizeof(KnobWrite)) };
    GPtrArray **lists[] = { &advice->unknown, &advice->unneeded, &advice->thread_attacks,
                            &advice->kept,    &advice->removed,  &advice->added };
    for_each_row(list, lists)
        **list = arena_list(&advice->arena, g_free);
    advice->record = facts_describe(facts, &advice->arena);
    g_autoptr(GArray) gaps = exposure_find(&advice->record, false);
    advice->open = exposure_narrow(gaps, trust_needs(trust));
    for_each_struct(const Gap, gap, gaps)
        if (gap->cause == GAP_UNKNOWN)
            texts_add_once(advice->unknown, gap->file);
    for_each_struct(const Gap, gap, advice->open)
        if (gap->cause != GAP_SETTING && gap->cause != GAP_SMT)
            g_array_append_val(advice->remaining, *gap);

    g_auto(GStrv) words = boot_line_kernel_words(facts->command_line);
    g_autoptr(GPtrArray) wanted = texts_new();
    const Draft draft = { advice, trust_needs(trust), TEXTS(words), wanted };
    list_wanted(&draft, settle_smt(&draft));
    settle_words(&draft);
    settle_knobs(&draft);
    list_unneeded(&draft);
    return advice;
}

void advice_free(Advice *advice)
{
    g_array_unref(advice->open);
    g_array_unref(advice->remaining);
    g_array_unref(advice->knobs);
    arena_clear(&advice->arena);
    g_free(advice);
}

bool advice_is_safe_now(const Advice *advice)
{
    return advice->open->len == 0 && advice->unknown->len == 0;
}
