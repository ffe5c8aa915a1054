/*
 * The frames between the orchestrator and an agent. The protocol is private: vmtax talks only to
 * its own build of the agent, and takes over what another version left through the guardian's
 * files.
 *
 * A frame is the bytes FE 56, the version, a type, a 32-bit length and a payload. Numbers are
 * little-endian. In a payload, an int is 64 bits and signed. Bytes are an int length, the data and
 * a NUL, and a text is bytes without an inner NUL. A list is an int count and that many texts.
 *
 * Writers and readers remember a failure, so a whole message is built or taken apart and then
 * checked once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* To mingw-w64's compiler "printf" means Microsoft's dialect, though the C99 one is linked. */
#ifdef __MINGW_PRINTF_FORMAT
#define PRINTF_LIKE(text, first) __attribute__((format(__MINGW_PRINTF_FORMAT, text, first)))
#else
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#endif

#define WIRE_VERSION 2
#define WIRE_HEADER_SIZE 8
#define WIRE_PAYLOAD_LIMIT ((size_t)16 * 1024 * 1024)
#define WIRE_OUTPUT_LIMIT ((size_t)1024 * 1024)
#define WIRE_LEASE_REQUEST_LIMIT 16384 /* of a payload, which must reach the guardian whole */
#define WIRE_LONGEST_LEASE_S 86400
#define WIRE_MOST_COUNTED 2048 /* processes, whose exits are counted together */
#define WIRE_AGENT_PROGRAM "vmtax-agent"
#define WIRE_WORKSPACE_PREFIX "vmtax-run-" /* and six more characters */
#define WIRE_TRIAL_MARKER "vmtax.trial="   /* on the command line of every trial boot */
/* GRUB's id for that boot. One that starts with a digit would be taken for a position. */
#define WIRE_TRIAL_ENTRY "vmtax-trial"
#define WIRE_TRIAL_TITLE "vmtax, for one boot"
/* What `vmtax-agent cookies` prints where no thread can have one. */
#define WIRE_COOKIES_UNSUPPORTED "unsupported"
#define WIRE_COOKIES_WITHOUT_SMT "without-smt"
/* The path of one of systemd-boot's EFI variables. */
#define WIRE_LOADER_VARIABLE(name)                                                                 \
    "/sys/firmware/efi/efivars/" name "-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
#define WIRE_ONE_SHOT_PATH WIRE_LOADER_VARIABLE("LoaderEntryOneShot")

/*
 * Each request gets one reply, WIRE_OK or WIRE_ERROR. The comments give a request's fields and,
 * after an arrow, those of its reply. A task is a list of arguments, a list for the environment, a
 * directory and a limit in ms. Its result is a WireEnd, a code, ns, whether it is truncated, output
 * and errors. An account is a WireLine and a text for each line.
 */
