#include "guardian/host-lock.h"

#include "boot/trial.h"
#include "guardian/replay.h"
#include "guardian/survey.h"

#include <errno.h>
#include <string.h>

#define HEARTBEAT_PATH RUN_DIRECTORY "/heartbeat"
#define LOCK_TIMEOUT_NS (60 * NS_PER_S)
#define LOCK_POLL_MS 50
#define DEATH_TIMEOUT_NS NS_PER_S

bool host_lock_guardian_is_stuck(void)
{
    ProcessIdentity guardian;
    return platform_heartbeat_read(HEARTBEAT_PATH, &guardian) == HEARTBEAT_STUCK;
}

static WireHostState inspect_journal(Buffer *holder)
{
    /* The hold is checked twice, so a run that starts or ends meanwhile is not taken for dead. */
    bool held = journal_is_held();
    ScopedJournal journal = { 0 };
    int problem = journal_load(&journal);
    buffer_printf(holder, "%s", journal.holder.length ? journal.holder.data : "an unknown run");
    ProcessIdentity guardian;
    Heartbeat heartbeat = platform_heartbeat_read(HEARTBEAT_PATH, &guardian);
    if (heartbeat == HEARTBEAT_STUCK) {
        buffer_printf(holder, ", whose guardian, process %d, does not answer", guardian.pid);
        return WIRE_ABANDONED;
    }
    if (held || journal_is_held() || heartbeat == HEARTBEAT_ALIVE)
        return WIRE_ACTIVE;
    bool is_unknown = !problem && journal.unknown_format;
    return journal.is_outstanding || is_unknown ? WIRE_ABANDONED : WIRE_IDLE;
}

WireHostState host_lock_inspect(Buffer *holder)
{
    ScopedBuffer of_journal = { 0 };
    ScopedBuffer of_boots = { 0 };
    /* In this order, since a guardian starts a reboot before it lets the journal go. */
    WireHostState journal = inspect_journal(&of_journal);
    WireHostState boots = trial_inspect(&of_boots);
    bool boots_decide = journal == WIRE_IDLE || (journal != WIRE_ACTIVE && boots == WIRE_ACTIVE);
    buffer_printf(holder, "%s", buffer_text(boots_decide ? &of_boots : &of_journal));
    return boots_decide ? boots : journal;
}

static WireType check_not_active(WireHostState (*inspect)(Buffer *holder), Buffer *reply)
{
    ScopedBuffer holder = { 0 };
    if (inspect(&holder) != WIRE_ACTIVE)
        return WIRE_OK;
    return wire_put_error(reply, WIRE_BUSY, "another run has this host: %s", buffer_text(&holder));
}

WireType host_lock_prepare(Buffer *reply)
{
    static const char *const directories[] = { RUN_DIRECTORY, STATE_DIRECTORY };
    if (check_not_active(inspect_journal, reply) != WIRE_OK)
        return WIRE_ERROR;
    if (platform_user_id() != 0)
        return wire_put_error(reply, WIRE_REFUSED, "changing this host needs root: use sudo");
    for (size_t i = 0; i < sizeof directories / sizeof directories[0]; i++) {
        int problem = platform_ensure_root_directory(directories[i]);
        if (problem)
            return wire_put_error(reply, WIRE_REFUSED,
                                  "%s must be a directory that only root can write to: %s",
                                  directories[i], strerror(problem));
    }
    return WIRE_OK;
}

