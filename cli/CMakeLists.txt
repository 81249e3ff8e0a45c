# The ndops command.

find_package(CLI11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ndops_cli ${sources})
set_target_properties(ndops_cli PROPERTIES OUTPUT_NAME ndops)
target_link_libraries(ndops_cli PRIVATE ndops_engine CLI11::CLI11)
# No time is spent in the command itself, and optimising it would double the time to build it.
target_compile_options(ndops_cli PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS ndops_cli)
