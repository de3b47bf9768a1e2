# SPDX-License-Identifier: GPL-2.0-or-later
# make-manual is bcryptsetup with another main(), so it sees the very verbs and options that ship.
add_executable(make-manual main.c man.c completion.c
               "$<FILTER:$<TARGET_OBJECTS:bcryptsetup>,EXCLUDE,/cli/main\\.c\\.o$>")
target_link_libraries(make-manual PRIVATE libbcryptsetup bcryptsetup-base)
add_dependencies(make-manual bcryptsetup)

set(share ${CMAKE_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${share})
configure_file(bcrypttab.5.in ${share}/bcrypttab.5 @ONLY)
set(TABLES "@TABLES@")
configure_file(bcryptsetup.8.in bcryptsetup.8.in @ONLY)

function(generate kind template output)
  add_custom_command(OUTPUT ${share}/${output} DEPENDS make-manual ${template}
                     COMMAND make-manual ${kind} ${template} > ${share}/${output})
  set(generated ${generated} ${share}/${output} PARENT_SCOPE)
endfunction()
generate(man ${CMAKE_CURRENT_BINARY_DIR}/bcryptsetup.8.in bcryptsetup.8)
generate(bash ${CMAKE_CURRENT_SOURCE_DIR}/bcryptsetup.bash bcryptsetup.bash)
generate(zsh ${CMAKE_CURRENT_SOURCE_DIR}/bcryptsetup.zsh _bcryptsetup)

string(REPLACE ":" ";" search_path "$ENV{PATH}")
find_optional(LOWDOWN lowdown ${search_path})
function(page_from_guide guide name section manual summary see_also)
  set(source ${PROJECT_SOURCE_DIR}/docs/${guide})
  set(page ${share}/${name}.${section})
  if(NOT LOWDOWN OR NOT EXISTS ${source})
    message(STATUS "Without lowdown, the man page ${name}(${section}) is not made")
    return()
  endif()
  add_custom_command(OUTPUT ${page} DEPENDS ${source} guide-page VERBATIM
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guide-page ${PROJECT_VERSION} ${name}
                             ${section} ${manual} ${summary} ${see_also} < ${source} > ${page})
  set(generated ${generated} ${page} PARENT_SCOPE)
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()
page_from_guide(table.md dm-bcrypt 4 "Device Drivers"
                "table line, status and messages of the bcrypt device-mapper target"
                ".BR dmsetup (8)")
page_from_guide(library.md libbcryptsetup 3 "Library Functions"
                "make, unlock and manage encrypted volumes"
                "and the guides in /usr/share/doc/bcryptsetup/docs")
page_from_guide(login.md pam_bcryptsetup 8 "System Administration"
                "mount a user's encrypted volume with their login password"
                ".BR pam (7)")
add_custom_target(manual ALL DEPENDS ${generated})

install(FILES ${share}/bcrypttab.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES ${share}/bcryptsetup.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES ${share}/bcryptsetup.bash RENAME bcryptsetup
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${share}/_bcryptsetup DESTINATION ${ZSH_COMPLETION_DIR})