/* A holder that is no run is restoring the host, and soon done. */
static WireType take_lock(Stream *lock, Buffer *reply)
{
    if (host_lock_prepare(reply) != WIRE_OK)
        return WIRE_ERROR;
    /*
     * A stuck guardian that waits for a frozen disk or a CPU cannot die, and keeps its locks. But
     * after SIGKILL it runs no more code of its own, so new files may stand for those it holds.
     */
    ProcessIdentity guardian;
    if (platform_heartbeat_read(HEARTBEAT_PATH, &guardian) == HEARTBEAT_STUCK &&
        !platform_kill_process_within(&guardian, DEATH_TIMEOUT_NS) &&
        host_lock_guardian_is_stuck()) {
        journal_break_hold();
        platform_remove_file(LOCK_PATH);
        platform_remove_file(HEARTBEAT_PATH);
    }

    int64_t deadline_ns = platform_monotonic_ns() + LOCK_TIMEOUT_NS;
    int problem;
    while ((problem = platform_lock(LOCK_PATH, lock)) == EAGAIN) {
        if (platform_monotonic_ns() > deadline_ns)
            return wire_put_error(reply, WIRE_BUSY, "another process holds " LOCK_PATH);
        platform_sleep_ms(LOCK_POLL_MS);
        if (check_not_active(inspect_journal, reply) != WIRE_OK)
            return WIRE_ERROR;
    }
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot lock " LOCK_PATH ": %s",
                              strerror(problem));
    platform_remove_file(HEARTBEAT_PATH);
    return WIRE_OK;
}

static bool replay_abandoned(Buffer *report)
{
    ScopedJournal journal = { 0 };
    int problem = journal_load(&journal);
    if (problem == ENOENT)
        return true;
    if (problem || journal.unknown_format) {
        wire_put_line(report, WIRE_LINE_DIFFERENCE, "cannot read %s: %s", journal.path,
                      problem ? strerror(problem) : "a newer vmtax wrote it");
        return false;
    }
    if (journal.is_outstanding && !replay(&journal, report))
        return false;
    if (!journal.is_outstanding && journal.entry_count > 0)
        wire_put_line(report, WIRE_LINE_REMARK,
                      "discarded the journal of an earlier boot, whose changes ended with it");
    journal_remove(&journal, report);
    return true;
}

WireType host_lock_restore(Buffer *reply)
{
    ScopedBuffer holder = { 0 };
    bool has_files = platform_path_exists(JOURNAL_PATH) ||
                     platform_path_exists(DISK_JOURNAL_PATH) ||
                     platform_path_exists(HEARTBEAT_PATH);
    if ((!has_files || platform_user_id() != 0) && host_lock_inspect(&holder) == WIRE_IDLE)
        return WIRE_OK;
    Stream lock = STREAM_NONE;
    if (take_lock(&lock, reply) != WIRE_OK)
        return WIRE_ERROR;
    WireType outcome = check_not_active(trial_inspect, reply);
    if (outcome == WIRE_OK) {
        replay_abandoned(reply);
        trial_wind_up(reply);
    }
    platform_close(lock);
    return outcome;
}

static WireType cannot_write(const char *path, int problem, Buffer *reply)
{
    return wire_put_error(reply, WIRE_FAILED, "cannot write %s: %s", path, strerror(problem));
}

/* Appends the settings that have been written since the last call, as wire texts. */
static void renew_watch(HostLock *lock, Buffer *written)
{
    ScopedBuffer paths = { 0 };
    Stream watch = STREAM_NONE;
    Buffer watched = { 0 };
    kernel_file_list_watched(&paths);
    platform_watch_writes(&paths, WATCH_UNTIL_CLOSED, &watch, &watched);
    if (lock->watch != STREAM_NONE)
        platform_end_write_watch(lock->watch, &lock->watched, written);
    buffer_clear(&lock->watched);
    lock->watch = watch;
    lock->watched = watched;
}

static WireType start_journal(HostLock *lock, const char *holder, int64_t lease_ns, Buffer *reply)
{
    ScopedBuffer boot_id = { 0 };
    int problem = kernel_file_read(BOOT_ID_PATH, &boot_id);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot read " BOOT_ID_PATH ": %s",
                              strerror(problem));
    renew_watch(lock, NULL);
    problem = journal_create(&lock->journal, buffer_text(&boot_id), holder);
    if (problem)
        return cannot_write(lock->journal.path, problem, reply);
    problem = platform_heartbeat_start(HEARTBEAT_PATH, lease_ns);
    if (!problem)
        return WIRE_OK;
    journal_remove(&lock->journal, reply);
    return cannot_write(HEARTBEAT_PATH, problem, reply);
}

