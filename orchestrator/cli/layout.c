#include "cli/layout.h"

#include "base/text.h"

#include <string.h>

#define COLUMNS 80

void print_hanging(FILE *stream, const char *label, const char *text)
{
    g_autofree char *printable = text_printable(text, -1);
    g_auto(GStrv) words = g_strsplit_set(printable, " \n", -1);
    int indent = (int)strlen(label);
    int column = indent;
    fputs(label, stream);
    for (char **word = words; *word; word++) {
        int length = (int)g_utf8_strlen(*word, -1);
        if (column > indent && column + 1 + length > COLUMNS)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        else if (column > indent)
            column += fprintf(stream, " ");
        fputs(*word, stream);
        column += length;
    }
    fputc('\n', stream);
}

void print_row(const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *padded = g_strdup_printf("%-16s ", label);
    print_hanging(stdout, padded, text);
}
