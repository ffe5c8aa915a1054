/*
 * Replay writes back each entry of the journal, role by role, and reads it back. A value that
 * someone else has set meanwhile is kept and reported. Each step is idempotent, so a replay that is
 * cut short can simply be run again.
 */
#include "guardian/replay.h"

#include "guardian/cpu-mask.h"
#include "guardian/cpusets.h"
#include "guardian/survey.h"

#include <errno.h>
#include <string.h>

/* Older kernels give a cpuset's parent its CPUs back only some time after they come online. */
#define MOST_PASSES 20
#define PASS_PAUSE_MS 100

/* Adds the changes that it made to `changes`, and all else to `findings`. */
static bool restore_entry(const Entry *entry, Buffer *changes, Buffer *findings)
{
    const char *path = entry->path;
    const char *wanted = buffer_text(&entry->wanted);
    ScopedBuffer before = { 0 };
    ScopedBuffer after = { 0 };
    int problem = kernel_file_read(path, &before);
    /* A cgroup, an interrupt or a module that has gone took our change with it. */
    bool has_gone = (problem == ENOENT || problem == ENODEV) && entry->role != ROLE_SMT;
    /* cpufreq keeps the files of a CPU that is offline, and refuses to read them. */
    has_gone |= (problem == EBUSY || problem == EINVAL) && entry->role == ROLE_CPU_KNOB;
    if (has_gone || (!problem && entry_wants(entry, buffer_text(&before))))
        return true;
    if (entry_was_strengthened(entry, buffer_text(&before))) {
        wire_put_line(findings, WIRE_LINE_KEPT, "%s", path);
        wire_put_line(findings, WIRE_LINE_REMARK,
                      "%s was '%s' and is left at '%s', as someone else set it", path, wanted,
                      buffer_text(&before));
        return true;
    }
    /* After a failed "off" the file holds a number, and a second "off" would do nothing. */
    if (entry->role == ROLE_SMT && buffer_is(&before, "1"))
        platform_write_setting(path, "on");

    problem = platform_write_setting(path, wanted);
    /* The kernel keeps some interrupts to itself. */
    if (entry->role == ROLE_IRQ && (problem == EIO || problem == EPERM))
        return true;
    if (kernel_file_read(path, &after) == 0 && entry_wants(entry, buffer_text(&after))) {
        wire_put_line(changes, WIRE_LINE_CHANGE, "%s: '%s' is '%s' again", path,
                      buffer_text(&before), wanted);
        return true;
    }
    wire_put_line(findings, WIRE_LINE_DIFFERENCE, "%s is '%s' and should be '%s'%s%s", path,
                  buffer_text(&after), wanted, problem ? ": " : "",
                  problem ? strerror(problem) : "");
    return false;
}

/* The run had that CPU online for a while, or someone else has since taken it offline. */
static bool names_offline_cpu(const Journal *journal, const Entry *list)
{
    CpuMask cpus = mask_parse(buffer_text(&list->wanted));
    journal_foreach(cpu, journal)
        if (cpu->role == ROLE_CPU_ONLINE && entry_wants(cpu, "0") &&
            mask_has(&cpus, kernel_file_cpu(cpu->path)))
            return true;
    return false;
}

static bool restore_role(const Journal *journal, FileRole role, Buffer *changes, Buffer *findings)
{
    /* If others switched SMT, the CPUs stay so, and a list of absent ones cannot be put back. */
    const Entry *smt = journal_find(journal, SMT_CONTROL_PATH);
    ScopedBuffer now = { 0 };
    bool is_excused = role > ROLE_SMT && smt && kernel_file_read(smt->path, &now) == 0 &&
                      (entry_is_raised(smt) || entry_was_strengthened(smt, buffer_text(&now)));
    bool restored = true;
    journal_foreach(entry, journal) {
        if (entry->role != role ||
            (is_excused && role == ROLE_CPU_ONLINE && !entry_is_raised(entry)))
            continue;
        ScopedBuffer found = { 0 };
        bool done = restore_entry(entry, changes, &found);
        if (!done && role >= ROLE_CPUSET && (is_excused || names_offline_cpu(journal, entry))) {
            /* It gets those of its CPUs that are online. */
            CpuMask wanted = mask_parse(buffer_text(&entry->wanted));
            CpuMask online = mask_online();
            CpuMask part = mask_intersection(&wanted, &online);
            ScopedBuffer list = { 0 };
            mask_format(&part, &list);
            if (list.length > 0)
                platform_write_setting(entry->path, buffer_text(&list));
            continue;
        }
        buffer_append(findings, buffer_text(&found), found.length);
        restored &= done;
    }
    return restored;
}

/* Threads come last, since a write to a cpuset makes the kernel forget their pinning too. */
static bool restore_from(const Journal *journal, FileRole first, const Buffer *child_cpusets,
                         Buffer *report)
{
    for (int pass = 1;; pass++) {
        ScopedBuffer findings = { 0 };
        bool restored = true;
        for (FileRole role = first; role < ROLE_NONE; role++)
            restored &= restore_role(journal, role, report, &findings);
        restored &= cpusets_widen(child_cpusets, report, &findings);
        restored &= threads_restore(&journal->threads, report, &findings);
        if (restored || pass == MOST_PASSES) {
            buffer_append(report, buffer_text(&findings), findings.length);
            return restored;
        }
        platform_sleep_ms(PASS_PAUSE_MS);
    }
}

