/*
 * A vector counts as closed only where a line that the table knows says so. A missing file, a
 * kernel that cannot tell and an unknown text are each a gap of their own, so that nobody takes
 * silence for safety.
 */
#include "host/exposure.h"

#include "base/base.h"
#include "base/pattern.h"
#include "host/boot-line.h"
#include "mitigation/parameters.h"

#define NOT_AFFECTED "Not affected"

/* One kernel's facts, and the gaps that have been found in them so far. */
typedef struct {
    const FactsRecord *facts;
    const char *const *words; /* of its command line */
    GArray *gaps;
} Search;

Vectors trust_needs(Trust trust)
{
    return (trust.trusts_guests ? 0 : BY_GUESTS) | (trust.trusts_host_users ? 0 : BY_USERS);
}

const char *trust_name(bool is_trusted)
{
    return is_trusted ? "trusted" : "untrusted";
}

char *trust_describe(Trust trust)
{
    return g_strdup_printf("%s guests and %s host users", trust_name(trust.trusts_guests),
                           trust_name(trust.trusts_host_users));
}

static bool has_flag(const FactsRecord *facts, const char *flag)
{
    return facts->cpu_flags && g_strv_contains(facts->cpu_flags, flag);
}

Vendor exposure_cpu_vendor(const FactsRecord *facts)
{
    if (pattern_matches("AMD|Hygon", facts->cpu_model) || has_flag(facts, "svm"))
        return VENDOR_AMD;
    if (pattern_matches("Intel", facts->cpu_model) || has_flag(facts, "vmx"))
        return VENDOR_INTEL;
    return VENDOR_ANY;
}

/* A CPU whose vendor is not known may be of any. */
static bool may_be_of(const FactsRecord *facts, Vendor vendor)
{
    Vendor own = exposure_cpu_vendor(facts);
    return vendor == VENDOR_ANY || own == VENDOR_ANY || own == vendor;
}

static const char *line_of(const FactsRecord *facts, const Mitigation *row)
{
    return text_map_get(facts->vulnerabilities, row->vulnerability);
}

bool exposure_has_thread_weakness(const FactsRecord *facts, const Mitigation *row)
{
    const Attack *attack = &row->attack;
    const char *line = attack->across_threads ? line_of(facts, row) : NULL;
    if (!line || g_str_equal(line, NOT_AFFECTED))
        return false;
    return strstr(line, "SMT vulnerable") ||
           (may_be_of(facts, attack->thread_vendor) &&
            !(attack->thread_safe && pattern_matches(attack->thread_safe, line)));
}

/* AMD's Automatic IBRS shares its words with Intel's enhanced IBRS, and does not do this. */
bool exposure_has_stibp_for(const FactsRecord *facts, const Mitigation *row)
{
    const char *line = text_map_get(facts->vulnerabilities, "spectre_v2");
    if (!row->attack.stibp || !line)
        return false;
    g_autofree char *pattern = g_strdup_printf("STIBP(: (%s)|$|[,;])", row->attack.stibp);
    return pattern_matches(pattern, line) ||
           (exposure_cpu_vendor(facts) == VENDOR_INTEL && pattern_matches("Enhanced|eIBRS", line));
}

static void add_gap(const Search *search, const Mitigation *row, Vectors vectors, GapCause cause,
                    const char *cure)
{
    const Gap gap = { row, row->vulnerability, row->attack.name, vectors, cause, cure };
    if (vectors)
        g_array_append_val(search->gaps, gap);
}

static bool lacks_microcode(const FactsRecord *facts, const Mitigation *row)
{
    const Attack *attack = &row->attack;
    return pattern_matches("(?i)no microcode", line_of(facts, row)) ||
           (attack->microcode_flags && may_be_of(facts, attack->microcode_vendor) &&
            facts_record_lacks_flag(facts, attack->microcode_flags));
}

/* A mitigation that is switched off and has no microcode has both gaps. */
static void add_switched_off(const Search *search, const Mitigation *row, Vectors vectors)
{
    bool is_asked = parameters_may_turn_off(search->words, row);
    bool is_impossible = lacks_microcode(search->facts, row);
    if (is_asked || (!is_impossible && row->attack.on))
        add_gap(search, row, vectors, GAP_SETTING, NULL);
    else if (!is_impossible)
        add_gap(search, row, vectors, GAP_OTHER,
                "boot a kernel that was built with its mitigation");
    if (is_impossible)
        add_gap(search, row, vectors, GAP_MICROCODE, NULL);
}

