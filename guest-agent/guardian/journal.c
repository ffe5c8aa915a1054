#include "guardian/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT "1"
#define THREADS_PATH RUN_DIRECTORY "/threads"
#define REMOVAL_TIMEOUT_NS (2 * NS_PER_S)

/* Lines of one word. A change of SMT or of a CPU also unsettles. */
#define JOURNAL_SETTLED "settled"
#define JOURNAL_UNSETTLED "unsettled"
#define JOURNAL_DONE "done"

static const char *const kind_names[RECORD_KINDS] = {
    [RECORD_FOUND] = "found",
    [RECORD_RAISED] = "raised",
    [RECORD_TRYING] = "trying",
    [RECORD_LEFT] = "left",
};

void journal_clear(Journal *journal)
{
    for (size_t i = 0; i < journal->entry_count; i++) {
        free(journal->entries[i].path);
        buffer_clear(&journal->entries[i].found);
        buffer_clear(&journal->entries[i].wanted);
        buffer_clear(&journal->entries[i].ours);
        buffer_clear(&journal->entries[i].tried);
    }
    free(journal->entries);
    buffer_clear(&journal->boot_id);
    buffer_clear(&journal->holder);
    threads_clear(&journal->threads);
    if (journal->is_open) {
        platform_close(journal->log);
        platform_close(journal->disk_log);
    }
    *journal = (Journal){ 0 };
}

void journal_format_header(Buffer *text, const char *boot_id, const char *holder)
{
    buffer_printf(text, "vmtax-journal " FORMAT "\nboot %s\nholder %.*s\n", boot_id,
                  (int)strcspn(holder, "\n"), holder);
}

void journal_format_record(Buffer *text, RecordKind kind, const char *path, const char *value)
{
    buffer_printf(text, "%s %s %s\n", kind_names[kind], value, path);
}

void journal_format_settings(Buffer *text)
{
    ScopedBuffer paths = { 0 };
    kernel_file_list_settable(&paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        ScopedBuffer value = { 0 };
        if (kernel_file_read(path, &value) == 0 && kernel_file_accepts(path, buffer_text(&value)))
            journal_format_record(text, RECORD_FOUND, path, buffer_text(&value));
    }
}

Entry *journal_find(const Journal *journal, const char *path)
{
    for (size_t i = 0; i < journal->entry_count; i++)
        if (strcmp(journal->entries[i].path, path) == 0)
            return &journal->entries[i];
    return NULL;
}

const Entry *journal_find_leader(const Journal *journal, const Entry *entry)
{
    KnobId id = knob_by_path(entry->path);
    KnobId leader = id == KNOB_UNKNOWN ? KNOB_UNKNOWN : knob_leader(id);
    if (leader == KNOB_UNKNOWN)
        return NULL;
    if (!knob_is_per_cpu(leader))
        return journal_find(journal, knob_table[leader].path);
    ScopedBuffer path = { 0 };
    buffer_append(&path, entry->path, (size_t)(strrchr(entry->path, '/') - entry->path));
    buffer_printf(&path, "%s", strrchr(knob_table[leader].path, '/'));
    return journal_find(journal, buffer_text(&path));
}

static bool list_has(const Buffer *texts, const char *text)
{
    for (WireReader list = wire_reader(texts); wire_has_more(&list);)
        if (strcmp(wire_get_text(&list), text) == 0)
            return true;
    return false;
}

static bool add_entry(Journal *journal, const char *path, const char *value)
{
    Entry *entries = realloc(journal->entries, (journal->entry_count + 1) * sizeof *entries);
    if (!entries)
        return false;
    journal->entries = entries;
    Entry entry = { .role = kernel_file_role(path), .path = strdup(path) };
    if (!entry.path)
        return false;
    buffer_set(&entry.found, value);
    buffer_set(&entry.wanted, value);
    entries[journal->entry_count++] = entry;
    return true;
}

static bool add_record(Journal *journal, RecordKind kind, const char *path, const char *value)
{
    if (!kernel_file_accepts(path, value))
        return false;
    Entry *entry = journal_find(journal, path);
    if (kind == RECORD_FOUND)
        return !entry && add_entry(journal, path, value);
    if (!entry)
        return false;
    if (kind == RECORD_RAISED) {
        buffer_set(&entry->wanted, value);
        return true;
    }
    if (kind == RECORD_TRYING && role_switches_cpus(entry->role))
        journal->is_settled = false;
    if (kind == RECORD_TRYING && !list_has(&entry->tried, value))
        wire_put_text(&entry->tried, value);
    if (kind == RECORD_LEFT)
        buffer_clear(&entry->ours);
    wire_put_text(&entry->ours, value);
    return true;
}

