# Compiler settings for every target, and the layout of the build tree, which mirrors an install.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

set(host_flags -Wall -Wextra -Wshadow -ffunction-sections -fdata-sections)
# GCC 12 may address a loop's arrays from a null base, then take that for a null pointer, and so drop
# the calls of a function that only stores. It did so to the decoders of GGUF.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND host_flags -fno-delete-null-pointer-checks)
endif()
if(NDOPS_WERROR)
  list(APPEND host_flags -Werror)
endif()
if(NDOPS_SANITIZE)
  list(APPEND host_flags -fsanitize=${NDOPS_SANITIZE} -fno-sanitize-recover=all
       -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${NDOPS_SANITIZE}
                   $<$<LINK_LANG_AND_ID:C,Clang>:-fsanitize-link-c++-runtime> $<$<LINK_LANGUAGE:C>:-lstdc++>)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>")
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

# A back end that libndops loads on first use: lib/ndops/libndops_<name>.so.
function(ndops_add_module name)
  add_library(ndops_${name} MODULE ${ARGN})
  target_link_libraries(ndops_${name} PRIVATE ndops_internal)
  # Under Java and Python, a module cannot see the symbols of libndops.
  target_link_options(ndops_${name} PRIVATE $<$<NOT:$<BOOL:${NDOPS_SANITIZE}>>:LINKER:--no-undefined>)
  set_target_properties(
    ndops_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ndops INSTALL_RPATH "")
  install(TARGETS ndops_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ndops)
endfunction()
