/*
 * The guardian makes every change to the host, and undoes them all whatever becomes of the run.
 *
 * A run first claims the host, so that no two measure at once; that needs no privilege and changes
 * nothing. To change the host it starts a guardian, outside its own process group and cgroup. The
 * guardian takes the host's one lock, and journals each knob as it finds it. Before each write it
 * journals that too (journal.h), and it writes nothing but what kernel-files.h allows.
 *
 * The run holds a lease, which any request renews. The lease ends when it is released or expires,
 * when the link closes, when another VM appears, or when someone else writes to a knob. The
 * guardian then replays the journal (replay.h) and exits, so a lease that has ended cannot come
 * back. If the guardian itself dies, the journal stays, and whoever takes the lock next replays it:
 * its systemd unit, the run, `vmtax restore` or the next run. A lease that ends in a reboot is
 * carried on by boot/trial.c.
 *
 * The guardian's last frame says why the lease ended and how the restoring went. That frame is sent
 * whether or not a request is waiting, and only once the host is restored, since nobody may be
 * reading.
 */
#include "guardian/guardian.h"

#include "boot/trial.h"
#include "cpus.h"
#include "frame.h"
#include "guardian/host-lock.h"
#include "guardian/survey.h"

#include <stdio.h>
#include <string.h>

/* Loading a kernel or editing GRUB's files takes seconds, unless a disk has stopped. */
#define LONGEST_REBOOT_ORDER_NS (120 * NS_PER_S)
/* The kernel announces a VM before its process holds it, so one look could be too early. */
#define LOOKS_AFTER_NEWS 3
#define FIRST_LOOK_NS (100 * NS_PER_MS)
#define LOOK_INTERVAL_NS (500 * NS_PER_MS)

typedef struct {
    Stream link;
    const char *holder;
    const char *own_guest;
    int64_t duration_s;
    int64_t expiry_ns;
    HostLock lock;
    Stream vm_news;
    int64_t next_look_ns; /* for other VMs */
    int looks_left;
    Buffer ending; /* why it is over; empty while it lasts */
} Lease;

static void renew(Lease *lease)
{
    lease->expiry_ns = platform_monotonic_ns() + lease->duration_s * NS_PER_S;
}

/*
 * Looking through every process is costly, so it is done only after the kernel has announced a VM,
 * and by the clock only where the kernel announces nothing.
 */
static void schedule_look(Lease *lease)
{
    bool due = lease->vm_news == STREAM_NONE || lease->looks_left > 0;
    lease->next_look_ns = due ? platform_monotonic_ns() + LOOK_INTERVAL_NS : PLATFORM_NEVER;
}

static WireType grant(Lease *lease, const Buffer *terms, Buffer *reply)
{
    WireReader reader = wire_reader(terms);
    lease->holder = wire_get_text(&reader);
    lease->own_guest = wire_get_text(&reader);
    lease->duration_s = wire_get_int_between(&reader, 1, WIRE_LONGEST_LEASE_S);
    if (!wire_finished(&reader))
        return wire_put_error(reply, WIRE_FAILED, "the terms of the lease are malformed");
    if (host_lock_take(&lease->lock, lease->holder, lease->own_guest, lease->duration_s * NS_PER_S,
                       reply) != WIRE_OK)
        return WIRE_ERROR;
    platform_heartbeat_promise(LONGEST_CHANGE_NS);

    /* This run has no guest yet, so one with a name like ours belongs to some other run. */
    ScopedBuffer other = { 0 };
    lease->vm_news = platform_watch_vms();
    schedule_look(lease);
    if (!survey_other_vms("", &other))
        return WIRE_OK;
    host_lock_release(&lease->lock, reply);
    if (trial_is_present_boot())
        return wire_put_error(reply, WIRE_NOT_RESTORED,
                              "the host is on a trial boot, and is not rebooted under another VM: "
                              "%s; stop that or move it away, and run 'vmtax restore'",
                              buffer_text(&other));
    return wire_put_error(reply, WIRE_BUSY,
                          "another VM runs on this host: %s; stop it or move it away first",
                          buffer_text(&other));
}

static bool ends_for_other_vm(Lease *lease)
{
    ScopedBuffer other = { 0 };
    bool is_found = survey_other_vms(lease->own_guest, &other);
    if (is_found)
        buffer_printf(&lease->ending, "another VM appeared: %s", buffer_text(&other));
    return is_found;
}

static WireType write_knob(Lease *lease, const Buffer *request, Buffer *reply)
{
    platform_heartbeat_promise(LONGEST_CHANGE_NS);
    if (ends_for_other_vm(lease))
        return WIRE_OK;
    WireType outcome = host_lock_write(&lease->lock, request, reply);
    buffer_set(&lease->ending, buffer_text(&lease->lock.intrusion));
    return outcome;
}

