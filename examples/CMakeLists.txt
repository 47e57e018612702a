# SPDX-License-Identifier: BSD-3-Clause
# A client and its program, built against an installed SODE:
#   cmake -S examples -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out

cmake_minimum_required(VERSION 3.18)
project(list_sum C)

find_package(sode 0.3 REQUIRED)
find_program(CLANG NAMES clang-19 clang REQUIRED)

add_executable(list_sum list_sum.c)
target_link_libraries(list_sum PRIVATE sode::sode)

add_custom_command(OUTPUT list_sum.o
  COMMAND ${CLANG} -O2 -g -target bpf -I ${sode_INCLUDE_DIR}
          -c ${PROJECT_SOURCE_DIR}/list_sum.bpf.c -o list_sum.o
  DEPENDS list_sum.bpf.c
  VERBATIM)
add_custom_target(program ALL DEPENDS list_sum.o)
