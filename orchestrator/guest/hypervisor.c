/*
 * vmtax drives the system's daemon, a session, or the QEMU driver in its own process. A lab host's
 * daemon is reached through vmtax's own SSH connection. A daemon may be restarted during a run, so
 * nobody keeps `connection`: hypervisor_revive() replaces it.
 */
#include "guest/hypervisor.h"

#include "base/base.h"
#include "base/files.h"
#include "base/pattern.h"
#include "base/progress.h"
#include "host/survey.h"
#include "link/lab.h"
#include "link/openssh.h"

#include <grp.h>
#include <libvirt/virterror.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#define SYSTEM_URI "qemu:///system"
#define SESSION_URI "qemu:///session"
#define EMBEDDED_URI "qemu:///embed"
#define RESTART_TIMEOUT_US (120 * G_TIME_SPAN_SECOND)
#define RESTART_POLL_US (500 * G_TIME_SPAN_MILLISECOND)
#define CLOSE_TIMEOUT_S 10
#define LONGEST_ROOT_PARENT 32 /* QEMU's sockets below it must fit in 108 bytes */
#define OPEN_FILES_WANTED 65536
#define FIRST_WITH_THREAD_CONTEXTS 9000000

static const char *const driver_names[] = {
    [DRIVER_SYSTEM] = "system",
    [DRIVER_SESSION] = "session",
    [DRIVER_EMBEDDED] = "embedded",
};

static const char *const system_sockets[] = { "/run/libvirt/virtqemud-sock",
                                              "/run/libvirt/libvirt-sock", NULL };

/* With no daemon there is no virtlogd and no systemd unit to hold cgroups or namespaces. */
static const char embedded_config[] = "stdio_handler = \"file\"\n"
                                      "security_driver = \"none\"\n"
                                      "cgroup_controllers = []\n"
                                      "namespaces = []\n"
                                      "dynamic_ownership = 0\n"
                                      "remember_owner = 0\n";
static const char embedded_root_config[] = "user = \"+0\"\ngroup = \"+0\"\n";

bool hypervisor_fail(GError **error, const char *format, ...)
{
    g_autofree char *reason = g_strchomp(text_printable(virGetLastErrorMessage(), -1));
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, "%s: %s", text, reason);
}

static void ignore_error(void *unused G_GNUC_UNUSED, virError *error G_GNUC_UNUSED)
{
}

static gpointer run_event_loop(gpointer unused G_GNUC_UNUSED)
{
    while (virEventRunDefaultImpl() == 0)
        continue;
    return NULL;
}

static void start_libvirt_once(void)
{
    static bool started;
    if (started)
        return;
    started = true;
    /*
     * Without the system's daemon, QEMU inherits our limit. It needs several descriptors for each
     * vCPU, and before version 9 does not raise the usual soft limit of 1024 by itself.
     */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < OPEN_FILES_WANTED) {
        limit.rlim_cur = MIN(limit.rlim_max, OPEN_FILES_WANTED);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    /* The embedded driver would log to our standard error. */
    bool silence = !g_getenv("LIBVIRT_LOG_OUTPUTS") && !g_getenv("LIBVIRT_DEBUG");
    if (silence)
        g_setenv("LIBVIRT_LOG_OUTPUTS", "4:file:/dev/null", true);
    virInitialize();
    if (silence)
        g_unsetenv("LIBVIRT_LOG_OUTPUTS");
    virSetErrorFunc(NULL, ignore_error);
    virEventRegisterDefaultImpl();
    g_thread_unref(g_thread_new("libvirt-events", run_event_loop, NULL));
}

static bool parse_uri(const char *text, DriverKind *driver, GError **error)
{
    if (openssh_takes_uri(text)) {
        g_auto(GStrv) address = openssh_parse_address(text, error);
        *driver = DRIVER_SYSTEM;
        return address != NULL;
    }
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    const char *path = uri ? g_uri_get_path(uri) : "";
    bool local = (g_str_equal(scheme, "qemu") || g_str_equal(scheme, "qemu+unix")) &&
                 (!g_uri_get_host(uri) || !*g_uri_get_host(uri));
    if (local && g_str_equal(path, "/system"))
        *driver = DRIVER_SYSTEM;
    else if (local && g_str_equal(path, "/session"))
        *driver = DRIVER_SESSION;
    else if (g_str_equal(text, EMBEDDED_URI))
        *driver = DRIVER_EMBEDDED;
    else
        return refuse(error,
                      "cannot drive '%s': --connect takes " SYSTEM_URI ", " SESSION_URI
                      ", " EMBEDDED_URI " (no daemon) or " LAB_URI_FORM,
                      text);
    return true;
}

