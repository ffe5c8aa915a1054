/* Getting a host to oneself, from whichever run had it before. */
#pragma once

#include "link/claim.h"

/* "study l1tf, process 4242", and from a controller, " on laptop". NULL is this machine. */
char *takeover_name_holder(const Link *host, const char *purpose);
/* `lease_s` is 0 for the usual. */
Claim *takeover_claim(const Link *host, const char *purpose, int lease_s, GError **error);
/* With the claim: restores what a dead run changed, and frees the memory that its guest holds. */
bool takeover_settle(Link *host, const char *uri, GError **error);
