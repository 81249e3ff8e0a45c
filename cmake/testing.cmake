# What the test binaries share: Catch2 (2.13 or 3) and its main.

find_package(Catch2 CONFIG REQUIRED)
add_library(ndops_catch STATIC tests_cpu/support/main.cpp)
target_link_libraries(ndops_catch PUBLIC Catch2::Catch2 ndops ndops_internal)
target_compile_definitions(ndops_catch PUBLIC NDOPS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(ndops_catch PRIVATE -O0)

# Adds a CTest test. A binary that exits with 77 has skipped its work.
#
# The test's label is the variable `part`. The target part_<label> builds the programs that the
# part's tests run, and the targets in the variable `needs`.
function(ndops_add_test name program)
  add_test(NAME ${name} COMMAND ${program} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 LABELS ${part})
  if(NOT TARGET part_${part})
    add_custom_target(part_${part})
  endif()
  foreach(target ${program} ${needs})
    if(TARGET ${target})
      add_dependencies(part_${part} ${target})
    endif()
  endforeach()
endfunction()