static WireType settle_earlier_run(const char *guests, Buffer *reply)
{
    ScopedBuffer report = { 0 };
    bool is_ours = trial_claim(guests);
    if (!is_ours && check_not_active(trial_inspect, reply) != WIRE_OK)
        return WIRE_ERROR;
    if (!replay_abandoned(&report) || !(is_ours || trial_wind_up(&report)))
        return wire_put_error(reply, WIRE_NOT_RESTORED,
                              "an earlier run changed this host, and it cannot be put back; "
                              "'vmtax restore' lists what differs");
    if (is_ours || !trial_is_present_boot())
        return WIRE_OK;
    return wire_put_error(reply, WIRE_BUSY,
                          "the lease on this trial boot has lapsed, and the host is rebooting to "
                          "its normal command line");
}

static void unlock(HostLock *lock)
{
    platform_remove_file(HEARTBEAT_PATH);
    journal_clear(&lock->journal);
    platform_close(lock->watch);
    platform_close(lock->file);
    buffer_clear(&lock->watched);
    buffer_clear(&lock->intrusion);
    buffer_clear(&lock->kept);
}

WireType host_lock_take(HostLock *lock, const char *holder, const char *guests, int64_t lease_ns,
                        Buffer *reply)
{
    *lock = (HostLock){ .file = STREAM_NONE, .watch = STREAM_NONE };
    if (take_lock(&lock->file, reply) != WIRE_OK)
        return WIRE_ERROR;
    if (settle_earlier_run(guests, reply) == WIRE_OK &&
        start_journal(lock, holder, lease_ns, reply) == WIRE_OK)
        return WIRE_OK;
    unlock(lock);
    return WIRE_ERROR;
}

static void note_intrusion(HostLock *lock, const char *path)
{
    ScopedBuffer now = { 0 };
    kernel_file_read(path, &now);
    if (lock->intrusion.length == 0)
        buffer_printf(&lock->intrusion, "someone else wrote to %s, which reads '%s'", path,
                      buffer_text(&now));
    if (journal_find(&lock->journal, path))
        return;
    wire_put_line(&lock->kept, WIRE_LINE_KEPT, "%s", path);
    wire_put_line(&lock->kept, WIRE_LINE_REMARK,
                  "someone else set %s to '%s' during the run, so that is kept", path,
                  buffer_text(&now));
}

static bool writes_have_path(const Buffer *writes, const char *path)
{
    for (WireReader list = wire_reader(writes); wire_has_more(&list); wire_get_text(&list))
        if (strcmp(wire_get_text(&list), path) == 0)
            return true;
    return false;
}

/* `own` has the paths and values that we have just written ourselves. */
static void take_writes(HostLock *lock, const Buffer *own)
{
    ScopedBuffer written = { 0 };
    renew_watch(lock, &written);
    for (WireReader list = wire_reader(&written); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        if (writes_have_path(own, path))
            continue;
        survey_written(&lock->journal, path);
        note_intrusion(lock, path);
    }
}

void host_lock_check_settings(HostLock *lock)
{
    take_writes(lock, &(Buffer){ 0 });
    const Entry *changed = survey_settings(&lock->journal);
    if (changed)
        note_intrusion(lock, changed->path);
}

/* Gives the role of the files, which is the same for all. */
static WireType check_writes(const Buffer *writes, FileRole *role, Buffer *reply)
{
    WireReader list = wire_reader(writes);
    *role = ROLE_CPU_KNOB;
    for (bool is_first = true; is_first || wire_has_more(&list); is_first = false) {
        const char *path = wire_get_text(&list);
        const char *value = wire_get_text(&list);
        FileRole own = kernel_file_role(path);
        if (list.failed || (!is_first && (own != ROLE_CPU_KNOB || *role != ROLE_CPU_KNOB)))
            return wire_put_error(reply, WIRE_FAILED, "the guardian received a malformed request");
        if (!role_is_settable(own) || !kernel_file_accepts(path, value))
            return wire_put_error(reply, WIRE_FAILED, "the guardian never writes '%s' to %s", value,
                                  path);
        *role = own;
    }
    return WIRE_OK;
}

