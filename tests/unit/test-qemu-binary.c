/* A study's own QEMU, with this machine's real one behind scripts. No guest is started. */
#include "base/base.h"
#include "base/files.h"
#include "guest/qemu-binary.h"

#include <glib/gstdio.h>

static char *directory;
static Link *host;

static char *write_script(const char *text)
{
    char *path = g_build_filename(directory, "my 'own' build", NULL);
    g_autofree char *script = g_strconcat("#!/bin/sh\n", text, "\n", NULL);
    g_assert_true(g_file_set_contents(path, script, -1, NULL));
    g_assert_cmpint(g_chmod(path, 0755), ==, 0);
    return path;
}

static void assert_refused(const char *path, const char *reason)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(qemu_binary_survey(host, path, &error));
    if (!error_is(error, ERROR_REFUSED) || !strstr(error->message, reason))
        g_error("'%s' is no refusal with '%s'", error->message, reason);
}

static void test_what_is_no_qemu_is_refused(void)
{
    assert_refused("/absent/qemu", "has no file");
    assert_refused(directory, "is no executable file");
    g_autofree char *path = write_script("echo 'libfdt.so.1: not found' >&2");
    assert_refused(path, "does not answer as QEMU does (libfdt.so.1: not found)");
}

static void test_a_script_is_seen_through(void)
{
    g_autofree char *usual = g_find_program_in_path("qemu-system-x86_64");
    if (!usual) {
        g_test_skip("there is no qemu-system-x86_64");
        return;
    }
    g_autofree char *path = write_script("qemu-system-x86_64 \"$@\"; exit");
    assert_refused(path, "put 'exec' before");

    const char *good = "exec qemu-system-x86_64 \"$@\"";
    g_free(write_script(good));
    g_autoptr(GError) error = NULL;
    g_autoptr(QemuBinary) binary = qemu_binary_survey(host, path, &error);
    g_assert_no_error(error);
    g_assert_true(g_str_has_suffix(binary->program, "/qemu-system-x86_64"));
    g_autofree char *banner = NULL;
    g_spawn_command_line_sync("qemu-system-x86_64 --version", &banner, NULL, NULL, NULL);
    g_assert_nonnull(strstr(banner, binary->version));

    /* A file that is written again with the same content has not changed. */
    g_free(write_script(good));
    g_assert_true(qemu_binary_check_unchanged(host, binary, NULL));
    g_free(write_script("exec qemu-system-x86_64 -overcommit cpu-pm=on \"$@\""));
    g_assert_false(qemu_binary_check_unchanged(host, binary, &error));
    g_assert_nonnull(strstr(error->message, "changed from"));
    g_assert_cmpint(g_unlink(path), ==, 0);
    g_assert_false(qemu_binary_check_unchanged(host, binary, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    directory = g_dir_make_tmp("vmtax-qemu-XXXXXX", NULL);
    host = link_open_local(NULL);
    g_test_add_func("/qemu-binary/refused", test_what_is_no_qemu_is_refused);
    g_test_add_func("/qemu-binary/script", test_a_script_is_seen_through);
    int status = g_test_run();
    link_close(host);
    files_remove_tree(directory, NULL);
    g_free(directory);
    return status;
}
