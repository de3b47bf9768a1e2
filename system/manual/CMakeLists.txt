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
set(table_page ${PROJECT_SOURCE_DIR}/docs/table.md)
if(LOWDOWN AND EXISTS ${table_page})
  add_custom_command(OUTPUT ${share}/dm-bcrypt.4 DEPENDS ${table_page} table-page
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/table-page ${PROJECT_VERSION}
                             < ${table_page} > ${share}/dm-bcrypt.4)
  list(APPEND generated ${share}/dm-bcrypt.4)
  install(FILES ${share}/dm-bcrypt.4 DESTINATION ${CMAKE_INSTALL_MANDIR}/man4)
else()
  message(STATUS "Without lowdown, the man page dm-bcrypt(4) is not made")
endif()
add_custom_target(manual ALL DEPENDS ${generated})

install(FILES ${share}/bcrypttab.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES ${share}/bcryptsetup.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES ${share}/bcryptsetup.bash RENAME bcryptsetup
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${share}/_bcryptsetup DESTINATION ${ZSH_COMPLETION_DIR})
