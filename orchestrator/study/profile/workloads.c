/*
 * Makes a Workload of a profile for each selection of its options. The profile is installed once
 * into an archive. Each sample unpacks that archive, and each further step is a verb of
 * images/guest/profile.sh.
 */
#include "study/profile/profile.h"

#include "base/pattern.h"
#include "base/progress.h"
#include "base/source.h"

#define USUAL_TIME_LIMIT_S (2 * 3600)
#define USUAL_TYPICAL_S 60
/* Profiles understate the room that they need, or leave it to their options. */
#define SPARE_SCRATCH_MIB 4096
#define MOST_WARM_UPS 3

typedef struct {
    const Profile *profile;
    const GPtrArray *choices;
    const xmlNode *node; /* the study's, whose attributes have the last word; may be NULL */
    bool has_network;
    WorkloadQuota *quota;
} Request;

static Step *step_of(const char *const *words)
{
    Step *step = g_new0(Step, 1);
    step->words = g_strdupv((char **)words);
    return step;
}

static Step *verb_step(const char *verb, const char *argument)
{
    return step_of(
        (const char *[]){ "sh", ("${scratch}/" GUEST_INSTALL_RUNNER), verb, argument, NULL });
}

static bool has_script(const Profile *profile, const char *stage)
{
    return profile && (profile_script(profile, stage) || has_script(profile->extended, stage));
}

static void add_steps(const Profile *profile, const char *command_line, Workload *workload)
{
    g_autofree char *arguments = pattern_replace("\\$\\{", command_line, "$${");
    g_autofree char *archive = guest_install_archive(workload->guest_install, GUEST_INSTALL_HOME);
    g_ptr_array_add(workload->setup,
                    step_of((const char *[]){ "tar", "--no-same-owner", "-xf", archive, NULL }));
    g_ptr_array_add(workload->setup, verb_step("survey", "${threads}"));
    /* What pre.sh leaves running must last until after post.sh, as a server does. */
    if (has_script(profile, "pre")) {
        Server *server = g_new0(Server, 1);
        *server = (Server){ verb_step("pre", arguments), verb_step("ready", NULL),
                            workload->time_limit_s, .role = "pre.sh" };
        g_ptr_array_add(workload->servers, server);
    }
    /* PTS numbers the runs whose results it throws away. Each sample here is the first one kept. */
    g_autofree char *ignored = profile_field(profile, "TestInformation/IgnoreRuns");
    for (char number[] = "1";
         ignored && number[0] <= '0' + MOST_WARM_UPS && profile_list_allows(ignored, number);
         number[0]++) {
        g_ptr_array_add(workload->prepare, verb_step("run", arguments));
        g_ptr_array_add(workload->prepare, verb_step("interim", arguments));
    }
    workload->command = verb_step("run", arguments);
    workload->log = verb_step(workload->log_readers->len > 0 ? "log" : "log-end", NULL);
    workload->version = verb_step("version", NULL);
    if (has_script(profile, "post"))
        g_ptr_array_add(workload->checks, verb_step("post", arguments));
}

static bool add_limits(const Request *request, Workload *workload, GError **error)
{
    const Profile *profile = request->profile;
    double typical_s = profile_number(profile, "TestProfile/EstimatedTimePerRun");
    workload->time_limit_s = USUAL_TIME_LIMIT_S;
    workload->typical_s = typical_s >= 1 ? (int64_t)typical_s : USUAL_TYPICAL_S;
    workload->scratch_mib =
        SPARE_SCRATCH_MIB +
        (uint64_t)(2 * profile_number(profile, "TestProfile/EnvironmentSize") +
                   profile_number(profile, "TestProfile/EnvironmentTestingSize"));
    return node_duration(request->node, "time-limit", &workload->time_limit_s, error) &&
           node_duration(request->node, "typical", &workload->typical_s, error) &&
           node_mib(request->node, "scratch", &workload->scratch_mib, error);
}

