# The test of the export reads the file back. `private` keeps the library out of the programs under test.
$(BUILD)/tests/cli: private LIBS += -lnetcdf
