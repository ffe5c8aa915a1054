/* The texts are those of Linux 6.1, 6.12 and 7.3, and for Spectre also older ones and Red Hat's. */
#include "mitigation/table.h"
#include "wire/knobs.h"

#define PTE_INVERSION "Mitigation: PTE Inversion"
#define SMT "; SMT (vulnerable|disabled|mitigated|Host state unknown)"
#define CLEARS "Mitigation: Clear CPU buffers"
#define ATTEMPTS "Vulnerable: Clear CPU buffers attempted, no microcode"
#define NO_MICROCODE "Vulnerable: No microcode"
#define UP_TO_THE_HOST "Unknown: Dependent on hypervisor status"
#define NO_TSX "Mitigation: TSX disabled"
#define BUFFER_CLEAR "buffer-clear"
#define CPU "/sys/devices/system/cpu/"

#define INTO_KERNEL (VECTOR_USER_KERNEL | VECTOR_GUEST_HOST)
#define BETWEEN_PEERS (VECTOR_USER_USER | VECTOR_GUEST_GUEST)
#define STIBP_FOR_ALL "always-on|forced"
#define NEWER_KERNEL "boot a newer kernel"

/* Work that spends much of its time in the kernel or waiting, and so has its vCPUs exit too. */
#define SYSTEM_WORK "scheduler service storage network build-* git"
#define ENTERS_KERNEL                                                                              \
    "syscall ctx-clock exit-ipi* exit-timer osbench-* ebizzy t-test1 sqlite-* gimp-* "             \
    "page-faults wake-up tlb-shootdown " SYSTEM_WORK
#define LEAVES_GUEST "vm-exit vm-exit* exit-* wake-up tlb-shootdown " SYSTEM_WORK
/* Only QEMU's work for a guest crosses between the host's user space and its kernel. */
#define REACHES_QEMU "exit-port-io storage postgresql-*-write mariadb-* virtio-net-*"
#define SWITCHES_TASKS "hackbench-process-4 wake-up " SYSTEM_WORK
#define LOADS_ALL_CPUS                                                                             \
    "sysbench-cpu parallel hackbench-* stress-ng-* postgresql-*read-* mariadb-256 sqlite-64 "      \
    "java-actors ebizzy nginx-wrk tlb-shootdown"
#define PAID(by, by_guests) .exercised_by = (by), .exercised_by_guests = (by_guests)

#define V1_WITHOUT_SWAPGS "Mitigation: (Load fences, )?__user pointer sanitization"
#define V2_ON                                                                                      \
    "Mitigation: (Retpolines|LFENCE|IBP disabled|IBRS( \\(kernel( and user space)?\\))?|"          \
    "Full (generic |AMD )?retpoline( and IBRS \\(user space\\))?|"                                 \
    "Enhanced (/ Automatic )?IBRS( \\+ (LFENCE|Retpolines))?)|"                                    \
    "Vulnerable: (Minimal (generic |AMD )?ASM retpoline|AMD retpoline \\(LFENCE/JMP\\)|"           \
    "Retpoline (without IBPB|on Skylake\\+|with unsafe module\\(s\\)))"
/* After these heads a kernel may print no other part. */
#define V2_ALONE "Vulnerable: (LFENCE|eIBRS(\\+LFENCE)? with unprivileged eBPF( and SMT)?)"

const char mitigation_unread_parts[] = "IBRS_FW|RSB filling|vulnerable module loaded|"
                                       "PBRSB-eIBRS: (SW sequence|Vulnerable|Not affected)";

