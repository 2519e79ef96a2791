AC_INIT([davit], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([src/build_config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([dsbulk-link],
    AS_HELP_STRING([--enable-dsbulk-link], [install a link named dsbulk to davit]))
AM_CONDITIONAL([WITH_DSBULK_LINK], [test "$enable_dsbulk_link" = yes])

AC_ARG_ENABLE([e2e-tests],
    AS_HELP_STRING([--disable-e2e-tests], [have make check run only the unit tests]))
AM_CONDITIONAL([WITH_E2E_TESTS], [test "$enable_e2e_tests" != no])

dnl DAVIT_NEEDS(VARIABLE, pkg-config modules): libraries that the build cannot do without.
AC_DEFUN([DAVIT_NEEDS], [
    PKG_CHECK_MODULES([$1], [$2])
    DEPENDENCY_CFLAGS="$DEPENDENCY_CFLAGS $$1_CFLAGS"
    LIBS="$LIBS $$1_LIBS"
])

dnl DAVIT_STORE(name, VARIABLE, pkg-config modules): a store that --without-NAME leaves out.
dnl Defines WITH_VARIABLE for both C and automake.
AC_DEFUN([DAVIT_STORE], [
    AC_ARG_WITH([$1], AS_HELP_STRING([--without-$1], [leave out the $1 store]))
    AS_IF([test "$with_$1" != no], [
        DAVIT_NEEDS([$2], [$3])
        AC_DEFINE([WITH_$2], [1], [Build the $1 store.])
    ])
    AM_CONDITIONAL([WITH_$2], [test "$with_$1" != no])
])

DAVIT_NEEDS([CORE], [glib-2.0 libxxhash libcjson])

AC_SEARCH_LIBS([csv_fwrite], [csv], [], [AC_MSG_ERROR([libcsv is missing])])
AC_SEARCH_LIBS([exp], [m])

DAVIT_NEEDS([CONFIG], [libconfig])

DAVIT_NEEDS([IO], [libarchive libisal zlib snappy libbrotlidec liblz4 libzstd liblzma])
AC_SEARCH_LIBS([BZ2_bzCompress], [bz2], [], [AC_MSG_ERROR([libbz2 is missing])])

dnl libcurl is opened at run time, so that local jobs do not pay for loading it.
PKG_CHECK_MODULES([CURL], [libcurl >= 7.84])
DEPENDENCY_CFLAGS="$DEPENDENCY_CFLAGS $CURL_CFLAGS"
AC_SEARCH_LIBS([dlopen], [dl])

DAVIT_NEEDS([CODEC], [icu-uc icu-i18n])

PKG_CHECK_MODULES([SIMDJSON], [simdjson])
LIBS="$LIBS $SIMDJSON_LIBS"

dnl Dragonbox is only a header, in a folder that is named for its version.
AC_ARG_VAR([DRAGONBOX_CFLAGS], [C++ compiler flags that find dragonbox/dragonbox.h])
for folder in /usr/local/include/dragonbox-* /usr/include/dragonbox-*; do
    test -d "$folder" && : "${DRAGONBOX_CFLAGS:=-isystem $folder}"
done
AS_IF([test -z "$DRAGONBOX_CFLAGS"],
    [AC_MSG_ERROR([Dragonbox is missing; install it, or set DRAGONBOX_CFLAGS])])

DAVIT_NEEDS([EXPRESSIONS], [gmp libcrypto libpcre2-8])

DAVIT_NEEDS([BSON], [libbson-1.0])

DAVIT_NEEDS([SQLITE], [sqlite3])

DAVIT_STORE([cassandra], [CASSANDRA], [libuv openssl gmp])
DAVIT_STORE([postgres], [POSTGRES], [libpq])
DAVIT_STORE([mysql], [MYSQL], [libmariadb])
DAVIT_STORE([mongodb], [MONGODB], [libmongoc-1.0])
DAVIT_STORE([maxcompute], [MAXCOMPUTE], [zlib])

dnl Arrow is linked only into the program davit-arrow, so its flags are kept apart.
AC_ARG_WITH([arrow], AS_HELP_STRING([--with-arrow@<:@=PREFIX@:>@],
    [build Parquet and ORC on this Apache Arrow (default: on the system's, if there is one)]),
    [], [with_arrow=auto])
have_arrow=no
AS_CASE([$with_arrow],
    [no], [],
    [yes | auto], [PKG_CHECK_MODULES([ARROW], [arrow >= 21 parquet], [have_arrow=yes], [:])],
    [AS_IF([test -e "$with_arrow/include/parquet/arrow/reader.h"], [have_arrow=yes])
     ARROW_CFLAGS="-I$with_arrow/include"
     ARROW_LIBS="-L$with_arrow/lib -Wl,-rpath,$with_arrow/lib -lparquet -larrow"])
AS_CASE([$have_arrow/$with_arrow],
    [yes/* | no/no], [],
    [no/auto], [AC_MSG_NOTICE([Apache Arrow was not found, so Parquet and ORC are left out])],
    [AC_MSG_ERROR([Apache Arrow 21 or later, with its Parquet library, was not found])])
AC_SUBST([ARROW_CFLAGS], [$(echo " $ARROW_CFLAGS" | sed 's/ -I/ -isystem /g')])
AM_CONDITIONAL([WITH_ARROW], [test "$have_arrow" = yes])
AM_CONDITIONAL([ARROW_FROM_CONDA], [test -d "$with_arrow/conda-meta"])
AC_SUBST([have_arrow])
AC_SUBST([with_arrow])
pkglibexec=$(test "$prefix" = NONE && prefix=$ac_default_prefix
    test "$exec_prefix" = NONE && exec_prefix=$prefix
    eval eval echo "$libexecdir/$PACKAGE")
AC_DEFINE_UNQUOTED([PKGLIBEXECDIR], ["$pkglibexec"], [Where davit-arrow is installed.])

dnl Other projects' headers are not held to our warnings.
AC_SUBST([DEPENDENCY_CFLAGS], [$(echo " $DEPENDENCY_CFLAGS" | sed 's/ -I/ -isystem /g')])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
