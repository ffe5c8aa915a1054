/* `vmtax-agent relay ADDRESS...`: joins the standard streams to the first that answers. */
#pragma once

/* `addresses` ends with NULL. Returns the exit status. */
int relay_main(const char *const *addresses);
