#include "run/company.h"

#include "base/base.h"

/* The longest that the agent takes, which is over eleven days. The visit's end stops it. */
#define LOAD_SECONDS "seconds=1000000"
/* Of a neighbour's memory. That is more than its share of any cache, and leaves its kernel room. */
#define LOAD_MEMORY_PERCENT 25

Company *company_new(Run *run, const Configuration *configuration, const char *label)
{
    Company *company = g_new(Company, 1);
    *company = (Company){ places_find(run, configuration), configuration, label,
                          .machines = g_ptr_array_new_with_free_func(g_free) };
    return company;
}

void company_free(Company *company)
{
    if (!company)
        return;
    for_each(Machine, machine, company->machines)
        company->place->operations->clear(machine);
    g_ptr_array_unref(company->machines);
    g_clear_pointer(&company->pinnings, g_ptr_array_unref);
    g_free((LoadOwner *)company->surroundings.owners);
    load_reading_clear(&company->load);
    g_free(company->disturbance);
    g_free(company->multihit_line);
    g_free(company);
}

bool company_blame(const Company *company, const Machine *machine, GError **error)
{
    guint number = machine->index + 1;
    if (machine->index >= company->measured)
        return fail_prefix(error, "neighbour %u", number - company->measured);
    if (company->machines->len > 1)
        fail_prefix(error, "%s %u", company->place->operations->noun, number);
    return false;
}

static void add_machine(Company *company, const Pinning *pinning)
{
    const Run *run = company->place->run;
    const PlaceOperations *operations = company->place->operations;
    bool is_emulated = operations->uses_libvirt ? run->is_emulated : run->host.found->is_emulated;
    Machine *machine = g_malloc0(operations->machine_size);
    *machine = (Machine){
        company->place,
        company->configuration,
        company->label,
        .index = company->machines->len,
        .patience = is_emulated ? EMULATED_PATIENCE : 1,
        .abort_fd = run->host.guardian ? guardian_lost_fd(run->host.guardian) : -1,
        .pinning = pinning,
        .threads = pinning->vcpus,
    };
    g_ptr_array_add(company->machines, machine);
    company->cpus = cpuset_union(&company->cpus, &pinning->guest_cpus);
}

/* One machine's work is no disturbance of another's, since the study has asked for both. */
static void describe_surroundings(Company *company)
{
    LoadOwner *owners = g_new(LoadOwner, company->machines->len);
    for_each(const Machine, machine, company->machines)
        owners[machine->index] = machine->owner;
    const Machine *first = company->machines->pdata[0];
    const CpuSet *shared = NULL;
    if (!first->owner.host_cpu)
        shared = &company->cpus;
    else if (first->pinning->housekeeping_is_shared)
        shared = &first->pinning->housekeeping;
    g_free((LoadOwner *)company->surroundings.owners);
    company->surroundings =
        (LoadScope){ &company->cpus, shared, owners, (int)company->machines->len };
}

bool company_start(Company *company, const CpuSet *online, bool is_alone, GError **error)
{
    Run *run = company->place->run;
    const PlaceOperations *operations = company->place->operations;
    company->pinnings = plan_pin_all(run->plan, company->configuration, online, error);
    if (!company->pinnings)
        return false;
    company->measured = is_alone ? 1 : plan_layout(run->plan, company->configuration)->measured;
    for (guint i = 0; i < (is_alone ? 1 : company->pinnings->len); i++)
        add_machine(company, company->pinnings->pdata[i]);
    const Pinning *first = company->pinnings->pdata[0];
    if (!session_leave_guest_cpus(&run->host, &first->housekeeping, error))
        return false;
    /* All are started before any is waited for, so that they boot at the same time. */
    for_each(Machine, machine, company->machines)
        if (!operations->start(machine, error))
            return company_blame(company, machine, error);
    for_each(Machine, machine, company->machines)
        if (operations->await && !operations->await(machine, error))
            return company_blame(company, machine, error);
    describe_surroundings(company);
    return true;
}

bool company_reset(const Company *company, ResetStep step, GError **error)
{
    const PlaceOperations *operations = company->place->operations;
    for_each(const Machine, machine, company->machines)
        if (operations->reset && machine->index < company->measured &&
            !operations->reset(machine, step, error))
            return company_blame(company, machine, error);
    return true;
}

/*
 * When a CPU comes online, KVM compares its clock with those that the vCPUs have last read. A vCPU
 * that runs just then can make it take the clock for faulty, for the rest of the guest's life.
 */
bool company_suspend(Company *company, GError **error)
{
    company->label = NULL;
    g_clear_pointer(&company->disturbance, g_free);
    for_each(Machine, machine, company->machines) {
        machine->label = NULL;
        if (!company->place->operations->suspend(machine, error))
            return company_blame(company, machine, error);
    }
    return true;
}

bool company_wake(Company *company, const Configuration *configuration, const char *label,
                  const CpuSet *online, GError **error)
{
    const Run *run = company->place->run;
    g_autoptr(GPtrArray) pinnings = plan_pin_all(run->plan, configuration, online, error);
    if (!pinnings)
        return false;
    const Pinning *first = pinnings->pdata[0];
    if (!pinnings_give_same_guest(first, company->pinnings->pdata[0]))
        return fail(error, "it needs other vCPUs");
    if (!session_leave_guest_cpus(&run->host, &first->housekeeping, error))
        return false;
    /* The machines compare their earlier pinnings with the new ones. */
    g_autoptr(GPtrArray) earlier G_GNUC_UNUSED = company->pinnings;
    company->pinnings = g_steal_pointer(&pinnings);
    company->configuration = configuration;
    company->label = label;
    company->cpus = pinnings_cpus(company->pinnings);
    for_each(Machine, machine, company->machines) {
        machine->configuration = configuration;
        machine->label = label;
        machine->pinning = company->pinnings->pdata[machine->index];
        if (!company->place->operations->wake(machine, error))
            return company_blame(company, machine, error);
    }
    describe_surroundings(company);
    return company_reset(company, RESET_BEFORE_VISIT, error);
}

