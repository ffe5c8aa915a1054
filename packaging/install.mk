# Installing, and the packages.

PREFIX ?= /usr/local
SHARE := $(DESTDIR)$(PREFIX)/share
UNITS := $(DESTDIR)$(or $(UNITDIR),$(PREFIX)/lib/systemd/system)
MANUALS := $(addprefix $(BUILD)/man/,vmtax.1 vmtax-nightly.1 vmtax-study.5 vmtax-workload.5)

$(BUILD)/man/vmtax.1: docs/commands.md docs/troubleshooting.md docs/concepts.md
$(BUILD)/man/vmtax-nightly.1: docs/nightly.md
$(BUILD)/man/vmtax-study.5: docs/studies.md docs/own-images.md docs/profiles.md
$(BUILD)/man/vmtax-workload.5: docs/workload-files.md
$(MANUALS): packaging/manual-page.sh
	@echo "  MAN   $@"
	@mkdir -p $(@D)
	$(Q)packaging/manual-page.sh $(@F) $(VERSION) $(filter %.md,$^) >$@

.PHONY: manuals install install-built uninstall deb rpm
manuals: $(MANUALS)

# Under sudo, the user still builds. Root's files in their build directory would stop their next make.
BUILD_OWNER = $(shell stat -c %u $(firstword $(wildcard $(BUILD) $(dir $(BUILD))) /))
IS_UNDER_SUDO = $(and $(filter 0,$(shell id -u)),$(filter $(SUDO_UID),$(BUILD_OWNER)))
AS_BUILDER = $(if $(IS_UNDER_SUDO),setpriv --reuid=$(SUDO_UID) --regid=$(SUDO_GID) --init-groups)

install:
	$(Q)$(if $(DESTDIR),:,scripts/prerequisites.sh install)
	$(Q)+$(AS_BUILDER) $(SUBMAKE) all manuals
	$(Q)+$(SUBMAKE) install-built

install-built: all manuals
	install -D -t $(DESTDIR)$(PREFIX)/bin $(BUILD)/vmtax configs/nightly/vmtax-nightly
	install -D -t $(DESTDIR)$(PREFIX)/libexec/vmtax $(BUILD)/vmtax-agent
	install -D -m 644 -t $(UNITS) configs/nightly/vmtax-nightly@.*
	install -D -m 644 -t $(SHARE)/man/man1 $(filter %.1,$(MANUALS))
	install -D -m 644 -t $(SHARE)/man/man5 $(filter %.5,$(MANUALS))
	install -D -m 644 packaging/completion.bash $(SHARE)/bash-completion/completions/vmtax
	install -D -m 644 -t $(SHARE)/doc/vmtax README.md CHANGELOG.md
	install -D -m 644 -t $(SHARE)/doc/vmtax/docs docs/*
	install -D -m 644 -t $(SHARE)/vmtax/nightly configs/nightly/Jenkinsfile configs/nightly/*.yml
	for part in fleet schemas studies workloads; do \
		install -D -m 644 -t $(SHARE)/vmtax/$$part configs/$$part/* || exit; done

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/bin/vmtax $(DESTDIR)$(PREFIX)/bin/vmtax-nightly \
		$(UNITS)/vmtax-nightly@.* $(SHARE)/bash-completion/completions/vmtax \
		$(foreach page,$(notdir $(MANUALS)),$(SHARE)/man/man$(subst .,,$(suffix $(page)))/$(page))
	rm -rf $(DESTDIR)$(PREFIX)/libexec/vmtax $(SHARE)/doc/vmtax $(SHARE)/vmtax

deb:
	$(Q)scripts/prerequisites.sh deb
	$(Q)packaging/build-deb.sh $(VERSION) $(BUILD)

rpm:
	$(Q)scripts/prerequisites.sh rpm
	$(Q)packaging/build-rpm.sh $(VERSION) $(BUILD)