/* Ends `text` at its first space, and returns what follows. */
static char *split_word(char *text)
{
    char *rest = text + strcspn(text, " ");
    if (*rest)
        *rest++ = '\0';
    return rest;
}

/* False for a line that is damaged. */
static bool parse_line(Journal *journal, char *line)
{
    char *rest = split_word(line);
    for (RecordKind kind = 0; kind < RECORD_KINDS; kind++)
        if (strcmp(line, kind_names[kind]) == 0)
            return add_record(journal, kind, split_word(rest), rest);
    if (strcmp(line, "vmtax-journal") == 0)
        journal->unknown_format = strcmp(rest, FORMAT) != 0;
    else if (strcmp(line, "boot") == 0)
        buffer_set(&journal->boot_id, rest);
    else if (strcmp(line, "holder") == 0)
        buffer_set(&journal->holder, rest);
    else if (strcmp(line, JOURNAL_SETTLED) == 0 || strcmp(line, JOURNAL_UNSETTLED) == 0)
        journal->is_settled = strcmp(line, JOURNAL_SETTLED) == 0;
    else if (strcmp(line, JOURNAL_DONE) == 0)
        journal->is_done = true;
    else
        return false;
    return true;
}

void journal_parse(Journal *journal, const Buffer *text)
{
    const char *start = buffer_text(text);
    const char *end = start + text->length;
    for (const char *newline; (newline = memchr(start, '\n', end - start)); start = newline + 1) {
        ScopedBuffer line = { 0 };
        buffer_append(&line, start, newline - start);
        if (line.failed || strlen(line.data) != line.length || !parse_line(journal, line.data))
            journal->damaged_lines++;
    }
}

bool entry_wants(const Entry *entry, const char *value)
{
    return buffer_is(&entry->wanted, value);
}

bool entry_is_raised(const Entry *entry)
{
    return !entry_wants(entry, buffer_text(&entry->found));
}

bool entry_may_have_left(const Entry *entry, const char *value)
{
    return list_has(&entry->ours, value);
}

bool entry_was_strengthened(const Entry *entry, const char *value)
{
    return !entry_may_have_left(entry, value) &&
           kernel_file_is_stronger(entry->path, value, buffer_text(&entry->wanted));
}

static int create_log(Journal *journal, const char *path, const Buffer *text, Stream *log)
{
    journal->path = path;
    int problem = platform_remove_file(path);
    if (!problem)
        problem = platform_log_create(path, log);
    if (!problem)
        problem = platform_log_append(*log, text);
    return problem;
}

int journal_create(Journal *journal, const char *boot_id, const char *holder)
{
    ScopedBuffer text = { 0 };
    journal_format_header(&text, boot_id, holder);
    journal_format_settings(&text);
    buffer_printf(&text, JOURNAL_SETTLED "\n");
    *journal = (Journal){ .is_open = true, .log = STREAM_NONE, .disk_log = STREAM_NONE };
    platform_remove_file(THREADS_PATH);
    int problem = create_log(journal, DISK_JOURNAL_PATH, &text, &journal->disk_log);
    if (!problem)
        problem = create_log(journal, JOURNAL_PATH, &text, &journal->log);
    if (problem) {
        platform_remove_file(JOURNAL_PATH);
        platform_remove_file(DISK_JOURNAL_PATH);
        return problem;
    }
    journal_parse(journal, &text);
    journal->has_files = journal->is_current = true;
    journal->disk_length = text.length;
    return 0;
}

static int read_journal(const char *path, Journal *journal)
{
    ScopedBuffer text = { 0 };
    int problem = platform_read_file(path, &text);
    journal_parse(journal, &text);
    journal->path = path;
    return problem;
}

