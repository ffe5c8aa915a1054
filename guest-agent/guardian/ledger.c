#include "guardian/ledger.h"

#include "guardian/account.h"
#include "platform/boot.h"
#include "platform/guardian.h"

#include <errno.h>
#include <string.h>

#define THREADS_PATH RUN_DIRECTORY "/threads"
#define REMOVAL_TIMEOUT_NS (2 * NS_PER_S)

static int create_log(const char *path, const Buffer *text, Stream *log)
{
    int problem = platform_remove_file(path);
    if (!problem)
        problem = platform_log_create(path, log);
    if (!problem)
        problem = platform_log_append(*log, text);
    return problem;
}

int ledger_create(Ledger *ledger, const Buffer *text, const char **path)
{
    platform_remove_file(THREADS_PATH);
    *path = DISK_JOURNAL_PATH;
    int problem = create_log(*path, text, &ledger->disk_log);
    if (!problem) {
        *path = JOURNAL_PATH;
        problem = create_log(*path, text, &ledger->log);
    }
    if (problem) {
        platform_remove_file(JOURNAL_PATH);
        platform_remove_file(DISK_JOURNAL_PATH);
        return problem;
    }
    journal_parse(&ledger->journal, text);
    ledger->has_files = ledger->is_current = true;
    ledger->disk_length = text->length;
    return 0;
}

static int read_journal(const char *path, Journal *journal)
{
    ScopedBuffer text = { 0 };
    int problem = platform_read_file(path, &text);
    journal_parse(journal, &text);
    return problem;
}

/* A mark that one run is done with says nothing of another's journal on the disk. */
static bool has_other_run_on_disk(const Journal *mark)
{
    ScopedJournal on_disk = { 0 };
    return read_journal(DISK_JOURNAL_PATH, &on_disk) == 0 &&
           strcmp(buffer_text(&on_disk.holder), buffer_text(&mark->holder)) != 0;
}

int ledger_load(Ledger *ledger, const char **path)
{
    Journal *journal = &ledger->journal;
    ledger->has_files = true;
    *path = JOURNAL_PATH;
    int problem = read_journal(*path, journal);
    ledger->is_current = problem != ENOENT && !(journal->is_done && has_other_run_on_disk(journal));
    if (!ledger->is_current) {
        journal_clear(journal);
        *path = DISK_JOURNAL_PATH;
        problem = read_journal(*path, journal);
    }
    ScopedBuffer threads = { 0 };
    platform_read_file(THREADS_PATH, &threads);
    threads_parse(&ledger->threads, &threads);
    return problem;
}

/* A child that waits for a frozen disk holds that copy, even after its guardian has gone. */
bool ledger_is_held(void)
{
    return platform_log_is_held(platform_path_exists(JOURNAL_PATH) ? JOURNAL_PATH
                                                                   : DISK_JOURNAL_PATH);
}

void ledger_break_hold(void)
{
    ScopedBuffer text = { 0 };
    if (platform_read_file(JOURNAL_PATH, &text) == 0 ||
        platform_read_file(DISK_JOURNAL_PATH, &text) == 0)
        platform_replace_file(JOURNAL_PATH, buffer_text(&text), text.length, 0644);
}

int ledger_append(Ledger *ledger, const Buffer *records)
{
    if (records->failed)
        return ENOMEM;
    journal_parse(&ledger->journal, records);
    if (!ledger->has_files || records->length == 0)
        return 0;
    if (ledger->log == STREAM_NONE)
        return platform_append_file(JOURNAL_PATH, records);
    platform_log_write_later(ledger->disk_log, ledger->disk_length, records);
    ledger->disk_length += records->length;
    return platform_log_append(ledger->log, records);
}

int ledger_save_threads(const Ledger *ledger)
{
    if (!ledger->has_files)
        return 0;
    ScopedBuffer text = { 0 };
    threads_format(&ledger->threads, &text);
    return text.failed ? ENOMEM
                       : platform_replace_file(THREADS_PATH, buffer_text(&text), text.length, 0600);
}

void ledger_settle(Ledger *ledger)
{
    ScopedBuffer record = { 0 };
    buffer_printf(&record, JOURNAL_SETTLED "\n");
    ledger_append(ledger, &record);
    threads_clear(&ledger->threads);
    platform_remove_file(THREADS_PATH);
}

void ledger_remove(const Ledger *ledger, Buffer *account)
{
    const Journal *journal = &ledger->journal;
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
        account_add(account, WIRE_LINE_REMARK, "cannot remove " DISK_JOURNAL_PATH " yet: %s",
                    problem == ETIMEDOUT ? "its disk does not answer" : strerror(problem));
}

void ledger_clear(Ledger *ledger)
{
    journal_clear(&ledger->journal);
    threads_clear(&ledger->threads);
    platform_close(ledger->log);
    platform_close(ledger->disk_log);
    *ledger = EMPTY_LEDGER;
}
