/*
 * A path says little about the QEMU behind it: it may be a link, or a script that sets up libraries
 * first, and libvirt keeps what it has learnt of a path until that very file changes. So the path
 * is started once to see which program runs, and every guest's process is held to that.
 */
#include "guest/qemu-binary.h"

#include "base/base.h"
#include "base/json.h"
#include "base/pattern.h"

#include <libvirt/libvirt-qemu.h>
#include <libvirt/virterror.h>

#define TOOL_TIMEOUT_MS (120 * 1000)

/*
 * Prints QEMU's greeting, and the status and the mappings of the process that was started. As with
 * libvirt's own probe, the machine "none" tells a guardian that this is no VM.
 */
static const char survey_script[] =
    "sh -c 'echo $$; exec \"$0\" -machine none,accel=tcg:kvm -nodefaults -no-user-config"
    " -display none -S -qmp stdio' \"$1\" </dev/null | {\n"
    "    read -r pid; read -r greeting; printf '%s\\n' \"$greeting\"\n"
    "    cat /proc/$pid/status /proc/$pid/maps\n"
    "    kill -KILL $(cat /proc/$pid/task/$pid/children) $pid\n"
    "} 2>/dev/null";

void qemu_binary_free(QemuBinary *binary)
{
    if (!binary)
        return;
    g_free(binary->path);
    g_free(binary->program);
    g_free(binary->version);
    g_free(binary->identity);
    g_free(binary->stamp);
    g_free(binary);
}

bool qemu_binary_check_file(Link *host, const char *path, GError **error)
{
    PathFacts facts;
    if (!link_inspect_path(host, path, &facts, error))
        return false;
    if (!facts.exists)
        return refuse(error, "the host has no file %s; give qemu the path of a qemu-system-x86_64",
                      path);
    const char *argv[] = { "sh", "-c", "test -f \"$0\" && test -x \"$0\"", path, NULL };
    g_autoptr(CommandResult) result =
        link_run(host, &(Command){ argv, .timeout_ms = TOOL_TIMEOUT_MS }, error);
    return result &&
           (command_succeeded(result) ||
            refuse(error,
                   "%s is no executable file; give qemu the path of a qemu-system-x86_64, on a "
                   "file system that allows programs",
                   path));
}

/* A script may start QEMU through a loader of its own, which /proc/PID/exe would then name. */
static char *find_program(const char *maps)
{
    return pattern_capture("^\\S+ r-xp \\S+ \\S+ \\d+ +(?!.*\\.so(?:[. ][^/\\n]*)?$)(/.*)$", maps);
}

/* Of what QMP calls VersionInfo. NULL if it is none. */
static char *format_version(json_t *info)
{
    int parts[3];
    if (json_unpack(info, "{s:{s:i, s:i, s:i}}", "qemu", "major", &parts[0], "minor", &parts[1],
                    "micro", &parts[2]) != 0)
        return NULL;
    return g_strdup_printf("%d.%d.%d", parts[0], parts[1], parts[2]);
}

static char *read_stamp(Link *host, const QemuBinary *binary, GError **error)
{
    const char *argv[] = { "stat", "-Lc", "%d %i %s %y %z", binary->path, binary->program, NULL };
    return link_run_checked(host, &(Command){ argv, .timeout_ms = TOOL_TIMEOUT_MS }, error);
}

static bool identify(Link *host, QemuBinary *binary, GError **error)
{
    const char *argv[] = { "sha256sum", binary->program, binary->path, NULL };
    binary->stamp = read_stamp(host, binary, error);
    g_autofree char *sums =
        binary->stamp
            ? link_run_checked(host, &(Command){ argv, .timeout_ms = TOOL_TIMEOUT_MS }, error)
            : NULL;
    if (!sums)
        return fail_prefix(error, "cannot identify %s", binary->path);
    g_autofree char *program = pattern_fetch("([0-9a-f]{12})", sums, 1);
    g_autofree char *script = pattern_fetch("\\n.?([0-9a-f]{12})", sums, 1);
    GString *identity = g_string_new(NULL);
    g_string_printf(identity, "%s, SHA-256 %s", binary->version, text_or(program, "unknown"));
    if (script && g_strcmp0(script, program) != 0)
        g_string_append_printf(identity, ", by a script with %s", script);
    binary->identity = g_string_free(identity, false);
    return true;
}

