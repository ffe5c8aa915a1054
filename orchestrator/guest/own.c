/*
 * The guests of the user's own Linux image. Its first boot is by its own boot loader: a cloud image
 * gets the boot's key on cloud-init's NoCloud disk, which holds no secret, and a template takes the
 * user's key. That boot prepares it to take the key from its command line in all later ones.
 */
#include "guest/linux.h"

#include "base/base.h"
#include "base/files.h"
#include "base/json.h"
#include "base/resource.h"
#include "guest/login.h"

#include <gio/gio.h>

#define OWN_LOGIN                                                                                  \
    .agent = LINK_AGENT_PROGRAM, .element = "image", .uses_sudo = true, .boot_limit_s = 300

char *own_find_seed_tool(GError **error)
{
    static const char *const names[] = { "xorrisofs", "genisoimage", "mkisofs" };
    for_each_row(name, names) {
        char *path = g_find_program_in_path(*name);
        if (path)
            return path;
    }
    return null_after(
        refuse(error, "a cloud image gets its key on an ISO disk; install xorriso or genisoimage"));
}

/* JSON is YAML too. */
static char *compose_user_data(const char *user, const char *authorized_key)
{
    json_t *users =
        g_str_equal(user, "root")
            ? json_array()
            : json_pack("[{s:s, s:s, s:s, s:[s]}]", "name", user, "shell", "/bin/sh", "sudo",
                        "ALL=(ALL) NOPASSWD:ALL", "ssh_authorized_keys", authorized_key);
    g_autoptr(json_t) data =
        json_pack("{s:o, s:b, s:[s], s:[[s, s, s]]}", "users", users, "disable_root", false,
                  "ssh_authorized_keys", authorized_key, "runcmd", "sh", "-c",
                  resource_find("images/guest/own/ready.sh")->data);
    g_autofree char *text = json_dumps(data, JSON_INDENT(1));
    return g_strconcat("#cloud-config\n", text, "\n", NULL);
}

static bool write_file(const char *directory, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, error);
}

static GBytes *pack(const char *directory, GError **error)
{
    g_autofree char *tool = own_find_seed_tool(error);
    if (!tool)
        return NULL;
    g_autoptr(GSubprocess) process =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_SILENCE, error,
                         tool, "-quiet", "-J", "-r", "-V", "cidata", directory, NULL);
    g_autoptr(GBytes) disk = NULL;
    if (!process || !g_subprocess_communicate(process, NULL, NULL, &disk, NULL, error))
        return NULL;
    if (g_subprocess_get_successful(process))
        return g_steal_pointer(&disk);
    return null_after(fail(error, "%s failed", tool));
}

/* The seed lets the user in with the key, and has the guest print its host key on the console. */
static bool add_seed(Guest *guest, DomainSpec *domain, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("vmtax-seed-XXXXXX", error);
    if (!directory)
        return false;
    g_autofree char *instance = g_uuid_string_random();
    g_autofree char *meta_data =
        g_strdup_printf("instance-id: vmtax-%s\nlocal-hostname: guest\n", instance);
    g_autofree char *user_data =
        compose_user_data(guest->request.disk->spec->user, link_key_public(guest->key));
    if (write_file(directory, "meta-data", meta_data, error) &&
        write_file(directory, "user-data", user_data, error))
        domain->seed_path = guest_add_file(guest, "seed", pack(directory, error), error);
    files_remove_tree(directory, NULL);
    return domain->seed_path != NULL;
}

static bool add_files(Guest *guest, DomainSpec *domain, GError **error)
{
    domain->authorized_key = strchr(link_key_public(guest->key), ' ') + 1;
    return linux_add_chosen(guest, "kernel", &domain->kernel_path, error) &&
           linux_add_chosen(guest, "initrd", &domain->initrd_path, error) &&
           guest_add_disks(guest, domain, error);
}

static bool log_in_to_template(Guest *guest, GError **error)
{
    return login_with_users_key(guest, login_describe(guest), error);
}

static bool await_services(Guest *guest, GError **error)
{
    int timeout_s = guest_boot_timeout_s(guest);
    g_autofree char *limit = g_strdup_printf("%d", timeout_s);
    return linux_run_script(guest, "images/guest/own/settle.sh", limit, 2 * timeout_s, error) ||
           fail_prefix(error, "the guest has not finished starting");
}

static bool settle(Guest *guest, GError **error)
{
    return await_services(guest, error) && linux_join_network(guest, error) &&
           linux_make_scratch(guest, "/dev/disk/by-id/virtio-" SCRATCH_SERIAL, error);
}

const GuestKind own_guest = {
    LINUX_GUEST, OWN_LOGIN, .add_files = add_files, .log_in = login_with_boot_key, .settle = settle,
};

const GuestKind cloud_image_first_boot = {
    OWN_LOGIN,
    .add_files = add_seed,
    .log_in = login_with_boot_key,
    .settle = await_services,
};

const GuestKind template_first_boot = {
    OWN_LOGIN,
    .log_in = log_in_to_template,
    .settle = await_services,
};
