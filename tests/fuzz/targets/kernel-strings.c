/* What a machine's kernel and boot loader say, as lines of a path, a tab and a line of its file. */
#include "advice/page.h"
#include "fuzz/fuzz.h"

#include "base/json.h"
#include "host/boot-line.h"
#include "host/boot.h"
#include "host/feasibility.h"
#include "host/mitigations.h"
#include "host/setting.h"
#include "host/warnings.h"
#include "plan/placement.h"
#include "study/catalog.h"

#include <string.h>

#define TOOLS "systemd kexec grub-editenv grub2-editenv /boot/vmlinuz-6.1 /boot/initrd.img-6.1"

static GHashTable *split_files(const char *data)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) lines = g_strsplit(data, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *content = strchr(*line, '\t');
        if (!content)
            continue;
        *content++ = '\0';
        const char *before = g_hash_table_lookup(files, *line);
        g_hash_table_insert(files, g_strdup(*line),
                            before ? g_strjoin("\n", before, content, NULL) : g_strdup(content));
    }
    return files;
}

static const Study *choose_study(size_t choice)
{
    static const char *const names[] = { "l1tf", "mds", "meltdown" };
    static Study *studies[G_N_ELEMENTS(names)];
    choice %= G_N_ELEMENTS(names);
    if (!studies[choice])
        studies[choice] = study_load_built_in(names[choice], NULL);
    return studies[choice];
}

static void try_placing(const Facts *facts, const Study *study)
{
    GError *error = NULL;
    g_autoptr(Placement) placement =
        placement_new(&facts->topology, &study->guest, &(GuestLimits){ 0 }, &error);
    if (!fuzz_check_outcome(placement, &error))
        return;
    g_autoptr(Pinning) pinning = pinning_new(placement, &facts->topology.online, &error);
    fuzz_check_outcome(pinning, &error);
    for (int i = 0; pinning && i < pinning->vcpus; i++)
        g_assert_true(cpuset_has(&facts->topology.online, pinning->host_cpu[i]));
}

static void try_configuration(const Facts *facts, const Study *study,
                              const Configuration *configuration)
{
    GError *error = NULL;
    fuzz_check_outcome(setting_verify(&configuration->setting, facts, facts, &error), &error);
    const char *const *parameters = (const char *const *)configuration->host_parameters;
    fuzz_check_outcome(mitigations_verify_parameters(parameters, facts, "host", &error), &error);
    const NormalBoot normal = boot_line_normal_of(facts);
    g_autofree char *line = boot_line_for(&normal, study, configuration, "vmtax.trial=a", &error);
    fuzz_check_outcome(line, &error);
    g_strfreev(boot_line_for_guest(facts->command_line, study, configuration));
}

static void try_advising(const Facts *facts)
{
    g_autoptr(Advice) advice = advice_new(facts, (Trust){ .trusts_host_users = true });
    g_autoptr(GPtrArray) warnings = g_ptr_array_new();
    const AdvicePage page = { advice, &(MeasuredGain){ 0 }, NULL, warnings };
    g_autoptr(GString) text = pricing_write_study(advice);
    advice_write_text(&page, text);
    advice_write_json(&page, text);
    g_assert_null(strchr(text->str, '\033'));
}

static void try_facts(GHashTable *files, const Study *study)
{
    GError *error = NULL;
    g_autoptr(Facts) facts = facts_from_files(files, &error);
    if (!fuzz_check_outcome(facts, &error))
        return;
    g_autoptr(json_t) state = facts_to_json(facts);
    g_assert_nonnull(state);
    mitigation_foreach(row)
        g_assert_cmpint(mitigations_state(facts, row), <=, STATE_HIDDEN);
    g_strfreev(mitigations_name_unknown_texts(facts));
    g_strfreev(warnings_of_weaknesses(facts));
    g_strfreev(warnings_of_changes(study, facts));
    try_advising(facts);
    fuzz_check_outcome(feasibility_check(study, facts, true, &error), &error);
    try_placing(facts, study);
    for (guint i = 0; i < study->configurations->len; i++)
        try_configuration(facts, study, study->configurations->pdata[i]);
}

static void try_boot_methods(GHashTable *files, size_t choice)
{
    bool is_fedora = g_hash_table_contains(files, "/boot/grub2/grub.cfg");
    g_auto(GStrv) present = g_strsplit(is_fedora ? TOOLS " /boot/grub2/grub.cfg" : TOOLS, " ", -1);
    const BootFacts facts = { files, present, choice % 4 ? "254:1" : "0:30", true };
    GError *error = NULL;
    fuzz_check_outcome(boot_facts_check_no_autostart(&facts, &error), &error);
    const char *line = boot_facts_file(&facts, "/proc/cmdline");
    for (const BootMethod *const *method = boot_methods; line && *method; method++) {
        g_auto(BootOrder) order = { 0 };
        fuzz_check_refusal(boot_method_check(*method, &facts, &error) &&
                               (*method)->describe(&facts, "6.1", line, &order, &error),
                           &error);
    }
}

void fuzz_one(const char *data, size_t size)
{
    g_autoptr(GHashTable) files = split_files(data);
    try_facts(files, choose_study(size));
    try_boot_methods(files, size);
}

void fuzz_add_seeds(GPtrArray *seeds)
{
    seeds_add_files(seeds, "tests/fixtures/hosts/*.txt");
}
