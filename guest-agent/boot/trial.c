/*
 * A trial boot gives the host another command line or kernel, for one boot only, so any reset
 * brings the normal one back. Its command line has a marker, by which anyone can tell it.
 *
 * The lock and the journal end with a boot, so the boot record on the disk stands in for both.
 * Before the first trial it notes the knobs as found, and before each it says "rebooting". That
 * keeps other runs out, and makes a lease of its own: after the boot, a systemd unit (after-boot.c)
 * starts the run again or waits for its controller, and the run's new guardian claims the record.
 * If none does in time, or once the run is over, the trial is wound up: its entry is disarmed and
 * the host is rebooted, though never under someone else's VM. On the normal boot the same unit
 * replays the knobs, and removes the record and itself.
 */
#include "boot/trial.h"

#include "boot/method.h"
#include "guardian/replay.h"
#include "guardian/survey.h"

#include <stdlib.h>
#include <string.h>

#define ORCHESTRATOR_PROGRAM "vmtax-resume"
#define SLOWEST_START_S 600 /* from the kernel's start to the unit's, which counts the lease */
#define REBOOT_PATIENCE_S 60
#define MODULE_TIMEOUT_NS (30 * NS_PER_S)
#define MODULE_POLL_MS 200

#define BOOT_UNIT "vmtax-boot.service"
#define UNIT_DIRECTORY "/etc/systemd/system"
#define UNIT_PATH UNIT_DIRECTORY "/" BOOT_UNIT
#define LINK_PATH UNIT_DIRECTORY "/multi-user.target.wants/" BOOT_UNIT
/* Debian's kexec-tools can turn a reboot into a kexec of the present command line, but for this. */
#define KEXEC_HOOK_PATH "/etc/init.d/kexec-load"
#define COLD_REBOOT_PATH "/no-kexec-reboot"
#define MOMENT_S 2
#define OUR_MARK "vmtax\n"

typedef struct {
    const char *method;
    const char *directory;
    const char **entry;
    int64_t lease_s;
    const char *program; /* to copy, and run after each boot; "" where a controller carries on */
    const char **environment;
    const char **arguments;
} BootOrder;

static bool install_agent(Buffer *program, Buffer *why)
{
    int problem = platform_install_program(STATE_DIRECTORY, NULL, WIRE_AGENT_PROGRAM, program);
    return boot_check(problem, "write", buffer_text(program), why);
}

static bool install_unit(Buffer *why)
{
    ScopedBuffer program = { 0 };
    ScopedBuffer unit = { 0 };
    if (!install_agent(&program, why))
        return false;
    buffer_printf(&unit,
                  "# vmtax removes this unit when its run is over.\n"
                  "[Unit]\n"
                  "Description=vmtax, which carries its run on or boots this host back to normal\n"
                  "After=systemd-modules-load.service remote-fs.target\n\n"
                  "[Service]\n"
                  "ExecStart=%s after-boot\n"
                  "Restart=on-abnormal\n"
                  "OOMPolicy=continue\n",
                  buffer_text(&program));
    return boot_check(platform_replace_file(UNIT_PATH, buffer_text(&unit), unit.length, 0644),
                      "write", UNIT_PATH, why) &&
           boot_check(platform_make_link(UNIT_PATH, LINK_PATH), "make", LINK_PATH, why);
}

static bool start_timer(const char *description, int64_t delay_s, const char *program,
                        const char *argument, Buffer *why)
{
    ScopedBuffer delay = { 0 };
    buffer_printf(&delay, "--on-active=%lld", (long long)delay_s);
    const char *const argv[] = {
        "systemd-run",
        "--quiet",
        "--collect",
        "--no-ask-password",
        "--description",
        description,
        buffer_text(&delay),
        "--timer-property=AccuracySec=100ms",
        program,
        argument,
        NULL,
    };
    return boot_run_tool(argv, why);
}

/* `verb` is "reboot" or "kexec". It begins in a moment, so that a last reply still gets out. */
static bool schedule_reboot(const char *verb, Buffer *why)
{
    if (strcmp(verb, "reboot") == 0 && platform_path_exists(KEXEC_HOOK_PATH) &&
        !platform_path_exists(COLD_REBOOT_PATH))
        platform_write_file(COLD_REBOOT_PATH, 0, OUR_MARK, strlen(OUR_MARK), 0644);
    return start_timer("vmtax reboots this host", MOMENT_S, "systemctl", verb, why);
}

