#include "guardian/survey.h"

#include "guardian/cpu-mask.h"
#include "guardian/heirs.h"

#include <errno.h>
#include <string.h>

static bool reads(const char *path, const char *value)
{
    ScopedBuffer now = { 0 };
    return knob_read(path, &now) == 0 && strcmp(buffer_text(&now), value) == 0;
}

bool survey_misses_cpus(const Journal *journal)
{
    for (size_t i = 0; i < journal->entry_count; i++) {
        const Entry *entry = &journal->entries[i];
        if (entry->knob == KNOB_CPU && !entry_wants(entry, "0") && reads(entry->path, "0"))
            return true;
    }
    return false;
}

static CpuPhase find_phase(const Ledger *ledger)
{
    if (!ledger->is_current)
        return CPUS_OUTSTANDING;
    if (ledger->journal.is_settled)
        return CPUS_SETTLED;
    bool are_away = reads(SMT_CONTROL_PATH, "off") && survey_misses_cpus(&ledger->journal);
    return are_away ? CPUS_AWAY : CPUS_OUTSTANDING;
}

static bool smt_is_as_wanted(const Journal *journal)
{
    const Entry *smt = journal_find(journal, SMT_CONTROL_PATH);
    return !smt || (!entry_is_raised(smt) && reads(smt->path, buffer_text(&smt->wanted)));
}

static void adopt(Ledger *ledger, const Entry *entry, const char *value)
{
    ScopedBuffer record = { 0 };
    journal_format_record(&record, RECORD_RAISED, entry->path, value);
    ledger_append(ledger, &record);
}

const Entry *survey_settings(Ledger *ledger)
{
    const Journal *journal = &ledger->journal;
    const Entry *first = NULL;
    /* SMT comes before the CPUs in a journal, and decides whether their states are its doing. */
    for (size_t i = 0; ledger->is_current && i < journal->entry_count; i++) {
        const Entry *entry = &journal->entries[i];
        ScopedBuffer now = { 0 };
        if (!knob_is_settable(entry->knob) || knob_read(entry->path, &now) != 0)
            continue;
        const char *value = buffer_text(&now);
        if (entry_wants(entry, value) || entry_may_have_left(entry, value) ||
            !knob_accepts(entry->knob, value) ||
            (entry->knob == KNOB_CPU && !(journal->is_settled && smt_is_as_wanted(journal))))
            continue;
        adopt(ledger, entry, value);
        first = first ? first : entry;
    }
    return first;
}

/*
 * A write that the kernel has refused looks like one of the value that was there. So that value is
 * kept only where it is the safer one, and a mistyped attempt to protect the host leaves it no
 * weaker than it was found.
 */
void survey_written(Ledger *ledger, const char *path)
{
    const Journal *journal = &ledger->journal;
    const Entry *entry = journal_find(journal, path);
    ScopedBuffer now = { 0 };
    if (!entry || knob_read(path, &now) != 0)
        return;
    const char *value = buffer_text(&now);
    if (entry_wants(entry, value) || !knob_accepts(entry->knob, value))
        return;
    bool is_kept = entry->knob == KNOB_CPU
                       ? strcmp(value, "0") == 0 || smt_is_as_wanted(journal)
                       : knob_is_stronger(entry->knob, value, buffer_text(&entry->wanted));
    if (is_kept)
        adopt(ledger, entry, value);
}

static bool was_changed_by_others(const Entry *entry, const char *value, CpuPhase phase,
                                  const CpuMask *online)
{
    if (entry_wants(entry, value) || phase == CPUS_OUTSTANDING)
        return false;
    if (phase == CPUS_SETTLED)
        return true;
    CpuMask now = mask_parse(value);
    CpuMask wanted = mask_parse(buffer_text(&entry->wanted));
    return !mask_follows_from(&now, &wanted, online);
}

int survey_lists(Ledger *ledger)
{
    const Journal *journal = &ledger->journal;
    CpuPhase phase = find_phase(ledger);
    CpuMask online = mask_online();
    bool misses_cpus = survey_misses_cpus(journal);
    ScopedBuffer paths = { 0 };
    ScopedBuffer records = { 0 };
    knob_list_cpusets(&paths);
    platform_glob(IRQ_AFFINITY_PATTERN, &paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        ScopedBuffer now = { 0 };
        if (knob_read(path, &now) != 0 || !knob_accepts(knob_at(path), buffer_text(&now)))
            continue;
        const Entry *entry = journal_find(journal, path);
        /* A list that a new cpuset has copied from its shrunken parent is not one to go back to. */
        if (!entry && !(misses_cpus && knob_at(path) == KNOB_CPUSET && heir_matches_parent(path)))
            journal_format_record(&records, RECORD_FOUND, path, buffer_text(&now));
        else if (entry && was_changed_by_others(entry, buffer_text(&now), phase, &online))
            journal_format_record(&records, RECORD_RAISED, path, buffer_text(&now));
    }
    return paths.failed ? ENOMEM : ledger_append(ledger, &records);
}

int survey_threads(Ledger *ledger)
{
    if (!threads_note(&ledger->threads, find_phase(ledger)))
        return ENOMEM;
    return ledger_save_threads(ledger);
}