bool hypervisor_check_uri(const char *uri, GError **error)
{
    DriverKind driver;
    return !uri || parse_uri(uri, &driver, error);
}

static bool connect_embedded(Hypervisor *hypervisor, GError **error)
{
    g_autofree char *runs = files_cache_path("runs");
    const char *parent = strlen(runs) <= LONGEST_ROOT_PARENT ? runs : "/tmp";
    hypervisor->embedded_root = workspace_new(hypervisor->host, parent, error);
    if (!hypervisor->embedded_root)
        return false;
    const char *root = hypervisor->embedded_root->path;
    g_autofree char *etc = g_build_filename(root, "etc", NULL);
    g_autofree char *config_path = g_build_filename(etc, "qemu.conf", NULL);
    g_autofree char *config =
        g_strconcat(embedded_config, geteuid() == 0 ? embedded_root_config : "", NULL);
    /* Probing QEMU takes seconds, so libvirt's findings outlive the run. */
    g_autofree char *kept_cache = files_cache_path("libvirt");
    g_autofree char *cache = g_build_filename(root, "cache", NULL);
    if (!files_make_directory(etc, 0700, error) || !files_make_directory(kept_cache, 0700, error) ||
        !g_file_set_contents_full(config_path, config, -1, G_FILE_SET_CONTENTS_NONE, 0600, error))
        return false;
    if (symlink(kept_cache, cache) != 0)
        return fail_errno(error, "cannot make %s", cache);

    g_autofree char *escaped = g_uri_escape_string(root, "/", false);
    g_autofree char *uri = g_strconcat(EMBEDDED_URI "?root=", escaped, NULL);
    hypervisor->connection = virConnectOpen(uri);
    if (hypervisor->connection)
        return true;
    if (strstr(virGetLastErrorMessage(), "libvirt-qemu"))
        return fail(error, "libvirt's QEMU driver needs its user to exist, even with no daemon; "
                           "run: useradd --system --user-group libvirt-qemu");
    return hypervisor_fail(error, "no libvirt daemon is in use, and libvirt's QEMU driver is "
                                  "not installed or does not start without one");
}

/* Through our own connection, so that there is one login, and sudo serves libvirt too. */
static bool connect_to_lab(Hypervisor *hypervisor, const Lab *lab, GError **error)
{
    g_autoptr(LabTunnel) tunnel = lab_tunnel_open(lab, system_sockets, error);
    if (!tunnel)
        return false;
    g_autofree char *uri =
        g_strconcat("qemu+unix:///system?socket=", lab_tunnel_path(tunnel), NULL);
    hypervisor->connection = virConnectOpen(uri);
    if (hypervisor->connection)
        return true;
    g_autofree char *complaint = g_strdelimit(lab_tunnel_complaint(tunnel), "\n", ';');
    g_autofree char *reason = g_strchomp(text_printable(virGetLastErrorMessage(), -1));
    return fail(error,
                "cannot connect to libvirt on %s (%s); its daemon must be listening, and the login "
                "must be root, have sudo without a password, or be in the group libvirt",
                lab_name(lab), *complaint ? complaint : reason);
}

static bool connect_to(Hypervisor *hypervisor, const char *uri, GError **error)
{
    if (!parse_uri(uri, &hypervisor->driver, error))
        return false;
    g_autofree char *earlier_uri = hypervisor->uri;
    hypervisor->uri = g_strdup(uri);
    if (link_lab(hypervisor->host))
        return connect_to_lab(hypervisor, link_lab(hypervisor->host), error);
    if (hypervisor->driver == DRIVER_EMBEDDED)
        return connect_embedded(hypervisor, error);
    if (hypervisor->driver == DRIVER_SESSION && geteuid() == 0 && g_str_equal(uri, SESSION_URI))
        return refuse(error, "libvirt has no session for root; use " SYSTEM_URI " or " EMBEDDED_URI
                             ", or leave out --connect");
    hypervisor->connection = virConnectOpen(uri);
    return hypervisor->connection ||
           hypervisor_fail(error, "cannot connect to %s (without --connect, vmtax needs no daemon)",
                           uri);
}

