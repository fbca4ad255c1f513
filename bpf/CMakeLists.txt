pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=1.1)
find_program(CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# The skeleton is made while configuring, so that clang-tidy finds it without a build.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS probe.bpf.c records.h)
set(object ${CMAKE_CURRENT_BINARY_DIR}/probe.bpf.o)
set(linked ${CMAKE_CURRENT_BINARY_DIR}/probe.o)
execute_process(COMMAND_ERROR_IS_FATAL ANY WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ${CLANG} -target bpf -mcpu=v3 -O2 -g -fdebug-compilation-dir=. -Wall -Wextra -Werror
    ${LIBBPF_CFLAGS} -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
    -c probe.bpf.c -o ${object})
# Linking drops the DWARF and keeps the BTF.
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${BPFTOOL} gen object ${linked} ${object})
execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE skeleton
  COMMAND ${BPFTOOL} gen skeleton ${linked} name velocity_probe)
file(CONFIGURE OUTPUT skeleton/probe.skel.h CONTENT "@skeleton@" @ONLY)

velocity_folder(bpf USES core/system LIBRARIES PkgConfig::LIBBPF)
target_include_directories(velocity_bpf SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/skeleton)
