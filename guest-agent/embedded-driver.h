/*
 * libvirt's embedded driver keeps its state in one directory, and runs each QEMU as a daemon that
 * outlives it. The process id files in that directory are then all that leads to them.
 */
#pragma once

/* Kills each QEMU of a driver whose root is `directory`. Does nothing for any other directory. */
void embedded_driver_end_qemus(const char *directory);
