# SPDX-License-Identifier: GPL-2.0-or-later
# The tests build these against an installed copy. Here they only get the warnings and clang-tidy.
if(TARGET libbcryptsetup AND NOT SANITIZE)
  file(GLOB clients CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/examples/*.c)
  add_library(library-clients OBJECT ${clients})
  target_link_libraries(library-clients PRIVATE libbcryptsetup)
endif()
