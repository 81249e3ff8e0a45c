# From bytes to tensors. Sources are found by folder, so a new format is a file and a row of a table.

find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(NDOPS_PROTOZERO_DIR protozero/varint.hpp REQUIRED)

add_library(ndops_checkpoint STATIC)
file(GLOB readers CONFIGURE_DEPENDS *.cpp formats/*.cpp conventions/*.cpp)
ndops_add_unit(ndops_checkpoint readers ${readers})
file(GLOB decoders CONFIGURE_DEPENDS encodings/*.cpp)
ndops_add_unit(ndops_checkpoint decoders HOT ${decoders})
target_include_directories(ndops_checkpoint PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(ndops_checkpoint SYSTEM PRIVATE ${NDOPS_PROTOZERO_DIR})
target_link_libraries(ndops_checkpoint PUBLIC ndops PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

# A dequantised value is zero or not by its rounding, so a product and a sum must not be fused. No
# one tests the floating-point flags, and sparing them would keep loops from being vectorised.
target_compile_options(ndops_checkpoint PRIVATE -ffp-contract=off -fno-trapping-math)
