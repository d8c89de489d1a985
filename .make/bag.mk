# rangecal-bag, a Python script. Building and installing it needs no Python.
BAG_SCRIPT = calib/cli/bag/rangecal_bag.py

.PHONY: install-bag uninstall-bag lint-bag

all: $(BUILD)/rangecal-bag
$(BUILD)/tests/cli: | $(BUILD)/rangecal-bag
install: install-bag
uninstall: uninstall-bag

$(BUILD)/rangecal-bag: $(BAG_SCRIPT)
	$(call step,COPY) install $< $@

install-bag: $(BUILD)/rangecal-bag
	install -D -t '$(DESTDIR)$(BINDIR)' $<

uninstall-bag:
	rm -f '$(DESTDIR)$(BINDIR)/rangecal-bag'

lint-bag:
	ruff check --quiet --no-cache $(BAG_SCRIPT) tests/cli/write_bag.py
	ruff format --quiet --no-cache --diff $(BAG_SCRIPT) tests/cli/write_bag.py
	mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(BAG_SCRIPT) tests/cli/write_bag.py