/* A daemon such as tuned changes a knob on every CPU, so the first of its files speaks for all. */
static void report_kept_knob(const Journal *journal, KnobId id, Buffer *report)
{
    const Entry *first = NULL;
    int others = 0;
    journal_foreach(entry, journal) {
        if (!entry_is_raised(entry) || !knob_path_matches(knob_table[id].path, entry->path))
            continue;
        wire_put_line(report, WIRE_LINE_KEPT, "%s", entry->path);
        if (first)
            others++;
        else
            first = entry;
    }
    ScopedBuffer rest = { 0 };
    if (others > 0)
        buffer_printf(&rest, ", as are their changes to %d more such file(s)", others);
    if (first)
        wire_put_line(report, WIRE_LINE_REMARK,
                      "someone else set %s to '%s' during the run, so that is kept%s", first->path,
                      buffer_text(&first->wanted), buffer_text(&rest));
}

/* A daemon such as irqbalance moves interrupts by the hundred, so those share a line. */
static void report_kept(const Journal *journal, Buffer *report)
{
    const Entry *interrupt = NULL;
    int interrupts = 0;
    knob_foreach(id)
        report_kept_knob(journal, id, report);
    journal_foreach(entry, journal) {
        if (!entry_is_raised(entry) || knob_by_path(entry->path) != KNOB_UNKNOWN ||
            (entry->role == ROLE_IRQ && interrupts++ > 0))
            continue;
        wire_put_line(report, WIRE_LINE_KEPT, "%s", entry->path);
        if (entry->role == ROLE_IRQ)
            interrupt = entry;
        else
            wire_put_line(report, WIRE_LINE_REMARK,
                          "someone else set %s to '%s' during the run, so that is kept",
                          entry->path, buffer_text(&entry->wanted));
    }
    if (interrupt)
        wire_put_line(
            report, WIRE_LINE_REMARK,
            "someone else moved %d interrupt(s) during the run, so that is kept; %s is '%s'",
            interrupts, interrupt->path, buffer_text(&interrupt->wanted));
}

bool replay(Journal *journal, Buffer *report)
{
    if (journal->damaged_lines > 0)
        wire_put_line(report, WIRE_LINE_REMARK, "skipped %d damaged line%s of the journal",
                      journal->damaged_lines, journal->damaged_lines == 1 ? "" : "s");
    survey_settings(journal);
    /* These protections need not wait for a look at every thread. A failure shows again below. */
    ScopedBuffer ignored = { 0 };
    restore_role(journal, ROLE_KNOB, report, &ignored);
    /* A CPU that the run brought online must have its knobs back before it goes again. */
    restore_role(journal, ROLE_CPU_KNOB, report, &ignored);

    bool will_switch_cpus = false;
    bool has_lists = false;
    journal_foreach(entry, journal) {
        ScopedBuffer now = { 0 };
        has_lists |= !role_is_settable(entry->role);
        if (!will_switch_cpus && role_switches_cpus(entry->role) &&
            kernel_file_read(entry->path, &now) == 0)
            will_switch_cpus = !entry_wants(entry, buffer_text(&now));
    }
    if (will_switch_cpus || has_lists)
        survey_lists(journal);
    ScopedBuffer child_cpusets = { 0 };
    if (will_switch_cpus) {
        survey_threads(journal);
        survey_child_cpusets(journal, &child_cpusets);
        /* Should this replay be cut short, the next must not take its side effects for others'. */
        journal_set_settled(journal, false);
    }
    bool restored = restore_from(journal, ROLE_KNOB, &child_cpusets, report);
    report_kept(journal, report);
    return restored;
}

void replay_side_effects(Journal *journal, FileRole changed, const Buffer *child_cpusets)
{
    const Entry *smt = journal_find(journal, SMT_CONTROL_PATH);
    ScopedBuffer now = { 0 };
    ScopedBuffer ignored = { 0 };
    kernel_file_read(SMT_CONTROL_PATH, &now);
    bool was_found_on = smt && entry_wants(smt, "on");
    bool is_off = was_found_on && !entry_wants(smt, buffer_text(&now));
    /* SMT also brings back the CPUs that were found offline. If it was found off, that is asked. */
    bool is_back_on = changed == ROLE_SMT && was_found_on && !is_off;
    if (is_off || (!is_back_on && survey_misses_cpus(journal))) {
        cpusets_widen(child_cpusets, &ignored, &ignored);
        threads_restore(&journal->threads, &ignored, &ignored);
    } else if (restore_from(journal, is_back_on ? ROLE_CPU_ONLINE : ROLE_CPU_KNOB, child_cpusets,
                            &ignored)) {
        journal_set_settled(journal, true);
    }
}