/* Anyone else would be asked for a password, by a dialog that they did not ask for. */
static bool may_use_system_daemon(void)
{
    const struct group *libvirt = getgrnam("libvirt");
    bool is_listening =
        access(system_sockets[0], F_OK) == 0 || access(system_sockets[1], F_OK) == 0;
    return is_listening && (geteuid() == 0 || (libvirt && group_member(libvirt->gr_gid)));
}

/* A confined QEMU gets its disks from a pool, and distributions package that driver apart. */
static bool connect_for_guests(Hypervisor *hypervisor, const char *uri, GError **error)
{
    if (!connect_to(hypervisor, uri, error))
        return false;
    if (hypervisor->driver != DRIVER_SYSTEM ||
        virConnectNumOfStoragePools(hypervisor->connection) >= 0)
        return true;
    hypervisor_fail(error,
                    "%s offers no storage pools; install libvirt's storage driver and restart "
                    "libvirtd, or start virtstoraged.socket",
                    uri);
    g_clear_pointer(&hypervisor->connection, virConnectClose);
    return false;
}

static bool connect_to_any(Hypervisor *hypervisor, GError **error)
{
    if (may_use_system_daemon()) {
        g_autoptr(GError) problem = NULL;
        if (connect_for_guests(hypervisor, SYSTEM_URI, &problem))
            return true;
        progress_tell(PROGRESS_WARNING, "%s; going on without it, so QEMU will not be confined",
                      problem->message);
    }
    return connect_to(hypervisor, SESSION_URI, NULL) || connect_to(hypervisor, EMBEDDED_URI, error);
}

static char *format_version(unsigned long version)
{
    return g_strdup_printf("%lu.%lu.%lu", version / 1000000, version / 1000 % 1000, version % 1000);
}

static bool read_versions(virConnect *connection, char **libvirt, char **qemu, GError **error)
{
    unsigned long libvirt_number = 0;
    unsigned long qemu_number = 0;
    if (virConnectGetLibVersion(connection, &libvirt_number) < 0 ||
        virConnectGetVersion(connection, &qemu_number) < 0 || qemu_number == 0)
        return hypervisor_fail(
            error, "libvirt finds no QEMU for x86-64; install qemu-system-x86_64 or qemu-kvm");
    *libvirt = format_version(libvirt_number);
    *qemu = format_version(qemu_number);
    return true;
}

const char *hypervisor_why_emulated(const Facts *facts)
{
    if (facts->has_kvm)
        return survey_get(facts, SURVEY_WHY_EMULATED);
    if (facts_has_cpu_flag(facts, "vmx"))
        return "kvm_intel is not loaded (modprobe kvm_intel)";
    if (facts_has_cpu_flag(facts, "svm"))
        return "kvm_amd is not loaded (modprobe kvm_amd)";
    return "the CPU offers no hardware virtualization (VMX or SVM)";
}

static char *read_capabilities(const Hypervisor *hypervisor, const char *machine, const char *type)
{
    return virConnectGetDomainCapabilities(hypervisor->connection, NULL, "x86_64", machine, type,
                                           0);
}

static Hypervisor *hypervisor_new(Link *host)
{
    start_libvirt_once();
    Hypervisor *hypervisor = g_new0(Hypervisor, 1);
    hypervisor->host = host;
    hypervisor->other_qemus = g_ptr_array_new_with_free_func((GDestroyNotify)qemu_binary_free);
    return hypervisor;
}

