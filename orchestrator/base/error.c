#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(vmtax_error, vmtax_error)

bool fail_as(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(VMTAX_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
    const char *reason = g_strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, "%s: %s", text, reason);
}

bool fail_prefix(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_prefix_error(error, "%s: ", text);
    return false;
}

bool fail_recode(GError **error, ErrorCode code)
{
    if (error && *error) {
        (*error)->domain = VMTAX_ERROR;
        (*error)->code = code;
    }
    return false;
}

bool fail_with(GError **error, GError **caught)
{
    g_propagate_error(error, g_steal_pointer(caught));
    return false;
}

bool error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, VMTAX_ERROR, code);
}
