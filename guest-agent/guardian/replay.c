#include "guardian/replay.h"

#include "guardian/heirs.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Older kernels give a cpuset's parent its CPUs back only some time after they come online. */
#define MOST_PASSES 20
#define PASS_PAUSE_MS 100

void account_add(Buffer *account, WireLine kind, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    wire_put_int(account, kind);
    wire_put_text(account, line);
}

static bool is_wanted(const Entry *entry, const Buffer *value)
{
    return strcmp(buffer_text(value), buffer_text(&entry->wanted)) == 0;
}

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
    if (entry->raised)
        account_add(findings, WIRE_LINE_REMARK,
                    "someone else set %s to '%s' during the run, so that is kept", path, wanted);
    if (has_gone(entry, problem) || (!problem && is_wanted(entry, &before)))
        return true;
    if (entry_was_strengthened(entry, buffer_text(&before))) {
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
    if (knob_read(path, &after) == 0 && is_wanted(entry, &after)) {
        account_add(changes, WIRE_LINE_CHANGE, "%s: '%s' is '%s' again", path, buffer_text(&before),
                    wanted);
        return true;
    }
    account_add(findings, WIRE_LINE_DIFFERENCE, "%s is '%s' and should be '%s'%s%s", path,
                buffer_text(&after), wanted, problem ? ": " : "", problem ? strerror(problem) : "");
    return false;
}

/* Siblings then stay offline, and whatever named them cannot be put back. */
static bool smt_stays_off(const Journal *journal)
{
    const Entry *smt = journal_find(journal, SMT_CONTROL_PATH);
    ScopedBuffer now = { 0 };
    return smt && knob_read(smt->path, &now) == 0 &&
           (smt->raised || entry_was_strengthened(smt, buffer_text(&now)));
}

/* A list that was recorded while the run had extra CPUs online cannot keep them. */
static bool names_borrowed_cpu(const Journal *journal, const Entry *list)
{
    for (size_t i = 0; list->knob >= KNOB_CPUSET && i < journal->entry_count; i++) {
        const Entry *cpu = &journal->entries[i];
        if (cpu->knob == KNOB_CPU && strcmp(buffer_text(&cpu->wanted), "0") == 0 &&
            knob_list_names_cpu(buffer_text(&list->wanted), cpu->path))
            return true;
    }
    return false;
}

static bool restore_pass(const Journal *journal, Knob first, Buffer *changes, Buffer *findings)
{
    bool restored = true;
    for (Knob knob = first; knob < KNOB_NONE; knob++) {
        bool excused = knob > KNOB_SMT && smt_stays_off(journal);
        for (size_t i = 0; i < journal->entry_count; i++) {
            const Entry *entry = &journal->entries[i];
            if (entry->knob != knob)
                continue;
            ScopedBuffer found = { 0 };
            bool done = restore_entry(entry, changes, &found);
            if (excused || (!done && names_borrowed_cpu(journal, entry)))
                continue;
            buffer_append(findings, buffer_text(&found), found.length);
            restored &= done;
        }
    }
    return restored;
}

static bool restore_from(const Journal *journal, Knob first, const Buffer *heirs, Buffer *account)
{
    for (int pass = 1;; pass++) {
        ScopedBuffer findings = { 0 };
        bool restored = restore_pass(journal, first, account, &findings);
        restored &= heirs_widen(heirs, account, &findings);
        if (restored || pass == MOST_PASSES) {
            buffer_append(account, buffer_text(&findings), findings.length);
            return restored;
        }
        platform_sleep_ms(PASS_PAUSE_MS);
    }
}

bool replay(const Journal *journal, Buffer *account)
{
    if (journal->damaged_lines > 0)
        account_add(account, WIRE_LINE_REMARK, "skipped %d damaged line%s of " JOURNAL_PATH,
                    journal->damaged_lines, journal->damaged_lines == 1 ? "" : "s");
    ScopedBuffer heirs = { 0 };
    heirs_find(journal, &heirs);
    return restore_from(journal, KNOB_FLUSH, &heirs, account);
}

bool replay_misses_cpus(const Journal *journal)
{
    for (size_t i = 0; i < journal->entry_count; i++) {
        const Entry *entry = &journal->entries[i];
        ScopedBuffer now = { 0 };
        if (entry->knob == KNOB_CPU && knob_read(entry->path, &now) == 0 &&
            strcmp(buffer_text(&now), "0") == 0 && !is_wanted(entry, &now))
            return true;
    }
    return false;
}

void replay_side_effects(const Journal *journal, Knob changed, const Buffer *heirs)
{
    /* Where SMT was found off, the CPUs that were found offline are the ones now asked for. */
    const Entry *smt = journal_find(journal, SMT_CONTROL_PATH);
    ScopedBuffer ignored = { 0 };
    if (changed == KNOB_SMT && smt && strcmp(buffer_text(&smt->wanted), "on") == 0)
        restore_from(journal, KNOB_CPU, heirs, &ignored);
    else if (!replay_misses_cpus(journal))
        restore_from(journal, KNOB_CPUSET, heirs, &ignored);
    else
        heirs_widen(heirs, &ignored, &ignored);
}
