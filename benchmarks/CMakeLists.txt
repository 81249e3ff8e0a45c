find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
add_library(ndops_timing MODULE ops/timing.cpp)
target_link_libraries(ndops_timing PRIVATE ndops::ndops ndops_internal hwy::hwy TBB::tbb)

add_executable(ndops_lambda_benchmark lambdas.cpp)
target_link_libraries(ndops_lambda_benchmark PRIVATE ndops::ndops)
target_compile_options(ndops_lambda_benchmark PRIVATE -O2)
