# From paths, mappings and live layers to models, with each tensor's role and input axis.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ndops_model STATIC)
ndops_add_unit(ndops_model model ${sources})
target_link_libraries(ndops_model PUBLIC ndops_checkpoint)
