# Facts about the PHP that is embedded. Jobs run under the command-line binary of the same one.
find_program(PHP_CONFIG NAMES php-config8.2 php-config REQUIRED)
foreach(fact include-dir php-binary version)
  execute_process(COMMAND ${PHP_CONFIG} --${fact} OUTPUT_VARIABLE php_${fact}
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
