#include "run/resume.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/launch.h"

static RunData *load_earlier(const Options *options, GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_autoptr(Store) store = store_open_for_reading(path, error);
    if (store && options->after_boot)
        store_keep_log(store);
    int64_t number = 0;
    if (store && store_find_run(store, options->arguments[0], &number, error))
        return store_load_run(store, number, error);
    if (error_is(*error, ERROR_NOT_FOUND))
        fail_prefix(error, "nothing to resume");
    return NULL;
}

static bool resume(const Options *options, GError **error)
{
    g_autoptr(RunData) earlier = load_earlier(options, error);
    g_autoptr(Study) study = earlier ? resume_load_study(earlier, error) : NULL;
    return study &&
           (options->after_boot ? launch_after_boot : launch)(options, study, earlier, error);
}

const Subcommand resume_command = {
    .name = "resume",
    .arguments = "[RUN]",
    .summary = "Go on with a run that was cut short, by default the newest",
    .examples = "  sudo vmtax resume\n"
                "  vmtax resume 12 --store lab.db --yes\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_CONSENT |
              TAKES_AFTER_BOOT,
    .most_arguments = 1,
    .run = resume,
};
