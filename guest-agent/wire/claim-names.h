/* The names of the abstract sockets that tell who has a host's claim, and how far that run is. */
#pragma once

#define WIRE_HOLDER_NAME "vmtax/holder/"
#define WIRE_PROGRESS_NAME "vmtax/progress/"
