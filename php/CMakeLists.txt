find_library(PHP_LIBRARY NAMES php${php_series} php REQUIRED)
add_library(libphp INTERFACE)
target_include_directories(libphp SYSTEM INTERFACE
  ${php_include-dir} ${php_include-dir}/main ${php_include-dir}/TSRM ${php_include-dir}/Zend)
target_link_libraries(libphp INTERFACE ${PHP_LIBRARY})

# The ready warm-ups, as entries of a C++ map.
file(GLOB ready_scripts CONFIGURE_DEPENDS warmup/ready/*.php)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ready_scripts})
foreach(script ${ready_scripts})
  cmake_path(GET script STEM name)
  file(READ ${script} source)
  string(APPEND entries "{\"${name}\", R\"php(${source})php\"},\n")
endforeach()
file(CONFIGURE OUTPUT ready_scripts.inc CONTENT "@entries@" @ONLY)

# What a process has of the kernel: signals, attributes, memory and files. It knows nothing of PHP.
velocity_folder(php/process USES core/system)
# PHP's own API, and what differs between its series.
velocity_folder(php/zend USES core/protocol PUBLIC_LIBRARIES libphp)
# The snapshot of a process, and the way back to it.
velocity_folder(php/rewind USES php/zend)
# Backtraces of a running script, and the thread that asks for them.
velocity_folder(php/slow_log USES php/zend)

# The running request, its response, and what a worker carries to the next.
velocity_folder(php/request USES php/process php/slow_log)
# Which ini values hold, for the process and for each request.
velocity_folder(php/ini USES core/routing php/request)
# $_SERVER and the environment.
velocity_folder(php/variables USES php/ini)
# What goes in front of PHP's own functions and handlers.
velocity_folder(php/overrides USES php/request)
# Requests that php-cgi runs.
velocity_folder(php/cgi USES php/variables)

# How a session on MySQL, PostgreSQL or Redis is made new again. It knows nothing of PHP.
velocity_folder(php/connections/protocols USES tls)
# The database connections that a worker keeps.
velocity_folder(php/connections/pool USES core/protocol php/connections/protocols php/process)
# Has PHP's drivers borrow those.
find_package(OpenSSL 3 REQUIRED)
velocity_folder(php/connections/drivers USES php/connections/pool php/zend LIBRARIES OpenSSL::SSL)

# The built-in warm-up scripts.
velocity_folder(php/warmup/ready USES core/base)
# Runs PHP code outside an ordinary request.
velocity_folder(php/warmup/execution USES php/rewind php/warmup/ready)
# Follows a warm-up's calls and its access to files.
velocity_folder(php/warmup/tracing USES php/rewind)
# Notices that a warm state is outdated.
velocity_folder(php/warmup/invalidation USES php/request php/warmup/tracing)
# Suspends the warm-up's request, and resumes it for each visitor.
velocity_folder(php/warmup/state USES php/variables php/warmup/execution)
# Finds how much of a boot is pure.
velocity_folder(php/warmup/trial USES php/variables php/warmup/execution php/warmup/tracing)
# Notes the classes that requests load, and loads them ahead.
velocity_folder(php/warmup/learning USES php/warmup/state php/warmup/tracing)
# Runs the pure part of a boot once, and the rest in each request.
velocity_folder(php/warmup/boot USES php/warmup/invalidation php/warmup/state php/warmup/trial)
# The whole warm-up, from its scripts to the snapshot.
velocity_folder(php/warmup/startup USES php/warmup/boot php/warmup/learning)

# Purges the response cache and joins WordPress to it, and publishes to the hub.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  cache/wordpress_changes.php cache/wordpress_page.php)
file(READ cache/wordpress_changes.php changes)
file(READ cache/wordpress_page.php page)
file(CONFIGURE OUTPUT wordpress_scripts.inc @ONLY CONTENT [[
constexpr std::string_view kWordPressChanges = R"php(@changes@)php";
constexpr std::string_view kWordPressPage = R"php(@page@)php";
]])
velocity_folder(php/cache USES core/protocol core/purge core/pusher php/zend)

# The same as an extension for PHP's own programs. Those hold PHP already, so it links no libphp.
file(GLOB extension_sources CONFIGURE_DEPENDS cache/*.cpp)
add_library(velocity-php-extension MODULE ${extension_sources})
velocity_unit_per_directory(velocity-php-extension)
velocity_use(velocity-php-extension PRIVATE core/purge core/pusher)
target_include_directories(velocity-php-extension
  PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(velocity-php-extension
  SYSTEM PRIVATE $<TARGET_PROPERTY:libphp,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_options(velocity-php-extension PRIVATE LINKER:--as-needed,--exclude-libs,ALL)
set_target_properties(velocity-php-extension PROPERTIES PREFIX "" OUTPUT_NAME velocity-php
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CXX_VISIBILITY_PRESET hidden)

# Starts PHP, with the hooks and the extension through which it reaches the server.
velocity_folder(php/sapi
  USES php/cache php/cgi php/connections/drivers php/overrides php/warmup/learning)
target_compile_definitions(velocity_php_sapi PRIVATE VELOCITY_PHP_BINARY="${php_php-binary}")
# Takes requests and runs them.
velocity_folder(php/worker USES php/sapi php/warmup/startup)
# Forks workers and later zygotes.
velocity_folder(php/zygote USES php/worker)

add_executable(velocity-php main.cpp)
velocity_use(velocity-php PRIVATE php/zygote)
add_dependencies(velocity-php velocity-php-extension)
set_target_properties(velocity-php PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  # These define functions that stand in for those of libphp and libc, to which nothing here refers.
  LINK_LIBRARY_OVERRIDE
  "WHOLE_ARCHIVE,velocity_php_request,velocity_php_rewind,velocity_php_warmup_state")
