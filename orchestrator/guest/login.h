/* The ways into a guest that has begun to boot. For the kinds. */
#pragma once

#include "guest/guest.h"

/* With no agent to upload, and no key but the user's. */
GuestLogin login_describe(const Guest *guest);
/* Both set the guest's link. This is for a guest that was given the boot's key. */
bool login_with_boot_key(Guest *guest, GError **error);
/* For a guest that vmtax has not prepared, which takes only the user's own key. */
bool login_with_users_key(Guest *guest, GuestLogin login, GError **error);
