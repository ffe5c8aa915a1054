#include "guardian/journal.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT "1"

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
    }
    free(journal->entries);
    buffer_clear(&journal->boot_id);
    buffer_clear(&journal->holder);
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
    knob_list_settings(&paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        ScopedBuffer value = { 0 };
        if (knob_read(path, &value) == 0 && knob_accepts(knob_at(path), buffer_text(&value)))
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

static Entry *add_entry(Journal *journal, const char *path)
{
    Entry *entries = realloc(journal->entries, (journal->entry_count + 1) * sizeof *entries);
    if (!entries)
        return NULL;
    journal->entries = entries;
    entries[journal->entry_count] = (Entry){ .knob = knob_at(path), .path = strdup(path) };
    return entries[journal->entry_count].path ? &entries[journal->entry_count++] : NULL;
}

static void set_text(Buffer *buffer, const char *text)
{
    buffer_clear(buffer);
    buffer_append(buffer, text, strlen(text));
}

static bool add_record(Journal *journal, RecordKind kind, const char *path, const char *value)
{
    if (!knob_accepts(knob_at(path), value))
        return false;
    Entry *entry = journal_find(journal, path);
    if (kind == RECORD_FOUND)
        entry = entry ? NULL : add_entry(journal, path);
    if (!entry)
        return false;

    if (kind == RECORD_FOUND || kind == RECORD_RAISED) {
        set_text(&entry->wanted, value);
        if (kind == RECORD_FOUND)
            set_text(&entry->found, value);
        return true;
    }
    if (kind == RECORD_TRYING && knob_switches_cpus(entry->knob))
        journal->is_settled = false;
    if (kind == RECORD_LEFT)
        buffer_clear(&entry->ours);
    wire_put_text(&entry->ours, value);
    return true;
}

/* Ends `text` at its first space, and returns what follows. */
static char *split_word(char *text)
{
    char *space = strchr(text, ' ');
    if (!space)
        return text + strlen(text);
    *space = '\0';
    return space + 1;
}

static bool parse_line(Journal *journal, char *line)
{
    char *rest = split_word(line);
    if (strcmp(line, "vmtax-journal") == 0) {
        journal->unknown_format = strcmp(rest, FORMAT) != 0;
        return true;
    }
    if (strcmp(line, "boot") == 0 || strcmp(line, "holder") == 0) {
        set_text(line[0] == 'b' ? &journal->boot_id : &journal->holder, rest);
        return true;
    }
    if (strcmp(line, JOURNAL_SETTLED) == 0 || strcmp(line, JOURNAL_UNSETTLED) == 0) {
        journal->is_settled = strcmp(line, JOURNAL_SETTLED) == 0;
        return true;
    }
    if (strcmp(line, JOURNAL_DONE) == 0) {
        journal->is_done = true;
        return true;
    }
    const char *path = split_word(rest);
    for (RecordKind kind = 0; kind < RECORD_KINDS; kind++)
        if (strcmp(line, kind_names[kind]) == 0)
            return add_record(journal, kind, path, rest);
    return false;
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
    return strcmp(buffer_text(&entry->wanted), value) == 0;
}

bool entry_is_raised(const Entry *entry)
{
    return !entry_wants(entry, buffer_text(&entry->found));
}

bool entry_may_have_left(const Entry *entry, const char *value)
{
    for (WireReader ours = wire_reader(&entry->ours); wire_has_more(&ours);)
        if (strcmp(wire_get_text(&ours), value) == 0)
            return true;
    return false;
}

bool entry_was_strengthened(const Entry *entry, const char *value)
{
    return !entry_may_have_left(entry, value) &&
           knob_is_stronger(entry->knob, value, buffer_text(&entry->wanted));
}
