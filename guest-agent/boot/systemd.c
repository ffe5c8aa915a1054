#include "boot/systemd.h"

#include "boot/method.h"
#include "platform/boot.h"

#include <string.h>

#define UNIT_PATH "/etc/systemd/system/" BOOT_UNIT
#define LINK_PATH "/etc/systemd/system/multi-user.target.wants/" BOOT_UNIT
/* Debian's kexec-tools can turn a reboot into a kexec of the present command line, but for this. */
#define KEXEC_HOOK_PATH "/etc/init.d/kexec-load"
#define COLD_REBOOT_PATH "/no-kexec-reboot"
#define MOMENT_S 2
#define OUR_MARK "vmtax\n"

static bool install_agent(Buffer *program, Buffer *why)
{
    int problem = platform_install_program(STATE_DIRECTORY, NULL, WIRE_AGENT_PROGRAM, program);
    return boot_check(problem, "write", buffer_text(program), why);
}

bool systemd_install_unit(Buffer *why)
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

bool systemd_remove_unit(Buffer *why)
{
    ScopedBuffer mark = { 0 };
    platform_read_file(COLD_REBOOT_PATH, &mark);
    if (strcmp(buffer_text(&mark), OUR_MARK) == 0)
        platform_remove_file(COLD_REBOOT_PATH);
    if (!boot_check(platform_remove_file(LINK_PATH), "remove", LINK_PATH, why) ||
        !boot_check(platform_remove_file(UNIT_PATH), "remove", UNIT_PATH, why))
        return false;
    /* Only so that systemd forgets it now rather than at the next boot. */
    ScopedBuffer ignored = { 0 };
    platform_run_tool((const char *[]){ "systemctl", "daemon-reload", NULL }, &ignored);
    return true;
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

bool systemd_schedule(const char *verb, Buffer *why)
{
    if (strcmp(verb, "reboot") == 0 && platform_path_exists(KEXEC_HOOK_PATH) &&
        !platform_path_exists(COLD_REBOOT_PATH))
        platform_write_file(COLD_REBOOT_PATH, 0, OUR_MARK, strlen(OUR_MARK), 0644);
    return start_timer("vmtax reboots this host", MOMENT_S, "systemctl", verb, why);
}

bool systemd_schedule_restore(int64_t lease_s, Buffer *why)
{
    ScopedBuffer program = { 0 };
    return install_agent(&program, why) &&
           start_timer("vmtax withdraws a trial boot that did not happen", lease_s + MOMENT_S,
                       buffer_text(&program), "restore", why);
}