static WireType reboot(Lease *lease, const Buffer *order, Buffer *reply)
{
    platform_heartbeat_promise(LONGEST_REBOOT_ORDER_NS);
    if (ends_for_other_vm(lease))
        return WIRE_OK;
    if (trial_begin(lease->holder, lease->own_guest, order, reply) != WIRE_OK)
        return WIRE_ERROR;
    lease->lock.is_rebooting = true;
    buffer_printf(&lease->ending, "the host is rebooting into a trial");
    return WIRE_OK;
}

static void serve_request(Lease *lease)
{
    WireType type;
    WireType outcome = WIRE_OK;
    ScopedBuffer request = { 0 };
    ScopedBuffer reply = { 0 };
    bool is_received = frame_receive(lease->link, &type, &request);
    WireReader reader = wire_reader(&request);
    if (!is_received)
        buffer_printf(&lease->ending, "the link closed");
    else if (type == WIRE_LEASE_RELEASE)
        buffer_printf(&lease->ending, "it was released");
    else if (type == WIRE_LEASE_WRITE)
        outcome = write_knob(lease, &request, &reply);
    else if (type == WIRE_LEASE_REBOOT)
        outcome = reboot(lease, &request, &reply);
    else if (type == WIRE_SET_CPUS)
        outcome = cpus_move_to(&reader, &reply);
    else if (type == WIRE_CANCEL)
        return;
    else if (type != WIRE_LEASE_RENEW)
        outcome =
            wire_put_error(&reply, WIRE_FAILED, "the guardian does not know request %u", type);

    if (lease->ending.length == 0)
        frame_send(lease->link, outcome, &reply);
    renew(lease);
}

static void serve_next_event(Lease *lease)
{
    const Stream streams[] = { lease->vm_news, lease->lock.watch, lease->link };
    int64_t wake_ns =
        lease->next_look_ns < lease->expiry_ns ? lease->next_look_ns : lease->expiry_ns;
    platform_heartbeat_promise(wake_ns - platform_monotonic_ns() + lease->duration_s * NS_PER_S);
    int ready = platform_wait(streams, 3, wake_ns);
    int64_t now_ns = platform_monotonic_ns();

    if (ready == PLATFORM_TERMINATED) {
        buffer_printf(&lease->ending, "the guardian was told to stop");
    } else if (now_ns >= lease->expiry_ns && ready == PLATFORM_DEADLINE) {
        buffer_printf(&lease->ending, "it was not renewed within %d s", (int)lease->duration_s);
    } else if (now_ns >= lease->next_look_ns && !ends_for_other_vm(lease)) {
        if (lease->looks_left > 0)
            lease->looks_left--;
        schedule_look(lease);
    }
    if (lease->ending.length > 0 || lease->ending.failed)
        return;

    if (ready == 0 && platform_vm_was_created(lease->vm_news)) {
        int64_t soon_ns = platform_monotonic_ns() + FIRST_LOOK_NS;
        lease->looks_left = LOOKS_AFTER_NEWS;
        if (soon_ns < lease->next_look_ns)
            lease->next_look_ns = soon_ns;
    } else if (ready == 1) {
        host_lock_check_settings(&lease->lock);
        buffer_set(&lease->ending, buffer_text(&lease->lock.intrusion));
    } else if (ready == 2) {
        serve_request(lease);
    }
}

int guardian_main(const char *address)
{
    Lease lease = { 0 };
    int problem = platform_become_guardian(address, &lease.link);
    if (problem) {
        fprintf(stderr, "vmtax-agent: cannot connect to %s: %s\n", address, strerror(problem));
        return 1;
    }
    WireType type;
    ScopedBuffer terms = { 0 };
    ScopedBuffer reply = { 0 };
    if (!frame_receive(lease.link, &type, &terms))
        return 1;
    platform_take_priority();
    WireType outcome = grant(&lease, &terms, &reply);
    frame_send(lease.link, outcome, &reply);
    if (outcome != WIRE_OK)
        return 0;

    renew(&lease);
    while (lease.ending.length == 0 && !lease.ending.failed)
        serve_next_event(&lease);
    wire_put_int(&reply, lease.lock.is_rebooting ? WIRE_HOST_REBOOTING : WIRE_HOST_RELEASED);
    wire_put_text(&reply, buffer_text(&lease.ending));
    host_lock_release(&lease.lock, &reply);
    frame_send(lease.link, WIRE_OK, &reply);
    buffer_clear(&lease.ending);
    return 0;
}

/* The statuses are those of vmtax itself. */
int guardian_restore_main(void)
{
    ScopedBuffer reply = { 0 };
    WireType outcome = host_lock_restore(&reply);
    WireReader reader = wire_reader(&reply);
    if (outcome != WIRE_OK) {
        WireError code = wire_get_int(&reader);
        fprintf(stderr, "vmtax-agent: %s\n", wire_get_text(&reader));
        return code == WIRE_BUSY ? 5 : 4;
    }
    int status = 0;
    while (wire_has_more(&reader)) {
        WireLine kind = wire_get_int(&reader);
        const char *line = wire_get_text(&reader);
        if (kind == WIRE_LINE_DIFFERENCE)
            status = 4;
        if (kind != WIRE_LINE_KEPT)
            puts(line);
    }
    return status;
}