/* clang-format off */
const Mitigation mitigation_rows[] = {
    { "pti", "page-table isolation", "meltdown",
      .vectors = VECTOR_USER_KERNEL, .vendor = VENDOR_INTEL,
      .switches = "pti nopti", .off = "pti=off nopti", .cpu_flag = "pti",
      PAID(ENTERS_KERNEL, REACHES_QEMU),
      .texts = { { STATE_ON, "Mitigation: PTI" },
                 { STATE_OFF, "Vulnerable" },
                 { STATE_HIDDEN, "Unknown \\(XEN PV detected, hypervisor mitigation required\\)" } },
      .attack = { "Meltdown", VECTOR_USER_KERNEL, .on = "pti=on" } },
    { "spectre-v1", "the swapgs barriers against Spectre v1", "spectre_v1",
      .vectors = VECTOR_USER_KERNEL,
      .switches = "nospectre_v1", .off = "nospectre_v1",
      .without_switch = V1_WITHOUT_SWAPGS,
      PAID(ENTERS_KERNEL, REACHES_QEMU),
      .texts = { { STATE_ON, "Mitigation: (Load fences, )?usercopy/swapgs barriers and "
                             "__user pointer sanitization|" V1_WITHOUT_SWAPGS },
                 { STATE_OFF, "Vulnerable: (Load fences, )?__user pointer sanitization and "
                              "usercopy barriers only; no swapgs barriers" } },
      .attack = { "Spectre v1", VECTOR_USER_KERNEL } },
    { "spectre-v2", "the Spectre v2 mitigations", "spectre_v2",
      .vectors = INTO_KERNEL,
      .switches = "spectre_v2 nospectre_v2", .off = "spectre_v2=off nospectre_v2",
      .takes_along = "spectre-v2-user bhi its retbleed",
      .parts = "(Mitigation|Vulnerable).*",
      PAID(ENTERS_KERNEL, LEAVES_GUEST), .taxes_all = "and user space|\\(user space\\)",
      .texts = { { STATE_ON, V2_ON "|" V2_ALONE },
                 { STATE_OFF, "Vulnerable" } },
      .attack = { "Spectre v2", INTO_KERNEL, .on = "spectre_v2=auto",
                  .partials = { { "^(Vulnerable: LFENCE|Mitigation: (LFENCE|Full AMD))", INTO_KERNEL },
                                { "^Vulnerable: (Minimal|AMD|Retpoline)", INTO_KERNEL,
                                  .cure = NEWER_KERNEL },
                                { "with unprivileged eBPF", VECTOR_USER_KERNEL,
                                  .cure = "set the sysctl kernel.unprivileged_bpf_disabled to 1" },
                                { "PBRSB-eIBRS: Vulnerable", VECTOR_GUEST_HOST },
                                { "vulnerable module loaded", INTO_KERNEL,
                                  .cure = "rebuild the module that lacks retpolines" } } } },
    { "spectre-v2-user", "the Spectre v2 mitigation between processes", "spectre_v2",
      .vectors = BETWEEN_PEERS, .needs_flags = "ibpb stibp",
      .switches = "spectre_v2_user", .off = "spectre_v2_user=off",
      .parts = "(IBPB|STIBP)(:.*)?|" V2_ALONE, .without_switch = ".*, (IBPB|STIBP)([, ].*)?",
      PAID(SWITCHES_TASKS, SWITCHES_TASKS " exit-port-io"),
      .taxes_all = "STIBP(: (always-on|forced)|$|[,;])",
      .texts = { { STATE_ON, "(IBPB|STIBP)(: (always-on|conditional|forced))?" },
                 { STATE_OFF, "(IBPB|STIBP): disabled|" NO_PART },
                 { STATE_HIDDEN, V2_ALONE } },
      .attack = { "Spectre v2", BETWEEN_PEERS, .on = "spectre_v2_user=prctl",
                  .microcode_flags = "ibpb", .across_threads = VECTOR_USER_USER,
                  .stibp = STIBP_FOR_ALL "|conditional",
                  .partials = { { "^(?!.*IBPB(?!: disabled))", BETWEEN_PEERS } } } },
    { "bhi", "the branch history injection mitigation", "spectre_v2",
      .vectors = INTO_KERNEL, .early_vectors = VECTOR_GUEST_HOST,
      .vendor = VENDOR_INTEL, .is_assumed_by_guests = true,
      .switches = "spectre_bhi", .off = "spectre_bhi=off",
      .parts = "BHI:.*",
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, "BHI: (BHI_DIS_S|(SW loop|Vulnerable|Syscall hardening), KVM: SW loop)" },
                 { STATE_OFF, "BHI: Vulnerable( \\(Syscall hardening enabled\\))?" },
                 { STATE_MOOT, "BHI: Retpoline" },
                 { STATE_NOT_AFFECTED, "BHI: Not affected" },
                 { STATE_HIDDEN, NO_PART } },
      .attack = { "BHI", INTO_KERNEL, .on = "spectre_bhi=on",
                  .partials = { { "BHI: (Vulnerable|Syscall hardening), KVM", VECTOR_USER_KERNEL,
                                  "spectre_bhi=vmexit", .since = "6.11" } } } },
    { "store-bypass", "the store bypass mitigation", "spec_store_bypass",
      .vectors = VECTOR_USER_USER, .needs_flags = "ssbd",
      .switches = "spec_store_bypass_disable nospec_store_bypass_disable",
      .off = "spec_store_bypass_disable=off nospec_store_bypass_disable",
      PAID("store-bypass", "store-bypass"), .taxes_all = "Bypass disabled$",
      .texts = { { STATE_ON, "Mitigation: Speculative Store Bypass disabled"
                             "( via prctl( and seccomp)?)?" },
                 { STATE_OFF, "Vulnerable" } },
      .attack = { "Speculative Store Bypass", VECTOR_USER_USER,
                  .on = "spec_store_bypass_disable=prctl", .microcode_flags = "ssbd" } },
    { "l1tf", "the L1 data cache flush against L1TF", "l1tf",
      .vectors = INTO_KERNEL, .vendor = VENDOR_INTEL,
      .switches = "l1tf kvm_intel.vmentry_l1d_flush",
      .off = "l1tf=off kvm_intel.vmentry_l1d_flush=never",
      .is_for_hosts = true, .changes_at_run_time = true,
      PAID("", LEAVES_GUEST),
      .texts = { { STATE_ON, PTE_INVERSION "; VMX: (conditional )?cache flushes, "
                             "SMT (vulnerable|disabled)" },
                 { STATE_OFF, PTE_INVERSION "; VMX: vulnerable(, SMT disabled)?" },
                 { STATE_MOOT, PTE_INVERSION "(; VMX: (EPT disabled|flush not necessary, "
                               "SMT (vulnerable|disabled)))?" },
                 { STATE_HIDDEN, "Vulnerable" } },
      .attack = { "L1TF", BY_GUESTS, .on = "kvm_intel.vmentry_l1d_flush=cond",
                  .across_threads = BY_GUESTS, .thread_safe = "EPT disabled",
                  .partials = { { "^Vulnerable$", VECTOR_USER_KERNEL | BY_GUESTS,
                                  .cure = "limit the memory as the kernel's log says" } } } },
    { "mds", "the MDS mitigation", "mds",
      .vectors = ANY_BOUNDARY, .vendor = VENDOR_INTEL,
      .switches = "mds", .off = "mds=off", .group = BUFFER_CLEAR,
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, CLEARS SMT },
                 { STATE_ATTEMPTED, ATTEMPTS SMT },
                 { STATE_OFF, "Vulnerable" SMT } },
      .attack = { "MDS", ANY_BOUNDARY, .on = "mds=full", .microcode_flags = "md_clear",
                  .across_threads = ANY_BOUNDARY, .thread_safe = "SMT mitigated" } },
    { "taa", "the TAA mitigation", "tsx_async_abort",
      .vectors = ANY_BOUNDARY, .vendor = VENDOR_INTEL,
      .switches = "tsx_async_abort", .off = "tsx_async_abort=off", .group = BUFFER_CLEAR,
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, CLEARS SMT },
                 { STATE_ATTEMPTED, ATTEMPTS SMT },
                 { STATE_OFF, "Vulnerable" },
                 { STATE_MOOT, NO_TSX } },
      .attack = { "TAA", ANY_BOUNDARY, .on = "tsx_async_abort=full", .microcode_flags = "md_clear",
                  .across_threads = ANY_BOUNDARY, .thread_safe = NO_TSX } },
    { "mmio", "the MMIO stale data mitigation", "mmio_stale_data",
      .vectors = ANY_BOUNDARY, .vendor = VENDOR_INTEL,
      .switches = "mmio_stale_data", .off = "mmio_stale_data=off", .group = BUFFER_CLEAR,
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, CLEARS SMT },
                 { STATE_ATTEMPTED, ATTEMPTS SMT },
                 { STATE_OFF, "Vulnerable" },
                 { STATE_HIDDEN, "Unknown: No mitigations" } },
      .attack = { "MMIO stale data", ANY_BOUNDARY, .on = "mmio_stale_data=full",
                  .microcode_flags = "md_clear", .across_threads = ANY_BOUNDARY,
                  .thread_safe = "^Unknown: No mitigations" } },
    { "rfds", "the RFDS mitigation", "reg_file_data_sampling",
      .vectors = ANY_BOUNDARY, .vendor = VENDOR_INTEL,
      .switches = "reg_file_data_sampling", .off = "reg_file_data_sampling=off",
      .group = BUFFER_CLEAR,
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, "Mitigation: Clear Register File" },
                 { STATE_UNAVAILABLE, NO_MICROCODE },
                 { STATE_OFF, "Vulnerable" } },
      .attack = { "RFDS", ANY_BOUNDARY, .on = "reg_file_data_sampling=on" } },
    { "srbds", "the SRBDS mitigation", "srbds",
      .vectors = ANY_BOUNDARY, .vendor = VENDOR_INTEL,
      .switches = "srbds", .off = "srbds=off", .is_for_hosts = true,
      PAID("rdrand", "rdrand"),
      .texts = { { STATE_ON, "Mitigation: Microcode" },
                 { STATE_UNAVAILABLE, NO_MICROCODE },
                 { STATE_OFF, "Vulnerable" },
                 { STATE_MOOT, NO_TSX },
                 { STATE_HIDDEN, UP_TO_THE_HOST } },
      .attack = { "SRBDS", ANY_BOUNDARY } },
    { "gds", "the gather data sampling mitigation", "gather_data_sampling",
      .vectors = ANY_BOUNDARY | VECTOR_CROSS_THREAD, .vendor = VENDOR_INTEL,
      .switches = "gather_data_sampling", .off = "gather_data_sampling=off", .is_for_hosts = true,
      PAID("gather", "gather"), .taxes_all = "AVX disabled",
      .texts = { { STATE_ON, "Mitigation: (Microcode|AVX disabled, no microcode)" },
                 { STATE_LOCKED, "Mitigation: Microcode \\(locked\\)" },
                 { STATE_UNAVAILABLE, NO_MICROCODE },
                 { STATE_OFF, "Vulnerable" },
                 { STATE_HIDDEN, UP_TO_THE_HOST } },
      .attack = { "GDS", ANY_BOUNDARY } },
    { "retbleed", "the Retbleed mitigation", "retbleed",
      .vectors = INTO_KERNEL,
      .switches = "retbleed", .off = "retbleed=off", .needs_flags = "ibrs ibpb",
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, "Mitigation: (IBRS|Stuffing|(untrained return thunk|IBPB); "
                             "SMT (disabled|vulnerable|enabled with STIBP protection))|"
                             "Vulnerable: untrained return thunk / IBPB on non-AMD based uarch" },
                 { STATE_MOOT, "Mitigation: Enhanced IBRS" },
                 { STATE_OFF, "Vulnerable" } },
      .attack = { "Retbleed", INTO_KERNEL, .on = "retbleed=auto",
                  .microcode_flags = "ibrs", .microcode_vendor = VENDOR_INTEL,
                  .across_threads = INTO_KERNEL, .thread_vendor = VENDOR_AMD,
                  .thread_safe = "STIBP protection", .stibp = STIBP_FOR_ALL,
                  .partials = { { "on non-AMD", INTO_KERNEL } } } },
    { "srso", "the SRSO mitigation", "spec_rstack_overflow",
      .vectors = ANY_BOUNDARY, .vendor = VENDOR_AMD,
      .switches = "spec_rstack_overflow", .off = "spec_rstack_overflow=off",
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, "Mitigation: ([Ss]afe RET|microcode|Reduced Speculation|"
                             "IBPB( on VMEXIT only| on context switch)?)|"
                             "Vulnerable: Microcode, no safe RET" },
                 { STATE_ATTEMPTED, "(Vulnerable: Safe RET|Mitigation: (safe RET|microcode|"
                                    "IBPB( on VMEXIT only)?)), no microcode" },
                 { STATE_UNAVAILABLE, NO_MICROCODE },
                 { STATE_OFF, "Vulnerable(, no microcode)?" },
                 { STATE_MOOT, "Mitigation: SMT disabled" } },
      .attack = { "SRSO", ANY_BOUNDARY, .on = "spec_rstack_overflow=safe-ret",
                  .partials = { { "no safe RET|: microcode$|on context switch", INTO_KERNEL,
                                  .is_kernels_choice = true },
                                { "on VMEXIT only|Reduced Speculation", VECTOR_USER_KERNEL,
                                  .is_kernels_choice = true } } } },
    /* On Zen 1 and 2 each of the two keeps a return thunk while the other is off. */
    { "return-thunk", "the return thunk against both Retbleed and SRSO",
      .combines = "retbleed srso" },
    { "its", "the ITS mitigation", "indirect_target_selection",
      .vectors = INTO_KERNEL, .vendor = VENDOR_INTEL, .is_assumed_by_guests = true,
      .switches = "indirect_target_selection", .off = "indirect_target_selection=off",
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, "Mitigation: (Aligned branch/return thunks|Retpolines, Stuffing RSB)" },
                 { STATE_MOOT, "Mitigation: Vulnerable, KVM: Not affected" },
                 { STATE_OFF, "Vulnerable" } },
      .attack = { "ITS", INTO_KERNEL, .on = "indirect_target_selection=on",
                  .partials = { { "KVM: Not affected", VECTOR_USER_KERNEL,
                                  "indirect_target_selection=vmexit" } } } },
    { "tsa", "the TSA mitigation", "tsa",
      .vectors = ANY_BOUNDARY, .vendor = VENDOR_AMD,
      .switches = "tsa", .off = "tsa=off", .attempts_only_in_guests = true,
      PAID(ENTERS_KERNEL, LEAVES_GUEST),
      .texts = { { STATE_ON, CLEARS "(: user/kernel boundary|: VM)?" },
                 { STATE_ATTEMPTED, ATTEMPTS },
                 { STATE_UNAVAILABLE, NO_MICROCODE },
                 { STATE_OFF, "Vulnerable" } },
      .attack = { "TSA", ANY_BOUNDARY, .on = "tsa=on",
                  .partials = { { "user/kernel boundary", BY_GUESTS, "tsa=user" },
                                { ": VM$", BY_USERS, "tsa=vm" } } } },
    { "vmscape", "the VMSCAPE mitigation", "vmscape",
      .vectors = VECTOR_GUEST_HOST, .vectorless_release = "6.17.",
      .switches = "vmscape", .off = "vmscape=off", .is_for_hosts = true,
      PAID("", REACHES_QEMU),
      .texts = { { STATE_ON, "Mitigation: IBPB before exit to userspace" },
                 { STATE_MOOT, "Mitigation: IBPB on VMEXIT" },
                 { STATE_OFF, "Vulnerable" } },
      .attack = { "VMSCAPE", VECTOR_GUEST_HOST, .on = "vmscape=ibpb", .microcode_flags = "ibpb",
                  .across_threads = VECTOR_GUEST_HOST, .stibp = STIBP_FOR_ALL } },
    /* The line hides the setting while no VM runs, so the next row proves it by the knob. */
    { "itlb-multihit", "the iTLB multihit mitigation", "itlb_multihit", .is_apart = true,
      .texts = { { STATE_ON, "KVM: Mitigation: Split huge pages" },
                 { STATE_OFF, "KVM: Vulnerable|Processor vulnerable" },
                 { STATE_MOOT, "KVM: Mitigation: VMX unsupported" },
                 { STATE_HIDDEN, "KVM: Mitigation: VMX disabled" } } },
    { "huge-page-split", "the splitting of huge pages against iTLB multihit", "itlb_multihit",
      .knob = NX_HUGE_PAGES_PATH,
      .switches = "kvm.nx_huge_pages", .off = "kvm.nx_huge_pages=off kvm.nx_huge_pages=never",
      .is_for_hosts = true, .changes_at_run_time = true,
      PAID("", "build-linux serial " SYSTEM_WORK),
      .texts = { { STATE_ON, "Y" }, { STATE_OFF, "N|never" } },
      .attack = { "iTLB multihit", VECTOR_GUEST_HOST, .only_crashes = true,
                  .on = "kvm.nx_huge_pages=force" } },
    { "microcode", "current microcode", "old_microcode", .is_apart = true,
      .texts = { { STATE_UNAVAILABLE, "Vulnerable" },
                 { STATE_HIDDEN, "Unknown: running under hypervisor" } } },
    { "ghostwrite", "the GhostWrite mitigation", "ghostwrite", .is_apart = true },
    { "tsx", "TSX", .switches = "tsx", .off = "tsx=off", .cpu_flag = "rtm", .is_apart = true,
      PAID("", "") },
    /* Here the protection is to be without SMT. */
    { "nosmt", "SMT turned off", .knob = SMT_CONTROL_PATH, .switches = "nosmt",
      .is_apart = true, .changes_at_run_time = true,
      PAID(LOADS_ALL_CPUS, LOADS_ALL_CPUS),
      .texts = { { STATE_ON, "off" },
                 { STATE_LOCKED, "forceoff" },
                 { STATE_OFF, "on" },
                 { STATE_MOOT, "notsupported" },
                 { STATE_HIDDEN, "notimplemented|\\d+" } } },
    { "single-threads", "one thread to a core", .knob = CPU "smt/active", .is_apart = true,
      .texts = { { STATE_ON, "0" }, { STATE_OFF, "1" } } },
    { "flush-mode", "a flush mode", "l1tf",
      .knob = FLUSH_MODE_PATH, .is_apart = true,
      .texts = { { STATE_ON, "cond|always" },
                 { STATE_OFF, "never" },
                 { STATE_MOOT, "EPT disabled|not required" },
                 { STATE_HIDDEN, "auto" } } },
    { NULL },
};
/* clang-format on */