typedef enum {
    WIRE_OK = 1,
    WIRE_ERROR = 2, /* a WireError and a text */
    /* Ends the running command, and gets no reply. An agent that exits sends it too. */
    WIRE_CANCEL = 3,
    WIRE_HELLO = 4,             /* -> version, user id */
    WIRE_READ_FILE = 5,         /* path, offset, most bytes -> bytes */
    WIRE_READ_FILES = 6,        /* globs -> path and bytes of each readable match */
    WIRE_WRITE_FILE = 7,        /* path, mode, offset, bytes */
    WIRE_RUN = 8,               /* task -> result */
    WIRE_START_JOB = 9,         /* task -> job */
    WIRE_POLL_JOB = 10,         /* job -> whether any of its processes lives */
    WIRE_STOP_JOB = 11,         /* job -> result */
    WIRE_CLOCK = 12,            /* -> monotonic ns */
    WIRE_SET_CPUS = 13,         /* an int for each; moves a guardian too */
    WIRE_OWN_PROCESS = 14,      /* process id, killed when the link closes */
    WIRE_OWN_DIRECTORY = 15,    /* path, made and locked now, and removed with its QEMUs then */
    WIRE_LIST_VMS = 16,         /* -> process id and name of each */
    WIRE_GUARDIAN_INSPECT = 17, /* -> WireHostState, holder */
    WIRE_GUARDIAN_RESTORE = 18, /* -> account */
    /*
     * Holder, prefix of the run's guests, lease in s -> why systemd did not start it, or "". From
     * then on the agent only passes frames to and from the guardian, which takes the WIRE_LEASE
     * requests. An empty reply means that the lease holds. Once it has ended and the host is
     * restored, a last WIRE_OK comes, asked for or not, with a WireLeaseEnd, the reason and an
     * account.
     */
    WIRE_GUARDIAN_START = 19,
    WIRE_LEASE_RENEW = 20,
    WIRE_LEASE_WRITE = 21, /* path, value; several pairs for a knob that each CPU has */
    WIRE_LEASE_RELEASE = 22,
    /*
     * The image's tree, or "" for a trial; a directory for scratch files; the id that root becomes;
     * MiB -> process id, whether memory is limited. The sandbox's own agent answers from then on.
     */
    WIRE_ENTER_SANDBOX = 23,
    WIRE_REMOVE_DIRECTORY = 24, /* an owned path */
    WIRE_SWEEP = 25, /* parents -> each run's directory there that was unlocked, now removed */
    /* Path -> exists, readable, writable, allows programs, owner, device, free MiB. */
    WIRE_INSPECT_PATH = 26,
    /*
     * Holder; the silence in s that ends the agent, or 0; whether to displace a user; perhaps lines
     * of progress -> the displaced holder and user id.
     */
    WIRE_CLAIM = 27,
    WIRE_WATCH_WRITES = 28, /* globs -> the files written since the last such request */
    /*
     * Method, the boot loader's directory, entry list, lease in s; and the program, environment
     * list and argument list that carry the run on.
     */
    WIRE_LEASE_REBOOT = 29,
    WIRE_REMOVE_TREE = 30,     /* path; links and other file systems are not entered */
    WIRE_RENEW_DIRECTORY = 31, /* path, removed likewise and made anew */
    WIRE_SYNC = 32,            /* a path on the file system */
    /*
     * -> product, release, Wine's version, CPUs, MiB, elevated, boot marked; a status and two words
     * for each of the kernel's classes 196 and 201; the override and its mask, or -1. Only the
     * agent for Windows answers this and the next two.
     */
    WIRE_INSPECT_WINDOWS = 33,
    WIRE_SET_OVERRIDES = 34,   /* FeatureSettingsOverride and its mask */
    WIRE_MARK_BOOT = 35,       /* with a volatile key in the registry */
    WIRE_LIST_BOUND = 36,      /* -> name and CPUs of each process that may not use every CPU */
    WIRE_WRITE_ENTRIES = 37,   /* the fields of each WireFileEntry */
    WIRE_RUN_LIVE = 38,        /* task -> result */
    WIRE_RUN_ON_TERMINAL = 39, /* task, rows, columns -> result without output */
    WIRE_OUTPUT = 40, /* plain bytes from the agent, before its reply to one of those two */
    WIRE_KEYS = 41,   /* rows, columns and bytes to the agent meanwhile, with no reply */
    /* The processes to count from now on -> each reason's number and count since the last. */
    WIRE_COUNT_EXITS = 42,
} WireType;

typedef enum {
    WIRE_FAILED = 0,
    WIRE_NOT_FOUND = 1,
    WIRE_REFUSED = 2,
    WIRE_BUSY = 3,
    WIRE_NOT_RESTORED = 4,
} WireError;

typedef enum {
    WIRE_IDLE = 0,
    WIRE_ACTIVE = 1,
    WIRE_ABANDONED = 2,
} WireHostState;

/* The first field of the guardian's last frame: what becomes of the host after the lease. */
typedef enum {
    WIRE_HOST_RELEASED = 0,
    WIRE_HOST_REBOOTING = 1, /* into a trial, and it stays reserved for the run */
} WireLeaseEnd;

