/*
 * Usage: start-paused SNAPSHOT URI IMAGE [run]
 * Starts the guest that vmtax plans for a larger host than this one, with its vCPUs folded onto the
 * CPUs that are here. Prints QEMU's process id and the domain's name, and keeps the domain until
 * standard input ends. With "run", its firmware is let run, and sets up the disks.
 */
#include "host/snapshot.h"
#include "host/survey.h"
#include "image/build.h"
#include "run/plan.h"

#include <stdio.h>

static const char study_text[] = "<study name='large'><guest memory='768M'/>"
                                 "<configuration name='a'/><workload name='syscall'/></study>";

static void fold(Pinning *pinning, int cpus)
{
    for (int vcpu = 0; vcpu < pinning->vcpus; vcpu++)
        pinning->host_cpu[vcpu] = 1 + vcpu % (cpus - 1);
    pinning->housekeeping = (CpuSet){ 0 };
    cpuset_add(&pinning->housekeeping, 0);
}

static bool hold(const GuestRequest *request, bool runs, GError **error)
{
    g_autoptr(Guest) guest = guest_create(request, error);
    if (!guest)
        return false;
    if (runs && virDomainResume(guest->domain) < 0)
        return hypervisor_fail(error, "cannot let the guest run");
    printf("%d %s\n", guest->qemu_pid, request->domain.name);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return guest_stop(guest, error);
}

static bool start(char **arguments, GError **error)
{
    g_autoptr(Study) study = study_load_text("large", study_text, &(StudyOverrides){ 0 }, error);
    g_autoptr(Facts) snapshot = study ? snapshot_load(arguments[0], error) : NULL;
    g_autoptr(ConstPlan) plan = snapshot ? plan_for_survey(study, snapshot, NULL, error) : NULL;
    g_autoptr(Link) host = plan ? link_open_local(error) : NULL;
    g_autoptr(Facts) here = host ? survey_read(host, error) : NULL;
    g_autoptr(Hypervisor) hypervisor =
        here ? hypervisor_open(arguments[1], host, here, error) : NULL;
    g_autoptr(Image) image = hypervisor ? image_open(arguments[2], build_is_whole, error) : NULL;
    g_autoptr(GuestDisk) disk =
        image ? built_image.open_disk(NULL, image, hypervisor, error) : NULL;
    g_autoptr(Pinning) pinning =
        disk ? plan_pin(plan, study->baseline, &snapshot->topology.online, error) : NULL;
    if (!pinning)
        return false;
    fold(pinning, cpuset_count(&here->topology.online));
    GuestRequest request = guest_request(disk, here, &study->baseline->guest, pinning);
    request.scratch_mib = 32;
    return hold(&request, arguments[3] != NULL, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (argc < 4 || !g_file_test("/etc/vmtax-emulated-host", G_FILE_TEST_EXISTS)) {
        fputs("usage, on an emulated host only: start-paused SNAPSHOT URI IMAGE [run]\n", stderr);
        return 2;
    }
    if (start(argv + 1, &error))
        return 0;
    fprintf(stderr, "start-paused: %s\n", error->message);
    return 1;
}
