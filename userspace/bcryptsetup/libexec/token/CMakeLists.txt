# SPDX-License-Identifier: GPL-2.0-or-later
# One program for each kind of token, from the folder of that name. See lib/tokens/job.h.
set(tpm2_packages tss2-esys tss2-mu tss2-rc tss2-tctildr)
set(fido2_packages libfido2)
set(tang_packages jose jansson libcurl)

foreach(kind tpm2 fido2 tang)
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/*.c)
  if(NOT sources)
    continue()
  endif()
  pkg_check_modules(${kind}_DEPS REQUIRED IMPORTED_TARGET ${${kind}_packages})
  # All but main(), for the fuzzers too.
  list(FILTER sources EXCLUDE REGEX "/main[.]c$")
  add_library(token-${kind}-parts STATIC serve.c ${sources})
  target_link_libraries(token-${kind}-parts PUBLIC PkgConfig::${kind}_DEPS bcryptsetup-lib)
  if(FUZZ)
    continue()
  endif()
  add_executable(token-${kind} ${kind}/main.c)
  target_link_libraries(token-${kind} PRIVATE token-${kind}-parts)
  target_link_options(token-${kind} PRIVATE -Wl,--as-needed,--gc-sections)
  set_target_properties(token-${kind} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/bcryptsetup)
  install(TARGETS token-${kind} DESTINATION ${CMAKE_INSTALL_LIBDIR}/bcryptsetup)
endforeach()