/* The kinds of line in the report on a restoration. */
typedef enum {
    WIRE_LINE_CHANGE = 0,
    WIRE_LINE_REMARK = 1,
    WIRE_LINE_DIFFERENCE = 2,
    WIRE_LINE_KEPT = 3, /* only the path of a file that stays as someone else has set it */
} WireLine;

typedef enum {
    WIRE_EXITED = 0,
    WIRE_SIGNALLED = 1,
    WIRE_TIMED_OUT = 2,
    WIRE_NOT_STARTED = 3,
} WireEnd;

typedef enum {
    WIRE_ENTRY_FILE = 0,
    WIRE_ENTRY_DIRECTORY = 1,
    WIRE_ENTRY_LINK = 2,
} WireEntry;

/* A directory, a symbolic link, or a piece of a file, in a tree that is being copied. */
typedef struct {
    const char *path;
    WireEntry kind;
    unsigned mode;
    int64_t modified_ns; /* since 1970 */
    int64_t offset;
    const char *bytes; /* of the file, or the link's target */
    size_t count;
} WireFileEntry;

/* Growing bytes, always followed by a NUL once there are any. `Buffer buffer = { 0 };` is empty. */
typedef struct {
    char *data;
    size_t length;
    size_t capacity;
    bool failed; /* out of memory, or larger than a frame */
} Buffer;

/* Adds `count` bytes for the caller to fill. NULL on failure. */
char *buffer_extend(Buffer *buffer, size_t count);
void buffer_append(Buffer *buffer, const char *bytes, size_t count);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Replaces what it holds. */
void buffer_set(Buffer *buffer, const char *text);
void buffer_truncate(Buffer *buffer, size_t length);
/* Never NULL. */
const char *buffer_text(const Buffer *buffer);
bool buffer_is(const Buffer *buffer, const char *text);
void buffer_clear(Buffer *buffer);

/* A Buffer that is freed when its scope ends. */
#define ScopedBuffer __attribute__((cleanup(buffer_clear))) Buffer

typedef struct {
    unsigned version;
    WireType type;
    size_t length;
} WireHeader;

typedef enum {
    WIRE_HEADER_VALID,
    WIRE_HEADER_GARBAGE,
    WIRE_HEADER_OTHER_VERSION,
    WIRE_HEADER_OVERSIZE,
} WireHeaderCheck;

void wire_format_header(char bytes[WIRE_HEADER_SIZE], WireType type, size_t length);
WireHeaderCheck wire_parse_header(const char bytes[WIRE_HEADER_SIZE], WireHeader *header);

void wire_put_int(Buffer *payload, int64_t value);
void wire_put_bytes(Buffer *payload, const char *bytes, size_t count);
void wire_put_text(Buffer *payload, const char *text);
/* `texts` ends with NULL, or is NULL. */
void wire_put_texts(Buffer *payload, const char *const *texts);
void wire_put_entry(Buffer *payload, const WireFileEntry *entry);
/* Adds a line to the report on a restoration. */
void wire_put_line(Buffer *report, WireLine kind, const char *format, ...) PRINTF_LIKE(3, 4);
/* Replaces the payload with that of an error, and returns WIRE_ERROR. */
WireType wire_put_error(Buffer *payload, WireError code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Results point into the payload. After a failure they are 0 or "". */
typedef struct {
    const char *next;
    size_t left;
    bool failed;
} WireReader;

WireReader wire_reader(const Buffer *payload);
int64_t wire_get_int(WireReader *reader);
int64_t wire_get_int_between(WireReader *reader, int64_t lowest, int64_t highest);
/* The bytes are followed by a NUL. */
const char *wire_get_bytes(WireReader *reader, size_t *count);
const char *wire_get_text(WireReader *reader);
/* An array that ends with NULL, for the caller to free(). NULL on failure. */
const char **wire_get_texts(WireReader *reader);
WireFileEntry wire_get_entry(WireReader *reader);
bool wire_has_more(const WireReader *reader);
/* Every field was well formed and none is left. */
bool wire_finished(const WireReader *reader);
