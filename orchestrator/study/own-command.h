/* A command of the user's, with what it needs, as the workload that a study would have for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* As the options give it. Any member may be NULL, but for one of the first two. */
typedef struct {
    const char *const *words; /* a program and its arguments, which are passed on as they are */
    const char *line;         /* or what a shell would be given */
    const char *name;
    const char *const *copies;
    const char *const *packages;
    const char *const *setups;
    const char *server;
    const char *ready;          /* a command, or a port */
    const char *const *figures; /* "NAME,UNIT,lower|higher,PATTERN" */
    const char *const *kept;
    const char *scratch;
    const char *time_limit;
} OwnCommand;

/* The workload's: the one that was given, or else its program's. */
char *own_command_name(const OwnCommand *command);
/* On one line, and short enough for a title. */
char *own_command_title(const OwnCommand *command);
/* Appends its <own-workload>. Files here that its words name are copied in too. */
bool own_command_write(const OwnCommand *command, GString *out, GError **error);

/* Appends ` name="value"`, unless the value is NULL. */
void xml_append_attribute(GString *out, const char *name, const char *value);
