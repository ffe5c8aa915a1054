/* What a machine's kernel says about itself at one moment. Serves hosts and guests alike. */
#pragma once

#include "link/link.h"
#include "plan/topology.h"
#include "store/visit-state.h"
#include "wire/knobs.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"
#define NODE_DIRECTORY "/sys/devices/system/node"
#define ISOLATED_CPUS_PATH "/sys/devices/system/cpu/isolated"
#define EFFICIENT_CPUS_PATH "/sys/devices/cpu_atom/cpus"
#define LOW_POWER_CPUS_PATH "/sys/devices/cpu_lowpower/cpus"

typedef struct {
    GHashTable *files; /* path -> content: all that the rest was read from */
    /* Strings are never NULL; what the kernel does not say is "". */
    char *name;
    char *machine_id; /* stable across boots; a UUID derived from it, not the secret itself */
    char *boot_id;
    char *kernel;
    char *command_line;
    char *cpu_model;
    char *microcode;
    char *flush_mode;
    char *smt_control;
    Setting knobs; /* KNOB_AS_FOUND where a knob has none of its values, or CPUs differ in it */
    bool smt_active;
    bool smt_is_switchable; /* false also where it reads `on` and no core has two threads online */
    bool has_kvm;           /* the CPU has VMX or SVM, and kvm_intel or kvm_amd is loaded */
    bool is_emulated;       /* the machine itself runs in Bochs or in QEMU's TCG */
    bool is_snapshot;       /* the files are from one, and may be incomplete */
    Topology topology;
    GStrv cpu_flags;             /* the first CPU's */
    GHashTable *vulnerabilities; /* name -> line */
    Topology with_smt;           /* empty unless setting_survey_smt() had to turn SMT on */
} Facts;

/* The glob patterns of all that facts_read() asks for. */
GStrv facts_list_patterns(void);
/* Those of them that tell which machine it is. Ends with NULL. */
extern const char *const facts_identifying_paths[];

Facts *facts_read(Link *link, GError **error);
/* From a table of path -> content, of which it takes a reference. */
Facts *facts_from_files(GHashTable *files, GError **error);
void facts_free(Facts *facts);

/* The topology to place the guest on: `with_smt` where it was surveyed, else `topology`. */
const Topology *facts_full_topology(const Facts *facts);
/* The first line of one of `files`, printable and of bounded length; "" if it is absent. */
char *facts_line(const Facts *facts, const char *path);
/* The files that a knob should have: its one, or one for each online CPU or policy in use. */
GStrv facts_knob_paths(const Facts *facts, KnobId id);
/* One of those files as facts_line() gives it; of a bracketed choice, the chosen word. */
char *facts_knob_file(const Facts *facts, KnobId id, const char *path);
/* What they all hold. Where CPUs differ it has each value once, with commas between them. */
char *facts_knob(const Facts *facts, KnobId id);
/* Whether this very word is among the kernel's own boot parameters, before any "--". */
bool facts_has_parameter(const Facts *facts, const char *parameter);
bool facts_has_cpu_flag(const Facts *facts, const char *flag);
/* The line in /sys/devices/system/cpu/vulnerabilities/NAME, or NULL. */
const char *facts_vulnerability(const Facts *facts, const char *name);
/* The names of all those files, sorted. */
GStrv facts_vulnerability_names(const Facts *facts);

/* What is stored of them, to be written. It points into both arguments. */
FactsRecord facts_describe(const Facts *facts, Arena *arena);
json_t *facts_to_json(const Facts *facts);

/* `files` is path -> content. The caller clears `topology`, after a failure too. */
bool sysfs_read_topology(GHashTable *files, Topology *topology, GError **error);
/* The list in one of the files. An absent file is an empty list. */
bool sysfs_read_cpus(GHashTable *files, const char *path, CpuSet *cpus, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_free)
