#include "guardian/replay.h"

#include "guardian/account.h"
#include "guardian/cpu-mask.h"
#include "guardian/heirs.h"
#include "guardian/survey.h"

#include <errno.h>
#include <string.h>

/* Older kernels give a cpuset's parent its CPUs back only some time after they come online. */
#define MOST_PASSES 20
#define PASS_PAUSE_MS 100

/* A cgroup, an interrupt or a module that has gone took our change with it. */
static bool has_gone(const Entry *entry, int problem)
{
    return (problem == ENOENT || problem == ENODEV) && entry->knob != KNOB_SMT;
}

/* Adds the changes that it made to `changes`, and all else to `findings`. */
static bool restore_entry(const Entry *entry, Buffer *changes, Buffer *findings)
{
    const char *path = entry->path;
    const char *wanted = buffer_text(&entry->wanted);
    ScopedBuffer before = { 0 };
    ScopedBuffer after = { 0 };
    int problem = knob_read(path, &before);
    if (has_gone(entry, problem) || (!problem && entry_wants(entry, buffer_text(&before))))
        return true;
    if (entry_was_strengthened(entry, buffer_text(&before))) {
        account_add(findings, WIRE_LINE_KEPT, "%s", path);
        account_add(findings, WIRE_LINE_REMARK,
                    "%s was '%s' and is left at '%s', as someone else set it", path, wanted,
                    buffer_text(&before));
        return true;
    }
    /* After a failed "off" the file holds a number, and a second "off" would do nothing. */
    if (entry->knob == KNOB_SMT && strcmp(buffer_text(&before), "1") == 0)
        platform_write_setting(path, "on");

    problem = platform_write_setting(path, wanted);
    /* The kernel keeps some interrupts to itself. */
    if (entry->knob == KNOB_IRQ && (problem == EIO || problem == EPERM))
        return true;
    if (knob_read(path, &after) == 0 && entry_wants(entry, buffer_text(&after))) {
        account_add(changes, WIRE_LINE_CHANGE, "%s: '%s' is '%s' again", path, buffer_text(&before),
                    wanted);
        return true;
    }
    account_add(findings, WIRE_LINE_DIFFERENCE, "%s is '%s' and should be '%s'%s%s", path,
                buffer_text(&after), wanted, problem ? ": " : "", problem ? strerror(problem) : "");
    return false;
}

/* The CPUs are then as that switch left them, and whatever named others cannot be put back. */
static bool others_switched_smt(const Journal *journal)
{
    const Entry *smt = journal_find(journal, SMT_CONTROL_PATH);
    ScopedBuffer now = { 0 };
    return smt && knob_read(smt->path, &now) == 0 &&
           (entry_is_raised(smt) || entry_was_strengthened(smt, buffer_text(&now)));
}

/* The run had that CPU online for a while, or someone else has since taken it offline. */
static bool names_offline_cpu(const Journal *journal, const Entry *list)
{
    CpuMask cpus = mask_parse(buffer_text(&list->wanted));
    for (size_t i = 0; list->knob >= KNOB_CPUSET && i < journal->entry_count; i++) {
        const Entry *cpu = &journal->entries[i];
        if (cpu->knob == KNOB_CPU && entry_wants(cpu, "0") &&
            mask_has(&cpus, knob_cpu_number(cpu->path)))
            return true;
    }
    return false;
}

static void restore_online_part(const Entry *list)
{
    CpuMask wanted = mask_parse(buffer_text(&list->wanted));
    CpuMask online = mask_online();
    CpuMask part = mask_intersection(&wanted, &online);
    ScopedBuffer text = { 0 };
    mask_format(&part, &text);
    if (text.length > 0)
        platform_write_setting(list->path, buffer_text(&text));
}

static bool restore_knob(const Journal *journal, Knob knob, Buffer *changes, Buffer *findings)
{
    bool is_excused = knob > KNOB_SMT && others_switched_smt(journal);
    bool restored = true;
    for (size_t i = 0; i < journal->entry_count; i++) {
        const Entry *entry = &journal->entries[i];
        if (entry->knob != knob || (is_excused && knob == KNOB_CPU && !entry_is_raised(entry)))
            continue;
        ScopedBuffer found = { 0 };
        bool done = restore_entry(entry, changes, &found);
        if (!done && knob >= KNOB_CPUSET && (is_excused || names_offline_cpu(journal, entry))) {
            restore_online_part(entry);
            continue;
        }
        buffer_append(findings, buffer_text(&found), found.length);
        restored &= done;
    }
    return restored;
}

