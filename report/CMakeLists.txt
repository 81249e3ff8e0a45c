# The engine behind the command, libndops_report and the JNI library.

find_package(Threads REQUIRED)

# The page's three files become one string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.html page/page.css
                                       page/page.js)
file(READ page/page.css style)
file(READ page/page.js script)
file(READ page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ndops_engine STATIC ${sources})
target_include_directories(ndops_engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ndops_engine PUBLIC ndops_checkpoint PRIVATE Threads::Threads)

# Only the bands loop over rows and columns. For the rest, -O3 would only slow the build.
list(FILTER sources EXCLUDE REGEX /bands.cpp$)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

# Only Spark sends work to other machines.
if(NDOPS_JNI)
  add_subdirectory(shares)
endif()
