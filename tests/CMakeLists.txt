# SPDX-License-Identifier: GPL-2.0-or-later
# Each folder of tests builds its own helper programs.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
