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

if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  find_program(NDOPS_CCACHE ccache)
  if(NDOPS_CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${NDOPS_CCACHE})
  endif()
endif()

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

# ndops_add_unit(TARGET NAME [HOT] SOURCE... [OPTIONS OPTION...])
#
# Adds the sources as one translation unit, so that the standard library is parsed and instantiated
# once for all of them. Their private names must therefore differ. HOT code loops over elements, and
# is optimised in the Dev build type too; in a release, the rest gets -O2, as -O3 would gain nothing.
function(ndops_add_unit target name)
  cmake_parse_arguments(PARSE_ARGV 2 unit HOT "" OPTIONS)
  set(sources ${unit_UNPARSED_ARGUMENTS})
  if(NDOPS_UNITS)
    list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
    string(JOIN "" includes ${sources})
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    file(CONFIGURE OUTPUT ${sources} CONTENT "${includes}" @ONLY)
    # GCC takes an included source for a header, where a private type would be a mistake.
    list(APPEND unit_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  list(APPEND unit_OPTIONS $<$<CONFIG:$<IF:$<BOOL:${unit_HOT}>,Dev,Release>>:-O2>)
  target_sources(${target} PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${unit_OPTIONS}")
endfunction()

# A back end that libndops loads on first use: lib/ndops/libndops_<name>.so.
function(ndops_add_module name)
  add_library(ndops_${name} MODULE ${ARGN})
  target_link_libraries(ndops_${name} PRIVATE ndops_internal)
  if(NOT NDOPS_SANITIZE)
    # Under Java and Python, a module cannot see the symbols of libndops.
    target_link_options(ndops_${name} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(
    ndops_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ndops INSTALL_RPATH "")
  install(TARGETS ndops_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ndops)
endfunction()
