/* The command line of a trial boot, made from the host's normal one. No I/O. */
#pragma once

#include "host/facts.h"
#include "study/study.h"

/* The boot that a run found the host in. The texts are borrowed. */
typedef struct {
    const char *kernel;
    const char *command_line;
    const char *smt_control;
    const char *flush_mode; /* these two may be NULL */
    const char *huge_page_split;
} NormalBoot;

NormalBoot boot_line_normal_of(const Facts *found);
const char *boot_line_kernel_for(const NormalBoot *normal, const Configuration *configuration);
/* Split as the kernel does, so that a quoted value stays in one word, with its quotes. */
GStrv boot_line_split(const char *line);
/* The same, but only the words before any "--": the rest are for init. */
GStrv boot_line_kernel_words(const char *line);
/* The word that tells one trial boot of one run from any other boot. */
char *boot_line_marker(const char *run_uuid, int number);
bool boot_line_is_trial(const char *line);
/* The words of the normal line that conflict with the study, with spaces between them. */
GString *boot_line_name_conflicts(const NormalBoot *normal, const Study *study);
/*
 * Adds what was strengthened by hand. Takes out whatever conflicts with any configuration of the
 * study, so that all start from the same line. Refuses one that is too long for the kernel.
 */
char *boot_line_for(const NormalBoot *normal, const Study *study,
                    const Configuration *configuration, const char *marker, GError **error);
/* The same for a guest, from the line that its own boot loader gave it, which may be "". */
GStrv boot_line_for_guest(const char *own_line, const Study *study,
                          const Configuration *configuration);