/* Appends to `due` those of the writes that would change something, and their records. */
static WireType stage_writes(Journal *journal, const Buffer *writes, Buffer *due, Buffer *records,
                             Buffer *reply)
{
    for (WireReader list = wire_reader(writes); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        const char *value = wire_get_text(&list);
        ScopedBuffer now = { 0 };
        int problem = kernel_file_read(path, &now);
        if (problem)
            return wire_put_error(reply, WIRE_FAILED, "cannot read %s: %s", path,
                                  strerror(problem));
        if (buffer_is(&now, value))
            continue;
        if (!journal_find(journal, path)) {
            if (!kernel_file_accepts(path, buffer_text(&now)))
                return wire_put_error(reply, WIRE_FAILED, "%s is '%s', which could not be put back",
                                      path, buffer_text(&now));
            journal_format_record(records, RECORD_FOUND, path, buffer_text(&now));
        }
        journal_stage_record(journal, records, RECORD_TRYING, path, value);
        wire_put_text(due, path);
        wire_put_text(due, value);
    }
    return WIRE_OK;
}

static int record_intent(Journal *journal, FileRole role, const Buffer *records)
{
    if (role_switches_cpus(role)) {
        int problem = survey_lists(journal);
        if (!problem)
            problem = survey_threads(journal);
        if (problem)
            return problem;
    }
    return journal_append(journal, records);
}

/* Stops at the first that fails. */
static WireType make_writes(HostLock *lock, const Buffer *due, Buffer *reply)
{
    WireType outcome = WIRE_OK;
    ScopedBuffer records = { 0 };
    for (WireReader list = wire_reader(due); outcome == WIRE_OK && wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        const char *value = wire_get_text(&list);
        int problem = platform_write_setting(path, value);
        ScopedBuffer now = { 0 };
        /* Without this record, replay takes the older value for ours too, which is safe. */
        if (kernel_file_read(path, &now) == 0 && kernel_file_accepts(path, buffer_text(&now)))
            journal_stage_record(&lock->journal, &records, RECORD_LEFT, path, buffer_text(&now));
        if (problem)
            outcome = wire_put_error(reply, WIRE_FAILED, "cannot write '%s' to %s: %s", value, path,
                                     strerror(problem));
    }
    journal_append(&lock->journal, &records);
    take_writes(lock, due);
    return outcome;
}

WireType host_lock_write(HostLock *lock, const Buffer *writes, Buffer *reply)
{
    FileRole role = ROLE_NONE;
    if (check_writes(writes, &role, reply) != WIRE_OK)
        return WIRE_ERROR;
    host_lock_check_settings(lock);
    if (lock->intrusion.length > 0)
        return WIRE_OK;
    ScopedBuffer due = { 0 };
    ScopedBuffer records = { 0 };
    if (stage_writes(&lock->journal, writes, &due, &records, reply) != WIRE_OK)
        return WIRE_ERROR;
    if (due.length == 0)
        return WIRE_OK;

    int problem = record_intent(&lock->journal, role, &records);
    if (problem)
        return cannot_write(JOURNAL_PATH, problem, reply);
    ScopedBuffer child_cpusets = { 0 };
    if (role_switches_cpus(role))
        survey_child_cpusets(&lock->journal, &child_cpusets);
    if (make_writes(lock, &due, reply) != WIRE_OK)
        return WIRE_ERROR;
    if (role_switches_cpus(role)) {
        /* Repairing the side effects may itself take a CPU offline again, which is no intrusion. */
        ScopedBuffer own_writes = { 0 };
        replay_side_effects(&lock->journal, role, &child_cpusets);
        survey_new_cpus(&lock->journal);
        renew_watch(lock, &own_writes);
    }
    return WIRE_OK;
}

void host_lock_release(HostLock *lock, Buffer *report)
{
    platform_heartbeat_promise(LONGEST_CHANGE_NS);
    host_lock_check_settings(lock);
    if (replay(&lock->journal, report))
        journal_remove(&lock->journal, report);
    buffer_append(report, buffer_text(&lock->kept), lock->kept.length);
    if (!lock->is_rebooting)
        trial_wind_up(report);
    unlock(lock);
}
