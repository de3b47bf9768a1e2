# SPDX-License-Identifier: GPL-2.0-or-later
foreach(trap iotrap kdftrap heaptrap ciphertrap)
  add_library(${trap} MODULE ${trap}.c)
  # It is loaded before the sanitizers' run time, so it cannot depend on that.
  target_compile_options(${trap} PRIVATE -fno-sanitize=all)
  target_link_options(${trap} PRIVATE -fno-sanitize=all)
  set_target_properties(${trap} PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
