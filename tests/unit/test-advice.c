/* The advice, over the recorded hosts with every text that a kernel is known to give. */
#include "advice/advice.h"
#include "base/base.h"
#include "host/exposure-words.h"
#include "mitigation/parameters.h"
#include "support/host-files.h"

#define LINE(name) CPU_DIRECTORY "/vulnerabilities/" name
#define RELEASE "/proc/sys/kernel/osrelease"
#define TRIALS 600

static const Trust nobody = { false, false };
static const Trust users = { .trusts_host_users = true };
static const Trust guests = { .trusts_guests = true };
static const Trust everybody = { true, true };

/* Pairs of a path and its content, which end with NULL. */
static Facts *host_with(const char *name, const char *const *changes)
{
    g_autoptr(GHashTable) files = host_files_load(name);
    for (; *changes; changes += 2)
        host_files_set(files, changes[0], changes[1]);
    return host_facts(files);
}

#define HOST(name, ...) host_with(name, (const char *[]){ __VA_ARGS__, NULL })

static GStrv list_words(const GPtrArray *first, const GPtrArray *second)
{
    GPtrArray *words = texts_new();
    for_each(const char, word, first)
        texts_add(words, "%s", word);
    for (guint i = 0; second && i < second->len; i++)
        texts_add(words, "%s", (const char *)second->pdata[i]);
    return texts_end(words);
}

/* Takes `facts`. */
static void assert_advice(Facts *facts, Trust trust, const char *removed, const char *added)
{
    g_autoptr(Facts) own = facts;
    g_autoptr(Advice) advice = advice_new(own, trust);
    g_auto(GStrv) gone = list_words(advice->removed, NULL);
    g_auto(GStrv) come = list_words(advice->added, NULL);
    g_autofree char *actual_removed = g_strjoinv(" ", gone);
    g_autofree char *actual_added = g_strjoinv(" ", come);
    g_assert_cmpstr(actual_removed, ==, removed);
    g_assert_cmpstr(actual_added, ==, added);
}

static void test_the_words_are_those_that_the_kernel_knows(void)
{
    const char *skylake = "made-up-skylake-2x20";
    assert_advice(host_facts_load(skylake), nobody, "", "nosmt");
    assert_advice(host_facts_load(skylake), everybody, "", "mitigations=off");
    assert_advice(host_facts_load(skylake), users, "",
                  "pti=off nospectre_v1 spec_store_bypass_disable=off nosmt");
    assert_advice(HOST(skylake, RELEASE, "6.18.3"), users, "",
                  "mitigations=auto,no_user_kernel,no_user_user nosmt");
    assert_advice(HOST(skylake, RELEASE, "6.17.9"), guests, "",
                  "mitigations=auto,no_guest_host,no_guest_guest l1tf=off vmscape=off "
                  "kvm.nx_huge_pages=off nosmt");
    /* Such a kernel drops BHI's mitigation with the first of these vectors. */
    assert_advice(HOST("made-up-gnr-1x128-snc3", RELEASE, "7.0.1"), guests, "",
                  "mitigations=auto,no_guest_host,no_guest_guest spectre_bhi=on");
    assert_advice(HOST(skylake, "/proc/cmdline", "mitigations=auto,nosmt,no_user_user"), nobody,
                  "mitigations=auto,nosmt,no_user_user", "mitigations=auto nosmt");
    assert_advice(host_facts_load("made-up-bhi-of-april-2024"), nobody, "", "spectre_bhi=on");
    assert_advice(host_facts_load("made-up-genoa-2x96"), guests, "", "tsa=user vmscape=off");
}

static void test_the_hosts_own_words_go_only_where_they_are_in_the_way(void)
{
    const char *genoa = "made-up-genoa-2x96";
    assert_advice(host_facts_load("mitigations-off"), nobody, "mitigations=off",
                  "mitigations=auto nosmt");
    assert_advice(HOST(genoa, "/proc/cmdline", "spec_store_bypass_disable=on nosmt tsx=off"),
                  nobody, "nosmt", "");
    assert_advice(HOST("made-up-skylake-2x20", "/proc/cmdline", "spectre_v2=retpoline",
                       (LINE("retbleed")), "Vulnerable", "/proc/cpuinfo", "flags\t: fpu vmx ibrs"),
                  nobody, "spectre_v2=retpoline", "nosmt");
}

