#include "guardian/custody.h"

#include "boot/trial.h"
#include "guardian/heirs.h"
#include "guardian/replay.h"

#include <errno.h>
#include <string.h>

#define LOCK_TIMEOUT_NS (60 * NS_PER_S)
#define LOCK_POLL_MS 50

static int load_journal(Journal *journal, bool *of_this_boot)
{
    ScopedBuffer text = { 0 };
    ScopedBuffer boot_id = { 0 };
    int problem = platform_read_file(JOURNAL_PATH, &text);
    if (!problem && knob_read(BOOT_ID_PATH, &boot_id) != 0)
        problem = EIO;
    journal_parse(journal, &text);
    *of_this_boot = !problem && strcmp(buffer_text(&journal->boot_id), buffer_text(&boot_id)) == 0;
    return problem;
}

static WireHostState inspect_journal(Buffer *holder)
{
    /* Held before or after reading, so a run that starts or ends meanwhile is not taken for dead.
     */
    bool held = platform_log_is_held(JOURNAL_PATH);
    ScopedJournal journal = { 0 };
    bool of_this_boot;
    int problem = load_journal(&journal, &of_this_boot);
    buffer_printf(holder, "%s", journal.holder.length ? journal.holder.data : "an unknown run");
    if (held || platform_log_is_held(JOURNAL_PATH))
        return WIRE_ACTIVE;
    return of_this_boot || (!problem && journal.unknown_format) ? WIRE_ABANDONED : WIRE_IDLE;
}

WireHostState custody_inspect(Buffer *holder)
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

WireType custody_prepare(Buffer *reply)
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
    if (custody_prepare(reply) != WIRE_OK)
        return WIRE_ERROR;
    int64_t deadline_ns = platform_monotonic_ns() + LOCK_TIMEOUT_NS;
    int problem;
    while ((problem = platform_lock(LOCK_PATH, lock)) == EAGAIN) {
        if (check_not_active(inspect_journal, reply) != WIRE_OK)
            return WIRE_ERROR;
        if (platform_monotonic_ns() > deadline_ns)
            return wire_put_error(reply, WIRE_BUSY, "another process holds " LOCK_PATH);
        platform_sleep_ms(LOCK_POLL_MS);
    }
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot lock " LOCK_PATH ": %s",
                              strerror(problem));
    return WIRE_OK;
}

static void remove_journal(Buffer *account)
{
    int problem = platform_remove_file(JOURNAL_PATH);
    if (problem)
        account_add(account, WIRE_LINE_REMARK, "cannot remove " JOURNAL_PATH ": %s",
                    strerror(problem));
}

static bool replay_abandoned(Buffer *account)
{
    ScopedJournal journal = { 0 };
    bool of_this_boot;
    int problem = load_journal(&journal, &of_this_boot);
    if (problem == ENOENT)
        return true;
    if (problem || journal.unknown_format) {
        account_add(account, WIRE_LINE_DIFFERENCE, "cannot read " JOURNAL_PATH ": %s",
                    problem ? strerror(problem) : "a newer vmtax wrote it");
        return false;
    }
    if (of_this_boot && !replay(&journal, account))
        return false;
    if (!of_this_boot && journal.entry_count > 0)
        account_add(account, WIRE_LINE_REMARK,
                    "discarded the journal of an earlier boot, whose changes ended with it");
    remove_journal(account);
    return true;
}

WireType custody_restore(Buffer *reply)
{
    ScopedBuffer holder = { 0 };
    ScopedBuffer text = { 0 };
    if ((platform_read_file(JOURNAL_PATH, &text) == ENOENT &&
         trial_inspect(&holder) == WIRE_IDLE) ||
        (platform_user_id() != 0 && custody_inspect(&holder) == WIRE_IDLE))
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

static int append(Custody *custody, const Buffer *text)
{
    int problem = platform_log_append(custody->log, text);
    if (!problem)
        journal_parse(&custody->journal, text);
    return problem;
}

static WireType cannot_journal(int problem, Buffer *reply)
{
    return wire_put_error(reply, WIRE_FAILED, "cannot write " JOURNAL_PATH ": %s",
                          strerror(problem));
}

static WireType start_journal(Custody *custody, const char *holder, Buffer *reply)
{
    ScopedBuffer boot_id = { 0 };
    ScopedBuffer header = { 0 };
    int problem = knob_read(BOOT_ID_PATH, &boot_id);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot read " BOOT_ID_PATH ": %s",
                              strerror(problem));
    journal_format_header(&header, buffer_text(&boot_id), holder);
    problem = platform_log_create(JOURNAL_PATH, &custody->log);
    if (problem)
        return cannot_journal(problem, reply);
    problem = append(custody, &header);
    if (!problem)
        return WIRE_OK;
    platform_remove_file(JOURNAL_PATH);
    platform_close(custody->log);
    return cannot_journal(problem, reply);
}

