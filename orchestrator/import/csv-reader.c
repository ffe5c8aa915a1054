#include "import/csv-reader.h"

#include "base/error.h"

#include <string.h>

CsvReader csv_reader(const char *text)
{
    CsvReader reader = { .next = text, .separator = ',', .next_line = 1 };
    const char *first = text + strspn(text, " \r\n");
    size_t length = strcspn(first, "\r\n");
    int most = 0;
    for (const char *candidate = ",;\t"; *candidate; candidate++) {
        int count = 0;
        for (size_t i = 0; i < length; i++)
            count += first[i] == *candidate;
        if (count > most) {
            most = count;
            reader.separator = *candidate;
        }
    }
    return reader;
}

static bool read_quoted(CsvReader *reader, GString *field, GError **error)
{
    for (reader->next++; *reader->next != '"' || reader->next[1] == '"'; reader->next++) {
        if (!*reader->next)
            return refuse(error, "a quote is never closed");
        reader->next += *reader->next == '"';
        reader->next_line += *reader->next == '\n';
        g_string_append_c(field, *reader->next);
    }
    reader->next += 1 + strspn(reader->next + 1, " ");
    return *reader->next == reader->separator || strchr("\r\n", *reader->next) ||
           refuse(error, "text follows a closing quote; write \"\" for a quote inside quotes");
}

static char *read_field(CsvReader *reader, GError **error)
{
    reader->next += strspn(reader->next, " ");
    if (*reader->next == '"') {
        GString *field = g_string_new(NULL);
        return g_string_free(field, !read_quoted(reader, field, error));
    }
    const char ends[] = { reader->separator, '\r', '\n', '\0' };
    size_t length = strcspn(reader->next, ends);
    reader->next += length;
    return g_strstrip(g_strndup(reader->next - length, length));
}

GStrv csv_read_row(CsvReader *reader, GError **error)
{
    while (*reader->next) {
        g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
        bool has_text = false;
        reader->line = reader->next_line++;
        for (bool more = true; more; reader->next += more) {
            char *field = read_field(reader, error);
            if (!field)
                return NULL;
            has_text |= *field != '\0';
            g_ptr_array_add(fields, field);
            more = *reader->next == reader->separator;
        }
        reader->next += *reader->next == '\r';
        reader->next += *reader->next == '\n';
        g_ptr_array_add(fields, NULL);
        if (has_text)
            return (GStrv)g_ptr_array_free(g_steal_pointer(&fields), false);
    }
    return NULL;
}
