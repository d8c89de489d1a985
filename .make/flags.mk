# How everything is compiled and linked. CC, CFLAGS, CPPFLAGS and LDFLAGS are the user's.
CFLAGS ?= -O3 -g1
LANGUAGE = -std=c11 -D_GNU_SOURCE -I. $(CPPFLAGS)
# clang 14 lacks one of these warnings and gcc's `ivdep`, and warns of each `omp simd` loop that it leaves scalar.
CLANG_WARNINGS = -Wno-unknown-warning-option -Wno-unknown-pragmas -Wno-pass-failed
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wno-format-truncation \
           -Wno-missing-field-initializers
WARNINGS += $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),$(CLANG_WARNINGS))

# Enough for loops to vectorise. -ffast-math would break the NaN checks, and -march=native the portability
# that RCAL_KERNEL's run-time dispatch gives.
MATHS = -fno-math-errno -fno-trapping-math -ffp-contract=fast

# One set of objects serves the programs, the static libraries and the shared ones.
ALL_CFLAGS = $(LANGUAGE) -fopenmp -fPIC -fno-semantic-interposition $(MATHS) $(WARNINGS) $(CFLAGS) $(TEST_CFLAGS)

SHARED_NUMERICS = -lgsl -lgslcblas -llapacke

# Loading shared GSL and LAPACK is a large part of a short command, and where the system's LAPACK is OpenBLAS
# it starts a pool of threads as well. So the programs take the few routines they use from the reference
# archives, where Debian keeps them. `make NUMERICS='-lgsl -lgslcblas -llapacke'` links the shared ones.
archives = $(filter /%,$(foreach name,$(1),$(shell $(CC) -print-file-name=$(name) 2>/dev/null)))
NEEDED_ARCHIVES = libgsl.a libgslcblas.a liblapacke.a lapack/liblapack.a blas/libblas.a libgfortran.a
FOUND_ARCHIVES := $(call archives,$(NEEDED_ARCHIVES))
ifeq ($(words $(FOUND_ARCHIVES)),$(words $(NEEDED_ARCHIVES)))
NUMERICS := $(FOUND_ARCHIVES) $(call archives,libquadmath.a)
else
NUMERICS := $(SHARED_NUMERICS)
endif

LIBS = $(NUMERICS) -lcsv -ljansson -lm