/* Whether any of them applies. */
static bool add_partials(const Search *search, const Mitigation *row)
{
    bool has_any = false;
    for_each_row(partial, row->attack.partials) {
        if (!partial->pattern || !pattern_matches(partial->pattern, line_of(search->facts, row)))
            continue;
        has_any = true;
        Vectors open = partial->open;
        if (partial->is_kernels_choice && search->facts->command_line &&
            *search->facts->command_line) {
            const char *own = parameters_find(search->words, row);
            if (!own || g_str_equal(own, row->attack.on))
                open &= vectors_dropped(search->words);
        }
        if (partial->cure)
            add_gap(search, row, open, GAP_OTHER, partial->cure);
        else if (open)
            add_switched_off(search, row, open);
    }
    return has_any;
}

/* The line on iTLB multihit tells of the splitting only while a VM runs, and the knob always. */
static MitigationState read_splitting(const Search *search, const Mitigation *row)
{
    MitigationState told =
        mitigation_classify(mitigation_of_file(row->vulnerability), line_of(search->facts, row));
    const char *knob = text_map_get(search->facts->all, "nx_huge_pages");
    if (told == STATE_MOOT || told == STATE_UNKNOWN)
        return told;
    if (knob && mitigation_classify(row, knob) != STATE_UNKNOWN)
        return mitigation_classify(row, knob);
    if (told == STATE_HIDDEN)
        return parameters_turn_off(search->words, row) ? STATE_OFF : STATE_ON;
    return told;
}

static MitigationState read_state(const Search *search, const Mitigation *row)
{
    const char *line = line_of(search->facts, row);
    if (row->knob)
        return read_splitting(search, row);
    /* Until kvm_intel is loaded, only the command line tells whether it will flush. */
    if (row->changes_at_run_time && g_str_equal(line, "Mitigation: PTE Inversion") &&
        parameters_turn_off(search->words, row))
        return STATE_OFF;
    return mitigation_classify(row, line);
}

static void add_own_gaps(const Search *search, const Mitigation *row)
{
    const Attack *attack = &row->attack;
    MitigationState state = read_state(search, row);
    if (state == STATE_OFF)
        add_switched_off(search, row, attack->open);
    else if (state == STATE_ATTEMPTED || state == STATE_UNAVAILABLE)
        add_gap(search, row, attack->open, GAP_MICROCODE, NULL);
    else if (state == STATE_HIDDEN && (row->parts || !add_partials(search, row)) &&
             may_be_of(search->facts, row->vendor))
        add_gap(search, row, attack->open, GAP_UNTOLD, NULL);
    else if (state == STATE_ON || state == STATE_MOOT)
        add_partials(search, row);
}

static void add_thread_gap(const Search *search, const Mitigation *row, bool has_core_scheduling)
{
    const char *line = line_of(search->facts, row);
    Vectors vectors = row->attack.across_threads;
    if (!exposure_has_thread_weakness(search->facts, row))
        return;
    if (has_core_scheduling)
        vectors &= ~(Vectors)VECTOR_GUEST_GUEST;
    if (strstr(line, "SMT vulnerable") ||
        (search->facts->smt_active == FLAG_YES && !exposure_has_stibp_for(search->facts, row)))
        add_gap(search, row, vectors, GAP_SMT, NULL);
    else if (strstr(line, "SMT Host state unknown"))
        add_gap(search, row, vectors, GAP_UNTOLD, NULL);
}

GArray *exposure_find(const FactsRecord *facts, bool has_core_scheduling)
{
    g_auto(GStrv) words = boot_line_kernel_words(text_or(facts->command_line, ""));
    const Search search = { facts, TEXTS(words), g_array_new(false, false, sizeof(Gap)) };
    mitigation_foreach(row) {
        const char *line = row->attack.name ? line_of(facts, row) : NOT_AFFECTED;
        if (!line && may_be_of(facts, row->vendor))
            add_gap(&search, row, row->attack.open, GAP_UNTOLD, NULL);
        if (!line || g_str_equal(line, NOT_AFFECTED))
            continue;
        add_own_gaps(&search, row);
        add_thread_gap(&search, row, has_core_scheduling);
    }
    text_map_foreach(file, line, facts->vulnerabilities) {
        g_auto(GStrv) unknown = mitigation_find_unknown_texts(file, line);
        const Gap gap = { NULL, file, file, ANY_BOUNDARY, GAP_UNKNOWN, NULL };
        if (*unknown)
            g_array_append_val(search.gaps, gap);
    }
    return search.gaps;
}

GArray *exposure_narrow(const GArray *gaps, Vectors vectors)
{
    GArray *narrowed = g_array_new(false, false, sizeof(Gap));
    for_each_struct(const Gap, gap, gaps) {
        Gap part = *gap;
        part.vectors &= vectors;
        if (part.vectors)
            g_array_append_val(narrowed, part);
    }
    return narrowed;
}

bool gaps_equal(const Gap *first, const Gap *second)
{
    return first->row == second->row && g_str_equal(first->file, second->file) &&
           first->vectors == second->vectors && first->cause == second->cause;
}
