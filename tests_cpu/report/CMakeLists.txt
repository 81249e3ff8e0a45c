# The op and the streaming are tested in C++. The command is tested from outside, in Python with only
# its standard library.

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_executable(profile_test profile_test.cpp)
target_link_libraries(profile_test PRIVATE ndops_catch ndops_engine)
target_compile_options(profile_test PRIVATE -O1)
ndops_add_test(sparsity_profile profile_test)

add_library(rank_plugin MODULE rank_plugin.cpp)
target_link_libraries(rank_plugin PRIVATE ndops)

set(environment
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} NDOPS_COMMAND=$<TARGET_FILE:ndops_cli>
    NDOPS_PLUGIN=$<TARGET_FILE:rank_plugin> NDOPS_SANITIZE=${NDOPS_SANITIZE})
foreach(topic IN ITEMS forms conventions refusals output run faults public page)
  ndops_add_test(command_${topic} ${Python3_EXECUTABLE} -B -m unittest test_${topic})
  set_tests_properties(command_${topic} PROPERTIES ENVIRONMENT "${environment}")
endforeach()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NDOPS_SANITIZE MATCHES "address")
  find_package(nlohmann_json CONFIG REQUIRED)
  add_subdirectory(fuzz)
endif()
