/* A host that is reached over SSH. It lasts as long as any link to it. */
#pragma once

#include "link/link.h"

typedef enum {
    LAB_USER,
    LAB_SUDO,
    LAB_ROOT,
} LabPrivilege;

typedef struct {
    LabPrivilege privilege;
    char *path;
    char *cache; /* the directory for all else that vmtax keeps there */
} LabAgent;

/* "[USER@]HOST" */
const char *lab_name(const Lab *lab);
const LabAgent *lab_agent(const Lab *lab);
/* The shell line that removes the idle agents beside these directories, which end with NULL. */
char *lab_agent_sweep_command(LabPrivilege privilege, const char *const *directories);

/* Refuses a login that needs a person, who would have to be there after each reboot. */
bool lab_check_unattended(const Lab *lab, GError **error);

/* A socket that leads to a guest on the host, or -1. `address` is as the agent's relay takes it. */
int lab_connect(const Lab *lab, const char *address, GError **error);

/* A socket here whose first connection leads to one of the host's, for clients that want a path. */
typedef struct LabTunnel LabTunnel;

/* `targets` are tried in turn, and end with NULL. */
LabTunnel *lab_tunnel_open(const Lab *lab, const char *const *targets, GError **error);
const char *lab_tunnel_path(const LabTunnel *tunnel);
/* Why the host took no connection; "" if it gave no reason. */
char *lab_tunnel_complaint(const LabTunnel *tunnel);
/* A connection that was made stays. */
void lab_tunnel_close(LabTunnel *tunnel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LabTunnel, lab_tunnel_close)
