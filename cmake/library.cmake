# libndops.so. Sources are found by folder, so that adding an op is adding one file.

find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_path(NDOPS_DLPACK_DIR dlpack/dlpack.h REQUIRED)

# The headers beside the sources, for the project's own targets.
add_library(ndops_internal INTERFACE)
target_include_directories(ndops_internal INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                    ${PROJECT_SOURCE_DIR})
target_include_directories(ndops_internal SYSTEM INTERFACE ${NDOPS_DLPACK_DIR})
target_compile_definitions(ndops_internal INTERFACE NDOPS_VERSION="${PROJECT_VERSION}")

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp loops/*.cpp loops/cpu/*.cpp kit/*.cpp
     registry/*.cpp ops/*.cpp ops/families/*.cpp blas/*.cpp)
add_library(ndops SHARED ${sources})
add_library(ndops::ndops ALIAS ndops)
target_compile_features(ndops PUBLIC cxx_std_20)
target_include_directories(
  ndops PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${NDOPS_DLPACK_DIR}>
               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ndops PRIVATE $<BUILD_INTERFACE:ndops_internal> hwy::hwy TBB::tbb
                                    ${CMAKE_DL_LIBS})
target_compile_options(ndops PRIVATE -fno-semantic-interposition)

# A small call spends its time outside the kernels, in loops over a few axes. Inlining across files
# helps it, and unrolling or vectorising does not.
list(FILTER sources EXCLUDE REGEX loops/cpu/[^/]*$)
set(lto $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-flto=auto>)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2>;${lto}")
set(ndops_link_time_optimisation ${lto} $<$<BOOL:${lto}>:-flto-partition=one> $<$<CONFIG:Release>:-O2>)
target_link_options(ndops PRIVATE ${ndops_link_time_optimisation})

# nodelete: worker threads and the deleters of outputs outlive any dlclose.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(ndops PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions
                    LINKER:-z,nodelete)
set_target_properties(ndops PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH ""
                                       LINK_DEPENDS ${exports})

# Coverage lets libFuzzer find its way through the argument checks.
if(NDOPS_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS
                                                 -fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

# oneTBB is not built for ThreadSanitizer, which would take its hand-overs for races. The file that
# calls it is left out, and tells the sanitizer of the hand-overs itself.
if(NDOPS_SANITIZE MATCHES thread)
  set_source_files_properties(loops/cpu/threads.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread
                              COMPILE_DEFINITIONS NDOPS_THREAD_SANITIZER)
endif()

if(NDOPS_OPERATIONS)
  target_compile_definitions(ndops PRIVATE NDOPS_LISTED_OPS_ONLY)
  list(TRANSFORM NDOPS_OPERATIONS REPLACE ^where$ Where OUTPUT_VARIABLE kept_ops)
  foreach(op ${kept_ops})
    if(NOT EXISTS ${PROJECT_SOURCE_DIR}/ops/${op}.cpp)
      message(FATAL_ERROR "NDOPS_OPERATIONS lists '${op}', but there is no ops/${op}.cpp")
    endif()
    target_compile_definitions(ndops PRIVATE OP_${op}=1)
  endforeach()
endif()
