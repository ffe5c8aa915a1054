/* The option --windows, which names the image that Windows guests boot. */
#include "study/windows.h"

#define WINDOWS system_find("windows")

bool windows_choose_image(Study *study, const char *choice, GError **error)
{
    if (!choice)
        return true;
    ImageSpec *image = &study->windows;
    const char *at = g_strrstr_len(choice, (gssize)strcspn(choice, "/"), "@");
    const char *name = at ? at + 1 : choice;
    if (at == choice || !*name || !g_utf8_validate(choice, -1, NULL))
        return refuse(error, "--windows takes [USER@]TEMPLATE, or [USER@]PATH with a '/' in it");
    g_autofree char *user = at ? g_strndup(choice, at - choice) : g_strdup(image->user);
    image->user = g_intern_string(user);
    image->is_template = !strchr(name, '/');
    g_autofree char *path = g_canonicalize_filename(name, NULL);
    image->original = g_intern_string(image->is_template ? name : path);
    study->chosen_windows = g_strjoin("@", user, image->original, NULL);
    if (study_has_system(study, WINDOWS))
        return true;
    for_each(Configuration, configuration, study->configurations)
        if (configuration->place == PLACE_GUEST)
            configuration->system = WINDOWS;
    /* Its runs are no part of the history of the study with Linux guests. */
    g_autofree char *with_linux = study->name;
    study->name = g_strconcat(with_linux, "-on-windows", NULL);
    return study_has_system(study, WINDOWS) ||
           refuse(error, "--windows names a guest, and the study has none");
}

const char *windows_assume_image(Study *study)
{
    if (!study_has_system(study, WINDOWS))
        return "";
    windows_choose_image(study, "IMAGE", NULL);
    return " --windows IMAGE";
}