Hypervisor *hypervisor_open(const char *uri, Link *host, const Facts *facts, GError **error)
{
    g_autoptr(Hypervisor) hypervisor = hypervisor_new(host);
    bool connected =
        uri ? connect_for_guests(hypervisor, uri, error) : connect_to_any(hypervisor, error);
    if (!connected || !read_versions(hypervisor->connection, &hypervisor->libvirt_version,
                                     &hypervisor->qemu_version, error)) {
        if (error && !error_is(*error, ERROR_INTERRUPTED))
            fail_recode(error, ERROR_REFUSED);
        return NULL;
    }
    /* libvirt's offer of KVM counts only where the CPU has it: other modules make a /dev/kvm. */
    g_autofree char *offer = facts->has_kvm ? read_capabilities(hypervisor, NULL, "kvm") : NULL;
    if (!facts->has_kvm)
        hypervisor->why_emulated = g_strdup(hypervisor_why_emulated(facts));
    else if (!offer)
        hypervisor->why_emulated =
            g_strdup("libvirt cannot use /dev/kvm (is its user in the group kvm?)");
    unsigned long version = 0;
    virConnectGetLibVersion(hypervisor->connection, &version);
    hypervisor->makes_thread_contexts = version >= FIRST_WITH_THREAD_CONTEXTS;
    return g_steal_pointer(&hypervisor);
}

void hypervisor_survey_machine(const Hypervisor *hypervisor, const char *machine, Facts *found)
{
    g_autofree char *name = survey_name_vcpu_limit(machine);
    if (survey_get(found, name))
        return;
    const char *type = hypervisor->why_emulated ? "qemu" : "kvm";
    g_autofree char *capabilities = read_capabilities(hypervisor, text_or(machine, "q35"), type);
    g_autofree char *limit = pattern_fetch("<vcpu max='(\\d+)'/>", capabilities, 1);
    if (limit)
        survey_set(found, name, limit);
}

const QemuBinary *hypervisor_find_qemu(Hypervisor *hypervisor, const char *path, GError **error)
{
    for_each(const QemuBinary, known, hypervisor->other_qemus)
        if (g_str_equal(known->path, path))
            return known;
    QemuBinary *binary = qemu_binary_survey(hypervisor->host, path, error);
    if (binary)
        g_ptr_array_add(hypervisor->other_qemus, binary);
    return binary;
}

const char *hypervisor_advise_on_qemu(const Hypervisor *hypervisor)
{
    /* Of a QEMU that was denied its start, libvirt may only see that its monitor is gone. */
    if (hypervisor->driver != DRIVER_SYSTEM ||
        !pattern_matches("(?i)permission denied|not permitted|apparmor|not executable|"
                         "read from monitor|(connecting to|closed the) monitor",
                         virGetLastErrorMessage()))
        return "";
    return ". The system's daemon runs QEMU as a user of its own, and only where AppArmor or "
           "SELinux allows; add --connect qemu:///embed to go without the daemon, or let that user "
           "read this QEMU, and allow it in /etc/apparmor.d/local/usr.sbin.libvirtd and "
           "local/abstractions/libvirt-qemu, or label it qemu_exec_t";
}

int hypervisor_ask_most_vcpus(const Hypervisor *hypervisor, const char *path, const char *machine,
                              GError **error)
{
    g_autofree char *capabilities =
        virConnectGetDomainCapabilities(hypervisor->connection, path, "x86_64", machine,
                                        hypervisor->why_emulated ? "qemu" : "kvm", 0);
    g_autofree char *limit = pattern_fetch("<vcpu max='([1-9]\\d*)'/>", capabilities, 1);
    if (limit)
        return (int)g_ascii_strtoll(limit, NULL, 10);
    g_autofree char *reason = g_strchomp(text_one_line(virGetLastErrorMessage()));
    if (pattern_matches("machine '.*' is not supported", reason))
        refuse(error, "%s has no machine type %s; choose one that '%s -machine help' lists", path,
               machine, path);
    else if (strstr(reason, "cause is unknown"))
        refuse(error,
               "%s ended while libvirt asked what it can do, as a QEMU does that finds another "
               "build's modules; run \"%s -device help\" to see its complaint",
               path, path);
    else
        refuse(error, "libvirt cannot use %s: %s%s", path, reason,
               hypervisor_advise_on_qemu(hypervisor));
    return 0;
}

GStrv hypervisor_list_running(const Hypervisor *hypervisor, GError **error)
{
    g_autofree virDomain **domains = NULL;
    int count =
        virConnectListAllDomains(hypervisor->connection, &domains, VIR_CONNECT_LIST_DOMAINS_ACTIVE);
    if (count < 0)
        return null_after(hypervisor_fail(error, "cannot list the running VMs"));
    GStrv names = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++) {
        names[i] = g_strdup(virDomainGetName(domains[i]));
        virDomainFree(domains[i]);
    }
    return names;
}

