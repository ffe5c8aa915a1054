#include "study/allowance.h"

#include "base/error.h"
#include "base/texts.h"

#define MOST_TEXT_MIB 64
#define MOST_FILES_MIB 256

bool allowance_spend_text(Allowance *spent, size_t bytes, GError **error)
{
    spent->text_bytes += bytes;
    return spent->text_bytes <= (size_t)MOST_TEXT_MIB << 20 ||
           refuse(error,
                  "the workloads' text, over all variants, sizes and options, passes the limit of "
                  "%d MiB; use fewer",
                  MOST_TEXT_MIB);
}

bool allowance_spend_file(Allowance *spent, size_t bytes, GError **error)
{
    spent->file_bytes += bytes;
    return spent->file_bytes <= (size_t)MOST_FILES_MIB << 20 ||
           refuse(error,
                  "the workloads' files, over all variants and options, pass the limit of %d MiB; "
                  "use fewer",
                  MOST_FILES_MIB);
}

void allowance_note_path(Allowance *spent, const char *path)
{
    if (spent->paths)
        texts_add_once(spent->paths, path);
}
