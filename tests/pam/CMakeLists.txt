# SPDX-License-Identifier: GPL-2.0-or-later
if(FUZZ)
  add_executable(fuzz-pam_settings fuzz_settings.c)
  target_link_libraries(fuzz-pam_settings pam-settings bcryptsetup-base)
  target_link_options(fuzz-pam_settings PRIVATE -fsanitize=fuzzer)
endif()
