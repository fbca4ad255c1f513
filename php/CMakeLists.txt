find_library(PHP_LIBRARY NAMES php${php_series} php REQUIRED)

# The ready warm-ups, as entries of a C++ map.
file(GLOB ready_scripts CONFIGURE_DEPENDS warmup/ready/*.php)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ready_scripts})
foreach(script ${ready_scripts})
  cmake_path(GET script STEM name)
  file(READ ${script} source)
  string(APPEND entries "{\"${name}\", R\"php(${source})php\"},\n")
endforeach()
file(CONFIGURE OUTPUT ready_scripts.inc CONTENT "@entries@" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(velocity_php STATIC ${sources})
velocity_unit_per_directory(velocity_php)
target_include_directories(velocity_php PUBLIC ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(velocity_php SYSTEM PRIVATE
  ${php_include-dir} ${php_include-dir}/main ${php_include-dir}/TSRM ${php_include-dir}/Zend)
target_compile_definitions(velocity_php PRIVATE VELOCITY_PHP_BINARY="${php_php-binary}")
velocity_use(velocity_php PUBLIC core/protocol core/routing)
target_link_libraries(velocity_php PRIVATE ${PHP_LIBRARY})

add_executable(velocity-php main.cpp)
# Whole, because nothing here refers to the functions that stand in for those of libphp.
target_link_libraries(velocity-php PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,velocity_php>)
set_target_properties(velocity-php PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
