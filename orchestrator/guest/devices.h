/* What serves a guest's disk and its cards, as its running QEMU and its own kernel show it. */
#pragma once

#include "guest/guest.h"
#include "store/fields.h"

/* Refuses what a disk or a card of this domain cannot have, since it is not virtio's. */
bool devices_check_models(const DomainSpec *spec, GError **error);
/* For a guest that is still paused: sets its `vhost`, and fails unless that is as asked. */
bool devices_verify_vhost(Guest *guest, GError **error);
/* For a Linux guest that is up: sets the queues in `inspection`, and fails unless they are as
 * asked. */
bool devices_verify_queues(Guest *guest, Inspection *inspection, GError **error);
/* Replaces what the study asked for by what was seen. Adds to the doubts what could not be. */
void devices_record(const Guest *guest, Inspection *inspection, TextMap devices);