static WireType settle_earlier_run(const char *guests, Buffer *reply)
{
    ScopedBuffer account = { 0 };
    bool is_ours = trial_claim(guests);
    if (!is_ours && check_not_active(trial_inspect, reply) != WIRE_OK)
        return WIRE_ERROR;
    if (!replay_abandoned(&account) || !(is_ours || trial_wind_up(&account)))
        return wire_put_error(reply, WIRE_NOT_RESTORED,
                              "an earlier run changed this host, and it cannot be put back; "
                              "'vmtax restore' lists what differs");
    if (is_ours || !trial_is_present_boot())
        return WIRE_OK;
    return wire_put_error(reply, WIRE_BUSY,
                          "the lease on this trial boot has lapsed, and the host is rebooting to "
                          "its normal command line");
}

WireType custody_take(Custody *custody, const char *holder, const char *guests, Buffer *reply)
{
    *custody = (Custody){ .lock = STREAM_NONE, .log = STREAM_NONE };
    if (take_lock(&custody->lock, reply) != WIRE_OK)
        return WIRE_ERROR;
    if (settle_earlier_run(guests, reply) == WIRE_OK &&
        start_journal(custody, holder, reply) == WIRE_OK)
        return WIRE_OK;
    platform_close(custody->lock);
    return WIRE_ERROR;
}

static bool brings_cpus_back(const char *value)
{
    return strcmp(value, "on") == 0 || strcmp(value, "1") == 0;
}

/* Cpusets and interrupts come during a run. An heir's list is not one to go back to. */
static bool is_new_to_journal(const Custody *custody, const char *path)
{
    if (!custody->topology_saved)
        return true;
    Knob knob = knob_at(path);
    if (knob < KNOB_CPUSET || journal_find(&custody->journal, path))
        return false;
    return knob != KNOB_CPUSET || !heir_matches_parent(path) ||
           !replay_misses_cpus(&custody->journal);
}

static int save_topology(Custody *custody)
{
    ScopedBuffer paths = { 0 };
    ScopedBuffer records = { 0 };
    knob_list_topology(&paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        ScopedBuffer value = { 0 };
        if (is_new_to_journal(custody, path) && knob_read(path, &value) == 0 &&
            knob_accepts(knob_at(path), buffer_text(&value)))
            journal_format_record(&records, RECORD_FOUND, path, buffer_text(&value));
    }
    int problem = paths.failed ? ENOMEM : append(custody, &records);
    custody->topology_saved |= !problem;
    return problem;
}

static int record_intent(Custody *custody, const char *path, const char *now, const char *value)
{
    Knob knob = knob_at(path);
    if ((knob == KNOB_SMT || knob == KNOB_CPU) &&
        (!custody->topology_saved || !brings_cpus_back(value))) {
        int problem = save_topology(custody);
        if (problem)
            return problem;
    }
    ScopedBuffer records = { 0 };
    const Entry *entry = journal_find(&custody->journal, path);
    if (!entry)
        journal_format_record(&records, RECORD_FOUND, path, now);
    else if (entry_was_strengthened(entry, now) && knob_accepts(knob, now))
        journal_format_record(&records, RECORD_RAISED, path, now);
    journal_format_record(&records, RECORD_TRYING, path, value);
    return append(custody, &records);
}

/* Without this record, replay takes the older value for ours too, which is safe. */
static void record_outcome(Custody *custody, const char *path)
{
    ScopedBuffer now = { 0 };
    ScopedBuffer record = { 0 };
    if (knob_read(path, &now) != 0 || !knob_accepts(knob_at(path), buffer_text(&now)))
        return;
    journal_format_record(&record, RECORD_LEFT, path, buffer_text(&now));
    append(custody, &record);
}

WireType custody_write(Custody *custody, const char *path, const char *value, Buffer *reply)
{
    Knob knob = knob_at(path);
    if (!knob_is_settable(knob) || !knob_accepts(knob, value))
        return wire_put_error(reply, WIRE_FAILED, "the guardian never writes '%s' to %s", value,
                              path);
    ScopedBuffer now = { 0 };
    int problem = knob_read(path, &now);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot read %s: %s", path, strerror(problem));
    if (strcmp(buffer_text(&now), value) == 0)
        return WIRE_OK;
    if (!journal_find(&custody->journal, path) && !knob_accepts(knob, buffer_text(&now)))
        return wire_put_error(reply, WIRE_FAILED, "%s is '%s', which could not be put back", path,
                              buffer_text(&now));

    problem = record_intent(custody, path, buffer_text(&now), value);
    if (problem)
        return cannot_journal(problem, reply);
    ScopedBuffer heirs = { 0 };
    if (brings_cpus_back(value))
        heirs_find(&custody->journal, &heirs);
    problem = platform_write_setting(path, value);
    record_outcome(custody, path);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot write '%s' to %s: %s", value, path,
                              strerror(problem));
    if (brings_cpus_back(value))
        replay_side_effects(&custody->journal, knob, &heirs);
    return WIRE_OK;
}

void custody_give_up(Custody *custody, Buffer *account)
{
    if (replay(&custody->journal, account))
        remove_journal(account);
    if (!custody->is_rebooting)
        trial_wind_up(account);
    platform_close(custody->log);
    platform_close(custody->lock);
    journal_clear(&custody->journal);
}
