/*
 * Counts the exits of some processes' vCPUs by reason, with a small BPF program on KVM's
 * tracepoint. perf's filtered counters would need a descriptor for each vCPU and reason, and would
 * test every filter at every exit. The program lasts only as long as its descriptors, so nothing of
 * it can outlive this process.
 */
#include "platform/posix.h"

#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#define TRACEPOINT "/sys/kernel/tracing/events/kvm/kvm_exit/"
#define REASON_FIELD " exit_reason;\toffset:"
/* Intel keeps flags in the upper half of the field. AMD's highest reason is 0x403. */
#define REASON_MASK 0xffff
#define REASONS 0x410
#define MOST_CPUS 8192
#define ADD_NUMBER (BPF_ALU64 | BPF_ADD)

typedef struct bpf_insn Instruction;

static int call_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
    return (int)syscall(SYS_bpf, command, attributes, sizeof *attributes);
}

/* The number that follows `mark` in a file, or that starts it if that is "". */
static int read_number(const char *path, const char *mark, long *number)
{
    ScopedBuffer text = { 0 };
    int problem = platform_read_file(path, &text);
    const char *start = strstr(buffer_text(&text), mark);
    if (problem || !start)
        return problem ? problem : ENOENT;
    *number = strtol(start + strlen(mark), NULL, 10);
    return 0;
}

/* It returns 1 in every case, since 0 would hide the exit from anyone else who traces it. */
static int load_program(const int *pids, int count, int map, int16_t reason_offset)
{
    const Instruction opening[] = {
        { BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1, 0, 0 },
        { BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_current_pid_tgid },
        { BPF_ALU64 | BPF_RSH, BPF_REG_0, 0, 0, 32 },
    };
    const Instruction closing[] = {
        /* The process is none of ours. */
        { BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1 },
        { BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
        /* The reason, on the stack, is the key of this CPU's count. */
        { BPF_LDX | BPF_MEM | BPF_W, BPF_REG_1, BPF_REG_6, reason_offset, 0 },
        { BPF_ALU64 | BPF_AND, BPF_REG_1, 0, 0, REASON_MASK },
        { BPF_STX | BPF_MEM | BPF_W, BPF_REG_10, BPF_REG_1, -4, 0 },
        { BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0 },
        { ADD_NUMBER, BPF_REG_2, 0, 0, -4 },
        { BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map },
        { 0, 0, 0, 0, 0 },
        { BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_map_lookup_elem },
        { BPF_JMP | BPF_JEQ, BPF_REG_0, 0, 3, 0 },
        { BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0, 0, 0 },
        { ADD_NUMBER, BPF_REG_1, 0, 0, 1 },
        { BPF_STX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 0, 0 },
        { BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1 },
        { BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
    };
    ScopedBuffer code = { 0 };
    buffer_append(&code, (const char *)opening, sizeof opening);
    for (int i = 0; i < count; i++) {
        const Instruction match = { BPF_JMP | BPF_JEQ, BPF_REG_0, 0, (int16_t)(count - i + 1),
                                    pids[i] };
        buffer_append(&code, (const char *)&match, sizeof match);
    }
    buffer_append(&code, (const char *)closing, sizeof closing);
    union bpf_attr program;
    memset(&program, 0, sizeof program);
    program.prog_type = BPF_PROG_TYPE_TRACEPOINT;
    program.insn_cnt = (uint32_t)(code.length / sizeof(Instruction));
    program.insns = (uintptr_t)code.data;
    program.license = (uintptr_t) "MIT";
    return call_bpf(BPF_PROG_LOAD, &program);
}

static int create_map(void)
{
    union bpf_attr map;
    memset(&map, 0, sizeof map);
    map.map_type = BPF_MAP_TYPE_PERCPU_ARRAY;
    map.key_size = sizeof(uint32_t);
    map.value_size = sizeof(uint64_t);
    map.max_entries = REASONS;
    return call_bpf(BPF_MAP_CREATE, &map);
}

int platform_exits_start(const int *pids, int count, ExitCounter *counter)
{
    long id = 0;
    long offset = 0;
    int problem = read_number(TRACEPOINT "id", "", &id);
    if (problem || (problem = read_number(TRACEPOINT "format", REASON_FIELD, &offset)))
        return problem;
    ScopedFd map = create_map();
    ScopedFd program = map < 0 ? -1 : load_program(pids, count, map, (int16_t)offset);
    if (program < 0)
        return errno;
    /* The event is this process's own, and a program on it still runs for every process. */
    struct perf_event_attr attributes = { PERF_TYPE_TRACEPOINT, sizeof attributes,
                                          .config = (uint64_t)id };
    ScopedFd event =
        (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program) != 0)
        return errno;
    *counter = (ExitCounter){ true, fd_take(&event), fd_take(&map) };
    return 0;
}

void platform_exits_stop(ExitCounter *counter, Buffer *counts)
{
    /* The kernel fills one for each CPU that the host could have, and the rest stay 0. */
    static uint64_t by_cpu[MOST_CPUS];
    long highest = 0;
    if (read_number("/sys/devices/system/cpu/kernel_max", "", &highest) != 0)
        highest = MOST_CPUS - 1;
    platform_close(counter->event);
    for (uint32_t reason = 0; reason < REASONS && highest < MOST_CPUS; reason++) {
        union bpf_attr lookup;
        memset(&lookup, 0, sizeof lookup);
        lookup.map_fd = (uint32_t)counter->map;
        lookup.key = (uintptr_t)&reason;
        lookup.value = (uintptr_t)by_cpu;
        if (call_bpf(BPF_MAP_LOOKUP_ELEM, &lookup) != 0)
            continue;
        uint64_t sum = 0;
        for (long cpu = 0; cpu <= highest; cpu++)
            sum += by_cpu[cpu];
        if (sum == 0)
            continue;
        wire_put_int(counts, reason);
        wire_put_int(counts, (int64_t)sum);
    }
    platform_close(counter->map);
    counter->is_counting = false;
}
