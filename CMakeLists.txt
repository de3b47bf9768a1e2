# SPDX-License-Identifier: GPL-2.0-or-later
cmake_minimum_required(VERSION 3.18)
project(dm-bcrypt VERSION 1.1.0 LANGUAGES C ASM)

option(WERROR "Treat warnings as errors" OFF)
option(SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(PORTABLE "Link bcryptsetup statically, without device-mapper and libcryptsetup" OFF)
option(BUILD_TESTING "Build the helpers that the tests and benchmarks run" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wmissing-prototypes
                    -fstack-protector-strong -ffunction-sections -fdata-sections)
# Lazy binding would save the vector registers, round keys included, on the stack.
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack)
if(WERROR)
  add_compile_options(-Werror)
endif()
if(SANITIZE OR FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O1 -g1") # quicker to build, and reports still have lines
  add_link_options(-fsanitize=address,undefined)
endif()
if(FUZZ)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# find_optional(VARIABLE FILE FOLDER...): the path of FILE, or nothing. Unlike CMake's find_ commands
# it keeps no answer: each build looks again, and reconfigures if FILE has come or gone.
function(find_optional variable file)
  list(TRANSFORM ARGN APPEND /${file} OUTPUT_VARIABLE candidates)
  file(GLOB found CONFIGURE_DEPENDS ${candidates})
  list(POP_FRONT found first)
  set(${variable} "${first}" PARENT_SCOPE)
endfunction()

file(GLOB engine_sources CONFIGURE_DEPENDS kernel/dm-bcrypt/engine/*.[cS])
add_library(bcrypt-engine STATIC ${engine_sources})
target_include_directories(bcrypt-engine PUBLIC kernel/dm-bcrypt)

add_subdirectory(userspace/bcryptsetup)
if(NOT PORTABLE)
  add_subdirectory(userspace/pam)
  add_subdirectory(system)
endif()

if(BUILD_TESTING AND NOT PORTABLE)
  add_subdirectory(tests)
  add_subdirectory(bench/engine)
  add_subdirectory(bench/turns)
endif()
