# SPDX-License-Identifier: GPL-2.0-or-later
# What ties bcryptsetup into a system. These programs look in fixed places whatever the prefix.
set(UDEV_DIR /usr/lib/udev CACHE STRING "udev's folder of helpers and rules.d")
set(GENERATOR_DIR /usr/lib/systemd/system-generators CACHE STRING "systemd's generators")
set(INITRAMFS_DIR /usr/share/initramfs-tools CACHE STRING "initramfs-tools; empty for none")
set(DRACUT_DIR /usr/lib/dracut/modules.d CACHE STRING "dracut's modules; empty for none")
set(DKMS_DIR /usr/src CACHE STRING "Where DKMS looks for sources; empty for none")
set(ZSH_COMPLETION_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING "zsh's functions")

set(bcryptsetup_path ${CMAKE_INSTALL_FULL_SBINDIR}/bcryptsetup)
set(helper_dir ${CMAKE_INSTALL_FULL_LIBEXECDIR}/bcryptsetup)
set(token_dir ${CMAKE_INSTALL_FULL_LIBDIR}/bcryptsetup)
set(accelerate_rule /etc/modprobe.d/bcryptsetup-accelerate.conf)

function(add_helper name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bcryptsetup-lib)
  # udev starts its helper for every disk: keep out the code and libraries that are not used.
  target_link_options(${name} PRIVATE -Wl,--as-needed,--gc-sections)
endfunction()

add_helper(bcrypt_id udev/bcrypt_id.c)
install(TARGETS bcrypt_id DESTINATION ${UDEV_DIR})
install(FILES udev/66-bcrypt.rules DESTINATION ${UDEV_DIR}/rules.d)

add_helper(bcryptsetup-generator systemd/generator.c)
target_compile_definitions(bcryptsetup-generator PRIVATE BCRYPTSETUP_PATH="${bcryptsetup_path}")
install(TARGETS bcryptsetup-generator DESTINATION ${GENERATOR_DIR})

add_helper(initramfs-plan initramfs/plan.c)
if(INITRAMFS_DIR OR DRACUT_DIR)
  configure_file(initramfs/stage.in initramfs-stage @ONLY)
  configure_file(initramfs/measure.in initramfs-measure @ONLY)
  install(TARGETS initramfs-plan DESTINATION ${helper_dir})
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/initramfs-stage
                   ${CMAKE_CURRENT_BINARY_DIR}/initramfs-measure DESTINATION ${helper_dir})
endif()

# What `bcryptsetup accelerate` writes and runs.
set_source_files_properties(
  ${PROJECT_SOURCE_DIR}/userspace/bcryptsetup/lib/boot/crypt_rule.c
  ${PROJECT_SOURCE_DIR}/userspace/bcryptsetup/lib/boot/kernels.c
  TARGET_DIRECTORY bcryptsetup-lib
  PROPERTIES COMPILE_DEFINITIONS "RULE_PATH=\"${accelerate_rule}\";HELPER_DIR=\"${helper_dir}\"")
foreach(script images.sh rebuild survey)
  configure_file(initramfs/${script}.in initramfs-${script} @ONLY)
endforeach()
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/initramfs-images.sh DESTINATION ${helper_dir})
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/initramfs-rebuild
                 ${CMAKE_CURRENT_BINARY_DIR}/initramfs-survey DESTINATION ${helper_dir})

if(DRACUT_DIR)
  configure_file(dracut/module-setup.sh.in module-setup.sh @ONLY)
  # Its number puts it after dracut's own module for resuming, whose choice it corrects.
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/module-setup.sh
                   dracut/bcryptsetup-unlock.sh dracut/bcryptsetup-unlock-when-settled.sh
                   dracut/bcryptsetup-hand-over.sh
                   dracut/bcryptsetup-measure.sh dracut/bcryptsetup-measure-when-ready.sh
                   dracut/bcryptsetup-network.sh initramfs/unlock initramfs/hand-over
          DESTINATION ${DRACUT_DIR}/96bcryptsetup)
endif()

if(INITRAMFS_DIR)
  configure_file(initramfs/hook.in initramfs-hook @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/initramfs-hook RENAME bcryptsetup
          DESTINATION ${INITRAMFS_DIR}/hooks)
  install(PROGRAMS initramfs/hook-resume RENAME bcryptsetup-resume
          DESTINATION ${INITRAMFS_DIR}/hooks)
  install(FILES initramfs/conf-hook.sh RENAME bcryptsetup DESTINATION ${INITRAMFS_DIR}/conf-hooks.d)
  foreach(stage local-top local-block)
    install(PROGRAMS initramfs/unlock RENAME bcryptsetup
            DESTINATION ${INITRAMFS_DIR}/scripts/${stage})
  endforeach()
  install(PROGRAMS initramfs/hand-over RENAME bcryptsetup
          DESTINATION ${INITRAMFS_DIR}/scripts/local-bottom)
  install(PROGRAMS initramfs/measure-when-ready RENAME bcryptsetup-measure
          DESTINATION ${INITRAMFS_DIR}/scripts/local-top)
  # Before a shell; and at the end, for a root that is not local.
  foreach(stage panic init-bottom)
    install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/initramfs-measure RENAME bcryptsetup-measure
            DESTINATION ${INITRAMFS_DIR}/scripts/${stage})
  endforeach()
  install(PROGRAMS initramfs/network-up RENAME bcryptsetup-network
          DESTINATION ${INITRAMFS_DIR}/scripts/init-premount)
  install(PROGRAMS initramfs/network-down RENAME bcryptsetup-network
          DESTINATION ${INITRAMFS_DIR}/scripts/init-bottom)
endif()

if(DKMS_DIR)
  set(module_dir ${DKMS_DIR}/dm-bcrypt-${PROJECT_VERSION})
  configure_file(dkms/dkms.conf.in dkms.conf @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dkms.conf DESTINATION ${module_dir})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/kernel/dm-bcrypt/ DESTINATION ${module_dir}
          FILES_MATCHING PATTERN Kbuild PATTERN "*.[chS]" PATTERN "*.mod.c" EXCLUDE)
endif()

if(NOT FUZZ)
  add_subdirectory(manual)
  add_subdirectory(sleep)
endif()
