# From paths to tensors. Sources are found by folder, so a new format is a file and a row of a table.

find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(NDOPS_PROTOZERO_DIR protozero/varint.hpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ndops_checkpoint STATIC ${sources})
target_include_directories(ndops_checkpoint PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(ndops_checkpoint SYSTEM PRIVATE ${NDOPS_PROTOZERO_DIR})
target_link_libraries(ndops_checkpoint PUBLIC ndops PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

# A dequantised value is zero or not by its rounding, so a product and a sum must not be fused. No
# one tests the floating-point flags, and sparing them would keep loops from being vectorised.
target_compile_options(ndops_checkpoint PRIVATE -ffp-contract=off -fno-trapping-math)

# Only the decoders touch elements. For the rest, -O3 would only slow the build.
list(FILTER sources EXCLUDE REGEX /encodings/[^/]*$)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
