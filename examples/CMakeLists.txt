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

add_executable(own_op own_op.cpp)
target_link_libraries(own_op PRIVATE ndops::ndops)

add_library(firing_counts MODULE firing_counts.cpp)
target_link_libraries(firing_counts PRIVATE ndops::ndops)

# With -DNDOPS_CUDA=ON, the op also gets its kernel.
if(NDOPS_CUDA)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75) # The driver compiles this for later devices.
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # CMake knows this from 3.25.2 on
  target_sources(firing_counts PRIVATE firing_counts.cu)
  target_compile_definitions(firing_counts PRIVATE WITH_CUDA)
  set_target_properties(firing_counts PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF
                                                 CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
endif()

# ndops::report is there unless ndops was built with -DNDOPS_REPORT=OFF.
if(TARGET ndops::report)
  add_executable(activations activations.cpp)
  target_link_libraries(activations PRIVATE ndops::report)

  add_executable(gate_from_c gate_from_c.c)
  target_link_libraries(gate_from_c PRIVATE ndops::report)

  add_executable(prune_from_c prune_from_c.c)
  target_link_libraries(prune_from_c PRIVATE ndops::report)

  add_executable(prune_from_cpp prune_from_cpp.cpp)
  target_link_libraries(prune_from_cpp PRIVATE ndops::report)
endif()
