find_path(NDOPS_CEREAL_DIR cereal/cereal.hpp REQUIRED)

add_library(ndops_shares STATIC shares.cpp)
target_include_directories(ndops_shares SYSTEM PRIVATE ${NDOPS_CEREAL_DIR})
target_link_libraries(ndops_shares PUBLIC ndops_engine)
target_compile_options(ndops_shares PRIVATE $<$<CONFIG:Release>:-O1>)