QemuBinary *qemu_binary_survey(Link *host, const char *path, GError **error)
{
    if (!qemu_binary_check_file(host, path, error))
        return NULL;
    const char *argv[] = { "sh", "-c", survey_script, "sh", path, NULL };
    g_autoptr(CommandResult) result =
        link_run(host, &(Command){ argv, .timeout_ms = TOOL_TIMEOUT_MS }, error);
    if (!result)
        return NULL;
    g_autoptr(json_t) greeting = json_loads(result->out->str, JSON_DISABLE_EOF_CHECK, NULL);
    g_autoptr(QemuBinary) binary = g_new(QemuBinary, 1);
    *binary = (QemuBinary){
        .path = g_strdup(path),
        .program = find_program(result->out->str),
        .version = format_version(json_object_get(json_object_get(greeting, "QMP"), "version")),
    };
    if (!binary->version) {
        g_autofree char *said = pattern_fetch("([^\\n]{1,200})", result->err->str, 1);
        g_autofree char *line = text_one_line(text_or(said, "it printed no error"));
        return null_after(refuse(
            error, "%s does not answer as QEMU does (%s); give qemu a qemu-system-x86_64 that runs",
            path, line));
    }
    /* QEMU always has several threads, and a shell has one. */
    if (!binary->program || pattern_matches("(?m)^Threads:\\t1$", result->out->str))
        return null_after(refuse(error,
                                 "%s starts QEMU as another process, which libvirt would neither "
                                 "pin nor stop; put 'exec' before QEMU's command",
                                 path));
    return identify(host, binary, error) ? g_steal_pointer(&binary) : NULL;
}

bool qemu_binary_check_unchanged(Link *host, const QemuBinary *binary, GError **error)
{
    g_autofree char *stamp = read_stamp(host, binary, NULL);
    if (g_strcmp0(stamp, binary->stamp) == 0)
        return true;
    g_autoptr(QemuBinary) now = qemu_binary_survey(host, binary->path, error);
    if (!now && error && error_is(*error, ERROR_REFUSED))
        fail_recode(error, ERROR_FAILED);
    return now && (g_strcmp0(now->identity, binary->identity) == 0 ||
                   fail(error, "the QEMU %s changed from %s to %s", binary->path, binary->identity,
                        now->identity));
}

bool qemu_binary_verify_running(Link *host, const QemuBinary *binary, virDomain *domain, int pid,
                                bool *is_unseen, GError **error)
{
    g_autofree char *answer = NULL;
    if (virDomainQemuMonitorCommand(domain, "{\"execute\":\"query-version\"}", &answer, 0) < 0)
        return fail(error, "cannot ask the guest's QEMU for its version: %s",
                    virGetLastErrorMessage());
    g_autoptr(json_t) reply = json_loads(answer, 0, NULL);
    g_autofree char *version = format_version(json_object_get(reply, "return"));
    if (g_strcmp0(version, binary->version) != 0)
        return fail(error, "the guest's QEMU has version %s, but %s had %s",
                    text_or(version, "unknown"), binary->path, binary->version);

    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autoptr(GError) problem = NULL;
    g_autofree char *maps = link_read_file(host, path, &problem);
    *is_unseen = !maps;
    if (!maps)
        return (link_uid(host) != 0 && error_is(problem, ERROR_FAILED) && !link_is_broken(host)) ||
               fail_with(error, &problem);
    g_autofree char *program = find_program(maps);
    return g_strcmp0(program, binary->program) == 0 ||
           fail(error, "the guest's QEMU is the program %s, but %s led to %s",
                text_or(program, "that /proc does not name"), binary->path, binary->program);
}