static PinningRecord describe_pinning(const Company *company, Arena *arena)
{
    const Pinning *first = company->pinnings->pdata[0];
    const GuestSpec *guest = &company->configuration->guest;
    int *host_cpus = arena_array(arena, int, (size_t)first->vcpus * company->machines->len);
    PinningRecord record = {
        .vcpus = first->vcpus,
        .is_floating = first->is_floating,
        .is_unpinned = first->is_unpinned,
        .host_cpus = host_cpus,
        .housekeeping = arena_keep(arena, cpuset_format(&first->housekeeping)),
        .overcommit = first->overcommit,
        .memory_mib = (int64_t)first->memory_mib,
        .guests = guest_spec_has_several(guest) ? (int)company->measured : 0,
        .neighbours = guest->neighbours,
        .neighbour_load = guest->neighbours ? neighbour_load_names[guest->load] : NULL,
    };
    for_each(const Pinning, pinning, company->pinnings)
        for (int vcpu = 0; vcpu < pinning->vcpus; vcpu++)
            host_cpus[record.host_cpu_count++] = pinning->host_cpu[vcpu];
    if (first->is_floating || company->configuration->place == PLACE_HOST) {
        int *cpus = arena_array(arena, int, cpuset_count(&company->cpus));
        record.host_cpus = cpus;
        record.host_cpu_count = 0;
        cpuset_foreach(cpu, &company->cpus)
            cpus[record.host_cpu_count++] = cpu;
    }
    return record;
}

static bool check_own_cookie(const Company *company, const Machine *machine, GError **error)
{
    for (guint i = 0; machine->core_cookie && i < machine->index; i++)
        if (((const Machine *)company->machines->pdata[i])->core_cookie == machine->core_cookie)
            return fail(error, "it has the cookie of guest %u, so the two may share a core", i + 1);
    return true;
}

static bool start_load(Machine *neighbour, GError **error)
{
    NeighbourLoad load = neighbour->configuration->guest.load;
    g_autofree char *name = g_strconcat("load-", neighbour_load_names[load], NULL);
    g_autofree char *threads = g_strdup_printf("threads=%d", neighbour->threads);
    g_autofree char *memory = g_strdup_printf(
        "memory=%" PRIu64, MAX(neighbour->pinning->memory_mib * LOAD_MEMORY_PERCENT / 100, 1));
    const char *argv[] = { LINK_AGENT_PROGRAM, "bench", name, threads, memory, LOAD_SECONDS, NULL };
    return link_start_job(neighbour->link, &(Command){ .argv = argv }, &neighbour->load_job, error);
}

bool company_check_opening(Company *company, VisitState *state, Arena *arena, GError **error)
{
    const PinningRecord pinning = describe_pinning(company, arena);
    for_each(Machine, machine, company->machines) {
        VisitState seen = { 0 };
        bool holds =
            company->place->operations->check_opening(machine, pinning, &seen, arena, error) &&
            check_own_cookie(company, machine, error);
        if (machine->index == 0 || !holds)
            *state = seen;
        if (!holds)
            return company_blame(company, machine, error);
    }
    for_each(Machine, machine, company->machines)
        if (machine->index >= company->measured && !start_load(machine, error))
            return company_blame(company, machine, error);
    return true;
}

bool company_was_ignored(const Company *company)
{
    for_each(const Machine, machine, company->machines)
        if (machine->was_ignored)
            return true;
    return false;
}

const Machine *company_find_lost(const Company *company)
{
    for_each(const Machine, machine, company->machines)
        if (machine->index < company->measured && link_is_broken(machine->link))
            return machine;
    return NULL;
}

bool company_check_neighbours(const Company *company, GError **error)
{
    for (guint i = company->measured; i < company->machines->len; i++) {
        const Machine *neighbour = company->machines->pdata[i];
        bool is_running = false;
        if (link_job_is_running(neighbour->link, neighbour->load_job, &is_running, error) &&
            !is_running)
            fail(error, "its load has ended");
        if (!is_running)
            return company_blame(company, neighbour, error);
    }
    return true;
}

bool company_check_closing(const Company *company, GError **error)
{
    if (!company_check_neighbours(company, error))
        return false;
    /* The check of a clock needs a quick answer, which a guest under load may not give. */
    for (guint i = company->measured; i < company->machines->len; i++) {
        const Machine *neighbour = company->machines->pdata[i];
        g_autoptr(CommandResult) ended = link_stop_job(neighbour->link, neighbour->load_job, error);
        if (!ended)
            return company_blame(company, neighbour, error);
    }
    for_each(const Machine, machine, company->machines)
        if (!company->place->operations->check_closing(machine, error))
            return company_blame(company, machine, error);
    return true;
}

Counters company_read_counters(const Company *company)
{
    const PlaceOperations *operations = company->place->operations;
    Counters sum = operations->read_counters(company->machines->pdata[0]);
    for (guint i = 1; i < company->measured; i++) {
        const Counters further = operations->read_counters(company->machines->pdata[i]);
        sum = counters_add(&sum, &further);
    }
    return sum;
}

bool company_stop(Company *company, GError **error)
{
    for_each(Machine, machine, company->machines)
        if (!company->place->operations->stop(machine, error))
            return company_blame(company, machine, error);
    return true;
}
