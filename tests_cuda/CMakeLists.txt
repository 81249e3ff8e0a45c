# The CUDA back end's tests: in the emulator, which needs no toolkit, and on a device.

set(part cuda)
set(needs ndops_cli ndops_cuda)

# cases/ runs in both, and emulated/ has what only the emulator can show. They spend their time in
# the library, so optimising them would only slow the build.
file(GLOB cases CONFIGURE_DEPENDS cases/*.cpp)
file(GLOB emulated CONFIGURE_DEPENDS emulated/*.cpp)
set(streams ordering_test.cpp streams_test.cpp) # These call the runtime, so each binary compiles them.
set_source_files_properties(${cases} ${emulated} device_test.cpp limits.cpp ${streams}
                            PROPERTIES COMPILE_OPTIONS -O0)

add_library(ndops_cuda_cases OBJECT limits.cpp twin.cpp ${cases})
target_link_libraries(ndops_cuda_cases PUBLIC ndops_catch ${CMAKE_DL_LIBS})

find_package(Boost CONFIG QUIET COMPONENTS context)
if(TARGET Boost::context)
  add_subdirectory(emulator)
  add_executable(ndops_cuda_emulated_tests ${emulated} ${streams})
  target_link_libraries(ndops_cuda_emulated_tests PRIVATE ndops_cases ndops_cuda_cases
                                                          ndops_emulator)
  target_compile_definitions(ndops_cuda_emulated_tests
                             PRIVATE NDOPS_EMULATED_DIR="$<TARGET_FILE_DIR:ndops_cuda_emulated>")
  set(tutorial ${PROJECT_SOURCE_DIR}/examples/firing_counts)
  set_source_files_properties(${tutorial}.cu PROPERTIES LANGUAGE CXX)
  add_library(firing_counts_emulated MODULE ${tutorial}.cpp ${tutorial}.cu)
  target_link_libraries(firing_counts_emulated PRIVATE ndops ndops_emulator)
  target_compile_definitions(firing_counts_emulated PRIVATE WITH_CUDA)
  target_compile_options(firing_counts_emulated PRIVATE -O0)
  add_dependencies(ndops_cuda_emulated_tests ndops_cuda_emulated firing_counts_emulated)
  ndops_add_test(cuda_emulated ndops_cuda_emulated_tests)
  ndops_add_test(cuda_emulated_low_limits ndops_cuda_emulated_tests [cases])
  set_tests_properties(cuda_emulated_low_limits PROPERTIES ENVIRONMENT NDOPS_TEST_LOW_LIMITS=1)
  ndops_add_test(cuda_emulated_traffic ndops_cuda_emulated_tests [traffic])
  ndops_add_test(time_limit ndops_cuda_emulated_tests [endless])
  set_tests_properties(time_limit PROPERTIES ENVIRONMENT NDOPS_TEST_SECONDS=1
                       PASS_REGULAR_EXPRESSION "TIMED OUT after 1 s: a kernel that never ends")
  ndops_add_test(cuda_emulated_no_module ndops_cuda_emulated_tests [no-module])
  ndops_add_test(cuda_emulated_no_pool ndops_cuda_emulated_tests [no-pool])
  if(NDOPS_CLI)
    target_sources(ndops_cuda_emulated_tests PRIVATE models_test.cpp)
    set_source_files_properties(models_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
    target_link_libraries(ndops_cuda_emulated_tests PRIVATE ndops_prune)
    ndops_add_test(
      cuda_emulated_command ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh
      ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ndops $<TARGET_FILE_DIR:ndops_cuda_emulated>
      ${PROJECT_SOURCE_DIR}/examples/fashion/images.npy)
  endif()
else()
  ndops_add_test(cuda_emulated sh -c "echo 'SKIPPED: the emulator needs Boost.Context' && exit 77")
endif()

ndops_add_test(cuda_bundle_verdicts ${CMAKE_CURRENT_SOURCE_DIR}/bundle/test.sh)

if(NDOPS_CUDA)
  include(${PROJECT_SOURCE_DIR}/loops/cuda/language.cmake)
  add_executable(ndops_cuda_device_tests device_test.cpp ${streams})
  target_link_libraries(ndops_cuda_device_tests PRIVATE ndops_cases ndops_cuda_cases
                                                        CUDA::cudart_static)
  add_dependencies(ndops_cuda_device_tests ndops_cuda firing_counts)
  ndops_add_test(cuda_device ndops_cuda_device_tests)
  ndops_add_test(cuda_device_low_limits ndops_cuda_device_tests)
  set_tests_properties(cuda_device_low_limits PROPERTIES ENVIRONMENT NDOPS_TEST_LOW_LIMITS=1)
  ndops_add_test(cuda_device_large ndops_cuda_device_tests [large])
  ndops_add_test(cuda_device_absent ndops_cuda_device_tests [absent])
  # conda-forge has ptxas beside nvcc, but not in the toolkit's own folder.
  cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH nvcc_folder)
  find_program(NDOPS_PTXAS ptxas HINTS ${CUDAToolkit_BIN_DIR} ${nvcc_folder} NO_CACHE REQUIRED)
  ndops_add_test(
    cuda_kernels ${CMAKE_COMMAND} -DPTXAS=${NDOPS_PTXAS}
    -DFOLDER=$<TARGET_PROPERTY:ndops_cuda,NDOPS_PTX_DIR> -P
    ${CMAKE_CURRENT_SOURCE_DIR}/check_kernels.cmake)
endif()
