/*
 * Each machine has a thread, which uses only that machine's links. The threads stop at a gate
 * before the measured command and at another after it. The calling thread opens a gate once every
 * thread has reached it or has failed earlier. So it alone talks to the host, and it keeps the
 * lease alive.
 */
#include "workload/together.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"

#define HEARTBEAT_US (200 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    GMutex mutex;
    GCond changed;
    guint working; /* threads that are neither at a gate nor finished */
    guint waiting;
    guint openings;
} Gates;

typedef struct {
    Gates *gates;
    const Workload *workload;
    ExecutionSite site;
    GThread *thread;
    Execution *execution;
    int64_t sent_us; /* the command ran somewhere between these two */
    int64_t returned_us;
} Member;

static void wait_at_gate(Gates *gates)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gates->mutex);
    gates->working--;
    gates->waiting++;
    g_cond_broadcast(&gates->changed);
    for (guint openings = gates->openings; openings == gates->openings;)
        g_cond_wait(&gates->changed, &gates->mutex);
}

static void before_command(gpointer context)
{
    Member *member = context;
    wait_at_gate(member->gates);
    member->sent_us = g_get_monotonic_time();
}

static void after_command(gpointer context)
{
    Member *member = context;
    member->returned_us = g_get_monotonic_time();
    wait_at_gate(member->gates);
}

static gpointer work(gpointer data)
{
    Member *member = data;
    progress_mute_thread();
    member->execution = workload_execute(member->workload, &member->site, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&member->gates->mutex);
    member->gates->working--;
    g_cond_broadcast(&member->gates->changed);
    return NULL;
}

/* Whether any thread is at the gate. Each thread's own waits are bounded, so this one ends. */
static bool await_all(Gates *gates)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gates->mutex);
    while (gates->working > 0) {
        progress_heartbeat();
        g_cond_wait_until(&gates->changed, &gates->mutex, g_get_monotonic_time() + HEARTBEAT_US);
    }
    return gates->waiting > 0;
}

static void open_gate(Gates *gates)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gates->mutex);
    gates->working = gates->waiting;
    gates->waiting = 0;
    gates->openings++;
    g_cond_broadcast(&gates->changed);
}

static void run_members(Member *members, guint count, const ExecutionSite *first)
{
    Gates gates = { .working = count };
    g_mutex_init(&gates.mutex);
    g_cond_init(&gates.changed);
    for (Member *member = members; member < members + count; member++) {
        member->gates = &gates;
        member->site.before_command = before_command;
        member->site.after_command = after_command;
        member->site.context = member;
        member->thread = g_thread_new("guest", work, member);
    }
    void (*const callbacks[])(gpointer) = { first->before_command, first->after_command };
    for (size_t gate = 0; await_all(&gates); gate++) {
        if (gate < G_N_ELEMENTS(callbacks) && callbacks[gate])
            callbacks[gate](first->context);
        open_gate(&gates);
    }
    for (Member *member = members; member < members + count; member++) {
        g_thread_join(member->thread);
        member->gates = NULL;
    }
    g_cond_clear(&gates.changed);
    g_mutex_clear(&gates.mutex);
}

/* The agent tells how long a command took. The way there is taken to be as long as the way back. */
static void find_spans(const Member *members, guint count, Span *spans)
{
    double first_s = G_MAXDOUBLE;
    for (guint i = 0; i < count; i++) {
        double middle_s = (double)(members[i].sent_us + members[i].returned_us) / 2e6;
        double half_s = (double)members[i].execution->result->duration_ns / 2e9;
        spans[i] = (Span){ middle_s - half_s, middle_s + half_s };
        first_s = MIN(first_s, spans[i].start_s);
    }
    for (guint i = 0; i < count; i++)
        spans[i] = (Span){ spans[i].start_s - first_s, spans[i].end_s - first_s };
}

JointExecution *together_execute(const Workload *workload, const ExecutionSite *sites, guint count,
                                 GError **error)
{
    g_autofree Member *members = g_new(Member, count);
    for (guint i = 0; i < count; i++)
        members[i] = (Member){ .workload = workload, .site = sites[i] };
    if (count == 1)
        members->execution = workload_execute(workload, sites, NULL);
    else
        run_members(members, count, sites);

    g_autoptr(JointExecution) joint = g_new(JointExecution, 1);
    *joint = (JointExecution){ g_ptr_array_new_with_free_func((GDestroyNotify)execution_free),
                               g_new0(Span, count) };
    bool has_all_values = true;
    for (guint i = 0; i < count; i++) {
        has_all_values &= members[i].execution && !members[i].execution->failure;
        if (members[i].execution)
            g_ptr_array_add(joint->executions, members[i].execution);
    }
    if (joint->executions->len < count)
        return null_after(interrupt_check(error));
    if (has_all_values)
        find_spans(members, count, joint->spans);
    return g_steal_pointer(&joint);
}

void joint_execution_free(JointExecution *joint)
{
    if (!joint)
        return;
    g_ptr_array_unref(joint->executions);
    g_free(joint->spans);
    g_free(joint);
}

/*
 * A guest that is starved ends late, and that is part of the result. Judged by the longest span,
 * such samples would be thrown away, and those that were left would flatter the configuration.
 */
double together_overlap(const Span *spans, guint count)
{
    Span common = spans[0];
    double shortest_s = G_MAXDOUBLE;
    for (const Span *span = spans; span < spans + count; span++) {
        common = (Span){ MAX(common.start_s, span->start_s), MIN(common.end_s, span->end_s) };
        shortest_s = MIN(shortest_s, span->end_s - span->start_s);
    }
    return shortest_s > 0 ? CLAMP((common.end_s - common.start_s) / shortest_s, 0, 1) : 0;
}

double *together_combine(const Workload *workload, const GPtrArray *executions)
{
    double *values = g_new0(double, workload->metrics->len);
    for (guint i = 0; i < workload->metrics->len; i++) {
        const Metric *metric = workload->metrics->pdata[i];
        bool is_absent = false;
        for_each(const Execution, execution, executions) {
            double value = execution->values[i];
            is_absent |= value == 0 && !metric->may_be_zero;
            values[i] = metric->better == BETTER_HIGHER ? values[i] + value : MAX(values[i], value);
        }
        if (is_absent)
            values[i] = 0;
    }
    return values;
}
