/* The guardian's journal and its record of boots, only parsed. Both are on the inert platform. */
#include "fuzz/fuzz.h"
#include "fuzz/inert.h"

#include "boot/record.h"
#include "guardian/cpu-mask.h"
#include "guardian/threads.h"

#include <string.h>

static void parse_bytes(Journal *journal, const char *data, size_t size)
{
    ScopedBuffer text = { 0 };
    buffer_append(&text, data, size);
    journal_parse(journal, &text);
}

static void assert_same_text(const Buffer *first, const Buffer *second)
{
    g_assert_cmpmem(buffer_text(first), first->length, buffer_text(second), second->length);
}

static void assert_same_entries(const Journal *first, const Journal *second)
{
    g_assert_cmpuint(first->entry_count, ==, second->entry_count);
    for (size_t i = 0; i < first->entry_count; i++) {
        g_assert_cmpstr(first->entries[i].path, ==, second->entries[i].path);
        assert_same_text(&first->entries[i].wanted, &second->entries[i].wanted);
    }
}

static void try_list(const char *list)
{
    CpuMask mask = mask_parse(list);
    ScopedBuffer text = { 0 };
    mask_format(&mask, &text);
    CpuMask again = mask_parse(buffer_text(&text));
    g_assert_true(mask_equal(&mask, &again));
}

static void try_threads(const char *data, size_t size)
{
    ScopedBuffer text = { 0 };
    ScopedBuffer written = { 0 };
    ThreadTable table = { 0 };
    ThreadTable again = { 0 };
    buffer_append(&text, data, size);
    threads_parse(&table, &text);
    threads_format(&table, &written);
    threads_parse(&again, &written);
    g_assert_cmpuint(again.count, ==, table.count);
    threads_clear(&table);
    threads_clear(&again);
}

static void try_journal(const char *data, size_t size)
{
    ScopedJournal journal = { 0 };
    parse_bytes(&journal, data, size);
    ScopedBuffer text = { 0 };
    journal_format_header(&text, buffer_text(&journal.boot_id), buffer_text(&journal.holder));
    for (size_t i = 0; i < journal.entry_count; i++) {
        const Entry *entry = &journal.entries[i];
        const char *wanted = buffer_text(&entry->wanted);
        g_assert_true(kernel_file_accepts(entry->path, wanted));
        g_assert_true(journal_find(&journal, entry->path) == entry);
        g_assert_false(entry_was_strengthened(entry, wanted));
        try_list(wanted);
        journal_format_record(&text, RECORD_FOUND, entry->path, wanted);
    }
    /* A last line that a crash cut short changes nothing. */
    buffer_printf(&text, "found 1 /proc/irq/1/smp_affinity_list");
    ScopedJournal again = { 0 };
    journal_parse(&again, &text);
    g_assert_cmpint(again.damaged_lines, ==, 0);
    assert_same_text(&journal.holder, &again.holder);
    assert_same_entries(&journal, &again);
}

static void try_boot_record(const char *data, size_t size)
{
    ScopedBuffer text = { 0 };
    buffer_append(&text, data, size);
    ScopedBootRecord record = { 0 };
    boot_record_parse(&record, &text);
    if (record.unknown_format)
        return;
    g_autoptr(GString) nothing = g_string_new(NULL);
    inert_begin(nothing);
    g_assert_cmpint(boot_record_create(&record), ==, 0);
    ScopedBootRecord again = { 0 };
    boot_record_load(&again);
    inert_end();
    g_assert_cmpint(record.lease_s, ==, again.lease_s);
    assert_same_text(&record.directory, &again.directory);
    assert_same_text(&record.command, &again.command);
    assert_same_text(&record.knobs, &again.knobs);
}

void fuzz_one(const char *data, size_t size)
{
    try_journal(data, size);
    try_threads(data, size);
    try_boot_record(data, size);
}

void fuzz_add_seeds(GPtrArray *seeds)
{
    seeds_add_text(seeds, "1 3 any /\n70 412 1,3 /system.slice/a b.service\n9 40 all /\n");
    seeds_add_text(seeds, "vmtax-journal 1\nboot a\nholder a run\nfound cond " FLUSH_MODE_PATH "\n"
                          "trying never " FLUSH_MODE_PATH "\nleft never " FLUSH_MODE_PATH "\n"
                          "raised always " FLUSH_MODE_PATH "\nfound on " SMT_CONTROL_PATH "\n"
                          "found 1 /sys/devices/system/cpu/cpu1/online\n"
                          "found 0,2-5 /proc/irq/9/smp_affinity_list\nfound  /a b/cpuset.cpus\n");
    seeds_add_text(seeds,
                   "vmtax-boots 1\nlease 600\nkeep next_entry\nholder a run\nguests vmtax-a\n"
                   "origin a\nmethod grub-menu\ndirectory /boot/grub\nargument env\n"
                   "found Y " NX_HUGE_PAGES_PATH "\nstate rebooting a 12\n");
}
