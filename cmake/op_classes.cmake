# Keeps include/ndops/built_in_ops.inc, which gives each op its class, in step with ops/. The list is
# committed so that include/ is complete without a build, and is written only when it has changed.

file(GLOB op_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ops/*.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${op_files})
set(op_list "// Written by cmake/op_classes.cmake from the files in ops/.\n")
foreach(op_file IN LISTS op_files)
  file(READ ${op_file} op_source)
  string(REGEX MATCHALL "\n *(CUSTOM_|CONFIGURABLE_)?OP_IMPL\\([A-Za-z0-9_]+" op_heads "${op_source}")
  foreach(op_head IN LISTS op_heads)
    string(REGEX REPLACE ".*\\(" "" op_name "${op_head}")
    string(APPEND op_list "NDOPS_OP_CLASS(${op_name})\n")
  endforeach()
endforeach()

set(op_list_file ${PROJECT_SOURCE_DIR}/include/ndops/built_in_ops.inc)
file(READ ${op_list_file} committed_op_list)
if(NOT op_list STREQUAL committed_op_list)
  file(WRITE ${op_list_file} "${op_list}")
endif()