static void test_vmscape_across_threads_needs_stibp_or_smt_off(void)
{
    const char *genoa = "made-up-genoa-2x96";
    const char *conditional = "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional; STIBP: "
                              "conditional; BHI: Not affected";
    assert_advice(HOST(genoa, LINE("spectre_v2"), conditional), nobody, "", "spectre_v2_user=on");
    assert_advice(
        HOST(genoa, LINE("spectre_v2"),
             "Mitigation: Retpolines; IBPB: conditional; STIBP: disabled; BHI: Not affected"),
        nobody, "", "nosmt");
    assert_advice(host_facts_load("made-up-gnr-1x128-snc3"), nobody, "", "");
}

static void test_a_missing_file_is_not_safe(void)
{
    g_autoptr(GHashTable) files = host_files_load("made-up-genoa-2x96");
    g_hash_table_remove(files, LINE("mds"));
    g_autoptr(Facts) without_intels = host_facts(files);
    g_autoptr(Advice) safe = advice_new(without_intels, nobody);
    g_assert_true(advice_is_safe_now(safe));
    g_hash_table_remove(files, LINE("tsa"));
    g_autoptr(Facts) facts = host_facts(files);
    g_autoptr(Advice) advice = advice_new(facts, nobody);
    g_assert_false(advice_is_safe_now(advice));
    g_autofree char *words = texts_join(exposure_describe(advice->open), " ");
    g_assert_cmpstr(words, ==, "The kernel does not tell whether it is open to TSA.");

    g_hash_table_remove(files, LINE("vmscape"));
    host_files_set(files, "/proc/cmdline", "nosmt");
    host_files_set(files, SMT_CONTROL_PATH, "off");
    assert_advice(host_facts(files), nobody, "", "");
}

static const char *pick(GRand *random, const char *const *texts)
{
    return texts[g_rand_int_range(random, 0, (int)g_strv_length((GStrv)texts))];
}

/* `texts` has the lines of kernel-texts.tsv. */
static GHashTable *draw_host(GRand *random, const char *const *texts)
{
    static const char *const hosts[] = {
        "default",
        "ept0",
        "l1tf-full",
        "l1tf-full-force",
        "mitigations-off",
        "no-smt",
        "no-vmx",
        "nomodule",
        "not-affected",
        "made-up-bhi-of-april-2024",
        "made-up-rome-8-nodes-of-4",
        "made-up-genoa-2x96",
        "made-up-gnr-1x128-snc3",
        "made-up-isolcpus",
        "made-up-rome-2x64",
        "made-up-skylake-2x16",
        "made-up-skylake-2x20",
        NULL,
    };
    static const char *const releases[] = { "5.14.0", "6.1.0", "6.12.9", "6.17.1", "7.2.0", NULL };
    static const char *const lines[] = {
        "",
        "",
        "mitigations=off",
        "nosmt",
        "nopti mds=off",
        "spectre_v2=off tsa=vm",
        "l1tf=full",
        "mitigations=auto,no_guest_host",
        "retbleed=off,nosmt spectre_bhi=vmexit",
        NULL,
    };
    GHashTable *files = host_files_load(pick(random, hosts));
    /* The largest hosts take long to parse, and their shape has no say in the advice. */
    host_files_shape(files, &(HostShape){ .nodes = 1, .cores_per_node = 2, .threads = 2 });
    host_files_set(files, RELEASE, pick(random, releases));
    host_files_set(files, "/proc/cmdline", pick(random, lines));
    for (int changes = g_rand_int_range(random, 0, 12); changes > 0; changes--) {
        g_auto(GStrv) fields = g_strsplit(pick(random, texts), "\t", 3);
        const Mitigation *row = mitigation_find(fields[0]);
        g_autofree char *path = row && row->vulnerability && !row->knob
                                    ? g_strconcat(LINE(""), row->vulnerability, NULL)
                                    : NULL;
        if (path)
            host_files_set(files, path, fields[2]);
    }
    return files;
}

