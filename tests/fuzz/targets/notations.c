/* The notations of one line: CPU lists, dates, numbers, durations, sizes, addresses, commands. */
#include "fuzz/fuzz.h"

#include "base/cpuset.h"
#include "base/text.h"
#include "host/boot-line.h"
#include "import/fields.h"
#include "link/openssh.h"
#include "study/template.h"

#include <math.h>
#include <string.h>

static void try_cpu_list(const char *text)
{
    GError *error = NULL;
    CpuSet set = { 0 };
    if (!fuzz_check_outcome(cpuset_parse(text, &set, &error), &error))
        return;
    g_autofree char *list = cpuset_format(&set);
    CpuSet again = { 0 };
    g_assert_true(cpuset_parse(list, &again, NULL));
    g_assert_true(cpuset_equal(&set, &again));
}

static void try_date(const char *text)
{
    GError *error = NULL;
    DateOrder order = field_date_order(text);
    g_autofree char *time = field_parse_date(text, order ? order : strlen(text) % 3, &error);
    if (!fuzz_check_outcome(time, &error))
        return;
    g_autofree char *again = field_parse_date(time, ORDER_UNKNOWN, NULL);
    g_assert_cmpstr(again, ==, time);
}

static void try_number(const char *text)
{
    double number = 0;
    g_assert_true(!field_parse_number(text, &number) || isfinite(number));
    g_assert_true(!field_parse_local(text, field_decimal_mark(text), &number) || isfinite(number));
    g_assert_true(!field_parse_local(text, MARK_COMMA, &number) || isfinite(number));
}

static void try_quantities(const char *text)
{
    GError *error = NULL;
    int64_t seconds = 0;
    if (fuzz_check_outcome(text_parse_duration(text, &seconds, &error), &error)) {
        g_assert_true(seconds >= 0 && seconds < INT64_MAX / G_USEC_PER_SEC);
        g_free(text_format_duration(seconds));
    }
    uint64_t mib = 0;
    if (fuzz_check_outcome(text_parse_mib(text, &mib, &error), &error))
        g_assert_cmpuint(mib, <, UINT64_MAX >> 20);
}

static void try_lab_address(const char *text)
{
    GError *error = NULL;
    g_auto(GStrv) arguments = openssh_parse_address(text, &error);
    if (fuzz_check_refusal(arguments, &error))
        g_assert_cmpint(*arguments[g_strv_length(arguments) - 1], !=, '-');
}

static void try_command(const char *text)
{
    GError *error = NULL;
    g_auto(GStrv) words = template_split_command(text, &error);
    if (!fuzz_check_refusal(words, &error))
        return;
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(variables, "first", words[0]);
    const Bindings bindings = { variables, "/scratch", CPUSET_CAPACITY,
                                .for_pattern = strlen(text) % 2 };
    g_auto(GStrv) expanded = template_expand_words((const char *const *)words, &bindings, &error);
    if (fuzz_check_refusal(expanded, &error))
        g_assert_cmpuint(g_strv_length(expanded), <=, g_strv_length(words));
}

static void try_boot_line(const char *text)
{
    g_auto(GStrv) words = boot_line_split(text);
    g_autofree char *joined = g_strjoinv(" ", words);
    g_auto(GStrv) again = boot_line_split(joined);
    g_assert_cmpstrv(words, again);
}

static void try_printing(const char *data, size_t size)
{
    g_autofree char *printable = text_printable(data, (gssize)size);
    g_autofree char *tail = text_tail(data, (gssize)size, 2);
    g_assert_true(g_utf8_validate(printable, -1, NULL) && g_utf8_validate(tail, -1, NULL));
    g_assert_null(strpbrk(printable, "\033\r\a\b"));
    g_free(text_suggest(data, (const char *[]){ "threads", "scratch", NULL }));
}

void fuzz_one(const char *data, size_t size)
{
    try_cpu_list(data);
    try_quantities(data);
    try_lab_address(data);
    try_boot_line(data);
    try_printing(data, size);
    /* The rest come from files, which have been decoded. */
    if (!g_utf8_validate(data, -1, NULL))
        return;
    try_date(data);
    try_number(data);
    try_command(data);
}

void fuzz_add_seeds(GPtrArray *seeds)
{
    static const char *const texts[] = {
        "0-3,8,10-11\n",
        "8191",
        "2024-03-01T12:00:00Z",
        "2024-03-01 12:00:00.5+05:30",
        "13/01/2024 1:02 PM",
        "1.3.24 10:00",
        "Fri, 01 Mar 2024 12:00:00 GMT",
        "1'234.5e3",
        "1.234,5",
        "1h30m",
        "64 MiB",
        "qemu+ssh://root@lab1:2222/system?keyfile=/k&no_verify=1",
        "qemu+ssh://[::1]/system",
        "fio --jobs=${threads*4} '${scratch}/a b' \"$${x}\" ${first} ${peer}",
        "root=/dev/sda2 a=\"b c\" nopti -- single",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        seeds_add_text(seeds, texts[i]);
}
