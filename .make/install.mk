# make install, make uninstall and make dist.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

.PHONY: install uninstall dist

# pkg-config needs whole paths, with spaces escaped.
pc_path = $$(realpath -ms '$(1)' | sed 's/ /\\ /g')

install: all
	install -D -t '$(DESTDIR)$(BINDIR)' $(BUILD)/rangecal $(BUILD)/rangecal-convert
	install -d '$(DESTDIR)$(LIBDIR)/pkgconfig'
	@set -e; for name in $(LIBRARY_NAMES); do \
	    to='$(DESTDIR)$(LIBDIR)'; \
	    install -m 644 $(BUILD)/lib$$name.a "$$to"; \
	    install -m 644 $(BUILD)/lib$$name.so "$$to/lib$$name.so.$(VERSION)"; \
	    ln -sf lib$$name.so.$(VERSION) "$$to/lib$$name.so.$(ABI)"; \
	    ln -sf lib$$name.so.$(ABI) "$$to/lib$$name.so"; \
	    printf '%s\n' "libdir=$(call pc_path,$(LIBDIR))" "includedir=$(call pc_path,$(INCLUDEDIR))" \
	        'version=$(VERSION)' '' | cat - .make/$$name.pc.in > "$$to/pkgconfig/$$name.pc"; \
	    chmod 644 "$$to/pkgconfig/$$name.pc"; \
	done
	@set -e; for header in $(PUBLIC_HEADERS); do \
	    install -D -m 644 $$header '$(DESTDIR)$(INCLUDEDIR)'/rangecal/$$header; \
	done
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/man/man1' $(BUILD)/rangecal.1
	ln -sf rangecal.1 '$(DESTDIR)$(DATADIR)/man/man1/rangecal-convert.1'
	install -D -m 644 $(BUILD)/rangecal.bash '$(DESTDIR)$(DATADIR)/bash-completion/completions/rangecal'
	ln -sf rangecal '$(DESTDIR)$(DATADIR)/bash-completion/completions/rangecal-convert'
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/rangecal' README.md CHANGELOG.md
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/rangecal/docs' docs/*.*
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/rangecal/example' filter/example/*.c

uninstall:
	for name in rangecal rangecal-convert; do \
	    rm -f '$(DESTDIR)$(BINDIR)'/$$name '$(DESTDIR)$(DATADIR)'/man/man1/$$name.1 \
	        '$(DESTDIR)$(DATADIR)'/bash-completion/completions/$$name; \
	done
	for name in $(LIBRARY_NAMES); do \
	    rm -f $(foreach end,a so so.$(ABI) so.$(VERSION),'$(DESTDIR)$(LIBDIR)'/lib$$name.$(end)) \
	        '$(DESTDIR)$(LIBDIR)'/pkgconfig/$$name.pc; \
	done
	rm -rf '$(DESTDIR)$(INCLUDEDIR)/rangecal' '$(DESTDIR)$(DATADIR)/doc/rangecal'

# It needs no git, so that a tarball can make the next one.
dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/rangecal-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
	    --numeric-owner --transform 's,^,rangecal-$(VERSION)/,S' \
	    Makefile README.md CHANGELOG.md .ci .make .clang-format .clang-tidy .gitignore .ruff.toml docs tests $(LIBRARY_FOLDERS)
