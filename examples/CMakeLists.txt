# A project of its own: cmake -S examples -B out -DCMAKE_PREFIX_PATH=<where ndops is installed>
cmake_minimum_required(VERSION 3.25)
project(ndops_examples C CXX)

if(NOT TARGET ndops::ndops)
  find_package(ndops REQUIRED)
endif()

add_executable(from_cpp from_cpp.cpp)
target_link_libraries(from_cpp PRIVATE ndops::ndops)

add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE ndops::ndops)

add_library(dead_units MODULE dead_units.cpp)
target_link_libraries(dead_units PRIVATE ndops::ndops)

# ndops::report is there unless ndops was built with -DNDOPS_REPORT=OFF.
if(TARGET ndops::report)
  add_executable(activations activations.cpp)
  target_link_libraries(activations PRIVATE ndops::report)

  add_executable(gate_from_c gate_from_c.c)
  target_link_libraries(gate_from_c PRIVATE ndops::report)
endif()
