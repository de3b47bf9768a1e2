# SPDX-License-Identifier: GPL-2.0-or-later
include(GNUInstallDirs)

set(packages libcrypto>=3 libargon2 blkid uuid libutf8proc json-c>=0.14 fuse3>=3.11)
file(GLOB_RECURSE lib_sources CONFIGURE_DEPENDS base/*.c lib/*.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)

if(PORTABLE)
  list(FILTER lib_sources EXCLUDE REGEX "/bcryptsetup/lib/(backends/dm|boot|foreign)/[^/]*$")
  list(APPEND lib_sources lib/foreign/detect_luks.c lib/foreign/wrong_device.c) # they need no libcryptsetup
  list(FILTER cli_sources EXCLUDE REGEX "/bcryptsetup/cli/(boot|foreign/formats)/[^/]*$")
  add_compile_definitions(BC_PORTABLE)
  add_link_options(-static-pie)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
else()
  list(APPEND packages devmapper libcryptsetup>=2.5 libkeyutils libkmod)
endif()
pkg_check_modules(LIB_DEPS REQUIRED IMPORTED_TARGET ${packages})

add_library(bcryptsetup-lib STATIC ${lib_sources})
target_include_directories(bcryptsetup-lib PUBLIC . include)
target_link_libraries(bcryptsetup-lib PUBLIC PkgConfig::LIB_DEPS Threads::Threads)
if(PORTABLE) # what those libraries need in turn, such as OpenSSL's compressors
  target_link_libraries(bcryptsetup-lib PUBLIC ${LIB_DEPS_STATIC_LDFLAGS})
endif()
if(TARGET bcrypt-engine)
  target_link_libraries(bcryptsetup-lib PUBLIC bcrypt-engine)
endif()

add_executable(bcryptsetup ${cli_sources})
target_compile_definitions(bcryptsetup PRIVATE BCRYPTSETUP_VERSION="${PROJECT_VERSION}")
target_link_libraries(bcryptsetup PRIVATE bcryptsetup-lib)

install(TARGETS bcryptsetup DESTINATION ${CMAKE_INSTALL_SBINDIR})