void hypervisor_survey(const Hypervisor *hypervisor, Facts *found)
{
    survey_set(found, SURVEY_DRIVER, driver_names[hypervisor->driver]);
    survey_set(found, SURVEY_LIBVIRT_VERSION, hypervisor->libvirt_version);
    survey_set(found, SURVEY_QEMU_VERSION, hypervisor->qemu_version);
    if (hypervisor->why_emulated)
        survey_set(found, SURVEY_WHY_EMULATED, hypervisor->why_emulated);
}

bool hypervisor_open_daemon(const char *uri, Link *host, Hypervisor **hypervisor, GError **error)
{
    DriverKind driver = may_use_system_daemon() ? DRIVER_SYSTEM : DRIVER_EMBEDDED;
    if (uri && !parse_uri(uri, &driver, error))
        return false;
    if (driver == DRIVER_EMBEDDED)
        return true;
    g_autoptr(Hypervisor) opened = hypervisor_new(host);
    if (!connect_to(opened, text_or(uri, SYSTEM_URI), error))
        return false;
    *hypervisor = g_steal_pointer(&opened);
    return true;
}

bool hypervisor_is_alive(const Hypervisor *hypervisor)
{
    return hypervisor->connection && virConnectNumOfDomains(hypervisor->connection) >= 0;
}

bool hypervisor_revive(Hypervisor *hypervisor, GError **error)
{
    if (hypervisor->driver == DRIVER_EMBEDDED || hypervisor_is_alive(hypervisor))
        return true;
    int64_t deadline_us = g_get_monotonic_time() + RESTART_TIMEOUT_US;
    /* A lab host that has gone is not waited for. */
    for (int64_t now_ns; link_monotonic_ns(hypervisor->host, &now_ns, error);
         g_usleep(RESTART_POLL_US)) {
        g_clear_pointer(&hypervisor->connection, virConnectClose);
        g_autoptr(GError) problem = NULL;
        if (connect_to(hypervisor, hypervisor->uri, &problem) && hypervisor_is_alive(hypervisor)) {
            hypervisor->revivals++;
            progress_tell(PROGRESS_WARNING, "the connection to libvirt was lost, and is made anew");
            return true;
        }
        if (problem && g_get_monotonic_time() > deadline_us)
            return fail(error, "lost the connection to libvirt: %s", problem->message);
    }
    return false;
}

bool hypervisor_check_unchanged(const Hypervisor *hypervisor, GError **error)
{
    g_autofree char *libvirt = NULL;
    g_autofree char *qemu = NULL;
    if (!read_versions(hypervisor->connection, &libvirt, &qemu, error))
        return false;
    if (g_strcmp0(libvirt, hypervisor->libvirt_version) != 0)
        return fail(error, "libvirt changed from %s to %s", hypervisor->libvirt_version, libvirt);
    if (g_strcmp0(qemu, hypervisor->qemu_version) != 0)
        return fail(error, "QEMU changed from %s to %s", hypervisor->qemu_version, qemu);
    for_each(const QemuBinary, binary, hypervisor->other_qemus)
        if (!qemu_binary_check_unchanged(hypervisor->host, binary, error))
            return false;
    return true;
}

static void *close_connection(void *connection)
{
    virConnectClose(connection);
    return NULL;
}

/* Closing waits for the daemon's reply without limit, and a run that is over needs none. */
static void leave_daemon(virConnect *connection)
{
    pthread_t thread;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += CLOSE_TIMEOUT_S;
    if (pthread_create(&thread, NULL, close_connection, connection) == 0 &&
        pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) != 0)
        pthread_detach(thread);
}

void hypervisor_close(Hypervisor *hypervisor)
{
    if (!hypervisor)
        return;
    if (hypervisor->connection && hypervisor->driver == DRIVER_EMBEDDED)
        virConnectClose(hypervisor->connection);
    else if (hypervisor->connection)
        leave_daemon(hypervisor->connection);
    workspace_free(hypervisor->embedded_root);
    g_free(hypervisor->uri);
    g_free(hypervisor->libvirt_version);
    g_free(hypervisor->qemu_version);
    g_ptr_array_unref(hypervisor->other_qemus);
    g_free(hypervisor->why_emulated);
    g_free(hypervisor);
}
