#include "base/error.h"
#include "link/openssh.h"

static void test_uri_becomes_sshs_arguments(void)
{
    static const char *const cases[][2] = {
        { "qemu+ssh://lab1/system", "lab1" },
        { "qemu+ssh://root@lab1.example:2222/system", "-p|2222|root@lab1.example" },
        { "qemu+ssh://me@[::1]:22/system", "-p|22|me@::1" },
        { "qemu+ssh://me%40realm@lab1/system", "me@realm@lab1" },
        { "qemu+ssh://lab1/system?keyfile=/keys/a%20b", "-i|/keys/a b|lab1" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_auto(GStrv) words = openssh_parse_address(cases[i][0], &error);
        g_assert_no_error(error);
        g_autofree char *joined = g_strjoinv("|", words);
        g_assert_cmpstr(joined, ==, cases[i][1]);
    }
}

static void test_arguments_are_quoted_for_a_shell(void)
{
    g_auto(GStrv) words =
        openssh_parse_address("qemu+ssh://me@lab1/system?keyfile=/keys/a%20b", NULL);
    g_autofree char *typed = openssh_quote_address(words);
    g_assert_cmpstr(typed, ==, "-i '/keys/a b' me@lab1");
}

static void test_other_uris_are_refused(void)
{
    static const char *const cases[][2] = {
        { "qemu+ssh:///system", LAB_URI_FORM },
        { "qemu+ssh://lab1", LAB_URI_FORM },
        { "qemu+ssh://lab1/session", LAB_URI_FORM },
        { "qemu+ssh://lab1:0/system", LAB_URI_FORM },
        { "qemu+ssh://lab1:70000/system", LAB_URI_FORM },
        { "qemu+ssh://-V/system", LAB_URI_FORM },
        { "qemu+ssh://-V@lab1/system", LAB_URI_FORM },
        { "qemu+ssh://a;b/system", LAB_URI_FORM },
        { "qemu+ssh://lab1%0a/system", LAB_URI_FORM },
        { "qemu+ssh://me:secret@lab1/system", "no password" },
        { "qemu+ssh://lab1/system?no_verify=1", "keyfile=PATH" },
        { "qemu+ssh://lab1/system?keyfile", "keyfile=PATH" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(openssh_parse_address(cases[i][0], &error));
        g_assert_true(error_is(error, ERROR_REFUSED));
        g_assert_nonnull(strstr(error->message, cases[i][1]));
        g_assert_null(strstr(error->message, "secret"));
    }
}

static void test_no_destination_is_an_option_or_shell_syntax(void)
{
    static const char *const pieces[] = { "a", "1", "-",   "@",   ".",   "$",   "(",
                                          ";", "'", "%20", "%2d", "%60", "%0a", "&" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;
    for (int i = 0; i < 5000; i++) {
        g_autoptr(GString) uri = g_string_new("qemu+ssh://");
        for (int left = g_rand_int_range(random, 1, 5); left > 0; left--)
            g_string_append(uri, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_auto(GStrv) words = openssh_parse_address(g_string_append(uri, "/system")->str, NULL);
        if (!words)
            continue;
        accepted++;
        g_assert_cmpint(words[0][0], !=, '-');
        g_assert_null(strpbrk(words[0], "$(;' `\n&"));
    }
    g_assert_cmpint(accepted, >, 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lab-address/arguments", test_uri_becomes_sshs_arguments);
    g_test_add_func("/lab-address/quoted", test_arguments_are_quoted_for_a_shell);
    g_test_add_func("/lab-address/refusals", test_other_uris_are_refused);
    g_test_add_func("/lab-address/plain", test_no_destination_is_an_option_or_shell_syntax);
    return g_test_run();
}
