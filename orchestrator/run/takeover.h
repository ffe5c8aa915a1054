/* Getting a host to oneself, from whichever run had it before. */
#pragma once

#include "link/claim.h"

/* "study l1tf, process 4242", and from a controller, " on laptop". NULL is this machine. */
char *takeover_name_holder(const Link *host, const char *purpose);
/* For what is no run, and takes the host from nobody. */
Claim *takeover_claim(const Link *host, const char *purpose, GError **error);
/* `lease_s` is 0 for the usual. */
Claim *takeover_claim_for_run(const Link *host, const char *holder, int lease_s, GError **error);
/* With the claim: restores what a dead run changed, and frees the memory that its guest holds. */
bool takeover_settle(Link *host, const Claim *claim, const char *uri, GError **error);
