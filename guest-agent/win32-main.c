/* The agent for Windows, and the requests that only it answers. */
#include "platform/windows-guest.h"
#include "subcommands.h"

#include <string.h>

#define CLASS_KVA_SHADOW 196
#define CLASS_SPECULATION_CONTROL 201
#define OVERRIDE "FeatureSettingsOverride"
#define OVERRIDE_MASK "FeatureSettingsOverrideMask"

static void put_kernel_answer(Buffer *reply, int information_class, size_t most_words)
{
    uint32_t words[PLATFORM_KERNEL_WORDS];
    wire_put_int(reply, platform_ask_kernel(information_class, most_words, words));
    for (size_t i = 0; i < PLATFORM_KERNEL_WORDS; i++)
        wire_put_int(reply, words[i]);
}

static void put_description(Buffer *reply, void (*describe)(Buffer *text))
{
    ScopedBuffer text = { 0 };
    describe(&text);
    wire_put_text(reply, buffer_text(&text));
}

static WireType serve_inspect_windows(Session *session, WireReader *request, Buffer *reply)
{
    (void)session, (void)request;
    bool is_marked = false;
    int problem = platform_read_boot_mark(&is_marked);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot read this boot's mark: %s",
                              platform_error_text(problem));
    put_description(reply, platform_describe_product);
    put_description(reply, platform_describe_release);
    put_description(reply, platform_describe_wine);
    wire_put_int(reply, platform_count_cpus());
    wire_put_int(reply, platform_memory_mib());
    wire_put_int(reply, platform_is_elevated());
    wire_put_int(reply, is_marked);
    put_kernel_answer(reply, CLASS_KVA_SHADOW, 1);
    put_kernel_answer(reply, CLASS_SPECULATION_CONTROL, 2);
    wire_put_int(reply, platform_read_memory_setting(OVERRIDE));
    wire_put_int(reply, platform_read_memory_setting(OVERRIDE_MASK));
    return WIRE_OK;
}

static WireType answer_change(int problem, const char *action, Buffer *reply)
{
    if (!problem)
        return WIRE_OK;
    return wire_put_error(reply, WIRE_FAILED, "cannot %s: %s%s", action,
                          platform_error_text(problem),
                          platform_is_elevated() ? "" : "; log in as an administrator");
}

static WireType serve_set_overrides(Session *session, WireReader *request, Buffer *reply)
{
    (void)session;
    uint32_t override = wire_get_int_between(request, 0, UINT32_MAX);
    uint32_t mask = wire_get_int_between(request, 0, UINT32_MAX);
    if (!wire_finished(request))
        return serve_malformed(reply);
    int problem = platform_write_memory_setting(OVERRIDE, override);
    if (!problem)
        problem = platform_write_memory_setting(OVERRIDE_MASK, mask);
    return answer_change(problem, "set " OVERRIDE " and its mask", reply);
}

static WireType serve_mark_boot(Session *session, WireReader *request, Buffer *reply)
{
    (void)session, (void)request;
    return answer_change(platform_mark_boot(), "mark this boot in the registry", reply);
}

static const Service windows_service = {
    .handlers = {
        [WIRE_INSPECT_WINDOWS] = serve_inspect_windows,
        [WIRE_SET_OVERRIDES] = serve_set_overrides,
        [WIRE_MARK_BOOT] = serve_mark_boot,
    },
    .finish = serve_end_jobs,
};

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], PLATFORM_EXIT_SUBCOMMAND) == 0)
        return 0;
    platform_use_binary_streams();
    return subcommands_run(argc, argv, &windows_service, (const Benchmark *[]){ NULL }, "");
}
