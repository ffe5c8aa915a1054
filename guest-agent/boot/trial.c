#include "boot/trial.h"

#include "boot/method.h"
#include "boot/systemd.h"
#include "guardian/account.h"
#include "guardian/replay.h"
#include "guardian/tenants.h"
#include "platform/boot.h"

#include <stdlib.h>
#include <string.h>

#define ORCHESTRATOR_PROGRAM "vmtax-resume"
#define SLOWEST_START_S 600 /* from the kernel's start to the unit's, which counts the lease */
#define REBOOT_PATIENCE_S 60
#define MODULE_TIMEOUT_NS (30 * NS_PER_S)
#define MODULE_POLL_MS 200

typedef struct {
    const char *method;
    const char *directory;
    const char **entry;
    int64_t lease_s;
    const char *program; /* to copy, and run after each boot; "" where a controller carries on */
    const char **environment;
    const char **arguments;
} BootOrder;

static int64_t uptime_s(void)
{
    return platform_monotonic_ns() / NS_PER_S;
}

bool trial_is_present_boot(void)
{
    ScopedBuffer line = { 0 };
    knob_read("/proc/cmdline", &line);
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
    return !method || method->disarm(record, why);
}

bool trial_claim(const char *guests)
{
    ScopedBootRecord record = { 0 };
    ScopedBuffer ignored = { 0 };
    boot_record_load(&record);
    return expects_run(&record) && !boot_is_present(&record.state_boot_id) &&
           strcmp(buffer_text(&record.guests), guests) == 0 && disarm(&record, &ignored) &&
           boot_record_set_state(BOOT_CLAIMED) == 0;
}

static bool compose_command(const BootOrder *order, Buffer *command, Buffer *why)
{
    if (!*order->program)
        return true;
    ScopedBuffer copy = { 0 };
    int problem =
        platform_install_program(STATE_DIRECTORY, order->program, ORCHESTRATOR_PROGRAM, &copy);
    wire_put_text(command, "env");
    for (const char **word = order->environment; *word; word++)
        wire_put_text(command, *word);
    wire_put_text(command, buffer_text(&copy));
    for (const char **word = order->arguments; *word; word++)
        wire_put_text(command, *word);
    return boot_check(problem, "write", buffer_text(&copy), why);
}

static bool create_record(BootRecord *record, const BootOrder *order, const BootMethod *method,
                          Buffer *why)
{
    buffer_printf(&record->method, "%s", method->name);
    buffer_printf(&record->directory, "%s", order->directory);
    record->lease_s = order->lease_s;
    /* A reboot loses what was set by hand, so it is set again at the end. */
    journal_format_settings(&record->knobs);
    if (method->survey)
        method->survey(record);
    return boot_check(knob_read(BOOT_ID_PATH, &record->origin), "read", BOOT_ID_PATH, why) &&
           compose_command(order, &record->command, why) &&
           boot_check(boot_record_create(record), "write", BOOT_RECORD_PATH, why);
}

/* The record and the unit come first, so that whatever boots next is looked after. */
static bool carry_out(const BootOrder *order, const char *holder, const char *guests, Buffer *why)
{
    const BootMethod *method = boot_method_find(order->method);
    ScopedBootRecord record = { 0 };
    boot_record_load(&record);
    if (!method || (record.exists && strcmp(buffer_text(&record.method), method->name) != 0)) {
        buffer_printf(why, "'%s' is not this run's way to boot", order->method);
        return false;
    }
    if (!record.exists) {
        buffer_printf(&record.holder, "%.*s", (int)strcspn(holder, "\n"), holder);
        buffer_printf(&record.guests, "%s", guests);
        if (!create_record(&record, order, method, why))
            return false;
    }
    if (systemd_install_unit(why) && method->arm(&record, order->entry, why) &&
        boot_check(boot_record_set_state(BOOT_REBOOTING), "write", BOOT_RECORD_PATH, why) &&
        systemd_schedule_restore(record.lease_s, why) && systemd_schedule(method->verb, why))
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
    if (!wire_finished(&reader))
        buffer_printf(&why, "the guardian received a malformed request");
    bool begun = wire_finished(&reader) && carry_out(&order, holder, guests, &why);
    free(order.entry);
    free(order.environment);
    free(order.arguments);
    return begun ? WIRE_OK : wire_put_error(reply, WIRE_FAILED, "%s", buffer_text(&why));
}

static bool return_to_normal(const BootRecord *record, Buffer *account, Buffer *why)
{
    bool is_under_way = record->state == BOOT_RETURNING &&
                        boot_is_present(&record->state_boot_id) &&
                        uptime_s() < record->state_uptime_s + REBOOT_PATIENCE_S;
    ScopedBuffer other = { 0 };
    if (!is_under_way && tenants_find(buffer_text(&record->guests), &other)) {
        buffer_printf(why,
                      "the host is on a trial boot, and is not rebooted under another VM: %s; stop "
                      "that or move it away",
                      buffer_text(&other));
        return false;
    }
    if (!is_under_way) {
        if (!systemd_schedule("reboot", why))
            return false;
        boot_record_set_state(BOOT_RETURNING);
    }
    account_add(account, WIRE_LINE_REMARK, "the host is rebooting to its normal command line");
    return true;
}

/* udev may not have loaded KVM's modules yet. */
static bool replay_knobs(const BootRecord *record, Buffer *account)
{
    ScopedLedger ledger = EMPTY_LEDGER;
    ledger_append(&ledger, &record->knobs);
    int64_t deadline_ns = platform_monotonic_ns() + MODULE_TIMEOUT_NS;
    for (size_t i = 0; i < ledger.journal.entry_count; i++)
        while (!platform_path_exists(ledger.journal.entries[i].path) &&
               platform_monotonic_ns() < deadline_ns)
            platform_sleep_ms(MODULE_POLL_MS);
    return replay(&ledger, account);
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
    return systemd_remove_unit(why) &&
           boot_check(platform_remove_file(BOOT_RECORD_PATH), "remove", BOOT_RECORD_PATH, why);
}

static bool wind_up(const BootRecord *record, Buffer *account, Buffer *why)
{
    if (record->unknown_format) {
        buffer_printf(why, "cannot read " BOOT_RECORD_PATH ": a newer vmtax may have written it");
        return false;
    }
    if (!disarm(record, why))
        return false;
    if (trial_is_present_boot())
        return return_to_normal(record, account, why);
    return !record->exists ||
           ((boot_is_present(&record->origin) || replay_knobs(record, account)) &&
            remove_traces(record, why));
}

bool trial_wind_up(Buffer *account)
{
    ScopedBootRecord record = { 0 };
    ScopedBuffer why = { 0 };
    boot_record_load(&record);
    bool done = wind_up(&record, account, &why);
    if (why.length > 0)
        account_add(account, WIRE_LINE_DIFFERENCE, "%s", why.data);
    return done;
}
