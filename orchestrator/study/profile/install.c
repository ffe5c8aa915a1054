/*
 * What a guest needs to install a profile: its files and downloads, laid out as
 * images/guest/profile.sh expects them, and Debian's packages for its dependencies. A profile that
 * a guest cannot run is refused here, by name.
 */
#include "study/profile/profile.h"

#include "base/pattern.h"
#include "base/resource.h"

#define MOST_DOWNLOADS 256
#define TABLE "configs/profiles/dependencies.tsv"
/* PTS counts on these without saying so. */
#define ALWAYS "bzip2 procps unzip xz-utils"
#define FOR_A_ROUTE_OUT "busybox ca-certificates"
#define UNAVAILABLE "!"

/*
 * The profile that this one extends, if that must be installed too. A profile that wraps the
 * system's program often extends another only for its texts and templates.
 */
static const Profile *profile_next_installed(const Profile *profile)
{
    bool is_used = !profile_script(profile, "install") || profile_mentions(profile, "TEST_") ||
                   profile_mentions(profile, "../");
    return is_used ? profile->extended : NULL;
}

static bool read_download(const Profile *profile, const xmlNode *package, GPtrArray *downloads,
                          GError **error)
{
    g_autofree char *platforms = profile_child_word(package, "PlatformSpecific");
    g_autofree char *machines = profile_child_word(package, "ArchitectureSpecific");
    g_autofree char *urls = profile_child_word(package, "URL");
    g_autofree char *optional = profile_child_word(package, "Optional");
    if (!profile_list_allows(platforms, "Linux") || !profile_list_allows(machines, "x86_64"))
        return true;
    Download *download = g_new0(Download, 1);
    g_ptr_array_add(downloads, download);
    download->urls = g_strsplit(text_or(urls, ""), ",", -1);
    for (char **url = download->urls; *url; url++)
        g_strstrip(*url);
    download->name = profile_child_word(package, "FileName");
    if (!download->name)
        download->name = g_path_get_basename(urls ? download->urls[0] : "");
    download->directory = g_build_filename("installed-tests", profile->identifier, NULL);
    download->is_optional = g_strcmp0(optional, "TRUE") == 0;
    if (!pattern_matches("^(?!\\.\\.?\\z)[^/\\x00-\\x1f\\x7f]{1,255}\\z", download->name))
        return profile_refuse(profile, error, "a download cannot be named '%.60s'", download->name);

    g_autofree char *strong = profile_child_word(package, "SHA256");
    g_autofree char *sum = strong ? g_strdup(strong) : profile_child_word(package, "MD5");
    if (!sum)
        return true;
    download->sum = g_ascii_strdown(sum, -1);
    download->sum_type = strong ? G_CHECKSUM_SHA256 : G_CHECKSUM_MD5;
    return pattern_matches(strong ? "^[0-9a-f]{64}\\z" : "^[0-9a-f]{32}\\z", download->sum) ||
           profile_refuse(profile, error, "'%.70s' is no %s sum", download->sum,
                          strong ? "SHA256" : "MD5");
}

static void add_setting(GString *settings, const char *name, const char *value)
{
    g_autofree char *quoted = g_shell_quote(text_or(value, ""));
    g_string_append_printf(settings, "%s=%s\n", name, quoted);
}

static GBytes *write_settings(const Profile *profile)
{
    g_autoptr(GString) chain = g_string_new(NULL);
    g_autoptr(GString) installed = g_string_new(NULL);
    for (const Profile *each = profile; each; each = each->extended)
        g_string_append_printf(chain, " %s", each->identifier);
    for (const Profile *each = profile; each; each = profile_next_installed(each))
        g_string_append_printf(installed, " %s", each->identifier);
    g_autofree char *executable = profile_field(profile, "TestInformation/Executable");
    /* The version of a profile that is not installed says nothing about the program that runs. */
    g_autofree char *version = profile_own_field(profile, "TestInformation/AppVersion");
    if (!version && profile_next_installed(profile))
        version = profile_field(profile->extended, "TestInformation/AppVersion");
    GString *settings = g_string_new(NULL);
    add_setting(settings, "chain", chain->str + 1);
    add_setting(settings, "installed", installed->str + 1);
    add_setting(settings, "executable", executable ? executable : profile->name);
    add_setting(settings, "version", version);
    return g_string_free_to_bytes(settings);
}

bool profile_describe_install(const Profile *profile, GuestInstall *install, GError **error)
{
    g_assert(profile);
    for (const Profile *each = profile; each; each = profile_next_installed(each)) {
        const xmlNode *list =
            each->downloads ? node_child(each->downloads->root, "Downloads") : NULL;
        if (!node_limit_children(list, "Package", MOST_DOWNLOADS, error))
            return false;
        node_foreach(node, list, "Package")
            if (!read_download(each, node, install->downloads, error))
                return false;
    }
    for (const Profile *each = profile; each; each = each->extended) {
        for_each(const WorkloadFile, file, each->files) {
            g_autofree char *name =
                g_build_filename("test-profiles", each->identifier, file->name, NULL);
            workload_files_add(install->files, name, g_bytes_ref(file->content));
        }
    }
    workload_files_add(install->files, "settings", write_settings(profile));

    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for_each(const WorkloadFile, file, install->files) {
        g_autofree char *content = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->content);
        g_checksum_update(sum, (const guchar *)file->name, (gssize)strlen(file->name) + 1);
        g_checksum_update(sum, (const guchar *)content, -1);
    }
    install->id = g_strndup(g_checksum_get_string(sum), GUEST_INSTALL_ID_LENGTH);
    return true;
}