static void assert_no_weaker(const Facts *facts, Trust less, Trust more)
{
    g_autoptr(Advice) strict = advice_new(facts, less);
    g_autoptr(Advice) lax = advice_new(facts, more);
    g_auto(GStrv) strict_words = list_words(strict->kept, strict->added);
    g_auto(GStrv) lax_words = list_words(lax->kept, lax->added);
    g_assert_true(strict->is_smt_off || !lax->is_smt_off);
    g_assert_true(advice_is_safe_now(lax) || !advice_is_safe_now(strict));
    mitigation_foreach(row) {
        /* A word for a mitigation that the CPU does not need changes nothing. */
        const char *line = row->attack.name ? facts_vulnerability(facts, row->vulnerability) : NULL;
        if (!line || !(row->attack.open & trust_needs(less)))
            continue;
        g_assert_false(parameters_may_turn_off(TEXTS(strict_words), row) &&
                       mitigation_classify(row, line) != STATE_NOT_AFFECTED);
    }
    g_assert_cmpuint(vectors_dropped(TEXTS(strict_words)) & ~vectors_dropped(TEXTS(lax_words)) &
                         (trust_needs(more) ? ANY_BOUNDARY : 0),
                     ==, 0);
    for_each(const char, word, strict->added) {
        g_assert_true(parameter_check_spelling(word, NULL));
        g_assert_true(!vectors_dropped_by(word) || kernel_has_vectors(facts->kernel));
    }
}

static void assert_smt_goes_where_the_kernel_says_so(const Facts *facts, Trust trust)
{
    g_autoptr(Advice) advice = advice_new(facts, trust);
    for_each_text(file, ((const char *[]){ "l1tf", "mds", NULL }))
        if (strstr(text_or(facts_vulnerability(facts, file), ""), "SMT vulnerable"))
            g_assert_true(advice->is_smt_off && !advice_is_safe_now(advice));
}

static void assert_unknown_keeps_its_default(GRand *random, GHashTable *files)
{
    static const char *const names[] = { "mds",      "l1tf",      "spectre_v2", "tsa",
                                         "retbleed", "brand_new", NULL };
    const char *file = pick(random, names);
    g_autofree char *path = g_strconcat(LINE(""), file, NULL);
    host_files_set(files, path, "Mitigation: Something new");
    g_autoptr(Facts) facts = host_facts(files);
    const Trust models[] = { nobody, users, guests, everybody };
    for_each_row(trust, models) {
        g_autoptr(Advice) advice = advice_new(facts, *trust);
        g_auto(GStrv) words = list_words(advice->kept, advice->added);
        g_assert_false(advice_is_safe_now(advice));
        g_assert_false(g_strv_contains(TEXTS(words), ALL_OFF_PARAMETER));
        g_assert_cmpuint(vectors_dropped(TEXTS(words)), ==, 0);
        if (mitigation_of_file(file))
            g_assert_false(parameters_may_turn_off(TEXTS(words), mitigation_of_file(file)));
    }
}

static void test_the_properties_hold_for_any_host(void)
{
    g_autofree char *table = NULL;
    g_assert_true(g_file_get_contents("tests/fixtures/boot/kernel-texts.tsv", &table, NULL, NULL));
    g_auto(GStrv) texts = g_strsplit(g_strchomp(table), "\n", -1);
    g_autoptr(GRand) random = g_rand_new_with_seed(25);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(GHashTable) files = draw_host(random, TEXTS(texts));
        g_autoptr(Facts) facts = host_facts(files);
        const Trust between[] = { users, guests };
        for_each_row(trust, between) {
            assert_no_weaker(facts, nobody, *trust);
            assert_no_weaker(facts, *trust, everybody);
        }
        assert_smt_goes_where_the_kernel_says_so(facts, nobody);
        assert_smt_goes_where_the_kernel_says_so(facts, users);
        assert_unknown_keeps_its_default(random, files);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/advice/words", test_the_words_are_those_that_the_kernel_knows);
    g_test_add_func("/advice/own-words",
                    test_the_hosts_own_words_go_only_where_they_are_in_the_way);
    g_test_add_func("/advice/vmscape", test_vmscape_across_threads_needs_stibp_or_smt_off);
    g_test_add_func("/advice/missing-file", test_a_missing_file_is_not_safe);
    g_test_add_func("/advice/properties", test_the_properties_hold_for_any_host);
    return g_test_run();
}