/* Threads come last, since a write to a cpuset makes the kernel forget their pinning too. */
static bool restore_from(const Ledger *ledger, Knob first, const Buffer *heirs, Buffer *account)
{
    for (int pass = 1;; pass++) {
        ScopedBuffer findings = { 0 };
        bool restored = true;
        for (Knob knob = first; knob < KNOB_NONE; knob++)
            restored &= restore_knob(&ledger->journal, knob, account, &findings);
        restored &= heirs_widen(heirs, account, &findings);
        restored &= threads_restore(&ledger->threads, account, &findings);
        if (restored || pass == MOST_PASSES) {
            buffer_append(account, buffer_text(&findings), findings.length);
            return restored;
        }
        platform_sleep_ms(PASS_PAUSE_MS);
    }
}

/* A daemon such as irqbalance moves interrupts by the hundred, so those share a line. */
static void report_kept(const Journal *journal, Buffer *account)
{
    const Entry *interrupt = NULL;
    int interrupts = 0;
    for (size_t i = 0; i < journal->entry_count; i++) {
        const Entry *entry = &journal->entries[i];
        if (!entry_is_raised(entry) || (entry->knob == KNOB_IRQ && interrupts++ > 0))
            continue;
        account_add(account, WIRE_LINE_KEPT, "%s", entry->path);
        if (entry->knob == KNOB_IRQ)
            interrupt = entry;
        else
            account_add(account, WIRE_LINE_REMARK,
                        "someone else set %s to '%s' during the run, so that is kept", entry->path,
                        buffer_text(&entry->wanted));
    }
    if (interrupt)
        account_add(
            account, WIRE_LINE_REMARK,
            "someone else moved %d interrupt(s) during the run, so that is kept; %s is '%s'",
            interrupts, interrupt->path, buffer_text(&interrupt->wanted));
}

static bool will_switch_cpus(const Journal *journal)
{
    for (size_t i = 0; i < journal->entry_count; i++) {
        const Entry *entry = &journal->entries[i];
        ScopedBuffer now = { 0 };
        if (knob_switches_cpus(entry->knob) && knob_read(entry->path, &now) == 0 &&
            !entry_wants(entry, buffer_text(&now)))
            return true;
    }
    return false;
}

static bool has_lists(const Journal *journal)
{
    for (size_t i = 0; i < journal->entry_count; i++)
        if (!knob_is_settable(journal->entries[i].knob))
            return true;
    return false;
}

/* Should this replay be cut short too, the next must not take its side effects for others' work. */
static void announce_switch(Ledger *ledger)
{
    ScopedBuffer record = { 0 };
    buffer_printf(&record, JOURNAL_UNSETTLED "\n");
    ledger_append(ledger, &record);
}

bool replay(Ledger *ledger, Buffer *account)
{
    const Journal *journal = &ledger->journal;
    if (journal->damaged_lines > 0)
        account_add(account, WIRE_LINE_REMARK, "skipped %d damaged line%s of the journal",
                    journal->damaged_lines, journal->damaged_lines == 1 ? "" : "s");
    survey_settings(ledger);
    /* These protections need not wait for a look at every thread. A failure shows again below. */
    ScopedBuffer ignored = { 0 };
    for (Knob knob = 0; knob < KNOB_SMT; knob++)
        restore_knob(journal, knob, account, &ignored);

    ScopedBuffer heirs = { 0 };
    bool switches = will_switch_cpus(journal);
    if (switches || has_lists(journal))
        survey_lists(ledger);
    if (switches) {
        survey_threads(ledger);
        heirs_find(journal, &heirs);
        announce_switch(ledger);
    }
    bool restored = restore_from(ledger, KNOB_FLUSH, &heirs, account);
    report_kept(journal, account);
    return restored;
}

void replay_side_effects(Ledger *ledger, Knob changed, const Buffer *heirs)
{
    const Journal *journal = &ledger->journal;
    const Entry *smt = journal_find(journal, SMT_CONTROL_PATH);
    ScopedBuffer now = { 0 };
    ScopedBuffer ignored = { 0 };
    knob_read(SMT_CONTROL_PATH, &now);
    bool was_found_on = smt && entry_wants(smt, "on");
    bool is_off = was_found_on && !entry_wants(smt, buffer_text(&now));
    /* SMT also brings back the CPUs that were found offline. If it was found off, that is asked. */
    bool is_back_on = changed == KNOB_SMT && was_found_on && !is_off;
    if (is_off || (!is_back_on && survey_misses_cpus(journal))) {
        heirs_widen(heirs, &ignored, &ignored);
        threads_restore(&ledger->threads, &ignored, &ignored);
    } else if (restore_from(ledger, is_back_on ? KNOB_CPU : KNOB_CPUSET, heirs, &ignored)) {
        ledger_settle(ledger);
    }
}