/* What scripts often use without a dependency that says so. */
static const struct {
    const char *text;
    const char *package;
} undeclared[] = {
    { "PHP_BIN", "php-cli" },
    { "| bc", "bc" },
    { "|bc", "bc" },
    { "killall", "psmisc" },
};

static void add_packages(GPtrArray *packages, const char *list)
{
    g_auto(GStrv) names = split_at_spaces(list);
    for (char **name = names; *name; name++)
        if (!g_str_equal(*name, "-"))
            texts_add_once(packages, *name);
}

static bool add_dependencies(const Profile *profile, const char *path, bool may_be_unknown,
                             GPtrArray *packages, GError **error)
{
    g_autofree char *list = profile_own_field(profile, path);
    g_auto(GStrv) dependencies = profile_split_list(list);
    for_each_text(dependency, dependencies) {
        g_autofree char *start = g_strconcat("\n", dependency, "\t", NULL);
        const char *line = strcasestr(resource_find(TABLE)->data, start);
        g_autofree char *row =
            line ? g_strndup(line + strlen(start), strcspn(line + strlen(start), "\n")) : NULL;
        if (row && !g_str_equal(row, UNAVAILABLE))
            add_packages(packages, row);
        else if (!may_be_unknown)
            return profile_refuse(profile, error,
                                  "it depends on %.60s, which %s; name what stands for it, if "
                                  "anything, with packages=\"...\"",
                                  dependency,
                                  row ? "a guest cannot get from Debian" : "vmtax does not know");
    }
    return true;
}

GStrv profile_packages(const Profile *profile, const char *given, bool is_online, GError **error)
{
    g_autoptr(GPtrArray) packages = texts_new();
    for (const Profile *each = profile; each; each = profile_next_installed(each)) {
        if (!add_dependencies(each, "TestProfile/SystemDependencies", given, packages, error) ||
            !add_dependencies(each, "TestProfile/ExternalDependencies", given, packages, error))
            return NULL;
        for_each_row(use, undeclared)
            if (profile_mentions(each, use->text))
                add_packages(packages, use->package);
    }
    add_packages(packages, given);
    add_packages(packages, ALWAYS);
    add_packages(packages, is_online ? FOR_A_ROUTE_OUT : NULL);
    return texts_end(g_steal_pointer(&packages));
}

/* A script writes these files to change its result's unit or direction, or to ask for a reboot. */
static const char *const unsupported_files[] = { "pts-results-scale", "pts-results-proportion",
                                                 "reboot-needed" };

/* By PTS's rule, a graphics test needs one unless it says otherwise or only computes. */
static bool needs_display(const Profile *profile)
{
    g_autofree char *said = profile_field(profile, "TestProfile/RequiresDisplay");
    g_autofree char *type = profile_field(profile, "TestProfile/TestType");
    g_autofree char *tags = profile_field(profile, "TestProfile/InternalTags");
    g_autofree char *dependencies = profile_field(profile, "TestProfile/ExternalDependencies");
    if (said || g_strcmp0(type, "Graphics") != 0)
        return profile_flag(profile, "TestProfile/RequiresDisplay");
    return !(tags && (profile_list_allows(tags, "OpenCL") || profile_list_allows(tags, "CUDA"))) &&
           !(dependencies && profile_list_allows(dependencies, "opencl"));
}

bool profile_check_supported(const Profile *profile, bool is_online, bool has_network,
                             GError **error)
{
    g_autofree char *platforms = profile_field(profile, "TestProfile/SupportedPlatforms");
    g_autofree char *machines = profile_field(profile, "TestProfile/SupportedArchitectures");
    if (!profile_list_allows(platforms, "Linux"))
        return profile_refuse(profile, error, "it is not for Linux, only for %.60s", platforms);
    if (!profile_list_allows(machines, "x86_64"))
        return profile_refuse(profile, error, "it is not for x86_64, only for %.60s", machines);
    if (needs_display(profile))
        return profile_refuse(profile, error, "it needs a display, and a guest has none");
    if (profile_flag(profile, "TestProfile/RequiresInternet") && !(is_online && has_network))
        return profile_refuse(profile, error,
                              "it needs the internet while it runs; give it online=\"true\", and "
                              "the study's <guest> a network or a bridge");
    g_autofree char *agreement = profile_field(profile, "TestInformation/InstallationAgreement");
    if (agreement)
        return profile_refuse(profile, error, "an InstallationAgreement is not supported");
    for_each_row(file, unsupported_files)
        if (profile_mentions(profile, *file))
            return profile_refuse(profile, error, "its scripts write %s, which is not supported",
                                  *file);
    if (profile_mentions(profile, "PTS_LAUNCHER"))
        return profile_refuse(profile, error, "it runs PTS itself, which is not supported");
    if (!profile_script(profile, "install") && !profile->extended)
        return profile_refuse(profile, error, "it has no install.sh for Linux");
    return is_online || !profile_flag(profile, "TestProfile/InstallRequiresInternet") ||
           profile_refuse(profile, error,
                          "its install script needs the internet; give its guest a route out with "
                          "online=\"true\"");
}