int journal_load(Journal *journal)
{
    int problem = read_journal(JOURNAL_PATH, journal);
    /* A mark that one run is done with says nothing of another's journal on the disk. */
    ScopedJournal on_disk = { 0 };
    bool disk_has_other_run = journal->is_done && read_journal(DISK_JOURNAL_PATH, &on_disk) == 0 &&
                              !buffer_is(&on_disk.holder, buffer_text(&journal->holder));
    journal->is_current = problem != ENOENT && !disk_has_other_run;
    if (!journal->is_current) {
        journal_clear(journal);
        problem = read_journal(DISK_JOURNAL_PATH, journal);
    }
    journal->has_files = true;
    ScopedBuffer threads = { 0 };
    platform_read_file(THREADS_PATH, &threads);
    threads_parse(&journal->threads, &threads);

    ScopedBuffer boot_id = { 0 };
    if (!problem && kernel_file_read(BOOT_ID_PATH, &boot_id) != 0)
        problem = EIO;
    journal->is_outstanding =
        !problem && !journal->is_done && buffer_is(&journal->boot_id, buffer_text(&boot_id));
    return problem;
}

/* A child that waits for a frozen disk holds that copy, even after its guardian has gone. */
bool journal_is_held(void)
{
    return platform_log_is_held(platform_path_exists(JOURNAL_PATH) ? JOURNAL_PATH
                                                                   : DISK_JOURNAL_PATH);
}

void journal_break_hold(void)
{
    ScopedBuffer text = { 0 };
    if (platform_read_file(JOURNAL_PATH, &text) == 0 ||
        platform_read_file(DISK_JOURNAL_PATH, &text) == 0)
        platform_replace_file(JOURNAL_PATH, buffer_text(&text), text.length, 0644);
}

int journal_append(Journal *journal, const Buffer *records)
{
    if (records->failed)
        return ENOMEM;
    journal_parse(journal, records);
    if (!journal->has_files || records->length == 0)
        return 0;
    if (!journal->is_open)
        return platform_append_file(JOURNAL_PATH, records);
    platform_log_write_later(journal->disk_log, journal->disk_length, records);
    journal->disk_length += records->length;
    return platform_log_append(journal->log, records);
}

int journal_append_record(Journal *journal, RecordKind kind, const char *path, const char *value)
{
    ScopedBuffer record = { 0 };
    journal_format_record(&record, kind, path, value);
    return journal_append(journal, &record);
}

void journal_stage_record(Journal *journal, Buffer *records, RecordKind kind, const char *path,
                          const char *value)
{
    const Entry *entry = journal_find(journal, path);
    if (!entry || entry->role != ROLE_CPU_KNOB)
        journal_format_record(records, kind, path, value);
    else if (!list_has(&entry->tried, value))
        journal_format_record(records, RECORD_TRYING, path, value);
    else
        add_record(journal, kind, path, value);
}

int journal_save_threads(const Journal *journal)
{
    if (!journal->has_files)
        return 0;
    ScopedBuffer text = { 0 };
    threads_format(&journal->threads, &text);
    return text.failed ? ENOMEM
                       : platform_replace_file(THREADS_PATH, buffer_text(&text), text.length, 0600);
}

void journal_set_settled(Journal *journal, bool is_settled)
{
    ScopedBuffer record = { 0 };
    buffer_printf(&record, "%s\n", is_settled ? JOURNAL_SETTLED : JOURNAL_UNSETTLED);
    journal_append(journal, &record);
    if (is_settled) {
        threads_clear(&journal->threads);
        platform_remove_file(THREADS_PATH);
    }
}

void journal_remove(const Journal *journal, Buffer *report)
{
    ScopedBuffer mark = { 0 };
    journal_format_header(&mark, buffer_text(&journal->boot_id), buffer_text(&journal->holder));
    buffer_printf(&mark, JOURNAL_DONE "\n");
    platform_remove_file(THREADS_PATH);
    bool is_marked =
        platform_replace_file(JOURNAL_PATH, buffer_text(&mark), mark.length, 0644) == 0;
    int problem = platform_remove_file_within(DISK_JOURNAL_PATH, REMOVAL_TIMEOUT_NS);
    if (!problem || !is_marked)
        platform_remove_file(JOURNAL_PATH);
    if (problem)
        wire_put_line(report, WIRE_LINE_REMARK, "cannot remove " DISK_JOURNAL_PATH " yet: %s",
                      problem == ETIMEDOUT ? "its disk does not answer" : strerror(problem));
}
