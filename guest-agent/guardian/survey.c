#include "guardian/survey.h"

#include "guardian/cpu-mask.h"
#include "guardian/cpusets.h"

#include <errno.h>
#include <string.h>

/* libvirt holds an empty VM for an instant, to ask the kernel about the CPU. */
#define CONFIRMATION_MS 100

bool survey_misses_cpus(const Journal *journal)
{
    journal_foreach(entry, journal)
        if (entry->role == ROLE_CPU_ONLINE && !entry_wants(entry, "0") &&
            kernel_file_holds(entry->path, "0"))
            return true;
    return false;
}

static CpuPhase find_phase(const Journal *journal)
{
    if (!journal->is_current)
        return CPUS_OUTSTANDING;
    if (journal->is_settled)
        return CPUS_SETTLED;
    bool are_away = kernel_file_holds(SMT_CONTROL_PATH, "off") && survey_misses_cpus(journal);
    return are_away ? CPUS_AWAY : CPUS_OUTSTANDING;
}

static bool smt_is_as_wanted(const Journal *journal)
{
    const Entry *smt = journal_find(journal, SMT_CONTROL_PATH);
    return !smt ||
           (!entry_is_raised(smt) && kernel_file_holds(smt->path, buffer_text(&smt->wanted)));
}

static bool is_left_to_daemons(const Entry *entry)
{
    KnobId id = knob_by_path(entry->path);
    return id != KNOB_UNKNOWN && knob_table[id].is_retuned && entry->tried.length == 0;
}

/* Whether the kernel may have changed the file by itself, in answer to a write of ours. */
static bool may_be_side_effect(const Journal *journal, const Entry *entry)
{
    if (entry->role == ROLE_CPU_ONLINE)
        return !journal->is_settled || !smt_is_as_wanted(journal);
    /* If someone else's value of the leader is kept, so is what comes with it. */
    const Entry *leader = journal_find_leader(journal, entry);
    if (leader && leader->tried.length > 0 && !entry_is_raised(leader))
        return true;
    return entry->role == ROLE_CPU_KNOB && !journal->is_settled && !is_left_to_daemons(entry);
}

const Entry *survey_settings(Journal *journal)
{
    const Entry *first = NULL;
    /* SMT comes before the CPUs in a journal, and decides whether their states are its doing. */
    for (size_t i = 0; journal->is_current && i < journal->entry_count; i++) {
        const Entry *entry = &journal->entries[i];
        ScopedBuffer now = { 0 };
        if (!role_is_settable(entry->role) || kernel_file_read(entry->path, &now) != 0)
            continue;
        const char *value = buffer_text(&now);
        if (entry_wants(entry, value) || entry_may_have_left(entry, value) ||
            !kernel_file_accepts(entry->path, value) || may_be_side_effect(journal, entry))
            continue;
        if (!first && !is_left_to_daemons(entry))
            first = entry;
        journal_append_record(journal, RECORD_RAISED, entry->path, value);
    }
    return first;
}

/*
 * A write that the kernel has refused looks like one of the value that was there. So that value is
 * kept only where it is the safer one, and a mistyped attempt to protect the host leaves it no
 * weaker than it was found.
 */
void survey_written(Journal *journal, const char *path)
{
    const Entry *entry = journal_find(journal, path);
    ScopedBuffer now = { 0 };
    if (!entry || kernel_file_read(path, &now) != 0)
        return;
    const char *value = buffer_text(&now);
    if (entry_wants(entry, value) || !kernel_file_accepts(entry->path, value))
        return;
    bool is_kept = kernel_file_is_stronger(path, value, buffer_text(&entry->wanted));
    if (entry->role == ROLE_CPU_ONLINE)
        is_kept = strcmp(value, "0") == 0 || smt_is_as_wanted(journal);
    else if (entry->role == ROLE_CPU_KNOB)
        is_kept |= !entry_may_have_left(entry, value);
    if (is_kept)
        journal_append_record(journal, RECORD_RAISED, entry->path, value);
}

void survey_new_cpus(Journal *journal)
{
    ScopedBuffer paths = { 0 };
    ScopedBuffer records = { 0 };
    kernel_file_list_settable(&paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        ScopedBuffer now = { 0 };
        if (kernel_file_role(path) == ROLE_CPU_KNOB && !journal_find(journal, path) &&
            kernel_file_read(path, &now) == 0 && kernel_file_accepts(path, buffer_text(&now)))
            journal_format_record(&records, RECORD_FOUND, path, buffer_text(&now));
    }
    journal_append(journal, &records);
}

int survey_lists(Journal *journal)
{
    CpuPhase phase = find_phase(journal);
    CpuMask online = mask_online();
    bool misses_cpus = survey_misses_cpus(journal);
    ScopedBuffer paths = { 0 };
    ScopedBuffer records = { 0 };
    cpusets_list(&paths);
    platform_glob(IRQ_AFFINITY_PATTERN, &paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        ScopedBuffer now = { 0 };
        if (kernel_file_read(path, &now) != 0 || !kernel_file_accepts(path, buffer_text(&now)))
            continue;
        const Entry *entry = journal_find(journal, path);
        const char *value = buffer_text(&now);
        /* A list that a new cpuset has copied from its shrunken parent is not one to go back to. */
        if (!entry &&
            !(misses_cpus && kernel_file_role(path) == ROLE_CPUSET && cpusets_match_parent(path)))
            journal_format_record(&records, RECORD_FOUND, path, value);
        if (!entry || entry_wants(entry, value) || phase == CPUS_OUTSTANDING)
            continue;
        CpuMask cpus = mask_parse(value);
        CpuMask wanted = mask_parse(buffer_text(&entry->wanted));
        if (phase == CPUS_SETTLED || !mask_follows_from(&cpus, &wanted, &online))
            journal_format_record(&records, RECORD_RAISED, path, value);
    }
    return paths.failed ? ENOMEM : journal_append(journal, &records);
}

int survey_threads(Journal *journal)
{
    if (!threads_note(&journal->threads, find_phase(journal)))
        return ENOMEM;
    return journal_save_threads(journal);
}

void survey_child_cpusets(const Journal *journal, Buffer *child_cpusets)
{
    ScopedBuffer paths = { 0 };
    cpusets_list(&paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        if (!journal_find(journal, path) && cpusets_match_parent(path))
            wire_put_text(child_cpusets, path);
    }
}

static bool find_vm(const char *own_prefix, Buffer *description)
{
    ScopedBuffer vms = { 0 };
    buffer_clear(description);
    platform_list_vms(&vms);
    for (WireReader list = wire_reader(&vms); wire_has_more(&list);) {
        int pid = (int)wire_get_int(&list);
        const char *name = wire_get_text(&list);
        if (own_prefix[0] == '\0' || strncmp(name, own_prefix, strlen(own_prefix)) != 0) {
            buffer_printf(description, "%s (process %d)", name, pid);
            return true;
        }
    }
    /* A host that cannot be seen is not known to be empty. */
    if (vms.failed)
        buffer_printf(description, "unknown, since /proc cannot be read");
    return vms.failed;
}

bool survey_other_vms(const char *own_prefix, Buffer *description)
{
    if (!find_vm(own_prefix, description))
        return false;
    platform_sleep_ms(CONFIRMATION_MS);
    return find_vm(own_prefix, description);
}
