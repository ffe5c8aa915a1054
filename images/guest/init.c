/*
 * The guest's process 1, run from the initramfs. It mounts the root disk, listens on vsock or a
 * card, prints its public host key as the sign that the guest is ready, and then only hands
 * connections to sshd. Any failure ends process 1, which panics the kernel, which stops the guest.
 */
#include "init.h"
#include "wire/vsock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#define NEW_ROOT "/sysroot"
#define SSHD "/usr/sbin/sshd"
#define VSOCK_PCI_ID "0x1053\n"

static const char sshd_config[] = "HostKey " GUEST_HOST_KEY "\n"
                                  "AuthorizedKeysFile " GUEST_AUTHORIZED_KEY "\n"
                                  "AuthenticationMethods publickey\n"
                                  "PermitRootLogin prohibit-password\n"
                                  "DisableForwarding yes\n"
                                  "LoginGraceTime 0\n"
                                  "UsePAM no\n"
                                  "UseDNS no\n";

static void require(bool succeeded, const char *action, const char *object)
{
    if (succeeded)
        return;
    printf(GUEST_FAILED_SIGN "cannot %s %s: %s\n", action, object, strerror(errno));
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
    exit(1);
}

static void mount_on(const char *source, const char *target, const char *type, unsigned long flags)
{
    mkdir(target, 0755);
    require(mount(source, target, type, flags, NULL) == 0, "mount", target);
}

/* The host gives the guest this device or else a card for SSH. */
static bool has_vsock_device(void)
{
    mount_on("sysfs", "/sys", "sysfs", 0);
    glob_t paths;
    if (glob("/sys/bus/pci/devices/*/device", 0, NULL, &paths) != 0)
        return false;
    bool found = false;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char id[16] = "";
        FILE *file = fopen(paths.gl_pathv[i], "re");
        require(file && fgets(id, sizeof(id), file), "read", paths.gl_pathv[i]);
        fclose(file);
        found |= strcmp(id, VSOCK_PCI_ID) == 0;
    }
    globfree(&paths);
    return found;
}

static void load_modules(bool with_vsock)
{
    glob_t modules;
    if (glob(INITRD_MODULES "/*.ko", 0, NULL, &modules) != 0)
        return;
    for (size_t i = 0; i < modules.gl_pathc; i++) {
        if (!with_vsock && strstr(modules.gl_pathv[i], VSOCK_MODULE_MARK))
            continue;
        int fd = open(modules.gl_pathv[i], O_RDONLY);
        require(fd >= 0 && syscall(SYS_finit_module, fd, "", 0) == 0, "load", modules.gl_pathv[i]);
        close(fd);
    }
    globfree(&modules);
}

static void enter_root(void)
{
    mount_on("devtmpfs", "/dev", "devtmpfs", 0);
    mount_on("/dev/vda", NEW_ROOT, "ext4", MS_NOATIME);
    mount_on("/dev", NEW_ROOT "/dev", NULL, MS_MOVE);
    mount_on("devpts", NEW_ROOT "/dev/pts", "devpts", 0);
    mount_on("tmpfs", NEW_ROOT "/dev/shm", "tmpfs", 0);
    mount_on("proc", NEW_ROOT "/proc", "proc", 0);
    mount_on("/sys", NEW_ROOT "/sys", NULL, MS_MOVE);
    mount_on("tmpfs", NEW_ROOT "/run", "tmpfs", 0);
    require(chmod(NEW_ROOT "/run", 0755) == 0, "protect", "/run");
    mount_on(INITRD_PAYLOAD, NEW_ROOT GUEST_PAYLOAD, NULL, MS_BIND);
    require(chdir(NEW_ROOT) == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0,
            "enter", NEW_ROOT);

    static const char *const links[][2] = {
        { "/proc/self/fd", "/dev/fd" },
        { "/proc/self/fd/0", "/dev/stdin" },
        { "/proc/self/fd/1", "/dev/stdout" },
        { "/proc/self/fd/2", "/dev/stderr" },
    };
    for (size_t i = 0; i < sizeof(links) / sizeof(links[0]); i++)
        require(symlink(links[i][0], links[i][1]) == 0, "link", links[i][1]);
    require(sethostname("guest", strlen("guest")) == 0, "set", "the host name");
}

static void bring_up(const char *interface, const char *address)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq request = { 0 };
    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
    const struct sockaddr_in ip = { .sin_family = AF_INET, .sin_addr.s_addr = inet_addr(address) };
    memcpy(&request.ifr_addr, &ip, sizeof(ip));
    require(ioctl(fd, SIOCSIFADDR, &request) == 0, "give an address to", interface);
    request.ifr_flags = IFF_UP;
    require(ioctl(fd, SIOCSIFFLAGS, &request) == 0, "bring up", interface);
    close(fd);
}

static void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0, "write", path);
}

static void start_sshd(int connection)
{
    if (fork() != 0)
        return;
    signal(SIGCHLD, SIG_DFL);
    dup2(connection, STDIN_FILENO);
    dup2(connection, STDOUT_FILENO);
    execl(SSHD, SSHD, "-i", "-e", "-f", "/run/sshd_config", (char *)NULL);
    perror(SSHD);
    _exit(127);
}

static void announce_host_key(void)
{
    char key[256];
    FILE *file = fopen(GUEST_HOST_KEY ".pub", "re");
    require(file && fgets(key, sizeof(key), file), "read", GUEST_HOST_KEY ".pub");
    fclose(file);
    printf("\n" GUEST_READY_SIGN "%s\n", key);
    fflush(stdout);
}

static int listen_at(const struct sockaddr *address, socklen_t size)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(fd >= 0 && bind(fd, address, size) == 0 && listen(fd, 4) == 0, "listen on", "port 22");
    return fd;
}

static int listen_on_vsock(void)
{
    const struct sockaddr_vm address = { .svm_family = AF_VSOCK,
                                         .svm_port = VSOCK_SSH_PORT,
                                         .svm_cid = VMADDR_CID_ANY };
    return listen_at((const struct sockaddr *)&address, sizeof(address));
}

static int listen_on_card(void)
{
    /* Address autoconfiguration would send packets in the middle of samples. */
    if (access("/proc/sys/net/ipv6/conf/eth0", F_OK) == 0)
        write_text("/proc/sys/net/ipv6/conf/eth0/disable_ipv6", "1");
    bring_up("eth0", GUEST_ADDRESS);
    const struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(22) };
    return listen_at((const struct sockaddr *)&address, sizeof(address));
}

int main(void)
{
    if (getpid() != 1) {
        fputs("vmtax-init runs only as a guest's process 1\n", stderr);
        return 2;
    }
    bool has_vsock = has_vsock_device();
    load_modules(has_vsock);
    enter_root();
    bring_up("lo", "127.0.0.1");
    mkdir("/run/sshd", 0755);
    write_text("/run/sshd_config", sshd_config);

    int listener = has_vsock ? listen_on_vsock() : listen_on_card();
    announce_host_key();
    signal(SIGCHLD, SIG_IGN); /* the kernel then reaps orphans without waking us */
    for (;;) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0)
            continue;
        start_sshd(connection);
        close(connection);
    }
}
