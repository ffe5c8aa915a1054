/* The typed records against the JSON that stores hold. */
#include "store/run-spec.h"

#define TRIALS 2000
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A run that reboots the host, with every key that a run can have, in the stored order. */
static const char stored_run[] =
    "{'profiles':null,'source':'<study/>','file':'meltdown','places':[],'sides':['host'],"
    "'kernels':[],'boots':{'method':'kexec','cores':[[0,0,'0,2'],[1,1,'1,3']]},'connect':null,"
    "'method':{'size':'smoke','rounds':0,'precision':0.25,'budget_s':60},"
    "'image':{'suite':'bookworm','original':null},"
    "'configurations':[{'name':'on','place':'guest','host_parameters':['pti=on'],"
    "'host_kernel':null,'guest_parameters':[],'guest_kernel':'6.1','guest_features':['-pcid'],"
    "'guest':{'cores':['1,3'],'vcpus':2,'memory_mib':512,'without_smt':'keep',"
    "'cells':[{'node':1,'memory_mib':512}]}}],"
    "'workloads':[{'name':'a','hash':'1'},{'name':'b','hash':'2','lineage':'3','copied':{'f':'4'}}]"
    ","
    "'host_as_found':{'kernel':'6.1','cpu_flags':['fpu'],'smt_active':true,'emulated':false,"
    "'ept':'Y','vulnerabilities':{'mds':'Vulnerable'}},"
    "'title':'T','null':false,'windows':null,'downloads':'/d','lease_s':90}";

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_loads(quoted, JSON_DECODE_ANY, NULL);
    g_assert_nonnull(json);
    return json;
}

/* Compares the texts, so the order of the keys counts. */
static void assert_json(const json_t *json, const char *expected)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    g_assert_cmpstr(g_strdelimit(text, "\"", '\''), ==, expected);
}

static void test_a_stored_run_is_written_as_it_was_read(void)
{
    g_autoptr(json_t) stored = parse(stored_run);
    RunSpec *spec = run_spec_read(stored, NULL);
    g_assert_true(g_strv_equal(spec->options.sides, LIST("host")));
    g_assert_true(g_strv_equal(spec->options.workload_names, LIST("a", "b")));
    g_assert_cmpstr(spec->host_cores[1].threads, ==, "1,3");
    g_assert_cmpint(spec->configurations[0].cells[0].memory_mib, ==, 512);
    g_assert_cmpstr(text_map_get(run_spec_workload(spec, "b")->copied, "f"), ==, "4");
    g_assert_null(run_spec_workload(spec, "c")->lineage);
    g_assert_cmpint(spec->host.emulated, ==, FLAG_NO);
    g_assert_cmpstr(text_map_get(spec->host.all, "ept"), ==, "Y");

    /* A map without a key of its own would bring the whole object along, and prove nothing. */
    ConfigurationSpec configuration = spec->configurations[0];
    configuration.setting = configuration.devices = configuration.system = (TextMap){ NULL };
    RunSpec copy = *spec;
    copy.configurations = &configuration;
    g_autoptr(json_t) written = run_spec_write(&copy);
    assert_json(written, stored_run);
    run_spec_unref(spec);
}

static void test_an_import_has_only_its_own_keys(void)
{
    g_autoptr(json_t) written = run_spec_write(&(RunSpec){ .rest_of_title = "...and more" });
    assert_json(written, "{'rest_of_title':'...and more'}");
}

static void test_a_state_is_written_in_steps(void)
{
    g_autoptr(json_t) state = json_object();
    const VisitState host = { .system = "linux",
                              .facts[PLACE_HOST].kernel = "6.1",
                              .parameters[PLACE_HOST] = (const char *const[]){ NULL } };
    visit_state_write(&host, state);
    assert_json(state, "{'system':'linux','host':{'kernel':'6.1'},'host_parameters':[]}");

    const PinningRecord pinning = { 2, (const int[]){ 0, 3 }, 2, "1", 1, .memory_mib = NO_LIMIT };
    visit_state_write(&(VisitState){ .pinning = pinning }, state);
    assert_json(state, "{'system':'linux','host':{'kernel':'6.1'},'host_parameters':[],"
                       "'pinning':{'vcpus':2,'host_cpus':[0,3],'housekeeping':'1',"
                       "'overcommit':1.0,'memory_mib':null},'file_system':null}");
    g_autoptr(VisitState) read = visit_state_read(state);
    g_assert_cmpint(read->pinning.host_cpus[1], ==, 3);
    g_assert_cmpint(read->pinning.memory_mib, ==, NO_LIMIT);
    g_assert_null(read->parameters[PLACE_GUEST]);
}

static void append_fact(const char *label, const char *value, void *text)
{
    g_string_append_printf(text, "%s=%s;", label, value);
}

static void test_unknown_facts_are_listed_and_compared(void)
{
    g_autoptr(json_t) then = parse("{'host':{'boot_id':'a','later':[1,0.5,true],'new':'x'}}");
    g_autoptr(json_t) now = parse("{'host':{'boot_id':'b','new':'y','newer':'z'}}");
    g_autoptr(VisitState) state = visit_state_read(then);
    g_autoptr(GString) text = g_string_new(NULL);
    visit_state_list(state, append_fact, text);
    g_assert_cmpstr(text->str, ==, "host later=1 0.5 yes;host new=x;");
    facts_list_changes(state->all, (TextMap){ now }, g_string_truncate(text, 0));
    g_assert_cmpstr(text->str, ==, "\n    new was 'x' and is 'y'");
}

/* Puts a value of another shape in the place of some of the members. */
static void damage(json_t *json, GRand *random)
{
    static const char *const others[] = { "null", "7", "'x'", "[]", "[[],1,'y']", "{'a':{}}" };
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(json, key, member) {
        damage(member, random);
        if (g_rand_int_range(random, 0, 10) == 0)
            json_object_set_new(json, key,
                                parse(others[g_rand_int_range(random, 0, G_N_ELEMENTS(others))]));
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        damage(json_array_get(json, i), random);
}

static void test_damage_costs_only_the_damaged_members(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(json_t) stored = parse(stored_run);
        damage(stored, random);
        RunSpec *spec = run_spec_read(stored, stored);
        const json_t *method = json_object_get(stored, "method");
        g_assert_cmpstr(spec->file, ==, json_string_value(json_object_get(stored, "file")));
        g_assert_cmpint(spec->options.budget_s, ==,
                        json_integer_value(json_object_get(method, "budget_s")));
        g_assert_cmpuint(spec->workload_count, ==,
                         json_array_size(json_object_get(stored, "workloads")));
        text_map_foreach(name, text, spec->software.all)
            g_assert_cmpstr(text, ==, json_string_value(json_object_get(stored, name)));
        run_spec_unref(spec);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/records/round-trip", test_a_stored_run_is_written_as_it_was_read);
    g_test_add_func("/records/import", test_an_import_has_only_its_own_keys);
    g_test_add_func("/records/state", test_a_state_is_written_in_steps);
    g_test_add_func("/records/unknown-facts", test_unknown_facts_are_listed_and_compared);
    g_test_add_func("/records/damage", test_damage_costs_only_the_damaged_members);
    return g_test_run();
}
