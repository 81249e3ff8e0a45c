# The ndops command.

find_package(CLI11 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(ndops_cli ${sources})
set_target_properties(ndops_cli PROPERTIES OUTPUT_NAME ndops)
target_link_libraries(ndops_cli PRIVATE ndops_engine CLI11::CLI11)
# Do not lower this for main.cpp: the linker would give its copies of std::string's members to all.
target_compile_options(ndops_cli PRIVATE $<$<CONFIG:Release>:-O2>)
install(TARGETS ndops_cli)
