# make install, make uninstall   with PREFIX and DESTDIR, or any of the folders below
# make install-libjitdump        the library alone; also uninstall-libjitdump
# make man                       the manual pages, in $(BUILD)/man; this alone needs lowdown
# make dist                      $(BUILD)/jitperf-VERSION.tar.gz
# make deb                       $(BUILD)/jitperf_VERSION_ARCH.deb

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
AGENTDIR ?= $(PREFIX)/lib/jitperf
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/jitperf
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions

# The scripts in packaging/ take their settings from the environment, which needs no quoting.
PACKAGING_GOALS := install uninstall install-libjitdump uninstall-libjitdump man dist deb
$(foreach name,VERSION BUILD DESTDIR PREFIX BINDIR LIBDIR AGENTDIR INCLUDEDIR \
	MANDIR DOCDIR COMPLETIONDIR,$(eval $(PACKAGING_GOALS): export $(name) := $$($(name))))
$(PACKAGING_GOALS): export SONAME = $(LIBJITDUMP_SONAME)

.PHONY: $(PACKAGING_GOALS) installed-programs lint-packaging

installed-programs: $(BUILD)/jitperf libjitdump agent-gdb agent-jvmti agent-v8

install: installed-programs
install-libjitdump: libjitdump

install uninstall install-libjitdump uninstall-libjitdump:
	@packaging/install $@

man: $(BUILD)/jitperf
	packaging/make-man $(BUILD)/man

dist:
	@packaging/make-dist

deb: installed-programs
	@packaging/make-deb

lint: lint-packaging

lint-packaging:
	shellcheck packaging/install packaging/make-* packaging/*.bash
