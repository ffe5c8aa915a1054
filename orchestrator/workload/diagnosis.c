#include "workload/diagnosis.h"

#include "base/base.h"
#include "base/pattern.h"

#define EXAMINED_BYTES 2048
#define ANY_STATUS 0
/* What a shell, and the dynamic loader, exit with. */
#define NOT_EXECUTABLE 126
#define NOT_FOUND 127

/* The agent's words for a program that it cannot start, or a shell's. The group is the program. */
#define PROGRAM "(?m)(?:^cannot run |^\\S*sh: (?:\\d+: |line \\d+: )?(?:exec: )?)"
#define NAME "([^:\\n]{1,200})"
#define PATH "([^:\\n]{0,100}/[^:\\n]{1,100})"
#define ABSENT                                                                                     \
    ": (?:No such file or directory|(?:command |cannot execute: required file )?not found)$"

/* The first that fits counts. In `cause`, %s stands for the pattern's group. */
static const struct {
    int status; /* that a step which did start must have */
    const char *pattern;
    const char *cause;
} causes[] = {
    { NOT_FOUND, "error while loading shared libraries: ([^:\\s]{1,100}):",
      "the library %s is missing; name its Debian package with --packages or <packages>, or link "
      "the program statically" },
    { ANY_STATUS, "version `(GLIBC(?:XX)?_[0-9.]{1,20})' not found",
      "the program needs %s, which is newer than the image; link it statically, or choose a newer "
      "suite in the study's <guest>" },
    { NOT_FOUND, PROGRAM PATH ABSENT,
      "the program %s is missing, or the interpreter that it names is; copy it in with --copy or "
      "<file from=\"...\">, and name an interpreter's package with --packages or <packages>" },
    { NOT_FOUND, PROGRAM NAME ABSENT,
      "the program %s is missing; name its Debian package with --packages or <packages>, or "
      "write ./ before a program that is copied in" },
    { NOT_EXECUTABLE, PROGRAM NAME ": Permission denied$",
      "permission to run %s is denied; use chmod +x on the file that is copied in, or give its "
      "<file> executable=\"true\"" },
    { NOT_EXECUTABLE, PROGRAM NAME ": (?:cannot execute binary file: )?Exec format error$",
      "%s is no program for x86-64; a script needs a first line such as #!/bin/sh" },
    { ANY_STATUS, "(?m)^(.{0,200}Read-only file system)",
      "it says '%s'; in place host a step can write only to its working directory and /dev/shm" },
    { ANY_STATUS, "(?m)^(.{0,200}: No such file or directory)\\s*\\z",
      "it says '%s'; a file of yours needs --copy or <file from=\"...\">, and is then in the "
      "working "
      "directory" },
};

char *diagnosis_describe_end(const CommandResult *result)
{
    g_autofree char *end = command_describe_end(result);
    bool has_started = result->end != COMMAND_NOT_STARTED;
    if (has_started && (result->end != COMMAND_EXITED || result->code == 0))
        return g_steal_pointer(&end);
    size_t length = MIN(result->err->len, EXAMINED_BYTES);
    g_autofree char *words =
        text_printable(result->err->str + result->err->len - length, (gssize)length);
    for_each_row(row, causes) {
        if (has_started && row->status != ANY_STATUS && row->status != result->code)
            continue;
        g_autofree char *subject = pattern_fetch(row->pattern, words, 1);
        if (!subject)
            continue;
        g_autofree char *cause = g_strdup_printf(row->cause, subject);
        return g_strdup_printf("%s: %s", end, cause);
    }
    return g_steal_pointer(&end);
}