static Workload *make_workload(const Request *request, const Selection *selection, GError **error)
{
    const Profile *profile = request->profile;
    /* Each workload reads the profile's XML again, and hashes its files. */
    for (const Profile *each = profile; each; each = each->extended) {
        workload_quota_note_path(request->quota, each->directory);
        if (!workload_quota_charge_text(request->quota, each->xml_bytes, error) ||
            !workload_quota_charge_file(request->quota, workload_files_size(each->files), error))
            return NULL;
    }

    bool is_online = node_flag(request->node, "online", false);
    g_autoptr(Workload) workload = workload_new();
    g_autofree char *before = profile_field(profile, "TestSettings/Default/Arguments");
    g_autofree char *after = profile_field(profile, "TestSettings/Default/PostArguments");
    g_autofree char *command_line =
        g_strstrip(g_strjoin(" ", text_or(before, ""), selection->arguments, after, NULL));
    if (!profile_check_arguments(profile, command_line, error) ||
        !profile_read_results(profile, command_line, selection, workload, error) ||
        !add_limits(request, workload, error))
        return NULL;
    const char *packages = node_attribute(request->node, "packages");
    workload->needs_non_free = packages && *packages;
    workload->packages = profile_packages(profile, packages, is_online, error);
    workload->guest_install = guest_install_new(profile->identifier);
    if (!workload->packages || !profile_describe_install(profile, workload->guest_install, error))
        return NULL;
    workload->guest_install->is_online = is_online;
    workload->guest_install->scratch_mib = workload->scratch_mib;
    workload->guest_only = profile_flag(profile, "TestProfile/RequiresInternet");

    const char *given = node_attribute(request->node, "as");
    g_autofree char *whole = g_strjoin(" ", profile->repository, profile->name, NULL);
    workload->family = given ? g_strdup(given) : profile_slug(whole);
    workload->name = g_strconcat(workload->family, selection->suffix, NULL);
    g_autofree char *program = profile_field(profile, "TestInformation/Title");
    g_autofree char *subtitle = profile_own_field(profile, "TestInformation/SubTitle");
    const char *detail = *selection->description ? selection->description : subtitle;
    g_autofree char *title = g_strjoin(": ", program ? program : profile->name, detail, NULL);
    workload->title = text_one_line(title);
    add_steps(profile, command_line, workload);
    workload->hash = workload_compute_hash(workload);
    return g_steal_pointer(&workload);
}

static GPtrArray *make_workloads(const char *directory, const char *collection, Request request,
                                 GError **error)
{
    g_autoptr(Profile) profile = profile_load(directory, collection, 0, error);
    request.profile = profile;
    if (!profile || !profile_check_supported(profile, node_flag(request.node, "online", false),
                                             request.has_network, error))
        return NULL;
    g_autoptr(GPtrArray) selections = profile_select(profile, request.choices, error);
    if (!selections)
        return NULL;
    g_autoptr(GPtrArray) workloads = workload_list_new();
    for_each(const Selection, selection, selections) {
        Workload *workload = make_workload(&request, selection, error);
        if (!workload)
            return NULL;
        g_ptr_array_add(workloads, workload);
    }
    return g_steal_pointer(&workloads);
}

GPtrArray *profile_workloads_of_element(Study *study, const Document *document, const xmlNode *node,
                                        GError **error)
{
    g_autoptr(GPtrArray) choices = profile_read_choices(node, error);
    if (!choices)
        return NULL;
    const char *collection = study->profiles;
    const char *path = node_attribute(node, "directory");
    const char *name = node_attribute(node, "name");
    g_autofree char *directory = NULL;
    if (!path == !name)
        refuse(error, "<profile> needs either the attribute 'directory' or 'name'");
    else if (path)
        directory = source_resolve(document->name, path);
    else if (collection)
        directory = profile_find(collection, name, error);
    else
        refuse(error, "say where the profile '%.60s' is, with --profiles DIRECTORY", name);
    const Request request = { NULL, choices, node, study_joins_network(study), &study->quota };
    GPtrArray *workloads = directory ? make_workloads(directory, collection, request, error) : NULL;
    if (!workloads) {
        fail_recode(error, ERROR_REFUSED);
        if (error && !g_str_has_prefix((*error)->message, document->name))
            node_blame(node, NULL, error);
    }
    return workloads;
}

GPtrArray *profile_workloads_of_original(Study *study, const Workload *stand_in)
{
    g_autofree char *directory = profile_find(study->profiles, stand_in->original, NULL);
    if (!directory)
        return NULL;
    g_autoptr(GError) problem = NULL;
    GPtrArray *workloads = make_workloads(
        directory, study->profiles,
        (Request){ .choices = stand_in->original_choices, .quota = &study->quota }, &problem);
    if (!workloads)
        progress_tell(PROGRESS_WARNING, "the stand-in %s stays: %s", stand_in->name,
                      problem->message);
    return workloads;
}
