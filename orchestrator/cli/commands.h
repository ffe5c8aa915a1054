/* The subcommands. An error's code becomes the exit status. */
#pragma once

#include "cli/options.h"

extern const Subcommand doctor_command;
extern const Subcommand snapshot_command;
extern const Subcommand list_command;
extern const Subcommand show_command;
extern const Subcommand plan_command;
extern const Subcommand try_command;
extern const Subcommand shell_command;
extern const Subcommand run_command;
extern const Subcommand resume_command;
extern const Subcommand extend_command;
extern const Subcommand status_command;
extern const Subcommand restore_command;
extern const Subcommand report_command;
extern const Subcommand log_command;
extern const Subcommand compare_command;
extern const Subcommand import_command;
extern const Subcommand check_command;
extern const Subcommand label_command;
extern const Subcommand annotate_command;
extern const Subcommand remove_command;
extern const Subcommand prune_command;
extern const Subcommand image_command;
extern const Subcommand watch_command;
extern const Subcommand advise_command;
extern const Subcommand decide_command;
