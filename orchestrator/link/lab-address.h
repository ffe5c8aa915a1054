/* Which lab host a libvirt URI names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LAB_URI_FORM "qemu+ssh://[USER@]HOST[:PORT]/system"

/* Whether it starts like one. NULL does not. */
bool lab_is_named_by(const char *uri);
/* The arguments with which ssh reaches it; the last is "[USER@]HOST". Refuses any other URI. */
GStrv lab_address_parse(const char *text, GError **error);
/* Those arguments as a user would type them. */
char *lab_address_for_shell(GStrv words);
