# SPDX-License-Identifier: GPL-2.0-or-later
# Each C file here is one libFuzzer target.
if(FUZZ)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz-${name} ${source})
    target_link_libraries(fuzz-${name} bcryptsetup-lib)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
  target_link_libraries(fuzz-pcr_signature token-tpm2-parts)
  target_link_libraries(fuzz-tang_advertisement token-tang-parts)
  target_link_libraries(fuzz-tang_answer token-tang-parts)
  # The parser needs every verb's options: the command's own objects, less main().
  target_sources(fuzz-arguments PRIVATE
                 "$<FILTER:$<TARGET_OBJECTS:bcryptsetup>,EXCLUDE,/cli/main[.]c[.]o$>")
  # Tracing each comparison of its walks through the options takes nearly all of a run.
  set(cli ${PROJECT_SOURCE_DIR}/userspace/bcryptsetup/cli)
  set_source_files_properties(${cli}/parse.c ${cli}/verb.c TARGET_DIRECTORY bcryptsetup
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)

  # For the volume fuzzer, the same goes for the loops over every byte of a band.
  set(format ${PROJECT_SOURCE_DIR}/userspace/bcryptsetup/lib/codec)
  set_source_files_properties(${format}/bytes.c ${format}/salvage.c TARGET_DIRECTORY bcryptsetup
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
  target_sources(fuzz-volume PRIVATE support/shortcuts.c)
  set_source_files_properties(support/shortcuts.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
  target_link_options(fuzz-volume PRIVATE -Wl,--wrap=bc_device_buffer,--wrap=free,--wrap=SHA256
                                          -Wl,--wrap=bc_random,--wrap=bc_salvage)
endif()
