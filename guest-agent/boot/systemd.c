#include "boot/systemd.h"

#include "boot/method.h"
#include "platform/boot.h"

#include <string.h>

#define UNIT_PATH "/etc/systemd/system/" BOOT_UNIT
#define LINK_PATH "/etc/systemd/system/multi-user.target.wants/" BOOT_UNIT
/* Debian's kexec-tools can turn a reboot into a kexec of the present command line, but for this. */
#define KEXEC_HOOK_PATH "/etc/init.d/kexec-load"
#define COLD_REBOOT_PATH "/no-kexec-reboot"
#define OUR_MARK "vmtax\n"

bool systemd_install_unit(Buffer *why)
{
    ScopedBuffer program = { 0 };
    ScopedBuffer unit = { 0 };
    int problem = platform_install_program(STATE_DIRECTORY, NULL, WIRE_AGENT_PROGRAM, &program);
    buffer_printf(&unit,
                  "# vmtax removes this unit when its run is over.\n"
                  "[Unit]\n"
                  "Description=vmtax, which carries its run on or boots this host back to normal\n"
                  "After=systemd-modules-load.service\n\n"
                  "[Service]\n"
                  "ExecStart=%s after-boot\n"
                  "Restart=on-abnormal\n"
                  "OOMPolicy=continue\n",
                  buffer_text(&program));
    return boot_check(problem, "write", buffer_text(&program), why) &&
           boot_check(platform_replace_file(UNIT_PATH, buffer_text(&unit), unit.length, 0644),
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

bool systemd_schedule(const char *verb, Buffer *why)
{
    if (strcmp(verb, "reboot") == 0 && platform_path_exists(KEXEC_HOOK_PATH) &&
        !platform_path_exists(COLD_REBOOT_PATH))
        platform_write_file(COLD_REBOOT_PATH, 0, OUR_MARK, strlen(OUR_MARK), 0644);
    const char *const argv[] = {
        "systemd-run",
        "--quiet",
        "--collect",
        "--no-ask-password",
        "--description=vmtax reboots this host",
        "--on-active=2",
        "--timer-property=AccuracySec=100ms",
        "systemctl",
        verb,
        NULL,
    };
    return boot_run_tool(argv, why);
}
