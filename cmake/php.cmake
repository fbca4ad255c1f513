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
