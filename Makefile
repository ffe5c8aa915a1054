VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
WINDOWS_CC ?= x86_64-w64-mingw32-gcc
WINDOWS_CFLAGS ?= -O2
PKG_CONFIG ?= pkg-config
Q := $(if $(V),,@)

LIBRARIES := glib-2.0 gio-2.0 gio-unix-2.0 libvirt libvirt-qemu libssh libxml-2.0 sqlite3 jansson \
	libcurl icu-i18n icu-uc libpcre2-8
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-nonliteral $(if $(WERROR),-Werror)
COMMON_FLAGS := -std=gnu11 -D_GNU_SOURCE -DVMTAX_VERSION='"$(VERSION)"' $(WARNINGS)
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
ORCHESTRATOR_FLAGS := $(COMMON_FLAGS) -Iorchestrator -Iguest-agent -Iimages/guest $(LIBRARY_FLAGS) \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68
AGENT_FLAGS := $(COMMON_FLAGS) -Iguest-agent
ORCHESTRATOR_LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null) -lm
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

find = $(sort $(shell find $(1) -type f -name '$(2)' 2>/dev/null))
ORCHESTRATOR_SOURCES := $(call find,orchestrator,*.c)
WIN32_SOURCES := $(call find,guest-agent,win32-*.c)
AGENT_SOURCES := $(filter-out $(WIN32_SOURCES),$(call find,guest-agent,*.c))
WINDOWS_TEST_SOURCES := $(call find,tests/support/windows,*.c)
INIT_SOURCES := $(call find,images/guest,*.c)
UNIT_SOURCES := $(call find,tests/unit,*.c)
SANITIZER_SOURCE := tests/support/sanitizer-options.c
SUPPORT_SOURCES := $(filter-out $(SANITIZER_SOURCE),$(sort $(wildcard tests/support/*.c)))
FAULT_SOURCES := $(call find,tests/support/faults,*.c)
CAMPAIGN_SOURCES := $(call find,tests/slow,*.c)
# Both ends of the link share the wire format's code.
WIRE_SOURCES := $(call find,guest-agent/wire,*.c)
WINDOWS_AGENT_SOURCES := $(WIN32_SOURCES) $(WIRE_SOURCES) \
	$(addprefix guest-agent/,frame.c serve.c subcommands.c task.c) \
	$(filter-out guest-agent/bench/linux-%,$(filter guest-agent/bench/%,$(AGENT_SOURCES)))
RESOURCES := $(call find,configs,*) $(call find,images/guest,*.sh) images/apt-sources.sh \
	$(addprefix orchestrator/report/html/,style.css script.js)
STATIC_PROGRAMS := $(if $(AGENT_SOURCES),$(BUILD)/vmtax-agent) $(if $(INIT_SOURCES),$(BUILD)/vmtax-init)
HAS_WINDOWS_CC := $(and $(WINDOWS_CC),$(shell command -v $(firstword $(WINDOWS_CC))))
EMBEDDED_PROGRAMS := $(STATIC_PROGRAMS) $(if $(HAS_WINDOWS_CC),$(BUILD)/vmtax-agent.exe)

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
static_objects = $(patsubst %.c,$(BUILD)/static/%.o,$(1))
CLI_OBJECTS := $(call objects,$(filter orchestrator/cli/%,$(ORCHESTRATOR_SOURCES)))
LIBRARY_OBJECTS := $(call objects,$(filter-out orchestrator/cli/%,$(ORCHESTRATOR_SOURCES)) \
	$(WIRE_SOURCES)) $(BUILD)/resources.o
# What every dynamically linked program ends with.
LINKED := $(if $(SANITIZERS),$(call objects,$(SANITIZER_SOURCE))) $(BUILD)/libvmtax.a
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(UNIT_SOURCES))
WINE_TESTS := $(filter $(BUILD)/tests/test-windows-agent%,$(UNIT_TESTS))

.PHONY: all unit-tests fault-tools clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/vmtax
unit-tests: $(UNIT_TESTS)
fault-tools: $(BUILD)/faults/breakpoint.so $(BUILD)/faults/witness

$(BUILD)/vmtax: $(CLI_OBJECTS) $(LINKED)
	@echo "  LINK  $@"
	$(Q)$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(ORCHESTRATOR_LIBS)

$(BUILD)/tests/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libsupport.a $(LINKED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(ORCHESTRATOR_LIBS)

# It reads command lines as the program does.
$(BUILD)/tests/test-repeat: $(BUILD)/objects/tests/unit/test-repeat.o \
		$(filter-out %/main.o,$(CLI_OBJECTS)) $(BUILD)/libsupport.a $(LINKED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(ORCHESTRATOR_LIBS)

$(BUILD)/tests/test-latency: $(call objects,tests/unit/test-latency.c guest-agent/bench/latency.c) $(LINKED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(ORCHESTRATOR_LIBS)

# It and its agent have a table with every kind of knob, in place of the real one.
TEST_KNOBS := tests/fixtures/knob-table.c
$(BUILD)/tests/test-knobs: $(call objects,tests/unit/test-knobs.c $(TEST_KNOBS)) \
		$(BUILD)/libsupport.a $(LINKED) | $(BUILD)/tests/knobs-agent
	$(Q)$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -Wl,--wrap=resource_find -o $@ $^ $(ORCHESTRATOR_LIBS)

CAMPAIGN_PROGRAMS := $(patsubst tests/slow/%.c,$(BUILD)/%,$(CAMPAIGN_SOURCES))
$(CAMPAIGN_PROGRAMS): $(BUILD)/%: $(BUILD)/objects/tests/slow/%.o $(LINKED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(ORCHESTRATOR_LIBS)

$(BUILD)/faults/breakpoint.so: tests/support/faults/breakpoint.c $(WIRE_SOURCES) guest-agent/wire/wire.h $(BUILD)/flags
	@mkdir -p $(@D)
	$(Q)$(CC) $(ORCHESTRATOR_FLAGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC -o $@ $(filter %.c,$^) -ldl

$(BUILD)/faults/witness: tests/support/faults/witness.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(Q)$(CC) $(COMMON_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

$(BUILD)/libvmtax.a: $(LIBRARY_OBJECTS) $(BUILD)/sources
$(BUILD)/libsupport.a: $(call objects,$(SUPPORT_SOURCES)) $(BUILD)/sources
$(BUILD)/%.a:
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/objects/%.o: %.c $(BUILD)/flags
	@echo "  CC    $<"
	@mkdir -p $(@D)
	$(Q)$(CC) $(ORCHESTRATOR_FLAGS) $(if $(filter tests/%,$<),-Itests) $(CPPFLAGS) $(CFLAGS) \
		$(SANITIZERS) -MMD -MP -c -o $@ $<

# The agent and the guest's init run where no library can be counted on.
$(BUILD)/vmtax-agent: $(call static_objects,$(AGENT_SOURCES))
$(BUILD)/vmtax-init: $(call static_objects,$(INIT_SOURCES))
$(BUILD)/tests/knobs-agent: \
	$(call static_objects,$(filter-out %/knob-table.c,$(AGENT_SOURCES)) $(TEST_KNOBS))
$(STATIC_PROGRAMS) $(BUILD)/tests/knobs-agent:
	@echo "  LINK  $@"
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -static -s -pthread -Wl,--gc-sections -o $@ $^ -lm

$(BUILD)/static/%.o: %.c $(BUILD)/flags
	@echo "  CC    $<"
	@mkdir -p $(@D)
	$(Q)$(CC) $(AGENT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# CFLAGS and LDFLAGS are meant for Linux. Without a time stamp, equal sources give equal bytes.
WINDOWS_FLAGS := $(AGENT_FLAGS) -D_WIN32_WINNT=0x0602 -DWIN32_LEAN_AND_MEAN -D__USE_MINGW_ANSI_STDIO=1
WINDOWS_LINK := $(WINDOWS_CC) $(WINDOWS_CFLAGS) -static -s -Wl,--no-insert-timestamp

$(BUILD)/vmtax-agent.exe: $(patsubst %.c,$(BUILD)/windows/%.o,$(WINDOWS_AGENT_SOURCES))
	@echo "  LINK  $@"
	$(Q)$(WINDOWS_LINK) -o $@ $^ -lws2_32 -lntdll -lsynchronization

$(BUILD)/windows/%.o: %.c $(BUILD)/flags
	@echo "  WINCC $<"
	@mkdir -p $(@D)
	$(Q)$(WINDOWS_CC) $(WINDOWS_FLAGS) $(WINDOWS_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/%.exe: $(BUILD)/windows/tests/support/windows/%.o
	@mkdir -p $(@D)
	$(Q)$(WINDOWS_LINK) -o $@ $^

$(WINE_TESTS): | $(if $(HAS_WINDOWS_CC),$(BUILD)/tests/puppet.exe)

# These three are rewritten only when their text changes. So other flags, or a removed file, rebuild
# what they affect, and nothing else does.
KEEP_IF_SAME = if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/flags: export TEXT := $(CC) $(ORCHESTRATOR_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) \
	$(LDFLAGS) $(ORCHESTRATOR_LIBS) $(WINDOWS_LINK) $(WINDOWS_FLAGS)
$(BUILD)/sources: export TEXT := $(ORCHESTRATOR_SOURCES) $(WIRE_SOURCES) $(SUPPORT_SOURCES)
$(BUILD)/flags $(BUILD)/sources: FORCE
	$(Q)CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' scripts/check-build.sh $(LIBRARIES)
	@mkdir -p $(@D)
	$(Q)printf '%s\n' "$$TEXT" >$@.new
	$(Q)$(KEEP_IF_SAME)

$(BUILD)/resources.c: FORCE
	@mkdir -p $(@D)
	$(Q)scripts/embed.sh $(foreach file,$(RESOURCES),$(file)=$(file)) \
		$(foreach file,$(EMBEDDED_PROGRAMS),$(notdir $(file))=$(file)) >$@.new
	$(Q)$(KEEP_IF_SAME)

$(BUILD)/resources.o: $(BUILD)/resources.c $(RESOURCES) $(EMBEDDED_PROGRAMS) $(BUILD)/flags
	$(Q)$(CC) $(ORCHESTRATOR_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	rm -rf $(BUILD)

# These install what is missing first, unless NO_INSTALL is set. They build in a second make, since
# pkg-config's answers above date from before that.

SUBMAKE := $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
CHECKED := $(BUILD)/checked
TALLY := $(BUILD)/tally
BOCHS_TESTS := tests/hosts/l1tf.sh
CALIBRATIONS := $(filter $(BUILD)/tests/test-calibrate-%,$(UNIT_TESTS))
fast_tests = $(patsubst $(BUILD)/%,$(1)/%,$(filter-out $(WINE_TESTS),$(UNIT_TESTS)) $(REPLAYS)) \
	$(wildcard tests/cli/*.sh)

.PHONY: run check check-on-hosts test-hosts check-without-emulator check-in-guests check-tidy
.PHONY: check-fast check-workloads check-explain check-advice
.PHONY: check-core-scheduling bench check-systems check-large check-standard check-wine check-boots check-safety check-originals check-install check-profiles calibrate faults demo-l1tf docs
run:
	$(Q)scripts/prerequisites.sh run
	$(Q)+$(SUBMAKE) all
	$(BUILD)/vmtax run quick

check-fast:
	$(Q)scripts/prerequisites.sh check-fast
	$(Q)+$(SUBMAKE) all unit-tests
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax tests/run $(call fast_tests,$(BUILD))

# One emulator runs at a time, and meanwhile another core does all that needs none. Takes LONG.
check:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) WERROR=1 test-hosts all fault-tools
	$(Q)rm -f $(TALLY)
	$(Q)+$(SUBMAKE) check-in-guests check-tidy
	$(Q)tests/run --total $(TALLY)

# These look for what a run has left on this machine, so no other test may be running.
check-in-guests: check-on-hosts check-without-emulator
	$(Q)VMTAX=$(abspath $(CHECKED))/vmtax tests/run --part $(TALLY) $(wildcard tests/guest/*.sh)

# The emulators decide how long `check` takes, so this gets only the time that they leave.
check-tidy: check-without-emulator
	$(Q)+nice -n 19 $(MAKE) lint-tidy

# The emulated hosts get the plain build: they have no sanitizer libraries, and no time to spare.
# Bochs goes first, since it uses one core only.
check-on-hosts:
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax tests/run --part $(TALLY) \
		$(BOCHS_TESTS) $(filter-out $(BOCHS_TESTS),$(wildcard tests/hosts/*.sh))

test-hosts:
	$(Q)images/hosts/build >/dev/null && images/hosts/qemu >/dev/null

check-without-emulator: lint-format lint-shell
	$(Q)+$(MAKE) BUILD=$(CHECKED) SANITIZE=1 WERROR=1 CFLAGS='-O1 -g' all unit-tests
	$(Q)VMTAX=$(abspath $(CHECKED))/vmtax VMTAX_PLAIN=$(abspath $(BUILD))/vmtax tests/run --part $(TALLY) \
		$(call fast_tests,$(CHECKED)) $(patsubst $(BUILD)/%,$(CHECKED)/%,$(WINE_TESTS)) \
		$(wildcard tests/browser/*.sh tests/sandbox/*.sh)

check-workloads:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all
	$(Q)tests/slow/workloads.sh $(BUILD)

check-boots:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all
	$(Q)LONG=1 VMTAX=$(abspath $(BUILD))/vmtax tests/run $(addprefix tests/slow/boots/,kexec.sh methods.sh guests.sh guest-side.sh)

check-large:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all $(addprefix $(BUILD)/large/,start-paused restore-fpu)
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax tests/run $(wildcard tests/slow/large/*.sh)

check-standard:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all $(BUILD)/standard/execute
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax tests/run $(wildcard tests/slow/standard/*.sh)

check-explain check-advice: check-%:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax tests/run $(wildcard tests/slow/$*/*.sh)

check-safety:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all fault-tools
	$(Q)LONG=1 VMTAX=$(abspath $(BUILD))/vmtax tests/run $(wildcard tests/slow/safety/*.sh) tests/guest/faults.sh

# Takes KERNEL: see tests/slow/core-scheduling.sh.
check-core-scheduling:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax tests/run tests/slow/core-scheduling.sh

check-originals check-install check-profiles check-systems check-wine: check-%:
	$(Q)scripts/prerequisites.sh $@
	$(Q)+$(SUBMAKE) all
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax tests/run $(shell find tests/slow/$* -name '*.sh' -executable | sort)

calibrate:
	$(Q)scripts/prerequisites.sh check-fast
	$(Q)+$(SUBMAKE) $(CALIBRATIONS)
	$(Q)CALIBRATE=1 tests/run $(CALIBRATIONS)

# Takes PTS, BEFORE and ONLY: see docs/tests.md.
bench:
	$(Q)scripts/prerequisites.sh bench
	$(Q)+$(SUBMAKE) all >&2
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax bench/run

# Takes SEED, HOSTS, TRIALS and TRIAL: see docs/tests.md.
faults:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all fault-tools
	$(Q)VMTAX=$(abspath $(BUILD))/vmtax tests/slow/faults.sh

docs: $(BUILD)/vmtax
	$(Q)scripts/document-workloads.sh $< >$(BUILD)/workloads.md
	$(Q)cp $(BUILD)/workloads.md docs/workloads.md

demo-l1tf:
	$(Q)scripts/prerequisites.sh check
	$(Q)+$(SUBMAKE) all
	$(Q)scripts/demo-l1tf.sh $(BUILD)

include packaging/install.mk
include tests/fuzz/fuzz.mk

# Linters. `make tidy/FILE.c` checks one file.

C_SOURCES := $(ORCHESTRATOR_SOURCES) $(AGENT_SOURCES) $(INIT_SOURCES) $(UNIT_SOURCES) \
	$(SUPPORT_SOURCES) $(SANITIZER_SOURCE) $(FAULT_SOURCES) $(CAMPAIGN_SOURCES) $(WIN32_SOURCES) $(WINDOWS_TEST_SOURCES) $(FUZZ_SOURCES)
C_FILES := $(C_SOURCES) $(call find,orchestrator guest-agent images tests,*.h)
SHELL_FILES = $(shell grep -rlE '^\#!/bin/(ba)?sh|^\# shellcheck shell' .ci bench configs images packaging scripts tests 2>/dev/null)

.PHONY: lint format lint-format lint-shell lint-tidy
lint: lint-format lint-shell lint-tidy
lint-tidy: $(addprefix tidy/,$(C_SOURCES))

format:
	$(Q)clang-format -i $(C_FILES)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	$(Q)shellcheck -x $(SHELL_FILES)

TIDY_FLAGS = $(if $(filter $*,$(WIN32_SOURCES) $(WINDOWS_TEST_SOURCES)), \
	--target=x86_64-w64-mingw32 $(WINDOWS_FLAGS),$(ORCHESTRATOR_FLAGS) -Itests)

# The analyzer's usual limit of paths for a function would take a quarter of the time of `check`.
tidy/%: FORCE
	$(Q)clang-tidy --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=75000

-include $(call find,$(BUILD)/objects $(BUILD)/static $(BUILD)/windows,*.d)
