# SPDX-License-Identifier: GPL-2.0-or-later
# The PAM module, and the program that does its work. See request.h.
add_library(pam-settings STATIC settings.c)
target_include_directories(pam-settings PUBLIC .)
set_target_properties(pam-settings PROPERTIES C_VISIBILITY_PRESET hidden)
if(FUZZ)
  return()
endif()

# Not by pkg-config: Debian 13's pam.pc needs an audit.pc that its package does not bring.
find_library(PAM_LIBRARY pam REQUIRED)
pkg_check_modules(PAM_HELPER_DEPS REQUIRED IMPORTED_TARGET json-c libcrypt)
# PAM looks in one place whatever the prefix.
get_filename_component(pam_libdir ${PAM_LIBRARY} DIRECTORY)
set(PAM_DIR ${pam_libdir}/security CACHE STRING "PAM's folder of modules")
set(PAM_CONFIGS_DIR /usr/share/pam-configs CACHE STRING "pam-auth-update's profiles; empty for none")
set(helper_dir ${CMAKE_INSTALL_FULL_LIBDIR}/bcryptsetup)

file(GLOB module_sources CONFIGURE_DEPENDS module/*.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/module/exports.map)
add_library(pam_bcryptsetup MODULE ${module_sources})
target_compile_definitions(pam_bcryptsetup PRIVATE HELPER_PATH="${helper_dir}/pam-helper")
target_link_libraries(pam_bcryptsetup PRIVATE pam-settings ${PAM_LIBRARY})
target_link_options(pam_bcryptsetup PRIVATE -Wl,--version-script=${exports})
set_target_properties(pam_bcryptsetup PROPERTIES PREFIX "" LINK_DEPENDS ${exports}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/security)

file(GLOB helper_sources CONFIGURE_DEPENDS helper/*.c)
# Its messages advise the command, not the library.
add_executable(pam-helper ${helper_sources} ../bcryptsetup/cli/message_terms.c)
target_include_directories(pam-helper PRIVATE . ../bcryptsetup)
target_link_libraries(pam-helper PRIVATE libbcryptsetup PkgConfig::PAM_HELPER_DEPS)
set_target_properties(pam-helper PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/bcryptsetup)
if(NOT CMAKE_INSTALL_PREFIX STREQUAL /usr)
  # Not $ORIGIN, which the loader ignores in a child of su or passwd.
  set_target_properties(pam-helper PROPERTIES INSTALL_RPATH ${CMAKE_INSTALL_FULL_LIBDIR})
endif()

install(TARGETS pam_bcryptsetup DESTINATION ${PAM_DIR})
install(TARGETS pam-helper DESTINATION ${helper_dir})
if(PAM_CONFIGS_DIR)
  install(FILES profile RENAME bcryptsetup DESTINATION ${PAM_CONFIGS_DIR})
endif()
