/* What the guest's init and the orchestrator agree on. */
#pragma once

/* In the initramfs. */
#define INITRD_MODULES "/modules"
#define INITRD_PAYLOAD "/payload"
#define VSOCK_MODULE_MARK "vsock" /* in the names of the modules that only vsock needs */

/* In the running guest. */
#define GUEST_PAYLOAD "/run/vmtax-guest"
#define GUEST_AGENT GUEST_PAYLOAD "/vmtax-agent"
#define GUEST_AUTHORIZED_KEY GUEST_PAYLOAD "/authorized_keys"
#define GUEST_HOST_KEY GUEST_PAYLOAD "/host_key" /* its public half has ".pub" added */
#define GUEST_ADDRESS "10.0.2.15"                /* where QEMU's user network forwards ports to */

/* Lines on the console. The first goes on with the host key, the second with a reason. */
#define GUEST_READY_SIGN "vmtax-init: ready: "
#define GUEST_FAILED_SIGN "vmtax-init: failed: "