static int64_t uptime_s(void)
{
    return platform_monotonic_ns() / NS_PER_S;
}

bool trial_is_present_boot(void)
{
    ScopedBuffer line = { 0 };
    kernel_file_read("/proc/cmdline", &line);
    return strstr(buffer_text(&line), " " WIRE_TRIAL_MARKER) != NULL;
}

static bool expects_run(const BootRecord *record)
{
    if (record->state != BOOT_REBOOTING)
        return false;
    if (boot_is_present(&record->state_boot_id))
        return uptime_s() < record->state_uptime_s + record->lease_s;
    return !platform_path_exists(LAPSED_PATH) && uptime_s() < record->lease_s + SLOWEST_START_S;
}

WireHostState trial_inspect(Buffer *holder)
{
    ScopedBootRecord record = { 0 };
    boot_record_load(&record);
    buffer_printf(holder, "%s", record.holder.length ? record.holder.data : "an unknown run");
    if (expects_run(&record))
        return WIRE_ACTIVE;
    return record.exists || trial_is_present_boot() ? WIRE_ABANDONED : WIRE_IDLE;
}

static bool disarm(const BootRecord *record, Buffer *why)
{
    const BootMethod *method = boot_method_find(buffer_text(&record->method));
    if (!method)
        return true;
    platform_remove_dead_temporaries(UNIT_DIRECTORY);
    if (record->directory.length > 0)
        platform_remove_dead_temporaries(buffer_text(&record->directory));
    return method->disarm(record, why);
}

bool trial_claim(const char *guests)
{
    ScopedBootRecord record = { 0 };
    ScopedBuffer ignored = { 0 };
    boot_record_load(&record);
    return expects_run(&record) && !boot_is_present(&record.state_boot_id) &&
           buffer_is(&record.guests, guests) && disarm(&record, &ignored) &&
           boot_record_set_state(BOOT_CLAIMED) == 0;
}

static bool create_record(BootRecord *record, const BootOrder *order, const BootMethod *method,
                          Buffer *why)
{
    buffer_set(&record->method, method->name);
    buffer_set(&record->directory, order->directory);
    record->lease_s = order->lease_s;
    /* A reboot loses what was set by hand, so it is set again at the end. */
    journal_format_settings(&record->knobs);
    if (method->survey)
        method->survey(record);
    if (!boot_check(kernel_file_read(BOOT_ID_PATH, &record->origin), "read", BOOT_ID_PATH, why))
        return false;
    if (*order->program) {
        ScopedBuffer copy = { 0 };
        int problem =
            platform_install_program(STATE_DIRECTORY, order->program, ORCHESTRATOR_PROGRAM, &copy);
        if (!boot_check(problem, "write", buffer_text(&copy), why))
            return false;
        wire_put_text(&record->command, "env");
        for (const char **word = order->environment; *word; word++)
            wire_put_text(&record->command, *word);
        wire_put_text(&record->command, buffer_text(&copy));
        for (const char **word = order->arguments; *word; word++)
            wire_put_text(&record->command, *word);
    }
    return boot_check(boot_record_create(record), "write", BOOT_RECORD_PATH, why);
}

/*
 * The record and the unit come first, so that whatever boots next is looked after. A timer restores
 * the host once the lease has run out, unless the reboot has made systemd forget it.
 */
static bool carry_out(const BootOrder *order, const char *holder, const char *guests, Buffer *why)
{
    const BootMethod *method = boot_method_find(order->method);
    ScopedBootRecord record = { 0 };
    boot_record_load(&record);
    if (!method || (record.exists && !buffer_is(&record.method, method->name)))
        return boot_fail(why, "'%s' is not this run's way to boot", order->method);
    if (!record.exists) {
        buffer_printf(&record.holder, "%.*s", (int)strcspn(holder, "\n"), holder);
        buffer_set(&record.guests, guests);
        if (!create_record(&record, order, method, why))
            return false;
    }
    ScopedBuffer agent = { 0 };
    if (install_unit(why) && method->arm(&record, order->entry, why) &&
        boot_check(boot_record_set_state(BOOT_REBOOTING), "write", BOOT_RECORD_PATH, why) &&
        install_agent(&agent, why) &&
        start_timer("vmtax withdraws a trial boot that did not happen", record.lease_s + MOMENT_S,
                    buffer_text(&agent), "restore", why) &&
        schedule_reboot(method->verb, why))
        return true;
    ScopedBuffer ignored = { 0 };
    boot_record_set_state(BOOT_CLAIMED);
    method->disarm(&record, &ignored);
    return false;
}

