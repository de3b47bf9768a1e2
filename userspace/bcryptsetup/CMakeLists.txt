# SPDX-License-Identifier: GPL-2.0-or-later
set(base_packages libcrypto>=3 libutf8proc json-c>=0.14)
set(packages libargon2 blkid uuid fuse3>=3.11)
file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
file(GLOB_RECURSE lib_sources CONFIGURE_DEPENDS lib/*.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)

if(PORTABLE)
  list(FILTER lib_sources EXCLUDE REGEX "/lib/(backends/dm|boot|ops/boot|foreign|formats)/[^/]*$")
  list(FILTER lib_sources EXCLUDE REGEX "/lib/(convert/(online|pin)|ops/convert/(from|to)_luks)[.]c$")
  list(APPEND lib_sources lib/formats/format.c lib/formats/bcrypt.c lib/formats/bcrypt_report.c
                          lib/foreign/detect_luks.c lib/foreign/wrong_device.c)
  list(FILTER cli_sources EXCLUDE REGEX "/cli/(agent|verbs/boot)[.]c$")
  add_compile_definitions(BC_PORTABLE)
  add_link_options(-static-pie)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
else()
  list(APPEND base_packages libkeyutils)
  list(APPEND packages devmapper libcryptsetup>=2.5 libkmod)
endif()
pkg_check_modules(BASE_DEPS REQUIRED IMPORTED_TARGET ${base_packages})
pkg_check_modules(LIB_DEPS REQUIRED IMPORTED_TARGET ${packages} ${base_packages})
add_compile_options(-fno-semantic-interposition)

# Text, errors and locked memory. The library and the command each have a copy.
add_library(bcryptsetup-base STATIC ${base_sources})
target_include_directories(bcryptsetup-base PUBLIC . include)
target_link_libraries(bcryptsetup-base PUBLIC PkgConfig::BASE_DEPS Threads::Threads)

# All of the library, internals included: for the static build, system/ and the fuzzers.
add_library(bcryptsetup-lib STATIC ${lib_sources})
set_source_files_properties(lib/ops/context.c cli/main.c PROPERTIES COMPILE_DEFINITIONS
                            "BCRYPTSETUP_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(bcryptsetup-lib PUBLIC bcryptsetup-base bcrypt-engine PkgConfig::LIB_DEPS)
if(PORTABLE) # what those libraries need in turn, such as OpenSSL's compressors
  target_link_libraries(bcryptsetup-lib PUBLIC ${LIB_DEPS_STATIC_LDFLAGS})
endif()

if(NOT PORTABLE)
  add_subdirectory(libexec/token)
endif()

add_executable(bcryptsetup ${cli_sources})
install(TARGETS bcryptsetup DESTINATION ${CMAKE_INSTALL_SBINDIR})

# scripts/page builds the page, so that this build needs no Node.js. The command looks for it from
# its own folder, and a link gives the build tree the same shape as an installed one.
set(PAGE ${PROJECT_SOURCE_DIR}/build/share/open-volume.html CACHE FILEPATH "The browser page")
set(page_dir ${CMAKE_INSTALL_FULL_DATADIR}/bcryptsetup)
install(FILES ${PAGE} DESTINATION ${CMAKE_INSTALL_DATADIR}/bcryptsetup OPTIONAL)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/bcryptsetup)
file(CREATE_LINK ${PAGE} ${CMAKE_BINARY_DIR}/share/bcryptsetup/open-volume.html SYMBOLIC)
set_source_files_properties(cli/verbs/prepare_stick.c PROPERTIES COMPILE_DEFINITIONS
                            "PAGE_DIR=\"${page_dir}\"")

if(PORTABLE OR FUZZ)
  target_link_libraries(bcryptsetup PRIVATE bcryptsetup-lib)
  return()
endif()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/lib/exports.map)
add_library(libbcryptsetup SHARED $<TARGET_OBJECTS:bcryptsetup-lib>)
target_include_directories(libbcryptsetup PUBLIC include)
target_link_libraries(libbcryptsetup PRIVATE bcryptsetup-base bcrypt-engine PkgConfig::LIB_DEPS)
target_link_options(libbcryptsetup PRIVATE -Wl,--version-script=${exports},--gc-sections)
set_target_properties(libbcryptsetup PROPERTIES PREFIX "" VERSION ${PROJECT_VERSION} SOVERSION 1
                      LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
target_link_libraries(bcryptsetup PRIVATE libbcryptsetup bcryptsetup-base)

add_executable(helper libexec/helper.c)
target_link_libraries(helper PRIVATE libbcryptsetup)
set_target_properties(helper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/bcryptsetup)

# Outside /usr, the loader may not know where the library is.
if(NOT CMAKE_INSTALL_PREFIX STREQUAL /usr)
  file(RELATIVE_PATH sbin_to_lib ${CMAKE_INSTALL_FULL_SBINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(bcryptsetup PROPERTIES INSTALL_RPATH $ORIGIN/${sbin_to_lib})
  set_target_properties(helper PROPERTIES INSTALL_RPATH $ORIGIN/..)
endif()
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(lib/libbcryptsetup.pc.in libbcryptsetup.pc @ONLY)
install(TARGETS libbcryptsetup DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS helper DESTINATION ${CMAKE_INSTALL_LIBDIR}/bcryptsetup)
install(FILES include/bcryptsetup.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libbcryptsetup.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
