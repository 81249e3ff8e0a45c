# The emulated runtime, and the CUDA module's own source compiled against it. Never installed.

add_library(ndops_emulator SHARED grid.cpp runtime.cpp sectors.cpp streams.cpp)
target_include_directories(ndops_emulator PUBLIC include)
target_link_libraries(ndops_emulator PUBLIC ndops_internal PRIVATE Boost::context)
target_compile_options(ndops_emulator INTERFACE -Wno-unknown-pragmas)
# The scheduler's frames outlive their launch on stacks that the sanitizers do not know.
set_source_files_properties(grid.cpp hooks.cpp sectors.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

set(module ${PROJECT_SOURCE_DIR}/loops/cuda)
set_source_files_properties(${module}/backend.cu PROPERTIES LANGUAGE CXX)
add_library(ndops_cuda_emulated MODULE ${module}/backend.cu ${module}/pool.cpp ${module}/stream.cpp)
target_link_libraries(ndops_cuda_emulated PRIVATE ndops ndops_emulator)
# Kernels read bytes as vectors, as CUDA code does.
target_compile_options(ndops_cuda_emulated PRIVATE -O1 -fno-strict-aliasing)

# To count sectors, the compiler calls hooks.cpp at each load and store of the kernels. GCC does that
# only as a sanitizer, and so not beside another.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 14)
  set(instrument -fsanitize-coverage=func,trace-loads,trace-stores)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT NDOPS_SANITIZE)
  set(instrument -fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0)
endif()
if(instrument)
  target_compile_definitions(ndops_emulator PRIVATE NDOPS_INSTRUMENTED)
  target_sources(ndops_cuda_emulated PRIVATE hooks.cpp)
  set_source_files_properties(${module}/backend.cu PROPERTIES COMPILE_OPTIONS "${instrument}")
endif()

set_target_properties(ndops_cuda_emulated PROPERTIES OUTPUT_NAME ndops_cuda)
set_target_properties(ndops_emulator ndops_cuda_emulated
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
