# Each file in targets/ becomes a fuzzer, built by clang, and a test program that replays its cases.

FUZZ_SECONDS ?= 600
FUZZ_SOURCES := $(call find,tests/fuzz,*.c)
FUZZ_TARGETS := $(basename $(notdir $(filter tests/fuzz/targets/%,$(FUZZ_SOURCES))))
REPLAYS := $(FUZZ_TARGETS:%=$(BUILD)/tests/replay-%)
FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/fuzzers/%)
FUZZ_LIBRARIES := $(BUILD)/libfuzzing.a $(LINKED)
FUZZ_LINK = $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) $(FUZZ_WRAPPED_$*:%=-Wl,--wrap=%) -o $@ \
	$(filter %.o,$^) $(filter %.a,$(FUZZ_LIBRARIES)) $(ORCHESTRATOR_LIBS)
FUZZ_WRAPPED_documents := source_resolve catalog_workloads

.PHONY: fuzz fuzzers
unit-tests: $(REPLAYS)
fuzzers: $(FUZZERS)

$(BUILD)/libfuzzing.a: $(call objects,$(addprefix tests/fuzz/,fuzz.c frames.c imports.c))

# The agent's logic, without its real platform and without what only its subcommands use.
$(foreach target,agent-requests journal,$(BUILD)/tests/replay-$(target) $(BUILD)/fuzzers/$(target)): \
	$(call objects,$(wildcard tests/fuzz/inert*.c) $(filter-out $(addprefix guest-agent/,platform/% \
		bench/% wire/% boot/after-boot.c linux-main.c subcommands.c),$(AGENT_SOURCES)))

$(REPLAYS): $(BUILD)/tests/replay-%: $(call objects,tests/fuzz/targets/%.c tests/fuzz/replay.c) \
		$(FUZZ_LIBRARIES)
	@mkdir -p $(@D)
	$(Q)$(FUZZ_LINK)

$(FUZZERS): $(BUILD)/fuzzers/%: $(call objects,tests/fuzz/targets/%.c tests/fuzz/libfuzzer.c) \
		$(FUZZ_LIBRARIES)
	@mkdir -p $(@D)
	$(Q)$(FUZZ_LINK) -fsanitize=fuzzer

fuzz:
	$(Q)scripts/prerequisites.sh fuzz
	$(Q)+$(SUBMAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g' fuzzers \
		SANITIZERS='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	$(Q)tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)