WireType trial_begin(const char *holder, const char *guests, const Buffer *request, Buffer *reply)
{
    WireReader reader = wire_reader(request);
    BootOrder order = { .method = wire_get_text(&reader) };
    order.directory = wire_get_text(&reader);
    order.entry = wire_get_texts(&reader);
    order.lease_s = wire_get_int_between(&reader, 1, INT32_MAX);
    order.program = wire_get_text(&reader);
    order.environment = wire_get_texts(&reader);
    order.arguments = wire_get_texts(&reader);
    ScopedBuffer why = { 0 };
    bool begun = wire_finished(&reader)
                     ? carry_out(&order, holder, guests, &why)
                     : boot_fail(&why, "the guardian received a malformed request");
    free(order.entry);
    free(order.environment);
    free(order.arguments);
    return begun ? WIRE_OK : wire_put_error(reply, WIRE_FAILED, "%s", buffer_text(&why));
}

static bool return_to_normal(const BootRecord *record, Buffer *report, Buffer *why)
{
    bool is_under_way = record->state == BOOT_RETURNING &&
                        boot_is_present(&record->state_boot_id) &&
                        uptime_s() < record->state_uptime_s + REBOOT_PATIENCE_S;
    if (!is_under_way) {
        ScopedBuffer other = { 0 };
        if (survey_other_vms(buffer_text(&record->guests), &other))
            return boot_fail(
                why,
                "the host is on a trial boot, and is not rebooted under another VM: %s; stop "
                "that or move it away",
                buffer_text(&other));
        if (!schedule_reboot("reboot", why))
            return false;
        boot_record_set_state(BOOT_RETURNING);
    }
    wire_put_line(report, WIRE_LINE_REMARK, "the host is rebooting to its normal command line");
    return true;
}

/* udev may not have loaded KVM's modules yet. */
static bool replay_knobs(const BootRecord *record, Buffer *report)
{
    ScopedJournal journal = { 0 };
    journal_append(&journal, &record->knobs);
    int64_t deadline_ns = platform_monotonic_ns() + MODULE_TIMEOUT_NS;
    journal_foreach(entry, &journal)
        while (!platform_path_exists(entry->path) && platform_monotonic_ns() < deadline_ns)
            platform_sleep_ms(MODULE_POLL_MS);
    return replay(&journal, report);
}

static bool remove_traces(const BootRecord *record, Buffer *why)
{
    for (WireReader words = wire_reader(&record->command); wire_has_more(&words);) {
        const char *word = wire_get_text(&words);
        if (*word == '/' && strcmp(strrchr(word, '/') + 1, ORCHESTRATOR_PROGRAM) == 0) {
            platform_remove_file(word);
            break;
        }
    }
    ScopedBuffer mark = { 0 };
    platform_read_file(COLD_REBOOT_PATH, &mark);
    if (buffer_is(&mark, OUR_MARK))
        platform_remove_file(COLD_REBOOT_PATH);
    if (!boot_check(platform_remove_file(LINK_PATH), "remove", LINK_PATH, why) ||
        !boot_check(platform_remove_file(UNIT_PATH), "remove", UNIT_PATH, why))
        return false;
    /* Only so that systemd forgets the unit now rather than at the next boot. */
    ScopedBuffer ignored = { 0 };
    platform_run_tool((const char *[]){ "systemctl", "daemon-reload", NULL }, &ignored);
    return boot_check(platform_remove_file(BOOT_RECORD_PATH), "remove", BOOT_RECORD_PATH, why);
}

bool trial_wind_up(Buffer *report)
{
    ScopedBootRecord record = { 0 };
    ScopedBuffer why = { 0 };
    boot_record_load(&record);
    bool done = false;
    if (record.unknown_format)
        buffer_printf(&why, "cannot read " BOOT_RECORD_PATH ": a newer vmtax may have written it");
    else
        done = disarm(&record, &why);
    if (done && trial_is_present_boot())
        done = return_to_normal(&record, report, &why);
    else if (done && record.exists)
        done = (boot_is_present(&record.origin) || replay_knobs(&record, report)) &&
               remove_traces(&record, &why);
    if (why.length > 0)
        wire_put_line(report, WIRE_LINE_DIFFERENCE, "%s", why.data);
    return done;
}
