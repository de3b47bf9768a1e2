# SPDX-License-Identifier: GPL-2.0-or-later
set(UNIT_DIR /usr/lib/systemd/system CACHE STRING "systemd's units; empty for none")

add_helper(bcryptsetup-sleep main.c)
target_sources(bcryptsetup-sleep PRIVATE freezer.c lock.c unlock.c volumes.c
               ${PROJECT_SOURCE_DIR}/userspace/bcryptsetup/cli/message_terms.c)
target_compile_definitions(bcryptsetup-sleep PRIVATE SBIN_DIR="${CMAKE_INSTALL_FULL_SBINDIR}")
install(TARGETS bcryptsetup-sleep DESTINATION ${helper_dir})

if(UNIT_DIR)
  configure_file(bcryptsetup-wake.service.in bcryptsetup-wake.service @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bcryptsetup-wake.service DESTINATION ${UNIT_DIR})
  foreach(kind suspend hibernate hybrid-sleep suspend-then-hibernate)
    configure_file(drop-in.conf.in ${kind}.conf @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${kind}.conf RENAME bcryptsetup.conf
            DESTINATION ${UNIT_DIR}/systemd-${kind}.service.d)
  endforeach()
endif()
