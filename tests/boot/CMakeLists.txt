# SPDX-License-Identifier: GPL-2.0-or-later
if(FUZZ)
  add_executable(fuzz-unit fuzz-unit.c)
  target_link_libraries(fuzz-unit PRIVATE bcryptsetup-lib)
  target_link_options(fuzz-unit PRIVATE -fsanitize=fuzzer)
endif()
