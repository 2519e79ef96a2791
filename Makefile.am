AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir)/src $(DEPENDENCY_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra $(WERROR)
AM_CXXFLAGS = -std=c++17 -fno-exceptions -Wall -Wextra $(WERROR) $(DRAGONBOX_CFLAGS)
AM_LDFLAGS = -pthread -Wl,--as-needed
ARFLAGS = cr
AM_DEFAULT_SOURCE_EXT = .c
LDADD = libdavit.a -lstdc++ -lm

bin_PROGRAMS = davit
# The second replaces malloc, which no library should do.
davit_SOURCES = src/main.c src/report/out_of_memory.c

noinst_LIBRARIES = libdavit.a
libdavit_a_SOURCES =
check_PROGRAMS =
TESTS = $(check_PROGRAMS)

# Each folder lists its own sources and unit tests.
include src/cli/local.am
include src/job/local.am
include src/job/lindorm/local.am
include src/job/run/local.am
include src/executor/local.am
include src/executor/unload/local.am
include src/report/local.am
include src/mapping/local.am
include src/mapping/expr/local.am
include src/connector/csv/local.am
include src/connector/document/local.am
include src/connector/json/local.am
include src/connector/bson/local.am
include src/connector/columnar/local.am
include src/store/local.am
include src/store/sql/local.am
include src/store/sqlite/local.am
include src/store/cassandra/local.am
include src/store/postgres/local.am
include src/store/mysql/local.am
include src/store/mongodb/local.am
include src/store/scalardb/local.am
include src/store/maxcompute/local.am
include src/codec/local.am
include src/codec/json/local.am
include src/io/local.am
include src/io/output/local.am
include src/config/local.am
include src/core/local.am
include tests/local.am
include tests/fuzz/local.am
include tests/install/local.am
include contrib/local.am
