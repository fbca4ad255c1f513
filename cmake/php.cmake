# Facts about the PHP that is embedded. Jobs run under the command-line binary of the same one.
find_program(PHP_CONFIG NAMES php-config8.2 php-config REQUIRED)
foreach(fact include-dir php-binary prefix version)
  execute_process(COMMAND ${PHP_CONFIG} --${fact} OUTPUT_VARIABLE php_${fact}
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
string(REGEX MATCH "^[0-9]+\\.[0-9]+" php_series ${php_version})
if(NOT IS_ABSOLUTE "${php_php-binary}")  # Debian 13's php-config says NONE.
  set(php_php-binary ${php_prefix}/bin/php${php_series})
endif()

function(velocity_refuse_php reason)
  message(FATAL_ERROR "Velocity cannot embed the PHP ${php_version} of ${PHP_CONFIG}: ${reason}. "
    "Choose another with -DPHP_CONFIG=PATH.")
endfunction()

# velocity-php reaches into PHP's internals, which each series may change without a compiler error.
if(php_series VERSION_LESS 8.2 OR php_series VERSION_GREATER 8.5)
  velocity_refuse_php("it needs 8.2, 8.3, 8.4 or 8.5")
endif()
file(STRINGS ${php_include-dir}/main/php_config.h php_options REGEX "^#define (ZTS|ZEND_[A-Z_]+) 1$")
if("#define ZTS 1" IN_LIST php_options)
  velocity_refuse_php("it is thread-safe (--enable-zts)")
elseif("#define ZEND_MAX_EXECUTION_TIMERS 1" IN_LIST php_options)
  velocity_refuse_php("it was built with --enable-zend-max-execution-timers")
elseif(NOT "#define ZEND_SIGNALS 1" IN_LIST php_options)
  velocity_refuse_php("it was built with --disable-zend-signals")
endif()

# A build directory that changes series must forget the former one's library and name.
if(VELOCITY_PHP_SERIES AND NOT VELOCITY_PHP_SERIES STREQUAL php_series)
  unset(PHP_LIBRARY CACHE)
  file(REMOVE ${PROJECT_BINARY_DIR}/velocity-php${VELOCITY_PHP_SERIES})
endif()
set(VELOCITY_PHP_SERIES ${php_series} CACHE INTERNAL "The series that is embedded")

# Gives the program the name by which `php.version` finds it, and ties it to its own libphp.
function(velocity_bind_to_php_series program)
  file(CREATE_LINK ${program} ${PROJECT_BINARY_DIR}/${program}${php_series} SYMBOLIC)

  # Debian gives the library of every series the soname libphp.so, which ldconfig then links to the
  # newest. An empty library makes the program ask for its own by file name first. Having loaded
  # that, the loader takes it for libphp.so too.
  file(REAL_PATH ${PHP_LIBRARY} library)
  cmake_path(GET library FILENAME file_name)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers
    COMMAND_ERROR_IS_FATAL ANY)
  if(file_name STREQUAL "libphp.so" OR NOT headers MATCHES "SONAME +libphp\\.so\n")
    return()
  endif()
  file(CONFIGURE OUTPUT libphp_stub.c CONTENT "")
  add_library(php_stub SHARED EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/libphp_stub.c)
  set_target_properties(php_stub PROPERTIES NO_SONAME ON EXPORT_COMPILE_COMMANDS OFF)
  target_link_options(php_stub PRIVATE LINKER:-soname,${file_name})
  add_dependencies(${program} php_stub)
  # As an option, it comes before all libraries.
  target_link_options(${program} PRIVATE
    LINKER:--push-state,--no-as-needed,$<TARGET_FILE:php_stub>,--pop-state)
endfunction()
